//! A classifier of spans that is trained on a user's labels alone.
//!
//! Its hidden layer sums projections of six vectors (the span's first unit, last unit and mean, the
//! units before and after it, and the passage's mean) and embeddings of the span's lexical features.

use candle_core::{DType, Device, Tensor};
use rand::RngExt;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rand::seq::IndexedRandom;
use train_kit::{Activation, Checkpoint, Dense, Generator, Parameters, drop_values, generator};
use type_names::math::{add, sigmoid};

use super::spans::SpanInput;
use crate::network::{
    Schedule, compute_surrogate_loss, minimize_loss, multiply_rows, to_matrix, to_values,
};
use crate::passage::Passage;
use crate::weights::{freeze_layer, round_to_half};
use crate::{Error, Result};

const HIDDEN_SIZE: usize = 128;
const BLOCK_COUNT: usize = 6;
/// The weight of the vectors around a span, beside 1 for its own.
const CONTEXT_WEIGHT: f32 = 0.6;
/// Multiplies the embeddings, which are updated rarely, in place of a learning rate of their own.
const EMBEDDING_SCALE: f32 = 2.5;
const VECTOR_DROPOUT: f64 = 0.3;
const LEXICAL_DROPOUT: f64 = 0.4;
/// Added to every logit, as most spans are no triggers.
const INITIAL_LOGIT: f32 = -3.0;
/// The triggers and the non-triggers in a batch.
const BATCH_SIZES: [usize; 2] = [24, 72];
/// The percentages of the steps after which the negatives' sampling weights are updated.
const MINING_PERCENTAGES: [usize; 3] = [10, 30, 60];

/// The sizes that a user's labels determine.
#[derive(Clone, Copy)]
pub struct NetworkSizes {
    pub vector_size: usize,
    pub vocabulary_size: usize,
    pub type_count: usize,
}

/// A labeled passage, with all its spans that are known to be triggers or not to be.
pub struct TrainingPassage<'a> {
    pub passage: &'a Passage,
    pub inputs: Vec<SpanInput>,
    /// Each trigger's index into `inputs` and its type's index.
    pub triggers: Vec<(usize, usize)>,
    /// For each type, whether the passage is annotated for it.
    pub annotated_types: Vec<bool>,
}

#[derive(Clone, Debug)]
pub struct SpanNetwork {
    /// `[hidden, blocks * vector size]`
    input: Dense,
    /// `[vocabulary size + 1, hidden]`; the spare row keeps it from being empty.
    embeddings: Tensor,
    /// A logit for each type, and a last one that is added to all of them.
    output: Dense,
}

/// A [`SpanNetwork`] rearranged to project each unit once, however many spans hold it.
#[derive(Clone, Debug)]
pub struct SpanScorer {
    /// `[blocks * hidden, vector size]`
    unit_weights: Tensor,
    bias: Vec<f32>,
    embeddings: Vec<f32>,
    output: Dense,
}

/// Calls `visit` with the block, the unit and the weight of each vector in the input of `units`.
/// The last block, which is the same for all spans of a passage, is left to the caller.
fn visit_blocks(
    units: &std::ops::Range<usize>,
    unit_count: usize,
    mut visit: impl FnMut(usize, usize, f32),
) {
    visit(0, units.start, 1.0);
    visit(1, units.end - 1, 1.0);
    units.clone().for_each(|unit| visit(2, unit, (units.len() as f32).recip()));
    if units.start > 0 {
        visit(3, units.start - 1, CONTEXT_WEIGHT);
    }
    if units.end < unit_count {
        visit(4, units.end, CONTEXT_WEIGHT);
    }
}

impl SpanScorer {
    /// Returns `[inputs, types]` logits in row-major order.
    pub fn score_spans(&self, passage: &Passage, inputs: &[SpanInput]) -> Result<Vec<f32>> {
        if inputs.is_empty() {
            return Ok(Vec::new());
        }
        let unit_count = passage.units.len();
        let vectors = (0..unit_count).flat_map(|unit| passage.full_vector(unit)).copied();
        let projections = multiply_rows(vectors.collect(), &self.unit_weights)?;
        let get_projection = |block: usize, unit: usize| {
            &projections[(unit * BLOCK_COUNT + block) * HIDDEN_SIZE..][..HIDDEN_SIZE]
        };
        let mut base = self.bias.clone();
        (0..unit_count).for_each(|unit| {
            add(&mut base, get_projection(BLOCK_COUNT - 1, unit), (unit_count as f32).recip())
        });
        let mut hidden = base.repeat(inputs.len());
        for (row, SpanInput { units, feature_ids, .. }) in
            hidden.chunks_mut(HIDDEN_SIZE).zip(inputs)
        {
            visit_blocks(units, unit_count, |block, unit, weight| {
                add(row, get_projection(block, unit), weight)
            });
            for &id in feature_ids.iter().flatten() {
                add(
                    row,
                    &self.embeddings[usize::from(id) * HIDDEN_SIZE..][..HIDDEN_SIZE],
                    EMBEDDING_SCALE,
                );
            }
            row.iter_mut().for_each(|value| *value = value.max(0.0));
        }
        let outputs = to_values(&self.output.forward(&to_matrix(hidden, HIDDEN_SIZE)?)?)?;
        let rows = outputs.chunks(self.output.bias.elem_count()).filter_map(<[f32]>::split_last);
        Ok(rows
            .flat_map(|(shared, own)| own.iter().map(move |logit| logit + shared + INITIAL_LOGIT))
            .collect())
    }
}

