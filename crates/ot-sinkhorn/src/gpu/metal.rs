//! Launches on Metal, in candle's own command buffers. Metal compiles each program when it is first
//! used.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use candle_core::backend::BackendDevice;
use candle_core::{DType, Error, MetalDevice, Result, Storage, bail};
use candle_metal_kernels::metal::{Buffer, ComputeCommandEncoder, ComputePipeline};
use objc2_metal::{MTLCompileOptions, MTLComputePipelineState, MTLSize};

use super::{Dialect, Launch, Launcher, Limits, Program, source};

/// The pipelines by their GPU, program and name.
static PIPELINES: Mutex<BTreeMap<(u64, usize, &str), ComputePipeline>> =
    Mutex::new(BTreeMap::new());

fn pipeline(
    device: &MetalDevice,
    program: Program,
    entry: &'static str,
) -> Result<ComputePipeline> {
    let key = |entry| (device.registry_id(), program as usize, entry);
    let mut pipelines = PIPELINES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pipeline) = pipelines.get(&key(entry)) {
        return Ok(pipeline.clone());
    }
    let options = MTLCompileOptions::new();
    #[allow(deprecated, reason = "its successor, `setMathMode`, needs macOS 15")]
    options.setFastMathEnabled(false);
    let text = source(Dialect::Metal, program, DType::F32);
    let library = device.new_library_with_source(&text, Some(&options)).map_err(Error::wrap)?;
    let Limits { warp, lanes, .. } = device.limits(DType::F32);
    for &name in program.entries() {
        let function = library.get_function(name, None).map_err(Error::wrap)?;
        let built = device.new_compute_pipeline_state_with_function(&function);
        let built = built.map_err(Error::wrap)?;
        let width = built.as_ref().threadExecutionWidth();
        let most = built.max_total_threads_per_threadgroup();
        if width != warp || most < lanes {
            bail!(
                "ot-sinkhorn needs {lanes} threads in SIMD-groups of {warp}, as Apple silicon has; \
                 this GPU gives {most} in groups of {width}"
            );
        }
        pipelines.insert(key(name), built);
    }
    pipelines.get(&key(entry)).cloned().ok_or_else(|| Error::msg(format!("no kernel `{entry}`")))
}

fn buffer(storage: &Storage) -> Result<&Buffer> {
    match storage {
        Storage::Metal(storage) => Ok(storage.buffer()),
        _ => bail!("a buffer of ot-sinkhorn is not on Metal"),
    }
}

impl Launcher for MetalDevice {
    fn dialect(&self) -> Dialect {
        Dialect::Metal
    }

    fn allocate(&self, dtype: DType, len: usize) -> Result<Storage> {
        // SAFETY: the memory stays on the GPU until a kernel has written it, and any bits are a float.
        Ok(Storage::Metal(unsafe { self.alloc_uninit(&len.into(), dtype) }?))
    }

    fn launch(&self, launch: Launch) -> Result<()> {
        let pipeline = pipeline(self, launch.program, launch.entry)?;
        let (Some((first_input, _)), Some(first_output)) = (&launch.inputs[0], &launch.outputs[0])
        else {
            bail!("a launch of ot-sinkhorn lacks its first buffers");
        };
        let guard = self.command_encoder()?;
        let encoder: &ComputeCommandEncoder = guard.as_ref();
        encoder.set_compute_pipeline_state(&pipeline);
        encoder.set_bytes(0, &launch.params);
        // Dispatches run concurrently, on buffers that candle reuses, and it orders them by what they
        // declare here. Metal wants every argument bound, so the first stand in for those not used.
        for (index, input) in (1..).zip(&launch.inputs) {
            let (storage, start) = input.as_ref().map_or((*first_input, 0), |(s, r)| (*s, r.start));
            encoder.set_input_buffer(index, Some(buffer(storage)?), start * size_of::<f32>());
        }
        for (index, output) in (1 + launch.inputs.len()..).zip(&launch.outputs) {
            let storage = output.as_deref().unwrap_or(first_output);
            encoder.set_output_buffer(index, Some(buffer(storage)?), 0);
        }
        let line = |width| MTLSize { width, height: 1, depth: 1 };
        encoder.set_threadgroup_memory_length(0, launch.shared_bytes);
        encoder.dispatch_thread_groups(line(launch.blocks), line(launch.lanes));
        // candle's kernels share this encoder, and must find all threadgroup memory free.
        encoder.set_threadgroup_memory_length(0, 0);
        Ok(())
    }
}
