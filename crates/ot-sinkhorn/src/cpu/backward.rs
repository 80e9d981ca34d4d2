//! Gradients by implicit differentiation of the optimality conditions.
//!
//! For the loss `<P, W>`, let `α[i]` be `τ` times the mean of `W[i, j] - β[j]` over row `i` of the
//! plan, and `β[j]` the same over column `j`. The gradient to the cost is then
//! `P ∘ (α + β - W) / epsilon`, and the gradients to the weights are those means. Nothing here
//! depends on how many iterations the solve took.
//!
//! An adaptive epsilon adds a term. The plan does not change if the costs, epsilon and rho are all
//! scaled alike, so with `G` the gradient above, the derivative to `ln(epsilon)` is `-<G, C>`.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::columns::Buffers;
use super::costs::{CostRows, Costs};
use super::hessian::Plan;
use super::kernel::Kernel;
use super::memory::clear;
use super::points::Pullback;
use super::side::{Side, at_least};
use super::simd::{self, Residual, Strided};
use super::solve::Workspace;
use super::state::State;
use super::statistics::{add_signs, dot_reduced_costs};
use super::threads::{Rows, TILE_ROWS};
use crate::Sinkhorn;
use crate::policy::gradient_accuracy;
use crate::real::Float;
use crate::slices::{Problem, Upstream};

/// The gradient of a loss to one output of a batch.
#[derive(Clone, Copy)]
pub enum Cotangent<'a, T> {
    Value(Upstream<'a, T>),
    /// `[batch]`: to the logarithm of each problem's adaptive epsilon.
    LogScale(&'a [T]),
}

/// Where one problem's gradients go. Either `cost`, or `x` and `y`, are empty.
pub struct Outputs<'a, T> {
    pub cost: &'a mut [MaybeUninit<T>],
    pub points: [&'a mut [T]; 2],
    pub weights: [&'a mut [T]; 2],
}

/// The matrix `W` of the loss: the caller's, or the shifted cost.
#[derive(Clone, Copy)]
struct Loss<'a, T: Float> {
    given: Option<&'a [T]>,
    costs: &'a Costs<'a, T>,
}

impl<'a, T: Float> Loss<'a, T> {
    /// Some rows of the caller's matrix.
    fn given(self, rows: Range<usize>) -> Option<Strided<'a, T>> {
        let stride = self.costs.m;
        self.given
            .map(|matrix| Strided { data: &matrix[rows.start * stride..rows.end * stride], stride })
    }
}

/// The gradient to the costs at a constant epsilon: `u K v ∘ (α + β - W)`, or `u K v` alone.
struct CostGradient<'a, T: Float> {
    scalings: [Vec<T>; 2],
    /// `α`, `β` and `W`.
    adjoint: Option<([Vec<T>; 2], Loss<'a, T>)>,
}

impl<T: Float> CostGradient<'_, T> {
    /// Writes the unpadded `rows`, given their `tile` of the kernel.
    fn write_rows(&self, rows: Range<usize>, tile: &[T], cost: CostRows<T>, out: &mut [T]) {
        let factor = self.adjoint.as_ref().map(|([alpha, columns], loss)| Residual {
            rows: &alpha[rows.clone()],
            columns,
            matrix: loss.given(rows.clone()).unwrap_or(cost.shifted),
        });
        simd::write_scaled(tile, &self.scalings[0][rows], &self.scalings[1], factor, out);
    }

    /// The inner product with the shifted costs, less the offsets of the exact marginals. Along
    /// those marginals an implicit gradient sums to zero, so their offsets would only add error.
    fn dot_costs(&self, state: &State<T>, kernel: &mut Kernel<T>) -> f64 {
        let (costs, [rows_exact, columns_exact]) =
            (kernel.costs, state.sides.each_ref().map(Side::is_exact));
        let get_column_offset = |j| if columns_exact { state.offsets.column(j) } else { 0.0 };
        let column_offsets: Vec<f64> = (0..costs.m).map(get_column_offset).collect();
        let mut row_sums = vec![0.0; costs.n];
        kernel.sweep(Rows(&mut row_sums, 1), &mut [], |rows, tile, sums, _, scratch| {
            let cost = costs.read_rows(rows.clone(), &mut scratch.costs);
            let gradient = scratch.tile.get(rows.len() * costs.m);
            self.write_rows(rows.clone(), tile, cost, gradient);
            let pairs = gradient.chunks_exact(costs.m).zip(cost.shifted.data.chunks_exact(costs.m));
            for ((sum, (gradient, cost)), i) in sums.0.iter_mut().zip(pairs).zip(rows) {
                let row_offset = if rows_exact { state.row_offsets[i] } else { 0.0 };
                *sum = dot_reduced_costs(gradient, cost, &column_offsets, row_offset);
            }
        });
        row_sums.iter().sum()
    }
}

/// The gradient to the costs through an adaptive epsilon.
struct ScaleGradient<'a, T> {
    /// The gradient to the magnitude of each cost in the mean.
    slope: T,
    mask_limit: T,
    weights: [&'a [T]; 2],
}

