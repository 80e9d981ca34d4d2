//! Spans in bytes and in code points, and the conversion between them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Fault;
use crate::error::excerpt;

/// A range of bytes, end exclusive. This is what the Rust interfaces use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ByteSpan {
    /// The first byte.
    pub start: usize,
    /// One past the last byte.
    pub end: usize,
}

/// A range of Unicode code points, end exclusive. This is what files hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CharSpan {
    /// The first code point.
    pub start: usize,
    /// One past the last code point.
    pub end: usize,
}

impl From<Range<usize>> for ByteSpan {
    fn from(Range { start, end }: Range<usize>) -> Self {
        Self { start, end }
    }
}

impl ByteSpan {
    /// The range that slices the text.
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    /// Whether the two have a byte in common.
    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// The places of those of `ordered` that overlap this span. They must not overlap each other.
    pub fn touched(self, ordered: &[Self]) -> Range<usize> {
        let start = ordered.partition_point(|other| other.end <= self.start);
        start..ordered.partition_point(|other| other.start < self.end).max(start)
    }

    /// The span's part of `text`. It is a fault if that is empty, outside the text, or cuts a
    /// character.
    pub fn slice(self, text: &str) -> Result<&str, Fault> {
        let Self { start, end } = self;
        let slice = text.get(self.range()).filter(|slice| !slice.is_empty());
        slice.ok_or(Fault::OutOfBounds { start, end, len: text.len(), unit: "bytes" })
    }

    /// Like [`Self::slice`], but it is also a fault if a reader would see nothing there.
    pub fn visible(self, text: &str) -> Result<&str, Fault> {
        let slice = self.slice(text)?;
        if slice.chars().all(is_invisible) {
            Err(Fault::Invisible { found: excerpt(slice) })
        } else {
            Ok(slice)
        }
    }
}

/// Spaces, controls, the soft hyphen, and the zero-width, direction and variation marks.
fn is_invisible(c: char) -> bool {
    c.is_whitespace()
        || c.is_control()
        || matches!(c, '\u{AD}' | '\u{61C}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}')
}

/// Converts the spans of one text, each in time that does not grow with the text.
#[derive(Clone, Debug)]
pub struct Offsets<'a> {
    text: &'a str,
    /// The byte at which every `STEP`th code point starts.
    marks: Vec<usize>,
}

const STEP: usize = 32;

impl<'a> Offsets<'a> {
    /// Indexes `text`.
    pub fn new(text: &'a str) -> Self {
        Self { text, marks: boundaries(text).step_by(STEP).collect() }
    }

    /// The same span in bytes.
    pub fn to_bytes(&self, span: CharSpan) -> Result<ByteSpan, Fault> {
        self.bytes(span).ok_or_else(|| Fault::OutOfBounds {
            start: span.start,
            end: span.end,
            len: self.text.chars().count(),
            unit: "code points",
        })
    }

    /// The same without the fault, whose making takes a pass over the text.
    pub(crate) fn bytes(&self, CharSpan { start, end }: CharSpan) -> Option<ByteSpan> {
        let byte = |index: usize| {
            let mark = *self.marks.get(index / STEP)?;
            Some(mark + boundaries(&self.text[mark..]).nth(index % STEP)?)
        };
        (start < end).then_some((byte(start)?..byte(end)?).into())
    }

    /// The same span in code points.
    pub fn to_chars(&self, span: ByteSpan) -> Result<CharSpan, Fault> {
        span.slice(self.text)?;
        let index = |byte: usize| {
            let block = self.marks.partition_point(|&mark| mark <= byte) - 1;
            block * STEP + self.text[self.marks[block]..byte].chars().count()
        };
        Ok(CharSpan { start: index(span.start), end: index(span.end) })
    }
}

fn boundaries(text: &str) -> impl Iterator<Item = usize> {
    text.char_indices().map(|(byte, _)| byte).chain([text.len()])
}
