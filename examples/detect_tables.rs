//! Measures the detector on labeled corpora.

#[path = "common/backend.rs"]
mod backend;
#[path = "common/input.rs"]
mod input;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use event_corpus::jsonl;
use event_detect::benchmark::{Benchmark, format_plot, format_tables};
use event_detect::{LABSE, Model, Options};
use file_kit::{Replace, check_output};

/// Prints the detector's scores on each corpus: from names, from five examples, and from 20 to 2,000
/// labeled sentences.
#[derive(Parser)]
struct Args {
    /// Corpora in any format, with every mention of their types annotated. Without one, a sample.
    corpora: Vec<PathBuf>,
    /// A name on the Hugging Face Hub, or a folder.
    #[arg(long, default_value = LABSE)]
    model: String,
    /// Also writes the learning curve to this SVG file.
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Lets `--plot` replace a file that is no such plot.
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    backend: backend::BackendArgs,
}

fn main() -> Result<()> {
    let Args { corpora, model, plot, overwrite, backend } = Args::parse();
    let replace = Replace::WithSignature(b"Labelled sentences, at most").or_overwrite(overwrite);
    plot.iter().try_for_each(|path| check_output(path, replace, &corpora))?;
    let mut corpora = corpora.iter().map(|path| input::corpus(path)).collect::<Result<Vec<_>>>()?;
    if corpora.is_empty() {
        corpora.push(jsonl::read_from(
            "sample",
            &include_bytes!("../data/sample/train.en.jsonl")[..],
        )?);
    }
    let options = Options { backend: backend.open()?, ..Options::default() };
    let model = Model::load_with(&input::model(&model)?, &options, |_, _| {})?;
    let bar = input::bar("{pos}/{len}")?.with_prefix("corpora");
    bar.set_length(corpora.len() as u64);
    let results = bar.wrap_iter(corpora.into_iter()).map(|corpus| {
        let name = corpus.name.clone();
        Benchmark::new(corpus).run(&model).with_context(|| format!("in the corpus {name}"))
    });
    let results = results.collect::<Result<Vec<_>>>()?;
    if let Some(path) = plot {
        file_kit::write_file(&path, format_plot(&results))
            .with_context(|| path.display().to_string())?;
    }
    input::print(format_tables(&results))
}
