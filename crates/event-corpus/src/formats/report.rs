//! Checking spans against their source's strings, and counting what is left out.

use std::fmt;

use super::Format;
use super::unannotated::{DroppedTrigger, locate_sentences};
use crate::error::excerpt;
use crate::{Argument, ByteSpan, Document, escape_controls};

/// A trigger that is not where its source says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The file of the annotation.
    pub file: String,
    /// Its line, or the first of its record, from 1.
    pub line: usize,
    /// The source's string for it, if it has one.
    pub stated: Option<String>,
    /// What its offsets select, if anything.
    pub found: Option<String>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |text: &Option<String>, none: &str| {
            text.as_ref().map_or(none.to_owned(), |text| format!("{text:?}"))
        };
        let (stated, found) = (show(&self.stated, "a trigger"), show(&self.found, "nothing"));
        let file = escape_controls(&self.file);
        write!(f, "{file}, line {}: the offsets of {stated} select {found}", self.line)
    }
}

/// What was read, and what was left out. It displays as a one-line summary.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The formats, in the order of their first use.
    pub formats: Vec<Format>,
    /// The documents that were given.
    pub documents: usize,
    /// Their events.
    pub events: usize,
    /// The triggers that were left out, as their offsets do not select their source's string.
    pub mismatches: usize,
    /// The first five of those.
    pub first_mismatches: Vec<Mismatch>,
    /// The arguments that were left out: such mismatches, and those outside their trigger's
    /// document.
    pub lost_arguments: usize,
    /// The files of a folder that were not read, as they are of no format that it is read in.
    pub passed_over: Vec<String>,
    /// The invalid records that were skipped. They do not count as `documents`.
    pub invalid_records: usize,
    /// The errors of the first five of those.
    pub first_errors: Vec<String>,
    /// The Label Studio tasks without an annotation, whose whole text is unannotated.
    pub unreviewed_tasks: usize,
    /// The Label Studio annotations that were ignored in favour of another of the same task.
    pub superseded_annotations: usize,
    /// The doccano records that still have the labels that were exported for review.
    pub unchanged_predictions: usize,
    /// The lines above the header of a table that are not blank.
    pub title_lines: usize,
}

impl Report {
    pub(super) fn count_document(&mut self, document: &Document) {
        self.events += document.events.len();
        match &document.error {
            Some(error) => {
                self.invalid_records += 1;
                self.first_errors.extend((self.invalid_records <= 5).then(|| error.clone()));
            }
            None => self.documents += 1,
        }
    }

    pub(super) fn saw(&mut self, format: Format) {
        if !self.formats.contains(&format) {
            self.formats.push(format);
        }
    }

    /// What a user should hear of. It is empty for a clean input.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.invalid_records > 0 {
            let first: String =
                self.first_errors.iter().map(|error| format!("\n  {error}")).collect();
            warnings.push(format!(
                "skipped {}:{first}",
                counted(self.invalid_records, "invalid record")
            ));
        }
        if self.mismatches > 0 {
            let first: String =
                self.first_mismatches.iter().map(|mismatch| format!("\n  {mismatch}")).collect();
            let (count, all) = (self.mismatches, self.mismatches + self.events);
            warnings.push(format!(
                "left out {count} of {all} triggers, as they are not at their offsets:{first}"
            ));
        }
        if self.lost_arguments > 0 {
            warnings.push(format!(
                "left out {}, not at the given offsets or not in the trigger's sentence",
                counted(self.lost_arguments, "argument")
            ));
        }
        if let Some(first) = self.passed_over.first() {
            let (files, first) = (counted(self.passed_over.len(), "file"), escape_controls(first));
            warnings.push(format!("passed over {files} of another kind, such as {first}"));
        }
        let notes = [
            (
                self.unreviewed_tasks,
                "task",
                "without an annotation, neither as events nor as non-events",
            ),
            (
                self.superseded_annotations,
                "annotation",
                "of a task that has a newer one or a ground truth",
            ),
            (self.title_lines, "line", "above the header"),
        ];
        for (count, noun, reason) in notes.into_iter().filter(|&(count, ..)| count > 0) {
            warnings.push(format!("did not use {} {reason}", counted(count, noun)));
        }
        if self.unchanged_predictions > 0 {
            warnings.push(format!(
                "took {} with unchanged predictions as reviewed; doccano marks no review, so use its \
                 option \"Export only approved documents\"",
                counted(self.unchanged_predictions, "record")
            ));
        }
        if matches!(self.formats[..], [Format::Brat | Format::BioNlp])
            && self.events + self.mismatches == 0
        {
            warnings.push("found no events; in brat, a trigger needs an `E` line".to_owned());
        }
        warnings
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", counted(self.documents, "document"), counted(self.events, "event"))?;
        self.formats.iter().try_for_each(|format| write!(f, ", read as {format}"))
    }
}

/// A span as a source gives it: where its offsets point, if into the text, and its string, if any.
#[derive(Clone, Copy, Default)]
pub(super) struct Claim<'a> {
    pub span: Option<ByteSpan>,
    pub stated: Option<&'a str>,
}

impl Claim<'_> {
    /// The span without outer spaces, if it holds the string. Spacing and letter case may differ, as
    /// tokenisers and line wrapping change them.
    pub fn verify(self, text: &str) -> Option<ByteSpan> {
        fn letters(text: &str) -> impl Iterator<Item = char> {
            text.chars().filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase)
        }
        let span = self.span?;
        let found = span.visible(text).ok()?;
        let same = |stated| found == stated || letters(found).eq(letters(stated));
        let start = span.end - found.trim_start().len();
        self.stated.is_none_or(same).then(|| (start..start + found.trim().len()).into())
    }
}

/// Verifies the claims of one place in a file.
pub(super) struct Checker<'a> {
    pub report: &'a mut Report,
    pub file: &'a str,
    pub line: usize,
    pub dropped: Vec<DroppedTrigger>,
}

impl<'a> Checker<'a> {
    pub fn new(report: &'a mut Report, file: &'a str, line: usize) -> Self {
        Self { report, file, line, dropped: Vec::new() }
    }

    /// Returns the regions of `text` that may hold the triggers dropped since the last call.
    pub fn take_unannotated(&mut self, text: &str) -> Vec<ByteSpan> {
        locate_sentences(text, &std::mem::take(&mut self.dropped))
    }

    pub fn trigger(&mut self, text: &str, claim: Claim) -> Option<ByteSpan> {
        let span = claim.verify(text);
        self.report.mismatches += usize::from(span.is_none());
        if span.is_none() {
            let expected_text = claim.stated.map(str::to_owned);
            self.dropped.push(DroppedTrigger { span: claim.span, expected_text });
        }
        if span.is_none() && self.report.first_mismatches.len() < 5 {
            self.report.first_mismatches.push(Mismatch {
                file: self.file.to_owned(),
                line: self.line,
                stated: claim.stated.map(excerpt),
                found: claim.span.and_then(|span| span.slice(text).ok()).map(excerpt),
            });
        }
        span
    }

    pub fn argument(&mut self, text: &str, role: &str, claim: Claim) -> Option<Argument> {
        let role = role.trim();
        let span = claim.verify(text).filter(|_| !role.is_empty());
        self.report.lost_arguments += usize::from(span.is_none());
        span.map(|span| Argument { role: role.to_owned(), span })
    }
}
