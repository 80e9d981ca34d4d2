#![doc = include_str!("../README.md")]

pub mod ace;
pub mod amr;
mod candidates;
mod check;
pub mod english;
mod error;
mod extractor;
mod filter;
pub mod lexicon;
pub mod maxent;
pub mod parser;
mod reader;
pub mod roles;
pub mod thesis;
mod typing;
pub mod vectors;

pub use candidates::{Candidate, Coverage, Origin};
pub use check::{Advice, Check, Confusion};
pub use error::{Error, Result};
pub use extractor::{Explanation, Extractor, Options};
pub use filter::{Filter, OTHER2};
pub use reader::{Input, Reader, check_document};

/// The most text that is taken from one file of graphs, frames or trees, after unpacking.
pub const MAX_FILE_BYTES: usize = 1 << 30;
