//! The rows, or the columns, of one problem: their weights and what the iteration knows of them.

use crate::real::Float;
use crate::{Error, Result};

/// `value`, but at least `floor`. Unlike `max`, this is one vector instruction.
#[inline(always)]
pub fn at_least<T: Float>(value: T, floor: T) -> T {
    if value > floor { value } else { floor }
}

/// Checks one side's weights and returns their sum, which must be positive.
pub fn total_weight<T: Float>(weights: &[T], problem: usize, side: &'static str) -> Result<f64> {
    let total = sum_weights(weights, problem, side)?;
    if total > 0.0 { Ok(total) } else { Err(Error::ZeroMass { problem, side }) }
}

/// Checks one side's weights and returns their sum, which may be zero.
pub fn sum_weights<T: Float>(weights: &[T], problem: usize, side: &'static str) -> Result<f64> {
    let mut total = 0.0;
    for (index, weight) in weights.iter().map(|weight| weight.wide()).enumerate() {
        if !(0.0..f64::INFINITY).contains(&weight) {
            return Err(Error::InvalidWeight { problem, side, index, value: weight });
        }
        total += weight;
    }
    Ok(total)
}

/// The iteration runs on a plan of mass 1, and `log_mass` recovers the true one. Relaxed marginals
/// then stay in range however much mass they shed, and their slowest mode, a shift of all
/// potentials, is solved in closed form.
pub struct Side<T> {
    /// The weight of the marginal's penalty: infinite if it is exact.
    pub rho: f64,
    /// The sum of the given weights.
    pub total: f64,
    /// The logarithm of what `mass` was divided by.
    pub log_mass: f64,
    /// The four vectors of [`Parts`], in one allocation.
    values: Vec<T>,
}

/// The vectors of a [`Side`]. Those of the columns are padded with zeros.
pub struct Parts<V> {
    /// The floored `mass` when the kernel was built; zero for a point that nothing can reach.
    pub reference: V,
    /// The share of the plan that each point should have.
    pub mass: V,
    /// The kernel times the other side's scaling.
    pub sums: V,
    /// `u` or `v`.
    pub scaling: V,
}

/// The scaling that gives a point its mass, floored.
#[inline(always)]
pub fn scaling_for<T: Float>(reference: T, mass: T, sum: T) -> T {
    target(reference, mass) / at_least(sum, T::TINY)
}

/// The mass that the iteration gives a point.
#[inline(always)]
pub fn target<T: Float>(reference: T, mass: T) -> T {
    if reference > T::zero() { at_least(mass, T::MASS_FLOOR) } else { T::zero() }
}

impl<T: Float> Side<T> {
    /// A side whose vectors have `len` entries, for `weights` that sum to `total`.
    pub fn new(weights: &[T], total: f64, rho: f64, len: usize) -> Self {
        let mut side = Self { rho, total, log_mass: total.ln(), values: vec![T::zero(); 4 * len] };
        let (Parts { reference, mass, scaling, .. }, share) = (side.parts_mut(), total.recip());
        for ((mass, reference), weight) in mass.iter_mut().zip(&mut *reference).zip(weights) {
            *mass = T::of(weight.wide() * share);
            *reference = at_least(*mass, T::MASS_FLOOR);
        }
        scaling.copy_from_slice(reference);
        side
    }

    pub fn parts(&self) -> Parts<&[T]> {
        let (front, back) = self.values.split_at(self.values.len() / 2);
        let ((reference, mass), (sums, scaling)) =
            (front.split_at(front.len() / 2), back.split_at(back.len() / 2));
        Parts { reference, mass, sums, scaling }
    }

    pub fn parts_mut(&mut self) -> Parts<&mut [T]> {
        let len = self.values.len() / 4;
        let (front, back) = self.values.split_at_mut(2 * len);
        let ((reference, mass), (sums, scaling)) =
            (front.split_at_mut(len), back.split_at_mut(len));
        Parts { reference, mass, sums, scaling }
    }

    pub fn is_exact(&self) -> bool {
        self.rho == f64::INFINITY
    }

    /// The exponent of this side's update: 1 if it is exact, 0 if it is free.
    pub fn tau(&self, epsilon: f64) -> f64 {
        if self.is_exact() { 1.0 } else { self.rho / (self.rho + epsilon) }
    }

    /// Leaves out the points that have only forbidden pairs. Returns one that cannot do without.
    pub fn exclude(&mut self, weights: &[T], reachable: &[bool]) -> Option<usize> {
        let weighted = |&i: &usize| weights[i] > T::zero();
        let must_move =
            self.is_exact() || !(0..weights.len()).filter(weighted).any(|i| reachable[i]);
        let Parts { reference, mass, scaling, .. } = self.parts_mut();
        let stranded = || (0..weights.len()).filter(|&i| !reachable[i]);
        for i in stranded() {
            (reference[i], mass[i], scaling[i]) = (T::zero(), T::zero(), T::zero());
        }
        stranded().find(weighted).filter(|_| must_move)
    }

    /// For a relaxed marginal, sets `mass` to its optimum for the present `sums`.
    pub fn relax(&mut self, weights: &[T], offset: impl Fn(usize) -> f64, epsilon: f64) {
        if self.is_exact() {
            return;
        }
        let softness = self.rho + epsilon;
        let Parts { reference, mass, sums, .. } = self.parts_mut();
        let log_mass = |(i, weight): (usize, &T)| {
            let soft_minimum = offset(i) - epsilon * at_least(sums[i], T::TINY).wide().ln();
            if reference[i] > T::zero() {
                weight.wide().ln() - soft_minimum / softness
            } else {
                f64::NEG_INFINITY
            }
        };
        let mut values: Vec<f64> = weights.iter().enumerate().map(log_mass).collect();
        let log_total = softmax(&mut values);
        mass.iter_mut().zip(values).for_each(|(mass, value)| *mass = T::of(value));
        self.log_mass = log_total;
    }

    /// One half of a Sinkhorn iteration: the scaling that gives each point its mass.
    pub fn rescale(&mut self) {
        let Parts { reference, mass, sums, scaling } = self.parts_mut();
        for (((scaling, &reference), &mass), &sum) in
            scaling.iter_mut().zip(&*reference).zip(&*mass).zip(&*sums)
        {
            *scaling = scaling_for(reference, mass, sum);
        }
    }

    /// The scaling without the floor on the masses, times `factor`.
    pub fn true_scaling(&self, factor: f64) -> Vec<T> {
        let Parts { mass, sums, .. } = self.parts();
        mass.iter()
            .zip(sums)
            .map(|(&mass, &sum)| mass / at_least(sum, T::TINY) * T::of(factor))
            .collect()
    }
}

/// Replaces logarithms by shares that sum to 1, and returns the logarithm of the old sum.
pub fn softmax(values: &mut [f64]) -> f64 {
    let greatest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    values.iter_mut().for_each(|value| *value = (*value - greatest).exp());
    let total: f64 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
    greatest + total.ln()
}
