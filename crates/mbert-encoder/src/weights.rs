//! A memory-mapped safetensors file, under the names of a bare `BertModel`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use memmap2::Mmap;
use safetensors::SafeTensors;
use safetensors::tensor::TensorInfo;

use crate::files::WEIGHTS;
use crate::{Error, ModelFiles, Result};

pub struct Weights {
    path: PathBuf,
    map: Mmap,
    /// Where the tensors' bytes start.
    data: usize,
    tensors: HashMap<String, TensorInfo>,
    /// Where the tensors that this file lacks are.
    below: Option<Box<Self>>,
}

/// Checkpoints with a task head prefix the encoder's names, and old ones spell norms their own way.
fn bare(name: &str) -> String {
    let name = name.strip_prefix("bert.").or_else(|| name.strip_prefix("roberta.")).unwrap_or(name);
    name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")
}

impl Weights {
    pub fn open(files: &ModelFiles) -> Result<Self> {
        let base = Self::map(&files.folder.join(WEIGHTS), None)?;
        files.tuned.iter().try_fold(base, |below, path| Self::map(path, Some(below.into())))
    }

    fn map(path: &Path, below: Option<Box<Self>>) -> Result<Self> {
        let file = File::open(path).map_err(Error::file(path))?;
        // SAFETY: the map is only read, and `ModelFiles` requires that the file does not change.
        let map = unsafe { Mmap::map(&file) }.map_err(Error::file(path))?;
        let (header, metadata) = SafeTensors::read_metadata(&map).map_err(Error::damaged(path))?;
        let tensors = metadata
            .tensors()
            .into_iter()
            .map(|(name, info)| (bare(&name), info.clone()))
            .collect();
        Ok(Self { path: path.into(), map, data: size_of::<u64>() + header, tensors, below })
    }

    /// The whole tensor `name`, which must have `shape`.
    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Cow<'_, [f32]>> {
        self.rows(name, shape, 0..shape[0])
    }

    /// Some rows of the tensor `name`, which must have `shape`. Only their pages are read.
    pub fn rows(&self, name: &str, shape: &[usize], rows: Range<usize>) -> Result<Cow<'_, [f32]>> {
        let fail = |reason: String| Error::File {
            path: self.path.clone(),
            reason: format!("the tensor `{name}` {reason}"),
        };
        let Some(info) = self.tensors.get(name) else {
            return self
                .below
                .as_ref()
                .ok_or_else(|| fail("is missing".into()))?
                .rows(name, shape, rows);
        };
        if info.shape != shape || rows.end > shape[0] {
            return Err(fail(format!(
                "has shape {:?}; expected {shape:?}, with rows {rows:?}",
                info.shape
            )));
        }
        let dtype = DType::try_from(info.dtype)
            .ok()
            .filter(|dtype| matches!(dtype, DType::F32 | DType::F16 | DType::BF16 | DType::F64));
        let dtype =
            dtype.ok_or_else(|| fail(format!("has the unsupported type {:?}", info.dtype)))?;
        let (start, row_bytes) = (
            self.data + info.data_offsets.0,
            shape[1..].iter().product::<usize>() * dtype.size_in_bytes(),
        );
        let bytes = &self.map[start + rows.start * row_bytes..start + rows.end * row_bytes];
        if dtype == DType::F32 {
            return Ok(bytemuck::try_cast_slice(bytes)
                .map_or_else(|_| bytemuck::pod_collect_to_vec(bytes).into(), Cow::Borrowed));
        }
        let tensor = Tensor::from_raw_buffer(
            bytes,
            dtype,
            &[bytes.len() / dtype.size_in_bytes()],
            &Device::Cpu,
        );
        Ok(tensor
            .and_then(|tensor| tensor.to_dtype(DType::F32)?.to_vec1())
            .map_err(Error::file(&self.path))?
            .into())
    }
}
