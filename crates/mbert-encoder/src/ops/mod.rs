//! The four operations that a transformer layer is made of, and their two implementations.
//!
//! They work on *rows*: the vectors of several sequences' pieces, one after another, with no padding.

mod attention;
mod candle;
mod linear;
mod native;
mod norm;
mod padding;

use candle_core::Tensor;
use candle_core::backprop::GradStore;
use train_kit::{dropout_mask, generator};

pub use self::candle::Candle;
pub use self::linear::Linear;
pub use self::native::Native;
pub use self::norm::normalize;
use crate::Result;
pub use train_kit::buffers::Pool;

/// A weight and a bias.
#[derive(Clone)]
pub struct Affine {
    pub weight: Tensor,
    pub bias: Tensor,
}

/// What a linear layer's input goes through first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Before {
    Nothing,
    Gelu,
}

/// What the ops of one batch share.
#[derive(Clone)]
pub struct Pass {
    /// Of the sequences.
    pub lengths: Vec<usize>,
    pub width: usize,
    pub heads: usize,
    pub norm_epsilon: f32,
    /// Present in training.
    pub dropout: Option<Dropout>,
}

/// Dropout whose masks follow from their place, so that they are drawn again and never stored.
#[derive(Clone, Copy)]
pub struct Dropout {
    pub seed: u64,
    pub batch: usize,
    pub hidden: f64,
    pub attention: f64,
}

/// The rows that share one mask of the hidden dropout, and one thread.
const CHUNK_ROWS: usize = 32;

impl Pass {
    /// The mask of chunk `part` of the rows at the `site`th op with dropout.
    fn hidden_mask(&self, site: usize, part: usize, len: usize) -> Result<Option<Vec<f32>>> {
        self.dropout.map(|dropout| dropout.mask(dropout.hidden, site, part, len)).transpose()
    }

    /// The mask `[heads, len, len]` of one sequence's attention.
    fn attention_mask(&self, site: usize, sequence: usize) -> Result<Option<Vec<f32>>> {
        let len = self.heads * self.lengths[sequence].pow(2);
        self.dropout.map(|dropout| dropout.mask(dropout.attention, site, sequence, len)).transpose()
    }
}

impl Dropout {
    fn mask(self, probability: f64, site: usize, part: usize, len: usize) -> Result<Vec<f32>> {
        Ok(dropout_mask(
            len,
            probability,
            &mut generator(self.seed, &format!("{} {site}", self.batch), part as u64),
        )?)
    }
}

/// Adds the gradients of the weights to a store, given the gradient to the output.
pub type Backward<'a> = Box<dyn FnOnce(&[f32], &mut GradStore) -> Result<()> + 'a>;

/// `site` numbers the ops with dropout.
pub trait Ops<'a> {
    type Rows: Clone;

    fn input(&mut self, values: &[f32]) -> Result<Self::Rows>;
    fn linear(&mut self, layer: &Linear, before: Before, input: Self::Rows) -> Result<Self::Rows>;
    /// Self-attention within each sequence. A row of `qkv` is a query, a key and a value.
    fn attend(&mut self, qkv: Self::Rows, site: usize) -> Result<Self::Rows>;
    /// The layer norm of `residual + dropout(branch)`.
    fn add_norm(
        &mut self,
        norm: &Affine,
        branch: Self::Rows,
        residual: Self::Rows,
        site: usize,
    ) -> Result<Self::Rows>;
    fn select(&mut self, input: Self::Rows, wanted: &[usize]) -> Result<Self::Rows>;
    fn finish(self, output: Self::Rows) -> Result<(Vec<f32>, Backward<'a>)>;
}

/// `values[i] *= factors[i]`, if there are factors.
fn scale(values: &mut [f32], factors: Option<&[f32]>) {
    values.iter_mut().zip(factors.unwrap_or_default()).for_each(|(value, factor)| *value *= factor);
}

/// `sums[i] += values[i]`.
fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}
