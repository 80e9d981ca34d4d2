//! The iteration: plain Sinkhorn while it is fast, then damped Newton steps, with epsilon lowered
//! in stages when it is small beside the costs.
//!
//! The rows are always scaled to their masses, so the unknown is the columns' scaling `v`, and the
//! error is the distance between the columns' masses and their targets.

use super::columns::{Buffers, has_drifted, measure, pose_newton_step, take_step};
use super::hessian::Plan;
use super::kernel::Kernel;
use super::side::{Parts, Side, at_least, scaling_for, target};
use super::simd;
use super::threads::Rows;
use crate::policy::*;
use crate::real::Float;

/// The epsilons to solve at, in turn, for costs that span `spread`. The last is `epsilon`.
pub fn stages(epsilon: f64, spread: f64) -> impl Iterator<Item = f64> {
    let first = if spread > DIRECT_SPAN * epsilon {
        (spread / FIRST_SPAN).min(MAX_FIRST_STAGE * epsilon).min(f64::MAX)
    } else {
        epsilon
    };
    let span = first.ln() - epsilon.ln();
    let count = (span / STAGE_RATIO.ln()).ceil();
    (1..=count as usize)
        .rev()
        .map(move |left| (epsilon.ln() + span * left as f64 / count).exp())
        .chain([epsilon])
}

pub struct Iteration<'a, T: Float> {
    pub kernel: Kernel<'a, T>,
    pub rows: Side<T>,
    pub columns: Side<T>,
    pub passes: usize,
    weights: [&'a [T]; 2],
    pub buffers: &'a mut Buffers<T>,
    /// The most that a Newton step may change a log-scaling. `None` while plain steps do well.
    radius: Option<f64>,
}

