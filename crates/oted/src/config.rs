//! Every setting that affects a run's results, but its seeds.

use candle_core::Device;
use fsl_episodes::{SeveralTypes, Shape};
use fsl_heads::{HeadKind, LossWeights, ModelConfig, Pooling, Projection, Transport};
use mbert_encoder::{Backend, Layer, Precision};
use serde::{Deserialize, Serialize};

use crate::{Error, Preset, Result};

/// How long and how fast to train.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    /// After each epoch the model is scored on the development set, and the run is saved. With 0,
    /// the untrained model is tested.
    pub epochs: u64,
    /// Batches in an epoch.
    pub steps_per_epoch: u64,
    /// The epochs over which the learning rate rises from zero.
    pub warmup_epochs: u64,
    /// Episodes in a batch.
    pub batch_size: usize,
    /// AdamW's, after the warm-up.
    pub learning_rate: f64,
    /// The same for the encoder's tuned layers.
    pub encoder_learning_rate: f64,
    /// AdamW's.
    pub weight_decay: f64,
    /// On the encoder's vectors, before the projection.
    pub dropout: f64,
}

/// The settings of a run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Config {
    /// The encoder's layer that is read.
    pub layer: Layer,
    /// How many of the encoder's layers are trained, from that one downwards. 0 freezes it, and more
    /// than there are means all.
    pub tune_layers: usize,
    /// The arithmetic of the large matrix products, in the frozen layers and in the head. `None` is
    /// `Auto`, or `F32` if layers are tuned.
    pub precision: Option<Precision>,
    /// The classifier.
    pub head: HeadKind,
    /// The losses that are attached to it.
    pub losses: LossWeights,
    /// The settings of optimal transport.
    pub transport: Transport,
    /// The layer between the encoder and the head.
    #[serde(default)]
    pub projection: Projection,
    /// The length of the projected vectors. `None` is the encoder's.
    pub width: Option<usize>,
    /// The size of every episode.
    pub shape: Shape,
    /// What becomes of a span with several types.
    pub several_types: SeveralTypes,
    /// Episodes for the development set and for each test set.
    pub evaluation_episodes: usize,
    /// Draws those episodes. It is not the training seed, so that all seeds and methods meet the
    /// same ones.
    pub episode_seed: u64,
    /// The training schedule.
    pub schedule: Schedule,
}

impl Default for Config {
    /// The settings of [`Preset::Default`].
    fn default() -> Self {
        Preset::Default.config()
    }
}

impl Config {
    /// OTED as its paper describes it.
    pub fn paper() -> Self {
        Self {
            layer: Layer::Last,
            tune_layers: 0,
            precision: None,
            head: HeadKind::Transport,
            losses: LossWeights::OTED,
            transport: Transport { pooling: Pooling::Softmax, ..Transport::default() },
            projection: Projection::Tanh,
            width: Some(512),
            shape: Shape::default(),
            several_types: SeveralTypes::LeaveOut,
            evaluation_episodes: 500,
            episode_seed: 0,
            schedule: Schedule {
                epochs: 15,
                steps_per_epoch: 20,
                warmup_epochs: 5,
                batch_size: 16,
                learning_rate: 3e-4,
                encoder_learning_rate: 3e-5,
                weight_decay: 0.01,
                dropout: 0.1,
            },
        }
    }

    /// Sets the head, with the losses that it has in the paper's Table 2: OTED's for the transport
    /// head, and none for a baseline.
    #[must_use]
    pub fn with_head(self, head: HeadKind) -> Self {
        Self { head, losses: ModelConfig::new(1, head).losses, ..self }
    }

    /// What does the arithmetic on `device`.
    pub(crate) fn backend(&self, device: &Device) -> Result<Backend> {
        let usual = if self.tune_layers > 0 { Precision::F32 } else { Precision::Auto };
        Ok(Backend::new(device, self.precision.unwrap_or(usual))?)
    }

    /// The model's part of the settings, for an encoder with vectors of length `input`.
    pub fn model(&self, input: usize) -> ModelConfig {
        ModelConfig {
            input,
            width: self.width.unwrap_or(input),
            projection: self.projection,
            head: self.head,
            losses: self.losses,
            transport: self.transport,
        }
    }

    /// Checks the settings that do not depend on the encoder, as a run does before anything else.
    pub fn validate(&self) -> Result<()> {
        let Schedule {
            epochs,
            steps_per_epoch,
            warmup_epochs,
            batch_size,
            learning_rate,
            encoder_learning_rate,
            weight_decay,
            dropout,
        } = self.schedule;
        self.shape.validate()?;
        Error::require(
            epochs.max(warmup_epochs) <= 1_000_000,
            "epochs",
            "at most 1000000",
            epochs.max(warmup_epochs),
        )?;
        Error::require(
            (1..=1_000_000).contains(&steps_per_epoch),
            "steps per epoch",
            "from 1 to 1000000",
            steps_per_epoch,
        )?;
        Error::require(
            (1..=4096).contains(&batch_size),
            "the batch size",
            "from 1 to 4096",
            batch_size,
        )?;
        let items = batch_size * self.shape.classes() * self.shape.per_class();
        Error::require(
            items <= 250_000,
            "the number of items in a batch",
            "at most 250000",
            items,
        )?;
        for (name, rate) in [
            ("the learning rate", learning_rate),
            ("the encoder's learning rate", encoder_learning_rate),
        ] {
            Error::require(rate > 0.0 && rate.is_finite(), name, "finite and above 0", rate)?;
        }
        Error::require(
            (0.0..f64::INFINITY).contains(&weight_decay),
            "the weight decay",
            "finite, and 0 or more",
            weight_decay,
        )?;
        Error::require(
            (0.0..1.0).contains(&dropout),
            "dropout",
            "at least 0 and below 1",
            dropout,
        )?;
        Ok(ModelConfig { projection: Projection::Tanh, ..self.model(1) }.validate()?)
    }
}
