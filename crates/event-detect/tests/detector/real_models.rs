//! Hard inputs on the bundled weights.

use std::sync::OnceLock;

use event_detect::{Detector, LABSE, MINILM, Model, ModelFiles, TypeSpec};

use crate::common::*;

fn load(name: &str) -> Model {
    let files = ModelFiles::from_hub(name, |_| {}).unwrap();
    Model::load_with(&files, &Default::default(), |_, _| panic!("{name} has no bundled weights"))
        .unwrap()
}

fn detector(types: Vec<TypeSpec>) -> Detector {
    static MODEL: OnceLock<Model> = OnceLock::new();
    Detector::with_model(MODEL.get_or_init(|| load(LABSE)), types).unwrap()
}

const NON_EVENTS: &str = "The old harbour has a long stone wall, a white lighthouse and a small market, \
    and in spring its narrow streets are full of flowers, bicycles and cats.";

#[test]
#[ignore = "downloads LaBSE"]
fn real_triggers_are_found_in_any_script_from_english_examples_or_names() {
    let names = types().into_iter().map(|it| TypeSpec::new(it.name)).collect();
    for detector in [detector(types()), detector(names)] {
        for (text, expected) in [
            ("警方昨天逮捕了两名嫌疑人。", "Arrest 逮捕"),
            ("警察は昨日、容疑者二人を逮捕した。", "Arrest 逮捕"),
            ("ตำรวจจับกุมผู้ต้องสงสัยสองคนเมื่อวานนี้", "Arrest จับกุม"),
            ("Quân nổi dậy đã tấn công cảng vào sáng nay.", "Attack tấn công"),
            ("🚨 Polizei\u{A0}verhaftete zwei Männer", "Arrest verhaftete"),
            ("Troops attacked💥 the port", "Attack attacked"),
            ("Jets ✈\u{FE0F} attacked the port", "Attack attacked"),
            ("مَاتَ ثلاثة جنود", "Die مَاتَ"),
            ("مات ثلاثة جنود", "Die مات"),
            ("Murió en Lima.", "Die Murió"),
            ("Murio\u{301} en Lima.", "Die Murio\u{301}"),
        ] {
            assert_eq!(events(&detector, text), [expected]);
        }
        // "Were killed" is only near the name `Die`, and scores at about the default threshold.
        for trigger in ["قُتِلَ", "قتل"] {
            let text = format!("{trigger} ثلاثة جنود");
            let detection = &detector.classify(&text, &[(0..trigger.len()).into()]).unwrap()[0];
            assert!(detection.kind == "Die" && detection.score > 0.35, "{detection:?}");
        }
    }
}

#[test]
#[ignore = "downloads LaBSE and MiniLM"]
fn real_detectors_invent_no_events() -> Result {
    let long = "Prices were stable . ".repeat(150) + "Rebels attacked the port .";
    let fast = Detector::with_model(&load(MINILM), types())?;
    for detector in [detector(types()), detector(vec![TypeSpec::new("Attack")]), fast] {
        assert_eq!(events(&detector, NON_EVENTS), [""; 0]);
        assert_eq!(events(&detector, "Bread"), [""; 0]);
        assert_eq!(
            events(&detector, &format!("{NON_EVENTS} Rebels attacked it.")),
            ["Attack attacked"]
        );
        assert_eq!(events(&detector, &long), ["Attack attacked"]);
    }
    Ok(())
}

#[test]
#[ignore = "downloads LaBSE"]
fn real_triggers_can_be_phrases_and_have_two_types() {
    let shot = [
        "A gunman [murdered] the mayor.",
        "Two guards were [murdered] in May.",
        "He [killed] a rival.",
    ];
    let bankrupt =
        ["The airline [filed for bankruptcy] in May.", "Two banks [went under] that year."];
    let detector = detector(vec![
        spec("Crime", &shot),
        spec("Homicide", &shot),
        spec("Bankruptcy", &bankrupt),
    ]);
    let mut both = events(&detector, "Robbers murdered the owner.");
    both.sort();
    assert_eq!(both, ["Crime murdered", "Homicide murdered"]);
    let text = "The retailer filed for bankruptcy on Monday.";
    assert_eq!(events(&detector, text), ["Bankruptcy filed for bankruptcy"]);
}

#[test]
#[ignore = "downloads LaBSE"]
fn real_counter_example_is_evidence_and_no_veto() -> Result {
    let mut sanctions = spec(
        "Sanctions",
        &[
            "Washington imposed [sanctions] on two shipping firms.",
            "The EU [sanctioned] four banks.",
            "The oil [embargo] took effect in December.",
        ],
    );
    sanctions.counter_examples.push("The EU is considering similar [sanctions].".parse()?);
    let mut recall = spec(
        "Recall",
        &["The maker [recalled] 40,000 heaters.", "A second [recall] covers older models."],
    );
    recall.counter_examples.push("She [recalled] her first day at school.".parse()?);
    let detector = detector(vec![sanctions, recall]);
    assert_eq!(
        events(&detector, "The EU adopted new sanctions on Belarus."),
        ["Sanctions sanctions"]
    );
    assert_eq!(events(&detector, "The EU is considering similar sanctions."), [""; 0]);
    assert_eq!(events(&detector, "Toyota recalled 2,000 cars."), ["Recall recalled"]);
    assert_eq!(events(&detector, "He recalled the summer of 1999."), [""; 0]);
    Ok(())
}

/// Returns the number of lines whose number of events is not the expected one.
fn count_errors(texts: &str, expected_count: impl Fn(usize) -> usize) -> Result<usize> {
    let types = event_corpus::types::parse("types", include_str!("../data/business-types.json"))?;
    let detections = detector(types).detect_all(&Vec::from_iter(texts.lines()))?;
    Ok(detections
        .iter()
        .enumerate()
        .filter(|(line, events)| events.len() != expected_count(*line))
        .count())
}

#[test]
#[ignore = "downloads LaBSE"]
fn real_triggers_are_found_once_and_in_their_sense() -> Result {
    let error_count =
        count_errors(include_str!("../data/word-senses.txt"), |line| usize::from(line >= 15))?;
    assert!(error_count <= 5, "{error_count}");
    let error_count = count_errors(include_str!("../data/single-triggers.txt"), |_| 1)?;
    assert!(error_count <= 1, "{error_count}");
    Ok(())
}

#[test]
#[cfg(feature = "arguments")]
#[ignore = "downloads LaBSE"]
fn real_english_events_get_their_arguments() -> Result {
    let roles = vec!["Attacker".into(), "Target".into()];
    let detector = detector(vec![TypeSpec { roles, ..TypeSpec::new("Attack") }]);
    let finder = event_detect::RoleFinder::load(&ModelFiles::from_hub(LABSE, |_| {})?)?;
    let text = "Rebels attacked the port.";
    let mut found = detector.detect(text)?;
    detector.add_arguments(&finder, text, &mut found)?;
    let arguments = found[0].arguments.iter().map(|it| (&*it.role, &text[it.span.range()]));
    assert_eq!(arguments.collect::<Vec<_>>(), [("Attacker", "Rebels"), ("Target", "the port")]);
    Ok(())
}
