//! `detect --labeled`, `detect_tables` and `detect_train`.

use serde_json::{Value, json};

use crate::common::{command, fail, succeed};
use crate::detect::{create_command, create_directory, parse_lines};

const SUBJECTS: [&str; 6] = ["They", "We", "The bank", "A man", "The city", "Two of them"];

fn list_triggers(record: &Value) -> Vec<&str> {
    record["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| event["text"].as_str().unwrap())
        .collect()
}

#[test]
fn corrected_export_removes_the_corrected_mistakes() {
    let predicates = ["bought it.", "bought the story.", "took it over."];
    let lines = SUBJECTS
        .iter()
        .flat_map(|subject| predicates.map(|predicate| format!("{subject} {predicate}\n")));
    let directory = create_directory(&[("news.txt", &String::from_iter(lines))]);
    let detect = |flags: &str| succeed(&mut create_command(&directory, flags));
    let list_all = |flags: &str| {
        Vec::from_iter(
            parse_lines(&detect(flags)).iter().map(|record| list_triggers(record).join(" ")),
        )
    };
    // The low threshold keeps the first mistakes independent of the tiny model's training.
    let first_pass = "--types types.json --threshold 0.001";
    assert!(list_all(&format!("{first_pass} news.txt"))[1].contains("bought"));

    // The review deletes the wrong triggers, adds the missed one, and leaves the last task unopened.
    let mut tasks: Vec<Value> = serde_json::from_str(&detect(&format!(
        "{first_pass} --output-format label-studio news.txt"
    )))
    .unwrap();
    let reviewed_count = tasks.len() - 1;
    for task in &mut tasks[..reviewed_count] {
        let text = task["data"]["text"].as_str().unwrap();
        let trigger = ["took", "bought"]
            .into_iter()
            .find(|word| text.contains(word) && !text.contains("story"));
        let result = Vec::from_iter(trigger.map(|word| {
            let start = text.find(word).unwrap();
            json!({"type": "labels", "value": {"start": start, "end": start + word.len(), "labels": ["Deal:Buy"]}})
        }));
        task["annotations"] = json!([{"result": result}]);
    }
    std::fs::write(directory.path().join("reviewed.json"), json!(tasks).to_string()).unwrap();
    let learn = "--types types.json --labeled reviewed.json --target-precision 0.99 --save saved --html page.html";
    let messages =
        String::from_utf8(create_command(&directory, learn).output().unwrap().stderr).unwrap();
    assert!(
        messages.contains("Learned from 17 passages") && messages.contains("0.99 is out of reach"),
        "{messages}"
    );
    assert!(messages.contains("| Deal:Buy | 11 | "), "{messages}");
    assert!(
        std::fs::read_to_string(directory.path().join("page.html")).unwrap().contains("<polyline")
    );

    let expected = ["bought", "", "took"].repeat(SUBJECTS.len());
    assert_eq!(list_all("--load saved --threshold 0.4 news.txt"), expected);
    assert_eq!(list_all("--labeled reviewed.json news.txt"), expected);
    fail(
        &mut create_command(&directory, "--types types.json --target-precision 0.9"),
        "needs --labeled",
    );
    fail(
        &mut create_command(&directory, "--labeled reviewed.json --target-precision 90"),
        "from 0 to 1",
    );
    fail(
        &mut create_command(&directory, "--labeled reviewed.json --save reviewed.json"),
        "would replace the input",
    );
}

#[test]
fn detect_tables_scores_a_corpus_and_plots_its_curve() {
    let lines = (0..40).map(|number| {
        let text = format!("They bought {number} of them.");
        format!("{}\n", json!({"text": text, "events": [{"type": "Buy", "start": 5, "end": 11}]}))
    });
    let directory = create_directory(&[("corpus.jsonl", &String::from_iter(lines))]);
    let detect = create_command(&directory, "");
    let mut tables =
        command(&directory, "detect_tables --model model --plot curve.svg corpus.jsonl");
    let table =
        succeed(tables.envs(detect.get_envs().filter_map(|(name, value)| Some((name, value?)))));
    for row in ["20 labelled sentences", "Look-up of all their triggers"] {
        assert!(table.contains(&format!("| {row} | 100.0 | **100.0** |")), "{table}");
    }
    assert!(
        std::fs::read_to_string(directory.path().join("curve.svg")).unwrap().contains(">100.0<")
    );
}

#[test]
fn detect_train_keeps_earlier_weights() {
    let directory = create_directory(&[]);
    let path = directory.path().join("runs/prior/prior.safetensors");
    succeed(&mut command(&directory, "detect_train --model model --layer 1"));
    let weights = std::fs::read(&path).unwrap();
    let format = train_kit::Format { name: "event-detect-prior", version: 2 };
    assert_eq!(format.load::<()>(&path).unwrap().encoder.layer, 1);
    fail(&mut command(&directory, "detect_train --model model"), "pass --overwrite");
    fail(
        &mut command(&directory, "detect_train --model model --overwrite --corpora absent"),
        "maven.en.jsonl.gz",
    );
    assert!(std::fs::read(&path).unwrap() == weights);
}

#[test]
#[ignore = "downloads LaBSE"]
fn real_detect_adds_arguments() {
    let types = r#"[{"name": "Attack", "roles": ["Attacker", "Target"]}]"#;
    let directory =
        create_directory(&[("types.json", types), ("in.txt", "Rebels attacked the port.")]);
    let mut detect = command(&directory, "detect --types types.json --arguments in.txt");
    let records =
        parse_lines(&succeed(detect.env_remove("HF_HUB_CACHE").env_remove("HF_HUB_OFFLINE")));
    let arguments = records[0]["events"][0]["arguments"].as_array().unwrap().iter();
    let arguments =
        Vec::from_iter(arguments.map(|argument| [&argument["role"], &argument["text"]]));
    assert_eq!(arguments, [["Attacker", "Rebels"], ["Target", "the port"]]);
}
