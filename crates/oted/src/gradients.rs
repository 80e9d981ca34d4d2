//! The loss of one batch, and its gradients.

use std::collections::BTreeMap;

use candle_core::Tensor;
use candle_core::backprop::GradStore;
use fsl_episodes::Episode;
use fsl_heads::{Batch, Model};
use train_kit::{Pass, drop_values, dropout, generator, host};

use crate::parts::in_parts;
use crate::{Result, Schedule, vectors};

/// What a batch, or a part of one, adds to an [`Epoch`](crate::Epoch).
#[derive(Default)]
pub struct Step {
    pub losses: BTreeMap<&'static str, f64>,
    pub unconverged: usize,
}

/// The loss at one step of one seed.
pub struct Objective<'a> {
    pub model: &'a Model,
    pub schedule: Schedule,
    pub seed: u64,
    pub step: u64,
}

impl Objective<'_> {
    /// The share of the batch's loss that is due to `episodes`, of which the first is number `first`.
    /// They index `train`, and `targets` index `unlabeled`, equally many for each episode.
    pub fn loss(
        &self,
        episodes: &[Episode],
        targets: &[usize],
        [train, unlabeled]: [&Tensor; 2],
        first: usize,
        pass: &Pass,
    ) -> Result<(Tensor, Step)> {
        let mut noise = generator(self.seed, &format!("dropout {first}"), self.step);
        let mut drop = |vectors: &Tensor| -> Result<Tensor> {
            let probability = self.schedule.dropout;
            if vectors.track_op() || !vectors.device().is_cpu() {
                return Ok(dropout(vectors, probability, &mut noise)?);
            }
            // These are copies, just gathered.
            host::write(vectors, |values| drop_values(values, probability, &mut noise))??;
            Ok(vectors.clone())
        };
        let (batch, answers) = vectors::batch(train, episodes)?;
        let batch =
            Batch { support: drop(&batch.support)?, queries: drop(&batch.queries)?, ..batch };
        let targets = (!targets.is_empty())
            .then(|| drop(&vectors::gather(unlabeled, episodes.len(), targets.iter().copied())?));
        let found = self.model.losses_in(&batch, &answers, targets.transpose()?.as_ref(), pass)?;

        let share = episodes.len() as f64 / self.schedule.batch_size as f64;
        let (names, values): (Vec<_>, Vec<_>) = found.named().unzip();
        let values = Tensor::stack(&values, 0)?.to_vec1::<f32>()?;
        let losses = names.into_iter().zip(values.into_iter().map(|it| f64::from(it) * share));
        let step = Step { losses: losses.collect(), unconverged: found.unconverged };
        Ok(((&found.total * share)?, step))
    }

    /// The gradients of [`Self::loss`] on frozen vectors. They do not depend on the number of threads.
    pub fn gradients(
        &self,
        episodes: &[Episode],
        targets: &[usize],
        vectors: [&Tensor; 2],
        pass: &Pass,
    ) -> Result<(GradStore, Step)> {
        let words = targets.len() / episodes.len();
        let items = episodes[0].support.len() + episodes[0].queries.len() + words;
        let values = items * self.model.config().width;
        let parts = in_parts(episodes, values, vectors[0].device(), |first, episodes| {
            let (own, part) = (&targets[first * words..][..episodes.len() * words], pass.part());
            let (loss, step) = self.loss(episodes, own, vectors, first, &part)?;
            Ok(((part, loss.backward()?), step))
        })?;
        let (parts, steps): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let mut total = Step::default();
        for Step { losses, unconverged } in steps {
            losses
                .into_iter()
                .for_each(|(name, loss)| *total.losses.entry(name).or_default() += loss);
            total.unconverged += unconverged;
        }
        Ok((Pass::join(parts)?, total))
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{DType, Device};
    use fsl_episodes::{Pool, Shape};
    use train_kit::Parameters;

    use super::*;
    use crate::Config;

    #[test]
    fn the_parts_of_a_batch_add_up_to_the_whole() -> Result<()> {
        let config = Config { width: Some(200), ..Config::default() };
        let model = Model::new(config.model(8), 0, DType::F32, &Device::Cpu)?;
        let vectors =
            Parameters::new(0, DType::F32, &Device::Cpu).uniform("x", &[80, 8], 2.0)?.detach();
        let labels = (0..80).map(|item| ["a", "b", "c", "d", "e", "f"].get(item / 10).copied());
        let (pool, rng) = (Pool::new(labels, Shape::default())?, &mut generator(0, "", 0));
        let episodes: Vec<_> = (0..19).map(|_| pool.sample(rng).unwrap()).collect();
        let targets = Vec::from_iter((0..19 * 60).map(|index| index * index % 79));
        let schedule = Schedule { batch_size: 19, dropout: 0.0, ..config.schedule };
        let objective = Objective { model: &model, schedule, seed: 0, step: 0 };

        let (loss, whole) =
            objective.loss(&episodes, &targets, [&vectors; 2], 0, &Pass::default())?;
        let (expected, (found, parts)) = (
            loss.backward()?,
            objective.gradients(&episodes, &targets, [&vectors; 2], &Pass::default())?,
        );
        assert!(
            whole.losses.iter().all(|(name, loss)| (parts.losses[name] / loss - 1.0).abs() < 1e-5)
        );
        for (name, var) in model.parameters().iter() {
            let gap = (found.get(var).unwrap() - expected.get(var).unwrap())?.abs()?.max_all()?;
            assert!(gap.to_scalar::<f32>()? < 1e-4, "{name}");
        }
        Ok(())
    }
}
