//! The CPU back end: each call spreads a batch over threads, and hands every problem to the module
//! that does the work.

mod backward;
mod barycenter;
mod columns;
mod costs;
mod hessian;
mod iterate;
mod kernel;
mod lanes;
mod memory;
mod points;
mod shifts;
mod side;
mod simd;
mod solve;
mod state;
mod statistics;
mod threads;

use std::convert::Infallible;

pub use self::backward::Cotangent;
pub use self::barycenter::totals as barycenter_totals;
pub use self::iterate::stages;
use self::kernel::Kernel;
use self::memory::{clear, written};
use self::points::{Clouds, Pullback};
use self::solve::Workspace;
pub use self::state::State;
use self::threads::{Rows, Split, for_tiles, map_problems};
use crate::real::Float;
use crate::slices::{Barycenter, Cost, Gradients, Points, Problem};
use crate::{Error, Result, Sinkhorn};

/// The most entries in a matrix that this crate will allocate.
const MAX_ENTRIES: u64 = 1 << 33;

/// The solver's entry points. Shapes have been checked by the caller, values have not.
pub trait Engine<T: Float>: Sync {
    /// The plans if the costs are matrices, and the solved problems. `options` has one entry for
    /// all problems or one for each.
    fn solve(&self, options: &[Sinkhorn], problem: &Problem<T>) -> Result<(Vec<T>, Vec<State<T>>)>;
    fn plan(&self, problem: &Problem<T>, states: &[State<T>]) -> Result<Vec<T>>;
    fn transport_cost(&self, problem: &Problem<T>, states: &[State<T>]) -> Vec<T>;
    fn objective(&self, problem: &Problem<T>, states: &[State<T>]) -> Vec<T>;
    fn potentials(&self, problem: &Problem<T>, states: &[State<T>]) -> [Vec<T>; 2];
    fn gradients(
        &self,
        options: &Sinkhorn,
        problem: &Problem<T>,
        states: &[State<T>],
        cotangent: Cotangent<T>,
    ) -> Gradients<T>;
    fn pairwise(&self, points: Points<T>, shape: [usize; 3]) -> Result<Vec<T>>;
    /// The gradients to `x` and `y`, given the `cost` that they made and the gradient to it.
    fn pairwise_gradients(
        &self,
        points: Points<T>,
        shape: [usize; 3],
        cost: &[T],
        upstream: &[T],
    ) -> [Vec<T>; 2];
    fn barycenter(
        &self,
        options: &Sinkhorn,
        support: &Problem<T>,
        histograms: &[T],
        shares: &[f64],
    ) -> Result<Barycenter<Vec<T>>>;
}

pub struct Cpu;

/// The entries of a batch of matrices, if they may be allocated.
pub fn entries(shape: [usize; 3]) -> Result<usize> {
    let entries = shape.into_iter().fold(1, usize::saturating_mul);
    if entries as u64 <= MAX_ENTRIES { Ok(entries) } else { Err(Error::TooLarge { shape }) }
}

/// Runs `job` on each solved problem with its kernel, and its share of `outputs`. A problem without
/// mass has no kernel.
fn with_kernels<T: Float, O: Split, R: Send>(
    problem: &Problem<T>,
    states: &[State<T>],
    outputs: O,
    job: impl Fn(&State<T>, Option<&mut Kernel<T>>, O) -> R + Sync,
) -> Vec<R> {
    map_problems(states.len(), problem.work(), outputs, |index, out, space: &mut Workspace<T>| {
        let state = &states[index];
        if state.is_empty() {
            return job(state, None, out);
        }
        let costs = state.load_costs(problem, index);
        job(state, Some(&mut state.kernel(&costs, &mut space.kernel)), out)
    })
}

/// Rejects a batch that has problems, none of which has mass.
pub fn require_mass_in_batch(batch: usize, empty_count: usize) -> Result<()> {
    if batch > 0 && empty_count == batch {
        return Err(Error::ZeroMass { problem: 0, side: "a" });
    }
    Ok(())
}

impl<T: Float> Engine<T> for Cpu {
    fn solve(&self, options: &[Sinkhorn], problem: &Problem<T>) -> Result<(Vec<T>, Vec<State<T>>)> {
        options.iter().try_for_each(Sinkhorn::validate)?;
        let (batch, is_matrix) = (problem.shape[0], matches!(problem.cost, Cost::Matrix(_)));
        let solve_all = |plan: &mut _| {
            let solve = |index: usize, plan: Rows<_>, space: &mut _| {
                solve::solve(&options[index % options.len()], problem, index, plan.0, space)
            };
            let states = map_problems(batch, problem.work(), Rows::of(plan, batch), solve);
            let states: Vec<State<T>> = states.into_iter().collect::<Result<_>>()?;
            require_mass_in_batch(batch, states.iter().filter(|state| state.is_empty()).count())?;
            Ok(states)
        };
        // SAFETY: a solve that succeeds has written its whole plan.
        unsafe { written(if is_matrix { entries(problem.shape)? } else { 0 }, solve_all) }
    }

