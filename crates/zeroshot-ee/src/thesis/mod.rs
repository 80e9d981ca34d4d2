//! The rankers and experiments of Haroon (2019), *On Zero-Shot Transfer Learning for Event
//! Extraction*.
//!
//! A [`Ranker`] orders types by static word vectors. [`Experiments`] splits a corpus as the thesis
//! does, and gives its five tables as a [`Report`].

mod experiments;
mod pipeline;
mod ranker;
mod report;
mod split;

pub use experiments::Experiments;
pub use pipeline::Ranking;
pub(crate) use pipeline::extract;
pub use ranker::{Method, Ranker, Similarity, vocabulary};
pub use report::{Hits, Part, Report, Row, TypeRow, Vetting};
pub use split::{Setting, Split};
