//! Splitting one corpus by event type into training, development and test data.

use std::collections::{BTreeMap, BTreeSet};

use event_corpus::{ByteSpan, Corpus, Event, bare_name, sentences};

use crate::held_out::Split;
use crate::{Config, Data, Error, Result};

const TRAIN: usize = 0;
const DEV: usize = 1;
const TEST: usize = 2;
const SPLIT_NAMES: [&str; 3] = ["training", "development", "test"];

/// The event types that [`Data::from_type_split`] holds out. All others are training types.
///
/// Names match in any letter case and with any separators. An empty list is sampled: a fifth of the
/// types that have enough mentions for an episode, and at least `shape.ways`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeSplit {
    /// The development types.
    pub dev_types: Vec<String>,
    /// The test types.
    pub test_types: Vec<String>,
    /// The seed for the lists that are sampled.
    pub seed: u64,
}

/// The split of each held-out type, by [`bare_name`].
struct Assignment(BTreeMap<String, usize>);

impl Assignment {
    fn new(corpus: &Corpus, type_split: &TypeSplit, config: &Config) -> Result<Self> {
        let pool = Split::new(corpus, config)?.candidates.pool;
        let classes = || pool.classes().iter().chain(pool.dropped());
        let known_types: BTreeSet<_> = classes().map(|class| bare_name(&class.name)).collect();
        let lists = [(TEST, &type_split.test_types), (DEV, &type_split.dev_types)];
        let mut assignment = Self(BTreeMap::new());
        for (split, names) in lists {
            for name in names {
                let (subject, key) = ("a held-out type", bare_name(name));
                Error::require(known_types.contains(&key), subject, "a type of the corpus", name)?;
                let is_unique = assignment.0.insert(key, split).is_none_or(|other| other == split);
                Error::require(is_unique, subject, "a development or a test type, not both", name)?;
            }
        }

        // A type's sort key does not depend on the other types, so one more moves few of them.
        let mut usable_types =
            Vec::from_iter(pool.classes().iter().map(|class| bare_name(&class.name)));
        let seed = type_split.seed;
        usable_types.sort_by_cached_key(|name| {
            *blake3::hash(format!("{seed} {name}").as_bytes()).as_bytes()
        });
        let (ways, usable_count) = (config.shape.ways, usable_types.len());
        for (split, _) in lists.into_iter().filter(|(_, names)| names.is_empty()) {
            let unassigned = usable_types.iter().filter(|name| !assignment.0.contains_key(*name));
            let sampled = Vec::from_iter(unassigned.take(ways.max(usable_count / 5)).cloned());
            assignment.0.extend(sampled.into_iter().map(|name| (name, split)));
        }
        for (index, split) in SPLIT_NAMES.into_iter().enumerate() {
            let type_count =
                usable_types.iter().filter(|name| assignment.get_split(name) == index).count();
            if type_count < ways {
                let mention_count = config.shape.per_class();
                return Err(Error::TooFewTypes {
                    split,
                    type_count,
                    usable_count,
                    mention_count,
                    ways,
                });
            }
        }
        Ok(assignment)
    }

    fn get_split(&self, event_type: &str) -> usize {
        self.0.get(&bare_name(event_type)).copied().unwrap_or(TRAIN)
    }

    /// Returns `corpus` with the types of the other splits as `OTHER`. In a document that several
    /// splits use, each sentence supplies non-events to only one, so no test item is a training item.
    fn select_split(&self, corpus: &Corpus, split: usize) -> Corpus {
        let mut corpus = corpus.clone();
        let mut splits_by_text = BTreeMap::<_, BTreeSet<usize>>::new();
        for document in &corpus.documents {
            let splits =
                document.events.iter().filter_map(Event::class).map(|name| self.get_split(name));
            splits_by_text.entry(hash_text(&document.text)).or_default().extend(splits);
        }
        for document in &mut corpus.documents {
            let splits = &splits_by_text[&hash_text(&document.text)];
            if splits.len() > 1 {
                let is_of_other_split = |sentence: &ByteSpan| {
                    let index = usize::from(hash_text(&document.text[sentence.range()])[0]);
                    splits.iter().nth(index % splits.len()) != Some(&split)
                };
                document.unannotated.extend(sentences(&document.text).filter(is_of_other_split));
            }
        }
        corpus.keep_types(|name| self.get_split(name) == split)
    }
}

fn hash_text(text: &str) -> [u8; 32] {
    blake3::hash(text.as_bytes()).into()
}

impl Data {
    /// Splits `corpus` by type, for episodes of `config.shape`. Its test part is the first test corpus.
    /// `extra_tests`, such as other languages, follow it with the training and development types as
    /// `OTHER`.
    pub fn from_type_split(
        corpus: &Corpus,
        extra_tests: Vec<Corpus>,
        type_split: &TypeSplit,
        config: &Config,
    ) -> Result<Self> {
        let assignment = Assignment::new(corpus, type_split, config)?;
        let [train, dev, test] =
            [TRAIN, DEV, TEST].map(|split| assignment.select_split(corpus, split));
        let events = [&train, &dev]
            .into_iter()
            .flat_map(|corpus| &corpus.documents)
            .flat_map(|document| &document.events);
        let seen_types: BTreeSet<String> = events.filter_map(Event::class).map(bare_name).collect();
        let keep_unseen =
            |corpus: Corpus| corpus.keep_types(|name| !seen_types.contains(&bare_name(name)));
        let tests = [test].into_iter().chain(extra_tests.into_iter().map(keep_unseen)).collect();
        Ok(Self { train, dev, tests, unlabeled: None })
    }
}