    fn plan(&self, problem: &Problem<T>, states: &[State<T>]) -> Result<Vec<T>> {
        let write_all = |plan: &mut _| {
            Ok(with_kernels(problem, states, Rows::of(plan, states.len()), |state, kernel, out| {
                match kernel {
                    Some(kernel) => state.write_plan(kernel, out.0),
                    None => _ = clear(out.0),
                }
            }))
        };
        // SAFETY: there is a state for each problem, and each writes its whole plan.
        unsafe { written(entries(problem.shape)?, write_all) }.map(|(plan, _)| plan)
    }

    fn transport_cost(&self, problem: &Problem<T>, states: &[State<T>]) -> Vec<T> {
        with_kernels(problem, states, (), |state, kernel, ()| {
            T::of(kernel.map_or(0.0, |kernel| state.transport_cost(kernel)))
        })
    }

    fn objective(&self, problem: &Problem<T>, states: &[State<T>]) -> Vec<T> {
        states
            .iter()
            .enumerate()
            .map(|(index, state)| T::of(state.objective(problem.weights_of(index))))
            .collect()
    }

    fn potentials(&self, problem: &Problem<T>, states: &[State<T>]) -> [Vec<T>; 2] {
        [0, 1].map(|which| {
            let duals =
                states.iter().flat_map(|state| state.duals(which, problem.shape[1 + which]));
            duals.map(|dual| T::of(dual.potential)).collect()
        })
    }

    fn gradients(
        &self,
        options: &Sinkhorn,
        problem: &Problem<T>,
        states: &[State<T>],
        cotangent: Cotangent<T>,
    ) -> Gradients<T> {
        let [batch, n, m] = problem.shape;
        let (entries, dim) = match problem.cost {
            Cost::Matrix(_) => (n * m, 0),
            Cost::Points(points) => (0, points.dim),
        };
        let mut others = [n * dim, m * dim, n, m].map(|len| memory::zeros(batch * len));
        let write_all = |cost: &mut _| {
            let [x, y, a, b] = others.each_mut().map(|values| Rows::of(values, batch));
            let outputs = (Rows::of(cost, batch), ((x, y), (a, b)));
            Ok::<_, Infallible>(map_problems(
                batch,
                problem.work(),
                outputs,
                |index, (cost, ((x, y), (a, b))), space| {
                    let out =
                        backward::Outputs { cost: cost.0, points: [x.0, y.0], weights: [a.0, b.0] };
                    backward::backward(
                        options,
                        problem,
                        (index, &states[index]),
                        cotangent,
                        out,
                        space,
                    );
                },
            ))
        };
        // SAFETY: for a cost matrix, each problem writes its whole gradient.
        let (Ok((cost, _)), [x, y, a, b]) =
            (unsafe { written(batch * entries, write_all) }, others);
        Gradients { cost, x, y, a, b }
    }

    fn pairwise(&self, points: Points<T>, shape: [usize; 3]) -> Result<Vec<T>> {
        let ([batch, n, m], mut cost) = (shape, memory::zeros(entries(shape)?));
        let results = map_problems(
            batch,
            points.work(n, m),
            Rows(&mut cost, n * m),
            |index, out, (): &mut ()| {
                let clouds = Clouds::new(points.of_problem(index, n, m));
                clouds.check(index).map(|()| clouds.write_matrix(out.0))
            },
        );
        results.into_iter().collect::<Result<()>>().map(|()| cost)
    }

    fn pairwise_gradients(
        &self,
        points: Points<T>,
        [batch, n, m]: [usize; 3],
        cost: &[T],
        upstream: &[T],
    ) -> [Vec<T>; 2] {
        let mut gradients = [points.x, points.y].map(|cloud| vec![T::zero(); cloud.len()]);
        let [x, y] = gradients.each_mut().map(|values| Rows::of(values, batch));
        map_problems(batch, points.work(n, m), (x, y), |index, (x, y), (): &mut ()| {
            let clouds = Clouds::new(points.of_problem(index, n, m));
            let pullback = Pullback::new(&clouds, None);
            let [mut x_sums, mut y_sums] = pullback.sums();
            for_tiles(
                (n, m),
                Rows::of(&mut x_sums, n),
                &mut y_sums,
                |rows, x_sums, y_sums, gradient: &mut Vec<T>| {
                    let entries = (index * n + rows.start) * m..(index * n + rows.end) * m;
                    upstream[entries.clone()].clone_into(gradient);
                    pullback.add_rows(rows, gradient, &cost[entries], x_sums.0, y_sums);
                },
            );
            pullback.finish([&x_sums, &y_sums], [x.0, y.0]);
        });
        gradients
    }

    fn barycenter(
        &self,
        options: &Sinkhorn,
        support: &Problem<T>,
        histograms: &[T],
        shares: &[f64],
    ) -> Result<Barycenter<Vec<T>>> {
        options.validate_for_barycenter()?;
        barycenter::barycenter(options, support, histograms, shares)
    }
}
