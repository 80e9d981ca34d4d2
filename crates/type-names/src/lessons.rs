//! The bundled, model-labelled data that spaces and detectors learn from.

use event_corpus::{Document, jsonl};
use mbert_encoder::Spans;
use serde::Deserialize;

use crate::wording::levels;
use crate::{Error, Result};

/// A kind of event.
#[derive(Clone, Debug, Deserialize)]
pub struct Concept {
    /// Its type in the [`sentences`].
    pub name: String,
    /// A heading that it falls under, such as `Law`.
    pub group: String,
    /// What else people might call it, in several styles and languages.
    pub other_names: Vec<String>,
    /// One English sentence.
    pub description: String,
    /// Its triggers, the English ones first.
    pub words: Vec<String>,
}

impl Concept {
    /// All its names, as plain words.
    pub fn spoken_names(&self) -> impl Iterator<Item = String> {
        [&self.name].into_iter().chain(&self.other_names).filter_map(|name| levels(name).pop())
    }
}

/// The kinds of event.
pub fn concepts() -> Result<Vec<Concept>> {
    serde_json::from_str(include_str!("../data/concepts.json"))
        .map_err(|error| Error::Fit { reason: error.to_string() })
}

/// Sentences in which every trigger of a concept is marked.
pub fn sentences() -> Result<Vec<Document>> {
    Ok(jsonl::read_from("sentences", &include_bytes!("../data/sentences.jsonl")[..])?.documents)
}

/// A request for the vector of all of `text`.
pub fn whole(text: &str) -> Spans<'_> {
    Spans { text, spans: vec![(0..text.len()).into()] }
}
