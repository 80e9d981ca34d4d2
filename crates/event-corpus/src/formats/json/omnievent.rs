//! OmniEvent's unified format: each event has `triggers`, with a `position` in code points.

use serde_json::Value;

use super::Result;
use super::values::{build_document, read_claim};
use crate::formats::report::Checker;
use crate::jsonl::line::{NAME, name};
use crate::jsonl::record::Record;
use crate::{Document, Event, Offsets};

pub fn is_match(record: &Record) -> Result<bool> {
    let get_first = |key| record.get(key).map(|list| list.and_then(|list| list.get(0)));
    Ok(match get_first("events")? {
        Some(event) => event.get("triggers").is_some(),
        None => {
            record.get("negative_triggers")?.is_some_and(Value::is_array)
                || get_first("candidates")?.is_some_and(|first| first.get("trigger_word").is_some())
        }
    })
}

/// The `candidates` of a test file become triggers without a type.
pub fn read(record: &Record, checker: &mut Checker) -> Result<Document> {
    let (object, text) = (record.as_object(), record.get_text("text")?);
    let (offsets, mut triggers, mut events) = (Offsets::new(text), Vec::new(), Vec::new());
    for event in object.list("events", Ok)? {
        event.require("triggers", "", Some)?;
        let event_type = event.require("type", NAME, name)?;
        triggers.extend(event.list("triggers", |trigger| Ok((Some(event_type.clone()), trigger)))?);
    }
    triggers.extend(object.list("candidates", |candidate| Ok((None, candidate)))?);
    for (event_type, trigger) in triggers {
        let claim = read_claim(trigger, ["position", "trigger_word"], &offsets)?;
        let Some(span) = checker.trigger(text, claim) else { continue };
        let mut event = Event::with_optional_type(event_type, span);
        for argument in trigger.list("arguments", Ok)? {
            let role = argument.require("role", NAME, name)?;
            for mention in argument.list("mentions", Ok)? {
                let claim = read_claim(mention, ["position", "mention"], &offsets)?;
                event.arguments.extend(checker.argument(text, &role, claim));
            }
        }
        events.push(event);
    }
    build_document(record, &["id"], text.to_owned(), events, checker)
}
