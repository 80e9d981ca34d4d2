//! Surface forms, and their similarity across inflections and compounds.

use event_corpus::is_unspaced;
use mbert_encoder::ARABIC_MARKS;
use unicode_normalization::UnicodeNormalization;

/// Returns `text` in lower case and NFC, with single spaces, and without Arabic vowel signs.
pub fn normalize_surface(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return text.to_ascii_lowercase();
    }
    let is_kept = |character: &char| *character != '\u{AD}' && !ARABIC_MARKS.contains(character);
    let spaced = text.split_whitespace().collect::<Vec<_>>().join(" ");
    spaced.nfc().filter(is_kept).flat_map(char::to_lowercase).collect()
}

/// A normalized surface form.
#[derive(Clone, Debug)]
pub struct Surface {
    pub text: String,
    /// A bit for the hash of each character trigram, or of each character in a script without spaces.
    signature: [u64; 8],
}

impl Surface {
    pub fn new(text: &str) -> Self {
        let text = normalize_surface(text);
        let (mut signature, mut window) = ([0; 8], [u64::from(' '); 3]);
        for character in text.chars() {
            window = [window[1], window[2], character.into()];
            let gram = if is_unspaced(character) {
                window[2]
            } else {
                window[0] << 42 | window[1] << 21 | window[2]
            };
            let bit = gram.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 55;
            signature[bit as usize / 64] |= 1 << (bit % 64);
        }
        Self { text, signature }
    }

    /// Returns the shared n-grams as fractions of `self`'s and of `other`'s.
    pub fn compute_overlap(&self, other: &Self) -> [f32; 2] {
        let count_shared = |other: &Self| {
            let words = self.signature.iter().zip(&other.signature);
            words.map(|(left, right)| (left & right).count_ones()).sum::<u32>() as f32
        };
        let other_count = other.signature.iter().map(|word| word.count_ones()).sum::<u32>();
        [count_shared(self), other_count as f32].map(|total| count_shared(other) / total.max(1.0))
    }

    /// Returns whether the two differ only in a short suffix, as "kill" and "killed" do.
    pub fn shares_stem(&self, other: &Self) -> bool {
        let pairs = self.text.chars().zip(other.text.chars());
        let prefix_length = pairs.take_while(|(left, right)| left == right).count();
        if prefix_length < 3 {
            return !self.text.is_empty() && self.text == other.text;
        }
        let [left, right] =
            [self, other].map(|surface| surface.text.chars().count() - prefix_length);
        left.min(right) <= prefix_length / 3 - usize::from(prefix_length == 3)
            && left.max(right) <= prefix_length.min(5)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_stem_matches_inflections_only() {
        for (left, right, expected) in [
            ("kill", "Killed", true),
            ("die", "died", true),
            ("acquired", "acquiring", true),
            ("arrestó", "arrestaron", true),
            ("逮捕", "逮捕", true),
            ("die", "dinner", false),
            ("war", "warehouse", false),
            ("contract", "contain", false),
        ] {
            let [left, right] = [left, right].map(Surface::new);
            assert_eq!(
                [left.shares_stem(&right), right.shares_stem(&left)],
                [expected; 2],
                "{}",
                left.text
            );
        }
    }

    #[test]
    fn overlap_finds_the_head_of_a_compound() {
        let [compound, head] = ["Hausbrand", "Brand"].map(Surface::new);
        assert_eq!(compound.compute_overlap(&head), [3.0 / 9.0, 3.0 / 5.0]);
    }
}
