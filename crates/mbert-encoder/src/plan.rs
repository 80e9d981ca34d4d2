//! From spans of texts to batches of windows, and between the vectors of pieces and of spans.

use std::ops::Range;

use event_corpus::ByteSpan;
use rayon::prelude::*;

use crate::pieces::Splitter;
use crate::windows::windows;
use crate::{Error, Result};

/// A text, and the spans of it that are wanted.
#[derive(Clone, Debug)]
pub struct Spans<'a> {
    /// A sentence, or anything up to [`MAX_TEXT_BYTES`](crate::MAX_TEXT_BYTES).
    pub text: &'a str,
    /// In any order; they may overlap.
    pub spans: Vec<ByteSpan>,
}

/// The pieces of one span that are in one window.
#[derive(Clone)]
struct Part {
    /// The span's row of the output.
    row: usize,
    pieces: Range<usize>,
    /// The share of each piece in the span's mean.
    share: f32,
}

/// Windows that go through the model together.
#[derive(Default)]
pub struct Batch {
    pub sequences: Vec<Vec<u32>>,
    /// The pieces that a span touches, counted through the sequences, ascending.
    pub wanted: Vec<usize>,
    pub pieces: usize,
    parts: Vec<Part>,
}

impl Batch {
    /// For each piece of each span: the span's row, the piece's place in `wanted`, and its share.
    fn shares(&self) -> impl Iterator<Item = (usize, usize, f32)> {
        self.parts.iter().flat_map(|part| {
            let first = self.wanted.partition_point(|&piece| piece < part.pieces.start);
            (first..first + part.pieces.len()).map(|place| (part.row, place, part.share))
        })
    }

    /// Adds the vectors of the wanted pieces into those of their spans.
    pub fn pool(&self, pieces: &[f32], spans: &mut [f32], width: usize) {
        self.shares().for_each(|(row, place, share)| {
            add_scaled(&mut spans[row * width..], &pieces[place * width..][..width], share)
        });
    }

    /// The gradient to the wanted pieces, given that to all spans.
    pub fn unpool(&self, spans: &[f32], width: usize) -> Vec<f32> {
        let mut pieces = vec![0.0; self.wanted.len() * width];
        self.shares().for_each(|(row, place, share)| {
            add_scaled(&mut pieces[place * width..], &spans[row * width..][..width], share)
        });
        pieces
    }
}

fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// All that the model must be run on for a request.
pub struct Plan {
    pub batches: Vec<Batch>,
    /// The number of spans.
    pub rows: usize,
    pub pieces: usize,
}

impl Plan {
    /// Batches have at most `budget` pieces, unless one window is longer, and are of similar size.
    pub fn new(splitter: &Splitter, texts: &[Spans], budget: usize) -> Result<Self> {
        let (mut first_rows, mut rows) = (Vec::new(), 0);
        for text in texts {
            first_rows.push(rows);
            rows += text.spans.len();
        }
        let planned = texts
            .par_iter()
            .zip(first_rows)
            .enumerate()
            .map(|(index, (text, row))| needed_windows(splitter, text, index + 1, row));
        let planned = planned.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        let pieces: usize = planned.iter().flatten().map(|(ids, _)| ids.len()).sum();
        let even = pieces.div_ceil(pieces.div_ceil(budget).max(1));

        let mut batches: Vec<Batch> = Vec::new();
        for (ids, parts) in planned.into_iter().flatten() {
            let mut batch = batches
                .pop_if(|batch| batch.pieces < even && batch.pieces + ids.len() <= budget)
                .unwrap_or_default();
            let shift = batch.pieces;
            batch.parts.extend(parts.into_iter().map(|part| Part {
                pieces: shift + part.pieces.start..shift + part.pieces.end,
                ..part
            }));
            batch.pieces += ids.len();
            batch.sequences.push(ids);
            batches.push(batch);
        }
        for Batch { wanted, parts, .. } in &mut batches {
            wanted.extend(parts.iter().flat_map(|part| part.pieces.clone()));
            wanted.sort_unstable();
            wanted.dedup();
        }
        Ok(Self { batches, rows, pieces })
    }
}

/// The windows that the spans of text `number` need, given the row of its first span.
fn needed_windows(
    splitter: &Splitter,
    &Spans { text, ref spans }: &Spans,
    number: usize,
    first_row: usize,
) -> Result<Vec<(Vec<u32>, Vec<Part>)>> {
    if spans.is_empty() {
        return Ok(Vec::new());
    }
    let pieces = splitter.split(text).map_err(|error| error.renumber(|_| number))?;
    let windows: Vec<_> = windows(pieces.len(), splitter.window).collect();
    let mut parts = vec![Vec::new(); windows.len()];
    for (row, span) in (first_row..).zip(spans) {
        let found = span.visible(text).map_err(|fault| Error::Span { text: number, fault })?;
        let start = pieces.partition_point(|piece| piece.span.end <= span.start);
        let end = pieces.partition_point(|piece| piece.span.start < span.end);
        if start >= end {
            return Err(Error::NoPieces { text: number, found: found.chars().take(60).collect() });
        }
        let first = windows.partition_point(|window| window.owned.end <= start);
        for (window, parts) in windows[first..]
            .iter()
            .zip(&mut parts[first..])
            .take_while(|(window, _)| window.owned.start < end)
        {
            let place = |piece: usize| {
                1 + piece.clamp(window.owned.start, window.owned.end) - window.seen.start
            };
            parts.push(Part {
                row,
                pieces: place(start)..place(end),
                share: 1.0 / (end - start) as f32,
            });
        }
    }
    let ([open, close], needed) =
        (splitter.frame, windows.into_iter().zip(parts).filter(|(_, parts)| !parts.is_empty()));
    let framed = |seen: Range<usize>| {
        [open].into_iter().chain(pieces[seen].iter().map(|piece| piece.id)).chain([close]).collect()
    };
    Ok(needed.map(|(window, parts)| (framed(window.seen), parts)).collect())
}
