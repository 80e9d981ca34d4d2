//! The span network's inputs: unit ranges and lexical features.

use std::collections::HashMap;
use std::ops::Range;

use event_corpus::ByteSpan;

use crate::passage::Passage;
use crate::support::LabeledPassage;
use crate::surface::normalize_surface;

/// The most lexical features. The most frequent among the triggers' are kept.
const MAX_VOCABULARY_SIZE: usize = 3072;
/// The characters of a word that stand for its stem.
const PREFIX_LENGTH: usize = 4;
const LEXICAL_FEATURE_COUNT: usize = 8;

/// A span as the network sees it.
#[derive(Clone, Debug)]
pub struct SpanInput {
    pub span: ByteSpan,
    pub units: Range<usize>,
    /// The indices of those of its lexical features that are in the [`Vocabulary`].
    pub feature_ids: [Option<u16>; LEXICAL_FEATURE_COUNT],
}

/// Calls `visit` with the position and the key of each lexical feature of `span`: its surface form,
/// its first and last word with their prefixes, its neighbours, and its length.
fn visit_features(
    passage: &Passage,
    words: &[String],
    span: ByteSpan,
    mut visit: impl FnMut(usize, &str),
) {
    let units = span.touched(&passage.units);
    let get_word =
        |unit: Option<usize>| unit.and_then(|unit| words.get(unit)).map_or("", String::as_str);
    let [first, last] = [units.start, units.end - 1].map(|unit| get_word(Some(unit)));
    let [first_prefix, last_prefix] = [first, last]
        .map(|word| word.char_indices().nth(PREFIX_LENGTH).map_or(word, |(end, _)| &word[..end]));
    let surface = normalize_surface(&passage.text[span.range()]);
    let length =
        if span == passage.to_span(&units) { units.len().to_string() } else { String::new() };
    let texts: [&str; LEXICAL_FEATURE_COUNT] = [
        &surface,
        first,
        last,
        first_prefix,
        last_prefix,
        get_word(units.start.checked_sub(1)),
        get_word(Some(units.end)),
        &length,
    ];
    let mut key = String::new();
    for (position, (slot, text)) in ('0'..).zip(texts).enumerate() {
        key.clear();
        key.push(slot);
        key.push_str(text);
        visit(position, &key);
    }
}

fn list_words(passage: &Passage) -> Vec<String> {
    passage.units.iter().map(|unit| normalize_surface(&passage.text[unit.range()])).collect()
}

/// The lexical features that have an embedding.
#[derive(Clone, Debug)]
pub struct Vocabulary {
    ids: HashMap<String, u16>,
}

impl Vocabulary {
    pub fn from_keys(keys: Vec<String>) -> Self {
        Self { ids: keys.into_iter().zip(0..=u16::MAX).collect() }
    }

    pub fn from_triggers(labeled: &[LabeledPassage]) -> Self {
        let mut counts = HashMap::<String, usize>::new();
        for LabeledPassage { passage, labels } in labeled {
            let words = list_words(passage);
            for &(span, _) in &labels.triggers {
                visit_features(passage, &words, span, |_, key| {
                    *counts.entry(key.to_owned()).or_default() += 1
                });
            }
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_unstable_by(|left, right| {
            right.1.cmp(&left.1).then_with(|| left.0.cmp(&right.0))
        });
        Self::from_keys(counts.into_iter().take(MAX_VOCABULARY_SIZE).map(|(key, _)| key).collect())
    }

    /// The keys in the order of their ids.
    pub fn to_keys(&self) -> Vec<String> {
        let mut keys = Vec::from_iter(self.ids.keys().cloned());
        keys.sort_unstable_by_key(|key| self.ids[key]);
        keys
    }

    pub fn size(&self) -> usize {
        self.ids.len()
    }

    pub fn build_inputs(
        &self,
        passage: &Passage,
        spans: impl IntoIterator<Item = ByteSpan>,
    ) -> Vec<SpanInput> {
        let words = list_words(passage);
        let build_input = |span: ByteSpan| {
            let mut feature_ids = [None; LEXICAL_FEATURE_COUNT];
            visit_features(passage, &words, span, |position, key| {
                feature_ids[position] = self.ids.get(key).copied()
            });
            SpanInput { span, units: span.touched(&passage.units), feature_ids }
        };
        spans.into_iter().map(build_input).collect()
    }
}
