//! The transformer, up to the layer that is read: one definition for inference and for training.

use std::ops::Range;
use std::sync::Mutex;

use candle_core::Tensor;
use rayon::prelude::*;
use train_kit::Parameters;

use crate::config::Config;
use crate::ops::{
    Affine, Backward, Before, Candle, Dropout, Linear, Native, Ops, Pass, Pool, normalize,
};
use crate::weights::Weights;
use crate::{Backend, ModelFiles, Options, Result};

const WORDS: &str = "embeddings.word_embeddings.weight";
/// The three projections of attention run as one layer, which is trained under the name `QKV`.
pub const QKV: &str = "attention.self.qkv";
pub const QKV_PARTS: [&str; 3] =
    ["attention.self.query", "attention.self.key", "attention.self.value"];

pub struct Bert {
    pub config: Config,
    pub backend: Backend,
    /// Held by the thread that is using a GPU, as a CUDA device has one cuBLAS handle for all.
    turn: Mutex<()>,
    /// The word embeddings are read from here as they are needed.
    weights: Weights,
    /// The embedding of each position, plus that of the first segment.
    positions: Vec<f32>,
    embedding_norm: [Vec<f32>; 2],
    layers: Vec<Layer>,
}

struct Layer {
    qkv: Linear,
    merge: Linear,
    attention_norm: Affine,
    expand: Linear,
    contract: Linear,
    output_norm: Affine,
}

impl Layer {
    /// With `parameters`, the layer is added to them and is trainable.
    fn load(
        weights: &Weights,
        config: &Config,
        index: usize,
        backend: &Backend,
        mut parameters: Option<&mut Parameters>,
    ) -> Result<Self> {
        let (prefix, width, inner) =
            (format!("encoder.layer.{index}"), config.hidden_size, config.intermediate_size);
        let (device, packing) = (
            backend.device(),
            match backend {
                Backend::Cpu(precision) if parameters.is_none() => Some(*precision),
                _ => None,
            },
        );
        let get = |name: &str, part: &str, shape: &[usize]| match name {
            QKV => {
                let shape = [&[width], &shape[1..]].concat();
                let parts = QKV_PARTS
                    .iter()
                    .map(|name| weights.get(&format!("{prefix}.{name}.{part}"), &shape));
                parts.collect::<Result<Vec<_>>>().map(|parts| parts.concat().into())
            }
            _ => weights.get(&format!("{prefix}.{name}.{part}"), shape),
        };
        let mut affine = |name: &str, shape: &[usize]| -> Result<Affine> {
            let mut tensor = |part: &str, shape: &[usize]| -> Result<Tensor> {
                let tensor = Tensor::from_slice(&get(name, part, shape)?, shape, device)?;
                Ok(match &mut parameters {
                    Some(parameters) => {
                        parameters.insert(&format!("{prefix}.{name}.{part}"), &tensor)?
                    }
                    None => tensor,
                })
            };
            Ok(Affine { weight: tensor("weight", shape)?, bias: tensor("bias", &shape[..1])? })
        };
        let (attention_norm, output_norm) = (
            affine("attention.output.LayerNorm", &[width])?,
            affine("output.LayerNorm", &[width])?,
        );
        let mut linear = |name: &str, shape: [usize; 2]| match packing {
            Some(precision) => Linear::frozen(
                &get(name, "weight", &shape)?,
                get(name, "bias", &shape[..1])?.into_owned(),
                precision,
            ),
            None => affine(name, &shape).map(Linear::Tensors),
        };
        let layer = Self {
            qkv: linear(QKV, [3 * width, width])?,
            merge: linear("attention.output.dense", [width, width])?,
            attention_norm,
            expand: linear("intermediate.dense", [inner, width])?,
            contract: linear("output.dense", [width, inner])?,
            output_norm,
        };
        // Each thread has its own CUDA stream, and other threads will use these weights.
        device.synchronize()?;
        Ok(layer)
    }

    /// With `wanted`, only those rows come out: after the attention, no piece affects another.
    fn forward<'a, O: Ops<'a>>(
        &self,
        ops: &mut O,
        index: usize,
        mut hidden: O::Rows,
        wanted: Option<&[usize]>,
    ) -> Result<O::Rows> {
        let qkv = ops.linear(&self.qkv, Before::Nothing, hidden.clone())?;
        let mut context = ops.attend(qkv, 3 * index)?;
        if let Some(wanted) = wanted {
            (hidden, context) = (ops.select(hidden, wanted)?, ops.select(context, wanted)?);
        }
        let merged = ops.linear(&self.merge, Before::Nothing, context)?;
        let hidden = ops.add_norm(&self.attention_norm, merged, hidden, 3 * index + 1)?;
        let expanded = ops.linear(&self.expand, Before::Nothing, hidden.clone())?;
        let contracted = ops.linear(&self.contract, Before::Gelu, expanded)?;
        ops.add_norm(&self.output_norm, contracted, hidden, 3 * index + 2)
    }
}

