//! Zero-shot event extraction from English text.

mod args;
#[path = "../common/english.rs"]
mod english;
#[path = "../common/input.rs"]
mod input;
#[path = "../common/reader.rs"]
mod reader;

use std::io::{BufWriter, Write};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use event_corpus::formats::Purpose;
use event_corpus::{Document, escape_controls, jsonl};
use zeroshot_ee::amr::Graph;
use zeroshot_ee::{Check, Explanation, Extractor, Filter, Input, Reader, ace, roles};

use crate::args::Args;
use crate::input::Batches;

const SAMPLE: &str = "Rebels attacked the port with rockets on Friday.
Police arrested the founder in Lima, and a court convicted him of fraud.
The two sisters married in the same week.
The weather was mild all spring.";

fn to_document(graph: &Option<Graph>) -> Result<Document> {
    let text = graph.as_ref().map_or("", Graph::text);
    ensure!(graph.is_none() || !text.is_empty(), "a graph has no `# ::snt`; give the texts too");
    let id = graph.as_ref().and_then(|graph| graph.metadata("id")).map(str::to_owned);
    Ok(Document { id, text: text.to_owned(), ..Document::default() })
}

fn read_batches(args: &Args, graphs: &[Option<Graph>]) -> Result<Batches> {
    let purpose = if args.given_triggers { Purpose::Labels } else { Purpose::Text };
    let documents = match (args.input.inputs.is_empty(), graphs.is_empty()) {
        (true, true) => return Ok(input::batch_lines(SAMPLE)),
        (true, false) => graphs.iter().map(to_document).collect(),
        (false, true) if args.reader.vectors.is_none() => return args.input.read_batches(purpose),
        // Graphs are paired with the whole input, and each batch would read the word vectors again.
        (false, _) => args.input.read_corpus(purpose).map(|corpus| corpus.documents),
    };
    Ok(Box::new(std::iter::once(documents)))
}

fn filter(args: &Args, extractor: &Extractor, reader: &Reader) -> Result<Option<Filter>> {
    if let Some(path) = &args.filter {
        return Ok(Some(Filter::load(path, reader.encoder_id())?));
    }
    let Some(path) = &args.seen else { return Ok(None) };
    let (seen, graphs) =
        (input::corpus(path)?.documents, reader::graphs(args.seen_amr.as_deref())?);
    let filter = extractor.train(&seen, &graphs).with_context(|| path.display().to_string())?;
    input::say(format!("Seen types: {}", Vec::from_iter(filter.seen()).join(", ")));
    if let Some(path) = &args.save_filter {
        filter.save(path, reader.encoder_id())?;
    }
    Ok(Some(filter))
}

fn explanation(
    text: &str,
    Explanation { span, label, probability, weights }: &Explanation,
) -> String {
    let terms = weights.iter().take(5).map(|it| format!("{} {:+.2}", it.feature, it.weight));
    format!(
        "  {}: {label} {probability:.2} ({})",
        &text[span.range()],
        Vec::from_iter(terms).join(", ")
    )
}

fn run(args: &Args) -> Result<()> {
    args.check_outputs()?;
    let (options, mut out) = (args.options()?, BufWriter::new(std::io::stdout().lock()));
    let types = args.types.as_ref().map_or_else(|| Ok(ace::types()), roles::read_ontology)?;
    let graphs = reader::graphs(args.reader.amr.as_deref())?;
    let batches =
        english::check_batches(read_batches(args, &graphs)?, args.input.read.skip_invalid)?;
    let reader = args.reader.load()?;
    if args.check {
        write!(out, "{}", Check::new(&reader, &types)?)?;
        return Ok(out.flush()?);
    }
    let mut extractor = Extractor::new(reader.clone(), types, options)?;
    if let Some(filter) = filter(args, &extractor, &reader)? {
        extractor = extractor.with_filter(filter)?;
    }

    let bar = input::bar("{pos}/{len} texts")?.with_prefix("reading");
    for documents in batches {
        let documents = documents?;
        bar.inc_length(documents.len() as u64);
        let mut inputs = Input::of(&documents, &graphs)?;
        for (input, document) in inputs.iter_mut().zip(&documents) {
            let triggers = || document.events.iter().map(|event| event.span).collect();
            input.triggers = (args.given_triggers && document.error.is_none()).then(triggers);
        }
        if args.explain {
            for (Input { text, .. }, found) in inputs.iter().zip(extractor.explain(&inputs)?) {
                writeln!(out, "{}", escape_controls(text))?;
                for line in found.iter().map(|decision| explanation(text, decision)) {
                    writeln!(out, "{}", escape_controls(&line))?;
                }
            }
        } else {
            for (document, events) in documents.iter().zip(extractor.extract(&inputs)?) {
                writeln!(out, "{}", jsonl::format_detections(document, &events)?)?;
            }
        }
        bar.inc(inputs.len() as u64);
        bar.suspend(|| out.flush())?;
    }
    Ok(())
}

fn main() -> Result<()> {
    input::quiet_on_closed_pipe(run(&Args::parse()))
}
