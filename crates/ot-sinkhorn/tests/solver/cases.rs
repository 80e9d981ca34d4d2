//! The cases of `data/cases.json`, whose `about` key gives the conventions.

use candle_core::{DType, Tensor, Var};
use ot_sinkhorn::{Epsilon, Error, Metric, Problem, Sinkhorn, Solution, pairwise};
use serde_json::Value;

use crate::common::*;

on_every_device! {
    plans_costs_and_gradients_match_the_references,
    stopping_early_is_reported,
    invalid_problems_name_their_fault,
}

/// Each precision with the tolerance that it is solved to.
const PRECISIONS: [(DType, f64); 3] = [(DType::F32, 1e-4), (DType::F32, 1e-6), (DType::F64, 1e-10)];

fn cases(outcome: &str) -> Vec<Value> {
    let file: Value = serde_json::from_str(include_str!("../data/cases.json")).unwrap();
    let cases: Vec<Value> = file["cases"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|case| case["outcome"] == outcome)
        .cloned()
        .collect();
    assert!(!cases.is_empty());
    cases
}

fn in_each_type(cases: &[Value]) -> impl Iterator<Item = (&Value, DType)> {
    let pairs = cases.iter().flat_map(|case| [(case, DType::F32), (case, DType::F64)]);
    pairs.filter(|&(_, dtype)| has(dtype))
}

fn solver(case: &Value) -> Sinkhorn {
    Sinkhorn::new(Epsilon::Absolute(case["eps"].as_f64().unwrap()))
}

fn solve(case: &Value, solver: Sinkhorn, dtype: DType) -> ot_sinkhorn::Result<Solution> {
    let [cost, a, b] = ["cost", "a", "b"].map(|key| tensor(&case[key], dtype));
    solver.solve(&Problem::new(&cost)?.weights(&a, &b)?)
}

/// Shifts a gradient to weights so that it sums to zero over each block's positive weights.
fn centred(gradient: &[f64], weights: &[f64], blocks: &Value) -> Vec<f64> {
    let blocks = if blocks.is_null() { vec![0.0; weights.len()] } else { numbers(blocks) };
    let mean = |block: f64| {
        let members: Vec<usize> =
            (0..weights.len()).filter(|&i| blocks[i] == block && weights[i] > 0.0).collect();
        members.iter().map(|&i| gradient[i]).sum::<f64>() / members.len() as f64
    };
    gradient.iter().zip(&blocks).map(|(value, &block)| value - mean(block)).collect()
}

