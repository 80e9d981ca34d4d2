//! Training, saving and parsing, on a tiny encoder.

use std::sync::LazyLock;

use mbert_encoder::{ModelFiles, Spans, tiny};
use rand::seq::IndexedRandom;
use tempfile::TempDir;
use zeroshot_ee::lexicon::Lexicon;
use zeroshot_ee::parser::train::{Config, Treebank, train};
use zeroshot_ee::parser::{MAX_SENTENCE_TOKENS, Options, Parse, Parser};

use crate::{aligned, assert_round_trip, triples};

const TREEBANK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/treebank");
const WORDS: &str = "Rebels attacked the port firm was sold in Lima She did not want to leave Troops \
                     took over town on Friday Police arrested two men who fled The";

fn tiny_model() -> (TempDir, ModelFiles) {
    let folder = tempfile::tempdir().unwrap();
    let files = tiny::write(&folder.path().join("model"), WORDS, 0).unwrap();
    (folder, files)
}

fn config() -> Config {
    Config { layers: vec![1, 2], epochs: 60, dropout: 0.0, ..Config::default() }
}

/// A parser that has learnt the five training sentences by heart.
static PARSER: LazyLock<Parser> = LazyLock::new(|| {
    let ((folder, files), treebank) = (tiny_model(), Treebank::read(TREEBANK, TREEBANK).unwrap());
    let trained = train(&files, &treebank, Lexicon::shipped().unwrap(), &config(), |_| {}).unwrap();
    trained.save(folder.path()).unwrap();
    let options =
        Options { weights: Some(folder.path().into()), vectors: Some(3), ..Options::default() };
    Parser::load_with(&files, &options).unwrap()
});

#[test]
fn the_heads_learn_their_sentences() {
    let scores = PARSER.evaluate(&Treebank::read(TREEBANK, TREEBANK).unwrap().train).unwrap();
    let all = [
        scores.pos,
        scores.lemmas,
        scores.relations,
        scores.senses,
        scores.arguments,
        scores.extents,
    ];
    assert_eq!(all, [100.0; 6], "{scores:?}");
}

#[test]
fn a_reader_takes_a_parser_that_was_trained_here() {
    let ((folder, files), treebank) = (tiny_model(), Treebank::read(TREEBANK, TREEBANK).unwrap());
    let trained = train(&files, &treebank, Lexicon::shipped().unwrap(), &config(), |_| {}).unwrap();
    trained.save(folder.path()).unwrap();
    let reader = |layer| {
        let (weights, vectors) = (Some(folder.path().into()), Some(layer));
        zeroshot_ee::Reader::with_parser(
            &files,
            &Options { weights, vectors, ..Options::default() },
        )
    };
    let found = reader(3).unwrap().candidates(&["Rebels attacked the port.".into()]).unwrap();
    assert!(found[0].iter().any(|it| it.sense.as_deref() == Some("attack-01")));
    assert!(reader(1).unwrap_err().to_string().contains("no lower than the parser's"));
}

#[test]
fn arguments_become_edges() {
    let parses =
        PARSER.parse(&["She did not want to leave.", "Police arrested two men who fled."]).unwrap();
    let expected = [
        "l ARG0 s,l instance leave-11,s instance she,w ARG0 s,w ARG1 l,w instance want-01,w polarity -",
        "a ARG0 p,a ARG1 m,a instance arrest-01,f ARG0 m,f instance flee-05,m instance man,m quant 2,p instance police",
    ];
    assert_eq!(
        Vec::from_iter(parses.iter().map(|parse| triples(&parse.graph).join(","))),
        expected
    );
}

#[test]
fn sentences_share_one_graph_and_one_numbering() {
    let text = "Rebels attacked the port.  Troops took over the town on Friday.";
    let parse = PARSER.parse(&[text]).unwrap().remove(0);
    assert_eq!(parse.sentences, [0..5, 5..13]);
    assert_eq!(parse.graph.nodes()[0].concept, "multi-sentence");
    assert!(aligned(&parse.graph).contains(&"take-over-12=took over".to_owned()));
    let took = parse.predicate(6).unwrap();
    let found = took.arguments.iter().map(|a| (&*a.role, a.head, &text[a.extent.range()]));
    let expected = [("ARG0", 5, "Troops"), ("ARG1", 9, "the town"), ("ARGM-TMP", 11, "on Friday")];
    assert_eq!((took.particle, found.collect()), (Some(7), expected.to_vec()));

    let alone = Spans { text: "Rebels attacked the port.", spans: vec![parse.tokens[1].span] };
    let alone = PARSER.encoder().encode(&[alone]).unwrap().vectors;
    let gap = (parse.vectors.unwrap().narrow(0, 1, 1).unwrap() - alone).unwrap();
    assert!(gap.abs().unwrap().max_all().unwrap().to_scalar::<f32>().unwrap() < 1e-3);
}

