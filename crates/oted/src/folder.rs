//! A run's output directory: its lock, its files, and which of them may be replaced.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use file_kit::{Replace, check_output};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::held_out::HeldOut;
use crate::identity::Identity;
use crate::{Challenge, Error, Result, predictions};

/// Holds the [`Identity`] of the run that the directory belongs to.
const OWNER: &str = "run.id";
pub const METRICS: &str = "metrics.json";
pub const TABLE: &str = "results.md";
pub const REPORT: &str = "report.html";
pub const PREDICTIONS: &str = "predictions.jsonl";
pub const MODEL: &str = "model.safetensors";
pub const TUNED: &str = "encoder.safetensors";
pub const STATE: &str = "state.safetensors";
const EPISODES: &str = "episodes";

pub fn get_seed_directory(run_directory: &Path, seed: u64) -> PathBuf {
    run_directory.join(format!("seed-{seed}"))
}

/// Returns `None` if `path` is missing or invalid.
fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

pub fn read_identity(directory: &Path) -> Option<Identity> {
    read_json(&directory.join(OWNER))
}

/// The seeds and the test sets that a directory's `metrics.json` has scores for.
#[derive(Default, Deserialize)]
pub struct StoredScores {
    test: serde_json::Map<String, serde_json::Value>,
    runs: Vec<StoredSeed>,
}

#[derive(Deserialize)]
struct StoredSeed {
    seed: u64,
}

impl StoredScores {
    /// The result is empty unless `directory` holds a finished run with `identity`.
    pub fn read(directory: &Path, identity: &Identity) -> Self {
        let is_same_run = read_identity(directory).as_ref() == Some(identity);
        read_json(&directory.join(METRICS)).filter(|_| is_same_run).unwrap_or_default()
    }

    /// Returns the stored seeds that `seeds` lacks.
    pub fn find_missing_seeds(&self, seeds: &[u64]) -> Vec<u64> {
        self.runs.iter().map(|run| run.seed).filter(|seed| !seeds.contains(seed)).collect()
    }

    pub fn list_challenges(&self) -> impl Iterator<Item = Challenge> {
        let suffixes = || self.test.keys().filter_map(|name| Some(name.split_once('/')?.1));
        Challenge::ALL.into_iter().filter(move |kind| suffixes().any(|name| name == kind.name()))
    }
}

/// What a run is going to write, and what it reads.
pub struct OutputPlan<'a> {
    pub identity: &'a Identity,
    pub seeds: &'a [u64],
    /// The sets whose episode lists are saved.
    pub sets: &'a [&'a HeldOut<'a>],
    pub inputs: &'a [PathBuf],
    pub overwrite: bool,
}

