//! What can keep episodes from being drawn or replayed.

use std::path::PathBuf;

/// The result of this crate's fallible calls.
pub type Result<T> = std::result::Result<T, Error>;

/// Data that cannot fill the episodes asked of it, or a list that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    #[error("{name} must be from 1 to {limit}, found {value}")]
    InvalidShape { name: &'static str, value: usize, limit: usize },
    #[error(
        "an episode needs {ways} types with {needed} distinct mentions each, but only {found} have that many; the others have {short:?}"
    )]
    TooFewClasses { ways: usize, needed: usize, found: usize, short: Vec<(String, usize)> },
    #[error("an episode needs {needed} non-events, but there are {found}")]
    TooFewNonEvents { needed: usize, found: usize },
    #[error(
        "no {ways} types were found that each have {needed} mentions of their own; too many spans have several types"
    )]
    Entangled { ways: usize, needed: usize },
    #[error(
        "an episode needs {ways} types with enough mentions in both corpora, but there are only {found:?}"
    )]
    TooFewShared { ways: usize, found: Vec<String> },
    #[error(
        "none of {attempts} episodes could be filled with such queries; the types have too few mentions or words"
    )]
    TooFewQueries { attempts: usize },
    #[error("the types {types:?} are also training types; few-shot evaluation needs unseen ones")]
    SharedTypes { types: Vec<String> },
    #[error(
        "the types {first:?} and {second:?} differ only in letter case or separators; spell them alike, or rename one"
    )]
    TwoSpellings { first: String, second: String },
    #[error("document {number}: the event on {trigger:?} has no `type`")]
    Untyped { number: usize, trigger: String },
    #[error("document {number}: {fault}")]
    Span { number: usize, fault: event_corpus::Fault },
    #[error("the unlabelled text has no words")]
    NoWords,
    #[error("{}: {cause}", .path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{}: {reason}", .path.display())]
    InvalidList { path: PathBuf, reason: String },
}
