//! What holds on any encoder.

use std::cell::Cell;
use std::sync::Arc;

use event_corpus::{Document, Event};
use event_detect::{ByteSpan, Detector, Error, Example, Report, Triggers, TypeSpec};
use rand::seq::IndexedRandom;

use crate::common::*;

const TEXT: &str = "Rebels attacked the port, and police arrested two of them.";

fn detector(types: Vec<TypeSpec>) -> Detector {
    Detector::with_model(&tiny().1, types).unwrap()
}

pub fn at(text: &str, word: &str) -> ByteSpan {
    let start = text.find(word).unwrap();
    (start..start + word.len()).into()
}

#[test]
fn the_words_of_the_examples_are_found_and_explained() -> Result {
    let found = detector(types()).detect(TEXT)?;
    assert_eq!(show(TEXT, &found), ["Attack attacked", "Arrest arrested"]);
    assert!(found[1].nearest.as_ref().is_some_and(|it| it.contains("[arrested]")));
    let ranking = &found[0].ranking;
    assert_eq!((ranking.len(), &*ranking[0].kind, ranking[0].score), (3, "Attack", found[0].score));
    Ok(())
}

#[test]
fn empty_and_blank_texts_have_results_of_their_own() -> Result {
    let found = detector(types()).detect_all(&["Troops attacked.", "", " \n\u{200B}", "?!"])?;
    assert_eq!(found.iter().map(Vec::len).collect::<Vec<_>>(), [1, 0, 0, 0]);
    assert_eq!(detector(Vec::new()).detect(TEXT)?, []);
    Ok(())
}

#[test]
fn a_result_depends_on_neither_the_batch_nor_the_order_of_types_nor_threads() -> Result {
    let (shared, long) = (Arc::new(detector(types())), "Prices were stable ".repeat(140));
    let alone = shared.detect(TEXT)?;
    assert_same(&shared.detect_all(&[&long, TEXT, "He left."])?[1], &alone);
    assert_same(&detector(types().into_iter().rev().collect()).detect(TEXT)?, &alone);
    let threads =
        [(); 4].map(|()| shared.clone()).map(|it| std::thread::spawn(move || it.detect(TEXT)));
    for thread in threads {
        assert_eq!(thread.join().unwrap()?, alone);
    }
    Ok(())
}

#[test]
fn a_trigger_is_found_once_at_the_end_of_a_long_text() {
    let detector = detector(types());
    for filler in ["Prices were stable . ", "prices were stable "] {
        let text = filler.repeat(3000) + "Rebels attacked the port .";
        assert_eq!(events(&detector, &text), ["Attack attacked"]);
    }
}

#[test]
fn adding_and_removing_types_gives_the_detector_built_at_once() -> Result {
    let mut grown = detector(vec![spec("Port", &["The [port] closed."]), types().remove(0)]);
    grown.add_types(types().split_off(1))?;
    assert_eq!(grown.remove_type("Port")?.examples.len(), 1);
    assert!(matches!(grown.remove_type("Port"), Err(Error::NoSuchType { .. })));
    let error = grown.add_types([TypeSpec::new("New"), TypeSpec::new("Die")]).unwrap_err();
    assert_eq!(error.to_string(), "the type name \"Die\" is used twice");
    assert_eq!(grown.types().map(|it| &*it.name).collect::<Vec<_>>(), ["Arrest", "Attack", "Die"]);
    assert_same(&grown.detect(TEXT)?, &detector(types()).detect(TEXT)?);
    Ok(())
}

#[test]
fn a_counter_example_removes_its_likes() -> Result {
    let (mut types, text) = (types(), "The drug arrested the infection.");
    assert_eq!(events(&detector(types.clone()), text), ["Arrest arrested"]);
    types[1].counter_examples.push("The drug [arrested] the infection.".parse()?);
    let detector = detector(types);
    assert_eq!(events(&detector, text), [""; 0]);
    assert_eq!(events(&detector, "She was arrested on Monday."), ["Arrest arrested"]);
    Ok(())
}

#[test]
fn classify_returns_one_detection_for_each_trigger_in_order() -> Result {
    let text = "Police arrested him % and the port was calm that day. The rebels attacked it again on the next morning.";
    let given =
        ["attacked", "port", "arrested", "%", "port", "day. The"].map(|word| at(text, word));
    let mut detector = detector(types());
    detector.set_threshold(0.0)?;
    let detections = detector.classify(text, &given)?;
    assert_eq!(Vec::from_iter(detections.iter().map(|detection| detection.span)), given);
    assert_eq!([&detections[0].kind, &detections[2].kind], ["Attack", "Arrest"]);
    assert_eq!(detector.classify(text, &[])?, []);
    Ok(())
}

#[test]
fn typography_keeps_triggers_and_their_offsets() {
    let flood = spec("Flood", &["The river [flooded] the town.", "Rain [flooded] two streets."]);
    let detector = detector([types(), vec![flood]].concat());
    for (text, expected) in [
        ("REBELS ATTACKED THE PORT.", "Attack ATTACKED"),
        ("The river ﬂooded the port.", "Flood ﬂooded"),
        ("Rebels ａｔｔａｃｋｅｄ the port.", "Attack ａｔｔａｃｋｅｄ"),
        ("Police ar-\r\nrested two of them.", "Arrest ar-\r\nrested"),
    ] {
        assert_eq!(events(&detector, text), [expected]);
    }
}

