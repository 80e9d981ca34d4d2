//! The rankers, the ontology and the experiments.

use std::collections::BTreeSet;

use event_corpus::types::TypeSpec;
use event_corpus::{Corpus, Document, Event};
use zeroshot_ee::thesis::{Experiments, Method, Part, Ranker, Similarity, Split};
use zeroshot_ee::{Candidate, Origin, ace};

use crate::common::{Result, VERBS, reader, refused, sentence};

#[test]
fn rankers_follow_the_formulas() -> Result {
    let table = b"raid 1 0\nrebel 0 2\narrest 3 0\njail 0 4\nagent 1 1\n";
    let vectors = crate::vectors::read(table, |_| true)?;
    let kind = TypeSpec {
        roles: vec!["Agent".into(), "Xyzzy".into()],
        ..TypeSpec::new("Justice:Arrest-Jail")
    };
    let candidate = Candidate {
        span: (0..4).into(),
        origin: Origin::Graph,
        word: "raid".into(),
        lemma: "raid".into(),
        sense: None,
        syntax: None,
        arguments: Vec::new(),
        structure: vec![["raid".into(), "rebel".into()]],
        vector: Vec::new(),
    };
    // The mention is (1 0; 1 0; 0 2), and the type (3 4; 6 8; 1 1).
    for (method, similarity, expected) in [
        (Method::Names, Similarity::Cosine, 0.6),
        (Method::Names, Similarity::Euclidean, 1.0 / (1.0 + 20f32.sqrt())),
        (Method::Structures, Similarity::Cosine, 11.0 / (6f32 * 127.0).sqrt()),
        (Method::Structures, Similarity::Euclidean, 1.0 / (1.0 + 111f32.sqrt())),
    ] {
        let score = Ranker::new([&kind], &vectors, method, similarity).rank(&candidate)[0].score;
        assert!((score - expected).abs() < 1e-6, "{method:?} {similarity:?}: {score}");
    }
    let events = [0..4, 5..9, 10..14].map(|span| Event::new("Strike", span)).into();
    let labelled = Document { text: "Raid raid jail".into(), events, ..Document::default() };
    let score =
        Ranker::baseline([&labelled], &vectors, Similarity::Cosine).rank(&candidate)[0].score;
    assert!((score - 2.0 / 20f32.sqrt()).abs() < 1e-6);
    Ok(())
}

#[test]
fn every_type_of_ace_has_roles_and_every_role_a_synonym() {
    let types = ace::types();
    assert_eq!(types.len(), 33);
    for TypeSpec { name, roles, .. } in &types {
        assert!(roles.iter().any(|role| role != "Time" && role != "Place"), "{name}");
        assert!(roles.iter().all(|role| ace::role_synonym(role).is_some()), "{name}");
    }
    assert!(ace::SEEN.iter().all(|seen| types.iter().any(|kind| kind.name == *seen)));
    let attack = types.iter().find(|kind| kind.name == ace::SEEN[0]).unwrap();
    assert_eq!(attack.roles, ["Attacker", "Target", "Instrument", "Time", "Place"]);
}

/// Each verb but "praise" is its own type, and earlier ones are more frequent.
fn corpus() -> (Vec<Document>, Vec<Option<zeroshot_ee::amr::Graph>>) {
    let of_verb = |(rank, verb): (usize, &'static str)| {
        (0..30 - rank)
            .map(move |n| sentence(&n.to_string(), verb, (verb != "praise").then_some(verb)))
    };
    VERBS.into_iter().enumerate().flat_map(of_verb).unzip()
}

#[test]
fn the_test_set_has_only_unseen_types_and_shares_nothing() -> Result {
    let documents = corpus().0;
    let twice = [&documents[..], &documents].concat();
    for seed in 0..5 {
        let Split { seen, train, dev, test } = Split::new(&twice, seed)?;
        assert_eq!(seen, VERBS[..10]);
        assert_eq!([train.len(), dev.len(), test.len()], [255, 29, 28]);
        assert!(test.iter().all(|&it| VERBS[10..].contains(&twice[it].events[0].class().unwrap())));
        let texts: BTreeSet<_> =
            train.iter().chain(&dev).chain(&test).map(|&it| &twice[it].text).collect();
        assert_eq!(texts.len(), 312);
    }
    refused(Split::new(&documents[..100], 0), "the corpus has 4 types and 0 such sentences");
    Ok(())
}

#[test]
fn names_that_are_the_triggers_score_in_full() -> Result {
    let (documents, graphs) = corpus();
    let corpus = Corpus { documents, ..Corpus::default() };
    refused(Experiments::new(corpus.clone(), Some(ace::types()), 0), "\"attack\" is not among");
    let report = Experiments::new(corpus, None, 0)?.run(&reader(), &graphs)?;
    assert_eq!([&report.structures, &report.synonyms, &report.names].map(Vec::len), [10, 8, 8]);
    for row in report.names.iter().filter(|row| row.part == Part::Test) {
        assert_eq!((row.hits, row.scores.f1), ([100.0; 3], 100.0), "{row:?}");
    }
    assert_eq!(report.vetting[1].retained, 28);
    assert_eq!(report.by_type.iter().map(|row| row.correct).sum::<usize>(), 28);
    assert_eq!(report.default[1].hits[0], 100.0);
    let text = report.to_string();
    assert!((1..=5).all(|table| text.contains(&format!("Table 3.{table}"))), "{text}");
    Ok(())
}

#[test]
fn the_report_gives_both_coverages_and_escapes_type_names() -> Result {
    let (mut documents, mut graphs) = corpus();
    // The graph lacks this trigger, so only the default pipeline has it as a candidate.
    graphs[0] = Some(crate::common::graph(&documents[0].text, "(w / we~e.2)"));
    for event in documents.iter_mut().flat_map(|document| &mut document.events) {
        event.kind.iter_mut().for_each(|kind| kind.push_str("|\u{1b}"));
    }
    let corpus = Corpus { documents, ..Corpus::default() };
    let report = Experiments::new(corpus, None, 0)?.run(&reader(), &graphs)?;
    let trigger_count = report.coverage.triggers;
    assert_eq!(
        [report.coverage.covered, report.thesis_coverage.covered],
        [trigger_count, trigger_count - 1]
    );
    let text = report.to_string();
    assert!(text.contains("| marry\\|\\u{1b} |") && !text.contains('\u{1b}'), "{text:?}");
    Ok(())
}
