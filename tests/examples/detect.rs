//! `detect`: its inputs and outputs.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::Once;
use std::sync::mpsc::channel;
use std::time::Duration;

use event_corpus::jsonl;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::{command, fail, succeed, workplace};

#[test]
fn detect_answers_each_line_and_saves_its_detector() {
    let folder = workplace();
    let detect = |flags: &str| create_command(&folder, flags);
    let types = r#"{"types": [{"name": "Buy", "examples": ["They [bought] it."]}, "Die"]}"#;
    std::fs::write(folder.path().join("types.json"), types).unwrap();
    std::fs::write(
        folder.path().join("in.txt"),
        "\u{FEFF}Él bought <b>it.\r\n\r\nNo, we bought none.\r\n",
    )
    .unwrap();
    let printed = succeed(&mut detect(
        "--types types.json --threshold 0 --save saved --html out.html in.txt",
    ));
    let lines = jsonl::read_from("output", printed.as_bytes()).unwrap().documents;
    assert_eq!(
        lines.iter().map(|it| it.events.is_empty()).collect::<Vec<_>>(),
        [false, true, false]
    );
    assert_eq!(succeed(&mut detect("--load saved in.txt")), printed);
    assert!(std::fs::read_to_string(folder.path().join("out.html")).unwrap().contains("<mark"));

    let given = r#"{"id": "a", "text": "Él bought it.", "events": [{"start": 3, "end": 9}]}"#;
    std::fs::write(folder.path().join("in.jsonl"), given).unwrap();
    let typed: Value =
        serde_json::from_str(&succeed(&mut detect("--load saved --given-triggers in.jsonl")))
            .unwrap();
    let event = &typed["events"][0];
    assert_eq!([&typed["id"], &event["type"], &event["text"]], ["a", "Buy", "bought"]);

    std::fs::write(folder.path().join("types.json"), types.replace("examples", "exampels"))
        .unwrap();
    fail(&mut detect("--types types.json in.txt"), "`exampels` is no key");
}

const TYPES: &str = r#"[{"name": "Deal:Buy", "examples": ["They [bought] it."]}]"#;

/// Returns a directory with the tiny model, `types.json` and `files`.
pub fn create_directory(files: &[(&str, &str)]) -> TempDir {
    let directory = workplace();
    for (name, text) in [("types.json", TYPES)].iter().chain(files) {
        std::fs::write(directory.path().join(name), text).unwrap();
    }
    directory
}

/// Returns `detect` on the tiny model, whose weights are trained once for all tests.
pub fn create_command(directory: &TempDir, flags: &str) -> Command {
    let create = |flags: &str| {
        let mut command = command(directory, format!("detect --model model {flags}").trim_end());
        command.envs(["XDG_CACHE_HOME", "HOME"].map(|name| (name, env!("CARGO_TARGET_TMPDIR"))));
        command
    };
    static PRIOR: Once = Once::new();
    PRIOR.call_once(|| drop(succeed(&mut create(""))));
    create(flags)
}

