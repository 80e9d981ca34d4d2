//! Samples detection tasks from held-out sentences, like those that users define.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use event_corpus::ByteSpan;
use event_corpus::types::TypeSpec;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use train_kit::Generator;
use type_names::Name;
use type_names::math::dot;

use super::corpora::{Sentence, Source};
use super::dataset::{CHUNK_SIZE, Dataset};
use crate::Result;
use crate::passage::Passage;
use crate::support::{EncodedType, LabeledPassage, Labels, Mention};
use crate::surface::normalize_surface;
use crate::weights::UnitModel;

/// The relative frequency of each source's tasks.
const SOURCE_WEIGHTS: [(Source, f64); 4] =
    [(Source::Everyday, 4.0), (Source::Domains, 4.0), (Source::Events, 3.0), (Source::Senses, 0.7)];
const SHOT_COUNTS: [usize; 11] = [0, 0, 0, 0, 1, 2, 3, 5, 5, 5, 10];
const TYPE_COUNTS: [usize; 8] = [1, 3, 6, 8, 15, 25, 25, 40];
const LABELED_COUNTS: [usize; 4] = [10, 20, 60, 200];
/// How many similar everyday concepts make one type.
const MERGED_COUNTS: [usize; 5] = [1, 1, 2, 3, 4];
/// The fraction of tasks that have labeled passages.
const LABELED_FRACTION: f64 = 0.15;
/// The fraction of tasks whose examples are in English, whatever the language of the text.
const CROSS_LINGUAL_FRACTION: f64 = 0.15;
/// The fraction of tasks with examples whose types are sets of similar words, events or not.
const LEXICAL_FRACTION: f64 = 0.15;
/// The fraction of tasks with examples whose type names are unrelated to them.
const MISNAMED_FRACTION: f64 = 0.15;
/// The fraction of tasks with examples in which some types overlap, so that a span has two.
const OVERLAP_FRACTION: f64 = 0.2;
const MAX_POOL_SIZE: usize = 400;
/// The most queries with a trigger, and the most without.
const QUERY_COUNTS: [usize; 2] = [20, 16];

/// An index into a task's pool, and a span of that passage.
type Location = (usize, ByteSpan);

/// A type before its examples are drawn.
struct TypeDraft {
    /// The concept that names it.
    concept: usize,
    mentions: Vec<Location>,
}

pub struct Task {
    pub types: Vec<EncodedType>,
    pub labeled: Vec<LabeledPassage>,
    pub queries: Vec<LabeledPassage>,
}

