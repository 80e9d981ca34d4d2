//! The CPU time of every example and main library call as its input grows. docs/timing.md has the
//! method. Words after `--` choose the rows that have one of them in their name.

mod corpora;
mod examples;
mod inputs;
mod learning;
mod table;
mod zeroshot;

use anyhow::Result;

fn main() -> Result<()> {
    // SAFETY: no other thread has started.
    unsafe { std::env::set_var("RAYON_NUM_THREADS", "1") };
    let words = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let (mut table, place) = (table::Table::new(words), inputs::Place::new()?);
    for rows in [corpora::rows, learning::rows, zeroshot::rows, examples::rows] {
        rows(&mut table, &place)?;
    }
    table.finish()
}
