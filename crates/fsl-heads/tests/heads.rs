//! The heads and losses against their formulas and finite differences, and their checkpoints.

use candle_core::{DType, Device, IndexOp, Tensor};
use fsl_heads::HeadKind::{JointRidge, Matching, Prototypical, Relation, Ridge, Transport};
use fsl_heads::{
    Batch, Error, HeadKind, LossWeights, Losses, Model, ModelConfig, Pooling, Projection, Result,
};
use rand::RngExt;
use train_kit::{EncoderId, Format, generator};

const HEADS: [HeadKind; 6] = [Matching, Prototypical, Relation, Transport, Ridge, JointRidge];
const CPU: &Device = &Device::Cpu;

fn random(name: &str, shape: &[usize]) -> Tensor {
    let values = generator(0, name, 0).random_iter::<f64>().map(|draw| 4.0 * draw - 2.0);
    Tensor::from_vec(values.take(shape.iter().product()).collect(), shape, CPU).unwrap()
}

fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.flatten_all().unwrap().to_dtype(DType::F64).unwrap().to_vec1().unwrap()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    assert!(
        found.iter().zip(expected).all(|(f, e)| (f - e).abs() <= tolerance),
        "{found:?}\n{expected:?}"
    );
}

/// All losses on, and an absolute epsilon: gradients treat a relative one as a constant.
fn config(head: HeadKind) -> ModelConfig {
    let transport = fsl_heads::Transport {
        epsilon: 0.3,
        relative: false,
        tolerance: 1e-13,
        ..Default::default()
    };
    ModelConfig { width: 4, losses: LossWeights::OTED, transport, ..ModelConfig::new(5, head) }
}

fn model(config: ModelConfig) -> Model {
    Model::new(config, 1, DType::F64, CPU).unwrap()
}

fn batch() -> (Batch, Tensor) {
    let labels = Tensor::new(&[[0u32, 0, 1, 1, 2, 2], [2, 0, 1, 1, 0, 1]], CPU).unwrap();
    let batch = Batch {
        support: random("support", &[2, 6, 5]),
        labels,
        queries: random("queries", &[2, 4, 5]),
        classes: 3,
    };
    (batch, Tensor::new(&[[1u32, 0, 2, 2], [0, 1, 2, 0]], CPU).unwrap())
}

fn losses(model: &Model) -> Losses {
    let (batch, answers) = batch();
    model.losses(&batch, &answers, Some(&random("targets", &[2, 10, 5]))).unwrap()
}

#[test]
fn every_loss_of_every_head_matches_finite_differences() -> Result<()> {
    let mut configs = HEADS.map(config).to_vec();
    configs.extend([config(Transport); 3]);
    configs[6].transport.pooling = Pooling::Softmax;
    configs[7].transport.relax = Some(0.5);
    configs[8].losses.ident = 0.0;
    for config in configs {
        let model = model(config);
        let all = || Vec::from_iter(losses(&model).named().map(|(_, loss)| loss.clone()));
        let gradients: Vec<_> = all().iter().map(|loss| loss.backward().unwrap()).collect();
        for (name, var) in model.parameters().iter() {
            let (start, direction) = (var.as_detached_tensor().copy()?, random(name, var.dims()));
            let at = |step: f64| -> Result<Vec<f64>> {
                var.set(&(&start + (&direction * step)?)?)?;
                Ok(all().iter().flat_map(values).collect())
            };
            let expected: Vec<f64> =
                at(1e-6)?.iter().zip(at(-1e-6)?).map(|(up, down)| (up - down) / 2e-6).collect();
            var.set(&start)?;
            let along = |gradient: &Tensor| values(&(gradient * &direction).unwrap()).iter().sum();
            let found: Vec<f64> =
                gradients.iter().map(|store| store.get(var).map_or(0.0, along)).collect();
            assert_close(&found, &expected, 1e-6);
            assert!(gradients[0].get(var).is_some(), "{name} gets no gradient");
        }
    }
    Ok(())
}

/// The paper's formulas in plain loops, with textbook Sinkhorn iterations.
mod formulas {
    pub type Rows = Vec<Vec<f64>>;

