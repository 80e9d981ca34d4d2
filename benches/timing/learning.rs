//! Episodes, training, optimal transport, encoding and detection.

use std::cell::LazyCell;
use std::ops::ControlFlow;

use anyhow::{Ok, Result, ensure};
use candle_core::{Device, Tensor};
use event_corpus::{Corpus, Document};
use event_detect::{Detector, LearningOptions, Model, Options};
use fsl_episodes::{Candidates, EpisodeList, SeveralTypes, Shape};
use mbert_encoder::{Encoder, Layer, Spans};
use ot_sinkhorn::{Epsilon, Metric, Problem, Sinkhorn, pairwise};
use oted::{Config, Data, Run, Schedule};
use rand::RngExt;
use train_kit::generator;

use crate::inputs::{self, Form, Place, corpus};
use crate::table::{Table, Time, time};

const FORMS: [Form; 3] = [Form::Lines, Form::OneDocument, Form::OneSentence];

pub fn rows(table: &mut Table, place: &Place) -> Result<()> {
    episodes(table, place)?;
    runs(table, place)?;
    transport(table)?;
    let encoder = Encoder::load(&place.model, Layer::Last)?;
    for form in FORMS {
        table.row(&form.name("Encode"), 500, "sentences", &|n| {
            let documents = form.documents(n);
            time(|| encoder.encode(&Vec::from_iter(documents.iter().map(triggers))))
        })?;
    }
    detection(table, place)
}

fn triggers(document: &Document) -> Spans<'_> {
    Spans { text: &document.text, spans: document.events.iter().map(|event| event.span).collect() }
}

fn episodes(table: &mut Table, place: &Place) -> Result<()> {
    let candidates = |it: &Corpus| Candidates::new(it, Shape::default(), SeveralTypes::LeaveOut);
    for (job, few) in [
        ("Find the candidates of episodes", false),
        ("Find the candidates of episodes, four documents", true),
    ] {
        table.row(job, 2000, "sentences", &|n| {
            let all = inputs::sentences(n, 0..20);
            let documents = all.chunks(if few { n / 4 } else { 1 }).map(inputs::document).collect();
            let corpus = Corpus { documents, ..Corpus::default() };
            time(|| candidates(&corpus))
        })?;
    }
    let sample = |it: &Candidates, n| EpisodeList::sample(it, n, &mut generator(0, "episodes", 0));
    table.row("Sample episodes", 500, "episodes", &|n| {
        let candidates = candidates(&corpus(2000, 0..20))?;
        time(|| sample(&candidates, n))
    })?;
    table.row("Sample 500 episodes, many types", 100, "types", &|n| {
        let candidates = candidates(&corpus(20 * n, 0..n))?;
        time(|| sample(&candidates, 500))
    })?;
    table.row("Save and load episodes", 500, "episodes", &|n| {
        let (corpus, path) = (corpus(2000, 0..20), place.path("episodes.json"));
        let list = sample(&candidates(&corpus)?, n)?;
        time(|| list.save(&path, &corpus).and_then(|()| EpisodeList::load(&path, &corpus)))
    })
}

fn runs(table: &mut Table, place: &Place) -> Result<()> {
    let run = |sentences, steps: usize, evaluation_episodes, ways| -> Result<Time> {
        let [train, dev, test] = [0, 100, 200].map(|from| corpus(sentences, from..from + 2 * ways));
        let data = Data { train, dev, unlabeled: Some(test.clone()), tests: vec![test] };
        let usual = Config::default();
        let schedule = Schedule { epochs: 1, steps_per_epoch: steps as u64, ..usual.schedule };
        let shape = Shape { ways, ..usual.shape };
        let config = Config { evaluation_episodes, schedule, shape, width: Some(64), ..usual };
        let (out, new) = (Some(place.path("run")), Run::new(config, data, place.model.clone()));
        let run = Run { out, overwrite: true, cache: None, ..new };
        time(|| run.execute(|_| ControlFlow::Continue(())))
    };
    table.row("`oted::Run`, training", 20, "steps", &|n| run(120, n, 1, 5))?;
    table.row("`oted::Run`, evaluation", 500, "episodes", &|n| run(120, 1, n, 5))?;
    table.row_at("`oted::Run`, corpora", [120, 1000], "sentences", 10.0, &|n| run(n, 1, 1, 5))?;
    table.row_at("`oted::Run`, wide episodes", [2, 5], "ways", 100.0, &|n| run(24 * n, 4, 20, n))
}

/// `[batch, n, 8]`
pub fn points(batch: usize, n: usize, seed: u64) -> Result<Tensor> {
    let values = generator(seed, "points", 0).random_iter::<f32>().take(batch * n * 8);
    Ok(Tensor::from_vec(values.collect(), (batch, n, 8), &Device::Cpu)?)
}

fn transport(table: &mut Table) -> Result<()> {
    let solver = Sinkhorn::new(Epsilon::Absolute(0.05));
    let solve = |batch, n| -> Result<Time> {
        let cost = pairwise(&points(batch, n, 0)?, &points(batch, n, 1)?, Metric::Euclidean)?;
        time(|| {
            let solution = solver.solve(&Problem::new(&cost)?)?;
            ensure!(solution.converged());
            Ok(solution.plan_gradients(&cost)?)
        })
    };
    table.row("Sinkhorn with gradients, 30 points", 160, "problems", &|n| solve(n, 30))?;
    table.row_at("Sinkhorn with gradients", [20, 200], "points", 100.0, &|n| solve(1, n))?;
    table.row_at("Sinkhorn divergence", [20, 200], "points", 100.0, &|n| {
        let (x, y) = (points(1, n, 0)?, points(1, n, 1)?);
        time(|| solver.divergence(&Problem::between(&x, &y, Metric::SquaredEuclidean)?))
    })
}

fn detection(table: &mut Table, place: &Place) -> Result<()> {
    // The examples find the prior here too.
    let options = Options { cache: Some(place.path("event-detect")), ..Options::default() };
    let model = LazyCell::new(|| Model::load_with(&place.model, &options, |_, _| {}).unwrap());
    let detect = |types, examples, texts: Vec<String>| -> Result<Time> {
        let detector = Detector::with_model(&model, inputs::types(types, examples))?;
        time(|| detector.detect_all(&texts))
    };
    for form in FORMS {
        table.row(&form.name("Detect"), 200, "sentences", &|n| detect(20, 5, form.texts(n)))?;
    }
    table.row("Detect, many types", 100, "types", &|n| detect(n, 5, Form::Lines.texts(50)))?;
    table.row("Detect, many examples", 50, "a type", &|n| detect(10, n, Form::Lines.texts(50)))?;
    table.row("Type given triggers, one document", 200, "triggers", &|n| {
        let detector = Detector::with_model(&model, inputs::types(20, 5))?;
        let document = Form::OneDocument.documents(n).remove(0);
        time(|| detector.classify(&document.text, &triggers(&document).spans))
    })?;
    table.row("Learn from labels", 200, "sentences", &|n| {
        let (detector, documents) = (Detector::with_model(&model, [])?, Form::Lines.documents(n));
        let options = LearningOptions { add_types: true, ..LearningOptions::default() };
        time(|| detector.clone().learn_with(&documents, &options, |_, _| {}))
    })?;
    let build = |types, examples| -> Result<Time> {
        let (model, types) = (&*model, inputs::types(types, examples));
        time(|| Detector::with_model(model, types.clone()))
    };
    table.row("Make a detector, many types", 100, "types", &|n| build(n, 5))?;
    table.row("Make a detector, many examples", 50, "a type", &|n| build(10, n))
}
