//! The vector kernels over matrices.
//!
//! A *tile* is a few consecutive rows of the Gibbs kernel, each padded with zeros to whole vectors.
//! Vectors over columns have the same padded length, which gives the tile's stride. The caller's
//! matrices have no padding: a row's last vector runs into the next row, and the kernel's zeros
//! cancel what it finds there.

use fearless_simd::{f64x8, prelude::*};

use super::lanes::{exp2, kernel, load, load_clipped, splat, starts, store, store_clipped};
use super::threads::{TILE_ROWS, tile_rows};
use crate::real::Float;

/// Rows of a matrix, `stride` apart.
#[derive(Clone, Copy)]
pub struct Strided<'a, T> {
    pub data: &'a [T],
    pub stride: usize,
}

impl<'a, T> Strided<'a, T> {
    #[inline(always)]
    pub fn onwards(self, row: usize) -> &'a [T] {
        &self.data[row * self.stride..]
    }
}

/// `kernel * value`, and zero wherever the kernel is, even against an infinite cost.
#[inline(always)]
fn masked_product<T: Float, S: Simd>(kernel: T::Lanes<S>, value: T::Lanes<S>) -> T::Lanes<S> {
    kernel.simd_eq(T::zero()).select(kernel, kernel * value)
}

kernel! {
    /// The least value and the greatest, or `None` if one is NaN.
    fn extremes(simd, values: &[T]) -> Option<(T, T)> {
        let first = load_clipped(simd, values, 0);
        let (mut least, mut greatest, mut nan) = (first, first, first.is_nan());
        for at in starts::<T>(values.len()) {
            let value = load_clipped(simd, values, at);
            (least, greatest) = (least.min(value), greatest.max(value));
            nan |= value.is_nan();
        }
        nan.all_false().then_some((least.reduce_min(), greatest.reduce_max()))
    }
}

kernel! {
    /// `tile[i, j] = 2^((least[i] - cost[i, j]) * scale)`, with `least[i]` the row's minimum.
    /// `padding` is a column vector of zeros that ends in infinities.
    fn gibbs_plain(simd, cost: Strided<T>, padding: &[T], scale: T, least: &mut [f64], tile: &mut [T]) {
        // Two loops over the rows, so that no exponential waits for a minimum.
        for (i, (row, least)) in tile.chunks_exact_mut(padding.len()).zip(&mut *least).enumerate() {
            let mut minimum = splat(simd, T::infinity());
            for at in starts::<T>(padding.len()) {
                let value = load_clipped(simd, cost.onwards(i), at) + load(simd, padding, at);
                minimum = minimum.min(value);
                store::<T, S>(value, row, at);
            }
            *least = minimum.reduce_min().wide();
        }
        for (row, &least) in tile.chunks_exact_mut(padding.len()).zip(&*least) {
            let least = splat(simd, T::of(least));
            for lanes in row.chunks_exact_mut(T::LANES) {
                store::<T, S>(exp2::<T, S>(simd, (least - load(simd, lanes, 0)) * scale), lanes, 0);
            }
        }
    }
}

kernel! {
    /// `tile[i, j] = 2^((least[i] + offsets[j] - cost[i, j]) * scale)`, with `least[i]` such that
    /// the row's maximum is 1. The padding of `offsets` is minus infinity. The exponent is formed in
    /// `f64`: its terms can be far larger than their sum.
    fn gibbs_offset(simd, cost: Strided<T>, offsets: &[f64], scale: f64, least: &mut [f64], tile: &mut [T]) {
        for (i, (row, least)) in tile.chunks_exact_mut(offsets.len()).zip(least).enumerate() {
            for at in starts::<T>(offsets.len()) {
                store::<T, S>(load_clipped(simd, cost.onwards(i), at), row, at);
            }
            let mut minimum = f64x8::splat(simd, f64::INFINITY);
            for (cost, offsets) in row.as_chunks::<8>().0.iter().zip(offsets.as_chunks::<8>().0) {
                let cost = f64x8::from_fn(simd, |lane| cost[lane].wide());
                minimum = minimum.min(cost - f64x8::from_slice(simd, offsets));
            }
            *least = minimum.reduce_min();
            for (value, offset) in row.iter_mut().zip(offsets) {
                *value = T::of((*least - (value.wide() - offset)) * scale);
            }
        }
        for lanes in tile.chunks_exact_mut(T::LANES) {
            store::<T, S>(exp2::<T, S>(simd, load(simd, lanes, 0)), lanes, 0);
        }
    }
}

