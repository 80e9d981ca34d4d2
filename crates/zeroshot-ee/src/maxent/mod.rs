//! A maximum-entropy classifier, which is multinomial logistic regression, over named features.
//!
//! ```
//! use zeroshot_ee::maxent::{Features, Trainer};
//!
//! let word = |word: &str| Features::from_iter([format!("word={word}")]);
//! let samples = [(word("raid"), "Attack"), (word("raid"), "Attack"), (word("table"), "none")];
//! let model = Trainer::default().fit(&samples)?;
//! assert_eq!(model.labels(), ["Attack", "none"]);
//! assert!(model.probabilities(&word("raid"))?[0] > 0.7);
//! assert!(model.explain(&word("raid"), "Attack")?.iter().any(|w| w.feature == "word=raid"));
//! # Ok::<(), zeroshot_ee::Error>(())
//! ```

mod train;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use type_names::math::{dot, softmax};

pub use self::train::Trainer;
use crate::{Error, Result};

/// What the classifier sees of one thing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Features {
    /// Sparse features with their values. One that training never saw counts for nothing.
    pub named: Vec<(String, f32)>,
    /// Dense features, of one length throughout. It may be empty.
    pub vector: Vec<f32>,
}

impl FromIterator<String> for Features {
    /// Features that have the value 1.
    fn from_iter<I: IntoIterator<Item = String>>(names: I) -> Self {
        Self { named: names.into_iter().map(|name| (name, 1.0)).collect(), vector: Vec::new() }
    }
}

/// One feature's part in a decision.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Weight {
    /// Its name; `bias` for the constant, and `vector` for all the dense features together.
    pub feature: String,
    /// What it adds to the label's logit: its weight times its value.
    pub weight: f32,
}

/// The labels and features that a model's weights belong to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    labels: Vec<String>,
    names: Vec<String>,
    pub width: usize,
}

impl Layout {
    /// A row for each label: the bias, the dense weights, then the sparse ones.
    pub(crate) fn shape(&self) -> [usize; 2] {
        [self.labels.len(), self.width.saturating_add(1 + self.names.len())]
    }
}

/// A fitted classifier.
#[derive(Clone, Debug, PartialEq)]
pub struct MaxEnt {
    pub(crate) layout: Layout,
    pub(crate) weights: Vec<f32>,
    columns: HashMap<String, usize>,
}

impl MaxEnt {
    /// `weights` has the layout's shape.
    pub(crate) fn new(layout: Layout, weights: Vec<f32>) -> Self {
        let columns = layout.names.iter().cloned().zip(1 + layout.width..).collect();
        Self { layout, weights, columns }
    }

    /// The labels that it was trained on, in alphabetical order.
    pub fn labels(&self) -> &[String] {
        &self.layout.labels
    }

    /// The probability of each of [`Self::labels`].
    pub fn probabilities(&self, features: &Features) -> Result<Vec<f32>> {
        let known: Vec<_> = self.known(features)?.collect();
        let logit = |row: &[f32]| {
            let sparse: f32 = known.iter().map(|&(_, column, value)| row[column] * value).sum();
            row[0] + dot(&row[1..=self.layout.width], &features.vector) + sparse
        };
        let mut logits: Vec<f32> = self.rows().map(logit).collect();
        softmax(&mut logits);
        Ok(logits)
    }

    /// The terms that sum to the logit of `label`, the largest in size first.
    pub fn explain(&self, features: &Features, label: &str) -> Result<Vec<Weight>> {
        let row = self.rows().zip(self.labels()).find(|(_, name)| *name == label);
        let (row, _) = row.ok_or_else(|| Error::setting("label", "one that was trained", label))?;
        let sparse = self.known(features)?.map(|(name, column, value)| (name, row[column] * value));
        let dense = (self.layout.width > 0)
            .then(|| ("vector", dot(&row[1..=self.layout.width], &features.vector)));
        let mut weights: Vec<Weight> = (sparse.chain(dense).chain([("bias", row[0])]))
            .map(|(feature, weight)| Weight { feature: feature.to_owned(), weight })
            .collect();
        weights.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
        Ok(weights)
    }

    /// Whether it has no dense features.
    pub(crate) fn is_sparse(&self) -> bool {
        self.layout.width == 0
    }

    fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.weights.chunks_exact(self.layout.shape()[1])
    }

    /// The name, column and value of each sparse feature that has a weight.
    fn known<'a>(
        &'a self,
        features: &'a Features,
    ) -> Result<impl Iterator<Item = (&'a str, usize, f32)>> {
        if features.vector.len() != self.layout.width {
            return Err(Error::Width { found: features.vector.len(), expected: self.layout.width });
        }
        if let Some(value) = (features.named.iter().map(|(_, value)| value))
            .chain(&features.vector)
            .find(|value| !value.is_finite())
        {
            return Err(Error::setting("a feature's value", "finite", value));
        }
        let named = features.named.iter();
        Ok(named
            .filter_map(|(name, value)| Some((name.as_str(), *self.columns.get(name)?, *value))))
    }
}
