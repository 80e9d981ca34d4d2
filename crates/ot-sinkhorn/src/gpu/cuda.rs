//! Launches on CUDA. NVRTC, which candle links anyway, compiles each program when it is first used.

use std::sync::{Mutex, OnceLock, PoisonError};

use candle_core::backend::BackendDevice;
use candle_core::cuda::cudarc::driver::result::{device::get_mem_pool, mem_pool};
use candle_core::cuda::cudarc::driver::sys::CUmemPool_attribute;
use candle_core::cuda::cudarc::driver::{CudaContext, DeviceRepr, LaunchConfig, PushKernelArg};
use candle_core::cuda::cudarc::nvrtc::compile_ptx;
use candle_core::cuda::{CudaDType, WrapErr};
use candle_core::{CudaDevice, DType, Error, Result, Storage, bail};

use super::{Dialect, Launch, Launcher, Packed, Program, source};

/// The bytes that a device's memory pool keeps at a synchronisation.
const RELEASE_THRESHOLD: u64 = 1 << 30;

// SAFETY: `Packed` is plain bytes, laid out as the kernels' first parameter.
unsafe impl DeviceRepr for Packed {}

/// A program's name among a device's modules, and its PTX, which suits every device.
fn module(program: Program, dtype: DType) -> Result<&'static (String, String)> {
    type Compiled = OnceLock<std::result::Result<(String, String), String>>;
    static MODULES: [[Compiled; 2]; Program::ALL.len()] =
        [const { [const { OnceLock::new() }; 2] }; _];
    let compiled = MODULES[program as usize][usize::from(dtype == DType::F64)].get_or_init(|| {
        let name = format!("ot-sinkhorn {} {program:?} {dtype:?}", env!("CARGO_PKG_VERSION"));
        match compile_ptx(source(Dialect::Cuda, program, dtype)) {
            Ok(ptx) => Ok((name, ptx.to_src())),
            Err(error) => Err(format!("cannot compile {name}: {error}")),
        }
    });
    compiled.as_ref().map_err(|message| Error::msg(message.clone()))
}

/// Sets the release threshold of this process's memory pool, once for each device, unless the
/// application has set one. At CUDA's default of 0, every synchronisation unmaps the freed buffers,
/// and the next solve must map them again.
fn retain_freed_memory(context: &CudaContext) -> Result<()> {
    static CONFIGURED_ORDINALS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let mut ordinals = CONFIGURED_ORDINALS.lock().unwrap_or_else(PoisonError::into_inner);
    if ordinals.contains(&context.ordinal()) || !context.has_async_alloc() {
        return Ok(());
    }
    ordinals.push(context.ordinal());
    let (attribute, mut threshold) = (CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 0u64);
    // SAFETY: the context keeps its device and pool valid, and this attribute's value is a `u64`.
    unsafe {
        let pool = get_mem_pool(context.cu_device()).w()?;
        mem_pool::get_attribute(pool, attribute, (&raw mut threshold).cast()).w()?;
        if threshold == 0 {
            threshold = RELEASE_THRESHOLD;
            mem_pool::set_attribute(pool, attribute, (&raw mut threshold).cast()).w()?;
        }
    }
    Ok(())
}

fn launch_in<T: CudaDType>(device: &CudaDevice, launch: Launch) -> Result<()> {
    let (name, ptx) = module(launch.program, launch.dtype)?;
    let function = device.get_or_load_custom_func(launch.entry, name, ptx)?;
    let mut inputs = [const { None }; 5];
    for (view, input) in inputs.iter_mut().zip(launch.inputs) {
        *view = match input {
            Some((Storage::Cuda(storage), range)) => {
                Some(storage.as_cuda_slice::<T>()?.slice(range))
            }
            Some(_) => bail!("an input of ot-sinkhorn is not on CUDA"),
            None => None,
        };
    }
    let (null, mut builder) = (0u64, function.builder());
    builder.arg(&launch.params);
    for input in &inputs {
        match input {
            Some(view) => builder.arg(view),
            None => builder.arg(&null),
        };
    }
    for output in launch.outputs {
        match output {
            Some(Storage::Cuda(storage)) => builder.arg(storage.as_cuda_slice_mut::<T>()?),
            Some(_) => bail!("an output of ot-sinkhorn is not on CUDA"),
            None => builder.arg(&null),
        };
    }
    let config = LaunchConfig {
        grid_dim: (launch.blocks as u32, 1, 1),
        block_dim: (launch.lanes as u32, 1, 1),
        shared_mem_bytes: launch.shared_bytes as u32,
    };
    // SAFETY: the arguments are those of `ENTRY` in `kernels/cuda.h`, and the buffers have the sizes
    // that the parameters describe. They are freed in the order of this same stream.
    unsafe { builder.launch(config) }.w()?;
    Ok(())
}

impl Launcher for CudaDevice {
    fn dialect(&self) -> Dialect {
        Dialect::Cuda
    }

    fn allocate(&self, dtype: DType, len: usize) -> Result<Storage> {
        retain_freed_memory(self.cuda_stream().context())?;
        // SAFETY: the memory stays on the GPU until a kernel has written it, and any bits are a float.
        Ok(Storage::Cuda(unsafe { self.alloc_uninit(&len.into(), dtype) }?))
    }

    fn launch(&self, launch: Launch) -> Result<()> {
        match launch.dtype {
            DType::F64 => launch_in::<f64>(self, launch),
            _ => launch_in::<f32>(self, launch),
        }
    }
}
