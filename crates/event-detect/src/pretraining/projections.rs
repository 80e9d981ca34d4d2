//! Fits the semantic and the general projection.

use std::collections::BTreeMap;

use candle_core::{DType, Device, Tensor};
use nalgebra::DMatrix;
use rand::seq::IndexedRandom;
use train_kit::{Activation, Dense, Parameters, Product, dropout, generator};
use type_names::Space;

use super::corpora::Source;
use super::dataset::{Dataset, compute_inverse_rms};
use crate::network::{Schedule, minimize_loss, to_matrix, to_values};
use crate::{Error, Result};

/// The most mentions of a concept, so that frequent ones do not dominate.
const MAX_MENTION_COUNT: usize = 40;
const CONTRASTIVE_SCHEDULE: Schedule =
    Schedule { step_count: 300, learning_rate: 1e-3, weight_decay: 0.0 };
/// The concepts that one step contrasts.
const CONCEPT_BATCH_SIZE: usize = 96;
const TEMPERATURE: f64 = 0.1;

/// One concept's rows of [`ConceptVectors::vectors`].
struct ConceptRows {
    source: Source,
    definitions: Vec<u32>,
    triggers: Vec<u32>,
}

/// Vectors of triggers and definitions, by concept.
pub struct ConceptVectors {
    pub vectors: Tensor,
    /// The concept of each row, counted from 0.
    pub labels: Vec<usize>,
    concepts: Vec<ConceptRows>,
}

impl ConceptVectors {
    /// Collects the concepts of the sources that `is_included` accepts, outside `held_out_fold`.
    pub fn collect(
        dataset: &Dataset,
        held_out_fold: Option<usize>,
        is_included: impl Fn(Source) -> bool,
    ) -> Result<Self> {
        let mut mentions = vec![Vec::new(); dataset.corpora.concepts.len()];
        for sentence in dataset.list_sentences(held_out_fold) {
            for &(span, concept) in &dataset.corpora.sentences[sentence].triggers {
                concept.inspect(|&concept| mentions[concept].push((sentence, span)));
            }
        }
        let (mut rows, mut labels, mut concepts) = (Vec::new(), Vec::new(), Vec::new());
        for (index, concept) in dataset.corpora.concepts.iter().enumerate() {
            if Some(concept.fold) == held_out_fold
                || !is_included(concept.source)
                || mentions[index].len() < 2
            {
                continue;
            }
            let first_row = labels.len() as u32;
            let mut parts = Vec::new();
            for wording in &dataset.wordings[index] {
                parts.extend(
                    wording
                        .definition_rows()
                        .map(|row| wording.vectors.narrow(0, row, 1).map_err(Error::from)),
                );
            }
            let first_trigger_row = first_row + parts.len() as u32;
            let sample =
                mentions[index].iter().step_by(mentions[index].len().div_ceil(MAX_MENTION_COUNT));
            parts.extend(sample.map(|&(sentence, span)| dataset.pool_span(sentence, span)));
            parts.push(Ok(dataset.words[index].clone()));
            let vectors = Tensor::cat(&parts.into_iter().collect::<Result<Vec<_>>>()?, 0)?;
            labels.resize(labels.len() + vectors.dim(0)?, concepts.len());
            rows.push(vectors);
            concepts.push(ConceptRows {
                source: concept.source,
                definitions: (first_row..first_trigger_row).collect(),
                triggers: (first_trigger_row..labels.len() as u32).collect(),
            });
        }
        Ok(Self { vectors: Tensor::cat(&rows, 0)?, labels, concepts })
    }

    /// Fits a discriminant analysis to `vectors`, which have these rows, with outputs of variance 1.
    fn fit_discriminant(&self, vectors: &Tensor) -> Result<Dense> {
        normalize_outputs(&Space::fit(&vectors.contiguous()?, &self.labels)?.into_dense(), vectors)
    }

