//! The units in which annotation tools count offsets. Their files do not name the unit.

use unicode_segmentation::UnicodeSegmentation;

use crate::formats::report::{Checker, Claim};
use crate::{ByteSpan, Event, is_unspaced};

#[derive(Clone, Copy)]
pub enum OffsetUnit {
    CodePoint,
    Utf16,
    Grapheme,
}

/// A labelled span as a tool gives it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ToolSpan {
    pub start: usize,
    pub end: usize,
    pub label: String,
    pub expected_text: Option<String>,
}

impl OffsetUnit {
    /// Returns the byte offset of each unit of `text`, and of its end. The offset of a low surrogate
    /// is no character boundary.
    fn list_boundaries(self, text: &str) -> Vec<usize> {
        let mut boundaries: Vec<usize> = match self {
            Self::CodePoint => text.char_indices().map(|(offset, _)| offset).collect(),
            Self::Utf16 => (text.char_indices())
                .flat_map(|(offset, character)| offset..offset + character.len_utf16())
                .collect(),
            Self::Grapheme => text.grapheme_indices(true).map(|(offset, _)| offset).collect(),
        };
        boundaries.push(text.len());
        boundaries
    }

    fn convert_spans<'a>(self, text: &str, spans: &'a [ToolSpan]) -> Vec<Claim<'a>> {
        let boundaries = self.list_boundaries(text);
        let convert = |span: &'a ToolSpan| {
            let bytes = boundaries.get(span.start).zip(boundaries.get(span.end));
            let bytes = bytes.map(|(&start, &end)| ByteSpan { start, end });
            Claim { span: bytes, stated: span.expected_text.as_deref() }
        };
        spans.iter().map(convert).collect()
    }
}

/// Returns whether `claim` selects its string, or whole words if it has no string.
fn is_plausible(claim: &Claim, text: &str) -> bool {
    let is_word_character =
        |character: char| character.is_alphanumeric() && !is_unspaced(character);
    let splits_word = |offset: usize| {
        text[..offset].ends_with(is_word_character) && text[offset..].starts_with(is_word_character)
    };
    claim.verify(text).is_some_and(|span| {
        claim.stated.is_some() || !splits_word(span.start) && !splits_word(span.end)
    })
}

/// Returns the events of `spans`, in the first of `units` in which all are plausible, or else in the
/// first.
pub fn locate_events(
    text: &str,
    spans: &[ToolSpan],
    units: &[OffsetUnit],
    checker: &mut Checker,
) -> Vec<Event> {
    if spans.is_empty() {
        return Vec::new();
    }
    let candidates = || units.iter().map(|unit| unit.convert_spans(text, spans));
    let claims = candidates().find(|claims| claims.iter().all(|claim| is_plausible(claim, text)));
    let claims = claims.or_else(|| candidates().next()).unwrap_or_default();
    let to_event = |(span, claim): (&ToolSpan, Claim)| {
        Some(Event::new(&span.label, checker.trigger(text, claim)?))
    };
    spans.iter().zip(claims).filter_map(to_event).collect()
}
