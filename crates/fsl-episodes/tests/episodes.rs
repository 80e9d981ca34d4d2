//! Sampling from corpora, and replaying lists.

use std::collections::BTreeSet;

use event_corpus::{Corpus, Document, OTHER, Tokens};
use fsl_episodes::{Candidates, EpisodeList, Error, Pool, SeveralTypes, Shape, Unlabeled};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

const SHAPE: Shape = Shape { ways: 2, shots: 2, queries: 1 };

fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// A document in which `word/A/B` is a trigger of the types A and B.
fn document(marked: &str) -> Document {
    let tokens = Tokens::join(marked.split(' ').map(|word| word.split('/').next().unwrap()), " ");
    let kinds = marked
        .split(' ')
        .enumerate()
        .flat_map(|(index, word)| word.split('/').skip(1).map(move |kind| (index, kind)));
    let events = kinds
        .map(|(index, kind)| event_corpus::Event::new(kind, tokens.span(index..index + 1).unwrap()))
        .collect();
    Document { text: tokens.text().into(), events, ..Document::default() }
}

/// Each sentence, as often as its count says, made distinct by a number.
fn corpus(sentences: &[(usize, &str)]) -> Corpus {
    let copies = sentences.iter().flat_map(|&(count, marked)| {
        (0..count).map(move |copy| document(&format!("{marked} {copy}")))
    });
    Corpus { name: "news".into(), documents: copies.collect() }
}

fn news() -> Corpus {
    corpus(&[
        (4, "él murió/Die y habló/OTHER"),
        (5, "they wed/Marry today"),
        (6, "she paid/Pay"),
        (2, "lone sued/Sue"),
        (3, "unlabelled"),
    ])
}

#[test]
fn episodes_have_their_shape_true_labels_and_no_mention_twice() {
    let corpus = news();
    let list = EpisodeList::sample(
        &Candidates::new(&corpus, SHAPE, SeveralTypes::Keep).unwrap(),
        300,
        &mut rng(0),
    )
    .unwrap();
    let (mut first_labels, mut non_events) = (BTreeSet::new(), BTreeSet::new());
    for episode in list.episodes() {
        let mut labels: Vec<usize> = episode.queries.iter().map(|query| query.label).collect();
        first_labels.insert(labels[0]);
        labels.sort();
        labels.extend(episode.support.iter().map(|example| example.label));
        assert_eq!(labels, [0, 1, 2, 0, 0, 1, 1, 2, 2]);
        let examples = episode.support.iter().chain(&episode.queries);
        assert_eq!(
            examples
                .clone()
                .map(|example| list.mentions()[example.item])
                .collect::<BTreeSet<_>>()
                .len(),
            9
        );
        for example in examples {
            let mention = list.mentions()[example.item];
            let document = &corpus.documents[mention.document];
            let gold = document
                .events
                .iter()
                .find(|event| event.span == mention.span)
                .and_then(|event| event.kind.as_deref());
            assert_eq!(list.type_of(episode, example.label), gold);
            non_events.extend(
                gold.is_none()
                    .then(|| &document.text[mention.span.range()])
                    .filter(|word| word.parse::<u8>().is_err()),
            );
        }
    }
    assert_eq!(first_labels.len(), 3, "queries are shuffled");
    assert_eq!(Vec::from_iter(non_events), ["she", "they", "today", "y", "él"]);
    assert!(!list.types().iter().any(|kind| kind == OTHER));
}

#[test]
fn a_seed_fixes_the_episodes() {
    let candidates = Candidates::new(&news(), SHAPE, SeveralTypes::Keep).unwrap();
    let list = |seed| EpisodeList::sample(&candidates, 20, &mut rng(seed)).unwrap();
    assert_eq!(list(1), list(1));
    assert_ne!(list(1), list(2));
}

