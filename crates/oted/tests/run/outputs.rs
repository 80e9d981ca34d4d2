//! What a run writes and prints, and which files it may replace.

use std::ops::ControlFlow::Continue;

use event_corpus::{Document, Event};
use mbert_encoder::tiny;
use oted::{Challenge, Error, Progress, Run, Study};
use serde_json::Value;

use crate::{corpus, finish, read, read_files, setup};

#[test]
fn execute_never_replaces_an_input() {
    let (directory, run) = setup();
    let output_directory = finish(&run).map(|_| run.out.clone().unwrap()).unwrap();
    let with_input = |name: &str| Run { inputs: vec![output_directory.join(name)], ..run.clone() };
    let nested = Some(directory.path().join("cache/new/run"));
    let mut cases = vec![
        Run { out: Some(run.model.folder().join("../model")), ..run.clone() },
        Run { replay: Some(output_directory.join("episodes")), ..run.clone() },
        Run { inputs: vec![directory.path().join("cache")], out: nested, ..run.clone() },
    ];
    let outputs = read_files(&output_directory).into_keys().filter(|name| name != ".lock");
    cases.extend(outputs.map(|name| with_input(name.to_str().unwrap())));
    assert_eq!(cases.len(), 3 + 11);
    let expected = read_files(directory.path());
    for (case, overwrite) in cases.iter().flat_map(|case| [(case, false), (case, true)]) {
        let message = finish(&Run { overwrite, ..case.clone() }).unwrap_err().to_string();
        assert!(message.contains("the input") && !message.contains("overwrite"), "{message}");
        assert!(read_files(directory.path()) == expected, "{message}");
    }
}

#[test]
fn execute_never_replaces_the_tuned_layers_that_it_reads() {
    let (_directory, mut run) = setup();
    (run.config.tune_layers, run.config.schedule.epochs) = (1, 1);
    let outcome = run.execute(|_| Continue(())).unwrap();
    let expected = read_files(&outcome.folder);
    let error = finish(&Run { model: outcome.encoder, overwrite: true, ..run }).unwrap_err();
    assert!(error.to_string().contains("would replace the input"), "{error}");
    assert!(read_files(&outcome.folder) == expected);
}

#[test]
fn overwrite_keeps_files_in_a_directory_without_a_run() {
    let (directory, run) = setup();
    let (other_model, notes) = (directory.path().join("other"), directory.path().join("notes"));
    tiny::write(&other_model, "", 1).unwrap();
    std::fs::create_dir_all(notes.join("episodes")).unwrap();
    std::fs::write(notes.join("episodes/dev.json"), "{}").unwrap();
    let expected = read_files(directory.path());
    for out in [other_model, notes] {
        let result = finish(&Run { out: Some(out), overwrite: true, ..run.clone() });
        assert!(matches!(result, Err(Error::ForeignFile { .. })), "{result:?}");
    }
    assert!(read_files(directory.path()) == expected);
}

#[test]
fn execute_keeps_the_scores_of_other_seeds_and_challenges() {
    let (_directory, run) = setup();
    let first = finish(&Run { challenges: vec![Challenge::Skewed], ..run.clone() }).unwrap();
    let expected = read_files(run.out.as_ref().unwrap());
    let other_seed = Run { seeds: vec![1], ..run.clone() };
    assert!(matches!(finish(&other_seed), Err(Error::OtherSeeds { seeds, .. }) if seeds == [0]));
    assert_eq!(finish(&run).unwrap(), first);
    assert!(read_files(run.out.as_ref().unwrap()) == expected);

    assert_eq!(finish(&Run { seeds: vec![0, 1], ..run.clone() }).unwrap().runs[0], first.runs[0]);
    assert!(matches!(finish(&run), Err(Error::OtherSeeds { seeds, .. }) if seeds == [1]));
    let replaced = finish(&Run { overwrite: true, ..other_seed }).unwrap();
    assert_eq!((replaced.seeds(), replaced.test.len()), (vec![1], 2));
}

#[test]
fn study_rejects_an_unrelated_tables_file_before_training() {
    let (_directory, mut paper) = setup();
    let output_directory = paper.out.clone().unwrap();
    std::fs::create_dir(&output_directory).unwrap();
    std::fs::write(output_directory.join("tables.md"), "# My tables").unwrap();
    for (is_input, expected) in [(false, "an existing file"), (true, "would replace the input")] {
        paper.inputs.extend(is_input.then(|| output_directory.join("tables.md")));
        paper.overwrite = is_input;
        let study = Study { best_model: paper.model.clone(), paper: paper.clone() };
        let message = study.execute(|_| Continue(())).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
        assert_eq!(Vec::from_iter(read_files(&output_directory).into_values()), [b"# My tables"]);
    }
}

