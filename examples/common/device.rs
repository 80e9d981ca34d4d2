//! The `--device` flag.

use anyhow::Result;
use mbert_encoder::{Device, DeviceChoice};

#[derive(clap::Args)]
pub struct DeviceArgs {
    /// Where to compute: `cpu`, `cuda[:N]`, `metal[:N]`, or `auto`: the first GPU if there is one and
    /// the build has `--features cuda` or `--features metal`, and otherwise the CPU.
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
}

impl DeviceArgs {
    pub fn device(&self) -> Result<Device> {
        Ok(self.device.open()?)
    }
}
