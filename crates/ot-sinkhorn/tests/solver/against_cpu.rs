//! A GPU's values, gradients, reports and errors beside the CPU's, in `f32`.

use candle_core::{DType, Device, IndexOp, Tensor, Var};
use ot_sinkhorn::Marginal::{Exact, Free, Relaxed};
use ot_sinkhorn::{Epsilon, Metric, Problem, Report, Sinkhorn, Solution, pairwise};

use crate::common::*;

on_every_device! {
    every_option_gives_the_values_and_gradients_of_the_cpu,
    a_batch_has_the_reports_of_its_problems_alone,
    uneven_shapes_are_covered,
    distances_have_the_gradients_of_the_cpu,
    every_fault_has_the_message_of_the_cpu,
    what_a_gpu_cannot_hold_is_refused,
}

/// `value`, and the gradients of a weighted sum of it to each of `vars`.
fn with_gradients(value: &Tensor, vars: &[Var]) -> Result<Vec<Vec<f64>>> {
    let factors = placed(&random(9, value.dims(), 0.5, 2.0), value.dtype());
    let gradients = (value * factors)?.sum_all()?.backward()?;
    let gradients = vars.iter().map(|var| values(gradients.get(var).unwrap()));
    Ok([values(value)].into_iter().chain(gradients).collect())
}

fn tracked(inputs: &[Tensor]) -> Vec<Var> {
    inputs.iter().map(|input| Var::from_tensor(input).unwrap()).collect()
}

/// All that follows from costs and weights.
fn outputs(solver: Sinkhorn, inputs: &[Tensor]) -> Result<Vec<Vec<f64>>> {
    let vars = tracked(inputs);
    let solution = solver.solve(&Problem::new(&vars[0])?.weights(&vars[1], &vars[2])?)?;
    assert!(solution.converged(), "{solver:?}: {solution:?}");
    let mut outputs = vec![solution.reports().iter().map(|report| report.epsilon).collect()];
    for value in [Solution::plan, Solution::transport_cost, Solution::objective] {
        outputs.extend(with_gradients(&value(&solution)?, &vars)?);
    }
    // Exact marginals leave a constant open between the two potentials.
    let [f, g] = solution.potentials()?;
    outputs.push(values(&f.unsqueeze(2)?.broadcast_add(&g.unsqueeze(1)?)?));
    Ok(outputs)
}

fn assert_alike(what: &str, [found, expected]: [Vec<Vec<f64>>; 2], share: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
        let allowed = share * norm(expected).max(0.1);
        assert_within(&format!("{what}, output {index}"), found, expected, allowed);
    }
}

/// Two problems with a weight of zero on each side and a forbidden pair.
fn awkward_batch() -> Result<[Tensor; 3]> {
    let forbidden = Tensor::full(f32::INFINITY, (1, 1, 1), &device())?;
    let cost =
        single(random(1, &[2, 5, 7], 0.0, 1.0)).slice_assign(&[1..2, 2..3, 3..4], &forbidden)?;
    let weights =
        |seed, len| single((histogram(seed, &[2, len]) * 3.0).unwrap()).pad_with_zeros(1, 0, 1);
    Ok([cost, weights(2, 4)?, weights(3, 6)?])
}

fn every_option_gives_the_values_and_gradients_of_the_cpu() -> Result {
    let inputs = awkward_batch()?;
    for (epsilon, [rows, columns]) in [
        (Epsilon::Relative(0.1), [Exact, Exact]),
        (Epsilon::Adaptive(0.1), [Exact, Exact]),
        (Epsilon::Adaptive(0.2), [Relaxed(0.7), Exact]),
        (Epsilon::Absolute(0.01), [Exact, Exact]),
        (Epsilon::Relative(0.2), [Relaxed(0.7), Relaxed(0.3)]),
        (Epsilon::Absolute(0.015), [Exact, Relaxed(0.5)]),
        (Epsilon::Absolute(0.2), [Relaxed(0.5), Exact]),
        (Epsilon::Absolute(0.2), [Exact, Free]),
        (Epsilon::Absolute(0.2), [Free, Free]),
        (Epsilon::Absolute(0.2), [Relaxed(1e3), Relaxed(1e3)]),
    ] {
        let solver = Sinkhorn::new(epsilon).marginals(rows, columns).tolerance(2e-6);
        let results = both(&inputs, DType::F64, |inputs| outputs(solver, inputs).unwrap());
        assert_alike(&format!("{solver:?}"), results, 1e-3);
    }
    Ok(())
}

fn a_batch_has_the_reports_of_its_problems_alone() -> Result {
    let scales = Tensor::new(&[[[0.1f32]], [[3.0]], [[1.0]]], &device())?;
    let cost = single(random(1, &[3, 6, 5], 0.0, 1.0)).broadcast_mul(&scales)?;
    let solver = Sinkhorn::new(Epsilon::Absolute(0.03));
    let solve = |cost: &Tensor| solver.solve(&Problem::new(cost).unwrap()).unwrap();
    let (all, alone) = (solve(&cost), solve(&cost.i(2)?));
    assert_eq!(all.reports()[2..], *alone.reports());
    assert_eq!(values(&all.plan()?.i(2)?), values(&alone.plan()?));

    let [found, expected]: [Vec<Report>; 2] =
        both(std::slice::from_ref(&cost), DType::F32, |cost| solve(&cost[0]).reports().to_vec());
    assert!(found[0].iterations * 2 < found[1].iterations, "{found:?}");
    for (found, expected) in found.iter().zip(&expected) {
        assert_eq!((found.converged, found.epsilon), (expected.converged, expected.epsilon));
        let gap = found.iterations.abs_diff(expected.iterations);
        assert!(gap <= expected.iterations / 8, "{found:?} {expected:?}");
    }

    let [_, g] = all.potentials()?;
    let warm = solver.solve(&Problem::new(&cost)?.warm_start(&g)?)?;
    assert!(warm.reports().iter().all(|report| report.converged && report.iterations <= 2));
    Ok(())
}

