//! Selects the CPU or a GPU by name.

use std::str::FromStr;

use candle_core::Device;

use crate::{Error, Result};

/// A device to open. It parses from `auto`, `cpu`, `cuda[:N]` or `metal[:N]`, in any letter case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// The first GPU if the build has the feature `cuda` or `metal` and it opens, or else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The NVIDIA GPU with this index.
    Cuda(usize),
    /// The Apple GPU with this index. It needs macOS 15 or later.
    Metal(usize),
}

/// The calls into one GPU backend, which the tests replace.
struct Driver {
    /// Returns the number of GPUs, or the reason that none can be used.
    count_devices: fn() -> std::result::Result<usize, String>,
    /// May panic for an index that is out of range.
    open_device: fn(usize) -> candle_core::Result<Device>,
}

impl DeviceChoice {
    /// Opens the device. A GPU that is named but unavailable is an error.
    pub fn open(self) -> Result<Device> {
        self.open_with(
            &Driver { count_devices: count_cuda_devices, open_device: Device::new_cuda },
            &Driver { count_devices: count_metal_devices, open_device: Device::new_metal },
        )
    }

    fn open_with(self, cuda: &Driver, metal: &Driver) -> Result<Device> {
        match self {
            Self::Auto => {
                Ok(cuda.open("cuda", 0).or_else(|_| metal.open("metal", 0)).unwrap_or(Device::Cpu))
            }
            Self::Cpu => Ok(Device::Cpu),
            Self::Cuda(index) => cuda.open("cuda", index),
            Self::Metal(index) => metal.open("metal", index),
        }
    }
}

impl Driver {
    fn open(&self, name: &str, index: usize) -> Result<Device> {
        let create_error = |reason| Error::Device { device: format!("{name}:{index}"), reason };
        let device_count = (self.count_devices)().map_err(create_error)?;
        if index >= device_count {
            return Err(create_error(format!("the number of {name} GPUs is {device_count}")));
        }
        (self.open_device)(index).map_err(|cause| create_error(cause.to_string()))
    }
}

fn count_cuda_devices() -> std::result::Result<usize, String> {
    cfg_select! {
        feature = "cuda" => {
            let count = candle_core::cuda::cudarc::driver::CudaContext::device_count();
            count.map(|count| count as usize).map_err(|cause| cause.to_string())
        }
        _ => Err("this build has no cuda: add `--features cuda` to cargo's flags".into()),
    }
}

fn count_metal_devices() -> std::result::Result<usize, String> {
    cfg_select! {
        feature = "metal" => {
            let device_count = candle_metal_kernels::metal::Device::all().len();
            // candle creates a residency set, and panics where that class does not exist.
            let descriptor_class = objc2::runtime::AnyClass::get(c"MTLResidencySetDescriptor");
            descriptor_class.map(|_| device_count).ok_or("Metal needs macOS 15 or later".into())
        }
        _ => Err("this build has no metal: add `--features metal` to cargo's flags".into()),
    }
}

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lowercase = text.to_lowercase();
        let (backend, index) = lowercase.split_once(':').unwrap_or((&lowercase, "0"));
        match (backend, index.parse()) {
            _ if lowercase == "auto" => Ok(Self::Auto),
            _ if lowercase == "cpu" => Ok(Self::Cpu),
            ("cuda", Ok(index)) => Ok(Self::Cuda(index)),
            ("metal", Ok(index)) => Ok(Self::Metal(index)),
            _ => Err(Error::UnknownDevice { name: text.to_owned() }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::DeviceChoice::{Auto, Cpu, Cuda, Metal};
    use super::*;

    /// Like candle's Metal backend, it panics for an index that is out of range.
    fn create_driver<const DEVICE_COUNT: usize>() -> Driver {
        Driver {
            count_devices: || Ok(DEVICE_COUNT),
            open_device: |index| Ok(vec![Device::Cpu; DEVICE_COUNT].swap_remove(index)),
        }
    }

    #[test]
    fn an_index_out_of_range_is_an_error() {
        let open =
            |choice: DeviceChoice| choice.open_with(&create_driver::<0>(), &create_driver::<1>());
        assert!(open(Metal(0)).is_ok());
        let message = open(Metal(1)).unwrap_err().to_string();
        assert!(message.contains("metal:1: the number of metal GPUs is 1"), "{message}");
        assert!(open(Cuda(0)).is_err());
    }

    #[test]
    fn auto_falls_back_to_the_cpu() {
        let missing = Driver { count_devices: || Err("no driver".into()), ..create_driver::<0>() };
        let busy = Driver { open_device: |_| candle_core::bail!("busy"), ..create_driver::<1>() };
        for driver in [create_driver::<0>(), missing, busy] {
            assert!(Auto.open_with(&driver, &driver).unwrap().is_cpu());
        }
    }

    #[test]
    fn names_are_parsed() {
        let choices = ["Auto", "CPU", "cuda", "metal:1"].map(|name| name.parse().ok());
        assert_eq!(choices, [Auto, Cpu, Cuda(0), Metal(1)].map(Some));
        for name in ["gpu", "cpu:0", "cuda:", "metal:-1"] {
            assert!(name.parse::<DeviceChoice>().is_err(), "{name}");
        }
    }
}
