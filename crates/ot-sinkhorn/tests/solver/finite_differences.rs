//! Every gradient of every variant against central differences, in `f64`.

use candle_core::{D, Tensor, Var};
use ot_sinkhorn::Marginal::{Exact, Free, Relaxed};
use ot_sinkhorn::{Epsilon, Marginal, Metric, Problem, Sinkhorn, Solution, pairwise};

use crate::common::*;

on_every_device! {
    ; in f64:
    cost_matrices,
    point_clouds,
    divergence,
    default_epsilon,
    default_epsilon_with_masks,
    a_barycenter_is_a_stationary_point_of_its_objective,
}

const METRICS: [Metric; 3] = [Metric::Euclidean, Metric::SquaredEuclidean, Metric::Cosine];
const MARGINALS: [[Marginal; 2]; 7] = [
    [Exact, Exact],
    [Relaxed(0.7), Relaxed(0.3)],
    [Exact, Relaxed(0.5)],
    [Relaxed(0.5), Exact],
    [Exact, Free],
    [Free, Relaxed(2.0)],
    [Free, Free],
];

fn solver([rows, columns]: [Marginal; 2]) -> Sinkhorn {
    Sinkhorn::new(Epsilon::Absolute(0.15)).tolerance(1e-13).marginals(rows, columns)
}

/// Compares the gradient of a random sum of `function`'s values along three directions per input.
fn check(what: &str, inputs: &[Tensor], function: impl Fn(&[Tensor]) -> Result<Tensor>) -> Result {
    let loss = |inputs: &[Tensor]| -> Result<Tensor> {
        let value = function(inputs)?;
        Ok((&value * random(7, value.dims(), -1.0, 1.0))?.sum_all()?)
    };
    let vars: Vec<Tensor> =
        inputs.iter().map(|input| Var::from_tensor(input).unwrap().into_inner()).collect();
    let gradients = loss(&vars)?.backward()?;
    for (index, var) in vars.iter().enumerate() {
        for seed in 0..3 {
            let direction = random(100 + seed, var.dims(), -1.0, 1.0);
            let at = |step: f64| -> Result<f64> {
                let mut moved = inputs.to_vec();
                moved[index] = (&inputs[index] + (&direction * step)?)?;
                Ok(loss(&moved)?.to_scalar()?)
            };
            let expected = (at(1e-5)? - at(-1e-5)?) / 2e-5;
            let found: f64 = (gradients.get(var).unwrap() * &direction)?.sum_all()?.to_scalar()?;
            assert_within(
                &format!("{what}, input {index}"),
                &[found],
                &[expected],
                2e-7 * (1.0 + expected.abs()),
            );
        }
    }
    Ok(())
}

/// Sets weights of a mass other than 1, which must be equal only for two exact marginals.
fn weighted(problem: Problem, a: &Tensor, b: &Tensor, marginals: [Marginal; 2]) -> Result<Problem> {
    let ratio = (a.sum_keepdim(D::Minus1)? / b.sum_keepdim(D::Minus1)?)?;
    Ok(problem
        .weights(a, &if marginals == [Exact; 2] { b.broadcast_mul(&ratio)? } else { b.clone() })?)
}

type Value = fn(&Solution) -> ot_sinkhorn::Result<Tensor>;
const VALUES: [(&str, Value); 3] = [
    ("plan", Solution::plan),
    ("cost", Solution::transport_cost),
    ("objective", Solution::objective),
];

fn clouds() -> [Tensor; 4] {
    [
        random(1, &[2, 5, 3], -0.5, 1.0),
        random(2, &[2, 11, 3], -0.5, 1.0),
        random(3, &[2, 5], 0.1, 0.6),
        random(4, &[2, 11], 0.1, 0.3),
    ]
}

fn cost_matrices() -> Result {
    let [_, _, a, b] = clouds();
    let inputs = [random(1, &[2, 5, 11], 0.0, 1.0), a, b];
    for (marginals, (name, value)) in MARGINALS.into_iter().flat_map(|m| VALUES.map(|v| (m, v))) {
        check(&format!("{name}, {marginals:?}"), &inputs, |t| {
            Ok(value(&solver(marginals).solve(&weighted(
                Problem::new(&t[0])?,
                &t[1],
                &t[2],
                marginals,
            )?)?)?)
        })?;
    }
    Ok(())
}

