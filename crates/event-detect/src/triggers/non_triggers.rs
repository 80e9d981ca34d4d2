//! Selects the words that are known or assumed not to be triggers.

use candle_core::Tensor;
use event_corpus::ByteSpan;

use super::lexicon::Lexicon;
use crate::Result;
use crate::network::multiply_rows;
use crate::passage::Passage;
use crate::surface::normalize_surface;

/// A word that is no trigger, with its similarity to the nearest prototype.
pub struct NonTrigger<'a> {
    passage: &'a Passage,
    span: ByteSpan,
    pub surface: String,
    pub generation: usize,
    similarity: f32,
}

/// Returns the words and known surface forms of `passage` that overlap none of `excluded`.
pub fn find_non_triggers<'a>(
    passage: &'a Passage,
    excluded: &[ByteSpan],
    generation: usize,
    lexicon: &Lexicon,
    prototypes: &Tensor,
) -> Result<Vec<NonTrigger<'a>>> {
    let mut spans = lexicon.find_triggers(passage);
    spans.extend(passage.enumerate_words());
    spans.retain(|span| !excluded.iter().any(|other| other.overlaps(*span)));
    spans.sort_unstable();
    spans.dedup();
    let vectors = spans.iter().flat_map(|span| passage.pool_units(span.touched(&passage.units)));
    let similarities = multiply_rows(vectors.collect(), prototypes)?;
    let rows = spans.into_iter().zip(similarities.chunks(prototypes.dim(0)?.max(1)));
    let build = |(span, similarities): (ByteSpan, &[f32])| NonTrigger {
        passage,
        span,
        surface: normalize_surface(&passage.text[span.range()]),
        generation,
        similarity: similarities.iter().copied().fold(-1.0, f32::max),
    };
    Ok(rows.map(build).collect())
}

/// Keeps the `count` non-triggers that are most like a type, and returns their generations and
/// vectors by generation.
pub fn select_hardest(mut words: Vec<NonTrigger>, count: usize) -> Vec<(usize, Vec<f32>)> {
    words.sort_by(|left, right| right.similarity.total_cmp(&left.similarity));
    words.truncate(count);
    words.sort_by_key(|word| word.generation);
    let pool = |word: &NonTrigger| word.passage.pool_units(word.span.touched(&word.passage.units));
    words.iter().map(|word| (word.generation, pool(word))).collect()
}
