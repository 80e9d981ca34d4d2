//! A reader on a tiny model, and sentences with their graphs.

use std::sync::{Arc, LazyLock};

use event_corpus::{ByteSpan, Document, Event};
use zeroshot_ee::Reader;
use zeroshot_ee::amr::{self, Graph};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The tiny model knows these words whole, so each has a vector of its own.
pub const VERBS: [&str; 14] = [
    "attack", "meet", "elect", "arrest", "sell", "hire", "sue", "injure", "convict", "acquit",
    "marry", "pardon", "divorce", "praise",
];

pub fn reader() -> Arc<Reader> {
    static READER: LazyLock<Arc<Reader>> = LazyLock::new(|| {
        let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("pipeline-model");
        let text = VERBS.join(" ") + " rebels farmers they us agent theme time attacker";
        let files = mbert_encoder::tiny::write(&folder, &text, 0).unwrap();
        Arc::new(Reader::without_parser(&files).unwrap())
    });
    READER.clone()
}

pub fn graph(text: &str, penman: &str) -> Graph {
    amr::parse("test", &format!("# ::snt {text}\n{penman}")).remove(0).unwrap()
}

pub fn span(text: &str, part: &str) -> ByteSpan {
    let start = text.find(part).unwrap();
    (start..start + part.len()).into()
}

/// "`subject` `verb` us", whose verb has the type `kind`, and its graph.
pub fn sentence(subject: &str, verb: &str, kind: Option<&str>) -> (Document, Option<Graph>) {
    let text = format!("{subject} {verb} us");
    let graph =
        graph(&text, &format!("(v / {verb}-01~e.1 :ARG0 (p / person~e.0) :ARG1 (w / we~e.2))"));
    let events = kind.map(|kind| Event::new(kind, span(&text, verb))).into_iter().collect();
    (Document { text, events, ..Document::default() }, Some(graph))
}

#[track_caller]
pub fn refused<T>(result: zeroshot_ee::Result<T>, expected: &str) {
    let message = result.err().map_or("it was accepted".to_owned(), |error| error.to_string());
    assert!(message.contains(expected), "{message}");
}
