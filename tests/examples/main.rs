//! The examples as a user runs them, on a tiny generated model.

mod common;
mod convert;
mod detect;
mod encoder;
mod learning;
#[cfg(target_os = "linux")]
mod limits;
mod oted;
mod sinkhorn;
mod zeroshot;