/// With the shipped limits these are resident, streamed and tiled, with partly idle warps.
fn uneven_shapes_are_covered() -> Result {
    for [n, m] in [[33, 17], [130, 101], [1400, 3], [3, 1100]] {
        let inputs =
            [random(1, &[1, n, m], 0.0, 1.0), histogram(2, &[1, n]), histogram(3, &[1, m])];
        let results = both(&inputs, DType::F64, |inputs| {
            let vars = tracked(inputs);
            let problem = Problem::new(&vars[0]).unwrap().weights(&vars[1], &vars[2]).unwrap();
            let solution = Sinkhorn::new(Epsilon::Absolute(0.5)).solve(&problem).unwrap();
            with_gradients(&solution.plan().unwrap(), &vars).unwrap()
        });
        assert_alike(&format!("{n} by {m}"), results, 1e-3);
    }
    Ok(())
}

fn distances_have_the_gradients_of_the_cpu() -> Result {
    for (metric, [n, m, dim]) in [
        (Metric::Euclidean, [3, 2, 300]),
        (Metric::SquaredEuclidean, [17, 3, 2]),
        (Metric::Cosine, [2, 4, 33]),
    ] {
        // Each cloud ends in a zero vector, so those two also coincide.
        let cloud = |seed, len| random(seed, &[2, len, dim], -1.0, 1.0).pad_with_zeros(1, 0, 1);
        let results = both(&[cloud(1, n - 1)?, cloud(2, m - 1)?], DType::F64, |inputs| {
            let vars = tracked(inputs);
            with_gradients(&pairwise(&vars[0], &vars[1], metric).unwrap(), &vars).unwrap()
        });
        assert_alike(&format!("{metric:?}"), results, 1e-6);
    }
    Ok(())
}

fn every_fault_has_the_message_of_the_cpu() -> Result {
    const INF: f32 = f32::INFINITY;
    // The costs, both weights and a warm start of two problems, and changes to the second's values.
    let shapes = [&[2, 4, 8][..], &[2, 4], &[2, 8], &[2, 8]];
    let faults: [&[(usize, std::ops::Range<usize>, f32)]; 9] = [
        &[(0, 29..31, f32::NAN), (0, 22..23, -INF)],
        &[(0, 9..10, f32::NAN), (1, 1..3, -0.5)],
        &[(2, 7..8, INF)],
        &[(2, 0..8, 0.0)],
        &[(1, 3..4, 0.75)],
        &[(0, 16..32, INF)],
        &[(0, 5..6, INF), (0, 13..14, INF), (0, 21..22, INF), (1, 3..4, 0.0), (1, 0..1, 0.5)],
        &[(3, 6..8, INF)],
        &[(0, 0..32, INF)],
    ];
    for fault in faults {
        let mut data = [vec![1.0; 64], vec![0.25; 8], vec![0.125; 16], vec![0.0; 16]];
        for (input, range, value) in fault {
            let half = data[*input].len() / 2;
            data[*input][half..][range.clone()].fill(*value);
        }
        let inputs = data.into_iter().zip(shapes);
        let inputs =
            inputs.map(|(data, shape)| Tensor::from_vec(data, shape, &Device::Cpu).unwrap());
        let [found, expected] = both(&inputs.collect::<Vec<_>>(), DType::F32, |t| {
            let problem = Problem::new(&t[0]).unwrap().weights(&t[1], &t[2]).unwrap();
            let solver = Sinkhorn::default().max_iterations(3);
            [
                solver.solve(&problem.warm_start(&t[3]).unwrap()).unwrap_err().to_string(),
                format!("{:?}", pairwise(&t[0].ones_like().unwrap(), &t[0], Metric::Cosine).err()),
                format!("{:?}", solver.barycenter(&t[0].i(1).unwrap(), &t[1], &[1.0; 2]).err()),
            ]
        });
        assert!(found[0].starts_with("problem 1"), "{found:?}");
        assert_eq!(found, expected);
    }
    Ok(())
}

fn what_a_gpu_cannot_hold_is_refused() -> Result {
    let cost = single(random(1, &[2, 2], 0.0, 1.0));
    let heavy = Tensor::new(&[3e38f32; 2], &device())?;
    let solver = Sinkhorn::default().max_iterations(3);
    let tiny = Sinkhorn::new(Epsilon::Absolute(1e-50)).max_iterations(3);
    let wide = || Tensor::new(&[[0f64, 1.], [1., 0.]], &device());
    for (result, refused, expected) in [
        (tiny.solve(&Problem::new(&cost)?), on_gpu(), "epsilon must be within the range"),
        (
            solver.solve(&Problem::new(&cost)?.weights(&heavy, &heavy)?),
            on_gpu(),
            "`a` is too heavy",
        ),
        (solver.solve(&Problem::new(&wide()?)?), !has(DType::F64), "Metal has no F64"),
    ] {
        let message = result.err().map(|error| error.to_string());
        assert_eq!(message.is_some(), refused, "{message:?}");
        assert!(message.as_ref().is_none_or(|message| message.contains(expected)), "{message:?}");
    }
    if !device().is_cpu() {
        let elsewhere = heavy.to_device(&Device::Cpu)?;
        let error = Problem::new(&cost)?.weights(&elsewhere, &heavy).unwrap_err();
        assert!(error.to_string().contains("one device for all inputs"), "{error}");
    }
    Ok(())
}
