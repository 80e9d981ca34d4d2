//! Saved detectors, cached weights and OTED checkpoints.

use std::cell::Cell;
use std::path::Path;

use candle_core::{DType, Device};
use event_detect::{Backend, Detector, Model, ModelFiles, Options};
use fsl_heads::ModelConfig;
use mbert_encoder::{Layer, Precision};

use crate::common::*;

const TEXT: &str = "Rebels attacked the port, and police arrested two of them.";

#[test]
fn a_saved_detector_gives_the_same_results_and_refuses_another_encoder() -> Result {
    let ((files, model), folder) = (tiny(), tempfile::tempdir()?);
    let (mut detector, path) =
        (Detector::with_model(model, types())?, folder.path().join("detector"));
    detector.set_threshold(0.01)?;
    detector.save(&path)?;
    let loaded = Detector::load(&path, files, Precision::Auto)?;
    assert_eq!(loaded.detect(TEXT)?, detector.detect(TEXT)?);
    assert!(loaded.types().eq(detector.types()) && loaded.threshold() == 0.01);

    let other = mbert_encoder::tiny::write(&folder.path().join("other"), "", 1)?;
    let error = Detector::load(&path, &other, Precision::Auto).unwrap_err().to_string();
    assert!(error.contains("of tiny") && error.contains("of other"), "{error}");

    let on_candle = Detector::load(&path, files, Backend::Candle(Device::Cpu))?;
    assert_same(
        &on_candle.detect(TEXT)?,
        &Detector::load(&path, files, Precision::F32)?.detect(TEXT)?,
    );
    refuses_when_cut_off(&path, || Detector::load(&path, files, Precision::Auto).map(drop))
}

/// Cuts the file at `path` in its length, its header and its tensors, and then puts it back.
fn refuses_when_cut_off(path: &Path, load: impl Fn() -> event_detect::Result<()>) -> Result {
    let whole = std::fs::read(path)?;
    for len in [0, 5, 100, whole.len() / 2, whole.len() - 1] {
        std::fs::write(path, &whole[..len])?;
        let error = load().unwrap_err().to_string();
        assert!(error.starts_with(path.to_str().unwrap()) && error.contains("damaged"), "{error}");
    }
    Ok(std::fs::write(path, whole)?)
}

#[test]
fn a_detector_of_version_1_opens_whole() -> Result {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/detector-v1.safetensors");
    let folder = tempfile::tempdir()?;
    let files = mbert_encoder::tiny::write(&folder.path().join("tiny"), TEXT, 0)?;
    let detector = Detector::load(path, &files, Precision::F32)?;
    let mut expected = types();
    expected.sort_by(|a, b| a.name.cmp(&b.name));
    assert!(detector.types().eq(&expected));
    let found = &detector.classify(TEXT, &[(7..15).into()])?[0];
    assert_eq!((&*found.kind, detector.threshold()), ("Attack", 0.3));
    assert_eq!(detector.classify(TEXT, &[(37..45).into()])?[0].kind, "Arrest");
    Ok(())
}

#[test]
fn a_detector_of_version_2_opens_whole() -> Result {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/detector-v2.safetensors");
    let model = Path::new(env!("CARGO_MANIFEST_DIR")).join("../mbert-encoder/tests/data/tiny-bert");
    let detector = Detector::load(path, &ModelFiles::from_folder(model)?, Precision::F32)?;
    let names = Vec::from_iter(detector.types().map(|spec| (&*spec.name, spec.examples.len())));
    assert_eq!((names, detector.threshold()), (vec![("Arrest", 0), ("Attack", 1)], 0.3));
    assert_eq!(detector.validation().unwrap().evaluate_threshold(0.3).counts.gold, 4);
    let detection = &detector.classify(TEXT, &[(37..45).into()])?[0];
    assert!(detection.kind == "Arrest" && (detection.score - 0.5502).abs() < 1e-3, "{detection:?}");
    Ok(())
}

#[test]
fn an_oted_checkpoint_is_used_and_its_weights_are_cached() -> Result {
    let config = ModelConfig::new(tiny().0.width(), fsl_heads::HeadKind::Transport);
    use_checkpoint(ModelConfig { width: 24, ..config })?;
    let projection = fsl_heads::Projection::Identity;
    use_checkpoint(ModelConfig { width: config.input, projection, ..config })
}

fn use_checkpoint(config: ModelConfig) -> Result {
    let ((files, plain), folder) = (tiny(), tempfile::tempdir()?);
    let heads = fsl_heads::Model::new(config, 0, DType::F32, &Device::Cpu)?;
    heads.save(folder.path().join("model.safetensors"), &files.id(Layer::At(1))?)?;
    let (checkpoint, cache) = (Some(folder.path().into()), Some(folder.path().join("cache")));
    let (options, trainings) = (Options { checkpoint, cache, ..Options::default() }, Cell::new(0));
    let load = || {
        Model::load_with(files, &options, |done, _| {
            trainings.set(trainings.get() + u8::from(done == 0))
        })
    };
    refuses_when_cut_off(&folder.path().join("model.safetensors"), || load().map(drop))?;
    let (first, second) = (load()?, load()?);
    assert_eq!((trainings.get(), first.id().layer, plain.id().layer), (1, 1, 2));

    let (detector, path) = (Detector::with_model(&first, types())?, folder.path().join("detector"));
    detector.save(&path)?;
    let found = detector.classify(TEXT, &[(7..15).into()])?;
    assert_eq!(show(TEXT, &found), ["Attack attacked"]);
    for other in
        [Detector::with_model(&second, types())?, Detector::load(&path, files, Precision::Auto)?]
    {
        assert_eq!(other.classify(TEXT, &[(7..15).into()])?, found);
    }

    // Weights that are cut off in the cache are trained and stored again.
    let cached = std::fs::read_dir(folder.path().join("cache"))?.next().unwrap()?.path();
    let whole = std::fs::read(&cached)?;
    std::fs::write(&cached, &whole[..whole.len() / 2])?;
    load()?;
    assert_eq!((trainings.get(), std::fs::read(&cached)?.len()), (2, whole.len()));
    Ok(())
}
