//! The vector kernels that the iteration runs over the columns, between its passes.

use fearless_simd::prelude::*;

use super::hessian::System;
use super::lanes::{exp2, kernel, load, splat, starts, store};
use super::side::Parts;
use crate::real::Float;

/// Vectors over the padded columns that are reused from problem to problem.
#[derive(Default)]
pub struct Buffers<T> {
    pub system: System<T>,
    /// The plan's column sums.
    pub column_mass: Vec<T>,
    /// The columns' targets less their sums: the gradient of the dual.
    pub shortfall: Vec<T>,
    /// `v` before a Newton step.
    pub saved: Vec<T>,
}

kernel! {
    /// Sets the column sums and the shortfall, and returns the shortfall's L1 norm.
    fn measure(simd, columns: Parts<&[T]>, buffers: &mut Buffers<T>) -> T {
        let mut error = splat(simd, T::zero());
        for at in starts::<T>(columns.mass.len()) {
            let mass = load(simd, columns.sums, at) * load(simd, columns.scaling, at);
            // A reference is zero, or at least the floor.
            let floor = load(simd, columns.reference, at).min(T::MASS_FLOOR);
            let shortfall = load(simd, columns.mass, at).max(floor) - mass;
            store::<T, S>(mass, &mut buffers.column_mass, at);
            store::<T, S>(shortfall, &mut buffers.shortfall, at);
            error += shortfall.abs();
        }
        error.reduce_sum()
    }
}

kernel! {
    /// Whether a scaling is more than the factor `limit` from its reference.
    fn has_drifted(simd, columns: Parts<&[T]>, limit: T) -> bool {
        for at in starts::<T>(columns.mass.len()) {
            let (v, reference) = (load(simd, columns.scaling, at), load(simd, columns.reference, at));
            if (v.simd_gt(reference * limit) | reference.simd_gt(v * limit)).any_true() {
                return true;
            }
        }
        false
    }
}

kernel! {
    /// Saves `v`, and poses the system with each column damped by `damping` times its shortfall.
    fn pose_newton_step(simd, buffers: &mut Buffers<T>, v: &[T], damping: T) {
        for at in starts::<T>(v.len()) {
            let shortfall = load(simd, &buffers.shortfall, at);
            store::<T, S>(shortfall, &mut buffers.system.residual, at);
            store::<T, S>(shortfall.abs() * damping, &mut buffers.system.diagonal, at);
            store::<T, S>(load(simd, v, at), &mut buffers.saved, at);
        }
    }
}

kernel! {
    /// Scales the system's solution by `factor`, bounds it by `limit`, and adds it to the logarithm
    /// of the saved `v`. Returns its inner product with the shortfall.
    fn take_step(simd, buffers: &mut Buffers<T>, factor: T, limit: T, v: &mut [T]) -> T {
        let mut slope = splat(simd, T::zero());
        for at in starts::<T>(v.len()) {
            let step = (load(simd, &buffers.system.solution, at) * factor).max(-limit).min(limit);
            store::<T, S>(step, &mut buffers.system.solution, at);
            let growth = exp2::<T, S>(simd, step * T::of(std::f64::consts::LOG2_E));
            store::<T, S>(load(simd, &buffers.saved, at) * growth, v, at);
            slope = step.mul_add(load(simd, &buffers.shortfall, at), slope);
        }
        slope.reduce_sum()
    }
}
