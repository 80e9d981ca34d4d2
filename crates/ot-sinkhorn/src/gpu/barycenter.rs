//! Barycenters on a GPU: the CPU's projections and stages, in candle's ops.

use candle_core::{DType, Device, Tensor, WithDType};

use super::launch::Gpu;
use super::points::require_finite;
use crate::cpu::{barycenter_totals, stages};
use crate::policy::{MAX_DRIFT, STAGE_TOLERANCE, rounding_allowance};
use crate::scale::{Magnitudes, Scale};
use crate::slices::Barycenter;
use crate::{Real, Report, Result, Sinkhorn};

/// Every histogram's plan `u K v`, where `K` is built from the costs and the columns' offsets.
///
/// The mean of the offsets by the shares stays zero, as does that of the logarithms of `v`. The
/// geometric mean of the plans' column sums is then that of `Kᵀ u`.
struct Plans {
    /// `[1, n, m]`, with a least cost of zero in each row.
    cost: Tensor,
    /// `[count, n, 1]`, of mass 1.
    histograms: Tensor,
    /// `[count, 1, 1]`, with a sum of 1.
    shares: Tensor,
    /// `[count, 1, m]`
    offsets: Tensor,
    log_v: Tensor,
    /// `[count, n, m]`, at `epsilon`.
    kernel: Tensor,
    epsilon: f64,
    /// The least divisor.
    tiny: f64,
}

impl Plans {
    /// Moves `v` into the offsets, and builds the kernel at `epsilon`.
    fn absorb(&mut self, epsilon: f64) -> candle_core::Result<()> {
        self.offsets = (&self.offsets + (&self.log_v * self.epsilon)?)?;
        (self.log_v, self.epsilon) = (self.log_v.zeros_like()?, epsilon);
        let gain = self.offsets.broadcast_sub(&self.cost)?;
        // The bound keeps infinities out, which candle's Metal kernels do not promise to carry.
        let gain = gain.broadcast_sub(&gain.max_keepdim(2)?)?.maximum(-1e3 * epsilon)?;
        self.kernel = (gain / epsilon)?.exp()?;
        Ok(())
    }

    /// Scales the rows, then the columns to the geometric mean of their sums. Returns that mean,
    /// and how far the furthest plan was from it.
    fn project(&mut self) -> candle_core::Result<(Tensor, f64)> {
        let v = self.log_v.exp()?;
        let rows = self.kernel.broadcast_mul(&v)?.sum_keepdim(2)?.maximum(self.tiny)?;
        let sums = self.kernel.broadcast_mul(&(&self.histograms / rows)?)?.sum_keepdim(1)?;
        let log_sums = sums.maximum(self.tiny)?.log()?;
        let log_centre = log_sums.broadcast_mul(&self.shares)?.sum_keepdim(0)?;
        let centre = log_centre.broadcast_sub(&log_centre.max_keepdim(2)?)?.exp()?;
        let centre = centre.broadcast_div(&centre.sum_keepdim(2)?)?;
        let error = (sums * v)?.broadcast_sub(&centre)?.abs()?.sum(2)?.max_all()?;
        self.log_v = log_centre.broadcast_sub(&log_sums)?;
        let [error, drift] = read([error, self.log_v.abs()?.max_all()?])?;
        if drift > MAX_DRIFT.ln() {
            self.absorb(self.epsilon)?;
        }
        Ok((centre, error))
    }
}

/// Brings scalars to the host, with one wait.
fn read<const N: usize>(scalars: [Tensor; N]) -> candle_core::Result<[f64; N]> {
    let values = Tensor::stack(&scalars, 0)?.to_device(&Device::Cpu)?.to_dtype(DType::F64)?;
    let values = values.to_vec1()?;
    Ok(std::array::from_fn(|index| values[index]))
}

/// The statistics of the finite `cost`'s magnitudes below `limit`.
fn measure_magnitudes(cost: &Tensor, limit: f64) -> candle_core::Result<Magnitudes> {
    let (magnitudes, entry_count) = (cost.abs()?, cost.elem_count() as f64);
    // candle's Metal kernels do not promise to compare with infinity.
    let flags = if limit.is_finite() {
        magnitudes.lt(limit)?.to_dtype(cost.dtype())?
    } else {
        cost.ones_like()?
    };
    let included = (magnitudes * &flags)?;
    // A mean, as a sum could overflow.
    let mean = (&included / entry_count)?.sum_all()?;
    let [mean, count, max] = read([mean, flags.sum_all()?, included.max_all()?])?;
    Ok(Magnitudes { sum: mean * entry_count, count, max })
}

/// `cost` is `[n, m]`, and `histograms` has a row for each of the `shares`.
pub fn barycenter<T: Real + WithDType>(
    gpu: &Gpu,
    options: &Sinkhorn,
    [cost, histograms]: &[Tensor; 2],
    shares: &[f64],
) -> Result<Barycenter<Tensor>> {
    options.validate_for_barycenter()?;
    let (cost, histograms, device) = (cost.detach(), histograms.detach(), cost.device());
    let (n, m) = cost.dims2()?;
    require_finite(gpu, "cost", &cost, [n, m])?;
    let (all_shares, totals) =
        barycenter_totals(&histograms.flatten_all()?.to_vec1::<T>()?, shares)?;
    let Scale { epsilon, .. } =
        Scale::resolve(options.epsilon, |limit| measure_magnitudes(&cost, limit))?;
    let cost = cost.broadcast_sub(&cost.min_keepdim(1)?)?;
    let [spread] = read([cost.max_all()?])?;
    super::solve::require_in_range::<T>(epsilon)?;

    let members: Vec<u32> = (0..).zip(shares).filter(|(_, s)| **s > 0.0).map(|(k, _)| k).collect();
    let count = members.len();
    let shares = members.iter().map(|&k| T::of(shares[k as usize] / all_shares)).collect();
    let histograms =
        histograms.index_select(&Tensor::new(&members[..], device)?, 0)?.unsqueeze(2)?;
    let zeros = Tensor::zeros((count, 1, m), gpu.dtype, device)?;
    let mut plans = Plans {
        cost: cost.unsqueeze(0)?,
        histograms: histograms.broadcast_div(&histograms.sum_keepdim(1)?)?,
        shares: Tensor::from_vec::<_, T>(shares, (count, 1, 1), device)?,
        offsets: zeros.clone(),
        log_v: zeros.clone(),
        kernel: zeros.clone(),
        epsilon,
        tiny: T::TINY.wide(),
    };

    let (mut centre, mut error, mut iterations) = (zeros, f64::INFINITY, 0);
    for stage in stages(epsilon, spread) {
        let last = stage == epsilon;
        let goal = if last { options.tolerance } else { STAGE_TOLERANCE };
        plans.absorb(stage)?;
        while iterations + usize::from(!last) < options.max_iterations {
            iterations += 1;
            (centre, error) = plans.project()?;
            error += rounding_allowance::<T>();
            if error <= goal {
                break;
            }
        }
    }
    let report = Report { converged: error <= options.tolerance, error, iterations, epsilon };
    Ok(Barycenter { weights: (centre.flatten_all()? * totals[0])?, report })
}
