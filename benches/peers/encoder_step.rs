//! Our side of the training comparison in encoder.py: steps of all layers on the sum of the squares
//! of a corpus's span vectors.

#[path = "../../examples/common/input.rs"]
mod input;
#[path = "../../examples/common/timing.rs"]
mod timing;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use mbert_encoder::{Layer, MBERT, Options, Precision, Spans, Tuner, Tuning};
use train_kit::{AdamW, generator};

/// Times a fine-tuning step, and prints a JSON line with the seconds and the peak memory.
#[derive(Parser)]
struct Args {
    /// A JSON Lines corpus, or `-` for standard input.
    #[arg(default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/data/sample/unlabeled.jsonl"))]
    input: PathBuf,
    #[arg(long, default_value = MBERT)]
    model: String,
    #[arg(long, default_value = "last")]
    layer: Layer,
    /// Timed steps, after one that is not.
    #[arg(long, default_value = "3")]
    steps: NonZeroUsize,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let corpus = input::corpus(&args.input)?;
    let texts = corpus.documents.iter().map(|document| &*document.text);
    let request: Vec<Spans> =
        texts.map(|text| Spans { text, spans: vec![(0..text.len()).into()] }).collect();
    let options = Options::new(args.layer, Precision::F32);
    let mut tuner = Tuner::load(&input::model(&args.model)?, &options, Tuning::top(usize::MAX))?;
    let mut optimizer = AdamW::new(tuner.parameters(), 0.01);
    let mut step = || {
        let (gradients, ()) = tuner.gradients(
            &request,
            &mut generator(0, "dropout", optimizer.steps()),
            |vectors| anyhow::Ok((vectors.sqr()?.sum_all()?, ())),
        )?;
        Ok(optimizer.step(&gradients, 1e-5)?)
    };
    step()?;
    let (seconds, ()) = timing::median(args.steps, step)?;

    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<f64>().ok()
    });
    println!(
        "{}",
        serde_json::json!({"median_seconds": seconds, "peak_megabytes": peak.map(|kilobytes| kilobytes / 1024.0)})
    );
    Ok(())
}
