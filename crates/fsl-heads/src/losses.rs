//! OTED's four losses. Each is summed within an episode and averaged over the batch.

use candle_core::{D, Tensor};
use candle_nn::ops::log_softmax;
use ot_sinkhorn::{Metric, Problem, pairwise};

use crate::episodes::one_hot;
use crate::{Episodes, Error, Head, ModelConfig, Result};

/// The losses of one batch, as scalars. One whose weight is zero is not computed.
#[derive(Clone, Debug)]
pub struct Losses {
    /// `class` plus the others times their weights.
    pub total: Tensor,
    /// `L_class`: the cross-entropy of the queries' classes.
    pub class: Tensor,
    /// `L_ident`: the cross-entropy of the event-presence module on the support.
    pub ident: Option<Tensor>,
    /// `L_dist`: the transport cost between queries and support.
    pub dist: Option<Tensor>,
    /// `L_cross`: the transport cost between the episode and unlabelled target words.
    pub cross: Option<Tensor>,
    /// How many transport problems ran out of iterations.
    pub unconverged: usize,
}

/// The cross-entropy of `logits` against one-hot `truth`, both `[episodes, items, classes]`.
fn cross_entropy(logits: &Tensor, truth: &Tensor) -> Result<Tensor> {
    Ok(((log_softmax(logits, D::Minus1)? * truth)?.sum_all()? / -(logits.dim(0)? as f64))?)
}

/// Section 3.2.2. A sigmoid's cross-entropy is that of a softmax whose other logit is zero.
fn ident(episodes: &Episodes, logits: &Tensor) -> Result<Tensor> {
    let none = episodes.membership.narrow(2, 0, 1)?;
    cross_entropy(
        &Tensor::stack(&[&logits.zeros_like()?, logits], 2)?,
        &Tensor::cat(&[&none, &(1.0 - &none)?], 2)?,
    )
}

/// Section 3.3. Taken from the plan, so that it shares the head's backward solve.
fn dist(episodes: &Episodes) -> Result<Tensor> {
    Ok(((episodes.plan()? * episodes.distances()?)?.sum_all()? / episodes.support.dim(0)? as f64)?)
}

impl Losses {
    /// `total`, `class`, and each of the others that is on, by name.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, &Tensor)> {
        let optional = [("ident", &self.ident), ("dist", &self.dist), ("cross", &self.cross)];
        let present = optional.into_iter().filter_map(|(name, loss)| Some((name, loss.as_ref()?)));
        [("total", &self.total), ("class", &self.class)].into_iter().chain(present)
    }

    /// `answers` are the queries' labels, and `targets` the projected target words.
    pub(crate) fn new(
        config: &ModelConfig,
        head: &dyn Head,
        episodes: &Episodes,
        answers: &Tensor,
        targets: Option<Tensor>,
    ) -> Result<Self> {
        let truth = one_hot("answers", answers, &episodes.queries, episodes.membership.dim(2)?)?;
        let class =
            cross_entropy(&episodes.check_logits(head.training_logits(episodes)?)?, &truth)?;
        let ident =
            episodes.presence_logits()?.map(|[logits, _]| ident(episodes, logits)).transpose()?;
        let dist = (config.losses.dist > 0.0).then(|| dist(episodes)).transpose()?;

        let mut cross = None;
        if config.losses.cross > 0.0 {
            // Section 3.4: both marginals are uniform.
            let (targets, source) = (targets.ok_or(Error::NoTargets)?, episodes.items()?);
            let problem = Problem::new(&pairwise(&source, &targets, Metric::Euclidean)?)?;
            let solution = episodes.solve(&config.transport.balanced(), &problem)?;
            cross = Some(solution.transport_cost()?.mean_all()?);
        }

        let mut total = class.clone();
        for (loss, weight) in [
            (&ident, config.losses.ident),
            (&dist, config.losses.dist),
            (&cross, config.losses.cross),
        ] {
            if let Some(loss) = loss {
                total = (total + (loss * weight)?)?;
            }
        }
        Ok(Self { total, class, ident, dist, cross, unconverged: episodes.unconverged.get() })
    }
}
