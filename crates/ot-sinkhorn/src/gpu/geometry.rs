//! How a problem is spread over lanes and blocks. That depends on its shape alone, so its result
//! does not depend on the rest of its batch.

use candle_core::DType;

use super::layout::{COLUMN_VECTORS, PROGRESS_SIZE, Params, ROW_VECTORS, SCRATCH_SIZE};
use super::source::{Dialect, Program};
use crate::{Error, Result};

/// Reports hold indices in the working type, and the kernels index a matrix with 32 bits.
const MAX_AXIS: usize = 1 << 23;
const MAX_PAIRS: usize = 1 << 31;
/// The entries that a lane should have before more lanes are worth their barriers.
const LANE_ENTRIES: usize = 8;
/// The lanes whose loads from global memory fill a sector of 32 bytes.
const SECTOR_LANES: usize = 8;
/// The most tiles of a problem: one block must add up their columns.
const MAX_TILES: usize = 128;

/// The ways to solve a problem, from the smallest problems to the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Path {
    /// One block and one launch, with the matrix and the vectors in shared memory.
    Resident,
    /// The same, with the matrix in global memory.
    Streamed,
    /// Two launches for each pass, one of them with a block for each tile of rows.
    Tiled,
}

/// What a launch may use. Numbers of lanes are powers of two.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The lanes that can exchange values.
    pub warp: usize,
    /// The most lanes of a block.
    pub lanes: usize,
    pub shared_bytes: usize,
    /// The most entries that one block streams, and the least of a tile.
    pub block_entries: usize,
    pub tile_entries: usize,
    /// The first path to consider.
    pub path: Path,
}

impl Limits {
    /// What every NVIDIA GPU, or every Apple one, has. The lanes leave each enough registers.
    pub fn of(dialect: Dialect, dtype: DType) -> Self {
        let (lanes, shared_bytes) = match (dialect, dtype) {
            (Dialect::Cuda, DType::F64) => (256, 48 << 10),
            (Dialect::Cuda, _) => (512, 48 << 10),
            (Dialect::Metal, _) => (256, 32 << 10),
        };
        let (block_entries, tile_entries) = (1 << 18, 1 << 15);
        Self { warp: 32, lanes, shared_bytes, block_entries, tile_entries, path: Path::Resident }
    }

    /// The parameters of a block of `lanes`, whose teams share `rows` of `length` values.
    pub(super) fn block(
        &self,
        lanes: usize,
        [rows, length]: [usize; 2],
        least_team: usize,
    ) -> Params {
        let team = (lanes / rows.next_power_of_two()).max(least_team);
        Params {
            warp_bits: bits(self.warp),
            lane_bits: bits(lanes),
            team_bits: bits(team.min(length.next_power_of_two()).min(self.warp)),
            ..Params::default()
        }
    }

    /// The same for rows in global memory.
    pub(super) fn streaming_block(&self, lanes: usize, shape: [usize; 2]) -> Params {
        self.block(lanes, shape, SECTOR_LANES)
    }
}

pub fn bits(power_of_two: usize) -> usize {
    power_of_two.ilog2() as usize
}

/// Checks that the kernels can index matrices of `shape`, and points of `dim` coordinates. Returns
/// the entries of the batch.
pub fn checked_entries(input: &'static str, shape: [usize; 3], dim: usize) -> Result<usize> {
    let [_, n, m] = shape;
    if n.max(m).max(dim) > MAX_AXIS || n * m > MAX_PAIRS {
        return Err(Error::Unsupported {
            input,
            found: format!("part of a problem of {n} by {m} points"),
            expected: "on a GPU at most 2^31 pairs, and 2^23 points or coordinates",
        });
    }
    crate::cpu::entries(shape)
}

/// How the solver is launched.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub program: Program,
    /// With the shape, and its division.
    pub params: Params,
    /// The values in a block's shared memory.
    pub shared: usize,
}

impl Geometry {
    pub fn new(limits: &Limits, dtype: DType, shape: [usize; 3]) -> Self {
        let fits = |geometry: &Self| geometry.shared * dtype.size_in_bytes() <= limits.shared_bytes;
        [Path::Resident, Path::Streamed]
            .into_iter()
            .filter(|&path| path >= limits.path && shape[1] * shape[2] <= limits.block_entries)
            .map(|path| Self::on(path, limits, shape))
            .find(fits)
            .unwrap_or_else(|| Self::on(Path::Tiled, limits, shape))
    }

    fn on(path: Path, limits: &Limits, [batch, n, m]: [usize; 3]) -> Self {
        let lanes = (n * m / LANE_ENTRIES).next_power_of_two().clamp(limits.warp, limits.lanes);
        let tile_rows = match path {
            Path::Tiled => limits.tile_entries.div_ceil(m).max(n.div_ceil(MAX_TILES)).min(n),
            _ => n,
        };
        let block = match path {
            Path::Resident => limits.block(lanes, [n, m], 1),
            _ => limits.streaming_block(lanes, [tile_rows, m]),
        };
        let (tiles, team) = (n.div_ceil(tile_rows), 1 << block.team_bits);
        let width = m.next_power_of_two().clamp(limits.warp, lanes);
        let parts = tiles * (lanes / width);
        let vectors = ROW_VECTORS * n + (COLUMN_VECTORS + parts) * m;
        // With rows an odd number of teams apart, a warp's teams read different banks.
        let padded = (m.div_ceil(team) | 1) * team;
        let (program, stride, shared, work_size) = match path {
            Path::Resident => (Program::Resident, padded, vectors + n * padded, 0),
            Path::Streamed => (Program::Streamed, m, vectors, 0),
            Path::Tiled => (Program::Tiled, m, 0, PROGRESS_SIZE + vectors),
        };
        let width_bits = bits(width);
        let params =
            Params { batch, n, m, width_bits, tiles, tile_rows, parts, stride, work_size, ..block };
        Self { program, params, shared: SCRATCH_SIZE + shared }
    }
}
