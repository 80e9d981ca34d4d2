//! The fields of a record that no reader interprets.

use serde::Serialize;
use serde_json::Value;

use crate::Fault;
use crate::jsonl::record::matches_key;

/// Named JSON values in their source's order. Each is kept as JSON text, so a number keeps every
/// digit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    /// Returns the JSON text of the first field called `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(key, _)| *key == name).map(|(_, json)| json)
    }

    /// Returns each name with its JSON text.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, json)| (name.as_str(), json.as_str()))
    }

    /// Returns whether there is no field.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Appends a field. It is a fault if `value` has no JSON form.
    pub fn push(&mut self, name: impl Into<String>, value: &impl Serialize) -> Result<(), Fault> {
        let name = name.into();
        match serde_json::to_string(value) {
            Ok(json) => self.0.push((name, json)),
            Err(error) => {
                return Err(Fault::Field { name, problem: format!("is not JSON: {error}") });
            }
        }
        Ok(())
    }

    /// Returns the fields as one JSON object on one line.
    pub fn to_json(&self) -> String {
        let mut object = String::from("{");
        for (index, (name, json)) in self.iter().enumerate() {
            object.extend([
                if index == 0 { "" } else { "," },
                &Value::from(name).to_string(),
                ":",
                json,
            ]);
        }
        object + "}"
    }

    pub(crate) fn push_string(&mut self, name: impl Into<String>, value: &str) {
        self.0.push((name.into(), Value::from(value).to_string()));
    }

    /// Appends a field whose value is the valid JSON text `json`, without its indentation.
    pub(crate) fn push_json(&mut self, name: impl Into<String>, json: &str) {
        let (mut in_string, mut is_escaped) = (false, false);
        let compact = json.chars().filter(|&character| {
            in_string ^= character == '"' && !is_escaped;
            is_escaped = character == '\\' && !is_escaped;
            in_string || !character.is_ascii_whitespace()
        });
        self.0.push((name.into(), compact.collect()));
    }

    /// Appends `other`. A name among `reserved_keys` gets the prefix `input_` until it is unique.
    pub(crate) fn extend_avoiding(&mut self, other: &Self, reserved_keys: &[&str]) {
        for (name, json) in other.iter() {
            let mut name = name.to_owned();
            if reserved_keys.iter().any(|key| matches_key(&name, key)) {
                name.insert_str(0, "input_");
                while other.get(&name).or(self.get(&name)).is_some() {
                    name.insert_str(0, "input_");
                }
            }
            self.0.push((name, json.to_owned()));
        }
    }
}
