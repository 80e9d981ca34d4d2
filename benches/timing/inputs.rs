//! Seeded sentences with their events and graphs, and the tiny models that read them.

use std::cell::LazyCell;
use std::path::PathBuf;

use anyhow::Result;
use event_corpus::types::{Example, TypeSpec};
use event_corpus::{Argument, ByteSpan, Corpus, Detection, Document, Event, assign_sentences};
use mbert_encoder::{ModelFiles, tiny};
use rand::RngExt;
use rand::seq::IndexedRandom;
use tempfile::TempDir;
use zeroshot_ee::lexicon::Lexicon;
use zeroshot_ee::parser::train::{Config, Treebank, train};

const AGENTS: &str = "rebels police workers farmers judges doctors students pilots bankers nurses";
const VERBS: &str = "attack arrest visit destroy repair inspect board enter defend paint order \
                     surround abandon open rent guard clean search bomb flood";
const THINGS: &str = "port bridge school factory ship market tower museum airport bank clinic farm";
const PLACES: &str = "Lima Málaga Oslo Cairo Zürich Hanoi Quito Accra";
const DAYS: &str = "Monday Tuesday Wednesday Thursday Friday";
pub const TREEBANK: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/crates/zeroshot-ee/tests/data/treebank");

/// The tokens of a sentence, and the place of its trigger among them.
pub const TOKENS: usize = 12;
pub const TRIGGER: usize = 2;

pub struct Sentence {
    pub tokens: [String; TOKENS],
    pub kind: String,
}

fn kind(index: usize) -> String {
    let verbs: Vec<&str> = VERBS.split(' ').collect();
    format!("{}-{index}", verbs[index % verbs.len()])
}

/// Sentences such as "The rebels attacked the port in Lima on Monday , 17 .", whose types take turns.
pub fn sentences(count: usize, types: std::ops::Range<usize>) -> Vec<Sentence> {
    let rng = &mut train_kit::generator(0, "timing", types.start as u64);
    let sentence = |kind: String| {
        let [agent, thing, place, day] = [AGENTS, THINGS, PLACES, DAYS]
            .map(|words| *Vec::from_iter(words.split(' ')).choose(rng).unwrap());
        let verb = kind.split('-').next().unwrap().to_owned() + "ed";
        let number = rng.random_range(0..1000).to_string();
        let tokens = ["The", agent, &verb, "the", thing, "in", place, "on", day, ",", &number, "."];
        Sentence { tokens: tokens.map(str::to_owned), kind }
    };
    types.cycle().take(count).map(kind).map(sentence).collect()
}

/// How sentences are put into documents.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Lines,
    OneDocument,
    /// Clauses joined by "and".
    OneSentence,
}

impl Form {
    /// `count` sentences of 20 types, in the groups that make documents.
    pub fn groups(self, count: usize) -> Vec<Vec<Sentence>> {
        let mut all = sentences(count, 0..20);
        for Sentence { tokens, .. } in all.iter_mut().filter(|_| self == Self::OneSentence) {
            (tokens[0], tokens[TOKENS - 1]) = ("the".into(), "and".into());
        }
        if self == Self::Lines { all.into_iter().map(|it| vec![it]).collect() } else { vec![all] }
    }

    pub fn documents(self, count: usize) -> Vec<Document> {
        self.groups(count).iter().map(|group| document(group)).collect()
    }

    pub fn texts(self, count: usize) -> Vec<String> {
        self.documents(count).into_iter().map(|document| document.text).collect()
    }

    /// A PENMAN file with no alignments.
    pub fn penman(self, count: usize) -> String {
        self.groups(count).iter().map(|group| penman(group)).collect()
    }

    pub fn name(self, job: &str) -> String {
        format!("{job}{}", ["", ", one document", ", one sentence"][self as usize])
    }
}

pub fn document(sentences: &[Sentence]) -> Document {
    let mut document = Document::default();
    for Sentence { tokens, kind } in sentences {
        let spans = tokens.each_ref().map(|token| {
            let start = document.text.len();
            document.text.extend([token, " "]);
            ByteSpan::from(start..start + token.len())
        });
        let arguments = vec![Argument { role: "Agent".into(), span: spans[1] }];
        document.events.push(Event { arguments, ..Event::new(kind, spans[TRIGGER]) });
    }
    document.text.pop();
    document
}

/// Returns the events of `document` as detections, with scores that vary.
pub fn convert_to_detections(document: &Document) -> Vec<Detection> {
    let convert = |Event { kind, span, arguments }: &Event| Detection {
        kind: kind.clone().unwrap_or_default(),
        span: *span,
        sentence: *span,
        score: ((document.text.len() + span.start) % 97) as f32 / 97.0,
        ranking: Vec::new(),
        arguments: arguments.clone(),
        nearest: None,
    };
    let mut detections = Vec::from_iter(document.events.iter().map(convert));
    assign_sentences(&document.text, &mut detections);
    detections
}

pub fn penman(sentences: &[Sentence]) -> String {
    let clause = |(i, Sentence { tokens, .. }): (usize, &Sentence)| {
        let [_, agent, verb, _, thing, _, place, ..] = tokens;
        let (agent, verb) = (agent.trim_end_matches('s'), &verb[..verb.len() - 2]);
        let city = format!("(c{i} / city :name (n{i} / name :op1 \"{place}\"))");
        let roles = format!(":ARG0 (a{i} / {agent}) :ARG1 (t{i} / {thing}) :location {city}");
        format!("\n  :op{i} (v{i} / {verb}-01 {roles})")
    };
    let clauses: String = (1..).zip(sentences).map(clause).collect();
    format!("# ::snt {}\n(m / and{clauses})\n\n", document(sentences).text)
}

pub fn corpus(count: usize, types: std::ops::Range<usize>) -> Corpus {
    let name = format!("from-{}", types.start);
    Corpus { name, documents: sentences(count, types).chunks(1).map(document).collect() }
}

pub fn types(count: usize, examples: usize) -> Vec<TypeSpec> {
    let example = |it: Document| Example { span: it.events[0].span, text: it.text };
    let spec = |index| TypeSpec {
        roles: ["Agent", "Target", "Place"].map(str::to_owned).into(),
        examples: corpus(examples, index..index + 1).documents.into_iter().map(example).collect(),
        ..TypeSpec::new(kind(index))
    };
    (0..count).map(spec).collect()
}

/// A scratch folder, with the tiny encoder in `model`.
pub struct Place {
    pub folder: TempDir,
    pub model: ModelFiles,
    /// The folder of a parser on that encoder, which is trained when it is first needed.
    pub parser: LazyCell<PathBuf, Box<dyn FnOnce() -> PathBuf>>,
}

impl Place {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let words = Form::OneDocument.texts(200).concat() + " and";
        let model = tiny::write(&folder.path().join("model"), &words, 0)?;
        let (files, path) = (model.clone(), folder.path().join("parser"));
        let parser = move || {
            let config = Config { layers: vec![1, 2], epochs: 40, ..Config::default() };
            let (treebank, lexicon) = (Treebank::read(TREEBANK, TREEBANK), Lexicon::shipped());
            let trained = train(&files, &treebank.unwrap(), lexicon.unwrap(), &config, |_| {});
            trained.unwrap().save(&path).unwrap();
            path
        };
        Ok(Self { folder, model, parser: LazyCell::new(Box::new(parser)) })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<PathBuf> {
        std::fs::write(self.path(name), bytes)?;
        Ok(self.path(name))
    }
}
