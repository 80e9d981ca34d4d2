//! A record's other fields, invalid records, unknown labels and batches.

use std::sync::mpsc::channel;

use event_corpus::formats::{Format, Purpose, ReadOptions};
use event_corpus::{Document, batches};

use crate::common::{format_lines, read, read_with};

#[test]
fn other_fields_are_copied_unchanged_and_in_order() {
    let fields =
        r#""z":12345678901234567890123,"a":{"y":1.10,"x":[1e999,null]},"s":"\ud83d \" b","n":null"#;
    let line = format!(r#"{{"id":98765432109876543210987,"text":"It rained.",{fields}}}"#);
    let expected =
        format!(r#"{{"id":"98765432109876543210987","text":"It rained.",{fields},"events":[]}}"#);
    for file in [line.clone(), line.replace(',', ",\r\n  ")] {
        assert_eq!(format_lines(&read(file, None).unwrap()), [&*expected]);
    }
}

#[test]
fn text_field_selects_the_key_and_keeps_a_colliding_one() {
    let options = ReadOptions { text_field: Some("body".into()), ..ReadOptions::default() };
    let imported =
        read_with(r#"{"text": "title", "Body": "Li left.", "sentences": 1}"#, &options).unwrap();
    assert_eq!(
        format_lines(&imported),
        [r#"{"text":"Li left.","input_text":"title","sentences":1,"events":[]}"#]
    );
    let message = read_with(r#"{"text": "a"}"#, &options).unwrap_err();
    assert!(message.contains(r#"`body` is missing; the keys here are ["text"]"#), "{message}");
    assert!(
        read(r#"{"text": "a", "text": "b"}"#, None).unwrap_err().contains("`text` is given twice")
    );
}

#[test]
fn unknown_span_annotations_are_an_error_only_if_labels_are_read() {
    let for_text = ReadOptions { purpose: Purpose::Text, ..ReadOptions::default() };
    for (key, value) in [
        ("spans", r#"[{"start": 3, "end": 7, "label": "Go"}]"#),
        ("annotations", r#"[{"startOffset": 3, "endOffset": 7}]"#),
        ("meta", r#"{"triggers": [[3, 7, "Go"]]}"#),
        ("event_list", r#"[{"type": "Go", "span": [3, 7]}]"#),
        ("mentions", r#"[{"offset": 3, "length": 4}]"#),
        ("event_list", r#"[{"trigger": "left", "trigger_start_index": 3}]"#),
        ("labels", r#"[0, 1], "tokens": ["Li", "left"]"#),
        ("ner_tags", r#"["O", "B-Go"]"#),
    ] {
        let line = format!(r#"{{"text": "Li left", "{key}": {value}}}"#);
        let message = read(&line, None).unwrap_err();
        assert!(message.contains(&format!("line 1: `{key}` holds span annotations")), "{message}");
        assert!(read_with(&line, &for_text).unwrap().corpus.documents[0].fields.get(key).is_some());
        assert!(read(line.replacen('{', r#"{"events": [], "#, 1), None).is_ok());
    }
    let metadata = r#"{"text": "Li left", "size": [3, 4], "period": {"start": 2019, "end": 2021}, "labels": ["news"], "tokens": [["Li", "left"]]}"#;
    assert_eq!(read(metadata, None).unwrap().report.formats, [Format::Jsonl]);
}

#[test]
fn skip_invalid_gives_one_document_for_each_record() {
    let options =
        ReadOptions { skip_invalid: true, format: Some(Format::Jsonl), ..ReadOptions::default() };
    let (valid, deep) =
        (r#"{"text": "ok"}"#, format!("{{\"a\": {}{}}}", "[".repeat(200), "]".repeat(200)));
    for invalid in [
        &br#"{"text": null}"#[..],
        br#"{"text": "trunc"#,
        br#"{"text": "a", "events": ["#,
        br#"{"text": "a",}"#,
        br#"{"text": "a", "events": [{"start": 0, "end": 9}]}"#,
        b"{\"text\": \"muri\xF3\"}",
        b"[error] timeout",
        b"null",
        deep.as_bytes(),
    ] {
        let file =
            [invalid, valid.as_bytes(), invalid, invalid, valid.as_bytes()].join(&b"\r\n"[..]);
        let imported = read_with(&file, &options).unwrap();
        let outcomes = imported.corpus.documents.iter().map(|document| document.error.is_some());
        assert_eq!(
            Vec::from_iter(outcomes),
            [true, false, true, true, false],
            "{}",
            invalid.escape_ascii()
        );
        assert!(
            imported.report.warnings()[0].starts_with("skipped 3 invalid records:\n  in, line 1: ")
        );
        assert!(imported.report.first_errors[2].starts_with("in, line 4: "));
    }
    let imported = read_with("{\n  \"id\": \"b\",\n  \"url\": 1\n}", &options).unwrap();
    assert!(format_lines(&imported)[0].starts_with(
        r#"{"id":"b","text":"","url":1,"events":[],"error":"in, line 1: `text` is missing"#
    ));

    let options = ReadOptions { format: None, ..options };
    for file in [&b"One\nmuri\xF3\nTwo\n"[..], b"a O\nb O\n\nc O\n\xF3 O\nd O\n\ne O\n"] {
        let report = read_with(file, &options).unwrap().report;
        assert_eq!((report.documents, report.invalid_records), (2, 1));
    }
    assert!(
        read_with(format!("Title\n{valid}\n"), &options).unwrap_err().contains("looks like jsonl")
    );
}

fn create_document(byte_count: usize) -> Result<Document, &'static str> {
    Ok(Document { text: "a".repeat(byte_count), ..Document::default() })
}

#[test]
fn split_fills_batches_and_ends_at_an_error() {
    let documents =
        std::iter::repeat_n(create_document(1024), 40).chain([Err("invalid"), create_document(1)]);
    let sizes = batches::split(documents).map(|batch| batch.map(|batch| batch.len()));
    assert_eq!(Vec::from_iter(sizes), [Ok(32), Ok(8), Err("invalid")]);
}

#[test]
fn read_ahead_returns_a_batch_while_the_input_is_open() {
    let (sender, receiver) = channel();
    let mut batches = batches::read_ahead(receiver.into_iter());
    for byte_count in [1, 2] {
        sender.send(create_document(byte_count)).unwrap();
        assert_eq!(batches.next().unwrap().unwrap()[0].text.len(), byte_count);
    }
    (0..3000).for_each(|_| sender.send(create_document(1)).unwrap());
    drop(sender);
    let sizes = Vec::from_iter(batches.map(|batch| batch.unwrap().len()));
    assert_eq!(sizes.iter().sum::<usize>(), 3000);
    assert!(sizes.len() < 3000 && sizes.iter().all(|&size| size <= batches::MAX_DOCUMENT_COUNT));
}
