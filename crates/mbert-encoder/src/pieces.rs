//! Text to word pieces, with their places in the text as it was given.
//!
//! The pieces are those of the checkpoint's own tokenizer, but for three repairs:
//! - Accents are composed, and Arabic vowel signs and elongation dropped, as in the text that the
//!   models learnt from.
//! - A word with one unknown character, such as an emoji, keeps its known parts.
//! - A control token that is typed in the text is ordinary text.

use std::collections::HashSet;

use event_corpus::ByteSpan;
use tokenizers::normalizers::replace::ReplacePattern;
use tokenizers::normalizers::{NFC, Replace, Sequence};
use tokenizers::{Encoding, Tokenizer};

use crate::files::TOKENIZER;
use crate::{Error, ModelFiles, Result};

/// The longest text that is encoded: about a million pieces.
pub const MAX_TEXT_BYTES: usize = 4 << 20;

/// The Arabic elongation and vowel signs, which are dropped from every text.
pub const ARABIC_MARKS: [char; 10] = [
    '\u{640}', '\u{64B}', '\u{64C}', '\u{64D}', '\u{64E}', '\u{64F}', '\u{650}', '\u{651}',
    '\u{652}', '\u{670}',
];

/// WordPiece gives up on a word of over 100 characters, which in Thai is an ordinary clause.
const MAX_PART_CHARS: usize = 50;

/// A word piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// Its index in the vocabulary.
    pub id: u32,
    /// Its place in the text.
    pub span: ByteSpan,
}

pub struct Splitter {
    tokenizer: Tokenizer,
    /// The unknown token and the control tokens.
    special: HashSet<u32>,
    /// The control tokens before and after a sequence.
    pub frame: [u32; 2],
    /// The most pieces between them.
    pub window: usize,
}

fn pieces(encoding: &Encoding, shift: usize) -> impl Iterator<Item = Piece> {
    let pairs = encoding.get_ids().iter().zip(encoding.get_offsets());
    pairs.map(move |(&id, &(start, end))| Piece { id, span: (shift + start..shift + end).into() })
}

impl Splitter {
    pub fn load(files: &ModelFiles) -> Result<Self> {
        let path = &files.folder.join(TOKENIZER);
        let bytes = std::fs::read(path).map_err(Error::file(path))?;
        let mut tokenizer = Tokenizer::from_bytes(bytes).map_err(Error::damaged(path))?;
        tokenizer.with_padding(None).with_truncation(None).map_err(Error::file(path))?;
        tokenizer.set_encode_special_tokens(true);
        let marks = ReplacePattern::Regex(format!("[{}]", String::from_iter(ARABIC_MARKS)));
        let marks = Replace::new(marks, "").map_err(Error::compute)?;
        let steps =
            [NFC.into(), marks.into()].into_iter().chain(tokenizer.get_normalizer().cloned());
        tokenizer
            .with_normalizer(Some(Sequence::new(steps.collect())))
            .map_err(Error::file(path))?;

        let added = tokenizer.get_added_tokens_decoder().into_iter();
        let special = added.filter(|(_, token)| token.special).map(|(id, _)| id).collect();
        let frame = tokenizer.encode("", true).map_err(Error::file(path))?.get_ids().try_into();
        let frame = frame.map_err(|_| {
            Error::file(path)("expected one control token before a text and one after it")
        })?;
        Ok(Self { tokenizer, special, frame, window: files.config.max_pieces() - 2 })
    }

    fn encode(&self, text: &str) -> Result<Encoding> {
        self.tokenizer.encode(text, false).map_err(Error::compute)
    }

    /// The pieces of `text`, in order, without control tokens.
    pub fn split(&self, text: &str) -> Result<Vec<Piece>> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(Error::TextTooLong { text: 1, bytes: text.len(), limit: MAX_TEXT_BYTES });
        }
        let mut all = Vec::new();
        for piece in pieces(&self.encode(text)?, 0) {
            match text.get(piece.span.range()) {
                Some(word) if self.special.contains(&piece.id) && word.chars().nth(1).is_some() => {
                    self.salvage(word, piece.span.start, &mut all)?
                }
                _ => all.push(piece),
            }
        }
        Ok(all)
    }

    /// Splits `word` around each symbol and each unknown letter, and takes the pieces of the parts.
    fn salvage(&self, word: &str, shift: usize, all: &mut Vec<Piece>) -> Result<()> {
        let (mut cuts, mut run) = (vec![0], 0);
        for (start, c) in word.char_indices() {
            let end = start + c.len_utf8();
            let alone = self.encode(&word[start..end])?;
            run += 1;
            if !alone.is_empty() && !c.is_alphanumeric()
                || alone.get_ids().iter().any(|id| self.special.contains(id))
            {
                cuts.extend([start, end]);
                run = 0;
            } else if run == MAX_PART_CHARS {
                cuts.push(end);
                run = 0;
            }
        }
        cuts.push(word.len());
        cuts.dedup();
        for part in cuts.windows(2) {
            all.extend(pieces(&self.encode(&word[part[0]..part[1]])?, shift + part[0]));
        }
        Ok(())
    }
}
