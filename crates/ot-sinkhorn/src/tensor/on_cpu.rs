//! A batch of tensors solved on the CPU, through their slices.

use candle_core::{Storage, Tensor, WithDType};

use super::host::{shaped_like, stored};
use super::problem::Cost;
use super::solution::{Gradients, Inputs, Outcome, Value, Values};
use crate::cpu::{Cotangent, State};
use crate::slices::Upstream;
use crate::{Real, Result, Sinkhorn};

struct Solved<T> {
    options: Sinkhorn,
    states: Vec<State<T>>,
}

pub fn solve<T: Real + WithDType>(options: &[Sinkhorn], inputs: &Inputs) -> Result<Outcome> {
    let Inputs { problem, weights } = inputs;
    let (plan, states) =
        problem.with_slices(weights, None, |problem, _| T::engine().solve(options, problem))?;
    Ok(Outcome {
        reports: states.iter().map(|state| state.report).collect(),
        plan: matches!(problem.cost, Cost::Matrix(_)).then(|| stored(plan)),
        values: Box::new(Solved { options: options.first().copied().unwrap_or_default(), states }),
    })
}

impl<T: Real + WithDType> Values for Solved<T> {
    fn value(&self, Inputs { problem, weights }: &Inputs, value: Value) -> Result<Storage> {
        Ok(stored(problem.with_slices(weights, None, |problem, _| match value {
            Value::Plan => T::engine().plan(problem, &self.states),
            Value::TransportCost => Ok(T::engine().transport_cost(problem, &self.states)),
            Value::Objective => Ok(T::engine().objective(problem, &self.states)),
            Value::LogScale => Ok(vec![T::of(0.0); self.states.len()]),
        })?))
    }

    fn potentials(&self, Inputs { problem, weights }: &Inputs) -> Result<[Tensor; 2]> {
        let [f, g] = problem.with_slices(weights, None, |problem, _| {
            Ok(T::engine().potentials(problem, &self.states))
        })?;
        Ok([shaped_like(f, &weights[0])?, shaped_like(g, &weights[1])?])
    }

    fn gradients(&self, inputs: &Inputs, value: Value, upstream: &Tensor) -> Result<Gradients> {
        let Inputs { problem, weights } = inputs;
        let found = problem.with_slices(weights, Some(upstream), |problem, values| {
            let cotangent = match value {
                Value::Plan => Cotangent::Value(Upstream::Plan(values)),
                Value::TransportCost => Cotangent::Value(Upstream::TransportCost(values)),
                Value::Objective => Cotangent::Value(Upstream::Objective(values)),
                Value::LogScale => Cotangent::LogScale(values),
            };
            Ok(T::engine().gradients(&self.options, problem, &self.states, cotangent))
        })?;
        let (cost, y) = match &problem.cost {
            Cost::Matrix(cost) => (shaped_like(found.cost, cost)?, None),
            Cost::Points { x, y, .. } => (shaped_like(found.x, x)?, Some(shaped_like(found.y, y)?)),
        };
        let [a, b] = weights;
        Ok(Gradients { cost, y, a: shaped_like(found.a, a)?, b: shaped_like(found.b, b)? })
    }
}
