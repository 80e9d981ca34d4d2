//! `convert`.

use std::process::Output;

use event_corpus::jsonl;
use serde_json::Value;

use crate::common::{command, fail, succeed, workplace};

#[test]
fn convert_joins_inputs_and_skips_invalid_records() {
    let directory = workplace();
    std::fs::write(directory.path().join("a.csv"), "Body;year\nLi quit.;2027\n").unwrap();
    std::fs::write(directory.path().join("b.jsonl"), "{\"id\": 7}\n{\"body\": \"Bo left.\"}\n")
        .unwrap();
    let line = "convert --text-field body a.csv b.jsonl";
    assert!(!command(&directory, line).output().unwrap().status.success());
    let Output { status, stdout, stderr } =
        command(&directory, line).arg("--skip-invalid").output().unwrap();
    let records = String::from_utf8(stdout).unwrap();
    let records = Vec::from_iter(records.lines().map(|line| line.parse::<Value>().unwrap()));
    assert_eq!(
        records[0],
        serde_json::json!({"id": "a.csv#0", "text": "Li quit.", "year": "2027", "events": []})
    );
    assert_eq!((&records[1]["id"], &records[2]["id"]), (&"7".into(), &"b.jsonl#1".into()));
    assert!(
        records[1]["error"].as_str().unwrap().starts_with("b.jsonl, line 1: `body` is missing")
    );
    assert!(
        status.success() && String::from_utf8_lossy(&stderr).contains("skipped 1 invalid record")
    );
}

#[test]
fn convert_writes_our_format_and_the_other_examples_read_any() {
    let folder = workplace();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    assert_eq!(succeed(&mut command(&folder, "convert")).lines().count(), 2);
    write("a.txt", "Zoë quit.\n");
    write("a.ann", "T1\tQuit 4 8\tquit\nE1\tQuit:T1\nT2\tQuit 0 2\tleft\nE2\tQuit:T2\n");
    let Output { stdout, stderr, .. } =
        command(&folder, "convert --lang en a.ann").output().unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&stdout).unwrap(),
        serde_json::json!({"id": "a#0", "lang": "en", "text": "Zoë quit.",
                           "events": [{"type": "Quit", "start": 4, "end": 8}],
                           "unannotated": [{"start": 0, "end": 9}]})
    );
    assert!(String::from_utf8_lossy(&stderr).contains("left out 1 of 2 triggers"));
    assert!(succeed(&mut command(&folder, "encode --model model a.ann")).contains("\"shape\":[1,"));
    fail(&mut command(&folder, "convert --format jsonl a.txt"), "a.txt, line 1: expected a JSON");

    write("a.sgm", "<DOC>They met.</DOC>");
    write("a.apf.xml", "<source_file/>");
    let table = succeed(&mut command(&folder, "convert --paper-split split a.sgm"));
    assert!(table.contains("| ACE05-English (dev) | 0 | Life:Be-Born, "), "{table}");
    assert_eq!(
        jsonl::read(folder.path().join("split/ace.en.dev.jsonl")).unwrap().documents.len(),
        1
    );

    succeed(&mut command(&folder, "convert --paper-split split a.sgm"));
    write("split/ace.en.dev.jsonl", "{\"text\": \"edited\"}");
    fail(&mut command(&folder, "convert --paper-split split a.sgm"), "would replace an existing");
    succeed(&mut command(&folder, "convert --paper-split split a.sgm --overwrite"));

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = command(&folder, "convert SAMPLE/es.jsonl").stdout(writer).output().unwrap();
    assert!(closed.status.success() && closed.stderr.is_empty());
}
