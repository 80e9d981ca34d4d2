//! The classifiers.

mod custom;
mod joint;
mod matching;
mod prototypical;
mod relation;
mod ridge;
mod transport;

use candle_core::Tensor;

pub use self::custom::CustomHead;
pub use self::joint::JointRidge;
pub use self::matching::Matching;
pub use self::prototypical::Prototypical;
pub use self::relation::Relation;
pub use self::ridge::Ridge;
pub use self::transport::TransportHead;
use crate::{Episodes, Result};

/// A few-shot classifier over projected vectors. [`CustomHead`] plugs an implementation from another
/// crate into a [`Model`](crate::Model).
pub trait Head: std::fmt::Debug + Send + Sync {
    /// Whether a query's result depends on the other queries of its episode.
    fn is_transductive(&self) -> bool;

    /// `[episodes, queries, classes]`: scores whose softmax is the distribution over the classes.
    fn logits(&self, episodes: &Episodes) -> Result<Tensor>;

    /// The scores that `L_class` is taken of.
    fn training_logits(&self, episodes: &Episodes) -> Result<Tensor> {
        self.logits(episodes)
    }
}
