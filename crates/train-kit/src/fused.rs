//! A [`Dense`](crate::Dense) layer on the CPU, as one op.

use std::sync::{Arc, OnceLock};

use candle_core::{CpuStorage, CustomOp3, Device, Layout, Result, Shape, Tensor};
use rayon::prelude::*;
use rten_simd::SimdUnaryOp;

use crate::buffers::Pool;
use crate::host::{self, values};
use crate::int16::{Int16Matrix, MAX_INPUTS};
use crate::product::{Product, multiply};
use crate::{Activation, Pass};

/// A weight in 16-bit integers, for the forward pass and for the backward one.
#[derive(Default)]
pub struct Packed([OnceLock<Option<Int16Matrix>>; 2]);

impl Packed {
    /// Other threads wait while one packs, so `pack` must not hand work to them.
    fn get(
        &self,
        direction: usize,
        pack: impl FnOnce() -> Result<Int16Matrix>,
    ) -> Result<&Int16Matrix> {
        let packed = self.0[direction].get_or_init(|| pack().ok());
        packed.as_ref().ok_or_else(|| candle_core::Error::msg("a weight could not be packed"))
    }
}

/// One call's share of a weight's gradient: the gradient to the product's rows, and the input's rows.
pub enum Term {
    Float([Tensor; 2]),
    Int16([Int16Matrix; 2]),
}

/// The sum of `terms`, in their order.
pub fn weight_gradient(weight: &Tensor, terms: &[Term]) -> Result<Tensor> {
    let (mut packed, mut upstream, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
    for term in terms {
        match term {
            Term::Int16(pair) => packed.push(pair.each_ref()),
            Term::Float([gradient, input]) => {
                upstream.push(gradient);
                inputs.push(input);
            }
        }
    }
    let exact = || Tensor::cat(&upstream, 0)?.t()?.times(&Tensor::cat(&inputs, 0)?);
    if packed.is_empty() {
        return exact();
    }
    let sum =
        Tensor::from_vec(Int16Matrix::sum_of_products(&packed)?, weight.shape(), &Device::Cpu)?;
    if upstream.is_empty() { Ok(sum) } else { sum + exact()? }
}

/// Takes the input, the weight and the bias, all contiguous.
pub struct Fused {
    pub activation: Activation,
    /// Rows, inputs and outputs.
    pub sizes: [usize; 3],
    pub pass: Pass,
    /// `None` is `f32`.
    pub packed: Option<Arc<Packed>>,
}

impl CustomOp3 for Fused {
    fn name(&self) -> &'static str {
        "dense"
    }

    fn cpu_fwd(
        &self,
        x: &CpuStorage,
        x_layout: &Layout,
        weight: &CpuStorage,
        layout: &Layout,
        bias: &CpuStorage,
        bias_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let ([rows, inputs, outputs], bias) = (self.sizes, values(bias, bias_layout)?);
        let mut output = if let Some(packed) = &self.packed {
            let mut output = vec![0.0; rows * outputs];
            let weight = packed.get(0, || Int16Matrix::new(values(weight, layout)?, inputs))?;
            weight.multiply(values(x, x_layout)?, bias, &mut output, &Pool::default())?;
            CpuStorage::F32(output)
        } else {
            let flat = Layout::contiguous_with_offset((rows, inputs), x_layout.start_offset());
            multiply((x, &flat), (weight, &layout.transpose(0, 1)?))?
        };
        if let CpuStorage::F32(output) = &mut output {
            output.par_chunks_mut(outputs).with_min_len(1 + (1 << 16) / outputs).for_each(|row| {
                if self.packed.is_none() {
                    row.iter_mut().zip(bias).for_each(|(value, bias)| *value += bias);
                }
                match self.activation {
                    Activation::None => {}
                    Activation::Relu => row
                        .iter_mut()
                        .for_each(|value| *value = if *value < 0.0 { 0.0 } else { *value }),
                    Activation::Tanh => rten_vecmath::Tanh {}.map_mut(row),
                }
            });
        }
        let leading = &x_layout.dims()[..x_layout.dims().len() - 1];
        Ok((output, [leading, &[outputs]].concat().into()))
    }

    fn bwd(
        &self,
        x: &Tensor,
        weight: &Tensor,
        _: &Tensor,
        output: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let [rows, inputs, outputs] = self.sizes;
        let (linear, to_bias) = host::read(&gradient.contiguous()?, |gradient| {
            host::read(output, |output| self.before_activation(output, gradient))
        })??;
        let (to_x, term) = if let Some(packed) = self.packed.as_ref().filter(|_| rows <= MAX_INPUTS)
        {
            let to_x = x.track_op().then(|| {
                let mut to_x = vec![0.0; rows * inputs];
                let pack =
                    || host::read(weight, |weight| Int16Matrix::transposed(weight, outputs))?;
                packed.get(1, pack)?.multiply(
                    &linear,
                    &vec![0.0; inputs],
                    &mut to_x,
                    &Pool::default(),
                )?;
                Tensor::from_vec(to_x, x.shape(), &Device::Cpu)
            });
            let x = host::read(x, |x| Int16Matrix::transposed(x, rows))??;
            (to_x, Term::Int16([Int16Matrix::transposed(&linear, rows)?, x]))
        } else {
            let linear = Tensor::from_vec(linear, (rows, outputs), &Device::Cpu)?;
            let to_x = x.track_op().then(|| linear.times(&weight.detach())?.reshape(x.shape()));
            (to_x, Term::Float([linear, x.detach().reshape((rows, inputs))?]))
        };
        let to_bias = Tensor::from_vec(to_bias, outputs, &Device::Cpu)?;
        Ok((to_x.transpose()?, self.pass.gradient(weight, term)?, Some(to_bias)))
    }
}

impl Fused {
    /// Carries a gradient back through the activation, given its output, and sums the result's rows.
    fn before_activation(&self, output: &[f32], gradient: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let outputs = self.sizes[2];
        let (mut linear, mut sums) = (Vec::with_capacity(output.len()), vec![0.0; outputs]);
        for (output, gradient) in output.chunks(outputs).zip(gradient.chunks(outputs)) {
            let (start, pairs) = (linear.len(), output.iter().zip(gradient));
            match self.activation {
                Activation::None => linear.extend(gradient),
                Activation::Relu => {
                    linear.extend(pairs.map(|(&y, &gradient)| if y > 0.0 { gradient } else { 0.0 }))
                }
                Activation::Tanh => {
                    linear.extend(pairs.map(|(y, gradient)| gradient * (1.0 - y * y)))
                }
            }
            sums.iter_mut().zip(&linear[start..]).for_each(|(sum, value)| *sum += value);
        }
        (linear, sums)
    }
}
