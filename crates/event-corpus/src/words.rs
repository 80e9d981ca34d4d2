//! Candidate words.

use unicode_normalization::char::is_combining_mark;

use crate::ByteSpan;

fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{4DBF}' | '\u{4E00}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}

/// Whether `c` is of a script that is written without spaces: Han and kana with their punctuation,
/// Thai, Lao, Burmese and Khmer.
pub fn is_unspaced(c: char) -> bool {
    is_han(c)
        || matches!(c, '\u{3000}'..='\u{30FF}' | '\u{FF00}'..='\u{FFEF}' | '\u{E00}'..='\u{EFF}'
            | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}')
}

/// Accents, vowel signs and the Arabic elongation mark belong to the letter before them.
fn is_mark(c: char) -> bool {
    c == '\u{640}' || is_combining_mark(c)
}

/// The words of `text`: each run of letters and digits with their marks, and each Han character.
pub fn words(text: &str) -> impl Iterator<Item = ByteSpan> {
    let mut chars = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = chars.find(|&(_, c)| c.is_alphanumeric() && !is_mark(c))?;
        let continues = |&(_, c): &(usize, char)| {
            is_mark(c) || c.is_alphanumeric() && !is_han(c) && !is_han(first)
        };
        while chars.next_if(continues).is_some() {}
        Some((start..chars.peek().map_or(text.len(), |&(end, _)| end)).into())
    })
}
