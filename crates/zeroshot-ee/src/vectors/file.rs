//! Files of word vectors: GloVe's text, word2vec's text and binary, and fastText's `.vec`.

use std::fs::File;
use std::io::{BufRead, Cursor, Read};
use std::path::Path;

use event_corpus::files;

use super::WordVectors;
use crate::{Error, Result};

/// The longest line of a text file, and the longest word of a binary one.
const MAX_LINE_BYTES: usize = 1 << 20;
/// The most dimensions of a vector.
const MAX_WIDTH: usize = 1 << 14;
/// The first bytes of files that are often given by mistake, and what to do about each.
const OTHER_FILES: [(&[u8], &str); 3] = [
    (b"PK\x03\x04", "this is a zip archive; unpack it, and give one of its files"),
    (b"\xBA\x16\x4F\x2F", "this is a fastText model; give the `.vec` file that comes with it"),
    (b"version https://git-lfs", "this is a Git LFS pointer; fetch the file with `git lfs pull`"),
];

const FORMATS: &str = "the formats that can be read are GloVe's text, word2vec's text or binary, and \
                       fastText's `.vec`, but not its `.bin`";

/// What is wrong at the place that was reached.
type Fault = String;

pub(super) fn read(path: &Path, keep: &dyn Fn(&str) -> bool) -> Result<WordVectors> {
    let file = path.display().to_string();
    let input = File::open(path).and_then(files::decode).map_err(Error::in_file(path))?;
    let mut reader = Reader { input: Box::new(input), line: 0, bytes: Vec::new() };
    reader.all(keep).map_err(|fault| Error::at_line(&file, reader.line, fault))
}

struct Reader {
    input: Box<dyn BufRead>,
    /// In a binary file, each vector counts as a line.
    line: usize,
    bytes: Vec<u8>,
}

