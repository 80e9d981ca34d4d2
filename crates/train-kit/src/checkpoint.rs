//! Versioned safetensors files.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use safetensors::SafeTensors;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Activation, Dense, Error, Result};

/// The one metadata key. With several, their order and so the file's bytes would vary.
const KEY: &str = "checkpoint";

/// The encoder whose vectors something was computed from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EncoderId {
    /// Its name on the hub, or the name of its folder.
    pub model: String,
    /// Its commit on the hub.
    pub revision: Option<String>,
    /// A hash of its configuration, tokenizer and weights.
    pub fingerprint: String,
    /// The layer that was read; 0 is the embeddings.
    pub layer: usize,
}

impl EncoderId {
    /// Whether both give the same vectors, wherever each was loaded from.
    pub fn matches(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint && self.layer == other.layer
    }
}

impl fmt::Display for EncoderId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "layer {} of {} (fingerprint {:.12})", self.layer, self.model, self.fingerprint)
    }
}

/// A kind of checkpoint, and the version of its layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// Such as `fsl-heads`.
    pub name: &'static str,
    /// Raised whenever the tensors or the `info` change their meaning.
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
struct Header<I> {
    format: String,
    version: u32,
    encoder: EncoderId,
    info: I,
}

/// The contents of a checkpoint: tensors, the encoder that they go with, and any `info`.
#[derive(Clone, Debug)]
pub struct Checkpoint<I> {
    /// The encoder that it was made for.
    pub encoder: EncoderId,
    /// What its writer stored beside the tensors.
    pub info: I,
    path: PathBuf,
    tensors: HashMap<String, Tensor>,
}

impl Format {
    /// Writes a checkpoint, whole or not at all. Any safetensors reader can open it.
    pub fn save(
        self,
        path: &Path,
        encoder: &EncoderId,
        info: &impl Serialize,
        tensors: impl IntoIterator<Item = (String, Tensor)>,
    ) -> Result<()> {
        let write = || {
            let header = Header {
                format: self.name.to_owned(),
                version: self.version,
                encoder: encoder.clone(),
                info,
            };
            let metadata = [(KEY.to_owned(), serde_json::to_string(&header)?)].into();
            let bytes =
                safetensors::serialize(tensors, Some(metadata)).map_err(std::io::Error::other)?;
            file_kit::write_file(path, bytes)
        };
        write().map_err(|cause| Error::Io { path: path.into(), cause })
    }

    /// Reads a checkpoint of this format and version.
    pub fn load<I: DeserializeOwned>(self, path: &Path) -> Result<Checkpoint<I>> {
        let bytes = std::fs::read(path).map_err(|cause| Error::Io { path: path.into(), cause })?;
        self.load_bytes(path, &bytes)
    }

    /// Like [`Self::load`], for a checkpoint in memory, which errors call `path`.
    pub fn load_bytes<I: DeserializeOwned>(
        self,
        path: &Path,
        bytes: &[u8],
    ) -> Result<Checkpoint<I>> {
        let damaged = |reason: &dyn fmt::Display| Error::Damaged {
            path: path.into(),
            reason: reason.to_string(),
        };
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(|error| damaged(&error))?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(KEY));
        let header = header.ok_or_else(|| damaged(&"it has no `checkpoint` metadata"))?;
        let Header::<serde_json::Value> { format, version, encoder, info } =
            serde_json::from_str(header).map_err(|error| damaged(&error))?;
        if format != self.name || version != self.version {
            let expected = format!("{:?} version {}", self.name, self.version);
            return Err(Error::WrongFormat {
                path: path.into(),
                found: format!("{format:?} version {version}"),
                expected,
            });
        }
        Ok(Checkpoint {
            encoder,
            info: serde_json::from_value(info).map_err(|error| damaged(&error))?,
            path: path.into(),
            tensors: candle_core::safetensors::load_buffer(bytes, &Device::Cpu)
                .map_err(|error| damaged(&error))?,
        })
    }
}

impl<I> Checkpoint<I> {
    /// The tensor `name`, which must have the shape `dims`.
    pub fn tensor(&self, name: &str, dims: &[usize]) -> Result<&Tensor> {
        let (path, name) = (self.path.clone(), name.to_owned());
        match self.tensors.get(&name) {
            Some(tensor) if tensor.dims() == dims => Ok(tensor),
            Some(tensor) => Err(Error::WrongShape {
                path,
                name,
                found: tensor.dims().to_vec(),
                expected: dims.to_vec(),
            }),
            None => Err(Error::MissingTensor { path, name }),
        }
    }

    /// The layer that [`Dense::tensors`] stored as `name`, in `f32`.
    pub fn dense(
        &self,
        name: &str,
        inputs: usize,
        outputs: usize,
        activation: Activation,
    ) -> Result<Dense> {
        let part = |part: &str, dims: &[usize]| -> Result<Tensor> {
            Ok(self.tensor(&format!("{name}.{part}"), dims)?.to_dtype(DType::F32)?)
        };
        let (weight, bias) = (part("weight", &[outputs, inputs])?, part("bias", &[outputs])?);
        Ok(Dense { weight, bias, activation })
    }

    /// Checks that it was made for `encoder`.
    pub fn require_encoder(&self, encoder: &EncoderId) -> Result<()> {
        if self.encoder.matches(encoder) {
            return Ok(());
        }
        Err(Error::WrongEncoder {
            path: self.path.clone(),
            trained: self.encoder.clone().into(),
            given: encoder.clone().into(),
        })
    }
}
