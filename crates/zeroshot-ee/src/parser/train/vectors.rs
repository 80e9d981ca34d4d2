//! The encoder's vectors for a treebank, which take as long as several epochs and so can be cached.

use std::path::Path;

use candle_core::{DType, Tensor};
use mbert_encoder::{ENCODING_VERSION, Encoder, Layer, ModelFiles, Precision};
use train_kit::{EncoderId, Format};

use super::{Annotated, Progress};
use crate::parser::{ROUND_SENTENCES, sentence};
use crate::{Error, Result};

const FORMAT: Format = Format { name: "zeroshot-ee-vectors", version: 1 };

/// A cached file stores this as its `info`. One that differs is corrupt, and is computed again.
fn compute_checksum(vectors: &Tensor) -> Result<String> {
    let mut bytes = Vec::new();
    vectors.write_bytes(&mut bytes)?;
    Ok(blake3::hash(&bytes).to_string())
}

pub(super) struct Vectors<'a> {
    pub files: &'a ModelFiles,
    pub id: &'a EncoderId,
    pub layers: &'a [usize],
    pub cache: Option<&'a Path>,
}

impl Vectors<'_> {
    /// Those of each sentence, in `f16`.
    pub fn of(&self, all: &[Annotated], progress: &mut dyn FnMut(Progress)) -> Result<Vec<Tensor>> {
        if let Some(folder) = self.cache {
            std::fs::create_dir_all(folder).map_err(Error::in_file(folder))?;
        }
        let (mut vectors, mut encoder) = (Vec::new(), None);
        for round in all.chunks(ROUND_SENTENCES) {
            let sentences: Vec<_> = round.iter().map(|annotated| &annotated.sentence).collect();
            let rows = sentence::rows(&sentences);
            let shape =
                [rows.last().map_or(0, |last| last.end), self.layers.len() * self.files.width()];
            let forms: Vec<_> = sentences.iter().map(|sentence| &sentence.forms).collect();
            let precision = Precision::Auto.resolve();
            let key = serde_json::json!([
                ENCODING_VERSION,
                self.id.fingerprint,
                precision,
                self.layers,
                forms
            ]);
            let name = format!("{}.safetensors", blake3::hash(key.to_string().as_bytes()));
            let path = self.cache.map(|folder| folder.join(name));
            let cached = path.as_ref().and_then(|path| {
                let file = FORMAT.load::<String>(path).ok()?;
                let vectors = file.tensor("vectors", &shape).ok()?;
                (compute_checksum(vectors).ok()? == file.info).then(|| vectors.clone())
            });
            let found = match cached {
                Some(found) => found,
                None => {
                    let load = || Encoder::load(self.files, Layer::At(self.id.layer));
                    let encoder =
                        encoder.take().map_or_else(load, Ok).map(|e| encoder.insert(e))?;
                    let found =
                        sentence::encode(encoder, &sentences, self.layers)?.to_dtype(DType::F16)?;
                    if let Some(path) = &path {
                        FORMAT.save(
                            path,
                            self.id,
                            &compute_checksum(&found)?,
                            [("vectors".to_owned(), found.clone())],
                        )?;
                    }
                    found
                }
            };
            for rows in rows {
                vectors.push(found.narrow(0, rows.start, rows.len())?);
            }
            progress(Progress::Encoded { sentences: vectors.len(), total: all.len() });
        }
        Ok(vectors)
    }
}
