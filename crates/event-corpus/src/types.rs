//! Definitions of event types, and the file that holds them.
//!
//! ```json
//! {"types": [{"name": "Justice:Arrest-Jail", "description": "Someone is taken into custody.",
//!             "keywords": ["detain"], "roles": ["Person", "Agent", "Crime"],
//!             "examples": ["Police [arrested] two men.", {"text": "警方逮捕了他。", "start": 2, "end": 4}],
//!             "counter_examples": ["The drug [arrested] the infection."]}]}
//! ```
//!
//! Only `name` is required, and a type may be just its name. Keys match in any letter case and with
//! any separators; an unknown or repeated key is an error.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::error::excerpt;
use crate::jsonl::line::{NAME, Object, json_fault, name, wrong};
use crate::jsonl::unique_keys::UniqueKeys;
use crate::{ByteSpan, Error, Fault, OTHER, Offsets, Result, bare_name, files};

/// The largest types file that is read.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// The longest name, description, keyword or role.
pub const MAX_WORDING_BYTES: usize = 64 << 10;

const KEYS: [&str; 7] =
    ["name", "description", "keywords", "roles", "examples", "counter_examples", "threshold"];

const THRESHOLD_RANGE: &str = "a number from 0 to 1";

/// A text with one trigger marked. It parses from, and displays as, `Police [arrested] two men.`
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Example {
    /// Usually a sentence.
    pub text: String,
    /// The trigger's place in it.
    pub span: ByteSpan,
}

impl FromStr for Example {
    type Err = Fault;

    fn from_str(marked: &str) -> std::result::Result<Self, Fault> {
        let parts = [['[', ']'], ['［', '］'], ['【', '】']]
            .into_iter()
            .find(|&pair| marked.contains(pair))
            .filter(|&pair| marked.matches(pair).count() == 2)
            .and_then(|[open, close]| {
                let (before, rest) = marked.split_once(open)?;
                Some((before, rest.split_once(close)?))
            });
        let (before, (trigger, after)) =
            parts.ok_or_else(|| Fault::Brackets { found: excerpt(marked) })?;
        let start = before.len() + trigger.len() - trigger.trim_start().len();
        let span = ByteSpan::from(start..start + trigger.trim().len());
        let text = [before, trigger, after].concat();
        span.visible(&text).map_err(|_| Fault::Brackets { found: excerpt(marked) })?;
        Ok(Self { text, span })
    }
}

impl fmt::Display for Example {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ByteSpan { start, end } = self.span;
        let part = |range| self.text.get(range).unwrap_or_default();
        write!(f, "{}[{}]{}", part(0..start), part(start..end), part(end..self.text.len()))
    }
}

impl Serialize for Example {
    fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        let span = Offsets::new(&self.text).to_chars(self.span);
        let span = span.map_err(serde::ser::Error::custom)?;
        json!({"text": self.text, "start": span.start, "end": span.end}).serialize(to)
    }
}

/// All that a user says of one event type, in any language.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct TypeSpec {
    /// Such as `Justice:Arrest-Jail`.
    pub name: String,
    /// A sentence on what happens in such an event.
    pub description: Option<String>,
    /// Words or phrases that signal it.
    pub keywords: Vec<String>,
    /// The parts that its participants play.
    pub roles: Vec<String>,
    /// Triggers of this type.
    pub examples: Vec<Example>,
    /// Words that look like its triggers, and are not.
    pub counter_examples: Vec<Example>,
    /// The minimum score of this type's detections, from 0 to 1, in place of the detector's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f32>,
}

/// Equality is reflexive for every valid type, as [`check_names`] rejects a NaN `threshold`.
impl Eq for TypeSpec {}

fn check_threshold(threshold: f32) -> std::result::Result<f32, Fault> {
    match (0.0..=1.0).contains(&threshold) {
        true => Ok(threshold),
        false => Err(Fault::Value {
            key: "threshold",
            expected: THRESHOLD_RANGE,
            found: threshold.to_string(),
        }),
    }
}

impl TypeSpec {
    /// A type that is known by its name alone.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Adds examples, each with its trigger in brackets.
    pub fn with_examples(
        mut self,
        marked: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> std::result::Result<Self, Fault> {
        for text in marked {
            self.examples.push(text.as_ref().parse()?);
        }
        Ok(self)
    }

    /// Sets [`Self::threshold`], which must be from 0 to 1.
    pub fn with_threshold(self, threshold: f32) -> std::result::Result<Self, Fault> {
        Ok(Self { threshold: Some(check_threshold(threshold)?), ..self })
    }

    fn from_json(value: &Value) -> std::result::Result<Self, Fault> {
        if let Some(name) = name(value) {
            return Ok(Self::new(name));
        }
        let mut known = Map::new();
        let given = value.as_object().ok_or_else(|| wrong("types", "a list of types", value))?;
        for (written, value) in given {
            let key = KEYS.into_iter().find(|key| bare_name(key) == bare_name(written));
            let key = key.ok_or_else(|| Fault::Unknown { key: excerpt(written), known: &KEYS })?;
            if known.insert(key.to_owned(), value.clone()).is_some() {
                return Err(Fault::Repeated { key });
            }
        }
        let object = Object(&known);
        // A list of one may be written without its brackets.
        let items = |key: &str| match known.get(key) {
            None | Some(Value::Null) => &[],
            Some(Value::Array(items)) => &items[..],
            Some(only) => std::slice::from_ref(only),
        };
        let names = |key: &'static str| -> std::result::Result<_, Fault> {
            let one = |item| name(item).ok_or_else(|| wrong(key, "a list of words", item));
            items(key).iter().map(one).collect()
        };
        let examples = |key: &'static str| -> std::result::Result<_, Fault> {
            items(key).iter().map(|item| example(key, item)).collect()
        };
        let description = object.get("description", "a string", Value::as_str)?.map(str::trim);
        Ok(Self {
            name: object.require("name", NAME, name)?,
            description: description.filter(|text| !text.is_empty()).map(str::to_owned),
            keywords: names("keywords")?,
            roles: names("roles")?,
            examples: examples("examples")?,
            counter_examples: examples("counter_examples")?,
            threshold: object.get("threshold", THRESHOLD_RANGE, |value| {
                let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
                check_threshold(number as f32).ok()
            })?,
        })
    }
}

