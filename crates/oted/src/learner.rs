//! What is trained for one seed, and one step of its training.

use std::collections::BTreeMap;

use candle_core::{DType, Tensor};
use fsl_episodes::{Episode, Pool, Unlabeled};
use fsl_heads::Model;
use mbert_encoder::{Backend, Options, Tuner, Tuning};
use train_kit::{AdamW, Parameters, Pass, Precision, generator, warm_up};

use crate::gradients::{Objective, Step};
use crate::vectors::{Items, Selection};
use crate::{Config, Result, Run};

/// Where the vectors of the training mentions, the unlabelled words and the development mentions
/// come from, in that order.
#[derive(Clone)]
pub enum Source<'a, T = ()> {
    Frozen([Tensor; 3]),
    Tuned([Items<'a>; 3], T),
}

/// The weights and the optimisers of one seed.
pub struct Learner<'a> {
    pub model: Model,
    /// For the head, then for the encoder.
    pub optimizers: Vec<AdamW>,
    source: Source<'a, Box<Tuner>>,
    config: &'a Config,
    pub seed: u64,
    pub precision: Precision,
}

impl<'a> Learner<'a> {
    pub fn new(
        config: &'a Config,
        Run { model: files, custom_head, .. }: &Run,
        backend: &Backend,
        source: Source<'a>,
        seed: u64,
    ) -> Result<Self> {
        let source = match source {
            Source::Frozen(vectors) => Source::Frozen(vectors),
            Source::Tuned(items, ()) => {
                let options = Options::new(config.layer, backend.clone());
                Source::Tuned(
                    items,
                    Tuner::load(files, &options, Tuning::top(config.tune_layers))?.into(),
                )
            }
        };
        let (model_config, device) = (config.model(files.width()), backend.device());
        let model = Model::with_head(model_config, custom_head.as_ref(), seed, DType::F32, device)?;
        let mut learner = Self {
            model,
            optimizers: Vec::new(),
            source,
            config,
            seed,
            precision: backend.precision(),
        };
        learner.optimizers =
            learner.groups().map(|group| AdamW::new(group, config.schedule.weight_decay)).collect();
        Ok(learner)
    }

    pub fn tuner(&self) -> Option<&Tuner> {
        match &self.source {
            Source::Frozen(_) => None,
            Source::Tuned(_, tuner) => Some(tuner),
        }
    }

    /// The head's parameters, then the encoder's.
    pub fn groups(&self) -> impl Iterator<Item = &Parameters> {
        [self.model.parameters()].into_iter().chain(self.tuner().map(Tuner::parameters))
    }

    /// A copy of all the parameters.
    pub fn snapshot(&self) -> Result<BTreeMap<String, Tensor>> {
        let groups: Vec<_> =
            self.groups().map(Parameters::snapshot).collect::<train_kit::Result<_>>()?;
        Ok(groups.into_iter().flatten().collect())
    }

    pub fn dev_vectors(&self) -> Result<Tensor> {
        match &self.source {
            Source::Frozen([.., dev]) => Ok(dev.clone()),
            Source::Tuned([.., dev], tuner) => Ok(tuner.encode(&dev.request())?),
        }
    }

    /// One batch. All that is random in it depends on the seed and the step's number alone.
    pub fn step(&mut self, step: u64, pool: &Pool, words: Option<&Unlabeled>) -> Result<Step> {
        let (Config { schedule, shape, .. }, seed) = (*self.config, self.seed);
        let mut rng = generator(seed, "episodes", step);
        let mut episodes: Vec<Episode> = (0..schedule.batch_size)
            .map(|_| pool.sample(&mut rng))
            .collect::<fsl_episodes::Result<_>>()?;
        let draws = words.into_iter().cycle().take(episodes.len());
        let mut targets: Vec<usize> = draws
            .flat_map(|words| words.sample(shape.classes() * shape.per_class(), &mut rng))
            .collect();

        let objective = Objective { model: &self.model, schedule, seed, step };
        let pass = Pass::new(self.precision);
        let (gradients, losses) = match &mut self.source {
            Source::Frozen([train, unlabeled, _]) => {
                objective.gradients(&episodes, &targets, [train, unlabeled], &pass)?
            }
            Source::Tuned([train, unlabeled, _], tuner) => {
                let mut selection = Selection::default();
                let examples = episodes
                    .iter_mut()
                    .flat_map(|episode| episode.support.iter_mut().chain(&mut episode.queries));
                selection.add(train, examples.map(|example| &mut example.item).collect());
                selection.add(unlabeled, targets.iter_mut().collect());
                tuner.gradients(
                    &selection.request,
                    &mut generator(seed, "encoder", step),
                    |vectors| objective.loss(&episodes, &targets, [vectors; 2], 0, &pass),
                )?
            }
        };
        let share = warm_up(step, schedule.warmup_epochs * schedule.steps_per_epoch);
        for (optimizer, rate) in
            self.optimizers.iter_mut().zip([schedule.learning_rate, schedule.encoder_learning_rate])
        {
            optimizer.step(&gradients, share * rate)?;
        }
        Ok(losses)
    }
}
