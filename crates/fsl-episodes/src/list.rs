//! Lists of episodes, and their file format.

use std::path::Path;

use event_corpus::{CharSpan, Corpus, Offsets};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::{Candidates, Episode, Error, Example, Mention, Result, Shape};

const FORMAT: &str = "fsl-episodes";
const VERSION: u32 = 1;

/// Fixed episodes over one corpus. A saved list holds the spans themselves, so it replays the same
/// whatever a later version would sample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EpisodeList {
    pub(crate) shape: Shape,
    pub(crate) types: Vec<String>,
    pub(crate) mentions: Vec<Mention>,
    pub(crate) episodes: Vec<Episode>,
}

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct File {
    format: String,
    version: u32,
    /// The corpus's [`digest`].
    corpus: String,
    shape: Shape,
    types: Vec<String>,
    /// Document, start and end, in code points.
    mentions: Vec<[usize; 3]>,
    episodes: Vec<StoredEpisode>,
}

/// An example is its mention and its label.
#[derive(Serialize, Deserialize)]
struct StoredEpisode {
    classes: Vec<usize>,
    support: Vec<[usize; 2]>,
    queries: Vec<[usize; 2]>,
}

/// A hash of the texts and the typed spans. It is part of the format.
fn digest(corpus: &Corpus) -> String {
    let mut hasher = blake3::Hasher::new();
    for document in &corpus.documents {
        let mut events: Vec<_> = document
            .events
            .iter()
            .map(|event| (event.span.start, event.span.end, &event.kind))
            .collect();
        events.sort();
        hasher.update(serde_json::json!([document.text, events]).to_string().as_bytes());
    }
    hasher.finalize().to_string()
}

/// Converts spans with the offsets of their documents, indexing each run of one document once.
fn convert<A, B>(
    corpus: &Corpus,
    spans: &[A],
    document: impl Fn(&A) -> usize,
    each: impl Fn(&A, &Offsets) -> std::result::Result<B, event_corpus::Fault>,
) -> Result<Vec<B>> {
    let mut converted = Vec::new();
    for run in spans.chunk_by(|a, b| document(a) == document(b)) {
        let index = document(&run[0]);
        let offsets =
            Offsets::new(corpus.documents.get(index).map_or("", |document| &document.text));
        for span in run {
            converted.push(
                each(span, &offsets)
                    .map_err(|fault| Error::Span { number: index.saturating_add(1), fault })?,
            );
        }
    }
    Ok(converted)
}

/// `count` episodes from `sample`.
pub(crate) fn draw(count: usize, sample: impl FnMut() -> Result<Episode>) -> Result<Vec<Episode>> {
    let (name, limit) = ("the number of episodes", EpisodeList::MAX_EPISODES);
    if !(1..=limit).contains(&count) {
        return Err(Error::InvalidShape { name, value: count, limit });
    }
    std::iter::repeat_with(sample).take(count).collect()
}

impl EpisodeList {
    /// The most episodes in a list.
    pub const MAX_EPISODES: usize = 1_000_000;

    /// Draws `count` episodes.
    pub fn sample(candidates: &Candidates, count: usize, rng: &mut impl Rng) -> Result<Self> {
        let Candidates { pool, mentions, .. } = candidates;
        Ok(Self {
            shape: pool.shape(),
            types: pool.classes().iter().map(|class| class.name.clone()).collect(),
            mentions: mentions.clone(),
            episodes: draw(count, || pool.sample(rng))?,
        })
    }

    /// The shape of every episode.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// What [`Episode::classes`] index.
    pub fn types(&self) -> &[String] {
        &self.types
    }

    /// What [`Example::item`] indexes.
    pub fn mentions(&self) -> &[Mention] {
        &self.mentions
    }

    /// The episodes.
    pub fn episodes(&self) -> &[Episode] {
        &self.episodes
    }

    /// The type that `label` stands for in `episode`, or `None` for a non-event.
    pub fn type_of(&self, episode: &Episode, label: usize) -> Option<&str> {
        self.types.get(*episode.classes.get(label.checked_sub(1)?)?).map(String::as_str)
    }

