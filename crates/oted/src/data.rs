//! A run's corpora, and the episodes that are drawn from them.

use std::collections::BTreeMap;

use event_corpus::{Corpus, Ontology, Partition, escape_controls};
use fsl_episodes::{Class, Unlabeled};
use serde::{Deserialize, Serialize};

use crate::held_out::{DEV_NAME, EpisodeSource, HeldOut, Split, TestSets};
use crate::vectors::Items;
use crate::{Config, Error, Result, Run};

/// The corpora of a run.
#[derive(Clone, Debug, Default)]
pub struct Data {
    /// Labelled text in the source language.
    pub train: Corpus,
    /// Labelled text in the source language, with other types. It chooses the checkpoint.
    pub dev: Corpus,
    /// Labelled text in the target languages, without the training types. It affects nothing but
    /// its own scores.
    pub tests: Vec<Corpus>,
    /// Text in the target languages for `L_cross`. Its labels, if any, are not read.
    pub unlabeled: Option<Corpus>,
}

impl Data {
    /// Applies the paper's split to corpora that have all the types of `ontology`.
    #[must_use]
    pub fn split_by(self, ontology: Ontology) -> Self {
        let held_out = |corpus| ontology.select(corpus, Partition::HeldOut);
        let tests = self.tests.into_iter().map(held_out).collect();
        Self {
            train: ontology.select(self.train, Partition::Train),
            dev: held_out(self.dev),
            tests,
            unlabeled: self.unlabeled,
        }
    }
}

/// What the episodes of one corpus are drawn from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SplitSummary {
    /// `train`, `dev` or `test`.
    pub role: String,
    /// The corpus's name.
    pub corpus: String,
    /// The distinct mentions of each type that is used.
    pub types: BTreeMap<String, usize>,
    /// The same for the types with too few for an episode.
    pub dropped: BTreeMap<String, usize>,
    /// The spans that were left out for having several types.
    pub left_out: usize,
}

impl SplitSummary {
    pub(crate) fn new(role: &str, Split { corpus, candidates }: &Split) -> Self {
        let count_mentions = |classes: &[Class]| {
            classes.iter().map(|class| (class.name.clone(), class.items.len())).collect()
        };
        Self {
            role: role.to_owned(),
            corpus: corpus.name.clone(),
            types: count_mentions(candidates.pool.classes()),
            dropped: count_mentions(candidates.pool.dropped()),
            left_out: candidates.left_out,
        }
    }
}

impl std::fmt::Display for SplitSummary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { role, corpus, types, dropped, left_out } = self;
        write!(
            f,
            "{role} {}: {} types, {} mentions",
            escape_controls(corpus),
            types.len(),
            types.values().sum::<usize>()
        )?;
        if *left_out > 0 {
            write!(f, "; {left_out} spans with several types left out")?;
        }
        if !dropped.is_empty() {
            let mut nearest: Vec<_> = dropped.iter().collect();
            nearest.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            let shown: Vec<String> =
                nearest.iter().take(8).map(|(name, count)| format!("{name} ({count})")).collect();
            write!(f, "; too few mentions of {}", escape_controls(&shown.join(", ")))?;
            if dropped.len() > shown.len() {
                write!(f, " and {} more types", dropped.len() - shown.len())?;
            }
        }
        Ok(())
    }
}

/// The rules by which words are sampled from a corpus.
#[derive(Clone, Copy)]
pub enum SamplerVersion {
    /// Resumes the runs that were stored with 8 unlabelled words from each document of any length.
    First,
    Current,
}

/// The corpora, checked, and ready to be encoded.
pub struct Splits<'a> {
    pub train: Split<'a>,
    pub unlabeled: Option<(&'a Corpus, Unlabeled)>,
    pub dev_split: Split<'a>,
    pub dev: HeldOut<'a>,
    pub tests: TestSets<'a>,
}

impl<'a> Splits<'a> {
    pub fn new(run: &'a Run, config: &Config, version: SamplerVersion) -> Result<Self> {
        let Run { data, replay, .. } = run;
        let (train, dev_split) = (Split::new(&data.train, config)?, Split::new(&data.dev, config)?);
        let classes = train.candidates.pool.classes();
        let training_types = classes.iter().map(|class| class.name.clone()).collect();
        let source = EpisodeSource { config: *config, replay: replay.as_deref(), training_types };
        let dev = source.sample_episodes(&dev_split, DEV_NAME, "dev.json".to_owned())?;
        let tests = TestSets::new(&data.tests, source)?;
        let sample_words = |corpus: &'a Corpus| {
            let words = match version {
                SamplerVersion::First => Unlabeled::per_document(corpus),
                SamplerVersion::Current => Unlabeled::new(corpus),
            };
            words.map(|words| (corpus, words)).map_err(Error::corpus(&corpus.name))
        };
        let unlabeled = data.unlabeled.as_ref().filter(|_| config.losses.cross > 0.0);
        Ok(Self {
            train,
            unlabeled: unlabeled.map(sample_words).transpose()?,
            dev_split,
            dev,
            tests,
        })
    }

    pub fn summarize_corpora(&self) -> Vec<SplitSummary> {
        let source =
            [SplitSummary::new("train", &self.train), SplitSummary::new("dev", &self.dev_split)];
        source.into_iter().chain(self.tests.summarize_corpora()).collect()
    }

    /// Returns the test sets, and last the development set.
    pub fn list_scored_sets(&self) -> Vec<&HeldOut<'a>> {
        self.tests.iter().chain([&self.dev]).collect()
    }

    /// The training mentions, the unlabelled words and the development mentions.
    pub fn for_training(&self) -> [Items<'_>; 3] {
        let unlabeled =
            self.unlabeled.as_ref().map(|(corpus, words)| Items::new(corpus, words.mentions()));
        [
            Items::new(self.train.corpus, &self.train.candidates.mentions),
            unlabeled.unwrap_or_default(),
            self.dev.items(),
        ]
    }
}
