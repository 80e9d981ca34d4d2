//! Types with their roles, from a published ontology or from a corpus.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use event_corpus::types::{self, TypeSpec};
use event_corpus::{Document, files};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(expecting = "a type with its `arguments` or `roles`")]
struct Entry {
    #[serde(alias = "arguments")]
    roles: Roles,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of roles, or an object with a key for each")]
enum Roles {
    List(Vec<String>),
    Keys(BTreeMap<String, IgnoredAny>),
}

/// Reads GENEVA's `event_ontology.json`, WikiEvents' `event_role_KAIROS.json` or a types file,
/// gzipped or not.
///
/// Of the first two it takes only the names of types and roles: GENEVA's descriptions are FrameNet's
/// definitions of its own labels.
pub fn read_ontology(path: impl AsRef<Path>) -> Result<Vec<TypeSpec>> {
    let (path, text) = (path.as_ref(), files::read(&path, types::MAX_FILE_BYTES)?);
    types::check_syntax(&path.display().to_string(), &text)?;
    let keys = serde_json::from_str::<BTreeMap<String, IgnoredAny>>(&text).unwrap_or_default();
    if keys.is_empty() || keys.keys().any(|key| key.eq_ignore_ascii_case("types")) {
        return Ok(types::parse(&path.display().to_string(), &text)?);
    }
    let entries: BTreeMap<String, Entry> =
        serde_json::from_str(&text).map_err(Error::in_file(path))?;
    let spec = |(name, entry): (String, Entry)| {
        let roles = match entry.roles {
            Roles::List(roles) => roles,
            Roles::Keys(roles) => roles.into_keys().collect(),
        };
        TypeSpec { roles, ..TypeSpec::new(name) }
    };
    let types: Vec<TypeSpec> = entries.into_iter().map(spec).collect();
    types::check_names(&types).map_err(Error::in_file(path))?;
    Ok(types)
}

/// The types that label `documents`, each with the roles that its arguments have there.
pub fn types_of(documents: &[Document]) -> Vec<TypeSpec> {
    let mut roles: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for event in documents.iter().flat_map(|document| &document.events) {
        if let Some(kind) = event.class() {
            roles.entry(kind).or_default().extend(event.arguments.iter().map(|it| it.role.clone()));
        }
    }
    let spec = |(name, roles)| TypeSpec {
        roles: Vec::from_iter::<BTreeSet<_>>(roles),
        ..TypeSpec::new(name)
    };
    roles.into_iter().map(spec).collect()
}
