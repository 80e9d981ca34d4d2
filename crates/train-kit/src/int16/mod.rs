//! Matrix products in 16-bit integers, which x86 multiplies twice as fast as `f32`.
//!
//! Each row of either matrix is scaled to a fixed Euclidean norm, not to a fixed maximum. By the
//! Cauchy-Schwarz inequality no inner product then leaves 32 bits, whatever its length, so the sums
//! are exact, and the same on every instruction set. No library has this product.

mod quantise;
mod tiles;

use std::ops::Range;

use candle_core::{Result, bail};
use rayon::prelude::*;

use self::quantise::{INPUT_NORM, WEIGHT_NORM, pack_columns, quantise};
use self::tiles::Block;
pub(crate) use self::tiles::Isa;
use crate::buffers::Pool;

/// The longest inner product.
pub const MAX_INPUTS: usize = 1 << 16;
/// The quantised inputs that stay in the second-level cache while the weights pass them.
const BLOCK_BYTES: usize = 200 << 10;
/// The outputs of one task.
const BLOCK_COLUMNS: usize = 384;
/// The rows of one task in a sum of products: whole panels and whole tiles, on every instruction set.
const SUM_ROWS: usize = 96;

/// A matrix `[outputs, inputs]`, quantised and packed for this CPU.
pub struct Int16Matrix {
    isa: Isa,
    inputs: usize,
    /// What each output's vector was scaled to.
    norm: f32,
    /// For each panel of outputs, for each pair of inputs, the pair's weights for each output.
    panels: Vec<Line>,
    /// For each output.
    steps: Vec<f32>,
}

/// One cache line of pairs.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Line([i32; 16]);

// SAFETY: it is 64 bytes of plain integers, with no padding.
unsafe impl bytemuck::Zeroable for Line {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Line {}

/// The output matrix, of which each task writes a rectangle of its own.
#[derive(Clone, Copy)]
struct Shared(*mut f32);

// SAFETY: the tasks' rectangles do not overlap, and the matrix outlives them.
unsafe impl Sync for Shared {}

/// How many vectors of `inputs` values `values` holds.
fn vectors(values: &[f32], inputs: usize) -> Result<usize> {
    if !(1..=MAX_INPUTS).contains(&inputs) || !values.len().is_multiple_of(inputs) {
        bail!("{} values are not vectors of {inputs}, with 1 to {MAX_INPUTS} each", values.len());
    }
    Ok(values.len() / inputs)
}

impl Int16Matrix {
    /// `weight` is `[outputs, inputs]`.
    pub fn new(weight: &[f32], inputs: usize) -> Result<Self> {
        Self::of_rows(weight, inputs, Isa::best())
    }

    /// `weight` is `[inputs, outputs]`.
    pub fn transposed(weight: &[f32], inputs: usize) -> Result<Self> {
        Self::of_columns(weight, inputs, Isa::best())
    }

    fn of_rows(weight: &[f32], inputs: usize, isa: Isa) -> Result<Self> {
        let (outputs, columns, pairs) =
            (vectors(weight, inputs)?, isa.columns(), inputs.div_ceil(2));
        let (mut panels, mut steps, mut rows) =
            (Vec::new(), Vec::new(), vec![0i32; columns * pairs]);
        panels.reserve_exact(outputs.div_ceil(columns) * pairs * columns / 16);
        for panel in weight.chunks(columns * inputs) {
            for (row, out) in panel.chunks_exact(inputs).zip(rows.chunks_exact_mut(pairs)) {
                steps.push(quantise(row, WEIGHT_NORM, bytemuck::cast_slice_mut(out)));
            }
            for pair in 0..pairs {
                panels.extend(
                    rows.chunks_exact(16 * pairs)
                        .map(|rows| Line(std::array::from_fn(|lane| rows[lane * pairs + pair]))),
                );
            }
        }
        Ok(Self { isa, inputs, norm: WEIGHT_NORM, panels, steps })
    }

    fn of_columns(weight: &[f32], inputs: usize, isa: Isa) -> Result<Self> {
        let (panels, steps) =
            pack_columns(weight, vectors(weight, inputs)?.max(1), isa.columns() / 16);
        Ok(Self { isa, inputs, norm: INPUT_NORM, panels, steps })
    }

