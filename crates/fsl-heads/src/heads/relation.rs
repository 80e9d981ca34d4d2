use candle_core::Tensor;
use train_kit::{Activation, Dense, Parameters, Product};

use crate::{Episodes, Head, Result};

/// Relation networks (Sung et al., 2018).
///
/// A network with one hidden layer scores a query beside the mean of a class's support. As in OTED's
/// baseline, the scores are trained by cross-entropy and not by squared error.
#[derive(Clone, Debug)]
pub struct Relation {
    /// The hidden layer over the joined pair, as two halves, so that each runs once for a vector and
    /// not once for a pair.
    query: Dense,
    class: Dense,
    output: Dense,
}

impl Relation {
    /// Adds its layers to `parameters`.
    pub fn new(parameters: &mut Parameters, width: usize) -> Result<Self> {
        let mut dense = |name, outputs| parameters.dense(name, width, outputs, Activation::None);
        Ok(Self {
            query: dense("relation.query", width)?,
            class: dense("relation.class", width)?,
            output: dense("relation.output", 1)?,
        })
    }
}

impl Head for Relation {
    fn is_transductive(&self) -> bool {
        false
    }

    fn logits(&self, episodes: &Episodes) -> Result<Tensor> {
        let pass = episodes.pass;
        let queries = self.query.forward_in(&episodes.queries, pass)?;
        let classes = self.class.forward_in(&episodes.prototypes()?, pass)?;
        // One class at a time, so that no tensor is larger than the queries. Their rows are repeated
        // by a product, since candle's backward pass of a broadcast is much slower.
        let ones = queries.narrow(2, 0, 1)?.ones_like()?;
        let score = |class: usize| {
            let repeated = ones.times(&classes.narrow(1, class, 1)?.contiguous()?)?;
            self.output.forward_in(&(&queries + repeated)?.relu()?, pass)
        };
        let scores: Vec<Tensor> =
            (0..classes.dim(1)?).map(score).collect::<candle_core::Result<_>>()?;
        Ok(Tensor::cat(&scores, 2)?.contiguous()?)
    }
}