pub fn parse_lines(output: &str) -> Vec<Value> {
    output.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn outputs_replace_only_earlier_outputs() {
    let directory = create_directory(&[("news.txt", "They bought it.\n")]);
    for (flags, expected) in [
        ("--html news.txt", "news.txt would replace an existing file"),
        ("--save news.txt", "news.txt would replace an existing file"),
        ("--label-config news.txt", "news.txt would replace an existing file"),
        ("--save types.json --overwrite", "would replace the input types.json"),
        ("--html ./news.txt --overwrite news.txt", "would replace the input news.txt"),
        ("--html out --save ./out", "two outputs have the path"),
    ] {
        fail(&mut create_command(&directory, &format!("--types types.json {flags}")), expected);
    }
    let read = |name: &str| std::fs::read_to_string(directory.path().join(name)).unwrap();
    assert_eq!([read("news.txt"), read("types.json")], ["They bought it.\n", TYPES]);
    for _ in 0..2 {
        succeed(&mut create_command(
            &directory,
            "--types types.json --html page --save saved --label-config config",
        ));
    }
    assert!(read("config").contains(r#"<Label value="Deal:Buy"/>"#));
    succeed(&mut create_command(&directory, "--load saved --html news.txt --overwrite"));
    assert!(read("news.txt").starts_with("<!doctype html>"));
}

#[test]
fn score_matches_labels_across_spellings_and_escapes_names() {
    let types = TYPES.replace("Deal:Buy", "Deal:Buy\\u001b[2J");
    let line = r#"{"text": "They bought it.", "events": [{"type": "deal.buy\u001b[2j", "start": 5, "end": 11}]}"#;
    let directory = create_directory(&[("types.json", &types), ("in.jsonl", line)]);
    let flags = "--types types.json --given-triggers --highlight in.jsonl";
    let output = create_command(&directory, flags).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(stderr.contains("| Deal:Buy\\u{1b}[2J | 1 | 1 | 100.0 | 100.0 | 100.0 |"), "{stderr}");
    assert!(stdout.starts_with("They [bought|Deal:Buy\\u{1b}[2J "), "{stdout}");
}

#[test]
fn score_ignores_detections_in_unannotated_regions() {
    let labelled = r#"{"text": "bought", "events": [{"type": "Deal:Buy", "start": 0, "end": 6}]}"#;
    let unreviewed = r#"{"data": {"text": "bought"}, "annotations": []}"#;
    let directory = create_directory(&[("in.jsonl", &format!("{labelled}\n{unreviewed}"))]);
    let output =
        create_command(&directory, "--types types.json --threshold 0 in.jsonl").output().unwrap();
    let table = String::from_utf8(output.stderr).unwrap();
    assert!(
        table.contains("Events: 2.") && table.contains("| **All types** | 1 | 1 | 100.0"),
        "{table}"
    );
}

#[test]
fn table_rows_keep_their_fields_in_every_output_format() {
    let directory =
        create_directory(&[("in.csv", "id;date;body\n7;=1+1;It rained. They bought it.\n")]);
    let detect = |format: &str| {
        let flags = format!(
            "--types types.json --threshold 0 --text-field body --output-format {format} in.csv"
        );
        succeed(&mut create_command(&directory, &flags))
    };
    let record = &parse_lines(&detect("jsonl"))[0];
    assert_eq!([&record["id"], &record["date"]], ["7", "=1+1"]);
    let events = record["events"].as_array().unwrap();
    let bought =
        events.iter().find(|event| event["text"].as_str().unwrap().contains("bought")).unwrap();
    assert_eq!(bought["sentence"], json!({"start": 11, "end": 26}));
    let table = detect("csv");
    assert_eq!(table.matches(",'=1+1,").count(), events.len(), "{table}");
    let tasks: Value = detect("label-studio --least-certain-first").parse().unwrap();
    assert_eq!(tasks[0]["predictions"][0]["result"].as_array().unwrap().len(), events.len());
    assert_eq!(parse_lines(&detect("doccano"))[0]["label"].as_array().unwrap().len(), events.len());
}

#[test]
fn skip_invalid_covers_unreadable_records_and_invalid_triggers() {
    let with_trigger =
        |text: &str| json!({"text": text, "events": [{"start": 0, "end": text.len()}]});
    let lines = format!(
        "{{\"text\": null}}\n{}\n{}\n",
        with_trigger(&"a".repeat(3000)),
        with_trigger("bought")
    );
    let directory = create_directory(&[("in.jsonl", &lines)]);
    let flags = "--types types.json --given-triggers in.jsonl";
    fail(&mut create_command(&directory, flags), "in.jsonl, line 1: `text` must be a string");
    let output = create_command(&directory, flags).arg("--skip-invalid").output().unwrap();
    let records = parse_lines(&String::from_utf8(output.stdout).unwrap());
    assert_eq!(
        Vec::from_iter(records.iter().map(|record| record["error"].is_string())),
        [true, true, false]
    );
    assert!(
        output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("Invalid records: 2.")
    );
}

#[test]
fn each_line_is_answered_while_the_pipe_is_open() {
    let directory = create_directory(&[]);
    let mut command = create_command(&directory, "--types types.json -");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        BufReader::new(stdout).lines().try_for_each(|line| sender.send(line.unwrap()))
    });
    for text in ["They bought it.", "It rained."] {
        writeln!(stdin, "{text}").unwrap();
        // The timeout only turns a deadlock into a failure.
        let line = receiver.recv_timeout(Duration::from_secs(300)).unwrap();
        assert_eq!(parse_lines(&line)[0]["text"], text);
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}
