//! One test body on the CPU, on each GPU that is compiled in, and on the emulator of each.

use std::cell::RefCell;
use std::sync::Arc;

use candle_core::{DType, Device, Storage};
use ot_sinkhorn::gpu::{self, Dialect, Launch, Launcher, Limits, Path};

use crate::common::Result;
use crate::emulator::Emulator;

thread_local! {
    static DEVICE: RefCell<Device> = const { RefCell::new(Device::Cpu) };
}

/// The device that the running test puts its tensors on.
pub fn device() -> Device {
    DEVICE.with_borrow(Clone::clone)
}

fn dialect() -> Option<Dialect> {
    gpu::launcher(&device()).map(|launcher| launcher.dialect())
}

/// Whether the running test goes through the GPU's code, emulated or not.
pub fn on_gpu() -> bool {
    dialect().is_some()
}

/// Whether the running test's device computes in `dtype`.
pub fn has(dtype: DType) -> bool {
    dtype != DType::F64 || dialect() != Some(Dialect::Metal)
}

/// A launcher under other limits.
struct Limited {
    launcher: Arc<dyn Launcher>,
    path: Option<Path>,
    emulated: bool,
}

impl Launcher for Limited {
    fn dialect(&self) -> Dialect {
        self.launcher.dialect()
    }

    fn limits(&self, dtype: DType) -> Limits {
        let shipped = self.launcher.limits(dtype);
        let Some(path) = self.path else { return shipped };
        // Tiles so small that the tests' problems have several, and blocks of few threads.
        let (warp, lanes) = if self.emulated { (2, 4) } else { (shipped.warp, shipped.lanes) };
        Limits { path, tile_entries: 20, warp, lanes, ..shipped }
    }

    fn allocate(&self, dtype: DType, len: usize) -> candle_core::Result<Storage> {
        self.launcher.allocate(dtype, len)
    }

    fn launch(&self, launch: Launch) -> candle_core::Result<()> {
        self.launcher.launch(launch)
    }
}

/// Runs `body` on a GPU, on `path` or else on the ones that the library chooses.
#[cfg(any(feature = "cuda", feature = "metal"))]
pub fn on(device: Device, path: Option<Path>, body: fn() -> Result) -> Result {
    let launcher = gpu::launcher(&device).unwrap();
    DEVICE.set(device);
    let result = match path {
        None => body(),
        path => gpu::with_launcher(Arc::new(Limited { launcher, path, emulated: false }), body),
    };
    DEVICE.set(Device::Cpu);
    result
}

/// The same on the emulator. Without a `path`, blocks have their real size, which is slow.
pub fn emulate(dialect: Dialect, path: Option<Path>, body: fn() -> Result) -> Result {
    let launcher = Arc::new(Emulator::new(dialect));
    gpu::with_launcher(Arc::new(Limited { launcher, path, emulated: true }), body)
}

/// Makes each body a module of tests: `cpu`, and for each GPU and each path `cuda::resident`,
/// `emulated_cuda::resident` and so on. Those after `in f64:` leave Metal out.
macro_rules! on_every_device {
    ($($any:ident),* $(; in f64: $($wide:ident),*)? $(,)?) => {
        $(mod $any {
            $crate::devices::on_every_device!(@cpu $any);
            $crate::devices::on_every_device!(@gpu $any, "cuda", cuda, emulated_cuda, new_cuda, Cuda);
            $crate::devices::on_every_device!(@gpu $any, "metal", metal, emulated_metal, new_metal, Metal);
        })*
        $($(mod $wide {
            $crate::devices::on_every_device!(@cpu $wide);
            $crate::devices::on_every_device!(@gpu $wide, "cuda", cuda, emulated_cuda, new_cuda, Cuda);
        })*)?
    };
    (@cpu $body:ident) => {
        #[test]
        fn cpu() -> $crate::common::Result {
            super::$body()
        }
    };
    (@gpu $body:ident, $feature:literal, $real:ident, $emulated:ident, $open:ident, $dialect:ident) => {
        #[cfg(feature = $feature)]
        mod $real {
            $crate::devices::on_every_device!(@paths [] |path| {
                $crate::devices::on(candle_core::Device::$open(0)?, path, super::super::$body)
            });
        }
        mod $emulated {
            $crate::devices::on_every_device!(@paths [#[ignore = "needs g++"]] |path| {
                $crate::devices::emulate(ot_sinkhorn::gpu::Dialect::$dialect, path, super::super::$body)
            });
        }
    };
    (@paths [$(#[$attribute:meta])?] |$path:ident| $run:block) => {
        use ot_sinkhorn::gpu::Path;

        fn run($path: Option<Path>) -> $crate::common::Result $run

        #[test] $(#[$attribute])? fn shipped() -> $crate::common::Result { run(None) }
        #[test] $(#[$attribute])? fn resident() -> $crate::common::Result { run(Some(Path::Resident)) }
        #[test] $(#[$attribute])? fn streamed() -> $crate::common::Result { run(Some(Path::Streamed)) }
        #[test] $(#[$attribute])? fn tiled() -> $crate::common::Result { run(Some(Path::Tiled)) }
    };
}
pub(crate) use on_every_device;
