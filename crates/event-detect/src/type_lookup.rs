//! Matches labels to type names, whatever their letter case and separators.

use std::collections::HashMap;

use event_corpus::bare_name;
use event_corpus::types::TypeSpec;

/// Type names by their [`bare_name`].
#[derive(Clone, Debug)]
pub struct TypeLookup(HashMap<String, Vec<String>>);

impl TypeLookup {
    pub fn new<'a>(types: impl Iterator<Item = &'a TypeSpec>) -> Self {
        let mut names = HashMap::<_, Vec<_>>::new();
        for spec in types {
            names.entry(bare_name(&spec.name)).or_default().push(spec.name.clone());
        }
        Self(names)
    }

    /// Returns the type that `label` spells. Between types with one key, the spelling must be exact.
    pub fn find_type(&self, label: &str) -> Option<&str> {
        match &self.0.get(&bare_name(label))?[..] {
            [name] => Some(name),
            names => names.iter().map(String::as_str).find(|name| *name == label),
        }
    }
}
