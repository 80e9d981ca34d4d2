//! From an event corpus to a pool of triggers and non-events.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use event_corpus::{ByteSpan, Corpus, OTHER, bare_name, words};
use rand::SeedableRng;
use rand::seq::IteratorRandom;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::{Error, Pool, Result, Shape};

/// The most non-events that one document gives for each `STRETCH` of its bytes, which is longer than
/// any sentence.
const NON_EVENTS: usize = 4;
const STRETCH: usize = 2000;

/// A span in a corpus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mention {
    /// An index into the corpus's documents.
    pub document: usize,
    /// Its place in that document's text.
    pub span: ByteSpan,
}

impl Mention {
    /// What it covers in `corpus`.
    pub fn text(self, corpus: &Corpus) -> Result<&str> {
        let text = corpus.documents.get(self.document).map_or("", |document| &document.text);
        self.span.slice(text).map_err(|fault| Error::Span { number: self.document + 1, fault })
    }
}

/// What to do with a span that has more than one type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SeveralTypes {
    /// It is a mention of each, in episodes that have only one of them.
    #[default]
    Keep,
    /// It is neither a mention nor a non-event.
    LeaveOut,
}

/// The triggers and non-events of a corpus.
///
/// Documents with the same text count as one, so a repeated mention cannot be on both sides of an
/// episode. Non-events are words outside every trigger, `OTHER` included, and outside every region of
/// `Document::unannotated`: up to four for each 2,000 bytes of a document that has a mention of one of
/// the pool's classes. Which ones depends on that document alone.
#[derive(Clone, Debug)]
pub struct Candidates {
    /// Its items are indices into `mentions`.
    pub pool: Pool,
    /// In the order of the documents.
    pub mentions: Vec<Mention>,
    /// The spans that [`SeveralTypes::LeaveOut`] removed.
    pub left_out: usize,
}

/// The types on each span of one distinct text.
struct Labelled<'a> {
    document: usize,
    spans: BTreeMap<ByteSpan, BTreeSet<&'a str>>,
    /// The unannotated regions of every copy of the text.
    unannotated: Vec<ByteSpan>,
}

fn merge_repeats(corpus: &Corpus) -> Result<Vec<Labelled<'_>>> {
    let (mut texts, mut seen) = (Vec::new(), HashMap::new());
    for (index, document) in corpus.documents.iter().enumerate() {
        let place = *seen.entry(&document.text).or_insert_with(|| {
            texts.push(Labelled {
                document: index,
                spans: BTreeMap::new(),
                unannotated: Vec::new(),
            });
            texts.len() - 1
        });
        texts[place].unannotated.extend(&document.unannotated);
        for event in &document.events {
            let number = index + 1;
            let trigger = event
                .span
                .visible(&document.text)
                .map_err(|fault| Error::Span { number, fault })?;
            let kind = event
                .kind
                .as_deref()
                .ok_or_else(|| Error::Untyped { number, trigger: trigger.to_owned() })?;
            texts[place].spans.entry(event.span).or_default().insert(kind);
        }
    }
    Ok(texts)
}

/// Up to `count` of `spans`, in order, chosen by a generator that `text` seeds.
pub(crate) fn choose(
    text: &str,
    spans: impl Iterator<Item = ByteSpan>,
    count: usize,
) -> Vec<ByteSpan> {
    let mut chosen =
        spans.sample(&mut ChaCha8Rng::from_seed(blake3::hash(text.as_bytes()).into()), count);
    chosen.sort();
    chosen
}

/// The words of `text` that touch none of the ascending `triggers`, which may overlap.
fn outside(text: &str, triggers: impl Iterator<Item = ByteSpan>) -> impl Iterator<Item = ByteSpan> {
    let (mut triggers, mut covered) = (triggers.peekable(), 0);
    words(text).filter(move |word| {
        while let Some(trigger) = triggers.next_if(|trigger| trigger.start < word.end) {
            covered = trigger.end.max(covered);
        }
        covered <= word.start
    })
}

impl Candidates {
    /// Collects the candidates of `corpus` for episodes of one shape.
    pub fn new(corpus: &Corpus, shape: Shape, several_types: SeveralTypes) -> Result<Self> {
        shape.validate()?;
        let texts = merge_repeats(corpus)?;
        let (mut items, mut left_out, mut counts) = (Vec::new(), 0, BTreeMap::<&str, usize>::new());
        for Labelled { document, spans, .. } in &texts {
            for (&span, kinds) in spans {
                let classes: Vec<&str> =
                    kinds.iter().copied().filter(|&kind| kind != OTHER).collect();
                if kinds.len() > 1 && several_types == SeveralTypes::LeaveOut {
                    left_out += 1;
                } else if !classes.is_empty() {
                    classes.iter().for_each(|class| *counts.entry(class).or_default() += 1);
                    items.push((Mention { document: *document, span }, classes));
                }
            }
        }
        let mut spellings = HashMap::new();
        for &name in counts.keys() {
            if let Some(other) = spellings.insert(bare_name(name), name) {
                return Err(Error::TwoSpellings {
                    first: other.to_owned(),
                    second: name.to_owned(),
                });
            }
        }
        let usable =
            |classes: &[&str]| classes.iter().any(|class| counts[class] >= shape.per_class());
        let annotated: BTreeSet<usize> = items
            .iter()
            .filter(|(_, classes)| usable(classes))
            .map(|(mention, _)| mention.document)
            .collect();
        for Labelled { document, spans, unannotated } in
            texts.iter().filter(|text| annotated.contains(&text.document))
        {
            let text = &corpus.documents[*document].text;
            let count = NON_EVENTS * text.len().div_ceil(STRETCH);
            let mut excluded = Vec::from_iter(spans.keys().chain(unannotated).copied());
            excluded.sort();
            let chosen = choose(text, outside(text, excluded.into_iter()), count);
            items.extend(
                chosen.into_iter().map(|span| (Mention { document: *document, span }, Vec::new())),
            );
        }
        items.sort();
        let pool = Pool::new(items.iter().map(|(_, classes)| classes.iter().copied()), shape)?;
        Ok(Self {
            pool,
            mentions: items.into_iter().map(|(mention, _)| mention).collect(),
            left_out,
        })
    }
}
