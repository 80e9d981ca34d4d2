//! The parser's weights, labels and rolesets, and the files that hold them.

use std::collections::BTreeMap;
use std::path::Path;

use candle_core::{DType, Tensor};
use mbert_encoder::ModelFiles;
use serde::{Deserialize, Serialize};
use train_kit::{Checkpoint, Format};

use super::features::Vocabulary;
use super::network::Network;
use crate::lexicon::Lexicon;
use crate::{Error, Result, english};

pub(super) const FORMAT: Format = Format { name: "zeroshot-ee-parser", version: 1 };
pub(super) const WEIGHTS: &str = "parser.safetensors";
pub(super) const ROLESETS: &str = "rolesets.json.gz";
static SHIPPED: &[u8] = include_bytes!("../../model/parser.safetensors");

/// All that training decides, apart from the weights.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Labels {
    /// The encoder's layers that are read, ascending.
    pub layers: Vec<usize>,
    /// What standardises each of their dimensions.
    pub mean: Vec<f32>,
    pub scale: Vec<f32>,
    /// Each a universal part of speech and a Penn Treebank tag.
    pub tags: Vec<(String, String)>,
    pub relations: Vec<String>,
    /// The first is empty, for no role.
    pub roles: Vec<String>,
    /// The lemmas that the rules miss, by [`Labels::lemma_key`].
    pub lemmas: BTreeMap<String, String>,
    pub predicate_features: Vocabulary,
    pub sense_features: Vocabulary,
    pub role_features: Vocabulary,
}

impl Labels {
    pub fn lemma_key(form: &str, tag: &str) -> String {
        format!("{} {tag}", form.to_lowercase())
    }

    pub fn lemma(&self, form: &str, tag: &str, lexicon: &Lexicon) -> String {
        let listed = self.lemmas.get(&Self::lemma_key(form, tag)).cloned();
        listed.unwrap_or_else(|| english::lemma(form, tag, lexicon))
    }

    /// The encoder's `vectors`, standardised and in `f32`.
    pub fn standardise(&self, vectors: &Tensor) -> Result<Tensor> {
        let mut values: Vec<f32> = vectors.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?;
        for row in values.chunks_exact_mut(vectors.dim(1)?) {
            let dimensions = row.iter_mut().zip(&self.mean).zip(&self.scale);
            dimensions.for_each(|((value, mean), scale)| *value = (*value - mean) * scale);
        }
        Ok(Tensor::from_vec(values, vectors.shape(), vectors.device())?)
    }
}

pub(super) struct Model {
    pub labels: Labels,
    pub network: Network,
    pub lexicon: Lexicon,
}

impl Model {
    /// The model in `folder`, or the shipped one, if it was trained on the encoder in `files`.
    pub fn load(folder: Option<&Path>, files: &ModelFiles) -> Result<Self> {
        let checkpoint: Checkpoint<Labels> = match folder {
            Some(folder) => FORMAT.load(&folder.join(WEIGHTS))?,
            None => FORMAT.load_bytes(Path::new("the shipped parser"), SHIPPED)?,
        };
        files.id_for(&checkpoint)?;
        let labels = checkpoint.info.clone();
        if [labels.tags.len(), labels.relations.len(), labels.roles.len()].contains(&0) {
            return Err(Error::in_file(WEIGHTS)("a list of labels is empty"));
        }
        let mut stored = |name: &str, shape: &[usize], _| {
            Ok(checkpoint.tensor(name, shape)?.to_dtype(DType::F32)?)
        };
        let lexicon = folder.map_or_else(Lexicon::shipped, |f| Lexicon::load(f.join(ROLESETS)))?;
        Ok(Self { network: Network::new(&labels, &mut stored)?, labels, lexicon })
    }

    pub fn top_layer(&self) -> usize {
        self.labels.layers.last().copied().unwrap_or(0)
    }
}
