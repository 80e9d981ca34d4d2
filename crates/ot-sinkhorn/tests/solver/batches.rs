//! Shapes, types, threads, padding and warm starts: what must not change a result.

use candle_core::{DType, IndexOp, Tensor, Var};
use ot_sinkhorn::{Epsilon, Error, Marginal, Metric, Problem, Sinkhorn, Solution, pairwise};

use crate::common::*;

on_every_device! {
    a_huge_cost_acts_as_a_forbidden_pair,
    relative_epsilon_ignores_the_scale_of_the_costs,
    strided_half_and_empty_tensors_are_taken;
    in f64:
    padding_changes_nothing_whatever_its_cost,
    potentials_give_the_plan_and_a_warm_start,
    pairwise_costs_match_their_definitions_at_every_width,
    a_relaxed_marginal_drops_a_point_that_an_exact_one_refuses,
    bad_settings_and_inputs_are_named,
}

fn tight() -> Sinkhorn {
    Sinkhorn::default().tolerance(1e-11)
}

#[test]
fn a_problem_is_solved_the_same_alone_in_a_batch_and_on_any_number_of_threads() -> Result {
    for shape in [[40, 45, 45], [2, 700, 610], [1, 9, 30_000]] {
        let cost = single(random(1, &shape, 0.0, 1.0));
        let run = |cost: &Tensor, threads: usize| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let solution = Sinkhorn::default().solve(&Problem::new(cost).unwrap()).unwrap();
                assert!(solution.converged());
                [solution.plan().unwrap(), solution.plan_gradients(cost).unwrap().cost]
                    .map(|out| values(&out))
            })
        };
        let (all, alone) = (run(&cost, 1), run(&cost.i(shape[0] - 1)?, 2));
        assert!(all == run(&cost, 3));
        assert!(all.iter().zip(&alone).all(|(all, alone)| all.ends_with(alone)));
    }
    Ok(())
}

fn padding_changes_nothing_whatever_its_cost() -> Result {
    let (cost, a, b) = (random(1, &[5, 7], 2.0, 3.0), histogram(2, &[5]), histogram(3, &[7]));
    for marginal in [Marginal::Exact, Marginal::Relaxed(0.3)] {
        let solver = tight().marginals(marginal, marginal);
        let expected = solver.solve(&Problem::new(&cost)?.weights(&a, &b)?)?;
        for filler in [0.0, -50.0, 1e30, f64::INFINITY] {
            let padded =
                Tensor::full(filler, (8, 20), &device())?.slice_assign(&[0..5, 0..7], &cost)?;
            let problem = Problem::new(&padded)?
                .weights(&a.pad_with_zeros(0, 0, 3)?, &b.pad_with_zeros(0, 0, 13)?)?;
            let (found, what) = (solver.solve(&problem)?, format!("{marginal:?}, {filler}"));
            assert_close(
                &what,
                &found.plan()?,
                &expected.plan()?.pad_with_zeros(0, 0, 3)?.pad_with_zeros(1, 0, 13)?,
                1e-8,
            );
            assert_close(&what, &found.transport_cost()?, &expected.transport_cost()?, 1e-8);
            assert_close(&what, &found.objective()?, &expected.objective()?, 1e-8);
        }
    }
    Ok(())
}

fn a_huge_cost_acts_as_a_forbidden_pair() -> Result {
    let cost = single(random(1, &[6, 6], 0.0, 1.0));
    let blocks = Tensor::from_iter((0..36).map(|k| u8::from(k / 6 / 2 == k % 6 / 2)), &device())?
        .reshape((6, 6))?;
    let plan = |never: f32| -> Result<Tensor> {
        let masked = blocks.where_cond(&cost, &Tensor::full(never, (6, 6), &device())?)?;
        Ok(Sinkhorn::new(Epsilon::Absolute(0.1))
            .tolerance(1e-6)
            .solve(&Problem::new(&masked)?)?
            .plan()?)
    };
    for never in [1e4, 1e9, 1e30, f32::MAX] {
        assert_close(&format!("{never}"), &plan(never)?, &plan(f32::INFINITY)?, 1e-4);
    }
    Ok(())
}

