//! One graph in PENMAN notation. Nothing here recurses.

use std::collections::HashMap;

use super::alignments::inline;
use super::{Graph, NodeId};
use crate::error::excerpt;

/// The deepest nesting that is read.
pub const MAX_DEPTH: usize = 1000;

/// The most edges in one graph.
pub const MAX_EDGES: usize = 1_000_000;

/// A byte of the graph's text, and what is wrong there.
pub(super) type Fault = (usize, String);

/// A symbol, a string or a role, with its alignment.
#[derive(Default)]
struct Atom<'a> {
    text: &'a str,
    tokens: Vec<usize>,
}

enum Target<'a> {
    Node(NodeId),
    Atom(Atom<'a>),
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    graph: Graph,
    variables: HashMap<&'a str, NodeId>,
    /// A variable may be used before it is defined, so edges wait until all are known.
    edges: Vec<(NodeId, Atom<'a>, Target<'a>)>,
}

fn ends_symbol(c: char) -> bool {
    c.is_whitespace() || "\"()/:~".contains(c)
}

/// A numbered argument in any letter case, as AMR spells it: `ARG0-of` for `arg0-OF`.
fn numbered(role: &str) -> Option<String> {
    let (start, rest) = role.split_at_checked(3)?;
    let fits = start.eq_ignore_ascii_case("arg") && rest.starts_with(|c: char| c.is_ascii_digit());
    fits.then(|| format!("ARG{}", rest.to_ascii_lowercase()))
}

impl<'a> Reader<'a> {
    /// The next character that is not a space.
    fn peek(&mut self) -> Option<char> {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest.chars().next()
    }

    fn eat(&mut self, c: char) -> bool {
        let found = self.peek() == Some(c);
        self.at += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Fault {
        match self.text[self.at..].lines().next() {
            Some(found) => (self.at, format!("expected {what}, found {:?}", excerpt(found))),
            None => (self.text.trim_end().len(), format!("expected {what}, but the graph ends")),
        }
    }

    fn symbol(&mut self) -> &'a str {
        let rest = &self.text[self.at..];
        let symbol = &rest[..rest.find(ends_symbol).unwrap_or(rest.len())];
        self.at += symbol.len();
        symbol
    }

    fn aligned(&mut self, text: &'a str) -> Result<Atom<'a>, Fault> {
        let mut tokens = Vec::new();
        if self.eat('~') {
            let mark = self.symbol();
            let fault = || (self.at, format!("`~{}` is not an alignment", excerpt(mark)));
            tokens = inline(mark).ok_or_else(fault)?;
        }
        Ok(Atom { text, tokens })
    }

    /// A symbol or a string. It is empty if neither comes next.
    fn atom(&mut self) -> Result<Atom<'a>, Fault> {
        let (first, start) = (self.peek(), self.at);
        if first == Some('"') {
            let mut escaped = false;
            let close = self.text[start + 1..].find(|c| {
                let closes = c == '\n' || c == '"' && !escaped;
                escaped = c == '\\' && !escaped;
                closes
            });
            let close = close.map(|len| start + 1 + len).filter(|&at| &self.text[at..=at] == "\"");
            self.at = 1 + close.ok_or_else(|| self.expected("a string that ends on its line"))?;
        } else if self.symbol().starts_with(|c: char| c.is_ascii_digit()) {
            // A time without its quotes, `12:30`, would otherwise be a number and a role `:30`.
            while matches!(self.text.as_bytes()[self.at..], [b':', b'0'..=b'9', ..]) {
                self.at += 1;
                self.symbol();
            }
        }
        self.aligned(&self.text[start..self.at])
    }

    /// The variable and the concept after a `(`.
    fn node(&mut self) -> Result<NodeId, Fault> {
        let (next, variable) = (self.peek(), self.symbol());
        if variable.is_empty() && next != Some(')') {
            return Err(self.expected("a variable"));
        }
        let Atom { text, tokens } = if self.eat('/') { self.atom()? } else { Atom::default() };
        let node = self.graph.add_node(Some(variable.to_owned()), text.to_owned(), tokens);
        self.variables.entry(variable).or_insert(node);
        Ok(node)
    }

    fn tree(&mut self) -> Result<(), Fault> {
        if !self.eat('(') {
            return Err(self.expected("`(` or a `#` comment"));
        }
        let mut open = vec![self.node()?];
        while let Some(&parent) = open.last() {
            if self.eat(')') {
                open.pop();
                continue;
            } else if !self.eat(':') {
                return Err(self.expected("a role or `)`"));
            } else if self.edges.len() == MAX_EDGES {
                return Err((self.at, format!("it has more edges than the limit of {MAX_EDGES}")));
            }
            let role = self.symbol();
            let role = self.aligned(role)?;
            let target = if !self.eat('(') {
                Target::Atom(self.atom()?)
            } else if open.len() < MAX_DEPTH {
                let node = self.node()?;
                open.push(node);
                Target::Node(node)
            } else {
                return Err((self.at, format!("it nests deeper than the limit of {MAX_DEPTH}")));
            };
            self.edges.push((parent, role, target));
        }
        if self.eat(')') {
            self.graph.repairs.push("a `)` after the end of the graph is ignored".to_owned());
            while self.eat(')') {}
        }
        self.peek().map_or(Ok(()), |_| Err(self.expected("the end of the graph")))
    }

    fn finish(self) -> Graph {
        let Self { mut graph, variables, edges, .. } = self;
        for (place, node) in graph.nodes.iter_mut().enumerate() {
            let variable = node.variable.get_or_insert_default();
            if !variable.is_empty() && variables[variable.as_str()] != place {
                let mut new = format!("{variable}_{place}");
                while variables.contains_key(new.as_str()) {
                    new.push('_');
                }
                graph.repairs.push(format!("`{variable}` is defined twice; one is now `{new}`"));
                *variable = new;
            }
        }
        for (parent, role, target) in edges {
            let (child, reference) = match target {
                Target::Node(child) => (child, None),
                Target::Atom(Atom { text, tokens }) => match variables.get(text) {
                    Some(&child) if !text.is_empty() => (child, Some(tokens)),
                    _ if text.contains(':') && !text.starts_with('"') => {
                        graph.repairs.push(format!("`{text}` is read as a string"));
                        (graph.add_node(None, format!("\"{text}\""), tokens), None)
                    }
                    _ => (graph.add_node(None, text.to_owned(), tokens), None),
                },
            };
            let name = numbered(role.text).unwrap_or_else(|| role.text.to_owned());
            if name != role.text {
                graph.repairs.push(format!("`:{}` is read as `:{name}`", role.text));
            }
            let edge = graph.add_edge(parent, name, child, reference.is_some());
            (edge.tokens, edge.reference_tokens) = (role.tokens, reference.unwrap_or_default());
        }
        graph
    }
}

/// Reads the one graph in `text`, which has no comments.
pub(super) fn parse(text: &str) -> Result<Graph, Fault> {
    let (variables, edges) = (HashMap::new(), Vec::new());
    let mut reader = Reader { text, at: 0, graph: Graph::rootless(), variables, edges };
    reader.tree()?;
    Ok(reader.finish())
}
