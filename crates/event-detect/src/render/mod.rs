//! Texts with their triggers highlighted, for a terminal and for a browser.

mod curve;
mod html;
mod terminal;

use event_corpus::Detection;

pub use self::html::Page;
pub use self::terminal::highlight;

/// `text` in order, as stretches with the detections on each. Overlapping ones share a stretch, and
/// one that is not a span of `text` is left out.
fn stretches<'a>(text: &'a str, detections: &'a [Detection]) -> Vec<(&'a str, Vec<&'a Detection>)> {
    let mut sorted: Vec<_> = detections.iter().filter(|it| it.span.slice(text).is_ok()).collect();
    sorted.sort_by_key(|it| it.span);
    let (mut all, mut done, mut sorted) = (Vec::new(), 0, sorted.into_iter().peekable());
    while let Some(first) = sorted.next() {
        let (mut here, mut end) = (vec![first], first.span.end);
        while let Some(next) = sorted.next_if(|next| next.span.start < end) {
            end = end.max(next.span.end);
            here.push(next);
        }
        all.push((&text[done..first.span.start], Vec::new()));
        all.push((&text[first.span.start..end], here));
        done = end;
    }
    all.push((&text[done..], Vec::new()));
    all
}
