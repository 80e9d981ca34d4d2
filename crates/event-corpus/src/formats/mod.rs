//! Other people's corpus formats, and our own however it was saved.
//!
//! [`open`] and [`from_reader`] give documents one at a time, and [`read`] gives them all. The input
//! is a file, a folder or a tar archive, gzipped or not. Its [`Format`] is recognised unless it is
//! named. [`ReadOptions`] also names the text's field, skips invalid records and joins several inputs.
//!
//! ```
//! use event_corpus::formats::{self, Format};
//!
//! let file = "Rebels O\nattacked B-Conflict:Attack\n\nAll O\nquiet O\n";
//! let imported = formats::from_reader("example", file.as_bytes(), None)?.into_corpus()?;
//! assert_eq!(imported.report.formats, [Format::Conll]);
//! assert_eq!(imported.corpus.documents[0].text, "Rebels attacked");
//! assert_eq!(imported.corpus.documents[0].events[0].class(), Some("Conflict:Attack"));
//! # Ok::<(), event_corpus::Error>(())
//! ```
//!
//! A trigger that is not at the place its source gives is left out and counted, and its sentence
//! becomes [unannotated](crate::Document::unannotated). Show the user [`Report::warnings`].

mod brat;
mod columns;
mod conll;
mod documents;
mod folder;
mod format;
mod json;
mod ldc;
mod options;
mod pairs;
mod passage;
mod recognise;
mod records;
mod report;
mod source;
mod split;
mod stream;
mod table;
mod unannotated;
mod unknown_labels;

use std::io::{BufRead, Read};
use std::path::Path;

pub use self::documents::Documents;
pub use self::folder::MAX_ARCHIVE_BYTES;
pub use self::format::{Format, UnknownFormat};
pub use self::options::{Purpose, ReadOptions};
pub use self::report::{Mismatch, Report};
pub use self::split::{MIN_MENTIONS, PaperSplit, Portion};
use crate::{Corpus, Error, Result, files};

type Input = Box<dyn BufRead + Send>;

fn decode(path: &Path, input: impl Read + Send + 'static) -> Result<Input> {
    Ok(Box::new(files::decode(input).map_err(Error::io(path.display()))?))
}

/// A corpus, and how its reading went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Imported {
    /// Named as [`Documents::name`] says.
    pub corpus: Corpus,
    /// What was read, and what was left out.
    pub report: Report,
}

/// Reads all of a file, a folder or an archive.
pub fn read(path: impl AsRef<Path>, format: Option<Format>) -> Result<Imported> {
    open(path, format)?.into_corpus()
}

/// Opens a file, a folder or an archive. [`ReadOptions`] has more settings.
pub fn open(path: impl AsRef<Path>, format: Option<Format>) -> Result<Documents> {
    ReadOptions { format, ..ReadOptions::default() }.open(path)
}

/// Opens a stream, such as standard input, which messages call `name`. It waits only for the lines
/// that show the format: as a rule, the first that is not blank.
pub fn from_reader(
    name: &str,
    input: impl Read + Send + 'static,
    format: Option<Format>,
) -> Result<Documents> {
    ReadOptions { format, ..ReadOptions::default() }.from_reader(name, input)
}

/// Opens the files of one `folder` in a tar archive.
#[cfg(feature = "fetch")]
pub(crate) fn from_archive(
    name: &str,
    input: impl Read + Send + 'static,
    folder: &str,
) -> Result<Documents> {
    let path = Path::new(name);
    let mut files = folder::unpack(path, decode(path, input)?)?;
    files.retain(|file| file.path.parent().is_some_and(|parent| parent.ends_with(folder)));
    Documents::from_files(name, &path.join(folder), files)
}
