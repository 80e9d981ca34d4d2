//! Cutting JSON into records: objects on a line each, indented, or in one array.

use super::Input;
use crate::error::excerpt;
use crate::jsonl::MAX_LINE_BYTES;
use crate::jsonl::line::json_fault;
use crate::jsonl::record::Record;
use crate::lines::feed;
use crate::{Error, Fault, Result};

/// The nesting at which `serde_json` refuses.
const MAX_DEPTH: usize = 128;

pub(super) struct Records {
    file: String,
    input: Input,
    scanner: Scanner,
}

/// Follows brackets and strings only as far as to see where a record ends. `serde_json` judges it.
#[derive(Default)]
struct Scanner {
    /// Whether it must find the start of the next record after an invalid one.
    recovers: bool,
    /// The line breaks so far.
    breaks: usize,
    after_return: bool,
    at_line_start: bool,
    /// The line of the `[` of the enclosing array.
    array_line: Option<usize>,
    /// Whether the last complete record had one line.
    is_line_delimited: bool,
    record: RecordState,
}

#[derive(Default)]
struct RecordState {
    bytes: Vec<u8>,
    first_line: usize,
    depth: usize,
    is_too_deep: bool,
    /// Whether this is a line that starts no object.
    is_stray_line: bool,
    in_string: bool,
    escaped: bool,
}

impl Scanner {
    /// Takes bytes, up to the end of a record if it finds one.
    fn scan(&mut self, bytes: &[u8]) -> (usize, bool) {
        let (mut start, mut ended, mut index) = (0, false, 0);
        while let Some(&byte) = bytes.get(index).filter(|_| !ended) {
            let in_record = self.record.depth > 0 || self.record.is_stray_line;
            let recovers = self.recovers && self.array_line.is_none();
            // An unindented `{` starts the next record, so this one is truncated.
            if recovers && in_record && self.at_line_start && byte == b'{' {
                ended = true;
                break;
            }
            index += 1;
            let (line, is_break) = (self.breaks + 1, matches!(byte, b'\n' | b'\r'));
            self.breaks += usize::from(is_break && !(self.after_return && byte == b'\n'));
            (self.after_return, self.at_line_start) = (byte == b'\r', is_break);
            if !in_record {
                start = if self.start_record(byte, line) { index - 1 } else { index };
            } else if is_break {
                ended = self.ends_at_line_break(line);
            } else if !self.record.is_stray_line {
                self.record.advance(byte);
                ended = self.record.depth == 0 || self.record.is_too_deep && !self.recovers;
                if ended {
                    self.is_line_delimited = line == self.record.first_line;
                }
            }
        }
        self.record.bytes.extend_from_slice(&bytes[start..index]);
        (index, ended || bytes.is_empty() || self.record.bytes.len() > MAX_LINE_BYTES)
    }

    /// Handles a `byte` between records, and returns whether it starts one.
    fn start_record(&mut self, byte: u8, line: usize) -> bool {
        match (byte, self.array_line) {
            // The last three are the bytes of a byte-order mark.
            (b' ' | b'\t' | b'\n' | b'\r' | b',' | 0xEF | 0xBB | 0xBF, _) => {}
            (b'[', None) => self.array_line = Some(line),
            (b']', Some(_)) => self.array_line = None,
            (b'{', _) => self.record.depth = 1,
            _ => {
                self.record.is_stray_line = true;
                // A line such as `[error] ...` opens no array.
                self.array_line.take_if(|array_line| *array_line == line);
            }
        }
        self.record.first_line = line;
        self.record.depth > 0 || self.record.is_stray_line
    }

    /// Returns whether the break at the end of `line` ends the current record, as an invalid one.
    fn ends_at_line_break(&mut self, line: usize) -> bool {
        let record = &mut self.record;
        let is_first_line = line == record.first_line;
        let is_unclosed_string = std::mem::take(&mut record.in_string);
        record.escaped = false;
        record.is_stray_line
            || is_unclosed_string && (is_first_line || !self.recovers)
            || self.recovers && self.is_line_delimited && is_first_line
    }
}

impl RecordState {
    fn advance(&mut self, byte: u8) {
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            return;
        }
        match byte {
            b'"' => self.in_string = true,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth -= 1,
            _ => {}
        }
        self.is_too_deep |= self.depth > MAX_DEPTH;
    }

    fn parse(&self) -> std::result::Result<Record<'_>, Fault> {
        if self.is_stray_line {
            let found = excerpt(String::from_utf8_lossy(&self.bytes).trim_end());
            return Err(Fault::Expected { expected: "a JSON object", found });
        }
        if self.bytes.len() > MAX_LINE_BYTES {
            return Err(Fault::RecordTooLong { limit: MAX_LINE_BYTES });
        }
        let text = str::from_utf8(&self.bytes).map_err(|_| Fault::Encoding)?.trim_end();
        let to_fault = |error: serde_json::Error| Fault::Record {
            cause: json_fault(&error),
            line: self.first_line + error.line().saturating_sub(1),
            column: error.column(),
        };
        if self.is_too_deep {
            serde_json::from_str::<serde_json::Value>(text).map_err(to_fault)?;
        }
        Record::parse(text).map_err(to_fault)
    }
}

impl Records {
    /// With `recovers`, reading can continue after an invalid record.
    pub fn new(file: String, input: Input, recovers: bool) -> Self {
        Self { file, input, scanner: Scanner { recovers, ..Scanner::default() } }
    }

    /// The next record, its file, and the line on which it starts.
    pub fn read(&mut self) -> Result<Option<(Record<'_>, &str, usize)>> {
        let Self { file, input, scanner } = self;
        scanner.record = RecordState::default();
        while !feed(input, |bytes| scanner.scan(bytes)).map_err(Error::io(&*file))? {}
        let (line, record) = match scanner.record.bytes[..] {
            [] if scanner.array_line.take().is_some() => {
                let problem = "the array has no closing `]`; the file may be cut off";
                (scanner.breaks + 1, Err(Fault::Unreadable { problem }))
            }
            [] => return Ok(None),
            _ => (scanner.record.first_line, scanner.record.parse()),
        };
        let locate = |fault| Error::Line { file: file.clone(), line, fault };
        Ok(Some((record.map_err(locate)?, file, line)))
    }
}
