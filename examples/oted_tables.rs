//! Reproduces the OTED paper's Tables 2, 3 and 4, and adds our baselines, presets and harder episodes.

#[path = "common/corpora.rs"]
mod corpora;
#[path = "common/device.rs"]
mod device;
#[path = "common/input.rs"]
mod input;
#[path = "common/progress.rs"]
mod progress;

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use fsl_episodes::Shape;
use oted::{Config, Preset, Progress, Run, Study};

/// Trains every method on the same episodes, and prints the tables in Markdown. Without files, it makes
/// short runs on the bundled sample.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    corpora: corpora::Corpora,
    /// The encoder of the presets `paper` and `default`: a name on the Hugging Face Hub, or a folder.
    #[arg(long, default_value = Preset::Paper.encoder())]
    model: String,
    /// The encoder of the preset `best`.
    #[arg(long, default_value = Preset::Best.encoder())]
    best_model: String,
    #[command(flatten)]
    device: device::DeviceArgs,
    /// Seeds for each method [default: 5; on the sample, 2].
    #[arg(long)]
    runs: Option<u16>,
    /// Event types in an episode.
    #[arg(long, default_value_t = Shape::default().ways)]
    ways: usize,
    /// Support items for each class.
    #[arg(long, default_value_t = Shape::default().shots)]
    shots: usize,
    /// Queries for each class.
    #[arg(long, default_value_t = Shape::default().queries)]
    queries: usize,
    /// Epochs [default: 15; on the sample, 2].
    #[arg(long)]
    epochs: Option<u64>,
    /// Episodes for each test [default: 500; on the sample, 100].
    #[arg(long)]
    episodes: Option<usize>,
    /// Gets tables.md, and a directory for each method [default: runs/tables, or on the sample
    /// runs/sample-tables, followed by any other ways, shots and queries]. The same command continues
    /// where it stopped.
    #[arg(long)]
    out: Option<PathBuf>,
    /// Discards the runs that the output folder holds.
    #[arg(long)]
    overwrite: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let (mut config, mut runs, mut out) = (Config::paper(), 5, "runs/tables".to_owned());
    if args.corpora.is_sample() {
        (config.schedule.epochs, config.schedule.warmup_epochs) = (2, 1);
        (config.evaluation_episodes, runs, out) = (100, 2, "runs/sample-tables".to_owned());
    }
    config.shape = Shape { ways: args.ways, shots: args.shots, queries: args.queries };
    if config.shape != Shape::default() {
        out += &format!("-{}-way-{}-shot-{}-query", args.ways, args.shots, args.queries);
    }
    config.schedule.epochs = args.epochs.unwrap_or(config.schedule.epochs);
    config.evaluation_episodes = args.episodes.unwrap_or(config.evaluation_episodes);
    config.validate()?;
    let paper = Run {
        seeds: (0..args.runs.unwrap_or(runs).into()).collect(),
        out: args.out.or(Some(out.into())),
        inputs: args.corpora.list_paths(),
        overwrite: args.overwrite,
        device: args.device.device()?,
        ..Run::new(config, args.corpora.read_training_data(&config)?, input::model(&args.model)?)
    };
    let study = Study { paper, best_model: input::model(&args.best_model)? };

    let (bar, mut first) = (input::bar("{pos}/{len}")?, true);
    let tables = study.execute(move |event| {
        match event {
            Progress::Epoch { .. } | Progress::Resumed { .. } | Progress::Folder(_) => {}
            Progress::Split(_) | Progress::Skipped { .. } if !first => {}
            _ => progress::show(&bar, event),
        }
        first &= !matches!(event, Progress::Folder(_));
        ControlFlow::Continue(())
    })?;
    input::print(tables)
}
