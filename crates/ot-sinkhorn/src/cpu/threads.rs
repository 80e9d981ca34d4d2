//! Threads over the problems of a batch, and over the rows of one problem.
//!
//! Work is cut by its shape alone, so results do not depend on the number of threads.

use std::ops::Range;

use rayon::prelude::*;

use crate::real::Float;

/// Below this many matrix entries, waking another thread costs more than it saves.
const PARALLEL_ENTRIES: usize = 1 << 16;
/// The most rows that add into one accumulator, which bounds the rounding error of column sums.
const BAND_ROWS: usize = 256;
/// The most rows in a tile.
pub const TILE_ROWS: usize = 64;

/// The rows in a tile. Narrow tiles stay in the first-level cache between their uses, and wide ones
/// in the second.
#[inline]
pub fn tile_rows(width: usize) -> usize {
    (4096 >> width.next_power_of_two().ilog2().min(12)).clamp(8, TILE_ROWS)
}

/// Outputs that have a part for each row, or for each problem.
pub trait Split: Sized + Send {
    /// Takes the parts of the first `count` rows off the front.
    fn take(&mut self, count: usize) -> Self;
}

/// A slice with `.1` values for each row.
pub struct Rows<'a, T>(pub &'a mut [T], pub usize);

impl<T: Send> Split for Rows<'_, T> {
    fn take(&mut self, count: usize) -> Self {
        let (front, back) = std::mem::take(&mut self.0).split_at_mut(count * self.1);
        self.0 = back;
        Rows(front, self.1)
    }
}

impl<'a, T> Rows<'a, T> {
    /// Cuts `values` into `count` equal parts. An empty slice gives empty parts.
    pub fn of(values: &'a mut [T], count: usize) -> Self {
        let width = values.len() / count.max(1);
        Rows(values, width)
    }
}

impl Split for () {
    fn take(&mut self, _: usize) {}
}

impl<A: Split, B: Split> Split for (A, B) {
    fn take(&mut self, count: usize) -> Self {
        (self.0.take(count), self.1.take(count))
    }
}

fn worth_threads(entries: usize) -> bool {
    entries >= PARALLEL_ENTRIES && rayon::current_num_threads() > 1
}

/// Runs `job` for each problem of a batch, with its share of `outputs` and a reused workspace.
/// `entries` is the size of one problem.
pub fn map_problems<O: Split, W: Default, R: Send>(
    count: usize,
    entries: usize,
    mut outputs: O,
    job: impl Fn(usize, O, &mut W) -> R + Sync,
) -> Vec<R> {
    let parts = (0..count).map(|index| (index, outputs.take(1)));
    if !worth_threads(count.saturating_mul(entries)) {
        let mut workspace = W::default();
        return parts.map(|(index, part)| job(index, part, &mut workspace)).collect();
    }
    let parts = parts.collect::<Vec<_>>().into_par_iter();
    // The scope moves even a batch of one into the pool, where its many short sweeps fork cheaply.
    rayon::scope(|_| {
        parts.map_init(W::default, |space, (index, part)| job(index, part, space)).collect()
    })
}

/// Runs `job` on each tile of a matrix of `shape`, with the tile's share of `outputs`, column
/// accumulators that end up added into `sums`, and reused scratch space.
pub fn for_tiles<T: Float, O: Split, W: Default>(
    shape: (usize, usize),
    outputs: O,
    sums: &mut [T],
    job: impl Fn(Range<usize>, O, &mut [T], &mut W) + Sync,
) {
    let tile = tile_rows(shape.1);
    for_bands(shape, outputs, sums, |rows, mut outputs, sums| {
        let (mut scratch, mut start) = (W::default(), rows.start);
        while start < rows.end {
            let end = rows.end.min(start + tile);
            job(start..end, outputs.take(end - start), sums, &mut scratch);
            start = end;
        }
    });
}

/// Like [`for_tiles`] for whole bands, the runs of rows that one thread takes at a time.
#[inline]
pub fn for_bands<T: Float, O: Split>(
    (rows, width): (usize, usize),
    outputs: O,
    sums: &mut [T],
    job: impl Fn(Range<usize>, O, &mut [T]) + Sync,
) {
    if rows <= BAND_ROWS && rows * width <= PARALLEL_ENTRIES {
        return job(0..rows, outputs, sums);
    }
    let band = (rows / 16).max(PARALLEL_ENTRIES / width).clamp(8, BAND_ROWS);
    bisect(0..rows, outputs, sums, &Cuts { width, band }, &job);
}

struct Cuts {
    width: usize,
    band: usize,
}

fn bisect<T: Float, O: Split>(
    rows: Range<usize>,
    mut outputs: O,
    sums: &mut [T],
    cuts: &Cuts,
    job: &(impl Fn(Range<usize>, O, &mut [T]) + Sync),
) {
    if rows.len() <= cuts.band {
        return job(rows, outputs, sums);
    }
    let middle = rows.start + (rows.len() / 2).next_multiple_of(8);
    let (front, mut back_sums) = (outputs.take(middle - rows.start), vec![T::zero(); sums.len()]);
    let first = || bisect(rows.start..middle, front, sums, cuts, job);
    let second = || bisect(middle..rows.end, outputs, &mut back_sums, cuts, job);
    if worth_threads(rows.len() * cuts.width / 2) {
        rayon::join(first, second);
    } else {
        first();
        second();
    }
    sums.iter_mut().zip(back_sums).for_each(|(sum, back)| *sum += back);
}
