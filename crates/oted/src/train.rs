//! Training one seed, from its start or from its saved state.

use std::collections::BTreeMap;
use std::path::Path;

use fsl_episodes::{EpisodeList, Pool, Unlabeled};
use train_kit::{EncoderId, Format, Parameters};

use crate::evaluate::Answers;
use crate::learner::Learner;
use crate::progress::Reporter;
use crate::{Epoch, Evaluation, Progress, Result, Schedule};

/// The present weights, AdamW's state and the best weights so far, with the epochs as its `info`.
/// They are one file, so that an interruption cannot leave them out of step.
const STATE: Format = Format { name: "oted-state", version: 1 };
const BEST: &str = "best.";

/// What training sees. Test data is not among it.
pub struct Trainer<'a> {
    pub schedule: Schedule,
    pub encoder: &'a EncoderId,
    pub pool: &'a Pool,
    pub words: Option<&'a Unlabeled>,
    pub dev: &'a EpisodeList,
}

/// The first epoch with the highest score on the development set.
pub fn best_epoch(epochs: &[Epoch]) -> Option<&Epoch> {
    epochs.iter().rev().max_by(|a, b| a.dev_f1.total_cmp(&b.dev_f1))
}

impl Trainer<'_> {
    /// Leaves `learner` as it was at its best epoch, and returns all the epochs. `state` is saved
    /// after each.
    pub fn train(
        &self,
        learner: &mut Learner,
        state: &Path,
        reporter: &mut Reporter,
    ) -> Result<Vec<Epoch>> {
        let (schedule, seed) = (self.schedule, learner.seed);
        let (mut best, mut epochs) = (learner.snapshot()?, Vec::new());
        if state.exists() {
            let saved = STATE.load::<Vec<Epoch>>(state)?;
            saved.require_encoder(self.encoder)?;
            learner.groups().try_for_each(|group| group.restore(&saved))?;
            learner.optimizers = learner
                .optimizers
                .drain(..)
                .map(|optimizer| optimizer.restore(&saved))
                .collect::<train_kit::Result<_>>()?;
            for (name, tensor) in &mut best {
                *tensor = saved
                    .tensor(&format!("{BEST}{name}"), tensor.dims())?
                    .to_device(tensor.device())?;
            }
            epochs = saved.info;
            reporter.send(Progress::Resumed { seed, epochs: epochs.len() })?;
        }

        let total = schedule.epochs * schedule.steps_per_epoch;
        for number in epochs.len() as u64 + 1..=schedule.epochs {
            let (mut losses, mut unconverged) = (BTreeMap::new(), 0);
            for step in (number - 1) * schedule.steps_per_epoch..number * schedule.steps_per_epoch {
                let found = learner.step(step, self.pool, self.words)?;
                for (name, loss) in &found.losses {
                    *losses.entry(name.to_string()).or_default() +=
                        loss / schedule.steps_per_epoch as f64;
                }
                unconverged += found.unconverged;
                reporter.send(Progress::Step {
                    seed,
                    done: step + 1,
                    total,
                    loss: found.losses["total"],
                })?;
            }
            let answers = Answers::of_model(
                &learner.model,
                self.dev,
                &learner.dev_vectors()?,
                learner.precision,
            )?;
            let dev_f1 = Evaluation::new(self.dev, &answers).micro.f1;
            unconverged += answers.unconverged;
            epochs.push(Epoch { number, losses, unconverged, dev_f1 });
            if best_epoch(&epochs).is_some_and(|epoch| epoch.number == number) {
                best = learner.snapshot()?;
            }
            let mut tensors: BTreeMap<_, _> = best
                .iter()
                .map(|(name, tensor)| (format!("{BEST}{name}"), tensor.clone()))
                .collect();
            tensors.extend(
                learner
                    .groups()
                    .flat_map(Parameters::iter)
                    .map(|(name, var)| (name.to_owned(), var.as_detached_tensor())),
            );
            learner
                .optimizers
                .iter()
                .try_for_each(|optimizer| optimizer.state().map(|state| tensors.extend(state)))?;
            STATE.save(state, self.encoder, &epochs, tensors)?;
            reporter.send(Progress::Epoch { seed, epoch: &epochs[epochs.len() - 1] })?;
        }
        learner
            .groups()
            .flat_map(Parameters::iter)
            .try_for_each(|(name, var)| var.set(&best[name]))?;
        Ok(epochs)
    }
}