/// Writes the gradients of problem `index`.
pub fn backward<T: Float>(
    options: &Sinkhorn,
    problem: &Problem<T>,
    (index, state): (usize, &State<T>),
    cotangent: Cotangent<T>,
    out: Outputs<T>,
    workspace: &mut Workspace<T>,
) {
    let Outputs { cost, points, weights: [grad_a, grad_b] } = out;
    if state.is_empty() {
        // The other outputs start as zeros.
        clear(cost);
        return;
    }
    let (costs, weights) = (state.load_costs(problem, index), problem.weights_of(index));
    let (n, m, epsilon) = (costs.n, costs.m, state.offsets.epsilon);
    let mut kernel = state.kernel(&costs, &mut workspace.kernel);
    let is_adaptive = state.scale.log_slope != 0.0;

    // The derivative to `ln(epsilon)`, with rho in proportion.
    let mut sensitivity = 0.0;
    let gradient = match cotangent {
        Cotangent::LogScale(all) => {
            sensitivity = all[index].wide();
            CostGradient { scalings: state.plan_scalings(0.0), adjoint: None }
        }
        Cotangent::Value(Upstream::Objective(all)) => {
            // The objective is a minimum over plans, so the plan's own change does not count.
            let factor = all[index].wide();
            for (which, out) in [&mut *grad_a, &mut *grad_b].into_iter().enumerate() {
                let other = state.totals()[1 - which];
                for (dual, out) in state.duals(which, out.len()).zip(out) {
                    *out = T::of(factor * (dual.worth - epsilon * (dual.kept - other)));
                }
            }
            let gradient = CostGradient { scalings: state.plan_scalings(factor), adjoint: None };
            if is_adaptive {
                // The objective is homogeneous of degree 1 in the costs, epsilon and rho.
                sensitivity = factor * state.reduced_objective(weights)
                    - gradient.dot_costs(state, &mut kernel);
            }
            gradient
        }
        Cotangent::Value(upstream @ (Upstream::Plan(all) | Upstream::TransportCost(all))) => {
            let (given, factor) = match upstream {
                Upstream::Plan(_) => (Some(&all[index * n * m..][..n * m]), 1.0),
                _ => (None, all[index].wide()),
            };
            let (loss, means) = (Loss { given, costs: &costs }, [&mut *grad_a, &mut *grad_b]);
            let duals = adjoint(options, state, &mut kernel, loss, means, &mut workspace.buffers);
            let scalings = state.plan_scalings(factor / epsilon);
            let mut gradient = CostGradient { scalings, adjoint: Some((duals, loss)) };
            if is_adaptive {
                sensitivity = -gradient.dot_costs(state, &mut kernel);
            }
            if let (None, Some(([alpha, _], _))) = (given, &mut gradient.adjoint) {
                // <P, C> also depends on C directly.
                alpha.iter_mut().for_each(|alpha| *alpha += T::of(epsilon));
            }
            for (which, out) in [&mut *grad_a, &mut *grad_b].into_iter().enumerate() {
                if let (None, Some(shifts)) = (given, &state.shifts) {
                    out.iter_mut().zip(&shifts[which]).for_each(|(out, &shift)| *out += shift);
                }
                out.iter_mut().for_each(|out| *out *= T::of(factor));
                if !state.sides[which].is_exact() {
                    let duals = state.duals(which, out.len());
                    duals.zip(out).for_each(|(dual, out)| *out *= T::of(dual.kept));
                }
            }
            gradient
        }
    };
    let scale_gradient = is_adaptive.then(|| ScaleGradient {
        slope: T::of(sensitivity * state.scale.log_slope),
        mask_limit: T::of(state.scale.mask_limit),
        weights,
    });
    distribute(&mut kernel, &gradient, scale_gradient, cost, points);
    if state.balanced() {
        // `b` is rescaled to the mass of `a`, so only `a` can change the total.
        let mean: T =
            grad_b.iter().zip(state.sides[1].parts().mass).map(|(&g, &mass)| g * mass).sum();
        grad_a.iter_mut().for_each(|gradient| *gradient += mean);
        grad_b.iter_mut().for_each(|gradient| *gradient -= mean);
    }
}

