//! The flags for learning from labeled corpora.

use std::path::PathBuf;

use anyhow::{Context, Result};
use event_corpus::Document;
use event_corpus::formats::Purpose;
use event_detect::{Detector, LearningOptions};

use crate::input::{self, ReadArgs};

#[derive(clap::Args)]
pub struct LearningArgs {
    /// A corpus in any format, in which every mention of the types is annotated. It can be repeated.
    /// Without `--types`, its labels name the types. With `--load`, it adds to the earlier labels.
    #[arg(long, alias = "labelled", value_name = "CORPUS", help_heading = "Learning")]
    pub labeled: Vec<PathBuf>,
    /// Sets the threshold for this cross-validated precision, from 0 to 1, not for the best F1.
    #[arg(long, value_name = "P", conflicts_with = "threshold", value_parser = parse_fraction, help_heading = "Learning")]
    target_precision: Option<f64>,
    /// The seed of the training.
    #[arg(long, default_value_t = 0, help_heading = "Learning")]
    seed: u64,
}

fn parse_fraction(text: &str) -> Result<f64> {
    text.parse()
        .ok()
        .filter(|value| (0.0..=1.0).contains(value))
        .context("expected a number from 0 to 1")
}

impl LearningArgs {
    /// Reads the labeled corpora, before any model is loaded.
    pub fn read_documents(&self) -> Result<Vec<Document>> {
        if self.labeled.is_empty() {
            return Ok(Vec::new());
        }
        Ok(ReadArgs::default().read_corpus(&self.labeled, Purpose::Labels)?.documents)
    }

    /// Learns from `documents` and sets the threshold. `add_types` is that of [`LearningOptions`].
    pub fn apply(
        &self,
        detector: &mut Detector,
        documents: &[Document],
        add_types: bool,
    ) -> Result<()> {
        if !self.labeled.is_empty() {
            let bar = input::bar("{percent}%")?.with_prefix("learning");
            let options = LearningOptions { seed: self.seed, add_types };
            let summary = detector.learn_with(documents, &options, move |finished, total| {
                bar.set_length(total as u64);
                bar.set_position(finished as u64);
            });
            let summary = summary.context("cannot learn from --labeled")?;
            for (label, count) in &summary.ignored_labels {
                input::say(format!(
                    "Warning: {label:?} is not in --types, so its {count} mentions count as non-events"
                ));
            }
            input::say(format!("Learned from {} passages.", summary.passage_count));
        }
        if let Some(precision) = self.target_precision {
            let search = detector
                .set_target_precision(precision)
                .context("--target-precision needs --labeled")?;
            if !search.is_reachable {
                input::say(format!(
                    "Warning: a precision of {precision} is out of reach: the labels do not show it at any threshold. The most precise threshold is used."
                ));
            }
        }
        Ok(())
    }

    /// Prints the cross-validated scores, if this run has learned or chosen a precision.
    pub fn print_validation(&self, detector: &Detector) {
        let is_relevant = !self.labeled.is_empty() || self.target_precision.is_some();
        if let Some(validation) = detector.validation().filter(|_| is_relevant) {
            let threshold = detector.threshold();
            input::say(format!(
                "Cross-validated at the threshold {threshold}:\n\n{}",
                validation.format_table(threshold)
            ));
        }
    }
}
