//! The Gibbs kernel `K[i, j] = exp((row_offset[i] + column_offset[j] - C[i, j]) / epsilon)`.
//!
//! The plan is `u[i] K[i, j] v[j]`. The offsets hold the large part of the potentials in `f64`, so
//! that `K`, `u` and `v` stay in a safe range and an iteration needs no exponential.

use std::ops::Range;

use super::costs::{Costs, RowScratch};
use super::memory::Aligned;
use super::simd;
use super::threads::{Rows, Split, for_bands, for_tiles};
use crate::real::Float;

/// All that defines a kernel, given the costs.
#[derive(Clone)]
pub struct Offsets {
    pub epsilon: f64,
    /// Padded with minus infinity. Empty while all are zero.
    pub columns: Vec<f64>,
}

impl Offsets {
    pub fn column(&self, j: usize) -> f64 {
        self.columns.get(j).copied().unwrap_or(0.0)
    }

    /// Replaces the column offsets.
    pub fn set_columns<T: Float>(&mut self, values: impl Iterator<Item = f64>) {
        let mut columns: Vec<f64> = values.collect();
        columns.resize(columns.len().next_multiple_of(T::LANES), f64::NEG_INFINITY);
        self.columns = columns;
    }
}

/// Scratch space for the tiles of one band of rows.
#[derive(Default)]
pub struct Scratch<T> {
    pub costs: RowScratch<T>,
    pub tile: Aligned<T>,
}

pub struct Kernel<'a, T: Float> {
    pub costs: &'a Costs<'a, T>,
    pub offsets: Offsets,
    /// Set with the kernel's entries, such that each row's largest is 1.
    pub row_offsets: Vec<f64>,
    /// The padded length of a row.
    pub stride: usize,
    /// Zero for each column, then infinities up to the stride.
    padding: Vec<T>,
    /// Empty if the costs are streamed.
    entries: &'a mut [T],
    /// Whether `entries` match `offsets`.
    fresh: bool,
}

impl<'a, T: Float> Kernel<'a, T> {
    pub fn new(costs: &'a Costs<'a, T>, offsets: Offsets, storage: &'a mut Aligned<T>) -> Self {
        let stride = costs.m.next_multiple_of(T::LANES);
        let mut padding = vec![T::zero(); stride];
        padding[costs.m..].fill(T::infinity());
        let entries = storage.get(if costs.streamed() { 0 } else { costs.n * stride });
        Self {
            costs,
            offsets,
            row_offsets: vec![0.0; costs.n],
            stride,
            padding,
            entries,
            fresh: false,
        }
    }

    /// Makes the next sweep compute the entries anew, after a change to `offsets`.
    pub fn invalidate(&mut self) {
        self.fresh = false;
    }

    /// One pass over the kernel: calls `job` with each tile's rows and entries, its share of
    /// `outputs`, the column accumulators and scratch space.
    pub fn sweep<O: Split>(
        &mut self,
        outputs: O,
        sums: &mut [T],
        job: impl Fn(Range<usize>, &[T], O, &mut [T], &mut Scratch<T>) + Sync,
    ) {
        let (costs, stride, fresh) = (self.costs, self.stride, self.fresh);
        let scale = std::f64::consts::LOG2_E / self.offsets.epsilon;
        if self.offsets.columns.is_empty() && !(1e-30..1e30).contains(&scale) {
            // The plain kernel would hold `scale` in the working precision.
            self.offsets.set_columns::<T>(std::iter::repeat_n(0.0, costs.m));
        }
        let (columns, padding) = (&self.offsets.columns, &self.padding);
        let own = (
            Rows(self.entries, if costs.streamed() { 0 } else { stride }),
            Rows(&mut self.row_offsets, 1),
        );
        type Space<T> = (Aligned<T>, Scratch<T>);
        for_tiles(
            (costs.n, stride),
            (own, outputs),
            sums,
            |rows, (own, outputs), sums, space: &mut Space<T>| {
                let ((Rows(held, _), Rows(least, _)), (streamed, scratch)) = (own, space);
                let tile = if costs.streamed() { streamed.get(rows.len() * stride) } else { held };
                if costs.streamed() || !fresh {
                    let cost = costs.read_rows(rows.clone(), &mut scratch.costs).shifted;
                    if columns.is_empty() {
                        simd::gibbs_plain(cost, padding, T::of(scale), least, tile);
                    } else {
                        simd::gibbs_offset(cost, columns, scale, least, tile);
                    }
                }
                job(rows, tile, outputs, sums, scratch);
            },
        );
        self.fresh = true;
    }

    /// `out = Kᵀ w`. For each run of rows, `weigher` takes its share of `outputs` and returns the
    /// function from a row's place in the run, and its entry of `K x`, to its entry of `w`. Both a
    /// Sinkhorn iteration and a product with its Hessian have this form, and read the kernel once.
    #[inline]
    pub fn there_and_back<O: Split, F: FnMut(usize, T) -> T>(
        &mut self,
        x: &[T],
        outputs: O,
        out: &mut [T],
        weigher: impl Fn(Range<usize>, O) -> F + Sync,
    ) {
        out.fill(T::zero());
        let job = |rows: Range<usize>, tile: &[T], outputs, out: &mut [T]| {
            simd::there_and_back(tile, rows.len(), x, out, weigher(rows, outputs))
        };
        if self.fresh && !self.costs.streamed() {
            let (entries, stride) = (&*self.entries, self.stride);
            for_bands((self.costs.n, stride), outputs, out, |rows, outputs, out| {
                job(rows.clone(), &entries[rows.start * stride..], outputs, out)
            });
        } else {
            self.sweep(outputs, out, |rows, tile, outputs, out, _| job(rows, tile, outputs, out));
        }
    }
}
