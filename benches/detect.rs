//! The detector beside its encoder alone, on the bundled sample.

use std::collections::BTreeMap;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use event_corpus::{Document, jsonl, words};
use event_detect::{Detector, Example, LABSE, MINILM, Model, ModelFiles, TypeSpec};
use mbert_encoder::Spans;

fn sample(name: &str) -> Vec<Document> {
    jsonl::read(format!("{}/data/sample/{name}.jsonl", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
        .documents
}

/// 25 types of five examples: the sample's English ones, then Spanish ones.
fn types() -> Vec<TypeSpec> {
    let mut all: BTreeMap<_, Vec<Example>> = BTreeMap::new();
    for Document { lang, text, events, .. } in ["train.en", "dev.en", "es"].map(sample).concat() {
        for (kind, span) in events.iter().filter_map(|it| Some((it.class()?, it.span))) {
            all.entry((lang.clone(), kind.to_owned()))
                .or_default()
                .push(Example { text: text.clone(), span });
        }
    }
    let spec = |(number, ((_, name), examples)): (usize, ((_, String), Vec<Example>))| TypeSpec {
        examples: examples[..5].to_vec(),
        ..TypeSpec::new(format!("{name}.{number}"))
    };
    all.into_iter().enumerate().take(25).map(spec).collect()
}

fn all_words(text: &str) -> Spans<'_> {
    Spans { text, spans: words(text).collect() }
}

fn detect(criterion: &mut Criterion) {
    let (types, documents) = (types(), sample("unlabeled"));
    let texts: Vec<&str> = documents.iter().map(|it| &*it.text).collect();
    let request: Vec<_> = texts.iter().map(|text| all_words(text)).collect();
    let examples: Vec<_> =
        types.iter().flat_map(|it| &it.examples).map(|it| all_words(&it.text)).collect();
    for (label, name) in [("labse", LABSE), ("minilm", MINILM)] {
        let model = Model::load(&ModelFiles::from_hub(name, |_| {}).unwrap()).unwrap();
        let (detector, encoder) =
            (Detector::with_model(&model, types.clone()).unwrap(), model.encoder());
        let mut group = criterion.benchmark_group(label);
        group
            .sampling_mode(SamplingMode::Flat)
            .sample_size(10)
            .warm_up_time(Duration::from_millis(300));
        group.measurement_time(Duration::from_secs(2));
        group.bench_function("types/encode", |b| b.iter(|| encoder.encode(&examples).unwrap()));
        group.bench_function("types/build", |b| {
            b.iter(|| Detector::with_model(&model, types.clone()).unwrap())
        });
        group.bench_function("one/encode", |b| b.iter(|| encoder.encode(&request[..1]).unwrap()));
        group.bench_function("one/detect", |b| b.iter(|| detector.detect(texts[0]).unwrap()));
        group.throughput(Throughput::Elements(texts.len() as u64));
        group.bench_function("batch/encode", |b| b.iter(|| encoder.encode(&request).unwrap()));
        group.bench_function("batch/detect", |b| b.iter(|| detector.detect_all(&texts).unwrap()));
    }
}

criterion_group!(benches, detect);
criterion_main!(benches);
