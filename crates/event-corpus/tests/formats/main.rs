//! The readers of other formats.

mod annotation_tools;
mod common;
mod conll;
mod export;
#[cfg(feature = "fetch")]
mod fetch;
mod files;
mod ldc;
mod limits;
mod random;
mod real;
mod records;
mod standoff;
mod streams;
mod tables;
mod unannotated;
