//! Trains the scorer on the features of sampled tasks.

use candle_core::{DType, Device, Tensor};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;
use train_kit::{Dense, Generator, Parameters, Product, generator};

use super::tasks::{Task, TaskSampler};
use crate::network::{Network, Schedule, compute_surrogate_loss, minimize_loss, to_matrix};
use crate::support::LabeledPassage;
use crate::triggers::features::FEATURE_COUNT;
use crate::triggers::{Index, Matcher};
use crate::weights::{Layout, SCORER_SIZES};
use crate::{Error, Result};

/// The tasks that are drawn in each fold. Those of a source that is absent are skipped.
const TASK_COUNT: u64 = 500;
const SCHEDULE: Schedule = Schedule { step_count: 4000, learning_rate: 5e-3, weight_decay: 0.2 };
const BATCH_SIZE: usize = 512;
/// One in this many easy negatives is kept, with this weight.
const THINNING_FACTOR: u32 = 16;
/// A negative is easy if its affinity is below this.
const EASY_AFFINITY: f32 = 0.33;
/// Added to the logit, so that the best F1 is near [`DEFAULT_THRESHOLD`](crate::DEFAULT_THRESHOLD).
const LOGIT_OFFSET: f64 = 0.5;

/// One type on one candidate.
pub struct TrainingPair {
    features: [f32; FEATURE_COUNT],
    is_correct: bool,
    weight: f32,
}

fn extract_pairs(task: &Task, layout: Layout, rng: &mut Generator) -> Result<Vec<TrainingPair>> {
    let index = Index::new(&task.types, &Vec::from_iter(&task.labeled), layout)?;
    let mut pairs = Vec::new();
    for LabeledPassage { passage, labels } in &task.queries {
        let matcher = Matcher::new(&index, passage)?;
        let candidates = Vec::from_iter(
            matcher.propose_spans().into_iter().map(|span| passage.build_candidate(span)),
        );
        for (candidate, features) in candidates.iter().zip(matcher.extract_features(&candidates)?) {
            for features in features {
                let name = &task.types[features.type_index].spec.name;
                let is_correct = labels
                    .triggers
                    .iter()
                    .any(|(span, label)| *span == candidate.span && label == name);
                let is_easy = !is_correct && features.affinity < EASY_AFFINITY;
                if !is_easy || rng.random_ratio(1, THINNING_FACTOR) {
                    let weight = if is_easy { THINNING_FACTOR as f32 } else { 1.0 };
                    pairs.push(TrainingPair { features: features.values, is_correct, weight });
                }
            }
        }
    }
    Ok(pairs)
}

/// Samples the tasks of `fold`, and returns their pairs.
pub fn sample_pairs(
    sampler: &TaskSampler,
    layout: Layout,
    fold: usize,
) -> Result<Vec<TrainingPair>> {
    let sample = |number: u64| {
        let mut rng = generator(fold as u64, "tasks", number);
        sampler
            .sample_task(&mut rng)
            .map_or(Ok(Vec::new()), |task| extract_pairs(&task, layout, &mut rng))
    };
    let tasks = (0..TASK_COUNT).into_par_iter().map(sample).collect::<Result<Vec<_>>>()?;
    Ok(tasks.into_iter().flatten().collect())
}

pub fn train_scorer(mut pairs: Vec<TrainingPair>) -> Result<Network> {
    let (mut means, mut scales) = ([0.0; FEATURE_COUNT], [0.0; FEATURE_COUNT]);
    for column in 0..FEATURE_COUNT {
        let values = pairs.iter().step_by(16).map(|pair| f64::from(pair.features[column]));
        let mean = values.clone().sum::<f64>() / values.len() as f64;
        let variance =
            values.clone().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64;
        (means[column], scales[column]) = (mean as f32, (variance + 0.01).sqrt().recip() as f32);
    }
    for TrainingPair { features, .. } in &mut pairs {
        *features =
            std::array::from_fn(|column| (features[column] - means[column]) * scales[column]);
    }
    // Positives are rare, so they fill a fixed part of each batch and are weighted down to match.
    let (positives, negatives): (Vec<_>, Vec<_>) = pairs.iter().partition(|pair| pair.is_correct);
    (!positives.is_empty() && !negatives.is_empty()).ok_or(Error::NotFinite)?;
    let positive_count = BATCH_SIZE / 4;
    let positive_weight = 3.0 * positives.len() as f32 / negatives.len() as f32;

    let mut parameters = Parameters::new(0, DType::F32, &Device::Cpu);
    let mut scorer = Network::new("scorer", &SCORER_SIZES, &mut parameters)?;
    let mut rng = generator(0, "scorer", 0);
    minimize_loss(&parameters, SCHEDULE, |_| {
        let pools = (0..BATCH_SIZE)
            .map(|position| if position < positive_count { &positives } else { &negatives });
        let batch = Vec::from_iter(pools.filter_map(|pool| pool.choose(&mut rng)));
        let logits = scorer.forward(&to_matrix(
            batch.iter().flat_map(|pair| pair.features).collect(),
            FEATURE_COUNT,
        )?)?;
        compute_surrogate_loss(&logits, |position| match batch[position] {
            TrainingPair { is_correct: true, .. } => (true, positive_weight),
            TrainingPair { weight, .. } => (false, *weight),
        })
    })?;

    if let [first, .., last] = &mut scorer.layers[..] {
        let weight = first.weight.broadcast_mul(&Tensor::new(&scales, &Device::Cpu)?)?;
        let bias = (&first.bias - weight.times(&to_matrix(means.to_vec(), 1)?)?.squeeze(1)?)?;
        *first = Dense { weight, bias, ..*first };
        last.bias = (&last.bias + LOGIT_OFFSET)?;
    }
    scorer.freeze()
}
