//! Recognising a format from a file's name and first lines.

use std::io::{Cursor, Read};
use std::path::Path;

use super::Input;
use super::{Format, ReadOptions, folder, table};
use crate::lines::feed;
use crate::tokens::split_tag;
use crate::{Error, Fault, Result};

const MAX_HEAD_BYTES: usize = 32 << 10;

/// The start of an input, read until it shows the format, and the rest.
pub(super) struct Head {
    bytes: Vec<u8>,
    /// Any kind of JSON is [`Format::Jsonl`] here.
    format: Format,
    rest: Input,
}

impl Head {
    pub fn read(path: &Path, mut rest: Input, options: &ReadOptions) -> Result<Self> {
        let mut bytes = Vec::new();
        loop {
            let ended = feed(&mut rest, |more| {
                bytes.extend_from_slice(more);
                (more.len(), more.is_empty())
            });
            let ended = ended.map_err(Error::io(path.display()))?;
            let full = bytes.len() >= MAX_HEAD_BYTES;
            let text = String::from_utf8_lossy(&bytes);
            let whole = text.rfind(['\n', '\r']).map_or("", |end| &text[..end]);
            let format = if ended || full && whole.trim().is_empty() {
                by_content(&text, true)
            } else {
                by_content(whole, full)
            };
            // A named format needs no second line.
            let has_line = text.contains(['\n', '\r']);
            if let Some(format) = format.or(options.format.filter(|_| has_line)) {
                return Ok(Self { bytes, format, rest });
            }
        }
    }

    pub fn is_archive(&self) -> bool {
        self.bytes.get(257..262) == Some(b"ustar") && self.bytes.contains(&0)
    }

    pub fn rewind(self) -> Input {
        Box::new(Cursor::new(self.bytes).chain(self.rest))
    }

    /// The format to read with.
    pub fn format(&self, path: &Path, options: &ReadOptions) -> std::result::Result<Format, Fault> {
        let start = String::from_utf8_lossy(&self.bytes[..self.bytes.len().min(200)]);
        let start = start.trim_start_matches('\u{FEFF}').trim_start();
        let starts = |marks: &[&str]| marks.iter().any(|mark| start.starts_with(mark));
        let has_text_field = options.text_field.is_some();
        let problem = match (options.format, folder::by_name(path)) {
            _ if is_binary(start) => NOT_TEXT,
            (Some(format), _) if format.is_paired() => {
                "this format keeps text and annotations in two files; \
                 give their folder, or the .apf.xml, .rich_ere.xml, .ann or .a2 file"
            }
            (Some(format), _) => return Ok(format),
            _ if starts(&["<?xml", "<source_file", "<deft_ere", "<DOC>", "<DOC ", "<doc "]) => {
                "this is XML; for ACE or ERE give the folder, or the .apf.xml or .rich_ere.xml file"
            }
            (_, Some(Format::Conll)) if self.format == Format::Conllu => return Ok(self.format),
            // CoNLL is often saved as `.tsv`.
            (_, Some(Format::Tsv))
                if !has_text_field
                    && matches!(self.format, Format::Conll | Format::Conllu | Format::Frames) =>
            {
                return Ok(self.format);
            }
            (_, Some(format)) if format != Format::Text => return Ok(format),
            _ if has_text_field && self.format != Format::Jsonl => return Ok(Format::Csv),
            _ => return Ok(self.format),
        };
        Err(Fault::Unreadable { problem })
    }
}

pub(super) const NOT_TEXT: &str =
    "this is not text, gzip or tar; unpack it, or save it as UTF-8 text";

pub(super) fn is_binary(text: &str) -> bool {
    text.contains('\0') || text.starts_with("%PDF-") || text.starts_with("BZh91AY")
}

/// The format of a line that no one would write as prose.
pub(super) fn by_line(line: &str) -> Option<Format> {
    let line = line.trim();
    let columns: Vec<&str> = line.splitn(11, '\t').collect();
    let numbered = line.starts_with(|c: char| c.is_ascii_digit());
    let after_brace = line.trim_start_matches('[').trim_start().strip_prefix('{');
    let tagged = |tag: &str| split_tag(tag.trim()).is_some();
    match columns[..] {
        _ if after_brace.is_some_and(|rest| rest.trim_start().starts_with('"')) => {
            Some(Format::Jsonl)
        }
        _ if table::is_header_line(line) => Some(Format::Csv),
        [_, _, _, _, last] if numbered && last.starts_with('{') => Some(Format::Frames),
        [_, .., last] if tagged(last) => Some(Format::Conll),
        _ if numbered && columns.len() == 10 => Some(Format::Conllu),
        _ if line.ends_with('}') && line.contains("\":") => Some(Format::Jsonl),
        _ => line.starts_with("-DOCSTART-").then_some(Format::Conll),
    }
}

/// If the last word of a line is a tag: the number of words, and that tag.
pub(super) fn tagged_words(line: &str) -> Option<(usize, &str)> {
    // Not "e-mail" or "u-turn".
    let is_tag =
        |tag: &&str| split_tag(tag).is_some() && !tag.starts_with(['e', 'l', 'm', 's', 'u']);
    let tag = line.split_whitespace().next_back().filter(is_tag)?;
    Some((line.split_whitespace().count(), tag)).filter(|&(words, _)| words > 1)
}

/// `None` if more lines are needed, which is never so for the `last` ones.
fn by_content(text: &str, last: bool) -> Option<Format> {
    let mut lines = text
        .split(['\n', '\r'])
        .map(|line| line.trim_start_matches('\u{FEFF}').trim())
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let undecided = last.then_some(Format::Text);
    let Some(first) = lines.next() else { return undecided };
    // Prose can open with a bracket too, as in "[Reuters] Police ...".
    let opens_json = |rest: &str| rest.is_empty() || rest.starts_with(['{', '[', ']', '"']);
    if first.starts_with('{') || first.strip_prefix('[').map(str::trim).is_some_and(opens_json) {
        return Some(Format::Jsonl);
    }
    if let Some(format) = by_line(first) {
        return Some(format);
    }
    // "He made a U-turn" ends like a tagged line, so it takes two that agree.
    let Some((words, tag)) = tagged_words(first) else { return Some(Format::Text) };
    let Some(second) = lines.next() else { return undecided };
    let agrees = tagged_words(second).is_some_and(|(count, other)| {
        count == words && (words == 2 || [tag, other].iter().any(|tag| tag.starts_with(['O', 'B'])))
    });
    Some(if agrees { Format::Conll } else { Format::Text })
}
