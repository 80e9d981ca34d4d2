//! Runs on real data, against the same method in PyTorch. docs/benchmarks.md describes the data,
//! whose folder `EVENT_DATA` names.

use std::ops::ControlFlow;

use event_corpus::Corpus;
use fsl_episodes::Candidates;
use fsl_heads::HeadKind;
use mbert_encoder::{ModelFiles, Precision};
use oted::{Challenge, Config, Data, Metrics, Preset, Run, Schedule};

const LANGUAGES: [&str; 3] = ["zh", "vi", "es"];

fn data() -> Data {
    let folder = std::env::var_os("EVENT_DATA").expect("EVENT_DATA names the data's folder");
    Data::open_benchmark(folder).unwrap()
}

/// The types that have enough mentions for an episode.
fn types(corpus: &Corpus) -> Vec<String> {
    let Config { shape, several_types, .. } = Config::default();
    Candidates::new(corpus, shape, several_types)
        .unwrap()
        .pool
        .classes()
        .iter()
        .map(|class| class.name.clone())
        .collect()
}

/// Trains as many seeds as `EVENT_RUNS` says, or one, and prints the table.
fn run(preset: Preset, config: Config) -> Metrics {
    let folder = tempfile::tempdir().unwrap();
    let runs = std::env::var("EVENT_RUNS").map_or(1, |runs| runs.parse().unwrap());
    let run = Run::new(config, data(), ModelFiles::from_hub(preset.encoder(), |_| {}).unwrap());
    let challenges = vec![Challenge::Skewed];
    let run =
        Run { challenges, out: Some(folder.path().into()), seeds: (0..runs).collect(), ..run };
    let metrics = run.execute(|_| ControlFlow::Continue(())).unwrap().metrics;
    let dev: Vec<f64> = metrics.runs[0].epochs.iter().map(|epoch| epoch.dev_f1).collect();
    println!("\n{}dev by epoch: {dev:.1?}", metrics.table());
    metrics
}

/// Asserts that the mean F1 of zh, vi and es is at most one point below `published_f1`, the mean of
/// five seeds in README.md. The seeds' standard deviation is at most 0.5 in each language.
fn assert_floor(metrics: &Metrics, published_f1: f64) {
    let mean_f1 =
        LANGUAGES.map(|language| metrics.test[language].mean.f1).iter().sum::<f64>() / 3.0;
    assert!(mean_f1 >= published_f1 - 1.0, "mean F1 {mean_f1:.1}, published {published_f1}");
    assert_eq!(metrics.unconverged_count(), 0);
}

/// `reference` is PyTorch's F1 on zh, vi and es.
fn compare(preset: Preset, reference: [f64; 3], published_f1: f64) {
    let metrics = run(preset, preset.config());
    for (language, reference) in LANGUAGES.into_iter().zip(reference) {
        assert!(
            metrics.test[language].mean.f1 >= reference - 1.5,
            "{language}: PyTorch has {reference}"
        );
    }
    assert_floor(&metrics, published_f1);
}

#[test]
#[ignore = "needs real data"]
fn real_benchmark_splits_have_their_types() {
    let Data { train, dev, tests, .. } = data();
    let counts: Vec<usize> =
        [&train, &dev].into_iter().chain(&tests).map(|corpus| types(corpus).len()).collect();
    assert_eq!(counts, [55, 22, 10, 12, 60]);
}

#[test]
#[ignore = "needs real data and a real model"]
fn slow_benchmark_default_keeps_up_with_pytorch() {
    compare(Preset::Default, [88.7, 86.6, 83.3], 86.6);
}

#[test]
#[ignore = "needs real data and a real model"]
fn slow_benchmark_paper_preset_keeps_up_with_pytorch() {
    compare(Preset::Paper, [88.6, 82.3, 73.6], 82.5);
}

#[test]
#[ignore = "needs real data and a real model"]
fn slow_benchmark_best_preset_beats_prototypes_on_even_and_skewed_episodes() {
    let best = Preset::Best.config();
    let schedule = Schedule { epochs: 0, ..best.schedule };
    let prototypes = Config { head: HeadKind::Prototypical, schedule, ..best };
    let [best, ridge, prototypes] =
        [best, best.with_head(HeadKind::Ridge), prototypes].map(|config| run(Preset::Best, config));
    assert_floor(&best, 93.4);
    assert_floor(&ridge, 90.8);
    for (name, scores) in &best.test {
        assert!(scores.mean.f1 > prototypes.test[name].mean.f1, "{name}");
    }
}

#[test]
#[ignore = "needs real data and a real model; no CI script runs it"]
fn report_tuned_layers_beside_frozen_ones() {
    let base = Config::default();
    let schedule = Schedule {
        epochs: 5,
        steps_per_epoch: 20,
        warmup_epochs: 1,
        batch_size: 1,
        ..base.schedule
    };
    for tune_layers in [0, 2] {
        println!("{tune_layers} tuned layers");
        let metrics = run(
            Preset::Default,
            Config { tune_layers, precision: Some(Precision::Auto), schedule, ..base },
        );
        let epochs = &metrics.runs[0].epochs;
        assert!(epochs[4].losses["class"] < epochs[0].losses["class"]);
    }
}
