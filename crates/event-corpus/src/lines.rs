//! The lines of a text file, however they end.

use std::io::{BufRead, ErrorKind};

use crate::jsonl::MAX_LINE_BYTES;
use crate::{Error, Fault, Result};

/// Gives `take` the bytes that are waiting, which are none only at the end, and drops as many as it
/// says.
pub(crate) fn feed<T>(
    input: &mut impl BufRead,
    take: impl FnOnce(&[u8]) -> (usize, T),
) -> std::io::Result<T> {
    loop {
        match input.fill_buf() {
            Ok(bytes) => {
                let (used, result) = take(bytes);
                input.consume(used);
                return Ok(result);
            }
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
}

/// Reads lines that end in LF, CRLF or CR, holding one at a time.
#[derive(Debug)]
pub(crate) struct Lines<R> {
    pub file: String,
    /// That of the last line, from 1.
    pub number: usize,
    input: R,
    after_return: bool,
}

impl<R: BufRead> Lines<R> {
    pub fn new(file: String, input: R) -> Self {
        Self { file, number: 0, input, after_return: false }
    }

    /// Places a fault on the last line.
    pub fn locate(&self, fault: Fault) -> Error {
        Error::Line { file: self.file.clone(), line: self.number, fault }
    }

    /// The next line, without its end or a byte-order mark.
    pub fn read(&mut self) -> Result<Option<String>> {
        let line = self.read_bytes()?.map(String::from_utf8).transpose();
        line.map_err(|_| self.locate(Fault::Encoding))
    }

    /// Like [`Self::read`], without the check of the encoding.
    pub fn read_bytes(&mut self) -> Result<Option<Vec<u8>>> {
        let (mut line, mut ended, mut more) = (Vec::new(), false, true);
        while more && !ended && line.len() <= MAX_LINE_BYTES {
            more = feed(&mut self.input, |bytes| {
                if std::mem::take(&mut self.after_return) && bytes.starts_with(b"\n") {
                    return (1, true);
                }
                let end = memchr::memchr2(b'\n', b'\r', bytes);
                line.extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]);
                ended = end.is_some();
                self.after_return = end.is_some_and(|end| bytes[end] == b'\r');
                (end.map_or(bytes.len(), |end| end + 1), !bytes.is_empty())
            })
            .map_err(Error::io(&self.file))?;
        }
        self.number += usize::from(ended || !line.is_empty());
        if line.len() > MAX_LINE_BYTES {
            return Err(self.locate(Fault::TooLong { limit: MAX_LINE_BYTES }));
        }
        // Files that were joined with `cat` have a byte-order mark on later lines too.
        let mark = "\u{FEFF}".as_bytes();
        line.drain(
            ..mark.len() * line.chunks(mark.len()).take_while(|&chunk| chunk == mark).count(),
        );
        Ok(Some(line).filter(|line| ended || !line.is_empty()))
    }
}
