//! Seeded random documents, and seeded damage to files.

use event_corpus::formats::{self, Imported};
use event_corpus::jsonl;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::common::{SAMPLES, ace, ere, gzip, place, read, tar};
use crate::{ldc, standoff};

fn triggers(imported: &Imported) -> Vec<&str> {
    let documents = imported.corpus.documents.iter();
    documents.flat_map(|d| d.events.iter().map(|event| &d.text[event.span.range()])).collect()
}

#[test]
fn every_format_finds_a_random_trigger_in_random_text() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let alphabet: Vec<char> = "aZé\u{301}逮。ق💥.\"\\".chars().collect();
    for _ in 0..200 {
        let word =
            |_| (0..rng.random_range(1..5)).map(|_| *alphabet.choose(rng).unwrap()).collect();
        let mut tokens: Vec<String> = (0..12).map(word).collect();
        let at = rng.random_range(0..tokens.len());
        tokens[at].insert(0, 'Q');
        let word = &*tokens[at];
        let mut join = |gaps: &[&str]| -> String {
            tokens.iter().flat_map(|token| [token, *gaps.choose(rng).unwrap()]).collect()
        };
        let text = join(&[" ", "\n", "\r\n", "\u{A0}", "\n\n"]);
        let marked = join(&[" ", "\n", "\n\n", "<P>", "<a\nhref='é'>", " &amp; ", "&", "&#233;"]);
        let (start, length) = place(&text, word);
        let tags: Vec<_> = (0..12).map(|index| if index == at { "B-X" } else { "O" }).collect();
        let records = [
            json!({"text": text, "events": [{"start": start, "end": start + length}]}),
            json!({"tokens": tokens, "labels": tags}),
            json!({"tokens": tokens, "event_mentions": [{"event_type": "X", "trigger": {"start": at, "end": at + 1, "text": word}}]}),
            json!({"sentences": tokens.chunks(5).collect::<Vec<_>>(), "events": [[[[at, "X"]]]]}),
            json!({"content": [{"tokens": tokens}], "events": [{"type": "X", "mention": [{"sent_id": 0, "offset": [at, at + 1]}]}]}),
            json!({"content": text, "events": [{"type": "X", "mentions": [{"role": "trigger", "span": [start, start + length]}]}]}),
        ];
        let [sgm, apf] = ace(&marked, &[("A:B", word, &[])]);
        let archive = tar(&[
            ("a.sgm", sgm),
            ("a.apf.xml", apf),
            ("b.rich_ere.xml", ere(&marked, &[("a:b", word, &[])])),
            ("b.txt", marked),
            ("c.ann", format!("T1\tX {start} {}\t{word}\nE1\tX:T1", start + length)),
            ("c.txt", text),
        ]);
        let conll: String = tokens.iter().zip(tags).map(|(a, b)| format!("{a}\t{b}\n")).collect();
        let json: String = records.iter().map(|record| format!("{record:#}")).collect();
        for (file, count) in [(archive, 3), (conll.into(), 1), (json.into(), 6)] {
            let imported = read(file, None).unwrap();
            assert_eq!(triggers(&imported), vec![word; count], "{tokens:?}");
            let documents = imported.corpus.documents;
            let ours: String = documents.iter().map(|d| jsonl::format(d).unwrap() + "\n").collect();
            assert_eq!(read(ours, None).unwrap().corpus.documents, documents);
        }
    }
}

fn damage(bytes: &[u8], rng: &mut ChaCha8Rng) -> Vec<u8> {
    let pieces = "0|9|-1|18446744073709551615|\"|\\|[|]|{|}|<|>|&|;|:|#|\t|\n|\r| |é|逮|💥|\u{FEFF}|\u{200B}|null";
    let pieces: Vec<&str> = pieces.split('|').collect();
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.random_range(1..4) {
        let start = rng.random_range(0..=bytes.len());
        let end = bytes.len().min(start + [0, 0, 1, 1, 3, 20].choose(rng).unwrap());
        let new = match rng.random_range(0..5) {
            0 => Vec::new(),
            1 => bytes[start..end].repeat(2),
            2 if end > start && bytes[start].is_ascii_digit() => {
                vec![rng.random_range(b'0'..=b'9')]
            }
            _ => pieces.choose(rng).unwrap().as_bytes().to_vec(),
        };
        bytes.splice(start..end, new);
    }
    bytes
}

#[test]
fn damaged_files_give_an_error_or_documents_with_sound_spans() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let ([sgm, apf], notes) = (ldc::english(), ldc::forum_notes());
    let pairs = [
        [("a.sgm", &*sgm), ("a.apf.xml", &*apf)],
        [("a.txt", ldc::FORUM), ("a.rich_ere.xml", &*notes)],
        [("a.txt", standoff::TEXT), ("a.ann", standoff::NOTES)],
    ];
    let (mut read_well, mut refused) = (0, 0);
    let mut check = |bytes: Vec<u8>, format: Option<formats::Format>| match read(bytes, format) {
        Ok(imported) => {
            for document in &imported.corpus.documents {
                jsonl::parse(&jsonl::format(document).unwrap()).unwrap();
            }
            read_well += 1;
        }
        Err(message) => {
            assert!(message.starts_with("in"), "{message}");
            refused += 1;
        }
    };
    let packed = gzip(tar(&pairs[2]));
    for round in 0..1_500 {
        for (format, file, _) in SAMPLES {
            check(damage(file.as_bytes(), rng), (round % 2 == 0).then_some(format));
        }
        for pair in pairs {
            let mut files = pair.map(|(name, text)| (name, Vec::from(text)));
            files[round % 2].1 = damage(&files[round % 2].1, rng);
            check(tar(&files), None);
        }
        check(damage(&packed, rng), None);
    }
    assert!(read_well > 4_000 && refused > 4_000, "{read_well} read, {refused} refused");
}
