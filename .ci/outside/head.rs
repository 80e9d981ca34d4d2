//! A head of the user's own.

use candle_core::Tensor;
use fsl_heads::{CustomHead, Episodes, Head, Result};
use train_kit::{Activation, Dense};

/// Scores a class by minus the squared distance to its prototype, after a learned linear map.
#[derive(Debug)]
struct LearnedMetric {
    map: Dense,
}

impl Head for LearnedMetric {
    fn is_transductive(&self) -> bool {
        false
    }

    fn logits(&self, episodes: &Episodes) -> Result<Tensor> {
        let queries = self.map.forward_in(&episodes.queries, episodes.pass)?;
        let prototypes = self.map.forward_in(&episodes.prototypes()?, episodes.pass)?;
        let differences = queries.unsqueeze(2)?.broadcast_sub(&prototypes.unsqueeze(1)?)?;
        Ok(differences.sqr()?.sum(3)?.neg()?)
    }
}

/// Returns the head, with a map to `dimension` values.
pub fn build_head(dimension: usize) -> CustomHead {
    CustomHead::new(format!("learned-metric-{dimension}"), move |parameters, config| {
        let map = parameters.dense("metric", config.width, dimension, Activation::None)?;
        Ok(LearnedMetric { map })
    })
}
