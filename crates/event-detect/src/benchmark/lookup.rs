//! The baseline without a model: a dictionary of the labeled triggers.

use std::collections::{BTreeMap, HashMap};

use event_corpus::{ByteSpan, Document, Event, words};

use crate::surface::normalize_surface;

/// The most words, or Han characters, in an entry.
const MAX_WORD_COUNT: usize = 8;

/// Each surface form's most frequent type, and that type's count.
pub struct Lookup(HashMap<String, (String, usize)>);

impl Lookup {
    /// Keeps the triggers that are labeled in at least a third of their occurrences.
    pub fn new(documents: &[Document]) -> Self {
        let mut counts = BTreeMap::<(String, &str), usize>::new();
        for Document { text, events, .. } in documents {
            for (name, trigger) in events
                .iter()
                .filter_map(|event| Some((event.class()?, event.span.slice(text).ok()?)))
            {
                *counts.entry((normalize_surface(trigger), name)).or_default() += 1;
            }
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&(_, count)| count);
        let mut lookup = Self(
            counts
                .into_iter()
                .map(|((surface, name), count)| (surface, (name.into(), count)))
                .collect(),
        );
        let mut occurrence_counts = HashMap::<String, usize>::new();
        for Document { text, .. } in documents {
            for event in lookup.find_events(text) {
                *occurrence_counts
                    .entry(normalize_surface(&text[event.span.range()]))
                    .or_default() += 1;
            }
        }
        lookup.0.retain(|surface, (_, count)| {
            3 * *count >= occurrence_counts.get(surface).copied().unwrap_or(0)
        });
        lookup
    }

    /// Returns the entries in `text`, from left to right and longest first.
    pub fn find_events(&self, text: &str) -> Vec<Event> {
        let (words, mut events) = (Vec::from_iter(words(text)), Vec::<Event>::new());
        for (index, first) in words.iter().enumerate() {
            if events.last().is_none_or(|event| event.span.end <= first.start) {
                events.extend(words[index..].iter().take(MAX_WORD_COUNT).rev().find_map(|last| {
                    let (name, _) = self.0.get(&normalize_surface(&text[first.start..last.end]))?;
                    Some(Event::new(name, ByteSpan::from(first.start..last.end)))
                }));
            }
        }
        events
    }
}
