//! Closed classes of words, in lower case.

/// Whether `word` is in `list`, which has spaces between its words.
pub(crate) fn among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn place(word: &str, list: &str) -> Option<usize> {
    list.split(' ').position(|listed| listed == word)
}

/// The subject form of a personal pronoun, which is its concept in AMR.
pub(crate) fn pronoun(word: &str) -> Option<&'static str> {
    Some(match word {
        "i" | "me" | "my" | "mine" | "myself" => "i",
        "you" | "your" | "yours" | "yourself" | "yourselves" => "you",
        "he" | "him" | "his" | "himself" => "he",
        "she" | "her" | "hers" | "herself" => "she",
        "it" | "its" | "itself" => "it",
        "we" | "us" | "our" | "ours" | "ourselves" => "we",
        "they" | "them" | "their" | "theirs" | "themselves" => "they",
        _ => return None,
    })
}

/// The number of a month, from 1.
pub(crate) fn month(word: &str) -> Option<usize> {
    let full =
        "january february march april may june july august september october november december";
    let short = "jan feb mar apr may jun jul aug sep oct nov dec";
    let word = if word.starts_with("sept") { "sep" } else { word.trim_end_matches('.') };
    place(word, full).or_else(|| place(word, short)).map(|place| place + 1)
}

/// The value of a cardinal or an ordinal, in digits or as one word.
pub(crate) fn number(word: &str) -> Option<f64> {
    let units = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
                 fourteen fifteen sixteen seventeen eighteen nineteen";
    let ordinals = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth";
    let tens = "twenty thirty forty fifty sixty seventy eighty ninety";
    if word.starts_with(|c: char| c.is_ascii_digit()) {
        let bare = ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end));
        let digits = bare.unwrap_or(word).replace(',', "");
        return digits.parse().ok().filter(|_| digits.len() < 16 && !digits.contains('e'));
    }
    let small = place(word, units).or_else(|| place(word, ordinals));
    let small = small.or_else(|| place(word, tens).map(|place| 10 * (place + 2)));
    let large = place(word, "thousand million billion trillion");
    match word {
        "dozen" => Some(12.0),
        "hundred" => Some(100.0),
        _ => small.map(|n| n as f64).or(large.map(|power| 1000f64.powi(power as i32 + 1))),
    }
}
