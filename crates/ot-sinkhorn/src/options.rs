//! The solver's settings, and its report.

use crate::{Error, Result};

/// The weight of the entropy term. Smaller values give sharper plans and take longer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Epsilon {
    /// In the units of the cost.
    Absolute(f64),
    /// A multiple of each problem's mean absolute cost, over the allowed pairs of positive weight.
    /// Gradients treat that mean as a constant, and finite masks count in it.
    Relative(f64),
    /// Like [`Self::Relative`], but gradients include the mean's dependence on the costs, and the
    /// mean excludes finite masks.
    ///
    /// A mask is a constant such as 1e9 that replaces or is added to some costs. It is recognised if
    /// its magnitude is at least 1,000, and 100 times that of every other cost.
    Adaptive(f64),
}

impl Epsilon {
    /// The absolute epsilon, or its multiple of the mean cost.
    pub(crate) fn value(self) -> f64 {
        let (Self::Absolute(value) | Self::Relative(value) | Self::Adaptive(value)) = self;
        value
    }

    pub(crate) fn is_adaptive(self) -> bool {
        matches!(self, Self::Adaptive(_))
    }
}

/// How strictly the plan must keep to one side's weights.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Marginal {
    /// The plan sums to the weights.
    #[default]
    Exact,
    /// Departures cost `rho * KL(sums | weights)`. Like epsilon, `rho` is in the units of the cost
    /// under [`Epsilon::Absolute`], and a multiple of the mean cost otherwise.
    Relaxed(f64),
    /// No constraint: `Relaxed(0.0)`.
    Free,
}

impl Marginal {
    pub(crate) fn rho(self) -> f64 {
        match self {
            Self::Exact => f64::INFINITY,
            Self::Relaxed(rho) => rho,
            Self::Free => 0.0,
        }
    }
}

/// The cost between two points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// `|x - y|`. Its derivative at zero distance is taken as zero.
    Euclidean,
    /// `|x - y|²`.
    SquaredEuclidean,
    /// `1 - cos(x, y)`. A zero vector is at cost 1 from everything, and has no gradient.
    Cosine,
}

/// The solver. It holds only settings, so one value serves any number of problems and threads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sinkhorn {
    pub(crate) epsilon: Epsilon,
    pub(crate) tolerance: f64,
    pub(crate) max_iterations: usize,
    pub(crate) marginals: [Marginal; 2],
}

impl Default for Sinkhorn {
    /// Epsilon is [`Epsilon::Adaptive`], at 0.05 of the mean cost.
    fn default() -> Self {
        Self::new(Epsilon::Adaptive(0.05))
    }
}

impl Sinkhorn {
    /// A solver with exact marginals, a tolerance of 1e-4 and at most 10,000 iterations.
    pub fn new(epsilon: Epsilon) -> Self {
        Self { epsilon, tolerance: 1e-4, max_iterations: 10_000, marginals: [Marginal::Exact; 2] }
    }

    /// Stops each problem once its [`Report::error`] is this small, and sets the accuracy of the
    /// gradients. `f32` reaches about 1e-6, and `f64` about 1e-14.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Limits the passes over the matrix for each problem, in the solve and again in a gradient.
    #[must_use]
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// Sets how strictly rows keep to `a`, and columns to `b`.
    #[must_use]
    pub fn marginals(self, rows: Marginal, columns: Marginal) -> Self {
        Self { marginals: [rows, columns], ..self }
    }

    /// Checks the settings, as every solve does.
    pub fn validate(&self) -> Result<()> {
        let require = |holds: bool, name, expected, value| {
            if holds { Ok(()) } else { Err(Error::InvalidOption { name, expected, value }) }
        };
        for (name, value) in [("epsilon", self.epsilon.value()), ("tolerance", self.tolerance)] {
            require(value.is_normal() && value > 0.0, name, "finite and above 0", value)?;
        }
        for rho in self.marginals.map(Marginal::rho) {
            require(rho >= 0.0, "rho", "0 or more", rho)?;
        }
        require(self.max_iterations > 0, "max_iterations", "at least 1", 0.0)
    }

    pub(crate) fn validate_for_barycenter(&self) -> Result<()> {
        self.validate()?;
        match self.marginals.iter().find(|&&marginal| marginal != Marginal::Exact) {
            None => Ok(()),
            Some(marginal) => Err(Error::InvalidOption {
                name: "rho",
                expected: "infinite for a barycenter",
                value: marginal.rho(),
            }),
        }
    }
}

/// How the solve of one problem ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// Whether `error` is within the tolerance.
    pub converged: bool,
    /// A bound on the larger L1 marginal error, over the total mass. A relaxed marginal is measured
    /// against the sums that one more update would give it. If the potentials are too large to
    /// resolve epsilon, it is at least the plan's relative rounding error.
    pub error: f64,
    /// Passes over the matrix. One pass costs as much as one plain Sinkhorn iteration.
    pub iterations: usize,
    /// The absolute epsilon that was used.
    pub epsilon: f64,
}

impl Report {
    /// The report of a problem without mass.
    pub(crate) fn of_empty_problem(epsilon: Epsilon) -> Self {
        Self { converged: true, error: 0.0, iterations: 0, epsilon: epsilon.value() }
    }
}
