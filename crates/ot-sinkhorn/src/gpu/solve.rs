//! Solving a batch of cost matrices on a GPU, and its gradients.

use candle_core::{DType, Device, Storage, Tensor};

use super::geometry::{Geometry, checked_entries};
use super::launch::{Gpu, Kernel, Record, records, split, unexpected};
use super::layout::{
    HEADER_SIZE, Header, Params, RECORD_SIZE, SAVED_VECTORS, STATE_POTENTIAL, Status, Task,
};
use super::source::{Program, largest};
use crate::cpu::require_mass_in_batch;
use crate::policy::{MAX_MASK_LEVELS, gradient_accuracy, mass_slack, rounding_allowance};
use crate::real::Float;
use crate::{Epsilon, Error, Marginal, Report, Result, Sinkhorn};

/// Passes are counted in the working type.
const MAX_BUDGET: usize = 1 << 24;
/// The sweeps that the tiled path queues before it first looks at the reports, and at most.
const FIRST_SWEEPS: usize = 8;
const MAX_SWEEPS: usize = 32;

/// Contiguous tensors on the GPU, in its type.
pub struct Problem<'a> {
    pub cost: Tensor,
    pub shape: [usize; 3],
    pub weights: &'a [Tensor; 2],
    pub warm_start: Option<&'a Tensor>,
    pub weight_rounding: f64,
}

/// Checks that the working type can hold an epsilon, which the CPU keeps in `f64`.
pub fn require_in_range<T: Float>(epsilon: f64) -> Result<()> {
    if T::of(epsilon).is_normal() {
        return Ok(());
    }
    let expected = "within the range of the costs' type on a GPU";
    Err(Error::InvalidOption { name: "epsilon", expected, value: epsilon })
}

/// The options, as far as they depend on the working type.
#[derive(Clone, Copy)]
struct Accuracy {
    /// What a reported error has added for rounding.
    allowance: f64,
    /// The greatest number of the type that is within the tolerance, less that allowance.
    goal: f64,
    gradient: f64,
    /// The most that rho may be in epsilons: far too stiff to tell from exact, and far from overflow.
    strength: f64,
}

impl Accuracy {
    fn new<T: Float>(options: &[Sinkhorn], tolerance: f64) -> Result<Self> {
        for options in options {
            require_in_range::<T>(options.epsilon.value())?;
        }
        let allowance = rounding_allowance::<T>();
        let goal = (tolerance - allowance).min(T::max_value().wide());
        let rounded = T::of(goal).wide();
        Ok(Self {
            allowance,
            goal: if rounded > goal { goal - goal.abs() * T::epsilon().wide() } else { rounded },
            gradient: gradient_accuracy::<T>(tolerance),
            strength: largest::<T>().powf(2.0 / 3.0),
        })
    }
}

/// A solved batch.
pub struct Solved {
    gpu: Gpu,
    geometry: Geometry,
    gradient_accuracy: f64,
    cost: Tensor,
    /// A row for each problem, as [`SAVED_VECTORS`] describes.
    states: Tensor,
}

impl Solved {
    /// Solves a batch, and returns it with its plans and reports. `options` are valid, and have one
    /// entry for all problems, or one for each. Those differ only in their absolute epsilons, to
    /// which their rhos are in proportion.
    pub fn new(
        gpu: Gpu,
        options: &[Sinkhorn],
        problem: Problem,
    ) -> Result<(Self, Storage, Vec<Report>)> {
        let Problem { cost, shape: shape @ [batch, n, m], weights: [a, b], .. } = problem;
        let entries = checked_entries("cost", shape, 0)?;
        let first = options.first().copied().unwrap_or_default();
        let accuracy = match gpu.dtype {
            DType::F64 => Accuracy::new::<f64>(options, first.tolerance),
            _ => Accuracy::new::<f32>(options, first.tolerance),
        }?;
        let given = |options: &Sinkhorn| options.epsilon.value();
        let epsilons = (options.len() > 1).then(|| {
            let epsilons = Tensor::from_iter(options.iter().map(given), &Device::Cpu)?;
            epsilons.to_dtype(gpu.dtype)?.to_device(cost.device())
        });
        let epsilons = epsilons.transpose()?;

        let rho = first.marginals.map(Marginal::rho);
        let mut geometry = Geometry::new(&gpu.limits, gpu.dtype, shape);
        geometry.params = Params {
            given_epsilon: given(&first),
            row_strength: (rho[0] / given(&first)).min(accuracy.strength),
            column_strength: (rho[1] / given(&first)).min(accuracy.strength),
            goal: accuracy.goal,
            mass_slack: mass_slack(n + m, problem.weight_rounding),
            infinity: f64::INFINITY,
            task: Task::Solve as usize,
            budget: first.max_iterations.min(MAX_BUDGET),
            relative: (!matches!(first.epsilon, Epsilon::Absolute(_))).into(),
            adaptive: first.epsilon.is_adaptive().into(),
            own_epsilons: epsilons.is_some().into(),
            warm: problem.warm_start.is_some().into(),
            exact_rows: rho[0].is_infinite().into(),
            exact_columns: rho[1].is_infinite().into(),
            ..geometry.params
        };

        let state_size = HEADER_SIZE + SAVED_VECTORS * (n + m);
        let (mut plan, mut states) = (gpu.allocate(entries)?, gpu.allocate(batch * state_size)?);
        let inputs = [Some(&cost), Some(a), Some(b), problem.warm_start, epsilons.as_ref()];
        let reports = run(&gpu, &geometry, inputs, &mut plan, Some(&mut states))?;
        let empty_count = reports.iter().filter(|(status, _)| *status == Status::Empty).count();
        require_mass_in_batch(batch, empty_count)?;
        let reports = reports.into_iter().enumerate().map(|(index, record)| {
            report(index, record, options[index % options.len()].epsilon, &accuracy)
        });
        let reports = reports.collect::<Result<_>>()?;
        let states = Tensor::from((states, (batch, state_size)));
        let gradient_accuracy = accuracy.gradient;
        Ok((Self { gpu, geometry, gradient_accuracy, cost, states }, plan, reports))
    }