/// Returns `α` and `β`, and writes the means that they are `τ` times.
fn adjoint<T: Float>(
    options: &Sinkhorn,
    state: &State<T>,
    kernel: &mut Kernel<T>,
    loss: Loss<T>,
    [row_means, column_means]: [&mut [T]; 2],
    buffers: &mut Buffers<T>,
) -> [Vec<T>; 2] {
    let [tau_a, tau_b] = state.sides.each_ref().map(|side| side.tau(state.offsets.epsilon));
    let (u, columns, stride) =
        (state.sides[0].parts().scaling, state.sides[1].parts(), kernel.stride);
    let v = columns.scaling;

    // Two column sums, without their factor `v`: of P ∘ W, and of P times the row means of W.
    let (mut sums, mut row_sums) = (vec![T::zero(); 2 * stride], vec![T::zero(); u.len()]);
    kernel.sweep(
        (Rows(&mut row_sums, 1), Rows(row_means, 1)),
        &mut sums,
        |rows, tile, (row_sums, means), sums, scratch| {
            let (product, weights) =
                (scratch.tile.get(tile.len()), &mut [T::zero(); TILE_ROWS][..rows.len()]);
            let matrix = loss
                .given(rows.clone())
                .unwrap_or_else(|| loss.costs.read_rows(rows.clone(), &mut scratch.costs).shifted);
            simd::multiply(tile, stride, matrix, product);
            simd::dot_rows(tile, v, row_sums.0);
            simd::dot_rows(product, v, means.0);
            for (((weight, mean), &sum), &u) in
                weights.iter_mut().zip(means.0).zip(&*row_sums.0).zip(&u[rows.clone()])
            {
                *mean /= at_least(sum, T::TINY);
                *weight = u * *mean;
            }
            simd::add_rows(product, &u[rows], &mut sums[..stride]);
            simd::add_rows(tile, weights, &mut sums[stride..]);
        },
    );
    let (weighted, spread) = sums.split_at_mut(stride);

    let system = &mut buffers.system;
    system.resize(stride);
    system.diagonal.fill(T::zero());
    buffers.column_mass.clear();
    buffers.column_mass.extend(columns.sums.iter().zip(v).map(|(&sum, &v)| sum * v));
    for (((rhs, &weighted), &spread), &v) in
        system.residual.iter_mut().zip(&*weighted).zip(&*spread).zip(v)
    {
        *rhs = T::of(tau_b) * v * (weighted - T::of(tau_a) * spread);
    }
    // Squared norms of the right-hand side must not leave the number range.
    let size = simd::extremes(&system.residual)
        .map_or(T::one(), |(low, high)| at_least(high.max(-low), T::min_positive_value()));
    system.residual.iter_mut().for_each(|rhs| *rhs /= size);
    let plan = Plan { u, v, row_sums: &row_sums, column_mass: &buffers.column_mass };
    let accuracy = gradient_accuracy::<T>(options.tolerance);
    system.solve(kernel, &plan, tau_a * tau_b, accuracy, options.max_iterations);
    let beta: Vec<T> = system.solution.iter().map(|&value| value * size).collect();

    // The column means are taken afresh, as the solve neglects columns of tiny mass.
    system.residual.iter_mut().zip(&beta).zip(v).for_each(|((out, &beta), &v)| *out = beta * v);
    kernel.there_and_back(&system.residual, Rows(row_means, 1), spread, |rows, Rows(means, _)| {
        let (row_sums, u) = (&row_sums[rows.clone()], &u[rows]);
        move |i, value| {
            means[i] -= value / at_least(row_sums[i], T::TINY);
            u[i] * means[i]
        }
    });
    for (((mean, &weighted), &spread), &sum) in
        column_means.iter_mut().zip(&*weighted).zip(&*spread).zip(columns.sums)
    {
        *mean = (weighted - T::of(tau_a) * spread) / at_least(sum, T::TINY);
    }
    row_sums.iter_mut().zip(&*row_means).for_each(|(alpha, &mean)| *alpha = T::of(tau_a) * mean);
    [row_sums, beta]
}

/// Writes the sum of both gradients to `cost`, or carries it on to the points.
fn distribute<T: Float>(
    kernel: &mut Kernel<T>,
    gradient: &CostGradient<T>,
    scale_gradient: Option<ScaleGradient<T>>,
    cost: &mut [MaybeUninit<T>],
    points: [&mut [T]; 2],
) {
    let costs = kernel.costs;
    let write = |rows: Range<usize>, tile: &[T], cost: CostRows<T>, out: &mut [T]| {
        gradient.write_rows(rows.clone(), tile, cost, out);
        if let Some(ScaleGradient { slope, mask_limit, weights: [a, b] }) = scale_gradient {
            for (i, (out, &weight)) in out.chunks_exact_mut(costs.m).zip(&a[rows]).enumerate() {
                if weight > T::zero() {
                    add_signs(cost.given.onwards(i), b, mask_limit, slope, out);
                }
            }
        }
    };
    let Some(clouds) = &costs.clouds else {
        return kernel.sweep(Rows(cost, costs.m), &mut [], |rows, tile, out, _, scratch| {
            write(rows.clone(), tile, costs.read_rows(rows, &mut scratch.costs), clear(out.0));
        });
    };
    let pullback = Pullback::new(clouds, costs.masks.map(|[row_mask, _]| row_mask));
    let [mut x_sums, mut y_sums] = pullback.sums();
    kernel.sweep(
        Rows::of(&mut x_sums, costs.n),
        &mut y_sums,
        |rows, tile, x_sums, y_sums, scratch| {
            let cost = costs.read_rows(rows.clone(), &mut scratch.costs);
            let gradient = scratch.tile.get(rows.len() * costs.m);
            write(rows.clone(), tile, cost, gradient);
            pullback.add_rows(rows, gradient, cost.given.data, x_sums.0, y_sums);
        },
    );
    pullback.finish([&x_sums, &y_sums], points);
}
