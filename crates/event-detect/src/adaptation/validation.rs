//! Cross-validated scores, and the thresholds that follow from them.

use std::fmt;
use std::ops::Add;

use event_corpus::Counts;
use serde::{Deserialize, Serialize};

use crate::report::write_score_table;
use crate::{DEFAULT_THRESHOLD, Error, Result};

/// The lowest score that is recorded.
pub const MIN_SCORE: f32 = 0.01;
/// The number of labeled mentions at which their best threshold and the default count equally.
const HALF_WEIGHT_COUNT: f32 = 50.0;
/// The normal quantile of the one-sided 90% confidence bound on a precision.
const CONFIDENCE_QUANTILE: f64 = 1.2816;

/// A detection in a held-out passage.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Prediction {
    pub score: f32,
    pub type_index: usize,
    pub is_correct: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ValidatedType {
    pub name: String,
    pub mention_count: usize,
    /// Its own threshold, which overrides the detector's.
    pub threshold: Option<f32>,
}

/// A threshold, and the cross-validated counts of all types at it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OperatingPoint {
    /// The lowest score of a detection.
    pub threshold: f32,
    /// [`Counts::scores`] gives precision, recall and F1.
    pub counts: Counts,
}

impl OperatingPoint {
    /// The Wilson lower confidence bound of the precision, from 0 to 1.
    fn bound_precision(self) -> f64 {
        let (count, correct) = (self.counts.predicted as f64, self.counts.correct as f64);
        let variance =
            correct * (count - correct) / count.max(1.0) + CONFIDENCE_QUANTILE.powi(2) / 4.0;
        let center = correct + CONFIDENCE_QUANTILE.powi(2) / 2.0;
        (center - CONFIDENCE_QUANTILE * variance.sqrt()) / (count + CONFIDENCE_QUANTILE.powi(2))
    }
}

/// The result of [`Validation::find_precision`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PrecisionSearch {
    /// The point with the most recall that reaches the target, or else the most precise one.
    pub point: OperatingPoint,
    /// Whether the labels show, with 90% confidence, that `point` reaches the target.
    pub is_reachable: bool,
}

/// A detector's results on its labeled passages, each predicted without its own labels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Validation {
    pub(crate) types: Vec<ValidatedType>,
    /// By descending score.
    pub(crate) predictions: Vec<Prediction>,
}

impl Validation {
    /// Each type's name and counts at `threshold`, or at the type's own threshold if it has one.
    pub fn count_by_type(&self, threshold: f32) -> Vec<(&str, Counts)> {
        let to_counts = |entry: &ValidatedType| Counts {
            gold: entry.mention_count as u64,
            ..Counts::default()
        };
        let mut counts =
            Vec::from_iter(self.types.iter().map(|entry| (&*entry.name, to_counts(entry))));
        for &Prediction { score, type_index, is_correct } in &self.predictions {
            if score >= self.types[type_index].threshold.unwrap_or(threshold) {
                counts[type_index].1.predicted += 1;
                counts[type_index].1.correct += u64::from(is_correct);
            }
        }
        counts
    }

    /// The counts of all types together at `threshold`.
    pub fn evaluate_threshold(&self, threshold: f32) -> OperatingPoint {
        let counts = self.count_by_type(threshold).into_iter().map(|(_, counts)| counts);
        OperatingPoint { threshold, counts: counts.fold(Counts::default(), Add::add) }
    }

    /// The precision-recall curve, by ascending threshold from 0.01 to 0.999.
    pub fn compute_curve(&self) -> Vec<OperatingPoint> {
        let thousandths = (10..900).step_by(10).chain((900..1000).step_by(3));
        thousandths.map(|thousandth| self.evaluate_threshold(thousandth as f32 / 1000.0)).collect()
    }

    /// The threshold with the best F1. The curve is smoothed, and with few labels the result stays
    /// near [`DEFAULT_THRESHOLD`], as its maximum would be noise.
    pub fn find_best_threshold(&self) -> f32 {
        const WINDOW_SIZE: usize = 15;
        let curve = self.compute_curve();
        let sum_f1 = |window: &[OperatingPoint]| {
            window.iter().map(|point| point.counts.scores().f1).sum::<f64>()
        };
        let best =
            curve.windows(WINDOW_SIZE).max_by(|left, right| sum_f1(left).total_cmp(&sum_f1(right)));
        let Some(best) =
            best.map(|window| window[WINDOW_SIZE / 2]).filter(|point| point.counts.correct > 0)
        else {
            return DEFAULT_THRESHOLD;
        };
        let weight = best.counts.gold as f32 / (best.counts.gold as f32 + HALF_WEIGHT_COUNT);
        (100.0 * (weight * best.threshold + (1.0 - weight) * DEFAULT_THRESHOLD)).round() / 100.0
    }

    /// Finds the threshold for a `precision` from 0 to 1.
    pub fn find_precision(&self, precision: f64) -> Result<PrecisionSearch> {
        (0.0..=1.0).contains(&precision).ok_or(Error::Precision { value: precision })?;
        let curve = self.compute_curve().into_iter();
        Ok(match curve.clone().find(|point| point.bound_precision() >= precision) {
            Some(point) => PrecisionSearch { point, is_reachable: true },
            None => {
                let is_more_precise = |best: OperatingPoint, next: OperatingPoint| {
                    next.bound_precision() > best.bound_precision() + 1e-9
                };
                let start = self.evaluate_threshold(self.find_best_threshold());
                let point =
                    curve.fold(
                        start,
                        |best, next| if is_more_precise(best, next) { next } else { best },
                    );
                PrecisionSearch { point, is_reachable: false }
            }
        })
    }

    /// A Markdown table of each type's scores at `threshold`.
    pub fn format_table(&self, threshold: f32) -> impl fmt::Display {
        let total = ("**All types**", self.evaluate_threshold(threshold).counts);
        fmt::from_fn(move |f| {
            write_score_table(f, self.count_by_type(threshold).into_iter().chain([total]))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `correct_count` correct predictions at 0.9, then as many at 0.5 of which every other is correct.
    fn build_validation(correct_count: usize) -> Validation {
        let predict = |score, is_correct| Prediction { score, type_index: 0, is_correct };
        let sure = (0..correct_count).map(|_| predict(0.9, true));
        let predictions =
            sure.chain((0..correct_count).map(|index| predict(0.5, index % 2 == 0))).collect();
        let types = vec![ValidatedType {
            name: "A".into(),
            mention_count: 2 * correct_count,
            threshold: None,
        }];
        Validation { types, predictions }
    }

    #[test]
    fn find_precision_needs_enough_evidence() -> Result<()> {
        let search = build_validation(100).find_precision(0.9)?;
        assert_eq!((search.is_reachable, search.point.threshold), (true, 0.51));
        assert_eq!(search.point.counts, Counts { gold: 200, predicted: 100, correct: 100 });
        assert_eq!(build_validation(100).find_precision(0.7)?.point.counts.predicted, 200);
        let search = build_validation(8).find_precision(0.9)?;
        assert_eq!((search.is_reachable, search.point.counts.predicted), (false, 8));
        assert!(build_validation(8).find_precision(90.0).is_err());
        Ok(())
    }

    #[test]
    fn a_type_threshold_overrides_the_common_one() {
        let mut validation = build_validation(10);
        validation.types[0].threshold = Some(0.8);
        assert_eq!(
            validation.evaluate_threshold(0.1).counts,
            Counts { gold: 20, predicted: 10, correct: 10 }
        );
    }
}
