//! The classifier.

use rand::RngExt;
use zeroshot_ee::maxent::{Features, Trainer};

use crate::common::{Result, refused};

fn features(names: &str, vector: &[f32]) -> Features {
    Features { vector: vector.to_vec(), ..names.split(' ').map(str::to_owned).collect() }
}

/// The values are those of scikit-learn's `LogisticRegression(C=2, tol=1e-10)`.
#[test]
fn probabilities_match_scikit_learn() -> Result {
    let samples = [
        (features("a b", &[0.5, -1.0]), "x"),
        (features("a", &[1.5, 0.0]), "x"),
        (features("b c", &[-0.5, 0.3]), "y"),
        (features("c", &[0.1, 2.0]), "y"),
        (features("a c", &[0.0, 0.0]), "z"),
        (features("b", &[-1.0, -1.0]), "z"),
        (features("a b", &[0.4, -0.8]), "z"),
    ];
    let model = Trainer { l2: 0.5, ..Trainer::default() }.fit(&samples)?;
    for (sample, expected) in
        [(0, [0.4681, 0.04, 0.4919]), (2, [0.0509, 0.6329, 0.3162]), (4, [0.1641, 0.1908, 0.6451])]
    {
        let found = model.probabilities(&samples[sample].0)?;
        let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 2e-3);
        assert!(near, "{found:?}");
    }
    Ok(())
}

#[test]
fn the_weights_of_a_decision_sum_to_its_logit() -> Result {
    for seed in 0..10 {
        let mut rng = train_kit::generator(seed, "maxent", 0);
        let mut sample = |label: usize| {
            let names = format!("f{} g{}", rng.random_range(0..5), rng.random_range(0..9));
            (features(&names, &[rng.random(), rng.random()]), ["x", "y", "z"][label % 3])
        };
        let samples: Vec<_> = (0..30).map(&mut sample).collect();
        let (model, query) = (Trainer::default().fit(&samples)?, sample(0).0);
        let logit = |label| {
            Ok::<f32, zeroshot_ee::Error>(
                model.explain(&query, label)?.iter().map(|it| it.weight).sum(),
            )
        };
        let shares = model.probabilities(&query)?;
        assert!((logit("x")? - logit("z")? - (shares[0] / shares[2]).ln()).abs() < 1e-4);
        assert!(model.explain(&query, "y")?.is_sorted_by(|a, b| a.weight.abs() >= b.weight.abs()));
        assert_eq!(model, Trainer::default().fit(&samples)?);
    }
    Ok(())
}

#[test]
fn bad_settings_and_samples_are_refused() -> Result {
    let (good, trainer) = ([(features("a", &[1.0]), "x")], Trainer::default());
    refused(Trainer { l2: 0.0, ..trainer }.fit(&good), "l2 must be finite and above 0, found 0");
    refused(trainer.fit(&good[..0]), "at least 1");
    refused(trainer.fit(&[(features("a", &[f32::NAN]), "x")]), "found NaN");
    refused(trainer.fit(&[good[0].clone(), (features("a", &[]), "y")]), "has 0 dimensions");
    let model = trainer.fit(&good)?;
    assert_eq!(model.probabilities(&features("new", &[3.0]))?, [1.0]);
    refused(model.explain(&good[0].0, "y"), "found y");
    Ok(())
}
