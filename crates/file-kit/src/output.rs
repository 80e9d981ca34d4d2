//! Atomic replacement of output files.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

/// A buffered output file. A regular file changes only on [`Self::commit`], and then atomically.
///
/// A symbolic link stays a link, and its target is written. A FIFO or a device is written directly.
#[derive(Debug)]
pub struct OutputFile(Destination);

#[derive(Debug)]
enum Destination {
    Regular(BufWriter<AtomicWriteFile>),
    Stream(BufWriter<File>),
}

impl OutputFile {
    /// Opens `path` for writing. Its parent directory must exist, and it must not be read-only.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let is_regular = match path.metadata() {
            // A rename would succeed, as it only needs write access to the directory.
            Ok(metadata) if metadata.is_file() && metadata.permissions().readonly() => {
                return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
            }
            Ok(metadata) => metadata.is_file(),
            Err(error) if error.kind() == ErrorKind::NotFound => true,
            Err(error) => return Err(error),
        };
        Ok(Self(if is_regular {
            Destination::Regular(BufWriter::new(AtomicWriteFile::open(resolve_links(path))?))
        } else {
            Destination::Stream(BufWriter::new(File::options().write(true).open(path)?))
        }))
    }

    /// Flushes the contents and moves them to the path. Dropping `self` discards them instead.
    pub fn commit(self) -> io::Result<()> {
        match self.0 {
            Destination::Regular(file) => file.into_inner()?.commit(),
            Destination::Stream(mut file) => file.flush(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.0 {
            Destination::Regular(file) => file,
            Destination::Stream(file) => file,
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.writer().write(buffer)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

/// Writes `contents` to `path` through an [`OutputFile`].
pub fn write_file(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let mut file = OutputFile::create(path)?;
    file.write_all(contents.as_ref())?;
    file.commit()
}

/// Returns the end of a chain of symbolic links. Unlike `canonicalize`, it need not exist.
fn resolve_links(path: &Path) -> PathBuf {
    // `metadata` has rejected cycles. The bound only covers a link that changed since.
    const MAX_LINK_COUNT: usize = 64;
    let follow_link = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow_link);
    chain.take(MAX_LINK_COUNT).last().unwrap_or_else(|| path.to_owned())
}