    pub fn dot(x: &[f64], y: &[f64]) -> f64 {
        x.iter().zip(y).map(|(x, y)| x * y).sum()
    }

    pub fn distance(x: &[f64], y: &[f64]) -> f64 {
        x.iter().zip(y).map(|(x, y)| (x - y).powi(2)).sum::<f64>().sqrt()
    }

    pub fn shares(values: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
        let total: f64 = values.clone().sum();
        values.map(|value| value / total).collect()
    }

    /// Ridge regression's value at `x`, fitted to `points` and `values` on the sphere around `centre`,
    /// by Gauss-Seidel sweeps.
    pub fn ridge(points: &[Vec<f64>], values: &[f64], centre: &[f64], x: &[f64]) -> f64 {
        let kernel = |x: &[f64], y: &[f64]| {
            let [x, y] = [x, y].map(|it| Vec::from_iter(it.iter().zip(centre).map(|(a, b)| a - b)));
            1.0 + dot(&x, &y) / (dot(&x, &x) * dot(&y, &y)).sqrt()
        };
        let row = |x: &[f64]| Vec::from_iter(points.iter().map(|point| kernel(x, point)));
        let (rows, mut weights): (Rows, _) =
            (points.iter().map(|x| row(x)).collect(), vec![0.0; points.len()]);
        for i in (0..points.len()).cycle().take(10_000) {
            weights[i] += (values[i] - dot(&rows[i], &weights) - 0.3 * weights[i]) / 2.3;
        }
        dot(&row(x), &weights)
    }

    pub fn mean(rows: &[Vec<f64>]) -> Vec<f64> {
        let column = |k: usize| rows.iter().map(|row| row[k]).sum::<f64>() / rows.len() as f64;
        (0..rows[0].len()).map(column).collect()
    }

    /// The plan and its cost.
    pub fn transport(x: &Rows, y: &Rows, a: &[f64], b: &[f64]) -> (Rows, f64) {
        let costs: Rows = x.iter().map(|x| y.iter().map(|y| distance(x, y)).collect()).collect();
        let mut plan: Rows =
            costs.iter().map(|row| row.iter().map(|cost| (-cost / 0.3).exp()).collect()).collect();
        for _ in 0..2000 {
            for (row, a) in plan.iter_mut().zip(a) {
                *row = shares(row.iter().copied()).iter().map(|share| share * a).collect();
            }
            for (j, b) in b.iter().enumerate() {
                let sum: f64 = plan.iter().map(|row| row[j]).sum();
                plan.iter_mut().for_each(|row| row[j] *= b / sum);
            }
        }
        let cost = plan.iter().zip(&costs).map(|(plan, costs)| dot(plan, costs)).sum();
        (plan, cost)
    }
}

