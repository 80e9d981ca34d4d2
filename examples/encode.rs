//! Turns the triggers of a corpus into vectors.

#[path = "common/backend.rs"]
mod backend;
#[path = "common/input.rs"]
mod input;
#[path = "common/npz.rs"]
mod npz;
#[path = "common/timing.rs"]
mod timing;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use event_corpus::formats::Purpose;
use event_corpus::{Document, jsonl};
use file_kit::{Replace, check_output};
use mbert_encoder::{Encoder, Layer, MBERT, ModelFiles, Options, Spans};

/// Encodes each event of a corpus as the mean of its word pieces, and prints a JSON line with the
/// number of pieces and the time. No cache is used.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    input: input::InputArgs,
    /// A name on the Hugging Face Hub, or a folder.
    #[arg(long, default_value = MBERT)]
    model: String,
    /// A number, where 0 is the embeddings, or `last`, `two-thirds` or `half`.
    #[arg(long, default_value = "two-thirds")]
    layer: Layer,
    /// Layers that `oted_train --tune-layers` saved, to lay over the model.
    #[arg(long)]
    tuned: Option<PathBuf>,
    #[command(flatten)]
    backend: backend::BackendArgs,
    /// How many encodings the median time is taken over.
    #[arg(long, default_value = "1")]
    repeat: NonZeroUsize,
    /// An .npz file for `vectors`: a row for each event, in the order of the input.
    #[arg(long)]
    out: Option<PathBuf>,
    /// Lets --out replace a file that is not an earlier output of this example.
    #[arg(long, requires = "out")]
    overwrite: bool,
}

/// The lengths of the name and the extra field, and the name, in the archive's first header.
const NPZ_SIGNATURE: &[u8] = b"\x0b\0\0\0vectors.npy";

fn triggers(document: &Document) -> Spans<'_> {
    Spans { text: &document.text, spans: document.events.iter().map(|event| event.span).collect() }
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(path) = &args.out {
        let inputs =
            args.input.list_paths().chain(args.tuned.clone()).chain([args.model.clone().into()]);
        check_output(
            path,
            Replace::WithSignature(NPZ_SIGNATURE).or_overwrite(args.overwrite),
            inputs,
        )?;
    }
    let backend = args.backend.open()?;
    let corpus = match args.input.inputs.is_empty() {
        true => jsonl::read_from("es", &include_bytes!("../data/sample/es.jsonl")[..])?,
        false => args.input.read_corpus(Purpose::Labels)?,
    };
    let model = args.tuned.iter().try_fold(input::model(&args.model)?, ModelFiles::with_tuned)?;
    let encoder = Encoder::load(&model, Options::new(args.layer, backend))?;

    let request: Vec<Spans> = corpus.documents.iter().map(triggers).collect();
    let (seconds, encoded) = timing::median(args.repeat, || {
        let bar = input::bar("{pos}/{len} pieces")?.with_prefix("encoding");
        let advance = |pieces: usize, total: usize| {
            bar.set_length(total as u64);
            bar.inc(pieces as u64);
        };
        encoder.encode_reporting(&request, &advance).context(corpus.name.clone())
    })?;

    let summary = serde_json::json!({
        "tokens": encoded.pieces,
        "seconds": seconds,
        "shape": encoded.vectors.dims(),
        "precision": encoder.backend().precision(),
    });
    match &args.out {
        Some(path) => npz::write(path, &[("vectors", encoded.vectors)])?,
        None => {
            input::say(format!("{}\nPass --out FILE.npz to keep these vectors.", encoded.vectors))
        }
    }
    input::print(format!("{summary}\n"))
}
