//! Sampling episodes from items with any labels.

use std::collections::{BTreeMap, BTreeSet};

use event_corpus::bare_name;
use rand::Rng;
use rand::seq::{SliceRandom, index};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The size of an episode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The number of classes, without the non-events.
    pub ways: usize,
    /// Support items for each class.
    pub shots: usize,
    /// Queries for each class.
    pub queries: usize,
}

impl Default for Shape {
    /// 5+1-way, 5-shot, with 5 queries.
    fn default() -> Self {
        Self { ways: 5, shots: 5, queries: 5 }
    }
}

impl Shape {
    /// The number of classes, with the non-events.
    pub fn classes(self) -> usize {
        self.ways + 1
    }

    /// The distinct items that a class needs.
    pub fn per_class(self) -> usize {
        self.shots + self.queries
    }

    /// Checks that each number is from 1 to 1,000.
    pub fn validate(self) -> Result<()> {
        let limit = 1000;
        let fields = [("ways", self.ways), ("shots", self.shots), ("queries", self.queries)];
        match fields.into_iter().find(|(_, value)| !(1..=limit).contains(value)) {
            Some((name, value)) => Err(Error::InvalidShape { name, value, limit }),
            None => Ok(()),
        }
    }
}

/// An item in an episode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Example {
    /// Its index among the pool's items.
    pub item: usize,
    /// 0 for a non-event, or 1 plus its class's place in [`Episode::classes`].
    pub label: usize,
}

/// One few-shot task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Episode {
    /// Indices into [`Pool::classes`].
    pub classes: Vec<usize>,
    /// In the order of the labels.
    pub support: Vec<Example>,
    /// Shuffled, so that a query's place says nothing about its label.
    pub queries: Vec<Example>,
}

/// A label and the items that have it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Class {
    /// The label.
    pub name: String,
    /// Ascending.
    pub items: Vec<usize>,
}

/// Items grouped by label, checked to be enough for episodes of one shape.
#[derive(Clone, Debug)]
pub struct Pool {
    shape: Shape,
    classes: Vec<Class>,
    dropped: Vec<Class>,
    non_events: Vec<usize>,
    /// The classes of each item that is in several.
    shared: BTreeMap<usize, Vec<usize>>,
}

/// How often the classes are drawn again when shared items leave one of them short.
pub(crate) const ATTEMPTS: usize = 1000;

/// Checks that none of `held_out` is one of `training_types`, in any spelling.
pub(crate) fn check_disjoint<'a, 'b>(
    training_types: impl IntoIterator<Item = &'a str>,
    held_out: impl IntoIterator<Item = &'b str>,
) -> Result<()> {
    let training_types: BTreeSet<String> = training_types.into_iter().map(bare_name).collect();
    let shared = held_out.into_iter().filter(|name| training_types.contains(&bare_name(name)));
    let types: Vec<String> = shared.map(str::to_owned).collect();
    if types.is_empty() { Ok(()) } else { Err(Error::SharedTypes { types }) }
}

impl Pool {
    /// Takes the labels of each item. An item without labels is a non-event.
    pub fn new<'a, L: IntoIterator<Item = &'a str>>(
        labels: impl IntoIterator<Item = L>,
        shape: Shape,
    ) -> Result<Self> {
        shape.validate()?;
        let (mut by_name, mut non_events) = (BTreeMap::<&str, Vec<usize>>::new(), Vec::new());
        for (item, labels) in labels.into_iter().enumerate() {
            let labels: BTreeSet<&str> = labels.into_iter().collect();
            if labels.is_empty() {
                non_events.push(item);
            }
            labels.into_iter().for_each(|label| by_name.entry(label).or_default().push(item));
        }
        let needed = shape.per_class();
        let all = by_name.into_iter().map(|(name, items)| Class { name: name.to_owned(), items });
        let (classes, mut dropped): (Vec<_>, Vec<_>) =
            all.partition(|class| class.items.len() >= needed);
        dropped.sort_by_key(|class| std::cmp::Reverse(class.items.len()));
        if classes.len() < shape.ways {
            let short =
                dropped.into_iter().take(20).map(|class| (class.name, class.items.len())).collect();
            return Err(Error::TooFewClasses {
                ways: shape.ways,
                needed,
                found: classes.len(),
                short,
            });
        }
        if non_events.len() < needed {
            return Err(Error::TooFewNonEvents { needed, found: non_events.len() });
        }
        let mut shared = BTreeMap::<usize, Vec<usize>>::new();
        for (index, class) in classes.iter().enumerate() {
            class.items.iter().for_each(|&item| shared.entry(item).or_default().push(index));
        }
        shared.retain(|_, classes| classes.len() > 1);
        Ok(Self { shape, classes, dropped, non_events, shared })
    }

    /// The shape of its episodes.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The classes that episodes are drawn from, by name.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// The classes with fewer items than [`Shape::per_class`], largest first.
    pub fn dropped(&self) -> &[Class] {
        &self.dropped
    }

    /// The items without a label, ascending.
    pub fn non_events(&self) -> &[usize] {
        &self.non_events
    }

    /// Checks that none of `held_out` is one of this pool's classes.
    pub fn check_disjoint<'a>(&self, held_out: impl IntoIterator<Item = &'a str>) -> Result<()> {
        check_disjoint(self.classes.iter().map(|class| class.name.as_str()), held_out)
    }

    /// Draws an episode. An item with two of the episode's classes has no one right answer, and is
    /// not used in it.
    pub fn sample(&self, rng: &mut impl Rng) -> Result<Episode> {
        let entangled = Error::Entangled { ways: self.shape.ways, needed: self.shape.per_class() };
        (0..ATTEMPTS).find_map(|_| self.try_sample(rng)).ok_or(entangled)
    }

    fn try_sample(&self, rng: &mut impl Rng) -> Option<Episode> {
        let classes = index::sample(rng, self.classes.len(), self.shape.ways).into_vec();
        let (mut support, mut queries) = (Vec::new(), Vec::new());
        let groups = std::iter::once(&self.non_events)
            .chain(classes.iter().map(|&class| &self.classes[class].items));
        for (label, items) in groups.enumerate() {
            let unambiguous = |item: &usize| {
                self.shared.get(item).is_none_or(|own| {
                    own.iter().filter(|class| classes.contains(class)).count() == 1
                })
            };
            let mut draw = |count: usize| {
                let drawn =
                    index::sample(rng, items.len(), count).into_iter().map(|index| items[index]);
                let usable: Vec<usize> =
                    drawn.filter(unambiguous).take(self.shape.per_class()).collect();
                (usable.len() == self.shape.per_class()).then_some(usable)
            };
            let drawn = draw(self.shape.per_class()).or_else(|| draw(items.len()))?;
            let mut examples = drawn.into_iter().map(|item| Example { item, label });
            support.extend(examples.by_ref().take(self.shape.shots));
            queries.extend(examples);
        }
        queries.shuffle(rng);
        Some(Episode { classes, support, queries })
    }
}
