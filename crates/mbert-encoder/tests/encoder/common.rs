//! Checks that run on the generated model and on real ones alike.

use candle_core::{DType, Device, Tensor};
use candle_transformers::models::bert::{BertModel, Config};
use event_corpus::ByteSpan;
use mbert_encoder::{Encoder, Error, Layer, ModelFiles, Options, Precision, Spans};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The largest absolute difference.
pub fn gap(a: &Tensor, b: &Tensor) -> f32 {
    let differences =
        (a - b).unwrap().abs().unwrap().flatten_all().unwrap().to_vec1::<f32>().unwrap();
    assert!(differences.iter().all(|value| value.is_finite()));
    differences.into_iter().fold(0.0, f32::max)
}

pub fn exact(files: &ModelFiles, layer: usize) -> Encoder {
    Encoder::load(files, Options::new(Layer::At(layer), Precision::F32)).unwrap()
}

/// The lowest cosine, over every piece of `texts`, between its vector in 16-bit integers and in f32.
pub fn lowest_int16_cosine(files: &ModelFiles, layer: usize, texts: &[&str]) -> Result<f64> {
    let encoders = [
        exact(files, layer),
        Encoder::load(files, Options::new(Layer::At(layer), Precision::Int16))?,
    ];
    let pieces = |text: &str| {
        encoders[0]
            .pieces(text)
            .unwrap()
            .into_iter()
            .map(|piece| piece.span)
            .filter(|span| span.visible(text).is_ok())
            .collect()
    };
    let request: Vec<Spans> =
        texts.iter().map(|text| Spans { text, spans: pieces(text) }).collect();
    let [a, b] = encoders
        .each_ref()
        .map(|encoder| encoder.encode(&request).unwrap().vectors.to_dtype(DType::F64).unwrap());
    let dot = |a: &Tensor, b: &Tensor| (a * b)?.sum(1);
    let cosines = (dot(&a, &b)? / (dot(&a, &a)? * dot(&b, &b)?)?.sqrt()?)?.to_vec1::<f64>()?;
    assert!(
        cosines.iter().all(|cosine| cosine.is_finite())
            && gap(&a.to_dtype(DType::F32)?, &b.to_dtype(DType::F32)?) > 0.0
    );
    Ok(cosines.into_iter().fold(1.0, f64::min))
}

pub fn find(text: &str, word: &str) -> ByteSpan {
    let start = text.find(word).unwrap();
    (start..start + word.len()).into()
}

pub fn vector(encoder: &Encoder, text: &str, word: &str) -> Tensor {
    encoder.encode(&[Spans { text, spans: vec![find(text, word)] }]).unwrap().vectors
}

/// The ids of the pieces that touch `word`.
fn ids(encoder: &Encoder, text: &str, word: &str) -> Vec<u32> {
    let (span, pieces) = (find(text, word), encoder.pieces(text).unwrap());
    pieces
        .iter()
        .filter(|piece| piece.span.start < span.end && span.start < piece.span.end)
        .map(|piece| piece.id)
        .collect()
}

/// Compares each piece, and a span of several, with candle-transformers cut to the same depth.
pub fn matches_candle(files: &ModelFiles, layer: usize) -> Result {
    let read = |name: &str| std::fs::read(files.folder().join(name));
    let config =
        Config { num_hidden_layers: layer, ..serde_json::from_slice(&read("config.json")?)? };
    let weights = candle_nn::VarBuilder::from_buffered_safetensors(
        read("model.safetensors")?,
        DType::F32,
        &Device::Cpu,
    )?;
    let (reference, encoder) = (BertModel::load(weights, &config)?, exact(files, layer));
    let tokenizer = tokenizers::Tokenizer::from_bytes(read("tokenizer.json")?).unwrap();

    let texts = [
        "Rebels attacked the port, unopposed.",
        "警方昨天逮捕了两名嫌疑人。",
        "Murió en Lima",
        "قتل ثلاثة جنود",
    ];
    let (mut request, mut expected) = (Vec::new(), Vec::new());
    for text in texts {
        let encoding = tokenizer.encode(text, true).unwrap();
        let (ids, inner) =
            (Tensor::new(encoding.get_ids(), &Device::Cpu)?.unsqueeze(0)?, encoding.len() - 2);
        let hidden =
            reference.forward(&ids, &ids.zeros_like()?, None)?.squeeze(0)?.narrow(0, 1, inner)?;
        let spans = encoding.get_offsets()[1..=inner].iter().map(|&(start, end)| start..end);
        request.push(Spans {
            text,
            spans: spans.chain(std::iter::once(0..text.len())).map(Into::into).collect(),
        });
        expected.extend([hidden.clone(), hidden.mean_keepdim(0)?]);
    }
    let gap = gap(&encoder.encode(&request)?.vectors, &Tensor::cat(&expected, 0)?);
    println!("layer {layer}: {gap:e} from candle-transformers");
    assert!(gap < 1e-4);
    Ok(())
}

/// The inputs that break tokenizers and batching.
pub fn hard_inputs(encoder: &Encoder) -> Result {
    let same = |(a, in_a), (b, in_b)| {
        assert_eq!(gap(&vector(encoder, a, in_a), &vector(encoder, b, in_b)), 0.0, "{a}")
    };
    same(("قُتِلَ ثلاثة جنود", "قُتِلَ"), ("قتل ثلاثة جنود", "قتل"));
    same(("Murio\u{301} en Lima", "Murio\u{301}"), ("Murió en Lima", "Murió"));
    same(("Murio\u{301} en Lima", "Lima"), ("Murió en Lima", "Lima"));

    let plain = ids(encoder, "attacked", "attacked");
    for text in [
        "Troops attacked💥 the port",
        "Rebels \u{200B} attacked \u{AD} the port",
        "Troops “ attacked” it",
        "Troops attacked—twice",
    ] {
        assert_eq!(ids(encoder, text, "attacked"), plain, "{text}");
    }
    let invisible = Spans { text: "Rebels \u{200B} attacked", spans: vec![(7..10).into()] };
    assert!(encoder.encode(&[invisible]).unwrap_err().to_string().contains("invisible"));
    assert!(matches!(
        encoder.encode(&[Spans { text: "a \u{64E} b", spans: vec![(2..4).into()] }]),
        Err(Error::NoPieces { .. })
    ));
    for control in ["[SEP]", "[MASK]", "[UNK]", "</s>", "<mask>"] {
        assert!(ids(encoder, &format!("Type {control} here"), control).len() >= 3, "{control}");
    }
    assert!(encoder.pieces(&"ab".repeat(80))?.len() > 3, "a long word is not one unknown piece");

    let long = format!("{}Rebels attacked the port .", "Prices were stable . ".repeat(150));
    let alone = vector(encoder, "Rebels attacked the port .", "attacked");
    let far = vector(encoder, &long, "attacked");
    let similarity =
        |other: &Tensor| -> Result<f32> { Ok((&alone * other)?.sum_all()?.to_scalar()?) };
    assert!(similarity(&far)? > similarity(&vector(encoder, &long, "stable"))?);
    assert!(gap(&far, &vector(encoder, &long.replace("port", "Lima"), "attacked")) > 1e-4);

    let batch = [&*long, "", "Rebels attacked the port ."].map(|text| Spans {
        text,
        spans: text.find("attacked").map(|_| find(text, "attacked")).into_iter().collect(),
    });
    assert!(gap(&encoder.encode(&batch)?.vectors, &Tensor::cat(&[&far, &alone], 0)?) < 2e-5);
    Ok(())
}
