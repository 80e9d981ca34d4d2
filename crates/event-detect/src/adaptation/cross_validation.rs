//! Trains an [`Adapter`] in folds, whose held-out results calibrate and validate it.

use rayon::prelude::*;
use type_names::math::sigmoid;

use super::adapter::{Adapter, AdapterInfo, Ensemble, FOLD_COUNT, PairedCandidate, calibrate};
use super::calibration::Calibration;
use super::span_network::{NetworkSizes, SpanNetwork, TrainingPassage};
use super::spans::Vocabulary;
use super::validation::{MIN_SCORE, Prediction, ValidatedType, Validation};
use crate::Result;
use crate::passage::Candidate;
use crate::support::{EncodedType, LabeledPassage};
use crate::triggers::{Index, Matcher, select_disjoint};
use crate::weights::Weights;

/// The corpus is cut into this many consecutive blocks, which go to the folds in turn. Neighbouring
/// passages share a document and its words, so separating them would flatter the validation.
const BLOCK_COUNT: usize = 5 * FOLD_COUNT;
/// The most units in a span that the networks propose.
const MAX_UNIT_COUNT: usize = 12;
/// A held-out type with both logits below this affects neither the calibration nor the validation.
const NEGLIGIBLE_LOGIT: f32 = -7.0;

/// The position of a held-out passage, and its candidates.
type HeldOut = (usize, Vec<PairedCandidate>);

struct Trainer<'a> {
    types: &'a [EncodedType],
    labeled: &'a [LabeledPassage],
    weights: &'a Weights,
    vocabulary: Vocabulary,
    max_unit_count: usize,
    columns: Vec<Option<(usize, usize)>>,
}

/// Returns the number of units that covers 98% of the triggers.
fn find_max_unit_count(labeled: &[LabeledPassage]) -> usize {
    let mut lengths = Vec::new();
    for LabeledPassage { passage, labels } in labeled {
        lengths.extend(labels.triggers.iter().map(|(span, _)| span.touched(&passage.units).len()));
    }
    lengths.sort_unstable();
    lengths.get(lengths.len() * 98 / 100).map_or(1, |&length| length.min(MAX_UNIT_COUNT))
}

impl<'a> Trainer<'a> {
    fn get_fold(&self, position: usize) -> usize {
        position * BLOCK_COUNT.min(self.labeled.len()) / self.labeled.len() % FOLD_COUNT
    }

    /// Returns whether type `type_index` is correct on `candidate`, unless that is not annotated.
    fn get_label(
        &self,
        labeled: &LabeledPassage,
        candidate: &Candidate,
        type_index: usize,
    ) -> Option<bool> {
        let (encoded, labels) = (&self.types[type_index], &labeled.labels);
        let is_correct = labels
            .triggers
            .iter()
            .any(|(span, name)| *span == candidate.span && *name == encoded.spec.name);
        (is_correct
            || labels.generation >= encoded.generation && labels.is_annotated(candidate.span))
        .then_some(is_correct)
    }

