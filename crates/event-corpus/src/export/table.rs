//! CSV with a row for each event.

use std::borrow::Cow;
use std::collections::HashMap;

use csv::Terminator;

use crate::{CharSpan, Detection, Document, Fault, Fields, Offsets};

/// The columns before and after the fields of the first record.
const LEADING_COLUMNS: [&str; 10] =
    ["record", "id", "lang", "type", "trigger", "start", "end", "score", "sentence", "arguments"];
const TRAILING_COLUMNS: [&str; 2] = ["other_fields", "error"];

#[derive(Debug, Default)]
pub(super) struct Table {
    /// The names of the first record's fields.
    field_columns: Option<Vec<String>>,
    record_count: usize,
}

/// Returns `cell` with an apostrophe before it if a spreadsheet would evaluate it as a formula.
fn escape_formula(cell: &str) -> Cow<'_, str> {
    let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
    let has_operator = cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    match has_operator && !is_number || cell.starts_with(['\t', '\r', '\n']) {
        true => format!("'{cell}").into(),
        false => cell.into(),
    }
}

fn encode_rows<Row: IntoIterator<Item: AsRef<str>>>(rows: impl IntoIterator<Item = Row>) -> String {
    let mut writer = csv::WriterBuilder::new()
        .terminator(Terminator::CRLF)
        .flexible(true)
        .from_writer(Vec::new());
    for row in rows {
        // A flexible writer into memory cannot fail.
        let _ = writer
            .write_record(row.into_iter().map(|cell| escape_formula(cell.as_ref()).into_owned()));
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

/// Returns the string that `json` holds, nothing for null, or else `json` itself.
fn format_value(json: &str) -> String {
    serde_json::from_str::<Option<String>>(json)
        .map_or_else(|_| json.to_owned(), Option::unwrap_or_default)
}

/// Returns the cells from `type` to `arguments`.
fn format_event(
    text: &str,
    offsets: &Offsets,
    detection: &Detection,
) -> Result<[String; 7], Fault> {
    let CharSpan { start, end } = offsets.to_chars(detection.span)?;
    let arguments = detection
        .arguments
        .iter()
        .map(|argument| Ok(format!("{}: {}", argument.role, argument.span.slice(text)?)));
    Ok([
        detection.kind.clone(),
        detection.span.slice(text)?.to_owned(),
        start.to_string(),
        end.to_string(),
        detection.score.to_string(),
        crop_sentence(text, detection)?.to_owned(),
        arguments.collect::<Result<Vec<_>, Fault>>()?.join(" | "),
    ])
}

/// Returns the trigger's sentence, within a bounded distance of it. Every event repeats its sentence,
/// so text without punctuation would otherwise give quadratic output.
fn crop_sentence<'a>(
    text: &'a str,
    Detection { span, sentence, .. }: &Detection,
) -> Result<&'a str, Fault> {
    const MAX_CONTEXT_BYTES: usize = 2000;
    sentence.slice(text)?;
    let start =
        text.ceil_char_boundary(sentence.start.max(span.start.saturating_sub(MAX_CONTEXT_BYTES)));
    let end = text.floor_char_boundary(sentence.end.min(span.end + MAX_CONTEXT_BYTES));
    Ok(text.get(start..end).unwrap_or_default())
}

impl Table {
    /// Returns the header, after the byte-order mark by which Excel recognises UTF-8.
    pub fn format_header(&mut self) -> String {
        let fields = self.field_columns.get_or_insert_default().iter().map(String::as_str);
        format!(
            "\u{FEFF}{}",
            encode_rows([LEADING_COLUMNS.into_iter().chain(fields).chain(TRAILING_COLUMNS)])
        )
    }

    /// Returns a row for each of `detections`, or one row if `document` is invalid.
    pub fn format_rows(
        &mut self,
        document: &Document,
        detections: &[Detection],
    ) -> Result<String, Fault> {
        self.record_count += 1;
        let mut fields = Fields::default();
        fields
            .extend_avoiding(&document.fields, &[&LEADING_COLUMNS[..], &TRAILING_COLUMNS].concat());
        let columns = self
            .field_columns
            .get_or_insert_with(|| fields.iter().map(|(name, _)| name.to_owned()).collect());
        let offsets = Offsets::new(&document.text);
        let events =
            detections.iter().map(|detection| format_event(&document.text, &offsets, detection));
        let events = events.chain(document.error.iter().map(|_| Ok(Default::default())));
        let events = events.collect::<Result<Vec<_>, _>>()?;
        if events.is_empty() {
            return Ok(String::new());
        }
        let mut free_columns: HashMap<&str, usize> =
            columns.iter().map(String::as_str).zip(0..).collect();
        let (mut trailing, mut other_fields) =
            (vec![String::new(); columns.len()], Fields::default());
        for (name, json) in fields.iter() {
            match free_columns.remove(name) {
                Some(index) => trailing[index] = format_value(json),
                None => other_fields.push_json(name, json),
            }
        }
        trailing.push(if other_fields.is_empty() { String::new() } else { other_fields.to_json() });
        trailing.push(document.error.clone().unwrap_or_default());
        let [id, lang] =
            [&document.id, &document.lang].map(|value| value.clone().unwrap_or_default());
        let leading = [self.record_count.to_string(), id, lang];
        Ok(encode_rows(events.iter().map(|event| leading.iter().chain(event).chain(&trailing))))
    }
}
