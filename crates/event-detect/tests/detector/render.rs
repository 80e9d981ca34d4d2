//! Highlighting.

use event_corpus::Document;
use event_detect::Detection;
use event_detect::render::{Page, highlight};

use crate::common::Result;

fn found(kind: &str, span: std::ops::Range<usize>) -> Detection {
    let (ranking, arguments, nearest) = (Vec::new(), Vec::new(), Some("\"><i>".into()));
    let span = span.into();
    Detection { kind: kind.into(), span, sentence: span, score: 0.5, ranking, arguments, nearest }
}

#[test]
fn a_terminal_gets_both_types_of_a_span_and_no_control_characters() {
    let both = [found("Die", 4..8), found("Attack", 4..8), found("Outside", 20..30)];
    let shown = highlight("Two shot\x1b[2J", &both, false);
    assert_eq!(shown, "Two [shot|Die 0.50|Attack 0.50]\\u{1b}[2J");
}

#[test]
fn a_page_appears_whole_and_holds_text_as_text() -> Result {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("events.html");
    let mut page = Page::create(&path)?;
    let document =
        Document { text: "<i>shot</i>".into(), lang: Some("\"><i>".into()), ..Document::default() };
    page.add(&document, &[found("<i>", 3..7)])?;
    assert!(!path.exists());
    page.finish()?;
    let html = std::fs::read_to_string(path)?;
    assert!(
        !html.contains("<i>") && html.contains("&lt;i&gt;<mark") && html.contains(">shot<bdi"),
        "{html}"
    );
    Ok(())
}
