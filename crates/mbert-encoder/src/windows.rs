//! Overlapping windows over a text that is longer than the model's input.

use std::ops::Range;

/// A stretch of a text's pieces.
#[derive(Debug, PartialEq, Eq)]
pub struct Window {
    /// What the model sees.
    pub seen: Range<usize>,
    /// The pieces that take their vectors from this window. The windows' parts tile the text.
    pub owned: Range<usize>,
}

/// Windows of `size` over `len` pieces. Each piece has an eighth of a window, or the text's end, on
/// both sides.
pub fn windows(len: usize, size: usize) -> impl Iterator<Item = Window> {
    let (margin, mut next) = (size / 8, 0usize);
    std::iter::from_fn(move || {
        let start = next.saturating_sub(margin).min(len.saturating_sub(size));
        let end = len.min(start + size);
        let owned = next..if end == len { len } else { end - margin };
        next = owned.end;
        (!owned.is_empty()).then_some(Window { seen: start..end, owned })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_piece_is_owned_once_and_has_its_context() {
        for (len, size) in (0..200).flat_map(|len| [(len, 6), (len, 16), (len, 62)]) {
            let all: Vec<Window> = windows(len, size).collect();
            assert!(all.iter().flat_map(|window| window.owned.clone()).eq(0..len));
            for Window { seen, owned } in all {
                assert_eq!(seen.len(), len.min(size));
                assert!(seen.start == 0 || seen.start + size / 8 <= owned.start);
                assert!(seen.end == len || owned.end + size / 8 <= seen.end);
            }
        }
    }
}
