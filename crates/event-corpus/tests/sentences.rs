//! Sentence segmentation.

use event_corpus::sentences;

/// Checks that each case is split exactly at its `|` marks, which are not part of the text.
fn assert_splits(cases: &[&str]) {
    for case in cases {
        let text = case.replace('|', "");
        let actual = Vec::from_iter(sentences(&text).map(|span| &text[span.range()]));
        assert_eq!(actual, Vec::from_iter(case.split('|').map(str::trim)));
    }
}

#[test]
fn terminators_end_sentences_in_any_script() {
    assert_splits(&[
        "The mill closed. |Why? |Nobody knows!",
        "他走了。|她来了！",
        "वह गया। |वह आई।",
        "She said, \"It is over.\" |Then she left.",
        "\"Is it over?\" she asked.",
        "Shares fell to 3.50. |Traders sold.",
        "See https://example.org/find?Q=1 for more.",
    ]);
    assert_eq!(sentences(" \n ").count(), 0);
}

#[test]
fn abbreviation_ends_a_sentence_only_before_a_function_word() {
    assert_splits(&[
        "Hikers left Mt. Hood with Sgt. Lee and Dr. No.",
        "J. A. Okafor joined Acme Inc. Europe in Jan. 2027.",
        "The U.N. Security Council met at 9 a.m. Tuesday.",
        "The bank left the U.K. |It cut ten jobs.",
        "She sued Acme Corp. |The case failed.",
        "They met on Elm St. |He was late.",
        "Read vol. 2, p. 14 and Fig. 3.",
        "She said no. |Police left.",
        "MR. LEE WAS ARRESTED.",
    ]);
}

#[test]
fn ellipsis_ends_a_sentence_only_with_a_full_stop_or_before_a_function_word() {
    assert_splits(&[
        "Well . . . Maria resigned.",
        "We waited... |The judge never came.",
        "The talks failed.... |Strikes followed.",
        "\"Prices [...] rose again [...]\" (Ito 12).",
    ]);
}

#[test]
fn each_list_item_is_a_sentence() {
    assert_splits(&[
        "1. Close the valve |2. Call the office |3. Leave",
        "(a) Staff were fired. |(b) Shops closed.",
        "• 4) Rents rose |• 5) Wages fell",
        "The board approved these measures today\n|- closing the mill in the north of town\n|- selling the land",
        "1. She turned 30. |Everyone came.",
    ]);
}

#[test]
fn hard_wrapped_line_does_not_end_a_sentence() {
    assert_splits(&[
        "The northern mill was sold on Monday to\nAcme Holdings, which had already bought\n40 Dutch shops. |It closes in May.",
        "Police on Friday arrested Maria\r\nLopez and her brother in Lima.",
        "The mill closed at the end of May.\n|Staff were sent home the same day.",
        "警方昨天在市中心的一家旅馆里逮\n捕了两名嫌疑人。",
        "Weather\n|The river flooded the town.",
        "Mill to close\n|The owners of the northern mill said on Monday\nthat it will close.",
        "The owners of the mill announced its closure\n\n|no reason was given\r\n|他走了。",
    ]);
}

#[test]
fn long_inputs_are_split_completely() {
    let gap = format!("It ended.{}{}", " ".repeat(100_000), "1".repeat(100_000));
    assert_eq!(Vec::from_iter(sentences(&gap).map(|span| span.range().len())), [9, 100_000]);
    assert_eq!(sentences(&format!("1. {}", "Mr. ".repeat(20_000))).count(), 1);
}

#[test]
fn sentences_cover_every_visible_character_once() {
    use rand::SeedableRng;
    use rand::seq::IndexedRandom;

    let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let parts = [
        "1.", "2.", "a)", "b)", "•", " ", " ", "\n", "\r", "\u{85}", "The", "é", "。", "...",
        "Mr.", "?", "\"",
    ];
    for _ in 0..2000 {
        let text: String = (0..30).map(|_| *parts.choose(rng).unwrap()).collect();
        let joined: String = sentences(&text).map(|span| &text[span.range()]).collect();
        assert_eq!(
            joined.replace(char::is_whitespace, ""),
            text.replace(char::is_whitespace, ""),
            "{text:?}"
        );
    }
}
