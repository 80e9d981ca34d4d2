//! Candidates, the filter and the extractor, on given graphs.

use event_corpus::types::TypeSpec;
use event_corpus::{Detection, Document, OTHER};
use zeroshot_ee::amr::Graph;
use zeroshot_ee::thesis::{Method, Ranking};
use zeroshot_ee::vectors::Source;
use zeroshot_ee::{Check, Coverage, Extractor, Filter, Input, OTHER2, Options, Origin};

use crate::common::{Result, graph, reader, refused, sentence, span};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/filter-v1.safetensors");

fn extractor(names: &str, thesis: bool) -> zeroshot_ee::Result<Extractor> {
    let thesis = thesis.then(|| Ranking { method: Method::Names, ..Ranking::default() });
    let types = names.split(' ').map(TypeSpec::new).collect();
    Extractor::new(reader(), types, Options { thesis, ..Options::default() })
}

/// "attack" is of the seen type Strike, "marry" and "sue" are `OTHER`, and "praise" is no event.
fn seen() -> (Vec<Document>, Vec<Option<Graph>>) {
    let verbs = [
        ("attack", Some("Strike")),
        ("marry", Some(OTHER)),
        ("sue", Some("Law")),
        ("praise", None),
    ];
    let subjects = ["rebels", "farmers"].repeat(5).into_iter();
    subjects.flat_map(|subject| verbs.map(|(verb, kind)| sentence(subject, verb, kind))).unzip()
}

fn trained(thesis: bool) -> Result<(Extractor, Filter)> {
    let (extractor, (documents, graphs)) = (extractor("Strike Marry Sue", thesis)?, seen());
    let filter = extractor.train(&documents, &graphs)?;
    Ok((extractor.with_filter(filter.clone())?, filter))
}

fn events(extractor: &Extractor, verbs: &str, given: bool) -> Result<Vec<Vec<Detection>>> {
    let (documents, graphs): (Vec<_>, Vec<_>) =
        verbs.split(' ').map(|verb| sentence("they", verb, Some("?"))).unzip();
    let mut inputs = Input::of(&documents, &graphs)?;
    for (input, document) in inputs.iter_mut().zip(&documents).filter(|_| given) {
        input.triggers = Some(vec![document.events[0].span]);
    }
    Ok(extractor.extract(&inputs)?)
}

fn kinds(found: &[Vec<Detection>]) -> Vec<String> {
    found.iter().map(|text| Vec::from_iter(text.iter().map(|it| &*it.kind)).join(" ")).collect()
}

#[test]
fn labels_in_another_spelling_and_blank_lines_change_no_filter() -> Result {
    let ((extractor, filter), (mut documents, graphs)) = (trained(false)?, seen());
    for kind in documents.iter_mut().flat_map(|it| &mut it.events).filter_map(|it| it.kind.as_mut())
    {
        *kind = kind.replace("Strike", "STRI_KE");
    }
    documents.insert(3, Document { text: " ".into(), ..Document::default() });
    documents.push(Document::default());
    assert_eq!(extractor.train(&documents, &graphs)?, filter);
    Ok(())
}

#[test]
fn candidates_are_nodes_phrases_and_words_that_the_graph_missed() -> Result {
    let text = "🚨 Rebels took over Lima after the invasion";
    let graph = graph(text, "(t / take-over-12~e.2,3 :ARG1 (c / city~e.4 :mod (b / big)))");
    let input = Input { graph: Some(&graph), ..text.into() };
    let found = reader().candidates(&[input])?;
    let named = |word: &str| found[0].iter().find(|it| it.word == word);
    let phrase = named("took over").unwrap();
    assert_eq!((phrase.span, phrase.origin), (span(text, "took over"), Origin::Graph));
    assert_eq!(phrase.sense.as_deref(), Some("take-over-12"));
    assert_eq!(phrase.arguments, [["ARG1", "city"]]);
    assert_eq!(phrase.structure, [["take-over", "city"], ["city", "big"]]);
    assert_eq!(named("invasion").unwrap().origin, Origin::Words);
    assert!(named("lima").is_none() && named("the").is_none());

    let events = ["invasion", "Lima"].map(|word| event_corpus::Event::new("x", span(text, word)));
    let document = Document { text: text.into(), events: events.into(), ..Document::default() };
    let Coverage { triggers, covered, words, .. } = Coverage::of(&[document], &found);
    assert_eq!((triggers, covered, words), (2, 1, 7));
    Ok(())
}

#[test]
fn seen_types_stand_false_candidates_go_and_others_are_ranked() -> Result {
    for thesis in [false, true] {
        let (extractor, filter) = trained(thesis)?;
        assert_eq!(filter.model().labels(), [OTHER, OTHER2, "Strike"]);
        let found = events(&extractor, "attack marry sue praise", false)?;
        assert_eq!(kinds(&found), ["Strike", "Marry", "Sue", ""], "thesis: {thesis}");
        for event in found.iter().flatten() {
            assert_eq!(
                (&event.kind, event.score),
                (&event.ranking[0].kind, event.ranking[0].score)
            );
        }
        assert_eq!(events(&extractor, "praise", true)?[0].len(), 1);
    }
    Ok(())
}

#[test]
fn names_alone_type_triggers_in_any_order_of_the_types() -> Result {
    for thesis in [false, true] {
        let found = events(&extractor("Attack Marry Sue", thesis)?, "sue attack marry", true)?;
        assert_eq!(kinds(&found), ["Sue", "Attack", "Marry"]);
        let again = events(&extractor("Sue Attack Marry", thesis)?, "sue attack marry", true)?;
        assert_eq!(kinds(&found), kinds(&again));
    }
    Ok(())
}

