//! Fitting a classifier with L-BFGS.

use std::collections::BTreeSet;

use candle_core::{Device, Tensor};
use lbfgs::Lbfgs;
use type_names::math::softmax;

use super::{Features, Layout, MaxEnt};
use crate::{Error, Result};

/// The pairs of steps and gradients that L-BFGS remembers.
const HISTORY: usize = 7;
const MAX_HALVINGS: i32 = 30;
/// Training ends once a step lowers the mean loss by less than this.
const TOLERANCE: f64 = 1e-7;

/// Minimises the summed cross-entropy plus `l2 / 2` times the squared weights, without the biases.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trainer {
    /// The strength of the penalty, above 0. It is `1 / C` in scikit-learn.
    pub l2: f64,
    /// The most steps that are taken.
    pub max_iterations: usize,
}

impl Default for Trainer {
    fn default() -> Self {
        Self { l2: 0.1, max_iterations: 200 }
    }
}

impl Trainer {
    /// Fits labelled samples. The same samples give the same model.
    pub fn fit(&self, samples: &[(Features, impl AsRef<str>)]) -> Result<MaxEnt> {
        if !(self.l2.is_finite() && self.l2 > 0.0) {
            return Err(Error::setting("l2", "finite and above 0", self.l2));
        }
        let Some((first, _)) = samples.first() else {
            return Err(Error::setting("the number of samples", "at least 1", 0));
        };
        let labels: BTreeSet<&str> = samples.iter().map(|(_, label)| label.as_ref()).collect();
        let names: BTreeSet<&str> =
            samples.iter().flat_map(|(x, _)| &x.named).map(|(name, _)| name.as_str()).collect();
        let owned = |set: BTreeSet<&str>| set.into_iter().map(str::to_owned).collect();
        let layout =
            Layout { labels: owned(labels), names: owned(names), width: first.vector.len() };
        let mut model = MaxEnt::new(layout, Vec::new());
        let best = self.minimise(&Objective::new(&model, samples, self.l2)?)?;
        model.weights = best.iter().map(|&weight| weight as f32).collect();
        Ok(model)
    }

    /// The loss is convex, so halving a step until it goes far enough down is all the search needed.
    fn minimise(&self, objective: &Objective) -> Result<Vec<f64>> {
        let mut weights = vec![0.0; objective.shape.iter().product()];
        let (mut loss, mut gradient) = objective.evaluate(&weights)?;
        let mut curvature = Lbfgs::new(weights.len(), HISTORY);
        for _ in 0..self.max_iterations {
            let mut ascent = gradient.clone();
            curvature.update_hessian(&gradient, &weights);
            curvature.apply_hessian(&mut ascent);
            let slope: f64 = ascent.iter().zip(&gradient).map(|(a, g)| a * g).sum();
            let before = loss;
            for step in (0..MAX_HALVINGS).map(|halvings| 0.5f64.powi(halvings)) {
                let trial: Vec<f64> =
                    weights.iter().zip(&ascent).map(|(w, a)| w - step * a).collect();
                let found = objective.evaluate(&trial)?;
                if found.0 <= loss - 1e-4 * step * slope {
                    (weights, (loss, gradient)) = (trial, found);
                    break;
                }
            }
            if before - loss < TOLERANCE {
                break;
            }
        }
        Ok(weights)
    }
}

struct Objective {
    shape: [usize; 2],
    l2: f64,
    /// For each sample: its label, and the columns and values of its bias and sparse features.
    sparse: Vec<(usize, Vec<(usize, f64)>)>,
    /// `[samples, width]`, unless the width is 0.
    dense: Option<Tensor>,
}

impl Objective {
    fn new(model: &MaxEnt, samples: &[(Features, impl AsRef<str>)], l2: f64) -> Result<Self> {
        let row = |(features, label): &(Features, _)| {
            let label: &str = AsRef::as_ref(label);
            let known = model.known(features)?.map(|(_, column, value)| (column, f64::from(value)));
            let label = model.labels().partition_point(|name| name.as_str() < label);
            Ok((label, known.chain([(0, 1.0)]).collect()))
        };
        let sparse = samples.iter().map(row).collect::<Result<_>>()?;
        let values = samples.iter().flat_map(|(features, _)| &features.vector).copied().collect();
        let dense = (model.layout.width > 0)
            .then(|| Tensor::from_vec(values, (samples.len(), model.layout.width), &Device::Cpu));
        let (shape, dense) = (model.layout.shape(), dense.transpose()?);
        Ok(Self { shape, l2, sparse, dense })
    }

    /// The loss and its gradient, over the number of samples so that one tolerance suits any corpus.
    fn evaluate(&self, weights: &[f64]) -> candle_core::Result<(f64, Vec<f64>)> {
        let ([labels, columns], count) = (self.shape, self.sparse.len());
        let rows = || weights.chunks_exact(columns);
        // The logits, which the loop turns into the gradients to them.
        let mut errors = match &self.dense {
            Some(x) => {
                let width = x.dim(1)?;
                let w = rows().flat_map(|row| &row[1..=width]).map(|&w| w as f32).collect();
                let w = Tensor::from_vec(w, (labels, width), &Device::Cpu)?;
                x.matmul(&w.t()?)?.flatten_all()?.to_vec1()?
            }
            None => vec![0f32; count * labels],
        };
        let mut gradient: Vec<f64> = weights.iter().map(|weight| self.l2 * weight).collect();
        gradient.iter_mut().step_by(columns).for_each(|bias| *bias = 0.0);
        let mut loss = gradient.iter().zip(weights).map(|(g, w)| g * w / 2.0).sum::<f64>();
        for ((label, features), errors) in self.sparse.iter().zip(errors.chunks_exact_mut(labels)) {
            for (logit, row) in errors.iter_mut().zip(rows()) {
                *logit += features.iter().map(|&(column, x)| row[column] * x).sum::<f64>() as f32;
            }
            let logit = errors[*label];
            loss += f64::from(softmax(errors) - logit);
            errors[*label] -= 1.0;
            for (&error, row) in errors.iter().zip(gradient.chunks_exact_mut(columns)) {
                features.iter().for_each(|&(column, x)| row[column] += f64::from(error) * x);
            }
        }
        if let Some(x) = &self.dense {
            let errors = Tensor::from_vec(errors, (count, labels), &Device::Cpu)?;
            let dense: Vec<Vec<f32>> = errors.t()?.matmul(x)?.to_vec2()?;
            for (row, dense) in gradient.chunks_exact_mut(columns).zip(dense) {
                row[1..].iter_mut().zip(dense).for_each(|(sum, part)| *sum += f64::from(part));
            }
        }
        gradient.iter_mut().for_each(|part| *part /= count as f64);
        Ok((loss / count as f64, gradient))
    }
}
