//! A set of types, arranged so that one matrix product compares a span with all of them.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use candle_core::Tensor;
use event_corpus::ByteSpan;
use rayon::prelude::*;
use type_names::math::{add, blend, dot, largest};

use super::lexicon::Lexicon;
use super::non_triggers::{find_non_triggers, select_hardest};
use super::ridge::Ridge;
use super::statistics::ExampleStatistics;
use crate::Result;
use crate::network::to_matrix;
use crate::passage::{Candidate, Passage};
use crate::support::{EncodedType, LabeledPassage, Mention};
use crate::surface::{Surface, normalize_surface};
use crate::weights::Layout;

/// The most labeled mentions of a type that a span is compared with one by one.
const MAX_LABELED_ROWS: usize = 32;
/// The same for unmarked words of examples, and for negatives of labeled passages.
const MAX_UNMARKED_ROWS: usize = 256;
const MAX_NEGATIVE_ROWS: usize = 512;
/// The weight of a non-trigger in the ridge regression, beside a trigger's 1.
const NON_TRIGGER_WEIGHT: f32 = 0.5;
/// The weight of a name in a prototype, beside each example's 1.
const NAME_WEIGHT: f32 = 1.5;
/// The ridge penalty of the boundary regression, for each dimension of its unit-variance input.
const BOUNDARY_PENALTY: f32 = 1.0;

/// One type's rows of [`Index::matrix`], and what is the same for every span.
#[derive(Clone, Debug)]
pub struct TypeEntry {
    /// The first of five rows: the name, its upper levels, the examples' mean, the ridge
    /// coefficients and the prototype.
    pub first_row: usize,
    pub term_rows: Range<usize>,
    pub example_rows: Range<usize>,
    pub counter_rows: Range<usize>,
    /// The negatives of the labeled passages that are annotated for this type.
    pub negative_rows: Range<usize>,
    /// One for each of `term_rows`.
    pub terms: Vec<Surface>,
    /// One for each of `example_rows`.
    pub examples: Vec<Mention>,
    pub statistics: ExampleStatistics,
    /// The mean similarity of two different examples.
    pub coherence: f32,
    /// The similarity of the name to the examples' mean.
    pub name_fit: f32,
    /// The normalized mean of the words around the examples, or the name without examples.
    pub context: Vec<f32>,
    pub generation: usize,
    /// The number of labeled passages that are annotated for this type.
    pub labeled_count: usize,
}

/// Everything that [`Matcher`](super::Matcher) compares a passage with.
#[derive(Clone, Debug)]
pub struct Index {
    /// `[rows, semantic size]`
    pub matrix: Tensor,
    /// `[types, semantic size]`: the normalized sum of each type's name and examples.
    pub prototypes: Tensor,
    pub types: Vec<TypeEntry>,
    pub unmarked_rows: Range<usize>,
    pub lexicon: Lexicon,
    /// Of all types together.
    pub statistics: ExampleStatistics,
    /// `[3, general size + 1]`: regressions from a unit's general vector and a constant to whether
    /// it is inside a trigger, starts one and ends one, fitted on the examples and their neighbours.
    pub boundary_coefficients: Vec<f32>,
}

/// Returns each type's examples, followed by its mentions in `labeled`.
fn collect_mentions(types: &[EncodedType], labeled: &[&LabeledPassage]) -> Vec<Vec<Mention>> {
    let indices: HashMap<&str, usize> =
        types.iter().map(|encoded| &*encoded.spec.name).zip(0..).collect();
    let mut mentions = Vec::from_iter(types.iter().map(|encoded| encoded.examples.clone()));
    for LabeledPassage { passage, labels } in labeled {
        for (span, name) in &labels.triggers {
            if let Some(&index) = indices.get(&**name) {
                mentions[index].push(Mention::new(passage, *span));
            }
        }
    }
    mentions
}

fn build_lexicon(types: &[EncodedType], mentions: &[Vec<Mention>]) -> Lexicon {
    let mut lexicon = Lexicon::default();
    for (index, (encoded, mentions)) in types.iter().zip(mentions).enumerate() {
        for keyword in
            encoded.spec.keywords.iter().chain(encoded.name.terms.first().map(|term| &term.text))
        {
            lexicon
                .triggers
                .entry(normalize_surface(keyword))
                .or_default()
                .entry(index)
                .or_default();
        }
        for Mention { passage, candidate } in mentions {
            *lexicon
                .triggers
                .entry(candidate.surface.text.clone())
                .or_default()
                .entry(index)
                .or_default() += 1;
            for unit in &passage.units[candidate.units.clone()] {
                let surface = normalize_surface(&passage.text[unit.range()]);
                *lexicon.trigger_units.entry(surface).or_default().entry(index).or_default() += 1;
            }
        }
    }
    lexicon
}

