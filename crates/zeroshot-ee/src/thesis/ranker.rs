//! Ranking types for a trigger by static word vectors (sections 2.0.4, 2.0.6 and 2.0.7).

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use event_corpus::types::TypeSpec;
use event_corpus::{Document, Ranked};
use serde::Serialize;
use type_names::math::{add, dot};

use crate::vectors::plain;
use crate::vectors::{WordVectors, words};
use crate::{Candidate, Error, Result};

/// What stands for a trigger and for a type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// The word, then the sum of the word pairs in its structure: experiments 1 and 2.
    #[default]
    Structures,
    /// The trigger's words and the type's name alone: experiment 3.
    Names,
}

/// How two vectors are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Similarity {
    /// The cosine, which is 0 for a zero vector.
    #[default]
    Cosine,
    /// `1 / (1 + distance)`, so that higher is nearer here too.
    Euclidean,
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "structures" => Ok(Self::Structures),
            "names" => Ok(Self::Names),
            _ => Err(Error::setting("the ranker", "`structures` or `names`", name)),
        }
    }
}

impl FromStr for Similarity {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "cosine" => Ok(Self::Cosine),
            "euclidean" => Ok(Self::Euclidean),
            _ => Err(Error::setting("the similarity", "`cosine` or `euclidean`", name)),
        }
    }
}

impl Similarity {
    fn between(self, a: &[f32], b: &[f32]) -> f32 {
        let (both, a, b) = (dot(a, b), dot(a, a), dot(b, b));
        match self {
            Self::Cosine => both / (a.sqrt() * b.sqrt()).max(f32::MIN_POSITIVE),
            Self::Euclidean => 1.0 / (1.0 + (a + b - 2.0 * both).max(0.0).sqrt()),
        }
    }
}

/// The words whose vectors are needed to rank `types` for `candidates`, in lower case.
pub fn vocabulary<'a>(
    types: impl IntoIterator<Item = &'a TypeSpec>,
    candidates: impl IntoIterator<Item = &'a Candidate>,
) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    let mut note = |phrase: &str| all.extend(words(phrase).map(str::to_lowercase));
    for kind in types {
        kind.roles.iter().chain([&kind.name]).for_each(|name| note(&plain(name)));
    }
    for candidate in candidates {
        note(&candidate.word);
        candidate.structure.iter().flatten().for_each(|word| note(word));
    }
    all
}

/// Types, each as one vector.
#[derive(Clone, Debug)]
pub struct Ranker<'a> {
    vectors: &'a WordVectors,
    method: Method,
    similarity: Similarity,
    types: Vec<(String, Vec<f32>)>,
}

impl<'a> Ranker<'a> {
    /// A type is the sum of the words of its name. Its structure pairs that with each of its roles.
    /// A type none of whose words has a vector is left out.
    pub fn new<'t>(
        types: impl IntoIterator<Item = &'t TypeSpec>,
        vectors: &'a WordVectors,
        method: Method,
        similarity: Similarity,
    ) -> Self {
        let mut ranker = Self { vectors, method, similarity, types: Vec::new() };
        for kind in types.into_iter().filter(|kind| vectors.knows(&plain(&kind.name))) {
            let name = plain(&kind.name);
            let pairs: Vec<_> = kind.roles.iter().map(|role| [name.clone(), plain(role)]).collect();
            ranker.types.push((kind.name.clone(), ranker.represent(&name, &pairs)));
        }
        ranker
    }

    /// The thesis's baseline: a type is the mean of its triggers in `labelled`. As it needs labelled
    /// triggers of every type, it is not zero-shot.
    pub fn baseline<'d>(
        labelled: impl IntoIterator<Item = &'d Document>,
        vectors: &'a WordVectors,
        similarity: Similarity,
    ) -> Self {
        let mut triggers: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for Document { text, events, .. } in labelled {
            for (kind, trigger) in
                events.iter().filter_map(|e| e.class().zip(text.get(e.span.range())))
            {
                triggers.entry(kind).or_default().push(trigger);
            }
        }
        let mean = |(kind, triggers): (&str, Vec<&str>)| {
            let mut mean = vec![0.0; vectors.width()];
            for trigger in &triggers {
                add(&mut mean, &vectors.sum(&trigger.to_lowercase()), 1.0 / triggers.len() as f32);
            }
            (kind.to_owned(), mean)
        };
        let types = triggers.into_iter().map(mean).collect();
        Self { vectors, method: Method::Names, similarity, types }
    }

    /// The best types for `candidate`, best first.
    pub fn rank(&self, candidate: &Candidate) -> Vec<Ranked> {
        let mention = self.represent(&candidate.word, &candidate.structure);
        let score = |vector: &[f32]| self.similarity.between(&mention, vector);
        Ranked::best(self.types.iter().map(|(name, vector)| (name.as_str(), score(vector))))
    }

    /// `[V; V_S]`, of three times the width, or `V` alone.
    fn represent(&self, words: &str, pairs: &[[String; 2]]) -> Vec<f32> {
        let (mut whole, width) = (self.vectors.sum(words), self.vectors.width());
        if self.method == Method::Structures {
            whole.resize(3 * width, 0.0);
            for [first, second] in pairs {
                add(&mut whole[width..], &self.vectors.sum(first), 1.0);
                add(&mut whole[2 * width..], &self.vectors.sum(second), 1.0);
            }
        }
        whole
    }
}