fn relative_epsilon_ignores_the_scale_of_the_costs() -> Result {
    let cost = random(1, &[3, 8, 9], 0.0, 1.0);
    let solver =
        Sinkhorn::default().tolerance(1e-6).marginals(Marginal::Exact, Marginal::Relaxed(1.0));
    let solve = |scale: f64| solver.solve(&Problem::new(&single((&cost * scale)?))?);
    assert_within(
        "epsilon",
        &[solve(1.0)?.reports()[1].epsilon],
        &values(&(cost.i(1)?.mean_all()? * 0.05)?),
        1e-8,
    );
    for scale in [1e-35, 1e-6, 1e6, 3e38] {
        assert_close(&format!("{scale}"), &solve(scale)?.plan()?, &solve(1.0)?.plan()?, 1e-4);
    }
    assert_close(
        "zero",
        &solve(0.0)?.plan()?,
        &Tensor::full(1f32 / 72.0, (3, 8, 9), &device())?,
        1e-5,
    );
    Ok(())
}

fn strided_half_and_empty_tensors_are_taken() -> Result {
    let cost = random(1, &[2, 3, 9, 6], 0.0, 1.0);
    let plan =
        |cost: &Tensor| Sinkhorn::default().tolerance(1e-6).solve(&Problem::new(cost)?)?.plan();
    assert_close("transposed", &plan(&cost.t()?)?.t()?, &plan(&cost)?, 1e-4);
    assert_close("offset", &plan(&cost.i(1)?)?, &plan(&cost)?.i(1)?, 0.0);
    assert_eq!(plan(&cost.narrow(0, 0, 0)?)?.dims(), [0, 3, 9, 6]);
    for dtype in [DType::F16, DType::BF16] {
        let half = Var::from_tensor(&cost.to_dtype(dtype)?)?;
        let problem = Problem::new(&half)?
            .weights(&histogram(1, &[9]).to_dtype(dtype)?, &histogram(2, &[6]).to_dtype(dtype)?)?;
        let total = Sinkhorn::default().solve(&problem)?.transport_cost()?;
        assert_eq!(total.dtype(), DType::F32);
        assert_eq!(total.sum_all()?.backward()?.get(&half).unwrap().dtype(), dtype);
        assert_close("half", &plan(&half)?, &plan(&half.to_dtype(DType::F32)?)?, 0.0);
    }
    Ok(())
}

fn potentials_give_the_plan_and_a_warm_start() -> Result {
    let (cost, a, b) = (
        random(1, &[20, 24], 0.0, 1.0),
        (histogram(2, &[20]) * 3.0)?,
        (histogram(3, &[24]) * 3.0)?,
    );
    let problem = Problem::new(&cost)?.weights(&a, &b)?;
    for marginal in [Marginal::Exact, Marginal::Relaxed(0.5)] {
        let solver =
            Sinkhorn::new(Epsilon::Absolute(0.004)).tolerance(1e-9).marginals(marginal, marginal);
        let cold = solver.solve(&problem)?;
        let [f, g] = cold.potentials()?;
        let exponent = (f.unsqueeze(1)?.broadcast_add(&g)? - &cost)?;
        assert_close(
            "potentials",
            &(exponent / 0.004)?.exp()?.broadcast_mul(&a.unsqueeze(1)?.broadcast_mul(&b)?)?,
            &cold.plan()?,
            1e-9,
        );

        let warm = solver.solve(&problem.clone().warm_start(&g)?)?;
        assert!(
            warm.converged()
                && warm.reports()[0].iterations <= 2
                && cold.reports()[0].iterations > 20
        );
        let misled = solver.solve(&problem.clone().warm_start(&random(4, &[24], -1e3, 1e3))?)?;
        assert!(misled.converged());
        assert_close("misled", &misled.plan()?, &cold.plan()?, 1e-5);
    }
    Ok(())
}

#[test]
fn clouds_too_large_to_hold_match_their_matrix() -> Result {
    let [x, y] = [(1, 2100), (2, 2011)]
        .map(|(seed, n)| Var::from_tensor(&single(random(seed, &[n, 2], 0.0, 1.0))).unwrap());
    let solver = Sinkhorn::new(Epsilon::Relative(0.2));
    let streamed = solver.solve(&Problem::between(&x, &y, Metric::Euclidean)?)?;
    let held = solver.solve(&Problem::new(&pairwise(&x, &y, Metric::Euclidean)?)?)?;
    assert_close("plan", &streamed.plan()?, &held.plan()?, 1e-5);
    for value in [Solution::transport_cost, Solution::objective] {
        let (found, expected) = (value(&streamed)?.backward()?, value(&held)?.backward()?);
        for var in [&x, &y] {
            assert_close("gradient", found.get(var).unwrap(), expected.get(var).unwrap(), 1e-4);
        }
    }
    Ok(())
}

