//! An encoder with its pretrained weights.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use candle_core::Device;
use mbert_encoder::{Backend, ENCODING_VERSION, Encoder, Layer, ModelFiles, Spans};
use train_kit::{Dense, EncoderId};

use crate::passage::Passage;
use crate::pretraining::{RECIPE_VERSION, train_weights};
use crate::reader::Reader;
use crate::weights::{FORMAT, Weights};
use crate::{Error, Result};

/// The passages whose raw vectors are held at a time.
const CHUNK_SIZE: usize = 256;
/// The files of an `oted_train` run's folder.
const RUN_MODEL: &str = "model.safetensors";
const RUN_TUNED: &str = "encoder.safetensors";

/// How a [`Model`] is loaded.
#[derive(Clone, Debug)]
pub struct Options {
    /// The top layer that is read. By default it is the one that weights are bundled for, or else
    /// the one at two thirds of the encoder.
    pub layer: Option<Layer>,
    /// The encoder's device and arithmetic. The detector's small networks are always on the CPU.
    pub backend: Backend,
    /// The folder of an `oted_train` run. Its layer, its projection and any tuned layers are used.
    pub checkpoint: Option<PathBuf>,
    /// Where weights that had to be trained are kept: by default `event-detect` in the user's cache.
    pub cache: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        let cache = dirs::cache_dir().map(|folder| folder.join("event-detect"));
        Self { layer: None, backend: Backend::default(), checkpoint: None, cache }
    }
}

#[derive(Debug)]
struct Parts {
    id: EncoderId,
    reader: Reader,
    weights: Weights,
}

/// An encoder, and the pretrained weights that are independent of the event types. Clones share
/// both, so many detectors cost little more than one.
#[derive(Clone, Debug)]
pub struct Model(Arc<Parts>);

impl Model {
    /// Loads an encoder with the default [`Options`].
    ///
    /// Weights are bundled for [`LABSE`](crate::LABSE) and [`MINILM`](crate::MINILM). For any other
    /// encoder, layer or checkpoint they are trained and cached, which takes about as long as encoding
    /// 12,000 sentences.
    pub fn load(files: &ModelFiles) -> Result<Self> {
        Self::load_with(files, &Options::default(), |_, _| {})
    }

    /// Like [`Self::load`]. If weights have to be trained, `progress` is told the steps done and their
    /// number.
    pub fn load_with(
        files: &ModelFiles,
        options: &Options,
        progress: impl Fn(usize, usize),
    ) -> Result<Self> {
        let Some(run) = &options.checkpoint else {
            let id = files.id(options.layer.unwrap_or(Layer::TwoThirds))?;
            return Self::load_parts(files, id, None, options, &progress);
        };
        let files = Self::files_of_run(files.clone(), run)?;
        let id = files.id(options.layer.unwrap_or(Layer::At(Self::encoder_of_run(run)?.layer)))?;
        let projection = fsl_heads::Model::load_projection(run.join(RUN_MODEL), &id, &Device::Cpu)?;
        Self::load_parts(&files, id, Some(projection), options, &progress)
    }

    /// Unless `options` names a layer, that of bundled weights replaces the one of `id`.
    pub(crate) fn load_parts(
        files: &ModelFiles,
        mut id: EncoderId,
        projection: Option<Dense>,
        options: &Options,
        progress: &dyn Fn(usize, usize),
    ) -> Result<Self> {
        let bundled = Weights::find_bundled(&id.fingerprint)?.filter(|checkpoint| {
            projection.is_none()
                && (options.layer.is_none() || checkpoint.encoder.layer == id.layer)
        });
        id.layer = bundled.as_ref().map_or(id.layer, |checkpoint| checkpoint.encoder.layer);
        let reader = Reader::load(files, id.layer, options.backend.clone(), projection)?;
        let weights = match bundled {
            Some(checkpoint) => Weights::from_checkpoint(&checkpoint, reader.dimension())?,
            None => load_or_train_weights(&reader, &id, options.cache.as_deref(), progress)?,
        };
        Ok(Self::new(id, reader, weights))
    }

    /// [`Self::train_on`] with the bundled data alone.
    pub fn train(
        files: &ModelFiles,
        options: impl Into<mbert_encoder::Options>,
        output_directory: &Path,
        progress: impl Fn(usize, usize),
    ) -> Result<Self> {
        Self::train_on(files, options, None, output_directory, progress)
    }

