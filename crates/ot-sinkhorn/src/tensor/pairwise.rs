//! The cost matrix between two point clouds, as a candle op.

use candle_core::{DType, Tensor, WithDType};

use super::host::{attach, shaped_like, stored, with_values};
use super::problem::{clouds, flat};
use crate::gpu::{self, Gpu};
use crate::slices::Points;
use crate::{Metric, Real, Result};

/// The costs `[..., n, m]` between the points `[..., n, dim]` and `[..., m, dim]`, differentiable in
/// both. They are accurate however far the points lie from the origin, and a zero distance has a
/// zero gradient.
pub fn pairwise(x: &Tensor, y: &Tensor, metric: Metric) -> Result<Tensor> {
    let ([x, y], dims) = clouds(x, y)?;
    if let Some(gpu) = Gpu::holding("x", &x)? {
        let (clouds, cost) = gpu::Clouds::new(gpu, [&x, &y], metric, flat(&dims))?;
        attach(cost, &dims, [&x, &y, &y], move |cost, upstream| {
            let [to_x, to_y] = clouds.pull_back(cost, upstream)?;
            Ok([Some(to_x), Some(to_y), None])
        })
    } else if x.dtype() == DType::F64 {
        op::<f64>(&x, &y, metric, &dims)
    } else {
        op::<f32>(&x, &y, metric, &dims)
    }
}

fn op<T: Real + WithDType>(
    x: &Tensor,
    y: &Tensor,
    metric: Metric,
    dims: &[usize],
) -> Result<Tensor> {
    let (shape, dim) = (flat(dims), x.dims()[x.rank() - 1]);
    let cost = with_values([Some(x), Some(y)], |[x, y]: [&[T]; 2]| {
        Points { x, y, dim, metric }.pairwise(shape)
    })?;
    let (inputs, x, y) = ([x, y, y], x.clone(), y.clone());
    attach(stored(cost), dims, inputs, move |cost, upstream| {
        let [to_x, to_y] =
            with_values([&x, &y, cost, upstream].map(Some), |[x, y, cost, upstream]| {
                Ok(T::engine().pairwise_gradients(
                    Points { x, y, dim, metric },
                    shape,
                    cost,
                    upstream,
                ))
            })?;
        Ok([Some(shaped_like(to_x, &x)?), Some(shaped_like(to_y, &y)?), None])
    })
}
