//! One problem's costs, held as a matrix or computed on demand, and the checks on them.

use std::borrow::Cow;
use std::convert::Infallible;
use std::ops::Range;

use super::points::Clouds;
use super::shifts::{Shifts, find_minima, subtract_shifts};
use super::simd::{self, Strided};
use super::statistics;
use super::threads::{Rows, for_tiles, tile_rows};
use crate::real::Float;
use crate::scale::{Magnitudes, Scale};
use crate::slices::{Cost, Problem};
use crate::{Epsilon, Error, Result};

/// Point clouds with more pairs than this never have their matrices in memory.
const MAX_HELD_PAIRS: usize = 1 << 22;

pub struct Costs<'a, T: Float> {
    pub n: usize,
    pub m: usize,
    pub clouds: Option<Clouds<'a, T>>,
    /// The masks of the rows and the columns. Every pair of a point with mask 0 costs `+inf`.
    pub masks: Option<[&'a [u8]; 2]>,
    /// What [`Self::read_rows`] subtracts.
    pub shifts: Option<&'a Shifts<T>>,
    /// Empty if the rows must be computed each time.
    matrix: Cow<'a, [T]>,
}

/// Some rows of the costs.
#[derive(Clone, Copy)]
pub struct CostRows<'a, T> {
    pub given: Strided<'a, T>,
    /// `given` minus the shifts.
    pub shifted: Strided<'a, T>,
}

/// Storage for [`CostRows`].
#[derive(Default)]
pub struct RowScratch<T> {
    given: Vec<T>,
    shifted: Vec<T>,
}

/// What one look at all the costs tells the solver.
pub struct Survey {
    /// The greatest finite cost less the least.
    pub spread: f64,
    /// The greatest magnitude of a finite cost.
    pub magnitude: f64,
    /// If some pairs are forbidden: whether each row, and each column, still has a partner of
    /// positive weight.
    pub reachable: Option<[Vec<bool>; 2]>,
}

impl Survey {
    fn new<T: Float>((least, greatest): (T, T), reachable: Option<[Vec<bool>; 2]>) -> Self {
        let (least, greatest) = (least.wide(), greatest.wide());
        Self { spread: (greatest - least).max(0.0), magnitude: greatest.max(-least), reachable }
    }
}

/// Sets the cost of every pair with a masked point to `+inf`.
fn forbid_padding<T: Float>(matrix: &mut [T], row_mask: &[u8], column_mask: &[u8]) {
    for (row, &row_flag) in matrix.chunks_exact_mut(column_mask.len()).zip(row_mask) {
        for (cost, &column_flag) in row.iter_mut().zip(column_mask) {
            *cost = if row_flag & column_flag == 0 { T::infinity() } else { *cost };
        }
    }
}

impl<'a, T: Float> Costs<'a, T> {
    /// The costs of problem `index` of a batch, without shifts.
    pub fn new(problem: &Problem<'a, T>, index: usize) -> Self {
        let [_, n, m] = problem.shape;
        let (clouds, mut matrix): (_, Cow<[T]>) = match problem.cost {
            Cost::Matrix(all) => (None, all[index * n * m..][..n * m].into()),
            Cost::Points(points) => {
                let clouds = Clouds::new(points.of_problem(index, n, m));
                let mut matrix = Vec::new();
                if n * m <= MAX_HELD_PAIRS {
                    matrix = super::memory::zeros(n * m);
                    clouds.write_matrix(&mut matrix);
                }
                (Some(clouds), matrix.into())
            }
        };
        let masks = problem.masks.map(|[a, b]| [&a[index * n..][..n], &b[index * m..][..m]]);
        let masks = masks.filter(|masks| masks.iter().any(|mask| mask.contains(&0)));
        if let Some([row_mask, column_mask]) = masks {
            forbid_padding(matrix.to_mut(), row_mask, column_mask);
        }
        Self { n, m, clouds, masks, shifts: None, matrix }
    }

    pub fn streamed(&self) -> bool {
        self.matrix.is_empty()
    }

