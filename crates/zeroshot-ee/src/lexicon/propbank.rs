//! PropBank's frame files.

use std::path::Path;

use event_corpus::files;

use super::xml::{Element, each_element};
use super::{Alias, Category, Lexicon, Role, Roleset, key};
use crate::{Error, MAX_FILE_BYTES, Result};

/// PropBank's `take_over.12` as AMR writes it: `take-over-12`.
pub(crate) fn concept(id: &str) -> String {
    id.replace(['_', '.'], "-")
}

fn add(rolesets: &mut Vec<Roleset>, element: &Element) -> std::result::Result<(), String> {
    let optional = |key| element.optional(key).unwrap_or_default();
    if element.name() == "roleset" {
        let id = concept(&element.required("id")?);
        rolesets.push(Roleset { id, name: optional("name"), ..Roleset::default() });
    }
    let Some(roleset) = rolesets.last_mut() else { return Ok(()) };
    match element.name() {
        "alias" => {
            let category = match &*optional("pos") {
                "v" => Category::Verb,
                "n" => Category::Noun,
                "j" => Category::Adjective,
                "l" | "m" => Category::Phrase,
                _ => Category::Other,
            };
            let alias = Alias { words: key([&*element.text()]), category };
            // A sign such as `>` is no trigger.
            if alias.words.contains(char::is_alphanumeric) && !roleset.aliases.contains(&alias) {
                roleset.aliases.push(alias);
            }
        }
        "argalias" => {
            let label = format!("ARG{}", element.required("arg")?);
            roleset.participants.push((key([&*element.text()]), label));
        }
        "role" => {
            let (number, function) = (element.required("n")?, optional("f").to_uppercase());
            let label = match &*number {
                "m" | "M" => format!("ARGM-{function}"),
                _ => format!("ARG{number}"),
            };
            roleset.roles.push(Role { label, function, description: optional("descr") });
        }
        "usage" => roleset.in_amr |= optional("resource") == "AMR" && optional("inuse") == "+",
        "example" => roleset.examples += 1,
        _ => {}
    }
    Ok(())
}

impl Lexicon {
    /// Reads PropBank's frame files: one of them, or a folder or a tar archive with any number.
    pub fn from_propbank(path: impl AsRef<Path>) -> Result<Self> {
        let mut all = Vec::new();
        // The file of AMR's and UMR's own rolesets has no words in it.
        let wanted = |name: &str| name.ends_with(".xml") && !name.starts_with("amr-umr");
        files::each_text::<Error>(path.as_ref(), MAX_FILE_BYTES, wanted, |file, text| {
            let mut rolesets = Vec::new();
            each_element(file, text, |element| add(&mut rolesets, element))?;
            all.extend(rolesets);
            Ok(())
        })?;
        if all.is_empty() {
            return Err(Error::in_file(path)("no <roleset> is here; expected PropBank's frames"));
        }
        // Before version 3, a frame file had no aliases, and described a verb.
        for roleset in all.iter_mut().filter(|roleset| roleset.aliases.is_empty()) {
            let lemma = roleset.id.rsplit_once('-').map_or(&*roleset.id, |(lemma, _)| lemma);
            roleset.aliases.push(Alias { words: key([lemma]), category: Category::Verb });
        }
        Ok(Self::new(all))
    }
}
