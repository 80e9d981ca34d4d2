//! The markers of list items, such as `1.`, `b)` and `• 3.`.

use std::ops::Range;

const BULLETS: [char; 7] = ['•', '◦', '‣', '⁃', '-', '–', '*'];

pub(super) struct ListMarker {
    /// In bytes, with the white space after it.
    pub length: usize,
    /// The marker of the following item.
    successor: String,
}

impl ListMarker {
    /// Returns the marker at the start of `text`: an optional bullet, a number under 100 or a
    /// lower-case letter, and a full stop or a parenthesis.
    pub fn parse(text: &str) -> Option<Self> {
        let after_bullet =
            text.strip_prefix(BULLETS).map_or(text, |rest| rest.strip_prefix(' ').unwrap_or(rest));
        let labelled = after_bullet.strip_prefix('(').unwrap_or(after_bullet);
        let (label_length, next_label) = match labelled.as_bytes() {
            [letter @ b'a'..=b'y', ..] => (1, char::from(letter + 1).to_string()),
            bytes => {
                let digit_count =
                    bytes.iter().take(2).take_while(|byte| byte.is_ascii_digit()).count();
                (digit_count, (labelled[..digit_count].parse::<u8>().ok()? + 1).to_string())
            }
        };
        let rest = &labelled[label_length..];
        let suffix = [".)", ".", ")"].into_iter().find(|suffix| rest.starts_with(suffix))?;
        let body = rest[suffix.len()..].strip_prefix([' ', '\t'])?.trim_start_matches([' ', '\t']);
        let prefix = &text[..text.len() - labelled.len()];
        Some(Self {
            length: text.len() - body.len(),
            successor: [prefix, &next_label, suffix, " "].concat(),
        })
    }

    /// Returns the offset of the next item's marker, if that starts a word within `range` of `text`.
    pub fn find_successor(&self, text: &str, range: Range<usize>) -> Option<usize> {
        let starts = text[range.clone()].match_indices(char::is_whitespace);
        let mut starts = starts.map(|(offset, space)| range.start + offset + space.len());
        starts.find(|&start| text[start..].starts_with(&self.successor))
    }
}

/// Returns whether the line `text` starts with a bullet or a marker.
pub(super) fn starts_item(text: &str) -> bool {
    text.strip_prefix(BULLETS).is_some_and(|rest| rest.starts_with(' '))
        || ListMarker::parse(text).is_some()
}
