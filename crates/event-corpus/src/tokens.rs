//! Documents from text that comes as tokens, with token ranges or BIO tags.

use std::ops::Range;

use crate::words::is_unspaced;
use crate::{ByteSpan, Document, Event, Fault};

/// Tokens joined into a text. Each keeps its index, even if it is empty or invisible.
#[derive(Clone, Debug)]
pub struct Tokens {
    text: String,
    spans: Vec<ByteSpan>,
}

impl Tokens {
    /// Joins `tokens` with `separator`: a space, or nothing for scripts without spaces.
    pub fn join<S: AsRef<str>>(tokens: impl IntoIterator<Item = S>, separator: &str) -> Self {
        Self::join_with(tokens, |_, _| separator)
    }

    /// Joins `tokens` with spaces, or without if over a third are Chinese or Japanese. Even then a
    /// space stays between two Latin words, unless every token is one character.
    pub fn spaced(tokens: &[impl AsRef<str>]) -> Self {
        let tokens = || tokens.iter().map(AsRef::as_ref);
        let unspaced = tokens().filter(|token| token.starts_with(is_unspaced)).count();
        if 3 * unspaced <= tokens().len() {
            return Self::join(tokens(), " ");
        }
        let words = tokens().any(|token| token.chars().nth(1).is_some());
        let latin = |c: char| words && c.is_alphanumeric() && !is_unspaced(c);
        Self::join_with(tokens(), |text, next| {
            if text.ends_with(latin) && next.starts_with(latin) { " " } else { "" }
        })
    }

    fn join_with<'a, S: AsRef<str>>(
        tokens: impl IntoIterator<Item = S>,
        separator: impl Fn(&str, &str) -> &'a str,
    ) -> Self {
        let (mut text, mut spans) = (String::new(), Vec::new());
        for token in tokens {
            if !spans.is_empty() {
                text.push_str(separator(&text, token.as_ref()));
            }
            let start = text.len();
            text.push_str(token.as_ref());
            spans.push((start..text.len()).into());
        }
        Self { text, spans }
    }

    /// The joined text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The span of a range of tokens, which must hold something visible.
    pub fn span(&self, tokens: Range<usize>) -> Result<ByteSpan, Fault> {
        let Range { start, end } = tokens;
        let span = match self.spans.get(tokens) {
            Some([only]) => *only,
            Some([first, .., last]) => (first.start..last.end).into(),
            _ => {
                return Err(Fault::OutOfBounds {
                    start,
                    end,
                    len: self.spans.len(),
                    unit: "tokens",
                });
            }
        };
        span.visible(&self.text).map(|_| span)
    }

    /// The document whose events are given by one BIO, BIOES, BMES or BILOU tag for each token.
    ///
    /// A tag is split after its first letter only, as types have hyphens of their own. An `I` tag
    /// that continues nothing starts an event.
    pub fn tagged(self, tags: &[impl AsRef<str>]) -> Result<Document, Fault> {
        if tags.len() != self.spans.len() {
            return Err(Fault::TagCount { tags: tags.len(), tokens: self.spans.len() });
        }
        let (mut runs, mut open): (Vec<(&str, Range<usize>)>, _) = (Vec::new(), false);
        for (index, tag) in tags.iter().map(AsRef::as_ref).enumerate() {
            let (letter, kind) =
                split_tag(tag).ok_or_else(|| Fault::Tag { index, tag: tag.to_owned() })?;
            match runs.last_mut() {
                Some((last, run)) if open && *last == kind && b"IMEL".contains(&letter) => {
                    run.end += 1
                }
                _ if letter == b'O' => {}
                _ => runs.push((kind, index..index + 1)),
            }
            open = b"BIM".contains(&letter);
        }
        let events = runs.into_iter().map(|(kind, run)| Ok(Event::new(kind, self.span(run)?)));
        Ok(Document {
            events: events.collect::<Result<_, Fault>>()?,
            text: self.text,
            ..Document::default()
        })
    }
}

/// A tag's letter, in upper case, and its type.
pub(crate) fn split_tag(tag: &str) -> Option<(u8, &str)> {
    match tag.as_bytes() {
        b"O" | b"o" => Some((b'O', "")),
        [letter, b'-' | b'_', _, ..] if b"BIMELSU".contains(&letter.to_ascii_uppercase()) => {
            Some((letter.to_ascii_uppercase(), &tag[2..]))
        }
        _ => None,
    }
}
