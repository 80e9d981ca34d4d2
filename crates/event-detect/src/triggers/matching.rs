//! Compares one passage with an [`Index`]: proposes candidates, and scores them.

use std::ops::Range;

use event_corpus::ByteSpan;
use type_names::math::{blend, dot};

use super::Scored;
use super::features::{FEATURE_COUNT, Features, compute_features};
use super::index::Index;
use super::lexicon::TypeCounts;
use crate::Result;
use crate::network::{Network, multiply_rows, to_matrix, to_values};
use crate::passage::{Candidate, MAX_TRIGGER_UNITS, Passage};
use crate::surface::normalize_surface;

/// A span is a candidate only if one of its units has this similarity to a prototype.
const MIN_SIMILARITY: f32 = 0.12;
/// The lowest sum of a candidate's boundary log-probability and its weighted similarity.
const MIN_PROPOSAL_SCORE: f32 = -2.0;
const SIMILARITY_WEIGHT: f32 = 10.0;

/// What an index makes of one unit.
pub struct UnitMatch<'a> {
    /// The outputs of [`Index::boundary_coefficients`].
    pub boundary_scores: [f32; 3],
    /// The types in whose triggers it occurs.
    pub trigger_counts: Option<&'a TypeCounts>,
    /// The similarity to the nearest prototype.
    pub best_similarity: f32,
}

/// A passage, and its units' relations to an index.
pub struct Matcher<'a> {
    pub index: &'a Index,
    pub passage: &'a Passage,
    pub units: Vec<UnitMatch<'a>>,
    /// `[units, types]`: the similarities to the prototypes.
    similarities: Vec<f32>,
    /// For each type, the similarity of the whole passage to its context.
    pub context_similarities: Vec<f32>,
}

impl<'a> Matcher<'a> {
    pub fn new(index: &'a Index, passage: &'a Passage) -> Result<Self> {
        let (unit_count, type_count) = (passage.units.len(), index.types.len());
        let vectors =
            (0..unit_count).flat_map(|unit| blend([(1.0, passage.semantic_vector(unit))]));
        let similarities = multiply_rows(vectors.collect(), &index.prototypes)?;
        let match_unit = |unit: usize| {
            let (vector, surface) =
                (passage.general_vector(unit), &passage.text[passage.units[unit].range()]);
            let predict = |output: usize| {
                let row = &index.boundary_coefficients[output * (vector.len() + 1)..];
                dot(&row[..vector.len()], vector) + row[vector.len()] * Index::INTERCEPT
            };
            UnitMatch {
                boundary_scores: std::array::from_fn(predict),
                trigger_counts: index.lexicon.trigger_units.get(&normalize_surface(surface)),
                best_similarity: similarities[unit * type_count..][..type_count]
                    .iter()
                    .copied()
                    .fold(-1.0, f32::max),
            }
        };
        let context = passage.pool_units(0..unit_count);
        Ok(Self {
            units: (0..unit_count).map(match_unit).collect(),
            context_similarities: index
                .types
                .iter()
                .map(|entry| dot(&entry.context, &context))
                .collect(),
            index,
            passage,
            similarities,
        })
    }

    /// The similarity of `unit` to the prototype of type `type_index`.
    pub fn get_similarity(&self, unit: usize, type_index: usize) -> f32 {
        self.similarities[unit * self.index.types.len() + type_index]
    }

    /// Returns the spans that may be triggers, in order: the known surface forms, and the runs of
    /// units that resemble a type and have plausible boundaries.
    pub fn propose_spans(&self) -> Vec<ByteSpan> {
        let Index { statistics, lexicon, .. } = self.index;
        let is_plausible = |units: &Range<usize>| {
            let similarity = self.units[units.clone()]
                .iter()
                .map(|unit| unit.best_similarity)
                .fold(-1.0, f32::max);
            let [word, phrase] =
                self.passage.compute_boundaries(units).map(|boundaries| boundaries.total());
            // Examples of this length admit it, whatever the tagger's conventions are.
            let length_fraction =
                statistics.length_counts[units.len()] as f32 / statistics.count.max(1) as f32;
            let boundary = word.max(phrase - 2.0).max(length_fraction.ln() - 4.0);
            similarity > MIN_SIMILARITY
                && boundary + SIMILARITY_WEIGHT * similarity > MIN_PROPOSAL_SCORE
        };
        let runs = self.passage.enumerate_runs(MAX_TRIGGER_UNITS).filter(is_plausible);
        let mut spans = lexicon.find_triggers(self.passage);
        spans.extend(runs.map(|units| self.passage.to_span(&units)));
        spans.sort_unstable();
        spans.dedup();
        spans
    }

    /// Returns the features of the likeliest types of each of `candidates`.
    pub fn extract_features(&self, candidates: &[Candidate]) -> Result<Vec<Vec<Features>>> {
        let vectors = candidates.iter().flat_map(|candidate| &candidate.vector).copied();
        let similarities = multiply_rows(vectors.collect(), &self.index.matrix)?;
        let row_count = self.index.matrix.dim(0)?;
        let extract = |(position, candidate)| {
            compute_features(self, candidate, &similarities[position * row_count..][..row_count])
        };
        Ok(candidates.iter().enumerate().map(extract).collect())
    }

    /// Scores the likeliest types of each of `candidates`.
    pub fn score_candidates(
        &self,
        scorer: &Network,
        candidates: Vec<Candidate>,
    ) -> Result<Vec<Scored>> {
        let features = self.extract_features(&candidates)?;
        let values = Vec::from_iter(features.iter().flatten().flat_map(|features| features.values));
        let logits = if values.is_empty() {
            values
        } else {
            to_values(&scorer.forward(&to_matrix(values, FEATURE_COUNT)?)?)?
        };
        let mut logits = logits.into_iter();
        let score = |(candidate, features): (Candidate, Vec<Features>)| {
            let pairs = features.iter().zip(&mut logits);
            Scored::new(
                candidate,
                pairs
                    .map(|(features, logit)| (features.type_index, logit - features.penalty))
                    .collect(),
            )
        };
        Ok(candidates.into_iter().zip(features).map(score).collect())
    }
}