    /// Checks that none of the list's types is one of `training_types`, in any spelling.
    pub fn check_disjoint<'a>(
        &self,
        training_types: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        crate::pool::check_disjoint(training_types, self.types.iter().map(String::as_str))
    }

    /// Writes the list as JSON, whole or not at all. `corpus` is the one that it was drawn from.
    pub fn save(&self, path: impl AsRef<Path>, corpus: &Corpus) -> Result<()> {
        let pairs = |examples: &[Example]| {
            examples.iter().map(|example| [example.item, example.label]).collect()
        };
        let store = |episode: &Episode| StoredEpisode {
            classes: episode.classes.clone(),
            support: pairs(&episode.support),
            queries: pairs(&episode.queries),
        };
        let file = File {
            format: FORMAT.to_owned(),
            version: VERSION,
            corpus: digest(corpus),
            shape: self.shape,
            types: self.types.clone(),
            mentions: convert(
                corpus,
                &self.mentions,
                |mention| mention.document,
                |mention, offsets| {
                    offsets
                        .to_chars(mention.span)
                        .map(|span| [mention.document, span.start, span.end])
                },
            )?,
            episodes: self.episodes.iter().map(store).collect(),
        };
        let write = || file_kit::write_file(&path, serde_json::to_vec(&file)?);
        write().map_err(|cause| Error::Io { path: path.as_ref().into(), cause })
    }

    /// Reads a list, and checks that it was drawn from `corpus`.
    pub fn load(path: impl AsRef<Path>, corpus: &Corpus) -> Result<Self> {
        let path = path.as_ref();
        let text = std::fs::read_to_string(path)
            .map_err(|cause| Error::Io { path: path.into(), cause })?;
        Self::parse(text.trim_start_matches('\u{FEFF}'), corpus)
            .map_err(|reason| Error::InvalidList { path: path.into(), reason })
    }

    fn parse(text: &str, corpus: &Corpus) -> std::result::Result<Self, String> {
        let not_a_list = |error: serde_json::Error| format!("not a list of episodes: {error}");
        let Header { format, version } = serde_json::from_str(text).map_err(not_a_list)?;
        if format != FORMAT || version != VERSION {
            return Err(format!(
                "this is {format:?} version {version}, and this release reads {FORMAT:?} version {VERSION}"
            ));
        }
        let file: File = serde_json::from_str(text).map_err(not_a_list)?;
        if file.corpus != digest(corpus) {
            return Err(format!(
                "the list was drawn from other texts or labels than those of `{}`",
                event_corpus::escape_controls(&corpus.name)
            ));
        }
        file.shape.validate().map_err(|error| error.to_string())?;
        let mentions = convert(
            corpus,
            &file.mentions,
            |mention| mention[0],
            |&[document, start, end], offsets| {
                offsets.to_bytes(CharSpan { start, end }).map(|span| Mention { document, span })
            },
        );
        let examples = |pairs: Vec<[usize; 2]>| {
            pairs.into_iter().map(|[item, label]| Example { item, label }).collect()
        };
        let restore = |stored: StoredEpisode| Episode {
            classes: stored.classes,
            support: examples(stored.support),
            queries: examples(stored.queries),
        };
        let episodes = file.episodes.into_iter().map(restore).collect();
        let list = Self {
            shape: file.shape,
            types: file.types,
            mentions: mentions.map_err(|error| error.to_string())?,
            episodes,
        };
        match list.episodes.iter().position(|episode| !list.fits(episode)) {
            Some(index) => Err(format!(
                "episode {} does not fit the list's shape, types and mentions",
                index + 1
            )),
            None if list.episodes.is_empty() => Err("the list has no episodes".to_owned()),
            None => Ok(list),
        }
    }

    fn fits(&self, Episode { classes, support, queries }: &Episode) -> bool {
        let Shape { ways, shots, queries: per_class } = self.shape;
        classes.len() == ways
            && classes.iter().all(|&class| class < self.types.len())
            && support
                .iter()
                .map(|example| example.label)
                .eq((0..(ways + 1) * shots).map(|index| index / shots))
            && queries.len() == (ways + 1) * per_class
            && support
                .iter()
                .chain(queries)
                .all(|example| example.item < self.mentions.len() && example.label <= ways)
    }
}
