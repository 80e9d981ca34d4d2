//! FrameNet's lexical units, without their frames.

use std::path::Path;

use event_corpus::files;

use super::xml::each_element;
use super::{Category, Lexicon, key};
use crate::{Error, MAX_FILE_BYTES, Result};

/// The words and the part of speech of a name such as `fall (on).v` or `board [chalk].n`.
fn unit(name: &str) -> Option<(String, Category)> {
    let (lemma, suffix) = name.rsplit_once('.')?;
    let outside = lemma.split(['(', ')', '[', ']']).step_by(2);
    let category = match suffix {
        "v" => Category::Verb,
        "n" => Category::Noun,
        "a" => Category::Adjective,
        "idio" => Category::Phrase,
        _ => Category::Other,
    };
    Some((key(outside), category)).filter(|(words, _)| !words.is_empty())
}

impl Lexicon {
    /// Adds FrameNet's lexical units, from `luIndex.xml`, or from a folder or a tar archive that
    /// holds it or the frame files.
    pub fn with_framenet(mut self, path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut found) = (path.as_ref(), false);
        // The index spares us the rest of a release, which is most of a gigabyte.
        let indexes = ["luIndex.xml", "luIndex.xml.gz"].map(|name| path.join(name));
        let start = indexes.iter().find(|index| index.is_file()).map_or(path, |index| index);
        let visit = |file: &str, text: &str| {
            each_element(file, text, |element| {
                if matches!(element.name(), "lu" | "lexUnit")
                    && let Some((words, category)) = unit(&element.required("name")?)
                {
                    let categories = self.units.entry(words).or_default();
                    categories.extend((!categories.contains(&category)).then_some(category));
                    found = true;
                }
                Ok(())
            })
        };
        files::each_text(start, MAX_FILE_BYTES, |name| name.ends_with(".xml"), visit)?;
        let reason = "no lexical unit is here; expected FrameNet's luIndex.xml or its frames";
        if found { Ok(self) } else { Err(Error::in_file(path)(reason)) }
    }
}
