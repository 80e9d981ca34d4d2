#![doc = include_str!("../README.md")]

mod checkpoint;
mod config;
mod episodes;
mod error;
pub mod heads;
mod losses;
mod model;
mod presence;

pub use config::{HeadKind, LossWeights, ModelConfig, Pooling, Projection, Transport};
pub use episodes::{Batch, Episodes};
pub use error::{Error, Result};
pub use heads::{CustomHead, Head};
pub use losses::Losses;
pub use model::{Model, Prediction};