/// A directory that this process has locked for as long as the value lives.
pub struct Folder {
    pub path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Locks `path` for the run of `plan`, and saves its episode lists.
    ///
    /// Results that the run would not reproduce are an error, or with `plan.overwrite` are removed.
    /// An input, or a file in a directory without `run.id`, is never replaced or removed.
    pub fn claim(path: PathBuf, plan: &OutputPlan) -> Result<Self> {
        check_outputs(&path, plan)?;
        std::fs::create_dir_all(&path).map_err(Error::io(&path))?;
        let lock = File::options().create(true).append(true).read(true).open(path.join(".lock"));
        let lock = lock.map_err(Error::io(&path))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(Error::Busy { folder: path }),
            Err(TryLockError::Error(cause)) => return Err(Error::Io { path, cause }),
        }
        let folder = Self { path, _lock: lock };
        let (path, owner) = (&folder.path, read_identity(&folder.path));
        let is_same_run = owner.as_ref() == Some(plan.identity);
        let results = list_results(path)?;
        if plan.overwrite {
            results
                .iter()
                .try_for_each(|file| std::fs::remove_file(file).map_err(Error::io(file)))?;
        } else if is_same_run {
            let seeds = StoredScores::read(path, plan.identity).find_missing_seeds(plan.seeds);
            if !seeds.is_empty() {
                return Err(Error::OtherSeeds { directory: folder.path, seeds });
            }
            let replace = Replace::WithSignature(predictions::SIGNATURE);
            check_output(path.join(PREDICTIONS), replace, plan.inputs)?;
        } else if !results.is_empty() || owner.is_none() && path.join(OWNER).exists() {
            return Err(Error::OtherRun { folder: folder.path });
        }
        if !is_same_run {
            folder.write_json(OWNER, plan.identity)?;
        }
        let episodes = create_directory(path.join(EPISODES))?;
        for HeldOut { corpus, list, file, .. } in plan.sets {
            list.save(episodes.join(file), corpus)?;
        }
        Ok(folder)
    }

    /// The directory of one seed, which is created if it is missing.
    pub fn seed(&self, seed: u64) -> Result<PathBuf> {
        create_directory(get_seed_directory(&self.path, seed))
    }

    /// Copies one of a seed's files to the top of the directory.
    pub fn promote(&self, seed: u64, name: &str) -> Result<()> {
        let path = self.seed(seed)?.join(name);
        self.write(name, &std::fs::read(&path).map_err(Error::io(&path))?)
    }

    pub fn write(&self, name: &str, contents: &[u8]) -> Result<()> {
        let path = self.path.join(name);
        file_kit::write_file(&path, contents).map_err(Error::io(&path))
    }

    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec_pretty(value).map_err(Into::into);
        self.write(name, &json.map_err(Error::io(&self.path.join(name)))?)
    }
}

fn create_directory(path: PathBuf) -> Result<PathBuf> {
    std::fs::create_dir_all(&path).map_err(Error::io(&path))?;
    Ok(path)
}

/// Returns the results and the training states that exist in `directory`.
pub fn list_results(directory: &Path) -> Result<Vec<PathBuf>> {
    if !directory.is_dir() {
        return Ok(Vec::new());
    }
    let names = [METRICS, TABLE, REPORT, PREDICTIONS, MODEL, TUNED];
    let mut files = names.map(|name| directory.join(name)).to_vec();
    for entry in directory.read_dir().map_err(Error::io(directory))? {
        let entry = entry.map_err(Error::io(directory))?;
        let name = entry.file_name();
        let seed = name.to_str().and_then(|name| name.strip_prefix("seed-"));
        if seed.is_some_and(|seed| seed.parse::<u64>().is_ok()) {
            files.extend([MODEL, TUNED, STATE].map(|name| entry.path().join(name)));
        }
    }
    files.retain(|file| file.exists());
    Ok(files)
}

/// The checks that `overwrite` does not lift. They run before anything is created.
fn check_outputs(directory: &Path, plan: &OutputPlan) -> Result<()> {
    check_outside_inputs(directory, plan.inputs)?;
    let mut files = list_results(directory)?;
    files.extend(plan.sets.iter().map(|set| directory.join(EPISODES).join(&set.file)));
    let owner = directory.join(OWNER);
    for file in files.iter().chain([&owner]) {
        check_output(file, Replace::Always, plan.inputs)?;
    }
    match files.into_iter().find(|file| file.exists()) {
        Some(path) if !owner.exists() => Err(Error::ForeignFile { path }),
        _ => Ok(()),
    }
}

/// Rejects a `directory` within an input directory, whose next reader would take the run's files
/// for data.
fn check_outside_inputs(directory: &Path, inputs: &[PathBuf]) -> Result<()> {
    let absolute = std::path::absolute(directory).map_err(Error::io(directory))?;
    let ancestor = absolute.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
    let contains_output = |input: &&PathBuf| {
        let input = input.canonicalize().ok().filter(|input| input.is_dir());
        input.zip(ancestor.as_ref()).is_some_and(|(input, ancestor)| ancestor.starts_with(input))
    };
    match inputs.iter().find(contains_output) {
        Some(input) => {
            Err(Error::InsideInput { directory: directory.into(), input: input.clone() })
        }
        None => Ok(()),
    }
}
