//! Detection over a stream of documents, in bounded memory.

use event_corpus::{Detection, Document, batches};

use crate::{Detector, Error};

/// Where a stream's triggers come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Triggers {
    /// They are searched for.
    #[default]
    Search,
    /// They are the spans of each document's events, as for [`Detector::classify`].
    Given,
}

impl Detector {
    /// Each of `documents` with its detections, in order. It reads about 32 kB of text ahead, and ends
    /// at the first error, after the results of the documents before a bad one.
    pub fn stream<E: From<Error>>(
        &self,
        documents: impl IntoIterator<Item = Result<Document, E>>,
        triggers: Triggers,
    ) -> impl Iterator<Item = Result<(Document, Vec<Detection>), E>> {
        self.stream_batches(batches::split(documents), triggers, false)
    }

    /// Like [`Self::stream`], but answers each batch before it reads the next. Those of
    /// [`batches::read_ahead`] suit a pipe.
    ///
    /// With `skip_invalid`, a document with an invalid trigger gets [`Document::error`] and no
    /// detections, and the stream continues.
    pub fn stream_batches<E: From<Error>>(
        &self,
        batches: impl IntoIterator<Item = Result<Vec<Document>, E>>,
        triggers: Triggers,
        skip_invalid: bool,
    ) -> impl Iterator<Item = Result<(Document, Vec<Detection>), E>> {
        let (mut batches, mut document_count) = (Some(batches.into_iter()), 0);
        let next_results = move || {
            let results = match batches.as_mut()?.next()? {
                Ok(batch) => {
                    let first_number = document_count + 1;
                    document_count += batch.len();
                    self.search_batch(batch, triggers, skip_invalid, first_number)
                }
                Err(error) => vec![Err(error)],
            };
            batches.take_if(|_| results.last().is_some_and(Result::is_err));
            Some(results)
        };
        std::iter::from_fn(next_results).flatten()
    }

    /// Returns the results of `batch` up to the first error. Its documents count from `first_number`.
    fn search_batch<E: From<Error>>(
        &self,
        batch: Vec<Document>,
        triggers: Triggers,
        skip_invalid: bool,
        first_number: usize,
    ) -> Vec<Result<(Document, Vec<Detection>), E>> {
        let list_triggers = |document: &Document| {
            (triggers == Triggers::Given)
                .then(|| document.events.iter().map(|event| event.span).collect())
        };
        let search = |documents: &[Document]| {
            self.search(documents.iter().map(|document| (&*document.text, list_triggers(document))))
        };
        if let Ok(detections) = search(&batch) {
            return batch.into_iter().zip(detections).map(Ok).collect();
        }
        // A search of each document alone identifies the one that fails.
        let mut results = Vec::new();
        for (mut document, number) in batch.into_iter().zip(first_number..) {
            let cause = match search(std::slice::from_ref(&document)) {
                Ok(detections) => {
                    results.push(Ok((document, detections.concat())));
                    continue;
                }
                Err(cause) => cause,
            };
            let is_invalid_input = matches!(
                cause,
                Error::TriggerTooLong { .. } | Error::TriggerDropped { .. } | Error::Fault(_)
            );
            let error = Error::in_text(number, &document.text)(cause);
            if !(skip_invalid && is_invalid_input) {
                results.push(Err(error.into()));
                break;
            }
            document.error = Some(error.to_string());
            results.push(Ok((document, Vec::new())));
        }
        results
    }
}
