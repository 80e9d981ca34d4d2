//! doccano's exports: `label` with `[start, end, type]`, or `entities` with objects.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Result;
use super::offset_units::{OffsetUnit, ToolSpan, locate_events};
use super::values::{build_tool_document, each};
use crate::Document;
use crate::export::{PREDICTION_KEY, SOURCE_RECORD_KEY};
use crate::formats::report::Checker;
use crate::formats::unknown_labels::check_fields;
use crate::formats::{Format, Purpose, ReadOptions};
use crate::jsonl::line::{name, whole, wrong};
use crate::jsonl::record::Record;

/// The keys that may hold the spans.
const LABEL_KEYS: [&str; 3] = ["label", "entities", "labels"];
/// doccano's editor counts UTF-16 units, or graphemes as a project option. Scripts count code points.
const UNITS: [OffsetUnit; 3] = [OffsetUnit::Utf16, OffsetUnit::CodePoint, OffsetUnit::Grapheme];

fn parse_span(value: &Value) -> Option<ToolSpan> {
    let [start, end, label] = match value.as_array().map(Vec::as_slice) {
        Some([start, end, label]) => [start, end, label],
        _ => ["start_offset", "end_offset", "label"].map(|key| &value[key]),
    };
    Some(ToolSpan {
        start: whole(start)?,
        end: whole(end)?,
        label: name(label)?,
        expected_text: None,
    })
}

/// Returns the first of [`LABEL_KEYS`] whose list starts with a span, or else whose list is empty.
fn find_labels<'a>(record: &'a Record) -> Result<Option<(&'static str, &'a Value)>> {
    let mut empty = None;
    for key in LABEL_KEYS {
        let Some(list @ Value::Array(items)) = record.get(key)? else { continue };
        match items.first() {
            Some(first) if parse_span(first).is_some() => return Ok(Some((key, list))),
            None => empty = empty.or(Some((key, list))),
            Some(_) => {}
        }
    }
    Ok(empty)
}

pub fn is_match(record: &Record, previous_format: Format) -> Result<bool> {
    let has_tool_key =
        ["Comments", "relations", SOURCE_RECORD_KEY].iter().any(|key| record.contains_key(key));
    let has_spans = |list: &Value| list.get(0).is_some();
    Ok(find_labels(record)?.is_some_and(|(_, list)| {
        has_spans(list) || has_tool_key || previous_format == Format::Doccano
    }))
}

/// Returns whether `spans` are those that were exported to doccano for `record`.
fn equals_prediction(record: &Record, spans: &[ToolSpan]) -> Result<bool> {
    let list = record.get(PREDICTION_KEY)?.and_then(|json| json.as_str()?.parse::<Value>().ok());
    let predicted = list.and_then(|list| each(&list, parse_span));
    Ok(predicted
        .is_some_and(|predicted| BTreeSet::from_iter(&predicted) == BTreeSet::from_iter(spans)))
}

pub fn read(record: &Record, options: &ReadOptions, checker: &mut Checker) -> Result<Document> {
    let (text, labels) = (record.get_text(options.text_key())?, find_labels(record)?);
    let expected =
        "a list of [start, end, type], or of objects with `start_offset`, `end_offset` and `label`";
    let spans =
        labels.map(|(key, list)| each(list, parse_span).ok_or_else(|| wrong(key, expected, list)));
    let spans = spans.transpose()?.unwrap_or_default();
    let events = locate_events(text, &spans, &UNITS, checker);
    let label_keys = Vec::from_iter(labels.map(|(key, _)| key).into_iter().chain([PREDICTION_KEY]));
    if options.purpose == Purpose::Labels && equals_prediction(record, &spans)? {
        checker.report.unchanged_predictions += 1;
    }
    let document = build_tool_document(record, &label_keys, events, options, checker)?;
    let is_our_export = record.contains_key(SOURCE_RECORD_KEY);
    if options.purpose == Purpose::Labels && spans.is_empty() && !is_our_export {
        check_fields(&document)?;
    }
    Ok(document)
}
