#![doc = include_str!("../README.md")]
#![doc = include_str!("../speed.svg")]

mod cpu;
mod error;
#[doc(hidden)]
pub mod gpu;
mod options;
mod policy;
mod real;
mod scale;
pub mod slices;
mod tensor;

pub use error::{Error, Result};
pub use options::{Epsilon, Marginal, Metric, Report, Sinkhorn};
pub use real::Real;
pub use tensor::{Divergence, Gradients, Problem, Solution, pairwise};
