//! Fine-tuning, on the model and the gradients that `data/gradients.py` stores.

use std::collections::BTreeMap;

use candle_core::{Device, Tensor};
use mbert_encoder::{
    Backend, Encoder, Error, Layer, ModelFiles, Options, Precision, Spans, Tuner, Tuning,
};
use train_kit::{AdamW, generator};

use crate::common::*;

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data");
const NATIVE: Backend = Backend::Cpu(Precision::F32);

fn files() -> ModelFiles {
    ModelFiles::from_folder(format!("{DATA}/tiny-bert")).unwrap()
}

fn request(copies: usize) -> Vec<Spans<'static>> {
    let texts: [(_, &[_]); 3] = [
        ("rebels attacked the port .", &[(7, 15), (16, 24), (20, 24)]),
        ("prices were stable", &[(12, 18)]),
        (
            "the port were attacked . the port were attacked . the port were attacked . ",
            &[(0, 3), (30, 60)],
        ),
    ];
    let texts = texts.map(|(text, spans)| Spans {
        text,
        spans: spans.iter().map(|&(start, end)| (start..end).into()).collect(),
    });
    texts.into_iter().cycle().take(3 * copies).collect()
}

fn tuner(backend: Backend, tuning: Tuning) -> Tuner {
    Tuner::load(&files(), &Options { layer: Layer::Last, backend }, tuning).unwrap()
}

/// The mean over the copies of the request of the sum of the sines of its vectors.
fn loss(vectors: &Tensor) -> mbert_encoder::Result<(Tensor, f32)> {
    let loss = (vectors.sin()?.sum_all()? * (6.0 / vectors.dim(0)? as f64))?;
    Ok((loss.clone(), loss.to_scalar()?))
}

fn gradients(tuner: &mut Tuner, copies: usize, seed: u64) -> BTreeMap<String, Tensor> {
    let (store, _) = tuner.gradients(&request(copies), &mut generator(seed, "", 0), loss).unwrap();
    tuner
        .parameters()
        .iter()
        .map(|(name, var)| (name.to_owned(), store.get(var).unwrap().copy().unwrap()))
        .collect()
}

fn worst(a: &BTreeMap<String, Tensor>, b: &BTreeMap<String, Tensor>) -> f32 {
    a.iter().map(|(name, tensor)| gap(tensor, &b[name])).fold(0.0, f32::max)
}

#[test]
fn gradients_match_pytorch_on_both_backends_for_any_depth_and_batching() -> Result {
    let stored = candle_core::safetensors::load(
        format!("{DATA}/tiny-bert/gradients.safetensors"),
        &Device::Cpu,
    )?;
    let expected = |name: &str| match name.contains("qkv") {
        true => Tensor::cat(
            &["query", "key", "value"].map(|part| &stored[&name.replace("qkv", part)]),
            0,
        )
        .unwrap(),
        false => stored[name].clone(),
    };
    for backend in [NATIVE, Backend::Candle(Device::Cpu)] {
        // A hundred copies make four batches.
        for (layers, copies) in [(1, 1), (2, 100), (3, 1), (usize::MAX, 100)] {
            let found = gradients(
                &mut tuner(backend.clone(), Tuning { dropout: Some(0.0), ..Tuning::top(layers) }),
                copies,
                0,
            );
            assert_eq!(found.len(), 12 * layers.min(3));
            let gap =
                worst(&found, &found.keys().map(|name| (name.clone(), expected(name))).collect());
            println!("{backend:?}, {layers} layers: {gap:e} from PyTorch");
            assert!(gap < 1e-4);
        }
    }
    Ok(())
}

#[test]
fn dropout_is_real_seeded_and_differentiated() {
    let mut native = tuner(NATIVE, Tuning::top(3));
    let found = gradients(&mut native, 40, 1);
    assert!(worst(&found, &gradients(&mut native, 40, 2)) > 1e-2);
    assert_eq!(worst(&found, &gradients(&mut native, 40, 1)), 0.0);
    // candle's autograd, under the same masks.
    assert!(
        worst(&found, &gradients(&mut tuner(Backend::Candle(Device::Cpu), Tuning::top(3)), 40, 1))
            < 1e-4
    );
}

#[test]
fn memory_limits_change_no_gradient() {
    let mut ample = tuner(NATIVE, Tuning::top(2));
    let (cold, cached) = (gradients(&mut ample, 100, 1), gradients(&mut ample, 100, 1));
    assert_eq!(worst(&cold, &cached), 0.0);
    for bytes in [0, 1_000_000] {
        let tight = Tuning { activation_bytes: bytes, cache_bytes: bytes / 1000, ..Tuning::top(2) };
        assert_eq!(worst(&cold, &gradients(&mut tuner(NATIVE, tight), 100, 1)), 0.0);
    }
}

#[test]
fn steps_change_the_tuned_layers_alone_and_their_file_restores_them() -> Result {
    let (folder, base) = (tempfile::tempdir()?, files().id(Layer::Last)?);
    let (path, mut tuner) =
        (folder.path().join("tuned.safetensors"), tuner(NATIVE, Tuning::top(2)));
    let (before, mut optimizer) =
        (tuner.parameters().snapshot()?, AdamW::new(tuner.parameters(), 0.0));
    let start = loss(&tuner.encode(&request(1))?)?.1;
    for step in 0..10 {
        let (gradients, _) = tuner.gradients(&request(1), &mut generator(0, "", step), loss)?;
        optimizer.step(&gradients, 0.01)?;
        assert!(tuner.parameters().iter().all(|(name, var)| gap(var, &before[name]) > 0.0));
    }
    let trained = tuner.encode(&request(1))?;
    assert!(loss(&trained)?.1 < start - 1.0);

    tuner.save(&path, &base)?;
    let tuned = files().with_tuned(&path)?;
    let at = |files: &ModelFiles, layer| exact(files, layer).encode(&request(1)).unwrap().vectors;
    assert!(
        gap(&at(&tuned, 3), &trained) < 1e-5
            && gap(&tuner.encoder().encode(&request(1))?.vectors, &trained) < 1e-5
    );
    assert_eq!(gap(&at(&tuned, 1), &at(&files(), 1)), 0.0);
    assert!(!tuned.id(Layer::Last)?.matches(&base));
    let other = mbert_encoder::tiny::write(folder.path(), "", 0)?;
    assert!(
        other
            .with_tuned(&path)
            .unwrap_err()
            .to_string()
            .contains("was trained on layer 3 of tiny-bert")
    );
    Ok(())
}

#[test]
fn tuned_layers_of_version_1_open() -> Result {
    // The stored layer is the model's top one with 1 added to its last bias.
    let tuned = Encoder::load(
        &files().with_tuned(format!("{DATA}/tuned-v1.safetensors"))?,
        Options::new(Layer::Last, Precision::F32),
    )?;
    assert!(
        gap(
            &tuned.encode(&request(1))?.vectors,
            &(exact(&files(), 3).encode(&request(1))?.vectors + 1.0)?
        ) < 1e-5
    );
    Ok(())
}

#[test]
fn nothing_to_tune_and_an_unrelated_loss_are_errors() {
    assert!(matches!(
        Tuner::load(&files(), &Layer::At(0).into(), Tuning::top(1)),
        Err(Error::NothingToTune)
    ));
    let detached =
        tuner(NATIVE, Tuning::top(1))
            .gradients(&request(1), &mut generator(0, "", 0), |vectors| loss(&vectors.detach()));
    assert!(matches!(detached, Err(Error::UnusedVectors)));
}
