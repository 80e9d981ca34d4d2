//! The variants against values from POT and OTT-JAX, which `data/references.py` stores.

use candle_core::{DType, Tensor, Var};
use ot_sinkhorn::{Epsilon, Marginal, Metric, Problem, Sinkhorn};
use serde_json::Value;

use crate::common::*;

on_every_device! {
    plans_and_objectives_match_pot,
    divergences_match_ott_and_pot,
    barycenters_match_pot;
    in f64:
    the_divergence_of_a_cloud_from_itself_is_zero,
}

/// Runs `test` in each precision, on the stored inputs and each stored case of a group.
fn each(
    group: &str,
    test: impl Fn(&dyn Fn(&str) -> Tensor, &Value, Sinkhorn, f64) -> Result,
) -> Result {
    let file: Value = serde_json::from_str(include_str!("../data/references.json"))?;
    assert!(!file[group].as_array().unwrap().is_empty());
    for case in file[group].as_array().unwrap() {
        let precisions = [(DType::F32, 1e-6, 1e-4), (DType::F64, 1e-12, 1e-7)];
        for (dtype, tolerance, share) in precisions.into_iter().filter(|&(dtype, ..)| has(dtype)) {
            let solver = Sinkhorn::new(Epsilon::Absolute(case["epsilon"].as_f64().unwrap()))
                .tolerance(tolerance);
            let get = |key: &str| {
                tensor(if case[key].is_null() { &file["inputs"][key] } else { &case[key] }, dtype)
            };
            test(&get, case, solver, share)?;
        }
    }
    Ok(())
}

fn marginals(solver: Sinkhorn, case: &Value) -> Sinkhorn {
    let rho = numbers(&case["rho"]);
    solver.marginals(Marginal::Relaxed(rho[0]), Marginal::Relaxed(rho[1]))
}

fn metric(case: &Value) -> Metric {
    match case["metric"].as_str().unwrap() {
        "euclidean" => Metric::Euclidean,
        "sqeuclidean" => Metric::SquaredEuclidean,
        _ => Metric::Cosine,
    }
}

fn plans_and_objectives_match_pot() -> Result {
    each("plans", |get, case, solver, share| {
        let problem =
            Problem::between(&get("x"), &get("y"), metric(case))?.weights(&get("a"), &get("b"))?;
        let (solution, what) = (
            marginals(solver, case).solve(&problem)?,
            format!("{} {}", case["metric"], case["rho"]),
        );
        assert_close(&what, &solution.plan()?, &get("plan"), share);
        assert_close(&what, &solution.transport_cost()?, &get("transport_cost"), share);
        assert_close(&what, &solution.objective()?, &get("objective"), share);
        Ok(())
    })
}

fn divergences_match_ott_and_pot() -> Result {
    each("divergences", |get, case, solver, share| {
        let x = Var::from_tensor(&get("x"))?;
        let problem =
            Problem::between(&x, &get("y"), metric(case))?.weights(&get("a"), &get("b"))?;
        let divergence = marginals(solver, case).divergence(&problem)?;
        assert!(divergence.converged());
        assert_close("value", &divergence.value, &get("value"), share);
        assert_close(
            "gradient",
            divergence.value.backward()?.get(&x).unwrap(),
            &get("grad_x"),
            share,
        );
        Ok(())
    })
}

fn barycenters_match_pot() -> Result {
    each("barycenters", |get, case, solver, share| {
        let cost = ot_sinkhorn::pairwise(&get("grid"), &get("grid"), Metric::SquaredEuclidean)?;
        let found = solver.barycenter(&cost, &get("histograms"), &numbers(&case["shares"]))?;
        assert!(found.report.converged, "{:?}", found.report);
        assert_close("barycenter", &found.weights, &get("barycenter"), 10.0 * share);
        Ok(())
    })
}

fn the_divergence_of_a_cloud_from_itself_is_zero() -> Result {
    let x = random(1, &[3, 12, 2], 0.0, 5.0);
    for marginal in [Marginal::Exact, Marginal::Relaxed(1.0)] {
        let solver = Sinkhorn::default().tolerance(1e-9).marginals(marginal, marginal);
        let value = solver.divergence(&Problem::between(&x, &x, Metric::SquaredEuclidean)?)?.value;
        assert_within("divergence", &values(&value), &[0.0; 3], 1e-12);
    }
    Ok(())
}
