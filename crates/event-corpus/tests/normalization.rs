//! Normalized text, and its offsets.

use event_corpus::normalization::NormalizedText;
use event_corpus::{ByteSpan, words};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[track_caller]
fn assert_normalized(cases: &[(&str, &str)]) {
    for &(original, expected) in cases {
        assert_eq!(NormalizedText::new(original).as_str(), expected, "{original:?}");
    }
}

#[test]
fn ordinary_text_is_borrowed_unchanged() {
    for text in [
        "",
        "The EU and NATO met UNESCO, the OECD, UNICEF and the U.S. FBI.",
        "NATO ISAF troops left the EU-NATO-OSCE talks on COVID-19.\nEU staff stayed.",
        "NATO",
        "警方（昨天）逮捕了NATO和EU和UNESCO的两名嫌疑人，真的！",
        "A well-known x² firm -\nor two--\nleft pre-\nand post-war sites, part-\n\nly.",
        "قُتِلَ ثلاثة جنود",
    ] {
        let normalized = NormalizedText::new(text);
        assert!(std::ptr::eq(normalized.as_str(), text), "{:?}", normalized.as_str());
    }
}

#[test]
fn typographic_variants_are_expanded() {
    assert_normalized(&[
        ("The oﬃce ﬂooded; staﬀ were ﬁred.", "The office flooded; staff were fired."),
        ("Ｐｏｌｉｃｅ　ｈｅｌｄ２０人，（！）", "Police　held20人，（！）"),
        ("𝐟𝐢𝐫𝐞 in Ĳssel", "fire in IJssel"),
        ("\u{FED7}\u{FE98}\u{FEDE} \u{FEFB}", "قتل لا"),
    ]);
}

#[test]
fn hyphenated_words_are_joined() {
    assert_normalized(&[
        ("ar-\nrested", "arrested"),
        ("ar- \r\n  rest\u{2010}\red", "arrested"),
        ("ar\u{AD}\r\nrest\u{AD}ed", "arrested"),
        ("ﬂood-\ned", "flooded"),
        ("задер-\nжали", "задержали"),
        ("POLICE AR-\nRESTED HIM", "Police arrested him"),
    ]);
}

#[test]
fn compounds_keep_their_hyphen() {
    for compound in [
        "anti-\nAmerican",
        "COVID-\n19",
        "20-\nday",
        "e-\nmail",
        "US-\nled",
        "state-of-\nthe-art",
        "self-\ndefence",
        "Paris-\nbased",
        "A cease-\nfire held. Cease-fire talks began.",
    ] {
        assert_normalized(&[(compound, &compound.replace('\n', ""))]);
    }
}

#[test]
fn capitals_are_put_in_sentence_case() {
    assert_normalized(&[
        ("POLICE DETAINED A MAN. HE FLED! I DIDN'T.", "Police detained a man. He fled! I didn't."),
        ("HE DIED", "He died"),
        ("U.S. TROOPS KILL 3 AT G7\nSUMMIT", "U.S. troops kill 3 at G7\nsummit"),
        ("Ask the EU. MAN SHOT\nNATO said so.", "Ask the EU. Man shot\nNATO said so."),
        ("MAN KILLED: police ask the EU", "Man killed: police ask the EU"),
        ("Police ARRESTED an FBI agent", "Police arrested an FBI agent"),
        ("McDONALD FIRED SIXTY, SO I QUIT", "McDONALD fired sixty, so I quit"),
        ("ПОЛИЦИЯ ЗАДЕРЖАЛА ДВОИХ", "Полиция задержала двоих"),
        ("Ο ΣΕΙΣΜΟΣ ΧΤΥΠΗΣΕ", "Ο σεισμος χτυπησε"),
        ("POLİS ADAMI YAKALADI", "Polis adamı yakaladı"),
        ("DIE STRAßE IST GROẞ", "Die straße ist groß"),
        ("ELLA MURIO\u{301} AYER", "Ella murio\u{301} ayer"),
        ("ᲝᲠᲘ ᲙᲐᲪᲘ", "ორი კაცი"),
        ("ＨＥ　ＤＩＥＤ", "He　died"),
    ]);
}

#[test]
fn spans_map_in_both_directions() {
    let text = "İKİ ADAM. The oﬃce was ﬂood-\r\ned\u{AD} by ２ men.";
    let normalized = NormalizedText::new(text);
    assert_eq!(normalized.as_str(), "İki adam. The office was flooded by 2 men.");
    let find_span = |text: &str, part: &str| {
        let start = text.find(part).unwrap();
        ByteSpan::from(start..start + part.len())
    };
    for (original, expected) in
        [("İKİ", "İki"), ("oﬃce", "office"), ("ﬂood-\r\ned", "flooded"), ("２ men.", "2 men.")]
    {
        let [original, expected] =
            [find_span(text, original), find_span(normalized.as_str(), expected)];
        assert_eq!(normalized.to_normalized(original), expected);
        assert_eq!(normalized.to_original(expected), original);
    }
    let map_part =
        |part| &text[normalized.to_original(find_span(normalized.as_str(), part)).range()];
    assert_eq!(["of", "ic", "flood", "ed"].map(map_part), ["oﬃ", "ﬃc", "ﬂood", "ed"]);
    assert!(normalized.to_normalized(find_span(text, "-\r\n")).range().is_empty());
}

#[test]
fn spans_of_random_texts_slice_both_texts() {
    let parts = [
        "a", "ar", "POLICE", "İ", "Σ", "ẞ", "ﬃ", "Ａ", "２", "-", "-\n", "\r\n", "\u{AD}", " ",
        ".", "中", "\u{301}", "\u{FDF2}", "'", "…",
    ];
    let mut generator = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..5000 {
        let length = generator.random_range(0..14);
        let text: String = (0..length).map(|_| *parts.choose(&mut generator).unwrap()).collect();
        let normalized = NormalizedText::new(&text);
        for word in words(normalized.as_str()) {
            let original = normalized.to_original(word);
            assert!(original.slice(&text).is_ok(), "{text:?}");
            assert_eq!(normalized.to_normalized(original), word, "{text:?}");
        }
        for (start, character) in text.char_indices() {
            let span = normalized.to_normalized((start..start + character.len_utf8()).into());
            assert!(normalized.as_str().get(span.range()).is_some(), "{text:?}");
        }
    }
}
