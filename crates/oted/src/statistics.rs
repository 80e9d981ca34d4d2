//! Intervals of means, and paired differences.

use crate::Evaluation;

/// The 97.5% point of Student's t.
fn student_t(degrees: usize) -> f64 {
    const FIRST: [f64; 9] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];
    // Past the table, the series in 1/degrees is right to three decimals.
    let x = (degrees as f64).recip();
    FIRST
        .get(degrees - 1)
        .copied()
        .unwrap_or(1.959_964 + x * (2.372_272 + x * (2.822_50 + x * 2.555_85)))
}

pub fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// Half the width of the 95% interval of the mean of `values`, if there are several.
pub fn interval(values: &[f64]) -> Option<f64> {
    let (mean, count) = (mean(values.iter().copied()), values.len());
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (count > 1).then(|| student_t(count - 1) * (squares / (count * (count - 1)) as f64).sqrt())
}

/// The mean F1 of `ours` less that of `theirs`, and half the width of its 95% interval. That joins the
/// variation between paired seeds and between paired parts of the episodes. A side with one
/// evaluation, such as an untrained model, is paired with every seed of the other.
pub fn paired(ours: &[&Evaluation], theirs: &[&Evaluation]) -> (f64, f64) {
    let pairs = ours.iter().cycle().zip(theirs.iter().cycle()).take(ours.len().max(theirs.len()));
    let pairs: Vec<_> = pairs.collect();
    let by_seed: Vec<f64> = pairs.iter().map(|(a, b)| a.micro.f1 - b.micro.f1).collect();
    let part = |k: usize| mean(pairs.iter().map(|(a, b)| a.f1_by_part[k] - b.f1_by_part[k]));
    let by_part: Vec<f64> =
        (0..ours.first().map_or(0, |it| it.f1_by_part.len())).map(part).collect();
    let [seeds, parts] = [&by_seed, &by_part].map(|values| interval(values).unwrap_or(0.0));
    (mean(by_seed.into_iter()), seeds.hypot(parts))
}

#[cfg(test)]
mod tests {
    use event_corpus::Scores;

    use super::*;

    #[test]
    fn intervals_match_the_published_quantiles() {
        for (degrees, expected) in [(4, 2.776), (10, 2.228), (30, 2.042), (120, 1.980)] {
            assert!((student_t(degrees) - expected).abs() < 1e-3);
        }
        assert!((interval(&[70.0, 72.0, 74.0]).unwrap() - 4.303 * 2.0 / 3f64.sqrt()).abs() < 1e-9);
        assert_eq!(interval(&[70.0]), None);
    }

    #[test]
    fn pairing_removes_the_variation_that_both_sides_share() {
        let scored = |parts: [f64; 2]| Evaluation {
            micro: Scores { f1: mean(parts.into_iter()), ..Scores::default() },
            f1_by_part: parts.to_vec(),
            ..Evaluation::default()
        };
        let [a, b, c, d] = [[61.0, 81.0], [71.0, 91.0], [60.0, 80.0], [70.0, 90.0]].map(scored);
        assert_eq!(paired(&[&a, &b], &[&c, &d]), (1.0, 0.0));
        // The seeds differ from the one evaluation by 0 and 10, and the parts by 6 and 4.
        let (difference, half) = paired(&[&a, &b], &[&scored([60.0, 82.0])]);
        assert!(difference == 5.0 && (half - 12.706 * 26f64.sqrt()).abs() < 1e-9);
    }
}
