//! The regions in which a trigger may lack its label.

use event_corpus::OTHER;
use event_corpus::formats::Imported;

use crate::common::{SAMPLES, ere, read, read_files, shown};
use crate::ldc::english;

/// Returns the text of each unannotated region, and checks that our own format keeps them.
pub fn list_regions(imported: &Imported) -> Vec<&str> {
    shown(imported);
    let documents = imported.corpus.documents.iter();
    let regions = documents
        .flat_map(|document| document.unannotated.iter().map(|span| &document.text[span.range()]));
    regions.collect()
}

#[test]
fn dropped_trigger_marks_its_sentence() {
    for (sample_index, from, to, expected) in [
        (1, r#""start": 1, "end": 3"#, r#""start": 2, "end": 4"#, &["Zoë stepped down ."][..]),
        (3, r#""start": 4, "end": 5"#, r#""start": 3, "end": 4"#, &["Zoë quit."]),
        (3, r#""start": 4, "end": 5"#, r#""start": 1, "end": 2"#, &["It rained.", "Zoë quit."]),
        (4, "[5, ", "[50, ", &["It rained .", "Zoë Li quit ."]),
        (5, "[1, 3]", "[0, 2]", &["Zoë stepped down ."]),
        (7, "[3, 5]", "[2, 4]", &["甲公司收购乙厂。"]),
    ] {
        let file = SAMPLES[sample_index].1;
        assert!(list_regions(&read(file, None).unwrap()).is_empty());
        assert_eq!(list_regions(&read(file.replace(from, to), None).unwrap()), expected, "{to}");
    }
    let text = "It rained. Li quit today.\nBo stayed.\n";
    let files = [("a.txt", text), ("a.ann", "T1\tQuit 11 13\tquit\nE1\tQuit:T1")];
    let imported = read_files(&files).unwrap();
    assert_eq!(list_regions(&imported), ["Li quit today."]);
    let document = &imported.corpus.documents[0];
    assert!(document.is_annotated((3..9).into()) && !document.is_annotated((14..18).into()));
}

#[test]
fn ace_and_ere_headlines_are_unannotated() {
    let [sgm, apf] = english();
    assert_eq!(
        list_regions(&read_files(&[("X.sgm", sgm), ("X.apf.xml", apf)]).unwrap()),
        ["Mill sold"]
    );
    let text = "<doc><headline>Ann jailed</headline><post>She left.</post></doc>";
    let files = [("d.txt", text), ("d.rich_ere.xml", &ere(text, &[("a:b", "left", &[])]))];
    assert_eq!(list_regions(&read_files(&files).unwrap()), ["Ann jailed"]);
}

#[test]
fn other_label_is_no_class_in_any_format() {
    for (_, file, _) in SAMPLES.iter().filter(|sample| sample.1.contains("Quit")) {
        let file = file.replace("Quitting", "Quit").replace("Quit", "Other");
        let documents = read(&file, None).unwrap().corpus.documents;
        let event = documents.iter().flat_map(|document| &document.events).next().unwrap();
        assert_eq!((event.kind.as_deref(), event.class()), (Some(OTHER), None), "{file}");
    }
}
