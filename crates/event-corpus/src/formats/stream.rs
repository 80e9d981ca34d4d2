//! Reading one file of any format that needs no second file.

use std::path::Path;

use super::recognise::{self, Head};
use super::records::Records;
use super::table::{MAX_TITLE_LINES, Table};
use super::{Format, Input, ReadOptions, Report, columns, conll, folder, json};
use crate::jsonl::MAX_LINE_BYTES;
use crate::lines::Lines;
use crate::{Document, Error, Fault, Result, files};

pub(super) enum Stream {
    Json(Records, json::Reader),
    /// `tagged` counts the words of the line before, if it looked like CoNLL.
    Text {
        lines: Lines<Input>,
        tagged: Option<usize>,
    },
    /// A file's name and contents, until they are read.
    Document(Option<(String, Input)>),
    Table(Box<Table>),
    Conll(conll::Reader),
    Conllu(Lines<Input>),
    Frames(columns::Frames),
}

impl Stream {
    pub fn new(
        path: &Path,
        head: Head,
        options: &ReadOptions,
        report: &mut Report,
    ) -> Result<Self> {
        let file = path.display().to_string();
        if options.format == Some(Format::Document) {
            return Ok(Self::Document(Some((file, head.rewind()))));
        }
        let format = head.format(path, options).map_err(Error::file(&file))?;
        if format.is_json() {
            let records = Records::new(file, head.rewind(), options.skip_invalid);
            return Ok(Self::Json(records, json::Reader::new(format)));
        }
        let lines = Lines::new(file, head.rewind());
        Ok(match format {
            Format::Csv | Format::Tsv => Self::Table(Table::new(lines, options, report)?.into()),
            Format::Conll => Self::Conll(conll::Reader::new(lines)),
            Format::Conllu => Self::Conllu(lines),
            Format::Frames => Self::Frames(columns::Frames::new(lines, folder::stem(path))),
            _ => Self::Text { lines, tagged: None },
        })
    }

    /// The documents of the next record.
    pub fn read(
        &mut self,
        options: &ReadOptions,
        report: &mut Report,
    ) -> Result<Option<Vec<Document>>> {
        let mut placeholder = Document::default();
        match self.read_record(options, report, &mut placeholder) {
            Err(error) if matches!(self, Self::Document(_)) || error.is_confined_to_record() => {
                options.skip_record(error, placeholder).map(Some)
            }
            result => result,
        }
    }

    /// On an error, `placeholder` gets the id and the fields of the record, if those are readable.
    fn read_record(
        &mut self,
        options: &ReadOptions,
        report: &mut Report,
        placeholder: &mut Document,
    ) -> Result<Option<Vec<Document>>> {
        let (format, document) = match self {
            Self::Json(records, reader) => {
                return reader.read(records, options, report, placeholder);
            }
            Self::Text { lines, tagged } => {
                let Some(text) = lines.read()? else { return Ok(None) };
                // A title or a damaged first line must not turn a whole corpus into prose.
                let words = recognise::tagged_words(&text)
                    .and_then(|(words, tag)| (words == 2 || tag == "O").then_some(words));
                let conll = std::mem::replace(tagged, words) == words && words.is_some();
                let may_be_header = lines.number <= MAX_TITLE_LINES;
                let other = recognise::by_line(&text)
                    .filter(|format| may_be_header || !format.is_table())
                    .or(conll.then_some(Format::Conll));
                if let Some(format) = other.filter(|_| options.format.is_none()) {
                    return Err(lines.locate(Fault::NotPlainText { format }));
                }
                (Format::Text, Some(Document { text, ..Document::default() }))
            }
            Self::Document(unread) => {
                let Some((file, input)) = unread.take() else { return Ok(None) };
                (Format::Document, Some(read_whole_file(&file, input)?))
            }
            Self::Table(table) => (table.format(), table.read_row(options, placeholder)?),
            Self::Conll(reader) => (Format::Conll, reader.read_sentence()?),
            Self::Conllu(lines) => (Format::Conllu, columns::conllu(lines)?),
            Self::Frames(frames) => (Format::Frames, frames.read(report)?),
        };
        report.saw(format);
        Ok(document.map(|document| vec![document]))
    }
}

fn read_whole_file(file: &str, input: Input) -> Result<Document> {
    let text = files::text(file, input, MAX_LINE_BYTES)?;
    match recognise::is_binary(&text) {
        true => Err(Error::file(file)(Fault::Unreadable { problem: recognise::NOT_TEXT })),
        false => Ok(Document { text, ..Document::default() }),
    }
}