/// The sentences of one fold, as a model that was trained on the other fold sees them.
pub struct TaskSampler<'a> {
    passages: Vec<(&'a Sentence, Arc<Passage>)>,
    /// For each concept, its definitions.
    names: Vec<Vec<(&'a TypeSpec, Name)>>,
}

fn choose_count(counts: &[usize], rng: &mut Generator) -> usize {
    counts.choose(rng).copied().unwrap_or(0)
}

impl<'a> TaskSampler<'a> {
    pub fn new(dataset: &'a Dataset, model: &UnitModel, fold: usize) -> Result<Self> {
        let sentences = &dataset.corpora.sentences;
        let indices = dataset
            .list_sentences(Some(1 - fold))
            .filter(|&index| sentences[index].source != Source::Partial);
        let mut passages = Vec::new();
        for chunk in Vec::from_iter(indices).chunks(CHUNK_SIZE) {
            let vectors =
                dataset.gather_vectors(chunk.iter().flat_map(|&index| dataset.get_rows(index)))?;
            let texts = Vec::from_iter(chunk.iter().map(|&index| dataset.sentences[index].clone()));
            let built = model.build_passages(&texts, &vectors)?.into_iter().map(Arc::new);
            passages.extend(chunk.iter().map(|&index| &sentences[index]).zip(built));
        }
        let (space, mut names) = (model.space(), Vec::new());
        for (concept, wordings) in dataset.corpora.concepts.iter().zip(&dataset.wordings) {
            let definitions = concept.definitions.iter().zip(wordings);
            names.push(
                definitions
                    .map(|(spec, wording)| Ok((spec, space.name(wording)?)))
                    .collect::<Result<_>>()?,
            );
        }
        Ok(Self { passages, names })
    }

    /// Returns `None` if the drawn source has no sentences.
    pub fn sample_task(&self, rng: &mut Generator) -> Option<Task> {
        let source = SOURCE_WEIGHTS.choose_weighted(rng, |entry| entry.1).ok()?.0;
        let anchor = Vec::from_iter(self.passages.iter().filter(|entry| entry.0.source == source))
            .choose(rng)?
            .0;
        let is_labeled = rng.random_bool(LABELED_FRACTION);
        let shot_count = if is_labeled { 0 } else { choose_count(&SHOT_COUNTS, rng) };
        let shot_count =
            if source == Source::Senses && !is_labeled { shot_count.max(3) } else { shot_count };
        let has_support = is_labeled || shot_count > 0;
        let support_language =
            if rng.random_bool(CROSS_LINGUAL_FRACTION) { "en" } else { &anchor.language };
        let is_in_pool = |sentence: &Sentence| {
            sentence.corpus == anchor.corpus
                && [&*anchor.language, support_language].contains(&&*sentence.language)
        };
        let mut pool = Vec::from_iter(self.passages.iter().filter(|entry| is_in_pool(entry.0)));
        pool.shuffle(rng);
        pool.truncate(MAX_POOL_SIZE);

        let is_lexical = has_support && rng.random_bool(LEXICAL_FRACTION);
        let type_count = choose_count(&TYPE_COUNTS, rng);
        let mut drafts = match is_lexical {
            true => draft_lexical_types(&pool, type_count, rng),
            false => draft_concept_types(&pool, type_count, rng),
        };
        if is_lexical || has_support && rng.random_bool(MISNAMED_FRACTION) {
            drafts
                .iter_mut()
                .for_each(|draft| draft.concept = rng.random_range(0..self.names.len()));
        }

        if has_support && rng.random_bool(OVERLAP_FRACTION) {
            add_overlapping_types(&mut drafts, self.names.len(), rng);
        }

        let mut labels = vec![Labels::default(); pool.len()];
        let (mut types, mut support) = (Vec::new(), BTreeSet::new());
        let is_support_language = |position: usize| pool[position].0.language == support_language;
        for (number, TypeDraft { concept, mentions }) in drafts.into_iter().enumerate() {
            mentions.iter().for_each(|&(position, span)| {
                labels[position].triggers.push((span, number.to_string()))
            });
            let choices = Vec::from_iter(
                mentions.into_iter().filter(|&(position, _)| is_support_language(position)),
            );
            let shots = Vec::from_iter(choices.sample(rng, shot_count.min(choices.len() * 2 / 3)));
            support.extend(shots.iter().map(|shot| shot.0));
            let (spec, name) = self.names[concept].choose(rng)?;
            types.push(EncodedType {
                spec: TypeSpec { name: number.to_string(), ..TypeSpec::clone(spec) },
                name: name.clone(),
                examples: shots
                    .iter()
                    .map(|&&(position, span)| Mention::new(&pool[position].1, span))
                    .collect(),
                counter_examples: Vec::new(),
                generation: 0,
            });
        }
        let attach_labels = |position: usize| LabeledPassage {
            passage: pool[position].1.clone(),
            labels: labels[position].clone(),
        };
        let labeled_count =
            if is_labeled { choose_count(&LABELED_COUNTS, rng).min(pool.len() / 2) } else { 0 };
        let labeled = Vec::from_iter(
            (0..pool.len()).filter(|&position| is_support_language(position)).take(labeled_count),
        );
        support.extend(&labeled);

        let unused = (0..pool.len()).filter(|position| {
            !support.contains(position) && pool[*position].0.language == anchor.language
        });
        let (positive, negative): (Vec<_>, Vec<_>) =
            unused.partition(|&position| !labels[position].triggers.is_empty());
        let queries = positive
            .into_iter()
            .take(QUERY_COUNTS[0])
            .chain(negative.into_iter().take(QUERY_COUNTS[1]));
        Some(Task {
            types,
            labeled: labeled.into_iter().map(attach_labels).collect(),
            queries: queries.map(attach_labels).collect(),
        })
    }
}

type Pool<'a> = [&'a (&'a Sentence, Arc<Passage>)];

/// Draws up to `type_count` types, each a seed group of mentions merged with its nearest groups.
/// Seeds are drawn in proportion to their mentions. `groups` holds each one's concept and mentions.
fn merge_groups(
    pool: &Pool,
    groups: Vec<TypeDraft>,
    type_count: usize,
    merged_counts: &[usize],
    rng: &mut Generator,
) -> Vec<TypeDraft> {
    let pool_group = |group: &TypeDraft| {
        let vectors = Vec::from_iter(group.mentions.iter().take(8).map(|&(position, span)| {
            pool[position].1.pool_units(span.touched(&pool[position].1.units))
        }));
        type_names::math::blend(vectors.iter().map(|vector| (1.0, &vector[..])))
    };
    let mut remaining = Vec::from_iter(groups.into_iter().map(|group| (pool_group(&group), group)));
    let mut drafts = Vec::new();
    while drafts.len() < type_count {
        let positions = Vec::from_iter(0..remaining.len());
        let Ok(&seed) = positions
            .choose_weighted(rng, |&position| remaining[position].1.mentions.len().min(30))
        else {
            break;
        };
        let (center, mut draft) = remaining.swap_remove(seed);
        for _ in 1..choose_count(merged_counts, rng) {
            let nearest =
                type_names::math::largest(remaining.iter().map(|(other, _)| dot(other, &center)));
            draft.mentions.extend(
                nearest
                    .into_iter()
                    .flat_map(|(position, _)| remaining.swap_remove(position).1.mentions),
            );
        }
        drafts.push(draft);
    }
    drafts
}

/// Adds, for about a third of `drafts`, a type with all or most of the same mentions.
fn add_overlapping_types(drafts: &mut Vec<TypeDraft>, concept_count: usize, rng: &mut Generator) {
    for index in (0..drafts.len()).step_by(3) {
        let (shared_fraction, TypeDraft { concept, mentions }) =
            (rng.random_range(0.7..1.3), &drafts[index]);
        let mentions =
            mentions.iter().copied().filter(|_| rng.random::<f64>() < shared_fraction).collect();
        let concept = if rng.random() { *concept } else { rng.random_range(0..concept_count) };
        drafts.push(TypeDraft { concept, mentions });
    }
}

fn draft_concept_types(pool: &Pool, type_count: usize, rng: &mut Generator) -> Vec<TypeDraft> {
    let mut mentions = BTreeMap::<usize, Vec<Location>>::new();
    for (position, (sentence, _)) in pool.iter().enumerate() {
        for &(span, concept) in &sentence.triggers {
            concept.inspect(|&concept| mentions.entry(concept).or_default().push((position, span)));
        }
    }
    let groups = mentions.into_iter().map(|(concept, mentions)| TypeDraft { concept, mentions });
    let is_everyday = pool.first().is_some_and(|entry| entry.0.source == Source::Everyday);
    merge_groups(
        pool,
        groups.collect(),
        type_count,
        if is_everyday { &MERGED_COUNTS } else { &[1] },
        rng,
    )
}

fn draft_lexical_types(pool: &Pool, type_count: usize, rng: &mut Generator) -> Vec<TypeDraft> {
    let mut occurrences = BTreeMap::<String, Vec<Location>>::new();
    for (position, (_, passage)) in pool.iter().enumerate() {
        for span in passage.enumerate_words() {
            occurrences
                .entry(normalize_surface(&passage.text[span.range()]))
                .or_default()
                .push((position, span));
        }
    }
    // The most frequent words are articles and the like, which nobody annotates.
    let counts = 2..=(pool.len() / 16).max(5);
    let groups = occurrences.into_values().filter(|mentions| counts.contains(&mentions.len()));
    let groups = groups.map(|mentions| TypeDraft { concept: 0, mentions });
    merge_groups(pool, groups.collect(), type_count, &MERGED_COUNTS, rng)
}
