//! The seam between the host's logic and a GPU: buffers, launches, and reading reports.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use candle_core::backend::BackendStorage;
use candle_core::{CpuStorage, DType, Device, Storage, Tensor};

use super::geometry::Limits;
use super::layout::{Packed, Params, RECORD_SIZE, Status};
use super::source::{Dialect, Program};
use crate::{Error, Result};

/// The most blocks of a launch on CUDA, and within Metal's 32 bits.
const MAX_BLOCKS: usize = i32::MAX as usize;

/// A buffer that a kernel reads, and the range of its values that is meant.
pub type Input<'a> = (&'a Storage, Range<usize>);

/// One launch of one kernel. Every kernel takes the same list of buffers, and touches none that is
/// `None` here.
pub struct Launch<'a> {
    pub program: Program,
    pub entry: &'static str,
    pub dtype: DType,
    pub blocks: usize,
    pub lanes: usize,
    /// The lanes that exchange values.
    pub warp: usize,
    /// A multiple of 16.
    pub shared_bytes: usize,
    pub params: Packed,
    pub inputs: [Option<Input<'a>>; 5],
    /// These may be read too.
    pub outputs: [Option<&'a mut Storage>; 4],
}

/// All that a kind of GPU must provide.
pub trait Launcher: Send + Sync {
    fn dialect(&self) -> Dialect;

    fn limits(&self, dtype: DType) -> Limits {
        Limits::of(self.dialect(), dtype)
    }

    /// A buffer of `len` values, at least one, with any content.
    fn allocate(&self, dtype: DType, len: usize) -> candle_core::Result<Storage>;

    /// Queues a launch of at least one block, after all earlier work on its buffers.
    fn launch(&self, launch: Launch) -> candle_core::Result<()>;
}

thread_local! {
    static REPLACEMENT: RefCell<Option<Arc<dyn Launcher>>> = const { RefCell::new(None) };
}

/// The launcher for tensors on `device`, if it is a GPU.
pub fn launcher(device: &Device) -> Option<Arc<dyn Launcher>> {
    REPLACEMENT.with_borrow(Clone::clone).or_else(|| match device {
        #[cfg(feature = "cuda")]
        Device::Cuda(device) => Some(Arc::new(device.clone())),
        #[cfg(feature = "metal")]
        Device::Metal(device) => Some(Arc::new(device.clone())),
        _ => None,
    })
}

/// Runs `job` with all of this thread's tensors going to `launcher`, whatever their device.
pub fn with_launcher<R>(launcher: Arc<dyn Launcher>, job: impl FnOnce() -> R) -> R {
    struct Restore(Option<Arc<dyn Launcher>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            REPLACEMENT.set(self.0.take());
        }
    }
    let _restore = Restore(REPLACEMENT.replace(Some(launcher)));
    job()
}

/// A kernel with the size of its launch.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub program: Program,
    pub entry: &'static str,
    pub blocks: usize,
    /// The values in a block's shared memory.
    pub shared: usize,
    pub params: Params,
}

/// One report of a kernel.
pub type Record = (Status, [f64; RECORD_SIZE - 1]);

/// A GPU, and the type that it computes in.
#[derive(Clone)]
pub struct Gpu {
    launcher: Arc<dyn Launcher>,
    pub dtype: DType,
    pub limits: Limits,
}

impl Gpu {
    /// The GPU that holds `tensor`, or `None` if that is on the CPU.
    pub fn holding(input: &'static str, tensor: &Tensor) -> Result<Option<Self>> {
        let (device, dtype) = (tensor.device(), tensor.dtype());
        let refuse = |found, expected| Err(Error::Unsupported { input, found, expected });
        match launcher(device) {
            None if device.is_cpu() => Ok(None),
            None => refuse(
                format!("on {:?}", device.location()),
                "the CPU, as ot-sinkhorn was built without that GPU's feature, `cuda` or `metal`",
            ),
            Some(launcher) if launcher.dialect() == Dialect::Metal && dtype == DType::F64 => {
                refuse("of type F64".into(), "F32, F16 or BF16, as Metal has no F64")
            }
            Some(launcher) => Ok(Some(Self { limits: launcher.limits(dtype), launcher, dtype })),
        }
    }

    pub fn allocate(&self, len: usize) -> Result<Storage> {
        Ok(self.launcher.allocate(self.dtype, len.max(1))?)
    }

    /// Launches `kernel` on contiguous tensors.
    pub fn run(
        &self,
        kernel: &Kernel,
        inputs: [Option<&Tensor>; 5],
        outputs: [Option<&mut Storage>; 4],
    ) -> Result<()> {
        let &Kernel { program, entry, blocks, shared, ref params } = kernel;
        if blocks == 0 {
            return Ok(());
        } else if blocks > MAX_BLOCKS {
            return Err(Error::Unsupported {
                input: "batch",
                found: format!("of {} problems, which need {blocks} blocks", params.batch),
                expected: "fewer than 2^31 blocks on a GPU",
            });
        }
        let guards = inputs.map(|tensor| tensor.map(Tensor::storage_and_layout));
        let inputs = guards.each_ref().map(|guard| {
            let (storage, layout) = guard.as_ref()?;
            let start = layout.start_offset();
            Some((&**storage, start..start + layout.shape().elem_count()))
        });
        Ok(self.launcher.launch(Launch {
            program,
            entry,
            dtype: self.dtype,
            blocks,
            lanes: 1 << params.lane_bits,
            warp: 1 << params.warp_bits,
            shared_bytes: (shared * self.dtype.size_in_bytes()).next_multiple_of(16),
            params: params.pack(self.dtype),
            inputs,
            outputs: outputs.map(|output| output.map(|output| &mut *output)),
        })?)
    }
}

/// Waits for the GPU, and reads the first `count` records of `reports`.
pub fn records(reports: &Storage, count: usize) -> Result<Vec<Record>> {
    let values = match reports {
        Storage::Cpu(reports) => reports.clone(),
        Storage::Cuda(reports) => reports.to_cpu_storage()?,
        Storage::Metal(reports) => reports.to_cpu_storage()?,
    };
    let values = match values {
        CpuStorage::F64(values) => values,
        other => other.as_slice::<f32>()?.iter().map(|&value| value.into()).collect(),
    };
    let decode = |&[code, ref values @ ..]: &[f64; RECORD_SIZE]| {
        let status = Status::ALL.iter().find(|&&status| f64::from(status as u8) == code);
        Ok((*status.ok_or_else(|| unexpected(code))?, *values))
    };
    values.as_chunks().0.iter().take(count).map(decode).collect()
}

/// The error for a report that no kernel should have written.
pub fn unexpected(status: impl std::fmt::Debug) -> Error {
    candle_core::Error::msg(format!("an ot-sinkhorn kernel ended with the status {status:?}"))
        .into()
}

/// Cuts a buffer into consecutive tensors with the shapes of `models`, without a copy.
pub fn split<const N: usize>(buffer: Storage, models: [&Tensor; N]) -> Result<[Tensor; N]> {
    let all = Tensor::from((buffer, models.iter().map(|model| model.elem_count()).sum::<usize>()));
    let (mut pieces, mut start) = (models.map(Tensor::clone), 0);
    for piece in &mut pieces {
        *piece = all.narrow(0, start, piece.elem_count())?.reshape(piece.shape())?;
        start += piece.elem_count();
    }
    Ok(pieces)
}
