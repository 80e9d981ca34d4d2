//! What a detector finds.

use serde::{Deserialize, Serialize};

use crate::{Argument, ByteSpan, Event, sentences};

/// The most types in a [`Detection`]'s ranking.
pub const RANKING_LENGTH: usize = 5;

/// A type that a trigger might have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ranked {
    /// The type's name.
    #[serde(rename = "type")]
    pub kind: String,
    /// Higher is likelier.
    pub score: f32,
}

impl Ranked {
    /// The best [`RANKING_LENGTH`] of `scores`, best first. Ties go by name, so that the order of the
    /// types does not matter.
    pub fn best<'a>(scores: impl IntoIterator<Item = (&'a str, f32)>) -> Vec<Self> {
        let mut scores: Vec<_> = scores.into_iter().collect();
        let order = |a: &(&str, f32), b: &(&str, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(b.0));
        if scores.len() > RANKING_LENGTH {
            scores.select_nth_unstable_by(RANKING_LENGTH, order);
            scores.truncate(RANKING_LENGTH);
        }
        scores.sort_unstable_by(order);
        scores.into_iter().map(|(kind, score)| Self { kind: kind.to_owned(), score }).collect()
    }
}

/// An event that was found. A span with two types is two detections.
///
/// Serde keeps its spans in bytes. [`jsonl::format_detections`](crate::jsonl::format_detections)
/// writes code points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detection {
    /// The event's type.
    #[serde(rename = "type")]
    pub kind: String,
    /// The trigger's place in the text.
    pub span: ByteSpan,
    /// The sentence that holds the trigger, or the sentences that it crosses.
    pub sentence: ByteSpan,
    /// Higher is surer.
    pub score: f32,
    /// The best types for this span, best first.
    pub ranking: Vec<Ranked>,
    /// Empty unless they were asked for.
    pub arguments: Vec<Argument>,
    /// What in the type's definition is most like the trigger, such as an example.
    pub nearest: Option<String>,
}

/// Sets [`Detection::sentence`] for `detections`, whose spans index `text`.
pub fn assign_sentences(text: &str, detections: &mut [Detection]) {
    if detections.is_empty() {
        return;
    }
    let sentences = Vec::from_iter(sentences(text));
    for Detection { span, sentence, .. } in detections {
        let overlapping = sentences[span.touched(&sentences)].iter();
        *sentence = overlapping.fold(*span, |union, next| {
            (union.start.min(next.start)..union.end.max(next.end)).into()
        });
    }
}

impl From<&Detection> for Event {
    fn from(found: &Detection) -> Self {
        Self { arguments: found.arguments.clone(), ..Self::new(&found.kind, found.span) }
    }
}
