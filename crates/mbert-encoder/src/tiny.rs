//! A tiny BERT with random weights, for tests that must run offline.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use serde_json::json;
use train_kit::{Activation, Parameters};

use crate::files::{CONFIG, TOKENIZER, WEIGHTS};
use crate::{Error, ModelFiles, Result};

const SPECIAL: [&str; 5] = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"];
const WIDTH: usize = 32;
const INNER: usize = 48;
const LAYERS: usize = 3;
const POSITIONS: usize = 64;

/// Writes a model of 3 layers, 32 dimensions and 64 positions into `folder`. It knows the words of
/// `text`, and spells other words from their characters and those of ASCII.
pub fn write(folder: &Path, text: &str, seed: u64) -> Result<ModelFiles> {
    let letters = text
        .chars()
        .chain('!'..='~')
        .filter(|c| !c.is_whitespace())
        .flat_map(|c| [c.to_string(), format!("##{c}")]);
    let known: BTreeSet<String> = event_corpus::words(text)
        .map(|word| text[word.range()].to_owned())
        .chain(letters)
        .collect();
    let vocabulary: BTreeMap<&str, usize> =
        SPECIAL.into_iter().chain(known.iter().map(String::as_str)).zip(0..).collect();
    let added = SPECIAL.map(|token| {
        json!({"id": vocabulary[token], "content": token, "special": true, "single_word": false,
               "lstrip": false, "rstrip": false, "normalized": false})
    });
    let tokenizer = json!({
        "added_tokens": added,
        "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": false},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                  "max_input_chars_per_word": 100, "vocab": vocabulary},
    });
    let config = json!({
        "model_type": "bert", "vocab_size": vocabulary.len(), "hidden_size": WIDTH, "intermediate_size": INNER,
        "num_hidden_layers": LAYERS, "num_attention_heads": 4, "max_position_embeddings": POSITIONS,
        "type_vocab_size": 2, "pad_token_id": 0, "layer_norm_eps": 1e-12, "hidden_act": "gelu",
        "hidden_dropout_prob": 0.1, "initializer_range": 0.02,
    });
    std::fs::create_dir_all(folder).map_err(Error::file(folder))?;
    for (path, json) in [(folder.join(TOKENIZER), tokenizer), (folder.join(CONFIG), config)] {
        file_kit::write_file(&path, json.to_string()).map_err(Error::file(&path))?;
    }
    let path = folder.join(WEIGHTS);
    let weights = safetensors::serialize(create_weights(vocabulary.len(), seed)?, None);
    file_kit::write_file(&path, weights.map_err(Error::file(&path))?)
        .map_err(Error::file(&path))?;
    ModelFiles::from_folder(folder)
}

fn create_weights(words: usize, seed: u64) -> Result<HashMap<String, Tensor>> {
    let mut parameters = Parameters::new(seed, DType::F32, &Device::Cpu);
    for (name, rows, bound) in
        [("word", words, 1.0), ("position", POSITIONS, 0.2), ("token_type", 2, 0.2)]
    {
        parameters.uniform(
            &format!("embeddings.{name}_embeddings.weight"),
            &[rows, WIDTH],
            bound,
        )?;
    }
    let mut norms = vec!["embeddings".to_owned()];
    for layer in (0..LAYERS).map(|index| format!("encoder.layer.{index}")) {
        let square = ["self.query", "self.key", "self.value", "output.dense"]
            .map(|name| (format!("attention.{name}"), WIDTH, WIDTH));
        for (name, inputs, outputs) in square.into_iter().chain([
            ("intermediate.dense".into(), WIDTH, INNER),
            ("output.dense".into(), INNER, WIDTH),
        ]) {
            parameters.dense(&format!("{layer}.{name}"), inputs, outputs, Activation::None)?;
        }
        norms.extend([format!("{layer}.attention.output"), format!("{layer}.output")]);
    }
    let mut tensors: HashMap<_, _> = parameters.snapshot()?.into_iter().collect();
    for (norm, (part, mean)) in
        norms.iter().flat_map(|norm| [(norm, ("weight", 1.0)), (norm, ("bias", 0.0))])
    {
        let name = format!("{norm}.LayerNorm.{part}");
        tensors.insert(name.clone(), (parameters.uniform(&name, &[WIDTH], 0.2)? + mean)?);
    }
    Ok(tensors)
}
