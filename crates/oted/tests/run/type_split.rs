//! Splitting one corpus by type.

use std::collections::BTreeSet;

use event_corpus::{Corpus, Event};
use fsl_episodes::Candidates;
use oted::{Config, Data, TypeSplit};

use crate::{corpus, finish, setup};

const TYPES: [&str; 8] = ["attack", "die", "elect", "fine", "marry", "meet", "pay", "sue"];

fn list_types(corpus: &Corpus) -> Vec<&str> {
    let events = corpus.documents.iter().flat_map(|document| &document.events);
    Vec::from_iter(BTreeSet::from_iter(events.filter_map(Event::class)))
}

fn build_split(dev_types: &[&str], test_types: &[&str]) -> TypeSplit {
    let [dev_types, test_types] =
        [dev_types, test_types].map(|names| names.iter().map(|&name| name.into()).collect());
    TypeSplit { dev_types, test_types, seed: 0 }
}

#[test]
fn sampled_splits_partition_the_types_and_train() {
    let ((_directory, mut run), all) = (setup(), corpus("all", &TYPES));
    let mut test_types = BTreeSet::new();
    for seed in [0, 1, 2, 3, 0] {
        let type_split = TypeSplit { seed, ..TypeSplit::default() };
        run.data = Data::from_type_split(&all, Vec::new(), &type_split, &run.config).unwrap();
        let parts = [&run.data.train, &run.data.dev, &run.data.tests[0]].map(list_types);
        assert_eq!(parts.each_ref().map(Vec::len), [4, 2, 2]);
        assert_eq!(BTreeSet::from_iter(parts.concat()), TYPES.into());
        test_types.insert(parts[2].join(" "));
    }
    assert!((2..=4).contains(&test_types.len()), "the seed decides the split");
    assert!(finish(&run).unwrap().test["all"].mean.f1 > 50.0, "chance is 33");
}

#[test]
fn named_types_are_held_out_in_every_test_corpus() {
    let (config, all) = (setup().1.config, corpus("all", &TYPES));
    let extra_tests = vec![corpus("es", &["SUE", "die", "pay", "move"])];
    let type_split = build_split(&["Die", "marry"], &["PAY", "meet"]);
    let data = Data::from_type_split(&all, extra_tests, &type_split, &config).unwrap();
    assert_eq!(list_types(&data.train), ["attack", "elect", "fine", "sue"]);
    assert_eq!(list_types(&data.dev), ["die", "marry"]);
    assert_eq!(
        Vec::from_iter(data.tests.iter().map(list_types)),
        [["meet", "pay"], ["move", "pay"]]
    );

    for (type_split, expected) in [
        (build_split(&["dye"], &[]), "must be a type of the corpus, found \"dye\""),
        (build_split(&["die"], &["die"]), "not both, found \"die\""),
        (build_split(&["die"], &[]), "the corpus has 8, and the development split gets 1"),
        (build_split(&TYPES[..5], &[]), "the training split gets 1"),
    ] {
        let error = Data::from_type_split(&all, Vec::new(), &type_split, &config).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn splits_share_no_item_of_a_sentence_with_types_of_several() {
    let (config @ Config { shape, several_types, .. }, mut all) =
        (setup().1.config, corpus("all", &TYPES));
    for (index, document) in all.documents.iter_mut().enumerate() {
        let start = document.text.len() + 1;
        document.text += " also";
        document.events.push(Event::new(TYPES[index % 8], start..start + 4));
    }
    let data = Data::from_type_split(&all, Vec::new(), &TypeSplit::default(), &config).unwrap();
    let mentions = [&data.train, &data.dev, &data.tests[0]]
        .map(|corpus| Candidates::new(corpus, shape, several_types).unwrap().mentions)
        .concat();
    assert_eq!(BTreeSet::from_iter(&mentions).len(), mentions.len());
    assert_eq!(mentions.len(), 5 * all.documents.len(), "each word is in exactly one split");
}
