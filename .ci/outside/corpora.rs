//! The user's corpora.

use event_corpus::{Corpus, Document, Event};
use oted::Data;

const FIRMS: [&str; 6] = ["Acme", "The mill", "Our bakery", "A small bank", "Her shop", "Norton"];
const ENDS: [&str; 3] = ["it in May.", "two of them last week.", "one more on Friday."];

/// Each verb is an event type, with a sentence for each firm and ending.
fn corpus(name: &str, verbs: [&str; 3]) -> Corpus {
    let mut documents = Vec::new();
    for verb in verbs {
        for firm in FIRMS {
            let start = firm.len() + 1;
            documents.extend(ENDS.map(|end| Document {
                text: format!("{firm} {verb} {end}"),
                events: vec![Event::new(verb, start..start + verb.len())],
                ..Document::default()
            }));
        }
    }
    Corpus { name: name.into(), documents }
}

pub fn build_data() -> Data {
    Data {
        train: corpus("train", ["bought", "sold", "hired"]),
        dev: corpus("dev", ["rented", "shipped", "built"]),
        tests: vec![corpus("test", ["recalled", "sued", "opened"])],
        unlabeled: Some(corpus("unlabeled", ["vende", "abre", "compra"])),
    }
}

/// Returns the labelled texts, for the vocabulary of a tiny encoder.
pub fn join_texts(data: &Data) -> String {
    let documents = [&data.train, &data.dev, &data.tests[0]].map(|corpus| &corpus.documents);
    Vec::from_iter(documents.into_iter().flatten().map(|document| &*document.text)).join(" ")
}
