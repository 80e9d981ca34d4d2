//! The text that standoff annotations point into, and the map from their offsets to it.

use std::ops::Range;

use super::report::Claim;
use crate::ByteSpan;
use crate::words::is_unspaced;

/// What a source file holds besides its text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Markup {
    /// Nothing, as in brat.
    None,
    /// Tags that offsets skip, as in ACE.
    Skipped,
    /// Tags that offsets count, as in ERE.
    Counted,
}

/// How the annotation tool counted. The file may have been saved again since, with other line ends or
/// with or without a byte-order mark.
#[derive(Clone, Copy)]
struct Counting {
    /// The units before the text.
    mark: usize,
    /// The units of a line end, or `None` for as many as it has.
    line_end: Option<usize>,
    utf16: bool,
}

/// A range in the annotation's units, end exclusive, and the string that should be there.
#[derive(Clone, Debug)]
pub(super) struct Quote {
    pub range: Range<usize>,
    pub stated: String,
}

pub(super) struct Source {
    /// Without markup. Each paragraph is one line.
    pub text: String,
    /// Parts of `text` that are not annotated: header fields, and quoted posts.
    pub asides: Vec<ByteSpan>,
    /// The contents of `<HEADLINE>` elements.
    pub headlines: Vec<ByteSpan>,
    /// The byte of `text` for each unit, and for the end. Files are far smaller than `u32` allows.
    bytes: Vec<u32>,
}

const INLINE_TAGS: [&str; 7] = ["a", "b", "i", "u", "em", "strong", "img"];
const HEADER_TAGS: [&str; 8] =
    ["docid", "docno", "doctype", "datetime", "endtime", "speaker", "poster", "postdate"];

impl Source {
    /// Counts code points of the file as it is, unless another way of counting finds more `triggers`.
    pub fn fit(raw: &str, markup: Markup, triggers: &[&Quote]) -> Self {
        let text = raw.strip_prefix('\u{FEFF}').unwrap_or(raw);
        let own = usize::from(text.len() < raw.len());
        let misses = |source: &Self| {
            triggers
                .iter()
                .filter(|quote| source.claim(quote).verify(&source.text).is_none())
                .count()
        };
        let mut best =
            Self::new(text, markup, Counting { mark: own, line_end: None, utf16: false });
        let mut fewest = misses(&best);
        let wide = text.chars().any(|c| c.len_utf16() > 1);
        let others = [false, true].into_iter().filter(|&utf16| wide || !utf16).flat_map(|utf16| {
            [own, 1 - own].into_iter().flat_map(move |mark| {
                [None, Some(1), Some(2)].map(|line_end| Counting { mark, line_end, utf16 })
            })
        });
        for counting in others.skip(1) {
            if fewest == 0 {
                break;
            }
            let other = Self::new(text, markup, counting);
            let count = misses(&other);
            if count < fewest {
                (best, fewest) = (other, count);
            }
        }
        best
    }

