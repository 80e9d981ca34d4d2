//! The scorer's input: the evidence for and against one type on one span.
//!
//! Similarities are cosines of semantic vectors. Features of examples are 0 without any.

use std::ops::Range;

use event_corpus::{RANKING_LENGTH, is_unspaced};
use type_names::math::largest;

use super::Matcher;
use super::index::TypeEntry;
use crate::passage::{Candidate, MAX_TRIGGER_UNITS};
use crate::surface::Surface;

const SPAN_FEATURE_COUNT: usize = 25;
const NAME_FEATURE_COUNT: usize = 8;
const EXAMPLE_FEATURE_COUNT: usize = 22;
const CONTEXT_FEATURE_COUNT: usize = 10;
pub const FEATURE_COUNT: usize =
    SPAN_FEATURE_COUNT + NAME_FEATURE_COUNT + EXAMPLE_FEATURE_COUNT + CONTEXT_FEATURE_COUNT;

/// The cosine distance below which a span is taken for the rejected mention itself.
const MAX_DUPLICATE_DISTANCE: f32 = 2e-3;
/// The logit that is subtracted from a rejected mention itself.
const DUPLICATE_PENALTY: f32 = 20.0;
/// The logit that is subtracted for each factor of e by which a counter-example is nearer than the
/// type's name, keywords and examples.
const COUNTER_EXAMPLE_PENALTY: f32 = 6.5;
/// Added to both cosine distances, as a ratio of tiny ones only reflects shared wording.
const DISTANCE_OFFSET: f32 = 0.04;

/// The evidence for one type on one candidate.
pub struct Features {
    pub type_index: usize,
    pub values: [f32; FEATURE_COUNT],
    /// The weighted similarity to the prototype and to the nearest example or term.
    pub affinity: f32,
    /// Subtracted from the scorer's logit, for counter-examples and rejected mentions.
    pub penalty: f32,
}

/// A candidate, and its similarity to every row of the index.
struct Comparison<'a> {
    matcher: &'a Matcher<'a>,
    candidate: &'a Candidate,
    similarities: &'a [f32],
}

fn log_count(count: usize, max_count: usize) -> f32 {
    (count.min(max_count) as f32).ln_1p()
}

/// Returns `values[index]` minus the largest other value, which is at least 0.
fn compute_margin(values: &[f32], index: usize) -> f32 {
    values[index] - values[..index].iter().chain(&values[index + 1..]).copied().fold(0.0, f32::max)
}

/// Returns whether `surface` shares a stem with one of `others`, and the largest n-gram overlaps:
/// symmetric, and as the fraction of the other form that `surface` contains.
fn compare_surfaces<'a>(surface: &Surface, others: impl Iterator<Item = &'a Surface>) -> [f32; 3] {
    others.fold([0.0; 3], |[stem, overlap, containment], other| {
        let [own_fraction, other_fraction] = surface.compute_overlap(other);
        let shares_stem = own_fraction > 0.0 && surface.shares_stem(other);
        [
            stem.max(shares_stem.into()),
            overlap.max(own_fraction.min(other_fraction)),
            containment.max(other_fraction),
        ]
    })
}

