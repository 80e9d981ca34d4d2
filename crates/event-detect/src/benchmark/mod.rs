//! Measures a [`Model`] on a labeled corpus: from names, from examples, and as labels grow.
//!
//! A corpus's distinct sentences are shuffled. Up to 800 are searched, with every word a candidate,
//! and the others supply examples and labels. Scores are micro-averaged on exact spans.

mod lookup;
mod tables;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use event_corpus::{Corpus, Document, Scorer, Scores};
use rand::seq::{IndexedRandom, SliceRandom};
use train_kit::generator;

pub use self::tables::{format_plot, format_tables};
use crate::{Detector, Error, Example, Model, Report, Result, Triggers, TypeSpec};

/// The numbers of labeled sentences on the learning curve. A small corpus gives all that it has.
pub const LABELED_COUNTS: [usize; 5] = [0, 20, 100, 500, 2000];
/// The precision that [`CorpusResults::at_target_precision`] asks for.
pub const TARGET_PRECISION: f64 = 0.9;
const MAX_QUERY_COUNT: usize = 800;
const MAX_TYPE_COUNT: usize = 25;
const SHOT_COUNT: usize = 5;
const DRAW_COUNT: u64 = 3;

/// All results on one corpus, in percent.
#[derive(Clone, Debug)]
pub struct CorpusResults {
    /// The corpus's name.
    pub name: String,
    /// F1 from five examples of each type, as the mean of three draws.
    pub examples: f64,
    /// Hit@1 on given triggers, among all the corpus's type names.
    pub typing: f64,
    /// F1 for each of [`LABELED_COUNTS`]. The first is from names alone.
    pub curve: [f64; 5],
    /// The same for a look-up of the labeled triggers.
    pub lookup_curve: [f64; 5],
    /// The scores with all labels and [`TARGET_PRECISION`], if the detector says that it is in reach.
    pub at_target_precision: Option<Scores>,
}

/// A corpus, split into queries and a pool of examples and labels.
pub struct Benchmark {
    name: String,
    queries: Vec<Document>,
    pool: Vec<Document>,
    /// The most frequent types of the pool, each with its mentions there.
    types: Vec<(String, Vec<Example>)>,
}

impl Benchmark {
    /// Splits `corpus`.
    pub fn new(Corpus { name, documents: mut queries }: Corpus) -> Self {
        let mut texts = HashSet::new();
        queries.retain(|document| texts.insert(document.text.clone()));
        queries.shuffle(&mut generator(0, "split", 0));
        let mut pool = queries.split_off(MAX_QUERY_COUNT.min(queries.len() * 6 / 10));
        pool.truncate(LABELED_COUNTS[4]);
        let mut mentions = BTreeMap::<&str, BTreeSet<Example>>::new();
        for Document { text, events, .. } in &pool {
            for (name, span) in events.iter().filter_map(|event| Some((event.class()?, event.span)))
            {
                mentions.entry(name).or_default().insert(Example { text: text.clone(), span });
            }
        }
        let frequent = mentions.into_iter().filter(|(_, mentions)| mentions.len() >= SHOT_COUNT);
        let mut types = Vec::from_iter(
            frequent.map(|(name, mentions)| (name.to_owned(), Vec::from_iter(mentions))),
        );
        types.sort_by_key(|(_, mentions)| std::cmp::Reverse(mentions.len()));
        types.truncate(MAX_TYPE_COUNT);
        Self { name, queries, pool, types }
    }

    fn build_detector(&self, model: &Model, shot_count: usize, seed: u64) -> Result<Detector> {
        let mut rng = generator(seed, "examples", 0);
        let build_spec = |(name, mentions): &(String, Vec<Example>)| TypeSpec {
            examples: mentions.sample(&mut rng, shot_count).cloned().collect(),
            ..TypeSpec::new(name)
        };
        Detector::with_model(model, self.types.iter().map(build_spec))
    }

