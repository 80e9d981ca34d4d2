//! Distinguishes hard-wrapped lines from headings and other short lines.

use crate::is_unspaced;

/// Text is assumed to be wrapped at this many columns or more.
const MIN_WRAP_WIDTH: usize = 30;
/// Text is assumed to be wrapped at this many columns or fewer.
const MAX_WRAP_WIDTH: usize = 200;
/// A wrapped line and the next word fill at least this percentage of the widest adjacent line. It is
/// under 100, as PDF text has proportional fonts.
const MIN_FILL_PERCENT: usize = 70;
/// Words with which no heading ends.
const CONNECTIVES: &str = "a an the of in on at to by for from with and or that";

/// Returns the number of columns, with two for a Chinese or Japanese character.
fn measure_width(text: &str) -> usize {
    text.trim().chars().map(|character| 1 + usize::from(is_unspaced(character))).sum()
}

/// Returns whether the single line break between `left` and `right` is there only because the next
/// word did not fit.
pub(super) fn is_hard_wrap(left: &str, right: &str) -> bool {
    let mut previous_lines = left.rsplit(['\n', '\r']).filter(|line| !line.is_empty());
    let (line, previous_line) =
        (previous_lines.next().unwrap_or_default(), previous_lines.next().unwrap_or_default());
    let last_word = line.split_whitespace().next_back().unwrap_or_default();
    if line.ends_with([',', '，', '、', '-'])
        || CONNECTIVES.split(' ').any(|word| word == last_word)
    {
        return true;
    }
    let next_line = right.split(['\n', '\r']).next().unwrap_or_default();
    let next_word = next_line
        .split(|character: char| character.is_whitespace() || is_unspaced(character))
        .next();
    let [previous_width, width, next_width] = [previous_line, line, next_line].map(measure_width);
    let wrap_width = previous_width.max(next_width).max(MIN_WRAP_WIDTH);
    let filled_width = width + 1 + measure_width(next_word.unwrap_or_default());
    width <= MAX_WRAP_WIDTH && 100 * filled_width >= MIN_FILL_PERCENT * wrap_width
}
