//! Finite masks in the costs, and padded batches.

use candle_core::{DType, Device, IndexOp, Tensor, Var};
use ot_sinkhorn::Marginal::{Exact, Relaxed};
use ot_sinkhorn::{Epsilon, Error, Metric, Problem, Sinkhorn, Solution};

use crate::common::*;

on_every_device! {
    masked_row_or_column_equals_constant_one,
    crossing_masked_lines_match_each_other,
    unresolvable_costs_are_not_reported_as_converged,
    default_epsilon_excludes_finite_masks,
    default_epsilon_includes_ordinary_costs,
    barycenter_ignores_masked_row,
    problem_without_mass_has_zero_outputs,
    masked_batch_equals_unpadded_problems,
    invalid_masks_are_rejected,
}

type GetValue = fn(&Solution) -> ot_sinkhorn::Result<Tensor>;
const VALUES: [GetValue; 3] = [Solution::plan, Solution::transport_cost, Solution::objective];

/// An `f32` matrix of costs in `0..1`, with each replaced by `edit(row, column, cost)`.
fn build_cost([n, m]: [usize; 2], edit: impl Fn(usize, usize, f32) -> f32) -> Tensor {
    let costs = values(&random(1, &[n, m], 0.0, 1.0)).into_iter().enumerate();
    let costs = costs.map(|(index, cost)| edit(index / m, index % m, cost as f32));
    Tensor::from_vec(costs.collect(), (n, m), &device()).unwrap()
}

/// The gradients of a random weighted sum of `value` to each of `inputs`.
fn compute_gradients(value: &Tensor, inputs: &[Var]) -> Result<Vec<Tensor>> {
    let gradients = (value * single(random(9, value.dims(), 0.5, 2.0)))?.sum_all()?.backward()?;
    Ok(inputs.iter().map(|input| gradients.get(input).unwrap().clone()).collect())
}

fn masked_row_or_column_equals_constant_one() -> Result {
    for (side, marginals) in
        [(0, [Exact; 2]), (1, [Exact; 2]), (0, [Exact, Relaxed(0.5)]), (1, [Relaxed(0.5), Exact])]
    {
        let solver = Sinkhorn::new(Epsilon::Absolute(0.1)).tolerance(2e-6);
        let solver = solver.marginals(marginals[0], marginals[1]);
        let solve = |mask: f32| -> Result<(Solution, [Var; 1])> {
            let cost = build_cost([4, 5], |i, j, cost| if [i, j][side] == 1 { mask } else { cost });
            let cost = Var::from_tensor(&cost)?;
            Ok((solver.solve(&Problem::new(&cost)?)?, [cost]))
        };
        let (expected, expected_cost) = solve(0.0)?;
        for mask in [1e9, 1e13, 1e30, -1e30, f32::MAX] {
            let ((actual, cost), context) = (solve(mask)?, format!("{side} {marginals:?} {mask}"));
            assert!(actual.converged(), "{context}: {actual:?}");
            assert_close(&context, &actual.plan()?, &expected.plan()?, 1e-4);
            let line_cost = f64::from(mask) / [4.0, 5.0][side];
            for value in [actual.transport_cost()?, actual.objective()?] {
                assert_within(&context, &values(&value), &[line_cost], 1e-5 * line_cost.abs());
            }
            let potential = values(&actual.potentials()?[side])[1];
            assert_within(&context, &[potential], &[mask.into()], 1e-5 * f64::from(mask.abs()));
            for get_value in VALUES {
                let actual = compute_gradients(&get_value(&actual)?, &cost)?;
                let expected = compute_gradients(&get_value(&expected)?, &expected_cost)?;
                assert_close(&context, &actual[0], &expected[0], 1e-3);
            }
        }
    }
    Ok(())
}

/// One masked row and one masked column, with the mask once where they cross. The plan must put as
/// much mass there as it can, as it does for a mask of 30.
fn crossing_masked_lines_match_each_other() -> Result {
    for shape in [[3, 5], [5, 3], [4, 4]] {
        let solve = |mask: f32| {
            let cost = build_cost(shape, |i, j, cost| if i == 0 || j == 2 { mask } else { cost });
            Sinkhorn::new(Epsilon::Absolute(0.1)).solve(&Problem::new(&cost)?)
        };
        let (actual, expected) = (solve(1e30)?, solve(30.0)?);
        assert!(actual.converged() && expected.converged(), "{shape:?}: {actual:?}");
        assert_close(&format!("{shape:?}"), &actual.plan()?, &expected.plan()?, 1e-3);
    }
    Ok(())
}

