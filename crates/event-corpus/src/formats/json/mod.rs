//! The JSON formats. One reader recognises each record, and a module maps it to its documents.

mod corpora;
mod doccano;
mod label_studio;
mod maven;
mod offset_units;
mod omnievent;
mod values;

use serde_json::Value;

use super::records::Records;
use super::report::Checker;
use super::unknown_labels::check_fields;
use super::{Format, Purpose, ReadOptions, Report};
use crate::jsonl::line;
use crate::jsonl::record::Record;
use crate::tokens::split_tag;
use crate::{Document, Error, Fault};

type Result<T> = std::result::Result<T, Fault>;

/// The state that the records of one file share.
pub(super) struct Reader {
    previous_format: Format,
    /// The Label Studio task of the previous record.
    previous_task_id: Option<String>,
}

impl Reader {
    pub fn new(format: Format) -> Self {
        Self { previous_format: format, previous_task_id: None }
    }

    /// Returns the documents of the next record. If that is invalid, `placeholder` gets its id and
    /// its fields.
    pub fn read(
        &mut self,
        records: &mut Records,
        options: &ReadOptions,
        report: &mut Report,
        placeholder: &mut Document,
    ) -> crate::Result<Option<Vec<Document>>> {
        let Some((record, file, line)) = records.read()? else { return Ok(None) };
        let documents = self.map_record(&record, options, &mut Checker::new(report, file, line));
        documents.map(Some).map_err(|fault| {
            placeholder.id = record.get_id("id").unwrap_or_default();
            placeholder.fields = record.collect_fields(&["id"]);
            Error::Line { file: file.to_owned(), line, fault }
        })
    }

    fn map_record(
        &mut self,
        record: &Record,
        options: &ReadOptions,
        checker: &mut Checker,
    ) -> Result<Vec<Document>> {
        let format = match options.format {
            Some(format) => format,
            None => self.recognise_format(record, options)?,
        };
        self.previous_format = format;
        checker.report.saw(format);
        let document = match format {
            Format::Jsonl => {
                let document = line::read_document(record, options.text_key())?;
                if options.purpose == Purpose::Labels && record.get("events")?.is_none() {
                    check_fields(&document)?;
                }
                Some(document)
            }
            Format::Doccano => Some(doccano::read(record, options, checker)?),
            Format::LabelStudio => {
                label_studio::read(record, options, &mut self.previous_task_id, checker)?
            }
            _ => {
                record.check_values()?;
                return match format {
                    Format::Maven | Format::MavenEre => maven::read(record, format, checker),
                    Format::OmniEvent => Ok(vec![omnievent::read(record, checker)?]),
                    _ => corpora::read(record, format, checker),
                };
            }
        };
        Ok(Vec::from_iter(document))
    }

    /// Returns the format that the keys of `record` show, or else that of the previous record.
    fn recognise_format(&self, record: &Record, options: &ReadOptions) -> Result<Format> {
        let has = |key| record.get(key).map(|value| value.is_some());
        let get_list = |key| record.get(key).map(|value| value.and_then(Value::as_array));
        let has_text = record.contains_key(options.text_key());
        let first_label = get_list("labels")?.and_then(|labels| labels.first()?.as_str());
        let has_tags = first_label.and_then(split_tag).is_some();
        // The research corpora have fixed keys, so `text_field` rules them out.
        let may_be_corpus = options.text_field.is_none();
        Ok(match () {
            () if may_be_corpus && has_text && omnievent::is_match(record)? => Format::OmniEvent,
            () if has_text && has("events")? => Format::Jsonl,
            () if label_studio::is_match(record, has_text)? => Format::LabelStudio,
            () if has_text && doccano::is_match(record, self.previous_format)? => Format::Doccano,
            () if !may_be_corpus => Format::Jsonl,
            () if !has_text && maven::is_maven_ere(record)? => Format::MavenEre,
            () if has("event_mentions")? && has("sentences")? => Format::WikiEvents,
            () if has("event_mentions")? => Format::OneIe,
            () if get_list("tokens")?.is_some() && has("labels")? && (has_tags || !has_text) => {
                Format::Minion
            }
            () if has_text => Format::Jsonl,
            // RAMS has the keys of DyGIE++, and its events under another.
            () if has("sentences")? && !has("evt_triggers")? => Format::DyGie,
            () if get_list("content")?.is_some() => Format::Maven,
            () if has("content")? && has("events")? => Format::FewFc,
            () => self.previous_format,
        })
    }
}
