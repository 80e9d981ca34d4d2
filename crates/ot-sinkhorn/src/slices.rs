//! The solver on plain slices, with no tensors and no autograd.
//!
//! Arrays are row-major, with the problems of a batch one after another.
//!
//! ```
//! use ot_sinkhorn::slices::{Problem, Upstream};
//! use ot_sinkhorn::{Epsilon, Sinkhorn};
//!
//! let cost = [0.0f32, 1.0, 1.0, 0.0];
//! let problem = Problem::new(&cost, [1, 2, 2])?.weights(&[0.7, 0.3], &[0.5, 0.5])?;
//! let solution = Sinkhorn::new(Epsilon::Absolute(0.01)).solve_slices(&problem)?;
//! assert!((solution.transport_cost()[0] - 0.2).abs() < 1e-3);
//! let gradients = solution.gradients(Upstream::TransportCost(&[1.0]))?;
//! assert!((gradients.cost[1] - 0.2).abs() < 1e-2);
//! # Ok::<(), ot_sinkhorn::Error>(())
//! ```

use std::borrow::Cow;

use crate::cpu::{Cotangent, State};
use crate::real::Float;
use crate::{Error, Metric, Real, Report, Result, Sinkhorn};

/// Pairs of point clouds.
#[derive(Clone, Copy, Debug)]
pub struct Points<'a, T> {
    /// `[batch, n, dim]`
    pub x: &'a [T],
    /// `[batch, m, dim]`
    pub y: &'a [T],
    /// The number of coordinates.
    pub dim: usize,
    /// The cost between two points.
    pub metric: Metric,
}

impl<T> Points<'_, T> {
    pub(crate) fn of_problem(self, index: usize, n: usize, m: usize) -> Self {
        let (x, y) = (n * self.dim, m * self.dim);
        Self { x: &self.x[index * x..][..x], y: &self.y[index * y..][..y], ..self }
    }

    /// The time that one cost matrix takes, in entries of a solved matrix.
    pub(crate) fn work(&self, n: usize, m: usize) -> usize {
        n.saturating_mul(m).saturating_mul(self.dim.div_ceil(32))
    }

    fn check(&self, [batch, n, m]: [usize; 3]) -> Result<()> {
        require_len("x", self.x, &[batch, n, self.dim])?;
        require_len("y", self.y, &[batch, m, self.dim])
    }
}

impl<T: Real> Points<'_, T> {
    /// The cost matrices, of shape `[batch, n, m]`.
    pub fn pairwise(self, shape: [usize; 3]) -> Result<Vec<T>> {
        self.check(shape)?;
        T::engine().pairwise(self, shape)
    }
}

