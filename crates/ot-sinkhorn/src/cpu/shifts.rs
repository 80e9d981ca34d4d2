//! Constants that are subtracted from whole rows and columns of the costs.
//!
//! The plan does not depend on a constant in a row or column whose mass is fixed. If that constant
//! is large, as in a row that is masked with 1e30, it would absorb the digits of the potentials.

use super::costs::Costs;
use super::statistics::update_minima;
use crate::policy::{NOISE, SHIFT_QUANTUM};
use crate::real::Float;

/// The shift of each row, and of each column.
pub type Shifts<T> = [Vec<T>; 2];

/// `cost - row_shift - column_shift`, of which any two may cancel. The shifts are added without a
/// rounding error, and halved so that their sum cannot overflow.
#[inline(always)]
pub fn subtract_shifts<T: Float>(cost: T, row_shift: T, column_shift: T) -> T {
    let [cost, row, column] = [cost, row_shift, column_shift].map(|value| value * T::of(0.5));
    let sum = row + column;
    let remainder = (row - (sum - (sum - row))) + (column - (sum - row));
    ((cost - sum - remainder) * T::of(2.0)).max(T::min_value())
}

/// Returns the shifts for costs whose finite magnitudes reach `magnitude`, or `None` if all are zero.
///
/// Only the points of a side that `is_exact`, and points of zero weight, are shifted. Shifts are
/// multiples of a power of two near [`SHIFT_QUANTUM`] epsilons, so subtracting them is exact.
pub fn find_shifts<T: Float>(
    costs: &Costs<T>,
    weights: [&[T]; 2],
    is_exact: [bool; 2],
    (epsilon, magnitude): (f64, f64),
) -> Option<Shifts<T>> {
    // The first test avoids the logarithm for ordinary problems.
    if magnitude < 0.5 * SHIFT_QUANTUM * epsilon {
        return None;
    }
    let quantum = SHIFT_QUANTUM * epsilon.log2().floor().exp2();
    let reduce = |other_shifts: &Shifts<T>| {
        let mut shifts = find_minima(costs, weights, other_shifts);
        for side in 0..2 {
            for (shift, &weight) in shifts[side].iter_mut().zip(weights[side]) {
                let is_fixed = is_exact[side] || weight == T::zero();
                let minimum = if is_fixed && shift.is_finite() { shift.wide() } else { 0.0 };
                *shift = T::of(minimum - minimum % quantum);
            }
        }
        shifts
    };
    let first = reduce(&weights.map(|weights| vec![T::zero(); weights.len()]));
    if first.iter().flatten().all(|&shift| shift == T::zero()) {
        return None;
    }
    let ([second_rows, second_columns], [first_rows, first_columns]) = (reduce(&first), first);
    // Where masked rows cross masked columns, the side with the greater masked mass must be reduced
    // first. That order gives the greater lower bound on the transport cost. Within rounding, the
    // smaller shifts are preferred.
    let penalize = |shift: f64| shift - NOISE * T::epsilon().wide() * shift.abs();
    let compute_bound = |shifts: &Shifts<T>| -> f64 {
        let compute_mean = |side: usize| {
            let total: f64 = weights[side].iter().map(|weight| weight.wide()).sum();
            let terms = shifts[side].iter().zip(weights[side]);
            terms
                .map(|(shift, weight)| penalize(0.5 * shift.wide()) * (weight.wide() / total))
                .sum::<f64>()
        };
        compute_mean(0) + compute_mean(1)
    };
    let (rows_first, columns_first) = ([first_rows, second_columns], [second_rows, first_columns]);
    let prefers_rows = compute_bound(&rows_first) >= compute_bound(&columns_first);
    Some(if prefers_rows { rows_first } else { columns_first })
}

/// The minimum of each row and of each column, over the partners of positive weight and after
/// subtracting those partners' `shifts`. It is infinite where no such pair is allowed.
pub fn find_minima<T: Float>(
    costs: &Costs<T>,
    [a, b]: [&[T]; 2],
    [row_shifts, column_shifts]: &Shifts<T>,
) -> [Vec<T>; 2] {
    let stride = costs.m.next_multiple_of(T::LANES);
    let compute_addends = |shifts: &[T], weights: &[T]| -> Vec<T> {
        let negate =
            |(&shift, &weight): (&T, &T)| if weight > T::zero() { -shift } else { T::infinity() };
        shifts.iter().zip(weights).map(negate).collect()
    };
    let (row_addends, mut addends) =
        (compute_addends(row_shifts, a), compute_addends(column_shifts, b));
    addends.resize(stride, T::infinity());
    let (mut rows, mut columns) = (vec![T::zero(); costs.n], vec![T::infinity(); stride]);
    costs.for_each_tile(|range, tile| {
        let row_addends = &row_addends[range.clone()];
        update_minima(tile, [row_addends, &addends], &mut rows[range], &mut columns);
    });
    columns.truncate(costs.m);
    [rows, columns]
}
