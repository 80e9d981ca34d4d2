//! What the tests share.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use event_detect::{Detection, Detector, Model, ModelFiles, Options, Precision, TypeSpec};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("event-detect")
}

/// A tiny encoder with random weights, which can only match surface forms.
///
/// Its pretrained weights come from a stored detector, as training amplifies the differences in
/// rounding between CPUs. `UPDATE_FIXTURES=1` trains and stores them again.
pub fn tiny() -> &'static (ModelFiles, Model) {
    static TINY: OnceLock<(ModelFiles, Model)> = OnceLock::new();
    TINY.get_or_init(|| {
        let lessons = type_names::lessons::sentences().unwrap();
        let text: Vec<_> = lessons.iter().map(|it| &*it.text).collect();
        let files =
            mbert_encoder::tiny::write(&scratch().join("tiny"), &text.join(" "), 0).unwrap();
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/tiny-weights.safetensors");
        if std::env::var_os("UPDATE_FIXTURES").is_some() {
            let options = Options { cache: None, ..Options::default() };
            let model = Model::load_with(&files, &options, |_, _| {}).unwrap();
            Detector::with_model(&model, []).unwrap().save(&path).unwrap();
        }
        let model = Detector::load(path, &files, Precision::Auto).unwrap().model().clone();
        (files, model)
    })
}

pub fn spec(name: &str, examples: &[&str]) -> TypeSpec {
    TypeSpec::new(name).with_examples(examples).unwrap()
}

pub fn types() -> Vec<TypeSpec> {
    let attack = [
        "Militants [attacked] a checkpoint at dawn.",
        "The village was [attacked] twice last year.",
        "Warplanes [bombed] the bridge.",
        "The army [invaded] from the north.",
        "Nobody has claimed the [attack].",
    ];
    let arrest = [
        "Officers [arrested] the driver at the border.",
        "She was [arrested] on Monday.",
        "Guards [detained] a reporter.",
        "His [arrest] drew protests abroad.",
        "Two smugglers were [caught] near the river.",
    ];
    vec![spec("Attack", &attack), spec("Arrest", &arrest), TypeSpec::new("Die")]
}

/// Each detection's type and trigger.
pub fn show(text: &str, found: &[Detection]) -> Vec<String> {
    found.iter().map(|it| format!("{} {}", it.kind, &text[it.span.range()])).collect()
}

pub fn events(detector: &Detector, text: &str) -> Vec<String> {
    show(text, &detector.detect(text).unwrap())
}

/// The same spans and types, and scores that are the same to rounding.
#[track_caller]
pub fn assert_same(a: &[Detection], b: &[Detection]) {
    assert!(!a.is_empty() && a.len() == b.len(), "{a:?} {b:?}");
    for (a, b) in a.iter().zip(b) {
        assert_eq!((&a.kind, a.span, &a.nearest), (&b.kind, b.span, &b.nearest));
        assert!((a.score - b.score).abs() < 2e-3, "{a:?} {b:?}");
    }
}
