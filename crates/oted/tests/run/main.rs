//! Whole runs on a tiny generated model.

mod checkpoint;
mod outputs;
mod stored;
mod type_split;

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};
use std::path::{Path, PathBuf};

use candle_core::Device;
use event_corpus::{Corpus, Document, Tokens};
use fsl_episodes::Shape;
use fsl_heads::HeadKind::{JointRidge, Matching, Prototypical, Relation, Ridge, Transport};
use fsl_heads::{HeadKind, LossWeights, Model};
use mbert_encoder::{Encoder, Layer, ModelFiles, Precision, Spans, tiny};
use oted::{Challenge, Config, Data, Error, Metrics, Preset, Progress, Run, Schedule, Study};
use tempfile::TempDir;

/// Sentences of filler words, with one of two trigger words for each of `types`.
fn corpus(name: &str, types: &[&str]) -> Corpus {
    let document = |index: usize, kind: &&str| {
        let word = |place: usize| {
            format!("w{}", (index * 7 + place * place * kind.len() + name.len()) % 23)
        };
        let mut words: Vec<String> = (0..4).map(word).collect();
        let mut tags = vec!["O".to_owned(); 4];
        (words[index % 4], tags[index % 4]) = (format!("{kind}{}", index % 2), format!("B-{kind}"));
        Tokens::join(words, " ").tagged(&tags).unwrap()
    };
    let documents: Vec<Document> =
        types.iter().flat_map(|kind| (0..8).map(move |index| document(index, kind))).collect();
    Corpus { name: name.into(), documents }
}

fn setup() -> (TempDir, Run) {
    let (folder, held_out) = (tempfile::tempdir().unwrap(), ["die", "marry", "pay"]);
    let data = Data {
        train: corpus("train", &["attack", "meet", "sue", "fine"]),
        dev: corpus("dev", &held_out),
        tests: vec![corpus("es", &held_out), corpus("zh.news", &held_out)],
        unlabeled: Some(corpus("unlabeled", &["x"])),
    };
    let texts: Vec<&str> = data
        .train
        .documents
        .iter()
        .chain(&data.dev.documents)
        .map(|document| &*document.text)
        .collect();
    let model = tiny::write(&folder.path().join("model"), &texts.join(" "), 0).unwrap();
    let base = Config::default();
    let schedule = Schedule {
        epochs: 4,
        steps_per_epoch: 3,
        warmup_epochs: 2,
        batch_size: 4,
        learning_rate: 0.01,
        ..base.schedule
    };
    let config = Config {
        width: Some(16),
        shape: Shape { ways: 2, shots: 3, queries: 2 },
        evaluation_episodes: 30,
        schedule,
        ..base
    };
    let (out, cache) = (Some(folder.path().join("out")), Some(folder.path().join("cache")));
    (folder, Run { out, cache, ..Run::new(config, data, model) })
}

fn finish(run: &Run) -> oted::Result<Metrics> {
    run.execute(|_| Continue(())).map(|outcome| outcome.metrics)
}

fn read(run: &Run, file: &str) -> Vec<u8> {
    std::fs::read(run.out.as_ref().unwrap().join(file)).unwrap()
}

/// Returns the contents of every file under `directory`, by relative path.
fn read_files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in directory.read_dir().unwrap().map(Result::unwrap) {
        let (name, path) = (PathBuf::from(entry.file_name()), entry.path());
        if path.is_dir() {
            files.extend(
                read_files(&path).into_iter().map(|(file, bytes)| (name.join(file), bytes)),
            );
        } else {
            files.insert(name, std::fs::read(path).unwrap());
        }
    }
    files
}

fn weights(model: &Model) -> Vec<(String, Vec<f32>)> {
    model
        .parameters()
        .iter()
        .map(|(name, var)| (name.to_owned(), var.flatten_all().unwrap().to_vec1().unwrap()))
        .collect()
}

