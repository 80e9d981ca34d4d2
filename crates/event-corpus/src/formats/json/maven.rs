//! MAVEN and MAVEN-ERE: token offsets within a numbered sentence.

use serde_json::Value;

use super::Result;
use super::values::{PAIR, build_document, each, pair, stated, strings, tokens};
use crate::formats::Format;
use crate::formats::report::{Checker, Claim};
use crate::formats::unannotated::span_whole_text;
use crate::jsonl::line::{NAME, Object, WHOLE, name, whole};
use crate::jsonl::record::Record;
use crate::{Document, Event, Tokens};

/// MAVEN-ERE has a list of tokens for each sentence.
pub fn is_maven_ere(record: &Record) -> Result<bool> {
    Ok(record.get("tokens")?.and_then(|tokens| tokens.get(0)).is_some_and(Value::is_array))
}

fn read_sentences(record: Object, format: Format) -> Result<Vec<Tokens>> {
    if format == Format::Maven {
        record.require("content", "", Some)?;
        return record.list("content", tokens);
    }
    let sentences = record
        .require("tokens", "a list of tokens for each sentence", |list| each(list, strings))?;
    Ok(sentences.iter().map(|tokens| Tokens::spaced(tokens)).collect())
}

/// Returns each mention with its type. The test files' `candidates` and `event_mentions` include
/// distractors, so they become triggers without a type.
fn list_mentions(record: Object<'_>) -> Result<Vec<(Option<String>, Object<'_>)>> {
    let mut mentions = Vec::new();
    for event in record.list("events", Ok)? {
        event.require("mention", "", Some)?;
        let event_type = event.require("type", NAME, name)?;
        mentions.extend(event.list("mention", |mention| Ok((Some(event_type.clone()), mention)))?);
    }
    for key in ["candidates", "event_mentions"] {
        mentions.extend(record.list(key, |mention| Ok((None, mention)))?);
    }
    Ok(mentions)
}

pub fn read(record: &Record, format: Format, checker: &mut Checker) -> Result<Vec<Document>> {
    let sentences = read_sentences(record.as_object(), format)?;
    let Document { id, lang, .. } =
        build_document(record, &["id"], String::new(), Vec::new(), checker)?;
    let to_document = |(index, tokens): (usize, &Tokens)| Document {
        id: id.as_ref().map(|id| format!("{id}#{index}")),
        lang: lang.clone(),
        text: tokens.text().to_owned(),
        ..Document::default()
    };
    let mut documents: Vec<Document> = sentences.iter().enumerate().map(to_document).collect();
    let mut has_unlocated_trigger = false;
    for (event_type, mention) in list_mentions(record.as_object())? {
        let index = mention.require("sent_id", WHOLE, whole)?;
        let [start, end] = mention.require("offset", PAIR, pair)?;
        let tokens = sentences.get(index);
        let span = tokens.and_then(|tokens| tokens.span(start..end).ok());
        let claim = Claim { span, stated: stated(mention, "trigger_word")? };
        match (checker.trigger(tokens.map_or("", Tokens::text), claim), documents.get_mut(index)) {
            (Some(span), Some(document)) => {
                document.events.push(Event::with_optional_type(event_type, span))
            }
            (None, Some(document)) => document.unannotated = span_whole_text(&document.text),
            (_, None) => has_unlocated_trigger = true,
        }
    }
    for document in documents.iter_mut().filter(|_| has_unlocated_trigger) {
        document.unannotated = span_whole_text(&document.text);
    }
    Ok(documents)
}
