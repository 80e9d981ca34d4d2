//! The padding of a batch.

use candle_core::{D, DType, Device, Tensor};

use crate::{Error, Result};

/// The mask of one side: 1 for a point, and 0 for padding.
#[derive(Clone, Debug)]
pub(super) struct Mask {
    /// `[batch, len]`, on the host.
    pub flags: std::sync::Arc<[u8]>,
    /// `[..., len]`, of type `U8`, on the problem's device.
    tensor: Tensor,
}

impl Mask {
    /// Checks that `mask`, of any type, holds only 0 and 1.
    pub fn new(input: &'static str, mask: &Tensor, device: &Device) -> Result<Self> {
        let values = mask.detach().to_device(&Device::Cpu)?.to_dtype(DType::F64)?;
        let (values, len) = (values.flatten_all()?.to_vec1::<f64>()?, mask.dim(D::Minus1)?);
        if let Some(index) = values.iter().position(|&value| value != 0.0 && value != 1.0) {
            let value = values[index];
            return Err(Error::InvalidMask {
                problem: index / len,
                input,
                index: index % len,
                value,
            });
        }
        let flags: Vec<u8> = values.into_iter().map(|value| value as u8).collect();
        let tensor = Tensor::from_slice(&flags, mask.shape(), device)?;
        Ok(Self { flags: flags.into(), tensor })
    }

    /// Equal weights for each problem's points, which sum to 1 unless it has none.
    pub fn compute_uniform_weights(&self, dtype: DType) -> Result<Tensor> {
        let weights = self.flags.chunks(self.tensor.dim(D::Minus1)?).flat_map(|flags| {
            let point_count = flags.iter().filter(|&&flag| flag == 1).count().max(1);
            flags.iter().map(move |&flag| f64::from(flag) / point_count as f64)
        });
        let weights = Tensor::from_vec(weights.collect(), self.tensor.shape(), &Device::Cpu)?;
        Ok(weights.to_dtype(dtype)?.to_device(self.tensor.device())?)
    }

    /// Replaces the padding of `values`, which are `[..., len]` or `[..., len, dim]`, by zeros.
    pub fn zero_padding(&self, values: &Tensor) -> Result<Tensor> {
        let has_coordinates = values.rank() > self.tensor.rank();
        let mask = if has_coordinates { &self.tensor.unsqueeze(D::Minus1)? } else { &self.tensor };
        fill_padding(mask, values, 0.0)
    }

    /// Sets the costs `[..., n, m]` of every pair with a padded point to `+inf`.
    pub fn forbid_padding([rows, columns]: &[Self; 2], cost: &Tensor) -> Result<Tensor> {
        let cost = fill_padding(&rows.tensor.unsqueeze(D::Minus1)?, cost, f64::INFINITY)?;
        fill_padding(&columns.tensor.unsqueeze(D::Minus2)?, &cost, f64::INFINITY)
    }
}

/// `values`, with `filler` where the broadcast `mask` is 0.
fn fill_padding(mask: &Tensor, values: &Tensor, filler: f64) -> Result<Tensor> {
    // A GPU cannot launch a kernel on an empty tensor.
    if values.elem_count() == 0 {
        return Ok(values.clone());
    }
    let filler = Tensor::new(filler, &Device::Cpu)?.to_dtype(values.dtype())?;
    let filler = filler.to_device(values.device())?.broadcast_as(values.shape())?;
    Ok(mask.broadcast_as(values.shape())?.where_cond(values, &filler)?)
}
