//! The thesis's seen types and its cut of a corpus (section 2.0.1).

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use event_corpus::{Document, Event, Ontology};
use rand::seq::SliceRandom;
use serde::Serialize;

use crate::{Error, Result, ace};

/// The sentences of the thesis's test set.
const TEST_SENTENCES: usize = 150;

/// How many types are seen, after Huang et al. (2018).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Setting {
    /// One.
    A,
    /// Three.
    B,
    /// Five.
    C,
    /// Ten.
    D,
}

impl Setting {
    /// All four.
    pub const ALL: [Self; 4] = [Self::A, Self::B, Self::C, Self::D];

    /// The number of seen types.
    pub fn seen(self) -> usize {
        [1, 3, 5, 10][self as usize]
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Places of documents in a corpus. Those without events, and repeats of a text, are in no part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// The ten types of setting D, of which the other settings take the first. They are
    /// [`ace::SEEN`] if every type is one of ACE's, and else the most frequent.
    pub seen: Vec<String>,
    /// Nine tenths of what the test set leaves.
    pub train: Vec<usize>,
    /// The other tenth.
    pub dev: Vec<usize>,
    /// 150 documents with no seen type, or half of all such documents if that is fewer.
    pub test: Vec<usize>,
}

impl Split {
    /// Draws the parts. ACE's types must be spelt as [`ace::types`] spells them.
    pub fn new(documents: &[Document], seed: u64) -> Result<Self> {
        let kinds = |index: usize| documents[index].events.iter().filter_map(Event::class);
        let mut texts = HashSet::new();
        let mut usable: Vec<usize> = (0..documents.len())
            .filter(|&index| kinds(index).next().is_some() && texts.insert(&documents[index].text))
            .collect();
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        usable
            .iter()
            .flat_map(|&i| kinds(i))
            .for_each(|kind| *counts.entry(kind).or_default() += 1);
        let mut seen: Vec<&str> = counts.keys().copied().collect();
        if seen.iter().all(|name| Ontology::Ace.types().any(|kind| kind.name == *name)) {
            seen = ace::SEEN.to_vec();
        } else {
            seen.sort_by_key(|kind| std::cmp::Reverse(counts[kind]));
            seen.truncate(Setting::D.seen());
        }

        usable.shuffle(&mut train_kit::generator(seed, "split", 0));
        let unseen_only = |index: &usize| kinds(*index).all(|kind| !seen.contains(&kind));
        let mut test: Vec<usize> = usable.iter().copied().filter(unseen_only).collect();
        let eligible = test.len();
        test.truncate(TEST_SENTENCES.min(eligible / 2));
        usable.retain(|index| !test.contains(index));
        if test.is_empty() || usable.len() < 2 {
            return Err(Error::TooSmall { types: counts.len(), unseen_only: eligible });
        }
        let train = usable.split_off(usable.len().div_ceil(10));
        Ok(Self { seen: seen.into_iter().map(str::to_owned).collect(), train, dev: usable, test })
    }
}