    /// The number of its vectors.
    pub fn outputs(&self) -> usize {
        self.steps.len()
    }

    /// The length of its inner products.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// `output = input · weightᵀ + bias`, for an `input` of shape `[count, inputs]`.
    pub fn multiply(
        &self,
        input: &[f32],
        bias: &[f32],
        output: &mut [f32],
        pool: &Pool,
    ) -> Result<()> {
        let (pairs, count) = (self.inputs.div_ceil(2), vectors(input, self.inputs)?);
        let (mut storage, mut steps) = (pool.take(count * pairs), vec![0.0; count]);
        let rows =
            (input.par_chunks(self.inputs), storage.par_chunks_mut(pairs), steps.par_iter_mut());
        rows.into_par_iter().with_min_len(64).for_each(|(row, out, step)| {
            *step = quantise(row, INPUT_NORM, bytemuck::cast_slice_mut(out))
        });
        let outputs = self.outputs();
        if bias.len() != outputs || output.len() < count * outputs {
            bail!(
                "{} biases and {} outputs do not fit {:?}",
                bias.len(),
                output.len(),
                [count, outputs]
            );
        }
        let blocks = (4 * count * pairs).div_ceil(BLOCK_BYTES).max(1);
        let height = count.div_ceil(blocks).next_multiple_of(self.isa.rows()).max(1);
        let left = Left { values: bytemuck::cast_slice(&storage), group: 1, steps: &steps };
        for_blocks(output, [count, outputs], height, |place| self.block(left, Some(bias), place));
        Ok(())
    }

    /// The sum of `left · rightᵀ` over the `terms`, which all give the same shape. Each `left` is from
    /// [`Self::transposed`].
    pub fn sum_of_products(terms: &[[&Self; 2]]) -> Result<Vec<f32>> {
        let shape = terms.first().map_or([0; 2], |term| term.map(Self::outputs));
        let fits = |&[left, right]: &[&Self; 2]| {
            // Two matrices from `new` could overflow.
            left.inputs == right.inputs
                && [left.outputs(), right.outputs()] == shape
                && left.norm == INPUT_NORM
        };
        if !terms.iter().all(fits) {
            bail!(
                "the terms of a sum of products have different shapes, or a left one is not transposed"
            );
        }
        let mut output = vec![0.0; shape[0] * shape[1]];
        for_blocks(&mut output, shape, SUM_ROWS, |place| {
            for [left, right] in terms {
                let values = bytemuck::cast_slice(&left.panels);
                right.block(
                    Left { values, group: left.isa.columns(), steps: &left.steps },
                    None,
                    place,
                );
            }
        });
        Ok(output)
    }

    /// Computes one block of `left · selfᵀ`. Without a `bias` it is added to what is there.
    fn block(&self, left: Left, bias: Option<&[f32]>, Place { rows, columns, first }: &Place) {
        let pairs = self.inputs.div_ceil(2);
        let block = Block {
            pairs,
            input: &left.values[rows.start * pairs..],
            group: left.group,
            row_steps: &left.steps[rows.clone()],
            panels: &self.panels[columns.start * pairs / 16..],
            column_steps: &self.steps[columns.clone()],
            bias: bias.map(|bias| &bias[columns.clone()]),
            output: *first,
            stride: self.outputs(),
        };
        // SAFETY: `for_blocks` gave this task alone its rows and columns of the output, whose width
        // both callers take from `self`.
        unsafe { self.isa.multiply(&block) };
    }
}

/// The left-hand matrix of a product.
#[derive(Clone, Copy)]
struct Left<'a> {
    values: &'a [i32],
    group: usize,
    steps: &'a [f32],
}

/// One task's rectangle of the output, and its first value.
struct Place {
    rows: Range<usize>,
    columns: Range<usize>,
    first: *mut f32,
}

