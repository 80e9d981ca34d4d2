//! What is encoded of a type's definition.

use candle_core::Tensor;
use event_corpus::types::TypeSpec;
use event_corpus::{ByteSpan, is_unspaced, words};
use heck::ToSnakeCase;
use mbert_encoder::{Encoder, Spans};

use crate::{Error, Result};

/// The name is also read in this sentence, where the encoder takes it for an event.
const CONTEXT: [&str; 2] = ["Reports of the ", " came on Monday."];

/// The levels of a name, each as lower-case words: `Justice:ArrestJail` gives `justice` and
/// `arrest jail`. Levels of digits alone are codes, and are left out if there is any other.
pub fn levels(name: &str) -> Vec<String> {
    let spoken = |level: &str| {
        let word = |span: ByteSpan| match &level[span.range()] {
            word if word.is_ascii() => word.to_snake_case().replace('_', " "),
            word => word.to_lowercase(),
        };
        let (mut text, mut end) = (String::new(), 0);
        for span in words(level) {
            text.push_str(if span.start > end && end > 0 { " " } else { "" });
            text.push_str(&word(span));
            end = span.end;
        }
        text
    };
    let all = name.split([':', '.', '>', '：']).map(spoken).filter(|level| !level.is_empty());
    let (worded, codes): (Vec<_>, _) = all.partition(|level| level.contains(char::is_alphabetic));
    if worded.is_empty() { codes } else { worded }
}

/// The words of a name. In a script without spaces, any two neighbouring characters may be one.
fn parts(name: &str) -> Vec<ByteSpan> {
    let all: Vec<ByteSpan> = words(name).collect();
    let unspaced = |span: &ByteSpan| name[span.range()].starts_with(is_unspaced);
    let pairs = all.windows(2).filter(|pair| pair.iter().all(unspaced));
    let pairs = pairs.map(|pair| ByteSpan::from(pair[0].start..pair[1].end));
    let whole = ByteSpan::from(0..name.len());
    let parts = all.iter().copied().filter(|span| !unspaced(span)).chain(pairs);
    parts.filter(|&span| span != whole).collect()
}

/// What one row of a [`Wording`] stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The name's last level, or a keyword.
    Label(String),
    /// A word of the name.
    Part(String),
    /// The name in a sentence, or the description.
    Gloss,
    /// The name's upper levels.
    Group,
}

/// A type's name, description and keywords as the encoder sees them. [`Space::name`](crate::Space::name)
/// places it.
#[derive(Clone, Debug)]
pub struct Wording {
    pub(crate) roles: Vec<Role>,
    /// A row for each role.
    pub vectors: Tensor,
}

impl Wording {
    /// Encodes `types` in one pass.
    pub fn encode(encoder: &Encoder, types: &[TypeSpec]) -> Result<Vec<Self>> {
        Self::encode_with(encoder, types, |request| Ok(encoder.encode(request)?.vectors))
    }

    /// Like [`Self::encode`], with the vectors of `encode_spans`. `encoder` only tokenizes.
    pub fn encode_with<E: From<Error>>(
        encoder: &Encoder,
        types: &[TypeSpec],
        encode_spans: impl FnOnce(&[Spans]) -> std::result::Result<Tensor, E>,
    ) -> std::result::Result<Vec<Self>, E> {
        let (mut texts, mut roles) = (Vec::new(), Vec::new());
        for spec in types {
            let mut own = Vec::new();
            for (text, mut wanted) in phrases(spec) {
                let pieces = encoder.pieces(&text).map_err(Error::from)?;
                wanted.retain(|(span, _)| pieces.iter().any(|piece| piece.span.overlaps(*span)));
                let (spans, here): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
                texts.push((text, spans));
                own.extend(here);
            }
            if !own.iter().any(|role| matches!(role, Role::Label(_))) {
                return Err(Error::NoWords { name: spec.name.clone() }.into());
            }
            roles.push(own);
        }
        let request = texts.iter().map(|(text, spans)| Spans { text, spans: spans.clone() });
        let (vectors, mut used) = (encode_spans(&request.collect::<Vec<_>>())?, 0);
        let wording = |roles: Vec<Role>| {
            used += roles.len();
            let vectors = vectors.narrow(0, used - roles.len(), roles.len());
            Ok(Self { vectors: vectors.map_err(Error::from)?, roles })
        };
        roles.into_iter().map(wording).collect()
    }

    /// The rows of [`Self::vectors`] that stand for the whole type: all but the name's upper levels
    /// and single words.
    pub fn definition_rows(&self) -> impl Iterator<Item = usize> {
        let rows = self.roles.iter().enumerate();
        rows.filter(|(_, role)| matches!(role, Role::Label(_) | Role::Gloss)).map(|(row, _)| row)
    }
}

/// The texts to encode for `spec`, each with its spans.
fn phrases(spec: &TypeSpec) -> Vec<(String, Vec<(ByteSpan, Role)>)> {
    let whole = |text: &str, role| (text.to_owned(), vec![((0..text.len()).into(), role)]);
    let (mut groups, mut all) = (levels(&spec.name), Vec::new());
    if let Some(name) = groups.pop() {
        let (text, mut spans) = whole(&name, Role::Label(name.clone()));
        spans.extend(parts(&name).into_iter().map(|it| (it, Role::Part(name[it.range()].into()))));
        let ([before, after], end) = (CONTEXT, CONTEXT[0].len() + name.len());
        let in_context = vec![((before.len()..end).into(), Role::Gloss)];
        all.extend([(text, spans), ([before, &name, after].concat(), in_context)]);
    }
    all.push(whole(&groups.join(" "), Role::Group));
    all.extend(spec.keywords.iter().map(|word| whole(word, Role::Label(word.clone()))));
    all.extend(spec.description.iter().map(|text| whole(text, Role::Gloss)));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_in_any_style_become_words() {
        for name in ["Justice:Arrest-Jail", "justice.ArrestJail.01", "JUSTICE > ARREST_JAIL "] {
            assert_eq!(levels(name), ["justice", "arrest jail"], "{name}");
        }
        assert_eq!(levels("Détention_provisoire"), ["détention provisoire"]);
        assert_eq!(levels("7"), ["7"]);
        let found = |name: &'static str| -> Vec<_> {
            parts(name).iter().map(|it| &name[it.range()]).collect()
        };
        assert_eq!(found("arrest jail"), ["arrest", "jail"]);
        assert_eq!(found(levels("发布产品")[0].clone().leak()), ["发布", "布产", "产品"]);
    }
}
