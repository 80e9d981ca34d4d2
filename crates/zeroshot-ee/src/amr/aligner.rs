//! Alignments for graphs that come with none, by rules.

use std::collections::{HashMap, VecDeque};

use unicode_normalization::UnicodeNormalization;

use super::{Graph, Node, NodeId};
use crate::english;
use crate::lexicon::Lexicon;

/// The letters that two words must begin with to count as kin, such as `inhibit` and `inhibitory`.
const PREFIX: usize = 4;
/// How far after its first word the rest of a phrase may be: "took the firm over".
const PHRASE_REACH: usize = 4;
/// The most tokens that are weighed for one node.
const MAX_CHOICES: usize = 64;

/// Concepts, and words that express them without resembling them.
const CUES: [(&str, &str); 14] = [
    ("-", "not n't no never without non neither nor cannot"),
    ("possible", "can could may might able ca perhaps maybe cannot"),
    ("obligate", "must"),
    ("recommend", "should ought"),
    ("contrast", "but however whereas yet while"),
    ("cause", "because since thus therefore due so why"),
    ("resemble", "like similar similarly"),
    ("include", "among"),
    ("exemplify", "example instance e.g."),
    ("amr-unknown", "what who whom which where when why how ?"),
    ("and", "; &"),
    ("ever", "never"),
    ("before", "ago prior"),
    ("percentage-entity", "% percent"),
];

/// The ways in which a token can fit a node, the surest first.
#[derive(Clone, Copy)]
enum Fit {
    Lemma,
    Alias,
    Prefix,
}

struct Aligner<'a> {
    lexicon: &'a Lexicon,
    forms: Vec<String>,
    by_lemma: HashMap<String, VecDeque<usize>>,
    by_prefix: HashMap<String, VecDeque<usize>>,
    used: Vec<bool>,
}

fn folded(word: &str) -> String {
    word.to_lowercase().nfc().collect()
}

fn prefix(word: &str) -> Option<String> {
    word.chars().nth(PREFIX - 1).map(|_| word.chars().take(PREFIX).collect())
}

/// The words of a concept: `take-over-12` has two.
fn parts(lemma: &str) -> Vec<&str> {
    let parts: Vec<&str> = lemma.split(['-', ' ']).filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { vec![lemma] } else { parts }
}

impl<'a> Aligner<'a> {
    fn new(forms: &[String], lexicon: &'a Lexicon) -> Self {
        let forms: Vec<String> = forms.iter().map(|form| folded(form)).collect();
        let [mut by_lemma, mut by_prefix] = <[HashMap<_, VecDeque<_>>; 2]>::default();
        for (token, form) in forms.iter().enumerate() {
            let mut keys = english::stems(form);
            keys.extend(english::pronoun(form).map(str::to_owned));
            keys.extend(english::number(form).map(|number| number.to_string()));
            keys.extend(english::month(form).map(|number| number.to_string()));
            keys.sort_unstable();
            keys.dedup();
            // A hyphen between words is no minus sign.
            for key in keys.into_iter().filter(|key| key != "-") {
                by_lemma.entry(key).or_default().push_back(token);
            }
            prefix(form)
                .into_iter()
                .for_each(|key| by_prefix.entry(key).or_default().push_back(token));
        }
        Self { lexicon, used: vec![false; forms.len()], forms, by_lemma, by_prefix }
    }

