//! What goes over a word's own node: a place, a comparison, a modal, a negation, a conjunction.

use super::Rules;
use super::concepts::NEGATIONS;
use crate::parser::tree;

/// Modal verbs, their concept, and the role of the clause under it.
const MODALS: [(&str, &str, &str); 3] = [
    ("can could may might", "possible-01", "ARG1"),
    ("must", "obligate-01", "ARG2"),
    ("should ought", "recommend-01", "ARG1"),
];
/// Words that tie a clause to what was said before, likewise.
const OPENERS: [(&str, &str, &str); 4] = [
    ("so thus therefore", "cause-01", "ARG1"),
    ("but however yet", "contrast-01", "ARG2"),
    ("and", "and", "op2"),
    ("or", "or", "op2"),
];
const SPEECH: &str = "say ask answer reply add repeat cry demand write tell";
const PLACES: &str = "in at on inside outside near under behind among";

impl Rules<'_> {
    pub(super) fn subject(&self, token: usize) -> Option<usize> {
        self.child(token, "nsubj nsubj:pass csubj")
    }

    /// "She is here", "They were in Lima".
    fn located(&mut self, token: usize, node: usize) -> Option<usize> {
        self.child(token, "cop")?;
        let marked = self.child(token, "case").is_some_and(|case| self.word(case, PLACES));
        if !marked && !self.word(token, "here there where inside outside") {
            return None;
        }
        let located = self.draft.parent("be-located-at-91", &[], "ARG2", node);
        self.take(located, "ARG1", self.subject(token));
        Some(located)
    }

    /// Attaches the phrase of `token` here, and not where its relation would put it.
    fn take(&mut self, source: usize, role: &str, token: Option<usize>) {
        if let Some((token, top)) = token.and_then(|token| Some((token, self.top[token]?))) {
            self.draft.edge(source, role, top);
            self.done[token] = true;
        }
    }

    /// "bigger than", "the most urgent", "too old".
    fn compared(&mut self, token: usize, node: usize) -> Option<usize> {
        let degree =
            self.child_word(token, "more most less least too").filter(|&word| word < token);
        let inflected = match &*self.tokens[token].tag {
            _ if self.word(token, "more most less least") => None,
            "JJR" => Some("more"),
            "JJS" => Some("most"),
            _ => None,
        };
        if !self.pos(token, "ADJ") || degree.is_none() && inflected.is_none() {
            return None;
        }
        let comparison = self.draft.parent("have-degree-91", &[], "ARG2", node);
        match inflected {
            Some(degree) => drop(self.draft.child(comparison, "ARG3", degree, &[token])),
            None => self.take(comparison, "ARG3", degree),
        }
        let mut others = tree::children(self.tokens, token);
        self.take(
            comparison,
            "ARG4",
            others.find(|&other| self.child_word(other, "than").is_some()),
        );
        self.take(comparison, "ARG1", self.subject(token));
        Some(comparison)
    }

    fn modal(&mut self, token: usize, node: usize) -> Option<usize> {
        let verbs = self.children(token, "aux");
        let listed = |&verb: &usize| Some((verb, MODALS.iter().find(|m| self.lemma(verb, m.0))?));
        let (verb, (_, concept, role)) = verbs.iter().find_map(listed)?;
        Some(self.draft.parent(concept, &[verb], role, node))
    }

    fn negate(&mut self, token: usize, node: usize) {
        let negates = |&word: &usize| self.word(word, NEGATIONS) && !self.pos(word, "INTJ CCONJ");
        let without = self.child_word(token, "without");
        if let Some(word) = tree::children(self.tokens, token).find(negates).or(without) {
            self.draft.attribute(node, "polarity", "-", &[word]);
        }
    }

    /// Whether either token is an argument of the other.
    fn argue(&self, a: usize, b: usize) -> bool {
        let has = |p: usize, head| {
            self.predicates[p].is_some_and(|p| p.arguments.iter().any(|a| a.head == head))
        };
        has(a, b) || has(b, a)
    }

    fn coordinated(&mut self, token: usize, node: usize) -> Option<usize> {
        let mut others = self.children(token, "conj parataxis list");
        others.retain(|&other| self.top[other].is_some() && !self.done[other]);
        let quotes = |other: usize| self.argue(token, other) || self.lemma(token, SPEECH);
        others.retain(|&other| self.relation(other, "conj") || !quotes(other));
        let word = others.iter().rev().find_map(|&other| self.child(other, "cc"));
        let concept = match word {
            _ if others.is_empty() => return None,
            Some(word) if self.word(word, "but yet") && others.len() == 1 => "contrast-01",
            Some(word) if self.word(word, "or nor") => "or",
            _ => "and",
        };
        let role = |place: usize| {
            format!("{}{place}", if concept == "contrast-01" { "ARG" } else { "op" })
        };
        let group = self.draft.parent(concept, word.as_slice(), &role(1), node);
        for (place, other) in (2..).zip(others) {
            self.take(group, &role(place), Some(other));
        }
        Some(group)
    }

    fn opened(&mut self, token: usize, node: usize) -> Option<usize> {
        if !self.relation(token, "root ccomp parataxis") {
            return None;
        }
        let mut words = self.children(token, "cc advmod");
        words.retain(|&word| word + 1 < token || !self.word(word, "so"));
        words.retain(|&word| word < token || self.word(word, "however therefore"));
        let listed = |&word: &usize| Some((word, OPENERS.iter().find(|o| self.word(word, o.0))?));
        let found: Vec<_> = words.iter().filter_map(listed).collect();
        found.iter().for_each(|&(word, _)| self.done[word] = true);
        let (word, (_, concept, role)) = *found.last()?;
        Some(self.draft.parent(concept, &[word], role, node))
    }

    /// Sets the top of the phrase of `token`. Those of its children are set.
    pub(super) fn phrase(&mut self, token: usize) {
        let below = self.stands_for[token].filter(|&other| self.tokens[other].head == Some(token));
        let Some(mut node) = below.and_then(|content| self.top[content]).or(self.own[token]) else {
            return;
        };
        below.into_iter().for_each(|content| self.done[content] = true);
        if !self.draft.nodes[node].constant {
            node = self.located(token, node).or_else(|| self.compared(token, node)).unwrap_or(node);
            let modal = self.modal(token, node);
            let possible = modal.filter(|_| self.child_word(token, "can ca could").is_some());
            self.negate(token, possible.unwrap_or(node));
            node = modal.unwrap_or(node);
        }
        node = self.coordinated(token, node).unwrap_or(node);
        self.top[token] = Some(self.opened(token, node).unwrap_or(node));
    }

    /// Marks commands, exclamations and questions that ask for yes or no.
    pub(super) fn mood(&mut self, token: usize) {
        let Some(node) = self.own[token] else { return };
        if self.word(token, "oh ah wow alas") {
            self.draft.attribute(node, "mode", "expressive", &[]);
        }
        if !self.relation(token, "root ccomp parataxis") {
            return;
        }
        let bare = self.subject(token).is_none() && self.child(token, "mark").is_none();
        let plain = self.children(token, "aux").iter().all(|&verb| self.word(verb, "do"));
        let unknown = self.draft.nodes.iter().any(|node| node.concept == "amr-unknown");
        let verb = self.child(token, "aux cop");
        let inverted = verb.zip(self.subject(token)).is_some_and(|(verb, subject)| verb < subject);
        if self.is_question() {
            if !unknown && (inverted || self.relation(token, "root")) {
                self.draft.child(node, "polarity", "amr-unknown", &[]);
            }
        } else if self.tokens[token].tag == "VB" && bare && plain {
            self.draft.attribute(node, "mode", "imperative", &[]);
            let you = self.draft.nodes.iter().position(|node| node.concept == "you");
            let you = you.unwrap_or_else(|| self.draft.instance("you", &[]));
            self.draft.join(node, "ARG0", you, true);
        }
    }
}
