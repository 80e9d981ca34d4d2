//! The encoder, on a generated model and, in the ignored tests, on real ones.

mod common;
#[cfg(feature = "hub")]
mod hub;
#[cfg(feature = "hub")]
mod mock_hub;
#[cfg(feature = "hub")]
mod real_models;
mod tiny_model;
mod tuning;
