//! Files, folders and archives.

use event_corpus::formats::{self, Format, ReadOptions};

use crate::common::{SAMPLES, folder, gzip, read, read_files, shown, tar};
use crate::standoff::{NOTES, TEXT};

#[test]
fn a_folder_gives_its_corpus_files_in_order_and_names_the_rest() {
    let files = [
        ("b/2.JSONL.gz", gzip(r#"{"text": "second"}"#)),
        ("a.conll", "first O".into()),
        ("notes.txt", "not a corpus".into()),
        ("README.md", "unread".into()),
        (".hidden/3.jsonl", "unread".into()),
    ];
    let imported = read_files(&files).unwrap();
    assert_eq!(shown(&imported), ["first", "second"]);
    assert_eq!(imported.report.formats, [Format::Conll, Format::Jsonl]);
    assert!(matches!(&imported.report.passed_over[..], [only] if only.ends_with("notes.txt")));
    let named = formats::read(folder(&files).path(), Some(Format::Text)).unwrap();
    assert_eq!(shown(&named), ["not a corpus"]);
    assert!(read_files(&[("a.png", "")]).unwrap_err().contains("it holds no file"));
}

#[test]
fn records_of_several_files_name_their_file() {
    let directory = folder(&[
        ("news/a.txt", "One\n\nTwo\n"),
        ("news/2027/b.txt", "\u{FEFF}The mill laid\r\noff staff.\r\n"),
        ("json/c.jsonl", "{\"text\": \"x\"}\n{\"id\": \"own\", \"text\": \"y\"}"),
    ]);
    let read_all = |names: &[&str], format| {
        let paths = Vec::from_iter(names.iter().map(|name| directory.path().join(name)));
        let options = ReadOptions { format, ..ReadOptions::default() };
        options.open_all(&paths).unwrap().into_corpus().unwrap().corpus.documents
    };
    let list_ids = |names: &[&str], format| {
        let ids =
            read_all(names, format).into_iter().map(|document| document.id.unwrap_or_default());
        Vec::from_iter(ids).join(" ").replace(directory.path().to_str().unwrap(), "")
    };
    assert_eq!(list_ids(&["news"], None), "2027/b.txt#0 2027/b.txt#1 a.txt#0 a.txt#1 a.txt#2");
    assert_eq!(list_ids(&["news"], Some(Format::Document)), "2027/b.txt a.txt");
    assert_eq!(list_ids(&["news/a.txt"], Some(Format::Document)), "a.txt");
    assert_eq!(
        list_ids(&["news/2027", "json/c.jsonl"], None),
        "/news/2027/b.txt#0 /news/2027/b.txt#1 /json/c.jsonl#0 own"
    );
    assert_eq!(read_all(&["json"], None)[1].fields.get("source_file"), Some("\"c.jsonl\""));
    assert_eq!(read_all(&["news"], Some(Format::Document))[0].text, "The mill laid\noff staff.\n");
    let paths = ["news", "absent"].map(|name| directory.path().join(name));
    assert!(ReadOptions::default().open_all(&paths).unwrap_err().to_string().contains("absent"));
}

#[test]
fn unreadable_file_is_one_invalid_record() {
    let directory =
        folder(&[("a.pdf", &b"%PDF-1.7"[..]), ("b.txt", b"muri\xF3"), ("c.md", b"Fine.")]);
    let mut options = ReadOptions { format: Some(Format::Document), ..ReadOptions::default() };
    let message = options.open(&directory).unwrap().into_corpus().unwrap_err().to_string();
    assert!(message.contains("a.pdf: this is not text"), "{message}");
    options.skip_invalid = true;
    let documents = options.open(&directory).unwrap().into_corpus().unwrap().corpus.documents;
    let outcomes = documents
        .iter()
        .map(|document| (document.id.as_deref().unwrap(), document.error.is_some()));
    assert_eq!(Vec::from_iter(outcomes), [("a.pdf", true), ("b.txt", true), ("c.md", false)]);
}

#[cfg(unix)]
#[test]
fn messages_escape_control_characters() {
    let (name, notes) = ("\u{1b}[2J", "T1\tQuit 0 2\tleft\nE1\tQuit:T1");
    let files = [
        (format!("{name}.txt"), "Li"),
        (format!("{name}.ann"), notes),
        (format!("{name}.png"), ""),
    ];
    let mut messages = read_files(&files).unwrap().report.warnings();
    messages
        .push(read_files(&[(format!("{name}.jsonl"), "{\"text\": [\"\u{9b}\"]}")]).unwrap_err());
    messages
        .push(event_corpus::types::parse("t", r#"[{"\u001b[2J": 1}]"#).unwrap_err().to_string());
    assert_eq!(messages.len(), 4);
    for message in messages {
        assert!(
            message.contains("\\u{1b}[2J") && !message.contains(['\u{1b}', '\u{9b}']),
            "{message}"
        );
    }
}

#[test]
fn an_archive_reads_as_its_folder() {
    let files = [("data/a.txt", TEXT), ("data/._a.ann", "\0"), ("data/a.ann", NOTES)];
    let expected = shown(&read_files(&files).unwrap());
    let packed = gzip(tar(&files));
    assert_eq!(shown(&read(&packed, None).unwrap()), expected);
    let two = read_files(&[("a.tar.gz", &packed), ("b.tgz", &packed)]).unwrap();
    assert_eq!(shown(&two), [&expected[..], &expected].concat());
    assert!(read(&packed[..packed.len() - 9], None).unwrap_err().contains("cut off"));
}

#[test]
fn the_extension_names_the_corpus_and_settles_doubts() {
    let files = [
        ("a.en.json.gz", gzip(SAMPLES[1].1)),
        ("b.jsonl", "prose".into()),
        ("c.csv", "a,b".into()),
    ];
    let folder = folder(&files);
    let read = |name| formats::read(folder.path().join(name), None).map_err(|e| e.to_string());
    assert_eq!(read("a.en.json.gz").unwrap().corpus.name, "a.en");
    assert!(read("b.jsonl").unwrap_err().contains("line 1: expected a JSON object"));
    assert!(read("c.csv").unwrap_err().contains(r#"the columns here are ["a", "b"]"#));
    assert!(read("absent.txt").unwrap_err().contains("absent.txt: "));
}
