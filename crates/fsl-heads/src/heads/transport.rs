use candle_core::Tensor;
use train_kit::Product;

use crate::{Episodes, Head, Pooling, Result};

/// Keeps the logarithm finite where a class gets none of a query's mass.
pub(super) const LEAST_MASS: f64 = 1e-12;

/// OTED's classifier (Guzman-Nateras et al., 2023, section 3.2.2).
///
/// The queries are transported onto the support, and a query's score for a class is the mass that it
/// sends to that class's members.
///
/// It is transductive. With exact marginals every class receives its share of the queries, which
/// assumes balanced episodes; [`Transport::relax`](crate::Transport::relax) loosens this. Fewer
/// queries than classes cannot be balanced, so each then goes to the support that is nearest to it.
#[derive(Clone, Copy, Debug)]
pub struct TransportHead {
    /// How the masses become probabilities.
    pub pooling: Pooling,
}

impl Head for TransportHead {
    fn is_transductive(&self) -> bool {
        true
    }

    fn logits(&self, episodes: &Episodes) -> Result<Tensor> {
        let mass = episodes.plan()?.times(&episodes.membership)?;
        Ok(match self.pooling {
            Pooling::Softmax => mass,
            Pooling::Normalize => (mass + LEAST_MASS)?.log()?,
        })
    }
}
