//! Finds triggers from names, keywords and examples, with the pretrained scorer.

mod decoding;
pub mod features;
mod index;
mod lexicon;
mod matching;
mod non_triggers;
mod ridge;
mod statistics;

pub use self::decoding::{Scored, select_disjoint};
pub use self::index::Index;
pub use self::matching::Matcher;
