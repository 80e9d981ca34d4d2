//! OTED's event-presence module `F` (section 3.2.2): how likely a candidate is to be a trigger.

use candle_core::{D, Tensor};
use candle_nn::ops::{sigmoid, softmax};
use train_kit::{Activation, Dense, Parameters, Pass};

use crate::Result;

#[derive(Debug)]
pub struct Presence {
    hidden: Dense,
    output: Dense,
}

impl Presence {
    pub fn new(parameters: &mut Parameters, width: usize) -> Result<Self> {
        Ok(Self {
            hidden: parameters.dense("presence.hidden", width, width, Activation::Relu)?,
            output: parameters.dense("presence.output", width, 1, Activation::None)?,
        })
    }

    /// `F` before its sigmoid: `[..., width]` to `[...]`.
    pub fn logits(&self, vectors: &Tensor, pass: &Pass) -> Result<Tensor> {
        Ok(self
            .output
            .forward_in(&self.hidden.forward_in(vectors, pass)?, pass)?
            .squeeze(D::Minus1)?)
    }
}

/// A set's distribution for transport: the softmax of `F` over its members.
pub fn marginal(logits: &Tensor) -> Result<Tensor> {
    Ok(softmax(&sigmoid(logits)?, D::Minus1)?)
}
