//! `oted_train` and `oted_tables`.

use std::collections::BTreeSet;

use crate::common::{SAMPLE, command, fail, json, succeed, workplace};

pub const QUICK: &str =
    "oted_train --model model --epochs 2 --steps-per-epoch 2 --episodes 10 --width 32";

#[test]
fn one_seed_gives_the_same_files_in_two_processes_on_any_number_of_threads() {
    let folder = workplace();
    for flags in ["--seed 3", "--tune-layers all --batch-size 2"] {
        let [one, two] = ["1", "2"].map(|threads| {
            let line = format!("{QUICK} {flags} --no-cache --overwrite --out {threads}");
            let table = succeed(command(&folder, &line).env("RAYON_NUM_THREADS", threads));
            assert!(["| zh ", "| ar ", "| es "].iter().all(|row| table.contains(row)), "{table}");
            ["metrics.json", "model.safetensors", "episodes/test.ar.json"]
                .map(|file| std::fs::read(folder.path().join(threads).join(file)).unwrap())
        });
        assert!(one == two, "{flags}");
    }
    succeed(&mut command(&folder, "encode --model model --tuned 1/encoder.safetensors"));
}

#[test]
fn flags_reach_the_run() {
    let folder = workplace();
    let files = "--train SAMPLE/train.en.jsonl --dev SAMPLE/dev.en.jsonl --test SAMPLE/es.jsonl --test SAMPLE/zh.jsonl --unlabeled SAMPLE/ar.jsonl";
    succeed(&mut command(
        &folder,
        &format!(
            "{QUICK} {files} --split ace --preset paper --head relation --oted-losses --dist 0 --runs 2 --out out"
        ),
    ));
    let metrics = json(folder.path().join("out/metrics.json"));
    assert!(metrics["test"]["es"]["f1"].is_f64() && metrics["test"]["zh"]["f1_interval"].is_f64());
    assert_eq!(
        (&metrics["config"]["head"], &metrics["encoder"]["layer"]),
        (&"relation".into(), &3.into())
    );
    assert_eq!(
        metrics["config"]["losses"],
        serde_json::json!({"ident": 0.1, "dist": 0.0, "cross": 0.01})
    );

    fail(&mut command(&folder, &format!("{QUICK} --out out")), "holds a run with other settings");
    fail(
        &mut command(&folder, &format!("{QUICK} --test SAMPLE/train.en.jsonl")),
        "are also training types",
    );
    fail(&mut command(&folder, &format!("{QUICK} --test missing.jsonl")), "missing.jsonl");
}

#[test]
fn oted_train_never_replaces_its_inputs() {
    let directory = workplace();
    let (weights, corpus) = ["model/model.safetensors", "run/predictions.jsonl"]
        .map(|name| directory.path().join(name))
        .into();
    succeed(&mut command(&directory, &format!("{QUICK} --out run")));
    std::fs::copy(format!("{SAMPLE}/es.jsonl"), &corpus).unwrap();
    let read_inputs = || [&weights, &corpus].map(|path| std::fs::read(path).unwrap());
    let expected = read_inputs();
    for flags in [
        "--out model",
        "--out model --overwrite",
        "--test run/predictions.jsonl --out run --overwrite",
    ] {
        fail(&mut command(&directory, &format!("{QUICK} {flags}")), "would replace the input");
    }
    fail(&mut command(&directory, &format!("{QUICK} --out run")), "would replace an existing file");
    fail(&mut command(&directory, &format!("{QUICK} --out run --seed 1")), "the seeds [0]");
    assert!(read_inputs() == expected);
}

#[test]
fn oted_train_repeats_and_gives_another_seed_its_own_default_directory() {
    let directory = workplace();
    let [first, other_seed, first_again, other_seed_again] = ["", " --seed 1", "", " --seed 1"]
        .map(|flags| succeed(&mut command(&directory, &format!("{QUICK}{flags}"))));
    assert!(first == first_again && other_seed == other_seed_again && first != other_seed);
    let runs = directory.path().join("runs").read_dir().unwrap();
    let mut seeds = Vec::from_iter(
        runs.map(|run| json(run.unwrap().path().join("metrics.json"))["best_seed"].as_u64()),
    );
    seeds.sort();
    assert_eq!(seeds, [Some(0), Some(1)]);
}

