//! Checks that an output path does not destroy an input or an unrelated file.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use same_file::is_same_file;
use walkdir::WalkDir;

/// The number of leading bytes that are searched for a signature.
const HEADER_BYTES: u64 = 4096;

/// Which existing files an output may replace. An input is never replaced.
#[derive(Clone, Copy, Debug)]
pub enum Replace<'a> {
    /// None.
    Never,
    /// An earlier output of the same format: a file with these bytes in its first 4 KiB.
    WithSignature(&'a [u8]),
    /// Any.
    Always,
}

impl Replace<'_> {
    /// Returns [`Self::Always`] if `overwrite` is set, and `self` otherwise.
    pub fn or_overwrite(self, overwrite: bool) -> Self {
        if overwrite { Self::Always } else { self }
    }
}

/// The reason that [`check_output`] rejects a path.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum OutputError {
    #[error("the output {} would replace the input {}: choose another path", .path.display(), .input.display())]
    ReplacesInput { path: PathBuf, input: PathBuf },
    #[error("the output {} would replace an existing file: choose another path, or pass --overwrite", .path.display())]
    Exists { path: PathBuf },
    #[error("cannot read the existing output {}: {cause}", .path.display())]
    Io { path: PathBuf, cause: io::Error },
}

/// Checks that writing the file `path` loses no data.
///
/// `inputs` are the files and directories that the caller reads. They are compared by identity, so
/// links and relative paths are detected. A missing or empty file, a FIFO and a device always pass.
pub fn check_output(
    path: impl AsRef<Path>,
    replace: Replace,
    inputs: impl IntoIterator<Item: AsRef<Path>>,
) -> Result<(), OutputError> {
    let path = path.as_ref();
    if !path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0) {
        return Ok(());
    }
    let io_error = |cause| OutputError::Io { path: path.into(), cause };
    for input in inputs {
        // A file yields itself. `is_same_file` opens its arguments, which would block on a FIFO.
        let entries = WalkDir::new(&input).follow_links(true).into_iter().flatten();
        let mut files = entries.filter(|entry| entry.file_type().is_file());
        if let Some(file) = files.find(|file| is_same_file(file.path(), path).unwrap_or(false)) {
            return Err(OutputError::ReplacesInput { path: path.into(), input: file.into_path() });
        }
    }
    let is_replaceable = match replace {
        Replace::Never => false,
        Replace::WithSignature(signature) => has_signature(path, signature).map_err(io_error)?,
        Replace::Always => true,
    };
    if is_replaceable { Ok(()) } else { Err(OutputError::Exists { path: path.into() }) }
}

fn has_signature(path: &Path, signature: &[u8]) -> io::Result<bool> {
    let mut header = Vec::new();
    File::open(path)?.take(HEADER_BYTES).read_to_end(&mut header)?;
    Ok((0..header.len()).any(|offset| header[offset..].starts_with(signature)))
}
