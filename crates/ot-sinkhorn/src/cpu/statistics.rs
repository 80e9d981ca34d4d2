//! The vector kernels that inspect the costs, and those of the gradient to their scale.

use fearless_simd::prelude::*;

use super::lanes::{kernel, load, load_clipped, splat, starts, store};
use super::simd::Strided;
use crate::real::Float;
use crate::scale::Magnitudes;

kernel! {
    /// The least and the greatest value below `+inf`. `values` holds no NaN.
    fn find_finite_range(simd, values: &[T]) -> (T, T) {
        let (mut least, mut greatest) = (splat(simd, T::infinity()), splat(simd, T::neg_infinity()));
        for at in starts::<T>(values.len()) {
            let value = load_clipped(simd, values, at);
            least = least.min(value);
            greatest = value.simd_lt(T::infinity()).select(greatest.max(value), greatest);
        }
        (least.reduce_min(), greatest.reduce_max())
    }
}

kernel! {
    /// Statistics of the `|cost[j]|` below `limit` where `weights[j]` is positive.
    fn measure_magnitudes(simd, cost: &[T], weights: &[T], limit: T) -> Magnitudes {
        let (zero, one) = (splat(simd, T::zero()), splat(simd, T::one()));
        let (mut sum, mut count, mut max) = (zero, zero, zero);
        // Scaled down by a power of two, so that costs near the largest number do not overflow.
        let scale = 1.0 / weights.len().next_power_of_two() as f64;
        for at in starts::<T>(weights.len()) {
            let value = load_clipped(simd, cost, at).abs();
            let is_included = value.simd_lt(limit) & load(simd, weights, at).simd_gt(zero);
            let value = is_included.select(value, zero);
            sum += value * T::of(scale);
            count += is_included.select(one, zero);
            max = max.max(value);
        }
        let [sum, count, max] = [sum.reduce_sum(), count.reduce_sum(), max.reduce_max()].map(T::wide);
        Magnitudes { sum: sum / scale, count, max }
    }
}

kernel! {
    /// Sets `row_minima[i]` to the least `cost[i, j] + addends[1][j]`, and lowers `column_minima[j]`
    /// to each `cost[i, j] + addends[0][i]`. The columns' vectors are padded, `addends[1]` with `+inf`.
    fn update_minima(simd, cost: Strided<T>, addends: [&[T]; 2], row_minima: &mut [T], column_minima: &mut [T]) {
        for (i, (row_minimum, &row_addend)) in row_minima.iter_mut().zip(addends[0]).enumerate() {
            let mut minimum = splat(simd, T::infinity());
            for at in starts::<T>(column_minima.len()) {
                let value = load_clipped(simd, cost.onwards(i), at);
                minimum = minimum.min(value + load(simd, addends[1], at));
                store::<T, S>(load(simd, column_minima, at).min(value + row_addend), column_minima, at);
            }
            *row_minimum = minimum.reduce_min();
        }
    }
}

kernel! {
    /// `Σ gradient[j] (cost[j] - column_offsets[j] - row_offset)` over the non-zero gradients, in `f64`.
    fn dot_reduced_costs(_simd, gradient: &[T], cost: &[T], column_offsets: &[f64], row_offset: f64) -> f64 {
        let compute_term = |gradient: T, cost: T, offset: f64| {
            let term = gradient.wide() * (cost.wide() - offset - row_offset);
            if gradient == T::zero() { 0.0 } else { term }
        };
        let mut sums = [0.0; 8];
        let chunks = gradient.as_chunks::<8>().0.iter().zip(cost.as_chunks::<8>().0);
        for ((gradient, cost), offsets) in chunks.zip(column_offsets.as_chunks::<8>().0) {
            for lane in 0..8 {
                sums[lane] += compute_term(gradient[lane], cost[lane], offsets[lane]);
            }
        }
        let tail = gradient.len() / 8 * 8..gradient.len();
        sums.iter().sum::<f64>() + tail.map(|j| compute_term(gradient[j], cost[j], column_offsets[j])).sum::<f64>()
    }
}

kernel! {
    /// Adds `slope` times the sign of `cost[j]` to `out[j]`, for the costs that
    /// [`measure_magnitudes`] includes.
    fn add_signs(_simd, cost: &[T], weights: &[T], limit: T, slope: T, out: &mut [T]) {
        for ((out, &cost), &weight) in out.iter_mut().zip(cost).zip(weights) {
            let is_included = (cost.abs() < limit) & (cost != T::zero()) & (weight > T::zero());
            let signed = if cost < T::zero() { -slope } else { slope };
            *out += if is_included { signed } else { T::zero() };
        }
    }
}
