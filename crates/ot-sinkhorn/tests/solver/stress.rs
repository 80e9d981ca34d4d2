//! Seeded random problems over the whole range of scales.

use candle_core::{DType, Device, Tensor};
use ot_sinkhorn::slices::{Problem, Upstream};
use ot_sinkhorn::{Epsilon, Marginal, Real, Report, Sinkhorn};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::*;

on_every_device! { random_problems_match_the_cpu_in_f64 }

struct Draw {
    cost: Vec<f64>,
    weights: [Vec<f64>; 2],
    epsilon: f64,
    marginals: [Marginal; 2],
}

fn weights(rng: &mut ChaCha8Rng, len: usize) -> Vec<f64> {
    let kind = rng.random_range(0..5);
    let mut weights: Vec<f64> = (0..len)
        .map(|_| match kind {
            0 => 1.0,
            1 if rng.random_bool(0.3) => 0.0,
            2 if rng.random_bool(0.3) => 10f64.powf(rng.random_range(-40.0..-6.0)),
            3 => 10f64.powf(rng.random_range(-8.0..0.0)),
            _ => rng.random_range(0.05..1.0),
        })
        .collect();
    weights[rng.random_range(0..len)] = 1.0;
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

/// Costs of scale 1e-6 to 1e6, and epsilon from 1e-4 to 1e3 of that scale.
fn draw(seed: u64) -> Draw {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let largest = if rng.random_bool(0.1) { 300 } else { 50 };
    let n = rng.random_range(1..=largest);
    let m = if rng.random_bool(0.3) { n } else { rng.random_range(1..=largest) };
    let (scale, kind, dim) =
        (10f64.powf(rng.random_range(-6.0..6.0)), rng.random_range(0..6), rng.random_range(1..4));
    let points: Vec<f64> = (0..(n + m) * dim).map(|_| rng.random()).collect();
    let cost = (0..n * m).map(|entry| {
        let (i, j) = (entry / m, entry % m);
        let squared = (0..dim)
            .map(|k| (points[i * dim + k] - points[(n + j) * dim + k]).powi(2))
            .sum::<f64>()
            / dim as f64;
        scale
            * match kind {
                0 => rng.random(),
                1 => squared,
                2 => squared.sqrt(),
                3 => f64::from(rng.random_range(0..4)) / 3.0,
                4 => rng.random_range(-1.0..1.0),
                _ => 0.2 * squared + if i % 3 == j % 3 { 0.0 } else { 0.8 },
            }
    });
    let cost = cost.collect();
    let (weights, epsilon) =
        ([weights(rng, n), weights(rng, m)], scale * 10f64.powf(rng.random_range(-4.0..3.0)));
    let marginals = [(); 2].map(|()| match rng.random_range(0..6) {
        0 | 1 => Marginal::Exact,
        2 if kind != 4 => Marginal::Free,
        _ => Marginal::Relaxed(scale * 10f64.powf(rng.random_range(-1.0..2.0))),
    });
    Draw { cost, weights, epsilon, marginals }
}

/// Solves one problem, and checks that every output is finite and the report true.
fn solve<T: Real + Into<f64>>(seed: u64, relaxed: bool) -> Report {
    let draw = draw(seed);
    let narrow = |values: &[f64]| values.iter().map(|&value| T::of(value)).collect::<Vec<T>>();
    let widen = |values: &[T]| values.iter().map(|&value| value.into()).collect::<Vec<f64>>();
    let (cost, [a, b]) = (narrow(&draw.cost), draw.weights.map(|weights| narrow(&weights)));
    let problem = Problem::new(&cost, [1, a.len(), b.len()]).unwrap().weights(&a, &b).unwrap();
    let [rows, columns] = if relaxed { draw.marginals } else { [Marginal::Exact; 2] };
    let solution = Sinkhorn::new(Epsilon::Absolute(draw.epsilon))
        .marginals(rows, columns)
        .solve_slices(&problem)
        .unwrap();
    let (plan, report) = (solution.plan().unwrap(), solution.reports().next().unwrap());

    let mut outputs = vec![plan.to_vec(), solution.transport_cost(), solution.objective()];
    outputs.extend(solution.potentials());
    let upstream: Vec<T> = (0..plan.len()).map(|entry| T::of((entry as f64).sin())).collect();
    for upstream in [
        Upstream::Plan(&upstream),
        Upstream::TransportCost(&[T::of(1.0)]),
        Upstream::Objective(&[T::of(1.0)]),
    ] {
        let gradients = solution.gradients(upstream).unwrap();
        outputs.push(gradients.cost);
        // To a weight of zero beside a relaxed marginal, the true gradient can overflow.
        if !relaxed {
            outputs.extend([gradients.a, gradients.b]);
        }
    }
    for (index, output) in outputs.iter().enumerate() {
        assert!(
            widen(output).iter().all(|value| value.is_finite()),
            "seed {seed}, output {index}: {report:?}"
        );
    }
    if !relaxed {
        let error = marginal_error(&widen(&plan), &widen(&a), &widen(&b));
        assert!(
            error <= report.error + 1e-6 && (error <= 1e-4 || !report.converged),
            "seed {seed}: {error} {report:?}"
        );
    }
    report
}

/// The report, the plan, the objective and the plan's gradient to the costs.
fn solve_tensors(solver: Sinkhorn, inputs: &[Tensor]) -> Result<(Report, [Vec<f64>; 3])> {
    let problem = ot_sinkhorn::Problem::new(&inputs[0])?.weights(&inputs[1], &inputs[2])?;
    let solution = solver.solve(&problem)?;
    let gradient = solution.plan_gradients(&inputs[0])?.cost;
    let outputs = [solution.plan()?, solution.objective()?, gradient];
    Ok((solution.reports()[0], outputs.each_ref().map(values)))
}

/// `STRESS_SEEDS` sets how many problems are drawn.
fn random_problems_match_the_cpu_in_f64() -> Result {
    let count = std::env::var("STRESS_SEEDS").map_or(Ok(24), |count| count.parse())?;
    let (mut passes, mut failed) = ([0, 0], 0);
    for (seed, relaxed) in (0..count).flat_map(|seed| [(seed, false), (seed, true)]) {
        let Draw { cost, weights: [a, b], epsilon, marginals } = draw(seed);
        let scale = cost.iter().fold(epsilon, |most, cost| most.max(cost.abs()));
        let cost = Tensor::from_vec(cost, (a.len(), b.len()), &Device::Cpu)?;
        let inputs = [cost, Tensor::new(&a[..], &Device::Cpu)?, Tensor::new(&b[..], &Device::Cpu)?];
        let [rows, columns] = if relaxed { marginals } else { [Marginal::Exact; 2] };
        let solver = Sinkhorn::new(Epsilon::Absolute(epsilon)).marginals(rows, columns);
        let [(report, found), (reference, expected)] =
            both(&inputs, DType::F64, |inputs| solve_tensors(solver, inputs).unwrap());

        let what = format!("seed {seed}, relaxed {relaxed}: {report:?} {reference:?}");
        assert!(found.iter().flatten().all(|value| value.is_finite()), "{what}");
        assert!(relaxed || marginal_error(&found[0], &a, &b) <= report.error + 1e-6, "{what}");
        passes = [passes[0] + report.iterations, passes[1] + reference.iterations];
        failed += u64::from(!report.converged);
        if report.converged && reference.converged {
            let mass: f64 = expected[0].iter().sum();
            assert_within(&what, &found[0], &expected[0], 1e-3 * mass + 1e-30);
            assert_within(&what, &found[1], &expected[1], 1e-3 * scale * mass.max(1.0));
        }
    }
    println!("{failed} of {} not converged; passes here and on the CPU: {passes:?}", 2 * count);
    assert!(failed <= count / 50 && passes[0] <= 2 * passes[1]);
    Ok(())
}

fn run(count: u64) {
    for (name, solve) in [("f32", solve::<f32> as fn(u64, bool) -> Report), ("f64", solve::<f64>)] {
        for relaxed in [false, true] {
            let reports: Vec<Report> = (0..count).map(|seed| solve(seed, relaxed)).collect();
            let failed: Vec<usize> =
                (0..reports.len()).filter(|&seed| !reports[seed].converged).collect();
            let passes = reports.iter().map(|report| report.iterations);
            let (mean, most) =
                (passes.clone().sum::<usize>() / reports.len(), passes.max().unwrap());
            println!(
                "{name}, relaxed {relaxed}: {} of {count} not converged; {mean} passes on average, {most} at most",
                failed.len()
            );
            assert!(failed.len() as u64 <= count / 100, "seeds {failed:?}");
        }
    }
}

#[test]
fn random_problems_converge_and_report_truly() {
    run(600);
}

#[test]
#[ignore = "slow"]
fn slow_ten_thousand_random_problems() {
    run(10_000);
}
