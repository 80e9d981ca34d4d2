//! English tokens and word forms, by rules.

mod lemma;
mod numbers;
mod tokens;
mod words;

pub(crate) use lemma::lemma;
pub use lemma::stems;
pub(crate) use numbers::find_number;
pub(crate) use tokens::is_abbreviation;
pub use tokens::tokens;
pub(crate) use words::{among, month, number, pronoun};
