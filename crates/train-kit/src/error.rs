//! What can go wrong in training, and with checkpoints.

use std::path::PathBuf;

use crate::EncoderId;

/// The result of this crate's fallible calls.
pub type Result<T> = std::result::Result<T, Error>;

/// A checkpoint that cannot be used, or a step that cannot be taken.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    #[error("{}: {cause}", .path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{} is damaged or not a checkpoint: {reason}", .path.display())]
    Damaged { path: PathBuf, reason: String },
    #[error("{} is {found}, and this release reads {expected}", .path.display())]
    WrongFormat { path: PathBuf, found: String, expected: String },
    #[error("{} lacks the tensor `{name}`", .path.display())]
    MissingTensor { path: PathBuf, name: String },
    #[error("{}: the tensor `{name}` has shape {found:?}, expected {expected:?}", .path.display())]
    WrongShape { path: PathBuf, name: String, found: Vec<usize>, expected: Vec<usize> },
    #[error("{} was trained on {trained}, not on {given}", .path.display())]
    WrongEncoder { path: PathBuf, trained: Box<EncoderId>, given: Box<EncoderId> },
    #[error("two parameters are named `{name}`")]
    DuplicateName { name: String },
    #[error("the loss does not depend on the parameter `{name}`")]
    NoGradient { name: String },
    #[error("the gradient to `{name}` is not finite; lower the learning rate")]
    NotFinite { name: String },
    #[error("dropout must be at least 0 and below 1, found {value}")]
    InvalidDropout { value: f64 },
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}
