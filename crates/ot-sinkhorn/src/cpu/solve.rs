//! One problem, from its checks to its solved state.

use std::mem::MaybeUninit;

use super::columns::Buffers;
use super::costs::Costs;
use super::iterate::Iteration;
use super::kernel::{Kernel, Offsets};
use super::memory::{Aligned, clear};
use super::shifts::find_shifts;
use super::side::{Side, sum_weights};
use super::state::State;
use crate::policy::{WARM_PASSES, mass_slack, rounding_allowance};
use crate::real::Float;
use crate::slices::Problem;
use crate::{Error, Marginal, Report, Result, Sinkhorn};

/// Memory that one thread reuses from problem to problem.
#[derive(Default)]
pub struct Workspace<T> {
    pub kernel: Aligned<T>,
    pub buffers: Buffers<T>,
}

/// Checks that `values`, the part of `input` that belongs to one problem, are finite.
pub fn require_finite<T: Float>(values: &[T], problem: usize, input: &'static str) -> Result<()> {
    if values.iter().fold(true, |finite, value| finite & value.is_finite()) {
        return Ok(());
    }
    let index = values.iter().take_while(|value| value.is_finite()).count();
    Err(Error::NotFinite { problem, input, index, value: values[index].wide() })
}

/// Checks that two totals of `count` weights in all differ only by rounding.
pub fn require_equal_mass(
    problem: usize,
    [a, b]: [f64; 2],
    count: usize,
    rounding: f64,
) -> Result<()> {
    if (a - b).abs() <= mass_slack(count, rounding) * a.max(b) {
        Ok(())
    } else {
        Err(Error::MassMismatch { problem, a, b })
    }
}

/// Solves problem `index` of a batch, and writes its plan unless `plan` is empty.
pub fn solve<T: Float>(
    options: &Sinkhorn,
    problem: &Problem<T>,
    index: usize,
    plan: &mut [MaybeUninit<T>],
    workspace: &mut Workspace<T>,
) -> Result<State<T>> {
    let [a, b] = problem.weights_of(index);
    let totals = [sum_weights(a, index, "a")?, sum_weights(b, index, "b")?];
    if (totals[0] > 0.0) != (totals[1] > 0.0) {
        let side = if totals[0] > 0.0 { "b" } else { "a" };
        return Err(Error::ZeroMass { problem: index, side });
    }
    let rho = options.marginals.map(Marginal::rho);
    if rho == [f64::INFINITY; 2] {
        require_equal_mass(index, totals, a.len() + b.len(), problem.weight_rounding)?;
    }
    let mut costs = Costs::new(problem, index);
    if let Some(clouds) = &costs.clouds {
        clouds.check(index)?;
    }
    let mut survey = costs.survey(index, a, b)?;
    if totals == [0.0; 2] {
        clear(plan);
        return Ok(State::empty(options.epsilon));
    }
    let scale = costs.resolve_scale(options.epsilon, a, b);
    let (epsilon, unit) = (scale.epsilon, scale.unit);
    let shifts =
        find_shifts(&costs, [a, b], rho.map(f64::is_infinite), (epsilon, survey.magnitude));
    if shifts.is_some() {
        costs.shifts = shifts.as_ref();
        survey = costs.survey(index, a, b)?;
    }

    let mut kernel =
        Kernel::new(&costs, Offsets { epsilon, columns: Vec::new() }, &mut workspace.kernel);
    let mut sides = [
        Side::new(a, totals[0], rho[0] * unit, a.len()),
        Side::new(b, totals[1], rho[1] * unit, kernel.stride),
    ];
    for (k, reachable) in survey.reachable.iter().flatten().enumerate() {
        if let Some(point) = sides[k].exclude([a, b][k], reachable) {
            return Err(Error::Infeasible { problem: index, side: ["a", "b"][k], index: point });
        }
    }
    let warm = problem.warm_start.map(|all| &all[index * b.len()..][..b.len()]);
    if let Some(warm) = warm {
        require_finite(warm, index, "warm_start")?;
        let get_shift = |j: usize| shifts.as_ref().map_or(0.0, |shifts| shifts[1][j].wide());
        kernel.offsets.set_columns::<T>((0..b.len()).map(|j| warm[j].wide() - get_shift(j)));
    }

    let mut iteration = Iteration::new(kernel, sides, [a, b], &mut workspace.buffers);
    let (goal, budget) = (options.tolerance - rounding_allowance::<T>(), options.max_iterations);
    let include_rounding = |error: f64, iteration: &Iteration<T>| {
        let rounding = iteration.estimate_kernel_rounding();
        // Unlike `max`, this keeps an error of NaN.
        if rounding > error { rounding } else { error }
    };
    let mut error = f64::INFINITY;
    if warm.is_some() {
        error = iteration.converge(goal, budget.min(WARM_PASSES));
        error = include_rounding(error, &iteration);
    }
    if error > goal && iteration.passes < budget {
        if warm.is_some() {
            iteration.restart();
        }
        error = iteration.anneal(epsilon, survey.spread, goal, budget);
        error = include_rounding(error, &iteration);
    }

    let Iteration { mut kernel, rows, columns, passes, .. } = iteration;
    let report = Report {
        converged: error <= goal,
        error: error + rounding_allowance::<T>(),
        iterations: passes,
        epsilon,
    };
    let mut state = State {
        sides: [rows, columns],
        offsets: Offsets { epsilon, columns: Vec::new() },
        row_offsets: Vec::new(),
        shifts: None,
        scale,
        report,
    };
    // A relaxed plan can outgrow the number type when costs are negative.
    state.report.converged &= T::of(state.mass()).is_finite();
    if !plan.is_empty() {
        state.write_plan(&mut kernel, plan);
    }
    (state.offsets, state.row_offsets) = (kernel.offsets, kernel.row_offsets);
    state.shifts = shifts;
    Ok(state)
}
