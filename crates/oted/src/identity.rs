//! What identifies a run: the contents of `run.id`.

use std::path::{Path, PathBuf};

use fsl_heads::CustomHead;
use mbert_encoder::Precision;
use serde::{Deserialize, Serialize};
use train_kit::EncoderId;

use crate::cache::hash_request;
use crate::data::Splits;
use crate::held_out::{HeldOut, TestSets};
use crate::{Config, Error, Result};

/// All that decides a seed's results. Settings are compared as values, so a run is still known after a
/// release adds one with a default.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// Of this record, and of what `inputs` hashes.
    version: u32,
    config: Config,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    custom_head: Option<String>,
    /// A hash of the encoder, its arithmetic, the texts and the episodes.
    inputs: String,
}

impl Identity {
    /// The identity of a training run.
    pub fn from_splits(
        config: Config,
        custom_head: Option<&CustomHead>,
        precision: Precision,
        encoder: &EncoderId,
        splits: &Splits,
    ) -> Self {
        let mut hasher = blake3::Hasher::new();
        let classes = splits.train.candidates.pool.classes();
        let classes: Vec<_> = classes.iter().map(|class| &class.items).collect();
        hasher.update(
            serde_json::json!([precision, encoder.fingerprint, classes]).to_string().as_bytes(),
        );
        let tests = &splits.tests.ordinary;
        for items in splits.for_training().into_iter().chain(tests.iter().map(HeldOut::items)) {
            hash_request(&mut hasher, &items.request());
        }
        tests.iter().chain([&splits.dev]).for_each(|set| hash_episodes(&mut hasher, set));
        let custom_head = custom_head.map(|head| head.name().to_owned());
        Self { version: 1, config, custom_head, inputs: hasher.finalize().to_string() }
    }

    /// The identity of an evaluation of the checkpoints at `model_paths`, which record their
    /// encoder and their head.
    pub fn from_checkpoints(
        config: Config,
        precision: Precision,
        model_paths: &[PathBuf],
        tests: &TestSets,
    ) -> Result<Self> {
        let mut hasher = blake3::Hasher::new();
        hasher.update(precision.name().as_bytes());
        for path in model_paths {
            hasher.update(&std::fs::read(path).map_err(Error::io(path))?);
        }
        for set in &tests.ordinary {
            hash_request(&mut hasher, &set.items().request());
            hash_episodes(&mut hasher, set);
        }
        Ok(Self { version: 1, config, custom_head: None, inputs: hasher.finalize().to_string() })
    }

    /// Returns `runs/<prefix>-<hash>`.
    pub fn to_default_directory(&self, prefix: &str) -> PathBuf {
        let hash = blake3::hash(serde_json::json!(self).to_string().as_bytes()).to_hex();
        Path::new("runs").join(format!("{prefix}-{hash:.8}"))
    }
}

fn hash_episodes(hasher: &mut blake3::Hasher, HeldOut { list, file, .. }: &HeldOut) {
    hasher.update(serde_json::json!([file.to_string_lossy(), list.types()]).to_string().as_bytes());
    for episode in list.episodes() {
        for example in episode.support.iter().chain(&episode.queries) {
            hasher
                .update(&(example.item as u64).to_le_bytes())
                .update(&(example.label as u64).to_le_bytes());
        }
    }
}
