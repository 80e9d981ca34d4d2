//! What can go wrong with a model, or with a text.

use std::path::{Path, PathBuf};

/// The result of this crate's fallible calls.
pub type Result<T> = std::result::Result<T, Error>;

/// A model that cannot be loaded, or a text that cannot be encoded. `text` counts from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    #[error("{}: {reason}", .path.display())]
    File { path: PathBuf, reason: String },
    #[error("{} is cut off or damaged: {reason}", .path.display())]
    Damaged { path: PathBuf, reason: String },
    #[error("{}: `{key}` is {found}, and only {supported} is supported", .path.display())]
    Unsupported { path: PathBuf, key: &'static str, found: String, supported: &'static str },
    #[error("cannot get {file} of {model} from the hub: {reason}")]
    Hub { model: String, file: &'static str, reason: String },
    #[error("{name:?} is neither a folder nor a hub name of the form `[owner/]model[@revision]`")]
    UnknownModel { name: String },
    #[error("cannot locate the hub's cache, as there is no home directory; set HF_HOME")]
    NoCacheDirectory,
    #[error("unknown device {name:?}: expected auto, cpu, cuda, cuda:N, metal or metal:N")]
    UnknownDevice { name: String },
    #[error("cannot open the GPU {device}: {reason}; the device `cpu` needs none")]
    Device { device: String, reason: String },
    #[error("there is no layer {layer}; the model has layers 0 (the embeddings) to {last}")]
    NoSuchLayer { layer: usize, last: usize },
    #[error("expected ascending layers up to {last}, the one that was loaded; found {layers:?}")]
    Layers { layers: Vec<usize>, last: usize },
    #[error("text {text} has {bytes} bytes, and the limit is {limit}; split it into paragraphs")]
    TextTooLong { text: usize, bytes: usize, limit: usize },
    #[error("text {text}: {fault}")]
    Span { text: usize, fault: event_corpus::Fault },
    #[error(
        "text {text}: the span {found:?} has no vector, as the tokenizer drops all its characters"
    )]
    NoPieces { text: usize, found: String },
    #[error(
        "there is no layer to tune: both the layer that is read and their number must be 1 or more"
    )]
    NothingToTune,
    #[error("the precision `int16` is for the CPU; on a GPU use `f32` or `auto`")]
    Int16OnGpu,
    #[error("the loss does not depend on the vectors")]
    UnusedVectors,
    #[error("cannot encode: {reason}")]
    Compute { reason: String },
    #[error(transparent)]
    Training(#[from] train_kit::Error),
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}

impl Error {
    /// Maps the number of the text that this error is about, for a caller that encodes part of a file.
    #[must_use]
    pub fn renumber(mut self, number: impl FnOnce(usize) -> usize) -> Self {
        if let Self::TextTooLong { text, .. }
        | Self::Span { text, .. }
        | Self::NoPieces { text, .. } = &mut self
        {
            *text = number(*text);
        }
        self
    }

    /// For `map_err`: blames the file at `path`.
    pub(crate) fn file<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Self {
        move |reason| Self::File { path: path.into(), reason: reason.to_string() }
    }

    /// For `map_err`: the file at `path` was read, and cannot be parsed.
    pub(crate) fn damaged<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Self {
        move |reason| Self::Damaged { path: path.into(), reason: reason.to_string() }
    }

    pub(crate) fn compute(reason: impl std::fmt::Display) -> Self {
        Self::Compute { reason: reason.to_string() }
    }
}