#[test]
fn a_run_learns_and_writes_its_best_model() {
    let (_folder, mut run) = setup();
    run.seeds = vec![3, 4];
    let outcome = run.execute(|_| Continue(())).unwrap();
    let metrics = &outcome.metrics;
    for seed in &metrics.runs {
        assert!(seed.epochs[3].losses["total"] < seed.epochs[0].losses["total"]);
        assert_eq!(
            seed.dev.micro.f1,
            seed.epochs.iter().map(|epoch| epoch.dev_f1).fold(0.0, f64::max)
        );
        assert_eq!((seed.test["es"].counts.gold, seed.test["es"].unconverged), (30 * 2 * 2, 0));
    }
    assert!(metrics.test["es"].mean.f1 > 50.0, "chance is 33");
    assert!(metrics.table().contains("| zh.news |") && metrics.table().contains('±'));

    let json: serde_json::Value = serde_json::from_slice(&read(&run, "metrics.json")).unwrap();
    assert_eq!(json["test"]["zh.news"]["f1"], metrics.test["zh.news"].mean.f1);
    assert_eq!(serde_json::from_value::<Metrics>(json).unwrap(), *metrics);
    assert_eq!(
        read(&run, "model.safetensors"),
        read(&run, &format!("seed-{}/model.safetensors", metrics.best_seed))
    );
    let load = |layer| {
        Model::load(
            outcome.folder.join("model.safetensors"),
            &run.model.id(layer).unwrap(),
            &Device::Cpu,
        )
    };
    assert_eq!(weights(&load(Layer::TwoThirds).unwrap()), weights(&outcome.model));
    assert!(load(Layer::Last).is_err());
}

#[test]
fn a_run_that_is_stopped_anywhere_ends_as_an_unbroken_one() {
    stop_and_continue(0);
    stop_and_continue(2);
}

fn stop_and_continue(tune_layers: usize) {
    let ((_a, mut unbroken), (_b, mut broken)) = (setup(), setup());
    (unbroken.config.tune_layers, broken.config.tune_layers) = (tune_layers, tune_layers);
    finish(&unbroken).unwrap();
    // Stops in the encoding, inside the first epoch, between epochs, and inside the last.
    let stops: [fn(Progress) -> bool; 4] = [
        |progress| matches!(progress, Progress::Encoding { corpus: "dev", .. }),
        |progress| matches!(progress, Progress::Step { done: 2, .. }),
        |progress| matches!(progress, Progress::Epoch { epoch, .. } if epoch.number == 1),
        |progress| matches!(progress, Progress::Step { done: 11, .. }),
    ];
    for stop in stops.into_iter().skip(usize::from(tune_layers > 0)) {
        assert!(matches!(
            broken.execute(|progress| if stop(progress) { Break(()) } else { Continue(()) }),
            Err(Error::Stopped)
        ));
    }
    let mut steps = 0;
    let count = |progress: Progress| {
        steps += usize::from(matches!(progress, Progress::Step { .. }));
        Continue(())
    };
    broken.execute(count).unwrap();
    assert_eq!(steps, 3, "only the last epoch is left");
    for file in ["metrics.json", "model.safetensors", "seed-0/state.safetensors"] {
        assert!(read(&broken, file) == read(&unbroken, file), "{file}");
    }
}

#[test]
fn one_step_without_weight_decay_moves_every_tensor_of_every_head() {
    let (_directory, mut run) = setup();
    let schedule =
        Schedule { steps_per_epoch: 1, warmup_epochs: 0, weight_decay: 0.0, ..run.config.schedule };
    run.overwrite = true;
    for head in [Matching, Prototypical, Relation, Transport, Ridge, JointRidge] {
        let [before, after] = [0, 1].map(|epochs| {
            let schedule = Schedule { epochs, ..schedule };
            run.config = Config { head, losses: LossWeights::OTED, schedule, ..run.config };
            weights(&run.execute(|_| Continue(())).unwrap().model)
        });
        assert!(before.len() >= 6, "the projection and the event-presence module");
        // A softmax is invariant to the bias that all classes share, so its gradient is zero.
        let tensors =
            before.iter().zip(&after).filter(|((name, _), _)| name != "relation.output.bias");
        for ((name, before), (_, after)) in tensors {
            let changes = before.iter().zip(after).map(|(before, after)| (before - after).abs());
            // AdamW's first step is the learning rate wherever the gradient is not zero.
            let max_change = f64::from(changes.fold(0.0, f32::max));
            assert!((max_change / schedule.learning_rate - 1.0).abs() < 0.01, "{head:?} {name}");
        }
    }
}