#[test]
fn every_loss_of_every_head_matches_its_formula() -> Result<()> {
    use formulas::*;
    let mut softmax = config(Transport);
    softmax.transport.pooling = Pooling::Softmax;
    for config in HEADS.map(config).into_iter().chain([softmax]) {
        let (model, (batch, answers)) = (model(config), batch());
        let weights = model.parameters().snapshot()?;
        let layer = |name: &str, x: &[f64]| -> Vec<f64> {
            let rows = values(&weights[&format!("{name}.weight")]);
            rows.chunks(x.len())
                .zip(values(&weights[&format!("{name}.bias")]))
                .map(|(row, bias)| dot(row, x) + bias)
                .collect()
        };
        let relu = |x: Vec<f64>| x.into_iter().map(|x| x.max(0.0)).collect::<Vec<_>>();
        let presence = |x: &Vec<f64>| {
            1.0 / (1.0 + (-layer("presence.output", &relu(layer("presence.hidden", x)))[0]).exp())
        };
        let mut expected = [0.0; 4];
        for episode in 0..2 {
            let project = |all: &Tensor| -> Rows {
                values(&all.i(episode).unwrap())
                    .chunks(5)
                    .map(|x| layer("projection", x).iter().map(|x| x.tanh()).collect())
                    .collect()
            };
            let [support, queries, targets] =
                [&batch.support, &batch.queries, &random("targets", &[2, 10, 5])].map(project);
            let labels = values(&batch.labels.i(episode)?);
            let marginal = |set: &Rows| shares(set.iter().map(|x| presence(x).exp()));
            let (plan, dist) =
                transport(&queries, &support, &marginal(&queries), &marginal(&support));
            for ((query, row), answer) in queries.iter().zip(plan).zip(values(&answers.i(episode)?))
            {
                let odds = |class: usize| {
                    let members = || (0..6).filter(|&s| labels[s] == class as f64);
                    let centre = mean(&support);
                    let mean = mean(&Vec::from_iter(members().map(|s| support[s].clone())));
                    let cosine = |x: &[f64]| dot(query, x) / (dot(query, query) * dot(x, x)).sqrt();
                    match (config.head, config.transport.pooling) {
                        (Matching, _) => members().map(|s| cosine(&support[s]).exp()).sum(),
                        (Prototypical, _) => (-distance(query, &mean).powi(2)).exp(),
                        (Relation, _) => {
                            let halves = layer("relation.query", query)
                                .into_iter()
                                .zip(layer("relation.class", &mean));
                            layer("relation.output", &relu(halves.map(|(q, c)| q + c).collect()))[0]
                                .exp()
                        }
                        (Ridge | JointRidge, _) => {
                            let values = Vec::from_iter(
                                labels.iter().map(|&it| f64::from(it == class as f64)),
                            );
                            (12.0 * ridge(&support, &values, &centre, query)).exp()
                        }
                        (HeadKind::Custom, _) => unreachable!("`HEADS` has only built-in heads"),
                        (Transport, Pooling::Normalize) => members().map(|s| row[s]).sum(),
                        (Transport, Pooling::Softmax) => {
                            members().map(|s| row[s]).sum::<f64>().exp()
                        }
                    }
                };
                expected[0] -= shares((0..3).map(odds))[answer as usize].ln() / 2.0;
            }
            let likelihood = |(x, &label): (&Vec<f64>, &f64)| {
                if label > 0.0 { presence(x) } else { 1.0 - presence(x) }
            };
            expected[1] -= support.iter().zip(&labels).map(likelihood).product::<f64>().ln() / 2.0;
            expected[2] += dist / 2.0;
            expected[3] +=
                transport(&[support, queries].concat(), &targets, &[0.1; 10], &[0.1; 10]).1 / 2.0;
        }
        let Losses { total, class, ident, dist, cross, unconverged } = losses(&model);
        assert_close(
            &[class, ident.unwrap(), dist.unwrap(), cross.unwrap()].map(|loss| values(&loss)[0]),
            &expected,
            1e-8,
        );
        assert_close(&values(&total), &[dot(&expected, &[1.0, 0.1, 0.01, 0.01])], 1e-8);
        assert_eq!(unconverged, 0);
    }
    Ok(())
}

