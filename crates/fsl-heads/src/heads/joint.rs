use candle_core::{D, Tensor};
use candle_nn::ops::{log_softmax, sigmoid};
use ot_sinkhorn::{Epsilon, Problem, Sinkhorn};
use train_kit::Product;

use super::ridge::{self, Ridge, SCALE};
use super::transport::LEAST_MASS;
use crate::{Episodes, Head, Result};

/// How often the queries' labels are fitted anew.
const ROUNDS: usize = 3;
/// Balancing has even odds where it costs this share of the logarithm of the number of ways to divide
/// the queries among the classes: 7 nats for 30 queries and 6 classes.
const TRUST: f64 = 0.55;
/// The nats that change those odds by a factor of e.
const SOFTNESS: f64 = 2.0;

/// [`Ridge`], with an episode's queries labelled together. It trains as `Ridge` does.
///
/// In each round, a query is predicted from the support and from the other queries with their present
/// labels. Optimal transport then finds the nearest labels that fill the classes in the support's
/// proportions. They are believed only as far as they are near: on a skewed episode, or for a lone
/// query, they are far and are ignored.
#[derive(Clone, Copy, Debug)]
pub struct JointRidge;

impl Head for JointRidge {
    fn is_transductive(&self) -> bool {
        true
    }

    fn logits(&self, episodes: &Episodes) -> Result<Tensor> {
        let (kernel, known) = (ridge::kernel(episodes)?.detach(), &episodes.membership);
        let (shots, queries) = (known.dim(1)?, episodes.queries.dim(1)?);
        // With `A` the inverse, item `i` is predicted from all others by `y[i] - (A y)[i] / A[i, i]`.
        let eye = ridge::identity(&kernel)?.narrow(0, shots, queries)?;
        let rows = ridge::penalised_inverse(&kernel)?.narrow(1, shots, queries)?;
        let diagonal = rows.broadcast_mul(&eye)?.sum_keepdim(D::Minus1)?;
        let from_others = (eye.broadcast_sub(&rows.broadcast_div(&diagonal)?)? * SCALE)?;

        let mut labels = labels_for(episodes, &ridge::logits(&kernel, known)?)?;
        for _ in 0..ROUNDS {
            let all = Tensor::cat(&[known, &labels], 1)?.contiguous()?;
            labels = labels_for(episodes, &from_others.times(&all)?)?;
        }
        Ok((labels + LEAST_MASS)?.log()?)
    }

    fn training_logits(&self, episodes: &Episodes) -> Result<Tensor> {
        Ridge.logits(episodes)
    }
}

/// The distributions of `logits`, mixed with the nearest ones in the support's proportions.
fn labels_for(episodes: &Episodes, logits: &Tensor) -> Result<Tensor> {
    let (free, (_, queries, classes)) = (log_softmax(logits, D::Minus1)?, logits.dims3()?);
    let even = Tensor::ones(queries, logits.dtype(), logits.device())?;
    let totals = (episodes.membership.mean(1)? * queries as f64)?;
    let problem = Problem::new(&free.neg()?)?.weights(&even, &totals)?;
    let balanced = episodes.solve(&Sinkhorn::new(Epsilon::Absolute(1.0)), &problem)?.plan()?;

    let nats = (((&balanced + LEAST_MASS)?.log()? - &free)? * &balanced)?.sum_keepdim((1, 2))?;
    let divisions: f64 = (1..classes).map(|k| ((queries + k) as f64 / k as f64).ln()).sum();
    let belief = sigmoid(&((TRUST * divisions - nats)? / SOFTNESS)?)?;
    let free = free.exp()?;
    Ok(((balanced - &free)?.broadcast_mul(&belief)? + free)?.relu()?)
}
