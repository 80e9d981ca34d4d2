//! The flags for input and output.

use std::path::{PathBuf, absolute};

use anyhow::{Result, ensure};
use event_corpus::export::OutputFormat;
use file_kit::{Replace, check_output};

use crate::detector::DetectorArgs;
use crate::input::InputArgs;

/// Finds events in text, from examples or the names of their types, and prints a JSON line for each
/// record. If the input has labels, it is scored too.
#[derive(clap::Parser)]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub detector: DetectorArgs,
    /// Types the spans in the input's `events`, and looks for no others.
    #[arg(long)]
    pub given_triggers: bool,
    /// Adds arguments to the events of English texts, for types that have `roles`.
    #[arg(long)]
    pub arguments: bool,
    /// What is printed: `jsonl`, `csv` with a row for each event, or tasks for `label-studio` or
    /// `doccano`.
    #[arg(long, value_name = "FORMAT", default_value_t, help_heading = "Output")]
    pub output_format: OutputFormat,
    /// Prints the records in ascending order of their lowest score, once the input has ended.
    #[arg(long, help_heading = "Output")]
    pub least_certain_first: bool,
    /// Prints each text with its triggers marked, in place of JSON.
    #[arg(long, conflicts_with_all = ["output_format", "least_certain_first"], help_heading = "Output")]
    pub highlight: bool,
    /// Also writes the texts and their events to this web page.
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub html: Option<PathBuf>,
    /// Also writes Label Studio's labelling configuration for the types.
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub label_config: Option<PathBuf>,
    /// Saves the detector. Without an input, that is all.
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub save: Option<PathBuf>,
    /// Lets an output replace a file that is no earlier output of its kind, unless that is an input.
    #[arg(long, help_heading = "Output")]
    overwrite: bool,
}

impl Args {
    /// Checks that no output replaces an input, an unrelated file or another output.
    pub fn check_outputs(&self) -> Result<()> {
        let outputs: [(_, &[u8]); 3] = [
            (&self.save, br#"\"format\":\"event-detect-detector\""#),
            (&self.html, b"<title>Detected events</title>"),
            (&self.label_config, event_corpus::export::LABEL_CONFIG_HEADER.as_bytes()),
        ];
        let mut paths = Vec::new();
        for (path, signature) in outputs {
            let Some(path) = path else { continue };
            let replace = Replace::WithSignature(signature).or_overwrite(self.overwrite);
            check_output(path, replace, self.detector.inputs().chain(self.input.list_paths()))?;
            let resolved = path.canonicalize().or_else(|_| absolute(path))?;
            ensure!(!paths.contains(&resolved), "two outputs have the path {}", path.display());
            paths.push(resolved);
        }
        Ok(())
    }
}
