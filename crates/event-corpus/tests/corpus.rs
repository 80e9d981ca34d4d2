//! Spans, the file format, tags, ontologies and the scorer.

use event_corpus::{
    Argument, ByteSpan, CharSpan, Corpus, Counts, Document, Event, Fault, OTHER, Offsets, Ontology,
    Partition, Scorer, Tokens, jsonl, words,
};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn read(text: impl AsRef<[u8]>) -> Result<Vec<Document>, String> {
    jsonl::read_from("in.jsonl", text.as_ref())
        .map(|corpus| corpus.documents)
        .map_err(|error| error.to_string())
}

fn triggers(document: &Document) -> Vec<(&str, &str)> {
    document
        .events
        .iter()
        .map(|event| (event.kind.as_deref().unwrap(), &document.text[event.span.range()]))
        .collect()
}

#[test]
fn bytes_and_code_points_both_slice_the_original() {
    let text = "🚨 Polizei\u{A0}verhaftete zwei Männer";
    let span = Offsets::new(text).to_bytes(CharSpan { start: 10, end: 20 }).unwrap();
    assert_eq!((span.start, &text[span.range()]), (14, "verhaftete"));
    assert!(Offsets::new(text).to_chars((1..6).into()).is_err());
}

#[test]
fn random_documents_survive_a_round_trip() {
    let (folder, rng) = (tempfile::tempdir().unwrap(), &mut ChaCha8Rng::seed_from_u64(0));
    let alphabet: Vec<char> = "aZ é\u{301}逮ق💥\"\\\n\r\u{2028}\u{200B}".chars().collect();
    let documents: Vec<Document> = (0..300)
        .map(|index| {
            let chars: Vec<char> =
                (0..rng.random_range(1..140)).map(|_| *alphabet.choose(rng).unwrap()).collect();
            let (text, start) = (String::from_iter(&chars), rng.random_range(0..chars.len()));
            let span = CharSpan { start, end: rng.random_range(start + 1..=chars.len()) };
            let bytes = Offsets::new(&text).to_bytes(span).unwrap();
            assert_eq!(text[bytes.range()], String::from_iter(&chars[span.start..span.end]));
            assert_eq!(Offsets::new(&text).to_chars(bytes), Ok(span));
            let event = Event {
                arguments: vec![Argument { role: "Victim".into(), span: bytes }],
                ..Event::new("Life:Die", bytes)
            };
            let events = bytes.visible(&text).map(|_| event).into_iter().collect();
            Document { id: Some(index.to_string()), text, events, ..Document::default() }
        })
        .collect();
    let path = folder.path().join("random.xx.jsonl");
    jsonl::write(&path, &documents).unwrap();
    assert_eq!(
        jsonl::read(&path).unwrap(),
        Corpus { name: "random.xx".into(), documents: documents.clone() }
    );

    let broken =
        Document { text: "a".into(), events: vec![Event::new("X", 0..9)], ..Document::default() };
    assert!(jsonl::write(&path, &[broken]).unwrap_err().to_string().contains("line 1: 0..9"));
    assert_eq!(
        jsonl::read(&path).unwrap().documents,
        documents,
        "a failed write leaves the old file"
    );
}

#[test]
fn files_as_people_save_them_read_as_the_clean_one() {
    let line = r#"{"id": "7", "text": "Murió ayer.", "events": [{"type": "Life:Die", "start": 0, "end": 5}]}"#;
    let clean = read(format!("{line}\n{line}\n")).unwrap();
    assert_eq!(triggers(&clean[1]), [("Life:Die", "Murió")]);
    assert_eq!(read(line.replace("Life:Die", "Other")).unwrap()[0].events[0].class(), None);
    let other = r#"{"ID": 7, "lang": null, "Text": "Muri\u00f3 ayer.", "EVENTS": [{"Type": " Life:Die", "start": 0.0, "end": "5", "text": "Murió"}]}"#;
    for file in [
        format!("\u{FEFF}{line}\r\n\u{FEFF}{line}"),
        format!("\n \n{line} \n\n\t{line}\n\n"),
        format!("{other}\n{line}"),
        format!("{line}\r{line}\r"),
    ] {
        assert_eq!(read(file).unwrap(), clean);
    }
}

