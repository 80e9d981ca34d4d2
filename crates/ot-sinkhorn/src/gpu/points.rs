//! Costs between point clouds on a GPU, and their gradients.

use candle_core::{Storage, Tensor};

use super::geometry::{bits, checked_entries};
use super::launch::{Gpu, Kernel, records, split};
use super::layout::{DEPTH, Params, RECORD_SIZE, SCRATCH_SIZE, Status};
use super::source::Program;
use crate::{Error, Metric, Result};

/// The most lanes of a block here: enough for a square of 16 by 16 costs.
const LANES: usize = 256;
/// The points that each team of lanes inspects in turn.
const TEAM_POINTS: usize = 2;

/// A batch of pairs of checked clouds.
pub struct Clouds {
    gpu: Gpu,
    points: [Tensor; 2],
    /// What each point is multiplied by.
    scales: Tensor,
    params: Params,
}

/// The shape `[batch, n, m]` and the width of clouds, with the division of their inspection.
fn params(gpu: &Gpu, [batch, n, m]: [usize; 3], dim: usize, metric: Metric) -> Params {
    let lanes = gpu.limits.lanes.min(LANES);
    let block = gpu.limits.streaming_block(lanes, [1, dim]);
    let tile_rows = (lanes >> block.team_bits) * TEAM_POINTS;
    let (tiles, metric) = ((n + m).div_ceil(tile_rows), metric as usize);
    Params { batch, n, m, dim, metric, tiles, tile_rows, ..block }
}

fn kernel(entry: &'static str, params: Params, blocks: usize, shared: usize) -> Kernel {
    let (blocks, shared) = (params.batch * blocks, SCRATCH_SIZE + shared);
    Kernel { program: Program::Points, entry, blocks, shared, params }
}

/// Queues the inspection of two clouds. Returns their scales, and the reports for [`check`].
fn inspect(gpu: &Gpu, params: Params, [x, y]: [&Tensor; 2]) -> Result<(Tensor, Storage)> {
    let (kernel, count) = (kernel("inspect", params, params.tiles, 0), params.n + params.m);
    let mut scales = gpu.allocate(params.batch * count)?;
    let mut reports = gpu.allocate(kernel.blocks * RECORD_SIZE)?;
    let outputs = [Some(&mut scales), Some(&mut reports), None, None];
    gpu.run(&kernel, [Some(x), Some(y), None, None, None], outputs)?;
    Ok((Tensor::from((scales, (params.batch, count))), reports))
}

/// Names the first value of the inspected `inputs` that is not finite.
fn check(params: &Params, reports: &Storage, inputs: [&'static str; 2]) -> Result<()> {
    let mut records = records(reports, params.batch * params.tiles)?.into_iter().enumerate();
    let Some((block, (_, [point, axis, value]))) = records.find(|(_, r)| r.0 != Status::Done)
    else {
        return Ok(());
    };
    let (input, point) = match point as usize {
        point if point < params.n => (inputs[0], point),
        point => (inputs[1], point - params.n),
    };
    let (problem, index) = (block / params.tiles, point * params.dim + axis as usize);
    Err(Error::NotFinite { problem, input, index, value })
}

/// Checks that a contiguous matrix of `shape` is finite.
pub fn require_finite(
    gpu: &Gpu,
    input: &'static str,
    matrix: &Tensor,
    [n, m]: [usize; 2],
) -> Result<()> {
    checked_entries(input, [1, n, m], 0)?;
    let params = params(gpu, [1, n, 0], m, Metric::Euclidean);
    check(&params, &inspect(gpu, params, [matrix; 2])?.1, [input; 2])
}

impl Clouds {
    /// Checks contiguous clouds, and returns them with their costs, which have `shape`.
    pub fn new(
        gpu: Gpu,
        [x, y]: [&Tensor; 2],
        metric: Metric,
        shape @ [_, n, m]: [usize; 3],
    ) -> Result<(Self, Storage)> {
        let dim = x.dims()[x.rank() - 1];
        let mut cost = gpu.allocate(checked_entries("x", shape, dim)?)?;
        let params = params(&gpu, shape, dim, metric);
        let (scales, reports) = inspect(&gpu, params, [x, y])?;

        let width_bits = params.lane_bits / 2;
        let (edge, lane_bits) = (1 << width_bits, 2 * width_bits);
        let tiles = n.div_ceil(edge) * m.div_ceil(edge);
        let squares = Params { lane_bits, width_bits, tiles, ..params };
        gpu.run(
            &kernel("distances", squares, tiles, 2 * edge * (DEPTH + 1)),
            [Some(x), Some(y), Some(&scales), None, None],
            [Some(&mut cost), None, None, None],
        )?;
        check(&params, &reports, ["x", "y"])?;
        Ok((Self { gpu, points: [x.clone(), y.clone()], scales, params }, cost))
    }

    /// The gradients to both clouds, given their contiguous costs and the gradient to those.
    pub fn pull_back(&self, cost: &Tensor, upstream: &Tensor) -> Result<[Tensor; 2]> {
        let (Params { n, m, dim, lane_bits, .. }, [x, y]) = (self.params, &self.points);
        let width_bits = bits(dim.next_power_of_two()).min(lane_bits);
        let mut all = self.gpu.allocate(x.elem_count() + y.elem_count())?;
        self.gpu.run(
            &kernel("pull_back", Params { width_bits, ..self.params }, n + m, 2 << lane_bits),
            [x, y, &self.scales, cost, upstream].map(Some),
            [Some(&mut all), None, None, None],
        )?;
        split(all, [x, y])
    }
}
