//! The flags.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use file_kit::{Replace, check_output};
use zeroshot_ee::thesis::{Method, Ranking, Similarity};
use zeroshot_ee::{Filter, Options};

use crate::input::InputArgs;
use crate::reader::ReaderArgs;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Preset {
    /// Contextual vectors, wider candidates, and arguments with their roles.
    Default,
    /// The thesis's first experiment.
    Thesis,
}

/// Finds events in English text from the names of their types, and prints a JSON line for each text.
/// With --amr and no input, the texts are the graphs' sentences.
#[derive(clap::Parser)]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,
    /// A types file, or GENEVA's or KAIROS's ontology. Without it, the 33 types of ACE 2005.
    #[arg(long)]
    pub types: Option<PathBuf>,
    /// Checks the types' names and suggests keywords, in place of reading any text.
    #[arg(long, conflicts_with_all = ["inputs", "amr", "seen", "filter"])]
    pub check: bool,
    /// A corpus labelled with the seen types and OTHER, to train the filter on.
    #[arg(long, group = "learned")]
    pub seen: Option<PathBuf>,
    /// Another parser's graphs of `--seen`.
    #[arg(long, requires = "seen")]
    pub seen_amr: Option<PathBuf>,
    /// Where to save the filter that `--seen` trains.
    #[arg(long, requires = "seen")]
    pub save_filter: Option<PathBuf>,
    /// Lets --save-filter replace a file that is not a saved filter.
    #[arg(long, requires = "save_filter")]
    overwrite: bool,
    /// A saved filter, in place of `--seen`.
    #[arg(long, group = "learned")]
    pub filter: Option<PathBuf>,
    /// Prints the filter's decision on each candidate and the weights behind it, in place of events.
    #[arg(long, requires = "learned")]
    pub explain: bool,
    /// Types the spans in the input's `events`, and looks for no others.
    #[arg(long)]
    pub given_triggers: bool,
    /// The lowest score of an event, from 0 to 1.
    #[arg(long)]
    threshold: Option<f32>,
    /// The pipeline.
    #[arg(long, default_value = "default", ignore_case = true)]
    preset: Preset,
    /// The thesis's ranker: `structures`, or `names` as in its third experiment.
    #[arg(long)]
    ranker: Option<Method>,
    /// The thesis's measure: `cosine` or `euclidean`.
    #[arg(long)]
    similarity: Option<Similarity>,
    #[command(flatten)]
    pub reader: ReaderArgs,
}

impl Args {
    pub fn check_outputs(&self) -> Result<()> {
        let Some(path) = &self.save_filter else { return Ok(()) };
        let labelled =
            [&self.types, &self.seen, &self.seen_amr].into_iter().filter_map(Option::as_deref);
        let inputs = labelled.chain(self.reader.input_paths()).map(PathBuf::from);
        let inputs = inputs.chain(self.input.list_paths());
        let replace = Replace::WithSignature(Filter::SIGNATURE).or_overwrite(self.overwrite);
        Ok(check_output(path, replace, inputs)?)
    }

    pub fn options(&self) -> Result<Options> {
        let thesis = self.preset == Preset::Thesis;
        let ranks =
            self.ranker.is_some() || self.similarity.is_some() || self.reader.vectors.is_some();
        ensure!(thesis || !ranks, "--ranker, --similarity and --vectors need --preset thesis");
        ensure!(!thesis || self.threshold.is_none(), "the thesis's pipeline has no --threshold");
        let ranking = Ranking {
            method: self.ranker.unwrap_or_default(),
            similarity: self.similarity.unwrap_or_default(),
            vectors: self.reader.source(),
        };
        let default = Options::default();
        let threshold = self.threshold.unwrap_or(default.threshold);
        Ok(Options { thesis: thesis.then_some(ranking), threshold, ..default })
    }
}
