//! Parses English text into aligned AMR graphs.

#[path = "common/backend.rs"]
mod backend;
#[path = "common/english.rs"]
mod english;
#[path = "common/input.rs"]
mod input;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser as _;
use event_corpus::formats::Purpose;
use event_corpus::{Document, escape_controls};
use zeroshot_ee::amr::{self, Graph};
use zeroshot_ee::lexicon::Lexicon;
use zeroshot_ee::parser::{ENCODER, Options, Parse, Parser};

const SAMPLE: &str = "Rebels took over the port on Friday.
The company filed for bankruptcy after its founder was arrested in Lima.
She did not want to leave, but the police could not protect her.";

/// Prints one AMR graph for each line or record of English text, in PENMAN notation. A mark `~e.N` aligns a
/// node to token N of the `::tok` comment.
#[derive(clap::Parser)]
struct Args {
    #[command(flatten)]
    input: input::InputArgs,
    /// Another parser's AMR file, to print in the same form. Graphs with no alignments are aligned.
    #[arg(long, conflicts_with_all = ["inputs", "weights"])]
    amr: Option<PathBuf>,
    /// The parser's encoder: a name on the Hugging Face Hub, or a folder.
    #[arg(long, default_value = ENCODER)]
    model: String,
    /// A folder that `amr_train` wrote, in place of the shipped weights.
    #[arg(long)]
    weights: Option<PathBuf>,
    #[command(flatten)]
    backend: backend::BackendArgs,
}

/// Prints `graph` and a blank line. Another parser's concepts may hold control characters.
fn write_graph(graph: &Graph, out: &mut impl Write) -> Result<()> {
    graph
        .to_string()
        .split('\n')
        .try_for_each(|line| writeln!(out, "{}", escape_controls(line)))?;
    Ok(writeln!(out)?)
}

fn rewrite(path: &Path, out: &mut impl Write) -> Result<()> {
    let graphs =
        if path == "-" { amr::read_from("stdin", std::io::stdin()) } else { amr::read(path) };
    let (lexicon, mut bad) = (Lexicon::shipped()?, 0);
    for graph in graphs? {
        let Ok(mut graph) = graph.inspect_err(|error| input::say(error)) else {
            bad += 1;
            continue;
        };
        graph.repairs().iter().for_each(input::say);
        if !graph.is_aligned() {
            graph.align(&lexicon);
        }
        write_graph(&graph, out)?;
    }
    out.flush()?;
    ensure!(bad == 0, "{bad} of the graphs could not be read; the rest were printed");
    Ok(())
}

/// Returns the text to parse, which is empty for a skipped record.
fn get_text(document: &Document) -> &str {
    if document.error.is_some() { "" } else { &document.text }
}

fn reject_graphs(documents: Vec<Document>) -> Result<Vec<Document>> {
    let is_comment = |text: &str| text.starts_with("# ::") || text.starts_with("# AMR");
    let has_graphs = documents.iter().any(|document| is_comment(&document.text));
    ensure!(!has_graphs, "the input holds AMR graphs; pass it after --amr");
    Ok(documents)
}

fn run(Args { input, amr, model, weights, backend }: Args) -> Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    if let Some(path) = amr {
        return rewrite(&path, &mut out);
    }
    let batches: input::Batches = match input.inputs.is_empty() {
        true => input::batch_lines(SAMPLE),
        false => Box::new(input.read_batches(Purpose::Text)?.map(|batch| reject_graphs(batch?))),
    };
    let batches = english::check_batches(batches, input.read.skip_invalid)?;
    let options = Options { weights, backend: backend.open()?, ..Options::default() };
    let parser = Parser::load_with(&input::model(&model)?, &options)?;

    let (bar, start) = (input::bar("{pos}/{len} lines")?.with_prefix("parsing"), Instant::now());
    for documents in batches {
        let documents = documents?;
        bar.inc_length(documents.len() as u64);
        let parses = parser.parse(&Vec::from_iter(documents.iter().map(get_text)))?;
        for (Parse { mut graph, .. }, document) in parses.into_iter().zip(documents) {
            bar.inc(1);
            graph.set_id(document.id.unwrap_or_else(|| bar.position().to_string()));
            if !document.fields.is_empty() {
                // ` ::` would start another key. In compact JSON it only occurs inside a string.
                graph.set_metadata("fields", document.fields.to_json().replace(" ::", " :\\u003a"));
            }
            document.error.iter().for_each(|error| graph.set_metadata("error", error));
            write_graph(&graph, &mut out)?;
        }
        bar.suspend(|| out.flush())?;
    }
    let (line_count, seconds) = (bar.position(), start.elapsed().as_secs_f64());
    bar.finish_and_clear();
    input::say(format!("parsed {line_count} lines in {seconds:.2} s, not counting loading"));
    Ok(())
}

fn main() -> Result<()> {
    input::quiet_on_closed_pipe(run(Args::parse()))
}
