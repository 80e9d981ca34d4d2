//! Layers and the optimiser against candle's own, and checkpoints.

use candle_core::{DType, Device, Tensor, Var};
use candle_nn::Optimizer;
use train_kit::{
    Activation, AdamW, Dense, EncoderId, Error, Format, Parameters, Pass, Precision, Product,
    Result, dropout, generator, warm_up,
};

const FORMAT: Format = Format { name: "test", version: 1 };

fn encoder(layer: usize) -> EncoderId {
    EncoderId { model: "tiny".into(), revision: None, fingerprint: "abc".into(), layer }
}

fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.flatten_all().unwrap().to_dtype(DType::F64).unwrap().to_vec1().unwrap()
}

fn gap(a: &Tensor, b: &Tensor) -> f64 {
    assert_eq!(a.dims(), b.dims());
    values(a).iter().zip(values(b)).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

/// A layer, and a loss on fixed inputs that are parameters too.
fn model(dtype: DType, activation: Activation) -> Result<(Parameters, impl Fn() -> Tensor)> {
    let mut parameters = Parameters::new(1, dtype, &Device::Cpu);
    let (layer, x) =
        (parameters.dense("layer", 9, 21, activation)?, parameters.uniform("x", &[2, 9, 5], 2.0)?);
    Ok((parameters, move || {
        (layer.forward(&x.t().unwrap()).unwrap() - 0.3).unwrap().sqr().unwrap().mean_all().unwrap()
    }))
}

#[test]
fn the_fused_layer_matches_candles_ops_in_value_and_gradient() -> Result<()> {
    for activation in [Activation::None, Activation::Relu, Activation::Tanh] {
        let ((fused, fused_loss), (plain, plain_loss)) =
            (model(DType::F32, activation)?, model(DType::F64, activation)?);
        assert!(gap(&fused_loss(), &plain_loss()) < 1e-6);
        let (found, expected) = (fused_loss().backward()?, plain_loss().backward()?);
        for ((name, fused), (_, plain)) in fused.iter().zip(plain.iter()) {
            assert!(
                gap(found.get(fused).unwrap(), expected.get(plain).unwrap()) < 1e-7,
                "{activation:?} {name}"
            );
        }
    }
    let layer: Dense =
        Parameters::new(0, DType::F32, &Device::Cpu).dense("layer", 3, 2, Activation::None)?;
    assert!(layer.forward(&Tensor::zeros((3, 2), DType::F32, &Device::Cpu)?).is_err());
    Ok(())
}

#[test]
fn a_layer_in_16_bit_integers_is_within_a_thousandth_in_value_and_gradient() -> Result<()> {
    let mut parameters = Parameters::new(2, DType::F32, &Device::Cpu);
    let layer = parameters.dense("layer", 37, 50, Activation::Tanh)?;
    let x = parameters.uniform("x", &[3, 21, 37], 2.0)?;
    let [exact, found] = [Precision::F32, Precision::Int16].map(|precision| {
        let output = layer.forward_in(&x, &Pass::new(precision)).unwrap();
        let gradients = (&output - 0.3).unwrap().sqr().unwrap().backward().unwrap();
        let gradients = parameters.iter().map(|(_, var)| gradients.get(var).unwrap().clone());
        Vec::from_iter(gradients.chain([output]))
    });
    for (exact, found) in exact.iter().zip(&found) {
        let size = gap(exact, &exact.zeros_like()?);
        assert!((f64::MIN_POSITIVE..1e-3 * size).contains(&gap(exact, found)));
    }
    Ok(())
}

#[test]
fn a_product_of_any_layout_matches_candles_in_value_and_gradient() -> Result<()> {
    let mut parameters = Parameters::new(2, DType::F32, &Device::Cpu);
    let (a, b) =
        (parameters.uniform("a", &[3, 9, 7], 1.0)?, parameters.uniform("b", &[3, 7, 9], 1.0)?);
    let cases = [
        (a.clone(), b.clone()),
        (b.t()?.narrow(1, 2, 5)?, a.t()?.narrow(2, 8, 1)?),
        (a.get(2)?.narrow(1, 3, 1)?, b.get(1)?.narrow(0, 6, 1)?),
        (a.narrow(0, 1, 1)?.broadcast_as((3, 9, 7))?, b.clone()),
    ];
    for (left, right) in cases {
        let (found, expected) =
            (left.times(&right)?, left.contiguous()?.matmul(&right.contiguous()?)?);
        assert!(gap(&found, &expected) < 1e-5);
        let (found, expected) = (found.sqr()?.backward()?, expected.sqr()?.backward()?);
        assert!(
            [&a, &b].iter().all(|it| gap(found.get(it).unwrap(), expected.get(it).unwrap()) < 1e-4)
        );
    }
    assert!(a.times(&a).is_err());
    Ok(())
}

#[test]
fn adamw_matches_candles() -> Result<()> {
    let ((ours, our_loss), (theirs, their_loss)) =
        (model(DType::F32, Activation::Tanh)?, model(DType::F64, Activation::Tanh)?);
    let mut optimizer = AdamW::new(&ours, 0.1);
    let settings = candle_nn::ParamsAdamW { lr: 0.01, weight_decay: 0.1, ..Default::default() };
    let mut reference =
        candle_nn::AdamW::new(theirs.iter().map(|(_, var)| var.clone()).collect(), settings)?;
    for _ in 0..25 {
        optimizer.step(&our_loss().backward()?, 0.01)?;
        reference.backward_step(&their_loss())?;
    }
    ours.iter()
        .zip(theirs.iter())
        .for_each(|((name, a), (_, b))| assert!(gap(a, b) < 1e-5, "{name}"));
    Ok(())
}

#[test]
fn a_restored_optimiser_continues_exactly() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, (unbroken, loss)) =
        (folder.path().join("state"), model(DType::F32, Activation::Tanh)?);
    let mut optimizer = AdamW::new(&unbroken, 0.01);
    for step in 0..6 {
        if step == 3 {
            FORMAT.save(
                &path,
                &encoder(1),
                &(),
                unbroken.snapshot()?.into_iter().chain(optimizer.state()?),
            )?;
        }
        optimizer.step(&loss().backward()?, 0.1 * warm_up(step, 5))?;
    }
    let (checkpoint, (resumed, loss)) =
        (FORMAT.load::<()>(&path)?, model(DType::F32, Activation::Tanh)?);
    resumed.restore(&checkpoint)?;
    let mut optimizer = AdamW::new(&resumed, 0.01).restore(&checkpoint)?;
    for step in optimizer.steps()..6 {
        optimizer.step(&loss().backward()?, 0.1 * warm_up(step, 5))?;
    }
    unbroken
        .iter()
        .zip(resumed.iter())
        .for_each(|((_, a), (_, b))| assert_eq!(values(a), values(b)));
    assert_eq!([warm_up(0, 4), warm_up(3, 4), warm_up(9, 4), warm_up(0, 0)], [0.25, 1.0, 1.0, 1.0]);
    Ok(())
}

