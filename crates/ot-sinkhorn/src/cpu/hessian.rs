//! Conjugate gradients on the Hessian of the dual, for Newton steps and for gradients alike.
//!
//! With the rows eliminated, the system is `(diag(c + damping) - τ Pᵀ diag(1/r) P) x = rhs`, for a
//! plan `P` with row sums `r` and column sums `c`. For `τ = 1` and no damping this is a graph
//! Laplacian: singular on each connected block of the plan, and nearly so between blocks.

use fearless_simd::prelude::*;

use super::kernel::Kernel;
use super::lanes::{kernel, load, splat, starts, store};
use super::side::at_least;
use crate::policy::RIDGE;
use crate::real::Float;

/// The plan `u K v`.
pub struct Plan<'a, T> {
    pub u: &'a [T],
    pub v: &'a [T],
    /// `K v`.
    pub row_sums: &'a [T],
    /// `v Kᵀ u`.
    pub column_mass: &'a [T],
}

/// A system and the vectors that solve it, all over the padded columns.
#[derive(Default)]
pub struct System<T> {
    /// In: the right-hand side. Out: what is left of it.
    pub residual: Vec<T>,
    /// In: the damping.
    pub diagonal: Vec<T>,
    pub solution: Vec<T>,
    preconditioner: Vec<T>,
    direction: Vec<T>,
    scaled: Vec<T>,
    product: Vec<T>,
}

impl<T: Float> System<T> {
    /// Gives the vectors the length `stride`.
    pub fn resize(&mut self, stride: usize) {
        let Self { residual, diagonal, solution, preconditioner, direction, scaled, product } =
            self;
        for vector in [residual, diagonal, solution, preconditioner, direction, scaled, product] {
            vector.resize(stride, T::zero());
        }
    }

    /// Shrinks the residual by the factor `accuracy` in at most `budget` passes over the kernel, and
    /// returns how many it took.
    ///
    /// The preconditioner is the column mass, which leaves most eigenvalues near 1. The exact
    /// diagonal spreads them, and needs more passes.
    pub fn solve(
        &mut self,
        kernel: &mut Kernel<T>,
        plan: &Plan<T>,
        tau: f64,
        accuracy: f64,
        budget: usize,
    ) -> usize {
        let (mut norm, mut passes) = (start(self, plan), 0);
        let goal = norm * T::of(accuracy * accuracy);
        while norm > goal && passes < budget {
            passes += 1;
            kernel.there_and_back(&self.scaled, (), &mut self.product, |rows, ()| {
                let (row_sums, u) = (&plan.row_sums[rows.clone()], &plan.u[rows]);
                move |i, value| value / at_least(row_sums[i], T::TINY) * u[i]
            });
            norm = step(self, plan.v, T::of(tau), norm);
        }
        // One Jacobi step needs no pass, and removes what is left along those eigenvalues.
        finish(self);
        passes
    }
}

kernel! {
    /// Sets up the iteration, and returns the squared norm of the preconditioned residual.
    fn start(simd, system: &mut System<T>, plan: &Plan<T>) -> T {
        let (ridge, mut norm) = (T::one() + T::of(RIDGE) * T::epsilon(), splat(simd, T::zero()));
        for at in starts::<T>(plan.v.len()) {
            let diagonal = load(simd, plan.column_mass, at).mul_add(ridge, load(simd, &system.diagonal, at));
            let (residual, inverse) = (load(simd, &system.residual, at), diagonal.max(T::TINY).recip());
            store::<T, S>(diagonal, &mut system.diagonal, at);
            store::<T, S>(inverse, &mut system.preconditioner, at);
            store::<T, S>(splat(simd, T::zero()), &mut system.solution, at);
            store::<T, S>(residual * inverse, &mut system.direction, at);
            store::<T, S>(residual * inverse * load(simd, plan.v, at), &mut system.scaled, at);
            norm = (residual * inverse).mul_add(residual, norm);
        }
        norm.reduce_sum()
    }
}

kernel! {
    /// One iteration, given the kernel's part of the product. Returns the new norm, or zero if
    /// rounding has left no direction of descent.
    fn step(simd, system: &mut System<T>, v: &[T], tau: T, norm: T) -> T {
        let System { residual, diagonal, solution, preconditioner, direction, scaled, product } = system;
        let [mut curvature, mut next] = [splat(simd, T::zero()); 2];
        for at in starts::<T>(v.len()) {
            let along = load(simd, direction, at);
            let value = load(simd, diagonal, at) * along - load(simd, v, at) * tau * load(simd, product, at);
            store::<T, S>(value, product, at);
            curvature = along.mul_add(value, curvature);
        }
        let length = norm / curvature.reduce_sum();
        if !(length > T::zero() && length.is_finite()) {
            return T::zero();
        }
        for at in starts::<T>(v.len()) {
            let left = load(simd, product, at).mul_add(-length, load(simd, residual, at));
            store::<T, S>(left, residual, at);
            store::<T, S>(load(simd, direction, at).mul_add(length, load(simd, solution, at)), solution, at);
            next = (left * load(simd, preconditioner, at)).mul_add(left, next);
        }
        let next = next.reduce_sum();
        for at in starts::<T>(v.len()) {
            let along = load(simd, direction, at).mul_add(next / norm, load(simd, residual, at) * load(simd, preconditioner, at));
            store::<T, S>(along, direction, at);
            store::<T, S>(along * load(simd, v, at), scaled, at);
        }
        next
    }
}

kernel! {
    fn finish(simd, system: &mut System<T>) {
        for at in starts::<T>(system.solution.len()) {
            let left = load(simd, &system.residual, at) * load(simd, &system.preconditioner, at);
            store::<T, S>(load(simd, &system.solution, at) + left, &mut system.solution, at);
        }
    }
}
