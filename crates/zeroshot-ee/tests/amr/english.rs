//! Tokens and stems.

use zeroshot_ee::english::{stems, tokens};

#[test]
fn tokens_are_cut_as_in_the_treebank() {
    let cases = [
        ("She didn't go; he can't.", "She did n't go ; he ca n't ."),
        (
            "Peru’s ex-leader, Dr. J. Soto, cannot run",
            "Peru ’s ex-leader , Dr. J. Soto , can not run",
        ),
        ("U.S. troops left the U.S.", "U.S. troops left the U.S ."),
        (
            "a well-known $1,200.50 fee (5%) at 12:30...",
            "a well - known $ 1,200.50 fee ( 5 % ) at 12:30 ...",
        ),
        (
            "\"See www.example.org/a-b, or ann@example.org.\"",
            "\" See www.example.org/a-b , or ann@example.org . \"",
        ),
        ("do n't  split\tO'Neil 's cafe\u{301}", "do n't split O'Neil 's cafe\u{301}"),
        (" \u{0} ", ""),
    ];
    for (text, expected) in cases {
        let found: Vec<&str> = tokens(text).into_iter().map(|span| &text[span.range()]).collect();
        assert_eq!(found.join(" "), expected);
    }
    assert_eq!(tokens(&"é".repeat(1000)).len(), 10);
}

#[test]
fn stems_hold_the_lemma() {
    let cases = "Took take,overthrew overthrow,fired fire,stopped stop,tried try,dying die,\
                 gunmen gunman,crashes crash,armies army,killing kill";
    for (word, lemma) in cases.split(',').filter_map(|case| case.split_once(' ')) {
        assert!(stems(word).contains(&lemma.to_owned()), "{word}: {:?}", stems(word));
    }
}