    fn score_detector(&self, detector: &Detector, triggers: Triggers) -> Result<Scores> {
        let mut report = Report::new(detector);
        for result in detector.stream(self.queries.iter().cloned().map(Ok::<_, Error>), triggers) {
            let (document, detections) = result?;
            report.add(&document, &detections);
        }
        Ok(report.scorer().micro().scores())
    }

    /// Returns F1 from `shot_count` examples of each type, which `seed` draws.
    pub fn score_examples(&self, model: &Model, shot_count: usize, seed: u64) -> Result<f64> {
        Ok(self
            .score_detector(&self.build_detector(model, shot_count, seed)?, Triggers::Search)?
            .f1)
    }

    /// Returns Hit@1 on the queries' triggers, among all the corpus's type names.
    pub fn score_typing(&self, model: &Model) -> Result<f64> {
        let events = self.queries.iter().chain(&self.pool).flat_map(|document| &document.events);
        let names = BTreeSet::from_iter(events.filter_map(|event| event.class()));
        let detector = Detector::with_model(model, names.into_iter().map(TypeSpec::new))?;
        Ok(self.score_detector(&detector, Triggers::Given)?.recall)
    }

    /// Returns F1 after learning from the names and the first `labeled_count` sentences of the pool.
    pub fn score_labeled(&self, model: &Model, labeled_count: usize) -> Result<f64> {
        Ok(self.score_detector(&self.learn_labels(model, labeled_count)?, Triggers::Search)?.f1)
    }

    /// The first `count` sentences of the pool, with the labels of the benchmark's types alone.
    fn select_labeled(&self, count: usize) -> Vec<Document> {
        let mut documents = self.pool[..count.min(self.pool.len())].to_vec();
        for document in &mut documents {
            document
                .events
                .retain(|event| self.types.iter().any(|(name, _)| event.class() == Some(name)));
        }
        documents
    }

    fn learn_labels(&self, model: &Model, count: usize) -> Result<Detector> {
        let mut detector = self.build_detector(model, 0, 0)?;
        detector.learn(&self.select_labeled(count)).map(|_| detector)
    }

    fn score_lookup(&self, labeled_count: usize) -> f64 {
        let (lookup, mut scorer) =
            (lookup::Lookup::new(&self.select_labeled(labeled_count)), Scorer::default());
        for Document { text, events, .. } in &self.queries {
            let gold = events
                .iter()
                .filter(|event| self.types.iter().any(|(name, _)| event.class() == Some(name)));
            scorer.add(&Vec::from_iter(gold.cloned()), &lookup.find_events(text));
        }
        scorer.micro().scores().f1
    }

    /// Measures everything.
    pub fn run(&self, model: &Model) -> Result<CorpusResults> {
        let draws = (0..DRAW_COUNT).map(|seed| self.score_examples(model, SHOT_COUNT, seed));
        let (mut curve, mut detector) = ([0.0; 5], self.build_detector(model, 0, 0)?);
        curve[0] = self.score_detector(&detector, Triggers::Search)?.f1;
        for point in 1..curve.len() {
            curve[point] = curve[point - 1];
            if LABELED_COUNTS[point - 1] < self.pool.len() {
                // Only the new sentences are encoded.
                detector.learn(&self.select_labeled(LABELED_COUNTS[point]))?;
                curve[point] = self.score_detector(&detector, Triggers::Search)?.f1;
            }
        }
        let is_reachable = detector.set_target_precision(TARGET_PRECISION)?.is_reachable;
        Ok(CorpusResults {
            name: self.name.clone(),
            examples: draws.sum::<Result<f64>>()? / DRAW_COUNT as f64,
            typing: self.score_typing(model)?,
            curve,
            lookup_curve: LABELED_COUNTS.map(|count| self.score_lookup(count)),
            at_target_precision: is_reachable
                .then(|| self.score_detector(&detector, Triggers::Search))
                .transpose()?,
        })
    }
}
