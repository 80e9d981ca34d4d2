//! The network's ops on rows of tokens, with their gradients. None of them pads.

use std::ops::Range;

use candle_core::{CpuStorage, CustomOp2, Error, Layout, Result, Shape, Tensor};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Sigmoid, Softmax};
use train_kit::host;

/// A matrix of `f32`.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    values: &'a [f32],
    width: usize,
}

impl<'a> Rows<'a> {
    fn row(self, row: usize) -> &'a [f32] {
        &self.values[row * self.width..][..self.width]
    }
}

fn row_mut(values: &mut [f32], row: usize, width: usize) -> &mut [f32] {
    &mut values[row * width..][..width]
}

fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// A function of two matrices.
pub(super) trait Kernel: Send + Sync + Sized + 'static {
    /// The output and its width.
    fn forward(&self, a: Rows, b: Rows) -> (Vec<f32>, usize);
    /// Adds to the gradients of both inputs, given the output and the gradient to it.
    fn backward(&self, inputs: [Rows; 2], output: Rows, upstream: Rows, sums: [&mut [f32]; 2]);

    fn apply(self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        a.contiguous()?.apply_op2(&b.contiguous()?, Op(self))
    }

    /// For a kernel that ignores its second matrix.
    fn apply_to(self, a: &Tensor) -> Result<Tensor> {
        self.apply(a, &Tensor::zeros((1, 1), a.dtype(), a.device())?)
    }
}

struct Op<K>(K);

fn rows<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<Rows<'a>> {
    let (start, end) =
        layout.contiguous_offsets().ok_or(Error::RequiresContiguous { op: "rows" })?;
    Ok(Rows { values: &storage.as_slice()?[start..end], width: layout.shape().dims2()?.1 })
}

fn read<R>(tensor: &Tensor, job: impl FnOnce(Rows) -> Result<R>) -> Result<R> {
    let width = tensor.dim(1)?;
    host::read(&tensor.contiguous()?, |values| job(Rows { values, width }))?
}

impl<K: Kernel> CustomOp2 for Op<K> {
    fn name(&self) -> &'static str {
        std::any::type_name::<K>()
    }

    fn cpu_fwd(
        &self,
        a: &CpuStorage,
        a_layout: &Layout,
        b: &CpuStorage,
        b_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (output, width) = self.0.forward(rows(a, a_layout)?, rows(b, b_layout)?);
        let shape = (output.len() / width, width).into();
        Ok((CpuStorage::F32(output), shape))
    }

    fn bwd(
        &self,
        a: &Tensor,
        b: &Tensor,
        output: &Tensor,
        upstream: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let (mut to_a, mut to_b) = (vec![0.0; a.elem_count()], vec![0.0; b.elem_count()]);
        let job = |inputs: [Rows; 2]| {
            read(output, |output| {
                read(upstream, |upstream| {
                    self.0.backward(inputs, output, upstream, [&mut to_a, &mut to_b]);
                    Ok(())
                })
            })
        };
        read(a, |a| read(b, |b| { job }([a, b])))?;
        let like = |values, input: &Tensor| Tensor::from_vec(values, input.shape(), input.device());
        Ok((Some(like(to_a, a)?), Some(like(to_b, b)?)))
    }
}

/// For each `[i, j]`, the row `a[i] + b[j] + a[i] * b[j]`.
pub(super) struct Pairs(pub Vec<[usize; 2]>);

impl Kernel for Pairs {
    fn forward(&self, a: Rows, b: Rows) -> (Vec<f32>, usize) {
        let mut output = Vec::with_capacity(self.0.len() * a.width);
        for &[i, j] in &self.0 {
            output.extend(a.row(i).iter().zip(b.row(j)).map(|(a, b)| a + b + a * b));
        }
        (output, a.width)
    }