/// Rows 0 and 1 have more mass than their unmasked columns, so the plan must use masked pairs.
fn unresolvable_costs_are_not_reported_as_converged() -> Result {
    let solve = |mask: f32, warm_start: Option<f32>| {
        let cost = build_cost([4, 6], |i, j, cost| if i < 2 && j >= 2 { mask } else { cost });
        let mut problem = Problem::new(&cost)?;
        if let Some(potential) = warm_start {
            let potentials = [-potential, -potential, 0.0, 0.0, 0.0, 0.0];
            problem = problem.warm_start(&Tensor::new(&potentials, &device())?)?;
        }
        Sinkhorn::new(Epsilon::Absolute(0.1)).max_iterations(400).solve(&problem)
    };
    let expected = solve(100.0, None)?.plan()?;
    for mask in [1e6, 1e14, 1e15] {
        // This start is close to the solution, so the marginals converge at any magnitude.
        let actual = solve(mask, Some(mask))?;
        assert!(actual.converged() || mask > 1e6, "{actual:?}");
        if actual.converged() {
            assert_close(&format!("{mask}"), &actual.plan()?, &expected, 1e-3);
        }
    }
    Ok(())
}

fn default_epsilon_excludes_finite_masks() -> Result {
    type GetMaskCount = fn(usize, usize) -> f32;
    let patterns: [(&str, GetMaskCount); 3] = [
        ("one pair", |i, j| f32::from(i == 1 && j == 2)),
        ("most pairs", |i, j| f32::from(i / 2 != j / 2)),
        ("added masks", |i, j| f32::from(i / 2 != j / 2) + f32::from(i > j + 2)),
    ];
    for (name, get_mask_count) in patterns {
        let solve = |mask: f32| -> Result<(Solution, Vec<Tensor>)> {
            let cost = build_cost([6, 6], |i, j, cost| match get_mask_count(i, j) {
                0.0 => cost,
                count => cost + count * mask,
            });
            let cost = [Var::from_tensor(&cost)?];
            let solution = Sinkhorn::default().tolerance(1e-5).solve(&Problem::new(&cost[0])?)?;
            let gradients = compute_gradients(&solution.transport_cost()?, &cost)?;
            Ok((solution, gradients))
        };
        let (expected, expected_gradients) = solve(f32::INFINITY)?;
        for mask in [1e4, 1e9, 1e30] {
            let ((actual, gradients), context) = (solve(mask)?, format!("{name}, {mask}"));
            assert!(actual.converged(), "{context}: {actual:?}");
            assert_eq!(actual.reports()[0].epsilon, expected.reports()[0].epsilon, "{context}");
            assert_close(&context, &actual.plan()?, &expected.plan()?, 1e-3);
            assert_close(&context, &gradients[0], &expected_gradients[0], 1e-2);
        }
    }
    Ok(())
}

fn default_epsilon_includes_ordinary_costs() -> Result {
    type Edit = fn(usize, usize, f32) -> f32;
    let edits: [(&str, Edit); 4] = [
        ("large costs", |_, _, cost| 1e9 * cost),
        ("near duplicates", |i, j, cost| if i == j { 1e-3 } else { 1e5 * (1.0 + cost) }),
        ("noise on zeros", |i, j, _| if i == j { 1e-7 } else { 1.0 }),
        ("zero or constant", |i, j, _| if i == j { 0.0 } else { 1e6 }),
    ];
    for (name, edit) in edits {
        let cost = build_cost([6, 6], edit);
        let expected = 0.05 * values(&cost).iter().sum::<f64>() / 36.0;
        let solution = Sinkhorn::default().max_iterations(2).solve(&Problem::new(&cost)?)?;
        assert_within(name, &[solution.reports()[0].epsilon], &[expected], 1e-6 * expected);
    }
    Ok(())
}

fn barycenter_ignores_masked_row() -> Result {
    let histograms = single(histogram(2, &[2, 4]));
    let solve = |mask: f32, epsilon: Epsilon| {
        let cost = build_cost([4, 5], |i, _, cost| if i == 1 { mask } else { cost });
        Sinkhorn::new(epsilon).tolerance(1e-5).barycenter(&cost, &histograms, &[1.0, 2.0])
    };
    let actual = solve(1e30, Epsilon::Adaptive(0.3))?;
    assert!(actual.report.converged && actual.report.epsilon < 0.3, "{:?}", actual.report);
    let expected = solve(0.0, Epsilon::Absolute(actual.report.epsilon))?;
    assert_close("barycenter", &actual.weights, &expected.weights, 1e-3);
    Ok(())
}

