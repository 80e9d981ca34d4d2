#![doc = include_str!("../README.md")]

mod candidates;
mod error;
mod harder;
mod list;
mod pool;
mod unlabeled;

pub use candidates::{Candidates, Mention, SeveralTypes};
pub use error::{Error, Result};
pub use list::EpisodeList;
pub use pool::{Class, Episode, Example, Pool, Shape};
pub use unlabeled::Unlabeled;
