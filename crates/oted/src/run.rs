//! The whole job: corpora to episodes, vectors, training, a checkpoint and a report.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use candle_core::Device;
use fsl_heads::{CustomHead, HeadKind, Model};
use mbert_encoder::ModelFiles;
use train_kit::EncoderId;

use crate::data::{SamplerVersion, Splits};
use crate::folder::{
    Folder, METRICS, MODEL, OutputPlan, PREDICTIONS, REPORT, StoredScores, TABLE, TUNED,
    list_results, read_identity,
};
use crate::identity::Identity;
use crate::predictions::write_predictions;
use crate::progress::Reporter;
use crate::seeds::{Prepared, Trained};
use crate::{
    Challenge, Config, Data, Error, Metrics, Progress, Result, Summary, default_cache, report,
};

/// A run to be made.
#[derive(Clone, Debug)]
pub struct Run {
    /// Its settings.
    pub config: Config,
    /// Its corpora.
    pub data: Data,
    /// Its encoder.
    pub model: ModelFiles,
    /// A head from another crate. It replaces `config.head`, and is trained with `config.losses`.
    pub custom_head: Option<CustomHead>,
    /// One model is trained for each.
    pub seeds: Vec<u64>,
    /// The folder to write to. `None` is a folder in `runs` that is named by the settings and data.
    pub out: Option<PathBuf>,
    /// Whether to discard the run that `out` holds. Otherwise the same run is continued, with any
    /// further seeds, and other settings, data or seeds are an error.
    pub overwrite: bool,
    /// The files and directories that `data` was read from. No output replaces one of them, or a file
    /// of `model` or `replay`, even with `overwrite`.
    pub inputs: Vec<PathBuf>,
    /// Where vectors are cached; `None` caches nothing.
    pub cache: Option<PathBuf>,
    /// The `episodes` folder of an earlier run, to evaluate on its episodes.
    pub replay: Option<PathBuf>,
    /// Harder episodes that each test corpus is scored on as well. A finished run takes more of them
    /// without training again, and keeps those that it has.
    pub challenges: Vec<Challenge>,
    /// Where the encoder, the training and the scoring run.
    pub device: Device,
}

/// A finished run.
#[derive(Debug)]
pub struct Outcome {
    /// What `metrics.json` holds.
    pub metrics: Metrics,
    /// The model with the best development score, which `model.safetensors` holds.
    pub model: Model,
    /// The encoder that goes with it: the run's own, with `encoder.safetensors` if layers were tuned.
    pub encoder: ModelFiles,
    /// Where those files are.
    pub folder: PathBuf,
}

impl Run {
    /// A run of seed 0 on the CPU, with the [`default_cache`].
    pub fn new(config: Config, data: Data, model: ModelFiles) -> Self {
        Self {
            config,
            data,
            model,
            custom_head: None,
            seeds: vec![0],
            out: None,
            overwrite: false,
            inputs: Vec::new(),
            cache: default_cache(),
            replay: None,
            challenges: Vec::new(),
            device: Device::Cpu,
        }
    }

    /// Makes the run. Settings and corpora are checked before anything slow starts.
    pub fn execute(
        &self,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        self.execute_dyn(&mut Reporter(&mut progress), true)
    }

