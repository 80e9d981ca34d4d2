//! Sentence segmentation: Unicode's boundaries, corrected for abbreviations, lists and wrapped lines.

mod abbreviations;
mod line_breaks;
mod lists;

use unicode_segmentation::UnicodeSegmentation;

use self::lists::ListMarker;
use crate::ByteSpan;

/// A sentence may also end after this many characters with no letter or digit. Unicode's rules look
/// ahead from each space after a full stop, which in a long gap would take quadratic time.
const MAX_GAP: usize = 128;
/// The rules see this many bytes on each side of a boundary, which keeps the time linear.
const CONTEXT_BYTES: usize = 320;

/// Returns the end of each of Unicode's sentences.
fn list_candidates(text: &str) -> impl Iterator<Item = usize> {
    let (mut gap, mut end) = (0, 0);
    let blocks = text.split_inclusive(move |character: char| {
        gap = if character.is_alphanumeric() { 0 } else { gap % MAX_GAP + 1 };
        gap == MAX_GAP
    });
    blocks.flat_map(str::split_sentence_bounds).map(move |part| {
        end += part.len();
        end
    })
}

/// Returns whether Unicode's boundary at `offset` ends a sentence.
fn is_boundary(text: &str, offset: usize) -> bool {
    let before = &text[text.ceil_char_boundary(offset.saturating_sub(CONTEXT_BYTES))..offset];
    let after = &text[offset..text.floor_char_boundary(offset + CONTEXT_BYTES)];
    let (left, right) = (before.trim_end(), after.trim_start());
    let gap = [&before[left.len()..], &after[..after.len() - right.len()]].concat();
    let line_break_count = gap.matches('\n').count().max(gap.matches('\r').count());
    if left.is_empty() || right.is_empty() || line_break_count > 1 || gap.contains('\u{2029}') {
        return true;
    }
    let starts_list_item = line_break_count == 1 && lists::starts_item(right);
    if right.starts_with(char::is_lowercase) {
        return starts_list_item;
    }
    // A mark inside a token, as in a URL's query.
    if gap.is_empty()
        && left.ends_with(['?', '!'])
        && left.rsplit(' ').next().is_some_and(|token| token.contains("://"))
    {
        return false;
    }
    if line_break_count == 1 && (starts_list_item || !line_breaks::is_hard_wrap(left, right)) {
        return true;
    }
    match ends_with_terminator(left) {
        true => !abbreviations::continues_sentence(left, right),
        false => line_break_count == 0,
    }
}

/// Returns whether `text` ends with a sentence terminator, before any closing quotes and brackets.
fn ends_with_terminator(text: &str) -> bool {
    // Unicode's rules break this probe only after a terminator, in whatever script.
    let tail = &text[text
        .trim_end_matches(|character: char| {
            !character.is_alphanumeric() && !character.is_whitespace()
        })
        .len()..];
    format!("a{tail} A").split_sentence_bounds().nth(1).is_some()
}

/// The sentences of `text`, without the space around them.
///
/// A sentence does not end before a lower-case letter, at the end of a hard-wrapped line, or after an
/// abbreviation or an ellipsis unless a word such as "The" follows. Each item of a list is a sentence.
pub fn sentences(text: &str) -> impl Iterator<Item = ByteSpan> {
    let (mut candidates, mut start) = (list_candidates(text).peekable(), 0);
    std::iter::from_fn(move || {
        start = text.len() - text[start..].trim_start().len();
        let marker = ListMarker::parse(&text[start..]);
        let body_start = start + marker.as_ref().map_or(0, |marker| marker.length);
        let mut searched = body_start;
        let end = loop {
            let Some(&candidate) = candidates.peek() else { break text.len() };
            if candidate > body_start {
                let next_item = marker
                    .as_ref()
                    .and_then(|marker| marker.find_successor(text, searched..candidate));
                if let Some(end) =
                    next_item.or_else(|| is_boundary(text, candidate).then_some(candidate))
                {
                    break end;
                }
                searched = candidate;
            }
            candidates.next();
        };
        let span = ByteSpan::from(start..start + text[start..end].trim_end().len());
        start = end;
        (span.start < span.end).then_some(span)
    })
}
