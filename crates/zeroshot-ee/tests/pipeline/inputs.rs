//! Languages, typography, and labelled triggers that are not single candidates.

use event_corpus::types::TypeSpec;
use event_corpus::{Document, Event};
use zeroshot_ee::amr::Graph;
use zeroshot_ee::thesis::Ranking;
use zeroshot_ee::{Check, Extractor, Input, OTHER2, Options};

use crate::common::{Result, graph, reader, refused, sentence, span};

fn create_extractor(types: Vec<TypeSpec>, is_thesis: bool) -> zeroshot_ee::Result<Extractor> {
    let options = Options { thesis: is_thesis.then(Ranking::default), ..Options::default() };
    Extractor::new(reader(), types, options)
}

/// Returns the type and the trigger of each event, as `Type=trigger`.
fn extract_events(extractor: &Extractor, text: &str, graph: Option<&Graph>) -> Result<Vec<String>> {
    let events = extractor.extract(&[Input { graph, ..text.into() }])?.remove(0);
    Ok(events.iter().map(|event| format!("{}={}", event.kind, &text[event.span.range()])).collect())
}

#[test]
fn a_document_in_another_language_is_rejected() -> Result {
    let (mut document, graph) = sentence("rebels", "attack", Some("Attack"));
    document.lang = Some("en-GB".into());
    Input::of(std::slice::from_ref(&document), &[])?;
    document.lang = Some("es".into());
    let documents = [document];
    refused(Input::of(&documents, &[]), "\"rebels attack us\" has `lang` \"es\"");
    let extractor = create_extractor(vec![TypeSpec::new("Attack")], false)?;
    refused(extractor.train(&documents, &[graph]), "only English");
    Ok(())
}

#[test]
fn typography_changes_no_candidate_and_offsets_index_the_given_text() -> Result {
    let graph = graph("They attack us", "(a / attack-01~e.1 :ARG0 (t / they~e.0))");
    let find_candidate = |text: &str| -> Result<_> {
        let candidates = reader().candidates(&[Input { graph: Some(&graph), ..text.into() }])?;
        Ok(candidates.concat().into_iter().find(|candidate| candidate.word == "attack").unwrap())
    };
    let expected = find_candidate("They attack us")?;
    for (text, trigger) in [
        ("THEY ATTACK US", "ATTACK"),
        ("They at-\r\ntack us", "at-\r\ntack"),
        ("They ａｔｔａｃｋ us", "ａｔｔａｃｋ"),
    ] {
        let actual = find_candidate(text)?;
        assert_eq!(actual.span, span(text, trigger));
        assert_eq!((&actual.sense, &actual.vector), (&expected.sense, &expected.vector), "{text}");
    }
    Ok(())
}

#[test]
fn a_labelled_phrase_is_learned_and_its_head_is_no_negative() -> Result {
    let (mut phrase, graph) = sentence("rebels", "attack", None);
    phrase.events.push(Event::new("Strike", span(&phrase.text, "attack us")));
    let labelled = [(phrase, graph.clone()), sentence("rebels", "praise", None)];
    let (documents, graphs): (Vec<_>, Vec<_>) = labelled.into_iter().cycle().take(20).unzip();
    // The thesis's candidates are nodes, so there the head stands for the phrase.
    for (is_thesis, expected) in [(false, "Strike=attack  us"), (true, "Strike=attack")] {
        let extractor = create_extractor(vec![TypeSpec::new("Strike")], is_thesis)?;
        let filter = extractor.train(&documents, &graphs)?;
        let extractor = extractor.with_filter(filter)?;
        assert_eq!(extract_events(&extractor, "rebels attack  us", graph.as_ref())?, [expected]);
        let (other, graph) = ("rebels attack them", graph.as_ref());
        let explanations = extractor.explain(&[Input { graph, ..other.into() }])?.remove(0);
        let head =
            explanations.iter().find(|explanation| explanation.span == span(other, "attack"));
        assert_ne!(head.unwrap().label, OTHER2);
    }
    Ok(())
}

#[test]
fn unannotated_regions_give_no_negatives() -> Result {
    let extractor = create_extractor(vec![TypeSpec::new("Strike")], true)?;
    let (mut documents, mut graphs): (Vec<Document>, Vec<_>) =
        [sentence("rebels", "attack", Some("Strike")), sentence("rebels", "praise", None)]
            .into_iter()
            .unzip();
    let expected = extractor.train(&documents, &graphs)?;
    let (headline, graph) = sentence("farmers", "attack", None);
    documents.push(Document { unannotated: vec![(0..headline.text.len()).into()], ..headline });
    graphs.push(graph);
    assert_eq!(extractor.train(&documents, &graphs)?, expected);
    Ok(())
}

#[test]
fn a_types_own_threshold_replaces_the_extractors() -> Result {
    let (document, graph) = sentence("they", "attack", None);
    for (threshold, expected) in [(None, true), (Some(1.0), false)] {
        let types = vec![TypeSpec { threshold, ..TypeSpec::new("Attack") }];
        let events =
            extract_events(&create_extractor(types, false)?, &document.text, graph.as_ref())?;
        assert_eq!(events.contains(&"Attack=attack".into()), expected);
    }
    Ok(())
}

#[test]
fn the_check_escapes_control_characters() -> Result {
    let types = ["Xyzzy\u{1b}[2J", "xyzzy\u{1b}[2J"].map(TypeSpec::new);
    let report = Check::new(&reader(), &types)?.to_string();
    assert!(report.contains("Xyzzy\\u{1b}[2J") && !report.contains('\u{1b}'), "{report:?}");
    Ok(())
}
