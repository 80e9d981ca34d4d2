//! Errors.

/// The result of this crate's fallible calls.
pub type Result<T> = std::result::Result<T, Error>;

/// What can go wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum Error {
    #[error("the type name {name:?} has no word in it that the encoder can read")]
    NoWords { name: String },
    #[error("no space can be fitted: {reason}")]
    Fit { reason: String },
    #[error(transparent)]
    Corpus(#[from] event_corpus::Error),
    #[error(transparent)]
    Encoder(#[from] mbert_encoder::Error),
    #[error(transparent)]
    Checkpoint(#[from] train_kit::Error),
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}
