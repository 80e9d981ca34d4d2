//! Trains the weights that `event-detect` bundles for an encoder.

#[path = "common/backend.rs"]
mod backend;
#[path = "common/input.rs"]
mod input;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use event_detect::{MINILM, Model};
use file_kit::{Replace, check_output};
use mbert_encoder::{Layer, Options};

/// Trains a detector's pretrained weights. `detect` does this by itself, on the bundled model-labelled
/// data, for an encoder that has none. With `--corpora`, this command remakes the bundled files.
#[derive(Parser)]
struct Args {
    /// A name on the Hugging Face Hub, or a folder.
    #[arg(long, default_value = MINILM)]
    model: String,
    /// The top layer: a number, where 0 is the embeddings, or `last`, `two-thirds` or `half`.
    #[arg(long, default_value = "last")]
    layer: Layer,
    /// A directory with the public corpora that event-detect's model/README.md lists, to train on as well.
    #[arg(long, value_name = "DIR")]
    corpora: Option<PathBuf>,
    /// The directory for `prior.safetensors` and `space.safetensors`.
    #[arg(long, default_value = "runs/prior")]
    out: PathBuf,
    /// Replaces those files if they exist.
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    backend: backend::BackendArgs,
}

fn main() -> Result<()> {
    let Args { model, layer, corpora, out, overwrite, backend } = Args::parse();
    for file in ["prior.safetensors", "space.safetensors"] {
        check_output(out.join(file), Replace::Never.or_overwrite(overwrite), [&model])?;
    }
    let options = Options::new(layer, backend.open()?);
    let (files, bar) = (input::model(&model)?, input::bar("{pos}/{len}")?.with_prefix("training"));
    let model =
        Model::train_on(&files, options, corpora.as_deref(), &out, move |finished, total| {
            bar.set_length(total as u64);
            bar.set_position(finished as u64);
        })?;
    input::say(format!("The weights for {} are in {}", model.id(), out.display()));
    Ok(())
}
