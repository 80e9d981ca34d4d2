//! Downloads the open benchmark.

#[path = "common/input.rs"]
mod input;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use event_corpus::fetch::{self, Fetched};

/// Downloads the ten corpora of the open benchmark from pinned addresses, checks them, and writes them
/// in our format. Those that are there and right are not fetched again.
#[derive(Parser)]
struct Args {
    /// The corpora go into the folder `jsonl` under this one.
    #[arg(long, value_name = "DIR", default_value = "data/open")]
    out: PathBuf,
    /// A server that has each file at `<repository>/<commit>/<path>` under this address.
    #[arg(long, value_name = "URL", default_value = fetch::GITHUB)]
    mirror: String,
    /// Replaces files that differ from the benchmark's.
    #[arg(long)]
    overwrite: bool,
}

fn main() -> Result<()> {
    let (Args { out, mirror, overwrite }, sources) = (Args::parse(), fetch::open_benchmark());
    let (bar, mut failed) = (input::bar("{pos}/{len}")?.with_prefix("fetching"), 0);
    bar.set_length(sources.len() as u64);
    for source in &sources {
        bar.set_message(source.name);
        let printed = match source.fetch_with(&mirror, &out, overwrite) {
            Ok(Fetched { path, documents, downloaded }) => {
                let (path, state) = (path.display(), if downloaded { "fetched" } else { "kept" });
                let (credit, licence) = (source.credit, source.licence);
                let lines =
                    format!("{path}: {documents} documents, {state}\n  {credit}. {licence}.");
                bar.suspend(|| writeln!(std::io::stdout(), "{lines}"))
            }
            Err(error @ fetch::Error::Base { .. }) => return Err(error.into()),
            Err(error) => {
                failed += 1;
                bar.suspend(|| writeln!(std::io::stderr(), "{}: {error}", source.name))
            }
        };
        // The files are still wanted after the reader of standard output has gone.
        input::quiet_on_closed_pipe(printed.map_err(Into::into))?;
        bar.inc(1);
    }
    ensure!(
        failed == 0,
        "{failed} of the corpora could not be fetched; a second run keeps the others"
    );
    Ok(())
}
