use candle_core::Tensor;
use ot_sinkhorn::{Metric, pairwise};

use crate::{Episodes, Head, Result};

/// Prototypical networks (Snell et al., 2017).
///
/// A class is the mean of its support, and a query's score is minus its squared distance from that.
#[derive(Clone, Copy, Debug)]
pub struct Prototypical;

impl Head for Prototypical {
    fn is_transductive(&self) -> bool {
        false
    }

    fn logits(&self, episodes: &Episodes) -> Result<Tensor> {
        Ok(pairwise(&episodes.queries, &episodes.prototypes()?, Metric::SquaredEuclidean)?.neg()?)
    }
}
