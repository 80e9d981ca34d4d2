//! From texts to detections.

use event_corpus::{ByteSpan, Detection, Ranked, assign_sentences, batches};
use mbert_encoder::Spans;
use rayon::prelude::*;
use type_names::math::{dot, largest, sigmoid};

use crate::passage::{Candidate, Passage};
use crate::segmentation::Segmented;
use crate::triggers::{Matcher, Scored, select_disjoint};
use crate::{Detector, Result};

/// Without labels, a further type on a span needs a logit within this of the best.
const MAX_LOGIT_GAP: f32 = 1.0;
/// The lowest event logit of a trigger that the caller gives.
const GIVEN_EVENT_LOGIT: f32 = 2.0;

impl Detector {
    /// Returns the detections in each text. For a text with `Some` triggers, these are one for each
    /// trigger, in the same order.
    pub(crate) fn search<'a>(
        &self,
        texts: impl IntoIterator<Item = (&'a str, Option<Vec<ByteSpan>>)>,
    ) -> Result<Vec<Vec<Detection>>> {
        let texts = Vec::from_iter(texts);
        let segment = |(text, triggers): &(&'a str, Option<Vec<ByteSpan>>)| {
            Segmented::new(text, triggers.as_deref().unwrap_or_default())
        };
        let segmented = texts.iter().map(segment).collect::<Result<Vec<_>>>()?;
        // For each text and passage, its detections.
        let mut results =
            Vec::from_iter(segmented.iter().map(|text| vec![Vec::new(); text.passages.len()]));
        let mut requests = (segmented.iter().enumerate())
            .flat_map(|(text, segmented)| {
                segmented
                    .to_requests()
                    .into_iter()
                    .enumerate()
                    .map(move |(index, request)| ((text, index), request))
            })
            .filter(|((text, _), request)| {
                !self.types.is_empty() && (texts[*text].1.is_none() || !request.spans.is_empty())
            })
            .peekable();
        while requests.peek().is_some() {
            let mut byte_count = 0;
            let take_request = || {
                let request = requests.next_if(|_| byte_count < batches::MAX_TEXT_BYTES)?;
                byte_count += request.1.text.len();
                Some(request)
            };
            let (locations, batch): (Vec<_>, Vec<Spans>) = std::iter::from_fn(take_request).unzip();
            let passages = self.model.encode_passages(&batch, &|_| {})?;
            let detections = passages
                .par_iter()
                .zip(&batch)
                .map(|(passage, request)| self.search_passage(passage, &request.spans));
            for ((text, index), mut detections) in
                locations.into_iter().zip(detections.collect::<Result<Vec<_>>>()?)
            {
                detections.iter_mut().for_each(|detection| {
                    detection.span = segmented[text].to_original(index, detection.span)
                });
                results[text][index] = detections;
            }
        }

        let texts = texts.iter().zip(&segmented).zip(results);
        let assemble = texts.map(|(((text, triggers), segmented), passages)| {
            let mut passages = Vec::from_iter(passages.into_iter().map(Vec::into_iter));
            let mut detections: Vec<Detection> = match triggers {
                None => passages.into_iter().flatten().collect(),
                Some(triggers) => (triggers.iter().zip(&segmented.triggers))
                    .filter_map(|(&span, &(index, _))| {
                        Some(Detection { span, ..passages[index].next()? })
                    })
                    .collect(),
            };
            assign_sentences(text, &mut detections);
            detections
        });
        Ok(assemble.collect())
    }

    /// Returns one detection for each of `triggers`, or without any, those that are found.
    fn search_passage(&self, passage: &Passage, triggers: &[ByteSpan]) -> Result<Vec<Detection>> {
        let build_given = |&span: &ByteSpan| {
            let candidate = passage.build_candidate(span);
            let event_logits = candidate.event_logits.map(|logit| logit.max(GIVEN_EVENT_LOGIT));
            Candidate { boundaries: Default::default(), event_logits, ..candidate }
        };
        let given = (!triggers.is_empty()).then(|| triggers.iter().map(build_given).collect());
        let (matcher, scorer) = (Matcher::new(&self.index, passage)?, &self.model.weights().scorer);
        let mut candidates = match &self.adapter {
            Some(adapter) => adapter.score_passage(&matcher, scorer, given)?,
            None => {
                let propose = || {
                    matcher
                        .propose_spans()
                        .into_iter()
                        .map(|span| passage.build_candidate(span))
                        .collect()
                };
                matcher.score_candidates(scorer, given.unwrap_or_else(propose))?
            }
        };
        if !triggers.is_empty() {
            let classify =
                |scored: &Scored| Some(self.build_detection(scored, *scored.logits.first()?));
            return Ok(candidates.iter().filter_map(classify).collect());
        }
        candidates.retain(|scored| self.select_types(scored).next().is_some());
        let selected = select_disjoint(candidates);
        let detections = selected.iter().flat_map(|scored| {
            self.select_types(scored).map(|entry| self.build_detection(scored, entry))
        });
        Ok(detections.collect())
    }

    /// The types of `scored` that reach their thresholds. Only labels show whether a span can have
    /// several, so without labels a further type must be nearly as likely as the best.
    fn select_types(&self, scored: &Scored) -> impl Iterator<Item = (usize, f32)> {
        scored.logits.iter().copied().filter(|&(type_index, logit)| {
            let threshold = self.types[type_index].spec.threshold.unwrap_or(self.threshold);
            sigmoid(logit) >= threshold
                && (self.adapter.is_some() || scored.logits[0].1 - logit <= MAX_LOGIT_GAP)
        })
    }

    fn build_detection(
        &self,
        Scored { candidate, logits }: &Scored,
        (type_index, logit): (usize, f32),
    ) -> Detection {
        let get_name = |type_index: usize| &*self.types[type_index].spec.name;
        let (terms, vector) = (&self.types[type_index].name.terms, &candidate.vector);
        let nearest = match self.index.find_nearest_example(type_index, vector) {
            Some(mention) => Some(mention.to_example().to_string()),
            None => largest(terms.iter().map(|term| dot(&term.vector, vector)))
                .map(|(index, _)| terms[index].text.clone()),
        };
        Detection {
            kind: get_name(type_index).to_owned(),
            span: candidate.span,
            sentence: candidate.span,
            score: sigmoid(logit),
            ranking: Ranked::best(
                logits.iter().map(|&(type_index, logit)| (get_name(type_index), sigmoid(logit))),
            ),
            arguments: Vec::new(),
            nearest,
        }
    }
}
