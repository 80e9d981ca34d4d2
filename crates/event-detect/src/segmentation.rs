//! Cutting a text into passages, and a passage into the units that triggers are made of.

use event_corpus::normalization::NormalizedText;
use event_corpus::{ByteSpan, is_unspaced, sentences};
use mbert_encoder::{Piece, Spans};
use unicode_normalization::char::is_combining_mark;

use crate::{Error, Result};

/// A sentence under this many bytes is read with its neighbour, as it is often a fragment of it.
const MIN_SENTENCE_BYTES: usize = 40;
/// Sentences are joined only up to this many bytes.
const MAX_MERGED_BYTES: usize = 400;
/// A sentence over this many bytes is cut, between words if it has any.
const MAX_PASSAGE_BYTES: usize = 2000;

/// The stretches of `text` that are read on their own: mostly its sentences.
fn split_passages(text: &str) -> Vec<ByteSpan> {
    let mut all: Vec<ByteSpan> = Vec::new();
    for ByteSpan { mut start, end } in sentences(text) {
        let joins = |last: &&mut ByteSpan| {
            (last.end - last.start).min(end - start) < MIN_SENTENCE_BYTES
                && end - last.start <= MAX_MERGED_BYTES
        };
        if let Some(last) = all.last_mut().filter(joins) {
            last.end = end;
            continue;
        }
        while end - start > MAX_PASSAGE_BYTES {
            let most = &text[start..text.floor_char_boundary(start + MAX_PASSAGE_BYTES)];
            let gap = most.rfind(|c| !is_letter(c)).filter(|&gap| gap > MAX_PASSAGE_BYTES / 2);
            let cut = start + gap.unwrap_or(most.len());
            all.push((start..cut).into());
            start = cut;
        }
        all.push((start..end).into());
    }
    all
}

/// A normalized text and its passages.
pub struct Segmented<'a> {
    normalized: NormalizedText<'a>,
    /// In the normalized text.
    pub passages: Vec<ByteSpan>,
    /// For each trigger of [`Self::new`], the index of its passage and its span in that passage.
    pub triggers: Vec<(usize, ByteSpan)>,
}

impl<'a> Segmented<'a> {
    /// Splits `text`. Passages that one of `triggers` crosses are merged.
    pub fn new(text: &'a str, triggers: &[ByteSpan]) -> Result<Self> {
        let normalized = NormalizedText::new(text);
        let normalize_trigger = |&span: &ByteSpan| {
            let trigger = span.visible(text)?;
            if trigger.len() > MAX_PASSAGE_BYTES {
                return Err(Error::TriggerTooLong {
                    bytes: trigger.len(),
                    limit: MAX_PASSAGE_BYTES,
                });
            }
            let span = normalized.to_normalized(span);
            (span.start < span.end)
                .ok_or_else(|| Error::TriggerDropped { trigger: trigger.into() })?;
            Ok(span)
        };
        let spans = triggers.iter().map(normalize_trigger).collect::<Result<Vec<_>>>()?;
        let mut passages = [split_passages(normalized.as_str()), spans.clone()].concat();
        passages.sort_unstable();
        passages.dedup_by(|next, previous| {
            let is_merged = next.start < previous.end;
            if is_merged {
                previous.end = previous.end.max(next.end);
            }
            is_merged
        });
        let locate_trigger = |span: ByteSpan| {
            let index = span.touched(&passages).start;
            let offset = passages[index].start;
            (index, (span.start - offset..span.end - offset).into())
        };
        Ok(Self { triggers: spans.into_iter().map(locate_trigger).collect(), normalized, passages })
    }

    /// Returns every passage, with its triggers as `spans`, in the order of [`Self::triggers`].
    pub fn to_requests(&self) -> Vec<Spans<'_>> {
        let text = self.normalized.as_str();
        let to_request = |span: &ByteSpan| Spans { text: &text[span.range()], spans: Vec::new() };
        let mut requests = Vec::from_iter(self.passages.iter().map(to_request));
        self.triggers.iter().for_each(|&(index, span)| requests[index].spans.push(span));
        requests
    }

    /// Converts a span of passage `index` to the text as it was given.
    pub fn to_original(&self, index: usize, span: ByteSpan) -> ByteSpan {
        let offset = self.passages[index].start;
        self.normalized.to_original((offset + span.start..offset + span.end).into())
    }

    /// Returns the parts of `region`, a span of the text as it was given, as in [`Self::triggers`].
    pub fn split_region(&self, region: ByteSpan) -> impl Iterator<Item = (usize, ByteSpan)> {
        let region = self.normalized.to_normalized(region);
        region.touched(&self.passages).map(move |index| {
            let ByteSpan { start, end } = self.passages[index];
            (index, (region.start.max(start) - start..region.end.min(end) - start).into())
        })
    }
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || is_combining_mark(c)
}

/// Words, but word pieces in scripts without spaces.
pub fn split_units(text: &str, pieces: &[Piece]) -> Vec<ByteSpan> {
    let mut units: Vec<ByteSpan> = Vec::new();
    for piece in pieces {
        let written = text.get(piece.span.range()).unwrap_or_default();
        let Some(first) = written.find(is_letter) else { continue };
        let start = piece.span.start + first;
        // The tokenizer drops some marks, which still belong to the word.
        let last = piece.span.start + written.trim_end_matches(|c| !is_letter(c)).len();
        let end = text.len() - text[last..].trim_start_matches(is_combining_mark).len();
        let spaced = |end: usize| {
            !text[..end].ends_with(is_unspaced) && !text[start..].starts_with(is_unspaced)
        };
        // A soft hyphen and the joiners stand inside words.
        let touching =
            |end: usize| text[end..start].chars().all(|c| "\u{AD}\u{200C}\u{200D}".contains(c));
        match units.last_mut() {
            Some(unit) if unit.end > start || touching(unit.end) && spaced(unit.end) => {
                unit.end = unit.end.max(end)
            }
            // Marks with no letter before them, as in an emoji, are no word.
            _ if !written.contains(char::is_alphanumeric) => {}
            _ => units.push((start..end).into()),
        }
    }
    units
}

/// What stands between two units of one trigger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Nothing,
    Space,
    Hyphen,
}

impl Gap {
    pub const COUNT: usize = 3;

    /// `None` for what no trigger reaches across, such as a comma.
    pub fn between(text: &str, left: ByteSpan, right: ByteSpan) -> Option<Self> {
        match &text[left.end..right.start] {
            "" => Some(Self::Nothing),
            "-" | "‐" | "'" | "’" => Some(Self::Hyphen),
            gap => gap.trim().is_empty().then_some(Self::Space),
        }
    }
}
