//! The whole pipeline: candidates, the filter, a type for each trigger, and its arguments.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use event_corpus::types::{TypeSpec, check_names};
use event_corpus::{ByteSpan, Detection, Document, OTHER, Ranked, bare_name};
use type_names::math::largest;

use crate::amr::Graph;
use crate::candidates::{Learned, learned};
use crate::filter::{Filter, label_candidates, sparse};
use crate::maxent::{Features, Trainer, Weight};
use crate::roles::{Matching, RoleFinder, Trigger};
use crate::thesis::{self, Ranking};
use crate::typing::{LIKE_UNSEEN, Typing};
use crate::{Candidate, Error, Input, Origin, Reader, Result};

/// The most `OTHER` triggers whose vectors a filter keeps.
const MAX_OTHERS: usize = 4096;

/// How an [`Extractor`] works.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The thesis's pipeline in place of ours. It has no threshold, and finds no arguments.
    pub thesis: Option<Ranking>,
    /// The lowest score of an event, from 0 to 1, unless its type has its own. Lower finds more events,
    /// and more false ones.
    pub threshold: f32,
    /// How arguments get their roles.
    pub matching: Matching,
}

impl Default for Options {
    fn default() -> Self {
        Self { thesis: None, threshold: 0.2, matching: Matching::default() }
    }
}

/// What the filter makes of one candidate.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The candidate's place in the text.
    pub span: ByteSpan,
    /// Its likeliest label.
    pub label: String,
    /// The probability of that label.
    pub probability: f32,
    /// The terms of that label's logit, the largest in size first.
    pub weights: Vec<Weight>,
}

/// Finds events of the given types in English text. It can be shared between threads.
#[derive(Debug)]
pub struct Extractor {
    reader: Arc<Reader>,
    types: Vec<TypeSpec>,
    options: Options,
    typing: Typing,
    roles: RoleFinder,
    filter: Option<Filter>,
}

impl Extractor {
    /// An extractor that has seen no labelled event.
    pub fn new(
        reader: impl Into<Arc<Reader>>,
        types: Vec<TypeSpec>,
        options: Options,
    ) -> Result<Self> {
        if types.is_empty() {
            return Err(Error::setting("the number of types", "at least 1", 0));
        }
        check_names(&types).map_err(Error::Types)?;
        if !(0.0..=1.0).contains(&options.threshold) {
            return Err(Error::setting("the threshold", "from 0 to 1", options.threshold));
        }
        let reader: Arc<Reader> = reader.into();
        let typing = Typing::new(&reader, &types)?;
        let roles = RoleFinder::new(reader.clone(), options.matching)?;
        Ok(Self { reader, types, options, typing, roles, filter: None })
    }

    /// Trains a filter on labelled documents. Those of its types that label an event there are
    /// *seen*; a trigger with any other label, or with none, is an `OTHER`. A label may have other
    /// separators or letter case than its type, as `life.die` has for `Life:Die`.
    ///
    /// `graphs` are another parser's, one for each document; with none, the reader parses.
    pub fn train(&self, documents: &[Document], graphs: &[Option<Graph>]) -> Result<Filter> {
        let inputs = Input::of(documents, graphs)?;
        let words = if self.options.thesis.is_none() { learned(documents) } else { Learned::new() };
        let candidates = self.reader.candidates_with(&inputs, &words)?;
        self.train_on(documents.iter().zip(&candidates), words)
    }

