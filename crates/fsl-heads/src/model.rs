//! The projection, a head and the event-presence module together.

use candle_core::{D, DType, Device, Tensor};
use train_kit::{Activation, Dense, Parameters, Pass};

use crate::episodes::wrong_shape;
use crate::heads::{JointRidge, Matching, Prototypical, Relation, Ridge, TransportHead};
use crate::presence::Presence;
use crate::{
    Batch, CustomHead, Episodes, Error, Head, HeadKind, Losses, ModelConfig, Projection, Result,
};

/// Everything that is trained on top of an encoder.
#[derive(Debug)]
pub struct Model {
    config: ModelConfig,
    parameters: Parameters,
    projection: Dense,
    presence: Option<Presence>,
    head: Box<dyn Head>,
    pub(crate) custom_head_name: Option<String>,
}

/// What a model makes of a batch's queries.
#[derive(Clone, Debug)]
pub struct Prediction {
    /// `[episodes, queries, classes]`
    pub log_probabilities: Tensor,
    /// How many transport problems ran out of iterations.
    pub unconverged: usize,
}

impl Prediction {
    /// The most likely class of each query of each episode.
    pub fn labels(&self) -> Result<Vec<Vec<u32>>> {
        Ok(self.log_probabilities.argmax(D::Minus1)?.to_vec2()?)
    }
}

pub(crate) fn build_projection(parameters: &mut Parameters, config: &ModelConfig) -> Result<Dense> {
    Ok(match config.projection {
        Projection::Tanh => {
            parameters.dense("projection", config.input, config.width, Activation::Tanh)?
        }
        Projection::Identity => parameters.identity("projection", config.input)?,
    })
}

impl Model {
    /// An untrained model. Models with one seed start with the same projection, whatever their head.
    pub fn new(config: ModelConfig, seed: u64, dtype: DType, device: &Device) -> Result<Self> {
        Self::with_head(config, None, seed, dtype, device)
    }

    /// Like [`Self::new`]. A `custom_head` replaces `config.head`, and gets the losses of `config`.
    pub fn with_head(
        mut config: ModelConfig,
        custom_head: Option<&CustomHead>,
        seed: u64,
        dtype: DType,
        device: &Device,
    ) -> Result<Self> {
        config.validate()?;
        if custom_head.is_some() {
            config.head = HeadKind::Custom;
        }
        let mut parameters = Parameters::new(seed, dtype, device);
        let projection = build_projection(&mut parameters, &config)?;
        let presence = (config.losses.ident > 0.0)
            .then(|| Presence::new(&mut parameters, config.width))
            .transpose()?;
        let head: Box<dyn Head> = match config.head {
            HeadKind::Matching => Box::new(Matching),
            HeadKind::Prototypical => Box::new(Prototypical),
            HeadKind::Relation => Box::new(Relation::new(&mut parameters, config.width)?),
            HeadKind::Transport => Box::new(TransportHead { pooling: config.transport.pooling }),
            HeadKind::Ridge => Box::new(Ridge),
            HeadKind::JointRidge => Box::new(JointRidge),
            HeadKind::Custom => {
                custom_head.ok_or(Error::NoCustomHead)?.build_head(&mut parameters, &config)?
            }
        };
        let custom_head_name = custom_head.map(|head| head.name().to_owned());
        Ok(Self { config, parameters, projection, presence, head, custom_head_name })
    }

    /// Its settings.
    pub fn config(&self) -> &ModelConfig {
        &self.config
    }

    /// Its trainable tensors.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// Its classifier.
    pub fn head(&self) -> &dyn Head {
        &*self.head
    }

    /// The layer that [`Self::project`] applies.
    pub fn projection(&self) -> &Dense {
        &self.projection
    }

    /// Maps the encoder's vectors `[..., input]` to `[..., width]`.
    pub fn project(&self, vectors: &Tensor, pass: &Pass) -> Result<Tensor> {
        Ok(self.projection.forward_in(vectors, pass)?)
    }

    /// Classifies the queries of a batch of the encoder's vectors.
    pub fn classify(&self, batch: &Batch) -> Result<Prediction> {
        let pass = &Pass::default();
        self.classify_projected(self.project_batch(batch, None, pass)?.0, pass)
    }

    /// Like [`Self::classify`] for vectors from [`Self::project`], so that many episodes over the
    /// same items can project each once.
    pub fn classify_projected(&self, batch: Batch, pass: &Pass) -> Result<Prediction> {
        let episodes = self.episodes(batch, pass)?;
        let logits = episodes.check_logits(self.head.logits(&episodes)?)?.detach();
        Ok(Prediction {
            log_probabilities: candle_nn::ops::log_softmax(&logits, D::Minus1)?,
            unconverged: episodes.unconverged.get(),
        })
    }

    /// `[episodes, queries, support]`: the transport plans of a batch of the encoder's vectors.
    pub fn plan(&self, batch: &Batch) -> Result<Tensor> {
        let pass = &Pass::default();
        Ok(self.episodes(self.project_batch(batch, None, pass)?.0, pass)?.plan()?.detach())
    }

    /// The losses on a batch of the encoder's vectors. `answers` `[episodes, queries]` are the
    /// queries' labels, and `targets` `[episodes, words, input]` are the unlabelled target words
    /// that `L_cross` needs.
    pub fn losses(
        &self,
        batch: &Batch,
        answers: &Tensor,
        targets: Option<&Tensor>,
    ) -> Result<Losses> {
        self.losses_in(batch, answers, targets, &Pass::default())
    }

    /// Like [`Self::losses`], with the arithmetic of `pass`, or as one part of a larger batch.
    pub fn losses_in(
        &self,
        batch: &Batch,
        answers: &Tensor,
        targets: Option<&Tensor>,
        pass: &Pass,
    ) -> Result<Losses> {
        let targets = targets.filter(|_| self.config.losses.cross > 0.0);
        let (batch, targets) = self.project_batch(batch, targets, pass)?;
        Losses::new(&self.config, &*self.head, &self.episodes(batch, pass)?, answers, targets)
    }

    /// Projects all the vectors in one product.
    fn project_batch(
        &self,
        batch: &Batch,
        targets: Option<&Tensor>,
        pass: &Pass,
    ) -> Result<(Batch, Option<Tensor>)> {
        batch.check()?;
        let ((count, shots, width), queries) = (batch.support.dims3()?, batch.queries.dim(1)?);
        if let Some(targets) =
            targets.filter(|it| !matches!(it.dims(), &[e, (1..), w] if [e, w] == [count, width]))
        {
            return Err(wrong_shape("targets", targets, format!("[{count}, words, {width}]")));
        }
        let sets = Vec::from_iter([&batch.support, &batch.queries].into_iter().chain(targets));
        let all = self.project(&Tensor::cat(&sets, 1)?, pass)?;
        let rows = |start: usize, len: usize| all.narrow(1, start, len)?.contiguous();
        let targets = targets.map(|targets| rows(shots + queries, targets.dim(1)?)).transpose()?;
        Ok((
            Batch { support: rows(0, shots)?, queries: rows(shots, queries)?, ..batch.clone() },
            targets,
        ))
    }

    fn episodes<'a>(&'a self, batch: Batch, pass: &'a Pass) -> Result<Episodes<'a>> {
        Episodes::new(batch, self.presence.as_ref(), &self.config.transport, pass)
    }
}
