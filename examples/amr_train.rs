//! Trains the parser's heads, and scores them.

#[path = "common/input.rs"]
mod input;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser as _;
use file_kit::{Replace, check_output};
use tempfile::tempdir;
use zeroshot_ee::lexicon::Lexicon;
use zeroshot_ee::parser::train::{Config, Progress, Trained, Treebank, train};
use zeroshot_ee::parser::{ENCODER, Options, Parser};

/// Trains the AMR parser's heads on the English Web Treebank, and prints their scores on its test
/// part as JSON. Without --ud, it shows the steps on a few bundled sentences.
#[derive(clap::Parser)]
struct Args {
    /// A clone or a tar archive of github.com/UniversalDependencies/UD_English-EWT.
    #[arg(long, requires = "propbank")]
    ud: Option<PathBuf>,
    /// A clone or a tar archive of github.com/propbank/propbank-release.
    #[arg(long, requires = "ud")]
    propbank: Option<PathBuf>,
    /// A clone or a tar archive of github.com/propbank/propbank-frames. Without it, the shipped
    /// rolesets.
    #[arg(long)]
    frames: Option<PathBuf>,
    /// A name on the Hugging Face Hub, or a folder.
    #[arg(long, default_value = ENCODER)]
    model: String,
    /// The encoder's layers that are read, ascending.
    #[arg(long, value_delimiter = ',', default_values_t = Config::default().layers)]
    layers: Vec<usize>,
    /// The passes over the training sentences.
    #[arg(long, default_value_t = Config::default().epochs)]
    epochs: usize,
    /// The highest learning rate.
    #[arg(long, default_value_t = Config::default().learning_rate)]
    learning_rate: f64,
    /// The dropout on the encoder's vectors and in the trunk.
    #[arg(long, default_value_t = Config::default().dropout)]
    dropout: f64,
    /// The seed of the first weights, the order and the dropout.
    #[arg(long, default_value_t = Config::default().seed)]
    seed: u64,
    /// A folder that keeps the encoder's vectors between runs (0.7 GB).
    #[arg(long)]
    cache: Option<PathBuf>,
    /// The folder for the weights and rolesets, which `amr_parse --weights` takes [default: runs/parser
    /// with --ud; the bundled sentences' model is not kept].
    #[arg(long)]
    out: Option<PathBuf>,
    /// Replaces a model that is in the output directory.
    #[arg(long)]
    overwrite: bool,
    /// Leaves the test part alone, for runs that try settings.
    #[arg(long)]
    no_test: bool,
}

fn run(args: Args) -> Result<()> {
    let Args {
        ud,
        propbank,
        frames,
        model,
        layers,
        epochs,
        learning_rate,
        dropout,
        seed,
        cache,
        out,
        overwrite,
        no_test,
    } = args;
    let (out, temporary_directory) =
        (out.or(ud.as_ref().map(|_| "runs/parser".into())), tempdir()?);
    for path in out.iter().flat_map(|out| Trained::FILE_NAMES.map(|name| out.join(name))) {
        let inputs = [&ud, &propbank, &frames].into_iter().flatten();
        check_output(path, Replace::Never.or_overwrite(overwrite), inputs)?;
    }
    let sample =
        || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("crates/zeroshot-ee/tests/data/treebank");
    if ud.is_none() {
        input::say("The bundled sentences are too few to learn from; see --help for the treebank.");
    }
    let treebank = Treebank::read(ud.unwrap_or_else(sample), propbank.unwrap_or_else(sample))?;
    let Treebank { train: training, dev, test, dropped } = &treebank;
    let sizes = [training, dev, test].map(Vec::len);
    input::say(format!("train, dev and test have {sizes:?} sentences; {dropped} did not line up"));
    let lexicon = frames.map_or_else(Lexicon::shipped, Lexicon::from_propbank)?;
    let files = input::model(&model)?;

    let config =
        Config { layers, epochs, learning_rate, dropout, seed, cache, ..Config::default() };
    let bar = input::bar("{pos}/{len}")?;
    let advance = |stage: &'static str, done: usize, total: usize| {
        bar.set_prefix(stage);
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    let trained = train(&files, &treebank, lexicon, &config, |progress| match progress {
        Progress::Encoded { sentences, total } => advance("encoding", sentences, total),
        Progress::Stepped { steps, total } => advance("training", steps, total),
        Progress::Epoch { epoch, loss, dev } => {
            bar.suspend(|| input::say(format!("epoch {epoch}: loss {loss:.3}, dev {dev:.1?}")))
        }
    })?;
    bar.finish_and_clear();
    let directory = out.as_deref().unwrap_or(temporary_directory.path());
    trained.save(directory)?;
    input::say(match out {
        Some(_) => format!("saved in {}", directory.display()),
        None => "Pass --out DIR to keep this model.".into(),
    });
    if !no_test {
        let parser = Parser::load_with(
            &files,
            &Options { weights: Some(directory.into()), ..Options::default() },
        )?;
        writeln!(std::io::stdout(), "{}", serde_json::to_string(&parser.evaluate(test)?)?)?;
    }
    Ok(())
}

fn main() -> Result<()> {
    input::quiet_on_closed_pipe(run(Args::parse()))
}