    /// Returns some rows of the matrix.
    pub fn read_rows<'s>(
        &'s self,
        rows: Range<usize>,
        scratch: &'s mut RowScratch<T>,
    ) -> CostRows<'s, T> {
        let given: &[T] = match &self.clouds {
            Some(clouds) if self.streamed() => {
                scratch.given.resize(rows.len() * self.m, T::zero());
                clouds.write_rows(rows.clone(), &mut scratch.given);
                if let Some([row_mask, column_mask]) = self.masks {
                    forbid_padding(&mut scratch.given, &row_mask[rows.clone()], column_mask);
                }
                &scratch.given
            }
            _ => &self.matrix[rows.start * self.m..rows.end * self.m],
        };
        let mut shifted = given;
        if let Some([row_shifts, column_shifts]) = self.shifts {
            scratch.shifted.clear();
            for (row, &row_shift) in given.chunks_exact(self.m).zip(&row_shifts[rows]) {
                let pairs = row.iter().zip(column_shifts);
                let subtract = |(&cost, &shift)| subtract_shifts(cost, row_shift, shift);
                scratch.shifted.extend(pairs.map(subtract));
            }
            shifted = &scratch.shifted;
        }
        let [given, shifted] = [given, shifted].map(|data| Strided { data, stride: self.m });
        CostRows { given, shifted }
    }

    /// Calls `visit` with the shifted costs of each tile, in order and on this thread.
    pub fn for_each_tile(&self, mut visit: impl FnMut(Range<usize>, Strided<T>)) {
        let (mut scratch, row_count) = (RowScratch::default(), tile_rows(self.m));
        for start in (0..self.n).step_by(row_count) {
            let rows = start..self.n.min(start + row_count);
            visit(rows.clone(), self.read_rows(rows, &mut scratch).shifted);
        }
    }

    /// Checks every shifted cost of problem `problem`, whose weights are `a` and `b`.
    pub fn survey(&self, problem: usize, a: &[T], b: &[T]) -> Result<Survey> {
        match self.find_range(simd::extremes) {
            Some(range) if range.0.is_finite() && range.1.is_finite() => {
                return Ok(Survey::new(range, None));
            }
            Some((least, _)) if least > T::neg_infinity() => {}
            _ => self.reject_invalid_cost(problem)?,
        }
        let zeros = [self.n, self.m].map(|len| vec![T::zero(); len]);
        let reachable = find_minima(self, [a, b], &zeros)
            .map(|minima| minima.iter().map(|minimum| minimum.is_finite()).collect());
        let range = self.find_range(|costs| Some(statistics::find_finite_range(costs)));
        Ok(Survey::new(range.unwrap_or_default(), Some(reachable)))
    }

    /// Merges the results of `find_in_tile` over all tiles. `None` in one tile gives `None`.
    fn find_range(&self, find_in_tile: impl Fn(&[T]) -> Option<(T, T)> + Sync) -> Option<(T, T)> {
        let range = std::sync::Mutex::new(Some((T::infinity(), T::neg_infinity())));
        for_tiles::<T, _, _>((self.n, self.m), (), &mut [], |rows, (), _, scratch| {
            let tile = find_in_tile(self.read_rows(rows, scratch).shifted.data);
            if let Ok(mut range) = range.lock() {
                *range = range.zip(tile).map(|(old, new)| (old.0.min(new.0), old.1.max(new.1)));
            }
        });
        range.into_inner().ok()?
    }

    /// Returns an error for the first cost that is NaN or minus infinity.
    fn reject_invalid_cost(&self, problem: usize) -> Result<()> {
        let mut scratch = RowScratch::default();
        for row in 0..self.n {
            let costs = self.read_rows(row..row + 1, &mut scratch).given.data;
            let is_invalid = |&cost: &T| cost.is_nan() || cost == T::neg_infinity();
            if let Some(column) = costs.iter().position(is_invalid) {
                let value = costs[column].wide();
                return Err(Error::InvalidCost { problem, row, column, value });
            }
        }
        Ok(())
    }

    /// Resolves `epsilon` for these costs and the weights `a` and `b`.
    pub fn resolve_scale(&self, epsilon: Epsilon, a: &[T], b: &[T]) -> Scale {
        let Ok(scale) = Scale::resolve(epsilon, |limit| {
            Ok::<_, Infallible>(self.measure_magnitudes(T::of(limit), a, b))
        });
        scale
    }

    fn measure_magnitudes(&self, limit: T, a: &[T], b: &[T]) -> Magnitudes {
        let mut padded = b.to_vec();
        padded.resize(self.m.next_multiple_of(T::LANES), T::zero());
        let mut totals = vec![Magnitudes::default(); self.n];
        for_tiles::<T, _, _>(
            (self.n, self.m),
            Rows(&mut totals, 1),
            &mut [],
            |rows, totals, _, scratch| {
                let costs = self.read_rows(rows.clone(), scratch).given;
                for (i, (total, &a)) in totals.0.iter_mut().zip(&a[rows]).enumerate() {
                    if a > T::zero() {
                        *total = statistics::measure_magnitudes(costs.onwards(i), &padded, limit);
                    }
                }
            },
        );
        totals.into_iter().fold(Magnitudes::default(), Magnitudes::merge)
    }
}
