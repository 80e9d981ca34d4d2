//! Linear layers and GELU on the CPU, forward and backward.

use rayon::prelude::*;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdUnaryOp;
use rten_tensor::Matrix;
use rten_vecmath::{Erf, Exp, Gelu};
use train_kit::host;
use train_kit::int16::Int16Matrix;

use super::{Affine, Pool, add};
use crate::{Error, Precision, Result};

/// The values that one thread takes at a time in a pass over all of them.
const CHUNK: usize = 1 << 13;

/// `input · weightᵀ + bias`.
pub enum Linear {
    /// Frozen, in the order that the product reads it.
    Packed(PackedBMatrix<f32>, Vec<f32>),
    /// Frozen and quantised.
    Int16(Int16Matrix, Vec<f32>),
    /// Trainable, or on a device. The weight is `[outputs, inputs]`.
    Tensors(Affine),
}

/// A view of the first `shape[1]` columns of rows that are `stride` apart.
pub fn matrix(values: &[f32], shape: [usize; 2], stride: usize) -> Result<Matrix<'_, f32>> {
    Matrix::from_slice_with_strides(shape, values, [stride, 1]).map_err(Error::compute)
}

fn rows(values: &[f32], width: usize) -> Result<Matrix<'_, f32>> {
    matrix(values, [values.len() / width, width], width)
}

/// `out = alpha · a · b + beta · out`.
pub fn product(
    out: &mut [f32],
    a: Matrix<f32>,
    b: Matrix<f32>,
    [alpha, beta]: [f32; 2],
) -> Result<()> {
    let options = GemmOptions { alpha, beta, ..GemmOptions::default() };
    GemmExecutor::<f32>::new()
        .gemm(out, GemmInputA::Unpacked(a), GemmInputB::Unpacked(b), options)
        .map_err(Error::compute)
}

impl Linear {
    /// Packs `weight`, which is `[bias.len(), inputs]`.
    pub fn frozen(weight: &[f32], bias: Vec<f32>, precision: Precision) -> Result<Self> {
        let inputs = weight.len() / bias.len();
        Ok(match precision.resolve() {
            Precision::Int16 => Self::Int16(Int16Matrix::new(weight, inputs)?, bias),
            _ => Self::Packed(
                GemmExecutor::<f32>::new().prepack_b(rows(weight, inputs)?.transposed()),
                bias,
            ),
        })
    }

    /// The numbers of outputs and of inputs.
    pub fn shape(&self) -> Result<(usize, usize)> {
        Ok(match self {
            Self::Packed(weight, bias) => (bias.len(), weight.rows()),
            Self::Int16(weight, bias) => (bias.len(), weight.inputs()),
            Self::Tensors(affine) => affine.weight.dims2()?,
        })
    }

    pub fn forward(&self, input: &[f32], output: &mut [f32], pool: &Pool) -> Result<()> {
        let inputs = self.shape()?.1;
        let mut float = |weight: GemmInputB<f32>, bias: &[f32]| {
            let options =
                GemmOptions { bias: Some(BiasVector::Row(bias)), ..GemmOptions::default() };
            GemmExecutor::<f32>::new()
                .gemm(output, GemmInputA::Unpacked(rows(input, inputs)?), weight, options)
                .map_err(Error::compute)
        };
        match self {
            Self::Packed(weight, bias) => float(GemmInputB::Packed(weight), bias),
            Self::Tensors(Affine { weight, bias }) => {
                let bias = bias.to_vec1()?;
                host::read(weight, |weight| {
                    float(GemmInputB::Unpacked(rows(weight, inputs)?.transposed()), &bias)
                })?
            }
            Self::Int16(weight, bias) => Ok(weight.multiply(input, bias, output, pool)?),
        }
    }
}

/// Adds to the gradients `into` of a layer, given its `input` and the gradient to its output.
pub fn add_weight_gradients(into: &Affine, input: &[f32], upstream: &[f32]) -> Result<()> {
    let (outputs, inputs) = into.weight.dims2()?;
    host::write(&into.bias, |sums| upstream.chunks_exact(outputs).for_each(|row| add(sums, row)))?;
    host::write(&into.weight, |sums| {
        product(sums, rows(upstream, outputs)?.transposed(), rows(input, inputs)?, [1.0, 1.0])
    })?
}

/// Writes the gradient to the input of `layer`.
pub fn input_gradient(layer: &Affine, upstream: &[f32], out: &mut [f32]) -> Result<()> {
    let (outputs, inputs) = layer.weight.dims2()?;
    host::read(&layer.weight, |weight| {
        product(out, rows(upstream, outputs)?, rows(weight, inputs)?, [1.0, 0.0])
    })?
}

pub fn gelu(values: &mut [f32]) {
    values.par_chunks_mut(CHUNK).for_each(|chunk| Gelu {}.map_mut(chunk));
}

/// Carries `gradient` back through GELU at `values`, and replaces `values` by their GELU.
pub fn gelu_backward(values: &mut [f32], gradient: &mut [f32]) {
    let density_at_zero = (2.0 * std::f32::consts::PI).sqrt().recip();
    values.par_chunks_mut(CHUNK).zip(gradient.par_chunks_mut(CHUNK)).for_each(
        |(values, gradient)| {
            let mut erf: Vec<f32> =
                values.iter().map(|x| x * std::f32::consts::FRAC_1_SQRT_2).collect();
            let mut bell: Vec<f32> = values.iter().map(|x| -0.5 * x * x).collect();
            Erf {}.map_mut(&mut erf);
            Exp {}.map_mut(&mut bell);
            for (((x, gradient), erf), bell) in values.iter_mut().zip(gradient).zip(erf).zip(bell) {
                let below = 0.5 + 0.5 * erf;
                *gradient *= below + *x * bell * density_at_zero;
                *x *= below;
            }
        },
    );
}
