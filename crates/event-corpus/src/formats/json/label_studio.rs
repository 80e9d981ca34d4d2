//! Label Studio's exports: JSON, with a record for each task, and JSON-MIN, with one for each
//! annotation. Predictions are never read as labels.

use serde_json::Value;

use super::Result;
use super::offset_units::{OffsetUnit, ToolSpan, locate_events};
use super::values::{STRINGS, build_tool_document, stated, strings};
use crate::error::excerpt;
use crate::export::SOURCE_RECORD_KEY;
use crate::formats::report::Checker;
use crate::formats::unannotated::span_whole_text;
use crate::formats::unknown_labels::check_fields;
use crate::formats::{Purpose, ReadOptions};
use crate::jsonl::line::{Object, WHOLE, whole};
use crate::jsonl::record::Record;
use crate::{Document, Fault};

/// The editor counts code points. A script in JavaScript counts UTF-16 units.
const UNITS: [OffsetUnit; 2] = [OffsetUnit::CodePoint, OffsetUnit::Utf16];

fn is_task(record: &Record) -> Result<bool> {
    let has_results =
        ["annotations", "completions", "predictions"].iter().any(|key| record.contains_key(key));
    Ok(has_results && record.get("data")?.is_some_and(Value::is_object))
}

/// Returns each key of a JSON-MIN record that holds labelled regions, with those.
fn list_regions<'a>(record: &'a Record) -> impl Iterator<Item = (&'a str, &'a Vec<Value>)> {
    let is_region =
        |region: &Value| region.get("start").is_some() && region.get("labels").is_some();
    let lists =
        record.as_object().0.iter().filter_map(|(key, value)| Some((&**key, value.as_array()?)));
    lists.filter(move |(_, regions)| regions.iter().any(is_region))
}

pub fn is_match(record: &Record, has_text: bool) -> Result<bool> {
    let has_annotation_keys =
        record.contains_key("annotation_id") && record.contains_key("annotator");
    Ok(match has_text {
        true => has_annotation_keys || list_regions(record).next().is_some(),
        false => has_annotation_keys || is_task(record)?,
    })
}

/// Returns a span for each label of each of `regions`. A region without `labels` must repeat a
/// labelled span, as the choices and comments on a region do.
fn parse_regions(regions: &[&Value], text: &str) -> Result<Vec<ToolSpan>> {
    let (mut spans, mut unlabelled) = (Vec::new(), Vec::new());
    for region in regions.iter().filter_map(|region| region.as_object()).map(Object) {
        if region.get("start", "", Some)?.or(region.get("labels", "", Some)?).is_none() {
            continue;
        }
        let [start, end] = ["start", "end"].map(|key| region.require(key, WHOLE, whole));
        let (start, end) = (start?, end?);
        let mut labels = region.get("labels", STRINGS, strings)?.unwrap_or_default();
        labels.retain(|label| !label.trim().is_empty());
        if labels.is_empty() {
            unlabelled.push(((start, end), region));
        }
        // The editor writes a line break in a region's text as a backslash and `n`.
        let expected_text = stated(region, "text")?.map(|stated| {
            match stated.contains("\\n") && !text.contains(stated) {
                true => stated.replace("\\n", "\n"),
                false => stated.to_owned(),
            }
        });
        spans.extend(labels.iter().map(|label| ToolSpan {
            start,
            end,
            label: label.trim().to_owned(),
            expected_text: expected_text.clone(),
        }));
    }
    let labelled: std::collections::HashSet<_> =
        spans.iter().map(|span| (span.start, span.end)).collect();
    match unlabelled.iter().find(|(offsets, _)| !labelled.contains(offsets)) {
        Some((_, region)) => {
            let found = excerpt(&Vec::from_iter(region.0.keys().map(String::as_str)).join(", "));
            Err(Fault::Expected {
                expected: "a region with one or more `labels` among its keys",
                found,
            })
        }
        None => Ok(spans),
    }
}

/// Returns the regions of the annotation that counts: the ground truth, or else the newest that was
/// not cancelled. `None` if there is none.
fn select_regions<'a>(task: &'a Record, checker: &mut Checker) -> Result<Option<Vec<&'a Value>>> {
    let mut annotations = task.as_object().list("annotations", Ok)?;
    annotations.extend(task.as_object().list("completions", Ok)?);
    let is_set = |annotation: Object, key| annotation.0.get(key).is_some_and(|flag| flag == true);
    annotations.retain(|&annotation| {
        !is_set(annotation, "was_cancelled") && !is_set(annotation, "skipped")
    });
    checker.report.superseded_annotations += annotations.len().saturating_sub(1);
    let rank = |&annotation: &Object<'a>| {
        (is_set(annotation, "ground_truth"), annotation.0.get("created_at").and_then(Value::as_str))
    };
    let Some(annotation) = annotations.into_iter().max_by_key(rank) else { return Ok(None) };
    let values = annotation.list("result", |result| result.get("value", "", Some))?;
    Ok(Some(values.into_iter().flatten().collect()))
}

/// Returns the document of `record`, or `None` if it is an older annotation of the previous task.
pub fn read(
    record: &Record,
    options: &ReadOptions,
    previous_task_id: &mut Option<String>,
    checker: &mut Checker,
) -> Result<Option<Document>> {
    let task_id = record.get_id("id")?;
    let data = match record.contains_key(options.text_key()) {
        true => None,
        false => record.get_record("data")?,
    };
    let (label_keys, lists): (Vec<_>, Vec<_>) = list_regions(record).unzip();
    let regions = if data.is_some() {
        select_regions(record, checker)?
    } else {
        // JSON-MIN lists a task's annotations newest first, and omits the key of an empty one.
        let has_annotation = record.get("annotation_id")?.is_some();
        let is_repeated =
            std::mem::replace(previous_task_id, task_id.clone()) == task_id && task_id.is_some();
        if has_annotation && is_repeated && options.purpose == Purpose::Labels {
            checker.report.superseded_annotations += 1;
            return Ok(None);
        }
        (has_annotation || !lists.is_empty()).then(|| lists.into_iter().flatten().collect())
    };
    let data = data.as_ref().unwrap_or(record);
    let text = data.get_text(options.text_key())?;
    let spans = parse_regions(regions.as_deref().unwrap_or_default(), text)?;
    let events = locate_events(text, &spans, &UNITS, checker);
    let mut document = build_tool_document(data, &label_keys, events, options, checker)?;
    let is_our_export = data.contains_key(SOURCE_RECORD_KEY);
    if !is_our_export {
        document.id = document.id.or(task_id);
    }
    if regions.is_none() {
        document.unannotated = span_whole_text(text);
        checker.report.unreviewed_tasks += usize::from(options.purpose == Purpose::Labels);
    } else if options.purpose == Purpose::Labels
        && spans.is_empty()
        && !is_our_export
        && std::ptr::eq(data, record)
    {
        check_fields(&document)?;
    }
    Ok(Some(document))
}
