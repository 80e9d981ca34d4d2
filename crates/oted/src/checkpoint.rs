//! Evaluation of a finished run's models on new episodes, without training.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use fsl_heads::Model;
use mbert_encoder::{Layer, ModelFiles, Precision};
use serde::{Deserialize, Serialize};
use train_kit::EncoderId;

use crate::cache::CachedEncoder;
use crate::evaluate::Answers;
use crate::folder::{
    Folder, METRICS, MODEL, OutputPlan, PREDICTIONS, TABLE, TUNED, get_seed_directory, list_results,
};
use crate::held_out::{EpisodeSource, Split, TestSets};
use crate::identity::Identity;
use crate::predictions::write_predictions;
use crate::progress::Reporter;
use crate::table::{format_table, list_test_rows};
use crate::{Challenge, Config, Error, Evaluation, Metrics, Progress, Result, Run};
use crate::{SplitSummary, Summary};

/// One seed's scores on the test sets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeedScores {
    /// The seed that trained the model.
    pub seed: u64,
    /// The scores of each test set.
    pub test: BTreeMap<String, Evaluation>,
}

/// The `metrics.json` of [`Run::evaluate_checkpoint`]. Its keys are those of [`Metrics`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestMetrics {
    /// Each test set's scores, over the seeds.
    pub test: BTreeMap<String, Summary>,
    /// The encoder, before any tuning.
    pub encoder: EncoderId,
    /// The arithmetic that was used.
    pub precision: Precision,
    /// The training run's settings, with the episode settings of this evaluation.
    pub config: Config,
    /// What each test corpus held.
    pub data: Vec<SplitSummary>,
    /// Each seed's scores.
    pub runs: Vec<SeedScores>,
}

impl TestMetrics {
    /// Returns the test sets' rows of [`Metrics::table`].
    pub fn to_table(&self) -> String {
        let evaluations = self.runs.iter().flat_map(|run| run.test.values());
        let unconverged_count = evaluations.map(|evaluation| evaluation.unconverged).sum();
        format_table(list_test_rows(&self.test, &self.data), unconverged_count)
    }
}

/// A finished evaluation.
#[derive(Debug)]
pub struct TestOutcome {
    /// What `metrics.json` holds.
    pub metrics: TestMetrics,
    /// The directory of that file, `results.md`, `predictions.jsonl` and `episodes`.
    pub output_directory: PathBuf,
}

