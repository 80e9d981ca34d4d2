#![doc = include_str!("../README.md")]

mod error;
pub mod lessons;
pub mod math;
mod names;
mod space;
mod wording;

pub use error::{Error, Result};
pub use names::{Name, Term};
pub use space::{LABSE_LAYER, Space};
pub use wording::{Wording, levels};
