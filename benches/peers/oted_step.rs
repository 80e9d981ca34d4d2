//! Our side of the comparison in oted_step.py: the training steps of a real run.

#[path = "../../examples/common/corpora.rs"]
mod corpora;
#[path = "../../examples/common/input.rs"]
mod input;

use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use mbert_encoder::{MBERT, Precision};
use oted::{Config, Progress, Run};

/// Times the default preset's steps on frozen vectors, and prints a JSON line with their median.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    corpora: corpora::Corpora,
    #[arg(long, default_value = MBERT)]
    model: String,
    #[arg(long, default_value = "auto")]
    precision: Precision,
    /// Timed steps, after one that is not.
    #[arg(long, default_value_t = 40, value_parser = 1..100_000)]
    steps: i64,
}

fn main() -> Result<()> {
    let (args, folder) = (Args::parse(), tempfile::tempdir()?);
    let mut config =
        Config { precision: Some(args.precision), evaluation_episodes: 1, ..Config::default() };
    (config.schedule.epochs, config.schedule.steps_per_epoch) = (1, args.steps as u64 + 1);
    let mut run =
        Run::new(config, args.corpora.read_training_data(&config)?, input::model(&args.model)?);
    (run.out, run.data.tests) = (Some(folder.path().into()), Vec::new());

    let mut ends = Vec::new();
    let outcome = run.execute(|event| {
        if let Progress::Step { .. } = event {
            ends.push(Instant::now());
        }
        ControlFlow::Continue(())
    })?;
    let mut times: Vec<_> = ends.windows(2).map(|pair| pair[1] - pair[0]).collect();
    times.sort();
    let (seconds, losses) =
        (times[times.len() / 2].as_secs_f64(), &outcome.metrics.runs[0].epochs[0].losses);
    println!("{}", serde_json::json!({"median_seconds": seconds, "losses": losses}));
    Ok(())
}
