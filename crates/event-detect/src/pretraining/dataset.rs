//! The training corpora, encoded and standardized.

use std::ops::Range;

use candle_core::{DType, Device, Tensor};
use event_corpus::ByteSpan;
use mbert_encoder::Spans;
use train_kit::{Dense, Product};
use type_names::{Wording, lessons};

use super::corpora::Corpora;
use crate::Result;
use crate::reader::Reader;

/// The sentences that are encoded between two reports of progress.
pub const CHUNK_SIZE: usize = 256;

/// Gives each layer's part of a vector a mean of 0 and a variance of 1.
pub struct Standardizer {
    /// `[1, dimension]`
    mean: Tensor,
    /// `[1, dimension]`
    scale: Tensor,
}

impl Standardizer {
    fn fit(vectors: &Tensor, layer_sizes: &[usize]) -> Result<Self> {
        let (mean, mut scales) = (vectors.mean_keepdim(0)?, Vec::new());
        for &size in layer_sizes {
            let layer = vectors.broadcast_sub(&mean)?.narrow(1, scales.len(), size)?;
            scales.resize(scales.len() + size, compute_inverse_rms(&layer)? as f32);
        }
        Ok(Self { mean, scale: Tensor::new(scales, &Device::Cpu)?.unsqueeze(0)? })
    }

    fn apply(&self, vectors: &Tensor) -> Result<Tensor> {
        Ok(vectors.broadcast_sub(&self.mean)?.broadcast_mul(&self.scale)?)
    }

    /// Converts a layer on the standardized `columns` to one on the same columns of raw vectors.
    pub fn fuse_into(&self, dense: &Dense, columns: Range<usize>) -> Result<Dense> {
        let [mean, scale] =
            [&self.mean, &self.scale].map(|row| row.narrow(1, columns.start, columns.len()));
        let weight = dense.weight.broadcast_mul(&scale?)?;
        let bias = (&dense.bias - mean?.times(&weight.t()?)?.squeeze(0)?)?;
        Ok(Dense { weight, bias, activation: dense.activation })
    }
}

/// Returns the factor that gives `values` a root mean square of 1.
pub fn compute_inverse_rms(values: &Tensor) -> Result<f64> {
    Ok(f64::from(values.sqr()?.mean(1)?.mean_all()?.to_scalar::<f32>()?).sqrt().recip())
}

pub struct Dataset<'a> {
    pub corpora: &'a Corpora,
    pub layer_sizes: Vec<usize>,
    pub standardizer: Standardizer,
    /// Each sentence, with its units as spans.
    pub sentences: Vec<Spans<'a>>,
    /// The row of each sentence's first unit.
    pub first_rows: Vec<usize>,
    /// `[units, dimension]` in `f16`.
    vectors: Tensor,
    /// For each concept, one for each definition.
    pub wordings: Vec<Vec<Wording>>,
    /// For each concept, `[words, dimension]`.
    pub words: Vec<Tensor>,
}

impl<'a> Dataset<'a> {
    /// Calls `report_step` after each [`CHUNK_SIZE`] sentences, and twice more.
    pub fn encode(
        reader: &Reader,
        corpora: &'a Corpora,
        report_step: &mut dyn FnMut(),
    ) -> Result<Self> {
        let requests = corpora.sentences.iter().map(|sentence| Spans {
            text: &sentence.text,
            spans: sentence.triggers.iter().map(|&(span, _)| span).collect(),
        });
        let sentences = reader.split_texts(&Vec::from_iter(requests))?;
        let mut chunks = Vec::new();
        for chunk in sentences.chunks(CHUNK_SIZE) {
            chunks.push(reader.encode(chunk)?.to_dtype(DType::F16)?);
            report_step();
        }
        let sample = chunks.iter().map(|chunk| chunk.narrow(0, 0, chunk.dim(0)?.min(128)));
        let sample = Tensor::cat(&sample.collect::<candle_core::Result<Vec<_>>>()?, 0)?
            .to_dtype(DType::F32)?;
        let layer_sizes = reader.layer_sizes();
        let standardizer = Standardizer::fit(&sample, &layer_sizes)?;
        for chunk in &mut chunks {
            *chunk = standardizer.apply(&chunk.to_dtype(DType::F32)?)?.to_dtype(DType::F16)?;
        }

        let words = corpora.concepts.iter().flat_map(|concept| &concept.words);
        let word_vectors = standardizer
            .apply(&reader.encode(&Vec::from_iter(words.map(|word| lessons::whole(word))))?)?;
        report_step();
        let definitions = corpora.concepts.iter().flat_map(|concept| &concept.definitions);
        let mut all_wordings = reader.encode_names(&Vec::from_iter(definitions.cloned()))?;
        for wording in &mut all_wordings {
            wording.vectors = standardizer.apply(&wording.vectors)?;
        }
        report_step();
        let (mut all_wordings, mut word_count) = (all_wordings.into_iter(), 0);
        let (mut wordings, mut words) = (Vec::new(), Vec::new());
        for concept in &corpora.concepts {
            wordings.push(all_wordings.by_ref().take(concept.definitions.len()).collect());
            words.push(word_vectors.narrow(0, word_count, concept.words.len())?);
            word_count += concept.words.len();
        }
        let first_rows = sentences
            .iter()
            .scan(0, |row, sentence| Some(std::mem::replace(row, *row + sentence.spans.len())));
        let (first_rows, vectors) = (first_rows.collect(), Tensor::cat(&chunks, 0)?);
        Ok(Self {
            corpora,
            layer_sizes,
            standardizer,
            sentences,
            first_rows,
            vectors,
            wordings,
            words,
        })
    }

    pub fn dimension(&self) -> usize {
        self.layer_sizes.iter().sum()
    }

    /// The indices of the sentences outside `held_out_fold`.
    pub fn list_sentences(&self, held_out_fold: Option<usize>) -> impl Iterator<Item = usize> {
        (0..self.sentences.len())
            .filter(move |&index| Some(self.corpora.sentences[index].fold) != held_out_fold)
    }

    /// The rows of the units of `sentence`.
    pub fn get_rows(&self, sentence: usize) -> Range<usize> {
        self.first_rows[sentence]..self.first_rows[sentence] + self.sentences[sentence].spans.len()
    }

    /// Returns `[rows, dimension]` in `f32`.
    pub fn gather_vectors(&self, rows: impl IntoIterator<Item = usize>) -> Result<Tensor> {
        let rows = Tensor::from_iter(rows.into_iter().map(|row| row as u32), &Device::Cpu)?;
        Ok(self.vectors.index_select(&rows, 0)?.to_dtype(DType::F32)?)
    }

    /// Returns `[1, dimension]`: the mean of the units that `span` touches.
    pub fn pool_span(&self, sentence: usize, span: ByteSpan) -> Result<Tensor> {
        let units = span.touched(&self.sentences[sentence].spans);
        Ok(self
            .gather_vectors(units.map(|unit| self.first_rows[sentence] + unit))?
            .mean_keepdim(0)?)
    }
}
