//! AMR graphs, aligned to their text, and the PENMAN files that hold them.
//!
//! ```
//! use zeroshot_ee::amr;
//!
//! let file = "# ::tok Rebels attacked\n(a / attack-01~e.1 :ARG0 (r / rebel~e.0))";
//! let graph = amr::parse("example", file).remove(0)?;
//! let relation = graph.relations(0).next().unwrap();
//! assert_eq!(relation.role, "ARG0");
//! assert_eq!(&graph.text()[graph.span(relation.target).unwrap().range()], "Rebels");
//! # Ok::<(), zeroshot_ee::Error>(())
//! ```

mod aligner;
mod alignments;
mod anchor;
mod file;
mod graph;
mod penman;
mod write;

pub use file::{MAX_COMMENT_BYTES, parse, read, read_from, write};
pub(crate) use graph::split_sense;
pub use graph::{Edge, Graph, Node, NodeId, Relation};
pub use penman::{MAX_DEPTH, MAX_EDGES};
