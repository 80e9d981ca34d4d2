//! Converts a corpus from any format that is read into ours.

#[path = "common/input.rs"]
mod input;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use event_corpus::formats::{self, PaperSplit, Portion, Purpose, Report};
use event_corpus::jsonl;
use file_kit::{Replace, check_output};

/// Prints a corpus as JSON Lines, and on standard error what was read and what was left out.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    input: input::InputArgs,
    /// A language code for the documents that have none.
    #[arg(long)]
    lang: Option<String>,
    /// Splits the LDC's folders of ACE 2005 and Rich ERE as the OTED paper does, writes the files for
    /// `oted_train` into this folder, and prints the paper's Table 1 for them.
    #[arg(long, value_name = "DIR", requires = "inputs", conflicts_with_all = ["format", "text_field", "skip_invalid", "lang"])]
    paper_split: Option<PathBuf>,
    /// A folder of files such as `ace.en.train.txt`, which list the documents of a portion.
    #[arg(long, value_name = "DIR", requires = "paper_split")]
    document_lists: Option<PathBuf>,
    /// Lets `--paper-split` replace files that have other contents.
    #[arg(long, requires = "paper_split")]
    overwrite: bool,
}

const SAMPLE: &str = "Police O\narrested B-Justice:Arrest-Jail\nhim O\n\n\
                      She O\nstepped B-Personnel:End-Position\ndown I-Personnel:End-Position\n";

fn print_documents(batches: input::Batches, lang: &Option<String>) -> Result<()> {
    let mut output = BufWriter::new(std::io::stdout().lock());
    for batch in batches {
        for mut document in batch? {
            document.lang = document.lang.or_else(|| lang.clone());
            writeln!(output, "{}", jsonl::format(&document)?)?;
        }
        output.flush()?;
    }
    Ok(())
}

fn print_report(name: &str, report: &Report) {
    input::warn(report);
    input::say(format!("{name}: {report}"));
}

fn write_split(args: &Args, directory: &Path) -> Result<()> {
    let split = PaperSplit::read(&args.input.inputs, args.document_lists.as_deref())?;
    for Portion { corpus, .. } in &split.portions {
        let path = directory.join(format!("{}.jsonl", corpus.name));
        let is_unchanged =
            path.is_file() && jsonl::read(&path).is_ok_and(|existing| existing == *corpus);
        // No input is a `.jsonl` file, even if `directory` is inside one of them.
        check_output(&path, Replace::Never.or_overwrite(args.overwrite || is_unchanged), [""; 0])?;
    }
    split.write(directory)?;
    for (path, report) in args.input.inputs.iter().zip(&split.reports) {
        print_report(&path.display().to_string(), report);
    }
    Ok(write!(std::io::stdout(), "{}", split.table())?)
}

fn run(args: &Args) -> Result<()> {
    if let Some(directory) = &args.paper_split {
        return write_split(args, directory);
    }
    if args.input.inputs.is_empty() {
        input::say(format!("Give a file or a folder in one of: {}.", input::list_format_names()));
        input::say(format!("For example, this CoNLL:\n\n{SAMPLE}\nbecomes:\n"));
        let sample = formats::from_reader("example", SAMPLE.as_bytes(), None)?.into_corpus()?;
        return print_documents(Box::new([Ok(sample.corpus.documents)].into_iter()), &args.lang);
    }
    print_documents(args.input.read_batches_then(Purpose::Labels, print_report)?, &args.lang)
}

fn main() -> Result<()> {
    input::quiet_on_closed_pipe(run(&Args::parse()))
}
