//! Which words evoke an event: PropBank's rolesets and FrameNet's lexical units.
//!
//! ```
//! use zeroshot_ee::lexicon::Lexicon;
//!
//! let lexicon = Lexicon::shipped()?;
//! let found = lexicon.matches(&["she", "take", "over"]);
//! let phrase = found.iter().find(|found| found.words == (1..3)).unwrap();
//! assert!(phrase.evoked.rolesets.iter().any(|(roleset, _)| roleset.id == "take-over-12"));
//! # Ok::<(), zeroshot_ee::Error>(())
//! ```

mod framenet;
mod inventory;
mod propbank;
mod xml;

use std::collections::HashMap;
use std::ops::Range;

pub(crate) use propbank::concept;
use serde::{Deserialize, Serialize};

/// The most words in a phrase that is looked up.
pub const MAX_PHRASE_WORDS: usize = 6;

/// The part of speech of a lexicon's entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    /// A verb, perhaps with a particle: `take over`.
    Verb,
    /// A noun: `takeover`.
    Noun,
    /// An adjective.
    Adjective,
    /// A light verb with its noun, or an idiom: `make decision`.
    Phrase,
    /// Anything else, such as an adverb or a preposition.
    Other,
}

/// A lemma or a run of lemmas that evokes a roleset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alias {
    /// In lower case, with spaces between words.
    pub words: String,
    /// Its part of speech.
    pub category: Category,
}

/// A numbered argument of a roleset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Role {
    /// Such as `ARG0`.
    pub label: String,
    /// PropBank's function tag, such as `PAG` (agent), `PPT` (patient) or `GOL` (goal).
    pub function: String,
    /// Such as `attacker`.
    pub description: String,
}

/// One sense of a predicate. It holds nothing of PropBank's links to FrameNet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Roleset {
    /// As AMR writes it: `take-over-12` for PropBank's `take_over.12`.
    pub id: String,
    /// A short gloss.
    pub name: String,
    /// The words that evoke it.
    pub aliases: Vec<Alias>,
    /// Its numbered arguments.
    pub roles: Vec<Role>,
    /// Nouns that name one of its arguments, with that argument's label: `painter` and `ARG0`.
    pub participants: Vec<(String, String)>,
    /// Whether AMR's annotators use it.
    pub in_amr: bool,
    /// How many examples its frame file has, which is more for a common sense.
    pub examples: usize,
}

impl Roleset {
    /// The argument with a label such as `ARG0`.
    pub fn role(&self, label: &str) -> Option<&Role> {
        self.roles.iter().find(|role| role.label == label)
    }
}

/// What a run of lemmas evokes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evoked<'a> {
    /// The rolesets that it is an alias of, each with the alias's part of speech.
    pub rolesets: Vec<(&'a Roleset, Category)>,
    /// The parts of speech in which it is one of FrameNet's lexical units. Their frames are not kept.
    pub lexical_units: &'a [Category],
}

impl Evoked<'_> {
    /// Whether it evokes nothing.
    pub fn is_empty(&self) -> bool {
        self.rolesets.is_empty() && self.lexical_units.is_empty()
    }

    /// Whether it evokes anything as this part of speech.
    pub fn has(&self, category: Category) -> bool {
        self.lexical_units.contains(&category) || self.rolesets.iter().any(|(_, c)| *c == category)
    }
}

/// A run of lemmas that evokes something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match<'a> {
    /// Its place among the lemmas.
    pub words: Range<usize>,
    /// What it evokes.
    pub evoked: Evoked<'a>,
}

/// Rolesets and lexical units, by their lemmas. The default is empty; see [`Self::shipped`],
/// [`Self::from_propbank`] and [`Self::with_framenet`].
#[derive(Clone, Debug, Default)]
pub struct Lexicon {
    /// Sorted by id.
    rolesets: Vec<Roleset>,
    aliases: HashMap<String, Vec<(usize, Category)>>,
    participants: HashMap<String, (usize, usize)>,
    units: HashMap<String, Vec<Category>>,
}

/// `words` in lower case, with one space for each run of spaces, hyphens and underscores.
fn key<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let parts = words.into_iter().flat_map(|word| word.split([' ', '-', '_']));
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ").to_lowercase()
}

impl Lexicon {
    fn new(mut rolesets: Vec<Roleset>) -> Self {
        rolesets.sort_by(|a, b| a.id.cmp(&b.id));
        rolesets.dedup_by(|a, b| a.id == b.id);
        let mut lexicon = Self::default();
        for (place, roleset) in rolesets.iter().enumerate() {
            for Alias { words, category } in &roleset.aliases {
                lexicon.aliases.entry(words.clone()).or_default().push((place, *category));
            }
            for (index, (noun, _)) in roleset.participants.iter().enumerate() {
                lexicon.participants.entry(noun.clone()).or_insert((place, index));
            }
        }
        Self { rolesets, ..lexicon }
    }

    /// All its rolesets, sorted by id.
    pub fn rolesets(&self) -> &[Roleset] {
        &self.rolesets
    }

    /// The roleset `take-over-12`, which may also be written `take_over.12`.
    pub fn roleset(&self, id: &str) -> Option<&Roleset> {
        let id = concept(id);
        let place = self.rolesets.binary_search_by(|roleset| roleset.id.cmp(&id));
        place.ok().map(|place| &self.rolesets[place])
    }

    /// The roleset and the argument that `noun` names: `painter` is the `ARG0` of `paint-02`.
    pub fn participant(&self, noun: &str) -> Option<(&Roleset, &str)> {
        let &(place, index) = self.participants.get(&key([noun]))?;
        Some((&self.rolesets[place], &self.rolesets[place].participants[index].1))
    }

    /// What exactly these lemmas evoke, in any letter case. A hyphen counts as a space.
    pub fn lookup(&self, lemmas: &[impl AsRef<str>]) -> Evoked<'_> {
        let key = key(lemmas.iter().map(AsRef::as_ref));
        let aliases = self.aliases.get(&key).into_iter().flatten();
        Evoked {
            rolesets: aliases.map(|&(place, category)| (&self.rolesets[place], category)).collect(),
            lexical_units: self.units.get(&key).map_or(&[], Vec::as_slice),
        }
    }

    /// Every run of `lemmas` that evokes something, by start and then by length. Phrases are listed
    /// without articles, so "make a decision" is found as `make decision`.
    pub fn matches(&self, lemmas: &[impl AsRef<str>]) -> Vec<Match<'_>> {
        let lemmas: Vec<&str> = lemmas.iter().map(AsRef::as_ref).collect();
        let filler = |lemma: &str| matches!(lemma, "a" | "an" | "the" | "-");
        let runs = (0..lemmas.len()).flat_map(|start| {
            (start + 1..=lemmas.len()).take(MAX_PHRASE_WORDS).map(move |end| start..end)
        });
        let found = runs.filter_map(|words| {
            let run = &lemmas[words.clone()];
            if filler(run[0]) || filler(run[run.len() - 1]) {
                return None;
            }
            let mut evoked = self.lookup(run);
            if evoked.is_empty() && run.iter().any(|lemma| filler(lemma)) {
                let bare: Vec<_> = run.iter().filter(|lemma| !filler(lemma)).collect();
                evoked = self.lookup(&bare);
            }
            (!evoked.is_empty()).then_some(Match { words, evoked })
        });
        found.collect()
    }
}
