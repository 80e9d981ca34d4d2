//! Span vectors, kept on disk.

use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use mbert_encoder::{Backend, ENCODING_VERSION, Encoder, Layer, ModelFiles, Options, Spans};
use train_kit::{EncoderId, Format};

use crate::progress::Reporter;
use crate::vectors::Items;
use crate::{Error, Progress, Result};

/// The `info` of a file is the [`compute_checksum`] of its vectors.
const FORMAT: Format = Format { name: "oted-encodings", version: 2 };
const VECTORS: &str = "vectors";
/// The texts in one file. An interrupted run loses at most one file's work.
const FILE_TEXTS: usize = 256;

/// The folder `OTED_CACHE` if that variable is set, or else `oted` in the user's cache folder.
pub fn default_cache() -> Option<PathBuf> {
    let chosen = std::env::var_os("OTED_CACHE").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("oted")))
}

/// An encoder that is loaded only once a vector is missing from the cache.
pub struct CachedEncoder<'a> {
    files: &'a ModelFiles,
    id: &'a EncoderId,
    backend: &'a Backend,
    folder: Option<&'a Path>,
    encoder: Option<Encoder>,
}

/// Hashes texts and their spans, with lengths so that no two requests read the same.
pub fn hash_request(hasher: &mut blake3::Hasher, request: &[Spans]) {
    for Spans { text, spans } in request {
        let numbers = [text.len(), spans.len()]
            .into_iter()
            .chain(spans.iter().flat_map(|span| [span.start, span.end]));
        for number in numbers {
            hasher.update(&(number as u64).to_le_bytes());
        }
        hasher.update(text.as_bytes());
    }
}

/// Hashes `vectors` with the hash of their request, so that it also detects a misplaced file.
fn compute_checksum(key: &blake3::Hash, vectors: &Tensor) -> Result<String> {
    let values = vectors.flatten_all()?.to_vec1::<f32>()?;
    Ok(blake3::keyed_hash(key.as_bytes(), bytemuck::cast_slice(&values)).to_string())
}

impl<'a> CachedEncoder<'a> {
    pub fn new(
        files: &'a ModelFiles,
        id: &'a EncoderId,
        backend: &'a Backend,
        folder: Option<&'a Path>,
    ) -> Result<Self> {
        if let Some(folder) = folder {
            std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
        }
        Ok(Self { files, id, backend, folder, encoder: None })
    }

    /// `[mentions, width]`, on the backend's device unless there are none.
    pub fn encode(&mut self, items: Items, reporter: &mut Reporter) -> Result<Tensor> {
        let documents: Vec<usize> = items.runs().map(|run| run[0].document).collect();
        let (corpus, request, total) = (items.corpus, items.request(), documents.len());
        let mut parts = vec![Tensor::zeros((0, self.files.width()), DType::F32, &Device::Cpu)?];
        for (index, texts) in request.chunks(FILE_TEXTS).enumerate() {
            let done = index * FILE_TEXTS;
            reporter.send(Progress::Encoding { corpus, done, total })?;
            parts.push(self.vectors(texts).map_err(|error| match error {
                Error::Encoder(error) => {
                    Error::corpus(corpus)(error.renumber(|text| documents[done + text - 1] + 1))
                }
                other => other,
            })?);
            reporter.send(Progress::Encoding { corpus, done: done + texts.len(), total })?;
        }
        let vectors = Tensor::cat(&parts, 0)?;
        // Metal has no empty buffers.
        Ok(if total == 0 { vectors } else { vectors.to_device(self.backend.device())? })
    }

    fn vectors(&mut self, texts: &[Spans]) -> Result<Tensor> {
        let mut hasher = blake3::Hasher::new();
        hasher.update(
            format!(
                "{ENCODING_VERSION} {} {} {}\n",
                self.backend.precision().name(),
                self.id.fingerprint,
                self.id.layer
            )
            .as_bytes(),
        );
        hash_request(&mut hasher, texts);
        let key = hasher.finalize();
        let path =
            self.folder.map(|folder| folder.join(format!("{:.32}.safetensors", key.to_hex())));
        let dims = [texts.iter().map(|text| text.spans.len()).sum(), self.files.width()];
        // The texts of a missing or corrupt file are encoded again.
        let read_vectors = |path: &PathBuf| {
            let file = FORMAT.load::<String>(path).ok()?;
            let vectors = file.tensor(VECTORS, &dims).ok()?;
            (compute_checksum(&key, vectors).ok()? == file.info).then(|| vectors.clone())
        };
        if let Some(vectors) = path.as_ref().and_then(read_vectors) {
            return Ok(vectors);
        }
        let encoder = match &mut self.encoder {
            Some(encoder) => encoder,
            empty => empty.insert(Encoder::load(
                self.files,
                Options::new(Layer::At(self.id.layer), self.backend.clone()),
            )?),
        };
        let vectors = encoder.encode(texts)?.vectors;
        if let Some(path) = path {
            let checksum = compute_checksum(&key, &vectors)?;
            FORMAT.save(&path, self.id, &checksum, [(VECTORS.to_owned(), vectors.clone())])?;
        }
        Ok(vectors)
    }
}
