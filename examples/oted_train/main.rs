//! Trains OTED, or a baseline, on English, and tests it on unseen event types in other languages.

mod args;
#[path = "../common/corpora.rs"]
mod corpora;
#[path = "../common/device.rs"]
mod device;
#[path = "../common/input.rs"]
mod input;
#[path = "../common/progress.rs"]
mod progress;
mod settings;

use std::ops::ControlFlow;

use anyhow::Result;
use clap::Parser;
use oted::{Metrics, Progress, Run};

use self::args::Args;

fn main() -> Result<()> {
    let args = Args::parse();
    let trained = args.checkpoint.as_ref().map(Metrics::load).transpose()?;
    let config = args.config(trained.as_ref());
    config.validate()?;
    let data = match &trained {
        // The training run's settings reproduce its split of --corpus.
        Some(trained) => args.corpora.read_evaluation_data(&trained.config)?,
        None => args.corpora.read_training_data(&config)?,
    };
    let mut run = Run::new(config, data, input::model(&args.model(trained.as_ref()))?);
    (run.seeds, run.inputs) = (args.list_seeds(trained.as_ref()), args.corpora.list_paths());
    run.cache = args.cache.or(run.cache).filter(|_| !args.no_cache);
    (run.out, run.overwrite, run.replay) = (args.out, args.overwrite, args.replay);
    (run.challenges, run.device) = (args.harder, args.device.device()?);

    let bar = input::bar("{pos}/{len}")?;
    let show_progress = move |event: Progress| {
        progress::show(&bar, event);
        ControlFlow::Continue(())
    };
    let (files, directory, table) = if let Some(run_directory) = args.checkpoint {
        let outcome = run.evaluate_checkpoint(run_directory, show_progress)?;
        ("metrics.json", outcome.output_directory, outcome.metrics.to_table())
    } else {
        let outcome = run.execute(show_progress)?;
        ("report.html, metrics.json, model.safetensors", outcome.folder, outcome.metrics.table())
    };
    input::say(format!("{files} and predictions.jsonl are in {}", directory.display()));
    input::print(table)
}
