//! The options of the readers.

use std::io::Read;
use std::path::Path;

use super::{Documents, Format};
use crate::{Document, Error, Result};

/// What an input is read for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Its events. Span annotations under an unknown key are an error.
    #[default]
    Labels,
    /// Its texts. Known labels are still read, and any other key is copied as a field.
    Text,
}

/// How an input is read.
///
/// ```
/// use event_corpus::formats::ReadOptions;
///
/// let options = ReadOptions { text_field: Some("body".into()), ..ReadOptions::default() };
/// let table = "id;date;body\n7;2027-01-04;The river flooded.\n";
/// let document = options.from_reader("example", table.as_bytes())?.next().unwrap()?;
/// assert_eq!(document.text, "The river flooded.");
/// assert_eq!(document.fields.get("date"), Some("\"2027-01-04\""));
/// # Ok::<(), event_corpus::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// The format, or `None` to recognise it.
    pub format: Option<Format>,
    /// The JSON key or table column that holds the text, if that is not `text`.
    pub text_field: Option<String>,
    /// Whether an invalid record gives a document with [`error`](crate::Document::error) instead of
    /// ending the input.
    pub skip_invalid: bool,
    /// What the input is read for.
    pub purpose: Purpose,
}

impl ReadOptions {
    /// Opens a file, a directory or an archive.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Documents> {
        Documents::open(self.clone(), path.as_ref())
    }

    /// Opens several inputs as one, where `-` is standard input. Each must exist, and is opened when
    /// the one before it ends.
    pub fn open_all(&self, paths: &[impl AsRef<Path>]) -> Result<Documents> {
        Documents::open_all(self.clone(), paths.iter().map(|path| path.as_ref().into()).collect())
    }

    /// Opens a stream, which messages call `name`. It waits only for the lines that show the format:
    /// as a rule, the first that is not blank.
    pub fn from_reader(&self, name: &str, input: impl Read + Send + 'static) -> Result<Documents> {
        Documents::from_reader(self.clone(), name, input)
    }

    /// Returns `placeholder` in place of an invalid record if those are skipped, or else `error`.
    pub(super) fn skip_record(&self, error: Error, placeholder: Document) -> Result<Vec<Document>> {
        match self.skip_invalid {
            true => Ok(vec![Document { error: Some(error.to_string()), ..placeholder }]),
            false => Err(error),
        }
    }

    pub(super) fn text_key(&self) -> &str {
        self.text_field.as_deref().unwrap_or("text")
    }
}