#[test]
fn a_missing_or_infinite_gradient_changes_nothing() -> Result<()> {
    let (mut parameters, loss) = model(DType::F32, Activation::None)?;
    let last = parameters.uniform("z", &[1], 1.0)?;
    let (before, mut optimizer) = (parameters.snapshot()?, AdamW::new(&parameters, 0.0));
    assert!(
        matches!(optimizer.step(&loss().backward()?, 0.1), Err(Error::NoGradient { name }) if name == "z")
    );
    let infinite = (loss() + (last.sum_all()? * f64::INFINITY)?)?;
    assert!(
        matches!(optimizer.step(&infinite.backward()?, 0.1), Err(Error::NotFinite { name }) if name == "z")
    );
    parameters.iter().for_each(|(name, var)| assert_eq!(values(var), values(&before[name])));
    Ok(())
}

#[test]
fn weights_depend_on_the_seed_and_the_name_alone() -> Result<()> {
    let last = |seed, names: &[&str]| {
        let mut parameters = Parameters::new(seed, DType::F32, &Device::Cpu);
        names
            .iter()
            .map(|name| parameters.uniform(name, &[4], 1.0).map(|tensor| values(&tensor)))
            .last()
            .unwrap()
    };
    assert_eq!(last(1, &["a"])?, last(1, &["b", "a"])?);
    assert_ne!(last(1, &["a"])?, last(2, &["a"])?);
    assert_ne!(last(1, &["a"])?, last(1, &["b"])?);
    Ok(())
}

#[test]
fn dropout_is_seeded_keeps_the_mean_and_masks_the_gradient() -> Result<()> {
    let ones = Var::ones(100_000, DType::F32, &Device::Cpu)?;
    let dropped = |step| dropout(&ones, 0.1, &mut generator(0, "dropout", step)).unwrap();
    let found = values(&dropped(0));
    assert!((found.iter().filter(|&&value| value == 0.0).count() as f64 / 1e5 - 0.1).abs() < 0.005);
    assert!((found.iter().sum::<f64>() / 1e5 - 1.0).abs() < 0.005);
    assert_eq!(found, values(dropped(0).backward()?.get(&ones).unwrap()));
    assert_ne!(found, values(&dropped(1)));
    assert!(matches!(
        dropout(&ones, 1.0, &mut generator(0, "", 0)),
        Err(Error::InvalidDropout { .. })
    ));
    Ok(())
}

#[test]
fn an_unfit_checkpoint_is_an_error_that_names_the_cause() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, (parameters, _)) =
        (folder.path().join("weights"), model(DType::F32, Activation::None)?);
    let open = |format: Format, layer| {
        let checkpoint = format.load::<u8>(&path)?;
        checkpoint.require_encoder(&encoder(layer)).and_then(|()| parameters.restore(&checkpoint))
    };
    let fails = |result: Result<()>, expected: &str| {
        let message = result.unwrap_err().to_string();
        assert!(message.contains("weights") && message.contains(expected), "{message}");
    };
    let mut tensors = parameters.snapshot()?;
    FORMAT.save(&path, &encoder(8), &7, tensors.clone())?;
    open(FORMAT, 8)?;
    fails(open(FORMAT, 12), "trained on layer 8 of tiny (fingerprint abc), not on layer 12");
    fails(open(Format { version: 2, ..FORMAT }, 8), "is \"test\" version 1");
    let bytes = std::fs::read(&path).unwrap();
    std::fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
    fails(open(FORMAT, 8), "damaged");
    tensors.insert("x".into(), tensors["layer.bias"].clone());
    FORMAT.save(&path, &encoder(8), &7, tensors.clone())?;
    fails(open(FORMAT, 8), "`x` has shape [21], expected [2, 9, 5]");
    tensors.remove("layer.bias");
    FORMAT.save(&path, &encoder(8), &7, tensors)?;
    fails(open(FORMAT, 8), "lacks the tensor `layer.bias`");
    Ok(())
}
