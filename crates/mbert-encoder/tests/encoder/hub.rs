//! Downloads and the cache, against a mock on loopback.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use mbert_encoder::{Encoder, Hub, Layer, MBERT, MINILM, ModelFiles};

use crate::common::Result;
use crate::mock_hub::{COMMIT, CONFIG, Failure, HTML, MODEL, MockHub, TOKENIZER, WEIGHTS};

const MBERT_COMMIT: &str = "3f076fdb1ab68d5b2880cb87a0886f315b8146f8";

fn load_model(hub: &Hub, model: &str) -> mbert_encoder::Result<ModelFiles> {
    hub.load_model(model, &|_| {})
}

#[track_caller]
fn assert_load_error(hub: &Hub, model: &str, expected: &str) {
    let message = load_model(hub, model).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

/// Loads [`MODEL`], and checks that its files are the server's.
#[track_caller]
fn assert_loads(mock: &MockHub) {
    let files = load_model(&mock.hub, MODEL).unwrap();
    for file in [CONFIG, TOKENIZER, WEIGHTS] {
        assert!(fs::read(files.folder().join(file)).unwrap() == mock.state().files[file], "{file}");
    }
}

fn to_offline(hub: &Hub) -> Hub {
    let mut hub = hub.clone();
    hub.is_offline = true;
    hub
}

/// Zeroes the end of a file in place, and restores its modification time.
fn zero_tail(path: &Path, byte_count: usize) -> Result {
    let mut file = File::options().write(true).open(path)?;
    let modified = file.metadata()?.modified()?;
    // A file system's clock may only advance every few milliseconds.
    std::thread::sleep(Duration::from_millis(20));
    file.seek(SeekFrom::End(-(byte_count as i64)))?;
    file.write_all(&vec![0; byte_count])?;
    Ok(file.set_modified(modified)?)
}

#[test]
#[cfg(unix)]
fn a_download_has_pythons_layout_and_is_then_used_without_requests() -> Result {
    let mock = MockHub::start();
    let (sender, receiver) = mpsc::channel();
    let files = mock.hub.load_model(MODEL, &|download| sender.send(download).unwrap())?;
    Encoder::load(&files, Layer::Last)?;
    let last = receiver.try_iter().last().unwrap();
    let size = mock.state().files[WEIGHTS].len() as u64;
    assert_eq!((last.file, last.done, last.total), (WEIGHTS, size, size));

    assert_eq!(fs::read_to_string(mock.get_path("refs/main"))?, COMMIT);
    assert_eq!(fs::read_dir(mock.get_path("blobs"))?.count(), 3);
    for file in [CONFIG, TOKENIZER, WEIGHTS] {
        let etag = mock.state().get_etag(file);
        assert_eq!(mock.get_snapshot_path(file).read_link()?, Path::new("../../blobs").join(&etag));
        assert!(mock.get_path(&format!("../.locks/models--owner--tiny/{etag}.lock")).exists());
    }
    mock.state().requests.clear();
    let expected = ModelFiles::from_folder(files.folder())?.id(Layer::Last)?;
    for model in [MODEL, &format!("{MODEL}@{COMMIT}")] {
        let actual = load_model(&mock.hub, model)?.id(Layer::Last)?;
        assert!(actual.matches(&expected) && actual.revision.as_deref() == Some(COMMIT));
    }
    assert_load_error(
        &to_offline(&mock.hub),
        "owner/other",
        "not in the cache, and HF_HUB_OFFLINE",
    );
    assert!(mock.state().requests.is_empty());
    Ok(())
}

#[test]
fn a_failed_download_is_an_error_and_caches_nothing() {
    // Each case has the number of requests that it takes to give up.
    let cases = [
        (Failure::Status(403), 1, "HTTP status 403; check the model's name, and set HF_TOKEN"),
        (Failure::Status(206), 1, "HTTP status 206"),
        (Failure::Status(429), 3, "HTTP status 429"),
        (Failure::Status(503), 3, "HTTP status 503"),
        (Failure::Html(false), 1, "the server sent 53 bytes, expected"),
        (Failure::Html(true), 1, "its checksum is not"),
        (Failure::Zeroed, 1, "its checksum is not"),
        (Failure::ShortBody, 1, "bytes, expected"),
        (Failure::Disconnect, 3, "the connection closed"),
        (Failure::StallBeforeHeaders, 3, "within the timeout"),
        (Failure::StallInBody, 3, "within the timeout"),
        (Failure::RedirectLoop, 0, "redirected more than 10 times"),
    ];
    let check_case = |file, (failure, request_count, expected): (Failure, usize, &str)| {
        let mock = MockHub::start();
        let mut hub = mock.hub.clone();
        if matches!(failure, Failure::StallBeforeHeaders | Failure::StallInBody) {
            hub.timeout = Duration::from_secs(1);
        }
        mock.fail(file, failure, 20);
        let message = load_model(&hub, MODEL).unwrap_err().to_string();
        assert!(message.contains(expected) && message.contains(file), "{failure:?}: {message}");
        let remaining_count = mock.state().failures.remove(file).unwrap().len();
        assert!(request_count == 0 || remaining_count == 20 - request_count, "{failure:?}");
        let blob_count = fs::read_dir(mock.get_path("blobs")).unwrap().count();
        assert_eq!(blob_count, if file == CONFIG { 0 } else { 2 }, "{failure:?}");
        assert!(mock.get_snapshot_path(file).symlink_metadata().is_err());
        assert_loads(&mock);
    };
    // The cases mostly wait, so they run together.
    std::thread::scope(|scope| {
        for file in [CONFIG, WEIGHTS] {
            for case in cases {
                scope.spawn(move || check_case(file, case));
            }
        }
    });
}

#[test]
fn transient_failures_are_retried() {
    let mock = MockHub::start();
    mock.state().failures.insert(WEIGHTS, vec![Failure::Disconnect, Failure::Status(429)]);
    assert_loads(&mock);
    assert_eq!(mock.take_weight_download_count(), 3);
}

#[test]
fn without_a_checksum_the_format_is_checked() {
    let mock = MockHub::start();
    mock.state().opaque_etag = Some(|file| format!("v1-{file}"));
    for (file, expected) in [(TOKENIZER, "it is not JSON"), (WEIGHTS, "it is not safetensors")] {
        mock.fail(file, Failure::Html(true), 1);
        assert_load_error(&mock.hub, MODEL, expected);
    }
    assert_loads(&mock);
}

#[test]
fn headers_that_are_not_file_names_are_rejected() {
    let mock = MockHub::start();
    mock.state().opaque_etag = Some(|_| "../outside".into());
    assert_load_error(&mock.hub, MODEL, "no valid ETag header");
    mock.state().commit = "..".into();
    assert_load_error(&mock.hub, MODEL, "no valid X-Repo-Commit header");
    assert_eq!(fs::read_dir(&mock.hub.cache_directory).unwrap().count(), 0);
}

#[test]
fn the_token_is_sent_only_to_the_endpoint() -> Result {
    let mut mock = MockHub::start();
    mock.hub.token = Some("test-token".into());
    load_model(&mock.hub, "tiny")?;
    let requests = mock.state().requests.clone();
    assert!(requests.iter().any(|request| request.is_storage));
    for request in requests {
        let expected = (!request.is_storage).then_some("Bearer test-token");
        assert_eq!(request.authorization.as_deref(), expected, "{request:?}");
    }
    Ok(())
}

#[test]
fn names_may_lack_an_owner_and_revisions_may_have_slashes() -> Result {
    let mock = MockHub::start();
    let files = load_model(&mock.hub, "tiny@refs/pr/1")?;
    assert!(files.folder().ends_with(format!("models--tiny/snapshots/{COMMIT}")));
    assert_eq!(mock.state().requests[0].path, "/tiny/resolve/refs%2Fpr%2F1/config.json");
    load_model(&to_offline(&mock.hub), "tiny@refs/pr/1")?;
    for model in ["", "./tiny", "a/b/c", "a/../b", "a/b@../c", "a/b@", "a b"] {
        assert_load_error(&mock.hub, model, "nor a hub name");
    }
    Ok(())
}

#[test]
fn other_formats_of_weights_and_tokenizers_get_advice() -> Result {
    for (missing, alternative, expected) in [
        (WEIGHTS, "model.safetensors.index.json", "weights are sharded"),
        (WEIGHTS, "pytorch_model.bin", "weights are in PyTorch's format"),
        (TOKENIZER, "vocab.txt", "has only a slow tokenizer"),
    ] {
        let mock = MockHub::start();
        mock.state().files.remove(missing);
        assert_load_error(&mock.hub, MODEL, "HTTP status 404");
        mock.state().files.insert(alternative, b"{}".into());
        assert_load_error(&mock.hub, MODEL, expected);

        let directory = tempfile::tempdir()?;
        for (file, bytes) in &mock.state().files {
            fs::write(directory.path().join(file), bytes)?;
        }
        let message = ModelFiles::from_folder(&directory).unwrap_err().to_string();
        assert!(message.contains(expected) && message.contains("save_pretrained"), "{message}");
    }
    Ok(())
}

#[test]
fn concurrent_first_runs_wait_for_the_lock_and_download_once() -> Result {
    let mock = MockHub::start();
    let etag = mock.state().get_etag(WEIGHTS);
    let lock_directory = mock.hub.cache_directory.join(".locks/models--owner--tiny");
    fs::create_dir_all(&lock_directory)?;
    let lock = File::create(lock_directory.join(format!("{etag}.lock")))?;
    lock.lock()?;
    fs::create_dir_all(mock.get_path("blobs"))?;
    let abandoned = mock.get_path(&format!("blobs/{etag}.1234.rs.incomplete"));
    fs::write(&abandoned, "partial")?;

    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        let run = || mock.hub.load_model(MODEL, &|download| sender.send(download.file).unwrap());
        let runs = [scope.spawn(run), scope.spawn(run)];
        // Each run reports the weights once before it waits for their lock.
        receiver.iter().filter(|&file| file == WEIGHTS).take(2).for_each(drop);
        let early_download_count = mock.take_weight_download_count();
        drop(lock);
        for run in runs {
            run.join().unwrap().unwrap();
        }
        assert_eq!([early_download_count, mock.take_weight_download_count()], [0, 1]);
    });
    assert!(!abandoned.exists());
    Ok(())
}

