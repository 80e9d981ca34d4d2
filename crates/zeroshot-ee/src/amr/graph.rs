//! A rooted, connected graph whose nodes point at the tokens of a text.

use std::collections::HashSet;

use event_corpus::ByteSpan;

/// A node's place in [`Graph::nodes`]. The root is 0.
pub type NodeId = usize;

/// An instance of a concept, or a constant.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// Its variable. A constant has none.
    pub variable: Option<String>,
    /// Its concept, such as `take-over-12`, or the constant as written, such as `"Lima"` or `-`.
    pub concept: String,
    /// The places in [`Graph::tokens`] that it is aligned to, ascending.
    pub tokens: Vec<usize>,
    /// The edges written under it, and the edges that lead to it.
    pub(crate) below: Vec<usize>,
    pub(crate) above: Vec<usize>,
}

/// `take-over-12` as `take-over` and `12`.
pub(crate) fn split_sense(concept: &str) -> Option<(&str, &str)> {
    concept.rsplit_once('-').filter(|(lemma, sense)| {
        !lemma.is_empty() && (2..=3).contains(&sense.len()) && sense.parse::<u16>().is_ok()
    })
}

impl Node {
    /// Its concept, if that has a sense number and so names a roleset.
    pub fn roleset(&self) -> Option<&str> {
        self.variable.as_ref().and(split_sense(&self.concept)).map(|_| self.concept.as_str())
    }

    /// Its concept without a sense number or quotes, such as `take-over` or `Lima`.
    pub fn lemma(&self) -> &str {
        let stem = self.roleset().and_then(split_sense);
        stem.map_or(self.concept.trim_matches('"'), |(lemma, _)| lemma)
    }
}

/// An edge in the direction in which it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edge {
    /// The node that it is written under.
    pub parent: NodeId,
    /// Without the colon, such as `ARG0-of`.
    pub role: String,
    /// The node that follows the role.
    pub child: NodeId,
    /// Whether the child is only referred to here, and defined elsewhere.
    pub reentrant: bool,
    /// The tokens that the role is aligned to.
    pub tokens: Vec<usize>,
    /// The tokens of a re-entrant reference, such as a pronoun's.
    pub reference_tokens: Vec<usize>,
}

/// An edge in the direction of its meaning: `a :ARG0-of b` is `b :ARG0 a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Relation<'a> {
    /// The node that has the role.
    pub source: NodeId,
    /// Without the colon, such as `ARG0`.
    pub role: &'a str,
    /// The node that fills it.
    pub target: NodeId,
}

/// Roles whose `-of` is part of the name.
const NOT_INVERSES: [&str; 3] = ["consist-of", "prep-on-behalf-of", "prep-out-of"];

/// The meaning of one text. `Display` writes it in PENMAN notation, with its alignments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
    pub(crate) edges: Vec<Edge>,
    pub(crate) text: String,
    /// The tokens as a file spells them, and where they are in the text.
    pub(crate) forms: Vec<String>,
    pub(crate) spans: Vec<ByteSpan>,
    pub(crate) metadata: Vec<(String, String)>,
    pub(crate) repairs: Vec<String>,
}

impl Graph {
    /// A graph that still needs its root.
    pub(crate) fn rootless() -> Self {
        Self {
            nodes: Vec::new(),
            edges: Vec::new(),
            text: String::new(),
            forms: Vec::new(),
            spans: Vec::new(),
            metadata: Vec::new(),
            repairs: Vec::new(),
        }
    }

    pub(crate) fn add_node(
        &mut self,
        variable: Option<String>,
        concept: String,
        tokens: Vec<usize>,
    ) -> NodeId {
        self.nodes.push(Node { variable, concept, tokens, ..Node::default() });
        self.nodes.len() - 1
    }

    pub(crate) fn add_edge(
        &mut self,
        parent: NodeId,
        role: String,
        child: NodeId,
        reentrant: bool,
    ) -> &mut Edge {
        let place = self.edges.len();
        self.nodes[parent].below.push(place);
        self.nodes[child].above.push(place);
        let (tokens, reference_tokens) = (Vec::new(), Vec::new());
        self.edges.push(Edge { parent, role, child, reentrant, tokens, reference_tokens });
        &mut self.edges[place]
    }

