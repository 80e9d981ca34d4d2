//! The encoded inputs that define a detector's types: their specifications and labeled passages.

use std::sync::Arc;

use event_corpus::ByteSpan;
use event_corpus::types::{Example, TypeSpec};
use serde::{Deserialize, Serialize};
use type_names::Name;

use crate::passage::{Candidate, Passage};
use crate::segmentation::Segmented;
use crate::{Error, Model, Result};

/// A span of an encoded passage.
#[derive(Clone, Debug)]
pub struct Mention {
    pub passage: Arc<Passage>,
    pub candidate: Candidate,
}

impl Mention {
    pub fn new(passage: &Arc<Passage>, span: ByteSpan) -> Self {
        Self { passage: passage.clone(), candidate: passage.build_candidate(span) }
    }

    pub fn to_example(&self) -> Example {
        Example { text: self.passage.text.clone(), span: self.candidate.span }
    }
}

/// An encoded [`TypeSpec`]. No part depends on the other types.
#[derive(Clone, Debug)]
pub struct EncodedType {
    pub spec: TypeSpec,
    pub name: Name,
    pub examples: Vec<Mention>,
    pub counter_examples: Vec<Mention>,
    /// The first [`Labels::generation`] that is annotated for this type.
    pub generation: usize,
}

/// The annotation of a passage.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Labels {
    /// Each trigger, and its type's name.
    pub triggers: Vec<(ByteSpan, String)>,
    /// Regions whose other words are no known negatives.
    pub unannotated: Vec<ByteSpan>,
    /// The number of earlier calls of [`Detector::learn`](crate::Detector::learn).
    pub generation: usize,
}

impl Labels {
    /// Returns whether `span` is known not to be a trigger, unless it is one of [`Self::triggers`].
    pub fn is_annotated(&self, span: ByteSpan) -> bool {
        !self.unannotated.iter().any(|region| region.overlaps(span))
    }
}

/// A passage in which every mention of the types is annotated.
#[derive(Clone, Debug)]
pub struct LabeledPassage {
    pub passage: Arc<Passage>,
    pub labels: Labels,
}

/// Encodes `specs`. An error names the type that causes it.
pub fn encode_types(
    model: &Model,
    specs: Vec<TypeSpec>,
    generation: usize,
) -> Result<Vec<EncodedType>> {
    let mut mentions = encode_examples(model, &specs)
        .map_err(|error| {
            let find_cause = |spec: &TypeSpec| {
                let cause = encode_examples(model, std::slice::from_ref(spec)).err()?;
                Some(Error::Type { name: spec.name.clone(), cause: cause.into() })
            };
            specs.iter().find_map(find_cause).unwrap_or(error)
        })?
        .into_iter();
    let (wordings, space) = (model.reader().encode_names(&specs)?, model.weights().units.space());
    let build_type = |(spec, wording): (TypeSpec, _)| {
        let examples = mentions.by_ref().take(spec.examples.len()).collect();
        let counter_examples = mentions.by_ref().take(spec.counter_examples.len()).collect();
        Ok(EncodedType { name: space.name(wording)?, spec, examples, counter_examples, generation })
    };
    specs.into_iter().zip(&wordings).map(build_type).collect()
}

/// Returns the examples and then the counter-examples of each of `specs`.
fn encode_examples(model: &Model, specs: &[TypeSpec]) -> Result<Vec<Mention>> {
    let examples = specs.iter().flat_map(|spec| spec.examples.iter().chain(&spec.counter_examples));
    let texts = examples.map(|example| Segmented::new(&example.text, &[example.span]));
    let texts = texts.collect::<Result<Vec<_>>>()?;
    let requests = texts.iter().flat_map(Segmented::to_requests);
    let requests = Vec::from_iter(requests.filter(|request| !request.spans.is_empty()));
    let passages = model.encode_passages(&requests, &|_| {})?.into_iter().zip(&requests);
    Ok(passages
        .map(|(passage, request)| Mention::new(&Arc::new(passage), request.spans[0]))
        .collect())
}
