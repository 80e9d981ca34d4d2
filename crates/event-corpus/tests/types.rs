//! The types file and detection lines.

use event_corpus::types::{self, Example, TypeSpec};
use event_corpus::{Argument, Detection, Document, Event, Ranked, jsonl};
use serde_json::{Value, json};

const FILE: &str = r#"{"types": [
  {"name": "Arrest", "description": "Someone is held.", "keywords": ["detain"], "roles": ["Person"],
   "examples": ["Police [arrested] two men.", {"text": "警方逮捕了他。", "start": 2, "end": 4}],
   "counter_examples": ["The drug [arrested] the infection."]},
  {"name": "Die"}
]}"#;

fn parse(text: &str) -> Result<Vec<TypeSpec>, String> {
    types::parse("types.json", text).map_err(|error| error.to_string())
}

#[test]
fn a_types_file_is_read_whole_and_survives_writing() {
    let types = parse(FILE).unwrap();
    let shown: Vec<_> = types[0].examples.iter().map(Example::to_string).collect();
    assert_eq!(shown, ["Police [arrested] two men.", "警方[逮捕]了他。"]);
    assert_eq!(types[0].counter_examples[0].text, "The drug arrested the infection.");
    assert_eq!(types[1], TypeSpec::new("Die"));
    assert_eq!(parse(&serde_json::to_string(&types).unwrap()).unwrap(), types);
}

#[test]
fn a_types_file_as_people_type_it_gives_the_same_types() {
    for (from, to) in [
        ("{\"types", "\u{FEFF}\n{\"Types"),
        ("\n", "\r\n\r\n"),
        ("counter_examples", "Counter-Examples"),
        ("[\"detain\"]", "\"detain\""),
        ("{\"name\": \"Die\"}", "\" Die\""),
        ("{\"text\": \"警方逮捕了他。\", \"start\": 2, \"end\": 4}", "\"警方【逮捕】了他。\""),
        ("Police [arrested] two", "Police[ arrested ]two"),
    ] {
        assert_eq!(parse(&FILE.replace(from, to)), parse(FILE), "{to}");
    }
}

#[test]
fn a_types_file_may_be_utf16() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let wide =
        format!("\u{FEFF}{FILE}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    std::fs::write(&file, wide).unwrap();
    assert_eq!(types::read(&file).unwrap(), parse(FILE).unwrap());
}

#[test]
fn a_bad_types_file_is_refused_with_the_cause() {
    for (from, to, message) in [
        ("keywords", "keyword", "line 5: in type \"Arrest\", `keyword` is no key here"),
        ("\"types", "\"typos", "line 1: unknown field `typos`"),
        ("[arrested] two", "arrested two", "\"Police arrested two men.\" must have one trigger"),
        ("two men", "[two] men", "must have one trigger"),
        ("[arrested] two", "[ ] two", "must have one trigger"),
        ("\"end\": 4", "\"end\": 40", "2..40 is no span"),
        ("\"Die\"", "\"Arrest\"", "\"Arrest\" is used twice"),
        ("\"Die\"", "\"other\"", "is reserved"),
        ("\"name\": \"Die\"", "", "`name` is missing"),
        ("\"roles\"", "\"examples\"", "line 3: `examples` is given twice"),
        ("\"end\": 4", "\"end\": 4, \"end\": 5", "`end` is given twice"),
        (FILE, "[]", "the list of types is empty"),
        (FILE, " ", "line 1: the file is empty"),
        (FILE, "[\"Die\"", "may be cut off"),
        (FILE, "[\n // mine\n\"Die\"]", "line 2: this is not JSON"),
        (FILE, "[“Die”]", "expected value in \"[“Die”]\""),
        ("detain", &"a".repeat(70_000), "over the limit of 64 KiB"),
    ] {
        let error = parse(&FILE.replace(from, to)).unwrap_err();
        assert!(error.starts_with("types.json") && error.contains(message), "{error}");
    }
}

#[test]
fn threshold_is_validated_and_round_trips() {
    let types = parse(r#"[{"name": "Die", "threshold": 0.25}, "Meet"]"#).unwrap();
    assert_eq!(types, [TypeSpec::new("Die").with_threshold(0.25).unwrap(), TypeSpec::new("Meet")]);
    assert_eq!(parse(&serde_json::to_string(&types).unwrap()).unwrap(), types);
    let message = parse(r#"[{"name": "Die", "threshold": 40}]"#).unwrap_err();
    assert!(message.contains("`threshold` must be a number from 0 to 1, found 40"), "{message}");
    assert!(TypeSpec::new("Die").with_threshold(f32::NAN).is_err());
    assert!(
        types::check_names([&TypeSpec { threshold: Some(-1.0), ..TypeSpec::new("Die") }]).is_err()
    );
}

#[test]
fn bare_name_ignores_case_and_separators() {
    for name in ["life.die", "Life:Die", "LIFE_DIE", "Life > Die"] {
        assert_eq!(event_corpus::bare_name(name), "lifedie");
    }
}

#[test]
fn detections_are_written_in_code_points_and_read_back_as_events() {
    let document = Document { text: "Él murió".into(), ..Document::default() };
    let found = Detection {
        kind: "Die".into(),
        span: (4..10).into(),
        sentence: (0..10).into(),
        score: 0.5,
        ranking: Ranked::best([("Meet", 0.25), ("Die", 0.5), ("Attack", 0.25)]),
        arguments: vec![Argument { role: "Victim".into(), span: (0..3).into() }],
        nearest: None,
    };
    let line = jsonl::format_detections(&document, std::slice::from_ref(&found)).unwrap();
    let ranking = [("Die", 0.5), ("Attack", 0.25), ("Meet", 0.25)]
        .map(|(kind, score)| json!({"type": kind, "score": score}));
    let expected = json!({"type": "Die", "start": 3, "end": 8, "text": "murió", "score": 0.5,
        "sentence": {"start": 0, "end": 8},
        "ranking": ranking, "arguments": [{"role": "Victim", "start": 0, "end": 2, "text": "Él"}]});
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["events"], json!([expected]));
    assert_eq!(jsonl::parse(&line).unwrap().events, [Event::from(&found)]);

    let serialized = serde_json::to_value(&found).unwrap();
    assert_eq!(
        (&serialized["type"], &serialized["span"]),
        (&json!("Die"), &json!({"start": 4, "end": 10}))
    );
    assert_eq!(serde_json::from_value::<Detection>(serialized).unwrap(), found);
}
