//! The detector, on a tiny generated encoder and, in the ignored tests, on the real ones.

mod common;
mod learning;
mod real_models;
mod render;
mod storage;
mod tiny_model;
