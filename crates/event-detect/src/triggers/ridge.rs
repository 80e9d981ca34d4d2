//! Ridge regression in closed form.

use nalgebra::DMatrix;
use train_kit::Product;
use type_names::math::add;

use crate::network::{to_matrix, to_values};
use crate::{Error, Result};

/// The rows and targets of a regression with several outputs.
pub struct Ridge {
    dimension: usize,
    rows: Vec<f32>,
    /// For each output, the sum of the rows weighted by their targets.
    weighted_sums: Vec<f32>,
}

impl Ridge {
    pub fn new(dimension: usize, output_count: usize) -> Self {
        Self { dimension, rows: Vec::new(), weighted_sums: vec![0.0; output_count * dimension] }
    }

    /// Adds a row with `weight`. Outputs that `targets` omits have the target 0.
    pub fn add_row(
        &mut self,
        row: &[f32],
        weight: f32,
        targets: impl IntoIterator<Item = (usize, f32)>,
    ) {
        self.rows.extend(row.iter().map(|value| value * weight.sqrt()));
        for (output, target) in targets {
            add(
                &mut self.weighted_sums[output * self.dimension..][..self.dimension],
                row,
                weight * target,
            );
        }
    }

    /// Returns the coefficients as `[outputs, dimension]` in row-major order.
    pub fn solve(self, penalty: f32) -> Result<Vec<f32>> {
        let Self { dimension, rows, weighted_sums } = self;
        if weighted_sums.iter().all(|&sum| sum == 0.0) {
            return Ok(weighted_sums);
        }
        let rows = to_matrix(rows, dimension)?;
        let gram = DMatrix::from_vec(dimension, dimension, to_values(&rows.t()?.times(&rows)?)?);
        let system = gram + DMatrix::from_diagonal_element(dimension, dimension, penalty);
        let sums = DMatrix::from_vec(dimension, weighted_sums.len() / dimension, weighted_sums);
        Ok(system.cholesky().ok_or(Error::NotFinite)?.solve(&sums).data.into())
    }
}
