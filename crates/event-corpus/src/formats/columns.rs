//! Sentences with a token on each line, and two formats of them: CoNLL-U and frames.

use serde_json::{Map, Value};

use super::Input;
use super::Report;
use super::report::{Checker, Claim};
use crate::error::excerpt;
use crate::jsonl::MAX_LINE_BYTES;
use crate::jsonl::line::whole;
use crate::lines::Lines;
use crate::{Document, Error, Event, Fault, Result, Tokens};

/// The most lines that one sentence may have.
const MAX_SENTENCE_LINES: usize = 1_000_000;

/// The lines of one sentence, each with its number.
#[derive(Default)]
pub(super) struct Sentence {
    pub lines: Vec<(usize, String)>,
    bytes: usize,
}

impl Sentence {
    fn push(&mut self, line: String, lines: &Lines<Input>) -> Result<()> {
        self.bytes += line.len();
        if self.bytes > MAX_LINE_BYTES || self.lines.len() == MAX_SENTENCE_LINES {
            let problem = "the sentence is over the limit of 64 MiB or 1,000,000 lines";
            return Err(lines.locate(Fault::Unreadable { problem }));
        }
        self.lines.push((lines.number, line));
        Ok(())
    }

    /// Reads up to the next blank line, without the lines that `skip` accepts.
    pub fn read(lines: &mut Lines<Input>, skip: impl Fn(&str) -> bool) -> Result<Self> {
        let (mut sentence, mut encoding_error) = (Self::default(), None);
        while let Some(bytes) = lines.read_bytes()? {
            // The error waits for the sentence's end, where a reader that skips it continues.
            let line = String::from_utf8(bytes).unwrap_or_else(|_| {
                encoding_error.get_or_insert_with(|| lines.locate(Fault::Encoding));
                char::REPLACEMENT_CHARACTER.into()
            });
            match (line.trim().is_empty(), sentence.lines.is_empty()) {
                (true, false) => break,
                (false, _) if !skip(&line) => sentence.push(line, lines)?,
                _ => {}
            }
        }
        encoding_error.map_or(Ok(sentence), Err)
    }
}

pub(super) fn unexpected(
    file: &str,
    (line, text): &(usize, String),
    expected: &'static str,
) -> Error {
    let fault = Fault::Expected { expected, found: excerpt(text) };
    Error::Line { file: file.to_owned(), line: *line, fault }
}

pub(super) fn fields(line: &str) -> Vec<&str> {
    match line.trim_end() {
        line if line.contains('\t') => line.split('\t').map(str::trim).collect(),
        // Not at every kind of space: an ideographic one can be a token.
        line => line.split_ascii_whitespace().collect(),
    }
}

/// The text is that of the `# text` comment, or else is rebuilt from the tokens.
pub(super) fn conllu(lines: &mut Lines<Input>) -> Result<Option<Document>> {
    let (mut id, mut stated, mut text) = (None, None, String::new());
    while text.is_empty() {
        let sentence = Sentence::read(lines, |_| false)?.lines;
        if sentence.is_empty() {
            break;
        }
        // The last word of a multiword token, such as "del".
        let mut covered = 0;
        for line in &sentence {
            if let Some(comment) = line.1.trim_start().strip_prefix('#') {
                let (key, value) = comment.split_once('=').unwrap_or_default();
                match &*key.trim().to_lowercase() {
                    "sent_id" => id = Some(value.trim().to_owned()),
                    "text" => stated = Some(value.trim().to_owned()),
                    _ => {}
                }
                continue;
            }
            let wrong = || unexpected(&lines.file, line, "ten columns between tabs, numbered");
            let [index, form, _, _, _, _, _, _, _, notes] = fields(&line.1)[..] else {
                return Err(wrong());
            };
            let last = index.rsplit(['-', '.']).next().and_then(|last| last.parse().ok());
            let last: usize = last.ok_or_else(wrong)?;
            if !index.contains('.') && last > covered {
                let joined = notes.split('|').any(|note| note == "SpaceAfter=No");
                text.extend([form, if joined { "" } else { " " }]);
                covered = last;
            }
        }
    }
    let text = stated.or_else(|| (!text.is_empty()).then(|| text.trim_end().to_owned()));
    Ok(text.map(|text| Document { id, text, ..Document::default() }))
}

/// Reads frame files, whose columns are a number, a word, one unused, a frame, and its roles as JSON.
/// A sentence starts at each word number 1.
pub(super) struct Frames {
    lines: Lines<Input>,
    name: String,
    count: usize,
    next: Sentence,
}

impl Frames {
    pub fn new(lines: Lines<Input>, name: String) -> Self {
        Self { lines, name, count: 0, next: Sentence::default() }
    }

    pub fn read(&mut self, report: &mut Report) -> Result<Option<Document>> {
        let mut sentence = std::mem::take(&mut self.next);
        while self.next.lines.is_empty()
            && let Some(line) = self.lines.read()?
        {
            if line.starts_with("1\t") && !sentence.lines.is_empty() {
                self.next.push(line, &self.lines)?;
            } else if !line.trim().is_empty() {
                sentence.push(line, &self.lines)?;
            }
        }
        let (file, mut rows) = (&self.lines.file, Vec::new());
        for (number, line) in (1..).zip(&sentence.lines) {
            let expected = "the next number, a word, `_`, a frame and JSON roles, between tabs";
            let row = match fields(&line.1)[..] {
                [index, word, _, frame, roles] if index.parse() == Ok(number) => {
                    let roles = serde_json::from_str::<Map<String, Value>>(roles);
                    roles.ok().map(|roles| (line.0, word, frame, roles))
                }
                _ => None,
            };
            rows.push(row.ok_or_else(|| unexpected(file, line, expected))?);
        }
        let tokens = Tokens::join(rows.iter().map(|row| row.1), " ");
        let word = |number: Option<usize>| {
            let span = number.and_then(|number| tokens.span(number.checked_sub(1)?..number).ok());
            Claim { span, stated: None }
        };
        let (text, mut events) = (tokens.text(), Vec::new());
        let mut checker = Checker::new(report, file, 0);
        for (number, &(line, _, frame, ref roles)) in (1..).zip(&rows) {
            checker.line = line;
            if !frame.is_empty()
                && let Some(span) = checker.trigger(text, word(Some(number)))
            {
                let arguments = roles
                    .iter()
                    .filter_map(|(role, at)| checker.argument(text, role, word(whole(at))));
                events.push(Event { arguments: arguments.collect(), ..Event::new(frame, span) });
            }
        }
        let id = match self.count {
            0 => self.name.clone(),
            count => format!("{}#{count}", self.name),
        };
        self.count += 1;
        let (unannotated, text) = (checker.take_unannotated(text), text.to_owned());
        let document = Document { id: Some(id), text, events, unannotated, ..Document::default() };
        Ok((!rows.is_empty()).then_some(document))
    }
}
