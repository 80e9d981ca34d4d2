//! The exports of doccano and Label Studio.

use event_corpus::formats::{Purpose, ReadOptions};
use serde_json::{Value, json};

use crate::common::{read, read_with, shown};
use crate::unannotated::list_regions;

fn create_region(start: usize, end: usize, text: &str, labels: &[&str]) -> Value {
    json!({"start": start, "end": end, "text": text, "labels": labels})
}

#[test]
fn doccano_offsets_count_utf16_code_points_or_graphemes() {
    for (text, start) in [("💥 Li quit now", 6), ("💥 Li quit now", 5), ("👍🏽👍🏽 Li quit now", 6)]
    {
        let line = json!({"text": text, "label": [[start, start + 4, "Quit"]]});
        assert_eq!(shown(&read(line.to_string(), None).unwrap()), [format!("{text} | Quit(quit)")]);
    }
    let chinese = json!({"text": "💥他辞职了", "label": [[3, 5, "Quit"]]});
    assert_eq!(shown(&read(chinese.to_string(), None).unwrap()), ["💥他辞职了 | Quit(辞职)"]);
}

#[test]
fn doccano_spans_are_checked_and_kept_as_a_field_of_text() {
    let imported = read(r#"{"text": "Li quit", "label": [[30, 34, "Quit"]]}"#, None).unwrap();
    assert_eq!((imported.report.mismatches, list_regions(&imported)), (1, vec!["Li quit"]));
    let message = read(r#"{"text": "Li quit", "label": [[3, 7, "Quit"], [0]]}"#, None).unwrap_err();
    assert!(message.contains("`label` must be a list of [start, end, type]"), "{message}");
    let for_text = ReadOptions { purpose: Purpose::Text, ..ReadOptions::default() };
    let imported =
        read_with(r#"{"text": "Li quit", "entities": [[0, 2, "PER"]]}"#, &for_text).unwrap();
    assert_eq!(imported.corpus.documents[0].fields.get("entities"), Some(r#"[[0,2,"PER"]]"#));
}

#[test]
fn label_studio_task_without_annotation_is_unannotated() {
    let result = json!([{"type": "labels", "value": create_region(3, 7, "quit", &["Quit"])}]);
    let tasks = json!([
        {"id": 1, "data": {"text": "Li quit"}, "annotations": [], "predictions": [{"result": result}]},
        {"id": 2, "data": {"text": "Bo quit"}, "annotations": [{"was_cancelled": true, "result": result}]},
        {"id": 3, "data": {"text": "Cy quit"}, "annotations": [{"result": []}], "predictions": [{"result": result}]},
        {"id": 4, "text": "Di quit", "annotator": null, "annotation_id": null},
        {"id": 5, "text": "Ed quit", "annotator": 1, "annotation_id": 9},
    ]);
    let imported = read(tasks.to_string(), None).unwrap();
    assert_eq!(list_regions(&imported), ["Li quit", "Bo quit", "Di quit"]);
    assert_eq!((imported.report.documents, imported.report.events), (5, 0));
    assert!(imported.report.warnings()[0].starts_with("did not use 3 tasks without an annotation"));
}

#[test]
fn label_studio_reads_one_annotation_of_each_task() {
    let annotate = |label, created_at, ground_truth| {
        let result = json!([{"value": create_region(3, 7, "quit", &[label])}]);
        json!({"created_at": created_at, "ground_truth": ground_truth, "result": result})
    };
    let flatten = |label| json!({"id": 3, "text": "Cy quit", "annotation_id": 1, "label": [create_region(3, 7, "quit", &[label])]});
    let tasks = json!([
        {"id": 1, "data": {"text": "Li quit"}, "annotations": [annotate("New", "2027-02", false), annotate("Old", "2027-01", false)]},
        {"id": 2, "data": {"text": "Bo quit"}, "annotations": [annotate("True", "2027-01", true), annotate("New", "2027-02", false)]},
        flatten("New"),
        flatten("Old"),
    ]);
    let imported = read(tasks.to_string(), None).unwrap();
    assert_eq!(
        shown(&imported),
        ["Li quit | New(quit)", "Bo quit | True(quit)", "Cy quit | New(quit)"]
    );
    assert_eq!(imported.report.superseded_annotations, 3);
}

#[test]
fn label_studio_regions_may_wrap_and_have_several_labels() {
    let read_values = |values: &[Value]| {
        let result = Vec::from_iter(values.iter().map(|value| json!({"value": value})));
        read(
            json!({"data": {"text": "💥 laid\noff"}, "annotations": [{"result": result}]})
                .to_string(),
            None,
        )
    };
    let values = [
        create_region(2, 10, "laid\\noff", &["A", "B"]),
        json!({"start": 2, "end": 10, "choices": ["actual"]}),
        json!({"choices": ["news"]}),
    ];
    assert_eq!(
        shown(&read_values(&values).unwrap()),
        ["💥 laid\noff | A(laid\noff) | B(laid\noff)"]
    );
    let message = read_values(&[json!({"start": 2, "end": 6, "taxonomy": [["A"]]})]).unwrap_err();
    assert!(message.contains("taxonomy"), "{message}");
    let message = read_values(&[json!({"start": null, "end": 6, "labels": ["A"]})]).unwrap_err();
    assert!(message.contains("`start` is missing"), "{message}");
}
