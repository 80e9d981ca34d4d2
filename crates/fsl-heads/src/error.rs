//! What can be wrong with a model or its input.

use std::path::PathBuf;

/// The result of this crate's fallible calls.
pub type Result<T> = std::result::Result<T, Error>;

/// A setting, an input or a checkpoint that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    #[error("{name} must be {expected}, found {value}")]
    InvalidSetting { name: &'static str, expected: &'static str, value: f64 },
    #[error("`{input}` has shape {found:?}, expected {expected}")]
    Shape { input: &'static str, found: Vec<usize>, expected: String },
    #[error("episode {episode} has the label {label}, but only {classes} classes")]
    Label { episode: usize, label: u32, classes: usize },
    #[error("episode {episode} has no support for class {class}")]
    EmptyClass { episode: usize, class: usize },
    #[error("the cross-lingual loss needs unlabelled target vectors")]
    NoTargets,
    #[error("`head` is `HeadKind::Custom`, but no `CustomHead` was given")]
    NoCustomHead,
    #[error("{} was trained with {stored}, and cannot be loaded as {given}", .path.display())]
    WrongHead { path: PathBuf, stored: String, given: String },
    #[error(transparent)]
    Transport(#[from] ot_sinkhorn::Error),
    #[error(transparent)]
    Weights(#[from] train_kit::Error),
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}
