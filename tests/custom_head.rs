//! The outside project's head, through `oted`.

#[path = "../.ci/outside/corpora.rs"]
mod corpora;
#[path = "../.ci/outside/head.rs"]
mod head;

use std::ops::ControlFlow::{Break, Continue};

use fsl_episodes::Shape;
use fsl_heads::HeadKind;
use oted::{Config, Error, Progress, Run, Schedule, Study};
use tempfile::TempDir;

fn prepare_run() -> (TempDir, Run) {
    let directory = tempfile::tempdir().unwrap();
    let data = corpora::build_data();
    let text = corpora::join_texts(&data);
    let model = mbert_encoder::tiny::write(&directory.path().join("model"), &text, 0).unwrap();
    let defaults = Config::default();
    let schedule = Schedule {
        epochs: 3,
        steps_per_epoch: 4,
        warmup_epochs: 0,
        batch_size: 4,
        learning_rate: 0.01,
        weight_decay: 0.0,
        ..defaults.schedule
    };
    let shape = Shape { ways: 2, shots: 3, queries: 3 };
    let config = Config { width: Some(32), shape, evaluation_episodes: 20, schedule, ..defaults };
    let (out, custom_head) = (Some(directory.path().join("run")), Some(head::build_head(24)));
    (directory, Run { out, custom_head, cache: None, ..Run::new(config, data, model) })
}

#[test]
fn custom_head_trains_with_four_losses_resumes_and_evaluates() {
    let (directory, run) = prepare_run();
    let stop_after_epoch = |progress: Progress| match progress {
        Progress::Epoch { .. } => Break(()),
        _ => Continue(()),
    };
    assert!(matches!(run.execute(stop_after_epoch), Err(Error::Stopped)));
    let outcome = run.execute(|_| Continue(())).unwrap();
    let (metrics, epochs) = (&outcome.metrics, &outcome.metrics.runs[0].epochs);
    assert_eq!(metrics.config.head, HeadKind::Custom);
    assert_eq!(
        Vec::from_iter(epochs[0].losses.keys()),
        ["class", "cross", "dist", "ident", "total"]
    );
    assert!(epochs[2].losses["class"] < epochs[0].losses["class"]);
    assert!(metrics.test["test"].mean.f1 > 70.0, "chance is 33: {}", metrics.table());

    let with_output = |name: &str| Run { out: Some(directory.path().join(name)), ..run.clone() };
    assert_eq!(with_output("uninterrupted").execute(|_| Continue(())).unwrap().metrics, *metrics);
    let mut untrained = with_output("untrained");
    untrained.config.schedule.epochs = 0;
    let [before, after] = [&untrained.execute(|_| Continue(())).unwrap().model, &outcome.model]
        .map(|model| {
            model.parameters().snapshot().unwrap()["metric.weight"].to_vec2::<f32>().unwrap()
        });
    assert_ne!(before, after);

    let evaluation = Run { config: metrics.config, ..with_output("evaluation") };
    let evaluated = evaluation.evaluate_checkpoint(&outcome.folder, |_| Continue(())).unwrap();
    assert_eq!(evaluated.metrics.test, metrics.test);
    let other_head = Run { custom_head: Some(head::build_head(8)), ..run };
    assert!(matches!(other_head.execute(|_| Continue(())), Err(Error::OtherRun { .. })));
}

#[test]
fn study_compares_a_custom_head_with_oted() {
    let (_directory, mut paper) = prepare_run();
    (paper.config.schedule.epochs, paper.config.schedule.steps_per_epoch) = (1, 1);
    paper.config.evaluation_episodes = 2;
    let output_directory = paper.out.clone().unwrap();
    let tables =
        Study { best_model: paper.model.clone(), paper }.execute(|_| Continue(())).unwrap();
    let load_metrics = |name: &str| oted::Metrics::load(output_directory.join(name)).unwrap();
    assert_eq!(load_metrics("oted").config.head, HeadKind::Transport);
    for (name, label, loss_count) in
        [("custom", "Custom head", 2), ("custom-oted", "Custom head + OTED", 5)]
    {
        let metrics = load_metrics(name);
        assert_eq!(metrics.custom_head.as_deref(), Some("learned-metric-24"));
        assert_eq!(metrics.runs[0].epochs[0].losses.len(), loss_count);
        assert!(
            tables.contains(&format!("| {label} | {:.1} (", metrics.test["test"].mean.f1)),
            "{tables}"
        );
    }
}
