//! Training and scoring the parser's heads on the English Web Treebank.

mod evaluate;
mod labels;
mod loss;
mod treebank;
mod vectors;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use mbert_encoder::{Layer, ModelFiles};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use train_kit::{AdamW, EncoderId, Parameters, generator, warm_up};

pub use self::evaluate::Evaluation;
pub use self::treebank::{Annotated, Treebank};
use self::vectors::Vectors;
use super::model::{FORMAT, Labels, Model, ROLESETS, WEIGHTS};
use super::network::Network;
use super::{BATCH_SENTENCES, Parser, ROUND_SENTENCES};
use crate::lexicon::Lexicon;
use crate::{Error, Result};

const WEIGHT_DECAY: f64 = 0.05;
/// The share of the steps over which the learning rate rises. It then falls evenly to 0.
const WARM_UP: f64 = 0.04;

/// The settings of a run. The defaults made the shipped weights.
#[derive(Clone, Debug)]
pub struct Config {
    /// The encoder's layers that the heads read side by side, ascending.
    pub layers: Vec<usize>,
    /// The passes over the training sentences.
    pub epochs: usize,
    /// The sentences in a step.
    pub batch: usize,
    /// AdamW's highest learning rate.
    pub learning_rate: f64,
    /// The dropout on the encoder's vectors and in the trunk.
    pub dropout: f64,
    /// The seed of the first weights, the order and the dropout.
    pub seed: u64,
    /// A folder that keeps the encoder's vectors between runs: 0.7 GB for the whole treebank.
    pub cache: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            layers: vec![4, 6],
            epochs: 14,
            batch: 40,
            learning_rate: 2e-3,
            dropout: 0.2,
            seed: 1,
            cache: None,
        }
    }
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the variants explain the fields")]
pub enum Progress {
    /// So many of the training sentences, and later of the development sentences, are encoded.
    Encoded { sentences: usize, total: usize },
    /// So many steps are taken.
    Stepped { steps: usize, total: usize },
    /// An epoch, counted from 1, ended with this mean loss and these development scores.
    Epoch { epoch: usize, loss: f64, dev: Evaluation },
}

/// The result of [`train`].
#[derive(Debug)]
pub struct Trained {
    encoder: EncoderId,
    labels: Labels,
    lexicon: Lexicon,
    weights: BTreeMap<String, Tensor>,
}

impl Trained {
    /// The names of the files that [`Self::save`] writes.
    pub const FILE_NAMES: [&str; 2] = [WEIGHTS, ROLESETS];

    /// Writes the weights in `f16` and the rolesets into `folder`, for
    /// [`Options::weights`](super::Options::weights).
    pub fn save(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder).map_err(Error::in_file(folder))?;
        let half =
            |(name, tensor): (&String, &Tensor)| Ok((name.clone(), tensor.to_dtype(DType::F16)?));
        let weights: Vec<_> = self.weights.iter().map(half).collect::<Result<_>>()?;
        FORMAT.save(&folder.join(WEIGHTS), &self.encoder, &self.labels, weights)?;
        self.lexicon.save(folder.join(ROLESETS))
    }
}

fn dev_scores(model: &Model, gold: &[Annotated], vectors: &[Tensor]) -> Result<Evaluation> {
    let batches = gold.par_chunks(BATCH_SENTENCES).zip(vectors.par_chunks(BATCH_SENTENCES));
    let found = batches.map(|(gold, vectors)| {
        let sentences: Vec<_> = gold.iter().map(|annotated| &annotated.sentence).collect();
        model.analyse(&sentences, &Tensor::cat(vectors, 0)?)
    });
    Ok(evaluate::score(gold, &found.collect::<Result<Vec<_>>>()?.concat()))
}

