//! Tests on models from the hub. They download what is not cached, and so are ignored by default.

use candle_core::{Device, Tensor};
use event_corpus::{CharSpan, Offsets};
use mbert_encoder::{Encoder, Layer, MBERT, ModelFiles, Spans};
use serde::Deserialize;

use crate::common::*;

/// `data/references.json`, which `data/references.py` writes.
#[derive(Deserialize)]
struct References {
    /// Each with a span in code points.
    texts: Vec<(String, usize, usize)>,
    /// Every `stride`th coordinate is stored.
    stride: usize,
    vectors: Vec<(String, usize, Vec<Vec<f32>>)>,
}

fn check(model: &str) -> Result<ModelFiles> {
    let References { texts, stride, vectors } =
        serde_json::from_str(include_str!("../data/references.json"))?;
    let span = |(text, start, end): &(String, usize, usize)| {
        Offsets::new(text).to_bytes(CharSpan { start: *start, end: *end }).unwrap()
    };
    let request: Vec<Spans> =
        texts.iter().map(|text| Spans { text: &text.0, spans: vec![span(text)] }).collect();
    let (files, mut checked) = (ModelFiles::from_hub(model, |_| {})?, 0);
    let hashed = ModelFiles::from_folder(files.folder())?.id(Layer::Last)?;
    assert!(files.id(Layer::Last)?.matches(&hashed), "the pinned fingerprint is not {hashed:?}");
    for (_, layer, expected) in vectors.into_iter().filter(|(name, ..)| name == model) {
        let encoder = exact(&files, layer);
        let stored = Tensor::arange_step(0, encoder.width() as u32, stride as u32, &Device::Cpu)?;
        let gap = gap(
            &encoder.encode(&request)?.vectors.index_select(&stored, 1)?,
            &Tensor::new(expected, &Device::Cpu)?,
        );
        println!("{model}, layer {layer}: {gap:e} from Python's transformers");
        assert!(gap < 1e-4);
        if layer == 8 {
            hard_inputs(&encoder)?;
            hard_inputs(&Encoder::load(&files, Layer::At(layer))?)?;
        }
        if layer > 0 {
            let all: Vec<&str> = texts
                .iter()
                .map(|text| &*text.0)
                .chain(include_str!("../data/sentences.txt").lines())
                .collect();
            let cosine = lowest_int16_cosine(&files, layer, &all)?;
            println!("{model}, layer {layer}: the lowest cosine of int16 to f32 is {cosine:.7}");
            assert!(cosine > 0.999);
        }
        checked += 1;
    }
    assert_eq!(checked, 3);
    Ok(files)
}

#[test]
#[ignore = "needs a real model"]
fn real_mbert_matches_both_references() -> Result {
    let files = check(MBERT)?;
    [8, 12].into_iter().try_for_each(|layer| matches_candle(&files, layer))
}

#[test]
#[ignore = "needs 3.5 GB of real models"]
fn slow_other_encoders_match_python() -> Result {
    let models = [
        "FacebookAI/xlm-roberta-base",
        "sentence-transformers/LaBSE",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ];
    models.into_iter().try_for_each(|model| check(model).map(drop))
}
