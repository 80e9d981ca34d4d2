//! `encode`, and the flags for models and devices.

use candle_core::Tensor;
use event_corpus::jsonl;
use mbert_encoder::tiny;
use serde_json::Value;

use crate::common::{SAMPLE, command, fail, succeed, workplace};

#[test]
fn encode_writes_a_row_for_each_event() {
    let (folder, path) = (workplace(), format!("{SAMPLE}/dev.en.jsonl"));
    let events: usize =
        jsonl::read(&path).unwrap().documents.iter().map(|document| document.events.len()).sum();
    let mut encode =
        command(&folder, "encode --model model --layer 0 --precision f32 --out v.npz -");
    let report: Value =
        serde_json::from_str(&succeed(encode.stdin(std::fs::File::open(path).unwrap()))).unwrap();
    assert!(report["tokens"].as_u64() > Some(1000) && report["seconds"].is_f64());
    assert_eq!(
        Tensor::read_npz_by_name(folder.path().join("v.npz"), &["vectors"]).unwrap()[0].dims(),
        [events, 32]
    );
}

#[test]
fn the_device_is_named_in_any_case_and_an_unknown_one_is_refused() {
    let folder = workplace();
    succeed(&mut command(&folder, "encode --model model --device CPU"));
    for example in ["encode", "detect", "detect_train", "zeroshot", "amr_parse"] {
        fail(&mut command(&folder, &format!("{example} --device gpu")), "expected auto, cpu, cuda");
    }
    if !candle_core::utils::metal_is_available() {
        fail(&mut command(&folder, "encode --device metal:1"), "add `--features metal`");
    }
    if !candle_core::utils::cuda_is_available() {
        fail(&mut command(&folder, "encode --device cuda:1"), "add `--features cuda`");
    }
}

#[test]
fn a_cached_model_loads_with_no_request() {
    let (folder, commit) = (workplace(), "0123456789".repeat(4));
    let cached = folder.path().join("hub/models--someone--tiny");
    tiny::write(&cached.join("snapshots").join(&commit), "", 0).unwrap();
    std::fs::create_dir(cached.join("refs")).unwrap();
    std::fs::write(cached.join("refs/main"), &commit).unwrap();

    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", server.local_addr().unwrap());
    for offline in ["0", "1"] {
        succeed(
            command(&folder, "encode --model someone/tiny")
                .env("HF_ENDPOINT", &endpoint)
                .env("HF_HUB_OFFLINE", offline),
        );
    }
    fail(
        command(&folder, "encode --model someone/other").env("HF_ENDPOINT", &endpoint),
        "cannot get config.json of someone/other",
    );
    fail(
        command(&folder, "encode --model ./nowhere").env("HF_ENDPOINT", &endpoint),
        "neither a folder nor a hub name",
    );
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

#[test]
fn encode_replaces_only_its_own_output() {
    let directory = workplace();
    let corpus = std::fs::read(format!("{SAMPLE}/es.jsonl")).unwrap();
    std::fs::write(directory.path().join("e.jsonl"), &corpus).unwrap();
    std::fs::write(directory.path().join("load.py"), "load('vectors.npy')").unwrap();
    let encode = |flags: &str| command(&directory, &format!("encode --model model --out {flags}"));
    fail(&mut encode("e.jsonl"), "e.jsonl would replace an existing file");
    fail(&mut encode("load.py"), "load.py would replace an existing file");
    fail(&mut encode("e.jsonl --overwrite ./e.jsonl"), "would replace the input");
    fail(&mut encode("model/model.safetensors --overwrite"), "would replace the input");
    assert!(std::fs::read(directory.path().join("e.jsonl")).unwrap() == corpus);
    for flags in ["v.npz", "v.npz", "load.py --overwrite"] {
        succeed(&mut encode(flags));
    }
}