/// Each round predicts a query by a fit to all the other items, with no algebraic shortcut.
#[test]
fn the_joint_head_matches_fits_that_leave_one_query_out() -> Result<()> {
    use formulas::*;
    let config = ModelConfig {
        projection: Projection::Identity,
        width: 5,
        ..ModelConfig::new(5, JointRidge)
    };
    let ((batch, _), totals) = (batch(), [4.0 / 3.0, 2.0, 2.0 / 3.0]);
    let (support, queries): (Rows, Rows) =
        (batch.support.i(1)?.to_vec2()?, batch.queries.i(1)?.to_vec2()?);
    let one_hot = |label: f64| Vec::from_iter((0..3).map(|class| f64::from(label == class as f64)));
    let known: Rows = values(&batch.labels.i(1)?).into_iter().map(one_hot).collect();
    let mut labels = Rows::new();
    for _ in 0..4 {
        let predict = |query: usize| {
            let others = || (0..labels.len()).filter(|&other| other != query);
            let points = [support.clone(), others().map(|k| queries[k].clone()).collect()].concat();
            shares((0..3).map(|class| {
                let values = known.iter().chain(others().map(|k| &labels[k])).map(|row| row[class]);
                (12.0 * ridge(&points, &Vec::from_iter(values), &mean(&support), &queries[query]))
                    .exp()
            }))
        };
        let free: Rows = (0..4).map(predict).collect();
        let mut balanced = free.clone();
        for _ in 0..100_000 {
            let sums = mean(&balanced);
            for row in &mut balanced {
                *row = shares((0..3).map(|k| row[k] * totals[k] / sums[k]));
            }
        }
        let pairs = || balanced.concat().into_iter().zip(free.concat());
        let nats: f64 = pairs().map(|(q, p)| q * (q / p).ln()).sum();
        // Four queries are divided among three classes in 15 ways.
        let belief = 1.0 / (1.0 + ((nats - 0.55 * 15f64.ln()) / 2.0).exp());
        let mixed = Vec::from_iter(pairs().map(|(q, p)| belief * q + (1.0 - belief) * p));
        labels = mixed.chunks(3).map(<[f64]>::to_vec).collect();
    }
    let found = model(config).classify(&batch)?.log_probabilities.i(1)?.exp()?;
    assert_close(&values(&found), &labels.concat(), 2e-3);
    Ok(())
}

#[test]
fn a_removed_loss_is_not_computed_and_marginals_become_uniform() -> Result<()> {
    let bare = model(ModelConfig { losses: LossWeights::NONE, ..config(Transport) });
    let found = losses(&bare);
    assert!(found.ident.is_none() && found.dist.is_none() && found.cross.is_none());
    assert_eq!(bare.parameters().iter().count(), 2);
    // Each class then receives exactly its share of the support.
    let received = bare.classify(&batch().0)?.log_probabilities.exp()?.mean(1)?;
    assert_close(
        &values(&received),
        &[2.0, 2.0, 2.0, 2.0, 3.0, 1.0].map(|count| count / 6.0),
        1e-9,
    );
    Ok(())
}

#[test]
fn the_order_of_queries_support_and_classes_does_not_matter() -> Result<()> {
    let (queries, support, classes) = (
        Tensor::new(&[2u32, 0, 3, 1], CPU)?,
        Tensor::new(&[5u32, 3, 0, 1, 4, 2], CPU)?,
        Tensor::new(&[0u32, 2, 1], CPU)?,
    );
    let (batch, _) = batch();
    let labels = classes
        .index_select(&batch.labels.index_select(&support, 1)?.flatten_all()?, 0)?
        .reshape((2, 6))?;
    let shuffled = Batch {
        support: batch.support.index_select(&support, 1)?,
        queries: batch.queries.index_select(&queries, 1)?,
        labels,
        classes: 3,
    };
    for model in HEADS.map(|head| model(config(head))) {
        let all = model.classify(&batch)?.log_probabilities;
        let expected = all.index_select(&queries, 1)?.index_select(&classes, 2)?;
        assert_close(
            &values(&model.classify(&shuffled)?.log_probabilities),
            &values(&expected),
            1e-9,
        );

        let alone = model
            .classify(&Batch { queries: batch.queries.narrow(1, 0, 1)?, ..batch.clone() })?
            .log_probabilities;
        let moved = values(&(alone - all.narrow(1, 0, 1)?)?).iter().any(|gap| gap.abs() > 1e-9);
        assert_eq!(moved, model.head().is_transductive());
    }
    Ok(())
}

#[test]
fn identical_vectors_score_chance_and_have_finite_gradients() -> Result<()> {
    let (same, labels) =
        (Tensor::ones((1, 6, 5), DType::F32, CPU)?, Tensor::new(&[[0u32, 0, 1, 1, 2, 2]], CPU)?);
    let batch =
        Batch { support: same.clone(), labels: labels.clone(), queries: same.clone(), classes: 3 };
    for head in HEADS {
        let model = Model::new(
            ModelConfig { losses: LossWeights::OTED, ..ModelConfig::new(5, head) },
            0,
            DType::F32,
            CPU,
        )?;
        let prediction = model.classify(&batch)?;
        assert_close(&values(&prediction.log_probabilities.exp()?), &[1.0 / 3.0; 18], 1e-5);
        assert_eq!(
            prediction.labels()?[0]
                .iter()
                .zip([0, 0, 1, 1, 2, 2])
                .filter(|(found, gold)| **found == *gold)
                .count(),
            2
        );
        let gradients = model.losses(&batch, &labels, Some(&same))?.total.backward()?;
        assert!(model.parameters().iter().all(|(_, var)| {
            values(gradients.get(var).unwrap()).iter().all(|value| value.is_finite())
        }));
    }
    Ok(())
}

