//! Makes users' text safe to print on a terminal.

use std::borrow::Cow;

/// Like [`escape_controls`], but keeps line breaks. CRLF becomes a line feed.
pub fn escape_controls_in_lines(text: &str) -> String {
    Vec::from_iter(text.replace("\r\n", "\n").split('\n').map(escape_controls)).join("\n")
}

/// Replaces every control character of `text` but the tab by its escape, such as `\u{1b}`.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    let is_control = |character: char| character.is_control() && character != '\t';
    if !text.contains(is_control) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match is_control(character) {
            true => escaped.extend(character.escape_default()),
            false => escaped.push(character),
        }
    }
    escaped.into()
}