#[test]
fn training_state_has_only_the_requested_encoder_layers() {
    // The default layer of the tiny model is the second, whose index is 1.
    for (tune_layers, expected) in [(0, &[][..]), (1, &["1"]), (2, &["0", "1"])] {
        let (_directory, mut run) = setup();
        (run.config.tune_layers, run.config.schedule.epochs) = (tune_layers, 1);
        let outcome = run.execute(|_| Continue(())).unwrap();
        let state = outcome.folder.join("seed-0/state.safetensors");
        let state = candle_core::safetensors::load(state, &Device::Cpu).unwrap();
        let layers = state.keys().filter_map(|name| name.split_once("layer.")?.1.split('.').next());
        assert_eq!(Vec::from_iter(std::collections::BTreeSet::from_iter(layers)), expected);
        assert!(!state.keys().any(|name| name.contains("embeddings")));

        let request = [Spans { text: "w1 die0", spans: vec![(3..7).into()] }];
        let [before, after] = [&run.model, &outcome.encoder].map(|files| {
            let encoder = Encoder::load(files, run.config.layer).unwrap();
            encoder.encode(&request).unwrap().vectors.to_vec2::<f32>().unwrap()
        });
        assert_eq!(before == after, tune_layers == 0);
    }
}

#[test]
fn tuned_layers_are_saved_and_the_head_needs_them() {
    let (_folder, mut run) = setup();
    (run.config.tune_layers, run.config.schedule.encoder_learning_rate) = (1, 0.01);
    run.data.tests[0] = Corpus { name: "es".into(), ..run.data.dev.clone() };
    let outcome = run.execute(|_| Continue(())).unwrap();
    // The development set went through the layers in training, and its copy through their file.
    let seed = &outcome.metrics.runs[0];
    assert_eq!(seed.dev, seed.test["es"]);
    assert!(seed.epochs[3].losses["total"] < seed.epochs[0].losses["total"]);

    let load = |encoder: &ModelFiles| {
        Model::load(
            outcome.folder.join("model.safetensors"),
            &encoder.id(run.config.layer).unwrap(),
            &Device::Cpu,
        )
    };
    assert!(load(&outcome.encoder).is_ok());
    assert!(load(&run.model).unwrap_err().to_string().contains("model (tuned)"));
    run.overwrite = true;
    run.data.unlabeled = None;
    assert_ne!(finish(&run).unwrap().runs, outcome.metrics.runs);
}

#[test]
fn test_labels_affect_nothing_but_their_scores() {
    let ((_a, run), (_b, mut other)) = (setup(), setup());
    other.data.tests = vec![corpus("ar", &["elect", "move"])];
    other
        .data
        .unlabeled
        .iter_mut()
        .flat_map(|corpus| &mut corpus.documents)
        .for_each(|document| document.events.clear());
    assert_eq!(finish(&run).unwrap().dev, finish(&other).unwrap().dev);
    assert!(read(&run, "model.safetensors") == read(&other, "model.safetensors"));
}

#[test]
fn the_cache_is_keyed_by_model_layer_precision_and_text_and_survives_damage() {
    let (folder, mut run) = setup();
    (run.overwrite, run.config.precision) = (true, Some(Precision::F32));
    let files = || {
        Vec::from_iter(
            folder.path().join("cache").read_dir().unwrap().map(|entry| entry.unwrap().path()),
        )
    };
    let first = finish(&run).unwrap();
    let stamps =
        || Vec::from_iter(files().iter().map(|file| file.metadata().unwrap().modified().unwrap()));
    let written = stamps();
    assert_eq!((finish(&run).unwrap(), stamps()), (first.clone(), written));
    assert_eq!(finish(&Run { cache: None, ..run.clone() }).unwrap(), first);
    std::fs::write(&files()[0], b"cut off").unwrap();
    assert_eq!((finish(&run).unwrap(), files().len()), (first, 5));

    let mut files_after = |change: &dyn Fn(&mut Run)| {
        change(&mut run);
        finish(&run).map(|_| files().len()).unwrap()
    };
    assert_eq!(files_after(&|run| run.data.dev.documents[0].text.push('!')), 6);
    assert_eq!(files_after(&|run| run.config.precision = Some(Precision::Int16)), 11);
    assert_eq!(files_after(&|run| run.config.layer = Layer::Last), 16);
    assert_eq!(
        files_after(&|run| run.model = tiny::write(run.model.folder(), "w1", 1).unwrap()),
        21
    );
}

