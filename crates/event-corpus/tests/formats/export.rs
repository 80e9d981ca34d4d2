//! The writers of detections.

use event_corpus::export::{Exporter, OutputFormat, format_label_config};
use event_corpus::{Detection, Document, Event, assign_sentences, jsonl};
use serde_json::{Value, json};

use crate::common::read;

type Output = (Document, Vec<Detection>);

fn detect(line: &str, triggers: &[(&str, f32)]) -> Output {
    let document = jsonl::parse(line).unwrap();
    let create_detection = |&(trigger, score): &(&str, f32)| {
        let start = document.text.find(trigger).unwrap();
        let (span, (ranking, arguments, nearest)) =
            ((start..start + trigger.len()).into(), Default::default());
        Detection { kind: "Quit".into(), span, sentence: span, score, ranking, arguments, nearest }
    };
    let mut detections = Vec::from_iter(triggers.iter().map(create_detection));
    assign_sentences(&document.text, &mut detections);
    (document, detections)
}

fn create_outputs() -> [Output; 3] {
    [
        detect(
            r#"{"id": "a", "lang": "en", "text": "💥 Li quit. Bo left.", "label": 12345678901234567890123}"#,
            &[("quit", 0.9), ("left", 0.75)],
        ),
        detect(r#"{"text": "It rained.", "data": null}"#, &[]),
        detect(
            r#"{"id": "c", "text": "Cy quit.", "type": "wire", "label": "x"}"#,
            &[("quit", 0.5)],
        ),
    ]
}

fn export(outputs: &[Output], format: OutputFormat, is_sorted: bool) -> String {
    let mut bytes = Vec::new();
    let mut exporter = Exporter::new(&mut bytes, format);
    if is_sorted {
        exporter = exporter.least_certain_first().unwrap();
    }
    outputs.iter().for_each(|(document, detections)| exporter.write(document, detections).unwrap());
    exporter.finish().unwrap();
    String::from_utf8(bytes).unwrap()
}

fn label_documents(outputs: &[Output]) -> Vec<Document> {
    let label = |(document, detections): &Output| Document {
        events: detections.iter().map(Event::from).collect(),
        ..document.clone()
    };
    outputs.iter().map(label).collect()
}

#[test]
fn csv_has_a_row_for_each_event_and_each_invalid_record() {
    let mut outputs = create_outputs().to_vec();
    outputs
        .push((Document { error: Some("line 4: bad".into()), ..Document::default() }, Vec::new()));
    let expected = [
        "\u{FEFF}record,id,lang,type,trigger,start,end,score,sentence,arguments,label,other_fields,error",
        "1,a,en,Quit,quit,5,9,0.9,💥 Li quit.,,12345678901234567890123,,",
        "1,a,en,Quit,left,14,18,0.75,Bo left.,,12345678901234567890123,,",
        r#"3,c,,Quit,quit,3,7,0.5,Cy quit.,,x,"{""input_type"":""wire""}","#,
        "4,,,,,,,,,,,,line 4: bad",
        "",
    ];
    assert_eq!(export(&outputs, OutputFormat::Csv, false), expected.join("\r\n"));
    assert_eq!(export(&[], OutputFormat::Csv, false).lines().count(), 1);
}

#[test]
fn csv_cells_are_no_formulas() {
    let line = r#"{"id": "@a", "text": "=SUM(1) quit", "+key": "-2+3", "b": " =1", "c": "\t1", "d": -2.5}"#;
    let table = export(&[detect(line, &[("quit", 0.5)])], OutputFormat::Csv, false);
    assert!(table.contains(",'+key,"), "{table}");
    assert!(
        table.ends_with("1,'@a,,Quit,quit,8,12,0.5,'=SUM(1) quit,,'-2+3,' =1,'\t1,-2.5,,\r\n"),
        "{table}"
    );
}

#[test]
fn doccano_lines_count_utf16_and_read_back_with_their_fields() {
    let outputs = create_outputs();
    let lines = export(&outputs, OutputFormat::Doccano, false);
    assert!(lines.contains(r#""label":[[6,10,"Quit"],[15,19,"Quit"]]"#), "{lines}");
    let corrected = read(lines.replacen(r#"[6,10,"Quit"],"#, "", 1), None).unwrap().report;
    assert!(corrected.warnings()[0].starts_with("took 2 records with unchanged predictions"));
    let exported_again = lines.replace("{\"text\"", "{\"id\":9,\"text\"");
    assert_eq!(read(exported_again, None).unwrap().corpus.documents, label_documents(&outputs));
}

#[test]
fn label_studio_tasks_are_labels_only_once_annotated() {
    let outputs = create_outputs();
    let array = export(&outputs, OutputFormat::LabelStudio, false);
    let tasks: Value = array.parse().unwrap();
    let expected = json!({"start": 5, "end": 9, "text": "quit", "labels": ["Quit"]});
    assert_eq!(tasks[0]["predictions"][0]["result"][0]["value"], expected);
    assert_eq!(tasks[0]["predictions"][0]["score"], 0.75);
    let report = read(&array, None).unwrap().report;
    assert_eq!((report.events, report.unreviewed_tasks), (0, 3));
    let accepted = array.replace("\"predictions\"", "\"id\":9,\"annotations\"");
    assert_eq!(read(accepted, None).unwrap().corpus.documents, label_documents(&outputs));
    let blank = [(Document::default(), Vec::new())];
    assert_eq!(
        export(&blank, OutputFormat::LabelStudio, false).parse::<Value>().unwrap(),
        json!([])
    );
}

#[test]
fn label_config_escapes_type_names() {
    let config = format_label_config(["R&D <\"x\">"]).unwrap();
    let tree = roxmltree::Document::parse(&config).unwrap();
    let label = tree.descendants().find(|node| node.has_tag_name("Label")).unwrap();
    assert_eq!(label.attribute("value"), Some("R&D <\"x\">"));
    assert!(format_label_config(["$text"]).is_err());
}

#[test]
fn least_certain_first_sorts_by_lowest_score() {
    let [first, empty, last] = create_outputs();
    let sorted = [last, first, empty];
    for format in [OutputFormat::Jsonl, OutputFormat::LabelStudio, OutputFormat::Doccano] {
        assert_eq!(export(&create_outputs(), format, true), export(&sorted, format, false));
    }
    let table = export(&create_outputs(), OutputFormat::Csv, true);
    assert_eq!(Vec::from_iter(table.lines().skip(1).map(|row| &row[..1])), ["3", "1", "1"]);
}
