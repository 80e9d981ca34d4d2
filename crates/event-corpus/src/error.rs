//! Errors, and the faults in data that they locate.

use std::fmt::Display;

use crate::escape_controls;
use crate::formats::Format;

/// The result of this crate's fallible calls.
pub type Result<T> = std::result::Result<T, Error>;

/// A file that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    /// The operating system refused.
    #[error("{}", escape_controls(&format!("{file}: {cause}")))]
    Io { file: String, cause: std::io::Error },
    /// A line holds bad data. Lines count from 1.
    #[error("{}", escape_controls(&format!("{file}, line {line}: {fault}")))]
    Line { file: String, line: usize, fault: Fault },
    /// A file holds bad data that is on no one line.
    #[error("{}", escape_controls(&format!("{file}: {fault}")))]
    File { file: String, fault: Fault },
}

impl Error {
    /// Returns whether a reader can continue with the next record. After a size limit it cannot find
    /// that record, and a wrong format concerns the whole file.
    pub(crate) fn is_confined_to_record(&self) -> bool {
        use Fault::{NotPlainText, RecordTooLong, TooLong, Unreadable};
        matches!(self, Self::Line { fault, .. }
            if !matches!(fault, TooLong { .. } | RecordTooLong { .. } | Unreadable { .. } | NotPlainText { .. }))
    }

    pub(crate) fn io(file: impl Display) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { file: file.to_string(), cause }
    }

    pub(crate) fn file(file: impl Display) -> impl Fn(Fault) -> Self {
        move |fault| Self::File { file: file.to_string(), fault }
    }
}

/// What is wrong with one document.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Fault {
    #[error("the text is not UTF-8; save the file as UTF-8")]
    Encoding,
    #[error("the line is longer than the limit of {limit} bytes")]
    TooLong { limit: usize },
    #[error("the file is over the limit of {} MiB", limit >> 20)]
    TooLarge { limit: usize },
    #[error("{cause} at column {column}; each line must be one whole JSON object")]
    Json { cause: String, column: usize },
    #[error("`{key}` must be {expected}, found {found}")]
    Value { key: &'static str, expected: &'static str, found: String },
    #[error("`{key}` is missing; the keys here are {present:?}")]
    Missing { key: &'static str, present: Vec<String> },
    #[error("`{key}` is given twice, in different letter cases")]
    Repeated { key: &'static str },
    #[error("{start}..{end} is no span of a text of {len} {unit}")]
    OutOfBounds { start: usize, end: usize, len: usize, unit: &'static str },
    #[error("the span holds {found:?}, which has only blank or invisible characters")]
    Invisible { found: String },
    #[error(
        "the span holds {found:?}, but `text` says {stated:?}; offsets count code points, end exclusive"
    )]
    TextMismatch { found: String, stated: String },
    #[error(
        "tag {index} is {tag:?}; expected O, or one of B, I, M, E, L, S, U with `-` or `_` and a type"
    )]
    Tag { index: usize, tag: String },
    #[error("there are {tags} tags for {tokens} tokens")]
    TagCount { tags: usize, tokens: usize },
    #[error("`{key}` is no key here; the keys are {known:?}")]
    Unknown { key: String, known: &'static [&'static str] },
    #[error(
        "{found:?} must have one trigger in brackets, as in \"They [met] today\"; \
         give a text with other brackets as an object with `text`, `start` and `end`"
    )]
    Brackets { found: String },
    #[error("the type name {name:?} {problem}")]
    TypeName { name: String, problem: &'static str },
    #[error("{cause}")]
    Types { cause: String },
    #[error("{problem}")]
    Unreadable { problem: &'static str },
    #[error("expected {expected}, found {found:?}")]
    Expected { expected: &'static str, found: String },
    #[error("the record that starts here is not JSON: {cause} at line {line}, column {column}")]
    Record { cause: String, line: usize, column: usize },
    #[error("the record that starts here does not end within the limit of {limit} bytes")]
    RecordTooLong { limit: usize },
    #[error(
        "this looks like {format}, but the file starts like plain text; \
         mend its first lines, or name the format (`text` reads every line as it is)"
    )]
    NotPlainText { format: Format },
    #[error("the XML cannot be read: {cause}")]
    Xml { cause: String },
    #[error("it needs a second file, such as {name}; give a folder that holds both")]
    NoPartner { name: String },
    #[error("`{name}` {problem}")]
    Field { name: String, problem: String },
    #[error(
        "`{name}` is missing; the {noun} here are {present:?}; name the text's with --text-field"
    )]
    NoTextField { name: String, present: Vec<String>, noun: &'static str },
    #[error(
        "`{key}` holds span annotations in a layout that is not read; \
         write triggers as `events` with `type`, `start` and `end`, or `\"events\": []` if there are none"
    )]
    UnknownLabels { key: String },
    #[error(
        "the header has {column_count} columns, but the row that starts with {first_cell:?} has \
         {cell_count}; a cell with a delimiter or a line break must be in quotes"
    )]
    CellCount { cell_count: usize, column_count: usize, first_cell: String },
    #[error(
        "the row from here to line {last_line} has an unbalanced quote; \
         a quoted cell must end with a quote, and double each quote within it"
    )]
    Quoting { last_line: usize },
}

/// The start of `text`, short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