#[test]
fn unseen_types_are_found_though_the_corpus_has_no_other() -> Result {
    let labelled =
        [sentence("rebels", "attack", Some("Strike")), sentence("rebels", "praise", None)];
    let (documents, graphs): (Vec<_>, Vec<_>) = labelled.into_iter().cycle().take(20).unzip();
    let extractor = extractor("Strike Marry", false)?;
    let filter = extractor.train(&documents, &graphs)?;
    assert_eq!(
        kinds(&events(&extractor.with_filter(filter)?, "attack marry", false)?),
        ["Strike", "Marry"]
    );
    Ok(())
}

#[test]
fn a_trigger_that_no_lexicon_has_is_learned_from_the_corpus() -> Result {
    let labelled = [sentence("rebels", "xyzzy", Some("Magic")), sentence("rebels", "praise", None)];
    let (documents, graphs): (Vec<_>, Vec<_>) = labelled.into_iter().cycle().take(20).unzip();
    let extractor = extractor("Magic", false)?;
    let filter = extractor.train(&documents, &graphs)?;
    assert_eq!(kinds(&events(&extractor.with_filter(filter)?, "xyzzy", false)?), ["Magic"]);
    Ok(())
}

#[test]
fn words_that_a_file_of_vectors_lacks_are_not_guessed_at() -> Result {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, "attack 1 0\nRaid 1 0.1\n")?;
    let thesis = Some(Ranking { vectors: Source::File(file.path().into()), ..Ranking::default() });
    let options = Options { thesis, ..Options::default() };
    let new = |names: &[&str]| {
        Extractor::new(
            reader(),
            names.iter().map(|&it| TypeSpec::new(it)).collect(),
            options.clone(),
        )
    };
    let found = events(&new(&["Raid", "Wed"])?, "attack marry", false)?;
    assert_eq!((kinds(&found), found[0][0].ranking.len()), (vec!["Raid".into(), String::new()], 1));
    let message = events(&new(&["Wed"])?, "attack", false).unwrap_err().to_string();
    assert!(message.contains("no word of \"Wed\""), "{message}");
    Ok(())
}

#[test]
fn a_decision_shows_its_weights() -> Result {
    let (document, graph) = sentence("they", "attack", None);
    let input = [Input { graph: graph.as_ref(), ..document.text.as_str().into() }];
    let found = trained(true)?.0.explain(&input)?.remove(0).remove(0);
    assert_eq!(found.label, "Strike");
    let mut first: Vec<_> = found.weights[..2].iter().map(|it| &it.feature).collect();
    first.sort();
    assert_eq!(first, ["sense=attack-01", "word=attack"]);
    refused(extractor("Strike", false)?.explain(&input), "there is none");
    Ok(())
}

#[test]
fn a_filter_is_saved_and_loaded_for_its_own_encoder_and_preset() -> Result {
    let (folder, id) = (tempfile::tempdir()?, reader().encoder_id().clone());
    let path = folder.path().join("filter.safetensors");
    for thesis in [true, false] {
        let filter = trained(thesis)?.1;
        filter.save(&path, &id)?;
        assert_eq!(Filter::load(&path, &id)?, filter);
        refused(extractor("Strike", !thesis)?.with_filter(filter.clone()), "each other's filters");
        refused(
            extractor("Marry", thesis)?.with_filter(filter),
            "\"Strike\" is not among the types",
        );
    }
    let stored = extractor("Strike Marry Sue", false)?.with_filter(Filter::load(STORED, &id)?)?;
    assert_eq!(kinds(&events(&stored, "attack sue praise", false)?), ["Strike", "Sue", ""]);
    refused(Filter::load(&path, &train_kit::EncoderId { layer: 0, ..id.clone() }), "layer 0");
    std::fs::write(&path, "{}")?;
    refused(Filter::load(&path, &id), "filter.safetensors");
    Ok(())
}

#[test]
fn bad_input_is_refused() -> Result {
    let new = |types, threshold| {
        Extractor::new(reader(), types, Options { threshold, ..Options::default() })
    };
    refused(new(Vec::new(), 0.5), "at least 1");
    refused(new(vec![TypeSpec::new("a")], 50.0), "from 0 to 1, found 50");
    refused(extractor("a a", false), "is used twice");
    let (extractor, (document, graph)) =
        (extractor("Attack", false)?, sentence("they", "sue", None));
    let input = Input { graph: graph.as_ref(), ..document.text.as_str().into() };
    refused(extractor.extract(&["no graph".into()]), "needs its graph");
    refused(
        extractor.extract(&[Input { text: "quite another text", ..input.clone() }]),
        "not one of the text",
    );
    refused(extractor.extract(&[Input { triggers: Some(vec![(5..99).into()]), ..input }]), "5..99");
    refused(Input::of(&[], std::slice::from_ref(&graph)), "1 graphs for 0 texts");
    refused(extractor.train(&[document], &[graph]), "nothing can be learned");
    Ok(())
}

#[test]
fn the_check_finds_twins_and_names_that_evoke_nothing() -> Result {
    let mut types: Vec<_> =
        ["Attack", "attack", "Start-Org", "Xyzzy", "Quux"].map(TypeSpec::new).into();
    types[4].keywords.push("married".into());
    let check = Check::new(&reader(), &types)?;
    assert_eq!(check.confusions[0].names, ["Attack", "attack"]);
    let evoke: Vec<bool> = check.advice.iter().map(|it| it.evokes_trigger).collect();
    assert_eq!(evoke, [true, true, false, false, true]);
    assert!(check.to_string().contains("Start-Org evokes no trigger"));
    Ok(())
}

#[test]
fn an_extractor_can_be_shared() {
    fn shared<T: Send + Sync>() {}
    shared::<Extractor>();
}
