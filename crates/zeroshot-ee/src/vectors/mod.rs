//! One vector for each word, whatever its context: from a file, or from the encoder.

mod file;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use mbert_encoder::Encoder;
use type_names::math::add;

use crate::Result;

/// Everyday words. Their mean is taken away from the encoder's vectors.
const COMMON: &str = "be have do say get make go know take see come think look want give use find \
    tell ask work seem feel try leave call time person year way day thing man world life hand part \
    child eye woman place week case point company number group problem fact good new first last \
    long great little own other old right big high small";

/// Where word vectors come from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// The encoder, which reads each word alone.
    #[default]
    Encoder,
    /// A file that [`WordVectors::read`] takes.
    File(PathBuf),
}

impl Source {
    /// The vectors of `words`, which are in lower case.
    pub fn load(&self, encoder: &Encoder, words: &BTreeSet<String>) -> Result<WordVectors> {
        match self {
            Self::Encoder => WordVectors::from_encoder(encoder, words.iter().map(String::as_str)),
            Self::File(path) => {
                WordVectors::read(path, |word| words.contains(&word.to_lowercase()))
            }
        }
    }
}

/// A table of words and their vectors.
#[derive(Clone, Debug, PartialEq)]
pub struct WordVectors {
    width: usize,
    vectors: HashMap<String, Vec<f32>>,
    /// For a word in lower case, the first spelling of it with capitals.
    spellings: HashMap<String, String>,
}

impl WordVectors {
    fn empty(width: usize) -> Self {
        Self { width, vectors: HashMap::new(), spellings: HashMap::new() }
    }

    /// A repeated word keeps its first vector, as files list frequent words first.
    fn insert(&mut self, word: String, vector: Vec<f32>) {
        if word.contains(char::is_uppercase) {
            self.spellings.entry(word.to_lowercase()).or_insert_with(|| word.clone());
        }
        self.vectors.entry(word).or_insert(vector);
    }

    /// Reads the words that `keep` accepts from GloVe's text, word2vec's text or binary, or
    /// fastText's `.vec`, gzipped or not. The contents tell which it is. The file is streamed, so
    /// only the words that are kept take memory. A line may have 1 MiB, and a vector 16,384 numbers.
    pub fn read(path: impl AsRef<Path>, keep: impl Fn(&str) -> bool) -> Result<Self> {
        file::read(path.as_ref(), &keep)
    }

    /// Encodes each of `words` alone.
    pub fn from_encoder<'a>(
        encoder: &Encoder,
        words: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let words: Vec<&str> = words.into_iter().collect();
        let mut table = Self::empty(encoder.width());
        for (word, vector) in words.iter().zip(alone(encoder, &words, &centre(encoder)?)?) {
            table.insert((*word).to_owned(), vector);
        }
        Ok(table)
    }

    /// The length of a vector.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of words.
    pub fn len(&self) -> usize {
        self.vectors.len()
    }

    /// Whether it has no words.
    pub fn is_empty(&self) -> bool {
        self.vectors.is_empty()
    }

    /// The vector of `word` as it is spelt, or else in another letter case.
    pub fn get(&self, word: &str) -> Option<&[f32]> {
        let other_case = || {
            let lower = word.to_lowercase();
            self.vectors.get(&lower).or_else(|| self.vectors.get(self.spellings.get(&lower)?))
        };
        self.vectors.get(word).or_else(other_case).map(Vec::as_slice)
    }

    /// Whether any word of `phrase` has a vector.
    pub fn knows(&self, phrase: &str) -> bool {
        words(phrase).any(|word| self.get(word).is_some())
    }

    /// The sum of the vectors of the words in `phrase`. Unknown words add nothing.
    pub fn sum(&self, phrase: &str) -> Vec<f32> {
        let mut sum = vec![0.0; self.width];
        words(phrase).filter_map(|word| self.get(word)).for_each(|word| add(&mut sum, word, 1.0));
        sum
    }
}

/// The words that [`WordVectors::sum`] looks up for `phrase`.
pub(crate) fn words(phrase: &str) -> impl Iterator<Item = &str> {
    event_corpus::words(phrase).map(|span| &phrase[span.range()])
}

/// What all of the encoder's vectors of lone words share.
pub(crate) fn centre(encoder: &Encoder) -> Result<Vec<f32>> {
    let (words, mut mean) = (Vec::from_iter(COMMON.split(' ')), vec![0.0; encoder.width()]);
    for row in alone(encoder, &words, &mean)? {
        add(&mut mean, &row, 1.0 / words.len() as f32);
    }
    Ok(mean)
}

/// The vector of each of `phrases` as a text of its own, less `centre`. One with no word is zero.
pub(crate) fn alone(encoder: &Encoder, phrases: &[&str], centre: &[f32]) -> Result<Vec<Vec<f32>>> {
    let has_word = |text: &str| words(text).next().is_some();
    let request = phrases.iter().filter(|text| has_word(text));
    let request: Vec<_> = request.map(|text| type_names::lessons::whole(text)).collect();
    let mut rows = encoder.encode(&request)?.vectors.to_vec2()?.into_iter();
    let vector = |text: &&str| {
        let mut row =
            has_word(text).then(|| rows.next()).flatten().unwrap_or_else(|| centre.to_vec());
        add(&mut row, centre, -1.0);
        row
    };
    Ok(phrases.iter().map(vector).collect())
}

/// The words of a name without its group: `arrest jail` for `Justice:Arrest-Jail`.
pub(crate) fn plain(name: &str) -> String {
    type_names::levels(name).pop().unwrap_or_default()
}
