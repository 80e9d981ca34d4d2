//! `zeroshot`, `amr_parse` and `amr_train`.

use std::process::Output;

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{command, fail, succeed, workplace};

pub const GRAPHS: &str = "# ::id one\n# ::snt Rebels attacked the port\n\
    (a / attack-01 :ARG0 (r / rebel) :ARG1 (p / port))\n\n\
    # ::snt They married\n(m / marry-01 :ARG1 (t / they))\n";

#[test]
fn amr_parse_takes_what_amr_train_wrote_and_the_files_of_other_parsers() {
    let folder = workplace();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let scores = succeed(&mut command(
        &folder,
        "amr_train --model model --layers 1,2 --epochs 2 --out runs/parser",
    ));
    assert!(serde_json::from_str::<Value>(&scores).unwrap()["arguments"].is_number());
    write("a.txt", "\u{FEFF}Rebels attacked.\r\n\r\nThey left. Two came (\r\n");
    let trained = "amr_parse --model model --weights runs/parser a.txt";
    let graphs = zeroshot_ee::amr::parse("out", &succeed(&mut command(&folder, trained)));
    let texts = Vec::from_iter(graphs.iter().map(|graph| graph.as_ref().unwrap().text()));
    assert_eq!(texts, ["Rebels attacked.", "", "They left. Two came ("]);
    fail(&mut command(&folder, "amr_parse --model model a.txt"), "was trained on");

    write("a.amr", "# ::snt Broken\n(b / break-01\n\n# ::snt Two died\n(d / die-01)\n");
    let Output { status, stdout, stderr } =
        command(&folder, "amr_parse --amr a.amr").output().unwrap();
    assert!(!status.success() && String::from_utf8_lossy(&stderr).contains("a.amr, line 2"));
    assert!(String::from_utf8_lossy(&stdout).contains("(d / die-01~e.1)"));
    fail(&mut command(&folder, "amr_parse a.amr"), "--amr");
}

#[test]
fn zeroshot_reads_another_parsers_graphs_and_keeps_its_filter() {
    let folder = workplace();
    let seen = r#"{"text": "Rebels attacked the port", "events": [{"type": "Raid", "start": 7, "end": 15}]}
        {"text": "They married", "events": [{"type": "OTHER", "start": 5, "end": 12}]}"#;
    let types = r#"{"types": [{"name": "Raid", "roles": ["Attacker"]}, {"name": "Wed"}]}"#;
    for (name, text) in
        [("g.amr", GRAPHS), ("seen.jsonl", seen), ("t.json", types), ("one.txt", "Hi")]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let call = |flags: &str| {
        command(
            &folder,
            &format!("zeroshot --model model --no-parser --amr g.amr --types t.json {flags}"),
        )
    };
    let trained =
        succeed(&mut call("--seen seen.jsonl --seen-amr g.amr --save-filter f.safetensors"));
    assert_eq!(trained, succeed(&mut call("--filter f.safetensors")));
    let lines: Vec<Value> =
        trained.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let raid =
        lines[0]["events"].as_array().unwrap().iter().find(|it| it["text"] == "attacked").unwrap();
    assert_eq!(
        [&lines[0]["id"], &raid["type"], &raid["arguments"][0]["text"]],
        ["one", "Raid", "Rebels"]
    );
    assert_eq!(lines[1]["events"][0]["type"], "Wed");
    fail(&mut call("one.txt"), "2 graphs for 1 texts");
    fail(&mut call("--ranker names"), "need --preset thesis");
}

#[test]
fn amr_train_replaces_a_model_only_with_overwrite() {
    let directory = workplace();
    let weights = directory.path().join("runs/parser/parser.safetensors");
    std::fs::create_dir_all(weights.parent().unwrap()).unwrap();
    std::fs::write(&weights, "trained").unwrap();
    let train = |flags: &str| {
        command(&directory, &format!("amr_train --model model --layers 1,2 --epochs 1{flags}"))
    };
    succeed(&mut train(""));
    for flags in [" --out runs/parser", " --ud treebank --propbank treebank"] {
        fail(&mut train(flags), "parser.safetensors would replace an existing file");
    }
    assert_eq!(std::fs::read(&weights).unwrap(), b"trained");
    succeed(&mut train(" --out runs/parser --overwrite"));
    assert_ne!(std::fs::read(&weights).unwrap(), b"trained");
}

