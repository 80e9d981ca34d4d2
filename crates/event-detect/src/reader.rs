//! From passages to the encoder's vectors of their units.

use candle_core::Tensor;
use event_corpus::ByteSpan;
use event_corpus::types::TypeSpec;
use mbert_encoder::{Backend, Encoder, Layer, ModelFiles, Spans};
use rayon::prelude::*;
use train_kit::Dense;
use type_names::Wording;

use crate::segmentation::split_units;
use crate::{Error, Result};

/// The encoder, and the projection of an OTED checkpoint if there is one.
///
/// A vector concatenates the layers at one third, two thirds and the top of the loaded encoder.
#[derive(Debug)]
pub struct Reader {
    pub encoder: Encoder,
    /// Replaces the top layer's part of a vector.
    pub projection: Option<Dense>,
}

impl Reader {
    pub fn load(
        files: &ModelFiles,
        layer: usize,
        backend: Backend,
        projection: Option<Dense>,
    ) -> Result<Self> {
        let options = mbert_encoder::Options::new(Layer::At(layer), backend);
        Ok(Self { encoder: Encoder::load(files, options)?, projection })
    }

    fn layers(&self) -> Vec<usize> {
        let mut layers =
            Vec::from([1, 2, 3].map(|third| (third * self.encoder.layer()).div_ceil(3)));
        layers.dedup();
        layers
    }

    /// The size of each layer's part of a vector.
    pub fn layer_sizes(&self) -> Vec<usize> {
        let hidden_size = self.encoder.width();
        let mut sizes = vec![hidden_size; self.layers().len() - 1];
        sizes.push(self.projection.as_ref().map_or(hidden_size, |dense| dense.bias.elem_count()));
        sizes
    }

    /// The size of a vector.
    pub fn dimension(&self) -> usize {
        self.layer_sizes().iter().sum()
    }

    fn project(&self, vectors: Tensor) -> Result<Tensor> {
        let Some(projection) = &self.projection else { return Ok(vectors) };
        let top_start = vectors.dim(1)? - self.encoder.width();
        let top = projection.forward(&vectors.narrow(1, top_start, self.encoder.width())?)?;
        Ok(Tensor::cat(&[vectors.narrow(1, 0, top_start)?, top], 1)?.contiguous()?)
    }

    /// Returns `[spans, dimension]`.
    pub fn encode(&self, request: &[Spans]) -> Result<Tensor> {
        self.project(self.encoder.encode_layers(request, &self.layers())?.vectors)
    }

    /// Encodes the names, descriptions and keywords of `types`.
    pub fn encode_names(&self, types: &[TypeSpec]) -> Result<Vec<Wording>> {
        Wording::encode_with(&self.encoder, types, |request| self.encode(request))
    }

    /// Splits each text into units. One of its `spans` that touches no unit, such as a symbol,
    /// becomes a unit.
    pub fn split_texts<'a>(&self, texts: &[Spans<'a>]) -> Result<Vec<Spans<'a>>> {
        let split_text = |&Spans { text, ref spans }: &Spans<'a>| {
            let tokens = self.encoder.pieces(text)?;
            let mut units: Vec<ByteSpan> = split_units(text, &tokens);
            for &span in spans {
                let touched = span.touched(&units);
                if touched.is_empty() {
                    if !tokens.iter().any(|token| token.span.overlaps(span)) {
                        return Err(Error::TriggerDropped { trigger: span.slice(text)?.into() });
                    }
                    units.insert(touched.start, span);
                }
            }
            Ok(Spans { text, spans: units })
        };
        texts.par_iter().map(split_text).collect()
    }
}
