//! Harder episodes for the test corpora.

use std::borrow::Cow;

use event_corpus::Corpus;
use fsl_episodes::EpisodeList;
use serde::{Deserialize, Serialize};
use train_kit::generator;

use crate::Config;
use crate::held_out::Split;

/// A way in which test episodes are made harder. Training and development episodes are never changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Challenge {
    /// The classes have uneven numbers of queries.
    Skewed,
    /// No query is spelt like a word of the support.
    NewWords,
    /// The support is from the development corpus, and so in the source language. It needs a test
    /// corpus that has enough of the same types.
    SourceSupport,
}

impl Challenge {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Skewed, Self::NewWords, Self::SourceSupport];

    /// Its scores on the corpus `zh` are named `zh/` and this.
    pub fn name(self) -> &'static str {
        match self {
            Self::Skewed => "skewed",
            Self::NewWords => "new-words",
            Self::SourceSupport => "source-support",
        }
    }

    /// Its episodes for a test corpus, and the corpus that their mentions are in.
    pub(crate) fn draw<'a>(
        self,
        dev: Option<&Split>,
        &Split { corpus: test, candidates: ref found }: &Split<'a>,
        config: &Config,
    ) -> fsl_episodes::Result<(Cow<'a, Corpus>, EpisodeList)> {
        let (count, rng) =
            (config.evaluation_episodes, &mut generator(config.episode_seed, self.name(), 0));
        Ok(match self {
            Self::Skewed => (Cow::Borrowed(test), EpisodeList::skewed(found, count, rng)?),
            Self::NewWords => {
                (Cow::Borrowed(test), EpisodeList::new_words(found, test, count, rng)?)
            }
            Self::SourceSupport => {
                let Some(Split { corpus: dev, candidates: known }) = dev else {
                    let ways = config.shape.ways;
                    return Err(fsl_episodes::Error::TooFewShared { ways, found: Vec::new() });
                };
                let list = EpisodeList::across((known, dev.documents.len()), found, count, rng)?;
                let (name, documents) = (
                    format!("{} + {}", dev.name, test.name),
                    [&dev.documents[..], &test.documents].concat(),
                );
                (Cow::Owned(Corpus { name, documents }), list)
            }
        })
    }
}
