//! The corpus format: JSON Lines, one document a line.
//!
//! ```json
//! {"id": "a1", "lang": "es", "text": "Murió en Lima.", "events": [{"type": "Life:Die", "start": 0, "end": 5}]}
//! ```
//!
//! Only `text` is required. Offsets count code points, end exclusive. An event may have
//! `arguments`, each with `role`, `start` and `end`; a span may repeat its `text`, which is checked.
//! Other keys are [kept](Document::fields). A byte-order mark, CRLF or CR, blank lines and keys in another letter case
//! change nothing. [`formats`](crate::formats) also reads it indented, as an array and gzipped.

pub(crate) mod line;
pub(crate) mod record;
pub(crate) mod unique_keys;
pub(crate) mod write;

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use file_kit::OutputFile;

pub use self::line::parse;
pub use self::write::{format, format_detections};
use crate::lines::Lines;
use crate::{Corpus, Document, Error, Result};

/// The longest line that is read.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// Reads documents one at a time, in memory bounded by the longest line. It ends at the first error.
#[derive(Debug)]
pub struct Reader<R> {
    lines: Option<Lines<R>>,
}

impl Reader<BufReader<File>> {
    /// Opens a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let file = path.as_ref().display().to_string();
        match File::open(path) {
            Ok(input) => Ok(Self::new(file, BufReader::new(input))),
            Err(cause) => Err(Error::Io { file, cause }),
        }
    }
}

impl<R: BufRead> Reader<R> {
    /// Reads from `input`, which errors call `file`.
    pub fn new(file: impl Into<String>, input: R) -> Self {
        Self { lines: Some(Lines::new(file.into(), input)) }
    }

    fn read(&mut self) -> Result<Option<Document>> {
        while let Some(lines) = &mut self.lines
            && let Some(line) = lines.read()?
        {
            if !line.trim().is_empty() {
                return parse(line.trim()).map(Some).map_err(|fault| lines.locate(fault));
            }
        }
        Ok(None)
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Document>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().inspect_err(|_| self.lines = None).transpose()
    }
}

/// Reads a whole file. The corpus is named by the file's stem.
pub fn read(path: impl AsRef<Path>) -> Result<Corpus> {
    let name = path.as_ref().file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Corpus { name, documents: Reader::open(path)?.collect::<Result<_>>()? })
}

/// Reads all of `input` as the corpus `name`.
pub fn read_from(name: &str, input: impl BufRead) -> Result<Corpus> {
    Ok(Corpus {
        name: name.to_owned(),
        documents: Reader::new(name, input).collect::<Result<_>>()?,
    })
}

/// Writes a file, whole or not at all.
pub fn write(path: impl AsRef<Path>, documents: &[Document]) -> Result<()> {
    let file = path.as_ref().display().to_string();
    let io = |cause| Error::Io { file: file.clone(), cause };
    let mut output = OutputFile::create(path).map_err(io)?;
    for (index, document) in documents.iter().enumerate() {
        let line = format(document).map_err(|fault| Error::Line {
            file: file.clone(),
            line: index + 1,
            fault,
        })?;
        writeln!(output, "{line}").map_err(io)?;
    }
    output.commit().map_err(io)
}
