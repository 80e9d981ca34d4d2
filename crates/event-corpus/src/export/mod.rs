//! Writes detections for other programs: JSON Lines, spreadsheets, Label Studio and doccano.
//!
//! ```
//! use event_corpus::Document;
//! use event_corpus::export::{Exporter, OutputFormat};
//!
//! let mut output = Vec::new();
//! let mut exporter = Exporter::new(&mut output, OutputFormat::Doccano);
//! exporter.write(&Document { text: "It rained.".into(), ..Document::default() }, &[])?;
//! exporter.finish()?;
//! assert!(output.starts_with(br#"{"text":"It rained.","label":[]"#));
//! # Ok::<(), std::io::Error>(())
//! ```

mod annotation_tools;
mod spool;
mod table;

use std::fmt;
use std::io::{self, ErrorKind, Write};
use std::str::FromStr;

pub use self::annotation_tools::{LABEL_CONFIG_HEADER, format_label_config};
pub(crate) use self::annotation_tools::{PREDICTION_KEY, SOURCE_RECORD_KEY};
use self::spool::Spool;
use self::table::Table;
use crate::{Detection, Document, Fault, bare_name, jsonl};

/// A format of detections. It parses from its name, in any letter case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputFormat {
    /// A corpus line for each record.
    #[default]
    Jsonl,
    /// A row for each event.
    Csv,
    /// A JSON array of Label Studio tasks with predictions, for [`format_label_config`].
    LabelStudio,
    /// JSON Lines for a sequence-labelling project of doccano.
    Doccano,
}

impl OutputFormat {
    /// Every format.
    pub const ALL: [Self; 4] = [Self::Jsonl, Self::Csv, Self::LabelStudio, Self::Doccano];

    /// Such as `label-studio`.
    pub fn name(self) -> &'static str {
        ["jsonl", "csv", "label-studio", "doccano"][self as usize]
    }
}

impl fmt::Display for OutputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for OutputFormat {
    type Err = Fault;

    fn from_str(name: &str) -> Result<Self, Fault> {
        let format =
            Self::ALL.into_iter().find(|format| bare_name(format.name()) == bare_name(name));
        let expected = "jsonl, csv, label-studio or doccano";
        format.ok_or_else(|| Fault::Expected { expected, found: name.to_owned() })
    }
}

/// Returns the lowest score of `detections`, which is the certainty of their document.
fn find_min_score(detections: &[Detection]) -> Option<f32> {
    detections.iter().map(|detection| detection.score).min_by(f32::total_cmp)
}

/// Writes documents with their detections, each in one call to the output.
#[derive(Debug)]
pub struct Exporter<W> {
    output: W,
    format: OutputFormat,
    table: Table,
    spool: Option<Spool>,
    has_started: bool,
}

impl<W: Write> Exporter<W> {
    /// Creates an exporter that writes each document immediately.
    pub fn new(output: W, format: OutputFormat) -> Self {
        Self { output, format, table: Table::default(), spool: None, has_started: false }
    }

    /// Orders the documents by their lowest score, ascending, with those without events last. They
    /// stay in a temporary file until [`Self::finish`].
    pub fn least_certain_first(self) -> io::Result<Self> {
        Ok(Self { spool: Some(Spool::new()?), ..self })
    }

    /// Writes one document. The annotation tools get no blank or invalid one.
    pub fn write(&mut self, document: &Document, detections: &[Detection]) -> io::Result<()> {
        let is_task = document.error.is_none() && !document.text.trim().is_empty();
        let record = match self.format {
            OutputFormat::Jsonl => {
                jsonl::format_detections(document, detections).map(|line| line + "\n")
            }
            OutputFormat::Csv => self.table.format_rows(document, detections),
            _ if !is_task => return Ok(()),
            OutputFormat::LabelStudio => {
                annotation_tools::format_label_studio_task(document, detections)
            }
            OutputFormat::Doccano => annotation_tools::format_doccano_line(document, detections),
        };
        let record = record.map_err(|fault| io::Error::new(ErrorKind::InvalidInput, fault))?;
        match &mut self.spool {
            _ if record.is_empty() => Ok(()),
            Some(spool) => spool.push(find_min_score(detections).unwrap_or(f32::INFINITY), &record),
            None => self.write_record(&record),
        }
    }

    fn write_record(&mut self, record: &str) -> io::Result<()> {
        let is_first = !std::mem::replace(&mut self.has_started, true);
        let prefix = match self.format {
            OutputFormat::Csv if is_first => &self.table.format_header(),
            OutputFormat::LabelStudio if is_first => "[\n",
            OutputFormat::LabelStudio if !record.is_empty() => ",\n",
            _ => "",
        };
        self.output.write_all([prefix, record].concat().as_bytes())
    }

    /// Writes the remaining documents and the end of the format, and flushes the output.
    pub fn finish(mut self) -> io::Result<()> {
        if let Some(spool) = self.spool.take() {
            spool.drain_sorted(|record| self.write_record(record))?;
        }
        // An output without records still has its header.
        self.write_record("")?;
        if self.format == OutputFormat::LabelStudio {
            self.output.write_all(b"\n]\n")?;
        }
        self.output.flush()
    }
}
