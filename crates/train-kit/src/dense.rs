//! A linear layer with its activation.

use candle_core::{DType, Result, Tensor};

use crate::Pass;
use crate::fused::Fused;
use crate::int16::MAX_INPUTS;

/// What follows a [`Dense`] layer's product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// Nothing.
    None,
    /// `max(x, 0)`.
    Relu,
    /// The hyperbolic tangent.
    Tanh,
}

/// `activation(x · weightᵀ + bias)`. Unlike candle's own ops, it computes no gradient to an input
/// that needs none, which for a first layer is a third of the work.
#[derive(Clone, Debug)]
pub struct Dense {
    /// `[outputs, inputs]`
    pub weight: Tensor,
    /// `[outputs]`
    pub bias: Tensor,
    /// Applied last.
    pub activation: Activation,
}

impl Dense {
    /// Its tensors for a checkpoint, as `name.weight` and `name.bias`.
    pub fn tensors(&self, name: &str) -> [(String, Tensor); 2] {
        [("weight", &self.weight), ("bias", &self.bias)]
            .map(|(part, tensor)| (format!("{name}.{part}"), tensor.clone()))
    }

    /// The same layer, with no gradients.
    #[must_use]
    pub fn detach(&self) -> Self {
        Self { weight: self.weight.detach(), bias: self.bias.detach(), ..*self }
    }

    /// Maps `[..., inputs]` to `[..., outputs]`.
    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.forward_in(input, &Pass::default())
    }

    /// Like [`Self::forward`], as a part of `pass`. That concerns `f32` tensors on the CPU.
    pub fn forward_in(&self, input: &Tensor, pass: &Pass) -> Result<Tensor> {
        let (outputs, inputs) = self.weight.dims2()?;
        let leading = match input.dims() {
            [leading @ .., last] if *last == inputs && self.bias.dims() == [outputs] => leading,
            _ => {
                return Err(candle_core::Error::ShapeMismatchBinaryOp {
                    lhs: input.shape().clone(),
                    rhs: self.weight.shape().clone(),
                    op: "dense",
                });
            }
        };
        let rows = leading.iter().product::<usize>();
        if input.device().is_cpu() && input.dtype() == DType::F32 && rows * inputs * outputs > 0 {
            let large = [inputs, outputs].iter().all(|size| (16..=MAX_INPUTS).contains(size));
            let (sizes, packed) =
                ([rows, inputs, outputs], pass.packed(&self.weight).filter(|_| large));
            let op = Fused { activation: self.activation, sizes, pass: pass.clone(), packed };
            return input.contiguous()?.apply_op3(
                &self.weight.contiguous()?,
                &self.bias.contiguous()?,
                op,
            );
        }
        let linear = input.reshape((rows, inputs))?.matmul(&self.weight.t()?)?;
        let linear = linear.broadcast_add(&self.bias)?.reshape([leading, &[outputs]].concat())?;
        match self.activation {
            Activation::None => Ok(linear),
            Activation::Relu => linear.relu(),
            Activation::Tanh => linear.tanh(),
        }
    }
}
