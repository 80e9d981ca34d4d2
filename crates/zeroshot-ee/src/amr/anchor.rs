//! Finding a graph's tokens in a text.

use event_corpus::ByteSpan;
use event_corpus::normalization::NormalizedText;
use unicode_normalization::UnicodeNormalization;

use super::Graph;
use crate::error::excerpt;
use crate::{Error, Result};

/// How many characters may be passed over before a token.
const MAX_SKIP: usize = 24;

/// What tokenisers write in place of the text's own characters.
fn spellings(form: &str) -> [&str; 4] {
    let bare = form.strip_prefix('@').and_then(|rest| rest.strip_suffix('@')).unwrap_or(form);
    match form {
        "\"" | "``" | "''" => [form, "\"", "“", "”"],
        "'" | "`" => [form, "'", "‘", "’"],
        "--" => [form, "—", "–", form],
        "..." => [form, "…", form, form],
        "-LRB-" => [form, "(", "[", "{"],
        "-RRB-" => [form, ")", "]", "}"],
        _ => [form, bare, form, form],
    }
}

/// The bytes of `text` that spell `form`, in any letter case, with either apostrophe, and with its
/// accents composed or not.
fn leading(text: &str, form: &str) -> Option<usize> {
    let fold = |c: char| if c == '’' { '\'' } else { c.to_lowercase().next().unwrap_or(c) };
    let mut rest = text.chars();
    if form.chars().all(|c| rest.next().map(fold) == Some(fold(c))) {
        return (!form.is_empty()).then(|| text.len() - rest.as_str().len());
    } else if form.is_ascii() {
        return None;
    }
    let (mut rest, mut wanted) = (text.chars(), form.nfd().map(fold).peekable());
    while wanted.peek().is_some() {
        rest.next()?.nfd().try_for_each(|part| (wanted.next()? == fold(part)).then_some(()))?;
    }
    Some(text.len() - rest.as_str().len())
}

/// Where each of `forms` is in `text`, unless over a third of them are not there. They may be tokens
/// of the normalized text, as our parser's are.
pub(super) fn locate(forms: &[String], text: &str) -> Option<Vec<ByteSpan>> {
    let count_missing =
        |spans: &[ByteSpan]| spans.iter().filter(|span| span.start == span.end).count();
    let mut spans = find_forms(forms, text);
    if count_missing(&spans) > 0 {
        let normalized = NormalizedText::new(text);
        let other_spans = find_forms(forms, normalized.as_str());
        if count_missing(&other_spans) < count_missing(&spans) {
            spans = other_spans.into_iter().map(|span| normalized.to_original(span)).collect();
        }
    }
    (3 * count_missing(&spans) <= spans.len()).then_some(spans)
}

/// Returns a span for each of `forms`, which is empty if `text` lacks that form.
fn find_forms(forms: &[String], text: &str) -> Vec<ByteSpan> {
    let mut end = 0;
    let find = |form: &String| {
        end = text.len() - text[end..].trim_start().len();
        // A short token is found by chance too easily to be looked for ahead.
        let reach = if form.len() > 2 { MAX_SKIP } else { 2 };
        let mut starts = text[end..].char_indices().take(reach).map(|(skip, _)| end + skip);
        let found = starts.find_map(|start| {
            let len = spellings(form).into_iter().find_map(|form| leading(&text[start..], form))?;
            Some(start..start + len)
        });
        let span = found.unwrap_or(end..end);
        end = span.end;
        ByteSpan::from(span)
    };
    forms.iter().map(find).collect()
}

impl Graph {
    /// The same graph with spans that slice `text`, which may differ from its own in spacing, letter
    /// case, quotes and the composition of accents. A graph that came with no text takes this one. It is an error if over a
    /// third of its tokens are not in `text`.
    pub fn with_text(mut self, text: &str) -> Result<Self> {
        if self.forms.is_empty() {
            self.tokenise(text);
            return Ok(self);
        }
        let other = || Error::OtherText { graph: excerpt(&self.text), text: excerpt(text) };
        self.spans = locate(&self.forms, text).ok_or_else(other)?;
        self.text = text.to_owned();
        Ok(self)
    }

    /// Takes `text` and its tokens: those between spaces if alignments already count them.
    pub(super) fn tokenise(&mut self, text: &str) {
        if self.is_aligned() {
            self.forms = text.split_whitespace().map(str::to_owned).collect();
            self.spans = locate(&self.forms, text).unwrap_or_default();
            self.text = text.to_owned();
        } else {
            self.set_tokens(text, crate::english::tokens(text));
        }
    }

    pub(crate) fn set_tokens(&mut self, text: &str, spans: Vec<ByteSpan>) {
        self.forms = spans.iter().map(|span| text[span.range()].to_owned()).collect();
        (self.text, self.spans) = (text.to_owned(), spans);
    }
}
