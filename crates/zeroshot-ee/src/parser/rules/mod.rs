//! Rules from syntax and PropBank arguments to AMR.
//!
//! Content words get nodes (`concepts`, `entities`). Modals, comparison and coordination put nodes
//! over them (`phrases`). Arguments and the remaining dependencies then become edges (`roles`).

mod concepts;
mod draft;
mod entities;
mod phrases;
mod roles;

use self::draft::{Draft, Variables};
use super::sentence::Analysis;
use super::{Predicate, Token, tree};
use crate::amr::Graph;
use crate::english::among;
use crate::lexicon::Lexicon;

/// The concept of a text with no words.
const EMPTY: &str = "amr-empty";

/// The state of the rules for one sentence. Every list has an entry for each token.
struct Rules<'a> {
    tokens: &'a [Token],
    forms: Vec<&'a str>,
    lower: Vec<String>,
    predicates: Vec<Option<&'a Predicate>>,
    lexicon: &'a Lexicon,
    draft: Draft,
    /// The node of the token's own concept.
    own: Vec<Option<usize>>,
    /// The node of the token's whole phrase, which may be a modal or a conjunction over its own.
    top: Vec<Option<usize>>,
    /// Whether a rule has dealt with the token, so that it needs no edge from its head.
    done: Vec<bool>,
    /// The token that a light word such as "make" in "make a decision" leaves its place to.
    stands_for: Vec<Option<usize>>,
}

impl<'a> Rules<'a> {
    fn new(
        text: &'a str,
        Analysis { tokens, predicates, .. }: &'a Analysis,
        lexicon: &'a Lexicon,
    ) -> Self {
        let forms: Vec<&str> = tokens.iter().map(|token| &text[token.span.range()]).collect();
        let at = |token| predicates.iter().find(|predicate| predicate.token == token);
        Self {
            tokens,
            lower: forms.iter().map(|form| form.to_lowercase().replace('’', "'")).collect(),
            forms,
            predicates: (0..tokens.len()).map(at).collect(),
            lexicon,
            draft: Draft::default(),
            own: vec![None; tokens.len()],
            top: vec![None; tokens.len()],
            done: vec![false; tokens.len()],
            stands_for: vec![None; tokens.len()],
        }
    }

    fn word(&self, token: usize, words: &str) -> bool {
        among(&self.lower[token], words)
    }

    fn lemma(&self, token: usize, lemmas: &str) -> bool {
        among(&self.tokens[token].lemma, lemmas)
    }

    fn pos(&self, token: usize, tags: &str) -> bool {
        among(&self.tokens[token].pos, tags)
    }

    fn relation(&self, token: usize, relations: &str) -> bool {
        among(&self.tokens[token].relation, relations)
    }

    fn children(&self, head: usize, relations: &str) -> Vec<usize> {
        tree::children(self.tokens, head).filter(|&child| self.relation(child, relations)).collect()
    }

    fn child(&self, head: usize, relations: &str) -> Option<usize> {
        tree::child(self.tokens, head, relations)
    }

    /// The first child that is one of `words`.
    fn child_word(&self, head: usize, words: &str) -> Option<usize> {
        tree::children(self.tokens, head).find(|&child| self.word(child, words))
    }

    /// Whether the token is punctuation, whatever its tag says. Signs such as `$` and `%` are not.
    fn is_mark(&self, token: usize) -> bool {
        self.pos(token, "PUNCT")
            || self.lower[token].chars().all(|c| ".,;:!?'\"`()[]{}-".contains(c))
    }

    fn is_question(&self) -> bool {
        self.lower.iter().rev().take(3).any(|word| word == "?")
    }

    /// The tokens, each after all those under it.
    fn bottom_up(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.tokens.len());
        order.sort_by_cached_key(|&t| std::cmp::Reverse(tree::ancestors(self.tokens, t).count()));
        order
    }

    /// The root of the sentence's graph, if it has any content.
    fn run(&mut self) -> Option<usize> {
        self.entities();
        self.concepts();
        let order = self.bottom_up();
        order.iter().for_each(|&token| self.phrase(token));
        self.arguments();
        order.iter().for_each(|&token| self.dependency(token));
        order.iter().for_each(|&token| self.mood(token));
        let mut tops = order.iter().rev().filter_map(|&token| self.top[token]);
        let root = tops.next()?;
        let constant = self.draft.nodes[root].constant;
        Some(if constant { self.draft.parent("thing", &[], "quant", root) } else { root })
    }
}

/// The graph of `text`, from the analyses of its sentences.
pub(super) fn graph(text: &str, analyses: &[Analysis], lexicon: &Lexicon) -> Graph {
    let (mut graph, mut names, mut shift) = (Graph::rootless(), Variables::default(), 0);
    let spans = analyses.iter().flat_map(|analysis| &analysis.tokens).map(|token| token.span);
    graph.set_tokens(text, spans.collect());
    let drafts = analyses.iter().filter_map(|analysis| {
        let mut rules = Rules::new(text, analysis, lexicon);
        shift += analysis.tokens.len();
        Some((rules.run()?, rules.draft, shift - analysis.tokens.len()))
    });
    let drafts: Vec<_> = drafts.collect();
    if drafts.len() != 1 {
        let concept = if drafts.is_empty() { EMPTY } else { "multi-sentence" };
        graph.add_node(Some(names.next(concept)), concept.to_owned(), Vec::new());
    }
    for (number, (root, draft, shift)) in (1..).zip(&drafts) {
        let root = draft.write(*root, &mut graph, &mut names, *shift);
        if drafts.len() > 1 {
            graph.add_edge(0, format!("snt{number}"), root, false);
        }
    }
    graph
}
