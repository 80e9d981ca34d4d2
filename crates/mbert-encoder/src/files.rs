//! Where a model's files are, and what identifies them.

use std::fs::File;
use std::path::{Path, PathBuf};

use train_kit::{Checkpoint, EncoderId, Format};

use crate::config::Config;
use crate::{Error, Layer, Result};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";
/// A model's files, in the order of its fingerprint.
pub const MODEL_FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];
pub const TUNED: Format = Format { name: "mbert-encoder-tuned", version: 1 };

const TUNED_SUFFIX: &str = " (tuned)";

/// The name by which to find the model that `id` records, without any tuned layers: `name@commit`, or
/// for a model that came from a folder, the folder's own name.
pub fn hub_name(id: &EncoderId) -> String {
    let name = id.model.trim_end_matches(TUNED_SUFFIX);
    id.revision.as_ref().map_or_else(|| name.to_owned(), |commit| format!("{name}@{commit}"))
}

/// A folder with a model's `config.json`, `tokenizer.json` and `model.safetensors`.
///
/// The weights are memory-mapped, so the files must not change while an encoder uses them.
#[derive(Clone, Debug)]
pub struct ModelFiles {
    pub(crate) name: String,
    pub(crate) revision: Option<String>,
    /// Known for a model from the hub, whose files were hashed when they were verified.
    pub(crate) fingerprint: Option<String>,
    pub(crate) folder: PathBuf,
    pub(crate) config: Config,
    /// Files of tuned layers, each laid over the ones before.
    pub(crate) tuned: Vec<PathBuf>,
}

impl ModelFiles {
    /// Checks that `folder` has the files of a supported model.
    pub fn from_folder(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().canonicalize().map_err(Error::file(folder.as_ref()))?;
        let config = Config::read(&folder.join(CONFIG))?;
        for file in [TOKENIZER, WEIGHTS] {
            let path = folder.join(file);
            let get_reason = |cause: std::io::Error| {
                let advice = get_conversion_advice(file, &|other| folder.join(other).exists());
                advice.unwrap_or_else(|| cause.to_string())
            };
            path.metadata().map_err(get_reason).map_err(Error::file(&path))?;
        }
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, revision: None, fingerprint: None, folder, config, tuned: Vec::new() })
    }

    /// This model with the layers that a [`Tuner`](crate::Tuner) saved from it.
    pub fn with_tuned(mut self, path: impl AsRef<Path>) -> Result<Self> {
        self.id_for(&TUNED.load::<()>(path.as_ref())?)?;
        self.name.push_str(TUNED_SUFFIX);
        self.fingerprint = None;
        self.tuned.push(path.as_ref().into());
        Ok(self)
    }

    /// The folder, which for a hub model is in the hub's cache.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The length of the model's vectors.
    pub fn width(&self) -> usize {
        self.config.hidden_size
    }

    /// What caches and checkpoints record of this model at `layer`. It hashes all the files, unless
    /// they come from the hub, where that was done once.
    pub fn id(&self, layer: Layer) -> Result<EncoderId> {
        Ok(EncoderId {
            layer: self.config.layer(layer)?,
            model: self.name.clone(),
            revision: self.revision.clone(),
            fingerprint: self.fingerprint.clone().map_or_else(|| self.hash(), Ok)?,
        })
    }

    /// Checks that `checkpoint` was made on this model, and gives its [`Self::id`] at that layer.
    pub fn id_for<I>(&self, checkpoint: &Checkpoint<I>) -> Result<EncoderId> {
        // Another model may lack the layer, and is still to be refused for what it is.
        let id = self.id(Layer::At(checkpoint.encoder.layer.min(self.config.num_hidden_layers)))?;
        checkpoint.require_encoder(&id)?;
        Ok(id)
    }

    fn hash(&self) -> Result<String> {
        let files = MODEL_FILES.map(|file| self.folder.join(file));
        compute_fingerprint(&[&files, &self.tuned[..]].concat())
    }
}

/// Returns the BLAKE3 hash of the concatenated files.
pub fn compute_fingerprint(paths: &[PathBuf]) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    for path in paths {
        File::open(path)
            .and_then(|file| hasher.update_reader(file).map(drop))
            .map_err(Error::file(path))?;
    }
    Ok(hasher.finalize().to_string())
}

/// Says how to produce `missing_file`, if the model has it in a format that this crate does not read.
pub fn get_conversion_advice(
    missing_file: &str,
    has_file: &dyn Fn(&str) -> bool,
) -> Option<String> {
    let (pytorch, slow) =
        ("weights are in PyTorch's format", "directory has only a slow tokenizer");
    let alternatives = [
        (WEIGHTS, "model.safetensors.index.json", "weights are sharded"),
        (WEIGHTS, "pytorch_model.bin", pytorch),
        (WEIGHTS, "pytorch_model.bin.index.json", pytorch),
        (TOKENIZER, "vocab.txt", slow),
        (TOKENIZER, "sentencepiece.bpe.model", slow),
    ];
    let (_, alternative, problem) = alternatives
        .into_iter()
        .find(|&(file, alternative, _)| file == missing_file && has_file(alternative))?;
    Some(format!(
        "the model's {problem} ({alternative}). Convert it with Python's transformers, and use DIR as \
         the model: AutoModel.from_pretrained(MODEL).save_pretrained(DIR, max_shard_size=\"100GB\"); \
         AutoTokenizer.from_pretrained(MODEL).save_pretrained(DIR)"
    ))
}
