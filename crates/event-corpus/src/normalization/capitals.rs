//! Puts text in capitals in sentence case.
//!
//! Whole sentences or lines in capitals are converted if they have two words. Inside other text,
//! only a phrase that is too long to be acronyms is.

use super::edits::Rewriter;
use crate::{ByteSpan, words};

/// The fewest letters of a single word that is not taken for an acronym: `ARRESTED`, not `UNESCO`.
const MIN_WORD_LETTERS: usize = 8;
/// The same for words with only spaces between them: `MAN KILLED`, not `NATO ISAF`.
const MIN_PHRASE_LETTERS: usize = 9;
const SENTENCE_TERMINATORS: [char; 7] = ['.', '!', '?', '…', '։', '。', '！'];

/// A word in capitals, or one with a digit, which is never changed.
#[derive(Clone, Copy)]
struct Word {
    span: ByteSpan,
    /// 0 for a word with a digit.
    letter_count: usize,
    /// Whether only whitespace separates it from the previous word.
    follows_space: bool,
    starts_line_or_sentence: bool,
    /// Whether its first letter stays a capital.
    keeps_initial: bool,
}

pub(super) fn lower_capitals(text: &str, rewriter: &mut Rewriter) {
    let mut is_after_capital = false;
    let has_adjacent_capitals = text
        .chars()
        .map(char::is_uppercase)
        .any(|is_capital| std::mem::replace(&mut is_after_capital, is_capital) && is_capital);
    if !has_adjacent_capitals {
        return;
    }
    // Turkish and Azerbaijani, which alone have `İ`, lower `I` to `ı`.
    let mut converter = Converter { text, rewriter, is_turkic: text.contains('İ') };
    let (mut run, mut previous) = (Vec::new(), None::<ByteSpan>);
    for span in words(text) {
        let form = &text[span.range()];
        let gap = &text[previous.map_or(0, |previous| previous.end)..span.start];
        let starts_sentence = previous.is_none_or(|previous| {
            let follows_initial = is_initial(text, previous) && !gap[1..].contains('.');
            let is_terminated = gap.contains(SENTENCE_TERMINATORS) && gap != ".";
            is_terminated && !follows_initial || gap.matches('\n').count() > 1
        });
        let starts_line_or_sentence = starts_sentence || gap.contains(['\n', '\r']);
        previous = Some(span);
        let Some(letter_count) = count_capitals(form) else {
            converter.convert_run(&run, starts_line_or_sentence);
            run.clear();
            continue;
        };
        run.push(Word {
            span,
            letter_count,
            follows_space: gap.trim().is_empty(),
            starts_line_or_sentence,
            // A line break inside a run is more often a wrapped line than a new sentence.
            keeps_initial: starts_sentence
                || starts_line_or_sentence && run.is_empty()
                || is_initial(text, span)
                || form == "I" && !converter.is_turkic,
        });
    }
    converter.convert_run(&run, true);
}

/// Returns the number of letters of a word in capitals, 0 for a word with a digit, or else `None`.
fn count_capitals(word: &str) -> Option<usize> {
    if word.contains(char::is_numeric) {
        return Some(0);
    }
    // `ß` is commonly kept in capitals, and marks have no case.
    let mut letters = word.chars().filter(|&letter| letter.is_alphabetic() && letter != 'ß');
    letters.try_fold(0, |count, letter| letter.is_uppercase().then_some(count + 1))
}

/// Whether the word at `span` is a single letter before a full stop, as in `U.S.`.
fn is_initial(text: &str, span: ByteSpan) -> bool {
    let mut letters = text[span.range()].chars();
    letters.next().is_some_and(char::is_uppercase)
        && letters.next().is_none()
        && text[span.end..].starts_with('.')
        && !text[..span.start].ends_with(['\'', '’'])
}

struct Converter<'a> {
    text: &'a str,
    rewriter: &'a mut Rewriter,
    is_turkic: bool,
}

impl Converter<'_> {
    /// Converts consecutive words. `is_terminated` is set if a line or a sentence ends with them.
    fn convert_run(&mut self, run: &[Word], is_terminated: bool) {
        let is_start = |word: &Word| word.starts_line_or_sentence;
        let start = run.iter().position(is_start).unwrap_or(run.len());
        let end =
            if is_terminated { run.len() } else { run.iter().rposition(is_start).unwrap_or(start) };
        let sentences = &run[start..end];
        self.convert_fragment(&run[..start]);
        if sentences.iter().filter(|word| word.letter_count > 1).count() > 1 {
            sentences.iter().for_each(|word| self.lower_word(word));
        } else {
            self.convert_fragment(sentences);
        }
        self.convert_fragment(&run[end..]);
    }

    /// Converts words that may be acronyms, as they share a sentence with other text.
    fn convert_fragment(&mut self, fragment: &[Word]) {
        let has_phrase = fragment.chunk_by(|_, next| next.follows_space).any(|phrase| {
            let letter_counts = phrase.iter().map(|word| word.letter_count);
            phrase.len() > 1 && letter_counts.sum::<usize>() >= MIN_PHRASE_LETTERS
        });
        for word in fragment {
            if has_phrase || word.letter_count >= MIN_WORD_LETTERS {
                self.lower_word(word);
            }
        }
    }

    fn lower_word(&mut self, word: &Word) {
        if word.letter_count == 0 {
            return;
        }
        let form = &self.text[word.span.range()];
        for (offset, letter) in form.char_indices() {
            let end = offset + letter.len_utf8();
            // Georgian has capitals for headings, but none at the start of a sentence.
            if offset == 0 && word.keeps_initial && !('\u{1C90}'..='\u{1CBF}').contains(&letter) {
                continue;
            }
            let lower = match letter {
                'I' if self.is_turkic => 'ı',
                'Σ' if offset > 0 && end == form.len() => 'ς',
                // Only `İ` lowers to two characters, and the second is its dot.
                _ => letter.to_lowercase().next().unwrap_or(letter),
            };
            if lower != letter {
                let range = word.span.start + offset..word.span.start + end;
                self.rewriter.replace(self.text, range, lower.encode_utf8(&mut [0; 4]));
            }
        }
    }
}
