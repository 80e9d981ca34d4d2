//! A sentence on its way to the encoder, and what the heads find in it.

use std::ops::Range;

use candle_core::Tensor;
use event_corpus::{ByteSpan, Tokens};
use mbert_encoder::{Encoder, Spans};

use super::{Predicate, Token};
use crate::{Result, english};

/// A longer sentence is parsed in parts, as finding its tree takes cubic time.
pub const MAX_SENTENCE_TOKENS: usize = 160;

#[derive(Clone, Debug, Default)]
pub(super) struct Sentence {
    /// The tokens with plain quotes and dashes.
    pub forms: Vec<String>,
    pub spans: Vec<ByteSpan>,
}

#[derive(Clone, Debug)]
pub(super) struct Analysis {
    pub tokens: Vec<Token>,
    pub predicates: Vec<Predicate>,
    pub vectors: Option<Tensor>,
}

fn plain(form: &str) -> String {
    match form {
        "``" | "''" | "“" | "”" => "\"".to_owned(),
        "—" | "–" => "--".to_owned(),
        "…" => "...".to_owned(),
        _ => form.replace(['’', '‘'], "'"),
    }
}

impl Sentence {
    pub fn push(&mut self, form: &str, span: ByteSpan) {
        self.forms.push(plain(form));
        self.spans.push(span);
    }

    pub fn len(&self) -> usize {
        self.forms.len()
    }

    /// Whether it ends in a stop that a tokeniser parted from its abbreviation: `Mr .`, `U .`.
    fn breaks_off(&self) -> bool {
        let ([.., word, stop], [.., before, last]) = (&self.forms[..], &self.spans[..]) else {
            return false;
        };
        stop == "."
            && before.end < last.start
            && word.starts_with(char::is_uppercase)
            && english::is_abbreviation(word)
    }

    /// The sentences of `text`, without the tokens that `encoder` cannot see. None is empty.
    pub fn split(text: &str, encoder: &Encoder) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for ByteSpan { start, end } in event_corpus::sentences(text) {
            let mut tokens = Vec::new();
            for span in english::tokens(&text[start..end]) {
                let span = ByteSpan::from(start + span.start..start + span.end);
                let Ok(form) = span.visible(text) else { continue };
                if form.is_ascii() || !encoder.pieces(&plain(form))?.is_empty() {
                    tokens.push((form, span));
                }
            }
            // A closing quote after a space is left over from the sentence before.
            let wordless = !tokens.iter().any(|(form, _)| form.contains(char::is_alphanumeric));
            let fits = |last: &mut Self| last.len() + tokens.len() <= MAX_SENTENCE_TOKENS;
            let mut before =
                all.pop_if(|last: &mut Self| (wordless || last.breaks_off()) && fits(last));
            let parts = tokens.len().div_ceil(MAX_SENTENCE_TOKENS).max(1);
            for part in tokens.chunks(tokens.len().div_ceil(parts).max(1)) {
                let mut sentence = before.take().unwrap_or_default();
                part.iter().for_each(|&(form, span)| sentence.push(form, span));
                all.push(sentence);
            }
            all.extend(before);
        }
        Ok(all)
    }
}

impl Analysis {
    /// Renumbers its tokens to follow `count` others.
    pub fn shift(&mut self, count: usize) {
        let heads = self.tokens.iter_mut().filter_map(|token| token.head.as_mut());
        heads.for_each(|head| *head += count);
        for Predicate { token, particle, arguments, echoes, .. } in &mut self.predicates {
            let heads = arguments.iter_mut().chain(echoes).map(|argument| &mut argument.head);
            heads.chain([token]).chain(particle).for_each(|token| *token += count);
        }
    }
}

/// The rows of each sentence, when their tokens follow each other.
pub(super) fn rows(sentences: &[&Sentence]) -> Vec<Range<usize>> {
    let next = |end: &mut usize, sentence: &&Sentence| {
        *end += sentence.len();
        Some(*end - sentence.len()..*end)
    };
    sentences.iter().scan(0, next).collect()
}

/// `[tokens, layers * width]`. The encoder reads the tokens with a space between each two, so that
/// raw and tokenised text parse alike.
pub(super) fn encode(
    encoder: &Encoder,
    sentences: &[&Sentence],
    layers: &[usize],
) -> Result<Tensor> {
    let joined: Vec<Tokens> = sentences.iter().map(|s| Tokens::join(&s.forms, " ")).collect();
    let request = joined.iter().zip(sentences).map(|(joined, sentence)| {
        let spans = (0..sentence.len()).map(|token| joined.span(token..token + 1));
        let spans = spans.collect::<std::result::Result<_, _>>();
        let spans = spans.map_err(|fault| mbert_encoder::Error::Span { text: 1, fault })?;
        Ok(Spans { text: joined.text(), spans })
    });
    Ok(encoder.encode_layers(&request.collect::<Result<Vec<_>>>()?, layers)?.vectors)
}