#[test]
#[cfg(unix)]
fn a_cache_that_holds_an_error_page_is_repaired() -> Result {
    for poisoned in [CONFIG, TOKENIZER, WEIGHTS] {
        let mock = MockHub::start();
        for directory in ["blobs", "refs", &format!("snapshots/{COMMIT}")] {
            fs::create_dir_all(mock.get_path(directory))?;
        }
        fs::write(mock.get_path("refs/main"), COMMIT)?;
        for file in [CONFIG, TOKENIZER, WEIGHTS] {
            let state = mock.state();
            let blob = mock.get_path(&format!("blobs/{}", state.get_etag(file)));
            fs::write(&blob, if file == poisoned { HTML } else { &state.files[file] })?;
            std::os::unix::fs::symlink(blob, mock.get_snapshot_path(file))?;
        }
        assert_load_error(&to_offline(&mock.hub), MODEL, &format!("{poisoned} is corrupt"));
        assert_loads(&mock);
        assert_eq!(mock.take_weight_download_count(), usize::from(poisoned == WEIGHTS));
    }
    Ok(())
}

#[test]
#[cfg(unix)]
fn files_are_verified_once_and_again_after_any_change() -> Result {
    let mock = MockHub::start();
    let fingerprint = load_model(&mock.hub, MODEL)?.id(Layer::Last)?.fingerprint;
    // The fingerprint of an unchanged snapshot comes from the stamp, so no file is hashed.
    let stamp = mock.get_path(&format!("../.locks/models--owner--tiny/{COMMIT}.verified"));
    fs::write(&stamp, fs::read_to_string(&stamp)?.replace(&fingerprint, "from-stamp"))?;
    assert_eq!(load_model(&mock.hub, MODEL)?.id(Layer::Last)?.fingerprint, "from-stamp");

    zero_tail(&mock.get_snapshot_path(WEIGHTS), 1000)?;
    assert_load_error(&to_offline(&mock.hub), MODEL, "model.safetensors is corrupt");
    assert_loads(&mock);
    assert_eq!(mock.take_weight_download_count(), 2);
    fs::write(&stamp, "truncated")?;
    assert_eq!(
        load_model(&to_offline(&mock.hub), MODEL)?.id(Layer::Last)?.fingerprint,
        fingerprint
    );
    Ok(())
}

