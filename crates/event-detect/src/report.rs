//! A detector's score on labelled documents.

use std::collections::HashSet;
use std::fmt;

use event_corpus::{Counts, Detection, Document, Event, Scorer, Scores, escape_controls};

use crate::Detector;
use crate::type_lookup::TypeLookup;

/// Counts what a detector finds, and scores it on exact spans if the documents have labels of its
/// types. It displays as a table.
///
/// A label matches a type whatever its letter case and separators. Labels of other types are left out,
/// and so are detections in an [unannotated](Document::unannotated) region, unless they are on a label.
#[derive(Clone, Debug)]
pub struct Report {
    types: TypeLookup,
    text_count: u64,
    invalid_count: u64,
    detection_count: usize,
    scorer: Scorer,
}

impl Report {
    /// An empty report.
    pub fn new(detector: &Detector) -> Self {
        Self {
            types: TypeLookup::new(detector.types()),
            text_count: 0,
            invalid_count: 0,
            detection_count: 0,
            scorer: Scorer::default(),
        }
    }

    /// Adds one document, with what was found in it.
    pub fn add(&mut self, document: &Document, detections: &[Detection]) {
        if document.error.is_some() {
            self.invalid_count += 1;
            return;
        }
        let respell =
            |event: &Event| Some(Event::new(self.types.find_type(event.class()?)?, event.span));
        let gold: Vec<Event> = document.events.iter().filter_map(respell).collect();
        let gold_spans: HashSet<_> = gold.iter().map(|event| event.span).collect();
        let is_scored = |detection: &&Detection| {
            gold_spans.contains(&detection.span) || document.is_annotated(detection.span)
        };
        self.scorer
            .add(&gold, &Vec::from_iter(detections.iter().filter(is_scored).map(Event::from)));
        self.text_count += 1;
        self.detection_count += detections.len();
    }

    /// The counts so far.
    pub fn scorer(&self) -> &Scorer {
        &self.scorer
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Texts: {}. Events: {}.", self.text_count, self.detection_count)?;
        if self.invalid_count > 0 {
            write!(f, " Invalid records: {}.", self.invalid_count)?;
        }
        writeln!(f)?;
        let all = self.scorer.micro();
        if all.gold == 0 {
            return Ok(());
        }
        let by_type = self.scorer.by_type().iter().map(|(name, counts)| (&**name, *counts));
        let totals = [("**Spans alone**", self.scorer.identification()), ("**All types**", all)];
        writeln!(f)?;
        write_score_table(f, by_type.chain(totals))
    }
}

/// Writes a Markdown table with the counts and scores of each named row.
pub(crate) fn write_score_table<'a>(
    f: &mut fmt::Formatter<'_>,
    rows: impl IntoIterator<Item = (&'a str, Counts)>,
) -> fmt::Result {
    writeln!(f, "| Type | Labelled | Found | P | R | F1 |\n|---|--:|--:|--:|--:|--:|")?;
    rows.into_iter().try_for_each(|(name, counts @ Counts { gold, predicted, .. })| {
        let name = escape_controls(name).replace('|', "\\|");
        let Scores { precision, recall, f1 } = counts.scores();
        writeln!(f, "| {name} | {gold} | {predicted} | {precision:.1} | {recall:.1} | {f1:.1} |")
    })
}
