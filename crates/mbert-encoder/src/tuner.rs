//! Fine-tuning the top layers.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{PoisonError, RwLock};

use candle_core::backprop::GradStore;
use candle_core::{DType, Tensor, Var};
use rand::{Rng, RngExt};
use train_kit::{EncoderId, Parameters, host};

use crate::bert::{Job, QKV, QKV_PARTS};
use crate::files::TUNED;
use crate::ops::{Dropout, Pool};
use crate::plan::Plan;
use crate::{Backend, Encoder, Error, ModelFiles, Options, Result, Spans};

/// The pieces whose gradients are computed together, by all threads.
const TRAINING_PIECES: usize = 1024;

/// What is tuned, and the memory that may be spent to save time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    /// How many layers are trained, from the one that is read downwards. More than there are means
    /// all of them. The embeddings stay frozen: training the source language's alone would part them
    /// from the other languages'.
    pub layers: usize,
    /// Replaces the checkpoint's own dropout rates in those layers.
    pub dropout: Option<f64>,
    /// Activations beyond this many bytes are not kept for the backward pass, but computed again.
    pub activation_bytes: usize,
    /// The frozen layers' outputs are kept from step to step, up to this many bytes.
    pub cache_bytes: usize,
}

impl Tuning {
    /// The top `layers`, with 640 MiB for activations and 2 GiB for the cache.
    pub fn top(layers: usize) -> Self {
        Self { layers, dropout: None, activation_bytes: 640 << 20, cache_bytes: 2 << 30 }
    }
}

/// The frozen layers' outputs, by the ids of a window.
#[derive(Default)]
struct Cache {
    windows: HashMap<Vec<u32>, Vec<f32>>,
    bytes: usize,
}

/// An encoder whose top layers are trainable.
pub struct Tuner {
    encoder: Encoder,
    tuning: Tuning,
    /// The number of frozen layers.
    frozen: usize,
    parameters: Parameters,
    gradients: GradStore,
    cache: RwLock<Cache>,
    pool: Pool,
}

impl std::fmt::Debug for Tuner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tuner").field("tuning", &self.tuning).finish_non_exhaustive()
    }
}

impl Tuner {
    /// Loads a model for training. The options' precision is that of the frozen layers; the tuned
    /// ones are `f32`.
    pub fn load(files: &ModelFiles, options: &Options, tuning: Tuning) -> Result<Self> {
        let depth = files.config.layer(options.layer)?;
        if tuning.layers.min(depth) == 0 {
            return Err(Error::NothingToTune);
        }
        let mut parameters = Parameters::new(0, DType::F32, options.backend.device());
        let encoder = Encoder::load_tuned(files, options, Some((tuning.layers, &mut parameters)))?;
        Ok(Self {
            encoder,
            tuning,
            frozen: depth.saturating_sub(tuning.layers),
            parameters,
            gradients: GradStore::default(),
            cache: RwLock::default(),
            pool: Pool::default(),
        })
    }

    /// The trainable tensors, for an optimiser.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The encoder, which always has the present weights.
    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// Like [`Encoder::encode`], but it caches the frozen layers: for texts that will come again.
    /// The vectors are on the backend's device, like those that [`Self::gradients`] gives the loss.
    pub fn encode(&self, texts: &[Spans]) -> Result<Tensor> {
        let plan = self.encoder.plan(texts)?;
        let vectors = self.encoder.pooled(&plan, self.encoder.width(), |batch| {
            let job = Job {
                layers: self.frozen..self.encoder.bert.depth(),
                sequences: &batch.sequences,
                wanted: Some(&batch.wanted),
                dropout: None,
                record: false,
            };
            Ok(self.encoder.bert.run(&job, &self.below(&batch.sequences)?, &self.pool)?.0)
        })?;
        Ok(vectors.to_device(self.encoder.backend().device())?)
    }

