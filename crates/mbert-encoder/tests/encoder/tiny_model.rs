//! Offline tests.

use std::collections::HashMap;

use candle_core::{DType, Device, Tensor};
use mbert_encoder::{
    Backend, Encoder, Error, Layer, MAX_TEXT_BYTES, ModelFiles, Options, Precision, Spans, tiny,
};
use tempfile::TempDir;

use crate::common::*;

fn model() -> (TempDir, ModelFiles) {
    let folder = tempfile::tempdir().unwrap();
    let files = tiny::write(
        folder.path(),
        "Rebels attacked the port Prices were stable Murió en Lima 警方逮捕 قتل ثلاثة جنود",
        0,
    )
    .unwrap();
    (folder, files)
}

#[test]
fn every_layer_matches_candle_transformers() -> Result {
    let (_folder, files) = model();
    (0..=3).try_for_each(|layer| matches_candle(&files, layer))
}

#[test]
fn several_layers_from_one_pass_match_each_alone() -> Result {
    let ((_folder, files), text) = (model(), "Prices were stable. ".repeat(30));
    let request = [Spans { text: &text, spans: event_corpus::words(&text).step_by(7).collect() }];
    let alone = |layer| exact(&files, layer).encode(&request).map(|encoded| encoded.vectors);
    let expected = Tensor::cat(&[alone(0)?, alone(2)?, alone(3)?], 1)?;
    let encoder = exact(&files, 3);
    assert!(gap(&encoder.encode_layers(&request, &[0, 2, 3])?.vectors, &expected) < 1e-5);
    for layers in [&[][..], &[2, 1], &[4]] {
        assert!(matches!(encoder.encode_layers(&request, layers), Err(Error::Layers { .. })));
    }
    Ok(())
}

#[test]
fn hard_inputs_keep_their_triggers() -> Result {
    let (_folder, files) = model();
    hard_inputs(&exact(&files, 3))?;
    hard_inputs(&Encoder::load(&files, Options::new(Layer::Last, Precision::Int16))?)
}

#[test]
fn int16_and_candles_ops_agree_with_f32() -> Result {
    let ((_folder, files), texts) =
        (model(), ["Rebels attacked the port", "警方逮捕", "Murió en Lima, unopposed."]);
    assert!(lowest_int16_cosine(&files, 3, &texts)? > 0.99999);
    // Lengths of several classes, in more than one of candle's batches.
    let long = "Prices were stable. ".repeat(20);
    let texts = texts.into_iter().chain([&long, "port"]).cycle().take(200);
    let request = Vec::from_iter(
        texts.map(|text| Spans { text, spans: event_corpus::words(text).collect() }),
    );
    for layer in [0, 3] {
        let on_candle = Encoder::load(
            &files,
            Options { layer: Layer::At(layer), backend: Backend::Candle(Device::Cpu) },
        )?;
        assert_eq!(on_candle.backend().precision(), Precision::F32);
        assert!(
            gap(
                &on_candle.encode(&request)?.vectors,
                &exact(&files, layer).encode(&request)?.vectors
            ) < 1e-5
        );
    }
    Ok(())
}

#[test]
fn a_span_across_windows_is_the_mean_of_its_pieces() -> Result {
    let (_folder, files) = model();
    let (encoder, text) =
        (Encoder::load(&files, Layer::Last)?, &"Rebels attacked the port . ".repeat(300));
    let pieces = encoder.encode(&[Spans {
        text,
        spans: encoder.pieces(text)?.iter().map(|piece| piece.span).collect(),
    }])?;
    let whole = encoder.encode(&[Spans { text, spans: vec![(0..text.len()).into()] }])?;
    assert_eq!(pieces.vectors.dims(), [1500, 32]);
    assert!(gap(&whole.vectors, &pieces.vectors.mean_keepdim(0)?) < 1e-4);
    assert_eq!(
        encoder.encode(&[Spans { text, spans: vec![(0..6).into()] }])?.pieces,
        64,
        "only one window is needed"
    );
    assert_eq!(encoder.encode(&[])?.vectors.dims(), [0, 32]);
    Ok(())
}

