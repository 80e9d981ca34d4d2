//! Combines the pretrained scorer's logit with the span networks' by logistic regression.

use nalgebra::{Matrix3, Vector3};
use serde::{Deserialize, Serialize};
use type_names::math::sigmoid;

/// The coefficients that few labels keep: both logits count equally.
const DEFAULT_COEFFICIENTS: [f32; 3] = [0.4, -0.3, 0.3];
/// The weight of the squared distance from [`DEFAULT_COEFFICIENTS`].
const PENALTY: [f64; 3] = [20.0, 20.0, 3.0];
/// The number of labeled mentions at which a type's correction has half its weight.
const HALF_WEIGHT_COUNT: f32 = 4.0;
/// Lower logits are raised to this. It also stands for a type that the scorer has not ranked.
pub const MIN_LOGIT: f32 = -9.0;

/// Both logits of one type on one span.
#[derive(Clone, Copy, Debug)]
pub struct LogitPair {
    pub pretrained: f32,
    pub network: f32,
    /// The number of labeled mentions of the type.
    pub mention_count: usize,
}

impl LogitPair {
    /// Without labeled mentions the features are 0, and the pretrained logit stands.
    fn to_features(self) -> Vector3<f32> {
        let weight = self.mention_count as f32 / (self.mention_count as f32 + HALF_WEIGHT_COUNT);
        Vector3::new(self.network.max(MIN_LOGIT), self.pretrained.max(MIN_LOGIT), 1.0) * weight
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Calibration([f32; 3]);

impl Calibration {
    pub fn combine(self, pair: LogitPair) -> f32 {
        pair.pretrained + pair.to_features().dot(&Vector3::from(self.0))
    }

    /// Fits by damped Newton steps to out-of-fold `pairs`, each with whether it is correct.
    pub fn fit(pairs: &[(LogitPair, bool)]) -> Self {
        const ITERATION_COUNT: usize = 20;
        const MAX_STEP: f64 = 0.25;
        let (mut calibration, penalty) = (Self(DEFAULT_COEFFICIENTS), Vector3::from(PENALTY));
        for _ in 0..ITERATION_COUNT {
            let offset = Vector3::from(calibration.0) - Vector3::from(DEFAULT_COEFFICIENTS);
            let mut gradient = penalty.component_mul(&offset.cast());
            let mut hessian = Matrix3::from_diagonal(&penalty);
            for &(pair, is_correct) in pairs {
                let (features, probability) = (
                    pair.to_features().cast::<f64>(),
                    f64::from(sigmoid(calibration.combine(pair))),
                );
                gradient += features * (probability - f64::from(is_correct));
                hessian += features * features.transpose() * (probability * (1.0 - probability));
            }
            let Some(factor) = hessian.cholesky() else { break };
            let step = factor.solve(&gradient).cap_magnitude(MAX_STEP);
            calibration.0 = (Vector3::from(calibration.0) - step.cast()).into();
        }
        calibration
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn fit_recovers_the_generating_coefficients() {
        let (expected, mut rng) =
            (Calibration([0.9, -0.8, -1.0]), train_kit::generator(0, "pairs", 0));
        let pairs = Vec::from_iter((0..20_000).map(|_| {
            let [pretrained, network] = [(); 2].map(|()| rng.random_range(-5.0..5.0));
            let pair = LogitPair { pretrained, network, mention_count: 100 };
            (pair, rng.random::<f32>() < sigmoid(expected.combine(pair)))
        }));
        let actual = Calibration::fit(&pairs);
        assert!(
            actual
                .0
                .iter()
                .zip(expected.0)
                .all(|(actual, expected)| (actual - expected).abs() < 0.08),
            "{actual:?}"
        );
        assert_eq!(
            actual.combine(LogitPair { pretrained: 1.5, network: -7.0, mention_count: 0 }),
            1.5
        );
    }
}
