#![doc = include_str!("../README.md")]

mod adamw;
pub mod buffers;
mod checkpoint;
mod dense;
mod error;
mod fused;
pub mod host;
pub mod int16;
mod parameters;
mod pass;
mod precision;
mod product;
mod random;
mod simd;

pub use adamw::{AdamW, warm_up};
pub use checkpoint::{Checkpoint, EncoderId, Format};
pub use dense::{Activation, Dense};
pub use error::{Error, Result};
pub use parameters::Parameters;
pub use pass::{Pass, SERIAL_VALUES};
pub use precision::Precision;
pub use product::Product;
pub use random::{Generator, drop_values, dropout, dropout_mask, generator};
