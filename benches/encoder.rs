//! Sentences a second through all of mBERT, on the bundled sample. It downloads the model.

use std::cell::LazyCell;

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use event_corpus::{jsonl, words};
use mbert_encoder::{Encoder, Layer, MBERT, ModelFiles, Options, Precision, Spans, Tuner, Tuning};
use train_kit::{AdamW, generator};

fn model() -> ModelFiles {
    ModelFiles::from_hub(MBERT, |_| {}).unwrap()
}

fn encoder(criterion: &mut Criterion) {
    let corpus =
        jsonl::read_from("train", &include_bytes!("../data/sample/train.en.jsonl")[..]).unwrap();
    let texts = corpus.documents.iter().map(|document| &document.text);
    let request: Vec<Spans> =
        texts.map(|text| Spans { text, spans: words(text).collect() }).collect();
    let mut group = criterion.benchmark_group("encoder");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);

    // Models load only if a filter leaves their benchmark in.
    for precision in [Precision::F32, Precision::Auto] {
        let encoder = LazyCell::new(|| {
            Encoder::load(&model(), Options::new(Layer::Last, precision)).unwrap()
        });
        for sentences in [1, 64] {
            group.throughput(Throughput::Elements(sentences as u64));
            group.bench_function(BenchmarkId::new(precision.name(), sentences), |bench| {
                let encoder = &*encoder;
                bench.iter(|| encoder.encode(&request[..sentences]).unwrap());
            });
        }
    }

    let mut training = None;
    group.throughput(Throughput::Elements(32));
    group.bench_function("fine_tuning_step/32", |bench| {
        let (optimizer, tuner) = training.get_or_insert_with(|| {
            let tuner =
                Tuner::load(&model(), &Options::new(Layer::Last, Precision::F32), Tuning::top(12))
                    .unwrap();
            (AdamW::new(tuner.parameters(), 0.01), tuner)
        });
        bench.iter(|| {
            let rng = &mut generator(0, "dropout", optimizer.steps());
            let found = tuner.gradients(&request[..32], rng, |vectors| {
                anyhow::Ok((vectors.sqr()?.sum_all()?, ()))
            });
            optimizer.step(&found.unwrap().0, 1e-5).unwrap();
        });
    });
}

criterion_group!(benches, encoder);
criterion_main!(benches);