/// A directory with `g.amr`, `seen.jsonl` and `t.json`, whose text and type hold escape sequences.
fn create_inputs_with_escapes() -> TempDir {
    let directory = workplace();
    let seen = r#"{"text": "They married \u001b[2J", "events": [{"type": "Wed\u001b[2J", "start": 5, "end": 12}]}"#;
    for (name, text) in [
        ("g.amr", "# ::snt They married \u{1b}[2J\n(m / marry-01 :ARG1 (t / they\u{1b}[2J))\n"),
        ("seen.jsonl", seen),
        ("t.json", r#"{"types": ["Wed\u001b[2J"]}"#),
    ] {
        std::fs::write(directory.path().join(name), text).unwrap();
    }
    directory
}

const WITH_SEEN: &str = "zeroshot --model model --no-parser --amr g.amr --types t.json --seen seen.jsonl --seen-amr g.amr";

#[test]
fn zeroshot_replaces_only_a_saved_filter() {
    let directory = create_inputs_with_escapes();
    std::fs::write(directory.path().join("news.txt"), "They married").unwrap();
    let save = |flags: &str| command(&directory, &format!("{WITH_SEEN} --save-filter {flags}"));
    fail(&mut save("news.txt"), "news.txt would replace an existing file");
    for input in ["seen.jsonl", "t.json", "g.amr", "model/config.json"] {
        fail(&mut save(&format!("{input} --overwrite")), "would replace the input");
    }
    for flags in ["filter", "filter", "news.txt --overwrite"] {
        succeed(&mut save(flags));
    }
}

#[test]
fn escape_sequences_do_not_reach_the_terminal() {
    let directory = create_inputs_with_escapes();
    for line in [&format!("{WITH_SEEN} --explain"), "amr_parse --amr g.amr"] {
        let Output { status, stdout, stderr } = command(&directory, line).output().unwrap();
        let printed = String::from_utf8([stdout, stderr].concat()).unwrap();
        assert!(status.success() && printed.contains("\\u{1b}[2J"), "{printed:?}");
        assert!(!printed.contains('\u{1b}'), "{printed:?}");
    }
}

#[test]
fn records_in_other_languages_are_rejected() {
    let directory = workplace();
    for line in ["zeroshot", "amr_parse"] {
        let line = format!("{line} --model model SAMPLE/es.jsonl");
        fail(&mut command(&directory, &line), "has `lang` \"es\", and only English");
    }
}

#[test]
fn amr_parse_reads_tables_and_documents_and_skips_invalid_records() {
    let directory = workplace();
    succeed(&mut command(&directory, "amr_train --model model --layers 1,2 --epochs 1 --out p"));
    for (name, text) in [
        ("a.csv", "id,lang,note,body\n1,en,a ::b,They left.\n2,es,,Se fueron.\n"),
        ("b.jsonl", "{\"body\": \"Two came.\"}\n{broken\n"),
        ("c.txt", "Rebels at-\ntacked the\nport."),
    ] {
        std::fs::write(directory.path().join(name), text).unwrap();
    }
    let parse = |flags: &str| -> Vec<_> {
        let line = format!("amr_parse --model model --weights p {flags}");
        let graphs = zeroshot_ee::amr::parse("out", &succeed(&mut command(&directory, &line)));
        graphs.into_iter().map(Result::unwrap).collect()
    };
    let graphs = parse("--text-field body --skip-invalid a.csv b.jsonl");
    let summary = graphs.iter().map(|graph| (graph.text(), graph.metadata("error").is_some()));
    let expected = [("They left.", false), ("", true), ("Two came.", false), ("", true)];
    assert_eq!(Vec::from_iter(summary), expected);
    let fields: Value = serde_json::from_str(graphs[0].metadata("fields").unwrap()).unwrap();
    assert_eq!(fields["note"], "a ::b");
    let [graph] = parse("--format document c.txt").try_into().unwrap();
    assert_eq!(graph.metadata("tok"), Some("Rebels attacked the port ."));
}

#[test]
fn zeroshot_copies_fields_and_skips_invalid_records() {
    let directory = workplace();
    let records = r#"{"body": "Rebels attacked the port", "views": 12345678901234567890}
        {"body": "They married", "lang": "es"}"#;
    std::fs::write(directory.path().join("in.jsonl"), records).unwrap();
    std::fs::write(directory.path().join("g.amr"), GRAPHS).unwrap();
    let line = "zeroshot --model model --no-parser --amr g.amr --threshold 0 --text-field body";
    let printed = succeed(&mut command(&directory, &format!("{line} --skip-invalid in.jsonl")));
    let lines: Vec<Value> =
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        printed.contains("\"views\":12345678901234567890") && lines[0]["events"][0].is_object()
    );
    assert!(lines[1]["error"].as_str().unwrap().contains("only English"));
    assert_eq!((lines.len(), &lines[1]["events"]), (2, &Value::Array(Vec::new())));
}
