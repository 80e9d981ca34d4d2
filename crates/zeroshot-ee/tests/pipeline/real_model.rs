//! The shipped parser on LaBSE.
#![cfg(feature = "hub")]

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use event_corpus::formats;
use mbert_encoder::ModelFiles;
use zeroshot_ee::parser::ENCODER;
use zeroshot_ee::roles::{Matching, RoleFinder, read_ontology};
use zeroshot_ee::thesis::Experiments;
use zeroshot_ee::{Check, Extractor, Input, Options, Reader, ace};

use crate::common::Result;

static READER: LazyLock<Arc<Reader>> =
    LazyLock::new(|| Reader::load(&ModelFiles::from_hub(ENCODER, |_| {}).unwrap()).unwrap().into());

#[test]
#[ignore = "needs LaBSE"]
fn real_text_gives_events_with_arguments() -> Result {
    let extractor = Extractor::new(READER.clone(), ace::types(), Options::default())?;
    let texts =
        ["🚨 All was calm. Rebels attacked the port on Friday.", "", " ", "Grass is green."];
    let found = extractor.extract(&texts.map(Input::from))?;
    assert_eq!(Vec::from_iter(found.iter().map(Vec::len)), [1, 0, 0, 0], "{found:?}");
    let event = &found[0][0];
    assert_eq!((&*event.kind, &texts[0][event.span.range()]), ("Conflict:Attack", "attacked"));
    let arguments = event.arguments.iter().map(|it| (&*it.role, &texts[0][it.span.range()]));
    let expected = [("Attacker", "Rebels"), ("Target", "the port"), ("Time", "on Friday")];
    assert_eq!(Vec::from_iter(arguments), expected);
    Ok(())
}

#[test]
#[ignore = "needs LaBSE"]
fn real_candidates_include_nouns_and_phrases() -> Result {
    let text = "After the explosion, a rival took over the firm, which filed for bankruptcy.";
    let found = READER.candidates(&[text.into()])?.remove(0);
    for word in ["explosion", "took over", "bankruptcy"] {
        assert!(found.iter().any(|it| it.word == word), "{word}");
    }
    Ok(())
}

#[test]
#[ignore = "needs LaBSE"]
fn real_check_finds_synonyms_and_suggests_keywords() -> Result {
    let types = ["Arrest", "Detain", "Marry"].map(event_corpus::types::TypeSpec::new);
    let check = Check::new(&READER, &types)?;
    assert_eq!(
        Vec::from_iter(check.confusions.iter().map(|it| &it.names)),
        [&["Arrest", "Detain"]]
    );
    assert!(check.advice[2].keywords.iter().any(|word| word.starts_with("wed")), "{check}");
    Ok(())
}

#[test]
#[ignore = "needs LaBSE and EVENT_DATA"]
fn slow_benchmark_native_geneva_shows_that_the_default_beats_the_thesis_and_transport_helps()
-> Result {
    let folder = PathBuf::from(std::env::var("EVENT_DATA")?).join("native/geneva");
    let types = read_ontology(folder.join("event_ontology.json.gz"))?;
    let corpus = formats::read(folder.join("val.json.gz"), None)?.corpus;
    let finder = RoleFinder::new(READER.clone(), Matching::default())?;
    let roles = finder.score(&corpus.documents, &[], &types)?;
    assert!(roles.transport.accuracy > 62.0, "{roles}");
    assert!(roles.transport.found.f1 > roles.independent.found.f1, "{roles}");
    let report = Experiments::new(corpus, Some(types), 0)?.run(&READER, &[])?;
    let coverage = report.coverage;
    assert!(100 * coverage.covered >= 92 * coverage.triggers, "{coverage}");
    assert!(100 * coverage.candidates <= 40 * coverage.words, "{coverage}");
    assert!(report.default[1].hits[0] > report.names[7].hits[0], "{report}");
    Ok(())
}
