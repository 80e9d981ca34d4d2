//! Costs between two point clouds, a few rows at a time, and their gradients.

use std::borrow::Cow;
use std::ops::Range;

use super::simd;
use super::solve::require_finite;
use super::threads::{Rows, for_tiles};
use crate::real::Float;
use crate::slices::Points;
use crate::{Metric, Result};

/// One problem's points, arranged for the kernels.
pub struct Clouds<'a, T: Float> {
    points: Points<'a, T>,
    /// The points between which squared distances are taken, with `dim` coordinates each.
    x: Cow<'a, [T]>,
    y: Cow<'a, [T]>,
    dim: usize,
    /// `y` as [`simd::distances`] reads it.
    panels: Vec<T>,
}

fn norm<T: Float>(point: &[T]) -> f64 {
    point.iter().map(|value| value.wide().powi(2)).sum::<f64>().sqrt()
}

/// Puts points on the sphere where squared distance is `1 - cos`. A zero vector goes on an extra
/// axis of its own cloud (`axis` is 0 or 1), at right angles to all others.
fn on_sphere<T: Float>(points: &[T], dim: usize, axis: usize) -> Vec<T> {
    let radius = std::f64::consts::FRAC_1_SQRT_2;
    let mut out = vec![T::zero(); points.len() / dim * (dim + 2)];
    for (point, out) in points.chunks_exact(dim).zip(out.chunks_exact_mut(dim + 2)) {
        match norm(point) {
            0.0 => out[dim + axis] = T::of(radius),
            norm => out
                .iter_mut()
                .zip(point)
                .for_each(|(out, x)| *out = T::of(x.wide() * (radius / norm))),
        }
    }
    out
}

impl<'a, T: Float> Clouds<'a, T> {
    pub fn new(points: Points<'a, T>) -> Self {
        let (x, y, dim): (Cow<[T]>, Cow<[T]>, _) = match points.metric {
            Metric::Cosine => {
                let sphere = |cloud, axis| on_sphere(cloud, points.dim, axis).into();
                (sphere(points.x, 0), sphere(points.y, 1), points.dim + 2)
            }
            _ => (points.x.into(), points.y.into(), points.dim),
        };
        let mut panels = vec![T::zero(); y.len().next_multiple_of(dim * T::LANES)];
        for (group, panel) in y.chunks(dim * T::LANES).zip(panels.chunks_exact_mut(dim * T::LANES))
        {
            for (lane, point) in group.chunks_exact(dim).enumerate() {
                let slots = panel.chunks_exact_mut(T::LANES).zip(point);
                slots.for_each(|(slot, &value)| slot[lane % T::LANES] = value);
            }
        }
        Self { points, x, y, dim, panels }
    }

    /// Checks the coordinates of problem `problem`.
    pub fn check(&self, problem: usize) -> Result<()> {
        require_finite(self.points.x, problem, "x")?;
        require_finite(self.points.y, problem, "y")
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.x.len() / self.dim, self.y.len() / self.dim)
    }

    /// Writes some rows of the cost matrix.
    pub fn write_rows(&self, rows: Range<usize>, out: &mut [T]) {
        let x = &self.x[rows.start * self.dim..rows.end * self.dim];
        simd::distances(x, &self.panels, self.dim, self.points.metric == Metric::Euclidean, out);
    }

    /// Writes the whole cost matrix.
    pub fn write_matrix(&self, out: &mut [T]) {
        let (n, m) = self.shape();
        for_tiles::<T, _, ()>((n, m), Rows(out, m), &mut [], |rows, out, _, _| {
            self.write_rows(rows, out.0)
        });
    }
}

/// Carries a gradient from the cost matrix to the points.
///
/// With `H` the gradient to half the squared distances, point `x[i]` gets `Σ H[i, j] (x[i] - y[j])`:
/// one matrix product for each cloud. The clouds are centred against cancellation, and given a last
/// coordinate of 1 so that the products also yield the sums of `H`.
pub struct Pullback<'a, T: Float> {
    clouds: &'a Clouds<'a, T>,
    x: Vec<T>,
    y: Vec<T>,
    width: usize,
}

