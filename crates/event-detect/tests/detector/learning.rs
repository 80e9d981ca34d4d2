//! Learning from labeled documents, on the tiny model.

use std::cell::Cell;

use event_detect::{Detector, Document, Error, Event, LearningOptions, Precision, TypeSpec};

use crate::common::*;
use crate::tiny_model::at;

const SUBJECTS: [&str; 8] = [
    "The army",
    "A neighbour",
    "Our team",
    "The bank",
    "Her brother",
    "The city",
    "A student",
    "The company",
];
const ENDINGS: [&str; 3] = ["on Monday.", "last year.", "in the north."];

/// A sentence for each subject and ending, in which `trigger` has `label`.
fn build_documents(predicate: &str, trigger: &str, label: Option<&str>) -> Vec<Document> {
    let texts = SUBJECTS
        .iter()
        .flat_map(|subject| ENDINGS.map(|ending| format!("{subject} {predicate} {ending}")));
    let build_document = |text: String| {
        let events = label.map(|label| Event::new(label, at(&text, trigger))).into_iter().collect();
        Document { text, events, ..Document::default() }
    };
    texts.map(build_document).collect()
}

/// Three groups of sentences, interleaved: a phrase, a noun, and a word of a type's name unlabeled.
fn build_corpus() -> Vec<Document> {
    let groups = [
        build_documents("paid the price", "paid the price", Some("deal.purchase")),
        build_documents("saw a house", "house", Some("Building")),
        build_documents("read about a purchase", "", None),
    ];
    (0..groups[0].len())
        .flat_map(|index| groups.each_ref().map(|group| group[index].clone()))
        .collect()
}

fn build_detector() -> Result<Detector> {
    Ok(Detector::with_model(&tiny().1, ["Deal:Purchase", "Building"].map(TypeSpec::new))?)
}

const TEXT: &str = "A doctor paid the price of a house after the purchase.";
const EXPECTED: [&str; 2] = ["Deal:Purchase paid the price", "Building house"];

#[test]
fn learn_acquires_spans_negatives_and_non_event_types() -> Result {
    let mut detector = build_detector()?;
    assert_ne!(events(&detector, TEXT), EXPECTED);
    let last_progress = Cell::new((0, 1));
    detector.learn_with(&build_corpus(), &LearningOptions::default(), |finished, total| {
        last_progress.set((finished, total))
    })?;
    assert_eq!(last_progress.get().0, last_progress.get().1);
    assert_eq!(events(&detector, TEXT), EXPECTED);

    let counts = detector.validation().unwrap().count_by_type(detector.threshold());
    assert_eq!(
        Vec::from_iter(counts.iter().map(|(name, counts)| (*name, counts.gold))),
        [("Building", 24), ("Deal:Purchase", 24)]
    );
    assert!(counts.iter().all(|(_, counts)| counts.scores().f1 > 90.0), "{counts:?}");
    assert!(detector.set_target_precision(0.9)?.is_reachable);
    assert!(!detector.set_target_precision(0.999)?.is_reachable);
    Ok(())
}

#[test]
fn labels_added_after_saving_give_the_detector_learned_at_once() -> Result {
    let (corpus, directory) = (build_corpus(), tempfile::tempdir()?);
    let (mut at_once, mut first, path) =
        (build_detector()?, build_detector()?, directory.path().join("detector"));
    at_once.learn(&corpus)?;
    first.learn(&corpus[..30])?;
    first.save(&path)?;
    let mut loaded = Detector::load(&path, &tiny().0, Precision::Auto)?;
    assert_eq!(
        (loaded.detect(TEXT)?, loaded.threshold()),
        (first.detect(TEXT)?, first.threshold())
    );

    let summary = loaded.learn(&corpus[20..])?;
    assert_eq!((summary.passage_count, summary.encoded_count), (72, 42));
    assert_same(&loaded.detect(TEXT)?, &at_once.detect(TEXT)?);
    Ok(())
}

#[test]
fn seed_determines_the_scores() -> Result {
    let [first, repeated, other] = [1, 1, 2].map(|seed| {
        let mut detector = build_detector().unwrap();
        detector
            .learn_with(
                &build_corpus()[..15],
                &LearningOptions { seed, add_types: false },
                |_, _| {},
            )
            .unwrap();
        detector.classify(TEXT, &[at(TEXT, "house")]).unwrap()
    });
    assert!(first == repeated && first != other);
    Ok(())
}

#[test]
fn unannotated_text_and_earlier_labels_are_no_negatives() -> Result {
    let mut unreviewed = build_documents("sold a house", "", None);
    unreviewed
        .iter_mut()
        .for_each(|document| document.unannotated.push((0..document.text.len()).into()));
    let other = build_documents("built a house", "house", Some("OTHER"));
    let mut detector = build_detector()?;
    assert_eq!(detector.learn(&[build_corpus(), unreviewed, other].concat())?.passage_count, 96);
    assert_eq!(events(&detector, TEXT), EXPECTED);

    // The corpus has "read" 24 times without a label, but was not annotated for this type.
    let text = "The bank read about a purchase on Monday.";
    let reading = spec("Reading", &["She [read] a book.", "They [read] the news."]);
    let mut annotated = build_detector()?;
    annotated.add_types([reading.clone()])?;
    annotated.learn(&build_corpus())?;
    detector.add_types([reading])?;
    let [score, annotated_score] = [&detector, &annotated].map(|detector| {
        let ranking = detector.classify(text, &[at(text, "read")]).unwrap().remove(0).ranking;
        ranking.iter().find(|ranked| ranked.kind == "Reading").unwrap().score
    });
    assert!(score > 0.2 && annotated_score < 0.001, "{score} {annotated_score}");

    detector.remove_type("Building")?;
    assert_eq!(events(&detector, TEXT), EXPECTED[..1]);
    Ok(())
}

#[test]
fn labels_name_the_types_or_are_reported() -> Result {
    let mut detector = Detector::with_model(&tiny().1, [TypeSpec::new("Storm")])?;
    let corpus = &build_corpus()[..6];
    let error = detector.learn(corpus).unwrap_err();
    assert!(
        matches!(&error, Error::NoLabels { ignored_labels } if *ignored_labels == ["Building", "deal.purchase"]),
        "{error}"
    );
    assert!(matches!(detector.set_target_precision(0.9), Err(Error::NotValidated)));

    let invalid = Document { events: vec![Event::new("Storm", 0..999)], ..corpus[0].clone() };
    let error = detector.learn(&[corpus[1].clone(), invalid]).unwrap_err();
    assert!(
        matches!(error, Error::Text { number: 2, .. }) && detector.validation().is_none(),
        "{error}"
    );

    detector.learn_with(corpus, &LearningOptions { add_types: true, seed: 0 }, |_, _| {})?;
    assert_eq!(
        Vec::from_iter(detector.types().map(|spec| &spec.name)),
        ["Building", "Storm", "deal.purchase"]
    );
    let mut detector = Detector::with_model(&tiny().1, [TypeSpec::new("Building")])?;
    assert_eq!(detector.learn(&corpus[..2])?.ignored_labels, [("deal.purchase".into(), 1)].into());
    Ok(())
}
