//! Replacements in a text, and the mapping of spans across them.

use std::ops::Range;

use crate::ByteSpan;

/// A replacement that moves a character boundary.
#[derive(Clone, Copy, Debug)]
struct Edit {
    source: ByteSpan,
    target: ByteSpan,
}

/// Maps spans between a source text and its rewritten target. The edits are in text order.
#[derive(Clone, Debug, Default)]
pub(super) struct OffsetMap(Vec<Edit>);

impl OffsetMap {
    pub fn to_source(&self, span: ByteSpan) -> ByteSpan {
        self.map_span(span, |edit| (edit.target, edit.source))
    }

    pub fn to_target(&self, span: ByteSpan) -> ByteSpan {
        self.map_span(span, |edit| (edit.source, edit.target))
    }

    /// `get_sides` returns an edit's span in the text of `span`, and then in the other text.
    fn map_span(&self, span: ByteSpan, get_sides: fn(&Edit) -> (ByteSpan, ByteSpan)) -> ByteSpan {
        let find_last_edit = |is_before: &dyn Fn(usize) -> bool| {
            let count = self.0.partition_point(|edit| is_before(get_sides(edit).0.start));
            self.0[..count].last().map(get_sides)
        };
        // The two comparisons leave a deletion at either end outside the span.
        let start = match find_last_edit(&|start| start <= span.start) {
            Some((from, to)) if span.start < from.end => to.start,
            Some((from, to)) => to.end.saturating_add(span.start - from.end),
            None => span.start,
        };
        let end = match find_last_edit(&|start| start < span.end) {
            Some((from, to)) => to.end.saturating_add(span.end.saturating_sub(from.end)),
            None => span.end,
        };
        (start..if span.start < span.end { end } else { start }).into()
    }
}

/// Builds a target text from replacements in a source text. It allocates at the first one.
#[derive(Default)]
pub(super) struct Rewriter {
    target: String,
    /// The end of the last replacement, in the source.
    source_offset: usize,
    offset_map: OffsetMap,
}

impl Rewriter {
    /// Replaces `range` of `source`. Ranges must be non-empty, ascending and disjoint.
    pub fn replace(&mut self, source: &str, range: Range<usize>, replacement: &str) {
        self.target.push_str(&source[self.source_offset..range.start]);
        let target_start = self.target.len();
        self.target.push_str(replacement);
        self.source_offset = range.end;
        let get_widths = |text: &str| (text.len(), text.chars().next().map(char::len_utf8));
        if get_widths(replacement) != get_widths(&source[range.clone()]) {
            let target = (target_start..self.target.len()).into();
            self.offset_map.0.push(Edit { source: range.into(), target });
        }
    }

    /// Returns the target text and its offsets, or `None` if nothing was replaced.
    pub fn finish(mut self, source: &str) -> Option<(String, OffsetMap)> {
        (self.source_offset > 0).then(|| {
            self.target.push_str(&source[self.source_offset..]);
            (self.target, self.offset_map)
        })
    }
}
