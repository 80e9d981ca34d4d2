//! Full stops that may belong to an abbreviation, an initial or an ellipsis.

/// Abbreviations that precede their noun, and so never end a sentence.
const TITLES: &str = "Mr Mrs Ms Messrs Mme Mlle Dr Dra Prof Sra Srta Gen Brig Maj Col Lt Sgt Cpl Pvt \
    Capt Cmdr Adm Gov Sen Rep Pres Supt Insp Det Rev Fr Hon Mt Ft vs v e.g i.e cf viz";
/// Abbreviations that may end a sentence, in lower case.
const ABBREVIATIONS: &str = "st sr jr esq ph.d inc ltd corp co bros plc dept univ assn ave blvd rd \
    etc al approx jan feb apr aug sep sept oct nov dec calif fla";
/// Abbreviations only if a number follows, as most are also words, in lower case.
const NUMBER_PREFIXES: &str =
    "no nos nr n° nº p pp vol fig figs eq ch sec art ref tel ca est mar jun jul";
/// Function words that are capitalised only at the start of a sentence.
const SENTENCE_STARTERS: &str = "A An The This That These Those There Here It Its He She They We You \
    His Her Their Our My Your Who What When Where Why How Which And But Or So Yet However Meanwhile \
    Then Now Still Also If As Although Though While Because Since After Before In On At By For From \
    With To Is Are Was Were Do Does Did Has Have Had Could Would Should Some Many Most Both All Each \
    Not No El La Los Las Un Una En Pero";

fn contains_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|candidate| candidate == word)
}

/// Returns whether `text` starts with one of [`SENTENCE_STARTERS`], and not with an initial.
fn starts_sentence(text: &str) -> bool {
    let text = text.trim_start_matches(['"', '“', '‘', '\'', '«', '(']);
    let (word, rest) = text
        .split_at(text.find(|character: char| !character.is_alphabetic()).unwrap_or(text.len()));
    contains_word(SENTENCE_STARTERS, word) && !rest.starts_with(['.', '-'])
}

/// Returns whether `word` is a capital, or letters with full stops between them as in `U.S` or `p.m`.
fn is_initialism(word: &str) -> bool {
    let is_letter = |part: &str| part.chars().count() == 1 && part.starts_with(char::is_alphabetic);
    word.split('.').all(is_letter) && (word.contains('.') || word.starts_with(char::is_uppercase))
}

/// Returns whether the sentence goes on from `left`, which ends with a terminator, to `right`.
pub(super) fn continues_sentence(left: &str, right: &str) -> bool {
    let unquoted = left.trim_end_matches(['"', '”', '’', '\'']);
    if ["[...]", "(...)", "[. . .]"].iter().any(|omission| unquoted.ends_with(omission)) {
        return !starts_sentence(right);
    }
    let stem = left.trim_end_matches(['.', ' ']);
    match left[stem.len()..].matches('.').count() {
        1 => {}
        // A fourth dot is the sentence's own full stop.
        3 => return !starts_sentence(right),
        _ => return false,
    }
    let is_word_character =
        |character: char| character.is_alphanumeric() || ".°".contains(character);
    let word = &stem[stem.trim_end_matches(is_word_character).len()..];
    let lowercase = word.to_lowercase();
    let is_capitalised_title =
        word.len() > 1 && TITLES.split(' ').any(|title| title.to_uppercase() == word);
    if contains_word(TITLES, word) {
        true
    } else if is_initialism(word)
        || is_capitalised_title
        || contains_word(ABBREVIATIONS, &lowercase)
    {
        !starts_sentence(right)
    } else {
        contains_word(NUMBER_PREFIXES, &lowercase) && right.starts_with(char::is_numeric)
    }
}