#[test]
fn a_folder_is_not_lost_to_another_run() {
    let (_folder, run) = setup();
    let other = Run { config: run.config.with_head(HeadKind::Prototypical), ..run.clone() };
    let meanwhile = |progress: Progress| {
        assert!(
            !matches!(progress, Progress::Folder(_))
                || matches!(finish(&run), Err(Error::Busy { .. }))
        );
        Continue(())
    };
    run.execute(meanwhile).unwrap();
    let kept = read(&run, "metrics.json");
    assert!(matches!(finish(&other), Err(Error::OtherRun { .. })));
    assert_eq!(read(&run, "metrics.json"), kept);

    std::fs::write(run.out.as_ref().unwrap().join("notes.txt"), "mine").unwrap();
    assert_eq!(finish(&Run { overwrite: true, ..other }).unwrap().config.losses, LossWeights::NONE);
    assert_eq!(read(&run, "notes.txt"), b"mine");
}

#[test]
fn replayed_episodes_stand_in_for_drawn_ones() {
    let ((_a, first), (_b, mut second)) = (setup(), setup());
    let expected = finish(&first).unwrap();
    (second.config.episode_seed, second.overwrite) = (9, true);
    assert_ne!(finish(&second).unwrap().runs, expected.runs);
    second.replay = Some(first.out.unwrap().join("episodes"));
    assert_eq!(finish(&second).unwrap().runs, expected.runs);
}

#[test]
fn without_unlabelled_text_the_cross_loss_is_off_and_the_metrics_say_so() {
    let (_folder, mut run) = setup();
    run.data.unlabeled = None;
    let metrics = finish(&run).unwrap();
    assert_eq!(metrics.config.losses.cross, 0.0);
    assert_eq!(
        Vec::from_iter(metrics.runs[0].epochs[0].losses.keys()),
        ["class", "dist", "ident", "total"]
    );
}

#[test]
fn bad_settings_and_corpora_stop_the_run_before_it_writes() {
    type Change = fn(&mut Run);
    let cases: [(Change, &str); 8] = [
        (
            |run| run.config.schedule.dropout = 1.0,
            "dropout must be at least 0 and below 1, found 1.0",
        ),
        (|run| run.config.schedule.batch_size = 0, "the batch size must be from 1"),
        (|run| run.config.transport.epsilon = -1.0, "epsilon must be finite and above 0, found -1"),
        (|run| run.config.layer = Layer::At(9), "there is no layer 9"),
        (|run| run.seeds = vec![1, 1], "all different, found [1, 1]"),
        (|run| run.data.tests[1].name = "es".into(), "two test corpora are named `es`"),
        (
            |run| run.data.tests[0] = corpus("es", &["die", "sue"]),
            "es: the types [\"sue\"] are also training types",
        ),
        (
            |run| run.data.dev.documents.truncate(12),
            "dev: an episode needs 2 types with 5 distinct mentions each, but only 1 have that many; the others have [(\"marry\", 4)]",
        ),
    ];
    for (change, expected) in cases {
        let (_folder, mut run) = setup();
        change(&mut run);
        let message = finish(&run).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
        assert!(!run.out.unwrap().exists());
    }
}

