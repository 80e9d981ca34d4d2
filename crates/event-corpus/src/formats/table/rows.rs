//! Splits a table into rows and cells with the `csv` crate, and checks their quoting.

use std::io::{self, Read};

use csv::{ByteRecord, ReaderBuilder, Terminator};

use crate::formats::Input;
use crate::jsonl::MAX_LINE_BYTES;
use crate::lines::Lines;
use crate::{Error, Fault, Result};

fn create_parser<R: Read>(input: R, delimiter: u8) -> csv::Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(delimiter)
        .terminator(Terminator::Any(b'\n'))
        .has_headers(false)
        .flexible(true);
    builder.from_reader(input)
}

fn decode_cells(record: &ByteRecord) -> Vec<String> {
    record.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect()
}

/// Returns the cells of one line.
pub(super) fn split_line(line: &str, delimiter: u8) -> Vec<String> {
    let record = create_parser(line.as_bytes(), delimiter).into_byte_records().next();
    record.and_then(|record| record.ok()).as_ref().map(decode_cells).unwrap_or_default()
}

/// Gives the parser one line at a time, so that `row` holds exactly the source of the current row.
struct LineSource {
    lines: Lines<Input>,
    row: Vec<u8>,
    consumed_bytes: usize,
    first_line: usize,
}

impl Read for LineSource {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.consumed_bytes == self.row.len() {
            let Some(line) = self.lines.read_bytes().map_err(io::Error::other)? else { break };
            if self.row.is_empty() {
                self.first_line = self.lines.number;
            }
            if !(self.row.is_empty() && line.is_empty()) {
                self.row.extend(line.iter().chain(b"\n"));
            }
            if self.row.len() > MAX_LINE_BYTES {
                return Err(io::Error::other(
                    self.locate(Fault::RecordTooLong { limit: MAX_LINE_BYTES }),
                ));
            }
        }
        let count = (&self.row[self.consumed_bytes..]).read(buffer)?;
        self.consumed_bytes += count;
        Ok(count)
    }
}

impl LineSource {
    fn locate(&self, fault: Fault) -> Error {
        Error::Line { file: self.lines.file.clone(), line: self.first_line, fault }
    }
}

pub(super) struct Rows {
    parser: csv::Reader<LineSource>,
    delimiter: u8,
}

/// Returns whether quoting `cells` as RFC 4180 does gives `row` back. The parser accepts any quotes,
/// and would drop a stray one or let it absorb the following rows.
fn is_well_quoted(mut row: &str, cells: &[String]) -> bool {
    cells.iter().all(|cell| {
        let rest = match row.starts_with('"') {
            true => row.strip_prefix(&format!("\"{}\"", cell.replace('"', "\"\""))),
            false => row.strip_prefix(cell),
        };
        rest.map(|rest| row = rest.get(1..).unwrap_or_default()).is_some()
    })
}

impl Rows {
    /// `first_line` is the last line that `lines` returned.
    pub fn new(lines: Lines<Input>, first_line: Option<&str>, delimiter: u8) -> Self {
        let row = first_line.map(|line| format!("{line}\n").into_bytes()).unwrap_or_default();
        let source = LineSource { first_line: lines.number, lines, row, consumed_bytes: 0 };
        Self { parser: create_parser(source, delimiter), delimiter }
    }

    pub fn delimiter(&self) -> u8 {
        self.delimiter
    }

    /// Places `fault` on the first line of the last row.
    pub fn locate(&self, fault: Fault) -> Error {
        self.parser.get_ref().locate(fault)
    }

    /// Returns the cells of the next row. One line with stray quotes is read literally if it then has
    /// `column_count` cells, as databases export TSV without quoting.
    pub fn read_cells(&mut self, column_count: Option<usize>) -> Result<Option<Vec<String>>> {
        let mut record = ByteRecord::new();
        let has_row = self.parser.read_byte_record(&mut record).map_err(|error| {
            let cause = match error.into_kind() {
                csv::ErrorKind::Io(cause) => cause,
                other => io::Error::other(format!("{other:?}")),
            };
            cause.downcast().unwrap_or_else(Error::io(&self.parser.get_ref().lines.file))
        })?;
        if !has_row {
            return Ok(None);
        }
        let source = self.parser.get_mut();
        let (row, last_line) = (std::mem::take(&mut source.row), source.lines.number);
        source.consumed_bytes = 0;
        let row = String::from_utf8(row).map_err(|_| self.locate(Fault::Encoding))?;
        let (row, cells) = (row.strip_suffix('\n').unwrap_or(&row), decode_cells(&record));
        if !row.contains('"') || is_well_quoted(row, &cells) {
            return Ok(Some(cells));
        }
        let literal: ByteRecord = row.as_bytes().split(|&byte| byte == self.delimiter).collect();
        match !row.contains('\n') && column_count == Some(literal.len()) {
            true => Ok(Some(decode_cells(&literal))),
            false => Err(self.locate(Fault::Quoting { last_line })),
        }
    }
}