impl Config {
    fn check(&self, treebank: &Treebank) -> Result<()> {
        let faults = [
            (
                self.layers.is_empty() || !self.layers.is_sorted_by(|a, b| a < b),
                "the layers must ascend",
            ),
            (self.epochs == 0 || self.batch == 0, "the epochs and the batch must be at least 1"),
            (
                !(self.learning_rate > 0.0 && self.learning_rate < 1.0),
                "the learning rate must be between 0 and 1",
            ),
            (!(0.0..1.0).contains(&self.dropout), "the dropout must be at least 0 and below 1"),
            (
                treebank.train.iter().all(|a| a.predicates.is_empty()),
                "no training sentence has a predicate",
            ),
        ];
        let fault = faults.into_iter().find(|(fails, _)| *fails);
        fault.map_or(Ok(()), |(_, reason)| Err(Error::Training { reason }))
    }
}

/// Trains the heads on the frozen encoder in `files`, and gives those of the last epoch.
pub fn train(
    files: &ModelFiles,
    treebank: &Treebank,
    lexicon: Lexicon,
    config: &Config,
    mut progress: impl FnMut(Progress),
) -> Result<Trained> {
    config.check(treebank)?;
    let Config { ref layers, epochs, batch, learning_rate, dropout, seed, ref cache } = *config;
    let (train, encoder) = (&treebank.train, files.id(Layer::At(layers[layers.len() - 1]))?);
    let source = Vectors { files, id: &encoder, layers, cache: cache.as_deref() };
    let vectors = source.of(train, &mut progress)?;
    let dev_vectors = source.of(&treebank.dev, &mut progress)?;

    let labels = labels::collect(train, &vectors, layers, &lexicon)?;
    let mut parameters = Parameters::new(seed, DType::F32, &Device::Cpu);
    let mut fresh =
        |name: &str, shape: &[usize], bound| Ok(parameters.uniform(name, shape, bound)?);
    let model = Model { network: Network::new(&labels, &mut fresh)?, labels, lexicon };
    let mut optimizer = AdamW::new(&parameters, WEIGHT_DECAY);
    let (mut order, mut steps) = (Vec::from_iter(0..train.len()), 0);
    let total = epochs.saturating_mul(train.len().div_ceil(batch));
    for epoch in 1..=epochs {
        order.shuffle(&mut generator(seed, "order", epoch as u64));
        let mut sum = 0.0;
        for chosen in order.chunks(batch) {
            let gold: Vec<_> = chosen.iter().map(|&place| &train[place]).collect();
            let inputs: Vec<_> = chosen.iter().map(|&place| &vectors[place]).collect();
            let rng = &mut generator(seed, "dropout", steps as u64);
            if let Some(loss) = loss::loss(&model, &gold, &Tensor::cat(&inputs, 0)?, dropout, rng)?
            {
                let rising = warm_up(steps as u64, (WARM_UP * total as f64) as u64);
                let rate = learning_rate * rising * (1.0 - steps as f64 / total as f64);
                optimizer.step(&loss.backward()?, rate)?;
                sum += f64::from(loss.to_scalar::<f32>()?) * chosen.len() as f64;
            }
            steps += 1;
            progress(Progress::Stepped { steps, total });
        }
        let dev = dev_scores(&model, &treebank.dev, &dev_vectors)?;
        progress(Progress::Epoch { epoch, loss: sum / train.len() as f64, dev });
    }
    let Model { labels, lexicon, .. } = model;
    Ok(Trained { encoder, labels, lexicon, weights: parameters.snapshot()? })
}

impl Parser {
    /// Its scores on a part of a [`Treebank`], whose tokens it is given.
    pub fn evaluate(&self, gold: &[Annotated]) -> Result<Evaluation> {
        let (sentences, mut found) = (Vec::from_iter(gold.iter().map(|a| &a.sentence)), Vec::new());
        for round in sentences.chunks(ROUND_SENTENCES) {
            found.extend(self.analyse(round)?);
        }
        Ok(evaluate::score(gold, &found))
    }
}
