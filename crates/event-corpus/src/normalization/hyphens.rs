//! Joins words that are hyphenated at a line break.
//!
//! The line break is always removed. The hyphen is kept if there is evidence of a compound. Without
//! evidence it is removed: an encoder splits `hitman` into the subwords of `hit-man`, but cannot
//! recover `arrested` from `ar-rested`.

use std::cell::LazyCell;
use std::collections::HashSet;

use unicode_normalization::char::is_combining_mark;

use super::edits::Rewriter;
use crate::is_unspaced;

const SOFT_HYPHEN: char = '\u{AD}';
const HYPHENS: [char; 2] = ['-', '\u{2010}'];
/// English words that begin or end compounds, and are seldom a syllable of a longer word.
const COMPOUND_STARTS: [&str; 4] = ["self", "well", "half", "quasi"];
const COMPOUND_ENDS: [&str; 6] = ["based", "backed", "owned", "related", "year", "old"];
/// A hyphen before one of these is suspended, as in `pre- and post-war`.
const CONJUNCTIONS: [&str; 3] = ["and", "und", "oder"];

pub(super) fn join_hyphenated_words(text: &str, rewriter: &mut Rewriter) {
    let compounds = LazyCell::new(|| collect_compounds(text));
    for (start, hyphen) in text.match_indices([HYPHENS[0], HYPHENS[1], SOFT_HYPHEN]) {
        let end = start + hyphen.len();
        let next_line = skip_line_break(&text[end..]);
        let next_line = next_line.filter(|line| line.starts_with(is_word_character));
        let next_start = next_line.map_or(end, |line| text.len() - line.len());
        let (before, after) = (&text[..start], &text[next_start..]);
        if hyphen.starts_with(SOFT_HYPHEN) {
            let is_inside_word = before.ends_with(is_word_character);
            rewriter.replace(text, start..if is_inside_word { next_start } else { end }, "");
            continue;
        }
        if next_line.is_none() {
            continue;
        }
        let [left, right] = get_adjacent_words(before, after);
        let key = [left, right].map(str::to_lowercase);
        if left.is_empty() || CONJUNCTIONS.contains(&key[1].as_str()) {
            continue;
        }
        let is_compound = has_compound_shape(before, after)
            || COMPOUND_STARTS.contains(&key[0].as_str())
            || COMPOUND_ENDS.contains(&key[1].as_str())
            || compounds.contains(&key);
        rewriter.replace(text, if is_compound { end } else { start }..next_start, "");
    }
}

fn is_word_character(character: char) -> bool {
    (character.is_alphanumeric() || is_combining_mark(character)) && !is_unspaced(character)
}

/// Returns the text after one leading line break and the spaces around it.
fn skip_line_break(text: &str) -> Option<&str> {
    let text = text.trim_start_matches([' ', '\t']);
    let next_line = text.strip_prefix("\r\n").or_else(|| text.strip_prefix(['\n', '\r']))?;
    Some(next_line.trim_start_matches([' ', '\t']))
}

/// Returns the word that ends `before` and the word that starts `after`. Either may be empty.
fn get_adjacent_words<'a>(before: &'a str, after: &'a str) -> [&'a str; 2] {
    let left_start = before.trim_end_matches(is_word_character).len();
    let right_end = after.len() - after.trim_start_matches(is_word_character).len();
    [&before[left_start..], &after[..right_end]]
}

/// Whether the words around a hyphen are like `COVID-19`, `e-mail`, `anti-American` or
/// `state-of-the-art`, which a typesetter's hyphenation does not produce.
fn has_compound_shape(before: &str, after: &str) -> bool {
    let [left, right] = get_adjacent_words(before, after);
    let previous_part = before[..before.len() - left.len()].strip_suffix(HYPHENS);
    let next_part = after[right.len()..].strip_prefix(HYPHENS);
    left.ends_with(char::is_numeric)
        || right.starts_with(char::is_numeric)
        || left.chars().count() == 1
        || left.ends_with(char::is_lowercase) && right.starts_with(char::is_uppercase)
        || left.ends_with(char::is_uppercase) && right.contains(char::is_lowercase)
        || previous_part.is_some_and(|part| part.ends_with(is_word_character))
        || next_part.is_some_and(|part| part.starts_with(is_word_character))
}

/// Returns the lower-case pairs of words that `text` hyphenates within a line.
fn collect_compounds(text: &str) -> HashSet<[String; 2]> {
    text.match_indices(HYPHENS)
        .map(|(start, hyphen)| get_adjacent_words(&text[..start], &text[start + hyphen.len()..]))
        .filter(|words| !words.contains(&""))
        .map(|words| words.map(str::to_lowercase))
        .collect()
}
