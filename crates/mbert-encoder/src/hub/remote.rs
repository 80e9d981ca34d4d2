//! Downloads one model's files into the cache.

use std::fs::File;
use std::io;
use std::path::Path;

use file_kit::download::{self, Client, Response, retry};

use super::cache::ModelCache;
use super::checksum::{SHA1_LENGTH, is_hash, verify_file};
use super::{Download, Hub, is_safe_name};

/// The reason that a file is not in the cache after a download.
#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("{0}{hint}", hint = get_hint(.0))]
    Request(#[from] download::Error),
    #[error(
        "the response has no valid {0} header, so it is not from a hub; check HF_ENDPOINT and any proxy"
    )]
    MissingHeader(&'static str),
    #[error("the server returned commit {actual}, expected {expected}")]
    WrongCommit { actual: String, expected: String },
    #[error("the server sent {actual} bytes, expected {expected}; check HF_ENDPOINT and any proxy")]
    WrongSize { actual: u64, expected: u64 },
    #[error("the server sent another file: {0}; check HF_ENDPOINT and any proxy")]
    WrongContents(io::Error),
    #[error("cannot write to the cache: {0}")]
    Cache(#[from] io::Error),
}

fn get_hint(error: &download::Error) -> &'static str {
    match error {
        // The hub also answers 401 for a model that does not exist.
        download::Error::Status { status: 401 | 403 } => {
            "; check the model's name, and set HF_TOKEN if it is private or gated"
        }
        download::Error::Status { status: 404 } => "; check the model's name and revision",
        download::Error::Timeout => "; HF_HUB_DOWNLOAD_TIMEOUT sets it, in seconds",
        _ => "",
    }
}

/// What a HEAD request says of a file.
struct FileMetadata {
    commit: String,
    etag: String,
    size: Option<u64>,
}

pub struct Remote<'a> {
    client: Client,
    /// The URL before `/REVISION/FILE`.
    base_url: String,
    cache: &'a ModelCache,
    progress: &'a dyn Fn(Download),
}

impl<'a> Remote<'a> {
    pub fn new(
        hub: &Hub,
        model_name: &str,
        cache: &'a ModelCache,
        progress: &'a dyn Fn(Download),
    ) -> Result<Self, FetchError> {
        let endpoint = hub.endpoint.trim_end_matches('/');
        let client = Client::new(endpoint, hub.token.clone(), hub.timeout)?;
        Ok(Self { client, base_url: format!("{endpoint}/{model_name}/resolve"), cache, progress })
    }

    fn get_url(&self, revision: &str, file: &str) -> String {
        format!("{}/{}/{file}", self.base_url, revision.replace('/', "%2F"))
    }

    pub fn has_file(&self, commit: &str, file: &str) -> bool {
        self.fetch_metadata(commit, file).is_ok()
    }

    /// Returns the commit of `revision`, which must have `file`, and records it in the cache.
    pub fn resolve_revision(&self, revision: &str, file: &str) -> Result<String, FetchError> {
        let commit = self.fetch_metadata(revision, file)?.commit;
        self.cache.write_reference(revision, &commit)?;
        Ok(commit)
    }

    fn fetch_metadata(&self, revision: &str, file: &str) -> Result<FileMetadata, FetchError> {
        let get_commit =
            |response: &Response| response.get_header("x-repo-commit").map(str::to_owned);
        let mut redirect_commit = None;
        // A redirect with X-Linked-Etag describes the file. Its target is storage, with other ETags.
        let mut should_follow = |redirect: &Response| {
            redirect_commit = get_commit(redirect).or(redirect_commit.take());
            redirect.get_header("x-linked-etag").is_none()
        };
        let url = self.get_url(revision, file);
        let response = retry(|| self.client.send_head(&url, &mut should_follow))?;
        let commit = get_commit(&response).or(redirect_commit);
        let etag = response.get_header("x-linked-etag").or(response.get_header("etag"));
        let etag = etag.map(|etag| etag.trim_start_matches("W/").trim_matches('"').to_owned());
        let body_size = response.get_header("content-length").filter(|_| !response.is_redirect());
        let size = response.get_header("x-linked-size").or(body_size);
        // Both become file names.
        let commit = commit.filter(|commit| is_hash(commit, SHA1_LENGTH));
        let etag = etag.filter(|etag| is_safe_name(etag));
        Ok(FileMetadata {
            commit: commit.ok_or(FetchError::MissingHeader("X-Repo-Commit"))?.to_ascii_lowercase(),
            etag: etag.ok_or(FetchError::MissingHeader("ETag"))?,
            size: size.and_then(|size| size.parse().ok()),
        })
    }

    /// Puts `file` into the snapshot of `commit`. With `may_reuse_blob`, a cached blob that passes
    /// verification is not downloaded again.
    pub fn fetch_file(
        &self,
        commit: &str,
        file: &'static str,
        may_reuse_blob: bool,
    ) -> Result<(), FetchError> {
        let metadata = self.fetch_metadata(commit, file)?;
        if metadata.commit != commit {
            return Err(FetchError::WrongCommit {
                actual: metadata.commit,
                expected: commit.into(),
            });
        }
        let etag = &metadata.etag;
        (self.progress)(Download { file, done: 0, total: metadata.size.unwrap_or(0) });
        let lock = self.cache.lock_blob(etag);
        if lock.is_some() {
            self.cache.remove_partial_blobs(etag);
        }
        if !may_reuse_blob || verify_file(&self.cache.get_blob_path(etag), file, etag).is_err() {
            self.cache.write_blob(etag, |path| self.download_file(&metadata, file, path))?;
        }
        Ok(self.cache.link_blob(etag, commit, file)?)
    }

    fn download_file(
        &self,
        FileMetadata { commit, etag, size }: &FileMetadata,
        file: &'static str,
        path: &Path,
    ) -> Result<(), FetchError> {
        let url = self.get_url(commit, file);
        let progress = |done| (self.progress)(Download { file, done, total: size.unwrap_or(done) });
        let byte_count = retry(|| {
            let mut output = File::create(path).map_err(download::Error::Write)?;
            let max_bytes = size.unwrap_or(u64::MAX);
            let byte_count = self.client.download(&url, max_bytes, &mut output, &progress)?;
            output.sync_all().map_err(download::Error::Write)?;
            Ok(byte_count)
        });
        let actual = byte_count.map_err(|error| match error {
            download::Error::Write(cause) => FetchError::Cache(cause),
            download::Error::TooLarge { max_bytes } => FetchError::WrongContents(io::Error::other(
                format!("it has over {max_bytes} bytes"),
            )),
            error => error.into(),
        })?;
        match *size {
            Some(expected) if expected != actual => Err(FetchError::WrongSize { actual, expected }),
            _ => verify_file(path, file, etag).map_err(FetchError::WrongContents),
        }
    }
}