impl<'a, T: Float> Pullback<'a, T> {
    /// `row_mask` marks the padding of `x` with 0, which is excluded from the centre.
    pub fn new(clouds: &'a Clouds<'a, T>, row_mask: Option<&[u8]>) -> Self {
        let (dim, is_point) = (clouds.dim, |&i: &usize| row_mask.is_none_or(|mask| mask[i] != 0));
        let points = (0..clouds.shape().0).filter(is_point);
        let (share, mut centre) =
            (T::of(1.0 / points.clone().count() as f64), vec![T::zero(); dim]);
        for point in points.map(|i| &clouds.x[i * dim..][..dim]) {
            centre.iter_mut().zip(point).for_each(|(sum, &value)| *sum += value * share);
        }
        let extend = |cloud: &[T]| {
            let mut out = Vec::with_capacity(cloud.len() / dim * (dim + 1));
            for point in cloud.chunks_exact(dim) {
                out.extend(point.iter().zip(&centre).map(|(&value, &centre)| value - centre));
                out.push(T::one());
            }
            out
        };
        Self { clouds, x: extend(&clouds.x), y: extend(&clouds.y), width: dim + 1 }
    }

    /// Zeros for the products to be added to: those of `x`, and those of `y`.
    pub fn sums(&self) -> [Vec<T>; 2] {
        [&self.x, &self.y].map(|cloud| vec![T::zero(); cloud.len()])
    }

    /// Takes the gradient to some rows of the cost, which it overwrites, and adds their share of the
    /// products: to `x_sums` for those rows and to `y_sums` for all columns.
    pub fn add_rows(
        &self,
        rows: Range<usize>,
        gradient: &mut [T],
        cost: &[T],
        x_sums: &mut [T],
        y_sums: &mut [T],
    ) {
        if self.clouds.points.metric == Metric::Euclidean {
            for (value, &distance) in gradient.iter_mut().zip(cost) {
                *value = if distance > T::zero() { *value / distance } else { T::zero() };
            }
        } else {
            gradient.iter_mut().for_each(|value| *value += *value);
        }
        let x = &self.x[rows.start * self.width..rows.end * self.width];
        let m = self.clouds.shape().1;
        add_product(x_sums, gradient, [m, 1], &self.y, self.width);
        add_product(y_sums, gradient, [1, m], x, self.width);
    }

    /// Turns the products into the gradients to `x` and to `y`.
    pub fn finish(&self, sums: [&[T]; 2], out: [&mut [T]; 2]) {
        let Points { x, y, dim, metric } = self.clouds.points;
        for (((sums, out), centred), given) in
            sums.into_iter().zip(out).zip([&self.x, &self.y]).zip([x, y])
        {
            let inputs = sums.chunks_exact(self.width).zip(centred.chunks_exact(self.width));
            for ((out, given), (sums, point)) in
                out.chunks_exact_mut(dim).zip(given.chunks_exact(dim)).zip(inputs)
            {
                let total = sums[self.width - 1];
                for ((out, &sum), &coordinate) in out.iter_mut().zip(sums).zip(point) {
                    *out = total * coordinate - sum;
                }
                if metric == Metric::Cosine {
                    off_sphere(given, out);
                }
            }
        }
    }
}

/// The chain rule through [`on_sphere`].
fn off_sphere<T: Float>(point: &[T], gradient: &mut [T]) {
    let norm = norm(point);
    let inverse = if norm > 0.0 { norm.recip() } else { 0.0 };
    let radial =
        point.iter().zip(&*gradient).map(|(x, g)| x.wide() * g.wide()).sum::<f64>() * inverse;
    for (gradient, x) in gradient.iter_mut().zip(point) {
        let tangent = gradient.wide() - radial * x.wide() * inverse;
        *gradient = T::of(tangent * inverse * std::f64::consts::FRAC_1_SQRT_2);
    }
}

/// `out += left · right`, where `out` and `right` have rows of `width`, and `strides` are the steps
/// between the rows and between the columns of `left`.
fn add_product<T: Float>(
    out: &mut [T],
    left: &[T],
    strides: [usize; 2],
    right: &[T],
    width: usize,
) {
    let (rows, depth) = (out.len() / width, right.len() / width);
    let left = &left[..=(rows - 1) * strides[0] + (depth - 1) * strides[1]];
    let [row_step, column_step] = strides.map(|stride| stride as isize);
    // SAFETY: `rows` and `depth` come from the lengths of `out` and `right`, the slicing above
    // proves that `left` holds its last entry, and `out` is borrowed exclusively.
    unsafe {
        gemm::gemm(
            rows,
            width,
            depth,
            out.as_mut_ptr(),
            1,
            width as isize,
            true,
            left.as_ptr(),
            column_step,
            row_step,
            right.as_ptr(),
            1,
            width as isize,
            T::one(),
            T::one(),
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}
