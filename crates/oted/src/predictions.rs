//! `predictions.jsonl`: each query with its sentence, its gold type and its predicted type.

use std::io::{self, Write};
use std::path::Path;

use event_corpus::{ByteSpan, sentences};
use file_kit::OutputFile;
use serde::Serialize;

use crate::evaluate::Answers;
use crate::held_out::HeldOut;
use crate::{Error, Result};

/// The first bytes of the file.
pub const SIGNATURE: &[u8] = br#"{"test_set":"#;
/// The limit of a sentence on either side of its query. Every query repeats its sentence, so text
/// without punctuation would otherwise multiply the file's size.
const MAX_CONTEXT_BYTES: usize = 1000;

#[derive(Serialize)]
struct Record<'a> {
    test_set: &'a str,
    seed: u64,
    episode: usize,
    gold: Option<&'a str>,
    predicted: Option<&'a str>,
    probability: f32,
    #[serde(flatten)]
    context: &'a Context<'a>,
    types: &'a [&'a str],
}

/// A mention in its sentence. `start` and `end` count code points of `sentence`.
#[derive(Serialize)]
struct Context<'a> {
    word: &'a str,
    sentence: &'a str,
    start: usize,
    end: usize,
    id: Option<&'a str>,
    document: usize,
}

/// Returns the context of each mention of `set.list`.
fn find_contexts<'a>(set: &'a HeldOut) -> Vec<Context<'a>> {
    let mut contexts = Vec::new();
    for mentions in set.items().runs() {
        let document = &set.corpus.documents[mentions[0].document];
        let text = &document.text;
        let sentence_spans: Vec<ByteSpan> = sentences(text).collect();
        for mention in mentions {
            let ByteSpan { start, end } = mention.span;
            let touched = &sentence_spans[mention.span.touched(&sentence_spans)];
            let first = touched.first().map_or(start, |sentence| sentence.start);
            let last = touched.last().map_or(end, |sentence| sentence.end);
            let first = first.clamp(start.saturating_sub(MAX_CONTEXT_BYTES), start);
            let first = text.ceil_char_boundary(first);
            let last = text.floor_char_boundary(last.clamp(end, end + MAX_CONTEXT_BYTES));
            contexts.push(Context {
                word: &text[start..end],
                sentence: &text[first..last],
                start: text[first..start].chars().count(),
                end: text[first..end].chars().count(),
                id: document.id.as_deref(),
                document: mention.document,
            });
        }
    }
    contexts
}

fn write_set(
    output: &mut impl Write,
    seed: u64,
    set: &HeldOut,
    answers: &Answers,
) -> io::Result<()> {
    let (list, contexts) = (&set.list, find_contexts(set));
    for (index, episode) in list.episodes().iter().enumerate() {
        let types = Vec::from_iter(episode.classes.iter().map(|&class| &*list.types()[class]));
        let predictions = answers.labels[index].iter().zip(&answers.probabilities[index]);
        for (query, (&label, &probability)) in episode.queries.iter().zip(predictions) {
            let record = Record {
                test_set: &set.name,
                seed,
                episode: index,
                gold: list.type_of(episode, query.label),
                predicted: list.type_of(episode, label as usize),
                probability,
                context: &contexts[query.item],
                types: &types,
            };
            serde_json::to_writer(&mut *output, &record)?;
            output.write_all(b"\n")?;
        }
    }
    Ok(())
}

/// Writes a line for each query of `sets`. `answers` are those of the model of `seed`, set by set.
pub fn write_predictions(
    path: &Path,
    seed: u64,
    sets: &[&HeldOut],
    answers: &[Answers],
) -> Result<()> {
    let write_sets = || {
        let mut output = OutputFile::create(path)?;
        for (set, answers) in sets.iter().zip(answers) {
            write_set(&mut output, seed, set, answers)?;
        }
        output.commit()
    };
    write_sets().map_err(Error::io(path))
}
