//! The notations of JAMR, ISI and IBM for the tokens of a node.

use std::collections::HashMap;

use super::{Graph, NodeId};
use crate::error::excerpt;

/// The most tokens in a range.
const MAX_RANGE: usize = 1000;

fn range(start: usize, end: usize) -> Option<Vec<usize>> {
    (end.checked_sub(start)? <= MAX_RANGE).then(|| (start..end).collect())
}

/// JAMR's `2-4`, whose end is exclusive.
fn dashed(text: &str) -> Option<Vec<usize>> {
    let (start, end) = text.split_once('-')?;
    range(start.parse().ok()?, end.parse().ok()?)
}

/// Parses `3,7` or `e.3,7`.
fn parse_list(mark: &str) -> Option<Vec<usize>> {
    let unprefixed = mark.strip_prefix(|c: char| c.is_ascii_alphabetic());
    let numbers = unprefixed.map_or(mark, |rest| rest.trim_start_matches('.')).split(',');
    numbers.map(|number| number.parse().ok()).collect()
}

/// What follows a `~`: ISI's list `e.3,7`, or IBM's `3` or `3,6`, a start and an exclusive end.
pub(super) fn inline(mark: &str) -> Option<Vec<usize>> {
    let numbers = parse_list(mark)?;
    match numbers[..] {
        [start, end] if mark.starts_with(char::is_numeric) && start < end => range(start, end),
        _ => Some(numbers),
    }
}

struct Addresses<'a> {
    graph: &'a mut Graph,
    variables: HashMap<String, NodeId>,
    /// For each node, the children that JAMR counts: it skips references.
    defined: Vec<Vec<NodeId>>,
}

impl Addresses<'_> {
    /// `0.1.0`, counted from 0.
    fn jamr(&self, address: &str) -> Option<NodeId> {
        let mut steps = address.split('.');
        steps.next().filter(|root| *root == "0")?;
        steps.try_fold(0, |node, step| self.defined[node].get(step.parse::<usize>().ok()?).copied())
    }

    /// `1.2.1`, counted from 1 and with references, or `1.2.1.r` for the role.
    fn isi(&mut self, address: &str) -> Option<&mut Vec<usize>> {
        let (graph, role) = (&mut *self.graph, address.strip_suffix(".r"));
        let (mut steps, mut last) = (role.unwrap_or(address).split('.'), None::<usize>);
        steps.next().filter(|root| *root == "1")?;
        for step in steps {
            let node = &graph.nodes[last.map_or(0, |edge| graph.edges[edge].child)];
            last = Some(*node.below.get(step.parse::<usize>().ok()?.checked_sub(1)?)?);
        }
        Some(match last.map(|edge| &mut graph.edges[edge]) {
            None => &mut graph.nodes[0].tokens,
            Some(edge) if role.is_some() => &mut edge.tokens,
            Some(edge) if edge.reentrant => &mut edge.reference_tokens,
            Some(edge) => &mut graph.nodes[edge.child].tokens,
        })
    }

    /// One item of an `::alignments` comment.
    fn item(&mut self, item: &str) -> Option<()> {
        if let Some((span, addresses)) = item.split_once('|') {
            let tokens = dashed(span.trim_start_matches('*'))?;
            for address in addresses.split('+') {
                let node = self.jamr(address)?;
                self.graph.nodes[node].tokens.extend(&tokens);
            }
        } else if let Some((variable, mark)) = item.split_once('~') {
            // Unlike its inline mark, IBM's comment lists every token.
            self.graph.nodes[*self.variables.get(variable)?].tokens.extend(parse_list(mark)?);
        } else {
            let (token, address) = item.split_once('-')?;
            self.isi(address)?.push(token.parse().ok()?);
        }
        Some(())
    }

    /// The `::node` rows, whose id is a variable, JAMR's address, or just a number.
    fn table(&mut self, rows: &[&str]) -> Vec<String> {
        let mut unclaimed = HashMap::<String, Vec<NodeId>>::new();
        for (place, node) in self.graph.nodes.iter().enumerate().rev() {
            unclaimed.entry(node.concept.trim_matches('"').to_owned()).or_default().push(place);
        }
        let mut apply = |row: &str| {
            let mut cells = row.split('\t').map(str::trim);
            let (id, concept) = (cells.next()?, cells.next()?.trim_matches('"'));
            let named = self.variables.get(id).copied().or_else(|| self.jamr(id));
            let named =
                named.filter(|&node| self.graph.nodes[node].concept.trim_matches('"') == concept);
            let node = named.or_else(|| unclaimed.get_mut(concept)?.pop())?;
            if let Some(span) = cells.next().filter(|span| !span.is_empty()) {
                self.graph.nodes[node].tokens.extend(dashed(span)?);
            }
            Some(())
        };
        rows.iter().filter(|row| apply(row).is_none()).map(|row| excerpt(row)).collect()
    }
}

/// Adds the alignments in the graph's comments to those in its `~` marks.
pub(super) fn apply_comments(graph: &mut Graph) {
    let comments = graph.metadata.clone();
    let values = |key: &'static str| {
        comments.iter().filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    };
    let nodes = graph.nodes.iter().zip(0..);
    let variables = nodes.filter_map(|(node, id)| Some((node.variable.clone()?, id))).collect();
    let mut defined = vec![Vec::new(); graph.nodes.len()];
    for edge in graph.edges.iter().filter(|edge| !edge.reentrant) {
        defined[edge.parent].push(edge.child);
    }
    let mut addresses = Addresses { graph, variables, defined };
    let items = values("alignments").flat_map(str::split_whitespace);
    let mut bad: Vec<_> =
        items.filter(|item| addresses.item(item).is_none()).map(excerpt).collect();
    if !addresses.graph.is_aligned() {
        bad.extend(addresses.table(&values("node").collect::<Vec<_>>()));
    }
    let notes =
        bad.iter().map(|item| format!("the alignment {item:?} fits no node, and is ignored"));
    graph.repairs.extend(notes);
}

/// Sorts each list of tokens, and drops those that are past the end of the sentence.
pub(super) fn tidy(graph: &mut Graph) {
    let (count, mut beyond) = (graph.forms.len(), None);
    let of_edges = graph.edges.iter_mut().flat_map(|e| [&mut e.tokens, &mut e.reference_tokens]);
    for tokens in graph.nodes.iter_mut().map(|node| &mut node.tokens).chain(of_edges) {
        tokens.sort_unstable();
        tokens.dedup();
        while let Some(token) = tokens.pop_if(|token| count > 0 && *token >= count) {
            beyond = Some(token);
        }
    }
    let note = |token| format!("an alignment to token {token} of only {count} is ignored");
    graph.repairs.extend(beyond.map(note));
}
