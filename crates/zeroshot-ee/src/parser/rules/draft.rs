//! A graph under construction, and its way into one connected tree with references.

use std::collections::{HashMap, VecDeque};

use crate::amr::{Graph, NodeId};

#[derive(Debug)]
pub(super) struct Node {
    pub concept: String,
    pub tokens: Vec<usize>,
    pub constant: bool,
}

#[derive(Debug)]
struct Edge {
    source: usize,
    role: String,
    target: usize,
    /// Whether the syntax has the source under the target, as in a relative clause.
    inverse: bool,
    /// Whether it only repeats a participant, so that its target is better defined elsewhere.
    shared: bool,
}

/// Edges are in the direction of their meaning, and nodes may be left unconnected.
#[derive(Debug, Default)]
pub(super) struct Draft {
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
}

/// `text` as a concept that PENMAN can hold.
fn symbol(text: &str) -> String {
    let kept = |c: char| !c.is_whitespace() && !"\"()/:~#\\".contains(c);
    let symbol: String = text.chars().map(|c| if kept(c) { c } else { '-' }).collect();
    match symbol.trim_matches('-') {
        "" => "thing".to_owned(),
        symbol => symbol.to_lowercase(),
    }
}

/// `text` as a string constant.
pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace(['"', '\\'], ""))
}

impl Draft {
    pub fn instance(&mut self, concept: &str, tokens: &[usize]) -> usize {
        self.nodes.push(Node {
            concept: symbol(concept),
            tokens: tokens.to_vec(),
            constant: false,
        });
        self.nodes.len() - 1
    }

    pub fn constant(&mut self, value: impl ToString, tokens: &[usize]) -> usize {
        self.nodes.push(Node {
            concept: value.to_string(),
            tokens: tokens.to_vec(),
            constant: true,
        });
        self.nodes.len() - 1
    }

    /// Adds an edge, unless it would be a loop, join two nodes again, or fill a filled argument.
    /// A role that ends in `-of` is turned round.
    pub fn join(&mut self, source: usize, role: &str, target: usize, shared: bool) {
        let inverse = role.ends_with("-of");
        let (source, role, target) = match role.strip_suffix("-of") {
            Some(role) => (target, role, source),
            None => (source, role, target),
        };
        let single = role.starts_with("ARG") || role == "polarity";
        let clashes = |edge: &Edge| {
            edge.source == source
                && (edge.target == target && !single || edge.role == role && single)
        };
        if source != target && !self.nodes[source].constant && !self.edges.iter().any(clashes) {
            self.edges.push(Edge { source, role: role.to_owned(), target, inverse, shared });
        }
    }

    pub fn edge(&mut self, source: usize, role: &str, target: usize) {
        self.join(source, role, target, false);
    }

    pub fn attribute(&mut self, source: usize, role: &str, value: impl ToString, tokens: &[usize]) {
        let constant = self.constant(value, tokens);
        self.edge(source, role, constant);
    }

    /// A new instance under `source`.
    pub fn child(&mut self, source: usize, role: &str, concept: &str, tokens: &[usize]) -> usize {
        let child = self.instance(concept, tokens);
        self.edge(source, role, child);
        child
    }

    /// A new instance over `target`.
    pub fn parent(&mut self, concept: &str, tokens: &[usize], role: &str, target: usize) -> usize {
        let parent = self.instance(concept, tokens);
        self.edge(parent, role, target);
        parent
    }

    pub fn joined(&self, source: usize, target: usize) -> bool {
        self.edges.iter().any(|edge| edge.source == source && edge.target == target)
    }

    pub fn target(&self, source: usize, role: &str) -> Option<usize> {
        let edge = self.edges.iter().find(|edge| edge.source == source && edge.role == role);
        edge.map(|edge| edge.target)
    }

    /// For each node that `root` reaches, the edge that defines it. Edges that follow the syntax are
    /// taken first, then those that go against it, and last those that repeat a participant.
    fn spanning_tree(&self, root: usize) -> Vec<(usize, Option<usize>)> {
        let mut touching = vec![Vec::new(); self.nodes.len()];
        for (place, Edge { source, target, .. }) in self.edges.iter().enumerate() {
            touching[*source].push((place, *target));
            touching[*target].push((place, *source));
        }
        let (mut tree, mut seen) = (Vec::new(), vec![false; self.nodes.len()]);
        let mut queues = [VecDeque::from([(root, None)]), VecDeque::new(), VecDeque::new()];
        while let Some((node, edge)) = queues.iter_mut().find_map(VecDeque::pop_front) {
            if !std::mem::replace(&mut seen[node], true) {
                tree.push((node, edge));
                for &(place, other) in touching[node].iter().filter(|_| !self.nodes[node].constant)
                {
                    let Edge { shared, source, inverse, .. } = self.edges[place];
                    let rank = if shared { 2 } else { usize::from((source != node) != inverse) };
                    queues[rank].push_back((other, Some(place)));
                }
            }
        }
        tree
    }

    /// Copies what `root` reaches into `graph`, whose tokens start `shift` earlier.
    pub fn write<'a>(
        &'a self,
        root: usize,
        graph: &mut Graph,
        names: &mut Variables,
        shift: usize,
    ) -> NodeId {
        let (first, mut places) = (graph.nodes().len(), HashMap::new());
        let mut defines = vec![None; self.edges.len()];
        for (node, edge) in self.spanning_tree(root) {
            let Node { concept, tokens, constant } = &self.nodes[node];
            let mut tokens: Vec<usize> = tokens.iter().map(|token| token + shift).collect();
            tokens.sort_unstable();
            tokens.dedup();
            let variable = (!constant).then(|| names.next(concept));
            places.insert(node, graph.add_node(variable, concept.clone(), tokens));
            edge.into_iter().for_each(|edge| defines[edge] = Some(node));
        }
        let turned = |(edge, defined): (&'a Edge, Option<usize>)| {
            (edge, defined.map_or(edge.inverse, |node| node == edge.source), defined.is_none())
        };
        let mut edges: Vec<_> = self.edges.iter().zip(defines).map(turned).collect();
        edges.sort_by_key(|&(edge, inverse, _)| match inverse {
            false if edge.role.starts_with("ARG") => (0, &*edge.role),
            _ => (1 + usize::from(inverse), ""),
        });
        for (Edge { source, role, target, .. }, inverse, reentrant) in edges {
            let (Some(&from), Some(&to)) = (places.get(source), places.get(target)) else {
                continue;
            };
            match (inverse, &**role) {
                _ if reentrant && self.nodes[*target].constant => continue,
                (false, _) => graph.add_edge(from, role.clone(), to, reentrant),
                // AMR writes `mod-of` as `domain`, and the reverse.
                (true, "mod") => graph.add_edge(to, "domain".to_owned(), from, reentrant),
                (true, "domain") => graph.add_edge(to, "mod".to_owned(), from, reentrant),
                (true, _) => graph.add_edge(to, format!("{role}-of"), from, reentrant),
            };
        }
        first
    }
}

/// Gives variables: a concept's first letter, and a number from its second use on.
#[derive(Default)]
pub(super) struct Variables(HashMap<char, usize>);

impl Variables {
    pub fn next(&mut self, concept: &str) -> String {
        let letter = concept.chars().next().filter(char::is_ascii_lowercase).unwrap_or('x');
        let uses = self.0.entry(letter).or_default();
        *uses += 1;
        if *uses == 1 { letter.to_string() } else { format!("{letter}{uses}") }
    }
}
