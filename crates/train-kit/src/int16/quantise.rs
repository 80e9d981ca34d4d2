//! From rows or columns of `f32` to 16-bit integers.

use rten_simd::SimdOp;
use rten_vecmath::{MinMax, SumSquare};

use super::Line;
use crate::simd::widest;

/// The norms of the quantised vectors. Their product leaves room below 2³¹ for what rounding adds
/// to them, for vectors of up to [`MAX_INPUTS`](super::MAX_INPUTS) values.
pub const INPUT_NORM: f32 = 32_700.0;
pub const WEIGHT_NORM: f32 = 65_000.0;

/// Adding 1.5 · 2²³ rounds to an integer, and leaves it in the low bits.
#[inline(always)]
fn round(value: f32) -> u32 {
    (value + 12_582_912.0).to_bits()
}

fn scale_of(step: f32) -> f32 {
    if step > 0.0 { step.recip() } else { 0.0 }
}

/// Writes `row * scale`, rounded, with `scale` the largest that keeps to `norm` and to 16 bits.
/// Returns the inverse of the scale.
pub fn quantise(row: &[f32], norm: f32, out: &mut [i16]) -> f32 {
    let mut step = SumSquare::new(row).dispatch().sqrt() / norm;
    if norm > INPUT_NORM {
        let (least, greatest) = MinMax::new(row).dispatch();
        step = if step.is_nan() { step } else { step.max(greatest.max(-least) / INPUT_NORM) };
    }
    let scale = scale_of(step);
    widest(
        #[inline(always)]
        || {
            for (out, value) in out.iter_mut().zip(row) {
                *out = round(value * scale) as i16
            }
        },
    );
    out[row.len()..].fill(0);
    step
}

/// Scales each column of `values` to [`INPUT_NORM`], and packs them in panels of `across` lines.
/// Returns those, and the inverse of each column's scale.
pub(super) fn pack_columns(values: &[f32], width: usize, across: usize) -> (Vec<Line>, Vec<f32>) {
    let (mut steps, padded) = (vec![0f32; width], width.next_multiple_of(16 * across));
    let pairs = (values.len() / width).div_ceil(2);
    let mut panels = vec![Line::default(); padded / 16 * pairs];
    widest(
        #[inline(always)]
        || {
            for row in values.chunks_exact(width) {
                steps.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
            }
            steps.iter_mut().for_each(|sum| *sum = sum.sqrt() / INPUT_NORM);
            let scales: Vec<f32> = steps.iter().copied().map(scale_of).collect();
            let (mut joined, zeros) = (vec![0i32; padded], vec![0.0; width]);
            for (pair, rows) in values.chunks(2 * width).enumerate() {
                let (even, odd) = rows.split_at(width);
                let odd = if odd.is_empty() { &zeros } else { odd };
                for (((out, even), odd), scale) in joined.iter_mut().zip(even).zip(odd).zip(&scales)
                {
                    *out = (round(even * scale) & 0xFFFF | round(odd * scale) << 16) as i32;
                }
                let (lines, _) = joined.as_chunks();
                for (panel, lines) in
                    panels.chunks_exact_mut(pairs * across).zip(lines.chunks_exact(across))
                {
                    panel[pair * across..]
                        .iter_mut()
                        .zip(lines)
                        .for_each(|(out, line)| out.0 = *line);
                }
            }
        },
    );
    (panels, steps)
}
