//! What the parser finds in a text.

use std::ops::Range;

use candle_core::Tensor;
use event_corpus::ByteSpan;
use event_corpus::normalization::NormalizedText;

use crate::amr::Graph;

/// A word or a punctuation mark. Its labels are those of the English Web Treebank in Universal
/// Dependencies.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Token {
    /// Its place in the text.
    pub span: ByteSpan,
    /// Its dictionary form, in lower case unless it is a name.
    pub lemma: String,
    /// Its universal part of speech, such as `VERB`, `AUX`, `NOUN`, `PROPN` or `ADJ`.
    pub pos: String,
    /// Its Penn Treebank tag, such as `VBD`.
    pub tag: String,
    /// The token that it depends on. The root of a sentence has none.
    pub head: Option<usize>,
    /// Its relation to that token, such as `nsubj` or `compound:prt`.
    pub relation: String,
    /// The probability that it is a predicate. From one half, it is in [`Parse::predicates`].
    pub predicate_probability: f32,
}

/// A phrase that has a role for a predicate.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Argument {
    /// PropBank's label, such as `ARG0` or `ARGM-TMP`.
    pub role: String,
    /// The token of its content word: "Lima" in "in Lima".
    pub head: usize,
    /// The whole phrase, with its preposition.
    pub extent: ByteSpan,
    /// The probability of the role.
    pub probability: f32,
}

/// A verb, a noun or an adjective with a sense and arguments. Auxiliaries are not predicates.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Predicate {
    /// Its token.
    pub token: usize,
    /// The token of its particle, if the sense needs one: "over" in "took the firm over".
    pub particle: Option<usize>,
    /// Its roleset, such as `take-over-12`; `make-LV` for the light verb of "make a decision"; or
    /// `lemma-01` for a lemma that PropBank lacks.
    pub sense: String,
    /// Its arguments, in the order of the text.
    pub arguments: Vec<Argument>,
    /// Relative pronouns (`R-ARG0`) and the later parts of split arguments (`C-ARG1`).
    pub echoes: Vec<Argument>,
}

/// The analysis of one text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parse {
    /// The text's tokens, which are also those of the graph.
    pub tokens: Vec<Token>,
    /// The tokens of each sentence.
    pub sentences: Vec<Range<usize>>,
    /// Its predicates, in the order of the text.
    pub predicates: Vec<Predicate>,
    /// Its graph, which holds the text. Several sentences are joined by `multi-sentence`.
    pub graph: Graph,
    /// The encoder's vector for each token, `[tokens, width]`, if
    /// [`Options::vectors`](super::Options::vectors) asked for them.
    pub vectors: Option<Tensor>,
}

impl Parse {
    /// Moves the spans of a parse of `normalized` to its original `text`. The graph keeps the
    /// normalized forms of its tokens.
    pub(super) fn into_original(mut self, text: &str, normalized: &NormalizedText) -> Self {
        let arguments = (self.predicates.iter_mut())
            .flat_map(|predicate| predicate.arguments.iter_mut().chain(&mut predicate.echoes));
        let token_spans = self.tokens.iter_mut().map(|token| &mut token.span);
        let extents = arguments.map(|argument| &mut argument.extent);
        for span in token_spans.chain(extents).chain(&mut self.graph.spans) {
            *span = normalized.to_original(*span);
        }
        text.clone_into(&mut self.graph.text);
        self
    }

    /// The predicate at `token`.
    pub fn predicate(&self, token: usize) -> Option<&Predicate> {
        let place = self.predicates.binary_search_by_key(&token, |predicate| predicate.token);
        place.ok().map(|place| &self.predicates[place])
    }
}
