//! A run directory as release 0.1.0 wrote it, with rand 0.9.

use std::ops::ControlFlow::Continue;
use std::path::Path;

use mbert_encoder::{ModelFiles, Precision};
use oted::{Metrics, Progress, Run};

use crate::{read_files, setup};

/// `run` has seed 0 finished and seed 1 stopped after one epoch. `finished` has the metrics with
/// which that release completed it.
const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/run-v1");

fn copy_stored_run() -> (tempfile::TempDir, Run) {
    let (directory, mut run) = setup();
    run.model = ModelFiles::from_folder(Path::new(STORED).join("model")).unwrap();
    (run.config.precision, run.config.evaluation_episodes) = (Some(Precision::F32), 10);
    // That release sampled 8 words of a long document, and the run must continue with them.
    let unlabeled = &mut run.data.unlabeled.as_mut().unwrap().documents[0];
    unlabeled.text = format!("{} ", unlabeled.text).repeat(100);
    for (name, bytes) in read_files(&Path::new(STORED).join("run")) {
        let path = run.out.as_ref().unwrap().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    (directory, run)
}

#[test]
fn stored_run_resumes_to_the_results_of_its_release() {
    let (_directory, mut run) = copy_stored_run();
    run.seeds = vec![0, 1, 2];
    let mut resumed = Vec::new();
    let record_resumption = |progress: Progress| {
        if let Progress::Resumed { seed, epochs } = progress {
            resumed.push((seed, epochs));
        }
        Continue(())
    };
    let outcome = run.execute(record_resumption).unwrap();
    assert_eq!(resumed, [(0, 4), (1, 1)]);
    let episodes = [&outcome.folder, &Path::new(STORED).join("run")]
        .map(|run| read_files(&run.join("episodes")));
    assert!(episodes[0] == episodes[1]);

    // Seed 2 starts here, so it also covers the initial weights.
    let expected = Metrics::load(Path::new(STORED).join("finished")).unwrap();
    assert_eq!(outcome.metrics.seeds(), expected.seeds());
    for (actual, expected) in outcome.metrics.runs.iter().zip(&expected.runs) {
        assert_eq!(actual.epochs.len(), expected.epochs.len());
        for (actual, expected) in actual.epochs.iter().zip(&expected.epochs) {
            for (name, loss) in &expected.losses {
                assert!((actual.losses[name] / loss - 1.0).abs() < 1e-3, "{actual:?} {expected:?}");
            }
        }
    }
}

#[test]
fn stored_run_is_evaluated_as_a_checkpoint() {
    let (directory, mut run) = copy_stored_run();
    let run_directory = run.out.replace(directory.path().join("evaluation")).unwrap();
    let metrics = run.evaluate_checkpoint(&run_directory, |_| Continue(())).unwrap().metrics;
    assert_eq!(metrics.test, Metrics::load(run_directory).unwrap().test);
}
