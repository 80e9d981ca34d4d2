//! What can go wrong.

use std::fmt::Display;
use std::path::Path;

use event_corpus::escape_controls;

/// The result of this crate's fallible calls.
pub type Result<T> = std::result::Result<T, Error>;

/// A file, a text or a model that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    #[error("{file}: {reason}")]
    File { file: String, reason: String },
    /// Lines count from 1.
    #[error("{file}, line {line}: {reason}")]
    Line { file: String, line: usize, reason: String },
    #[error("the graph of {graph:?} is not one of the text {text:?}")]
    OtherText { graph: String, text: String },
    #[error(
        "the text that starts {start:?} has {bytes} bytes, and the limit is {limit}; \
         split it into paragraphs",
        limit = mbert_encoder::MAX_TEXT_BYTES
    )]
    TextTooLong { start: String, bytes: usize },
    #[error(
        "the text that starts {start:?} has `lang` {lang:?}, and only English can be parsed; \
         `detect` finds events in other languages"
    )]
    Language { start: String, lang: String },
    #[error("the parser cannot be trained: {reason}")]
    Training { reason: &'static str },
    #[error("{name} must be {expected}, found {found}")]
    Setting { name: &'static str, expected: &'static str, found: String },
    #[error("a vector has {found} dimensions, and the model takes {expected}")]
    Width { found: usize, expected: usize },
    /// Texts count from 0.
    #[error("text {text}: {fault}")]
    Span { text: usize, fault: event_corpus::Fault },
    #[error("{0}")]
    Types(event_corpus::Fault),
    #[error("the label {name:?} is not among the types")]
    UnknownType { name: String },
    #[error("the word vectors have no word of {name:?}, nor of any other unseen type's name")]
    NoVectors { name: String },
    #[error("this reader has no parser, so every text needs its graph")]
    NoParser,
    #[error("there are {graphs} graphs for {texts} texts; give one for each, in the same order")]
    GraphCount { graphs: usize, texts: usize },
    #[error("no event of the labelled corpus is on a candidate trigger, so nothing can be learned")]
    NoTriggers,
    #[error("only a filter's decisions can be explained, and there is none; train or load one")]
    NoFilter,
    #[error("the thesis's pipeline and the default one cannot use each other's filters")]
    OtherPreset,
    #[error(
        "the experiments need over 10 types, and two sentences with none of the 10 seen ones; \
         the corpus has {types} types and {unseen_only} such sentences"
    )]
    TooSmall { types: usize, unseen_only: usize },
    #[error(transparent)]
    Names(#[from] type_names::Error),
    #[error(transparent)]
    Transport(#[from] ot_sinkhorn::Error),
    #[error(transparent)]
    Corpus(#[from] event_corpus::Error),
    #[error(transparent)]
    Encoder(#[from] mbert_encoder::Error),
    #[error(transparent)]
    Checkpoint(#[from] train_kit::Error),
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}

impl Error {
    /// For `map_err`: the same failure, with the name of its file.
    pub(crate) fn in_file<E: Display>(path: impl AsRef<Path>) -> impl Fn(E) -> Self {
        move |reason| Self::File {
            file: path.as_ref().display().to_string(),
            reason: escape_controls(&reason.to_string()).into(),
        }
    }

    pub(crate) fn setting(name: &'static str, expected: &'static str, found: impl Display) -> Self {
        Self::Setting { name, expected, found: excerpt(&found.to_string()) }
    }

    pub(crate) fn at_line(file: &str, line: usize, reason: impl Display) -> Self {
        Self::Line {
            file: file.to_owned(),
            line,
            reason: escape_controls(&reason.to_string()).into(),
        }
    }
}

/// The start of `text`, short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    text.chars().take(60).collect()
}
