//! Graphs in PENMAN notation.

use std::fmt::{self, Display, Formatter};

use super::{Graph, NodeId};

/// The comments that the text, the tokens and the `~e.N` marks replace.
const REPLACED: [&str; 7] = ["snt", "tok", "tokens", "alignments", "node", "edge", "root"];

fn mark(f: &mut Formatter, tokens: &[usize]) -> fmt::Result {
    let mut places = tokens.iter();
    places.next().map_or(Ok(()), |first| write!(f, "~e.{first}"))?;
    places.try_for_each(|place| write!(f, ",{place}"))
}

fn comment(f: &mut Formatter, key: &str, value: &str) -> fmt::Result {
    let breaks_line = |c: char| c.is_control() && c != '\t' || matches!(c, '\u{2028}' | '\u{2029}');
    writeln!(f, "{}", format!("# ::{key} {}", value.replace(breaks_line, " ")).trim_end())
}

impl Graph {
    fn open(&self, f: &mut Formatter, node: NodeId) -> fmt::Result {
        let node = &self.nodes[node];
        if let Some(variable) = &node.variable {
            write!(f, "({variable}{}", if node.concept.is_empty() { "" } else { " / " })?;
        }
        f.write_str(&node.concept)?;
        mark(f, if node.concept.is_empty() { &[] } else { &node.tokens })
    }
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (key, value) in self.metadata.iter().filter(|(key, _)| !REPLACED.contains(&&**key)) {
            comment(f, key, value)?;
        }
        comment(f, "snt", &self.text)?;
        comment(f, "tok", &self.forms.join(" "))?;
        self.open(f, 0)?;
        let mut open = vec![self.nodes[0].below.iter()];
        while let Some(edges) = open.last_mut() {
            let Some(edge) = edges.next().map(|&edge| &self.edges[edge]) else {
                open.pop();
                f.write_str(")")?;
                continue;
            };
            write!(f, "\n{:indent$}:{}", "", edge.role, indent = 4 * open.len().min(32))?;
            mark(f, &edge.tokens)?;
            f.write_str(" ")?;
            let child = &self.nodes[edge.child];
            if edge.reentrant {
                f.write_str(child.variable.as_deref().unwrap_or_default())?;
                mark(f, &edge.reference_tokens)?;
            } else {
                self.open(f, edge.child)?;
                open.extend(child.variable.as_ref().map(|_| child.below.iter()));
            }
        }
        Ok(())
    }
}
