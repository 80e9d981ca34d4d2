//! The detector's methods for labeled documents.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use event_corpus::types::TypeSpec;
use event_corpus::{ByteSpan, Document, OTHER};
use mbert_encoder::Spans;

use super::cross_validation::train_adapter;
use super::{PrecisionSearch, Validation};
use crate::passage::Passage;
use crate::segmentation::Segmented;
use crate::support::{LabeledPassage, Labels};
use crate::type_lookup::TypeLookup;
use crate::{Detector, Error, Result};

/// The most text that a detector keeps labels for: about 100,000 sentences.
pub const MAX_LABELED_BYTES: usize = 16 << 20;

/// The settings of [`Detector::learn_with`].
#[derive(Clone, Debug, Default)]
pub struct LearningOptions {
    /// Determines the initial weights and the batches.
    pub seed: u64,
    /// Adds a type for each label that names none of the detector's. Otherwise the triggers of such
    /// labels count as non-events.
    pub add_types: bool,
}

/// What one call of [`Detector::learn`] read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LearningSummary {
    /// The passages, mostly sentences, that the detector now has labels for.
    pub passage_count: usize,
    /// Those that this call had to encode.
    pub encoded_count: usize,
    /// The labels that name none of the detector's types, each with its number of mentions.
    pub ignored_labels: BTreeMap<String, usize>,
}

/// Returns the labels of each passage of `text`, which is `document`'s with all its events as triggers.
fn assign_labels(
    document: &Document,
    text: &Segmented,
    lookup: &TypeLookup,
    generation: usize,
) -> Vec<Labels> {
    let mut labels = vec![Labels { generation, ..Labels::default() }; text.passages.len()];
    for (event, &(index, span)) in document.events.iter().zip(&text.triggers) {
        match event.kind.as_deref() {
            None | Some(OTHER) => labels[index].unannotated.push(span),
            Some(label) => labels[index]
                .triggers
                .extend(lookup.find_type(label).map(|name| (span, name.to_owned()))),
        }
    }
    for (index, region) in document.unannotated.iter().flat_map(|&region| text.split_region(region))
    {
        labels[index].unannotated.push(region);
    }
    for labels in &mut labels {
        labels.triggers.sort_unstable();
        labels.triggers.dedup();
    }
    labels
}

/// Returns whether any word of a passage of `length` bytes has a known label.
fn is_informative(labels: &Labels, length: usize) -> bool {
    !labels.triggers.is_empty() || !labels.unannotated.contains(&ByteSpan::from(0..length))
}

impl Detector {
    /// Learns from `documents`, in which every mention of the detector's types is annotated, and sets
    /// the threshold for the best cross-validated F1.
    ///
    /// Labels of earlier calls are kept, and their text is not encoded again. A sentence that is
    /// labeled again takes its new labels. After an error the detector is unchanged.
    pub fn learn(&mut self, documents: &[Document]) -> Result<LearningSummary> {
        self.learn_with(documents, &LearningOptions::default(), |_, _| {})
    }

    /// Like [`Self::learn`]. `progress` gets the finished steps and their total.
    pub fn learn_with(
        &mut self,
        documents: &[Document],
        options: &LearningOptions,
        progress: impl Fn(usize, usize),
    ) -> Result<LearningSummary> {
        let byte_count = documents.iter().map(|document| document.text.len()).sum();
        (byte_count <= MAX_LABELED_BYTES).ok_or(Error::TooManyLabels { byte_count })?;
        let (mut detector, mut summary) = (self.clone(), LearningSummary::default());
        let lookup = TypeLookup::new(self.types());
        for label in
            documents.iter().flat_map(|document| &document.events).filter_map(|event| event.class())
        {
            if lookup.find_type(label).is_none() {
                *summary.ignored_labels.entry(label.to_owned()).or_default() += 1;
            }
        }
        if options.add_types {
            let mut keys = HashSet::new();
            let labels = std::mem::take(&mut summary.ignored_labels).into_keys();
            detector.add_types(
                labels
                    .filter(|label| keys.insert(event_corpus::bare_name(label)))
                    .map(TypeSpec::new),
            )?;
        }

        // Training takes about as long as encoding a tenth of the passages.
        let report_progress =
            |finished: usize, total: usize| progress(finished, total + total / 10 + 1);
        summary.encoded_count = detector.merge_labels(documents, &report_progress)?;
        summary.passage_count = detector.labeled.len();
        let has_triggers =
            detector.labeled.iter().any(|labeled| !labeled.labels.triggers.is_empty());
        if detector.labeled.is_empty()
            || detector.types.is_empty()
            || !has_triggers && !summary.ignored_labels.is_empty()
        {
            return Err(Error::NoLabels {
                ignored_labels: summary.ignored_labels.into_keys().take(10).collect(),
            });
        }
        let adapter = train_adapter(
            &detector.types,
            &detector.labeled,
            detector.model.weights(),
            options.seed,
        )?;
        detector.threshold = adapter.info.validation.find_best_threshold();
        detector.adapter = Some(adapter);
        detector.rebuild_index()?;
        let step_count = summary.encoded_count + summary.encoded_count / 10 + 1;
        progress(step_count, step_count);
        *self = detector;
        Ok(summary)
    }

