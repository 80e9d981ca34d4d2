//! The limits of size and nesting.

use std::io::{Read, repeat};

use event_corpus::formats::{self, Documents, MAX_ARCHIVE_BYTES};

use crate::common::{gzip, read, read_files};

fn refusal(input: impl Read + Send + 'static) -> String {
    formats::from_reader("in", input, None)
        .and_then(Documents::into_corpus)
        .unwrap_err()
        .to_string()
}

#[test]
fn a_line_of_50_mb_is_read_and_an_endless_one_is_refused() {
    let text = "word ".repeat(10_000_000);
    for file in [format!(r#"{{"text": "{text}"}}"#), text] {
        assert_eq!(read(file, None).unwrap().corpus.documents[0].text.len(), 50_000_000);
    }
    assert!(refusal(repeat(b'a')).contains("line 1: the line is longer than the limit"));
    assert!(
        refusal(b"\n{\"text\": \"".chain(repeat(b'a'))).contains("line 2: the record that starts")
    );
    assert!(read("a\tO\n".repeat(1_000_001), None).unwrap_err().contains("the sentence is over"));
}

#[test]
fn deep_nesting_is_refused() {
    assert!(refusal(b"{\"text\": ".chain(repeat(b'['))).contains("recursion limit exceeded"));
    assert!(refusal(repeat(b'[')).contains("expected a JSON object"));
    let read = |apf: &str| read_files(&[("a.sgm", "<DOC>a</DOC>"), ("a.apf.xml", apf)]);
    let deep =
        format!("<source_file>{}{}</source_file>", "<a>".repeat(100_000), "</a>".repeat(100_000));
    assert!(read(&deep).unwrap_err().contains("too deeply nested"));
    assert!(
        read("<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>").unwrap_err().contains("declares entities")
    );
}

#[test]
fn bombs_are_refused() {
    // Gzip members may follow each other: this is 10 GiB.
    let bomb = gzip(vec![b' '; 1 << 20]).repeat(10 << 10);
    assert!(read(bomb, None).unwrap_err().contains("unpacks to over 200 times its size"));
    let mut header = tar::Header::new_gnu();
    header.set_path(".skipped").unwrap();
    header.set_size(2 * MAX_ARCHIVE_BYTES);
    header.set_cksum();
    let archive = std::io::Cursor::new(*header.as_bytes()).chain(repeat(0));
    assert!(refusal(archive).contains("the archive holds over 256 MiB"));
}
