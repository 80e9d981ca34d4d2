//! The pretrained weights, which depend on the encoder but not on the event types.

use std::ops::Range;
use std::path::Path;

use candle_core::{DType, Tensor};
use mbert_encoder::Spans;
use train_kit::{Activation, Checkpoint, Dense, EncoderId, Format};
use type_names::Space;

use crate::Result;
use crate::network::{Network, to_values};
use crate::passage::{Passage, TAG_COUNT};
use crate::triggers::features::FEATURE_COUNT;

pub const FORMAT: Format = Format { name: "event-detect-prior", version: 2 };

const BUNDLED: [&[u8]; 2] =
    [include_bytes!("../model/labse.safetensors"), include_bytes!("../model/minilm.safetensors")];

/// The layer sizes of the scorer.
pub const SCORER_SIZES: [usize; 4] = [FEATURE_COUNT, 64, 32, 1];

/// The columns of a unit's row in a [`Passage`]: its semantic vector, its general vector, its tags.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The size of the vectors in which words for one event type are close.
    pub semantic_size: usize,
    /// The number of principal components, which keep syntax and words that are no events.
    pub general_size: usize,
}

impl Layout {
    /// The layout for an encoder's vectors of `dimension`.
    pub fn new(dimension: usize) -> Self {
        Self { semantic_size: dimension.min(256), general_size: dimension.min(128) }
    }

    pub fn general_columns(self) -> Range<usize> {
        self.semantic_size..self.vector_size()
    }

    /// The size of both vectors together.
    pub fn vector_size(self) -> usize {
        self.semantic_size + self.general_size
    }

    pub fn row_size(self) -> usize {
        self.vector_size() + TAG_COUNT
    }
}

/// The maps from an encoder's vector to a unit's row.
#[derive(Clone, Debug)]
pub struct UnitModel {
    pub layout: Layout,
    pub semantic: Dense,
    pub general: Dense,
    pub tagger: Network,
}

impl UnitModel {
    /// The layer sizes of the tagger.
    pub fn tagger_sizes(dimension: usize) -> [usize; 3] {
        [dimension, dimension.min(128), TAG_COUNT]
    }

    /// The space of the semantic vectors.
    pub fn space(&self) -> Space {
        Space::from_dense(self.semantic.clone())
    }

    /// Builds the passages of `texts`, whose spans are units with a row each in `vectors`.
    ///
    /// Rows are rounded to `f16`, so that a saved detector stores them exactly.
    pub fn build_passages(&self, texts: &[Spans], vectors: &Tensor) -> Result<Vec<Passage>> {
        let mut values = Vec::new();
        if vectors.elem_count() > 0 {
            let parts = [
                self.semantic.forward(vectors)?,
                self.general.forward(vectors)?,
                self.tagger.forward(vectors)?,
            ];
            values = to_values(&round_to_half(&Tensor::cat(&parts, 1)?)?)?;
        }
        let mut remaining = &values[..];
        let build_passage = |Spans { text, spans }: &Spans| {
            let rows =
                remaining.split_off(..spans.len() * self.layout.row_size()).unwrap_or_default();
            Passage::new((*text).to_owned(), spans.clone(), rows.to_vec(), self.layout)
        };
        Ok(texts.iter().map(build_passage).collect())
    }
}

/// Rounds the values of an `f32` tensor to the nearest `f16`.
pub fn round_to_half(tensor: &Tensor) -> Result<Tensor> {
    Ok(tensor.to_dtype(DType::F16)?.to_dtype(DType::F32)?)
}

/// Returns `dense` without gradients, and with the precision at which it is stored.
pub fn freeze_layer(dense: &Dense) -> Result<Dense> {
    let Dense { weight, bias, activation } = dense.detach();
    Ok(Dense { weight: round_to_half(&weight)?, bias: round_to_half(&bias)?, activation })
}

/// Converts named tensors to the precision at which they are stored.
pub fn convert_to_half(
    tensors: impl IntoIterator<Item = (String, Tensor)>,
) -> Result<Vec<(String, Tensor)>> {
    tensors.into_iter().map(|(name, tensor)| Ok((name, tensor.to_dtype(DType::F16)?))).collect()
}

/// All pretrained weights for one encoder.
#[derive(Clone, Debug)]
pub struct Weights {
    pub units: UnitModel,
    /// Maps the features of a candidate and a type to a logit.
    pub scorer: Network,
}

impl Weights {
    /// Returns the bundled checkpoint for the encoder with `fingerprint`.
    pub fn find_bundled(fingerprint: &str) -> Result<Option<Checkpoint<()>>> {
        // The header is searched first, so that only the matching file is parsed.
        let has_fingerprint = |bytes: &&[u8]| {
            String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]).contains(fingerprint)
        };
        let load = |bytes| FORMAT.load_bytes(Path::new("the bundled weights"), bytes);
        Ok(BUNDLED.into_iter().find(has_fingerprint).map(load).transpose()?)
    }

    /// Reads the weights for an encoder's vectors of `dimension`.
    pub fn from_checkpoint<I>(checkpoint: &Checkpoint<I>, dimension: usize) -> Result<Self> {
        let layout = Layout::new(dimension);
        let read_layer = |name, size| checkpoint.dense(name, dimension, size, Activation::None);
        let units = UnitModel {
            layout,
            semantic: read_layer("semantic", layout.semantic_size)?,
            general: read_layer("general", layout.general_size)?,
            tagger: Network::from_checkpoint(
                "tagger",
                &UnitModel::tagger_sizes(dimension),
                checkpoint,
            )?,
        };
        Ok(Self { units, scorer: Network::from_checkpoint("scorer", &SCORER_SIZES, checkpoint)? })
    }

    pub fn to_tensors(&self) -> Result<Vec<(String, Tensor)>> {
        let UnitModel { semantic, general, tagger, .. } = &self.units;
        let projections = [semantic.tensors("semantic"), general.tensors("general")].concat();
        let networks = tagger.to_tensors("tagger").chain(self.scorer.to_tensors("scorer"));
        convert_to_half(projections.into_iter().chain(networks))
    }

    pub fn save(&self, path: &Path, encoder: &EncoderId) -> Result<()> {
        Ok(FORMAT.save(path, encoder, &(), self.to_tensors()?)?)
    }
}
