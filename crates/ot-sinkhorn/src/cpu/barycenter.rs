//! Barycenters on a fixed support, by iterative Bregman projections (Benamou et al., 2015).

use super::columns::measure;
use super::costs::{Costs, RowScratch};
use super::iterate::{Iteration, stages};
use super::kernel::{Kernel, Offsets};
use super::shifts::find_shifts;
use super::side::{Side, at_least, softmax, total_weight};
use super::solve::{Workspace, require_equal_mass, require_finite};
use crate::policy::{STAGE_TOLERANCE, rounding_allowance};
use crate::real::Float;
use crate::slices::{Barycenter, Problem};
use crate::{Report, Result, Sinkhorn};

/// Checks the shares and their histograms. Returns the sum of the shares, and each histogram's.
pub fn totals<T: Float>(histograms: &[T], shares: &[f64]) -> Result<(f64, Vec<f64>)> {
    let (all_shares, n) = (total_weight(shares, 0, "shares")?, histograms.len() / shares.len());
    let mut totals = Vec::new();
    for (k, histogram) in histograms.chunks_exact(n).enumerate() {
        totals.push(total_weight(histogram, k, "histograms")?);
        require_equal_mass(k, [totals[k], totals[0]], 2 * n, 0.0)?;
    }
    Ok((all_shares, totals))
}

/// `support` is the one cost matrix. `histograms` has a row for each of the `shares`.
pub fn barycenter<T: Float>(
    options: &Sinkhorn,
    support: &Problem<T>,
    histograms: &[T],
    shares: &[f64],
) -> Result<Barycenter<Vec<T>>> {
    let (mut costs, [a, b]) = (Costs::new(support, 0), support.weights_of(0));
    require_finite(costs.read_rows(0..costs.n, &mut RowScratch::default()).given.data, 0, "cost")?;
    let epsilon = costs.resolve_scale(options.epsilon, a, b).epsilon;
    // Only the rows have a fixed mass.
    let magnitude = costs.survey(0, a, b)?.magnitude;
    let shifts = find_shifts(&costs, [a, b], [true, false], (epsilon, magnitude));
    costs.shifts = shifts.as_ref();
    let spread = costs.survey(0, a, b)?.spread;
    let (all_shares, totals) = totals(histograms, shares)?;

    let mut workspaces: Vec<Workspace<T>> = shares.iter().map(|_| Workspace::default()).collect();
    let mut members = Vec::new();
    for (k, (histogram, space)) in histograms.chunks_exact(costs.n).zip(&mut workspaces).enumerate()
    {
        let kernel =
            Kernel::new(&costs, Offsets { epsilon, columns: Vec::new() }, &mut space.kernel);
        let sides = [
            Side::new(histogram, totals[k], f64::INFINITY, costs.n),
            Side::new(b, 1.0, f64::INFINITY, kernel.stride),
        ];
        if shares[k] > 0.0 {
            members.push((
                shares[k] / all_shares,
                Iteration::new(kernel, sides, [histogram, b], &mut space.buffers),
            ));
        }
    }

    let (mut centre, mut error, mut iterations) = (vec![0.0; costs.m], f64::INFINITY, 0);
    for stage in stages(epsilon, spread) {
        let last = stage == epsilon;
        let goal = if last { options.tolerance } else { STAGE_TOLERANCE };
        members.iter_mut().for_each(|(_, member)| {
            member.absorb();
            member.kernel.offsets.epsilon = stage;
        });
        while iterations + usize::from(!last) < options.max_iterations {
            iterations += 1;
            error = project(&mut members, &mut centre) + rounding_allowance::<T>();
            if error <= goal {
                break;
            }
        }
    }
    let report = Report { converged: error <= options.tolerance, error, iterations, epsilon };
    Ok(Barycenter {
        weights: centre.iter().map(|share| T::of(share * totals[0])).collect(),
        report,
    })
}

/// Scales every plan's rows, sets `centre` to the geometric mean of their column sums, and scales
/// their columns to it. Returns how far the furthest was from it.
fn project<T: Float>(members: &mut [(f64, Iteration<T>)], centre: &mut [f64]) -> f64 {
    centre.fill(0.0);
    for (share, member) in &mut *members {
        member.evaluate();
        let offsets = &member.kernel.offsets;
        for (j, (centre, &sum)) in centre.iter_mut().zip(member.columns.parts().sums).enumerate() {
            *centre +=
                *share * (at_least(sum, T::TINY).wide().ln() - offsets.column(j) / offsets.epsilon);
        }
    }
    softmax(centre);
    let errors = members.iter_mut().map(|(_, member)| {
        let mass = member.columns.parts_mut().mass;
        mass.iter_mut().zip(&*centre).for_each(|(mass, &share)| *mass = T::of(share));
        let error = measure(member.columns.parts(), member.buffers).wide();
        member.columns.rescale();
        member.absorb_if_drifted();
        error
    });
    errors.fold(0.0, f64::max)
}