#[test]
fn type_threshold_overrides_the_detector_threshold() -> Result {
    let mut types = types();
    types[0].threshold = Some(1.0);
    assert_eq!(events(&detector(types), TEXT), ["Arrest arrested"]);
    Ok(())
}

#[test]
fn bad_input_is_an_error_that_says_why() {
    let mut detector = detector(types());
    let outside = Example { text: "Hi".into(), span: (1..9).into() };
    let bad = TypeSpec { examples: vec![outside], ..TypeSpec::new("Greet") };
    for (error, message) in [
        (detector.add_types([bad]).err(), "in type \"Greet\", 1..9 is no span"),
        (detector.set_threshold(f32::NAN).err(), "from 0 to 1, found NaN"),
        (detector.classify("é", &[(0..1).into()]).err(), "0..1 is no span"),
        (detector.classify(&"a".repeat(3000), &[(0..3000).into()]).err(), "the limit is 2000"),
    ] {
        assert!(error.as_ref().is_some_and(|it| it.to_string().contains(message)), "{error:?}");
    }
}

#[test]
fn spans_in_any_text_slice_it_and_do_not_overlap() -> Result {
    let mut detector = detector(types());
    detector.set_threshold(0.0)?;
    let parts = [
        "attacked",
        " ",
        "\n",
        "-",
        ".",
        "💥",
        "❤\u{FE0F}",
        "\u{301}",
        "\u{AD}",
        "\u{200D}",
        "逮捕",
        "قُتِلَ",
        "จับ",
        "[SEP]",
        "İ",
        "ﬁ",
        "\0",
    ];
    let mut rng = train_kit::generator(0, "texts", 0);
    for length in (0..200).chain([2000, 5000]) {
        let text: String = (0..length).map(|_| *parts.choose(&mut rng).unwrap()).collect();
        let found = detector.detect(&text)?;
        assert!(
            found.iter().all(|it| it.span.visible(&text).is_ok() && it.score.is_finite()),
            "{text:?}"
        );
        let apart = |pair: &[event_detect::Detection]| {
            pair[0].span == pair[1].span || pair[0].span.end <= pair[1].span.start
        };
        assert!(found.windows(2).all(apart), "{text:?}");
    }
    Ok(())
}

#[test]
fn a_stream_reads_little_ahead_and_keeps_the_results_before_an_error() -> Result {
    let (detector, read) = (detector(types()), Cell::new(0));
    let events =
        vec![Event::new("Attack", at(TEXT, "attacked")), Event::new("Sail", at(TEXT, "port"))];
    let document = Document { text: TEXT.into(), events, ..Document::default() };
    let endless = std::iter::repeat_with(|| Ok::<_, Error>(document.clone()));
    detector
        .stream(endless.inspect(|_| read.set(read.get() + 1)), Triggers::Search)
        .next()
        .unwrap()?;
    assert!(read.get() < 1000);

    let input = [Ok(document.clone()), Err(Error::NotFinite), Ok(document.clone())];
    let results: Vec<_> = detector.stream(input, Triggers::Search).collect();
    let [Ok((document, found)), Err(Error::NotFinite)] = &results[..] else {
        panic!("{results:?}")
    };
    let mut report = Report::new(&detector);
    report.add(document, found);
    assert!(
        report.to_string().contains("| **All types** | 1 | 2 | 50.0 | 100.0 | 66.7 |"),
        "{report}"
    );
    Ok(())
}

#[test]
fn a_trigger_that_the_tokenizer_drops_is_named_with_its_text_or_type() {
    let document = |text: &str, word| {
        let events = vec![Event::new("Attack", at(text, word))];
        Ok::<_, Error>(Document { text: text.into(), events, ..Document::default() })
    };
    // Enough good documents for the bad one to be in a later round.
    let good = (0..1100).map(|_| document("They attacked.", "attacked"));
    let input = good.chain([document("a \u{64E} b", "\u{64E}"), document(TEXT, "attacked")]);
    let mut detector = detector(types());
    let mut results: Vec<_> = detector.stream(input, Triggers::Given).collect();
    let cause = r#"the trigger "\u{64e}" has no vector, as the tokenizer drops all its characters"#;
    assert_eq!(
        results.pop().unwrap().unwrap_err().to_string(),
        format!(r#"in text 1101, which starts "a \u{{64e}} b", {cause}"#)
    );
    assert!(results.len() == 1100 && results.iter().all(|it| it.as_ref().unwrap().1.len() == 1));

    let added = [spec("Sail", &["Ships [sailed]."]), spec("Odd", &["a [\u{64E}] b"])];
    let error = detector.add_types(added).unwrap_err();
    assert_eq!(error.to_string(), format!(r#"in type "Odd", {cause}"#));
}