/// Returns `[types, dimension]`: regressions that give 1 on a type's mentions and 0 on other words.
fn fit_types<'a>(
    mentions: &[Vec<Mention>],
    non_triggers: impl Iterator<Item = &'a [f32]>,
    dimension: usize,
) -> Result<Vec<f32>> {
    let mut ridge = Ridge::new(dimension, mentions.len());
    for (index, mentions) in mentions.iter().enumerate() {
        mentions
            .iter()
            .for_each(|mention| ridge.add_row(&mention.candidate.vector, 1.0, [(index, 1.0)]));
    }
    non_triggers.for_each(|vector| ridge.add_row(vector, NON_TRIGGER_WEIGHT, []));
    ridge.solve(1.0)
}

fn fit_boundaries<'a>(
    mentions: impl Iterator<Item = &'a Mention>,
    layout: Layout,
) -> Result<Vec<f32>> {
    let mut ridge = Ridge::new(layout.general_size + 1, 3);
    for Mention { passage, candidate: Candidate { units, .. } } in mentions {
        for unit in units.clone().chain(passage.find_neighbours(units).into_iter().flatten()) {
            let labels = [units.contains(&unit), unit == units.start, unit + 1 == units.end];
            // A large constant leaves the intercept almost unpenalized.
            let row = [passage.general_vector(unit), &[Index::INTERCEPT]].concat();
            ridge.add_row(
                &row,
                1.0,
                labels.map(|label| if label { 1.0 } else { -1.0 }).into_iter().enumerate(),
            );
        }
    }
    ridge.solve(BOUNDARY_PENALTY * layout.general_size as f32)
}

impl Index {
    /// The constant input of [`Self::boundary_coefficients`].
    pub const INTERCEPT: f32 = 8.0;