impl<'a, T: Float> Iteration<'a, T> {
    pub fn new(
        kernel: Kernel<'a, T>,
        [rows, columns]: [Side<T>; 2],
        weights: [&'a [T]; 2],
        buffers: &'a mut Buffers<T>,
    ) -> Self {
        for vector in [&mut buffers.column_mass, &mut buffers.shortfall, &mut buffers.saved] {
            vector.resize(kernel.stride, T::zero());
        }
        buffers.system.resize(kernel.stride);
        Self { kernel, rows, columns, passes: 0, weights, buffers, radius: None }
    }

    /// Solves at `epsilon` from a cold start, and returns the error.
    pub fn anneal(&mut self, epsilon: f64, spread: f64, tolerance: f64, budget: usize) -> f64 {
        // The last pass is kept for the true epsilon, so that an unfinished plan is still one of it.
        for stage in stages(epsilon, spread).filter(|&stage| stage > epsilon) {
            if self.passes + 1 < budget {
                self.kernel.offsets.epsilon = stage;
                self.converge(STAGE_TOLERANCE, budget - 1);
                self.absorb();
            }
        }
        self.kernel.offsets.epsilon = epsilon;
        self.converge(tolerance, budget)
    }

    /// The relative error of the plan that rounding its offsets causes, or zero if that is at most
    /// [`MAX_KERNEL_ROUNDING`]. The marginals do not show this error.
    pub fn estimate_kernel_rounding(&self) -> f64 {
        let Kernel { offsets, row_offsets, .. } = &self.kernel;
        if offsets.columns.is_empty() {
            return 0.0;
        }
        let compute_mean = |side: &Side<T>, offsets: &[f64]| -> f64 {
            let terms =
                side.parts().mass.iter().zip(offsets).filter(|(mass, _)| **mass > T::zero());
            terms.map(|(mass, offset)| mass.wide() * offset.abs()).sum()
        };
        let mean =
            compute_mean(&self.rows, row_offsets) + compute_mean(&self.columns, &offsets.columns);
        let rounding = 0.25 * f64::EPSILON * mean / offsets.epsilon;
        if rounding > MAX_KERNEL_ROUNDING { rounding.min(2.0) } else { 0.0 }
    }

    /// Forgets all progress.
    pub fn restart(&mut self) {
        self.absorb();
        self.kernel.offsets.columns.clear();
        self.radius = None;
    }

    /// Iterates until the error is within `tolerance` or `budget` passes are spent, and returns it.
    /// Ends by scaling the columns, which makes them exact and leaves the rows at most that far off.
    pub fn converge(&mut self, tolerance: f64, budget: usize) -> f64 {
        let mut error = self.evaluate();
        let (mut best, mut stalls) = (error, 0);
        while error > tolerance && self.passes < budget && stalls < MAX_STALLS {
            let previous = error;
            error = match self.radius {
                Some(radius) if self.passes + 2 < budget => {
                    self.newton_step(radius, tolerance / error, budget)
                }
                _ => self.plain_step(),
            };
            if self.radius.is_none() && error > SLOW_RATE * previous {
                self.radius = Some(FIRST_RADIUS);
            }
            stalls += usize::from(error >= best && error < NOISE * T::epsilon().wide());
            best = best.min(error);
        }
        self.columns.rescale();
        error
    }

    /// One pass: scales the rows for the present `v`, and measures the columns.
    pub fn evaluate(&mut self) -> f64 {
        self.passes += 1;
        let (epsilon, kernel) = (self.kernel.offsets.epsilon, &mut self.kernel);
        let Parts { sums: column_sums, scaling: v, .. } = self.columns.parts_mut();
        if self.rows.is_exact() {
            let Parts { reference, mass, sums, scaling } = self.rows.parts_mut();
            kernel.there_and_back(
                v,
                (Rows(sums, 1), Rows(scaling, 1)),
                column_sums,
                |rows, (Rows(sums, _), Rows(u, _))| {
                    let (reference, mass) = (&reference[rows.clone()], &mass[rows]);
                    move |i, sum| {
                        (sums[i], u[i]) = (sum, scaling_for(reference[i], mass[i], sum));
                        u[i]
                    }
                },
            );
        } else {
            // Relaxed masses are normalised over all rows, so the two products cannot share a pass.
            let sums = Rows(self.rows.parts_mut().sums, 1);
            kernel.sweep(sums, &mut [], |_, tile, sums, _, _| simd::dot_rows(tile, v, sums.0));
            self.rows.relax(self.weights[0], |i| kernel.row_offsets[i], epsilon);
            self.rows.rescale();
            let u = self.rows.parts().scaling;
            column_sums.fill(T::zero());
            kernel.sweep((), column_sums, |rows, tile, (), sums, _| {
                simd::add_rows(tile, &u[rows], sums)
            });
        }
        self.columns.relax(self.weights[1], |j| kernel.offsets.column(j), epsilon);

        measure(self.columns.parts(), self.buffers).wide()
    }

    fn plain_step(&mut self) -> f64 {
        self.columns.rescale();
        self.absorb_if_drifted();
        self.evaluate()
    }

    /// A Newton step that need not shrink the error by more than the factor `needed`.
    ///
    /// Each column is damped by its own error over `radius`. By the maximum principle no
    /// log-scaling then moves further than `radius`, and the damping fades as the error does.
    fn newton_step(&mut self, radius: f64, needed: f64, budget: usize) -> f64 {
        let epsilon = self.kernel.offsets.epsilon;
        let tau = self.rows.tau(epsilon) * self.columns.tau(epsilon);
        let (rows, v) = (self.rows.parts(), self.columns.parts().scaling);
        pose_newton_step(self.buffers, v, T::of(radius.recip()));
        let Buffers { system, column_mass, .. } = &mut *self.buffers;
        let plan = Plan { u: rows.scaling, v, row_sums: rows.sums, column_mass };
        let (accuracy, passes) = (
            NEWTON_ACCURACY.max(NEWTON_MARGIN * needed),
            (budget - self.passes - 1).min(NEWTON_PASSES),
        );
        self.passes += system.solve(&mut self.kernel, &plan, tau, accuracy, passes);

        // The dual is concave, so its slope along the step tells an overshoot. Its value would
        // not: near the solution that changes by less than its rounding error.
        let mut start =
            take_step(self.buffers, T::one(), T::of(radius), self.columns.parts_mut().scaling)
                .wide();
        let mut radius = radius;
        let error = 'search: {
            for attempt in 0..NEWTON_ATTEMPTS {
                let error = self.evaluate();
                let end = simd::dot(&self.buffers.shortfall, &self.buffers.system.solution).wide();
                if end >= -MAX_OVERSHOOT * start && start > 0.0 || self.passes >= budget {
                    if attempt == 0 && end > UNDERSHOOT * start {
                        radius = (RADIUS_GROWTH * radius).min(MAX_RADIUS);
                    }
                    break 'search error;
                }
                let root = start / (start - end);
                let shrink = if root > MIN_SHRINK { root.min(MAX_SHRINK) } else { MIN_SHRINK };
                take_step(
                    self.buffers,
                    T::of(shrink),
                    T::infinity(),
                    self.columns.parts_mut().scaling,
                );
                (start, radius) = (start * shrink, (radius * shrink).max(MIN_RADIUS));
            }
            self.plain_step()
        };
        self.radius = Some(radius);
        if self.passes < budget && self.absorb_if_drifted() { self.evaluate() } else { error }
    }

    pub fn absorb_if_drifted(&mut self) -> bool {
        let drifted = has_drifted(self.columns.parts(), T::of(MAX_DRIFT));
        if drifted {
            self.absorb();
        }
        drifted
    }

    /// Moves the columns' scaling into their offsets, which it centres: a common part would cost
    /// digits at the next, smaller epsilon.
    pub fn absorb(&mut self) {
        let Parts { reference, mass, scaling, .. } = self.columns.parts_mut();
        let old = &self.kernel.offsets;
        let (mut offsets, mut centre) = (vec![f64::NEG_INFINITY; self.kernel.stride], 0.0);
        for (j, offset) in offsets.iter_mut().enumerate() {
            reference[j] = target(reference[j], mass[j]);
            if reference[j] > T::zero() {
                let drift = at_least(scaling[j], T::TINY).wide() / reference[j].wide();
                *offset = old.column(j) + old.epsilon * drift.ln();
                centre += mass[j].wide() * *offset;
            }
        }
        offsets.iter_mut().for_each(|offset| *offset -= centre);
        scaling.copy_from_slice(reference);
        self.kernel.offsets.columns = offsets;
        self.kernel.invalidate();
    }
}
