//! The solver on candle tensors.

mod host;
mod masks;
mod on_cpu;
mod on_gpu;
mod pairwise;
mod problem;
mod solution;

use candle_core::{D, DType, Device, Tensor, WithDType};

use self::host::{prepare, with_values};
pub use self::pairwise::pairwise;
pub use self::problem::Problem;
use self::problem::mismatch;
pub use self::solution::{Gradients, Solution};
use crate::gpu::{self, Gpu};
use crate::slices::Barycenter;
use crate::{Epsilon, Error, Marginal, Real, Report, Result, Sinkhorn};

/// The result of [`Sinkhorn::divergence`].
#[derive(Clone, Debug)]
pub struct Divergence {
    /// `[...]`, differentiable in the points and the weights.
    pub value: Tensor,
    /// For each problem, the solves of `x` to `y`, `x` to `x` and `y` to `y`.
    pub reports: Vec<[Report; 3]>,
}

impl Divergence {
    /// Whether every solve converged.
    pub fn converged(&self) -> bool {
        self.reports.iter().flatten().all(|report| report.converged)
    }
}

impl Sinkhorn {
    /// Solves a batch. Each problem stops on its own, and its result does not depend on the others
    /// or on the number of threads.
    pub fn solve(&self, problem: &Problem) -> Result<Solution> {
        Solution::new(&[*self], problem)
    }

    /// The Sinkhorn divergence between point clouds, which unlike the objective `O` is zero between
    /// equal clouds: `O(x, y) - O(x, x) / 2 - O(y, y) / 2 + epsilon (Σa - Σb)² / 2`.
    ///
    /// Both marginals must be of the same kind. A relative or adaptive epsilon is set by the costs
    /// from `x` to `y`, for all three terms.
    pub fn divergence(&self, problem: &Problem) -> Result<Divergence> {
        let [rho, other] = self.marginals.map(Marginal::rho);
        if rho != other && !rho.is_nan() {
            return Err(Error::InvalidOption {
                name: "rho",
                expected: "the same on both sides for a divergence",
                value: other,
            });
        }
        let (to_x, to_y) = (problem.mirrored(0)?, problem.mirrored(1)?);
        let cross = self.solve(problem)?;
        let given = self.epsilon.value();
        let epsilons: Vec<f64> = cross.reports().iter().map(|report| report.epsilon).collect();
        let absolute = |&epsilon: &f64| Self {
            epsilon: Epsilon::Absolute(epsilon),
            marginals: [Marginal::Relaxed(rho * epsilon / given); 2],
            ..*self
        };
        let options: Vec<Self> = epsilons.iter().map(absolute).collect();
        let (to_x, to_y) = (Solution::new(&options, &to_x)?, Solution::new(&options, &to_y)?);

        let [a, b] = problem.both_weights()?;
        let gap = (a.sum(D::Minus1)? - b.sum(D::Minus1)?)?;
        let epsilons = Tensor::from_vec(epsilons, gap.shape(), &Device::Cpu)?;
        let epsilons = epsilons.to_dtype(gap.dtype())?.to_device(gap.device())?;
        let mut bias = ((to_x.objective()? + to_y.objective()?)? - (gap.sqr()? * epsilons)?)?;
        if self.epsilon.is_adaptive() && bias.track_op() {
            // `bias` is homogeneous of degree 1 in the costs, epsilon and rho, so this is its
            // derivative to `ln(epsilon)`. The product is zero, and only adds a gradient.
            let sensitivity = (&bias - (to_x.transport_cost()? + to_y.transport_cost()?)?)?;
            bias = (bias + (cross.log_scale()? * sensitivity.detach())?)?;
        }
        let reports = cross.reports().iter().zip(to_x.reports()).zip(to_y.reports());
        Ok(Divergence {
            value: (cross.objective()? - (bias * 0.5)?)?,
            reports: reports.map(|((&cross, &to_x), &to_y)| [cross, to_x, to_y]).collect(),
        })
    }

    /// The histogram on `m` fixed points that minimises the mean, by `shares`, of
    /// `<P, C> + epsilon Σ P (ln P - 1)` from each of `histograms`.
    ///
    /// `cost` is `[n, m]` and finite; `histograms` is `[shares.len(), n]`, with rows of equal mass.
    /// The marginals must be exact. The result carries no gradient.
    pub fn barycenter(
        &self,
        cost: &Tensor,
        histograms: &Tensor,
        shares: &[f64],
    ) -> Result<Barycenter<Tensor>> {
        let &[n @ (1..), m @ (1..)] = cost.dims() else {
            return Err(mismatch("cost", cost, "[n, m] with n and m above 0"));
        };
        if shares.is_empty() {
            return Err(mismatch("histograms", histograms, "at least one, with its share"));
        }
        if histograms.dims() != [shares.len(), n] {
            return Err(mismatch("histograms", histograms, format!("{:?}", [shares.len(), n])));
        }
        let inputs = [prepare("cost", cost, cost)?, prepare("histograms", histograms, cost)?];
        match inputs[0].dtype() {
            DType::F64 => self.barycenter_in::<f64>(&inputs, [n, m], shares),
            _ => self.barycenter_in::<f32>(&inputs, [n, m], shares),
        }
    }

    fn barycenter_in<T: Real + WithDType>(
        &self,
        inputs: &[Tensor; 2],
        shape: [usize; 2],
        shares: &[f64],
    ) -> Result<Barycenter<Tensor>> {
        if let Some(gpu) = Gpu::holding("cost", &inputs[0])? {
            return gpu::barycenter::<T>(&gpu, self, inputs, shares);
        }
        let Barycenter { weights, report } =
            with_values(inputs.each_ref().map(Some), |[cost, histograms]: [&[T]; 2]| {
                self.barycenter_slices(cost, shape, histograms, shares)
            })?;
        Ok(Barycenter { weights: Tensor::from_vec(weights, shape[1], inputs[0].device())?, report })
    }
}
