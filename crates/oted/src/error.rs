//! What can stop a run.

use std::path::{Path, PathBuf};

use event_corpus::escape_controls;

/// The result of this crate's fallible calls.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a run did not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    #[error("{name} must be {expected}, found {value}")]
    InvalidSetting { name: &'static str, expected: &'static str, value: String },
    #[error("{}: {cause}", escape_controls(.corpus))]
    Corpus { corpus: String, cause: Box<dyn std::error::Error + Send + Sync> },
    #[error("two test corpora are named `{}`; rename one of the files", escape_controls(.name))]
    DuplicateName { name: String },
    #[error("{} holds a run with other settings or data; choose another folder, or overwrite it", .folder.display())]
    OtherRun { folder: PathBuf },
    #[error(
        "{} holds the results of the seeds {seeds:?}, which this run would replace; include those seeds, choose another output directory, or overwrite it",
        .directory.display()
    )]
    OtherSeeds { directory: PathBuf, seeds: Vec<u64> },
    #[error("{} was not written by a run, and would be replaced; choose another output directory", .path.display())]
    ForeignFile { path: PathBuf },
    #[error("the output directory {} is within the input {}; choose one outside it", .directory.display(), .input.display())]
    InsideInput { directory: PathBuf, input: PathBuf },
    #[error("{} is not the directory of a finished training run: metrics.json: {cause}", .directory.display())]
    NoFinishedRun { directory: PathBuf, cause: std::io::Error },
    #[error(
        "`{name}` is {stored} in the trained run, and an evaluation cannot change it to {given}"
    )]
    TrainingSetting { name: String, stored: String, given: String },
    #[error("the trained run has no seed {seed}; its seeds are {trained_seeds:?}")]
    UnknownSeed { seed: u64, trained_seeds: Vec<u64> },
    #[error(
        "each split needs `ways` ({ways}) types with {mention_count} mentions; the corpus has {usable_count}, and the {split} split gets {type_count}"
    )]
    TooFewTypes {
        split: &'static str,
        type_count: usize,
        usable_count: usize,
        mention_count: usize,
        ways: usize,
    },
    #[error("another process is running in {}", .folder.display())]
    Busy { folder: PathBuf },
    #[error("{}: {cause}", .path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("the run was stopped; the same call continues it")]
    Stopped,
    #[error(transparent)]
    Output(#[from] file_kit::OutputError),
    #[error(transparent)]
    Episodes(#[from] fsl_episodes::Error),
    #[error(transparent)]
    Encoder(#[from] mbert_encoder::Error),
    #[error(transparent)]
    Model(#[from] fsl_heads::Error),
    #[error(transparent)]
    Training(#[from] train_kit::Error),
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}

impl Error {
    /// For `map_err`: blames the corpus `name`.
    pub(crate) fn corpus<E: std::error::Error + Send + Sync + 'static>(
        name: &str,
    ) -> impl Fn(E) -> Self {
        move |cause| Self::Corpus { corpus: name.to_owned(), cause: cause.into() }
    }

    /// For `map_err`: blames the file at `path`.
    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    pub(crate) fn require(
        holds: bool,
        name: &'static str,
        expected: &'static str,
        value: impl std::fmt::Debug,
    ) -> Result<()> {
        if holds {
            Ok(())
        } else {
            Err(Self::InvalidSetting { name, expected, value: format!("{value:?}") })
        }
    }
}