#[test]
fn a_state_of_version_1_continues() {
    let (_folder, run) = setup();
    run.execute(
        |progress| if matches!(progress, Progress::Step { .. }) { Break(()) } else { Continue(()) },
    )
    .unwrap_err();
    // The tiny model's files may be spelt differently from when the state was stored.
    let (mut stored, key) =
        (include_bytes!("../data/state-v1.safetensors").to_vec(), br#"fingerprint\":\""#);
    let start = stored.windows(key.len()).position(|bytes| bytes == key).unwrap() + key.len();
    stored[start..start + 64]
        .copy_from_slice(run.model.id(Layer::Last).unwrap().fingerprint.as_bytes());
    std::fs::write(run.out.as_ref().unwrap().join("seed-0/state.safetensors"), stored).unwrap();
    let mut resumed = None;
    let note = |progress: Progress| {
        if let Progress::Resumed { epochs, .. } = progress {
            resumed = Some(epochs);
        }
        Continue(())
    };
    let epochs = run.execute(note).unwrap().metrics.runs[0].epochs.len();
    assert_eq!((resumed, epochs), (Some(1), 4));
}

#[test]
fn a_batch_in_parts_trains_the_same_on_any_number_of_threads() {
    let [one, three] = [1, 3].map(|threads| {
        let (_folder, mut run) = setup();
        (run.config.schedule.batch_size, run.config.schedule.epochs) = (101, 1);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        (pool.install(|| finish(&run)).unwrap(), read(&run, "model.safetensors"))
    });
    assert!(one == three);
}

#[test]
fn harder_episodes_are_added_to_a_finished_run_without_training() {
    let (_folder, mut run) = setup();
    run.data.tests[1] = corpus("zh.news", &["elect", "move"]);
    let plain = finish(&run).unwrap();
    run.challenges = Challenge::ALL.into();
    let mut skipped = Vec::new();
    let watch = |progress: Progress| {
        assert!(!matches!(progress, Progress::Step { .. }));
        if let Progress::Skipped { name, .. } = progress {
            skipped.push(name.to_owned());
        }
        Continue(())
    };
    let metrics = run.execute(watch).unwrap().metrics;
    assert_eq!(metrics.test["es"], plain.test["es"]);
    assert!(skipped.contains(&"zh.news/source-support".to_owned()), "{skipped:?}");
    for name in ["es/skewed", "es/source-support", "zh.news/skewed"] {
        assert!(metrics.test[name].mean.f1 > 50.0 && metrics.table().contains(name), "{name}");
    }
    let (_other, mut replayed) = setup();
    (replayed.data, replayed.challenges) = (run.data, vec![Challenge::SourceSupport]);
    (replayed.replay, replayed.config.episode_seed) = (Some(run.out.unwrap().join("episodes")), 9);
    assert_eq!(
        finish(&replayed).unwrap().test["es/source-support"],
        metrics.test["es/source-support"]
    );
}

#[test]
fn the_report_has_its_charts_and_keeps_users_text_as_text() {
    let (_folder, mut run) = setup();
    run.data.tests[0] = corpus("<i>&", &["<script>", "\"><b>"]);
    let metrics = finish(&run).unwrap();
    let page = String::from_utf8(read(&run, "report.html")).unwrap();
    assert!(["<script", "<b>", "<i>", "NaN"].iter().all(|raw| !page.contains(raw)));
    assert!(
        page.contains("&lt;script&gt;") && page.contains(&format!("{:.2}", metrics.dev.mean.f1))
    );
    // Development F1 and five losses; three confusion matrices and a plan.
    assert_eq!([page.matches("<polyline").count(), page.matches("<thead>").count()], [6, 4]);
}

#[test]
fn the_best_preset_learns_and_its_checkpoint_opens() {
    let (_folder, mut run) = setup();
    let Config { shape, evaluation_episodes, schedule, .. } = run.config;
    run.config = Config { shape, evaluation_episodes, schedule, ..Preset::Best.config() };
    let outcome = run.execute(|_| Continue(())).unwrap();
    let epochs = &outcome.metrics.runs[0].epochs;
    assert!(epochs[3].losses["class"] < epochs[0].losses["class"]);
    assert!(outcome.metrics.test["es"].mean.f1 > 50.0, "chance is 33");
    assert_eq!(outcome.model.projection().activation, train_kit::Activation::None);
    run.config.width = Some(7);
    assert!(finish(&run).unwrap_err().to_string().contains("must be the encoder's, found 7"));
}

#[test]
fn a_study_scores_every_method_on_the_same_episodes() {
    let (_folder, mut paper) = setup();
    (paper.seeds, paper.config.schedule.epochs) = (vec![0, 1], 1);
    let study = Study { best_model: paper.model.clone(), paper };
    let tables = study.execute(|_| Continue(())).unwrap();
    assert_eq!(read(&study.paper, "tables.md"), tables.as_bytes());
    let episodes = |name: &str| read(&study.paper, &format!("{name}/episodes/test.es.json"));
    assert!(["relation", "no-cross", "best"].iter().all(|name| episodes(name) == episodes("oted")));

    let f1 = |name: &str| {
        let metrics = read(&study.paper, &format!("{name}/metrics.json"));
        serde_json::from_slice::<Metrics>(&metrics).unwrap().test["es"].mean.f1
    };
    let row =
        |label: &str| tables.lines().find(|line| line.starts_with(label)).unwrap().replace('*', "");
    let cell = row("| Matching |").split('|').nth(2).unwrap().to_owned();
    assert!(cell.starts_with(&format!(" {:.1} ± ", f1("matching"))), "{cell}");
    assert!(cell.contains(&format!("({:+.1} ± ", f1("matching") - f1("oted"))), "{cell}");
    // Each type has two words, so the support seldom lacks a query's, and no other word is one.
    let look_up: f64 = row("| Look-up |").split('|').nth(2).unwrap().trim().parse().unwrap();
    assert!((85.0..100.0).contains(&look_up), "{look_up}");
}
