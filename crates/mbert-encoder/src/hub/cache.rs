//! One model's directories in the cache, in the layout of Python's `huggingface_hub`:
//!
//! ```text
//! models--OWNER--NAME/blobs/ETAG              a file's contents
//! models--OWNER--NAME/snapshots/COMMIT/FILE   a symbolic link to its blob
//! models--OWNER--NAME/refs/REVISION           the commit of a branch or a tag
//! .locks/models--OWNER--NAME/ETAG.lock        locked while that blob is written
//! .locks/models--OWNER--NAME/COMMIT.verified  this crate's stamp, where Python's scan ignores it
//! ```

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::checksum::{SHA1_LENGTH, is_hash, verify_file};
use super::stamp::StampLocations;

/// Distinct from Python's partial downloads, but with the extension that its cleanup looks for.
const PARTIAL_SUFFIX: &str = "rs.incomplete";

pub struct ModelCache {
    directory: PathBuf,
    lock_directory: PathBuf,
}

impl ModelCache {
    pub fn new(cache_directory: &Path, model_name: &str) -> Self {
        let name = format!("models--{}", model_name.replace('/', "--"));
        Self {
            directory: cache_directory.join(&name),
            lock_directory: cache_directory.join(".locks").join(&name),
        }
    }

    pub fn get_snapshot_path(&self, commit: &str) -> PathBuf {
        self.directory.join("snapshots").join(commit)
    }

    pub fn get_blob_path(&self, etag: &str) -> PathBuf {
        self.directory.join("blobs").join(etag)
    }

    pub fn get_stamp_locations(&self, commit: &str) -> StampLocations {
        StampLocations::new(self.lock_directory.join(format!("{commit}.verified")))
    }

    /// Returns `revision` if it is a commit, and otherwise the commit that it last resolved to.
    pub fn read_commit(&self, revision: &str) -> Option<String> {
        let reference = fs::read_to_string(self.directory.join("refs").join(revision));
        let candidates = [revision, reference.as_deref().unwrap_or_default().trim()];
        candidates
            .into_iter()
            .find(|commit| is_hash(commit, SHA1_LENGTH))
            .map(str::to_ascii_lowercase)
    }

    pub fn write_reference(&self, revision: &str, commit: &str) -> io::Result<()> {
        let path = self.directory.join("refs").join(revision);
        create_parent(&path)?;
        file_kit::write_file(path, commit)
    }

    /// Verifies `file` of a snapshot against the name of the blob that it links to.
    pub fn verify_snapshot_file(&self, commit: &str, file: &str) -> io::Result<()> {
        let path = self.get_snapshot_path(commit).join(file);
        let blob = path.read_link().unwrap_or_default();
        verify_file(&path, file, &blob.file_name().unwrap_or_default().to_string_lossy())
    }

    /// Waits for the lock on the blob `etag`, with no timeout: its holder is downloading, and the
    /// system releases the lock if that process ends.
    ///
    /// Returns `None` on a file system without locks. They only save a second download, as a blob is
    /// always written under another name and then renamed.
    pub fn lock_blob(&self, etag: &str) -> Option<File> {
        fs::create_dir_all(&self.lock_directory).ok()?;
        let path = self.lock_directory.join(format!("{etag}.lock"));
        let writable = File::options().create(true).append(true).open(&path);
        let file = writable.or_else(|_| File::open(&path)).ok()?;
        file.lock().ok()?;
        Some(file)
    }

    /// Removes the partial downloads of `etag` that killed processes left. It needs the blob's lock.
    pub fn remove_partial_blobs(&self, etag: &str) {
        for entry in fs::read_dir(self.directory.join("blobs")).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(&format!("{etag}.")) && name.ends_with(PARTIAL_SUFFIX) {
                // A file that cannot be removed only wastes space.
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Calls `write` with a temporary path, which becomes the blob `etag` only if it succeeds.
    pub fn write_blob<E: From<io::Error>>(
        &self,
        etag: &str,
        write: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<(), E> {
        let (blob, partial) = (self.get_blob_path(etag), self.get_partial_path(etag));
        create_parent(&blob)?;
        let result = write(&partial).and_then(|()| Ok(fs::rename(&partial, &blob)?));
        if result.is_err() {
            let _ = fs::remove_file(&partial);
        }
        result
    }

    /// Points `file` of a snapshot at the blob `etag`. Without symbolic links, it moves the blob.
    pub fn link_blob(&self, etag: &str, commit: &str, file: &str) -> io::Result<()> {
        let (path, link) = (self.get_snapshot_path(commit).join(file), self.get_partial_path(etag));
        create_parent(&path)?;
        let is_linked = create_symlink(&Path::new("../../blobs").join(etag), &link).is_ok();
        fs::rename(if is_linked { link } else { self.get_blob_path(etag) }, path)
    }

    /// Returns a path beside the blob that no other process or thread uses.
    fn get_partial_path(&self, etag: &str) -> PathBuf {
        use std::hash::{BuildHasher, RandomState};
        self.get_blob_path(&format!(
            "{etag}.{:x}.{PARTIAL_SUFFIX}",
            RandomState::new().hash_one(())
        ))
    }
}

fn create_parent(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().ok_or(ErrorKind::InvalidInput)?)
}

fn create_symlink(target: &Path, link: &Path) -> io::Result<()> {
    cfg_select! {
        unix => std::os::unix::fs::symlink(target, link),
        _ => {
            let _ = (target, link);
            Err(ErrorKind::Unsupported.into())
        }
    }
}
