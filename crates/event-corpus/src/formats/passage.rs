//! Cutting an annotated text into a document for each sentence.

use super::Report;
use crate::{ByteSpan, Document, Event};

/// Makes a document of each of `pieces`, which are in order, with the id `ID#0`, `ID#1` and so on.
/// Pieces are joined where a trigger runs over their edge.
pub(super) fn cut(whole: Document, pieces: &[ByteSpan], report: &mut Report) -> Vec<Document> {
    let pieces = join(pieces, whole.events.iter().map(|event| event.span));
    let document = |(index, piece): (usize, &ByteSpan)| Document {
        id: whole.id.as_ref().map(|id| format!("{id}#{index}")),
        lang: whole.lang.clone(),
        text: whole.text[piece.range()].to_owned(),
        ..Document::default()
    };
    let mut documents: Vec<Document> = pieces.iter().enumerate().map(document).collect();
    for region in join(&[], whole.unannotated.iter().copied()) {
        for index in region.touched(&pieces) {
            let ByteSpan { start, end } = pieces[index];
            let overlap = region.start.max(start) - start..region.end.min(end) - start;
            documents[index].unannotated.push(overlap.into());
        }
    }
    for Event { kind, span, mut arguments } in whole.events {
        let index = pieces.partition_point(|piece| piece.end < span.end);
        let within = |span: ByteSpan| {
            let piece = pieces.get(index).filter(|piece| span.end <= piece.end)?;
            Some(ByteSpan::from(span.start.checked_sub(piece.start)?..span.end - piece.start))
        };
        let count = arguments.len();
        arguments.retain_mut(|one| within(one.span).map(|span| one.span = span).is_some());
        report.lost_arguments += count - arguments.len();
        match within(span) {
            Some(span) => documents[index].events.push(Event { kind, span, arguments }),
            None => report.mismatches += 1,
        }
    }
    documents
}

/// Widens and joins `pieces` until each of `spans` lies within one.
pub(super) fn join(pieces: &[ByteSpan], spans: impl Iterator<Item = ByteSpan>) -> Vec<ByteSpan> {
    let mut all: Vec<ByteSpan> = pieces.iter().copied().chain(spans).collect();
    all.sort();
    all.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        last.end = if overlaps { last.end.max(next.end) } else { last.end };
        overlaps
    });
    all
}

/// The lines of `text` that are not blank, without their outer spaces.
pub(super) fn lines(text: &str) -> impl Iterator<Item = ByteSpan> {
    let mut end = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        let start = end - line.trim_start().len();
        (start < end).then(|| ByteSpan::from(start..start + line.trim().len()))
    })
}
