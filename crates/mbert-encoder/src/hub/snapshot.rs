//! Completes, verifies and repairs one revision of a model in the cache.

use std::io::ErrorKind;
use std::path::PathBuf;

use file_kit::download;

use super::cache::ModelCache;
use super::remote::{FetchError, Remote};
use super::stamp::{Stamp, read_file_states};
use super::{Download, Hub};
use crate::config::Config;
use crate::files::{CONFIG, MODEL_FILES, WEIGHTS, compute_fingerprint, get_conversion_advice};
use crate::{Error, Result};

/// The model that a caller asked for, and where it comes from.
pub struct SnapshotLoader<'a> {
    pub hub: &'a Hub,
    pub name: &'a str,
    pub cache: ModelCache,
    pub progress: &'a dyn Fn(Download),
}

impl SnapshotLoader<'_> {
    /// Returns the commit of `revision`. It sends a request only if the cache does not know it.
    pub fn resolve_revision(&self, revision: &str) -> Result<String> {
        if let Some(commit) = self.cache.read_commit(revision) {
            return Ok(commit);
        }
        let remote = self.connect(CONFIG, "it is not in the cache")?;
        remote.resolve_revision(revision, CONFIG).map_err(|cause| self.create_error(CONFIG, cause))
    }

    /// Returns the fingerprint of the snapshot of `commit`, after making sure that its files are
    /// present and intact. `expected` is the fingerprint of a pinned commit.
    pub fn prepare_snapshot(&self, commit: &str, expected: Option<&str>) -> Result<String> {
        let directory = self.cache.get_snapshot_path(commit);
        let stamps = self.cache.get_stamp_locations(commit);
        let is_expected = |actual: &str| expected.is_none_or(|expected| expected == actual);
        let stored =
            read_file_states(&directory).and_then(|states| stamps.read_fingerprint(&states));
        if let Some(fingerprint) = stored.filter(|fingerprint| is_expected(fingerprint)) {
            return Ok(fingerprint);
        }

        let paths: [PathBuf; 3] = MODEL_FILES.map(|file| directory.join(file));
        let cached_count = paths.iter().filter(|path| path.exists()).count();
        // The states are read first, so that a write during the hashing invalidates the stamp.
        let compute_stamp = || -> Result<Stamp> {
            let file_states = read_file_states(&directory).unwrap_or_default();
            Ok(Stamp { fingerprint: compute_fingerprint(&paths)?, file_states })
        };
        // A pinned fingerprint proves all three files, and is faster to compute than their checksums.
        let is_provable = expected.is_some() && cached_count == paths.len();
        let proven = is_provable.then(compute_stamp).and_then(Result::ok);
        let mut stamp = match proven.filter(|stamp| is_expected(&stamp.fingerprint)) {
            Some(stamp) => stamp,
            None => {
                MODEL_FILES.into_iter().try_for_each(|file| self.repair_file(commit, file))?;
                compute_stamp()?
            }
        };
        // A cached file with no checksum of its own may be the corrupt one.
        if !is_expected(&stamp.fingerprint) && cached_count > 0 {
            let problem = format!("the model's files in {} are corrupt", directory.display());
            let remote = self.connect(WEIGHTS, &problem)?;
            MODEL_FILES
                .into_iter()
                .try_for_each(|file| self.fetch_file(&remote, commit, file, false))?;
            stamp = compute_stamp()?;
        }
        if let Some(expected) = expected.filter(|&expected| expected != stamp.fingerprint) {
            let reason = format!(
                "the files from {} have the fingerprint {}, expected {expected} for commit {commit}",
                self.hub.endpoint, stamp.fingerprint
            );
            return Err(self.create_error(WEIGHTS, reason));
        }
        stamps.write_stamp(&stamp);
        Ok(stamp.fingerprint)
    }

    /// Downloads `file` if it is missing from the snapshot or corrupt.
    fn repair_file(&self, commit: &str, file: &'static str) -> Result<()> {
        let directory = self.cache.get_snapshot_path(commit);
        let path = directory.join(file);
        if let Err(cause) = self.cache.verify_snapshot_file(commit, file) {
            let problem = match cause.kind() {
                ErrorKind::NotFound => "it is not in the cache".to_owned(),
                ErrorKind::Other => format!("{} is corrupt ({cause})", path.display()),
                _ => return Err(Error::file(&path)(cause)),
            };
            self.fetch_file(&self.connect(file, &problem)?, commit, file, true)?;
        }
        // An unsupported model is rejected before its weights are downloaded.
        if file == CONFIG { Config::read(&path).map(drop) } else { Ok(()) }
    }

    fn fetch_file(
        &self,
        remote: &Remote,
        commit: &str,
        file: &'static str,
        may_reuse_blob: bool,
    ) -> Result<()> {
        remote.fetch_file(commit, file, may_reuse_blob).map_err(|cause| {
            let is_missing =
                matches!(cause, FetchError::Request(download::Error::Status { status: 404 }));
            let has_file = |alternative: &str| is_missing && remote.has_file(commit, alternative);
            let advice = get_conversion_advice(file, &has_file);
            self.create_error(file, advice.unwrap_or_else(|| cause.to_string()))
        })
    }

    /// `problem` says why `file` must be downloaded, for the error in offline mode.
    fn connect(&self, file: &'static str, problem: &str) -> Result<Remote<'_>> {
        if self.hub.is_offline {
            return Err(self.create_error(file, format!("{problem}, and HF_HUB_OFFLINE is set")));
        }
        Remote::new(self.hub, self.name, &self.cache, self.progress)
            .map_err(|cause| self.create_error(file, cause))
    }

    fn create_error(&self, file: &'static str, reason: impl ToString) -> Error {
        Error::Hub { model: self.name.to_owned(), file, reason: reason.to_string() }
    }
}