    /// The gradients of a loss on the vectors of `texts`, under dropout drawn from `rng`.
    ///
    /// `loss` gets the vectors `[spans, width]` and returns a scalar, with anything else that the
    /// caller wants back. The store has the gradients of these parameters, and of any others that
    /// the loss uses. The next call reuses its memory.
    ///
    /// The texts go through the model a batch at a time, so however many there are, memory grows
    /// only by their spans' vectors.
    pub fn gradients<R, E: From<Error>>(
        &mut self,
        texts: &[Spans],
        rng: &mut impl Rng,
        loss: impl FnOnce(&Tensor) -> std::result::Result<(Tensor, R), E>,
    ) -> std::result::Result<(GradStore, R), E> {
        let (mut sums, seed) = (self.cleared_gradients()?, rng.random());
        let (bert, width, plan) = (
            &self.encoder.bert,
            self.encoder.width(),
            Plan::new(&self.encoder.splitter, texts, TRAINING_PIECES)?,
        );
        let [hidden, attention] =
            self.tuning.dropout.map_or(bert.config.dropout(), |rate| [rate; 2]);
        let run = |index: usize, record: bool| {
            let (batch, dropout) =
                (&plan.batches[index], Some(Dropout { seed, batch: index, hidden, attention }));
            let job = Job {
                layers: self.frozen..bert.depth(),
                sequences: &batch.sequences,
                wanted: Some(&batch.wanted),
                dropout,
                record,
            };
            bert.run(&job, &self.below(&batch.sequences)?, &self.pool)
        };

        // What a layer keeps for each piece. candle keeps the result of every elementary op.
        let values = match bert.backend {
            Backend::Cpu(_) => 8 * width + bert.config.intermediate_size,
            Backend::Candle(_) => 48 * width + 3 * bert.config.intermediate_size,
        };
        let piece_bytes = (bert.depth() - self.frozen) * values * size_of::<f32>();
        let (mut vectors, mut kept, mut pieces) = (vec![0.0; plan.rows * width], Vec::new(), 0);
        for (index, batch) in plan.batches.iter().enumerate() {
            pieces += batch.pieces;
            let record = pieces * piece_bytes <= self.tuning.activation_bytes;
            let (output, backward) = run(index, record)?;
            batch.pool(&output, &mut vectors, width);
            kept.push(record.then_some(backward));
        }

        let vectors = Var::from_vec(vectors, (plan.rows, width), bert.backend.device())
            .map_err(Error::from)?;
        let (value, result) = loss(&vectors)?;
        let mut store = value.backward().map_err(Error::from)?;
        let upstream = store.remove(&vectors).ok_or(Error::UnusedVectors)?;
        let upstream: Vec<f32> =
            upstream.flatten_all().and_then(|values| values.to_vec1()).map_err(Error::from)?;
        for (index, (batch, backward)) in plan.batches.iter().zip(kept).enumerate() {
            let backward =
                backward.map_or_else(|| run(index, true).map(|(_, backward)| backward), Ok)?;
            backward(&batch.unpool(&upstream, width), &mut sums)?;
        }
        for (id, sum) in sums.get_ids().filter_map(|&id| Some((id, sums.get_id(id)?))) {
            let total = store
                .get_id(id)
                .map_or(Ok(sum.clone()), |direct| direct + sum)
                .map_err(Error::from)?;
            store.insert_id(id, total);
        }
        self.gradients = sums;
        Ok((store, result))
    }

    /// A zero gradient for each parameter, in the last step's memory if that is on the CPU.
    fn cleared_gradients(&mut self) -> Result<GradStore> {
        let mut sums = std::mem::take(&mut self.gradients);
        let native = matches!(self.encoder.backend(), Backend::Cpu(_));
        for (_, var) in self.parameters.iter() {
            match sums.get(var) {
                Some(sum) if native => host::write(sum, |values| values.fill(0.0))?,
                _ => drop(sums.insert(var, var.zeros_like()?)),
            }
        }
        Ok(sums)
    }

    /// The output of the frozen layers for every piece of `sequences`.
    fn below(&self, sequences: &[Vec<u32>]) -> Result<Vec<f32>> {
        let (bert, width) = (&self.encoder.bert, self.encoder.width());
        if self.frozen == 0 {
            return bert.embed(sequences);
        }
        let cache = self.cache.read().unwrap_or_else(PoisonError::into_inner);
        let known: Vec<Option<Vec<f32>>> =
            sequences.iter().map(|ids| cache.windows.get(ids).cloned()).collect();
        drop(cache);
        let missing: Vec<Vec<u32>> = sequences
            .iter()
            .zip(&known)
            .filter(|(_, known)| known.is_none())
            .map(|(ids, _)| ids.clone())
            .collect();
        let job = Job {
            layers: 0..self.frozen,
            sequences: &missing,
            wanted: None,
            dropout: None,
            record: false,
        };
        let computed = if missing.is_empty() {
            Vec::new()
        } else {
            bert.run(&job, &bert.embed(&missing)?, &self.pool)?.0
        };

        let (mut cache, mut computed) =
            (self.cache.write().unwrap_or_else(PoisonError::into_inner), &computed[..]);
        let mut all = Vec::with_capacity(sequences.iter().map(Vec::len).sum::<usize>() * width);
        for (ids, known) in sequences.iter().zip(&known) {
            let rows = known
                .as_deref()
                .or_else(|| computed.split_off(..ids.len() * width))
                .unwrap_or_default();
            all.extend_from_slice(rows);
            if cache.bytes + size_of_val(rows) <= self.tuning.cache_bytes
                && !cache.windows.contains_key(ids)
            {
                cache.bytes += size_of_val(rows);
                cache.windows.insert(ids.clone(), rows.to_vec());
            }
        }
        Ok(all)
    }

    /// Writes the tuned layers under the names that the checkpoint has for them.
    /// [`ModelFiles::with_tuned`] lays them over `base`, the model that they started from.
    pub fn save(&self, path: impl AsRef<Path>, base: &EncoderId) -> Result<()> {
        let mut tensors = Vec::new();
        for (name, var) in self.parameters.iter() {
            if name.contains(QKV) {
                tensors.extend(
                    QKV_PARTS
                        .map(|part| name.replace(QKV, part))
                        .into_iter()
                        .zip(var.detach().chunk(3, 0)?),
                );
            } else {
                tensors.push((name.to_owned(), var.as_detached_tensor()));
            }
        }
        Ok(TUNED.save(path.as_ref(), base, &(), tensors)?)
    }
}
