//! A batch of problems held in tensors.

use candle_core::{DType, Tensor, WithDType};

use super::host::{prepare, with_values};
use super::masks::Mask;
use crate::{Error, Metric, Real, Result, slices};

#[derive(Clone, Debug)]
pub(super) enum Cost {
    Matrix(Tensor),
    Points { x: Tensor, y: Tensor, metric: Metric },
}

/// A batch of transport problems of one shape.
///
/// The leading axes of its tensors are the batch, written `...` here; there may be none. Half types
/// are widened to `f32`, and weights take the type of the costs. All must be on one device, where
/// the problem is then solved.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(super) cost: Cost,
    /// `[..., n, m]`
    pub(super) dims: Vec<usize>,
    /// `None` for uniform ones, which on a GPU would cost two launches before being replaced.
    weights: Option<[Tensor; 2]>,
    pub(super) masks: Option<[Mask; 2]>,
    pub(super) warm_start: Option<Tensor>,
    pub(super) weight_rounding: f64,
}

pub(super) fn mismatch(input: &'static str, tensor: &Tensor, expected: impl Into<String>) -> Error {
    Error::ShapeMismatch { input, found: tensor.dims().to_vec(), expected: expected.into() }
}

/// Checks two clouds, and returns them ready for the solver with the shape of their costs.
pub(super) fn clouds(x: &Tensor, y: &Tensor) -> Result<([Tensor; 2], Vec<usize>)> {
    let &[ref batch @ .., n @ (1..), dim @ (1..)] = x.dims() else {
        return Err(mismatch("x", x, "[..., n, dim] with n and dim above 0"));
    };
    let m = match y.dims() {
        &[ref others @ .., m @ (1..), width] if others == batch && width == dim => m,
        _ => {
            return Err(mismatch(
                "y",
                y,
                format!("{batch:?} followed by [m, {dim}] with m above 0"),
            ));
        }
    };
    Ok(([prepare("x", x, x)?, prepare("y", y, x)?], [batch, &[n, m]].concat()))
}

/// `[..., n, m]` as `[batch, n, m]`.
pub(super) fn flat(dims: &[usize]) -> [usize; 3] {
    let (batch, matrix) = dims.split_at(dims.len() - 2);
    [batch.iter().product(), matrix[0], matrix[1]]
}

impl Problem {
    /// Cost matrices `[..., n, m]` with uniform weights. A cost of `+inf` forbids a pair.
    pub fn new(cost: &Tensor) -> Result<Self> {
        if !matches!(cost.dims(), [.., (1..), (1..)]) {
            return Err(mismatch("cost", cost, "[..., n, m] with n and m above 0"));
        }
        Ok(Self::uniform(cost.dims().to_vec(), Cost::Matrix(prepare("cost", cost, cost)?)))
    }

    /// Point clouds `[..., n, dim]` and `[..., m, dim]` with uniform weights. On the CPU they are
    /// solved, and differentiated, in memory linear in their size; a GPU holds their matrix.
    pub fn between(x: &Tensor, y: &Tensor, metric: Metric) -> Result<Self> {
        let ([x, y], dims) = clouds(x, y)?;
        Ok(Self::uniform(dims, Cost::Points { x, y, metric }))
    }

    fn uniform(dims: Vec<usize>, cost: Cost) -> Self {
        Self { cost, dims, weights: None, masks: None, warm_start: None, weight_rounding: 0.0 }
    }

    /// Sets the weights: `a` is `[..., n]` or `[n]`, and `b` is `[..., m]` or `[m]`. Zero leaves a
    /// point out, but its costs must still be valid: see [`Self::masks`].
    ///
    /// With two exact marginals the totals must agree up to rounding; `b` is then rescaled to `a`'s.
    pub fn weights(mut self, a: &Tensor, b: &Tensor) -> Result<Self> {
        self.weights = Some([self.per_point("a", a, 0)?, self.per_point("b", b, 1)?]);
        let half = |weights: &Tensor| weights.dtype().size_in_bytes() == 2;
        self.weight_rounding = if half(a) || half(b) { 1.0 / 64.0 } else { 0.0 };
        Ok(self)
    }

    /// Marks the padding of a batch: `row_mask` is `[..., n]` or `[n]`, and `column_mask` is
    /// `[..., m]` or `[m]`. They hold 1 for a point and 0 for padding, in any type.
    ///
    /// The costs, coordinates and weights of the padding are ignored, and may be NaN. Its entries of
    /// the plan and of every gradient are zero. Without [`Self::weights`], each problem's points
    /// have equal weights that sum to 1. A problem that is all padding has a zero plan and loss.
    pub fn masks(mut self, row_mask: &Tensor, column_mask: &Tensor) -> Result<Self> {
        let read_mask = |input, mask, side| {
            Mask::new(input, &self.broadcast_to_side(input, mask, side)?, self.first().device())
        };
        self.masks =
            Some([read_mask("row_mask", row_mask, 0)?, read_mask("column_mask", column_mask, 1)?]);
        Ok(self)
    }

