//! Evaluation of a finished run without training.

use std::ops::ControlFlow::Continue;

use fsl_episodes::Shape;
use oted::{Challenge, Data, Metrics, Progress, Run};

use crate::{corpus, finish, read, read_files, setup};

#[test]
fn evaluate_checkpoint_reproduces_the_scores_of_training() {
    for tune_layers in [0, 1] {
        let (directory, mut run) = setup();
        (run.config.tune_layers, run.config.schedule.epochs) = (tune_layers, 1);
        (run.seeds, run.challenges) = (vec![3, 4], vec![Challenge::SourceSupport]);
        let (trained, run_directory) = (finish(&run).unwrap(), run.out.clone().unwrap());
        let expected_files = read_files(&run_directory);
        assert_eq!(Metrics::load(&run_directory).unwrap(), trained);

        let evaluation = Run {
            data: Data {
                tests: run.data.tests.clone(),
                dev: run.data.dev.clone(),
                ..Data::default()
            },
            out: Some(directory.path().join("evaluation")),
            ..run.clone()
        };
        let assert_no_step = |progress: Progress| {
            assert!(!matches!(progress, Progress::Step { .. }));
            Continue(())
        };
        let metrics =
            evaluation.evaluate_checkpoint(&run_directory, assert_no_step).unwrap().metrics;
        assert_eq!((&metrics.test, &metrics.runs[1].test), (&trained.test, &trained.runs[1].test));
        let predictions = read(&evaluation, "predictions.jsonl");
        assert!(
            !predictions.is_empty() && read(&run, "predictions.jsonl").starts_with(&predictions)
        );
        assert!(read_files(&run_directory) == expected_files);
    }
}

#[test]
fn evaluate_checkpoint_takes_new_corpora_ways_and_shots() {
    let (directory, mut run) = setup();
    finish(&run).unwrap();
    let run_directory = run.out.replace(directory.path().join("evaluation")).unwrap();
    let tests = vec![corpus("ar", &["elect", "move", "hire", "quit"])];
    run.data = Data { tests, ..Data::default() };
    run.config.shape = Shape { ways: 4, shots: 5, queries: 3 };
    let metrics = run.evaluate_checkpoint(&run_directory, |_| Continue(())).unwrap().metrics;
    assert_eq!(metrics.runs[0].test["ar"].counts.gold, 30 * 4 * 3);
    assert!(metrics.test["ar"].mean.f1 > 50.0, "chance is 20");
    assert_eq!(read(&run, "results.md"), metrics.to_table().as_bytes());
}

#[test]
fn evaluate_checkpoint_rejects_what_the_run_cannot_answer() {
    let (directory, mut run) = setup();
    finish(&run).unwrap();
    let run_directory = run.out.replace(directory.path().join("evaluation")).unwrap();
    type Change = fn(&mut Run);
    let cases: [(Change, &str); 7] = [
        (|run| run.config.width = Some(8), "`width` is 16 in the trained run"),
        (|run| run.seeds = vec![5], "no seed 5; its seeds are [0]"),
        (|run| run.data.tests.clear(), "test corpora must be at least 1"),
        (|run| run.data.tests[0] = corpus("es", &["die", "sue"]), "are also training types"),
        (
            |run| (run.data.dev, run.challenges) = (Default::default(), Challenge::ALL.into()),
            "development documents for source-support",
        ),
        (
            |run| {
                run.model =
                    mbert_encoder::tiny::write(&run.model.folder().with_file_name("other"), "", 1)
                        .unwrap()
            },
            "was trained on layer 2 of model",
        ),
        (
            |run| (run.out, run.overwrite) = (Some(run.model.folder().with_file_name("out")), true),
            "would replace the input",
        ),
    ];
    for (change, expected) in cases {
        let mut run = run.clone();
        change(&mut run);
        let error = run.evaluate_checkpoint(&run_directory, |_| Continue(())).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    let error = run.evaluate_checkpoint(directory.path(), |_| Continue(())).unwrap_err();
    assert!(error.to_string().contains("not the directory of a finished training run"), "{error}");
    assert!(!run.out.unwrap().exists());
}
