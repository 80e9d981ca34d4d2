//! A user's program: it trains OTED and a head of its own on its own corpus, and detects events
//! through the result.

mod corpora;
mod head;

use std::error::Error;
use std::ops::ControlFlow;

use event_detect::{Detector, Model, Options, TypeSpec};
use fsl_episodes::Shape;
use oted::{Config, Data, Run, Schedule};

fn main() -> Result<(), Box<dyn Error>> {
    let data = corpora::build_data();
    // Random weights, which tell words apart by their spelling and need no download.
    let files = mbert_encoder::tiny::write("encoder".as_ref(), &corpora::join_texts(&data), 0)?;

    let defaults = Config::default();
    let config = Config {
        shape: Shape { ways: 2, shots: 3, queries: 3 },
        evaluation_episodes: 50,
        schedule: Schedule { epochs: 3, warmup_epochs: 1, ..defaults.schedule },
        ..defaults
    };
    let run =
        Run { cache: None, ..Run::new(config, Data { unlabeled: None, ..data.clone() }, files) };
    let outcome = run.execute(|_| ControlFlow::Continue(()))?;
    println!("{}", outcome.metrics.table());
    assert!(outcome.metrics.test["test"].mean.f1 > 70.0, "chance is 33");

    let custom_run = Run { custom_head: Some(head::build_head(32)), data, ..run.clone() };
    let custom = custom_run.execute(|_| ControlFlow::Continue(()))?;
    let losses = &custom.metrics.runs[0].epochs[0].losses;
    println!("{losses:?}\n{}", custom.metrics.table());
    assert!(["class", "ident", "dist", "cross"].iter().all(|&name| losses[name] > 0.0));
    let one_shot = Config { shape: Shape { shots: 1, ..config.shape }, ..custom.metrics.config };
    let evaluation = Run { config: one_shot, ..custom_run };
    let evaluated = evaluation.evaluate_checkpoint(custom.folder, |_| ControlFlow::Continue(()))?;
    println!("{}", evaluated.metrics.to_table());
    assert!(evaluated.metrics.test["test"].mean.f1 > 60.0, "chance is 33");

    let options = Options { checkpoint: Some(outcome.folder), cache: None, ..Options::default() };
    let model = Model::load_with(&run.model, &options, |_, _| {})?;
    let types = [
        TypeSpec::new("Recall").with_examples(["Acme [recalled] it.", "We [recalled] two."])?,
        TypeSpec::new("Lawsuit").with_examples(["Norton [sued] them.", "Her shop [sued] one."])?,
    ];
    let text = "The mill recalled one more, and a small bank sued it.";
    let found = Detector::with_model(&model, types)?.detect(text)?;
    let found = Vec::from_iter(found.iter().map(|it| (&*it.kind, &text[it.span.range()])));
    println!("{found:?}");
    assert_eq!(found, [("Recall", "recalled"), ("Lawsuit", "sued")]);
    Ok(())
}
