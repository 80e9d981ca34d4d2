//! Numbers of several tokens, such as `two thousand five hundred` and `1.5 million`.

use std::ops::Range;

use super::{among, number};

const SCALES: &str = "thousand million billion trillion";
const GROUP_MULTIPLIERS: &str = "hundred dozen";
const ORDINALS: &str = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth";
/// The most tokens of one number.
const MAX_TOKEN_COUNT: usize = 32;

/// Returns the tokens and the value of the number that includes `words[index]`. `words` are in lower
/// case. An ordinal is part of a number only at `index`, as `second` is also a unit.
pub(crate) fn find_number(words: &[String], index: usize) -> Option<(Range<usize>, f64)> {
    let is_part = |token: &usize| {
        let word = &words[*token];
        among(word, "and -")
            || number(word).is_some() && (*token == index || !among(word, ORDINALS))
    };
    let mut start = (0..=index).rev().take(MAX_TOKEN_COUNT).take_while(is_part).last()?;
    let limit = (index..words.len()).take(MAX_TOKEN_COUNT).take_while(is_part).last()? + 1;
    // Adjacent numbers, as in `two hundred and five hundred`, are split from the left.
    while start <= index {
        let is_boundary = |&end: &usize| {
            end == start + 1 || !words.get(end).is_some_and(|next| is_multiplier(next))
        };
        let mut ends = (start + 1..=limit).rev().filter(is_boundary);
        match ends.find_map(|end| Some((start..end, evaluate_number(&words[start..end])?))) {
            Some((tokens, value)) if tokens.contains(&index) => return Some((tokens, value)),
            Some((tokens, _)) => start = tokens.end,
            None => start += 1,
        }
    }
    None
}

fn is_multiplier(word: &str) -> bool {
    among(word, SCALES) || among(word, GROUP_MULTIPLIERS)
}

/// Returns the value of `words`, if they are exactly one number.
fn evaluate_number(words: &[String]) -> Option<f64> {
    let is_digits = |word: &String| word.starts_with(|first: char| first.is_ascii_digit());
    // `group` is the part since the last scale word, and `total` the sum of the parts before.
    let (mut total, mut group, mut last_scale) = (0.0, None::<f64>, f64::INFINITY);
    for (index, word) in words.iter().enumerate() {
        let previous = index.checked_sub(1).map(|previous| &words[previous]);
        if among(word, "and -") {
            let (previous, next) = (previous?, words.get(index + 1)?);
            let is_valid = word == "-" || is_multiplier(previous) && !is_multiplier(next);
            number(previous).filter(|_| is_valid)?;
            continue;
        }
        let value = number(word)?;
        if among(word, SCALES) {
            total = match group.take() {
                Some(group) if value < last_scale => total + group * value,
                None if index == 0 => value,
                None if value > last_scale => total * value,
                _ => return None,
            };
            last_scale = value;
            continue;
        }
        group = Some(match group {
            None if index == 0 => value,
            Some(group) if among(word, GROUP_MULTIPLIERS) && group < 100.0 => group * value,
            _ if is_multiplier(word) || is_digits(word) => return None,
            None => value,
            // Digits take only a multiplier: `200 five-star hotels` has two numbers.
            Some(_) if words[..index].iter().rfind(|word| *word != "-").is_some_and(is_digits) => {
                return None;
            }
            Some(group) if group >= 100.0 && group % 100.0 == 0.0 => group + value,
            Some(group) if group % 100.0 >= 20.0 && group % 10.0 == 0.0 && value < 10.0 => {
                group + value
            }
            Some(_) => return None,
        });
    }
    Some(total + group.unwrap_or(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the value of the number at each token of `text`, without repeats.
    fn find_values(text: &str) -> Vec<f64> {
        let words: Vec<String> = text.split(' ').map(str::to_owned).collect();
        let numeric = (0..words.len()).filter(|&index| number(&words[index]).is_some());
        let mut numbers: Vec<_> = numeric.filter_map(|index| find_number(&words, index)).collect();
        numbers.dedup();
        numbers.into_iter().map(|(_, value)| value).collect()
    }

    #[test]
    fn number_words_are_composed_by_place_value() {
        for (text, expected) in [
            ("two thousand five hundred men", 2500.0),
            ("one million two hundred and thirty - four thousand and five", 1_234_005.0),
            ("twenty five hundred", 2500.0),
            ("a hundred thousand", 100_000.0),
            ("a thousand two hundred", 1200.0),
            ("two thousand million", 2e9),
            ("$ 1.5 million", 1.5e6),
            ("3 hundred and six", 306.0),
            ("two dozen", 24.0),
            ("1,200", 1200.0),
        ] {
            assert_eq!(find_values(text), [expected], "{text}");
        }
    }

    #[test]
    fn adjacent_numbers_stay_apart() {
        for (text, expected) in [
            ("between two hundred and five hundred", [200.0, 500.0]),
            ("two thousand - three thousand", [2000.0, 3000.0]),
            ("in 2019 3 million", [2019.0, 3e6]),
            ("200 five - star hotels", [200.0, 5.0]),
            ("five and six", [5.0, 6.0]),
            ("10 - 20", [10.0, 20.0]),
        ] {
            assert_eq!(find_values(text), expected, "{text}");
        }
    }

    #[test]
    fn an_ordinal_ends_only_its_own_number() {
        let words = ["thirty", "-", "second"].map(String::from);
        assert_eq!(find_number(&words, 0), Some((0..1, 30.0)));
        assert_eq!(find_number(&words, 2), Some((0..3, 32.0)));
    }
}