    fn backward(&self, [a, b]: [Rows; 2], _: Rows, upstream: Rows, [to_a, to_b]: [&mut [f32]; 2]) {
        for (row, &[i, j]) in self.0.iter().enumerate() {
            for (sums, place, other) in [(&mut *to_a, i, b.row(j)), (&mut *to_b, j, a.row(i))] {
                let terms = upstream.row(row).iter().zip(other).map(|(g, other)| g * (1.0 + other));
                row_mut(sums, place, a.width).iter_mut().zip(terms).for_each(|(sum, t)| *sum += t);
            }
        }
    }
}

/// For each `[i, j]`, the dot product of `a[i]` and `b[j]`.
pub(super) struct Dots(pub Vec<[usize; 2]>);

impl Kernel for Dots {
    fn forward(&self, a: Rows, b: Rows) -> (Vec<f32>, usize) {
        // Separate sums let the compiler use vectors.
        let dot = |&[i, j]: &[usize; 2]| {
            let mut sums = [0f32; 16];
            let ((a, a_rest), (b, b_rest)) =
                (a.row(i).as_chunks::<16>(), b.row(j).as_chunks::<16>());
            for (a, b) in a.iter().zip(b) {
                sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
            }
            sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum::<f32>()
        };
        (self.0.iter().map(dot).collect(), 1)
    }

    fn backward(&self, [a, b]: [Rows; 2], _: Rows, upstream: Rows, [to_a, to_b]: [&mut [f32]; 2]) {
        for (&[i, j], &gradient) in self.0.iter().zip(upstream.values).filter(|(_, g)| **g != 0.0) {
            add_scaled(row_mut(to_a, i, a.width), b.row(j), gradient);
            add_scaled(row_mut(to_b, j, a.width), a.row(i), gradient);
        }
    }
}

/// Adds to each row of `a` the rows of the table `b` that are listed for it.
pub(super) struct Bags(pub Vec<Vec<usize>>);

impl Kernel for Bags {
    fn forward(&self, a: Rows, table: Rows) -> (Vec<f32>, usize) {
        let mut output = a.values.to_vec();
        for (sums, bag) in output.chunks_exact_mut(a.width).zip(&self.0) {
            bag.iter().for_each(|&feature| add_scaled(sums, table.row(feature), 1.0));
        }
        (output, a.width)
    }

    fn backward(&self, _: [Rows; 2], _: Rows, upstream: Rows, [to_a, to_table]: [&mut [f32]; 2]) {
        add_scaled(to_a, upstream.values, 1.0);
        for (row, bag) in self.0.iter().enumerate() {
            for &feature in bag {
                add_scaled(row_mut(to_table, feature, upstream.width), upstream.row(row), 1.0);
            }
        }
    }
}

/// The recurrence `h = f * h + (1 - f) * c` over the rows of each sentence, where `f` is the sigmoid
/// of `a`, and `c` is `b`. A token gets the state before it: from its left in the first half of the
/// columns, and from its right in the second.
pub(super) struct Scan(pub Vec<Range<usize>>);

impl Scan {
    /// For each sentence and direction, the values of its tokens in the order of the recurrence.
    fn runs(&self, width: usize) -> impl Iterator<Item = Vec<Range<usize>>> {
        self.0.iter().flat_map(move |rows| {
            let (half, starts) = (width / 2, rows.clone().map(move |row| row * width));
            let rightward = starts.clone().map(|start| start..start + half).collect();
            [rightward, starts.rev().map(|start| start + half..start + width).collect()]
        })
    }
}

fn sigmoid(values: &[f32]) -> Vec<f32> {
    let mut values = values.to_vec();
    Sigmoid {}.map_mut(&mut values);
    values
}

impl Kernel for Scan {
    fn forward(&self, a: Rows, c: Rows) -> (Vec<f32>, usize) {
        let (keep, mut output) = (sigmoid(a.values), vec![0.0; a.values.len()]);
        for run in self.runs(a.width) {
            let mut state = vec![0.0; run.first().map_or(0, |at| at.len())];
            for at in run {
                output[at.clone()].copy_from_slice(&state);
                let steps = state.iter_mut().zip(&keep[at.clone()]).zip(&c.values[at]);
                steps.for_each(|((h, f), c)| *h = c + f * (*h - c));
            }
        }
        (output, a.width)
    }

