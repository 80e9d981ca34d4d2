//! Floors for the detector's figures on real text. docs/benchmarks.md describes the protocol and the
//! data, whose directory `EVENT_DATA` names.

use std::path::PathBuf;

use event_corpus::jsonl;
use event_detect::benchmark::Benchmark;
use event_detect::{LABSE, MINILM, Model, ModelFiles, Result};

fn load_model(name: &str) -> Result<Model> {
    Model::load(&ModelFiles::locate(name, |_| {})?)
}

fn load_benchmark(name: &str) -> Result<Benchmark> {
    let directory = std::env::var_os("EVENT_DATA").expect("EVENT_DATA names the data's directory");
    Ok(Benchmark::new(jsonl::read(PathBuf::from(directory).join(format!("jsonl/{name}.jsonl")))?))
}

#[test]
#[ignore = "needs real data and a real model"]
fn real_benchmark_examples_and_labels_improve_on_names() -> Result<()> {
    let (model, benchmark) = (load_model(MINILM)?, load_benchmark("geneva-val.en")?);
    let [names, examples] =
        [benchmark.score_examples(&model, 0, 0)?, benchmark.score_examples(&model, 5, 0)?];
    let labeled = benchmark.score_labeled(&model, 2000)?;
    println!("names {names:.1}, examples {examples:.1}, labels {labeled:.1}");
    assert!(names > 55.0 && examples > 66.0 && labeled > 75.0);
    Ok(())
}

#[test]
#[ignore = "needs real data and a real model"]
fn slow_benchmark_default_detector_holds_its_figures() -> Result<()> {
    let results = load_benchmark("geneva-test.en")?.run(&load_model(LABSE)?)?;
    println!("{results:.1?}");
    assert!(
        results.typing > 71.0
            && results.curve[0] > 62.0
            && results.examples > 69.5
            && results.curve[4] > 77.0
    );
    Ok(())
}
