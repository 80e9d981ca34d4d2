//! The GPU back end. All that the host does is written once, here, against a [`Launcher`]; CUDA and
//! Metal each add only that. The kernels are in `kernels/`.
//!
//! What is public here serves the tests, which run the kernels on an emulator, and is not stable.

#![allow(missing_docs, reason = "no part of the documented interface")]

mod barycenter;
#[cfg(feature = "cuda")]
mod cuda;
mod geometry;
mod launch;
mod layout;
#[cfg(feature = "metal")]
mod metal;
mod points;
mod solve;
mod source;

pub(crate) use self::barycenter::barycenter;
pub use self::geometry::{Limits, Path};
pub(crate) use self::launch::Gpu;
pub use self::launch::{Input, Launch, Launcher, launcher, with_launcher};
pub use self::layout::Packed;
pub(crate) use self::layout::{Header, Task};
pub(crate) use self::points::Clouds;
pub(crate) use self::solve::{Problem, Solved};
pub use self::source::{Dialect, Program, source};
