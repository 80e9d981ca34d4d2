//! A solved problem, in memory linear in its size, and the values that follow from it.

use std::mem::MaybeUninit;

use super::costs::Costs;
use super::kernel::{Kernel, Offsets};
use super::memory::{Aligned, clear};
use super::shifts::Shifts;
use super::side::{Side, at_least};
use super::simd;
use super::threads::{Rows, TILE_ROWS};
use crate::real::Float;
use crate::scale::Scale;
use crate::slices::Problem;
use crate::{Epsilon, Report};

pub struct State<T> {
    /// The rows, then the columns.
    pub sides: [Side<T>; 2],
    /// The offsets of the shifted costs.
    pub offsets: Offsets,
    pub row_offsets: Vec<f64>,
    pub shifts: Option<Shifts<T>>,
    pub scale: Scale,
    pub report: Report,
}

/// One point's part of the dual solution.
#[derive(Default)]
pub struct Dual {
    pub potential: f64,
    /// The point's mass in the plan over its weight.
    pub kept: f64,
    /// What each unit of its weight adds to the dual objective.
    pub worth: f64,
    /// `worth`, without the point's offset and shift if its marginal is exact.
    pub reduced_worth: f64,
}

impl<T: Float> State<T> {
    /// The state of a problem without mass. All its values are zero, and it has no kernel.
    pub fn empty(epsilon: Epsilon) -> Self {
        Self {
            sides: [(); 2].map(|()| Side::new(&[], 0.0, f64::INFINITY, 0)),
            offsets: Offsets { epsilon: epsilon.value(), columns: Vec::new() },
            row_offsets: Vec::new(),
            shifts: None,
            scale: Scale::constant(epsilon.value()),
            report: Report::of_empty_problem(epsilon),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.sides[0].total == 0.0
    }

    /// The costs of problem `index`, with the shifts that this state was solved with.
    pub fn load_costs<'a>(&'a self, problem: &Problem<'a, T>, index: usize) -> Costs<'a, T> {
        let mut costs = Costs::new(problem, index);
        costs.shifts = self.shifts.as_ref();
        costs
    }

    /// The shift of point `index` of side `which`.
    pub fn shift(&self, which: usize, index: usize) -> f64 {
        self.shifts.as_ref().map_or(0.0, |shifts| shifts[which][index].wide())
    }

    pub fn balanced(&self) -> bool {
        self.sides.iter().all(Side::is_exact)
    }

    /// `1 - τ` for each side, without the cancellation.
    fn slack(&self) -> [f64; 2] {
        let epsilon = self.offsets.epsilon;
        self.sides.each_ref().map(|side| epsilon / (side.rho + epsilon))
    }

    /// The plan's total mass.
    pub fn mass(&self) -> f64 {
        let ([rows, columns], [a, b]) = (&self.sides, self.slack());
        if self.balanced() {
            rows.total
        } else {
            ((rows.log_mass * b + columns.log_mass * a) / (a + b - a * b)).exp()
        }
    }

    /// The logarithms of the factors that turn `u` and `v` into the true scalings. They solve
    /// `x = log_mass[0] - τ[0] y` and `y = log_mass[1] - τ[1] x`.
    fn log_factors(&self) -> [f64; 2] {
        let ([p, q], [a, b]) = (self.sides.each_ref().map(|side| side.log_mass), self.slack());
        if self.balanced() {
            [p, 0.0]
        } else {
            [p - q + a * q, q - p + b * p].map(|x| x / (a + b - a * b))
        }
    }

    /// The dual solution at the first `count` points of a side: 0 for rows, 1 for columns.
    pub fn duals(&self, which: usize, count: usize) -> impl Iterator<Item = Dual> {
        let (side, epsilon, other) =
            (&self.sides[which], self.offsets.epsilon, self.log_factors()[1 - which]);
        let parts = side.parts();
        (0..count).map(move |i| {
            if self.is_empty() || parts.reference[i] == T::zero() {
                let worth = if side.is_exact() { 0.0 } else { side.rho };
                return Dual { worth, reduced_worth: worth, ..Dual::default() };
            }
            let offset = if which == 0 { self.row_offsets[i] } else { self.offsets.column(i) };
            let reduced = -epsilon * (other + at_least(parts.sums[i], T::TINY).wide().ln());
            let potential = offset + reduced + self.shift(which, i);
            if side.is_exact() {
                return Dual { potential, kept: 1.0, worth: potential, reduced_worth: reduced };
            }
            let log_kept = -potential / (side.rho + epsilon);
            let worth = -side.rho * log_kept.exp_m1();
            let potential = side.tau(epsilon) * potential;
            Dual { potential, kept: log_kept.exp(), worth, reduced_worth: worth }
        })
    }

    /// The regularised objective, by its dual, whose error is second order in the marginals'.
    pub fn objective(&self, weights: [&[T]; 2]) -> f64 {
        self.sum_objective(weights, |dual| dual.worth)
    }

    /// The objective without the offsets and shifts of the exact marginals.
    pub fn reduced_objective(&self, weights: [&[T]; 2]) -> f64 {
        self.sum_objective(weights, |dual| dual.reduced_worth)
    }

    fn sum_objective(&self, weights: [&[T]; 2], get_worth: fn(&Dual) -> f64) -> f64 {
        if self.is_empty() {
            return 0.0;
        }
        let totals = self.totals();
        let worth = |which: usize| {
            let terms = self.duals(which, weights[which].len()).zip(weights[which]);
            let terms = terms.filter(|(_, weight)| **weight > T::zero());
            let sum: f64 = terms.map(|(dual, weight)| get_worth(&dual) * weight.wide()).sum();
            sum * totals[which] / self.sides[which].total
        };
        worth(0) + worth(1) - self.offsets.epsilon * (self.mass() - totals[0] * totals[1])
    }

    /// The sums of the weights. In a balanced problem `b` is rescaled to the mass of `a`.
    pub fn totals(&self) -> [f64; 2] {
        [self.sides[0].total, self.sides[usize::from(!self.balanced())].total]
    }

    /// The kernel that this state's scalings belong to.
    pub fn kernel<'a>(
        &self,
        costs: &'a Costs<'a, T>,
        storage: &'a mut Aligned<T>,
    ) -> Kernel<'a, T> {
        Kernel::new(costs, self.offsets.clone(), storage)
    }

    /// `u` and `v` such that `u K v` is `factor` times the plan.
    pub fn plan_scalings(&self, factor: f64) -> [Vec<T>; 2] {
        [self.sides[0].true_scaling(factor * self.mass()), self.sides[1].true_scaling(1.0)]
    }

    /// Writes all of `out`.
    pub fn write_plan(&self, kernel: &mut Kernel<T>, out: &mut [MaybeUninit<T>]) {
        let [u, v] = self.plan_scalings(1.0);
        kernel.sweep(Rows(out, kernel.costs.m), &mut [], |rows, tile, out, _, _| {
            simd::write_scaled(tile, &u[rows], &v, None, clear(out.0));
        });
    }

    /// `<P, C>`.
    pub fn transport_cost(&self, kernel: &mut Kernel<T>) -> f64 {
        let ([u, v], costs) = (self.plan_scalings(1.0), kernel.costs);
        let mut total = [T::zero()];
        kernel.sweep((), &mut total, |rows, tile, (), total, scratch| {
            let (product, sums) =
                (scratch.tile.get(tile.len()), &mut [T::zero(); TILE_ROWS][..rows.len()]);
            let cost = costs.read_rows(rows.clone(), &mut scratch.costs).shifted;
            simd::multiply(tile, v.len(), cost, product);
            simd::dot_rows(product, &v, sums);
            total[0] +=
                T::of(sums.iter().zip(&u[rows]).map(|(sum, u)| sum.wide() * u.wide()).sum());
        });
        let shifts = self.shifts.iter().flatten().zip(&self.sides);
        let shifts = shifts.flat_map(|(shifts, side)| shifts.iter().zip(side.parts().mass));
        let mean_shift: f64 = shifts.map(|(shift, mass)| shift.wide() * mass.wide()).sum();
        total[0].wide() + if mean_shift == 0.0 { 0.0 } else { mean_shift * self.mass() }
    }
}
