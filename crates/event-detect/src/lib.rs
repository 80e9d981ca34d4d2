#![doc = include_str!("../README.md")]

mod adaptation;
#[cfg(feature = "arguments")]
mod arguments;
pub mod benchmark;
mod detector;
mod error;
mod model;
mod network;
mod passage;
mod pretraining;
mod reader;
pub mod render;
mod report;
mod search;
mod segmentation;
mod store;
mod stream;
mod support;
mod surface;
mod triggers;
mod type_lookup;
mod weights;

pub use adaptation::{
    LearningOptions, LearningSummary, MAX_LABELED_BYTES, OperatingPoint, PrecisionSearch,
    Validation,
};
pub use detector::{DEFAULT_THRESHOLD, Detector};
pub use error::{Error, Result};
pub use event_corpus::types::{Example, TypeSpec};
pub use event_corpus::{ByteSpan, Detection, Document, Event, Ranked};
pub use mbert_encoder::{Backend, Device, LABSE, Layer, MINILM, ModelFiles, Precision};
pub use model::{Model, Options};
pub use report::Report;
pub use stream::Triggers;
#[cfg(feature = "arguments")]
pub use zeroshot_ee::roles::RoleFinder;
