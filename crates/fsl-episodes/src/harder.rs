//! Episodes that withhold what makes ordinary ones easy.

use std::collections::{HashMap, HashSet};

use event_corpus::{Corpus, bare_name};
use rand::seq::{SliceRandom, index};
use rand::{Rng, RngExt};

use crate::pool::ATTEMPTS;
use crate::{Candidates, Episode, EpisodeList, Error, Example, Mention, Result, Shape};

impl EpisodeList {
    /// Draws episodes with the usual number of queries, but not shared evenly: every way of dividing
    /// them among the classes is as likely. What a small type cannot fill goes to the non-events.
    pub fn skewed(candidates: &Candidates, count: usize, rng: &mut impl Rng) -> Result<Self> {
        Sampler { skewed: true, ..Sampler::new(candidates) }.list(count, rng)
    }

    /// Draws episodes in which no query is spelt like any word of the support, letter case aside.
    /// `candidates` are those of `corpus`.
    pub fn new_words(
        candidates: &Candidates,
        corpus: &Corpus,
        count: usize,
        rng: &mut impl Rng,
    ) -> Result<Self> {
        let keys = spellings(corpus, &candidates.mentions)?;
        Sampler { keys, ..Sampler::new(candidates) }.list(count, rng)
    }

    /// Draws episodes with support from one corpus and queries from another, over the types that both
    /// have. The list is over a corpus of the first one's `documents`, followed by the second's.
    pub fn across(
        (support, documents): (&Candidates, usize),
        queries: &Candidates,
        count: usize,
        rng: &mut impl Rng,
    ) -> Result<Self> {
        let Sampler { shape, mut mentions, .. } = Sampler::new(support);
        let shifted = |items: &[usize]| items.iter().map(|item| item + mentions.len()).collect();
        let theirs: HashMap<String, &[usize]> = (queries.pool.classes().iter())
            .chain(queries.pool.dropped())
            .filter(|class| class.items.len() >= shape.queries)
            .map(|class| (bare_name(&class.name), &class.items[..]))
            .collect();
        let non_events = [support.pool.non_events().to_vec(), shifted(queries.pool.non_events())];
        let (mut types, mut groups) = (Vec::new(), vec![non_events]);
        for class in support.pool.classes() {
            if let Some(items) = theirs.get(&bare_name(&class.name)) {
                types.push(class.name.clone());
                groups.push([class.items.clone(), shifted(items)]);
            }
        }
        if types.len() < shape.ways {
            return Err(Error::TooFewShared { ways: shape.ways, found: types });
        }
        let moved = |it: &Mention| Mention { document: it.document + documents, ..*it };
        mentions.extend(queries.mentions.iter().map(moved));
        let keys = (0..mentions.len()).collect();
        Sampler { shape, types, mentions, groups, keys, skewed: false }.list(count, rng)
    }

    /// A number for each of its mentions, equal where they are spelt alike but for letter case.
    /// `corpus` is the one that it was drawn from.
    pub fn spellings(&self, corpus: &Corpus) -> Result<Vec<usize>> {
        spellings(corpus, self.mentions())
    }
}

fn spellings(corpus: &Corpus, mentions: &[Mention]) -> Result<Vec<usize>> {
    let mut numbers = HashMap::new();
    let number = |mention: &Mention| {
        let next = numbers.len();
        Ok(*numbers.entry(mention.text(corpus)?.to_lowercase()).or_insert(next))
    };
    mentions.iter().map(number).collect()
}

struct Sampler {
    shape: Shape,
    types: Vec<String>,
    mentions: Vec<Mention>,
    /// For the non-events and then each type: the ascending items for its support, and for its queries.
    groups: Vec<[Vec<usize>; 2]>,
    /// For each item. No query has the key of a support item.
    keys: Vec<usize>,
    skewed: bool,
}

/// `items` in a random order, at a cost only for those that are taken.
fn shuffled<'a>(items: &'a [usize], rng: &'a mut impl Rng) -> impl Iterator<Item = usize> {
    let mut moved = HashMap::new();
    (0..items.len()).map(move |place| {
        let (other, here) = (rng.random_range(place..items.len()), moved.remove(&place));
        let here = here.unwrap_or(items[place]);
        if other == place { here } else { moved.insert(other, here).unwrap_or(items[other]) }
    })
}

impl Sampler {
    fn new(Candidates { pool, mentions, .. }: &Candidates) -> Self {
        let classes = pool.classes().iter();
        let items = [pool.non_events()].into_iter().chain(classes.clone().map(|it| &it.items[..]));
        Self {
            shape: pool.shape(),
            types: classes.map(|class| class.name.clone()).collect(),
            mentions: mentions.clone(),
            groups: items.map(|items| [items.to_vec(), items.to_vec()]).collect(),
            keys: (0..mentions.len()).collect(),
            skewed: false,
        }
    }

    fn list(self, count: usize, rng: &mut impl Rng) -> Result<EpisodeList> {
        let episodes = crate::list::draw(count, || {
            let found = (0..ATTEMPTS).find_map(|_| self.try_sample(rng));
            found.ok_or(Error::TooFewQueries { attempts: ATTEMPTS })
        })?;
        Ok(EpisodeList { shape: self.shape, types: self.types, mentions: self.mentions, episodes })
    }

    /// How many queries each label is to have.
    fn counts(&self, rng: &mut impl Rng) -> Vec<usize> {
        let (classes, each) = (self.shape.classes(), self.shape.queries);
        if !self.skewed {
            return vec![each; classes];
        }
        // The queries and the dividers between the classes, in a row.
        let places = classes * each + classes - 1;
        let mut ends = index::sample(rng, places, classes - 1).into_vec();
        ends.sort_unstable();
        ends.push(places);
        let starts = [0].into_iter().chain(ends.iter().map(|end| end + 1));
        starts.zip(&ends).map(|(start, end)| end - start).collect()
    }

    fn try_sample(&self, rng: &mut impl Rng) -> Option<Episode> {
        let classes = index::sample(rng, self.types.len(), self.shape.ways).into_vec();
        let groups: Vec<_> = [0].into_iter().chain(classes.iter().map(|class| class + 1)).collect();
        let draw =
            |label: usize, side: usize, count: usize, taken: &HashSet<usize>, rng: &mut _| {
                let has =
                    |group: &&usize, item| self.groups[**group][side].binary_search(&item).is_ok();
                shuffled(&self.groups[groups[label]][side], rng)
                    .filter(|&item| !taken.contains(&self.keys[item]))
                    .filter(|&item| groups.iter().filter(|group| has(group, item)).count() == 1)
                    .take(count)
                    .map(|item| Example { item, label })
                    .collect::<Vec<_>>()
            };
        let (shots, labels) = (self.shape.shots, 0..groups.len());
        let support: Vec<Example> =
            labels.clone().flat_map(|label| draw(label, 0, shots, &HashSet::new(), rng)).collect();
        let taken = support.iter().map(|example| self.keys[example.item]).collect();
        let (mut counts, mut queries) = (self.counts(rng), Vec::new());
        for label in labels.rev() {
            let drawn = draw(label, 1, counts[label], &taken, rng);
            if self.skewed {
                counts[0] += counts[label] - drawn.len();
            }
            queries.extend(drawn);
        }
        queries.shuffle(rng);
        let sizes = [shots, self.shape.queries].map(|each| each * groups.len());
        ([support.len(), queries.len()] == sizes).then_some(Episode { classes, support, queries })
    }
}
