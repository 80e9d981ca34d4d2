//! Learning from a user's labeled documents.

mod adapter;
mod calibration;
mod cross_validation;
mod learning;
mod span_network;
mod spans;
mod validation;

pub use self::adapter::{Adapter, AdapterInfo};
pub use self::learning::{LearningOptions, LearningSummary, MAX_LABELED_BYTES};
pub use self::validation::{OperatingPoint, PrecisionSearch, Validation};