/// `input` names how the solver gets its costs: `"cost"`, `"pairwise"` or `"points"`.
fn check(case: &Value, input: &str, dtype: DType, tolerance: f64) -> Result {
    let name = format!("{} from {input} in {dtype:?} to {tolerance:e}", case["name"]);
    let keys: &[&str] = if input == "cost" { &["a", "b", "cost"] } else { &["a", "b", "x", "y"] };
    let vars: Vec<Var> =
        keys.iter().map(|key| Var::from_tensor(&tensor(&case[key], dtype)).unwrap()).collect();
    let problem = match input {
        "cost" => Problem::new(&vars[2])?,
        "pairwise" => Problem::new(&pairwise(&vars[2], &vars[3], Metric::Euclidean)?)?,
        _ => Problem::between(&vars[2], &vars[3], Metric::Euclidean)?,
    };
    let solution =
        solver(case).tolerance(tolerance).solve(&problem.weights(&vars[0], &vars[1])?)?;
    assert!(solution.converged(), "{name}: {solution:?}");

    // The inputs' totals agree only to the rounding of f32, and `drift` is for an error of 1e-5.
    let allowed =
        |key: &str| 3.0 * (case["drift"][key].as_f64().unwrap() / 1e-5 + 1.0) * tolerance.max(1e-8);
    let (expected, plan) = (&case["expected"], solution.plan()?);
    let (a, b) = (numbers(&case["a"]), numbers(&case["b"]));
    assert!(marginal_error(&values(&plan), &a, &b) <= tolerance.max(1e-7), "{name}");
    let reference = numbers(&expected["plan"]);
    assert_within(&name, &values(&plan), &reference, allowed("plan") * norm(&reference).max(1e-3));

    let weighted = (&plan * tensor(&case["W"], dtype))?.sum_all()?;
    let losses: [(Tensor, _, _, _); 2] = [
        (weighted, "weighted_sum", "grad_weighted", "W"),
        (solution.transport_cost()?, "transport_cost", "grad_transport", "cost"),
    ];
    for (loss, value, gradient, factor) in losses {
        let terms = values(&plan).into_iter().zip(numbers(&case[factor]));
        let terms: Vec<f64> = terms.map(|(p, w)| if p > 0.0 { p * w } else { 0.0 }).collect();
        let finite = numbers(&case[factor]).into_iter().filter(|value| value.is_finite());
        let size = finite.map(f64::abs).fold(0.0, f64::max) * a.iter().sum::<f64>();
        assert_within(
            &format!("{name}: {value}"),
            &values(&loss),
            &numbers(&expected[value]),
            allowed("plan") * size,
        );
        let digits = if dtype == DType::F32 { 1e-5 } else { 1e-11 };
        let gradients = loss.backward()?;
        for (&key, var) in keys.iter().zip(&vars) {
            let what = format!("{name}: {gradient}.{key}");
            let (mut found, expected) =
                (values(gradients.get(var).unwrap()), numbers(&expected[gradient][key]));
            assert!(found.iter().all(|value| value.is_finite()), "{what}");
            let (mut drift, mut rounding) =
                ("grad_cost", digits * norm(&terms) / case["eps"].as_f64().unwrap());
            if key == "a" || key == "b" {
                if case["marginal_gradients_stable"] == false {
                    continue;
                }
                found = centred(&found, &numbers(&case[key]), &case[format!("blocks_{key}")]);
                (drift, rounding) = ("grad_marginals", 10.0 * digits * (size + norm(&expected)));
                if case["name"] == "tiny_weights" {
                    // At its weight of 1e-24, the stored gradient is 2e-5 from what the stored plan implies.
                    rounding += 3e-5;
                }
            }
            assert_within(
                &what,
                &found,
                &expected,
                allowed(drift) * norm(&expected).max(1e-3) + rounding,
            );
        }
    }
    Ok(())
}

fn plans_costs_and_gradients_match_the_references() -> Result {
    for case in [cases("ok"), cases("not_converged")].concat() {
        let inputs: &[&str] =
            if case["x"].is_null() { &["cost"] } else { &["cost", "pairwise", "points"] };
        for (dtype, tolerance) in PRECISIONS.into_iter().filter(|&(dtype, _)| has(dtype)) {
            inputs.iter().try_for_each(|input| check(&case, input, dtype, tolerance))?;
        }
    }
    Ok(())
}

fn stopping_early_is_reported() -> Result {
    for (case, dtype) in in_each_type(&cases("not_converged")) {
        let (budget, tolerance) =
            (case["max_iter"].as_u64().unwrap() as usize, case["tol"].as_f64().unwrap());
        let solution =
            solve(case, solver(case).max_iterations(budget).tolerance(tolerance), dtype)?;
        let report = solution.reports()[0];
        assert!(!report.converged && report.iterations <= budget, "{report:?}");
        let error =
            marginal_error(&values(&solution.plan()?), &numbers(&case["a"]), &numbers(&case["b"]));
        assert!(tolerance < error && error <= report.error, "{error} {report:?}");
    }
    Ok(())
}

fn invalid_problems_name_their_fault() -> Result {
    for (case, dtype) in in_each_type(&cases("error")) {
        let cause = match solve(case, solver(case).max_iterations(200), dtype) {
            Err(Error::MassMismatch { .. }) => "mass_mismatch",
            Err(Error::InvalidCost { .. }) => "invalid_cost",
            Err(Error::InvalidWeight { .. }) => "invalid_weight",
            Err(Error::ZeroMass { .. }) => "zero_mass",
            Err(Error::InvalidOption { name: "epsilon", .. }) => "invalid_eps",
            Err(Error::ShapeMismatch { .. }) => "shape_mismatch",
            Err(Error::Infeasible { .. }) => "infeasible",
            Ok(solution) if case["name"] == "infeasible_mask" && !solution.converged() => {
                assert!(values(&solution.plan().unwrap()).iter().all(|value| value.is_finite()));
                "infeasible"
            }
            other => panic!("{}: {other:?}", case["name"]),
        };
        assert_eq!(case["cause"], cause, "{}", case["name"]);
    }
    Ok(())
}