impl Reader {
    fn all(&mut self, keep: &dyn Fn(&str) -> bool) -> std::result::Result<WordVectors, Fault> {
        self.line = 1;
        let start = self.peek()?;
        if let Some((_, advice)) = OTHER_FILES.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err((*advice).into());
        }
        let marked = start.starts_with("\u{FEFF}".as_bytes());
        let (count, width, binary) = layout(&start[if marked { 3 } else { 0 }..])
            .map_err(|fault| format!("{fault}; {FORMATS}"))?;
        self.input.consume(if marked { 3 } else { 0 });
        self.line = 0;
        if count.is_some() {
            self.next_line()?;
        }
        let (mut vectors, mut found) = (WordVectors::empty(width), 0);
        while if binary { self.binary(&mut vectors, keep) } else { self.text(&mut vectors, keep) }?
        {
            found += 1;
        }
        match count {
            Some(count) if count != found => {
                Err(format!("the header promises {count} vectors, but the file has {found}"))
            }
            _ => Ok(vectors),
        }
    }

    /// The start of the input, which stays unread.
    fn peek(&mut self) -> std::result::Result<Vec<u8>, Fault> {
        let mut start = Vec::new();
        let read = (&mut self.input).take(MAX_LINE_BYTES as u64).read_to_end(&mut start);
        read.map_err(|cause| cause.to_string())?;
        let rest = std::mem::replace(&mut self.input, Box::new(std::io::empty()));
        self.input = Box::new(Cursor::new(start.clone()).chain(rest));
        Ok(start)
    }

    /// Reads up to `end` into `self.bytes`, and says whether there was anything.
    fn until(&mut self, end: u8) -> std::result::Result<bool, Fault> {
        self.bytes.clear();
        self.line += 1;
        let read = (&mut self.input).take(MAX_LINE_BYTES as u64).read_until(end, &mut self.bytes);
        match read.map_err(|cause| cause.to_string())? {
            MAX_LINE_BYTES => Err(format!("the line is over the limit of {MAX_LINE_BYTES} bytes")),
            read => Ok(read > 0),
        }
    }

    /// Reads the next line that is not blank.
    fn next_line(&mut self) -> std::result::Result<bool, Fault> {
        while self.until(b'\n')? {
            if !self.bytes.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn text(
        &mut self,
        vectors: &mut WordVectors,
        keep: &dyn Fn(&str) -> bool,
    ) -> std::result::Result<bool, Fault> {
        if !self.next_line()? {
            return Ok(false);
        }
        let (line, width) = (self.bytes.trim_ascii_end(), vectors.width());
        // Most lines are unwanted. Counting their gaps finds the word without reading a number.
        let gaps = line.iter().map(|&byte| u32::from(byte == b' ' || byte == b'\t')).sum::<u32>();
        let first = line.split(u8::is_ascii_whitespace).next().unwrap_or_default();
        if gaps as usize == width && !keep(&String::from_utf8_lossy(first)) {
            return Ok(true);
        }
        let line = String::from_utf8_lossy(line);
        let fields: Vec<&str> = line.split_ascii_whitespace().collect();
        let Some(cut) = fields.len().checked_sub(width) else {
            return Err(format!(
                "expected a word and {width} numbers, found {} fields",
                fields.len()
            ));
        };
        if cut == 0 && !line.starts_with([' ', '\t']) {
            return Err(format!("expected a word and {width} numbers, found {width} fields"));
        }
        let word = fields[..cut].join(" ");
        if keep(&word) {
            let number = |field: &&str| {
                let value = field.parse().ok().filter(|value: &f32| value.is_finite());
                value.ok_or_else(|| format!("{field:.40} is not a finite number"))
            };
            let values: std::result::Result<_, _> = fields[cut..].iter().map(number).collect();
            vectors.insert(word, values?);
        }
        Ok(true)
    }

    fn binary(
        &mut self,
        vectors: &mut WordVectors,
        keep: &dyn Fn(&str) -> bool,
    ) -> std::result::Result<bool, Fault> {
        // The original tool ends each vector with a line feed, and gensim does not.
        if !self.until(b' ')? || self.bytes == b"\n" {
            return Ok(false);
        }
        let word = String::from_utf8_lossy(self.bytes.trim_ascii()).into_owned();
        self.bytes.resize(4 * vectors.width(), 0);
        let read = self.input.read_exact(&mut self.bytes);
        read.map_err(|cause| format!("the vector of {word:.40} is cut short: {cause}"))?;
        if keep(&word) {
            let values: Vec<f32> =
                self.bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
            if !values.iter().all(|value| value.is_finite()) {
                return Err(format!("the vector of {word:.40} is not finite"));
            }
            vectors.insert(word, values);
        }
        Ok(true)
    }
}

/// From the start of a file: the number of vectors if a header gives it, their width, and whether
/// they are binary.
fn layout(start: &[u8]) -> std::result::Result<(Option<usize>, usize, bool), Fault> {
    let mut lines = start.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let first = String::from_utf8_lossy(lines.next().ok_or("the file is empty")?);
    // fastText's old models have no magic number, and start with small binary integers.
    if first.contains('\0') {
        return Err("this is a binary file with no `count dimensions` header".into());
    }
    if first.trim().contains('\r') {
        return Err("the lines end in carriage returns; save the file with line feeds".into());
    }
    let fields: Vec<&str> = first.split_ascii_whitespace().collect();
    let (count, width) = match fields[..] {
        [count, width] if let (Ok(count), Ok(width)) = (count.parse(), width.parse()) => {
            (Some(count), width)
        }
        _ => {
            let after_word = fields.iter().skip(1).rev();
            (None, after_word.take_while(|field| field.parse::<f32>().is_ok()).count())
        }
    };
    if !(1..=MAX_WIDTH).contains(&width) {
        return Err(format!(
            "expected `count dimensions`, or a word and 1 to {MAX_WIDTH} numbers with spaces \
             between them, found {:.60}",
            first.trim()
        ));
    }
    let textual = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    // Words may be in any encoding, but in text what follows the last of a line is printable. Binary
    // values hold line feeds by chance, so several lines are looked at.
    let numbers = |line: &[u8]| line.iter().rev().take(2 * width).all(textual);
    Ok((count, width, count.is_some() && !lines.take(4).all(numbers)))
}