    /// The first free tokens that fit `node`.
    fn choices(&mut self, node: &Node, fit: Fit) -> Vec<usize> {
        let lemma = folded(node.lemma());
        let (first, mut keys) = (parts(&lemma)[0], Vec::new());
        // Entity types and AMR's own rolesets are named by no word.
        let special = ["-entity", "-quantity", "-91"].iter().any(|end| node.concept.ends_with(end));
        match fit {
            Fit::Lemma if special => {}
            Fit::Lemma => keys.extend([lemma.clone(), lemma.replace('-', ""), first.to_owned()]),
            Fit::Alias => {
                let roleset = node.roleset().and_then(|id| self.lexicon.roleset(id));
                let aliases = roleset.into_iter().flat_map(|roleset| &roleset.aliases);
                keys.extend(aliases.map(|alias| alias.words.clone()));
                let cues = CUES.iter().filter(|(concept, _)| *concept == lemma);
                keys.extend(cues.flat_map(|(_, words)| words.split(' ')).map(str::to_owned));
            }
            Fit::Prefix => keys.extend(prefix(first).filter(|_| !special && first != "name")),
        }
        let index = if let Fit::Prefix = fit { &mut self.by_prefix } else { &mut self.by_lemma };
        let mut tokens = Vec::new();
        for key in &keys {
            let Some(listed) = index.get_mut(key) else { continue };
            // Used tokens are dropped for good, so that a long text's later ones come into reach.
            let popped = std::iter::from_fn(|| listed.pop_front());
            let free = Vec::from_iter(popped.filter(|&token| !self.used[token]).take(MAX_CHOICES));
            free.iter().rev().for_each(|&token| listed.push_front(token));
            tokens.extend(free);
        }
        tokens.sort_unstable();
        tokens.dedup();
        tokens.truncate(MAX_CHOICES);
        tokens
    }

    /// Gives `node` the token, and those nearby that spell the rest of its concept.
    fn claim(&mut self, node: &mut Node, mut token: usize) {
        let lemma = folded(node.lemma());
        node.tokens.push(token);
        for part in &parts(&lemma)[1..] {
            let mut near = (token + 1..self.forms.len()).take(PHRASE_REACH);
            let fits = |&next: &usize| english::stems(&self.forms[next]).iter().any(|s| s == part);
            let Some(next) = near.find(fits) else { break };
            node.tokens.push(next);
            token = next;
        }
        node.tokens.iter().for_each(|&token| self.used[token] = true);
    }
}

impl Graph {
    /// Aligns each node that has no tokens to a word that has its lemma, is one of its PropBank
    /// aliases, or begins like it. Of several such words it takes the nearest to its neighbours'.
    pub fn align(&mut self, lexicon: &Lexicon) {
        let mut aligner = Aligner::new(&self.forms, lexicon);
        for &token in self.nodes.iter().flat_map(|node| &node.tokens) {
            aligner.used.get_mut(token).into_iter().for_each(|used| *used = true);
        }
        // Nodes with one choice go first, to guide the others.
        for (fit, most) in [Fit::Lemma, Fit::Alias, Fit::Prefix]
            .into_iter()
            .flat_map(|fit| [(fit, 1), (fit, MAX_CHOICES)])
        {
            for node in 0..self.nodes.len() {
                let wiki = self.nodes[node].above.iter().any(|&e| self.edges[e].role == "wiki");
                if wiki || !self.nodes[node].tokens.is_empty() || self.name(node).is_some() {
                    continue;
                }
                let (choices, near) = (aligner.choices(&self.nodes[node], fit), self.near(node));
                let distance = |token: &&usize| near.iter().map(|t| t.abs_diff(**token)).min();
                if let Some(&token) = choices.iter().min_by_key(distance)
                    && choices.len() <= most
                {
                    aligner.claim(&mut self.nodes[node], token);
                }
            }
        }
        for node in 0..self.nodes.len() {
            if let Some(name) = self.name(node).filter(|_| self.nodes[node].tokens.is_empty()) {
                let words = self.relations(name).flat_map(|op| &self.nodes[op.target].tokens);
                let mut tokens: Vec<usize> = words.copied().collect();
                tokens.sort_unstable();
                self.nodes[node].tokens = tokens;
            }
        }
    }

    fn name(&self, node: NodeId) -> Option<NodeId> {
        self.relations(node).find(|relation| relation.role == "name").map(|name| name.target)
    }

    /// The tokens of the nearest aligned nodes, up to three edges away.
    fn near(&self, node: NodeId) -> Vec<usize> {
        let mut ring = vec![node];
        for _ in 0..3 {
            let nodes = ring.iter().map(|&node| &self.nodes[node]);
            let edges = nodes.flat_map(|node| node.above.iter().chain(&node.below));
            let ends = edges.flat_map(|&edge| [self.edges[edge].parent, self.edges[edge].child]);
            ring = ends.take(MAX_CHOICES).collect();
            let tokens = ring.iter().filter_map(|&node| self.nodes[node].tokens.first().copied());
            let tokens: Vec<usize> = tokens.collect();
            if !tokens.is_empty() {
                return tokens;
            }
        }
        Vec::new()
    }
}