impl Run {
    /// Scores the models of the finished run in `run_directory` on `self.data.tests`, without training.
    ///
    /// `self.config` is the `config` of that run's [`Metrics::load`], in which `shape`,
    /// `evaluation_episodes`, `episode_seed`, `several_types` and `precision` may be changed.
    /// `self.seeds` selects among its [`Metrics::seeds`]. Of the other corpora, only `self.data.dev`
    /// is read, and only for [`Challenge::SourceSupport`].
    pub fn evaluate_checkpoint(
        &self,
        run_directory: impl AsRef<Path>,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<TestOutcome> {
        self.evaluate_checkpoint_dyn(run_directory.as_ref(), &mut Reporter(&mut progress))
    }

    fn evaluate_checkpoint_dyn(
        &self,
        run_directory: &Path,
        reporter: &mut Reporter,
    ) -> Result<TestOutcome> {
        let (config, trained) = (self.config, Metrics::load(run_directory)?);
        self.validate_evaluation(&trained)?;
        let backend = config.backend(&self.device)?;
        let training_splits = trained.data.iter().filter(|split| split.role == "train");
        let training_types =
            training_splits.flat_map(|split| split.types.keys().cloned()).collect();
        let source = EpisodeSource { config, replay: self.replay.as_deref(), training_types };
        let mut tests = TestSets::new(&self.data.tests, source)?;
        let data: Vec<_> = tests.summarize_corpora().collect();
        data.iter().try_for_each(|summary| reporter.send(Progress::Split(summary)))?;

        // The best seed's files are read from the top, so that a copy without `seed-*` is enough.
        let get_model_directory = |seed: u64| match seed == trained.best_seed {
            true => run_directory.to_owned(),
            false => get_seed_directory(run_directory, seed),
        };
        let directories: Vec<_> = self.seeds.iter().copied().map(get_model_directory).collect();
        let models = directories.iter().map(|directory| self.load_model(directory, &trained));
        let models = models.collect::<Result<Vec<_>>>()?;
        let model_paths: Vec<_> = directories.iter().map(|path| path.join(MODEL)).collect();
        let identity =
            Identity::from_checkpoints(config, backend.precision(), &model_paths, &tests)?;

        let path = self.choose_output_directory(&identity, "evaluation");
        let challenges = self.list_challenges(&path, &identity);
        let needs_dev = challenges.contains(&Challenge::SourceSupport);
        let dev_count = self.data.dev.documents.len();
        let subject = "the number of development documents for source-support episodes";
        Error::require(!needs_dev || dev_count > 0, subject, "at least 1", dev_count)?;
        let dev = needs_dev.then(|| Split::new(&self.data.dev, &config)).transpose()?;
        tests.add_challenges(&challenges, dev.as_ref(), reporter)?;
        let sets: Vec<_> = tests.iter().collect();
        let inputs = &[self.list_inputs(), list_results(run_directory)?].concat();
        let (seeds, overwrite) = (&self.seeds, self.overwrite);
        let plan = OutputPlan { identity: &identity, seeds, sets: &sets, inputs, overwrite };
        let folder = Folder::claim(path, &plan)?;
        reporter.send(Progress::Folder(&folder.path))?;

        let prediction_seed =
            *seeds.iter().find(|&&seed| seed == trained.best_seed).unwrap_or(&seeds[0]);
        let (mut runs, mut vectors) = (Vec::new(), Vec::new());
        for (&seed, (model, files, id)) in seeds.iter().zip(&models) {
            if vectors.is_empty() || config.tune_layers > 0 {
                let encoder = CachedEncoder::new(files, id, &backend, self.cache.as_deref())?;
                vectors = tests.encode_mentions(encoder, reporter)?;
            }
            let answers = Answers::classify_sets(model, &sets, &vectors, backend.precision())?;
            if seed == prediction_seed {
                write_predictions(&folder.path.join(PREDICTIONS), seed, &sets, &answers)?;
            }
            runs.push(SeedScores { seed, test: Evaluation::score_sets(&sets, &answers).collect() });
        }
        let test = Summary::summarize_sets(&Vec::from_iter(runs.iter().map(|run| &run.test)));
        let (encoder, precision) = (trained.encoder.clone(), backend.precision());
        let metrics = TestMetrics { test, encoder, precision, config, data, runs };
        folder.write(TABLE, metrics.to_table().as_bytes())?;
        folder.write_json(METRICS, &metrics)?;
        Ok(TestOutcome { metrics, output_directory: folder.path })
    }

    fn validate_evaluation(&self, trained: &Metrics) -> Result<()> {
        self.validate()?;
        let Config { shape, evaluation_episodes, episode_seed, several_types, precision, .. } =
            self.config;
        let allowed = Config {
            shape,
            evaluation_episodes,
            episode_seed,
            several_types,
            precision,
            ..trained.config
        };
        let [given, allowed] = [self.config, allowed].map(|config| serde_json::json!(config));
        for (name, value) in given.as_object().into_iter().flatten() {
            if *value != allowed[name] {
                let (stored, given) = (allowed[name].to_string(), value.to_string());
                return Err(Error::TrainingSetting { name: name.clone(), stored, given });
            }
        }
        let trained_seeds = trained.seeds();
        if let Some(&seed) = self.seeds.iter().find(|seed| !trained_seeds.contains(seed)) {
            return Err(Error::UnknownSeed { seed, trained_seeds });
        }
        let test_count = self.data.tests.len();
        Error::require(test_count > 0, "the number of test corpora", "at least 1", test_count)
    }

    /// Returns the model in `directory`, and its encoder with any tuned layers.
    fn load_model(
        &self,
        directory: &Path,
        trained: &Metrics,
    ) -> Result<(Model, ModelFiles, EncoderId)> {
        let mut files = self.model.clone();
        if trained.config.tune_layers > 0 {
            files = files.with_tuned(directory.join(TUNED))?;
        }
        let (id, custom_head) =
            (files.id(Layer::At(trained.encoder.layer))?, self.custom_head.as_ref());
        let model = Model::load_with_head(directory.join(MODEL), &id, custom_head, &self.device)?;
        Ok((model, files, id))
    }
}
