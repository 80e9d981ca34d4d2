#![doc = include_str!("../README.md")]

pub mod batches;
mod detection;
mod document;
mod error;
mod escape;
pub mod export;
#[cfg(feature = "fetch")]
pub mod fetch;
mod fields;
pub mod files;
pub mod formats;
pub mod jsonl;
mod lines;
pub mod normalization;
mod ontology;
mod score;
mod sentences;
mod span;
mod tokens;
pub mod types;
mod words;

pub use detection::{Detection, RANKING_LENGTH, Ranked, assign_sentences};
pub use document::{Argument, Corpus, Document, Event, OTHER};
pub use error::{Error, Fault, Result};
pub use escape::{escape_controls, escape_controls_in_lines};
pub use fields::Fields;
pub use ontology::{EventType, Ontology, Partition, bare_name};
pub use score::{Counts, Scorer, Scores};
pub use sentences::sentences;
pub use span::{ByteSpan, CharSpan, Offsets};
pub use tokens::Tokens;
pub use words::{is_unspaced, words};
