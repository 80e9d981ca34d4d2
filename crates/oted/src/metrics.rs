//! A run's results: `metrics.json`, and the table. Scores are in percent.

use std::collections::BTreeMap;
use std::path::Path;

use event_corpus::{Counts, Scorer, Scores};
use fsl_episodes::EpisodeList;
use mbert_encoder::Precision;
use serde::{Deserialize, Serialize};
use train_kit::EncoderId;

use crate::evaluate::Answers;
use crate::folder::METRICS;
use crate::held_out::{DEV_NAME, HeldOut};
use crate::statistics::interval;
use crate::table::{format_table, list_test_rows};
use crate::{Config, Error, Result, SplitSummary};

/// One model's scores on one list of episodes. Non-events are not a class of these scores.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// Classification, over all queries.
    #[serde(flatten)]
    pub micro: Scores,
    /// The counts behind `micro`.
    pub counts: Counts,
    /// Classification, as the mean over the types.
    #[serde(rename = "macro")]
    pub macro_average: Scores,
    /// Events told from non-events, whatever their type.
    pub identification: Scores,
    /// The counts of each type.
    pub by_type: BTreeMap<String, Counts>,
    /// Micro-F1 on each of up to ten equal parts of the episodes, for paired comparisons.
    #[serde(default)]
    pub f1_by_part: Vec<f64>,
    /// How many episodes there were.
    pub episodes: usize,
    /// How many of their transport problems ran out of iterations.
    pub unconverged: usize,
}

impl Evaluation {
    pub(crate) fn new(list: &EpisodeList, answers: &Answers) -> Self {
        let (episodes, unconverged) = (list.episodes().len(), answers.unconverged);
        let (mut scorer, mut parts) =
            (Scorer::default(), vec![Scorer::default(); episodes.min(10)]);
        for (index, queries) in answers.types(list).enumerate() {
            let part = index % parts.len();
            for [gold, given] in queries {
                scorer.add_candidate(gold, given);
                parts[part].add_candidate(gold, given);
            }
        }
        Self {
            micro: scorer.micro().scores(),
            counts: scorer.micro(),
            macro_average: scorer.macro_average(),
            identification: scorer.identification().scores(),
            by_type: scorer.by_type().clone(),
            f1_by_part: parts.iter().map(|part| part.micro().scores().f1).collect(),
            episodes,
            unconverged,
        }
    }

    /// Returns the name and the scores of each of `sets`, from its entry of `answers`.
    pub(crate) fn score_sets(
        sets: &[&HeldOut],
        answers: &[Answers],
    ) -> impl Iterator<Item = (String, Self)> {
        let pairs = sets.iter().zip(answers);
        pairs.map(|(set, answers)| (set.name.clone(), Self::new(&set.list, answers)))
    }
}

/// One epoch of training.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Counted from 1.
    pub number: u64,
    /// The mean of `total`, `class`, and each of `ident`, `dist` and `cross` that is on.
    pub losses: BTreeMap<String, f64>,
    /// How many transport problems ran out of iterations, in training and on the development set.
    pub unconverged: usize,
    /// Micro-F1 on the development set at its end.
    pub dev_f1: f64,
}

/// The results of one seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeedRun {
    /// It drew the first weights, the training episodes and the dropout.
    pub seed: u64,
    /// The epoch whose model was kept; 0 if there were none.
    pub best_epoch: u64,
    /// That model on the development set.
    pub dev: Evaluation,
    /// That model on each test set.
    pub test: BTreeMap<String, Evaluation>,
    /// The course of training.
    pub epochs: Vec<Epoch>,
}

/// One corpus's scores, over the seeds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The means of the micro scores.
    #[serde(flatten)]
    pub mean: Scores,
    /// Half the width of the 95% Student's t interval of the mean F1, if there are several seeds.
    /// All seeds meet the same episodes, so it covers the variation of training only.
    pub f1_interval: Option<f64>,
}

impl Summary {
    pub(crate) fn new<'a>(evaluations: impl Iterator<Item = &'a Evaluation>) -> Self {
        let all: Vec<Scores> = evaluations.map(|evaluation| evaluation.micro).collect();
        let f1: Vec<f64> = all.iter().map(|scores| scores.f1).collect();
        Self { mean: Scores::mean(all.into_iter()), f1_interval: interval(&f1) }
    }

    /// Summarises each test set, from every seed's evaluations of all the sets.
    pub(crate) fn summarize_sets(
        seeds: &[&BTreeMap<String, Evaluation>],
    ) -> BTreeMap<String, Self> {
        let names = seeds.first().into_iter().flat_map(|sets| sets.keys());
        names.map(|name| (name.clone(), Self::new(seeds.iter().map(|sets| &sets[name])))).collect()
    }

    /// The mean F1, with its interval if it has one.
    pub(crate) fn f1_text(&self, decimals: usize) -> String {
        let interval = self.f1_interval.map(|interval| format!(" ± {interval:.decimals$}"));
        format!("{:.decimals$}{}", self.mean.f1, interval.unwrap_or_default())
    }
}

/// All that a run measured. It holds no times, so equal runs give equal files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    /// Each test set, by its corpus's name; with a [`Challenge`](crate::Challenge), by both names.
    pub test: BTreeMap<String, Summary>,
    /// The development set.
    pub dev: Summary,
    /// The seed with the best development score, whose model is the run's checkpoint.
    pub best_seed: u64,
    /// The encoder, before any tuning.
    pub encoder: EncoderId,
    /// The arithmetic that was used.
    pub precision: Precision,
    /// The settings that took effect.
    pub config: Config,
    /// The name of the head, if it is a custom one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub custom_head: Option<String>,
    /// What each corpus held.
    pub data: Vec<SplitSummary>,
    /// Each seed's results.
    pub runs: Vec<SeedRun>,
}

impl Metrics {
    /// Reads the `metrics.json` of the finished run in `run_directory`.
    pub fn load(run_directory: impl AsRef<Path>) -> Result<Self> {
        let directory = run_directory.as_ref();
        let json = std::fs::read(directory.join(METRICS));
        json.and_then(|json| Ok(serde_json::from_slice(&json)?))
            .map_err(|cause| Error::NoFinishedRun { directory: directory.into(), cause })
    }

    /// The seeds that were trained.
    pub fn seeds(&self) -> Vec<u64> {
        self.runs.iter().map(|run| run.seed).collect()
    }

    /// The number of transport problems that ran out of iterations, in training and in evaluation.
    pub fn unconverged_count(&self) -> usize {
        let count_seed = |run: &SeedRun| -> usize {
            let evaluations = run.test.values().chain([&run.dev]).map(|scores| scores.unconverged);
            evaluations.chain(run.epochs.iter().map(|epoch| epoch.unconverged)).sum()
        };
        self.runs.iter().map(count_seed).sum()
    }

    /// The development set and each test set, in the order in which they were given.
    pub(crate) fn rows(&self) -> impl Iterator<Item = (&str, &Summary)> {
        [(DEV_NAME, &self.dev)].into_iter().chain(list_test_rows(&self.test, &self.data))
    }

    /// Precision, recall and F1 of each corpus, as a Markdown table that also reads as plain text.
    /// A warning follows it unless [`Self::unconverged_count`] is zero.
    pub fn table(&self) -> String {
        format_table(self.rows(), self.unconverged_count())
    }
}
