//! A batch of tensors solved on the GPU that holds them. Point clouds become their cost matrices.

use candle_core::{Storage, Tensor};

use super::masks::Mask;
use super::problem::{Cost, flat};
use super::solution::{Gradients, Inputs, Outcome, Value, Values};
use crate::gpu::{self, Clouds, Gpu, Header, Task};
use crate::{Result, Sinkhorn};

struct Solved {
    batch: gpu::Solved,
    /// With their costs before masking.
    clouds: Option<(Clouds, Tensor)>,
}

pub fn solve(gpu: Gpu, options: &[Sinkhorn], inputs: &Inputs) -> Result<Outcome> {
    options.iter().try_for_each(Sinkhorn::validate)?;
    let Inputs { problem, weights } = inputs;
    let shape = flat(&problem.dims);
    let (clouds, cost) = match &problem.cost {
        Cost::Matrix(cost) => (None, cost.clone()),
        Cost::Points { x, y, metric } => {
            let (clouds, cost) = Clouds::new(gpu.clone(), [x, y], *metric, shape)?;
            let cost = Tensor::from((cost, &problem.dims[..]));
            (Some((clouds, cost.clone())), cost)
        }
    };
    let cost = match &problem.masks {
        Some(masks) => Mask::forbid_padding(masks, &cost.detach())?,
        None => cost,
    };
    let (warm_start, weight_rounding) = (problem.warm_start.as_ref(), problem.weight_rounding);
    let problem = gpu::Problem { cost, shape, weights, warm_start, weight_rounding };
    let (batch, plan, reports) = gpu::Solved::new(gpu, options, problem)?;
    Ok(Outcome { values: Box::new(Solved { batch, clouds }), reports, plan: Some(plan) })
}

impl Values for Solved {
    fn value(&self, _: &Inputs, value: Value) -> Result<Storage> {
        match value {
            Value::TransportCost => self.batch.scalars(Header::TransportCost),
            Value::Objective => self.batch.scalars(Header::Objective),
            Value::LogScale => self.batch.scalars(Header::LogScale),
            Value::Plan => Err(candle_core::Error::msg("a GPU's plan comes with its solve").into()),
        }
    }

    fn potentials(&self, Inputs { weights, .. }: &Inputs) -> Result<[Tensor; 2]> {
        let [f, g] = self.batch.potentials()?;
        Ok([f.reshape(weights[0].shape())?, g.reshape(weights[1].shape())?])
    }

    fn gradients(&self, inputs: &Inputs, value: Value, upstream: &Tensor) -> Result<Gradients> {
        let task = match value {
            Value::Plan => Task::Plan,
            Value::TransportCost => Task::TransportCost,
            Value::Objective => Task::Objective,
            Value::LogScale => Task::LogScale,
        };
        let [cost, a, b] = self.batch.gradients(task, upstream, &inputs.weights)?;
        let Some((clouds, distances)) = &self.clouds else {
            return Ok(Gradients { cost, y: None, a, b });
        };
        let [x, y] = clouds.pull_back(distances, &cost)?;
        Ok(Gradients { cost: x, y: Some(y), a, b })
    }
}
