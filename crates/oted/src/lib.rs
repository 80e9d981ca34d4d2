#![doc = include_str!("../README.md")]

mod benchmark;
mod cache;
mod challenge;
mod config;
mod data;
mod error;
mod evaluate;
mod folder;
mod gradients;
mod learner;
mod metrics;
mod parts;
mod preset;
mod progress;
mod report;
mod run;
mod seeds;
mod statistics;
mod study;
mod train;
mod vectors;

pub use cache::default_cache;
pub use challenge::Challenge;
pub use config::{Config, Schedule};
pub use data::{Data, SplitSummary};
pub use error::{Error, Result};
pub use metrics::{Epoch, Evaluation, Metrics, SeedRun, Summary};
pub use preset::Preset;
pub use progress::Progress;
pub use run::{Outcome, Run};
pub use study::Study;
