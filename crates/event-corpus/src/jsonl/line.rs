//! Reads one line of the corpus format.

use serde_json::{Map, Value};

use super::record::Record;
use crate::error::excerpt;
use crate::{Argument, ByteSpan, CharSpan, Document, Event, Fault, Offsets};

/// A JSON object whose keys are matched in any letter case, and whose nulls count as absent.
#[derive(Clone, Copy)]
pub(crate) struct Object<'a>(pub &'a Map<String, Value>);

pub(crate) fn wrong(key: &'static str, expected: &'static str, found: &Value) -> Fault {
    Fault::Value { key, expected, found: excerpt(&found.to_string()) }
}

impl<'a> Object<'a> {
    pub fn get<T>(
        self,
        key: &'static str,
        expected: &'static str,
        convert: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, Fault> {
        let mut found = self
            .0
            .iter()
            .filter(|(name, value)| name.trim().eq_ignore_ascii_case(key) && !value.is_null());
        match (found.next(), found.next()) {
            (Some(_), Some(_)) => Err(Fault::Repeated { key }),
            (entry, _) => entry
                .map(|(_, value)| convert(value).ok_or_else(|| wrong(key, expected, value)))
                .transpose(),
        }
    }

    pub fn require<T>(
        self,
        key: &'static str,
        expected: &'static str,
        convert: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<T, Fault> {
        let given = self.0.iter().filter(|(_, value)| !value.is_null());
        let present = || given.take(12).map(|(key, _)| excerpt(key)).collect();
        self.get(key, expected, convert)?.ok_or_else(|| Fault::Missing { key, present: present() })
    }

    pub fn list<T>(
        self,
        key: &'static str,
        each: impl Fn(Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        let expected = "a list of objects";
        let items = self.get(key, expected, Value::as_array)?.into_iter().flatten();
        items
            .map(|item| each(Self(item.as_object().ok_or_else(|| wrong(key, expected, item))?)))
            .collect()
    }

    pub fn offsets(self, offsets: &Offsets) -> Result<ByteSpan, Fault> {
        let offset = |key| self.require(key, WHOLE, whole);
        offsets.to_bytes(CharSpan { start: offset("start")?, end: offset("end")? })
    }

    fn span(self, text: &str, offsets: &Offsets) -> Result<ByteSpan, Fault> {
        let span = self.offsets(offsets)?;
        let found = span.visible(text)?;
        match self.get("text", "a string", Value::as_str)? {
            Some(stated) if stated != found => {
                Err(Fault::TextMismatch { found: excerpt(found), stated: excerpt(stated) })
            }
            _ => Ok(span),
        }
    }
}

pub(crate) const NAME: &str = "a name that is not blank";

pub(crate) fn name(value: &Value) -> Option<String> {
    value.as_str().map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned)
}

pub(crate) const WHOLE: &str = "a whole number, 0 or more";

/// Data frames write whole numbers as 5.0 once a column has had a gap, and converters from CSV write
/// them as text.
pub(crate) fn whole(value: &Value) -> Option<usize> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as usize)
}

/// A string, or a number as text.
pub(crate) fn scalar(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
}

/// The message of `error`, without its position.
pub(crate) fn json_fault(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned()
}

/// Reads one line. A numeric `id` becomes text.
pub fn parse(line: &str) -> Result<Document, Fault> {
    let record = Record::parse(line).map_err(|error| match error.is_data() {
        true => Fault::Json { cause: format!("found {}", excerpt(line)), column: 1 },
        false => Fault::Json { cause: json_fault(&error), column: error.column() },
    })?;
    read_document(&record, "text")
}

/// Reads a record whose text is under `text_key`.
pub(crate) fn read_document(record: &Record, text_key: &str) -> Result<Document, Fault> {
    let own_keys = ["id", "lang", "events", "unannotated", text_key];
    own_keys.iter().try_for_each(|key| record.get(key).map(drop))?;
    let (object, text) = (record.as_object(), record.get_text(text_key)?);
    let offsets = Offsets::new(text);
    let events = object.list("events", |event| {
        let argument = |argument: Object| {
            Ok(Argument {
                role: argument.require("role", NAME, name)?,
                span: argument.span(text, &offsets)?,
            })
        };
        let trigger =
            Event::with_optional_type(event.get("type", NAME, name)?, event.span(text, &offsets)?);
        Ok(Event { arguments: event.list("arguments", argument)?, ..trigger })
    })?;
    Ok(Document {
        id: record.get_id("id")?,
        lang: object.get("lang", "a string", Value::as_str)?.map(str::to_owned),
        text: text.to_owned(),
        events,
        unannotated: object.list("unannotated", |region| region.offsets(&offsets))?,
        fields: record.collect_fields(&own_keys),
        error: None,
    })
}
