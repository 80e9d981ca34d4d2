#![doc = include_str!("../README.md")]

mod bert;
mod config;
mod device;
mod encoder;
mod error;
mod files;
#[cfg(feature = "hub")]
mod hub;
mod ops;
mod options;
mod pieces;
mod plan;
pub mod tiny;
mod tuner;
mod weights;
mod windows;

pub use candle_core::Device;
pub use config::Layer;
pub use device::DeviceChoice;
pub use encoder::{Encoded, Encoder};
pub use error::{Error, Result};
pub use files::{ModelFiles, hub_name};
#[cfg(feature = "hub")]
pub use hub::{Download, Hub};
pub use options::{Backend, Options};
pub use pieces::{ARABIC_MARKS, MAX_TEXT_BYTES, Piece};
pub use plan::Spans;
pub use train_kit::Precision;
pub use tuner::{Tuner, Tuning};

/// The hub's name for multilingual BERT (Devlin et al., 2019).
pub const MBERT: &str = "google-bert/bert-base-multilingual-cased";

/// The hub's name for LaBSE (Feng et al., 2022), whose vectors tell event types apart much better.
pub const LABSE: &str = "sentence-transformers/LaBSE";

/// The hub's name for multilingual MiniLM (Reimers and Gurevych, 2020), a quarter of their arithmetic.
pub const MINILM: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// Raised whenever the same model and text would give other vectors. Caches include it in their keys.
pub const ENCODING_VERSION: u32 = 1;