fn problem_without_mass_has_zero_outputs() -> Result {
    let scale_problems = |weights: Tensor, factors: [f32; 2]| {
        single(weights).broadcast_mul(&Tensor::new(&factors, &device())?.unsqueeze(1)?)
    };
    let build_inputs = |row_factors, column_factors| -> Result<[Var; 3]> {
        let a = scale_problems(histogram(2, &[2, 3]), row_factors)?;
        let b = scale_problems(histogram(3, &[2, 4]), column_factors)?;
        Ok([single(random(1, &[2, 3, 4], 0.0, 1.0)), a, b].map(|x| Var::from_tensor(&x).unwrap()))
    };
    for marginal in [Exact, Relaxed(0.5)] {
        let solver = Sinkhorn::default().marginals(marginal, marginal);
        let solve = |[cost, a, b]: &[Var; 3]| solver.solve(&Problem::new(cost)?.weights(a, b)?);
        let inputs = [build_inputs([0.0, 1.0], [0.0, 1.0])?, build_inputs([1.0; 2], [1.0; 2])?];
        let (padded, full) = (solve(&inputs[0])?, solve(&inputs[1])?);
        assert!(padded.converged() && padded.reports()[0].iterations == 0, "{padded:?}");
        let collect_outputs = |solution: &Solution, inputs: &[Var]| -> Result<Vec<Tensor>> {
            let mut outputs = solution.potentials()?.to_vec();
            for get_value in VALUES {
                outputs.push(get_value(solution)?);
                outputs.extend(compute_gradients(&get_value(solution)?, inputs)?);
            }
            Ok(outputs)
        };
        let expected = collect_outputs(&full, &inputs[1])?;
        for (actual, expected) in collect_outputs(&padded, &inputs[0])?.iter().zip(expected) {
            assert!(values(&actual.i(0)?).iter().all(|&value| value == 0.0), "{actual}");
            assert_eq!(values(&actual.i(1)?), values(&expected.i(1)?));
        }

        let result = solve(&build_inputs([0.0; 2], [0.0; 2])?);
        assert!(matches!(result, Err(Error::ZeroMass { problem: 0, side: "a" })), "{result:?}");
        let result = solve(&build_inputs([1.0; 2], [1.0, 0.0])?);
        assert!(matches!(result, Err(Error::ZeroMass { problem: 1, side: "b" })), "{result:?}");
    }
    Ok(())
}

/// A batch of two: `tensor` with one more index on each of its first `axis_count` axes, then a
/// problem that is all padding. The padding holds `filler`.
fn pad_to_batch(tensor: &Tensor, axis_count: usize, filler: f32) -> Result<Tensor> {
    let tensor = tensor.to_device(&Device::Cpu)?.unsqueeze(0)?;
    let sizes = tensor.dims().iter().enumerate();
    let shape: Vec<usize> =
        sizes.map(|(axis, size)| size + usize::from(axis <= axis_count)).collect();
    let ranges: Vec<_> = tensor.dims().iter().map(|&size| 0..size).collect();
    Ok(single(Tensor::full(filler, shape, &Device::Cpu)?.slice_assign(&ranges, &tensor)?))
}

