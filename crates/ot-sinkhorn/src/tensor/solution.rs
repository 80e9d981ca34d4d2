//! A solved batch, whose values are differentiable tensors.

use std::sync::Arc;

use candle_core::{D, DType, Storage, Tensor};

use super::host::{attach, prepare};
use super::problem::{Cost, Problem, mismatch};
use super::{on_cpu, on_gpu};
use crate::gpu::Gpu;
use crate::{Report, Result, Sinkhorn};

/// The gradients of a loss to a [`Problem`]'s inputs.
#[derive(Clone, Debug)]
pub struct Gradients {
    /// To the cost matrices, or to the points `x`.
    pub cost: Tensor,
    /// To the points `y`, if the problem has points.
    pub y: Option<Tensor>,
    /// `[..., n]`
    pub a: Tensor,
    /// `[..., m]`
    pub b: Tensor,
}

/// A solved batch.
///
/// The plan `P` minimises the *objective* `<P, C> + epsilon KL(P | a ⊗ b)`, plus the penalties of
/// any [relaxed marginals](crate::Marginal). `KL(p | q)` is `Σ p ln(p / q) - p + q`.
///
/// The plan, the transport cost and the objective take part in candle's autograd, towards the costs
/// or points and both weights. Their gradients are implicit: they are those of the exact solution,
/// and need no memory for the iterations. Second derivatives are not available.
#[derive(Clone)]
pub struct Solution {
    solved: Arc<Solved>,
    reports: Vec<Report>,
    /// Absent for point clouds on the CPU.
    plan: Option<Tensor>,
}

impl std::fmt::Debug for Solution {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Solution").field("reports", &self.reports).finish_non_exhaustive()
    }
}

impl Solution {
    /// `options` has one entry for all problems, or one for each.
    pub(super) fn new(options: &[Sinkhorn], problem: &Problem) -> Result<Self> {
        let inputs = Inputs { problem: problem.zero_padding()?, weights: problem.both_weights()? };
        let name = if matches!(problem.cost, Cost::Matrix(_)) { "cost" } else { "x" };
        let Outcome { values, reports, plan } = match Gpu::holding(name, problem.first())? {
            Some(gpu) => on_gpu::solve(gpu, options, &inputs),
            None if problem.first().dtype() == DType::F64 => on_cpu::solve::<f64>(options, &inputs),
            None => on_cpu::solve::<f32>(options, &inputs),
        }?;
        let solved = Arc::new(Solved { inputs, values });
        let plan = plan.map(|plan| solved.attach(Value::Plan, plan)).transpose()?;
        Ok(Self { solved, reports, plan })
    }

    /// How each problem's solve ended, in the order of the flattened batch.
    pub fn reports(&self) -> &[Report] {
        &self.reports
    }

    /// Whether every problem converged.
    pub fn converged(&self) -> bool {
        self.reports.iter().all(|report| report.converged)
    }

    /// `[..., n, m]`. For point clouds on the CPU, this call is what computes and allocates it.
    pub fn plan(&self) -> Result<Tensor> {
        self.plan.clone().map_or_else(|| self.solved.value(Value::Plan), Ok)
    }

    /// `<P, C>`, of shape `[...]`.
    pub fn transport_cost(&self) -> Result<Tensor> {
        self.solved.value(Value::TransportCost)
    }

    /// The regularised objective, of shape `[...]`. Its gradient is the cheapest of the three.
    pub fn objective(&self) -> Result<Tensor> {
        self.solved.value(Value::Objective)
    }

    /// Zeros of shape `[...]`, with the gradient of the logarithm of an adaptive epsilon.
    pub(super) fn log_scale(&self) -> Result<Tensor> {
        self.solved.value(Value::LogScale)
    }

    /// `f` of shape `[..., n]` and `g` of shape `[..., m]`, such that
    /// `P[i, j] = a[i] b[j] exp((f[i] + g[j] - C[i, j]) / epsilon)`. They carry no gradient.
    pub fn potentials(&self) -> Result<[Tensor; 2]> {
        self.solved.values.potentials(&self.solved.inputs)
    }

    /// The gradients of `sum(plan * upstream)`, without building a graph. This is what autograd
    /// calls; calling it directly saves candle's temporaries, each the size of the plan.
    pub fn plan_gradients(&self, upstream: &Tensor) -> Result<Gradients> {
        self.solved.gradients(Value::Plan, upstream)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Value {
    Plan,
    TransportCost,
    Objective,
    LogScale,
}

/// What a device keeps of a solved batch, and computes from it.
pub(super) trait Values: Send + Sync {
    fn value(&self, inputs: &Inputs, value: Value) -> Result<Storage>;
    fn potentials(&self, inputs: &Inputs) -> Result<[Tensor; 2]>;
    fn gradients(&self, inputs: &Inputs, value: Value, upstream: &Tensor) -> Result<Gradients>;
}

/// A problem with its weights, given or not.
pub(super) struct Inputs {
    pub problem: Problem,
    pub weights: [Tensor; 2],
}

/// What a device's solve returns.
pub(super) struct Outcome {
    pub values: Box<dyn Values>,
    pub reports: Vec<Report>,
    pub plan: Option<Storage>,
}

struct Solved {
    inputs: Inputs,
    values: Box<dyn Values>,
}

impl Solved {
    fn dims(&self, value: Value) -> &[usize] {
        let dims = &self.inputs.problem.dims;
        if matches!(value, Value::Plan) { dims } else { &dims[..dims.len() - 2] }
    }

    fn value(self: &Arc<Self>, value: Value) -> Result<Tensor> {
        self.attach(value, self.values.value(&self.inputs, value)?)
    }

    fn attach(self: &Arc<Self>, value: Value, values: Storage) -> Result<Tensor> {
        let (solved, [a, b]) = (self.clone(), &self.inputs.weights);
        let backward = move |_: &Tensor, upstream: &Tensor| {
            let Gradients { cost, y, a, b } = solved.gradients(value, upstream)?;
            Ok(match y {
                None => [cost, a, b].map(Some),
                Some(y) => [cost, y, Tensor::cat(&[a, b], D::Minus1)?].map(Some),
            })
        };
        match &self.inputs.problem.cost {
            Cost::Matrix(cost) => attach(values, self.dims(value), [cost, a, b], backward),
            // An op has at most three inputs.
            Cost::Points { x, y, .. } => attach(
                values,
                self.dims(value),
                [x, y, &Tensor::cat(&[a, b], D::Minus1)?],
                backward,
            ),
        }
    }

    fn gradients(&self, value: Value, upstream: &Tensor) -> Result<Gradients> {
        if upstream.dims() != self.dims(value) {
            return Err(mismatch("upstream", upstream, format!("{:?}", self.dims(value))));
        }
        let upstream = prepare("upstream", upstream, self.inputs.problem.first())?;
        let mut gradients = self.values.gradients(&self.inputs, value, &upstream)?;
        if let Some([row_mask, column_mask]) = &self.inputs.problem.masks {
            gradients.a = row_mask.zero_padding(&gradients.a)?;
            gradients.b = column_mask.zero_padding(&gradients.b)?;
        }
        Ok(gradients)
    }
}
