//! Tasks for Label Studio and doccano.

use serde_json::{Value, json};

use super::find_min_score;
use crate::error::excerpt;
use crate::jsonl::write::collect_identifiers;
use crate::{CharSpan, Detection, Document, Fault, Fields, Offsets};

/// The key of a record's id, language and other fields, as a string of JSON. The tools overwrite
/// some keys and round numbers, but return a string unchanged.
pub(crate) const SOURCE_RECORD_KEY: &str = "source_record";

/// The key of a doccano line's original `label`, as a string of JSON.
pub(crate) const PREDICTION_KEY: &str = "predicted_label";

/// The names of the labelling configuration's `Labels` and `Text` tags.
const LABELS_TAG_NAME: &str = "label";
const TEXT_TAG_NAME: &str = "text";

/// The start of a labelling configuration, by which an earlier one is recognised.
pub const LABEL_CONFIG_HEADER: &str =
    "<View>\n  <!-- Event triggers, one label for each type -->\n";

fn format_source_record(document: &Document) -> Result<String, Fault> {
    let mut record = collect_identifiers(document)?;
    record.extend_avoiding(&document.fields, &["id", "lang"]);
    Ok(record.to_json())
}

/// Returns the labelling configuration for the tasks of
/// [`OutputFormat::LabelStudio`](super::OutputFormat::LabelStudio), with a label for each of
/// `type_names`.
pub fn format_label_config(
    type_names: impl IntoIterator<Item: AsRef<str>>,
) -> Result<String, Fault> {
    let mut config = format!(
        "{LABEL_CONFIG_HEADER}  <Labels name=\"{LABELS_TAG_NAME}\" toName=\"{TEXT_TAG_NAME}\">\n"
    );
    for name in type_names {
        let name = name.as_ref();
        // XML cannot hold a control character, and Label Studio reads `$name` as a variable.
        if name.contains(char::is_control) || name.starts_with('$') {
            let problem = "cannot be a label, as it starts with `$` or has a control character";
            return Err(Fault::TypeName { name: excerpt(name), problem });
        }
        let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
        let value = entities
            .iter()
            .fold(name.to_owned(), |value, (character, entity)| value.replace(*character, entity));
        config += &format!("    <Label value=\"{value}\"/>\n");
    }
    Ok(config
        + &format!("  </Labels>\n  <Text name=\"{TEXT_TAG_NAME}\" value=\"$text\"/>\n</View>\n"))
}

/// Returns one task, with offsets in code points.
pub(super) fn format_label_studio_task(
    document: &Document,
    detections: &[Detection],
) -> Result<String, Fault> {
    let offsets = Offsets::new(&document.text);
    let to_region = |(index, detection): (usize, &Detection)| {
        let CharSpan { start, end } = offsets.to_chars(detection.span)?;
        let text = detection.span.slice(&document.text)?;
        Ok(json!({
            "id": format!("event{index}"),
            "from_name": LABELS_TAG_NAME,
            "to_name": TEXT_TAG_NAME,
            "type": "labels",
            "score": round_score(detection.score),
            "value": {"start": start, "end": end, "text": text, "labels": [detection.kind]},
        }))
    };
    let regions =
        detections.iter().enumerate().map(to_region).collect::<Result<Vec<Value>, Fault>>()?;
    let score = round_score(find_min_score(detections).unwrap_or(1.0));
    let task = json!({
        "data": {"text": document.text, SOURCE_RECORD_KEY: format_source_record(document)?},
        "predictions": [{"model_version": "event-detect", "score": score, "result": regions}],
    });
    Ok(task.to_string())
}

/// Label Studio accepts only scores from 0 to 1.
fn round_score(score: f32) -> f64 {
    (f64::from(score).clamp(0.0, 1.0) * 1e4).round() / 1e4
}

/// Returns one line, with offsets in UTF-16 units, which doccano's editor counts.
pub(super) fn format_doccano_line(
    document: &Document,
    detections: &[Detection],
) -> Result<String, Fault> {
    let offsets = Offsets::new(&document.text);
    let characters = document.text.chars().enumerate();
    let surrogate_pairs = Vec::from_iter(
        characters.filter(|(_, character)| character.len_utf16() > 1).map(|(index, _)| index),
    );
    let to_utf16 =
        |offset: usize| offset + surrogate_pairs.partition_point(|&index| index < offset);
    let labels = detections.iter().map(|detection| {
        let CharSpan { start, end } = offsets.to_chars(detection.span)?;
        Ok((to_utf16(start), to_utf16(end), &detection.kind))
    });
    let mut line = Fields::default();
    line.push("text", &document.text)?;
    let labels = json!(labels.collect::<Result<Vec<_>, Fault>>()?);
    line.push("label", &labels)?;
    line.push(PREDICTION_KEY, &labels.to_string())?;
    line.push(SOURCE_RECORD_KEY, &format_source_record(document)?)?;
    Ok(line.to_json() + "\n")
}
