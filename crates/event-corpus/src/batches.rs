//! Groups a stream of documents into batches of bounded size.
//!
//! Both functions end at the first error, which follows the batch of the documents before it.

use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use crate::Document;

/// A batch ends once it has this many bytes of text.
pub const MAX_TEXT_BYTES: usize = 32 << 10;
/// A batch ends once it has this many documents.
pub const MAX_DOCUMENT_COUNT: usize = 1024;
/// A batch ends once it has this many bytes of other fields.
const MAX_FIELD_BYTES: usize = 16 << 20;
/// How long [`read_ahead`] waits for more documents after the first of a batch.
pub const BATCH_TIMEOUT: Duration = Duration::from_millis(20);
/// The documents that the reader thread may hold beyond the current batch.
const CHANNEL_CAPACITY: usize = 16;

enum Received<T> {
    Item(T),
    Timeout,
    End,
}

/// `receive` is given the deadline of the current batch, or `None` while that is empty.
fn collect_batches<E>(
    mut receive: impl FnMut(Option<Instant>) -> Received<Result<Document, E>>,
) -> impl Iterator<Item = Result<Vec<Document>, E>> {
    let mut has_ended = false;
    let next_batch = move || {
        if has_ended {
            return None;
        }
        let (mut batch, mut deadline, mut failure) = (Vec::new(), None, None);
        let (mut text_bytes, mut field_bytes) = (0, 0);
        while !has_ended
            && text_bytes < MAX_TEXT_BYTES
            && field_bytes < MAX_FIELD_BYTES
            && batch.len() < MAX_DOCUMENT_COUNT
        {
            match receive(deadline) {
                Received::Item(Ok(document)) => {
                    text_bytes += document.text.len();
                    field_bytes +=
                        document.fields.iter().map(|(_, json)| json.len()).sum::<usize>();
                    deadline.get_or_insert_with(|| Instant::now() + BATCH_TIMEOUT);
                    batch.push(document);
                }
                Received::Item(Err(error)) => (failure, has_ended) = (Some(error), true),
                Received::End => has_ended = true,
                Received::Timeout => break,
            }
        }
        Some((!batch.is_empty()).then_some(Ok(batch)).into_iter().chain(failure.map(Err)))
    };
    std::iter::from_fn(next_batch).flatten()
}

/// Returns full batches of `documents`. Their boundaries depend only on the documents.
pub fn split<E>(
    documents: impl IntoIterator<Item = Result<Document, E>>,
) -> impl Iterator<Item = Result<Vec<Document>, E>> {
    let mut documents = documents.into_iter();
    collect_batches(move |_| documents.next().map_or(Received::End, Received::Item))
}

/// Reads `documents` on a thread, and returns each batch when it is full or [`BATCH_TIMEOUT`] after
/// its first document. A slow pipe is then answered promptly, and a fast one in full batches.
pub fn read_ahead<E: Send + 'static>(
    mut documents: impl Iterator<Item = Result<Document, E>> + Send + 'static,
) -> impl Iterator<Item = Result<Vec<Document>, E>> {
    let (sender, receiver) = sync_channel(CHANNEL_CAPACITY);
    // The thread ends at its next document once the receiver is dropped.
    let mut thread =
        Some(std::thread::spawn(move || documents.all(|item| sender.send(item).is_ok())));
    collect_batches(move |deadline| {
        let received = match deadline {
            Some(deadline) => {
                receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            }
            None => receiver.recv().map_err(RecvTimeoutError::from),
        };
        match received {
            Ok(item) => Received::Item(item),
            Err(RecvTimeoutError::Timeout) => Received::Timeout,
            Err(RecvTimeoutError::Disconnected) => {
                // A panic in `documents` must not look like the end of the input.
                if let Some(Err(payload)) = thread.take().map(|thread| thread.join()) {
                    std::panic::resume_unwind(payload);
                }
                Received::End
            }
        }
    })
}
