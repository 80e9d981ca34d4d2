//! The scorer, for whole documents and for the candidates of episodes alike.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;

use serde::{Deserialize, Serialize};

use crate::{ByteSpan, Event, OTHER};

/// The counts behind a score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Events in the reference.
    pub gold: u64,
    /// Events that were found.
    pub predicted: u64,
    /// Events in both.
    pub correct: u64,
}

/// Scores in percent. One with nothing to divide by is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// The share of the predicted events that are correct.
    pub precision: f64,
    /// The share of the gold events that were found.
    pub recall: f64,
    /// Their harmonic mean.
    pub f1: f64,
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            gold: self.gold + other.gold,
            predicted: self.predicted + other.predicted,
            correct: self.correct + other.correct,
        }
    }
}

impl Counts {
    /// Precision, recall and F1.
    pub fn scores(self) -> Scores {
        let percent = |part: u64, whole: u64| 100.0 * part as f64 / whole.max(1) as f64;
        Scores {
            precision: percent(self.correct, self.predicted),
            recall: percent(self.correct, self.gold),
            f1: percent(2 * self.correct, self.gold + self.predicted),
        }
    }
}

impl Scores {
    /// The mean of each score.
    pub fn mean(all: impl ExactSizeIterator<Item = Self>) -> Self {
        let count = all.len() as f64;
        all.fold(Self::default(), |mean, next| Self {
            precision: mean.precision + next.precision / count,
            recall: mean.recall + next.recall / count,
            f1: mean.f1 + next.f1 / count,
        })
    }
}

/// Accumulates exact matches.
///
/// *Identification* asks for the right span, and *classification* for the right span and type. A
/// repeated event counts once. Events of type [`OTHER`] are left out on both sides, and events
/// without a type count for identification only.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scorer {
    identification: Counts,
    by_type: BTreeMap<String, Counts>,
}

impl Scorer {
    /// Adds one document.
    pub fn add(&mut self, gold: &[Event], predicted: &[Event]) {
        let mut spans: BTreeMap<ByteSpan, [BTreeSet<Option<&str>>; 2]> = BTreeMap::new();
        for (side, events) in [gold, predicted].into_iter().enumerate() {
            for event in events.iter().filter(|event| event.kind.as_deref() != Some(OTHER)) {
                spans.entry(event.span).or_default()[side].insert(event.class());
            }
        }
        for [gold, predicted] in spans.values() {
            self.identify(!gold.is_empty(), !predicted.is_empty());
            for &kind in gold.union(predicted).flatten() {
                self.classify(kind, gold.contains(&Some(kind)), predicted.contains(&Some(kind)));
            }
        }
    }

    /// Adds one given candidate. `None` is "no event".
    pub fn add_candidate(&mut self, gold: Option<&str>, predicted: Option<&str>) {
        let [gold, predicted] = [gold, predicted].map(|kind| kind.filter(|&kind| kind != OTHER));
        self.identify(gold.is_some(), predicted.is_some());
        for kind in gold.into_iter().chain(predicted.filter(|_| predicted != gold)) {
            self.classify(kind, gold == Some(kind), predicted == Some(kind));
        }
    }

    fn identify(&mut self, gold: bool, predicted: bool) {
        self.identification = self.identification + one(gold, predicted);
    }

    fn classify(&mut self, kind: &str, gold: bool, predicted: bool) {
        let counts = self.by_type.entry(kind.to_owned()).or_default();
        *counts = *counts + one(gold, predicted);
    }

    /// Identification, over all spans.
    pub fn identification(&self) -> Counts {
        self.identification
    }

    /// Classification, over all events.
    pub fn micro(&self) -> Counts {
        self.by_type.values().copied().fold(Counts::default(), Add::add)
    }

    /// Classification, as the mean over the types that are gold or predicted.
    pub fn macro_average(&self) -> Scores {
        Scores::mean(self.by_type.values().map(|counts| counts.scores()))
    }

    /// Classification, for each type.
    pub fn by_type(&self) -> &BTreeMap<String, Counts> {
        &self.by_type
    }
}

fn one(gold: bool, predicted: bool) -> Counts {
    Counts { gold: gold.into(), predicted: predicted.into(), correct: (gold && predicted).into() }
}