    /// Trains weights for an encoder even if some are bundled or cached, and writes them to
    /// `output_directory` as `prior.safetensors`, beside a `space.safetensors` for `type-names`.
    ///
    /// `corpora_directory` adds the public corpora that the bundled weights are trained on. `options`
    /// can be just a [`Layer`].
    pub fn train_on(
        files: &ModelFiles,
        options: impl Into<mbert_encoder::Options>,
        corpora_directory: Option<&Path>,
        output_directory: &Path,
        progress: impl Fn(usize, usize),
    ) -> Result<Self> {
        std::fs::create_dir_all(output_directory).map_err(Error::io(output_directory))?;
        let mbert_encoder::Options { layer, backend } = options.into();
        let id = files.id(layer)?;
        let reader = Reader::load(files, id.layer, backend, None)?;
        let (weights, space) = train_weights(&reader, corpora_directory, &progress)?;
        weights.save(&output_directory.join("prior.safetensors"), &id)?;
        space.save(output_directory.join("space.safetensors"), &id)?;
        Ok(Self::new(id, reader, weights))
    }

    /// The encoder that the `oted_train` run in `folder` was trained on.
    pub fn encoder_of_run(folder: impl AsRef<Path>) -> Result<EncoderId> {
        Ok(fsl_heads::Model::encoder_of(folder.as_ref().join(RUN_MODEL))?)
    }

    /// `files`, with the layers that the `oted_train` run in `folder` tuned, if any.
    pub fn files_of_run(files: ModelFiles, folder: impl AsRef<Path>) -> Result<ModelFiles> {
        let tuned = Some(folder.as_ref().join(RUN_TUNED)).filter(|path| path.exists());
        Ok(tuned.iter().try_fold(files, ModelFiles::with_tuned)?)
    }

    /// The encoder and layer that it reads.
    pub fn id(&self) -> &EncoderId {
        &self.0.id
    }

    /// Its encoder.
    pub fn encoder(&self) -> &Encoder {
        &self.0.reader.encoder
    }

    pub(crate) fn new(id: EncoderId, reader: Reader, weights: Weights) -> Self {
        Self(Arc::new(Parts { id, reader, weights }))
    }

    pub(crate) fn reader(&self) -> &Reader {
        &self.0.reader
    }

    pub(crate) fn weights(&self) -> &Weights {
        &self.0.weights
    }

    /// Encodes `texts`, whose spans are triggers. `progress` gets the number that are finished.
    pub(crate) fn encode_passages(
        &self,
        texts: &[Spans],
        progress: &dyn Fn(usize),
    ) -> Result<Vec<Passage>> {
        let mut passages = Vec::with_capacity(texts.len());
        for chunk in texts.chunks(CHUNK_SIZE) {
            let units = self.reader().split_texts(chunk)?;
            passages.extend(
                self.weights().units.build_passages(&units, &self.reader().encode(&units)?)?,
            );
            progress(passages.len());
        }
        Ok(passages)
    }
}

/// Returns the weights for `reader` from `cache`, or else trains and caches them. A cache that cannot
/// be read or written only costs time.
fn load_or_train_weights(
    reader: &Reader,
    id: &EncoderId,
    cache: Option<&Path>,
    progress: &dyn Fn(usize, usize),
) -> Result<Weights> {
    let mut key = blake3::Hasher::new();
    let (EncoderId { fingerprint, layer, .. }, precision) =
        (id, reader.encoder.backend().precision().name());
    key.update(
        format!("{fingerprint} {layer} {precision} {ENCODING_VERSION} {RECIPE_VERSION}").as_bytes(),
    );
    for tensor in reader.projection.iter().flat_map(|dense| [&dense.weight, &dense.bias]) {
        tensor.write_bytes(&mut key)?;
    }
    let path = cache.map(|directory| directory.join(format!("{}.safetensors", key.finalize())));
    let stored = path.as_ref().and_then(|path| FORMAT.load::<()>(path).ok());
    if let Some(weights) =
        stored.and_then(|stored| Weights::from_checkpoint(&stored, reader.dimension()).ok())
    {
        return Ok(weights);
    }
    let (weights, _) = train_weights(reader, None, progress)?;
    if let Some((directory, path)) = cache.zip(path) {
        let _ = std::fs::create_dir_all(directory).map(|()| weights.save(&path, id));
    }
    Ok(weights)
}
