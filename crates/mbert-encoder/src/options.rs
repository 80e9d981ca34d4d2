//! How a model is loaded and run.

use candle_core::Device;

use crate::{Error, Layer, Precision};

/// What does the arithmetic. A [`Precision`] converts into it, and the default is
/// [`Precision::Auto`]; both are on the CPU.
#[derive(Clone, Debug)]
pub enum Backend {
    /// This crate's fused kernels, on the CPU.
    Cpu(Precision),
    /// candle's own ops in `f32`. This is the way onto a CUDA or Metal device; on the CPU it is slow.
    Candle(Device),
}

impl Backend {
    /// The faster one for `device`. On a GPU [`Precision::Auto`] is `f32`, and [`Precision::Int16`]
    /// is an error.
    pub fn new(device: &Device, precision: Precision) -> crate::Result<Self> {
        match (device, precision) {
            (Device::Cpu, _) => Ok(Self::Cpu(precision)),
            (_, Precision::Int16) => Err(Error::Int16OnGpu),
            _ => Ok(Self::Candle(device.clone())),
        }
    }

    /// Where the layers are.
    pub fn device(&self) -> &Device {
        match self {
            Self::Cpu(_) => &Device::Cpu,
            Self::Candle(device) => device,
        }
    }

    /// The arithmetic that is used, for cache keys and reports; never [`Precision::Auto`].
    pub fn precision(&self) -> Precision {
        match self {
            Self::Cpu(precision) => precision.resolve(),
            Self::Candle(_) => Precision::F32,
        }
    }
}

impl Default for Backend {
    fn default() -> Self {
        Precision::Auto.into()
    }
}

impl From<Precision> for Backend {
    fn from(precision: Precision) -> Self {
        Self::Cpu(precision)
    }
}

/// The settings of an [`Encoder`](crate::Encoder). A [`Layer`] converts into them, with the CPU's
/// [`Precision::Auto`].
#[derive(Clone, Debug)]
pub struct Options {
    /// The layer that is read.
    pub layer: Layer,
    /// What does the arithmetic.
    pub backend: Backend,
}

impl Options {
    /// With a [`Backend`], or with a [`Precision`] on the CPU.
    pub fn new(layer: Layer, backend: impl Into<Backend>) -> Self {
        Self { layer, backend: backend.into() }
    }

    /// On `device`, as [`Backend::new`] has it.
    pub fn on(layer: Layer, precision: Precision, device: &Device) -> crate::Result<Self> {
        Ok(Self::new(layer, Backend::new(device, precision)?))
    }
}

impl From<Layer> for Options {
    fn from(layer: Layer) -> Self {
        Self::new(layer, Backend::default())
    }
}