    /// This problem with zeros for the padding of its coordinates and its warm start.
    pub(super) fn zero_padding(&self) -> Result<Self> {
        let mut problem = self.clone();
        let Some([row_mask, column_mask]) = &self.masks else { return Ok(problem) };
        if let Cost::Points { x, y, .. } = &mut problem.cost {
            (*x, *y) = (row_mask.zero_padding(x)?, column_mask.zero_padding(y)?);
        }
        if let Some(potentials) = &mut problem.warm_start {
            *potentials = column_mask.zero_padding(potentials)?;
        }
        Ok(problem)
    }

    /// Starts from the column potentials `g` of a similar problem. A start that does not help is
    /// dropped for a cold one.
    pub fn warm_start(mut self, g: &Tensor) -> Result<Self> {
        self.warm_start = Some(self.per_point("warm_start", &g.detach(), 1)?);
        Ok(self)
    }

    /// A tensor with a value for each row (side 0) or column (side 1) of each problem.
    fn per_point(&self, input: &'static str, values: &Tensor, side: usize) -> Result<Tensor> {
        prepare(input, &self.broadcast_to_side(input, values, side)?, self.first())
    }

    fn broadcast_to_side(
        &self,
        input: &'static str,
        values: &Tensor,
        side: usize,
    ) -> Result<Tensor> {
        let dims = &self.side_dims(side)[..];
        if values.dims() == dims {
            Ok(values.clone())
        } else if values.dims() == &dims[dims.len() - 1..] {
            Ok(values.broadcast_as(dims)?)
        } else {
            Err(mismatch(input, values, format!("{dims:?}")))
        }
    }

    /// `[..., n]` for side 0, and `[..., m]` for side 1.
    fn side_dims(&self, side: usize) -> Vec<usize> {
        let (batch, matrix) = self.dims.split_at(self.dims.len() - 2);
        [batch, &matrix[side..=side]].concat()
    }

    /// The costs or `x`, whose type and device all other tensors have.
    pub(super) fn first(&self) -> &Tensor {
        let (Cost::Matrix(first) | Cost::Points { x: first, .. }) = &self.cost;
        first
    }

    /// `a` and `b`, with zeros for the padding.
    pub(super) fn both_weights(&self) -> Result<[Tensor; 2]> {
        let dtype = self.first().dtype();
        match (&self.weights, &self.masks) {
            (Some(weights), None) => return Ok(weights.clone()),
            (Some([a, b]), Some([rows, columns])) => {
                return Ok([rows.zero_padding(a)?, columns.zero_padding(b)?]);
            }
            (None, Some([rows, columns])) => {
                return Ok([
                    rows.compute_uniform_weights(dtype)?,
                    columns.compute_uniform_weights(dtype)?,
                ]);
            }
            (None, None) => {}
        }
        let (shape, device) = (flat(&self.dims), self.first().device());
        let uniform = |side: usize| {
            let (share, count) = (1.0 / shape[1 + side] as f64, shape[0] * shape[1 + side]);
            // A GPU cannot fill an empty tensor.
            let values = match dtype {
                DType::F64 => Tensor::full(share, count.max(1), device),
                _ => Tensor::full(share as f32, count.max(1), device),
            };
            values?.narrow(0, 0, count)?.reshape(self.side_dims(side))
        };
        Ok([uniform(0)?, uniform(1)?])
    }

    /// The problem of moving one of the two clouds onto itself.
    pub(super) fn mirrored(&self, side: usize) -> Result<Self> {
        let Cost::Points { x, y, metric } = &self.cost else {
            let expected = "point clouds, from `Problem::between`";
            return Err(Error::Unsupported {
                input: "problem",
                found: "a cost matrix".into(),
                expected,
            });
        };
        let (cloud, weights) = ([x, y][side], &self.both_weights()?[side]);
        let masks = self.masks.as_ref().map(|masks| [masks[side].clone(), masks[side].clone()]);
        Ok(Self { masks, ..Self::between(cloud, cloud, *metric)?.weights(weights, weights)? })
    }

    /// Calls `job` with this problem and its weights as slices, and the values of one more tensor.
    pub(super) fn with_slices<T: Real + WithDType, R>(
        &self,
        [a, b]: &[Tensor; 2],
        extra: Option<&Tensor>,
        job: impl FnOnce(&slices::Problem<T>, &[T]) -> Result<R>,
    ) -> Result<R> {
        let (first, second) = match &self.cost {
            Cost::Matrix(cost) => (cost, None),
            Cost::Points { x, y, .. } => (x, Some(y)),
        };
        with_values(
            [Some(first), second, Some(a), Some(b), self.warm_start.as_ref(), extra],
            |[x, y, a, b, warm, extra]| {
                let (shape, dim) = (flat(&self.dims), first.dims()[first.rank() - 1]);
                let mut problem = match self.cost {
                    Cost::Matrix(_) => slices::Problem::new(x, shape)?,
                    Cost::Points { metric, .. } => {
                        slices::Problem::between(slices::Points { x, y, dim, metric }, shape)?
                    }
                };
                if self.warm_start.is_some() {
                    problem = problem.warm_start(warm)?;
                }
                problem.weight_rounding = self.weight_rounding;
                problem.masks = self.masks.as_ref().map(|[a, b]| [&a.flags[..], &b.flags[..]]);
                job(&problem.weights(a, b)?, extra)
            },
        )
    }
}
