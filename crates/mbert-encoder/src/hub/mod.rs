//! Models from the Hugging Face Hub, through the cache that Python's libraries use too.

mod cache;
mod checksum;
mod remote;
mod settings;
mod snapshot;
mod stamp;

use std::path::Path;

use self::cache::ModelCache;
pub use self::settings::Hub;
use self::snapshot::SnapshotLoader;
use crate::files::CONFIG;
use crate::{Error, LABSE, MBERT, MINILM, ModelFiles, Result};

/// The models that this crate is tested on: each one's commit, and the fingerprint of its files.
const PINNED: [(&str, &str, &str); 4] = [
    (
        MBERT,
        "3f076fdb1ab68d5b2880cb87a0886f315b8146f8",
        "782b27d094c028be2b491f345da37256f6823d6226fd9e4880763e21d7b40e06",
    ),
    (
        "FacebookAI/xlm-roberta-base",
        "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
        "2bec248bc40885613545895dd38fdc772cc41711b6d22632cafebabdc48c9eb0",
    ),
    (
        LABSE,
        "836121a0533e5664b21c7aacc5d22951f2b8b25b",
        "d01ab8db24e1a9a651ded1775886861f523c43140d2a6a7a03b9f81ce25ded9c",
    ),
    (
        MINILM,
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        "a9b4f3590be3d4e7e5f8873b3d3a85c6bde917f8f74af7328a9587f358bb6a74",
    ),
];

/// How far the download of a file has come.
#[derive(Clone, Copy, Debug)]
pub struct Download {
    /// Such as `model.safetensors`.
    pub file: &'static str,
    /// The bytes so far.
    pub done: u64,
    /// The file's size, or `done` if the server does not state it.
    pub total: u64,
}

impl ModelFiles {
    /// The folder `model` if there is one, or else the hub's model of that name.
    pub fn locate(
        model: &str,
        progress: impl Fn(Download) + Send + Sync + 'static,
    ) -> Result<Self> {
        if Path::new(model).is_dir() {
            return Self::from_folder(model);
        }
        // A mistyped directory is also a valid name on the hub.
        Self::from_hub(model, progress).map_err(|mut error| {
            if let Error::Hub { file: CONFIG, reason, .. } = &mut error {
                reason.push_str(" (and there is no directory of that name)");
            }
            error
        })
    }

    /// [`Hub::load_model`], with the settings of [`Hub::from_env`].
    pub fn from_hub(
        model: &str,
        progress: impl Fn(Download) + Send + Sync + 'static,
    ) -> Result<Self> {
        Hub::from_env()?.load_model(model, &progress)
    }
}

impl Hub {
    /// Returns the model `[owner/]name[@revision]`, and downloads the files that are not cached.
    ///
    /// Without a revision, the tested models are pinned to a commit, and others follow `main`. Files
    /// are verified once, and again if they change; a corrupt one is downloaded again. An intact
    /// cached model sends no request.
    pub fn load_model(&self, model: &str, progress: &dyn Fn(Download)) -> Result<ModelFiles> {
        let default_revision =
            PINNED.iter().find(|(name, ..)| *name == model).map_or("main", |(_, commit, _)| commit);
        let (name, revision) = model.split_once('@').unwrap_or((model, default_revision));
        let mut components = name.split('/').chain(revision.split('/'));
        if name.split('/').count() > 2 || !components.all(is_safe_name) {
            return Err(Error::UnknownModel { name: model.to_owned() });
        }
        let cache = ModelCache::new(&self.cache_directory, name);
        let loader = SnapshotLoader { hub: self, name, cache, progress };
        let commit = loader.resolve_revision(revision)?;
        let expected = PINNED.iter().find(|pinned| pinned.1 == commit).map(|pinned| pinned.2);
        let fingerprint = loader.prepare_snapshot(&commit, expected)?;
        let files = ModelFiles::from_folder(loader.cache.get_snapshot_path(&commit))?;
        Ok(ModelFiles {
            name: name.to_owned(),
            fingerprint: Some(fingerprint),
            revision: Some(commit),
            ..files
        })
    }
}

/// Whether `name` can be used unescaped as one component of a URL and of a path.
fn is_safe_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