#[test]
fn oted_train_splits_one_corpus_and_evaluates_its_checkpoint() {
    let directory = workplace();
    let corpus = "--corpus SAMPLE/train.en.jsonl --dev-types justice.sue,contact.meet";
    succeed(&mut command(&directory, &format!("{QUICK} {corpus} --ways 2 --runs 2 --out run")));
    let trained = json(directory.path().join("run/metrics.json"));
    let [train, dev, test] = [0, 1, 2].map(|index| {
        BTreeSet::from_iter(trained["data"][index]["types"].as_object().unwrap().keys())
    });
    assert_eq!(Vec::from_iter(&dev), [&"Contact:Meet", &"Justice:Sue"]);
    assert!(train.len() == 8 && test.len() == 2 && train.is_disjoint(&test));

    succeed(&mut command(&directory, &format!("oted_train --checkpoint run {corpus} --out same")));
    assert_eq!(json(directory.path().join("same/metrics.json"))["test"], trained["test"]);
    let line = "oted_train --checkpoint run --test SAMPLE/es.jsonl --ways 7 --shots 1 --out new";
    assert!(succeed(&mut command(&directory, line)).contains("| es "));
    let evaluated = json(directory.path().join("new/metrics.json"));
    assert_eq!(evaluated["runs"][1]["test"]["es"]["counts"]["gold"], 10 * 7 * 5);
    let predictions = std::fs::read_to_string(directory.path().join("new/predictions.jsonl"));
    assert_eq!(predictions.unwrap().lines().count(), 10 * 8 * 5);
    fail(&mut command(&directory, "oted_train --checkpoint run --epochs 9"), "`schedule` is");
}

#[test]
fn oted_tables_takes_ways_and_shots() {
    let directory = workplace();
    let line = "oted_tables --model model --best-model model --runs 1 --epochs 1 --episodes 4 \
        --ways 2 --shots 1 --queries 2 --test SAMPLE/es.jsonl";
    let tables = succeed(&mut command(&directory, line));
    let output_directory = directory.path().join("runs/sample-tables-2-way-1-shot-2-query");
    assert_eq!(std::fs::read_to_string(output_directory.join("tables.md")).unwrap(), tables);
    for (name, label) in
        [("oted", "OTED"), ("relation", "Relation"), ("best", "`best`: joint ridge")]
    {
        let metrics = json(output_directory.join(name).join("metrics.json"));
        assert_eq!(
            metrics["config"]["shape"],
            serde_json::json!({"ways": 2, "shots": 1, "queries": 2})
        );
        let f1 = metrics["test"]["es"]["f1"].as_f64().unwrap();
        assert!(tables.contains(&format!("\n| {label} | {f1:.1} ")), "{tables}");
    }
}

#[test]
fn oted_train_reads_unlabeled_text_from_a_csv_column() {
    let directory = workplace();
    let write_file =
        |name: &str, text: &str| std::fs::write(directory.path().join(name), text).unwrap();
    write_file("news.csv", "title,body\nUno,\"Murió ayer, en Lima.\"\nDos,Se casaron hoy.\n");
    write_file("news.txt", "Murió ayer, en Lima.\nSe casaron hoy.\n");
    // The second command continues the first one's run only if it reads the same words.
    for flags in ["news.csv --text-field body", "news.txt"] {
        succeed(&mut command(&directory, &format!("{QUICK} --out run --unlabeled {flags}")));
    }
    let metrics = json(directory.path().join("run/metrics.json"));
    assert!(metrics["runs"][0]["epochs"][0]["losses"]["cross"].as_f64() > Some(0.0));
}