#[test]
fn faults_name_the_file_the_line_and_the_value() {
    let event =
        |event: &str| format!(r#"{{"text": "Él murió \u200b", "events": [{event}]}}"#).into_bytes();
    let cases = [
        (event(r#"{"start": 3, "end": 11}"#), "3..11 is no span of a text of 10 code points"),
        (event(r#"{"start": 3, "end": 3}"#), "3..3 is no span"),
        (
            event(r#"{"start": -1, "end": 3}"#),
            "`start` must be a whole number, 0 or more, found -1",
        ),
        (
            event(r#"{"begin": 3, "end": 8}"#),
            r#"`start` is missing; the keys here are ["begin", "end"]"#,
        ),
        (event(r#"{"start": 8, "end": 10}"#), "only blank or invisible characters"),
        (
            event(r#"{"start": 4, "end": 9, "text": "murió"}"#),
            r#"holds "urió ", but `text` says "murió""#,
        ),
        (event(r#"{"type": "", "start": 3, "end": 8}"#), "`type` must be a name"),
        (event("[3, 8]"), "`events` must be a list of objects, found [3,8]"),
        (br#"{"text": "a", "TEXT": "b"}"#.into(), "`text` is given twice"),
        (b"{".into(), "each line must be one whole JSON object"),
        (br#"[{"text": "a"}]"#.into(), "each line must be one whole JSON object"),
        (b"[".repeat(100_000), "recursion limit exceeded"),
        (b"{\"text\": \"muri\xF3\"}".into(), "not UTF-8"),
        (vec![b' '; jsonl::MAX_LINE_BYTES + 1], "longer than the limit"),
    ];
    for (line, expected) in cases {
        let message = read([&b"{\"text\": \"\"}\n\n"[..], &line].concat()).unwrap_err();
        assert!(
            message.starts_with("in.jsonl, line 3: ") && message.contains(expected),
            "{message}"
        );
    }
}

#[test]
fn invisible_tokens_keep_their_index_and_cannot_be_triggers() {
    let tokens = Tokens::join(["Rebels", "\u{200B}", "attacked", "\u{AD}", "the", "port"], " ");
    assert_eq!(&tokens.text()[tokens.span(2..3).unwrap().range()], "attacked");
    assert_eq!(tokens.span(1..2), Err(Fault::Invisible { found: "\u{200B}".into() }));
    assert!(matches!(tokens.span(5..7), Err(Fault::OutOfBounds { unit: "tokens", .. })));
}

#[test]
fn tags_split_after_their_first_letter_only() {
    let tagged = |tags: &str| {
        Tokens::join(["set", "up", "shut", "down", "it"], " ")
            .tagged(&tags.split(' ').collect::<Vec<_>>())
    };
    for tags in [
        "B-Start-Org I-Start-Org B-End-Org I-End-Org O",
        "I_Start-Org I_Start-Org I_End-Org I_End-Org O",
        "B-Start-Org E-Start-Org b-End-Org l-End-Org o",
    ] {
        assert_eq!(
            triggers(&tagged(tags).unwrap()),
            [("Start-Org", "set up"), ("End-Org", "shut down")]
        );
    }
    assert_eq!(
        triggers(&tagged("B-X B-X O I-X S-X").unwrap()),
        [("X", "set"), ("X", "up"), ("X", "down"), ("X", "it")]
    );
    assert_eq!(tagged("O O Start-Org O O"), Err(Fault::Tag { index: 2, tag: "Start-Org".into() }));
    assert_eq!(tagged("O"), Err(Fault::TagCount { tags: 1, tokens: 5 }));
}

#[test]
fn words_keep_their_marks_and_han_characters_stand_alone() {
    let text = "Murio\u{301} en 2019年A股, قُتِلَ ـــ attacked💥";
    let found: Vec<&str> = words(text).map(|span| &text[span.range()]).collect();
    assert_eq!(found, ["Murio\u{301}", "en", "2019", "年", "A", "股", "قُتِلَ", "attacked"]);
}

#[test]
fn the_ontologies_split_as_in_the_papers_first_table() {
    // The table's counts, with the types that it says were removed for having too few mentions.
    for (ontology, train, held_out) in [(Ontology::Ace, 19 + 2, 12), (Ontology::Ere, 22 + 1, 15)] {
        let count = |partition| ontology.types().filter(|kind| kind.partition == partition).count();
        assert_eq!((count(Partition::Train), count(Partition::HeldOut)), (train, held_out));
    }
    let events = ["justice.arrestjail", "LIFE_DIE", "Start-Org", "Weather"]
        .map(|kind| Event::new(kind, 0..1))
        .into();
    let corpus = Corpus {
        name: String::new(),
        documents: vec![Document { text: "x".into(), events, ..Document::default() }],
    };
    let selected = Ontology::Ace.select(corpus, Partition::Train);
    let kinds: Vec<&str> = triggers(&selected.documents[0]).iter().map(|(kind, _)| *kind).collect();
    assert_eq!(kinds, ["Justice:Arrest-Jail", OTHER, "Business:Start-Org", OTHER]);
}

#[test]
fn a_repeated_word_is_a_mention_each_time() {
    let line = r#"{"text": "He was arrested, fined, and arrested again.", "events": [{"type": "Arrest", "start": 7, "end": 15}, {"type": "Fine", "start": 17, "end": 22}, {"type": "Arrest", "start": 28, "end": 36}]}"#;
    let gold = &read(line).unwrap()[0].events;
    let mut scorer = Scorer::default();
    scorer.add(gold, &[gold[0].clone(), gold[0].clone(), gold[1].clone()]);
    assert_eq!(scorer.micro(), Counts { gold: 3, predicted: 2, correct: 2 });
    assert_eq!(scorer.by_type()["Arrest"], Counts { gold: 2, predicted: 1, correct: 1 });
    assert_eq!(scorer.micro().scores().f1, 80.0);
    assert!((scorer.macro_average().f1 - (200.0 / 3.0 + 100.0) / 2.0).abs() < 1e-12);
}

#[test]
fn the_right_span_with_the_wrong_type_is_identified_only() {
    let mut scorer = Scorer::default();
    scorer.add(&[Event::new("Die", 0..4), Event::new(OTHER, 5..9)], &[Event::new("Injure", 0..4)]);
    assert_eq!((scorer.identification().scores().f1, scorer.micro().scores().f1), (100.0, 0.0));
    assert_eq!(Scorer::default().macro_average().f1, 0.0);
}

#[test]
fn candidates_score_as_documents_do() {
    let kinds = [None, Some("A"), Some("B"), Some(OTHER)];
    let (mut candidates, mut documents) = (Scorer::default(), Scorer::default());
    for (gold, predicted) in
        kinds.into_iter().flat_map(|gold| kinds.map(|predicted| (gold, predicted)))
    {
        let events = |kind: Option<&str>| {
            Vec::from_iter(kind.map(|kind| Event::new(kind, ByteSpan::from(0..1))))
        };
        candidates.add_candidate(gold, predicted);
        documents.add(&events(gold), &events(predicted));
    }
    assert_eq!(candidates, documents);
    assert_eq!(candidates.micro(), Counts { gold: 8, predicted: 8, correct: 2 });
}
