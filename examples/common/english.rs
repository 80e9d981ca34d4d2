//! Input for the examples that parse English.

use anyhow::Result;
use event_corpus::Document;

use crate::input::{self, Batches};

/// Checks that each document can be parsed. With `skip_invalid`, one that cannot gets an `error`.
///
/// It reads the first batch at once, so that a wrong input fails before a model is downloaded.
pub fn check_batches(batches: Batches, skip_invalid: bool) -> Result<Batches> {
    let check_batch = move |batch: Result<Vec<Document>>| {
        let mut documents = batch?;
        for document in &mut documents {
            match zeroshot_ee::check_document(document) {
                Err(error) if skip_invalid => {
                    input::say(format!("Warning: skipped a record: {error}"));
                    document.error = Some(error.to_string());
                }
                result => result?,
            }
        }
        Ok(documents)
    };
    let mut batches = batches.map(check_batch);
    let first = batches.next().transpose()?;
    Ok(Box::new(first.map(Ok).into_iter().chain(batches)))
}