    /// One value of each problem, in a buffer of its own.
    pub fn scalars(&self, which: Header) -> Result<Storage> {
        if self.geometry.params.batch == 0 {
            return self.gpu.allocate(0);
        }
        let values = self.states.narrow(1, which as usize, 1)?.force_contiguous()?;
        let (storage, layout) = values.storage_and_layout();
        Ok(storage.try_clone(layout)?)
    }

    /// `[batch, n]` and `[batch, m]`.
    pub fn potentials(&self) -> Result<[Tensor; 2]> {
        let Params { n, m, .. } = self.geometry.params;
        let side = |before: usize, len: usize| {
            let start = HEADER_SIZE + SAVED_VECTORS * before + STATE_POTENTIAL * len;
            self.states.narrow(1, start, len)?.contiguous()
        };
        Ok([side(0, n)?, side(n, m)?])
    }

    /// The gradients to the costs and to both `weights`, in their shapes.
    pub fn gradients(
        &self,
        task: Task,
        upstream: &Tensor,
        [a, b]: &[Tensor; 2],
    ) -> Result<[Tensor; 3]> {
        let mut geometry = self.geometry;
        (geometry.params.task, geometry.params.goal) = (task as usize, self.gradient_accuracy);
        let models = [&self.cost, a, b];
        let mut all = self.gpu.allocate(models.iter().map(|model| model.elem_count()).sum())?;
        let inputs = [&self.cost, a, b, upstream, &self.states].map(Some);
        run(&self.gpu, &geometry, inputs, &mut all, None)?;
        split(all, models)
    }
}

/// Queues a solve, which has `states` to write, or a gradient. Returns the reports if it had to
/// wait for them, as a solve always does.
fn run(
    gpu: &Gpu,
    &Geometry { program, params, shared }: &Geometry,
    inputs: [Option<&Tensor>; 5],
    result: &mut Storage,
    mut states: Option<&mut Storage>,
) -> Result<Vec<Record>> {
    let [entry, tile_entry] =
        if states.is_some() { ["solve", "solve_tile"] } else { ["gradient", "gradient_tile"] };
    let mut kernel = Kernel { program, entry, blocks: params.batch, shared, params };
    if program != Program::Tiled && states.is_none() {
        gpu.run(&kernel, inputs, [Some(result), None, None, None])?;
        return Ok(Vec::new());
    }
    let mut reports = gpu.allocate(params.batch * RECORD_SIZE)?;
    if program != Program::Tiled {
        gpu.run(&kernel, inputs, [Some(result), Some(&mut reports), None, states])?;
        return records(&reports, params.batch);
    }

    let mut work = gpu.allocate(params.batch * params.work_size)?;
    let mut launch = |kernel: &Kernel, reports: &mut Storage| {
        let outputs = [Some(&mut *result), Some(reports), Some(&mut work), states.as_deref_mut()];
        gpu.run(kernel, inputs, outputs)
    };
    launch(&kernel, &mut reports)?;
    kernel.params.resuming = 1;
    let tiles = Kernel { entry: tile_entry, blocks: params.batch * params.tiles, ..kernel };
    // A pass takes at most two sweeps, and a few more come before and after the passes.
    let mut queued = 0;
    while queued < 2 * params.budget + FIRST_SWEEPS + MAX_MASK_LEVELS {
        let sweeps = queued.clamp(FIRST_SWEEPS, MAX_SWEEPS);
        for _ in 0..sweeps {
            launch(&tiles, &mut reports)?;
            launch(&kernel, &mut reports)?;
        }
        queued += sweeps;
        let records = records(&reports, params.batch)?;
        if records.iter().all(|&(status, _)| status != Status::Running) {
            return Ok(records);
        }
    }
    Err(unexpected(Status::Running))
}

/// What the CPU would have said of problem `problem`.
fn report(problem: usize, record: Record, epsilon: Epsilon, accuracy: &Accuracy) -> Result<Report> {
    let (status, [first, second, value]) = record;
    let (side, index) = (if first == 0.0 { "a" } else { "b" }, second as usize);
    Err(match status {
        Status::Done | Status::Overflowed => {
            return Ok(Report {
                converged: status == Status::Done && first <= accuracy.goal,
                error: first + accuracy.allowance,
                iterations: index,
                epsilon: if let Epsilon::Absolute(given) = epsilon { given } else { value },
            });
        }
        Status::Empty => return Ok(Report::of_empty_problem(epsilon)),
        Status::InvalidWeight => Error::InvalidWeight { problem, side, index, value },
        Status::ZeroMass => Error::ZeroMass { problem, side },
        Status::HugeMass => Error::Unsupported {
            input: side,
            found: format!("too heavy in problem {problem}"),
            expected: "on a GPU a sum within the range of its type",
        },
        Status::MassMismatch => Error::MassMismatch { problem, a: first, b: second },
        Status::InvalidCost => {
            Error::InvalidCost { problem, row: first as usize, column: index, value }
        }
        Status::Infeasible => Error::Infeasible { problem, side, index },
        Status::InvalidStart => Error::NotFinite { problem, input: "warm_start", index, value },
        Status::Running | Status::InvalidPoint => unexpected(status),
    })
}