fn pairwise_costs_match_their_definitions_at_every_width() -> Result {
    for (n, m, dim) in [(1, 1, 1), (5, 3, 2), (7, 16, 3), (70, 37, 33)] {
        let (x, y) = (random(1, &[2, n, dim], -1.0, 1.0), random(2, &[2, m, dim], -1.0, 1.0));
        let squared = x.unsqueeze(2)?.broadcast_sub(&y.unsqueeze(1)?)?.sqr()?.sum(3)?;
        let unit = |points: &Tensor| points.broadcast_div(&points.sqr()?.sum_keepdim(2)?.sqrt()?);
        let cosine = (1.0 - unit(&x)?.matmul(&unit(&y)?.t()?)?)?;
        for (metric, expected) in [
            (Metric::Euclidean, squared.sqrt()?),
            (Metric::SquaredEuclidean, squared),
            (Metric::Cosine, cosine),
        ] {
            assert_close("f64", &pairwise(&x, &y, metric)?, &expected, 1e-12);
            assert_close("f32", &pairwise(&single(x.clone()), &y, metric)?, &expected, 1e-5);
        }
    }
    let points = Var::new(&[[0.0, 0.0], [3.0, 4.0]], &device())?;
    let cosine = pairwise(&points, &points, Metric::Cosine)?;
    assert_within("zero vector", &values(&cosine), &[1.0, 1.0, 1.0, 0.0], 1e-12);
    assert_within(
        "zero vector",
        &values(cosine.sum_all()?.backward()?.get(&points).unwrap()),
        &[0.0; 4],
        1e-12,
    );
    Ok(())
}

fn a_relaxed_marginal_drops_a_point_that_an_exact_one_refuses() -> Result {
    let problem =
        Problem::new(&Tensor::new(&[[0.2, f64::INFINITY], [0.4, f64::INFINITY]], &device())?)?;
    assert!(matches!(
        tight().solve(&problem),
        Err(Error::Infeasible { problem: 0, side: "b", index: 1 })
    ));
    let solution = tight().marginals(Marginal::Exact, Marginal::Relaxed(1.0)).solve(&problem)?;
    assert_within("plan", &values(&solution.plan()?), &[0.5, 0.0, 0.5, 0.0], 1e-12);
    // Twice the weight arrives at one column and none at the other: each KL term is ln 2.
    assert_within(
        "objective",
        &values(&solution.objective()?),
        &[0.3 + (0.3 + 0.015) * 2f64.ln()],
        1e-12,
    );
    Ok(())
}

fn bad_settings_and_inputs_are_named() -> Result {
    let points = random(1, &[2, 3, 4], 0.0, 1.0);
    let (matrix, clouds) =
        (Problem::new(&points)?, Problem::between(&points, &points, Metric::Cosine)?);
    let one_sided = tight().marginals(Marginal::Exact, Marginal::Free);
    let nan =
        points.slice_assign(&[1..2, 0..1, 2..3], &Tensor::new(&[[[f64::NAN]]], &device())?)?;
    let errors = [
        (
            tight().tolerance(0.0).solve(&matrix).err(),
            "tolerance must be finite and above 0, found 0",
        ),
        (tight().max_iterations(0).solve(&matrix).err(), "max_iterations must be at least 1"),
        (
            tight().marginals(Marginal::Relaxed(-1.0), Marginal::Exact).solve(&matrix).err(),
            "rho must be 0 or more, found -1",
        ),
        (tight().solve(&Problem::new(&nan)?).err(), "problem 1: cost[0, 2] is NaN"),
        (pairwise(&points, &nan, Metric::Cosine).err(), "problem 1: value 2 of `y` is NaN"),
        (pairwise(&points, &points.t()?, Metric::Cosine).err(), "`y` has shape [2, 4, 3]"),
        (Problem::new(&points.narrow(2, 0, 0)?).err(), "`cost` has shape [2, 3, 0]"),
        (Problem::new(&points.to_dtype(DType::U32)?).err(), "`cost` is of type U32"),
        (tight().divergence(&matrix).err(), "expected point clouds"),
        (one_sided.divergence(&clouds).err(), "the same on both sides"),
        (
            tight().barycenter(&points.i(0)?, &points.i(1)?.t()?, &[1.0; 4]).err(),
            "problem 1: `a` sums to",
        ),
        (
            tight().solve(&matrix)?.plan_gradients(&points.i(0)?).err(),
            "`upstream` has shape [3, 4]",
        ),
    ];
    for (error, expected) in errors {
        let message = error.expect(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
    Ok(())
}

#[test]
fn the_public_types_cross_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(Sinkhorn, Problem, Solution, Error, ot_sinkhorn::slices::Solution<f32>)>();
}