kernel! {
    /// The inner product of two column vectors.
    fn dot(simd, x: &[T], y: &[T]) -> T {
        let mut sum = splat(simd, T::zero());
        for at in starts::<T>(x.len()) {
            sum = load(simd, x, at).mul_add(load(simd, y, at), sum);
        }
        sum.reduce_sum()
    }
}

/// The first `R` rows of `tile`.
#[inline(always)]
fn first_rows<T, const R: usize>(tile: &[T], stride: usize) -> [&[T]; R] {
    let mut rows = [tile; R];
    for (i, row) in rows.iter_mut().enumerate() {
        *row = &tile[i * stride..][..stride];
    }
    rows
}

/// [`dot_rows`] for as many groups of `R` rows as there are. Returns what is left.
#[inline(always)]
fn dot_groups<'a, T: Float, S: Simd, const R: usize>(
    simd: S,
    mut tile: &'a [T],
    x: &[T],
    out: &'a mut [T],
) -> (&'a [T], &'a mut [T]) {
    let (groups, rest) = out.as_chunks_mut::<R>();
    for out in groups {
        let (rows, mut sums, mut at) =
            (first_rows::<T, R>(tile, x.len()), [splat(simd, T::zero()); R], 0);
        while at + T::LANES <= x.len() {
            for k in 0..R {
                sums[k] = load(simd, rows[k], at).mul_add(load(simd, x, at), sums[k]);
            }
            at += T::LANES;
        }
        for k in 0..R {
            out[k] = sums[k].reduce_sum();
        }
        tile = &tile[R * x.len()..];
    }
    (tile, rest)
}

/// [`add_rows`] for as many groups of `R` rows as there are. Returns what is left.
#[inline(always)]
fn add_groups<'a, T: Float, S: Simd, const R: usize>(
    simd: S,
    mut tile: &'a [T],
    weights: &'a [T],
    sums: &mut [T],
) -> (&'a [T], &'a [T]) {
    let (groups, rest) = weights.as_chunks::<R>();
    for &weights in groups {
        let (rows, mut at) = (first_rows::<T, R>(tile, sums.len()), 0);
        while at + T::LANES <= sums.len() {
            // Two chains, for the latency of a multiply-add.
            let mut parts = [splat(simd, T::zero()); 2];
            for k in 0..R {
                parts[k % 2] = load(simd, rows[k], at).mul_add(weights[k], parts[k % 2]);
            }
            store::<T, S>(parts[0] + parts[1] + load(simd, sums, at), sums, at);
            at += T::LANES;
        }
        tile = &tile[R * sums.len()..];
    }
    (tile, rest)
}

#[inline(always)]
fn dot_tile<T: Float, S: Simd>(simd: S, tile: &[T], x: &[T], out: &mut [T]) {
    let (tile, out) = dot_groups::<T, S, 4>(simd, tile, x, out);
    dot_groups::<T, S, 1>(simd, tile, x, out);
}

#[inline(always)]
fn add_tile<T: Float, S: Simd>(simd: S, tile: &[T], weights: &[T], sums: &mut [T]) {
    let (tile, weights) = add_groups::<T, S, 8>(simd, tile, weights, sums);
    let (tile, weights) = add_groups::<T, S, 3>(simd, tile, weights, sums);
    add_groups::<T, S, 1>(simd, tile, weights, sums);
}

kernel! {
    /// `out = tile · x`.
    fn dot_rows(simd, tile: &[T], x: &[T], out: &mut [T]) {
        dot_tile(simd, tile, x, out);
    }
}

kernel! {
    /// `sums += tileᵀ · weights`.
    fn add_rows(simd, tile: &[T], weights: &[T], sums: &mut [T]) {
        add_tile(simd, tile, weights, sums);
    }
}

