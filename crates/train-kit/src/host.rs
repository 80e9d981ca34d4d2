//! The values of a contiguous `f32` tensor on the CPU, without a copy.

use std::cell::Cell;
use std::ops::Range;

use candle_core::{CpuStorage, Error, InplaceOp1, Layout, Result, Storage, Tensor};

fn extent(layout: &Layout) -> Result<Range<usize>> {
    let (start, end) =
        layout.contiguous_offsets().ok_or(Error::RequiresContiguous { op: "host" })?;
    Ok(start..end)
}

/// The values behind the raw parts that a candle op is given.
pub(crate) fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    Ok(&storage.as_slice()?[extent(layout)?])
}

/// Calls `job` with the values of `tensor`.
pub fn read<R>(tensor: &Tensor, job: impl FnOnce(&[f32]) -> R) -> Result<R> {
    match &*tensor.storage_and_layout().0 {
        Storage::Cpu(storage) => Ok(job(values(storage, tensor.layout())?)),
        _ => candle_core::bail!(
            "expected a tensor on the CPU, found one on {:?}",
            tensor.device().location()
        ),
    }
}

/// Lets `job` change the values of `tensor`, and so of every tensor that shares them. `job` must not
/// use any of those.
pub fn write<R>(tensor: &Tensor, job: impl FnOnce(&mut [f32]) -> R) -> Result<R> {
    let op = Write { job: Cell::new(Some(job)), result: Cell::new(None) };
    tensor.inplace_op1(&op)?;
    op.result
        .take()
        .ok_or_else(|| Error::msg(format!("expected an f32 tensor, found {:?}", tensor.dtype())))
}

struct Write<F, R> {
    job: Cell<Option<F>>,
    result: Cell<Option<R>>,
}

impl<F: FnOnce(&mut [f32]) -> R, R> InplaceOp1 for Write<F, R> {
    fn name(&self) -> &'static str {
        "host::write"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> Result<()> {
        if let (CpuStorage::F32(values), Some(job)) = (storage, self.job.take()) {
            self.result.set(Some(job(&mut values[extent(layout)?])));
        }
        Ok(())
    }
}
