//! The settings of a model. They are stored in its checkpoint.

use ot_sinkhorn::{Epsilon, Marginal, Sinkhorn};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Which classifier follows the projection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HeadKind {
    /// [`Matching`](crate::heads::Matching).
    Matching,
    /// [`Prototypical`](crate::heads::Prototypical).
    Prototypical,
    /// [`Relation`](crate::heads::Relation).
    Relation,
    /// [`TransportHead`](crate::heads::TransportHead).
    Transport,
    /// [`Ridge`](crate::heads::Ridge).
    Ridge,
    /// [`JointRidge`](crate::heads::JointRidge).
    JointRidge,
    /// A [`CustomHead`](crate::CustomHead).
    Custom,
}

/// The layer between the encoder and the head.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Projection {
    /// The paper's: random weights, and `tanh`.
    #[default]
    Tanh,
    /// A square linear layer that starts as the identity, and so loses nothing of the encoder.
    Identity,
}

/// How the transport head turns a query's mass for each class into probabilities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pooling {
    /// The paper's softmax. The masses sum to about one over the number of queries, so the result
    /// is almost uniform.
    Softmax,
    /// The masses over their sum.
    Normalize,
}

/// How sets of vectors are transported onto each other, in the head and in the losses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transport {
    /// The weight of the entropy.
    pub epsilon: f64,
    /// Whether `epsilon` and `relax` are multiples of each episode's mean distance.
    pub relative: bool,
    /// `None` makes the queries fill every class in the proportions of the support, unless there are
    /// fewer queries than classes. With a value, they may depart from those proportions at that
    /// price: the smaller, the freer.
    pub relax: Option<f64>,
    /// The L1 marginal error at which a solve stops.
    pub tolerance: f64,
    /// Used by the transport head only.
    pub pooling: Pooling,
}

impl Default for Transport {
    fn default() -> Self {
        Self {
            epsilon: 0.05,
            relative: true,
            relax: None,
            tolerance: 1e-4,
            pooling: Pooling::Normalize,
        }
    }
}

impl Transport {
    /// The solver with exact marginals.
    pub(crate) fn balanced(&self) -> Sinkhorn {
        let epsilon = if self.relative {
            Epsilon::Relative(self.epsilon)
        } else {
            Epsilon::Absolute(self.epsilon)
        };
        Sinkhorn::new(epsilon).tolerance(self.tolerance)
    }

    /// The solver from the queries, as rows, to the support. Too few queries to fill every class
    /// leave the support's marginal free: an exact one would spread each query over several classes
    /// regardless of its vector.
    pub(crate) fn aligner(&self, can_fill_classes: bool) -> Sinkhorn {
        let support_marginal = match self.relax {
            Some(rho) => Marginal::Relaxed(rho),
            None if can_fill_classes => Marginal::Exact,
            None => Marginal::Free,
        };
        self.balanced().marginals(Marginal::Exact, support_marginal)
    }
}

/// The weights of the losses beside `L_class`. Zero removes a loss.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LossWeights {
    /// Of `L_ident`. Without it there is no event-presence module, and marginals are uniform.
    pub ident: f64,
    /// Of `L_dist`.
    pub dist: f64,
    /// Of `L_cross`.
    pub cross: f64,
}

impl LossWeights {
    /// The paper's.
    pub const OTED: Self = Self { ident: 0.1, dist: 0.01, cross: 0.01 };
    /// `L_class` alone.
    pub const NONE: Self = Self { ident: 0.0, dist: 0.0, cross: 0.0 };
}

/// Everything that defines a [`Model`](crate::Model) but its weights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelConfig {
    /// The length of the encoder's vectors.
    pub input: usize,
    /// The length of the projected vectors, and of all hidden layers.
    pub width: usize,
    /// The layer that makes them.
    #[serde(default)]
    pub projection: Projection,
    /// The classifier.
    pub head: HeadKind,
    /// The losses that are attached to it.
    pub losses: LossWeights,
    /// The settings of optimal transport.
    pub transport: Transport,
}

impl ModelConfig {
    /// The paper's sizes: OTED's losses for the transport head, and none for a baseline.
    pub fn new(input: usize, head: HeadKind) -> Self {
        let losses =
            if head == HeadKind::Transport { LossWeights::OTED } else { LossWeights::NONE };
        Self {
            input,
            width: 512,
            projection: Projection::Tanh,
            head,
            losses,
            transport: Transport::default(),
        }
    }

    /// Checks every setting.
    pub fn validate(&self) -> Result<()> {
        let invalid = |name, expected, value| Err(Error::InvalidSetting { name, expected, value });
        for (name, size) in [("the input width", self.input), ("the width", self.width)] {
            if !(1..=16_384).contains(&size) {
                return invalid(name, "from 1 to 16384", size as f64);
            }
        }
        if self.projection == Projection::Identity && self.width != self.input {
            let name = "the width of a projection that starts as the identity";
            return invalid(name, "the encoder's", self.width as f64);
        }
        let LossWeights { ident, dist, cross } = self.losses;
        let relax = self.transport.relax.unwrap_or(0.0);
        for (name, value) in [
            ("the weight of L_ident", ident),
            ("the weight of L_dist", dist),
            ("the weight of L_cross", cross),
            ("relax", relax),
        ] {
            if !(0.0..f64::INFINITY).contains(&value) {
                return invalid(name, "finite, and 0 or more", value);
            }
        }
        Ok(self.transport.aligner(true).validate()?)
    }
}