kernel! {
    /// `sums += rowsᵀ · w` for `count` padded rows, where `w[i] = weigh(i, rows[i] · x)`. Each tile is
    /// still in the cache for its second use.
    fn there_and_back(simd, rows: &[T], count: usize, x: &[T], sums: &mut [T], weigh: impl FnMut(usize, T) -> T) {
        let (mut weigh, mut values, mut first) = (weigh, [T::zero(); TILE_ROWS], 0);
        while first < count {
            let (tile, values) = (&rows[first * x.len()..], &mut values[..tile_rows(x.len()).min(count - first)]);
            dot_tile(simd, tile, x, values);
            for (i, value) in values.iter_mut().enumerate() {
                *value = weigh(first + i, *value);
            }
            add_tile(simd, tile, values, sums);
            first += values.len();
        }
    }
}

kernel! {
    /// The tile `out = tile ∘ other`.
    fn multiply(simd, tile: &[T], stride: usize, other: Strided<T>, out: &mut [T]) {
        for (i, (row, out)) in tile.chunks_exact(stride).zip(out.chunks_exact_mut(stride)).enumerate() {
            for at in starts::<T>(stride) {
                let other = load_clipped(simd, other.onwards(i), at);
                store::<T, S>(masked_product::<T, S>(load(simd, row, at), other), out, at);
            }
        }
    }
}

/// `rows[i] + columns[j] - matrix[i, j]`.
#[derive(Clone, Copy)]
pub struct Residual<'a, T> {
    pub rows: &'a [T],
    pub columns: &'a [T],
    pub matrix: Strided<'a, T>,
}

kernel! {
    /// The unpadded rows `out[i, j] = u[i] * tile[i, j] * v[j]`, times `factor` if there is one.
    fn write_scaled(simd, tile: &[T], u: &[T], v: &[T], factor: Option<Residual<T>>, out: &mut [T]) {
        let width = out.len() / u.len();
        for (i, (row, &u)) in tile.chunks_exact(v.len()).zip(u).enumerate() {
            let out = &mut out[i * width..];
            for at in starts::<T>(v.len()) {
                let mut value = load(simd, row, at) * u * load(simd, v, at);
                if let Some(Residual { rows, columns, matrix }) = factor {
                    let residual = load(simd, columns, at) + rows[i] - load_clipped(simd, matrix.onwards(i), at);
                    value = masked_product::<T, S>(value, residual);
                }
                store_clipped::<T, S>(value, out, at);
            }
        }
    }
}

kernel! {
    /// The unpadded rows `out[i, j] = |x[i] - y[j]|²`, or their roots. `panels` holds the `y` in
    /// groups of one vector's width, coordinate by coordinate. Differences are taken before they
    /// are squared, so nothing cancels however far the points are from the origin.
    fn distances(simd, x: &[T], panels: &[T], dim: usize, root: bool, out: &mut [T]) {
        let rows = x.len() / dim;
        let width = out.len() / rows;
        // The last panel goes first, because it spills into the start of the next row.
        for (panel, y) in panels.chunks_exact(dim * T::LANES).enumerate().rev() {
            for first in (0..rows).step_by(4) {
                let point = |i: usize| &x[(first + i).min(rows - 1) * dim..][..dim];
                let mut sums = [splat(simd, T::zero()); 4];
                let points = point(0).iter().zip(point(1)).zip(point(2)).zip(point(3));
                for (y, (((&x0, &x1), &x2), &x3)) in y.chunks_exact(T::LANES).zip(points) {
                    let y = load(simd, y, 0);
                    for (sum, x) in sums.iter_mut().zip([x0, x1, x2, x3]) {
                        let difference = y - x;
                        *sum = difference.mul_add(difference, *sum);
                    }
                }
                for (i, sum) in sums.into_iter().enumerate() {
                    if first + i < rows {
                        let value = if root { sum.sqrt() } else { sum };
                        store_clipped::<T, S>(value, out, (first + i) * width + panel * T::LANES);
                    }
                }
            }
        }
    }
}
