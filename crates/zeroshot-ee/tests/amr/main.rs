//! AMR files, lexicons and the parser.

mod alignments;
mod english;
mod lexicons;
mod notation;
mod parser;
mod random;
#[cfg(feature = "hub")]
mod shipped;

use std::path::PathBuf;

use zeroshot_ee::amr::{self, Graph};

const LITTLE_PRINCE: &str = "little-prince/amr-bank-struct-v3.0.txt";
const BIO: &str = "bio-amr/alignment-release-dev-bio.txt.gz";

/// A file of the public AMR data.
fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("AMR_DATA").expect("AMR_DATA names the data's folder"))
        .join(name)
}

fn graphs(text: &str) -> Vec<Graph> {
    amr::parse("file", text).into_iter().map(Result::unwrap).collect()
}

fn graph(text: &str) -> Graph {
    let [graph] = graphs(text).try_into().unwrap();
    graph
}

/// Each aligned node, as `concept=words`.
fn aligned(graph: &Graph) -> Vec<String> {
    let words = |node| Some(&graph.text()[graph.span(node)?.range()]);
    let nodes = graph.nodes().iter().enumerate();
    let mut all: Vec<_> =
        nodes.filter_map(|(id, node)| Some(format!("{}={}", node.concept, words(id)?))).collect();
    all.sort();
    all
}

fn triples(graph: &Graph) -> Vec<String> {
    let mut all: Vec<String> = graph.triples().iter().map(|triple| triple.join(" ")).collect();
    all.sort();
    all
}

/// Checks that writing and reading `graph` changes nothing.
fn assert_round_trip(original: &Graph) {
    let written = original.to_string();
    let read = graph(&written);
    assert_eq!(triples(&read), triples(original), "{written}");
    assert_eq!((read.to_string(), read.repairs()), (written, &[][..]));
}
