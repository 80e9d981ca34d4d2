//! Detects span annotations under keys that no reader knows.

use serde_json::{Map, Value};

use crate::error::excerpt;
use crate::jsonl::line::whole;
use crate::tokens::split_tag;
use crate::{Document, Fault};

/// Parts of the keys that hold a span's start, its end or length, both as a pair, and its type.
const START_KEYS: [&str; 4] = ["start", "begin", "from", "offset"];
const END_KEYS: [&str; 4] = ["end", "stop", "to", "length"];
const PAIR_KEYS: [&str; 9] =
    ["span", "offset", "position", "indices", "trigger", "label", "entities", "event", "mention"];
const TYPE_KEYS: [&str; 4] = ["type", "label", "trigger", "tag"];

/// Returns whether one of `parts` is a word of `key`, as `start` is of `startOffset` or `char_start`.
fn has_part(key: &str, parts: &[&str]) -> bool {
    let mut words = String::new();
    for (previous, character) in std::iter::once(' ').chain(key.chars()).zip(key.chars()) {
        words.extend((previous.is_lowercase() && character.is_uppercase()).then_some(' '));
        words.push(character.to_ascii_lowercase());
    }
    let mut words = words.split(|character: char| !character.is_alphabetic());
    words.any(|word| {
        parts.contains(&word.strip_suffix('s').unwrap_or(word)) || parts.contains(&word)
    })
}

/// Searches values for offsets into a text of `length` bytes.
struct SpanSearch {
    length: usize,
}

impl SpanSearch {
    fn is_offset(&self, value: &Value) -> bool {
        whole(value).is_some_and(|offset| offset <= self.length)
    }

    /// Returns the key of the start offset, if `object` has a start and an end.
    fn find_offset_key<'a>(&self, object: &'a Map<String, Value>) -> Option<&'a str> {
        let keys_with = |parts: &'static [&str]| {
            object
                .iter()
                .filter(move |(key, value)| self.is_offset(value) && has_part(key, parts))
                .map(|(key, _)| &**key)
        };
        let end_key = keys_with(&END_KEYS).next()?;
        keys_with(&START_KEYS).find(|start_key| *start_key != end_key)
    }

    /// Returns whether `value`, which is under `key`, holds a span or BIO tags at any depth.
    fn has_span(&self, key: &str, value: &Value) -> bool {
        match value {
            Value::Object(object) => {
                // DuEE gives a trigger's string and its start, but no end.
                let has_start = object
                    .iter()
                    .any(|(key, value)| self.is_offset(value) && has_part(key, &START_KEYS));
                has_start && object.keys().any(|key| has_part(key, &TYPE_KEYS))
                    || self.find_offset_key(object).is_some()
                    || object.iter().any(|(key, value)| self.has_span(key, value))
            }
            Value::Array(items) => {
                let offset_count =
                    items.iter().filter(|item| item.is_number() && self.is_offset(item)).count();
                let is_pair = items.len() == 2 && has_part(key, &PAIR_KEYS);
                let is_triple =
                    (3..=4).contains(&items.len()) && items.iter().any(Value::is_string);
                offset_count == 2 && (is_pair || is_triple)
                    || has_tags(items)
                    || items.iter().any(|item| self.has_span(key, item))
            }
            // A table's cell may hold JSON, or Python's notation for it.
            Value::String(cell) if cell.starts_with(['[', '{']) => {
                let as_json = || cell.replace('\'', "\"").replace('(', "[").replace(')', "]");
                let parsed =
                    serde_json::from_str(cell).or_else(|_| serde_json::from_str(&as_json()));
                parsed.is_ok_and(|value| self.has_span(key, &value))
            }
            _ => false,
        }
    }
}

fn has_tags(items: &[Value]) -> bool {
    let letters: Option<Vec<u8>> =
        items.iter().map(|item| Some(split_tag(item.as_str()?)?.0)).collect();
    letters.is_some_and(|letters| letters.len() > 1 && letters.iter().any(|&letter| letter != b'O'))
}

/// Checks that no field of `document` holds span annotations, which would be lost silently.
pub(super) fn check_fields(document: &Document) -> Result<(), Fault> {
    let parse =
        |(name, json): (&str, &str)| Some((name.to_owned(), serde_json::from_str(json).ok()?));
    let values: Map<String, Value> = document.fields.iter().filter_map(parse).collect();
    let search = SpanSearch { length: document.text.len() };
    // Hugging Face's data sets have a numeric class for each token.
    let token_count = values.get("tokens").and_then(Value::as_array).map(Vec::len);
    let has_token_classes = |key: &str, value: &Value| {
        let is_class_list = |items: &Vec<Value>| {
            Some(items.len()) == token_count && items.iter().any(Value::is_u64)
        };
        has_part(key, &TYPE_KEYS) && value.as_array().is_some_and(is_class_list)
    };
    let nested = values
        .iter()
        .find(|(key, value)| search.has_span(key, value) || has_token_classes(key, value))
        .map(|(key, _)| &**key);
    let has_type = || values.keys().any(|key| has_part(key, &TYPE_KEYS));
    match nested.or_else(|| search.find_offset_key(&values).filter(|_| has_type())) {
        Some(key) => Err(Fault::UnknownLabels { key: excerpt(key) }),
        None => Ok(()),
    }
}
