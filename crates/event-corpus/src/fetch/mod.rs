//! Downloads the open benchmark, and converts it to [our format](crate::jsonl).
//!
//! ```no_run
//! use event_corpus::fetch;
//!
//! for source in fetch::open_benchmark() {
//!     source.fetch(fetch::GITHUB, "data/open")?;
//!     println!("{}: {}; {}", source.name, source.credit, source.licence);
//! }
//! # Ok::<(), fetch::Error>(())
//! ```

mod download;
mod sources;

use std::io::Cursor;
use std::path::{Path, PathBuf};

use file_kit::{OutputError, Replace, check_output};
use sha2::{Digest, Sha256};

pub use self::download::MAX_DOWNLOAD_BYTES;
pub use self::sources::open_benchmark;
use crate::{Document, formats, jsonl};

/// Where the publishers' files are, as `<repository>/<commit>/<path>`.
pub const GITHUB: &str = "https://raw.githubusercontent.com";

/// A corpus that could not be fetched. Nothing of it was written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    #[error("{base:?} is no address that starts with http:// or https://")]
    Base { base: String },
    #[error("cannot get {address}: {reason}")]
    Request { address: String, reason: String },
    #[error("{address} is not what was published: its SHA-256 is {found}, not {expected}")]
    Checksum { address: String, found: String, expected: String },
    #[error("{name} does not convert to the benchmark: its digest is {found}, not {expected}")]
    Conversion { name: String, found: String, expected: String },
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error(transparent)]
    Corpus(#[from] crate::Error),
}

/// Files of a repository that have one checksum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Files {
    /// Their paths in the repository.
    pub paths: Vec<String>,
    /// The SHA-256 of their bytes, one file after another, in lower-case hexadecimal.
    pub sha256: String,
}

/// A published corpus, and how it becomes ours.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its file's stem, which ends in its language: `fewfc.zh`.
    pub name: &'static str,
    /// Who made it.
    pub credit: &'static str,
    /// The terms of its use.
    pub licence: &'static str,
    /// As `owner/name`.
    pub repository: &'static str,
    /// The commit that is read.
    pub commit: &'static str,
    /// In the order of their documents.
    pub files: Vec<Files>,
    /// If the files are tar archives, the one folder in them that is read.
    pub folder: Option<&'static str>,
    /// Respells a document's text or types.
    pub respell: fn(&mut Document),
    /// The [`digest`] of the converted documents.
    pub digest: String,
}

/// A corpus that is in place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fetched {
    /// Its file.
    pub path: PathBuf,
    /// How many documents that holds.
    pub documents: usize,
    /// False if it was there already.
    pub downloaded: bool,
}

fn hex(hasher: Sha256) -> String {
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A SHA-256 of the ids, languages, texts and triggers of `documents`, whatever file held them.
pub fn digest(documents: &[Document]) -> String {
    let mut hasher = Sha256::new();
    for Document { id, lang, text, events, .. } in documents {
        let triggers = events.iter().map(|it| (it.span.start, it.span.end, &it.kind));
        hasher.update(serde_json::json!([id, lang, text, Vec::from_iter(triggers)]).to_string());
    }
    hex(hasher)
}

impl Source {
    /// Writes `<out>/jsonl/<name>.jsonl`, whole or not at all, unless it is there and right. `base` is
    /// [`GITHUB`], or a mirror with the same layout. A file there with other contents is an error, as it
    /// may hold corrections.
    pub fn fetch(&self, base: &str, out: impl AsRef<Path>) -> Result<Fetched, Error> {
        self.fetch_with(base, out, false)
    }

    /// Like [`Self::fetch`]. With `overwrite`, a file with other contents is replaced.
    pub fn fetch_with(
        &self,
        base: &str,
        out: impl AsRef<Path>,
        overwrite: bool,
    ) -> Result<Fetched, Error> {
        let folder = out.as_ref().join("jsonl");
        let path = folder.join(format!("{}.jsonl", self.name));
        if let Ok(corpus) = jsonl::read(&path)
            && digest(&corpus.documents) == self.digest
        {
            return Ok(Fetched { path, documents: corpus.documents.len(), downloaded: false });
        }
        check_output(&path, Replace::Never.or_overwrite(overwrite), None::<&Path>)?;
        let mut documents = Vec::new();
        for files in &self.files {
            for (path, bytes) in files.paths.iter().zip(self.download(base, files)?) {
                let input = Cursor::new(bytes);
                let read = match self.folder {
                    Some(folder) => formats::from_archive(path, input, folder),
                    None => formats::from_reader(path, input, None),
                };
                documents.extend(read?.into_corpus()?.corpus.documents);
            }
        }
        documents.iter_mut().for_each(|document| self.convert(document));
        let (found, expected) = (digest(&documents), self.digest.clone());
        if found != expected {
            return Err(Error::Conversion { name: self.name.to_owned(), found, expected });
        }
        std::fs::create_dir_all(&folder).map_err(crate::Error::io(folder.display()))?;
        jsonl::write(&path, &documents)?;
        Ok(Fetched { path, documents: documents.len(), downloaded: true })
    }

    fn download(&self, base: &str, Files { paths, sha256 }: &Files) -> Result<Vec<Vec<u8>>, Error> {
        let root = format!("{}/{}/{}", base.trim_end_matches('/'), self.repository, self.commit);
        let addresses: Vec<String> = paths.iter().map(|path| format!("{root}/{path}")).collect();
        let bodies = download::all(base, &addresses)?;
        let found = hex(bodies.iter().fold(Sha256::new(), Sha256::chain_update));
        if found == *sha256 {
            return Ok(bodies);
        }
        let address = match &addresses[..] {
            [first, _, ..] => format!("{first} with the files beside it"),
            _ => addresses.concat(),
        };
        Err(Error::Checksum { address, found, expected: sha256.clone() })
    }

    /// The benchmark has each trigger once, in the order of the text, and no arguments.
    fn convert(&self, document: &mut Document) {
        (self.respell)(document);
        document.lang = self.name.rsplit_once('.').map(|(_, lang)| lang.to_owned());
        document.events.iter_mut().for_each(|event| event.arguments.clear());
        document.events.sort_by(|a, b| (a.span, &a.kind).cmp(&(b.span, &b.kind)));
        document.events.dedup();
    }
}
