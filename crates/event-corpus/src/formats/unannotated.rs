//! Locates the sentences in which a dropped trigger may lie.

use super::passage;
use crate::{ByteSpan, sentences};

/// Above this many dropped triggers, the whole text is unannotated. Each one costs a text search.
const MAX_SEARCH_COUNT: usize = 100;

/// A trigger whose offsets do not select the string that its source gives.
pub(super) struct DroppedTrigger {
    /// What the offsets select, if they are in range.
    pub span: Option<ByteSpan>,
    pub expected_text: Option<String>,
}

/// Returns the sentences of `text` that hold the offsets or the string of any of `triggers`, or all
/// of `text` if one of them has neither there.
pub(super) fn locate_sentences(text: &str, triggers: &[DroppedTrigger]) -> Vec<ByteSpan> {
    if triggers.is_empty() {
        return Vec::new();
    }
    if triggers.len() > MAX_SEARCH_COUNT {
        return span_whole_text(text);
    }
    // ASCII case folding keeps the byte offsets.
    let (lowercase, sentences) = (text.to_ascii_lowercase(), Vec::from_iter(sentences(text)));
    let mut is_marked = vec![false; sentences.len()];
    for DroppedTrigger { span, expected_text } in triggers {
        let pattern = expected_text.as_deref().unwrap_or_default().trim().to_ascii_lowercase();
        let occurrences = (!pattern.is_empty()).then(|| lowercase.match_indices(&pattern));
        let occurrences = occurrences.into_iter().flatten();
        let spans = occurrences.map(|(start, _)| ByteSpan::from(start..start + pattern.len()));
        let mut is_located = false;
        for indices in spans.chain(*span).map(|span| span.touched(&sentences)) {
            is_located |= !indices.is_empty();
            is_marked[indices].fill(true);
        }
        if !is_located {
            return span_whole_text(text);
        }
    }
    let marked = sentences.into_iter().zip(is_marked).filter(|(_, is_marked)| *is_marked);
    passage::join(&[], marked.map(|(sentence, _)| sentence))
}

/// Returns one span over `text`, or none if it is empty.
pub(super) fn span_whole_text(text: &str) -> Vec<ByteSpan> {
    Vec::from_iter((!text.is_empty()).then(|| (0..text.len()).into()))
}
