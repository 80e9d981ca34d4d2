//! Errors.

use std::path::{Path, PathBuf};

use event_corpus::Fault;

/// The result of this crate's fallible calls.
pub type Result<T> = std::result::Result<T, Error>;

/// What can go wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("in type {name:?}, {cause}")]
    Type { name: String, cause: Box<Error> },
    /// `number` counts a stream's documents from 1.
    #[error("in text {number}, which starts {start:?}, {cause}")]
    Text { number: usize, start: String, cause: Box<Error> },
    #[error("there is no type {name:?}")]
    NoSuchType { name: String },
    #[error("the threshold must be from 0 to 1, found {value}")]
    Threshold { value: f32 },
    #[error("the target precision must be from 0 to 1, found {value}")]
    Precision { value: f64 },
    #[error("a target precision needs labeled documents to be measured on")]
    NotValidated,
    #[error(
        "the labeled documents have no annotated event of the detector's types; labels that name no type: {ignored_labels:?}"
    )]
    NoLabels { ignored_labels: Vec<String> },
    #[error(
        "the labeled text has {byte_count} bytes, and the limit is {}",
        crate::MAX_LABELED_BYTES
    )]
    TooManyLabels { byte_count: usize },
    #[error("the trigger has {bytes} bytes, and the limit is {limit}")]
    TriggerTooLong { bytes: usize, limit: usize },
    #[error("the trigger {trigger:?} has no vector, as the tokenizer drops all its characters")]
    TriggerDropped { trigger: String },
    #[error("the encoder's vectors are empty or not finite")]
    NotFinite,
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error(transparent)]
    Corpus(#[from] event_corpus::Error),
    #[error(transparent)]
    Encoder(#[from] mbert_encoder::Error),
    #[error(transparent)]
    Names(#[from] type_names::Error),
    #[cfg(feature = "arguments")]
    #[error(transparent)]
    Arguments(Box<zeroshot_ee::Error>),
    #[error(transparent)]
    Heads(#[from] fsl_heads::Error),
    #[error(transparent)]
    Checkpoint(#[from] train_kit::Error),
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}

impl Error {
    /// For `map_err`: attributes an error to the document `number`, counted from 1.
    pub(crate) fn in_text(number: usize, text: &str) -> impl Fn(Self) -> Self {
        const QUOTED_CHARACTER_COUNT: usize = 40;
        move |cause| Self::Text {
            number,
            start: text.chars().take(QUOTED_CHARACTER_COUNT).collect(),
            cause: cause.into(),
        }
    }

    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| Self::Io { path: path.into(), cause }
    }
}
