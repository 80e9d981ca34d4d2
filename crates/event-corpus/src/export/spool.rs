//! Sorts records by a score, with only their index in memory.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

#[derive(Debug)]
struct Entry {
    score: f32,
    offset: u64,
    length: u64,
}

#[derive(Debug)]
pub(super) struct Spool {
    file: BufWriter<File>,
    entries: Vec<Entry>,
}

fn add_context(cause: io::Error) -> io::Error {
    let directory = std::env::temp_dir();
    io::Error::new(
        cause.kind(),
        format!("cannot use a temporary file in {}: {cause}", directory.display()),
    )
}

impl Spool {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            file: BufWriter::new(tempfile::tempfile().map_err(add_context)?),
            entries: Vec::new(),
        })
    }

    pub fn push(&mut self, score: f32, record: &str) -> io::Result<()> {
        let offset = self.entries.last().map_or(0, |last| last.offset + last.length);
        self.entries.push(Entry { score, offset, length: record.len() as u64 });
        self.file.write_all(record.as_bytes()).map_err(add_context)
    }

    /// Calls `visit` with each record, by ascending score and then in the order of [`Self::push`].
    pub fn drain_sorted(mut self, mut visit: impl FnMut(&str) -> io::Result<()>) -> io::Result<()> {
        let mut file = self.file.into_inner().map_err(|error| add_context(error.into_error()))?;
        self.entries
            .sort_unstable_by(|a, b| a.score.total_cmp(&b.score).then(a.offset.cmp(&b.offset)));
        for Entry { offset, length, .. } in self.entries {
            let mut bytes = vec![0; length as usize];
            file.seek(SeekFrom::Start(offset))
                .and_then(|_| file.read_exact(&mut bytes))
                .map_err(add_context)?;
            visit(&String::from_utf8_lossy(&bytes))?;
        }
        Ok(())
    }
}