fn masked_batch_equals_unpadded_problems() -> Result {
    type Compute = fn(&[Var], &dyn Fn(Problem) -> Result<Problem>) -> Result<Tensor>;
    let (cost, a, b) = (random(1, &[3, 4], 0.0, 1.0), histogram(2, &[3]), histogram(3, &[4]));
    let (x, y) = (random(4, &[3, 2], 0.0, 1.0), random(5, &[4, 2], 0.0, 1.0));
    // The inputs with their numbers of padded axes, the type of the masks, and a loss.
    let cases: [(_, DType, Compute); 3] = [
        (vec![(cost.clone(), 2)], DType::U8, |inputs, add_masks| {
            let problem = add_masks(Problem::new(&inputs[0])?)?;
            Ok(Sinkhorn::default().tolerance(2e-6).solve(&problem)?.transport_cost()?)
        }),
        (vec![(cost, 2), (a, 1), (b, 1)], DType::F32, |inputs, add_masks| {
            let problem = add_masks(Problem::new(&inputs[0])?)?.weights(&inputs[1], &inputs[2])?;
            let solver = Sinkhorn::default().tolerance(2e-6).marginals(Exact, Relaxed(1.0));
            Ok(solver.solve(&problem)?.objective()?)
        }),
        (vec![(x, 1), (y, 1)], DType::I64, |inputs, add_masks| {
            let problem = add_masks(Problem::between(&inputs[0], &inputs[1], Metric::Cosine)?)?;
            Ok(Sinkhorn::new(Epsilon::Adaptive(0.5)).tolerance(2e-6).divergence(&problem)?.value)
        }),
    ];
    for (inputs, mask_type, compute_loss) in cases {
        let build_mask = |len| -> Result<Tensor> {
            let ones = Tensor::ones(len, DType::F32, &Device::Cpu)?;
            Ok(placed(&pad_to_batch(&ones, 1, 0.0)?, mask_type))
        };
        let (row_mask, column_mask) = (build_mask(3)?, build_mask(4)?);
        let (mut unpadded, mut padded) = (Vec::new(), Vec::new());
        for (input, axis_count) in &inputs {
            unpadded.push(Var::from_tensor(&single(input.clone()))?);
            padded.push(Var::from_tensor(&pad_to_batch(
                &single(input.clone()),
                *axis_count,
                f32::NAN,
            )?)?);
        }
        let expected = compute_loss(&unpadded, &Ok)?;
        let actual = compute_loss(&padded, &|problem| Ok(problem.masks(&row_mask, &column_mask)?))?;
        assert_close("loss", &actual, &pad_to_batch(&expected, 0, 0.0)?, 1e-4);
        let (actual, expected) = (actual.sum_all()?.backward()?, expected.backward()?);
        for ((padded, unpadded), (_, axis_count)) in padded.iter().zip(&unpadded).zip(&inputs) {
            let expected = pad_to_batch(expected.get(unpadded).unwrap(), *axis_count, 0.0)?;
            assert_close("gradient", actual.get(padded).unwrap(), &expected, 1e-3);
        }
    }

    // The gradient from above may be NaN in the padding too, as that of `plan.log()` is.
    let cost = pad_to_batch(&build_cost([1, 1], |_, _, cost| cost), 2, f32::NAN)?;
    let mask = Tensor::new(&[[1u8, 0], [0, 0]], &device())?;
    let solution = Sinkhorn::default().solve(&Problem::new(&cost)?.masks(&mask, &mask)?)?;
    assert_within("plan", &values(&solution.plan()?), &[1., 0., 0., 0., 0., 0., 0., 0.], 1e-6);
    let gradients = solution.plan_gradients(&cost)?;
    assert_within("cost", &values(&gradients.cost), &[0.0; 8], 1e-5);
    assert_eq!([&values(&gradients.a)[1..], &values(&gradients.b)[1..]], [[0.0; 3]; 2]);
    Ok(())
}

fn invalid_masks_are_rejected() -> Result {
    let problem = Problem::new(&single(random(1, &[2, 2, 3], 0.0, 1.0)))?;
    let (rows, columns) = (Tensor::new(&[1u8; 2], &device())?, Tensor::new(&[1u8; 3], &device())?);
    let additive = Tensor::new(&[[0f32, 0.], [0., -1e4]], &device())?;
    let one_sided = Tensor::new(&[[1u8, 1], [0, 0]], &device())?;
    for (row_mask, column_mask, expected) in [
        (&additive, &columns, "problem 1: row_mask[1] is -10000; expected 1, or 0 for padding"),
        (&rows, &rows, "`column_mask` has shape [2], expected [2, 3]"),
        (&one_sided, &columns, "problem 1: all weights of `a` are zero"),
    ] {
        let masked = problem.clone().masks(row_mask, column_mask);
        let error = masked.and_then(|problem| Sinkhorn::default().solve(&problem)).unwrap_err();
        assert_eq!(error.to_string(), expected);
    }
    Ok(())
}

#[test]
fn streamed_clouds_apply_masks_and_shifts() -> Result {
    let (x, y) = (random(1, &[2100, 2], 0.0, 1.0), single(random(2, &[2011, 2], 0.0, 1.0)));
    // The last but one point is an outlier, whose row is shifted, and the last is padding.
    let tail = Tensor::new(&[[1e9f32, 0.0], [f32::NAN; 2]], &Device::Cpu)?;
    let x = Var::from_tensor(&Tensor::cat(&[single(x), tail], 0)?)?;
    let row_mask = Tensor::from_iter((0..2102).map(|i| u8::from(i < 2101)), &Device::Cpu)?;
    let column_mask = Tensor::ones(2011, DType::U8, &Device::Cpu)?;
    let streamed = Problem::between(&x, &y, Metric::Euclidean)?.masks(&row_mask, &column_mask)?;
    let held = Problem::new(&ot_sinkhorn::pairwise(&x.i(..2101)?, &y, Metric::Euclidean)?)?;
    let [actual, expected] = [streamed, held].map(|problem| {
        let solution = Sinkhorn::new(Epsilon::Adaptive(0.3)).solve(&problem).unwrap();
        assert!(solution.converged() && solution.reports()[0].epsilon < 1.0);
        solution.plan().unwrap()
    });
    assert_close("plan", &actual, &expected.pad_with_zeros(0, 0, 1)?, 1e-5);
    Ok(())
}
