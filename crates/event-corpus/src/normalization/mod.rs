//! Text as an encoder should see it, with offsets into the text as given.
//!
//! | Step | Input | Output |
//! |---|---|---|
//! | Ligatures, presentation forms, and full-width or mathematical letters and digits are expanded | `ﬂood`, `２０` | `flood`, `20` |
//! | A word that is hyphenated at a line break is joined, and soft hyphens are removed | `ar-⏎rested`, `anti-⏎American` | `arrested`, `anti-American` |
//! | Text in capitals is put in sentence case. Acronyms inside other text are kept | `POLICE HELD A MAN` | `Police held a man` |
//!
//! ```
//! use event_corpus::normalization::NormalizedText;
//!
//! let text = "The canal ﬂood-\ned three farms.";
//! let normalized = NormalizedText::new(text);
//! assert_eq!(normalized.as_str(), "The canal flooded three farms.");
//! assert_eq!(&text[normalized.to_original((10..17).into()).range()], "ﬂood-\ned");
//! ```

mod capitals;
mod edits;
mod hyphens;

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use self::edits::{OffsetMap, Rewriter};
use crate::ByteSpan;

/// A normalized text, and the mapping between its offsets and those of the original.
///
/// It is built in linear time, and borrows the original if no step changes it.
#[derive(Clone, Debug)]
pub struct NormalizedText<'a> {
    text: Cow<'a, str>,
    /// One for each step that changed the text, in the order of the steps.
    offset_maps: Vec<OffsetMap>,
}

impl<'a> NormalizedText<'a> {
    /// Normalizes `original`.
    pub fn new(original: &'a str) -> Self {
        let (mut text, mut offset_maps) = (Cow::Borrowed(original), Vec::new());
        for step in [expand_characters, hyphens::join_hyphenated_words, capitals::lower_capitals] {
            let mut rewriter = Rewriter::default();
            step(&text, &mut rewriter);
            if let Some((rewritten, offset_map)) = rewriter.finish(&text) {
                text = rewritten.into();
                offset_maps.push(offset_map);
            }
        }
        Self { text, offset_maps }
    }

    /// The normalized text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Converts a span of the normalized text to the shortest span of the original that yields it.
    /// A part of an expanded ligature maps to the whole ligature.
    pub fn to_original(&self, span: ByteSpan) -> ByteSpan {
        self.offset_maps.iter().rev().fold(span, |span, offset_map| offset_map.to_source(span))
    }

    /// Converts a span of the original to the normalized text. The result is empty if all of `span`
    /// was removed, as a hyphen at a line break is.
    pub fn to_normalized(&self, span: ByteSpan) -> ByteSpan {
        self.offset_maps.iter().fold(span, |span, offset_map| offset_map.to_target(span))
    }
}

/// Applies NFKC to letters and digits that are only typographic variants. NFKC on the whole text
/// would also change CJK punctuation, superscripts and fractions.
fn expand_characters(text: &str, rewriter: &mut Rewriter) {
    if text.is_ascii() {
        return;
    }
    let is_variant = |character: char| {
        matches!(character,
            'Ĳ' | 'ĳ' | 'Ǆ'..='ǌ' | 'Ǳ'..='ǳ'
            // Latin, Armenian, Hebrew and Arabic ligatures and presentation forms.
            | '\u{FB00}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}'
            | '０'..='９' | 'Ａ'..='Ｚ' | 'ａ'..='ｚ'
            | '\u{1D400}'..='\u{1D7FF}')
    };
    let mut expansion = String::new();
    for (start, variant) in text.match_indices(is_variant) {
        expansion.clear();
        expansion.extend(variant.nfkc());
        // An isolated vowel sign expands to a space and a mark, and a few ligatures to a phrase.
        if expansion != variant && !expansion.contains(' ') {
            rewriter.replace(text, start..start + variant.len(), &expansion);
        }
    }
}
