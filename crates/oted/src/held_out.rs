//! The fixed episodes of the development and test corpora.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use candle_core::Tensor;
use event_corpus::Corpus;
use fsl_episodes::{Candidates, EpisodeList};
use train_kit::generator;

use crate::cache::CachedEncoder;
use crate::progress::Reporter;
use crate::vectors::Items;
use crate::{Challenge, Config, Error, Progress, Result, SplitSummary};

/// The name of the development set in tables and predictions.
pub const DEV_NAME: &str = "(dev)";

/// A development or test corpus with its fixed episodes.
pub struct HeldOut<'a> {
    /// The name of its scores.
    pub name: String,
    pub corpus: Cow<'a, Corpus>,
    pub list: EpisodeList,
    /// The name of the list's file.
    pub file: PathBuf,
}

impl HeldOut<'_> {
    pub fn items(&self) -> Items<'_> {
        Items::new(&self.corpus, self.list.mentions())
    }
}

/// A corpus with its triggers and non-events.
pub struct Split<'a> {
    pub corpus: &'a Corpus,
    pub candidates: Candidates,
}

impl<'a> Split<'a> {
    pub fn new(corpus: &'a Corpus, config: &Config) -> Result<Self> {
        let candidates = Candidates::new(corpus, config.shape, config.several_types);
        Ok(Self { corpus, candidates: candidates.map_err(Error::corpus(&corpus.name))? })
    }
}

/// Samples or replays episodes, and rejects those that have a training type.
pub struct EpisodeSource<'a> {
    pub config: Config,
    /// The `episodes` directory of an earlier run.
    pub replay: Option<&'a Path>,
    pub training_types: Vec<String>,
}

impl EpisodeSource<'_> {
    /// Returns the balanced episodes of `split`, whose list is stored as `file`.
    pub fn sample_episodes<'a>(
        &self,
        split: &Split<'a>,
        name: &str,
        file: String,
    ) -> Result<HeldOut<'a>> {
        let Config { episode_seed, evaluation_episodes, .. } = self.config;
        let sample_list = || {
            let rng = &mut generator(episode_seed, "evaluation", 0);
            EpisodeList::sample(&split.candidates, evaluation_episodes, rng)
        };
        self.build_held_out(name.to_owned(), file, Cow::Borrowed(split.corpus), sample_list)
    }

    fn build_held_out<'a>(
        &self,
        name: String,
        file: String,
        corpus: Cow<'a, Corpus>,
        sample_list: impl FnOnce() -> fsl_episodes::Result<EpisodeList>,
    ) -> Result<HeldOut<'a>> {
        let list = match self.replay {
            Some(directory) => EpisodeList::load(directory.join(&file), &corpus)?,
            None => sample_list().map_err(Error::corpus(&corpus.name))?,
        };
        Error::require(
            list.shape() == self.config.shape,
            "the shape of replayed episodes",
            "that of the run",
            list.shape(),
        )?;
        list.check_disjoint(self.training_types.iter().map(String::as_str))
            .map_err(Error::corpus(&corpus.name))?;
        Ok(HeldOut { name, corpus, list, file: file.into() })
    }
}

/// The episodes that a trained model is tested on.
pub struct TestSets<'a> {
    source: EpisodeSource<'a>,
    splits: Vec<Split<'a>>,
    /// The balanced episodes of each corpus.
    pub ordinary: Vec<HeldOut<'a>>,
    /// The episodes of each corpus and [`Challenge`].
    harder: Vec<HeldOut<'a>>,
}

impl<'a> TestSets<'a> {
    pub fn new(corpora: &'a [Corpus], source: EpisodeSource<'a>) -> Result<Self> {
        let (mut splits, mut ordinary) = (Vec::new(), Vec::new());
        for (index, corpus) in corpora.iter().enumerate() {
            let name = &corpus.name;
            let is_file_name = !name.contains(['/', '\\']);
            Error::require(is_file_name, "a test corpus's name", "a file name", name)?;
            if corpora[..index].iter().any(|earlier| earlier.name.eq_ignore_ascii_case(name)) {
                return Err(Error::DuplicateName { name: name.clone() });
            }
            let split = Split::new(corpus, &source.config)?;
            ordinary.push(source.sample_episodes(&split, name, format!("test.{name}.json"))?);
            splits.push(split);
        }
        Ok(Self { source, splits, ordinary, harder: Vec::new() })
    }

    /// Adds the episodes of `challenges`, and reports each that a corpus cannot supply. `dev` is
    /// the support of [`Challenge::SourceSupport`].
    pub fn add_challenges(
        &mut self,
        challenges: &[Challenge],
        dev: Option<&Split>,
        reporter: &mut Reporter,
    ) -> Result<()> {
        for split in &self.splits {
            for challenge in Challenge::ALL.into_iter().filter(|kind| challenges.contains(kind)) {
                let (name, kind) = (&split.corpus.name, challenge.name());
                let (name, file) = (format!("{name}/{kind}"), format!("{kind}.{name}.json"));
                // A replay samples too, to learn whether the corpus has such episodes.
                match challenge.draw(dev, split, &self.source.config) {
                    Ok((corpus, list)) => {
                        self.harder
                            .push(self.source.build_held_out(name, file, corpus, || Ok(list))?)
                    }
                    Err(cause) => {
                        reporter.send(Progress::Skipped { name: &name, cause: &cause })?
                    }
                }
            }
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = &HeldOut<'a>> {
        self.ordinary.iter().chain(&self.harder)
    }

    pub fn summarize_corpora(&self) -> impl Iterator<Item = SplitSummary> {
        self.splits.iter().map(|split| SplitSummary::new("test", split))
    }

    /// Returns the vectors of each set of [`Self::iter`]. Lists over the same mentions share them.
    pub fn encode_mentions(
        &self,
        mut encoder: CachedEncoder,
        reporter: &mut Reporter,
    ) -> Result<Vec<Tensor>> {
        let mut encoded: Vec<Tensor> = Vec::new();
        for test in self.iter() {
            let earlier = self.iter().zip(&encoded).find(|(other, _)| {
                std::ptr::eq(&*other.corpus, &*test.corpus)
                    && other.list.mentions() == test.list.mentions()
            });
            let vectors = earlier.map(|(_, vectors)| Ok(vectors.clone()));
            encoded.push(vectors.unwrap_or_else(|| encoder.encode(test.items(), reporter))?);
        }
        Ok(encoded)
    }
}