#[test]
fn partly_zeroed_cache_files_are_encoded_again() {
    let (_directory, run) = setup();
    let (expected, cache) = (finish(&run).unwrap(), run.cache.clone().unwrap());
    let expected_files = read_files(&cache);
    for (name, mut bytes) in expected_files.clone() {
        let middle = bytes.len() / 2;
        bytes[middle..middle + 512].fill(0);
        std::fs::write(cache.join(name), bytes).unwrap();
    }
    assert_eq!(finish(&Run { overwrite: true, ..run }).unwrap(), expected);
    assert!(read_files(&cache) == expected_files);
}

#[test]
fn predictions_have_their_sentences_and_add_up_to_the_scores() {
    let (_directory, mut run) = setup();
    let mut joined = Document { id: Some("article".into()), ..Document::default() };
    for document in std::mem::take(&mut run.data.tests[0].documents) {
        joined.text += "Él ";
        let (offset, event) = (joined.text.len(), &document.events[0]);
        let span = event.span.start + offset..event.span.end + offset;
        joined.events.push(Event::new(event.class().unwrap(), span));
        joined.text += &format!("{} fin! ", document.text);
    }
    (run.data.tests[0].documents, run.seeds) = (vec![joined], vec![3, 4]);
    run.config.shape.shots = 2;
    let metrics = finish(&run).unwrap();
    let best = metrics.runs.iter().find(|run| run.seed == metrics.best_seed).unwrap();
    let text = String::from_utf8(read(&run, "predictions.jsonl")).unwrap();
    let records =
        Vec::from_iter(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert_eq!(records.len(), 3 * 30 * 6);
    for (name, scores) in [("es", &best.test["es"]), ("(dev)", &best.dev)] {
        let events = records
            .iter()
            .filter(|record| record["test_set"] == name && record["predicted"].is_string());
        let correct_count =
            events.clone().filter(|record| record["gold"] == record["predicted"]).count();
        assert_eq!(
            [events.count() as u64, correct_count as u64],
            [scores.counts.predicted, scores.counts.correct]
        );
    }
    for record in records.iter().filter(|record| record["test_set"] == "es") {
        let [sentence, word] = ["sentence", "word"].map(|key| record[key].as_str().unwrap());
        let [start, end] = ["start", "end"].map(|key| record[key].as_u64().unwrap() as usize);
        assert_eq!(String::from_iter(sentence.chars().take(end).skip(start)), word);
        assert!(sentence.starts_with("Él") && sentence.split(' ').count() == 6, "{sentence}");
        assert!(record["gold"].as_str().is_none_or(|gold| word.starts_with(gold)));
        assert!((0.33..=1.0).contains(&record["probability"].as_f64().unwrap()));
        assert!(record["id"] == "article" && record["seed"] == metrics.best_seed);
    }
}

#[test]
fn table_and_report_warn_of_unconverged_solves() {
    let (_directory, mut run) = setup();
    (run.config.schedule.epochs, run.config.evaluation_episodes, run.overwrite) = (1, 2, true);
    for (tolerance, is_converged) in [(1e-4, true), (1e-30, false)] {
        run.config.transport.tolerance = tolerance;
        let metrics = finish(&run).unwrap();
        assert_eq!(metrics.unconverged_count() == 0, is_converged);
        let warning =
            format!("{} transport problems did not converge", metrics.unconverged_count());
        for file in ["results.md", "report.html"] {
            let text = String::from_utf8(read(&run, file)).unwrap();
            assert_eq!(text.contains(&warning), !is_converged, "{file}");
        }
    }
}

#[test]
fn summaries_tables_and_errors_escape_control_characters() {
    let (_directory, mut run) = setup();
    run.data.tests[0] = corpus("es\u{1b}[2J", &["die", "pay", "rare"]);
    run.data.tests[0].documents.truncate(17);
    run.data.tests[0].documents[16].events[0].kind = Some("rare\u{1b}[31m".into());
    let mut printed = String::new();
    let collect_summaries = |progress: Progress| {
        if let Progress::Split(summary) = progress {
            printed += &summary.to_string();
        }
        Continue(())
    };
    let table = run.execute(collect_summaries).unwrap().metrics.table();
    assert!(printed.contains(r"rare\u{1b}[31m (1)"), "{printed}");
    run.data.tests[0].documents.clear();
    for text in [printed, table, finish(&run).unwrap_err().to_string()] {
        assert!(!text.contains('\u{1b}') && text.contains(r"es\u{1b}[2J"), "{text:?}");
    }
}
