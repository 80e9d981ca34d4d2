//! The flags, and the settings that they make.

use std::path::PathBuf;

use clap::Parser;
use fsl_episodes::SeveralTypes;
use fsl_heads::HeadKind;
use mbert_encoder::{Layer, hub_name};
use oted::{Challenge, Config, Metrics, Preset};

use crate::corpora::Corpora;
use crate::device::DeviceArgs;
use crate::settings::{Settings, one_of};

/// Trains a few-shot event detector on one language, and tests it on unseen types in others.
/// Without files it uses the bundled sample. docs/training.md gives each preset's settings.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    #[command(flatten)]
    pub corpora: Corpora,
    /// What becomes of a span with several types.
    #[arg(long, value_parser = one_of::<SeveralTypes>(&["leave-out", "keep"]), help_heading = "Data")]
    several_types: Option<SeveralTypes>,

    /// Trains nothing, and evaluates the models of the finished run in this directory on --test. Its
    /// settings apply; --ways, --shots, --queries, --episodes and --episode-seed may replace them.
    #[arg(long, value_name = "DIR", conflicts_with_all = ["preset", "train", "unlabeled"])]
    pub checkpoint: Option<PathBuf>,
    /// `paper` reads the last layer and takes the softmax of the plan, as the paper does. `best` is
    /// the most accurate, and downloads LaBSE (1.9 GB).
    #[arg(long, default_value = "default", ignore_case = true, value_parser = one_of::<Preset>(&["default", "paper", "best"]))]
    preset: Preset,
    /// Also tests on harder episodes: with uneven numbers of queries, with no query spelt like the
    /// support, or with support from `--dev`.
    #[arg(long, num_args = 1.., value_delimiter = ',', value_parser = one_of::<Challenge>(&["skewed", "new-words", "source-support"]))]
    pub harder: Vec<Challenge>,
    /// The classifier. Baselines have none of OTED's losses unless they are asked for.
    #[arg(long, ignore_case = true, value_parser = one_of::<HeadKind>(&["transport", "prototypical", "matching", "relation", "ridge", "joint-ridge"]))]
    head: Option<HeadKind>,
    /// A name on the Hugging Face Hub, or a folder [default: the preset's, or the checkpoint's].
    #[arg(long)]
    model: Option<String>,
    #[command(flatten)]
    pub device: DeviceArgs,
    /// A number, where 0 is the embeddings, or `last`, `two-thirds` or `half`.
    #[arg(long)]
    layer: Option<Layer>,
    /// The first seed [default: 0; with --checkpoint, all of the run's seeds].
    #[arg(long)]
    seed: Option<u64>,
    /// How many seeds to train [default: 1]. Several give intervals.
    #[arg(long)]
    runs: Option<u16>,
    /// The output folder; by default one in runs/. The same command continues an unfinished run.
    #[arg(long)]
    pub out: Option<PathBuf>,
    /// Discards the run that the output directory holds. An input is never replaced.
    #[arg(long)]
    pub overwrite: bool,
    /// The `episodes` folder of an earlier run, to evaluate on its episodes.
    #[arg(long)]
    pub replay: Option<PathBuf>,
    /// Where vectors are cached; by default $OTED_CACHE, or `oted` in the user's cache folder.
    #[arg(long)]
    pub cache: Option<PathBuf>,
    /// Caches no vectors.
    #[arg(long, conflicts_with = "cache")]
    pub no_cache: bool,

    #[command(flatten, next_help_heading = "Settings that replace the preset's")]
    settings: Settings,
}

// `trained` is the metrics of the run that --checkpoint names.
impl Args {
    pub fn model(&self, trained: Option<&Metrics>) -> String {
        let name = self.model.clone().or_else(|| Some(hub_name(&trained?.encoder)));
        name.unwrap_or_else(|| self.preset.encoder().to_owned())
    }

    pub fn list_seeds(&self, trained: Option<&Metrics>) -> Vec<u64> {
        match (trained, self.seed, self.runs) {
            (Some(trained), None, None) => trained.seeds(),
            (_, first_seed, run_count) => (0..run_count.unwrap_or(1))
                .map(|index| first_seed.unwrap_or(0).wrapping_add(index.into()))
                .collect(),
        }
    }

    pub fn config(&self, trained: Option<&Metrics>) -> Config {
        let base = trained.map_or_else(|| self.preset.config(), |trained| trained.config);
        let mut config = self.head.map_or(base, |head| base.with_head(head));
        config.layer = self.layer.unwrap_or(config.layer);
        config.several_types = self.several_types.unwrap_or(config.several_types);
        self.settings.apply(&mut config);
        config
    }
}