#[test]
fn threads_share_an_encoder() -> Result {
    let (_folder, files) = model();
    let encoder = Encoder::load(&files, Layer::TwoThirds)?;
    let run = || vector(&encoder, "Rebels attacked the port", "attacked");
    let found = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(run)).map(|thread| thread.join().unwrap())
    });
    assert!(found.iter().all(|found| gap(found, &run()) == 0.0));
    Ok(())
}

#[test]
fn older_names_and_half_precision_load() -> Result {
    let ((_folder, files), (_other, renamed)) = (model(), model());
    let path = renamed.folder().join("model.safetensors");
    let rename = |(name, tensor): (String, Tensor)| {
        (
            format!("bert.{name}")
                .replace("Norm.weight", "Norm.gamma")
                .replace("Norm.bias", "Norm.beta"),
            tensor.to_dtype(DType::F16).unwrap(),
        )
    };
    let tensors: HashMap<_, _> =
        candle_core::safetensors::load(&path, &Device::Cpu)?.into_iter().map(rename).collect();
    assert!(files.id(Layer::Last)?.matches(&renamed.id(Layer::At(3))?));
    candle_core::safetensors::save(&tensors, &path)?;
    assert!(!files.id(Layer::Last)?.matches(&renamed.id(Layer::Last)?));
    let [a, b] = [files, renamed]
        .map(|files| vector(&Encoder::load(&files, Layer::Last).unwrap(), "the port", "port"));
    assert!(gap(&a, &b) < 1e-2);
    Ok(())
}

#[test]
fn an_unfit_model_or_text_is_an_error_that_names_the_cause() -> Result {
    let (_folder, files) = model();
    let path = files.folder().join("config.json");
    let config = std::fs::read_to_string(&path)?;
    let edits = [
        ("\"bert\"", "\"gpt2\"", "`model_type` is \"gpt2\""),
        ("\"gelu\"", "\"relu\"", "`hidden_act` is \"relu\""),
        ("heads\":4", "heads\":0", "`num_attention_heads` is 0"),
        (
            "layers\":3",
            "layers\":4",
            "`encoder.layer.3.attention.output.LayerNorm.weight` is missing",
        ),
        ("intermediate_size\":48", "intermediate_size\":50", "has shape [48, 32]"),
    ];
    for (from, to, expected) in edits {
        std::fs::write(&path, config.replace(from, to))?;
        let error = ModelFiles::from_folder(files.folder())
            .and_then(|files| Encoder::load(&files, Layer::Last));
        let message = error.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(matches!(
        Encoder::load(&files, Layer::At(4)),
        Err(Error::NoSuchLayer { layer: 4, last: 3 })
    ));

    let encoder = Encoder::load(&files, Layer::Last)?;
    assert!(matches!(
        encoder.pieces(&"a".repeat(MAX_TEXT_BYTES + 1)),
        Err(Error::TextTooLong { .. })
    ));
    assert!(matches!(
        encoder.encode(&[Spans { text: "Murió", spans: vec![(0..5).into()] }]),
        Err(Error::Span { text: 1, .. })
    ));
    Ok(())
}

#[test]
fn a_cut_off_file_is_an_error_that_names_it() -> Result {
    let (_folder, files) = model();
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        let path = files.folder().join(name);
        let whole = std::fs::read(&path)?;
        for len in [0, 5, 100, whole.len() / 2, whole.len() - 1] {
            std::fs::write(&path, &whole[..len])?;
            let loaded = ModelFiles::from_folder(files.folder())
                .and_then(|files| Encoder::load(&files, Layer::Last));
            let message = loaded.unwrap_err().to_string();
            assert!(message.contains(&format!("{name} is cut off or damaged")), "{message}");
        }
        std::fs::write(&path, whole)?;
    }
    Ok(())
}