fn point_clouds() -> Result {
    for metric in METRICS {
        check(&format!("{metric:?}"), &clouds()[..2], |t| Ok(pairwise(&t[0], &t[1], metric)?))?;
        for (&marginals, (name, value)) in
            MARGINALS[..2].iter().flat_map(|m| VALUES.map(|v| (m, v)))
        {
            check(&format!("{name}, {metric:?}, {marginals:?}"), &clouds(), |t| {
                let problem =
                    weighted(Problem::between(&t[0], &t[1], metric)?, &t[2], &t[3], marginals)?;
                Ok(value(&solver(marginals).solve(&problem)?)?)
            })?;
        }
    }
    Ok(())
}

fn divergence() -> Result {
    for (metric, marginals) in
        METRICS.into_iter().flat_map(|metric| [(metric, [Exact; 2]), (metric, [Relaxed(0.6); 2])])
    {
        check(&format!("{metric:?}, {marginals:?}"), &clouds(), |t| {
            let problem =
                weighted(Problem::between(&t[0], &t[1], metric)?, &t[2], &t[3], marginals)?;
            Ok(solver(marginals).divergence(&problem)?.value)
        })?;
    }
    Ok(())
}

fn default_epsilon() -> Result {
    let [_, _, a, b] = clouds();
    let inputs = [random(1, &[2, 5, 11], -0.3, 1.0), a, b];
    let default_solver = Sinkhorn::default().tolerance(1e-13);
    for (&marginals, (name, value)) in MARGINALS[..5].iter().flat_map(|m| VALUES.map(|v| (m, v))) {
        let solver = default_solver.marginals(marginals[0], marginals[1]);
        check(&format!("{name}, {marginals:?}"), &inputs, |t| {
            Ok(value(&solver.solve(&weighted(Problem::new(&t[0])?, &t[1], &t[2], marginals)?)?)?)
        })?;
    }
    for (metric, marginal) in METRICS.into_iter().zip([Exact, Relaxed(0.6), Exact]) {
        let solver = default_solver.marginals(marginal, marginal);
        check(&format!("{metric:?}"), &clouds(), |t| {
            let clouds = Problem::between(&t[0], &t[1], metric)?;
            let problem = weighted(clouds, &t[2], &t[3], [marginal; 2])?;
            Ok((solver.divergence(&problem)?.value + solver.solve(&problem)?.transport_cost()?)?)
        })?;
    }
    Ok(())
}

/// The masks are large enough to be excluded from the mean and shifted, and small enough for the
/// differences to resolve the other costs.
fn default_epsilon_with_masks() -> Result {
    let inputs = [random(1, &[3, 4], 0.1, 1.0), histogram(2, &[3]), histogram(3, &[4])];
    let masks = [[1e3, 0.0, 0.0, 1e3], [1e3, 0.0, 0.0, 0.0], [2e3, 1e3, 1e3, 1e3]];
    let masks = Tensor::new(&masks, &device())?;
    for (name, value) in VALUES {
        check(name, &inputs, |t| {
            let problem = weighted(Problem::new(&(&t[0] + &masks)?)?, &t[1], &t[2], [Exact; 2])?;
            let solution = Sinkhorn::default().tolerance(1e-13).solve(&problem)?;
            assert!(solution.reports()[0].epsilon < 0.05);
            Ok(value(&solution)?)
        })?;
    }
    Ok(())
}

fn a_barycenter_is_a_stationary_point_of_its_objective() -> Result {
    let (cost, histograms, shares) =
        (random(1, &[6, 9], 0.0, 1.0), histogram(2, &[3, 6]), [0.2, 0.5, 0.3]);
    let solver = solver([Exact; 2]);
    let objective = |centre: &Tensor| -> Result<f64> {
        let costs = cost.broadcast_left(3)?;
        let plans = solver.solve(&Problem::new(&costs)?.weights(&histograms, centre)?)?.plan()?;
        let terms = (&plans * (costs + ((plans.log()? - 1.0)? * 0.15)?)?)?.sum((1, 2))?;
        Ok(values(&terms).iter().zip(shares).map(|(term, share)| term * share).sum())
    };
    let centre = solver.barycenter(&cost, &histograms, &shares)?;
    assert!(centre.report.converged);
    let step = ((histogram(3, &[9]) - histogram(4, &[9]))? * 1e-4)?;
    let slope = |at: &Tensor| -> Result<f64> {
        Ok((objective(&(at + &step)?)? - objective(&(at - &step)?)?) / 2e-4)
    };
    assert!(slope(&centre.weights)?.abs() < 1e-8);
    assert!(slope(&histogram(5, &[9]))?.abs() > 1e-3);
    Ok(())
}
