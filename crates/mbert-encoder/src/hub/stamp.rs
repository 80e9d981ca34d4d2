//! Records that a snapshot's files were verified, so that later starts need not read them.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::files::MODEL_FILES;

/// The metadata that changes whenever a file is written or replaced.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FileState {
    size: u64,
    modified: SystemTime,
    /// On Unix, the ctime in seconds and nanoseconds. Unlike mtime, no program can set it back.
    changed: Option<(i64, i64)>,
}

/// Returns the state of each of the model's files in `snapshot`, or `None` if one is missing.
pub fn read_file_states(snapshot: &Path) -> Option<Vec<FileState>> {
    let read_state = |file: &&str| {
        let metadata = snapshot.join(file).metadata().ok()?;
        let changed = cfg_select! {
            unix => {{
                use std::os::unix::fs::MetadataExt;
                Some((metadata.ctime(), metadata.ctime_nsec()))
            }}
            _ => None,
        };
        Some(FileState { size: metadata.len(), modified: metadata.modified().ok()?, changed })
    };
    MODEL_FILES.iter().map(read_state).collect()
}

/// The fingerprint of a snapshot's files in one state.
#[derive(Debug, Serialize, Deserialize)]
pub struct Stamp {
    pub fingerprint: String,
    pub file_states: Vec<FileState>,
}

/// Where one snapshot's stamp is stored.
pub struct StampLocations(Vec<PathBuf>);

impl StampLocations {
    /// `primary` is in the hub's cache. The user's cache directory serves where that is read-only.
    pub fn new(primary: PathBuf) -> Self {
        let key = blake3::hash(primary.as_os_str().as_encoded_bytes());
        let fallback =
            dirs::cache_dir().map(|cache| cache.join(format!("mbert-encoder/{key}.verified")));
        Self([primary].into_iter().chain(fallback).collect())
    }

    /// Returns the stored fingerprint, if it is that of files in `file_states`.
    pub fn read_fingerprint(&self, file_states: &[FileState]) -> Option<String> {
        self.0.iter().find_map(|path| {
            let stamp: Stamp = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
            (stamp.file_states == file_states).then_some(stamp.fingerprint)
        })
    }

    /// Stores `stamp` at the first writable location. With none, the next start verifies again.
    pub fn write_stamp(&self, stamp: &Stamp) {
        let write = |path: &PathBuf| {
            path.parent().map(std::fs::create_dir_all).transpose()?;
            file_kit::write_file(path, serde_json::to_vec(stamp)?)
        };
        self.0.iter().find_map(|path| write(path).ok());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unwritable_location_falls_back_to_the_next() {
        let directory = tempfile::tempdir().unwrap();
        crate::tiny::write(directory.path(), "", 0).unwrap();
        let read_states = || read_file_states(directory.path()).unwrap();
        // A directory cannot be created under a file, even by root.
        let paths = ["config.json/stamp", "fallback/stamp"].map(|path| directory.path().join(path));
        let locations = StampLocations(paths.into());
        locations.write_stamp(&Stamp { fingerprint: "abc".into(), file_states: read_states() });
        assert_eq!(locations.read_fingerprint(&read_states()).as_deref(), Some("abc"));
        std::fs::write(directory.path().join("config.json"), "{}").unwrap();
        assert_eq!(locations.read_fingerprint(&read_states()), None);
    }
}