/// One run of some layers over a batch.
pub struct Job<'a> {
    pub layers: Range<usize>,
    pub sequences: &'a [Vec<u32>],
    /// The rows to return, counted through all the sequences; `None` is all of them.
    pub wanted: Option<&'a [usize]>,
    pub dropout: Option<Dropout>,
    /// Whether the backward pass will be called.
    pub record: bool,
}

impl Bert {
    /// Loads the layers up to the one that is read. The top `tuned.0` become parameters.
    pub fn load(
        files: &ModelFiles,
        options: &Options,
        tuned: Option<(usize, &mut Parameters)>,
    ) -> Result<Self> {
        let (config, backend, weights) = (&files.config, &options.backend, Weights::open(files)?);
        let (width, places, depth) =
            (config.hidden_size, config.max_position_embeddings, config.layer(options.layer)?);
        weights.rows(WORDS, &[config.vocab_size, width], 0..1)?;
        let segment = weights.rows(
            "embeddings.token_type_embeddings.weight",
            &[config.type_vocab_size, width],
            0..1,
        )?;
        let positions = weights.rows(
            "embeddings.position_embeddings.weight",
            &[places, width],
            config.first_position()..places,
        )?;
        let norm = |part: &str| {
            weights
                .get(&format!("embeddings.LayerNorm.{part}"), &[width])
                .map(|values| values.into_owned())
        };

        let frozen = depth.saturating_sub(tuned.as_ref().map_or(0, |tuned| tuned.0));
        let load = |index, parameters: Option<&mut Parameters>| {
            Layer::load(&weights, config, index, backend, parameters)
        };
        let layers: Vec<Result<Layer>> =
            (0..frozen).into_par_iter().map(|index| load(index, None)).collect();
        let tuned = tuned.into_iter().flat_map(|(_, parameters)| {
            (frozen..depth).map(move |index| load(index, Some(parameters)))
        });
        Ok(Self {
            config: config.clone(),
            backend: backend.clone(),
            turn: Mutex::default(),
            positions: positions
                .iter()
                .zip(segment.iter().cycle())
                .map(|(position, segment)| position + segment)
                .collect(),
            embedding_norm: [norm("weight")?, norm("bias")?],
            layers: layers.into_iter().chain(tuned).collect::<Result<_>>()?,
            // A fresh map, so that the pages of the layers just read do not stay resident.
            weights: Weights::open(files)?,
        })
    }

    pub fn depth(&self) -> usize {
        self.layers.len()
    }

    /// Layer 0 of every piece of `sequences`.
    pub fn embed(&self, sequences: &[Vec<u32>]) -> Result<Vec<f32>> {
        let (width, [weight, bias]) = (self.config.hidden_size, &self.embedding_norm);
        let mut hidden = Vec::with_capacity(sequences.iter().map(Vec::len).sum::<usize>() * width);
        for (&id, position) in
            sequences.iter().flat_map(|ids| ids.iter().zip(self.positions.chunks_exact(width)))
        {
            let word = self.weights.rows(
                WORDS,
                &[self.config.vocab_size, width],
                id as usize..id as usize + 1,
            )?;
            hidden.extend(word.iter().zip(position).map(|(word, position)| word + position));
        }
        normalize(&mut hidden, weight, bias, self.config.norm_epsilon());
        Ok(hidden)
    }

    /// Takes `input`, the output of the layer below the job's first, through the job's layers.
    pub fn run<'a>(
        &self,
        job: &Job,
        input: &[f32],
        pool: &'a Pool,
    ) -> Result<(Vec<f32>, Backward<'a>)> {
        let pass = Pass {
            lengths: job.sequences.iter().map(Vec::len).collect(),
            width: self.config.hidden_size,
            heads: self.config.num_attention_heads,
            norm_epsilon: self.config.norm_epsilon(),
            dropout: job.dropout,
        };
        match &self.backend {
            Backend::Cpu(_) => self.run_with(Native::new(pool, pass, job.record), job, input),
            Backend::Candle(device) => {
                let _turn = (!device.is_cpu()).then(|| self.turn.lock());
                self.run_with(Candle::new(device, pass, job.record)?, job, input)
            }
        }
    }

    fn run_with<'a>(
        &self,
        mut ops: impl Ops<'a>,
        job: &Job,
        input: &[f32],
    ) -> Result<(Vec<f32>, Backward<'a>)> {
        let mut hidden = ops.input(input)?;
        for index in job.layers.clone() {
            hidden = self.layers[index].forward(
                &mut ops,
                index,
                hidden,
                job.wanted.filter(|_| index + 1 == job.layers.end),
            )?;
        }
        if let Some(wanted) = job.wanted.filter(|_| job.layers.is_empty()) {
            hidden = ops.select(hidden, wanted)?;
        }
        ops.finish(hidden)
    }
}