fn example(key: &'static str, item: &Value) -> std::result::Result<Example, Fault> {
    match item {
        Value::String(marked) => marked.parse(),
        Value::Object(map) => {
            let text = Object(map).require("text", "a string", Value::as_str)?;
            let span = Object(map).offsets(&Offsets::new(text))?;
            span.visible(text).map(|_| Example { text: text.to_owned(), span })
        }
        _ => Err(wrong(key, "a list of sentences, or of objects with offsets", item)),
    }
}

impl TryFrom<Value> for TypeSpec {
    type Error = String;

    fn try_from(value: Value) -> std::result::Result<Self, String> {
        Self::from_json(&value).map_err(|fault| match value["name"].as_str() {
            Some(name) => format!("in type {:?}, {fault}", excerpt(name)),
            None => fault.to_string(),
        })
    }
}

/// Checks that no name is blank, reserved or used twice, that no wording is too long, and that each
/// threshold is in range.
pub fn check_names<'a>(
    types: impl IntoIterator<Item = &'a TypeSpec>,
) -> std::result::Result<(), Fault> {
    let mut seen = BTreeSet::new();
    for TypeSpec { name, description, keywords, roles, threshold, .. } in types {
        threshold.map(check_threshold).transpose()?;
        let mut wording = [name].into_iter().chain(description).chain(keywords).chain(roles);
        let problem = if wording.any(|text| text.len() > MAX_WORDING_BYTES) {
            "is over the limit of 64 KiB, or its description, a keyword or a role is"
        } else if !name.contains(char::is_alphanumeric) {
            "has no letter or digit"
        } else if name.eq_ignore_ascii_case(OTHER) {
            "is reserved for triggers of no type"
        } else if !seen.insert(name) {
            "is used twice"
        } else {
            continue;
        };
        return Err(Fault::TypeName { name: excerpt(name), problem });
    }
    Ok(())
}

/// Checks that `text` is JSON. If not, the error shows the place, as the cause is often a comment or a
/// curly quote.
pub fn check_syntax(file: &str, text: &str) -> Result<()> {
    let Err(error) = serde_json::from_str::<IgnoredAny>(text) else { return Ok(()) };
    let line = error.line().max(1);
    let found = text.split('\n').nth(line - 1).unwrap_or_default();
    let found = &found[found.floor_char_boundary(error.column().saturating_sub(20))..];
    let cause = match text.trim() {
        "" => "the file is empty".to_owned(),
        _ if error.is_eof() => "the JSON does not end; the file may be cut off".to_owned(),
        _ => format!(
            "this is not JSON, which has no comments or trailing commas: {} in {:?}",
            json_fault(&error),
            excerpt(found.trim())
        ),
    };
    Err(Error::Line { file: file.to_owned(), line, fault: Fault::Types { cause } })
}

/// Reads the text of a types file, which errors call `file`. A bare list of types is accepted too.
pub fn parse(file: &str, text: &str) -> Result<Vec<TypeSpec>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object with a list of `types`")]
    struct Types {
        #[serde(alias = "Types", alias = "TYPES")]
        types: Vec<TypeSpec>,
    }
    let text = text.trim_start_matches('\u{FEFF}');
    check_syntax(file, text)?;
    let locate = |error: serde_json::Error| Error::Line {
        file: file.to_owned(),
        line: error.line().max(1),
        fault: Fault::Types { cause: json_fault(&error) },
    };
    serde_json::from_str::<UniqueKeys>(text).map_err(locate)?;
    let types = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(text),
        false => serde_json::from_str(text).map(|Types { types }| types),
    };
    let types: Vec<TypeSpec> = types.map_err(locate)?;
    let checked = match types.is_empty() {
        true => Err(Fault::Types { cause: "the list of types is empty".to_owned() }),
        false => check_names(&types),
    };
    checked.map(|()| types).map_err(|fault| Error::File { file: file.to_owned(), fault })
}

/// Reads a types file, in UTF-8 or UTF-16 and gzipped or not.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<TypeSpec>> {
    parse(&path.as_ref().display().to_string(), &files::read(&path, MAX_FILE_BYTES)?)
}
