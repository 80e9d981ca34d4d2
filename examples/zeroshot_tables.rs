//! The thesis's experiments, and the accuracy of argument roles, on any labelled corpus.

#[path = "common/input.rs"]
mod input;
#[path = "common/reader.rs"]
mod reader;

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use event_corpus::formats::Purpose;
use event_corpus::jsonl;
use zeroshot_ee::roles::{self, Matching, RoleFinder};
use zeroshot_ee::thesis::{Experiments, Similarity};

const SAMPLE: &str = concat!(
    include_str!("../data/sample/train.en.jsonl"),
    include_str!("../data/sample/dev.en.jsonl")
);

/// Prints Tables 3.1 to 3.5 of Haroon (2019) for a corpus, then the default pipeline's scores.
#[derive(Parser)]
struct Args {
    /// Labelled English corpora, which are joined. Without any, the bundled sample.
    corpora: Vec<PathBuf>,
    #[command(flatten)]
    read: input::ReadArgs,
    /// A types file, or GENEVA's or KAIROS's ontology. Without it, a corpus of ACE's types gets
    /// ACE's roles, and any other those of its own arguments.
    #[arg(long)]
    types: Option<PathBuf>,
    /// Scores the roles of the corpus's arguments, with and without transport, in place of the tables.
    #[arg(long, conflicts_with = "vectors")]
    roles: bool,
    /// The rankers' measure: `cosine` or `euclidean`.
    #[arg(long, default_value = "cosine")]
    similarity: Similarity,
    /// Another word for a role in experiment 2, as `Victim=Casualty`. ACE's roles have theirs.
    #[arg(long, value_parser = pair)]
    synonym: Vec<(String, String)>,
    /// The seed of the split.
    #[arg(long, default_value = "0")]
    seed: u64,
    /// Prints JSON in place of Markdown.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reader: reader::ReaderArgs,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (role, word) = text.split_once('=').ok_or("expected ROLE=WORD")?;
    Ok((role.trim().to_owned(), word.trim().to_owned()))
}

fn print(report: impl Display + serde::Serialize, json: bool) -> Result<()> {
    let text = if json { serde_json::to_string(&report)? + "\n" } else { report.to_string() };
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}

fn run(args: Args) -> Result<()> {
    let corpus = match args.corpora.is_empty() {
        true => jsonl::read_from("sample", SAMPLE.as_bytes())?,
        false => args.read.read_corpus(&args.corpora, Purpose::Labels)?,
    };
    let types = args.types.as_ref().map(roles::read_ontology).transpose()?;
    let graphs = reader::graphs(args.reader.amr.as_deref())?;
    if args.roles {
        let mut events = corpus.documents.iter().flat_map(|document| &document.events);
        ensure!(events.any(|event| !event.arguments.is_empty()), "the corpus has no arguments");
        let types = types.unwrap_or_else(|| roles::types_of(&corpus.documents));
        let finder = RoleFinder::new(args.reader.load()?, Matching::default())?;
        return print(finder.score(&corpus.documents, &graphs, &types)?, args.json);
    }
    let mut experiments = Experiments::new(corpus, types, args.seed)?;
    experiments.synonyms.extend(args.synonym.iter().cloned());
    (experiments.similarity, experiments.vectors) = (args.similarity, args.reader.source());
    print(experiments.run(&args.reader.load()?, &graphs)?, args.json)
}

fn main() -> Result<()> {
    input::quiet_on_closed_pipe(run(Args::parse()))
}
