//! The results of the experiments, and their layout as Tables 3.1 to 3.5.

use std::fmt;

use event_corpus::{Scores, escape_controls};
use serde::Serialize;
use type_names::math::percent;

use super::{Setting, Similarity};
use crate::Coverage;

/// A part of the corpus that is scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    /// It has seen and unseen types.
    Dev,
    /// It has unseen types only.
    Test,
}

/// The percentage of all gold triggers whose type is among the first 1, 3 and 5 of the ranking. A
/// trigger that was not found is a miss, and a false alarm costs nothing.
pub type Hits = [f64; 3];

/// A row of Table 3.1: what the filter of setting D does to the candidates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Vetting {
    /// Where it was counted.
    pub part: Part,
    /// All candidates.
    pub candidates: usize,
    /// Those that the filter keeps.
    pub vetted: usize,
    /// All gold events.
    pub events: usize,
    /// Those whose trigger is a candidate.
    pub covered: usize,
    /// Those whose trigger the filter keeps.
    pub retained: usize,
}

/// A row of Table 3.2, 3.3 or 3.4.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Row {
    /// `None` is the baseline, which is not zero-shot.
    pub setting: Option<Setting>,
    /// Where it was scored.
    pub part: Part,
    /// The thesis's measure.
    pub hits: Hits,
    /// Exact spans with their best type, where false alarms do count.
    pub scores: Scores,
}

/// A row of Table 3.5: one type of the test set, in experiment 3 and setting D.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct TypeRow {
    /// The type.
    pub name: String,
    /// Its events that were found and typed.
    pub correct: usize,
    /// All its events.
    pub total: usize,
    /// Those whose trigger is a candidate.
    pub covered: usize,
}

/// All that [`Experiments`](super::Experiments) measures. It displays as Markdown tables.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    /// The seen types of setting D, in the order in which the settings add them.
    pub seen: Vec<String>,
    /// The documents for training, development and testing.
    pub sizes: [usize; 3],
    /// How vectors were compared.
    pub similarity: Similarity,
    /// Table 3.1.
    pub vetting: Vec<Vetting>,
    /// Table 3.2: the baseline, and experiment 1.
    pub structures: Vec<Row>,
    /// Table 3.3: experiment 2.
    pub synonyms: Vec<Row>,
    /// How many of the types' roles had a synonym there, and how many there are.
    pub replaced_roles: [usize; 2],
    /// Table 3.4: experiment 3.
    pub names: Vec<Row>,
    /// Table 3.5.
    pub by_type: Vec<TypeRow>,
    /// Beyond the thesis: the default pipeline, on the same split.
    pub default: Vec<Row>,
    /// The default pipeline's candidates, in the whole corpus.
    pub coverage: Coverage,
    /// The thesis's candidates, which are only the graph's nodes, in the whole corpus.
    pub thesis_coverage: Coverage,
}

fn heading(f: &mut fmt::Formatter<'_>, title: &str, columns: &str) -> fmt::Result {
    let rule = "--:|".repeat(columns.matches('|').count());
    writeln!(f, "\n{title}\n\n| {columns} |\n|---|{rule}")
}

fn rows(f: &mut fmt::Formatter<'_>, title: &str, rows: &[Row]) -> fmt::Result {
    heading(f, title, "Setting | Hit@1 | Hit@3 | Hit@5 | Precision | Recall | F1")?;
    for Row { setting, part, hits, scores } in rows {
        let setting = setting.map_or("Baseline, not zero-shot".into(), |it| it.to_string());
        write!(f, "| {setting} ({part:?}) |")?;
        let figures = hits.iter().chain([&scores.precision, &scores.recall, &scores.f1]);
        figures.into_iter().try_for_each(|figure| write!(f, " {figure:.1} |"))?;
        writeln!(f)?;
    }
    Ok(())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([train, dev, test], [replaced, roles]) = (self.sizes, self.replaced_roles);
        writeln!(f, "Sentences: {train} train, {dev} dev, {test} test.")?;
        writeln!(
            f,
            "Seen types: {}. Similarity: {:?}.",
            escape_controls(&self.seen.join(", ")),
            self.similarity
        )?;
        let columns = "Part | Vetted | Candidates | Events | Coverage % | Accuracy % | Retention %";
        heading(f, "Table 3.1: candidate triggers, setting D", columns)?;
        for &Vetting { part, candidates, vetted, events, covered, retained } in &self.vetting {
            let [a, b, c] = [(covered, events), (retained, events), (retained, covered)]
                .map(|(part, whole)| percent(part, whole));
            writeln!(
                f,
                "| {part:?} | {vetted} | {candidates} | {events} | {a:.1} | {b:.1} | {c:.1} |"
            )?;
        }
        writeln!(f, "\nIn the whole corpus: {}", self.thesis_coverage)?;
        rows(f, "Table 3.2: the baseline, and experiment 1 (structures)", &self.structures)?;
        let title = format!("Table 3.3: experiment 2 (synonyms for {replaced} of {roles} roles)");
        rows(f, &title, &self.synonyms)?;
        rows(f, "Table 3.4: experiment 3 (names alone)", &self.names)?;
        let columns = "Type | Correct | Total | Candidates | Trigger % | Event % | Of candidates %";
        heading(f, "Table 3.5: experiment 3 by type, setting D, test", columns)?;
        self.by_type.iter().try_for_each(|&TypeRow { ref name, correct, total, covered }| {
            let [a, b, c] = [(covered, total), (correct, total), (correct, covered)]
                .map(|(part, whole)| percent(part, whole));
            let name = escape_controls(name).replace('|', "\\|");
            writeln!(f, "| {name} | {correct} | {total} | {covered} | {a:.0} | {b:.0} | {c:.0} |")
        })?;
        rows(f, "Beyond the thesis: the default pipeline", &self.default)?;
        writeln!(f, "\n{}", self.coverage)
    }
}
