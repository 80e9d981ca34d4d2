//! PENMAN notation, against Python's `penman`.

use rand::RngExt;
use serde_json::{Value, json};
use zeroshot_ee::amr::{self, MAX_DEPTH};

use crate::{BIO, LITTLE_PRINCE, assert_round_trip, data, graph, graphs, triples};

const NOTATION: &str = include_str!("../data/notation.amr");

fn references() -> Value {
    serde_json::from_str(include_str!("../data/penman_references.json")).unwrap()
}

fn error(text: &str) -> String {
    amr::parse("file", text).remove(0).unwrap_err().to_string()
}

#[test]
fn triples_are_those_of_python() {
    let graphs = graphs(NOTATION);
    assert_eq!(json!(graphs.iter().map(triples).collect::<Vec<_>>()), references()["notation"]);
    graphs.iter().for_each(assert_round_trip);
}

#[test]
#[ignore = "needs AMR_DATA"]
fn real_benchmark_corpora_keep_the_triples_of_python() {
    let folder = tempfile::tempdir().unwrap();
    for name in [LITTLE_PRINCE, BIO] {
        let read = |path| amr::read(path).unwrap().into_iter().map(Result::unwrap).collect();
        let original: Vec<_> = read(data(name));
        amr::write(folder.path().join("copy"), &original).unwrap();
        for graphs in [original, read(folder.path().join("copy"))] {
            let all: Vec<Vec<String>> = graphs.iter().map(triples).collect();
            let mut crc = flate2::Crc::new();
            crc.update(
                all.iter().map(|g| g.join("\n")).collect::<Vec<_>>().join("\n\n").as_bytes(),
            );
            let found = json!([all.len(), all.concat().len(), crc.sum()]);
            assert_eq!(found, references()["graphs_triples_crc32"][name]);
        }
    }
}

#[test]
fn a_bad_graph_is_reported_in_its_place_and_the_rest_are_kept() {
    let cases = [
        ("(a / x\n  :mod 1/2)", "line 4: expected a role or `)`, found \"/2)\""),
        ("(a / x\n  :ARG0 (b / y)", "line 4: expected a role or `)`, but the graph ends"),
        ("(a / x y)", "line 3: expected a role"),
        ("(/ x)", "line 3: expected a variable"),
        ("(a :ARG0 b / x)", "line 3: expected a role"),
        ("(a / x :op1 \"open)", "line 3: expected a string that ends on its line"),
        ("(a / x~e.one)", "line 3: `~e.one` is not an alignment"),
        ("(a / x) y", "line 3: expected the end of the graph"),
        ("# ::snt Plain words.\nPlain words.", "line 4: expected `(`"),
        ("# ::snt Lost.\n\n# ::snt Kept.", "line 3: no graph follows"),
    ];
    for (bad, expected) in cases {
        let found = amr::parse("file", &format!("(f / first)\n\n{bad}\n\n(l / last)\n"));
        let [Ok(first), Err(error), Ok(last)] = &found[..] else { panic!("{bad}: {found:?}") };
        assert!(error.to_string().starts_with(&format!("file, {expected}")), "{error}");
        assert_eq!([first, last].map(|graph| graph.nodes()[0].lemma()), ["first", "last"]);
    }
}

#[test]
fn slips_are_mended_and_noted() {
    let cases = [
        ("(a / x :time 12:30)", "a time \"12:30\"", "read as a string"),
        ("(a / x :ARG0 (a / y))", "a ARG0 a_1", "defined twice"),
        ("(a / x :arg0-OF (b / y))", "b ARG0 a", "is read as `:ARG0-of`"),
        ("(a / x))", "a instance x", "after the end"),
        ("# ::tok one\n(a / x~e.4)", "a instance x", "token 4 of only 1"),
        ("# ::alignments 0-1|0.3\n(a / x)", "a instance x", "fits no node"),
    ];
    for (text, triple, note) in cases {
        let graph = graph(text);
        assert!(triples(&graph).contains(&triple.to_owned()), "{graph}");
        assert!(matches!(graph.repairs(), [only] if only.contains(note)), "{:?}", graph.repairs());
    }
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth: usize| {
        let inner: String = (1..depth).map(|level| format!(" :mod (n{level} / x")).collect();
        format!("(n / x{inner}{}", ")".repeat(depth))
    };
    assert_round_trip(&graph(&nested(MAX_DEPTH)));
    for depth in [MAX_DEPTH + 1, 100_000] {
        assert_eq!(error(&nested(depth)), "file, line 1: it nests deeper than the limit of 1000");
    }
}

#[test]
fn comments_become_metadata() {
    let graph = graph("# ::id 1 ::date today ::preferred\n# ::snt std::vector ::x\n(v / vector)");
    let values = ["id", "date", "preferred", "x"].map(|key| graph.metadata(key));
    assert_eq!(values, [Some("1"), Some("today"), Some(""), None]);
    assert_eq!(graph.text(), "std::vector ::x");
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let clean: Vec<String> = graphs(NOTATION).iter().map(ToString::to_string).collect();
    let variants = [
        format!("\u{FEFF}{}", NOTATION.replace('\n', "\r\n")),
        NOTATION.replace('\n', "\r"),
        NOTATION.replace('\n', " \n\n"),
        NOTATION.replace("\n\n", "\n").trim_end().to_owned(),
    ];
    let wide = format!("\u{FEFF}{NOTATION}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in variants.map(String::into_bytes).into_iter().chain([wide]) {
        let read = amr::read_from("file", &bytes[..]).unwrap();
        assert_eq!(Vec::from_iter(read.into_iter().map(|graph| graph.unwrap().to_string())), clean);
    }
    assert_eq!(graphs("(a / one)\n(a / two)\n(a / three)").len(), 3);
    assert!(
        amr::read_from("file", &b"# nothing\n"[..]).unwrap_err().to_string().contains("no AMR")
    );
    let latin = amr::read_from("file", &b"(a / x)\n(c / caf\xe9)"[..]).unwrap_err();
    assert!(latin.to_string().starts_with("file, line 2: the text is not UTF-8"));
}

#[test]
fn damaged_text_gives_an_error_or_a_graph_that_can_be_written() {
    let (mut rng, mut read) = (train_kit::generator(1, "damage", 0), 0);
    let marks: Vec<char> = "()/:~\"\\#\n .,-1eé".chars().collect();
    for _ in 0..500 {
        let mut text: Vec<char> = NOTATION.chars().collect();
        for _ in 0..20 {
            let place = rng.random_range(0..text.len());
            text[place] = marks[rng.random_range(0..marks.len())];
        }
        for original in amr::parse("file", &String::from_iter(text)).into_iter().flatten() {
            assert_eq!(triples(&graph(&original.to_string())), triples(&original), "{original}");
            read += 1;
        }
    }
    assert!(read > 1000);
}
