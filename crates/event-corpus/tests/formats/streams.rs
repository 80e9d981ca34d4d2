//! The formats that are one file.

use std::io::Read;

use event_corpus::formats::{self, Format};
use serde_json::Value;

use crate::common::{SAMPLES, read, resaved, shown};

#[test]
fn each_format_is_recognised_or_named_however_it_was_saved() {
    for (format, file, expected) in SAMPLES {
        let clean = read(file, None).unwrap();
        assert_eq!(shown(&clean), expected);
        assert_eq!((&clean.report.formats[..], clean.report.warnings()), (&[format][..], vec![]));
        assert_eq!(read(file, Some(format)).unwrap(), clean);
        for bytes in resaved(file) {
            assert_eq!(read(bytes, None).unwrap(), clean, "{format}");
        }
    }
}

#[test]
fn json_may_be_indented_or_one_array() {
    for (_, file, _) in SAMPLES.iter().filter(|sample| sample.1.starts_with('{')) {
        let records: Vec<Value> = file.lines().map(|line| line.parse().unwrap()).collect();
        let array = Value::from(records.clone());
        let indented: String = records.iter().map(|record| format!("{record:#}\n")).collect();
        let twice = read(format!("\n{file}\n\u{FEFF}{file}"), None).unwrap().corpus.documents;
        for text in [indented, format!("{array}"), format!("{array:#}")] {
            assert_eq!(read(text, None).unwrap().corpus.documents, twice[..twice.len() / 2]);
        }
    }
    assert_eq!(read("[]", None).unwrap().report.documents, 0);
    assert_eq!(shown(&read(r#"[{"text": "} \" ] \\"}]"#, None).unwrap()), ["} \" ] \\"]);
}

#[test]
fn ids_come_from_the_source() {
    let ids = |index: usize| {
        let documents = read(SAMPLES[index].1, None).unwrap().corpus.documents.into_iter();
        documents.map(|document| document.id.unwrap_or_default()).collect::<Vec<_>>().join(" ")
    };
    let expected = ["d-0 d-1", "d-0 d-1", "d#0 d#1", "d#0 d#1", "d#0 d#1 t#0", "in in#1", "s1 "];
    assert_eq!([1, 2, 3, 4, 5, 10, 11].map(ids), expected);
}

#[test]
fn a_damaged_corpus_is_never_plain_text() {
    let good = r#"{"text": "a"}"#;
    let cases = [
        (format!("{{'text': 'a'}}\n{good}"), "line 1: the record that starts here is not JSON"),
        (format!("{good}\n{{\"text\": \"a\n{good}"), "line 2: the record that starts here"),
        (format!("{good}\r\n{{\"text\": \"a\"\r\n{good}"), "line 2: the record"),
        (format!("{good}\nplain\n"), "line 2: expected a JSON object, found \"plain\""),
        (format!("xt\": \"a\"}}\n{good}"), "line 1: expected a JSON object"),
        (format!("# exported\n{good}"), "line 1: expected a JSON object"),
        (format!("My corpus\n{good}"), "line 2: this looks like jsonl"),
        (format!("[{good},\n{good}"), "line 2: the array has no closing `]`"),
        ("[\"a\", \"b\"]".into(), "line 1: expected a JSON object"),
        (r#"{"sentence": "a"}"#.into(), r#"`text` is missing; the keys here are ["sentence"]"#),
        (r#"{"doc_key": "d", "sentences": [], "evt_triggers": []}"#.into(), "`text` is missing"),
        (r#"{"tokens": ["a"], "labels": []}"#.into(), "0 tags for 1 tokens"),
        ("word\ttag\nIt\tO\n".into(), "line 2: this looks like conll"),
        ("word tag\nIt O\nrained O\n".into(), "line 3: this looks like conll"),
        ("Columns\nIt a b c d O\nis a b c d O\n".into(), "line 3: this looks like conll"),
        ("It O\nrained O\nhard Weather\n".into(), "line 3: expected a token, then a tag"),
        ("1\ta\t_\t\t{}\n3\tb\t_\t\t{}\n".into(), "line 2: expected the next number"),
        ("<?xml version=\"1.0\"?>\n<a/>".into(), "this is XML"),
        ("PK\u{3}\u{4}\0\0".into(), "not text, gzip or tar"),
    ];
    for (file, expected) in cases {
        let message = read(&file, None).unwrap_err();
        assert!(message.starts_with("in") && message.contains(expected), "{file}: {message}");
    }
    assert!(
        read(b"a\nmuri\xF3", None).unwrap_err().starts_with("in, line 2: the text is not UTF-8")
    );
    assert_eq!(shown(&read(good, Some(Format::Text)).unwrap()), [good]);
    assert!(read(SAMPLES[6].1, Some(Format::OneIe)).unwrap_err().contains("`event_mentions`"));
    assert!(read("a", Some(Format::Ace)).unwrap_err().contains("two files"));
}

#[test]
fn prose_that_ends_like_a_tag_is_plain_text() {
    for file in
        ["Blood type O\n", "Send an e-mail\nRead an e-book\n", "A U-turn\nThen it rained.\n"]
    {
        assert_eq!(shown(&read(file, None).unwrap()), file.lines().collect::<Vec<_>>());
    }
}

#[test]
fn misplaced_triggers_and_arguments_are_left_out_and_counted() {
    let file = SAMPLES[1].1;
    let shifted = read(file.replace(r#""start": 1, "end": 3"#, r#""start": 2, "end": 4"#), None);
    let outside = read(file.replace(r#""end": 3"#, r#""end": 30"#), None);
    for (imported, found) in [(shifted.unwrap(), "\"down .\""), (outside.unwrap(), "nothing")] {
        assert_eq!(shown(&imported)[1], "Zoë stepped down .");
        let expected = format!(
            "left out 1 of 1 triggers, as they are not at their offsets:\n  \
             in, line 2: the offsets of \"stepped down\" select {found}"
        );
        assert_eq!(imported.report.warnings(), [expected]);
    }
    let unknown = file.replace(r#""entity_id": "e1""#, r#""entity_id": "e2""#);
    let in_another_sentence = SAMPLES[4].1.replace("[3, 4,", "[0, 0,");
    for file in [unknown, in_another_sentence] {
        let report = read(file, None).unwrap().report;
        assert_eq!((report.events, report.mismatches, report.lost_arguments), (1, 0, 1));
    }
}

/// Gives its bytes one at a time, and then fails.
struct Trickle(std::vec::IntoIter<u8>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        buffer[0] = self.0.next().ok_or(std::io::ErrorKind::TimedOut)?;
        Ok(1)
    }
}

#[test]
fn a_document_comes_as_soon_as_its_line_does() {
    for file in [
        "It rained.\r\n",
        "id,text\r\n1,\"It rained.\"\r\n",
        "{\"text\": \"It rained.\"}\n",
        "It\tO\nrained.\tO\n\n",
    ] {
        let input = Trickle(Vec::from(file).into_iter());
        let mut documents = formats::from_reader("in", input, None).unwrap();
        assert_eq!(documents.next().unwrap().unwrap().text, "It rained.");
        assert!(documents.next().unwrap().is_err() && documents.next().is_none());
    }
}

#[test]
fn formats_parse_from_their_names() {
    for format in Format::all() {
        assert_eq!(format.name().to_uppercase().parse(), Ok(format));
    }
    let others = ["TextEE", "DyGIE++", "CoNLL-U", "rich_ere"].map(|name| name.parse().unwrap());
    assert_eq!([Format::OneIe, Format::DyGie, Format::Conllu, Format::Ere], others);
    assert!("rams".parse::<Format>().unwrap_err().to_string().contains("jsonl, ace, ere"));
}
