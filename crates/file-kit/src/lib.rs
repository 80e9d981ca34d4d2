#![doc = include_str!("../README.md")]

#[cfg(feature = "download")]
pub mod download;
mod guard;
mod output;

pub use guard::{OutputError, Replace, check_output};
pub use output::{OutputFile, write_file};