    /// `labeled` must ascend by generation.
    pub fn new(types: &[EncodedType], labeled: &[&LabeledPassage], layout: Layout) -> Result<Self> {
        let dimension = layout.semantic_size;
        let mentions = collect_mentions(types, labeled);
        let sum_vectors = |mentions: &Vec<Mention>| {
            let mut sum = vec![0.0; dimension];
            mentions.iter().for_each(|mention| add(&mut sum, &mention.candidate.vector, 1.0));
            sum
        };
        let sums = Vec::from_iter(mentions.iter().map(sum_vectors));
        let build_prototype = |(encoded, sum): (&EncodedType, &Vec<f32>)| {
            blend([(NAME_WEIGHT, &encoded.name.centre()[..]), (1.0, sum)])
        };
        let prototype_rows = Vec::from_iter(types.iter().zip(&sums).map(build_prototype));
        let prototypes = to_matrix(prototype_rows.concat(), dimension)?;

        let mut lexicon = build_lexicon(types, &mentions);
        let mut example_spans = BTreeMap::<&str, (&Passage, Vec<ByteSpan>)>::new();
        for Mention { passage, candidate } in types.iter().flat_map(|encoded| &encoded.examples) {
            example_spans
                .entry(&passage.text)
                .or_insert((passage, Vec::new()))
                .1
                .push(candidate.span);
        }
        let unmarked = example_spans.par_iter().map(|(_, (passage, spans))| {
            find_non_triggers(passage, spans, 0, &lexicon, &prototypes)
        });
        let negatives = labeled.par_iter().map(|LabeledPassage { passage, labels }| {
            let spans = labels.triggers.iter().map(|(span, _)| span).chain(&labels.unannotated);
            find_non_triggers(
                passage,
                &Vec::from_iter(spans.copied()),
                labels.generation,
                &lexicon,
                &prototypes,
            )
        });
        let [unmarked, negatives] =
            [unmarked.collect::<Result<Vec<_>>>()?, negatives.collect::<Result<_>>()?]
                .map(|words| Vec::from_iter(words.into_iter().flatten()));
        for word in &unmarked {
            *lexicon.unmarked.entry(word.surface.clone()).or_default() += 1;
        }
        for word in &negatives {
            lexicon.negatives.entry(word.surface.clone()).or_default().push(word.generation);
        }
        let unmarked = select_hardest(unmarked, MAX_UNMARKED_ROWS);
        let negatives = select_hardest(negatives, MAX_NEGATIVE_ROWS);

        // A type is fitted only to the negatives that are annotated for it.
        let count_earlier =
            |generation: usize| negatives.partition_point(|(other, _)| *other < generation);
        let mut coefficients = BTreeMap::new();
        for encoded in types {
            let earlier_count = count_earlier(encoded.generation);
            if let Entry::Vacant(entry) = coefficients.entry(earlier_count) {
                let non_triggers = unmarked.iter().chain(&negatives[earlier_count..]);
                entry.insert(fit_types(
                    &mentions,
                    non_triggers.map(|(_, vector)| &vector[..]),
                    dimension,
                )?);
            }
        }

        let mut values: Vec<f32> = Vec::new();
        let mut append_rows = |rows: &mut dyn Iterator<Item = &[f32]>| {
            let start = values.len() / dimension;
            rows.for_each(|row| values.extend(row));
            start..values.len() / dimension
        };
        let unmarked_rows = append_rows(&mut unmarked.iter().map(|(_, vector)| &vector[..]));
        let negative_rows = append_rows(&mut negatives.iter().map(|(_, vector)| &vector[..]));
        let mut entries = Vec::new();
        for (index, EncodedType { name, examples, counter_examples, generation, .. }) in
            types.iter().enumerate()
        {
            let (mentions, sum) = (&mentions[index], &sums[index][..]);
            let labeled_mentions = &mentions[examples.len()..];
            let stride = labeled_mentions.len().div_ceil(MAX_LABELED_ROWS).max(1);
            let examples = Vec::from_iter(
                examples.iter().chain(labeled_mentions.iter().step_by(stride)).cloned(),
            );
            let contexts = Vec::from_iter(examples.iter().map(|Mention { passage, candidate }| {
                passage.pool_units(
                    (0..passage.units.len()).filter(|unit| !candidate.units.contains(unit)),
                )
            }));
            let (mean, count) = (blend([(1.0, sum)]), mentions.len() as f32);
            let earlier_count = count_earlier(*generation);
            let ridge_row = &coefficients[&earlier_count][index * dimension..][..dimension];
            let fixed_rows = [&name.own[..], &name.group, &mean, ridge_row, &prototype_rows[index]];
            entries.push(TypeEntry {
                first_row: append_rows(&mut fixed_rows.into_iter()).start,
                term_rows: append_rows(&mut name.terms.iter().map(|term| &term.vector[..])),
                example_rows: append_rows(
                    &mut examples.iter().map(|mention| &mention.candidate.vector[..]),
                ),
                counter_rows: append_rows(
                    &mut counter_examples.iter().map(|mention| &mention.candidate.vector[..]),
                ),
                negative_rows: negative_rows.start + earlier_count..negative_rows.end,
                terms: name.terms.iter().map(|term| Surface::new(&term.text)).collect(),
                examples,
                statistics: ExampleStatistics::new(mentions.iter()),
                coherence: (dot(sum, sum) - count) / (count * (count - 1.0)).max(1.0),
                name_fit: dot(&mean, &name.centre()),
                context: blend(contexts.iter().chain([&name.own]).map(|vector| (1.0, &vector[..]))),
                generation: *generation,
                labeled_count: labeled.len()
                    - labeled.partition_point(|other| other.labels.generation < *generation),
            });
        }
        Ok(Self {
            matrix: to_matrix(values, dimension)?,
            prototypes,
            types: entries,
            unmarked_rows,
            lexicon,
            statistics: ExampleStatistics::new(mentions.iter().flatten()),
            boundary_coefficients: fit_boundaries(mentions.iter().flatten(), layout)?,
        })
    }

    /// Returns the example of type `index` that is most like `vector`.
    pub fn find_nearest_example(&self, index: usize, vector: &[f32]) -> Option<&Mention> {
        let examples = &self.types[index].examples;
        Some(
            &examples
                [largest(examples.iter().map(|mention| dot(&mention.candidate.vector, vector)))?.0],
        )
    }
}