/// A passage's index, and an index into its inputs.
type Location = (usize, usize);

impl SpanNetwork {
    pub fn from_checkpoint<I>(
        name: &str,
        sizes: NetworkSizes,
        checkpoint: &Checkpoint<I>,
    ) -> Result<Self> {
        let embeddings = checkpoint
            .tensor(&format!("{name}.embeddings"), &[sizes.vocabulary_size + 1, HIDDEN_SIZE])?;
        Ok(Self {
            input: checkpoint.dense(
                &format!("{name}.input"),
                BLOCK_COUNT * sizes.vector_size,
                HIDDEN_SIZE,
                Activation::None,
            )?,
            embeddings: embeddings.to_dtype(DType::F32)?,
            output: checkpoint.dense(
                &format!("{name}.output"),
                HIDDEN_SIZE,
                sizes.type_count + 1,
                Activation::None,
            )?,
        })
    }

    pub fn to_tensors(&self, name: &str) -> Vec<(String, Tensor)> {
        let mut tensors = [
            self.input.tensors(&format!("{name}.input")),
            self.output.tensors(&format!("{name}.output")),
        ]
        .concat();
        tensors.push((format!("{name}.embeddings"), self.embeddings.clone()));
        tensors
    }

    pub fn to_scorer(&self) -> Result<SpanScorer> {
        let blocks =
            self.input.weight.detach().reshape((HIDDEN_SIZE, BLOCK_COUNT, ()))?.transpose(0, 1)?;
        Ok(SpanScorer {
            unit_weights: blocks.contiguous()?.flatten_to(1)?,
            bias: to_values(&self.input.bias)?,
            embeddings: to_values(&self.embeddings)?,
            output: self.output.detach(),
        })
    }

    /// Weights each of `negatives` by its present probability of being a trigger.
    fn mine_negatives(
        &self,
        passages: &[&TrainingPassage],
        negatives: &[Location],
        type_count: usize,
    ) -> Result<Vec<f32>> {
        let (scorer, mut weights) = (self.to_scorer()?, Vec::new());
        for locations in negatives.chunk_by(|left, right| left.0 == right.0) {
            let TrainingPassage { passage, inputs, .. } = passages[locations[0].0];
            let logits = scorer.score_spans(passage, inputs)?;
            let get_best_logit = |input: usize| {
                logits[input * type_count..][..type_count].iter().copied().fold(f32::MIN, f32::max)
            };
            weights.extend(locations.iter().map(|&(_, input)| sigmoid(get_best_logit(input))));
        }
        let floor = 0.3 * weights.iter().sum::<f32>() / weights.len() as f32 + f32::EPSILON;
        Ok(weights.into_iter().map(|weight| weight + floor).collect())
    }

    /// Returns `[batch, types]` logits, with dropout. Only the features in `is_known` are used.
    fn forward_batch(
        &self,
        passages: &[&TrainingPassage],
        passage_means: &[Vec<f32>],
        batch: &[Location],
        is_known: &[bool],
        rng: &mut Generator,
    ) -> Result<Tensor> {
        let input_size = self.input.weight.dim(1)?;
        let (mut values, vector_size) =
            (vec![0.0; batch.len() * input_size], input_size / BLOCK_COUNT);
        let (mut ids, mut positions) =
            (vec![self.embeddings.dim(0)? as u32 - 1], vec![batch.len() as u32]);
        for (position, (row, &(passage_index, input))) in
            values.chunks_mut(input_size).zip(batch).enumerate()
        {
            let TrainingPassage { passage, inputs, .. } = passages[passage_index];
            visit_blocks(&inputs[input].units, passage.units.len(), |block, unit, weight| {
                add(&mut row[block * vector_size..], passage.full_vector(unit), weight);
            });
            row[input_size - vector_size..].copy_from_slice(&passage_means[passage_index]);
            let known_ids =
                inputs[input].feature_ids.iter().flatten().filter(|&&id| is_known[usize::from(id)]);
            ids.extend(
                known_ids.filter(|_| !rng.random_bool(LEXICAL_DROPOUT)).map(|&id| u32::from(id)),
            );
            positions.resize(ids.len(), position as u32);
        }
        drop_values(&mut values, VECTOR_DROPOUT, rng)?;
        // The spare embedding goes to a spare row, so that the embeddings always have a gradient.
        let [ids, positions] = [ids, positions].map(|indices| Tensor::new(indices, &Device::Cpu));
        let sums = Tensor::zeros((batch.len() + 1, HIDDEN_SIZE), DType::F32, &Device::Cpu)?;
        let sums = sums
            .index_add(&positions?, &self.embeddings.index_select(&ids?, 0)?, 0)?
            .narrow(0, 0, batch.len())?;
        let lexical = (sums * (f64::from(EMBEDDING_SCALE) / (1.0 - LEXICAL_DROPOUT)))?;
        let outputs = self
            .output
            .forward(&(self.input.forward(&to_matrix(values, input_size)?)? + lexical)?.relu()?)?;
        let type_count = outputs.dim(1)? - 1;
        let shared = (outputs.narrow(1, type_count, 1)? + f64::from(INITIAL_LOGIT))?;
        Ok(outputs.narrow(1, 0, type_count)?.broadcast_add(&shared)?)
    }

