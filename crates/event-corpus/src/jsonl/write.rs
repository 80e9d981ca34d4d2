//! Writes one line of the corpus format.

use serde::Serialize;

use crate::{Argument, ByteSpan, CharSpan, Detection, Document, Fault, Fields, Offsets, Ranked};

/// An event or an argument.
#[derive(Default, Serialize)]
struct Span<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    r#type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'a str>,
    start: usize,
    end: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sentence: Option<CharSpan>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ranking: Option<&'a [Ranked]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nearest: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    arguments: Vec<Span<'a>>,
}

struct LineWriter<'a> {
    document: &'a Document,
    offsets: Offsets<'a>,
    /// Whether each span repeats its text.
    includes_span_text: bool,
}

impl<'a> LineWriter<'a> {
    fn new(document: &'a Document, includes_span_text: bool) -> Self {
        Self { document, offsets: Offsets::new(&document.text), includes_span_text }
    }

    fn convert_span(&self, span: ByteSpan, arguments: &'a [Argument]) -> Result<Span<'a>, Fault> {
        let text = self.includes_span_text.then_some(span.visible(&self.document.text)?);
        let CharSpan { start, end } = self.offsets.to_chars(span)?;
        let arguments = arguments.iter().map(|Argument { role, span }| {
            Ok(Span { role: Some(role), ..self.convert_span(*span, &[])? })
        });
        let arguments = arguments.collect::<Result<_, Fault>>()?;
        Ok(Span { start, end, text, arguments, ..Span::default() })
    }

    fn format_line(&self, events: Vec<Span>, unannotated: &[ByteSpan]) -> Result<String, Fault> {
        let mut line = collect_identifiers(self.document)?;
        line.push("text", &self.document.text)?;
        let mut reserved_keys = vec!["id", "lang", "text", "events", "unannotated"];
        reserved_keys.extend(self.document.error.as_ref().map(|_| "error"));
        line.extend_avoiding(&self.document.fields, &reserved_keys);
        line.push("events", &events)?;
        if !unannotated.is_empty() {
            let regions = unannotated.iter().map(|&span| self.offsets.to_chars(span));
            line.push("unannotated", &regions.collect::<Result<Vec<_>, _>>()?)?;
        }
        self.document.error.iter().try_for_each(|error| line.push("error", error))?;
        Ok(line.to_json())
    }
}

/// Returns the `id` and the `lang` of `document`, where it has them.
pub(crate) fn collect_identifiers(document: &Document) -> Result<Fields, Fault> {
    let mut fields = Fields::default();
    for (key, value) in [("id", &document.id), ("lang", &document.lang)] {
        value.iter().try_for_each(|value| fields.push(key, value))?;
    }
    Ok(fields)
}

/// Writes one line, without its line break. A field that has the name of one of the format's keys
/// gets the prefix `input_`.
pub fn format(document: &Document) -> Result<String, Fault> {
    let writer = LineWriter::new(document, false);
    let events = document.events.iter().map(|event| {
        let span = writer.convert_span(event.span, &event.arguments)?;
        Ok(Span { r#type: event.kind.as_deref(), ..span })
    });
    writer.format_line(events.collect::<Result<_, Fault>>()?, &document.unannotated)
}

/// Writes one line with `detections` in place of the document's events. Each has its `text`, `score`,
/// `sentence` and `ranking`, and the line reads back as a corpus line.
pub fn format_detections(document: &Document, detections: &[Detection]) -> Result<String, Fault> {
    let writer = LineWriter::new(document, true);
    let events = detections.iter().map(|detection| {
        Ok(Span {
            r#type: Some(&detection.kind),
            score: Some(detection.score),
            sentence: Some(writer.offsets.to_chars(detection.sentence)?),
            ranking: Some(&detection.ranking),
            nearest: detection.nearest.as_deref(),
            ..writer.convert_span(detection.span, &detection.arguments)?
        })
    });
    writer.format_line(events.collect::<Result<_, Fault>>()?, &[])
}
