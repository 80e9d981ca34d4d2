//! The texts and concepts that the weights are trained on.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use event_corpus::types::TypeSpec;
use event_corpus::{ByteSpan, Document, formats, jsonl};
use serde::Deserialize;
use type_names::lessons;

use crate::passage::Convention;
use crate::{Error, Result};

/// A concept of a public corpus needs this many mentions.
const MIN_MENTION_COUNT: usize = 5;

/// Where a sentence comes from, which says what its annotation covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// The bundled sentences of `type-names`, with every everyday event marked.
    Everyday,
    /// The bundled domains, each with every mention of its six types marked.
    Domains,
    /// A public corpus with every mention of its event types marked.
    Events,
    /// A public corpus with the senses of all predicates marked.
    Senses,
    /// A public corpus with some predicates marked. Only their boundaries are used.
    Partial,
}

/// Each public corpus's file stem, the number of its sentences that are used, and its annotation.
const PUBLIC_CORPORA: [(&str, usize, Source); 6] = [
    ("maven.en", 1000, Source::Events),
    ("cancer-genetics.en", 300, Source::Events),
    ("phee.en", 150, Source::Events),
    ("semcor.en", 1000, Source::Senses),
    ("up2.zh", 250, Source::Partial),
    ("up2.vi", 300, Source::Partial),
];

/// An event type of a corpus.
pub struct Concept {
    pub source: Source,
    /// Ways in which a user might define it.
    pub definitions: Vec<TypeSpec>,
    /// Triggers without a context.
    pub words: Vec<String>,
    /// The cross-validation fold that holds it out, 0 or 1.
    pub fold: usize,
}

pub struct Sentence {
    pub text: String,
    pub language: String,
    pub source: Source,
    /// The index of its corpus or domain.
    pub corpus: usize,
    pub convention: Convention,
    /// Each trigger, and its concept's index unless that is too rare.
    pub triggers: Vec<(ByteSpan, Option<usize>)>,
    pub fold: usize,
}

#[derive(Default)]
pub struct Corpora {
    pub concepts: Vec<Concept>,
    pub sentences: Vec<Sentence>,
    corpus_count: usize,
}

#[derive(Deserialize)]
struct Domain {
    name: String,
    phrases: bool,
    types: Vec<DomainType>,
}

#[derive(Deserialize)]
struct DomainType {
    name: String,
    other_names: Vec<String>,
    description: String,
}

fn list_definitions(name: &str, other_names: &[String], description: &str) -> Vec<TypeSpec> {
    let described = TypeSpec { description: Some(description.into()), ..TypeSpec::new(name) };
    [TypeSpec::new(name), described]
        .into_iter()
        .chain(other_names.iter().map(TypeSpec::new))
        .collect()
}

impl Corpora {
    /// Reads the bundled data, and the public corpora in `directory` as `<stem>.jsonl.gz`.
    pub fn read(directory: Option<&Path>) -> Result<Self> {
        let mut corpora = Self::default();
        corpora.add_everyday()?;
        corpora.add_domains()?;
        for (directory, (stem, count, source)) in directory.into_iter().cycle().zip(PUBLIC_CORPORA)
        {
            let path = directory.join(format!("{stem}.jsonl.gz"));
            let documents = formats::open(&path, None)?.into_corpus()?.corpus.documents;
            let count = count.min(documents.len());
            let sample = (0..count).map(|index| documents[index * documents.len() / count].clone());
            corpora.add_public(sample.collect(), source);
        }
        Ok(corpora)
    }

    fn add_everyday(&mut self) -> Result<()> {
        let concepts = lessons::concepts()?.into_iter().map(|concept| {
            let lessons::Concept { name, group, other_names, description, words } = concept;
            let mut definitions = list_definitions(&name, &other_names, &description);
            definitions[1].keywords = words.iter().skip(1).take(name.len() % 3).cloned().collect();
            definitions.push(TypeSpec::new(format!("{group}:{name}")));
            (name, definitions, words)
        });
        self.add_corpus(
            concepts.collect(),
            lessons::sentences()?,
            Source::Everyday,
            Convention::Word,
        );
        Ok(())
    }

    fn add_domains(&mut self) -> Result<()> {
        let domains: Vec<Domain> = serde_json::from_str(include_str!("../../data/domains.json"))
            .map_err(|cause| Error::io(Path::new("domains.json"))(cause.into()))?;
        let sentences =
            jsonl::read_from("sentences", &include_bytes!("../../data/sentences.jsonl")[..])?;
        for Domain { name, phrases, types } in domains {
            let concepts =
                types.into_iter().map(|DomainType { name, other_names, description }| {
                    (name.clone(), list_definitions(&name, &other_names, &description), Vec::new())
                });
            let documents =
                sentences.documents.iter().filter(|document| document.id.as_ref() == Some(&name));
            let convention = if phrases { Convention::Phrase } else { Convention::Word };
            self.add_corpus(
                concepts.collect(),
                documents.cloned().collect(),
                Source::Domains,
                convention,
            );
        }
        Ok(())
    }

    fn add_public(&mut self, documents: Vec<Document>, source: Source) {
        let mut counts = BTreeMap::<&str, usize>::new();
        for name in
            documents.iter().flat_map(|document| &document.events).filter_map(|event| event.class())
        {
            *counts.entry(name).or_default() += 1;
        }
        counts.retain(|_, count| source != Source::Partial && *count >= MIN_MENTION_COUNT);
        // A sense such as `recall.v.02` is named by its lemma.
        let concepts = counts.into_keys().map(|name| {
            let definition = TypeSpec::new(name.split('.').next().unwrap_or(name));
            (name.to_owned(), vec![definition], Vec::new())
        });
        self.add_corpus(concepts.collect(), documents, source, Convention::Word);
    }

    /// `concepts` holds each one's label in `documents`, its definitions and its words.
    fn add_corpus(
        &mut self,
        concepts: Vec<(String, Vec<TypeSpec>, Vec<String>)>,
        documents: Vec<Document>,
        source: Source,
        convention: Convention,
    ) {
        let corpus = self.corpus_count;
        self.corpus_count += 1;
        // A domain is held out as a whole, so that its tasks have only unseen types.
        let assign_fold =
            |index: usize| if source == Source::Domains { corpus % 2 } else { index % 2 };
        let mut indices = HashMap::new();
        for (label, definitions, words) in concepts {
            indices.insert(label, self.concepts.len());
            self.concepts.push(Concept {
                source,
                definitions,
                words,
                fold: assign_fold(self.concepts.len()),
            });
        }
        for (index, Document { text, lang, events, .. }) in documents.into_iter().enumerate() {
            let triggers = events.iter().map(|event| {
                (event.span, event.class().and_then(|label| indices.get(label).copied()))
            });
            self.sentences.push(Sentence {
                triggers: triggers.collect(),
                text,
                language: lang.unwrap_or_default(),
                source,
                corpus,
                convention,
                fold: assign_fold(index),
            });
        }
    }
}