    pub fn claim<'a>(&self, quote: &'a Quote) -> Claim<'a> {
        let byte = |unit: usize| self.bytes.get(unit).map(|&byte| byte as usize);
        let span = byte(quote.range.start).zip(byte(quote.range.end));
        Claim { span: span.map(|(start, end)| (start..end).into()), stated: Some(&quote.stated) }
    }

    /// Makes asides of what lies outside `units`.
    pub fn narrow(&mut self, units: Range<usize>) {
        let end = self.text.len();
        let byte = |unit: usize| self.bytes.get(unit).map_or(end, |&byte| byte as usize);
        self.asides.extend([0..byte(units.start), byte(units.end)..end].map(ByteSpan::from));
    }

    fn new(raw: &str, markup: Markup, counting: Counting) -> Self {
        let mut source = Self {
            text: String::new(),
            asides: Vec::new(),
            headlines: Vec::new(),
            bytes: vec![0; counting.mark],
        };
        let (mut rest, last_tag_end) = (raw, raw.rfind('>').unwrap_or(0));
        // Lines are wrapped in ACE and in ERE's newswire. In its forum posts, each is a paragraph.
        let mut wrapped = markup == Markup::Skipped;
        let (mut open_asides, mut headline_start) = (Vec::new(), None);
        while let Some(c) = rest.chars().next() {
            let is_tag = c == '<'
                && raw.len() - rest.len() < last_tag_end
                && rest[1..].starts_with(|c: char| c.is_ascii_alphabetic() || "/?!".contains(c));
            let (length, shown) = if markup == Markup::None {
                if rest.starts_with("\r\n") { (2, Some('\n')) } else { (c.len_utf8(), Some(c)) }
            } else if is_tag {
                let tag = &rest[1..rest.find('>').unwrap_or(1)];
                let name = tag.trim_start_matches('/').split([' ', '\t', '\n', '\r', '/']).next();
                let name = name.unwrap_or_default().to_ascii_lowercase();
                wrapped |= name == "text";
                if name == "headline" {
                    let end = source.text.len();
                    match tag.starts_with('/') {
                        true => source
                            .headlines
                            .extend(headline_start.take().map(|start| ByteSpan { start, end })),
                        false => headline_start = Some(end),
                    }
                }
                if HEADER_TAGS.contains(&&*name) || name == "quote" && markup == Markup::Counted {
                    if tag.starts_with('/') {
                        let end = source.text.len();
                        source
                            .asides
                            .extend(open_asides.pop().map(|start| ByteSpan { start, end }));
                    } else if !tag.ends_with('/') {
                        open_asides.push(source.text.len());
                    }
                }
                (tag.len() + 2, (!INLINE_TAGS.contains(&&*name)).then_some('\n'))
            } else if c.is_ascii_whitespace() {
                let after = rest.trim_ascii_start();
                let gap = &rest[..rest.len() - after.len()];
                let breaks = gap.matches('\n').count().max(gap.matches('\r').count());
                let inside_word =
                    source.text.ends_with(is_unspaced) && after.starts_with(is_unspaced);
                let ends_paragraph = breaks > usize::from(wrapped);
                (gap.len(), if ends_paragraph { Some('\n') } else { (!inside_word).then_some(' ') })
            } else {
                entity(rest).map_or((c.len_utf8(), Some(c)), |(length, c)| (length, Some(c)))
            };
            let (taken, after) = rest.split_at(length);
            if !(is_tag && markup == Markup::Skipped) {
                let byte = source.text.len() as u32;
                source.bytes.extend(std::iter::repeat_n(byte, counting.units(taken)));
            }
            source.text.extend(shown.map(|c| if c == '\r' { '\n' } else { c }));
            rest = after;
        }
        source.bytes.push(source.text.len() as u32);
        source
    }
}

impl Counting {
    fn units(self, text: &str) -> usize {
        let units = |(index, c): (usize, char)| match (c, self.line_end) {
            ('\r', Some(_)) if text[index..].starts_with("\r\n") => 0,
            ('\r' | '\n', Some(units)) => units,
            _ if self.utf16 => c.len_utf16(),
            _ => 1,
        };
        text.char_indices().map(units).sum()
    }
}

/// The length and the character of the entity that `text` starts with.
fn entity(text: &str) -> Option<(usize, char)> {
    let rest = text.strip_prefix('&')?;
    let name = &rest[..rest.bytes().take(9).position(|byte| byte == b';')?];
    let c = match &*name.to_ascii_lowercase() {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        number => match number.strip_prefix("#x") {
            Some(hex) => char::from_u32(u32::from_str_radix(hex, 16).ok()?)?,
            None => char::from_u32(number.strip_prefix('#')?.parse().ok()?)?,
        },
    };
    Some((name.len() + 2, c))
}

/// Decodes the entities of `text`.
pub(super) fn unescape(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some(c) = text.chars().next() {
        let (length, c) = entity(text).unwrap_or((c.len_utf8(), c));
        plain.push(c);
        text = &text[length..];
    }
    plain
}