#[test]
fn a_type_one_mention_short_is_reported_even_if_a_mention_is_repeated() {
    let mut corpus = corpus(&[(10, "a died/Die"), (9, "b wed/Marry/Marry")]);
    corpus.documents.push(corpus.documents[12].clone());
    let candidates =
        |ways| Candidates::new(&corpus, Shape { ways, ..Shape::default() }, SeveralTypes::LeaveOut);
    let dropped = candidates(1).unwrap().pool.dropped().to_vec();
    assert_eq!((dropped.len(), &*dropped[0].name, dropped[0].items.len()), (1, "Marry", 9));
    let message = candidates(2).unwrap_err().to_string();
    assert!(
        message.contains("10 distinct mentions") && message.contains(r#"("Marry", 9)"#),
        "{message}"
    );
}

#[test]
fn a_repeated_word_is_a_mention_each_time() {
    let corpus = Corpus {
        name: String::new(),
        documents: vec![document(
            "He was arrested/Arrest , fined/Fine , and arrested/Arrest again",
        )],
    };
    let pool =
        Candidates::new(&corpus, Shape { ways: 1, shots: 1, queries: 1 }, SeveralTypes::Keep)
            .unwrap()
            .pool;
    assert_eq!((pool.classes()[0].items.len(), pool.dropped()[0].items.len()), (2, 1));
}

#[test]
fn a_span_with_two_types_serves_both_but_never_in_one_episode() {
    let corpus = corpus(&[
        (3, "x shot/Attack/Die"),
        (3, "x hit/Attack"),
        (3, "x died/Die"),
        (3, "x paid/Pay"),
    ]);
    let list = EpisodeList::sample(
        &Candidates::new(&corpus, SHAPE, SeveralTypes::Keep).unwrap(),
        200,
        &mut rng(0),
    )
    .unwrap();
    let mut served = BTreeSet::new();
    for episode in list.episodes() {
        for example in
            episode.support.iter().chain(&episode.queries).filter(|example| example.label > 0)
        {
            if list.mentions()[example.item].document < 3 {
                assert!([1, 2].iter().any(|&label| list.type_of(episode, label) == Some("Pay")));
                served.insert(list.type_of(episode, example.label).unwrap());
            }
        }
    }
    assert_eq!(Vec::from_iter(served), ["Attack", "Die"]);

    let without = Candidates::new(&corpus, SHAPE, SeveralTypes::LeaveOut).unwrap();
    assert_eq!(without.left_out, 3);
    assert!(without.mentions.iter().all(|mention| mention.document >= 3));
    let inseparable =
        Pool::new((0..6).map(|item| if item < 3 { vec!["A", "B"] } else { vec![] }), SHAPE)
            .unwrap();
    assert!(matches!(inseparable.sample(&mut rng(0)), Err(Error::Entangled { .. })));
}

#[test]
fn splits_must_not_share_a_type_in_any_spelling() {
    let pool = Candidates::new(&news(), SHAPE, SeveralTypes::Keep).unwrap().pool;
    assert!(pool.check_disjoint(["Sue", "Elect"]).is_ok());
    assert!(
        matches!(pool.check_disjoint(["Elect", "MARRY"]), Err(Error::SharedTypes { types }) if types == ["MARRY"])
    );
}

#[test]
fn bad_shapes_spellings_and_untyped_events_are_named() {
    let mut corpus = news();
    let error = |corpus: &Corpus, shape| {
        Candidates::new(corpus, shape, SeveralTypes::Keep).unwrap_err().to_string()
    };
    assert_eq!(
        error(&corpus, Shape { shots: 0, ..SHAPE }),
        "shots must be from 1 to 1000, found 0"
    );
    corpus.documents[1].events[0].kind = Some("die".into());
    assert!(error(&corpus, SHAPE).contains(r#""Die" and "die" differ only in letter case"#));
    corpus.documents[1].events[0].kind = None;
    assert_eq!(error(&corpus, SHAPE), "document 2: the event on \"murió\" has no `type`");
}

#[test]
fn unlabelled_samples_ignore_labels_and_repeat_only_when_they_must() {
    let (labelled, mut bare) = (news(), news());
    bare.documents.iter_mut().for_each(|document| document.events.clear());
    let words = Unlabeled::new(&labelled).unwrap();
    assert_eq!(words.mentions(), Unlabeled::new(&bare).unwrap().mentions());
    assert_eq!(words.mentions(), Unlabeled::per_document(&bare).unwrap().mentions());
    for count in [30, 500] {
        let sample = words.sample(count, &mut rng(0));
        assert_eq!(
            (sample.len(), BTreeSet::from_iter(&sample).len()),
            (count, count.min(words.mentions().len()))
        );
    }
    assert!(matches!(Unlabeled::new(&Corpus::default()), Err(Error::NoWords)));
}

#[test]
fn a_saved_list_replays_on_its_own_corpus_only() {
    let (folder, corpus) = (tempfile::tempdir().unwrap(), news());
    let path = folder.path().join("list.json");
    let list = EpisodeList::sample(
        &Candidates::new(&corpus, SHAPE, SeveralTypes::Keep).unwrap(),
        2,
        &mut rng(0),
    )
    .unwrap();
    list.save(&path, &corpus).unwrap();
    assert_eq!(EpisodeList::load(&path, &corpus).unwrap(), list);

    let relabelled = news().keep_types(|kind| kind != "Pay");
    assert!(
        EpisodeList::load(&path, &relabelled)
            .unwrap_err()
            .to_string()
            .contains("other texts or labels")
    );
    let saved = std::fs::read_to_string(&path).unwrap();
    let damage = [
        ("\"version\":1", "\"version\":2", "version 2"),
        ("\"classes\":[", "\"classes\":[0,", "episode 1"),
        ("\"mentions\":[[0", "\"mentions\":[[99", "document 100"),
    ];
    for (from, to, expected) in damage {
        std::fs::write(&path, saved.replace(from, to)).unwrap();
        let message = EpisodeList::load(&path, &corpus).unwrap_err().to_string();
        assert!(message.contains("list.json") && message.contains(expected), "{message}");
    }
}

#[test]
fn a_list_of_version_1_opens() {
    let corpus = news();
    let list =
        EpisodeList::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/list-v1.json"), &corpus)
            .unwrap();
    for (episode, query) in list
        .episodes()
        .iter()
        .flat_map(|episode| episode.queries.iter().map(move |query| (episode, query)))
    {
        let mention = list.mentions()[query.item];
        let gold = corpus.documents[mention.document]
            .events
            .iter()
            .find(|event| event.span == mention.span);
        assert_eq!(list.type_of(episode, query.label), gold.and_then(|event| event.class()));
    }
    assert_eq!((list.shape(), list.episodes().len()), (SHAPE, 2));
    // The file was sampled with rand 0.9. A stored run resumes only if the same seed samples it again.
    let candidates = Candidates::new(&corpus, SHAPE, SeveralTypes::Keep).unwrap();
    assert_eq!(EpisodeList::sample(&candidates, 2, &mut rng(0)).unwrap(), list);
}

/// Three types with six words each, in two letter cases, and a span that has two of them.
fn varied(prefix: &str) -> Corpus {
    let sentence = |index: usize| {
        let (kind, word) = (["A", "B", "C"][index % 3], index / 3 % 6);
        let case = if index < 18 { "v" } else { "V" };
        document(&format!("{prefix}{index} {case}{kind}{word}/{kind} n{} both/A/B", index % 5))
    };
    Corpus { name: prefix.into(), documents: (0..36).map(sentence).collect() }
}

/// Checks that each item has its label's type and no other of the episode, and is in it once.
fn assert_sound(list: &EpisodeList, corpus: &Corpus) {
    for episode in list.episodes() {
        let mut seen = BTreeSet::new();
        let own = Vec::from_iter(episode.classes.iter().map(|&class| &*list.types()[class]));
        for example in episode.support.iter().chain(&episode.queries) {
            let mention = list.mentions()[example.item];
            let events = corpus.documents[mention.document].events.iter();
            let kinds =
                events.filter(|event| event.span == mention.span).filter_map(|it| it.class());
            let kinds =
                Vec::from_iter(kinds.filter(|kind| example.label == 0 || own.contains(kind)));
            assert_eq!(kinds, Vec::from_iter(list.type_of(episode, example.label)));
            assert!(seen.insert(mention));
        }
    }
    let folder = tempfile::tempdir().unwrap();
    list.save(folder.path().join("list"), corpus).unwrap();
    assert_eq!(EpisodeList::load(folder.path().join("list"), corpus).unwrap(), *list);
}

#[test]
fn skewed_episodes_divide_their_queries_in_every_way_equally_often() {
    let corpus = varied("s");
    let candidates = Candidates::new(&corpus, SHAPE, SeveralTypes::Keep).unwrap();
    let list = EpisodeList::skewed(&candidates, 3000, &mut rng(0)).unwrap();
    assert_sound(&list, &corpus);
    let mut divisions = std::collections::BTreeMap::<_, usize>::new();
    for episode in list.episodes() {
        let count = |label| episode.queries.iter().filter(|query| query.label == label).count();
        *divisions.entry([0, 1, 2].map(count)).or_default() += 1;
    }
    assert_eq!(divisions.len(), 10, "three queries among three classes");
    assert!(divisions.values().all(|count| count.abs_diff(300) < 60), "{divisions:?}");
}

#[test]
fn new_words_are_spelt_like_none_of_the_support() {
    let words = varied("s");
    let candidates = Candidates::new(&words, SHAPE, SeveralTypes::Keep).unwrap();
    let list = EpisodeList::new_words(&candidates, &words, 300, &mut rng(0)).unwrap();
    assert_sound(&list, &words);
    let word = |item: usize| list.mentions()[item].text(&words).unwrap().to_lowercase();
    for episode in list.episodes() {
        let known = BTreeSet::from_iter(episode.support.iter().map(|it| word(it.item)));
        assert!(episode.queries.iter().all(|query| !known.contains(&word(query.item))));
    }
    let poor = corpus(&[(9, "they hit/A and fled/B")]);
    let candidates = Candidates::new(&poor, SHAPE, SeveralTypes::Keep).unwrap();
    let error = EpisodeList::new_words(&candidates, &poor, 1, &mut rng(0)).unwrap_err();
    assert!(matches!(error, Error::TooFewQueries { .. }));
}

#[test]
fn episodes_across_corpora_take_each_side_from_its_own() {
    let [first, second, other] =
        [varied("s"), varied("t"), corpus(&[(9, "they hit/A and fled/Z")])];
    let [support, queries, unrelated] =
        [&first, &second, &other].map(|it| Candidates::new(it, SHAPE, SeveralTypes::Keep).unwrap());
    let list = EpisodeList::across((&support, 36), &queries, 200, &mut rng(0)).unwrap();
    assert_sound(
        &list,
        &Corpus { documents: [first.documents, second.documents].concat(), ..other },
    );
    let is_first = |example: &fsl_episodes::Example| list.mentions()[example.item].document < 36;
    assert!(
        list.episodes()
            .iter()
            .all(|it| it.support.iter().all(is_first) && !it.queries.iter().any(is_first))
    );
    let error = EpisodeList::across((&support, 36), &unrelated, 1, &mut rng(0)).unwrap_err();
    assert!(error.to_string().ends_with("there are only [\"A\"]"), "{error}");
}

#[test]
fn one_long_document_has_enough_non_events() {
    let long = corpus(&[(1, ["rebels hit/A the port and fled/B"; 200].join(" ").as_str())]);
    let candidates =
        Candidates::new(&long, Shape { ways: 2, ..Shape::default() }, SeveralTypes::Keep);
    assert_eq!(candidates.unwrap().pool.non_events().len(), 4 * 3, "it has 5,801 bytes");
}

#[test]
fn non_events_exclude_unannotated_regions() {
    let mut corpus = corpus(&[(9, "Rebels strike They hit/A and fled/B")]);
    // A copy without the region does not make the headline's words non-events.
    corpus.documents.extend(corpus.documents.clone());
    for document in &mut corpus.documents[9..] {
        document.unannotated = vec![(7..13).into(), (0..9).into()];
    }
    let Candidates { pool, mentions, .. } =
        Candidates::new(&corpus, SHAPE, SeveralTypes::Keep).unwrap();
    let words = pool.non_events().iter().map(|&item| mentions[item].text(&corpus).unwrap());
    let words = BTreeSet::from_iter(words.filter(|word| word.parse::<u8>().is_err()));
    assert_eq!(Vec::from_iter(words), ["They", "and"]);
    assert_eq!((pool.non_events().len(), pool.classes()[0].items.len()), (27, 9));
}

#[test]
fn one_long_unlabeled_document_supplies_as_many_words_as_its_lines() {
    let line = "añoración ".repeat(10) + "y nada";
    for line_count in [25, 500, 20_000] {
        let lines = corpus(&[(line_count, &line)]);
        let text =
            Vec::from_iter(lines.documents.iter().map(|document| &*document.text)).join("\n");
        let joined = Corpus {
            documents: vec![Document { text, ..Document::default() }],
            ..Corpus::default()
        };
        let [expected, actual] = [&lines, &joined].map(|corpus| Unlabeled::new(corpus).unwrap());
        let (expected, actual) = (expected.mentions().len(), actual.mentions());
        assert_eq!(expected, (8 * line_count).min(32_000));
        assert!(actual.len().abs_diff(expected) < expected / 5, "{} of {expected}", actual.len());
        assert!(actual.is_sorted_by(|left, right| left < right));
        assert!(actual[actual.len() - 1].span.end > joined.documents[0].text.len() * 9 / 10);
        for word in actual.iter().map(|mention| mention.text(&joined).unwrap()) {
            assert!(
                ["añoración", "y", "nada"].contains(&word) || word.parse::<u32>().is_ok(),
                "{word}"
            );
        }
    }
}
