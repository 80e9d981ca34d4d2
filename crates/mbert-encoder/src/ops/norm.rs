//! Dropout, the residual sum and the layer norm on the CPU, forward and backward.

use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};
use train_kit::host;

use super::{Affine, CHUNK_ROWS, Pass, add, scale};
use crate::Result;

/// A row's mean, and the inverse of its standard deviation.
fn moments(row: &[f32], epsilon: f32) -> (f32, f32) {
    let mean = Sum::new(row).dispatch() / row.len() as f32;
    (mean, (SumSquareSub::new(row, mean).dispatch() / row.len() as f32 + epsilon).sqrt().recip())
}

/// The layer norm of each row, in place.
pub fn normalize(rows: &mut [f32], weight: &[f32], bias: &[f32], epsilon: f32) {
    for row in rows.chunks_exact_mut(weight.len()) {
        let (pre_scale_bias, scale) = moments(row, epsilon);
        let options = NormalizeOptions {
            pre_scale_bias,
            scale,
            element_scale: Some(weight),
            bias: 0.0,
            element_bias: Some(bias),
        };
        Normalize::new_mut(row, options).dispatch();
    }
}

/// Replaces `branch` by `residual + dropout(branch)`, and writes the layer norm of that.
pub fn forward(
    norm: &Affine,
    branch: &mut [f32],
    residual: &[f32],
    out: &mut [f32],
    pass: &Pass,
    site: usize,
) -> Result<()> {
    let (weight, bias, chunk) =
        (norm.weight.to_vec1()?, norm.bias.to_vec1()?, CHUNK_ROWS * pass.width);
    let chunks =
        (branch.par_chunks_mut(chunk), residual.par_chunks(chunk), out.par_chunks_mut(chunk));
    chunks.into_par_iter().enumerate().try_for_each(|(part, (sum, residual, out))| {
        scale(sum, pass.hidden_mask(site, part, residual.len())?.as_deref());
        add(sum, residual);
        out.copy_from_slice(sum);
        normalize(out, &weight, &bias, pass.norm_epsilon);
        Ok(())
    })
}

/// Adds to the norm's gradients `into`. `gradient` comes in as that to the output, and leaves as that
/// to the residual. `sum` comes in as [`forward`] left the branch, and leaves as the gradient to it.
pub fn backward(
    norm: &Affine,
    into: &Affine,
    sum: &mut [f32],
    gradient: &mut [f32],
    pass: &Pass,
    site: usize,
) -> Result<()> {
    let (weight, width) = (norm.weight.to_vec1::<f32>()?, pass.width);
    let chunks =
        sum.par_chunks_mut(CHUNK_ROWS * width).zip(gradient.par_chunks_mut(CHUNK_ROWS * width));
    let partial = chunks.enumerate().map(|(part, (sum, gradient))| {
        let [mut to_weight, mut to_bias, mut product] = [(); 3].map(|()| vec![0.0; width]);
        for (x, gradient) in sum.chunks_exact_mut(width).zip(gradient.chunks_exact_mut(width)) {
            let (mean, inverse) = moments(x, pass.norm_epsilon);
            x.iter_mut().for_each(|x| *x = (*x - mean) * inverse);
            product
                .iter_mut()
                .zip(&*x)
                .zip(&*gradient)
                .for_each(|((product, x), gradient)| *product = x * gradient);
            add(&mut to_weight, &product);
            add(&mut to_bias, gradient);
            scale(gradient, Some(&weight));
            scale(&mut product, Some(&weight));
            let [level, slope] =
                [&*gradient, &product].map(|values| Sum::new(values).dispatch() / width as f32);
            gradient
                .iter_mut()
                .zip(&*x)
                .for_each(|(gradient, x)| *gradient = (*gradient - level - slope * x) * inverse);
        }
        sum.copy_from_slice(gradient);
        scale(sum, pass.hidden_mask(site, part, gradient.len())?.as_deref());
        Ok([to_weight, to_bias])
    });
    let partial: Vec<[Vec<f32>; 2]> = partial.collect::<Result<_>>()?;
    for (which, tensor) in [&into.weight, &into.bias].into_iter().enumerate() {
        host::write(tensor, |sums| partial.iter().for_each(|parts| add(sums, &parts[which])))?;
    }
    Ok(())
}