    fn backward(&self, [a, c]: [Rows; 2], h: Rows, upstream: Rows, [to_a, to_c]: [&mut [f32]; 2]) {
        let keep = sigmoid(a.values);
        for run in self.runs(a.width) {
            let mut carried = vec![0.0; run.first().map_or(0, |at| at.len())];
            for at in run.into_iter().rev() {
                let [f, c, h, upstream] =
                    [&keep[..], c.values, h.values, upstream.values].map(|all| &all[at.clone()]);
                let (to_a, to_c) = (&mut to_a[at.clone()], &mut to_c[at]);
                for (i, g) in carried.iter_mut().enumerate() {
                    to_c[i] = *g * (1.0 - f[i]);
                    to_a[i] = to_c[i] * f[i] * (h[i] - c[i]);
                    *g = *g * f[i] + upstream[i];
                }
            }
        }
    }
}

/// Probabilities below this count as 0, which keeps slow subnormal numbers out of the products.
const NEGLIGIBLE: f32 = 1e-7;

pub(super) fn softmax(scores: &[f32]) -> Vec<f32> {
    let mut values = scores.to_vec();
    Softmax::new_mut(&mut values).dispatch();
    values
}

/// The summed cross-entropy of choices, each a run of the scores and the right place in that run.
pub(super) struct CrossEntropy(pub Vec<(Range<usize>, usize)>);

impl Kernel for CrossEntropy {
    fn forward(&self, scores: Rows, _: Rows) -> (Vec<f32>, usize) {
        let chance =
            |(run, right): &(Range<usize>, usize)| softmax(&scores.values[run.clone()])[*right];
        (vec![self.0.iter().map(|choice| -chance(choice).max(1e-30).ln()).sum()], 1)
    }

    fn backward(
        &self,
        [scores, _]: [Rows; 2],
        _: Rows,
        upstream: Rows,
        [sums, _]: [&mut [f32]; 2],
    ) {
        for (run, right) in &self.0 {
            let mut errors = softmax(&scores.values[run.clone()]);
            errors[*right] -= 1.0;
            errors
                .iter_mut()
                .filter(|error| error.abs() < NEGLIGIBLE)
                .for_each(|error| *error = 0.0);
            add_scaled(&mut sums[run.clone()], &errors, upstream.values[0]);
        }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{DType, Device};
    use train_kit::Parameters;

    use super::*;

    fn check<K: Kernel>(kernel: impl Fn() -> K) -> crate::Result<()> {
        let mut parameters = Parameters::new(1, DType::F32, &Device::Cpu);
        let inputs =
            [parameters.uniform("a", &[5, 18], 1.0)?, parameters.uniform("b", &[5, 18], 1.0)?];
        let loss = || kernel().apply(&inputs[0], &inputs[1])?.sin()?.sum_all();
        let gradients = loss()?.backward()?;
        for input in &inputs {
            let found: Vec<f32> = gradients.get(input).unwrap().flatten_all()?.to_vec1()?;
            for (place, found) in found.into_iter().enumerate() {
                let moved = |step: f32| {
                    host::write(input, |values| values[place] += step)?;
                    loss()?.to_scalar::<f32>()
                };
                let (above, below, _) = (moved(0.01)?, moved(-0.02)?, moved(0.01)?);
                let expected = (above - below) / 0.02;
                assert!((found - expected).abs() < 5e-3, "{found} is not {expected} at {place}");
            }
        }
        Ok(())
    }

    #[test]
    fn gradients_match_finite_differences() -> crate::Result<()> {
        check(|| Pairs(vec![[0, 1], [0, 2], [4, 1]]))?;
        check(|| Dots(vec![[0, 1], [0, 2], [4, 1]]))?;
        check(|| Bags(vec![vec![0, 3], vec![], vec![3], vec![1, 1], vec![4]]))?;
        check(|| Scan(vec![0..1, 1..5]))?;
        check(|| CrossEntropy(vec![(0..18, 3), (20..23, 0)]))
    }
}
