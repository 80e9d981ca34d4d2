//! AdamW (Loshchilov and Hutter, 2019): one pass over each tensor on the CPU, and candle's ops on a GPU.

use candle_core::backprop::GradStore;
use candle_core::{DType, Device, Tensor, Var};
use rayon::prelude::*;

use crate::{Checkpoint, Error, Parameters, Result, host};

const BETAS: [f64; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
const MOMENTS: [&str; 2] = ["adamw.mean", "adamw.square"];
const STEPS: &str = "adamw.steps";
/// The values that one thread takes at a time.
const CHUNK: usize = 1 << 15;

/// The share of the learning rate at `step`, counted from 0: it rises evenly to 1 over `steps`.
pub fn warm_up(step: u64, steps: u64) -> f64 {
    if step < steps { (step + 1) as f64 / steps as f64 } else { 1.0 }
}

/// The optimiser, with PyTorch's defaults: betas of 0.9 and 0.999, and an epsilon of 1e-8.
#[derive(Debug)]
pub struct AdamW {
    slots: Vec<Slot>,
    weight_decay: f64,
    steps: u64,
}

#[derive(Debug)]
struct Slot {
    name: String,
    var: Var,
    /// On the device of `var`, from the first step on.
    moments: Option<[Tensor; 2]>,
}

impl Slot {
    fn moments(&self) -> Result<[Tensor; 2]> {
        match &self.moments {
            Some(moments) => Ok(moments.clone()),
            None => Ok([self.var.zeros_like()?, self.var.zeros_like()?]),
        }
    }
}

impl AdamW {
    /// An optimiser for all of `parameters`.
    pub fn new(parameters: &Parameters, weight_decay: f64) -> Self {
        let slot = |(name, var): (&str, &Var)| Slot {
            name: name.to_owned(),
            var: var.clone(),
            moments: None,
        };
        Self { slots: parameters.iter().map(slot).collect(), weight_decay, steps: 0 }
    }

    /// How many steps it has taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Updates every parameter, or none if a gradient is missing or not finite. A missing one is an
    /// error because candle drops gradients silently at ops that have no backward pass.
    pub fn step(&mut self, gradients: &GradStore, learning_rate: f64) -> Result<()> {
        self.step_with(gradients, learning_rate, Device::is_cpu)
    }

    /// `on_host` says for which devices the fused pass is used.
    fn step_with(
        &mut self,
        gradients: &GradStore,
        learning_rate: f64,
        on_host: fn(&Device) -> bool,
    ) -> Result<()> {
        let found = self.slots.iter().map(|Slot { name, var, .. }| {
            let missing = || Error::NoGradient { name: name.clone() };
            Ok(gradients.get(var).ok_or_else(missing)?.detach().contiguous()?)
        });
        let gradients: Vec<Tensor> = found.collect::<Result<_>>()?;
        let on_host = gradients.iter().all(|gradient| on_host(gradient.device()));
        if let Some(index) = finite(&gradients, on_host)?.iter().position(|finite| !finite) {
            return Err(Error::NotFinite { name: self.slots[index].name.clone() });
        }
        self.steps += 1;
        let corrections = BETAS.map(|beta| 1.0 - beta.powf(self.steps as f64));
        let update = Update {
            decay: (1.0 - learning_rate * self.weight_decay) as f32,
            rate: (learning_rate / corrections[0]) as f32,
            square_correction: corrections[1].recip() as f32,
        };
        for (slot, gradient) in self.slots.iter_mut().zip(gradients) {
            let mut moments = slot.moments()?;
            if on_host {
                update.in_place(&slot.var, &gradient, &moments)?;
            } else {
                moments = update.by_ops(&slot.var, &gradient, &moments)?;
            }
            slot.moments = Some(moments);
        }
        Ok(())
    }

    /// Its state, as tensors for a checkpoint. Their names start with `adamw.`.
    pub fn state(&self) -> Result<Vec<(String, Tensor)>> {
        let mut tensors = vec![(STEPS.to_owned(), Tensor::new(self.steps as i64, &Device::Cpu)?)];
        for slot in &self.slots {
            for (kind, moment) in MOMENTS.iter().zip(slot.moments()?) {
                tensors.push((format!("{kind}.{}", slot.name), moment.copy()?));
            }
        }
        Ok(tensors)
    }

    /// Continues from a checkpoint that holds a [`Self::state`].
    pub fn restore<I>(mut self, checkpoint: &Checkpoint<I>) -> Result<Self> {
        self.steps = checkpoint.tensor(STEPS, &[])?.to_scalar::<i64>()?.unsigned_abs();
        for Slot { name, var, moments } in &mut self.slots {
            let [mean, square] = MOMENTS.map(|kind| -> Result<Tensor> {
                let stored = checkpoint.tensor(&format!("{kind}.{name}"), var.dims())?;
                Ok(stored.to_dtype(var.dtype())?.to_device(var.device())?.copy()?)
            });
            *moments = Some([mean?, square?]);
        }
        Ok(self)
    }
}

/// Whether each of `gradients` is finite. A GPU is waited for once.
fn finite(gradients: &[Tensor], on_host: bool) -> candle_core::Result<Vec<bool>> {
    if on_host {
        let finite = |chunk: &[f32]| chunk.iter().fold(true, |all, value| all & value.is_finite());
        let check = |gradient| host::read(gradient, |values| values.par_chunks(CHUNK).all(finite));
        return gradients.iter().map(check).collect();
    }
    let sums: Vec<Tensor> =
        gradients.iter().map(Tensor::sum_all).collect::<candle_core::Result<_>>()?;
    let sums = Tensor::stack(&sums, 0)?.to_dtype(DType::F32)?.to_vec1::<f32>()?;
    Ok(sums.into_iter().map(f32::is_finite).collect())
}

#[derive(Clone, Copy)]
struct Update {
    decay: f32,
    rate: f32,
    square_correction: f32,
}

impl Update {
    /// Updates `var`, and returns the next moments.
    fn by_ops(
        self,
        var: &Var,
        gradient: &Tensor,
        [mean, square]: &[Tensor; 2],
    ) -> candle_core::Result<[Tensor; 2]> {
        let mean = ((mean * BETAS[0])? + (gradient * (1.0 - BETAS[0]))?)?;
        let square = ((square * BETAS[1])? + (gradient.sqr()? * (1.0 - BETAS[1]))?)?;
        let size = ((&square * f64::from(self.square_correction))?.sqrt()? + f64::from(EPSILON))?;
        let change = ((&mean * f64::from(self.rate))? / size)?;
        var.set(&((var.as_detached_tensor() * f64::from(self.decay))? - change)?)?;
        Ok([mean, square])
    }

    fn in_place(
        self,
        var: &Var,
        gradient: &Tensor,
        [mean, square]: &[Tensor; 2],
    ) -> candle_core::Result<()> {
        host::read(gradient, |gradient| {
            host::write(var, |weights| {
                host::write(mean, |means| {
                    host::write(square, |squares| self.apply(weights, gradient, [means, squares]))
                })?
            })?
        })?
    }

    fn apply(self, weights: &mut [f32], gradient: &[f32], [means, squares]: [&mut [f32]; 2]) {
        let (Self { decay, rate, square_correction }, [to_mean, to_square]) =
            (self, BETAS.map(|beta| (1.0 - beta) as f32));
        let chunks = (
            weights.par_chunks_mut(CHUNK),
            gradient.par_chunks(CHUNK),
            means.par_chunks_mut(CHUNK),
            squares.par_chunks_mut(CHUNK),
        );
        chunks.into_par_iter().for_each(|(weights, gradients, means, squares)| {
            for (((weight, &gradient), mean), square) in
                weights.iter_mut().zip(gradients).zip(means).zip(squares)
            {
                *mean += to_mean * (gradient - *mean);
                *square += to_square * (gradient * gradient - *square);
                *weight = *weight * decay
                    - rate * *mean / ((*square * square_correction).sqrt() + EPSILON);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ops_for_a_gpu_take_the_steps_of_the_fused_pass() -> Result<()> {
        let train = |on_host: fn(&Device) -> bool| -> Result<Vec<f32>> {
            let mut parameters = Parameters::new(3, DType::F32, &Device::Cpu);
            let x = parameters.uniform("x", &[9], 1.0)?;
            let mut optimizer = AdamW::new(&parameters, 0.1);
            for _ in 0..20 {
                optimizer.step_with(&(&x - 0.4)?.sqr()?.sum_all()?.backward()?, 0.02, on_host)?;
            }
            let infinite = (x.sum_all()? * f64::INFINITY)?.backward()?;
            assert!(matches!(
                optimizer.step_with(&infinite, 0.02, on_host),
                Err(Error::NotFinite { .. })
            ));
            Ok(x.to_vec1()?)
        };
        let (fused, plain) = (train(|_| true)?, train(|_| false)?);
        assert!(fused.iter().zip(&plain).all(|(a, b)| (a - b).abs() < 1e-5), "{fused:?} {plain:?}");
        Ok(())
    }
}