    pub(crate) fn execute_dyn(
        &self,
        reporter: &mut Reporter,
        with_predictions: bool,
    ) -> Result<Outcome> {
        self.validate()?;
        let (config, custom_head) = (self.resolve_config(reporter)?, self.custom_head.as_ref());
        let backend = config.backend(&self.device)?;
        let mut splits = Splits::new(self, &config, SamplerVersion::Current)?;
        let data = splits.summarize_corpora();
        data.iter().try_for_each(|summary| reporter.send(Progress::Split(summary)))?;

        let (encoder, precision) = (self.model.id(config.layer)?, backend.precision());
        let identify_splits = |splits: &Splits| {
            Identity::from_splits(config, custom_head, precision, &encoder, splits)
        };
        let mut identity = identify_splits(&splits);
        let path =
            self.choose_output_directory(&identity, &format!("{:?}", config.head).to_lowercase());
        if let Some(stored) =
            read_identity(&path).filter(|stored| !self.overwrite && *stored != identity)
            && let Ok(earlier_splits) = Splits::new(self, &config, SamplerVersion::First)
            && identify_splits(&earlier_splits) == stored
        {
            (splits, identity) = (earlier_splits, stored);
            reporter.send(Progress::EarlierSampler)?;
        }
        let challenges = self.list_challenges(&path, &identity);
        splits.tests.add_challenges(&challenges, Some(&splits.dev_split), reporter)?;
        let sets = &splits.list_scored_sets();
        let inputs = &[self.list_inputs(), find_tuned_inputs(&path, &encoder)?].concat();
        let (seeds, overwrite) = (&self.seeds, self.overwrite);
        let folder = Folder::claim(
            path,
            &OutputPlan { identity: &identity, seeds, sets, inputs, overwrite },
        )?;
        reporter.send(Progress::Folder(&folder.path))?;

        let prepared = Prepared {
            run: self,
            config: &config,
            backend: &backend,
            encoder: &encoder,
            splits: &splits,
            folder: &folder,
        };
        let Trained { runs, best_seed, exhibits, answers } = prepared.train_seeds(reporter)?;
        let mut files = self.model.clone();
        if config.tune_layers > 0 {
            folder.promote(best_seed, TUNED)?;
            files = files.with_tuned(folder.path.join(TUNED))?;
        }
        folder.promote(best_seed, MODEL)?;
        let path = folder.path.join(MODEL);
        let model =
            Model::load_with_head(&path, &Model::encoder_of(&path)?, custom_head, &self.device)?;

        let metrics = Metrics {
            test: Summary::summarize_sets(&Vec::from_iter(runs.iter().map(|run| &run.test))),
            dev: Summary::new(runs.iter().map(|run| &run.dev)),
            best_seed,
            encoder,
            precision,
            config,
            custom_head: custom_head.map(|head| head.name().to_owned()),
            data,
            runs,
        };
        if with_predictions {
            write_predictions(&folder.path.join(PREDICTIONS), best_seed, sets, &answers)?;
        }
        folder.write(TABLE, metrics.table().as_bytes())?;
        folder.write(REPORT, report::page(&metrics, &exhibits).as_bytes())?;
        folder.write_json(METRICS, &metrics)?;
        Ok(Outcome { metrics, model, encoder: files, folder: folder.path })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.config.validate()?;
        self.config.model(self.model.width()).validate()?;
        let distinct = BTreeSet::from_iter(&self.seeds).len();
        Error::require(
            distinct > 0 && distinct == self.seeds.len(),
            "the seeds",
            "one or more, all different",
            &self.seeds,
        )
    }

    /// Returns the settings that take effect.
    fn resolve_config(&self, reporter: &mut Reporter) -> Result<Config> {
        let mut config = self.config;
        if self.custom_head.is_some() {
            config.head = HeadKind::Custom;
        } else if config.head == HeadKind::Custom {
            return Err(fsl_heads::Error::NoCustomHead.into());
        }
        if config.losses.cross > 0.0 && self.data.unlabeled.is_none() {
            config.losses.cross = 0.0;
            reporter.send(Progress::NoUnlabeled)?;
        }
        Ok(config)
    }

    /// Returns `out`, or the default directory. The seeds are appended to the latter's name if it
    /// holds the results of other seeds.
    pub(crate) fn choose_output_directory(&self, identity: &Identity, prefix: &str) -> PathBuf {
        self.out.clone().unwrap_or_else(|| {
            let mut path = identity.to_default_directory(prefix);
            if !StoredScores::read(&path, identity).find_missing_seeds(&self.seeds).is_empty()
                && let [first, ..] = self.seeds[..]
            {
                path.as_mut_os_string().push(format!("-seed-{first}-runs-{}", self.seeds.len()));
            }
            path
        })
    }

    /// Returns `challenges`, and those whose scores in `output_directory` would otherwise be lost.
    pub(crate) fn list_challenges(
        &self,
        output_directory: &Path,
        identity: &Identity,
    ) -> Vec<Challenge> {
        let stored = StoredScores::read(output_directory, identity);
        let stored = stored.list_challenges().filter(|_| !self.overwrite);
        stored.chain(self.challenges.iter().copied()).collect()
    }

    /// Returns every path that is read.
    pub(crate) fn list_inputs(&self) -> Vec<PathBuf> {
        self.inputs
            .iter()
            .chain(&self.replay)
            .cloned()
            .chain(list_model_files(&self.model))
            .collect()
    }
}

/// Returns the tuned layers in `output_directory` that `encoder` includes. The model beside each
/// such file records the same fingerprint.
fn find_tuned_inputs(output_directory: &Path, encoder: &EncoderId) -> Result<Vec<PathBuf>> {
    let mut files = list_results(output_directory)?;
    files.retain(|file| {
        file.ends_with(TUNED)
            && Model::encoder_of(file.with_file_name(MODEL))
                .is_ok_and(|tuned| tuned.fingerprint == encoder.fingerprint)
    });
    Ok(files)
}

/// Returns the files of `model`. Its directory is no input as a whole, and may contain runs.
pub(crate) fn list_model_files(model: &ModelFiles) -> impl Iterator<Item = PathBuf> {
    ["config.json", "tokenizer.json", MODEL].into_iter().map(|name| model.folder().join(name))
}
