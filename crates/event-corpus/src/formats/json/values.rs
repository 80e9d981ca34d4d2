//! Conversions of the JSON values that several formats share.

use serde_json::Value;

use super::Result;
use crate::export::SOURCE_RECORD_KEY;
use crate::formats::report::{Checker, Claim};
use crate::formats::{Purpose, ReadOptions};
use crate::jsonl::line::{Object, scalar, whole};
use crate::jsonl::record::Record;
use crate::{CharSpan, Document, Event, Offsets, Tokens};

pub const STRINGS: &str = "a list of strings";
pub const PAIR: &str = "a start and an end";

pub fn each<'a, T>(list: &'a Value, item: impl Fn(&'a Value) -> Option<T>) -> Option<Vec<T>> {
    list.as_array()?.iter().map(item).collect()
}

pub fn strings(value: &Value) -> Option<Vec<String>> {
    each(value, scalar)
}

pub fn pair(value: &Value) -> Option<[usize; 2]> {
    each(value, whole)?.try_into().ok()
}

pub fn tokens(object: Object) -> Result<Tokens> {
    object.require("tokens", STRINGS, strings).map(|tokens| Tokens::spaced(&tokens))
}

pub fn stated<'a>(object: Object<'a>, key: &'static str) -> Result<Option<&'a str>> {
    // A string such as "1999" may have been saved as a number, and is then not compared.
    Ok(object.get(key, "", Some)?.and_then(Value::as_str))
}

/// Reads a mention that has a pair of code-point offsets under `span_key` and its string under
/// `text_key`.
pub fn read_claim<'a>(
    mention: Object<'a>,
    [span_key, text_key]: [&'static str; 2],
    offsets: &Offsets,
) -> Result<Claim<'a>> {
    let [start, end] = mention.require(span_key, PAIR, pair)?;
    Ok(Claim { span: offsets.bytes(CharSpan { start, end }), stated: stated(mention, text_key)? })
}

/// Builds the document of `record`. `id_keys` may hold its id, the best first.
pub fn build_document(
    record: &Record,
    id_keys: &[&'static str],
    text: String,
    events: Vec<Event>,
    checker: &mut Checker,
) -> Result<Document> {
    let id = id_keys.iter().find_map(|key| record.get_id(key).transpose()).transpose()?;
    let lang = record.as_object().get("lang", "a string", scalar)?;
    let unannotated = checker.take_unannotated(&text);
    Ok(Document { id, lang, text, events, unannotated, ..Document::default() })
}

/// Builds the document of an annotation tool's `record`, with its other fields. The id and fields
/// that [`export`](crate::export) passed through the tool take precedence over the tool's own.
pub fn build_tool_document(
    record: &Record,
    label_keys: &[&str],
    events: Vec<Event>,
    options: &ReadOptions,
    checker: &mut Checker,
) -> Result<Document> {
    let text = record.get_text(options.text_key())?.to_owned();
    let mut excluded_keys = vec!["id", "lang", options.text_key()];
    if options.purpose == Purpose::Labels {
        excluded_keys.extend(label_keys);
    }
    let source_json = record.get(SOURCE_RECORD_KEY)?.and_then(Value::as_str);
    let Some(source) = source_json.and_then(|json| Record::parse(json).ok()) else {
        let fields = record.collect_fields(&excluded_keys);
        return Ok(Document { fields, ..build_document(record, &["id"], text, events, checker)? });
    };
    let mut fields = source.collect_fields(&["id", "lang"]);
    excluded_keys.push(SOURCE_RECORD_KEY);
    for (name, json) in record.collect_fields(&excluded_keys).iter() {
        if fields.get(name).is_none() {
            fields.push_json(name, json);
        }
    }
    Ok(Document { fields, ..build_document(&source, &["id"], text, events, checker)? })
}
