//! The words and phrases that might be triggers (section 2.0.3 of the thesis).

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::fmt;
use std::ops::Bound;

use candle_core::{Device, Tensor};
use event_corpus::normalization::NormalizedText;
use event_corpus::{ByteSpan, Document};
use serde::Serialize;
use type_names::math::percent;

use crate::amr::{Graph, NodeId};
use crate::english::stems;
use crate::lexicon::{Category, Lexicon};
use crate::parser::{Parse, Token};
use crate::reader::{Input, Reader, Reading, get_normalized_slice};
use crate::{Error, Result};

/// The most word pairs in a structure. Those nearest to the trigger are kept.
const MAX_PAIRS: usize = 64;
/// A noun or an adjective that the parser gives this chance of being a predicate is a candidate.
const POSSIBLE_PREDICATE: f32 = 0.01;
/// Endings of nouns for acts and states.
const EVENT_ENDINGS: [&str; 7] = ["ion", "ment", "ism", "ance", "ence", "ncy", "ing"];

/// Why something is a candidate. Of several reasons, it has the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is given, or it is a node of the graph that the lexicon has. The thesis takes no others.
    Graph,
    /// Its words are in the lexicon, or could be a predicate. So a parser's miss loses no trigger.
    Words,
    /// It is a trigger somewhere in the corpus that the filter learned from.
    Corpus,
}

/// Triggers of one or more words, as [`to_learned_key`] spells them.
pub(crate) type Learned = BTreeSet<String>;

/// Converts `phrase` to lower case, with single spaces.
fn to_learned_key(phrase: &str) -> String {
    Vec::from_iter(phrase.split_whitespace()).join(" ").to_lowercase()
}

/// The words and phrases that are triggers in `documents`.
pub(crate) fn learned<'a>(documents: impl IntoIterator<Item = &'a Document>) -> Learned {
    let mut triggers = Learned::new();
    for Document { text, events, .. } in documents {
        let text = NormalizedText::new(text);
        let phrases = events.iter().filter_map(|event| get_normalized_slice(&text, event.span));
        triggers.extend(phrases.map(to_learned_key));
    }
    triggers
}

/// Returns every run of tokens that is in `learned`.
fn find_learned(reading: &Reading, learned: &Learned) -> Vec<ByteSpan> {
    let mut spans = Vec::new();
    for (index, first) in reading.tokens.iter().enumerate().filter(|_| !learned.is_empty()) {
        for last in &reading.tokens[index..] {
            let span = ByteSpan::from(first.start..last.end);
            let key = to_learned_key(reading.text(span));
            match learned.range::<str, _>((Bound::Included(&*key), Bound::Unbounded)).next() {
                Some(trigger) if *trigger == key => spans.push(span),
                Some(trigger) if trigger.starts_with(&key) => {}
                _ => break,
            }
        }
    }
    spans
}

/// A word or a phrase that might be a trigger.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    /// Its place in the text.
    pub span: ByteSpan,
    /// Why it is a candidate.
    pub origin: Origin,
    /// Its normalized text, in lower case.
    pub word: String,
    /// The dictionary form of its head.
    pub lemma: String,
    /// Its roleset, such as `attack-01`, if the graph gives it one.
    pub sense: Option<String>,
    /// The part of speech and the syntactic relation of its head, if it was parsed.
    pub syntax: Option<[String; 2]>,
    /// Its node's relations, each with the concept that fills it: `ARG0` and `rebel`.
    pub arguments: Vec<[String; 2]>,
    /// The event mention structure: the two words of each relation under its node.
    pub structure: Vec<[String; 2]>,
    /// Its place in its context, in the [`Space`](type_names::Space) of the types' names.
    pub vector: Vec<f32>,
}

/// How many of a corpus's triggers are candidates, and at what price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    /// The distinct spans of its events.
    pub triggers: usize,
    /// Those that are exactly the span of a candidate.
    pub covered: usize,
    /// All candidates.
    pub candidates: usize,
    /// Its runs of letters and digits.
    pub words: usize,
}

impl Coverage {
    /// Counts over `documents`, with the candidates of each. Those learned from a corpus are left out.
    pub fn of(documents: &[Document], candidates: &[Vec<Candidate>]) -> Self {
        let mut sum = Self::default();
        for (Document { text, events, .. }, candidates) in documents.iter().zip(candidates) {
            let triggers: HashSet<ByteSpan> = events.iter().map(|event| event.span).collect();
            sum.triggers += triggers.len();
            let unaided = || candidates.iter().filter(|it| it.origin != Origin::Corpus);
            sum.covered += unaided().filter(|it| triggers.contains(&it.span)).count();
            sum.candidates += unaided().count();
            sum.words += event_corpus::words(text).count();
        }
        sum
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { triggers, covered, candidates, words } = *self;
        let (covered, share) = (percent(covered, triggers), percent(candidates, words));
        write!(f, "Candidates cover {covered:.1}% of {triggers} triggers, ")?;
        write!(f, "and are {share:.1}% of {words} words.")
    }
}

impl Reader {
    /// The candidates of each input, in the order of its text, or its given triggers. A phrase and
    /// its head can both be candidates.
    pub fn candidates(&self, inputs: &[Input]) -> Result<Vec<Vec<Candidate>>> {
        self.candidates_with(inputs, &Learned::new())
    }

    pub(crate) fn candidates_with(
        &self,
        inputs: &[Input],
        learned: &Learned,
    ) -> Result<Vec<Vec<Candidate>>> {
        self.map(inputs, |index, reading| {
            self.candidates_in(index, &inputs[index], reading, learned)
        })
    }