#[test]
fn a_relaxed_or_joint_head_invents_no_events_among_non_events() -> Result<()> {
    let support = (Tensor::eye(5, DType::F64, CPU)?.narrow(0, 0, 3)? * 3.0)?.unsqueeze(0)?;
    let queries = support.narrow(1, 0, 1)?.broadcast_add(&(random("noise", &[1, 30, 5]) * 0.1)?)?;
    let batch = Batch { support, labels: Tensor::new(&[[0u32, 1, 2]], CPU)?, queries, classes: 3 };
    let events = |head, relax| -> Result<usize> {
        let config = ModelConfig {
            transport: fsl_heads::Transport { relax, ..Default::default() },
            ..ModelConfig::new(5, head)
        };
        Ok(model(config).classify(&batch)?.labels()?[0].iter().filter(|&&label| label > 0).count())
    };
    assert!(events(Transport, None)? >= 15);
    assert_eq!([events(Transport, Some(0.1))?, events(JointRidge, None)?], [0, 0]);
    Ok(())
}

#[test]
fn bad_input_is_named() -> Result<()> {
    let (model, (batch, answers)) = (model(config(Transport)), batch());
    assert!(matches!(
        model.classify(&Batch { classes: 4, ..batch.clone() }),
        Err(Error::EmptyClass { episode: 0, class: 3 })
    ));
    assert!(matches!(
        model.classify(&Batch { classes: 2, ..batch.clone() }),
        Err(Error::Label { label: 2, .. })
    ));
    assert!(matches!(
        model.classify(&Batch { queries: batch.queries.i(..1)?, ..batch.clone() }),
        Err(Error::Shape { input: "queries", .. })
    ));
    assert!(matches!(model.losses(&batch, &answers, None), Err(Error::NoTargets)));
    let negative =
        ModelConfig { losses: LossWeights { dist: -1.0, ..LossWeights::OTED }, ..config(Matching) };
    assert_eq!(
        negative.validate().unwrap_err().to_string(),
        "the weight of L_dist must be finite, and 0 or more, found -1"
    );
    Ok(())
}

fn encoder(fingerprint: &str) -> EncoderId {
    EncoderId { model: "tiny".into(), revision: None, fingerprint: fingerprint.into(), layer: 2 }
}

fn predictions(model: &Model) -> Result<Vec<f64>> {
    let (batch, _) = batch();
    let batch = Batch {
        support: batch.support.to_dtype(DType::F32)?,
        queries: batch.queries.to_dtype(DType::F32)?,
        ..batch
    };
    Ok(values(&model.classify(&batch)?.log_probabilities))
}

#[test]
fn a_checkpoint_restores_the_model_or_says_why_not() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    for head in HEADS {
        let model = Model::new(config(head), 5, DType::F32, CPU)?;
        model.save(&path, &encoder("a"))?;
        assert_eq!(
            predictions(&Model::load(&path, &Model::encoder_of(&path)?, CPU)?)?,
            predictions(&model)?
        );
    }
    assert!(
        Model::load(&path, &encoder("b"), CPU)
            .unwrap_err()
            .to_string()
            .contains("was trained on layer 2 of tiny (fingerprint a)")
    );
    let without_head = model(config(Matching)).parameters().snapshot()?;
    Format { name: "fsl-heads", version: 1 }.save(
        &path,
        &encoder("a"),
        &config(Relation),
        without_head,
    )?;
    assert!(
        Model::load(&path, &encoder("a"), CPU)
            .unwrap_err()
            .to_string()
            .contains("lacks the tensor `relation.class.bias`")
    );
    Ok(())
}

