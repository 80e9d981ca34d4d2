//! The table of scores, in Markdown that also reads as plain text.

use std::collections::BTreeMap;
use std::fmt::Write;

use event_corpus::{Scores, escape_controls};

use crate::{SplitSummary, Summary};

/// Escapes a corpus's `name` for a Markdown cell on a terminal.
pub fn escape_cell(name: &str) -> String {
    escape_controls(name).replace('|', "\\|")
}

/// Returns the entries of `test` in the order of the corpora in `data`.
pub fn list_test_rows<'a>(
    test: &'a BTreeMap<String, Summary>,
    data: &'a [SplitSummary],
) -> impl Iterator<Item = (&'a str, &'a Summary)> {
    let rows = data.iter().filter(|split| split.role == "test").flat_map(|split| {
        test.iter().filter(|(name, _)| name.split('/').next() == Some(&split.corpus))
    });
    rows.map(|(name, summary)| (name.as_str(), summary))
}

/// Returns the warning that accompanies scores if `unconverged_count` is not zero.
pub fn format_convergence_warning(unconverged_count: usize) -> Option<String> {
    (unconverged_count > 0).then(|| {
        format!(
            "Warning: {unconverged_count} transport problems did not converge, so the scores are \
             approximate. A larger epsilon converges in fewer iterations."
        )
    })
}

pub fn format_table<'a>(
    rows: impl Iterator<Item = (&'a str, &'a Summary)>,
    unconverged_count: usize,
) -> String {
    let rows: Vec<_> = rows.map(|(name, summary)| (escape_cell(name), summary)).collect();
    let width = rows.iter().map(|(name, _)| name.chars().count()).fold(6, usize::max);
    let has_intervals = rows.iter().any(|(_, summary)| summary.f1_interval.is_some());
    let f1_width = if has_intervals { 13 } else { 6 };
    let mut table = format!(
        "| {:width$} |      P |      R | {:>f1_width$} |\n|-{:-<width$}-|-------:|-------:|-{:-<f1_width$}:|\n",
        "Corpus", "F1", "", ""
    );
    for (name, summary) in rows {
        let (Scores { precision, recall, .. }, f1) = (summary.mean, summary.f1_text(2));
        let _ =
            writeln!(table, "| {name:width$} | {precision:6.2} | {recall:6.2} | {f1:>f1_width$} |");
    }
    if let Some(warning) = format_convergence_warning(unconverged_count) {
        let _ = writeln!(table, "\n{warning}");
    }
    table
}
