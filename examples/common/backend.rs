//! The flags that say how the encoder computes.

#[path = "device.rs"]
mod device;

use anyhow::Result;
use mbert_encoder::{Backend, Precision};

#[derive(clap::Args)]
pub struct BackendArgs {
    #[command(flatten)]
    device: device::DeviceArgs,
    /// The encoder's arithmetic: `f32`, `int16` (on the CPU only), or `auto` for the faster one here.
    #[arg(long, default_value = "auto")]
    precision: Precision,
}

impl BackendArgs {
    pub fn open(&self) -> Result<Backend> {
        Ok(Backend::new(&self.device.device()?, self.precision)?)
    }
}