    /// The text that its spans slice. It is empty if a file gave none.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The tokens that alignments count. One that the text lacks has an empty span.
    pub fn tokens(&self) -> &[ByteSpan] {
        &self.spans
    }

    /// Its instances and constants, the root first.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Its edges as they are written.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// The value of a `# ::key value` comment.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.metadata.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// Sets its `# ::id` comment.
    pub fn set_id(&mut self, id: impl ToString) {
        self.metadata.retain(|(key, _)| key != "id");
        self.metadata.insert(0, ("id".to_owned(), id.to_string()));
    }

    /// Sets the comment `# ::key value`, after its other comments.
    pub fn set_metadata(&mut self, key: &str, value: impl ToString) {
        self.metadata.retain(|(other, _)| other != key);
        self.metadata.push((key.to_owned(), value.to_string()));
    }

    /// What the reader mended, such as a variable that was defined twice.
    pub fn repairs(&self) -> &[String] {
        &self.repairs
    }

    /// Whether any node is aligned. If none is, see [`Self::align`].
    pub fn is_aligned(&self) -> bool {
        self.nodes.iter().any(|node| !node.tokens.is_empty())
    }

    fn relation<'a>(&self, Edge { parent, role, child, .. }: &'a Edge) -> Relation<'a> {
        let inverts = self.nodes[*child].variable.is_some() && !NOT_INVERSES.contains(&&**role);
        match role.strip_suffix("-of") {
            Some(role) if inverts => Relation { source: *child, role, target: *parent },
            _ => Relation { source: *parent, role, target: *child },
        }
    }

    /// The relations whose source is `node`, in whichever direction they are written.
    pub fn relations(&self, node: NodeId) -> impl Iterator<Item = Relation<'_>> {
        let edges =
            self.nodes.get(node).into_iter().flat_map(move |Node { below, above, .. }| {
                below
                    .iter()
                    .chain(above.iter().filter(move |&&edge| self.edges[edge].parent != node))
            });
        edges.map(|&edge| self.relation(&self.edges[edge])).filter(move |r| r.source == node)
    }

    /// Its triples as Python's `penman` gives them: `(a, instance, attack-01)`, `(a, ARG0, r)`.
    pub fn triples(&self) -> Vec<[&str; 3]> {
        let name = |node: NodeId| {
            self.nodes[node].variable.as_deref().unwrap_or(&self.nodes[node].concept)
        };
        let instances = self.nodes.iter().filter_map(|node| {
            node.variable.as_deref().map(|variable| [variable, "instance", &*node.concept])
        });
        let relations = self.edges.iter().map(|edge| self.relation(edge));
        instances.chain(relations.map(|r| [name(r.source), r.role, name(r.target)])).collect()
    }

    fn cover<'a>(&self, tokens: impl IntoIterator<Item = &'a usize>) -> Option<ByteSpan> {
        let spans = tokens.into_iter().filter_map(|&token| self.spans.get(token).copied());
        spans
            .filter(|span| span.start < span.end)
            .reduce(|all, span| (all.start.min(span.start)..all.end.max(span.end)).into())
    }

    /// The words of `node`: its first run of adjacent tokens, such as "took over".
    pub fn span(&self, node: NodeId) -> Option<ByteSpan> {
        self.cover(self.nodes.get(node)?.tokens.chunk_by(|a, b| a + 1 == *b).next()?)
    }

    /// The text from the first to the last word of `node` and of all that is defined under it,
    /// leaving out `except` and what is under that. For an argument, that is its predicate.
    pub fn extent(&self, node: NodeId, except: Option<NodeId>) -> Option<ByteSpan> {
        let (mut tokens, mut open) = (HashSet::<&usize>::new(), vec![self.nodes.get(node)?]);
        while let Some(node) = open.pop() {
            tokens.extend(&node.tokens);
            let edges = node.below.iter().map(|&edge| &self.edges[edge]);
            let defined = edges.filter(|edge| !edge.reentrant && Some(edge.child) != except);
            open.extend(defined.map(|edge| &self.nodes[edge.child]));
        }
        self.cover(tokens)
    }
}
