//! The surface forms of triggers and non-triggers.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;

use event_corpus::{ByteSpan, is_unspaced};

use crate::passage::Passage;
use crate::surface::normalize_surface;

/// How often each type, by index, has something.
pub type TypeCounts = BTreeMap<usize, usize>;

/// Keys are normalized surface forms.
#[derive(Clone, Debug, Default)]
pub struct Lexicon {
    /// The triggers of examples and labels. Keywords and names have a count of 0.
    pub triggers: BTreeMap<String, TypeCounts>,
    /// The units of those triggers.
    pub trigger_units: HashMap<String, TypeCounts>,
    /// How often a word is unmarked in an example's passage.
    pub unmarked: HashMap<String, usize>,
    /// The generation of each labeled passage in which a word is no trigger, ascending.
    pub negatives: HashMap<String, Vec<usize>>,
}

impl Lexicon {
    /// Returns the spans of `passage` that are among [`Self::triggers`]. In a script without spaces
    /// they may start and end inside a unit, as a tokenizer's subwords are no words.
    pub fn find_triggers(&self, passage: &Passage) -> Vec<ByteSpan> {
        let mut atoms: Vec<ByteSpan> = Vec::new();
        for unit in &passage.units {
            let characters = passage.text[unit.range()].char_indices().skip(1);
            let cuts = characters
                .filter(|&(_, character)| is_unspaced(character) && character.is_alphabetic());
            let mut start = unit.start;
            for end in cuts.map(|(offset, _)| unit.start + offset).chain([unit.end]) {
                atoms.push((std::mem::replace(&mut start, end)..end).into());
            }
        }
        let mut spans = Vec::new();
        for (index, first) in atoms.iter().enumerate() {
            for last in &atoms[index..] {
                let surface = normalize_surface(&passage.text[first.start..last.end]);
                let next = self
                    .triggers
                    .range::<str, _>((Bound::Included(&*surface), Bound::Unbounded))
                    .next();
                match next {
                    Some((trigger, _)) if *trigger == surface => {
                        spans.push((first.start..last.end).into())
                    }
                    Some((trigger, _)) if trigger.starts_with(&surface) => {}
                    _ => break,
                }
            }
        }
        spans
    }
}