#[test]
fn a_checkpoint_of_version_1_opens() -> Result<()> {
    let stored = Model::load(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/model-v1.safetensors"),
        &encoder("a"),
        CPU,
    )?;
    assert_eq!(*stored.config(), config(Transport));
    assert_close(
        &predictions(&stored)?,
        &predictions(&Model::new(config(Transport), 5, DType::F32, CPU)?)?,
        1e-5,
    );
    Ok(())
}

#[test]
fn transport_head_classifies_fewer_queries_than_classes_by_their_vectors() -> Result<()> {
    let config = ModelConfig {
        projection: Projection::Identity,
        width: 5,
        ..ModelConfig::new(5, Transport)
    };
    let support = Tensor::eye(5, DType::F64, CPU)?.unsqueeze(0)?;
    let labels = Tensor::new(&[[0u32, 1, 2, 3, 4]], CPU)?;
    for expected in [&[0u32][..], &[3], &[4, 1], &[2, 2, 2, 2]] {
        let noise = (random("noise", &[1, expected.len(), 5]) * 0.05)?;
        let queries = (support.index_select(&Tensor::new(expected, CPU)?, 1)? + noise)?;
        let batch = Batch { support: support.clone(), labels: labels.clone(), queries, classes: 5 };
        let prediction = model(config).classify(&batch)?;
        assert_eq!(prediction.labels()?, [expected]);
        let probabilities = values(&prediction.log_probabilities.max(2)?.exp()?);
        assert!(probabilities.iter().all(|&probability| probability > 0.99), "{probabilities:?}");
    }
    Ok(())
}

/// Returns the queries as logits, which have the wrong shape unless `width` equals `classes`.
#[derive(Debug)]
struct IdentityHead;

impl fsl_heads::Head for IdentityHead {
    fn is_transductive(&self) -> bool {
        false
    }

    fn logits(&self, episodes: &fsl_heads::Episodes) -> Result<Tensor> {
        Ok(episodes.queries.clone())
    }
}

#[test]
fn custom_head_checkpoint_requires_the_same_name() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let (path, encoder) = (directory.path().join("model.safetensors"), encoder("a"));
    let [head, other] =
        ["identity", "other"].map(|name| fsl_heads::CustomHead::new(name, |_, _| Ok(IdentityHead)));
    let config = ModelConfig { width: 3, ..config(Matching) };
    let model = Model::with_head(config, Some(&head), 5, DType::F32, CPU)?;
    model.save(&path, &encoder)?;

    let loaded = Model::load_with_head(&path, &encoder, Some(&head), CPU)?;
    assert_eq!(loaded.config().head, HeadKind::Custom);
    assert_eq!(predictions(&loaded)?, predictions(&model)?);
    let projection = Model::load_projection(&path, &encoder, CPU)?;
    assert_eq!(values(&projection.weight), values(&model.projection().weight));
    for given in [None, Some(&other)] {
        let message = Model::load_with_head(&path, &encoder, given, CPU).unwrap_err().to_string();
        assert!(message.contains("was trained with the custom head \"identity\""), "{message}");
    }
    assert!(matches!(Model::new(*model.config(), 0, DType::F32, CPU), Err(Error::NoCustomHead)));
    Ok(())
}

#[test]
fn custom_head_logits_of_the_wrong_shape_are_rejected() -> Result<()> {
    let head = fsl_heads::CustomHead::new("identity", |_, _| Ok(IdentityHead));
    let model = Model::with_head(config(Matching), Some(&head), 0, DType::F64, CPU)?;
    let (batch, query_labels) = batch();
    let expected = "`logits` has shape [2, 4, 4], expected [2, 4, 3]";
    assert_eq!(model.classify(&batch).unwrap_err().to_string(), expected);
    let error = model.losses(&batch, &query_labels, Some(&batch.support)).unwrap_err();
    assert_eq!(error.to_string(), expected);
    Ok(())
}
