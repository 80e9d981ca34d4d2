//! A JSON object that keeps the source text of each value.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::line::{Object, json_fault, scalar};
use crate::error::excerpt;
use crate::{Fault, Fields};

/// One record. Its keys match in any letter case, and a null counts as absent.
pub(crate) struct Record<'a> {
    entries: Vec<(String, &'a RawValue)>,
    /// Lacks the entries that `Value` cannot hold, such as `1e999`. Those can still be copied.
    values: Map<String, Value>,
}

struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// Returns whether the key `written` spells `key`, apart from letter case and outer spaces.
pub(crate) fn matches_key(written: &str, key: &str) -> bool {
    let (written, key) = (written.trim(), key.trim());
    written.chars().flat_map(char::to_lowercase).eq(key.chars().flat_map(char::to_lowercase))
}

impl<'a> Record<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        // The parser of `Value` describes syntax errors better, and reports the nesting limit.
        let describe = |error| serde_json::from_str::<Value>(json).err().unwrap_or(error);
        let Entries(entries) = serde_json::from_str(json).map_err(describe)?;
        let parse = |(key, raw): &(String, &RawValue)| {
            Some((key.clone(), serde_json::from_str(raw.get()).ok()?))
        };
        Ok(Self { values: entries.iter().filter_map(parse).collect(), entries })
    }

    pub fn as_object(&self) -> Object<'_> {
        Object(&self.values)
    }

    /// Returns whether `key` is present, even with a null.
    pub fn contains_key(&self, key: &str) -> bool {
        self.entries.iter().any(|(written, _)| matches_key(written, key))
    }

    /// Returns the entry of `key`. It is a fault if there are two, or its value cannot be parsed.
    fn find_entry(&self, key: &str) -> Result<Option<(&Value, &'a RawValue)>, Fault> {
        let is_match = |(written, raw): &&(String, &RawValue)| {
            matches_key(written, key) && raw.get() != "null"
        };
        let mut matches = self.entries.iter().filter(is_match);
        let Some((written, raw)) = matches.next() else { return Ok(None) };
        let problem = match (matches.next(), self.values.get(written)) {
            (None, Some(value)) => return Ok(Some((value, raw))),
            (Some(_), _) => "is given twice".to_owned(),
            (None, None) => {
                let error = serde_json::from_str::<Value>(raw.get()).err();
                format!("cannot be parsed: {}", error.as_ref().map(json_fault).unwrap_or_default())
            }
        };
        Err(Fault::Field { name: excerpt(key), problem })
    }

    /// Returns the value of `key`.
    pub fn get(&self, key: &str) -> Result<Option<&Value>, Fault> {
        Ok(self.find_entry(key)?.map(|(value, _)| value))
    }

    /// Checks that every value was parsed, for a format that copies none.
    pub fn check_values(&self) -> Result<(), Fault> {
        let unparsed = self.entries.iter().filter(|(key, _)| !self.values.contains_key(key));
        unparsed.into_iter().try_for_each(|(key, _)| self.get(key).map(drop))
    }

    /// Returns the object under `key` as a record.
    pub fn get_record(&self, key: &str) -> Result<Option<Record<'a>>, Fault> {
        Ok(self.find_entry(key)?.and_then(|(_, raw)| Self::parse(raw.get()).ok()))
    }

    /// Returns the string under `key`, which holds the record's text.
    pub fn get_text(&self, key: &str) -> Result<&str, Fault> {
        let problem = match self.get(key)? {
            Some(Value::String(text)) => return Ok(text),
            Some(other) => format!("must be a string, found {}", excerpt(&other.to_string())),
            None if self.contains_key(key) => "must be a string, found null".to_owned(),
            None => {
                let present = self.entries.iter().take(12).map(|(key, _)| excerpt(key)).collect();
                return Err(Fault::NoTextField { name: excerpt(key), present, noun: "keys" });
            }
        };
        Err(Fault::Field { name: excerpt(key), problem })
    }

    /// Returns the string under `key`, or every digit of the number there.
    pub fn get_id(&self, key: &'static str) -> Result<Option<String>, Fault> {
        match self.find_entry(key)? {
            Some((Value::Number(_), raw)) => Ok(Some(raw.get().to_owned())),
            _ => self.as_object().get(key, "a string or a number", scalar),
        }
    }

    /// Returns the fields other than `excluded_keys`.
    pub fn collect_fields(&self, excluded_keys: &[&str]) -> Fields {
        let mut fields = Fields::default();
        for (written, raw) in &self.entries {
            if !excluded_keys.iter().any(|key| matches_key(written, key)) {
                fields.push_json(written, raw.get());
            }
        }
        fields
    }
}
