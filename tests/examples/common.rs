//! Builds and runs the examples.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Mutex, PoisonError};

use mbert_encoder::tiny;
use serde_json::Value;
use tempfile::TempDir;

pub const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/sample");

/// A folder with a tiny model in `model`.
pub fn workplace() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    tiny::write(&folder.path().join("model"), "the a of", 0).unwrap();
    folder
}

pub fn command(folder: &TempDir, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(build_example(words.next().unwrap()));
    command.args(words.map(|word| word.replace("SAMPLE", SAMPLE))).current_dir(folder);
    command.env("OTED_CACHE", "cache").env("HF_HUB_CACHE", "hub").env("HF_HUB_OFFLINE", "1");
    command
}

pub fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

pub fn fail(command: &mut Command, expected: &str) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let message = String::from_utf8_lossy(&stderr);
    assert!(!status.success() && stdout.is_empty() && message.contains(expected), "{message}");
}

pub fn json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Builds the example `name` with this test's profile and features, once a process, and returns
/// the executable that Cargo reports.
fn build_example(name: &str) -> PathBuf {
    static EXECUTABLES: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let run_cargo = || {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "build",
            "--offline",
            "--message-format=json-render-diagnostics",
            "--example",
            name,
        ]);
        let flags = [
            ("--release", !cfg!(debug_assertions)),
            ("--features=cuda", cfg!(feature = "cuda")),
            ("--features=metal", cfg!(feature = "metal")),
            ("--features=mkl", cfg!(feature = "mkl")),
            ("--features=accelerate", cfg!(feature = "accelerate")),
        ];
        cargo.args(flags.iter().filter(|(_, is_enabled)| *is_enabled).map(|(flag, _)| flag));
        // Cargo sets these for a test. Build scripts that watch them would run again.
        for (variable, _) in std::env::vars_os() {
            let prefixes = ["CARGO_PKG_", "CARGO_MANIFEST_"];
            if prefixes.iter().any(|prefix| variable.to_string_lossy().starts_with(prefix)) {
                cargo.env_remove(variable);
            }
        }
        let messages = succeed(cargo.current_dir(env!("CARGO_MANIFEST_DIR")));
        let mut messages =
            messages.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        messages.find_map(|message| message["executable"].as_str().map(PathBuf::from)).unwrap()
    };
    let mut executables = EXECUTABLES.lock().unwrap_or_else(PoisonError::into_inner);
    executables.entry(name.to_owned()).or_insert_with(run_cargo).clone()
}
