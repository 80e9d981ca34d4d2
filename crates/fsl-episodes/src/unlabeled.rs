//! Words of the target languages, drawn without looking at any label.

use std::ops::Range;

use event_corpus::{Corpus, words};
use rand::Rng;
use rand::seq::index;

use crate::candidates::choose;
use crate::{Error, Mention, Result};

/// The number of words above which only evenly spaced passages are used.
const MAX_WORD_COUNT: usize = 32_000;
/// A longer document is cut into passages of this size, about one input of an encoder.
const PASSAGE_BYTES: usize = 2048;
/// A passage of up to this size counts as a sentence, and supplies `WORDS_PER_SENTENCE` words.
const SENTENCE_BYTES: usize = 512;
const WORDS_PER_SENTENCE: usize = 8;
/// A longer passage supplies words at the rate of sentences of 128 bytes.
const BYTES_PER_WORD: usize = 16;

/// A fixed set of about 32,000 words at most, to draw unlabelled samples from.
#[derive(Clone, Debug)]
pub struct Unlabeled {
    mentions: Vec<Mention>,
}

/// A byte range of a document, and the most words that it supplies.
struct Passage {
    document: usize,
    range: Range<usize>,
    word_count: usize,
}

impl Unlabeled {
    /// Chooses the words of `corpus`, whose events it ignores: up to 8 from a document of up to
    /// 512 bytes, and one for each 16 bytes of a longer one.
    pub fn new(corpus: &Corpus) -> Result<Self> {
        let passages = corpus.documents.iter().enumerate().flat_map(|(document, source)| {
            let text = &source.text;
            (0..text.len().max(1)).step_by(PASSAGE_BYTES).map(move |start| {
                let range = text.floor_char_boundary(start)
                    ..text.floor_char_boundary(start + PASSAGE_BYTES);
                let word_count = match range.len() {
                    0..=SENTENCE_BYTES => WORDS_PER_SENTENCE,
                    byte_count => byte_count / BYTES_PER_WORD,
                };
                Passage { document, range, word_count }
            })
        });
        Self::from_passages(corpus, passages.collect())
    }

    /// Like [`Self::new`], with up to 8 words from each document, whatever its length.
    pub fn per_document(corpus: &Corpus) -> Result<Self> {
        let passages = corpus.documents.iter().enumerate().map(|(document, source)| Passage {
            document,
            range: 0..source.text.len(),
            word_count: WORDS_PER_SENTENCE,
        });
        Self::from_passages(corpus, passages.collect())
    }

    fn from_passages(corpus: &Corpus, mut passages: Vec<Passage>) -> Result<Self> {
        let total_word_count: usize = passages.iter().map(|passage| passage.word_count).sum();
        passages = passages
            .into_iter()
            .step_by(total_word_count.div_ceil(MAX_WORD_COUNT).max(1))
            .collect();
        let mut mentions = Vec::new();
        for passages in passages.chunk_by(|left, right| left.document == right.document) {
            let document = passages[0].document;
            let text = &corpus.documents[document].text;
            // The whole document is segmented, so that the end of a passage cuts no word.
            let mut remaining_words = words(text).peekable();
            for Passage { range, word_count, .. } in passages {
                let spans =
                    std::iter::from_fn(|| remaining_words.next_if(|word| word.start < range.end));
                let spans = spans.filter(|word| word.start >= range.start);
                let chosen = choose(&text[range.clone()], spans, *word_count);
                mentions.extend(chosen.into_iter().map(|span| Mention { document, span }));
            }
        }
        if mentions.is_empty() { Err(Error::NoWords) } else { Ok(Self { mentions }) }
    }

    /// The words, in the order of the documents.
    pub fn mentions(&self) -> &[Mention] {
        &self.mentions
    }

    /// `count` indices into [`Self::mentions`]. One repeats only after all have been drawn.
    pub fn sample(&self, count: usize, rng: &mut impl Rng) -> Vec<usize> {
        let all = self.mentions.len();
        index::sample(rng, all, count.min(all)).into_vec().into_iter().cycle().take(count).collect()
    }
}
