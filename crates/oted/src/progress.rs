//! What a run tells its caller on the way.

use std::ops::ControlFlow;
use std::path::Path;

use crate::{Epoch, Error, Result, SplitSummary};

/// A step of a run. The callback that receives it can stop the run by returning `Break`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants' docs explain the fields")]
pub enum Progress<'a> {
    /// What a corpus holds. All are reported before anything is encoded.
    Split(&'a SplitSummary),
    /// There is no unlabelled text, so `L_cross` is switched off.
    NoUnlabeled,
    /// A test corpus cannot supply the harder episodes whose scores would have this `name`.
    Skipped { name: &'a str, cause: &'a fsl_episodes::Error },
    /// A [`Study`](crate::Study) starts the run `name`, after `done` of its `total`.
    Setting { name: &'a str, done: usize, total: usize },
    /// The output directory holds a run that an earlier release sampled by other rules. It continues
    /// by those rules.
    EarlierSampler,
    /// The folder that the run writes to.
    Folder(&'a Path),
    /// `done` of the `total` texts of a corpus have their vectors.
    Encoding { corpus: &'a str, done: usize, total: usize },
    /// A seed continues from its saved state, after `epochs` epochs.
    Resumed { seed: u64, epochs: usize },
    /// `done` of a seed's `total` steps are taken, and the last had this `loss`.
    Step { seed: u64, done: u64, total: u64, loss: f64 },
    /// An epoch was scored and saved.
    Epoch { seed: u64, epoch: &'a Epoch },
}

pub(crate) struct Reporter<'a>(pub &'a mut dyn FnMut(Progress) -> ControlFlow<()>);

impl Reporter<'_> {
    pub fn send(&mut self, progress: Progress) -> Result<()> {
        self.0(progress).continue_value().ok_or(Error::Stopped)
    }
}