#[test]
fn typography_changes_no_graph_and_spans_index_the_given_text() {
    let expected = triples(&PARSER.parse(&["Rebels attacked the port."]).unwrap()[0].graph);
    for (text, trigger, object) in [
        ("REBELS ATTACKED THE PORT.", "ATTACKED", "THE PORT"),
        ("Rebels at-\ntacked the ｐｏｒｔ.", "at-\ntacked", "the ｐｏｒｔ"),
    ] {
        let parse = PARSER.parse(&[text]).unwrap().remove(0);
        assert_eq!((triples(&parse.graph), parse.graph.text()), (expected.clone(), text));
        assert!(aligned(&parse.graph).contains(&format!("attack-01={trigger}")));
        assert_eq!(&text[parse.tokens[1].span.range()], trigger);
        assert_eq!(&text[parse.predicate(1).unwrap().arguments[1].extent.range()], object);
        assert_round_trip(&parse.graph);
    }
}

/// Checks that `parser` gives a sound parse for odd texts and for `count` random ones.
pub fn assert_always_valid(parser: &Parser, count: usize) {
    let odd = [
        "",
        " \t",
        "?!",
        "\u{200B}\u{FFFD}\u{640}",
        "警方逮捕了他。",
        "(a / b :c \"d\\\" ~e.1) # ::snt",
        "one\ntwo\r\n",
        "7",
        "not",
        "-",
    ];
    let mut texts = Vec::from_iter(odd.map(str::to_owned));
    texts.extend(["port and ".repeat(200), "x".repeat(1000), "Go. ".repeat(50)]);
    let extra = "and but , . ? - \" ( ) 3 million May 2020 $ % more than can't is if my friend what 😀 : / ~";
    let words: Vec<&str> = WORDS.split(' ').chain(extra.split(' ')).collect();
    let mut rng = train_kit::generator(1, "texts", 0);
    let mut text =
        |len| Vec::from_iter((0..=len % 20).map(|_| *words.choose(&mut rng).unwrap())).join(" ");
    texts.extend((0..count).map(&mut text));

    let parses = parser.parse(&texts).unwrap();
    assert_eq!(parses.len(), texts.len());
    assert_eq!(parses[0].graph.nodes()[0].concept, "amr-empty");
    for (text, Parse { tokens, sentences, predicates, graph, .. }) in texts.iter().zip(&parses) {
        assert_round_trip(graph);
        assert_eq!((graph.text(), graph.tokens().len()), (&**text, tokens.len()));
        assert!(graph.nodes().iter().all(|node| !node.concept.is_empty()));
        for sentence in sentences {
            assert!(sentence.len() <= MAX_SENTENCE_TOKENS);
            let heads: Vec<usize> =
                tokens[sentence.clone()].iter().filter_map(|t| t.head).collect();
            assert!(
                heads.len() + 1 == sentence.len() && heads.iter().all(|h| sentence.contains(h))
            );
        }
        let mut arguments = predicates.iter().flat_map(|predicate| &predicate.arguments);
        assert!(arguments.all(|argument| argument.extent.slice(text).is_ok()));
    }
}

#[test]
fn any_text_gives_a_valid_graph() {
    assert_always_valid(&PARSER, 1000);
}

#[test]
fn the_shipped_weights_refuse_another_encoder() {
    let message = Parser::load(&tiny_model().1).unwrap_err().to_string();
    assert!(message.contains("was trained on layer 6 of sentence-transformers/LaBSE"), "{message}");
}

#[test]
fn one_seed_gives_the_same_weights_with_or_without_a_cache() {
    let ((folder, files), treebank) = (tiny_model(), Treebank::read(TREEBANK, TREEBANK).unwrap());
    let cached =
        Config { epochs: 2, dropout: 0.2, cache: Some(folder.path().join("cache")), ..config() };
    let run = |config: &Config| {
        train(&files, &treebank, Lexicon::default(), config, |_| {})?.save(folder.path())?;
        zeroshot_ee::Result::Ok(std::fs::read(folder.path().join("parser.safetensors")).unwrap())
    };
    let first = run(&Config { cache: None, ..cached.clone() }).unwrap();
    assert!(run(&cached).unwrap() == first && run(&cached).unwrap() == first);
    for entry in std::fs::read_dir(folder.path().join("cache")).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        bytes.iter_mut().rev().take(256).for_each(|byte| *byte = 0);
        std::fs::write(path, bytes).unwrap();
    }
    assert!(run(&cached).unwrap() == first, "a partly zeroed cache was used");
    let faults = [
        (Config { layers: vec![2, 1], ..config() }, "layers"),
        (Config { epochs: 0, ..config() }, "epochs"),
        (Config { learning_rate: f64::NAN, ..config() }, "learning rate"),
        (Config { dropout: 1.0, ..config() }, "dropout"),
    ];
    for (config, expected) in faults {
        assert!(run(&config).unwrap_err().to_string().contains(expected));
    }
}
