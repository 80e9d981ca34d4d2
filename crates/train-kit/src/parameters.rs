//! Named trainable tensors.

use std::collections::BTreeMap;

use candle_core::{DType, Device, Tensor, Var};
use rand::RngExt;

use crate::{Activation, Checkpoint, Dense, Error, Result, generator};

/// A model's trainable tensors. The first values of each depend only on the seed and its name, so
/// models that share a layer start it the same.
#[derive(Debug)]
pub struct Parameters {
    seed: u64,
    dtype: DType,
    device: Device,
    vars: BTreeMap<String, Var>,
}

impl Parameters {
    /// An empty set.
    pub fn new(seed: u64, dtype: DType, device: &Device) -> Self {
        Self { seed, dtype, device: device.clone(), vars: BTreeMap::new() }
    }

    /// Adds a tensor that starts as a copy of `values`.
    pub fn insert(&mut self, name: &str, values: &Tensor) -> Result<Tensor> {
        if self.vars.contains_key(name) {
            return Err(Error::DuplicateName { name: name.to_owned() });
        }
        let var =
            Var::from_tensor(&values.detach().to_dtype(self.dtype)?.to_device(&self.device)?)?;
        self.vars.insert(name.to_owned(), var.clone());
        Ok(var.into_inner())
    }

    /// Adds a tensor with values uniform between `-bound` and `bound`.
    pub fn uniform(&mut self, name: &str, shape: &[usize], bound: f32) -> Result<Tensor> {
        let draws = generator(self.seed, name, 0).random_iter::<f32>().take(shape.iter().product());
        self.insert(
            name,
            &Tensor::from_vec(
                draws.map(|draw| (2.0 * draw - 1.0) * bound).collect(),
                shape,
                &Device::Cpu,
            )?,
        )
    }

    /// Adds a layer as `name.weight` and `name.bias`, with PyTorch's initial distribution.
    pub fn dense(
        &mut self,
        name: &str,
        inputs: usize,
        outputs: usize,
        activation: Activation,
    ) -> Result<Dense> {
        let bound = (inputs as f32).sqrt().recip();
        let weight = self.uniform(&format!("{name}.weight"), &[outputs, inputs], bound)?;
        Ok(Dense {
            weight,
            bias: self.uniform(&format!("{name}.bias"), &[outputs], bound)?,
            activation,
        })
    }

    /// Like [`Self::dense`], for a square layer without activation that starts as the identity.
    pub fn identity(&mut self, name: &str, width: usize) -> Result<Dense> {
        let (eye, zeros) = (
            Tensor::eye(width, DType::F32, &Device::Cpu)?,
            Tensor::zeros(width, DType::F32, &Device::Cpu)?,
        );
        Ok(Dense {
            weight: self.insert(&format!("{name}.weight"), &eye)?,
            bias: self.insert(&format!("{name}.bias"), &zeros)?,
            activation: Activation::None,
        })
    }

    /// The tensors, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Var)> {
        self.vars.iter().map(|(name, var)| (name.as_str(), var))
    }

    /// A copy of the present values.
    pub fn snapshot(&self) -> Result<BTreeMap<String, Tensor>> {
        self.iter()
            .map(|(name, var)| Ok((name.to_owned(), var.as_detached_tensor().copy()?)))
            .collect()
    }

    /// Takes every tensor's values from `checkpoint`, or changes nothing if one is missing or of
    /// another shape.
    pub fn restore<I>(&self, checkpoint: &Checkpoint<I>) -> Result<()> {
        let values = self.iter().map(|(name, var)| {
            Ok(checkpoint
                .tensor(name, var.dims())?
                .to_dtype(self.dtype)?
                .to_device(&self.device)?)
        });
        let values: Vec<Tensor> = values.collect::<Result<_>>()?;
        self.vars.values().zip(values).try_for_each(|(var, values)| Ok(var.set(&values)?))
    }
}