impl Comparison<'_> {
    fn find_max_similarity(&self, rows: &Range<usize>) -> f32 {
        self.similarities[rows.clone()].iter().copied().fold(0.0, f32::max)
    }

    /// The features that are the same for every type.
    fn describe_span(&self) -> [f32; SPAN_FEATURE_COUNT] {
        let Matcher { index, passage, units: unit_matches, .. } = self.matcher;
        let Candidate { span, units, surface, boundaries: [word, phrase], event_logits, .. } =
            self.candidate;
        let (statistics, neighbours) = (&index.statistics, passage.find_neighbours(units));
        let get_event_logit = |unit: usize| passage.tags(unit)[0];
        let get_inside_score = |unit: usize| unit_matches[unit].boundary_scores[0];
        let [left, right] = neighbours.map(|unit| unit.map_or(-1.0, get_inside_score));
        let length_count = statistics.length_counts[units.len().min(MAX_TRIGGER_UNITS)];
        let has_examples = f32::from(statistics.count > 0);
        [
            word.outer.max(-9.0),
            word.inner.max(-9.0),
            phrase.outer.max(-9.0),
            phrase.inner.max(-9.0),
            event_logits[0],
            event_logits[1],
            units.clone().map(get_event_logit).fold(f32::MIN, f32::max),
            neighbours.into_iter().flatten().map(get_event_logit).fold(-8.0, f32::max),
            log_count(units.len(), MAX_TRIGGER_UNITS),
            surface.text.starts_with(is_unspaced).into(),
            (*span != passage.to_span(units)).into(),
            has_examples
                * ((length_count as f32 + 0.3) / (statistics.count as f32 + 1.0)).ln().max(-5.0),
            statistics.boundaries[0],
            statistics.boundaries[1] - statistics.boundaries[0],
            statistics.event_logit,
            statistics.repeated_fraction,
            units.clone().map(get_inside_score).fold(f32::MAX, f32::min),
            has_examples * left,
            has_examples * right,
            unit_matches[units.start].boundary_scores[1],
            unit_matches[units.end - 1].boundary_scores[2],
            log_count(index.lexicon.unmarked.get(&surface.text).copied().unwrap_or(0), 20),
            self.find_max_similarity(&index.unmarked_rows),
            log_count(statistics.count, 150),
            index.lexicon.triggers.contains_key(&surface.text).into(),
        ]
    }

    fn compare_name(&self, entry: &TypeEntry, name_margin: f32) -> [f32; NAME_FEATURE_COUNT] {
        let surface = &self.candidate.surface;
        let [stem, overlap, containment] = compare_surfaces(surface, entry.terms.iter());
        [
            self.similarities[entry.first_row],
            self.similarities[entry.first_row + 1],
            self.find_max_similarity(&entry.term_rows),
            name_margin,
            stem,
            overlap,
            containment,
            entry.terms.first().map_or(0.0, |name| surface.compute_overlap(name)[1]),
        ]
    }

    fn compare_examples(
        &self,
        type_index: usize,
        negative_similarity: f32,
    ) -> [f32; EXAMPLE_FEATURE_COUNT] {
        let Matcher { index, passage, units: unit_matches, .. } = self.matcher;
        let (entry, Candidate { surface, units, .. }) = (&index.types[type_index], self.candidate);
        let (statistics, similarities) =
            (&entry.statistics, &self.similarities[entry.example_rows.clone()]);
        let nearest = largest(similarities.iter().copied());
        let nearest_example = nearest.map(|(position, _)| &entry.examples[position].candidate);
        let second_similarity =
            nearest.map_or(0.0, |(position, best)| best - compute_margin(similarities, position));
        let example_surfaces = entry.examples.iter().map(|mention| &mention.candidate.surface);
        let [stem, overlap, containment] = compare_surfaces(surface, example_surfaces);

        let counts = index.lexicon.triggers.get(&surface.text);
        let surface_count = counts.and_then(|counts| counts.get(&type_index)).copied().unwrap_or(0);
        let generations = index.lexicon.negatives.get(&surface.text).map_or(&[][..], Vec::as_slice);
        let negative_count =
            generations.len() - generations.partition_point(|&other| other < entry.generation);
        let is_in_trigger = |unit: &usize| {
            unit_matches[*unit]
                .trigger_counts
                .is_some_and(|counts| counts.contains_key(&type_index))
        };
        [
            (statistics.count > 0).into(),
            log_count(statistics.count, 30),
            self.similarities[entry.first_row + 2],
            self.similarities[entry.first_row + 3],
            nearest.map_or(0.0, |(_, similarity)| similarity),
            second_similarity,
            nearest_example.map_or(0.0, |example| example.event_logits[1]),
            nearest_example.map_or(0.0, |example| example.boundaries[0].total().max(-9.0)),
            entry.coherence,
            entry.name_fit,
            statistics.repeated_fraction,
            (surface_count > 0).into(),
            log_count(surface_count, 20),
            log_count(counts.map_or(0, |counts| counts.values().sum()) - surface_count, 20),
            stem,
            overlap,
            containment,
            units.clone().filter(is_in_trigger).count() as f32 / units.len() as f32,
            passage.find_neighbours(units).iter().flatten().any(is_in_trigger).into(),
            log_count(entry.labeled_count, 200),
            log_count(negative_count, 20),
            negative_similarity,
        ]
    }

    /// Compares the span with the passage's other units, and the type with the other types.
    fn compare_context(
        &self,
        type_index: usize,
        affinities: &[f32],
    ) -> [f32; CONTEXT_FEATURE_COUNT] {
        let (matcher, units) = (self.matcher, &self.candidate.units);
        let get_similarity = |unit: usize| matcher.get_similarity(unit, type_index);
        let [left, right] =
            matcher.passage.find_neighbours(units).map(|unit| unit.map_or(0.0, get_similarity));
        let outside = (0..units.start).chain(units.end..matcher.units.len());
        [
            self.similarities[matcher.index.types[type_index].first_row + 4],
            compute_margin(affinities, type_index),
            units.clone().map(get_similarity).fold(f32::MAX, f32::min),
            units.clone().map(get_similarity).fold(f32::MIN, f32::max),
            left,
            right,
            outside.map(get_similarity).fold(0.0, f32::max),
            matcher.context_similarities[type_index],
            compute_margin(&matcher.context_similarities, type_index),
            log_count(matcher.units.len(), 40),
        ]
    }

    /// A counter-example is evidence that grows as it gets nearer than the type's positives.
    fn compute_penalty(&self, entry: &TypeEntry, negative_similarity: f32) -> f32 {
        let to_distance = |similarity: f32| (1.0 - similarity).max(MAX_DUPLICATE_DISTANCE / 2.0);
        let [term, example, counter] = [&entry.term_rows, &entry.example_rows, &entry.counter_rows]
            .map(|rows| to_distance(self.find_max_similarity(rows)));
        let positive = term.min(example).min(to_distance(self.similarities[entry.first_row + 4]));
        if counter.min(to_distance(negative_similarity)) < MAX_DUPLICATE_DISTANCE.min(positive) {
            DUPLICATE_PENALTY
        } else if entry.counter_rows.is_empty() {
            0.0
        } else {
            let ratio = (positive + DISTANCE_OFFSET) / (counter + DISTANCE_OFFSET);
            // A softplus of the ratio's logarithm.
            COUNTER_EXAMPLE_PENALTY * ratio.powi(8).ln_1p() / 8.0
        }
    }
}

