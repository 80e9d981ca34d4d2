//! CoNLL whose tokens or labels contain spaces.

use crate::common::{read, shown};

#[test]
fn spaces_in_token_or_label_are_read() {
    for (file, expected) in [
        ("A O\nfund O\ntook over B-Buy\nit O\n", &["A fund took over it | Buy(took over)"][..]),
        ("It O\nends O\n\nwound up B-End\n", &["It ends", "wound up | End(wound up)"]),
        ("An O\nold O\nbad e-mail O\n", &["An old bad e-mail"]),
        ("It\tO\nshut down\tB-Plant Closure\n", &["It shut down | Plant Closure(shut down)"]),
        (
            "-DOCSTART- -X- O\nIt -X- _ O\nshut -X- _ B-Plant Closure\ndown -X- _ I-Plant Closure\n",
            &["It shut down | Plant Closure(shut down)"],
        ),
        ("We O\nall O\nsent B-Send e-mail\n", &["We all sent | Send e-mail(sent)"]),
        ("EU NNP B-NP O\nquit VBD B-VP B-Quit\n", &["EU quit | Quit(quit)"]),
    ] {
        assert_eq!(shown(&read(file, None).unwrap()), expected, "{file}");
    }
}

#[test]
fn ambiguous_columns_are_an_error_with_the_line() {
    for file in [
        "A DT O\nfund NN O\ntook over VB B-Buy\n",
        "A DT O\nfund NN O\nsold B-Sell\n",
        "He O\nthen O\ntook B-Vitamin B-12\n",
    ] {
        let message = read(file, None).unwrap_err();
        assert!(message.contains("line 3: expected as many columns"), "{message}");
    }
}