    /// Tunes `initial` so that a trigger is nearest to its concept's name and to its other triggers.
    fn tune_contrastively(&self, initial: &Dense, vectors: &Tensor) -> Result<Dense> {
        let mut by_source = BTreeMap::<Source, Vec<&ConceptRows>>::new();
        self.concepts
            .iter()
            .for_each(|concept| by_source.entry(concept.source).or_default().push(concept));
        let sources = Vec::from_iter(by_source.into_values());
        let mut parameters = Parameters::new(0, DType::F32, &Device::Cpu);
        let weight = parameters.insert("weight", &initial.weight)?;
        let dense = Dense { weight, bias: parameters.insert("bias", &initial.bias)?, ..*initial };
        let normalize = |rows: Tensor| rows.broadcast_div(&rows.sqr()?.sum_keepdim(1)?.sqrt()?);
        let mut rng = generator(0, "concepts", 0);
        minimize_loss(&parameters, CONTRASTIVE_SCHEDULE, |step| {
            let batch =
                Vec::from_iter(sources[step % sources.len()].sample(&mut rng, CONCEPT_BATCH_SIZE));
            // A definition, two queries and an example of each concept.
            let choices = batch.iter().map(|concept| &concept.definitions);
            let choices = choices
                .chain(batch.iter().cycle().take(3 * batch.len()).map(|concept| &concept.triggers));
            let rows = Tensor::from_iter(
                choices.filter_map(|rows| rows.choose(&mut rng).copied()),
                &Device::Cpu,
            )?;
            let outputs = normalize(dense.forward(&dropout(
                &vectors.index_select(&rows, 0)?,
                0.1,
                &mut rng,
            )?)?)?;
            let get_block = |start: usize, count: usize| {
                outputs.narrow(0, start * batch.len(), count * batch.len())
            };
            let targets = Tensor::arange(0, batch.len() as u32, &Device::Cpu)?;
            let compute_loss = |queries: Tensor, keys: Tensor| {
                let targets = targets.repeat(queries.dim(0)? / batch.len())?;
                candle_nn::loss::cross_entropy(
                    &(queries.times(&keys.t()?)? / TEMPERATURE)?,
                    &targets,
                )
            };
            let prototypes = normalize((get_block(2, 1)? + get_block(3, 1)?)?)?;
            Ok((compute_loss(get_block(1, 3)?, get_block(0, 1)?)?
                + compute_loss(get_block(1, 1)?, prototypes)?)?)
        })?;
        normalize_outputs(&dense.detach(), vectors)
    }

    /// Fits the semantic projection: a discriminant analysis of each layer, another of their outputs
    /// together, and contrastive tuning of the latter.
    pub fn fit_semantic(&self, layer_sizes: &[usize]) -> Result<Dense> {
        let (mut layers, mut outputs, mut start) = (Vec::new(), Vec::new(), 0);
        for &size in layer_sizes {
            let vectors = self.vectors.narrow(1, start, size)?;
            let layer = self.fit_discriminant(&vectors)?;
            outputs.push(layer.forward(&vectors)?);
            layers.push(layer);
            start += size;
        }
        let outputs = Tensor::cat(&outputs, 1)?.contiguous()?;
        let top = self.tune_contrastively(&self.fit_discriminant(&outputs)?, &outputs)?;

        let (mut weights, mut bias, mut start) = (Vec::new(), top.bias.clone(), 0);
        for layer in layers {
            let block = top.weight.narrow(1, start, layer.bias.elem_count())?;
            weights.push(block.times(&layer.weight)?);
            bias = (bias + block.times(&layer.bias.unsqueeze(1)?)?.squeeze(1)?)?;
            start += layer.bias.elem_count();
        }
        Ok(Dense {
            weight: Tensor::cat(&weights, 1)?.contiguous()?,
            bias,
            activation: Activation::None,
        })
    }
}

/// Scales `dense` so that its outputs on `vectors` have a root mean square of 1.
fn normalize_outputs(dense: &Dense, vectors: &Tensor) -> Result<Dense> {
    let factor = compute_inverse_rms(&dense.forward(vectors)?)?;
    Ok(Dense { weight: (&dense.weight * factor)?, bias: (&dense.bias * factor)?, ..*dense })
}

/// Fits the general projection: the first `size` principal components of all units, partly whitened.
pub fn fit_general(dataset: &Dataset, size: usize) -> Result<Dense> {
    const SAMPLE_SIZE: usize = 16_384;
    const POWER_ITERATION_COUNT: usize = 8;
    let (row_count, dimension) =
        (dataset.get_rows(dataset.sentences.len() - 1).end, dataset.dimension());
    let sample = dataset.gather_vectors((0..row_count).step_by(row_count.div_ceil(SAMPLE_SIZE)))?;
    let covariance = (sample.t()?.times(&sample)? / sample.dim(0)? as f64)?;
    // A row-major `[size, dimension]` tensor is a column-major `dimension x size` matrix.
    let mut basis = Parameters::new(0, DType::F32, &Device::Cpu)
        .uniform("basis", &[size, dimension], 1.0)?
        .detach();
    let ridge = (Tensor::eye(dimension, DType::F32, &Device::Cpu)? * 1e-3)?;
    let covariance = (covariance + ridge)?;
    for _ in 0..POWER_ITERATION_COUNT {
        let columns = DMatrix::from_vec(dimension, size, to_values(&basis.times(&covariance)?)?);
        basis = to_matrix(columns.qr().q().data.into(), dimension)?;
    }
    let variances = (basis.times(&covariance)? * &basis)?.sum_keepdim(1)?;
    let weight = basis.broadcast_div(&(variances + 2.0)?.sqrt()?)?;
    let bias = Tensor::zeros(size, DType::F32, &Device::Cpu)?;
    normalize_outputs(&Dense { weight, bias, activation: Activation::None }, &sample)
}
