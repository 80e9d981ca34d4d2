//! Inference: the vectors of spans.

use candle_core::{Device, Tensor};
use rayon::prelude::*;
use train_kit::Parameters;

use crate::bert::{Bert, Job};
use crate::ops::Pool;
use crate::pieces::Splitter;
use crate::plan::{Batch, Plan};
use crate::{Backend, Error, ModelFiles, Options, Piece, Result, Spans};

/// The pieces that one thread takes through the model at a time: enough to reuse each weight often,
/// and few enough for the activations to stay in cache.
const BATCH_PIECES: usize = 512;
/// The same for candle's ops, which take one batch at a time and must fill a GPU with it.
const DEVICE_BATCH_PIECES: usize = 4096;
/// The batches for each thread whose pieces' vectors are held at a time.
const ROUND_BATCHES: usize = 16;

/// The result of [`Encoder::encode`].
#[derive(Clone, Debug)]
pub struct Encoded {
    /// `[spans, width]` in `f32`, in the order of the request. They are on the CPU with any backend.
    pub vectors: Tensor,
    /// The pieces that went through the model, control tokens included.
    pub pieces: usize,
}

/// A model, read at one layer. It can be shared between threads.
pub struct Encoder {
    pub(crate) splitter: Splitter,
    pub(crate) bert: Bert,
}

impl std::fmt::Debug for Encoder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Encoder").field("layer", &self.bert.depth()).finish_non_exhaustive()
    }
}

impl Encoder {
    /// Loads the tokenizer, and the model up to the layer that is read. `options` can be just a
    /// [`Layer`](crate::Layer).
    pub fn load(files: &ModelFiles, options: impl Into<Options>) -> Result<Self> {
        Self::load_tuned(files, &options.into(), None)
    }

    pub(crate) fn load_tuned(
        files: &ModelFiles,
        options: &Options,
        tuned: Option<(usize, &mut Parameters)>,
    ) -> Result<Self> {
        let (splitter, bert) =
            rayon::join(|| Splitter::load(files), || Bert::load(files, options, tuned));
        Ok(Self { splitter: splitter?, bert: bert? })
    }

    /// The length of a vector.
    pub fn width(&self) -> usize {
        self.bert.config.hidden_size
    }

    /// The layer that is read.
    pub fn layer(&self) -> usize {
        self.bert.depth()
    }

    /// What does its arithmetic.
    pub fn backend(&self) -> &Backend {
        &self.bert.backend
    }

    /// The word pieces of `text`, without control tokens.
    pub fn pieces(&self, text: &str) -> Result<Vec<Piece>> {
        self.splitter.split(text)
    }

    /// The vector of each span: the mean of the pieces that it touches. It does not depend on the
    /// other texts, beyond rounding. A text or a window without spans costs nothing.
    pub fn encode(&self, texts: &[Spans]) -> Result<Encoded> {
        self.encode_reporting(texts, &|_, _| {})
    }

    /// Like [`Self::encode`], and calls `progress` from any thread with the pieces just finished and
    /// the number in all.
    pub fn encode_reporting(
        &self,
        texts: &[Spans],
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<Encoded> {
        self.encode_at(texts, &[self.layer()], progress)
    }

    /// Like [`Self::encode`], with the vectors of several layers side by side, from one pass:
    /// `[spans, layers * width]`. The layers ascend, and none is above [`Self::layer`].
    pub fn encode_layers(&self, texts: &[Spans], layers: &[usize]) -> Result<Encoded> {
        let last = self.layer();
        if !layers.is_sorted() || layers.last().is_none_or(|&top| top > last) {
            return Err(Error::Layers { layers: layers.to_vec(), last });
        }
        self.encode_at(texts, layers, &|_, _| {})
    }

    fn encode_at(
        &self,
        texts: &[Spans],
        layers: &[usize],
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<Encoded> {
        let (plan, pool) = (self.plan(texts)?, Pool::default());
        let width = self.width();
        let vectors = self.pooled(&plan, layers.len() * width, |batch| {
            let mut pieces = vec![0.0; batch.wanted.len() * layers.len() * width];
            let (mut hidden, mut reached) = (self.bert.embed(&batch.sequences)?, 0);
            for (stage, &layer) in layers.iter().enumerate() {
                let top = stage + 1 == layers.len();
                let job = Job {
                    layers: reached..layer,
                    sequences: &batch.sequences,
                    wanted: top.then_some(&batch.wanted),
                    dropout: None,
                    record: false,
                };
                (hidden, reached) = (self.bert.run(&job, &hidden, &pool)?.0, layer);
                for (place, piece) in pieces.chunks_mut(layers.len() * width).enumerate() {
                    let row = if top { place } else { batch.wanted[place] };
                    piece[stage * width..][..width]
                        .copy_from_slice(&hidden[row * width..][..width]);
                }
            }
            progress(batch.pieces, plan.pieces);
            Ok(pieces)
        })?;
        Ok(Encoded { vectors, pieces: plan.pieces })
    }

    /// The batches for inference.
    pub(crate) fn plan(&self, texts: &[Spans]) -> Result<Plan> {
        let pieces = match self.backend() {
            Backend::Cpu(_) => BATCH_PIECES,
            Backend::Candle(_) => DEVICE_BATCH_PIECES,
        };
        Plan::new(&self.splitter, texts, pieces)
    }

    /// The spans' vectors on the CPU, from `run`, which gives a batch's wanted pieces.
    pub(crate) fn pooled(
        &self,
        plan: &Plan,
        width: usize,
        run: impl Fn(&Batch) -> Result<Vec<f32>> + Sync,
    ) -> Result<Tensor> {
        let mut vectors = vec![0.0; plan.rows * width];
        match self.backend() {
            Backend::Cpu(_) => {
                for round in plan.batches.chunks(ROUND_BATCHES * rayon::current_num_threads()) {
                    // The scope moves even a lone batch into the pool, where its short ops fork
                    // cheaply.
                    let found: Vec<Vec<f32>> = rayon::scope(|_| {
                        round.par_iter().with_max_len(1).map(&run).collect::<Result<_>>()
                    })?;
                    for (batch, pieces) in round.iter().zip(found) {
                        batch.pool(&pieces, &mut vectors, width);
                    }
                }
            }
            // On the caller's thread, whose CUDA stream also has any update of the weights.
            Backend::Candle(_) => {
                for batch in &plan.batches {
                    batch.pool(&run(batch)?, &mut vectors, width);
                }
            }
        }
        Ok(Tensor::from_vec(vectors, (plan.rows, width), &Device::Cpu)?)
    }
}