    pub(crate) fn candidates_in(
        &self,
        index: usize,
        input: &Input,
        reading: &Reading,
        learned: &Learned,
    ) -> Result<Vec<Candidate>> {
        let (mut spans, lexicon) = (BTreeMap::new(), self.lexicon());
        if let Some(given) = &input.triggers {
            for &span in given {
                span.visible(input.text).map_err(|fault| Error::Span { text: index, fault })?;
                spans.insert(span, Origin::Graph);
            }
        } else {
            spans.extend(
                find_learned(reading, learned).into_iter().map(|span| (span, Origin::Corpus)),
            );
            let words = match &reading.parse {
                Some(parse) => of_parse(parse, lexicon),
                None => of_words(reading, lexicon).collect(),
            };
            spans.extend(words.into_iter().map(|span| (span, Origin::Words)));
            spans.extend(of_graph(&reading.graph, lexicon).map(|span| (span, Origin::Graph)));
        }
        let vectors: Vec<f32> = spans.keys().flat_map(|&span| reading.vector(span)).collect();
        let vectors =
            Tensor::from_vec(vectors, (spans.len(), self.encoder().width()), &Device::Cpu)?;
        let placed = spans.into_iter().zip(self.space.place(&vectors)?);
        Ok(placed.map(|((span, origin), vector)| describe(reading, span, origin, vector)).collect())
    }
}

fn of_graph<'a>(graph: &'a Graph, lexicon: &'a Lexicon) -> impl Iterator<Item = ByteSpan> + 'a {
    graph.nodes().iter().enumerate().filter_map(|(id, node)| {
        let evoked = lexicon.lookup(&[node.lemma()]);
        let listed = match node.roleset() {
            // Releases of PropBank number their senses differently, so the lemma is enough.
            Some(sense) => lexicon.roleset(sense).is_some() || !evoked.is_empty(),
            None => evoked.has(Category::Noun) || evoked.lexical_units.contains(&Category::Verb),
        };
        let span = graph.span(id).filter(|_| listed && node.variable.is_some())?;
        graph.text()[span.range()].contains(char::is_alphabetic).then_some(span)
    })
}

fn of_parse(parse: &Parse, lexicon: &Lexicon) -> Vec<ByteSpan> {
    let tokens = &parse.tokens;
    let mut spans: Vec<ByteSpan> =
        tokens.iter().filter(|token| is_candidate(token, lexicon)).map(|it| it.span).collect();
    for sentence in &parse.sentences {
        let tokens = &tokens[sentence.clone()];
        let lemmas: Vec<&str> = tokens.iter().map(|token| token.lemma.as_str()).collect();
        for phrase in lexicon.matches(&lemmas).into_iter().map(|found| &tokens[found.words]) {
            if let [first, .., last] = phrase
                && phrase.iter().any(|token| is_candidate(token, lexicon))
            {
                spans.push((first.span.start..last.span.end).into());
            }
        }
    }
    spans
}

fn is_candidate(token: &Token, lexicon: &Lexicon) -> bool {
    let (lemma, possible) = (&token.lemma, token.predicate_probability >= POSSIBLE_PREDICATE);
    match token.pos.as_str() {
        "VERB" => true,
        "NOUN" => {
            possible
                || !lexicon.lookup(&[lemma]).is_empty()
                || lexicon.participant(lemma).is_some()
                || EVENT_ENDINGS.iter().any(|ending| lemma.ends_with(ending))
        }
        "ADJ" => possible || lexicon.lookup(&[lemma]).has(Category::Adjective),
        "PROPN" => possible,
        _ => token.predicate_probability >= 10.0 * POSSIBLE_PREDICATE,
    }
}

/// With no parts of speech, any word that could be a form of a listed verb or noun.
fn of_words(reading: &Reading, lexicon: &Lexicon) -> impl Iterator<Item = ByteSpan> {
    reading.tokens.iter().copied().filter(|&span| {
        let mut entries = stems(reading.text(span)).into_iter().map(|stem| lexicon.lookup(&[stem]));
        entries.any(|evoked| evoked.has(Category::Verb) || evoked.has(Category::Noun))
    })
}

fn describe(reading: &Reading, span: ByteSpan, origin: Origin, vector: Vec<f32>) -> Candidate {
    let (graph, id) = (&reading.graph, reading.node(span));
    let node = id.map(|id| &graph.nodes()[id]);
    let token = reading.parse.as_ref().zip(reading.head(span)).map(|(it, head)| &it.tokens[head]);
    let word = reading.text(span).to_lowercase();
    let lemma = token.map(|token| token.lemma.as_str()).or(node.map(|node| node.lemma()));
    let relations = id.into_iter().flat_map(|id| graph.relations(id)).take(MAX_PAIRS);
    Candidate {
        span,
        origin,
        lemma: lemma.unwrap_or(&word).to_lowercase(),
        word,
        sense: node.and_then(|node| node.roleset()).map(str::to_owned),
        syntax: token.map(|token| [token.pos.clone(), token.relation.clone()]),
        arguments: relations.map(|it| [it.role.to_owned(), concept(graph, it.target)]).collect(),
        structure: id.map(|id| structure(graph, id)).unwrap_or_default(),
        vector,
    }
}

fn concept(graph: &Graph, node: NodeId) -> String {
    graph.nodes()[node].lemma().to_lowercase()
}

fn structure(graph: &Graph, root: NodeId) -> Vec<[String; 2]> {
    let (mut pairs, mut open, mut reached) =
        (Vec::new(), VecDeque::from([root]), HashSet::from([root]));
    while let Some(node) = open.pop_front() {
        for relation in graph.relations(node).take(MAX_PAIRS - pairs.len()) {
            pairs.push([node, relation.target].map(|node| concept(graph, node)));
            if reached.insert(relation.target) {
                open.push_back(relation.target);
            }
        }
    }
    pairs
}