#[test]
fn a_pinned_fingerprint_is_never_assumed() {
    let mock = MockHub::start();
    assert_load_error(&mock.hub, MBERT, &format!("returned commit {COMMIT}"));
    mock.state().commit = MBERT_COMMIT.into();
    // The first call downloads. The second finds those files in the cache, and downloads them again.
    for _ in 0..2 {
        assert_load_error(&mock.hub, MBERT, "expected 782b27d094c0");
        assert_eq!(mock.take_weight_download_count(), 1);
    }
    assert_load_error(&to_offline(&mock.hub), MBERT, "are corrupt, and HF_HUB_OFFLINE is set");
}

#[test]
#[ignore = "needs a real model"]
fn real_pinned_model_with_zeroed_weights_is_rejected() -> Result {
    let (original, cache) = (ModelFiles::from_hub(MINILM, |_| {})?, tempfile::tempdir()?);
    let cache_root = original.folder().ancestors().nth(3).unwrap();
    let snapshot = cache.path().join(original.folder().strip_prefix(cache_root)?);
    fs::create_dir_all(&snapshot)?;
    for file in [CONFIG, TOKENIZER, WEIGHTS] {
        fs::copy(original.folder().join(file), snapshot.join(file))?;
    }
    let hub = to_offline(&Hub::new(cache.path()));
    assert!(load_model(&hub, MINILM)?.id(Layer::Last)?.matches(&original.id(Layer::Last)?));
    zero_tail(&snapshot.join(WEIGHTS), 4 << 20)?;
    assert_load_error(&hub, MINILM, "are corrupt");
    Ok(())
}