/// Returns the features of the [`RANKING_LENGTH`] types that are most like `candidate`, and of any
/// other type that has its surface form. `similarities` has one value for each row of the index.
pub fn compute_features(
    matcher: &Matcher,
    candidate: &Candidate,
    similarities: &[f32],
) -> Vec<Features> {
    let (comparison, entries) =
        (Comparison { matcher, candidate, similarities }, &matcher.index.types);
    let compute_affinity = |entry: &TypeEntry| {
        let nearest = [&entry.term_rows, &entry.example_rows]
            .map(|rows| comparison.find_max_similarity(rows));
        0.7 * similarities[entry.first_row + 4] + 0.3 * nearest[0].max(nearest[1])
    };
    let affinities = Vec::from_iter(entries.iter().map(compute_affinity));
    let name_similarities =
        Vec::from_iter(entries.iter().map(|entry| similarities[entry.first_row]));
    let mut type_indices = Vec::from_iter(0..entries.len());
    if entries.len() > RANKING_LENGTH {
        type_indices.select_nth_unstable_by(RANKING_LENGTH, |&left, &right| {
            affinities[right].total_cmp(&affinities[left])
        });
        type_indices.truncate(RANKING_LENGTH);
    }
    let known = matcher.index.lexicon.triggers.get(&candidate.surface.text);
    type_indices.extend(known.into_iter().flat_map(|counts| counts.keys()));
    type_indices.sort_unstable();
    type_indices.dedup();

    let span_features = comparison.describe_span();
    let compute = |type_index: usize| {
        let entry = &entries[type_index];
        let negative_similarity = comparison.find_max_similarity(&entry.negative_rows);
        let mut values = (span_features.into_iter())
            .chain(comparison.compare_name(entry, compute_margin(&name_similarities, type_index)))
            .chain(comparison.compare_examples(type_index, negative_similarity))
            .chain(comparison.compare_context(type_index, &affinities));
        let values = std::array::from_fn(|_| values.next().unwrap_or_default());
        Features {
            type_index,
            values,
            affinity: affinities[type_index],
            penalty: comparison.compute_penalty(entry, negative_similarity),
        }
    };
    type_indices.into_iter().map(compute).collect()
}