    /// Like [`Self::train`], for each document with its candidates.
    pub(crate) fn train_on<'a>(
        &self,
        texts: impl IntoIterator<Item = (&'a Document, &'a Vec<Candidate>)>,
        words: Learned,
    ) -> Result<Filter> {
        let (mut labelled, ours) = (Vec::new(), self.options.thesis.is_none());
        let mut spellings: HashMap<String, Vec<&str>> = HashMap::new();
        for TypeSpec { name, .. } in &self.types {
            spellings.entry(bare_name(name)).or_default().push(name);
        }
        let seen = |label: &str| match spellings.get(&bare_name(label))?[..] {
            [only] => Some(only),
            ref several => several.iter().copied().find(|&name| name == label),
        };
        for (document, candidates) in texts {
            let candidates = candidates.iter().filter(|it| ours || it.origin == Origin::Graph);
            labelled.extend(label_candidates(document, candidates, seen));
        }
        let used: BTreeSet<&str> = labelled.iter().map(|&(_, label)| label).collect();
        if used.iter().all(|&label| label == crate::OTHER2) {
            return Err(Error::NoTriggers);
        }
        let (has_other, seen) = (used.contains(OTHER), self.typing.among(&Vec::from_iter(used)));
        let (mut samples, mut others) = (Vec::new(), Vec::new());
        for (candidate, label) in labelled {
            if ours {
                let mut features = self.typing.features(candidate, &seen);
                // With no `OTHER`, its weight would be an accident, and unseen types would get it.
                features.named.retain(|(name, _)| has_other || name != LIKE_UNSEEN);
                samples.push((features, label));
                others.extend((label == OTHER).then(|| candidate.vector.clone()));
            } else {
                samples.push((sparse(candidate), label));
            }
        }
        let step = others.len().div_ceil(MAX_OTHERS).max(1);
        let trainer =
            if ours { Trainer { l2: 1.0, ..Trainer::default() } } else { Trainer::default() };
        Ok(Filter {
            model: trainer.fit(&samples)?,
            others: others.into_iter().step_by(step).collect(),
            words,
        })
    }

    /// Puts `filter` before the typing. Its seen types must be among this extractor's.
    pub fn with_filter(mut self, filter: Filter) -> Result<Self> {
        if let Some(name) = filter.seen().find(|name| self.kind(name).is_none()) {
            return Err(Error::UnknownType { name: name.to_owned() });
        }
        if filter.model.is_sparse() != self.options.thesis.is_some() {
            return Err(Error::OtherPreset);
        }
        self.typing.adapt(&filter)?;
        Ok(Self { filter: Some(filter), ..self })
    }

    /// The events of each input, in the order of its text. Every given trigger gets a type. Many
    /// inputs in one call are faster than a call for each.
    pub fn extract(&self, inputs: &[Input]) -> Result<Vec<Vec<Detection>>> {
        let mut detections = self.detect_events(inputs)?;
        for (input, detections) in inputs.iter().zip(&mut detections) {
            event_corpus::assign_sentences(input.text, detections);
        }
        Ok(detections)
    }

    fn detect_events(&self, inputs: &[Input]) -> Result<Vec<Vec<Detection>>> {
        if let Some(ranking) = &self.options.thesis {
            return thesis::extract(
                &self.reader,
                &self.types,
                ranking,
                self.filter.as_ref(),
                inputs,
            );
        }
        let mut cases = Vec::new();
        let mut found = self.reader.map(inputs, |index, reading| {
            let candidates =
                self.reader.candidates_in(index, &inputs[index], reading, self.words())?;
            let events = self.events(&candidates, inputs[index].triggers.is_some())?;
            for event in &events {
                let roles = self.kind(&event.kind).map_or(&[][..], |kind| &kind.roles);
                cases.push(self.roles.case(reading, Trigger { span: event.span, roles }));
            }
            Ok(events)
        })?;
        for (event, arguments) in found.iter_mut().flatten().zip(self.roles.label(&cases)?) {
            event.arguments = arguments;
        }
        Ok(found)
    }

    /// Of candidates that overlap, the surest is kept.
    pub(crate) fn events(&self, candidates: &[Candidate], given: bool) -> Result<Vec<Detection>> {
        let mut events = Vec::new();
        for candidate in candidates {
            let ranking = self.typing.rank(candidate, self.filter.as_ref(), given)?;
            events.extend(detection(candidate.span, ranking));
        }
        if given {
            return Ok(events);
        }
        events.retain(|event| {
            let type_threshold = self.kind(&event.kind).and_then(|spec| spec.threshold);
            event.score >= type_threshold.unwrap_or(self.options.threshold)
        });
        events.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut kept: BTreeMap<usize, Detection> = BTreeMap::new();
        for event in events {
            let before = kept.range(..event.span.end).next_back();
            if before.is_none_or(|(_, other)| other.span.end <= event.span.start) {
                kept.insert(event.span.start, event);
            }
        }
        Ok(kept.into_values().collect())
    }

    /// The filter's decision on each candidate of each input, with the weights behind it.
    pub fn explain(&self, inputs: &[Input]) -> Result<Vec<Vec<Explanation>>> {
        let Filter { model, .. } = self.filter.as_ref().ok_or(Error::NoFilter)?;
        let ours = self.options.thesis.is_none();
        let explain = |candidate: &Candidate| {
            let features: Features =
                if ours { self.typing.current_features(candidate) } else { sparse(candidate) };
            let (best, probability) = largest(model.probabilities(&features)?).unwrap_or_default();
            let label = model.labels()[best].clone();
            let weights = model.explain(&features, &label)?;
            Ok(Explanation { span: candidate.span, label, probability, weights })
        };
        self.reader.map(inputs, |index, reading| {
            let candidates =
                self.reader.candidates_in(index, &inputs[index], reading, self.words())?;
            candidates.iter().filter(|it| ours || it.origin == Origin::Graph).map(explain).collect()
        })
    }

    fn words(&self) -> &Learned {
        static NONE: Learned = Learned::new();
        self.filter.as_ref().map_or(&NONE, |filter| &filter.words)
    }

    fn kind(&self, name: &str) -> Option<&TypeSpec> {
        self.types.iter().find(|kind| kind.name == name)
    }
}

/// An event of the first type of `ranking`, if it has one.
pub(crate) fn detection(span: ByteSpan, ranking: Vec<Ranked>) -> Option<Detection> {
    let Ranked { kind, score } = ranking.first()?.clone();
    Some(Detection {
        kind,
        span,
        sentence: span,
        score,
        ranking,
        arguments: Vec::new(),
        nearest: None,
    })
}
