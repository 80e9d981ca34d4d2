//! Documents and their events.

use serde::{Deserialize, Serialize};

use crate::{ByteSpan, Fields};

/// The type of a trigger that is no class of the task. It is neither an event to find nor a
/// non-event.
pub const OTHER: &str = "OTHER";

/// A participant of an event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    /// Such as `Victim`.
    pub role: String,
    /// Its place in the document's text.
    pub span: ByteSpan,
}

/// One mention of an event. A span with two types is two events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The event's type, such as `Life:Die`; `None` for a trigger that has yet to be typed.
    pub kind: Option<String>,
    /// The trigger's place in the document's text.
    pub span: ByteSpan,
    /// Often empty.
    pub arguments: Vec<Argument>,
}

impl Event {
    /// An event with a type and no arguments. `other`, in any letter case, becomes [`OTHER`].
    pub fn new(kind: impl Into<String>, span: impl Into<ByteSpan>) -> Self {
        Self::with_optional_type(Some(kind.into()), span.into())
    }

    pub(crate) fn with_optional_type(event_type: Option<String>, span: ByteSpan) -> Self {
        let normalize =
            |name: String| if name.eq_ignore_ascii_case(OTHER) { OTHER.to_owned() } else { name };
        Self { kind: event_type.map(normalize), span, arguments: Vec::new() }
    }

    /// Its type, if that is a class of the task: present, and not [`OTHER`].
    pub fn class(&self) -> Option<&str> {
        self.kind.as_deref().filter(|&kind| kind != OTHER)
    }
}

/// A sentence or a longer text, with its events.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    /// The source's name for it.
    pub id: Option<String>,
    /// A language code, such as `es`.
    pub lang: Option<String>,
    /// The text as it was given, never normalised.
    pub text: String,
    /// In the source's order.
    pub events: Vec<Event>,
    /// Regions in which a trigger may lack its label, so that no word there is a known non-event:
    /// the sentence of a dropped trigger, a headline of ACE or ERE, or an unreviewed task.
    pub unannotated: Vec<ByteSpan>,
    /// The record's other fields, which the writers copy to their output.
    pub fields: Fields,
    /// The reason that the record is invalid, if it was skipped. Such a document stands in for its
    /// record, so that outputs stay aligned with inputs.
    pub error: Option<String>,
}

impl Document {
    /// Returns whether `span` is outside every [`Self::unannotated`] region.
    pub fn is_annotated(&self, span: ByteSpan) -> bool {
        !self.unannotated.iter().any(|region| region.overlaps(span))
    }

    /// Whether its language is English or is not stated.
    pub fn may_be_english(&self) -> bool {
        let code = self.lang.as_deref().and_then(|lang| lang.split(['-', '_']).next());
        ["", "en", "eng", "english"].iter().any(|it| it.eq_ignore_ascii_case(code.unwrap_or("")))
    }
}

/// Documents, and a name for them in messages and reports.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Corpus {
    /// For a file, its name without the last extension.
    pub name: String,
    /// In the source's order.
    pub documents: Vec<Document>,
}

impl Corpus {
    /// Turns every type that `keep` rejects into [`OTHER`]. Removing those events instead would
    /// make their triggers look like non-events.
    #[must_use]
    pub fn keep_types(mut self, keep: impl Fn(&str) -> bool) -> Self {
        for event in self.documents.iter_mut().flat_map(|document| &mut document.events) {
            if event.class().is_some_and(|kind| !keep(kind)) {
                event.kind = Some(OTHER.to_owned());
            }
        }
        self
    }
}