/// Calls `job` in parallel for the blocks of `height` rows that cover `output`.
fn for_blocks(
    output: &mut [f32],
    [count, width]: [usize; 2],
    height: usize,
    job: impl Fn(&Place) + Sync,
) {
    let (shared, across) =
        (&Shared(output[..count * width].as_mut_ptr()), width.div_ceil(BLOCK_COLUMNS));
    (0..count.div_ceil(height) * across).into_par_iter().for_each(|task| {
        let (row, column) = (task / across * height, task % across * BLOCK_COLUMNS);
        job(&Place {
            rows: row..count.min(row + height),
            columns: column..width.min(column + BLOCK_COLUMNS),
            first: shared.0.wrapping_add(row * width + column),
        });
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn products(isa: Isa, input: &[f32], weight: &[f32], bias: &[f32]) -> Vec<f32> {
        let inputs = weight.len() / bias.len();
        let mut output = vec![f32::NAN; input.len() / inputs * bias.len()];
        let packed = Int16Matrix::of_rows(weight, inputs, isa).unwrap();
        packed.multiply(input, bias, &mut output, &Pool::default()).unwrap();
        output
    }

    /// The same from the transposes of both matrices, as a sum over their first and their other rows.
    fn transposed_products(isa: Isa, input: &[f32], weight: &[f32], bias: &[f32]) -> Vec<f32> {
        let inputs = weight.len() / bias.len();
        let pack = |range: Range<usize>| {
            [input, weight].map(|rows| {
                let columns = range.clone().flat_map(|k| rows[k..].iter().step_by(inputs).copied());
                Int16Matrix::of_columns(&Vec::from_iter(columns), range.len(), isa).unwrap()
            })
        };
        let halves = [0..inputs / 3, inputs / 3..inputs].into_iter().filter(|it| !it.is_empty());
        let terms = Vec::from_iter(halves.map(pack));
        let sums =
            Int16Matrix::sum_of_products(&Vec::from_iter(terms.iter().map(|it| it.each_ref())));
        sums.unwrap().iter().zip(bias.iter().cycle()).map(|(sum, bias)| sum + bias).collect()
    }

    #[test]
    fn every_instruction_set_of_this_cpu_gives_the_same_accurate_product() {
        let wave = |len: usize, speed: f32| {
            Vec::from_iter((0..len).map(|i| (i as f32 * speed).sin() * (1 + i % 7) as f32))
        };
        for (count, inputs, outputs) in [(1, 1, 1), (7, 33, 17), (50, 3072, 401), (300, 768, 48)] {
            for products in [products, transposed_products] {
                let (input, weight, bias) =
                    (wave(count * inputs, 0.37), wave(outputs * inputs, 1.13), wave(outputs, 0.5));
                let found = products(Isa::portable(), &input, &weight, &bias);
                assert!(Isa::available().all(|isa| products(isa, &input, &weight, &bias) == found));
                let dot = |x: &[f32], y: &[f32]| {
                    x.iter().zip(y).map(|(&x, &y)| f64::from(x) * f64::from(y)).sum::<f64>()
                };
                for (x, found) in input.chunks(inputs).zip(found.chunks(outputs)) {
                    for ((w, &bias), &found) in weight.chunks(inputs).zip(&bias).zip(found) {
                        let error = (f64::from(found - bias) - dot(x, w)).abs();
                        assert!(error <= 6e-5 * (dot(x, x) * dot(w, w)).sqrt() + 1e-6, "{error}");
                    }
                }
            }
        }
    }

    #[test]
    fn aligned_rows_outliers_and_zeros_do_not_overflow() {
        let spike = Vec::from_iter((0..4096).map(|i| if i == 5 { -900.0 } else { 0.0 }));
        let rows = [vec![3.0; 4096], vec![-3.0; 4096], spike, vec![0.0; 4096]].concat();
        let expected = [
            36_864, -36_864, -2700, 0, -36_864, 36_864, 2700, 0, -2700, 2700, 810_000, 0, 0, 0, 0,
            0,
        ];
        for (isa, products) in
            Isa::available().flat_map(|isa| [products, transposed_products].map(|kind| (isa, kind)))
        {
            let found = products(isa, &rows, &rows, &[0.0; 4]);
            assert!(
                found
                    .iter()
                    .zip(expected)
                    .all(|(found, e)| (found - e as f32).abs() <= 2e-3 * (e as f32).abs()),
                "{found:?}"
            );
        }
    }
}