    /// Adds the passages of `documents` to the labeled ones, and returns how many it had to encode.
    fn merge_labels(
        &mut self,
        documents: &[Document],
        progress: &dyn Fn(usize, usize),
    ) -> Result<usize> {
        let mut texts = Vec::new();
        for (document, number) in
            documents.iter().zip(1..).filter(|(document, _)| document.error.is_none())
        {
            let triggers = Vec::from_iter(document.events.iter().map(|event| event.span));
            let text = Segmented::new(&document.text, &triggers)
                .map_err(Error::in_text(number, &document.text))?;
            self.model
                .reader()
                .split_texts(&text.to_requests())
                .map_err(Error::in_text(number, &document.text))?;
            texts.push((document, text));
        }
        let (lookup, generation) = (TypeLookup::new(self.types()), self.next_generation());
        let mut entries: Vec<(Spans, Labels)> = Vec::new();
        for (document, text) in &texts {
            let passages = text
                .to_requests()
                .into_iter()
                .zip(assign_labels(document, text, &lookup, generation));
            entries.extend(
                passages.filter(|(request, labels)| is_informative(labels, request.text.len())),
            );
        }
        // Of equal passages the last is kept, as it may be a correction.
        let mut new_texts = HashSet::new();
        entries.reverse();
        entries.retain(|(request, _)| new_texts.insert(request.text));
        entries.reverse();

        let earlier = std::mem::take(&mut self.labeled);
        let (replaced, kept): (Vec<_>, _) =
            earlier.into_iter().partition(|labeled| new_texts.contains(&*labeled.passage.text));
        self.labeled = kept;
        let byte_count = self
            .labeled
            .iter()
            .map(|labeled| &*labeled.passage.text)
            .chain(new_texts)
            .map(str::len)
            .sum();
        (byte_count <= MAX_LABELED_BYTES).ok_or(Error::TooManyLabels { byte_count })?;
        let encoded: HashMap<&str, &Arc<Passage>> =
            replaced.iter().map(|labeled| (&*labeled.passage.text, &labeled.passage)).collect();
        let find_encoded = |request: &Spans| {
            let has_units = |passage: &Passage| {
                request.spans.iter().all(|span| !span.touched(&passage.units).is_empty())
            };
            encoded
                .get(request.text)
                .filter(|passage| has_units(passage))
                .map(|&passage| passage.clone())
        };
        let missing = Vec::from_iter(
            entries
                .iter()
                .map(|entry| &entry.0)
                .filter(|request| find_encoded(request).is_none())
                .cloned(),
        );
        let mut passages = self
            .model
            .encode_passages(&missing, &|finished| progress(finished, missing.len()))?
            .into_iter();
        for (request, labels) in entries {
            let passage = find_encoded(&request).or_else(|| passages.next().map(Arc::new));
            self.labeled.extend(passage.map(|passage| LabeledPassage { passage, labels }));
        }
        Ok(missing.len())
    }

    /// The cross-validated results of the last call of [`Self::learn`].
    pub fn validation(&self) -> Option<&Validation> {
        self.adapter.as_ref().map(|adapter| &adapter.info.validation)
    }

    /// Sets the threshold for a `precision` from 0 to 1, by [`Validation::find_precision`]. If that is
    /// out of reach, the result says so, and the threshold is the most precise one.
    pub fn set_target_precision(&mut self, precision: f64) -> Result<PrecisionSearch> {
        let search = self.validation().ok_or(Error::NotValidated)?.find_precision(precision)?;
        self.threshold = search.point.threshold;
        Ok(search)
    }
}