/// Checks that `values` fill `shape`, of which only the batch may be empty.
fn require_len<T>(input: &'static str, values: &[T], shape: &[usize]) -> Result<()> {
    if shape[1..].contains(&0) {
        return Err(Error::ShapeMismatch {
            input,
            found: shape.to_vec(),
            expected: "no empty axis but the batch".into(),
        });
    }
    if shape.iter().copied().fold(1, usize::saturating_mul) == values.len() {
        return Ok(());
    }
    Err(Error::ShapeMismatch {
        input,
        found: vec![values.len()],
        expected: format!("the values of {shape:?}"),
    })
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Cost<'a, T> {
    Matrix(&'a [T]),
    Points(Points<'a, T>),
}

/// A batch of transport problems of one shape.
#[derive(Clone, Debug)]
pub struct Problem<'a, T: Float> {
    pub(crate) cost: Cost<'a, T>,
    pub(crate) shape: [usize; 3],
    /// For each side, the weights of one problem or of all.
    weights: [Cow<'a, [T]>; 2],
    pub(crate) warm_start: Option<&'a [T]>,
    /// `[batch, n]` and `[batch, m]`, with 0 for padding. Its weights must be zero, and its
    /// coordinates finite.
    pub(crate) masks: Option<[&'a [u8]; 2]>,
    /// The relative error of the weights, if they come from a narrower type.
    pub(crate) weight_rounding: f64,
}

impl<'a, T: Float> Problem<'a, T> {
    fn uniform(cost: Cost<'a, T>, shape: [usize; 3]) -> Self {
        let uniform = |len: usize| vec![T::of(1.0 / len as f64); len * shape[0].min(1)].into();
        Self {
            cost,
            shape,
            weights: [uniform(shape[1]), uniform(shape[2])],
            warm_start: None,
            masks: None,
            weight_rounding: 0.0,
        }
    }

    pub(crate) fn weights_of(&self, index: usize) -> [&[T]; 2] {
        [0, 1].map(|which| {
            let (all, len) = (&self.weights[which], self.shape[1 + which]);
            if all.len() == len { all } else { &all[index * len..][..len] }
        })
    }

    /// The time that a pass over one problem takes, in matrix entries.
    pub(crate) fn work(&self) -> usize {
        let [_, n, m] = self.shape;
        match self.cost {
            Cost::Matrix(_) => n * m.next_multiple_of(16),
            Cost::Points(points) => points.work(n, m),
        }
    }
}

impl<'a, T: Real> Problem<'a, T> {
    /// Cost matrices of shape `[batch, n, m]`, with uniform weights. `+inf` forbids a pair.
    pub fn new(cost: &'a [T], shape: [usize; 3]) -> Result<Self> {
        require_len("cost", cost, &shape)?;
        Ok(Self::uniform(Cost::Matrix(cost), shape))
    }

    /// Point clouds with uniform weights, solved in memory linear in their size.
    /// `shape` is `[batch, n, m]`.
    pub fn between(points: Points<'a, T>, shape: [usize; 3]) -> Result<Self> {
        points.check(shape)?;
        Ok(Self::uniform(Cost::Points(points), shape))
    }

    /// Sets the weights: `a` is `[batch, n]` and `b` is `[batch, m]`. Zero leaves a point out, so
    /// problems of different sizes can be padded into one batch. A problem whose weights are all
    /// zero has a zero plan, loss and gradient.
    pub fn weights(self, a: &'a [T], b: &'a [T]) -> Result<Self> {
        let [batch, n, m] = self.shape;
        require_len("a", a, &[batch, n])?;
        require_len("b", b, &[batch, m])?;
        Ok(Self { weights: [a.into(), b.into()], ..self })
    }

    /// Starts from the column potentials `[batch, m]` of a similar problem.
    pub fn warm_start(self, g: &'a [T]) -> Result<Self> {
        require_len("warm_start", g, &[self.shape[0], self.shape[2]])?;
        Ok(Self { warm_start: Some(g), ..self })
    }
}

/// The gradient of a loss to one of a [`Solution`]'s values.
#[derive(Clone, Copy, Debug)]
pub enum Upstream<'a, T> {
    /// `[batch, n, m]`
    Plan(&'a [T]),
    /// `[batch]`
    TransportCost(&'a [T]),
    /// `[batch]`
    Objective(&'a [T]),
}

/// The gradients of a loss to a [`Problem`]'s inputs, in their shapes.
#[derive(Clone, Debug)]
pub struct Gradients<T> {
    /// Empty for point clouds.
    pub cost: Vec<T>,
    /// Empty for a cost matrix.
    pub x: Vec<T>,
    /// Empty for a cost matrix.
    pub y: Vec<T>,
    /// `[batch, n]`
    pub a: Vec<T>,
    /// `[batch, m]`
    pub b: Vec<T>,
}

/// The histogram that is closest to several others.
#[derive(Clone, Debug)]
pub struct Barycenter<W> {
    /// `[m]`, with the histograms' mass.
    pub weights: W,
    /// Its `error` is the largest L1 distance between a plan's column sums and `weights`.
    pub report: Report,
}

/// A solved batch. [`crate::Solution`] defines its values.
pub struct Solution<'a, T: Real> {
    options: Sinkhorn,
    problem: &'a Problem<'a, T>,
    states: Vec<State<T>>,
    plan: Vec<T>,
}

impl Sinkhorn {
    /// Solves a batch that is held in slices.
    pub fn solve_slices<'a, T: Real>(
        &self,
        problem: &'a Problem<'a, T>,
    ) -> Result<Solution<'a, T>> {
        let (plan, states) = T::engine().solve(&[*self], problem)?;
        Ok(Solution { options: *self, problem, states, plan })
    }

    /// [`Sinkhorn::barycenter`] on slices: `cost` has the shape `[n, m]`, and `histograms` has `n`
    /// values for each of the `shares`.
    pub fn barycenter_slices<T: Real>(
        &self,
        cost: &[T],
        [n, m]: [usize; 2],
        histograms: &[T],
        shares: &[f64],
    ) -> Result<Barycenter<Vec<T>>> {
        require_len("histograms", histograms, &[1, shares.len(), n])?;
        T::engine().barycenter(self, &Problem::new(cost, [1, n, m])?, histograms, shares)
    }
}

impl<T: Real> Solution<'_, T> {
    /// How each problem's solve ended.
    pub fn reports(&self) -> impl ExactSizeIterator<Item = Report> {
        self.states.iter().map(|state| state.report)
    }

    /// Whether every problem converged.
    pub fn converged(&self) -> bool {
        self.reports().all(|report| report.converged)
    }

    /// `[batch, n, m]`. For point clouds, this call is what computes and allocates it.
    pub fn plan(&self) -> Result<Cow<'_, [T]>> {
        Ok(if self.plan.is_empty() {
            T::engine().plan(self.problem, &self.states)?.into()
        } else {
            (&self.plan).into()
        })
    }

    /// `[batch]`
    pub fn transport_cost(&self) -> Vec<T> {
        T::engine().transport_cost(self.problem, &self.states)
    }

    /// `[batch]`
    pub fn objective(&self) -> Vec<T> {
        T::engine().objective(self.problem, &self.states)
    }

    /// `f` of shape `[batch, n]` and `g` of shape `[batch, m]`.
    pub fn potentials(&self) -> [Vec<T>; 2] {
        T::engine().potentials(self.problem, &self.states)
    }

    /// Carries a gradient from one of the values back to the inputs.
    pub fn gradients(&self, upstream: Upstream<T>) -> Result<Gradients<T>> {
        match upstream {
            Upstream::Plan(values) => require_len("upstream", values, &self.problem.shape)?,
            Upstream::TransportCost(values) | Upstream::Objective(values) => {
                require_len("upstream", values, &self.problem.shape[..1])?
            }
        }
        let cotangent = Cotangent::Value(upstream);
        Ok(T::engine().gradients(&self.options, self.problem, &self.states, cotangent))
    }
}
