//! The pipeline, from graphs to events.

mod common;
mod extraction;
mod inputs;
mod maxent;
mod real_model;
mod roles;
mod thesis;
mod vectors;
