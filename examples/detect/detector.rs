//! The flags that describe the detector.

use std::path::PathBuf;

use anyhow::Result;
use event_corpus::types;
use event_detect::{Detector, LABSE, Model, Options};
use mbert_encoder::{Backend, Layer, hub_name};

use crate::learning::LearningArgs;
use crate::{backend, input};

const SAMPLE_TYPES: &str = include_str!("../../data/sample/types.json");

#[derive(clap::Args)]
pub struct DetectorArgs {
    /// A types file. Without it or `--labeled`, five sample types.
    #[arg(long)]
    types: Option<PathBuf>,
    /// A detector that `--save` wrote, in place of `--types`.
    #[arg(long, conflicts_with_all = ["types", "layer"])]
    load: Option<PathBuf>,
    /// The lowest score of an event, from 0 to 1 [default: 0.4, or what the labels give].
    #[arg(long)]
    threshold: Option<f32>,
    /// A name on the Hugging Face Hub, or a folder [default: LaBSE, or the checkpoint's].
    #[arg(long)]
    model: Option<String>,
    /// A number, `last`, `two-thirds` or `half` [default: the best known for the model].
    #[arg(long)]
    layer: Option<Layer>,
    /// The folder of an `oted_train` run, whose encoder and projection are used.
    #[arg(long)]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    backend: backend::BackendArgs,
    #[command(flatten)]
    learning: LearningArgs,
}

impl DetectorArgs {
    /// The files and directories that [`Self::build`] reads, which no output may replace.
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let model = self.model.as_ref().map(PathBuf::from);
        [self.types.clone(), self.load.clone(), self.checkpoint.clone(), model]
            .into_iter()
            .flatten()
            .chain(self.learning.labeled.clone())
    }

    pub fn build(&self) -> Result<Detector> {
        let (backend, labeled) = (self.backend.open()?, self.learning.read_documents()?);
        let mut detector = match &self.load {
            Some(path) => {
                let name = self.model.clone().unwrap_or(hub_name(&Detector::encoder_of(path)?));
                let files =
                    self.checkpoint.iter().try_fold(input::model(&name)?, Model::files_of_run)?;
                Detector::load(path, &files, backend)?
            }
            None => {
                let types = match &self.types {
                    Some(path) => types::read(path)?,
                    None if !self.learning.labeled.is_empty() => Vec::new(),
                    None => types::parse("the sample types", SAMPLE_TYPES)?,
                };
                Detector::with_model(&self.model(backend)?, types)?
            }
        };
        self.learning.apply(&mut detector, &labeled, self.types.is_none())?;
        detector.set_threshold(self.threshold.unwrap_or(detector.threshold()))?;
        self.learning.print_validation(&detector);
        Ok(detector)
    }

    fn model(&self, backend: Backend) -> Result<Model> {
        let trained_on = self.checkpoint.as_ref().map(Model::encoder_of_run).transpose()?;
        let name = self.model.clone().or(trained_on.as_ref().map(hub_name));
        let files = input::model(name.as_deref().unwrap_or(LABSE))?;
        let (layer, checkpoint) = (self.layer, self.checkpoint.clone());
        let options = Options { layer, backend, checkpoint, ..Options::default() };
        let bar = input::bar("{pos}/{len}")?.with_prefix("training");
        Ok(Model::load_with(&files, &options, |done, steps| {
            if done == 0 {
                input::say(
                    "This encoder has no pretrained weights yet. They are trained now, and kept for next time.",
                );
            }
            bar.set_length(steps as u64);
            bar.set_position(done as u64);
        })?)
    }
}
