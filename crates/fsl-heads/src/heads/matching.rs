use candle_core::Tensor;
use ot_sinkhorn::{Metric, pairwise};
use train_kit::Product;

use crate::{Episodes, Head, Result};

/// Matching networks (Vinyals et al., 2016), without the full-context embeddings.
///
/// A query attends to the support by the softmax of their cosines, and a class's probability is the
/// attention on its members.
#[derive(Clone, Copy, Debug)]
pub struct Matching;

impl Head for Matching {
    fn is_transductive(&self) -> bool {
        false
    }

    fn logits(&self, episodes: &Episodes) -> Result<Tensor> {
        // Cosine distances lie between 0 and 2, so their exponentials need no shift.
        let attention =
            pairwise(&episodes.queries, &episodes.support, Metric::Cosine)?.neg()?.exp()?;
        Ok(attention.times(&episodes.membership)?.log()?)
    }
}
