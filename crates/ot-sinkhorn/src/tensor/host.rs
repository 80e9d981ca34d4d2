//! The bridge between tensors and slices, and into candle's autograd.

use std::sync::{Mutex, PoisonError};

use candle_core::{
    CpuStorage, CudaStorage, CustomOp3, DType, Layout, MetalStorage, Shape, Storage, Tensor,
    WithDType,
};

use crate::{Error, Result};

/// The type to compute in: half types are widened.
fn working_type(input: &'static str, tensor: &Tensor) -> Result<DType> {
    match tensor.dtype() {
        DType::F64 => Ok(DType::F64),
        DType::F32 | DType::F16 | DType::BF16 => Ok(DType::F32),
        other => Err(Error::Unsupported {
            input,
            found: format!("of type {other:?}"),
            expected: "F32, F64, F16 or BF16",
        }),
    }
}

/// `tensor` as contiguous values, still attached to its graph. It must be on the device of `first`,
/// the call's first input, and takes the type that that is computed in.
pub fn prepare(input: &'static str, tensor: &Tensor, first: &Tensor) -> Result<Tensor> {
    working_type(input, tensor)?;
    if !tensor.device().same_device(first.device()) {
        let found = format!("on {:?}, the first input on {:?}", tensor.device(), first.device());
        return Err(Error::Unsupported { input, found, expected: "one device for all inputs" });
    }
    Ok(tensor.to_dtype(working_type(input, first)?)?.contiguous()?)
}

/// Calls `job` with the values of [`prepare`]d tensors on the CPU, without a copy. `None` gives an
/// empty slice.
pub fn with_values<T: WithDType, R, const N: usize>(
    tensors: [Option<&Tensor>; N],
    job: impl FnOnce([&[T]; N]) -> Result<R>,
) -> Result<R> {
    let guards = tensors.map(|tensor| tensor.map(Tensor::storage_and_layout));
    let mut slices = [&[][..]; N];
    for (slice, guard) in slices.iter_mut().zip(&guards) {
        if let Some((storage, layout)) = guard
            && let (Storage::Cpu(storage), Some((start, end))) =
                (&**storage, layout.contiguous_offsets())
        {
            *slice = &storage.as_slice()?[start..end];
        }
    }
    job(slices)
}

/// A candle op whose value is already known. `backward` maps the op's value and the gradient to it
/// to the gradients of the three inputs.
struct Attached<F> {
    value: Mutex<Option<Storage>>,
    shape: Shape,
    backward: F,
}

type Gradients = [Option<Tensor>; 3];

/// Defines an op's forward pass on one kind of device, which hands over the value.
macro_rules! hand_over {
    ($name:ident, $device:ident, $storage:ty) => {
        fn $name(
            &self,
            _: &$storage,
            _: &Layout,
            _: &$storage,
            _: &Layout,
            _: &$storage,
            _: &Layout,
        ) -> candle_core::Result<($storage, Shape)> {
            match self.value.lock().unwrap_or_else(PoisonError::into_inner).take() {
                Some(Storage::$device(value)) => Ok((value, self.shape.clone())),
                _ => {
                    candle_core::bail!("an ot-sinkhorn op was applied twice, or on another device")
                }
            }
        }
    };
}

impl<F: Fn(&Tensor, &Tensor) -> Result<Gradients>> CustomOp3 for Attached<F> {
    fn name(&self) -> &'static str {
        "ot-sinkhorn"
    }

    hand_over!(cpu_fwd, Cpu, CpuStorage);
    hand_over!(cuda_fwd, Cuda, CudaStorage);
    hand_over!(metal_fwd, Metal, MetalStorage);

    fn bwd(
        &self,
        _: &Tensor,
        _: &Tensor,
        _: &Tensor,
        value: &Tensor,
        gradient: &Tensor,
    ) -> candle_core::Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        Ok((self.backward)(value, &gradient.contiguous()?)?.into())
    }
}

/// Makes `values` a tensor that depends on `inputs`. candle needs a gradient for each distinct
/// input that it tracks.
pub fn attach(
    values: Storage,
    shape: &[usize],
    inputs: [&Tensor; 3],
    backward: impl Fn(&Tensor, &Tensor) -> Result<Gradients> + Send + Sync + 'static,
) -> Result<Tensor> {
    let value = Mutex::new(Some(values));
    Ok(inputs[0].apply_op3(
        inputs[1],
        inputs[2],
        Attached { value, shape: shape.into(), backward },
    )?)
}

/// `values` for [`attach`].
pub fn stored<T: WithDType>(values: Vec<T>) -> Storage {
    Storage::Cpu(T::to_cpu_storage_owned(values))
}

/// A tensor of `values` in the shape of `model`.
pub fn shaped_like<T: WithDType>(values: Vec<T>, model: &Tensor) -> Result<Tensor> {
    Ok(Tensor::from_vec(values, model.shape(), model.device())?)
}