    /// Trains on balanced batches of triggers and hard negatives, so its logits need calibration.
    pub fn train(passages: &[&TrainingPassage], sizes: NetworkSizes, seed: u64) -> Result<Self> {
        let (mut positives, mut negatives) = (Vec::new(), Vec::new());
        let mut is_known = vec![false; sizes.vocabulary_size];
        for (passage_index, TrainingPassage { inputs, triggers, .. }) in passages.iter().enumerate()
        {
            for (input, SpanInput { feature_ids, .. }) in inputs.iter().enumerate() {
                if triggers.iter().any(|trigger| trigger.0 == input) {
                    positives.push((passage_index, input));
                    feature_ids.iter().flatten().for_each(|&id| is_known[usize::from(id)] = true);
                } else {
                    negatives.push((passage_index, input));
                }
            }
        }
        let passage_means =
            Vec::from_iter(passages.iter().map(|TrainingPassage { passage, .. }| {
                let (mut mean, count) = (vec![0.0; sizes.vector_size], passage.units.len());
                (0..count).for_each(|unit| {
                    add(&mut mean, passage.full_vector(unit), (count as f32).recip())
                });
                mean
            }));

        let mut parameters = Parameters::new(seed, DType::F32, &Device::Cpu);
        let network = Self {
            input: parameters.dense(
                "input",
                BLOCK_COUNT * sizes.vector_size,
                HIDDEN_SIZE,
                Activation::None,
            )?,
            embeddings: parameters.uniform(
                "embeddings",
                &[sizes.vocabulary_size + 1, HIDDEN_SIZE],
                0.0,
            )?,
            output: parameters.dense(
                "output",
                HIDDEN_SIZE,
                sizes.type_count + 1,
                Activation::None,
            )?,
        };
        let step_count = if positives.is_empty() {
            0
        } else {
            (60 + 2 * positives.len()).min(350 + positives.len() / 6)
        };
        let schedule = Schedule { step_count, learning_rate: 3e-3, weight_decay: 0.1 };
        let mut distribution = WeightedIndex::new(vec![1f32; negatives.len()]).ok();
        let mut rng = generator(seed, "span batches", 0);
        minimize_loss(&parameters, schedule, |step| {
            if distribution.is_some()
                && MINING_PERCENTAGES
                    .map(|percentage| step_count * percentage / 100)
                    .contains(&step)
            {
                let weights = network.mine_negatives(passages, &negatives, sizes.type_count)?;
                distribution = Some(WeightedIndex::new(weights).map_err(|_| Error::NotFinite)?);
            }
            let mut batch = Vec::from_iter(
                (0..BATCH_SIZES[0]).filter_map(|_| positives.choose(&mut rng).copied()),
            );
            if let Some(distribution) = &distribution {
                batch.extend(
                    distribution
                        .sample_iter(&mut rng)
                        .take(BATCH_SIZES[1])
                        .map(|index| negatives[index]),
                );
            }
            let logits =
                network.forward_batch(passages, &passage_means, &batch, &is_known, &mut rng)?;
            compute_surrogate_loss(&logits, |index| {
                let ((passage_index, input), type_index) =
                    (batch[index / sizes.type_count], index % sizes.type_count);
                let TrainingPassage { triggers, annotated_types, .. } = passages[passage_index];
                (triggers.contains(&(input, type_index)), annotated_types[type_index].into())
            })
        })?;
        Ok(Self {
            input: freeze_layer(&network.input)?,
            embeddings: round_to_half(&network.embeddings.detach())?,
            output: freeze_layer(&network.output)?,
        })
    }
}