    fn prepare_passage(
        &self,
        LabeledPassage { passage, labels }: &'a LabeledPassage,
    ) -> TrainingPassage<'a> {
        let runs = passage.enumerate_runs(self.max_unit_count).map(|units| passage.to_span(&units));
        let mut spans = Vec::from_iter(runs.filter(|&span| labels.is_annotated(span)));
        spans.extend(labels.triggers.iter().map(|&(span, _)| span));
        spans.sort_unstable();
        spans.dedup();
        let triggers = labels.triggers.iter().filter_map(|(span, name)| {
            Some((
                spans.binary_search(span).ok()?,
                self.types.binary_search_by(|encoded| encoded.spec.name.cmp(name)).ok()?,
            ))
        });
        TrainingPassage {
            triggers: triggers.collect(),
            inputs: self.vocabulary.build_inputs(passage, spans),
            annotated_types: self
                .types
                .iter()
                .map(|encoded| labels.generation >= encoded.generation)
                .collect(),
            passage,
        }
    }

    /// Trains without `fold`, and returns the network and the results of each passage of `fold`.
    fn train_fold(
        &self,
        passages: &[TrainingPassage],
        fold: usize,
        seed: u64,
    ) -> Result<(SpanNetwork, Vec<HeldOut>)> {
        let (held_out, training): (Vec<_>, Vec<_>) =
            (0..passages.len()).partition(|&position| self.get_fold(position) == fold);
        let layout = self.weights.units.layout;
        let sizes = NetworkSizes {
            vector_size: layout.vector_size(),
            vocabulary_size: self.vocabulary.size(),
            type_count: self.types.len(),
        };
        let seed = seed.wrapping_mul(FOLD_COUNT as u64).wrapping_add(fold as u64);
        let network = SpanNetwork::train(
            &Vec::from_iter(training.iter().map(|&position| &passages[position])),
            sizes,
            seed,
        )?;
        let index = Index::new(
            self.types,
            &Vec::from_iter(training.iter().map(|&position| &self.labeled[position])),
            layout,
        )?;
        let scorers = &[network.to_scorer()?];
        let ensemble = Ensemble {
            scorers,
            vocabulary: &self.vocabulary,
            max_unit_count: self.max_unit_count,
            columns: &self.columns,
        };
        let predict = |position: usize| {
            let matcher = Matcher::new(&index, passages[position].passage)?;
            let mut results = ensemble.score_passage(&matcher, &self.weights.scorer, None)?;
            results.retain_mut(|(candidate, pairs)| {
                candidate.vector = Vec::new();
                pairs.retain(|(_, pair)| pair.pretrained.max(pair.network) > NEGLIGIBLE_LOGIT);
                !pairs.is_empty()
            });
            Ok((position, results))
        };
        let results = held_out.into_par_iter().map(predict).collect::<Result<_>>()?;
        Ok((network, results))
    }
}

/// Trains an adapter on `labeled`. `types` must ascend by name.
pub fn train_adapter(
    types: &[EncodedType],
    labeled: &[LabeledPassage],
    weights: &Weights,
    seed: u64,
) -> Result<Adapter> {
    let to_entry = |EncodedType { spec, .. }: &EncodedType| ValidatedType {
        name: spec.name.clone(),
        mention_count: 0,
        threshold: spec.threshold,
    };
    let mut entries = Vec::from_iter(types.iter().map(to_entry));
    let columns = vec![None; types.len()];
    let mut trainer = Trainer {
        types,
        labeled,
        weights,
        vocabulary: Vocabulary::from_triggers(labeled),
        max_unit_count: find_max_unit_count(labeled),
        columns,
    };
    let passages: Vec<_> =
        labeled.par_iter().map(|labeled| trainer.prepare_passage(labeled)).collect();
    for &(_, type_index) in passages.iter().flat_map(|passage| &passage.triggers) {
        entries[type_index].mention_count += 1;
    }
    trainer.columns = entries
        .iter()
        .enumerate()
        .map(|(column, entry)| Some((column, entry.mention_count)))
        .collect();

    let folds =
        (0..FOLD_COUNT).into_par_iter().map(|fold| trainer.train_fold(&passages, fold, seed));
    let (networks, results): (Vec<_>, Vec<_>) =
        folds.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    let results = Vec::from_iter(results.into_iter().flatten());
    let mut labeled_pairs = Vec::new();
    for (position, candidates) in &results {
        for (candidate, pairs) in candidates {
            let get_label =
                |type_index| trainer.get_label(&labeled[*position], candidate, type_index);
            labeled_pairs.extend(
                pairs.iter().filter_map(|&(type_index, pair)| Some((pair, get_label(type_index)?))),
            );
        }
    }
    let calibration = Calibration::fit(&labeled_pairs);

    let mut predictions = Vec::new();
    for (position, candidates) in results {
        let scored = candidates
            .into_iter()
            .map(|(candidate, pairs)| calibrate(calibration, candidate, &pairs));
        for scored in select_disjoint(scored.collect()) {
            for &(type_index, logit) in
                scored.logits.iter().filter(|entry| sigmoid(entry.1) >= MIN_SCORE)
            {
                let label = trainer.get_label(&labeled[position], &scored.candidate, type_index);
                predictions.extend(label.map(|is_correct| Prediction {
                    score: sigmoid(logit),
                    type_index,
                    is_correct,
                }));
            }
        }
    }
    predictions.sort_by(|left, right| right.score.total_cmp(&left.score));
    let info = AdapterInfo {
        validation: Validation { types: entries, predictions },
        removed_columns: Vec::new(),
        calibration,
        max_unit_count: trainer.max_unit_count,
        vocabulary: trainer.vocabulary.to_keys(),
    };
    Adapter::new(info, networks)
}
