//! Edges: from PropBank's arguments first, and from the dependencies that those leave.

use super::Rules;
use crate::amr::split_sense;
use crate::english::among;
use crate::parser::{Argument, tree};

const DEGREES: &str = "very so too quite rather much extremely greatly more most less such";
const QUANTIFIERS: &str = "many much few several some more most enough less numerous";
const TIMES: &str = "now then always never ever already soon later today yesterday tomorrow tonight ago \
    recently meanwhile afterwards when";
const BODY_PARTS: &str =
    "head eye face hand foot arm leg heart hair neck mouth lip ear nose finger shoulder";
const PARTS: &str = "part side top bottom end edge middle centre center inside rest";
const DEPICTIONS: &str = "picture portrait photo image map story account news";
/// Prepositions that are concepts, with the role of the phrase that they make.
const SPELT_OUT: [(&str, &str); 2] = [
    ("after before until since", "time"),
    (
        "over under among near inside outside behind beside between around above below beyond",
        "location",
    ),
];
/// The role of a phrase, by its preposition or its conjunction.
const MARKERS: [(&str, &str); 12] = [
    ("if unless", "condition"),
    ("although though despite", "concession"),
    ("because", "cause"),
    ("when while whenever during", "time"),
    ("in at on within where", "location"),
    ("about", "topic"),
    ("from", "source"),
    ("into toward towards", "direction"),
    ("for so", "purpose"),
    ("with without by", "manner"),
    ("like", "resemble"),
    ("through across along", "path"),
];
/// AMR's roles for PropBank's modifiers.
const MODIFIERS: [(&str, &str); 10] = [
    ("TMP", "time"),
    ("LOC", "location"),
    ("MNR", "manner"),
    ("PRP", "purpose"),
    ("CAU", "cause"),
    ("DIR", "direction"),
    ("GOL", "beneficiary"),
    ("COM", "accompanier"),
    ("EXT", "degree"),
    ("PRD", "manner"),
];

fn listed(table: &[(&str, &'static str)], word: &str) -> Option<&'static str> {
    table.iter().find(|(words, _)| among(word, words)).map(|(_, role)| *role)
}

impl Rules<'_> {
    /// The preposition or the conjunction of a phrase.
    fn marker(&self, token: usize) -> Option<usize> {
        let wh = || {
            self.child_word(token, "when whenever where").filter(|_| self.relation(token, "advcl"))
        };
        self.child(token, "case mark").or_else(wh)
    }

    fn marker_word(&self, token: usize) -> &str {
        self.marker(token).map_or("", |marker| &self.lower[marker])
    }

    fn concept_of(&self, node: usize) -> &str {
        &self.draft.nodes[node].concept
    }

    fn has_sense(&self, node: usize) -> bool {
        !self.draft.nodes[node].constant && split_sense(self.concept_of(node)).is_some()
    }

    /// The role of the thing that an adjective's roleset describes.
    fn bearer(&self, node: usize) -> &'static str {
        let roleset = self.lexicon.roleset(self.concept_of(node));
        if roleset.is_some_and(|roleset| roleset.role("ARG1").is_none()) { "ARG0" } else { "ARG1" }
    }

    /// Attaches the phrase of `token`, whose node is `target`, as a modifier.
    fn modify(&mut self, source: usize, role: &str, token: usize, target: usize, shared: bool) {
        let marker = self.marker(token);
        let spelt = listed(&SPELT_OUT, self.marker_word(token))
            .filter(|_| among(role, "time location direction"));
        let (role, target) = match (role, marker) {
            ("cause", _) => {
                ("ARG1-of", self.draft.parent("cause-01", marker.as_slice(), "ARG0", target))
            }
            ("resemble", _) => {
                ("ARG1-of", self.draft.parent("resemble-01", marker.as_slice(), "ARG2", target))
            }
            (_, Some(marker)) if spelt.is_some() => {
                (role, self.draft.parent(&self.lower[marker], &[marker], "op1", target))
            }
            _ => (role, target),
        };
        self.draft.join(source, role, target, shared);
    }

    /// The role of an adjective or an adverb, where `default` is that of an ordinary one.
    fn quality(&self, token: usize, target: usize, default: &'static str) -> &'static str {
        let graded = self.tokens[token].head.is_some_and(|head| !self.pos(head, "NOUN PROPN PRON"));
        match self.concept_of(target) {
            "ordinal-entity" => "ord",
            _ if self.word(token, "why") => "cause",
            _ if self.word(token, "here there where everywhere somewhere") => "location",
            _ if self.word(token, "often sometimes twice") => "frequency",
            _ if self.word(token, "again still") => "mod",
            _ if self.word(token, "too") && self.tokens[token].head < Some(token) => "mod",
            _ if self.word(token, TIMES) => "time",
            _ if graded && self.word(token, DEGREES) => "degree",
            _ if self.word(token, QUANTIFIERS) => "quant",
            _ if self.has_sense(target) && self.bearer(target) == "ARG0" => "ARG0-of",
            _ if self.has_sense(target) => "ARG1-of",
            _ => default,
        }
    }

    /// AMR's role for a modifier such as `ARGM-TMP`, or `None` to leave it to the syntax.
    fn modifier(&self, label: &str, token: usize, target: usize) -> Option<&'static str> {
        let role = listed(&MODIFIERS, label)?;
        let measured = self.concept_of(target) == "temporal-quantity";
        Some(match (role, self.marker_word(token)) {
            ("time", "for") => "duration",
            ("time", "") if measured => "duration",
            ("direction", "from") => "source",
            ("direction" | "beneficiary", "to" | "into") => "destination",
            ("manner", "like") => "resemble",
            (_, "") if self.pos(token, "ADV ADJ") => self.quality(token, target, role),
            _ => role,
        })
    }

    fn argument(
        &mut self,
        predicate: usize,
        source: usize,
        Argument { role, head, .. }: &Argument,
    ) {
        // From inside a phrase, its head is meant alone, and not all that is coordinated with it.
        let inside = tree::dominates(self.tokens, *head, predicate);
        let Some(target) = (if inside { self.own[*head] } else { self.top[*head] }) else { return };
        let (up, down) = (
            self.tokens[predicate].head == Some(*head),
            self.tokens[*head].head == Some(predicate),
        );
        let attached = if up { predicate } else { *head };
        let shared = !up && !down || self.done[attached];
        let concept = self.concept_of(source);
        let special = self.predicates[predicate].is_some_and(|found| found.sense != concept);
        match role.strip_prefix("ARGM-") {
            Some(_) if !down || self.done[*head] => return,
            Some(label) => match self.modifier(label, *head, target) {
                Some(role) => self.modify(source, role, *head, target, shared),
                None => return,
            },
            None if special || self.stands_for[predicate].is_some() => return,
            None if source == target || self.draft.target(source, role).is_some() => return,
            None if up => self.draft.join(target, &format!("{role}-of"), source, shared),
            None => self.draft.join(source, role, target, shared),
        }

        self.done[attached] |= up || down;
    }

    pub(super) fn arguments(&mut self) {
        for predicate in self.predicates.clone().into_iter().flatten() {
            let token = predicate.token;
            // A copula's modifiers are those of its complement.
            let holder = self.tokens[token].head.filter(|_| self.relation(token, "cop"));
            let Some(source) = self.own[holder.unwrap_or(token)] else { continue };
            for argument in &predicate.arguments {
                if holder.is_none() || argument.role.starts_with("ARGM") {
                    self.argument(holder.unwrap_or(token), source, argument);
                }
            }
        }
    }

    /// The role of a noun phrase or a clause that is no argument.
    fn oblique(&self, token: usize, target: usize) -> &'static str {
        let (marker, clause) = (self.marker_word(token), self.relation(token, "advcl acl"));
        let head = self.tokens[token].head.unwrap_or(token);
        match marker {
            _ if self.concept_of(target) == "date-entity" => "time",
            "of" if self.lemma(head, PARTS) || self.lemma(head, BODY_PARTS) => "part-of",
            "of" if self.lemma(head, DEPICTIONS) => "topic",
            "of" if self.pos(token, "PROPN PRON") || self.child_word(token, "the").is_some() => {
                "poss"
            }
            "to" if clause => "purpose",
            "to" => "destination",
            "as" | "" if self.relation(token, "advcl") => "time",
            "" if self.word(token, TIMES) || self.lemma(token, "day time year week month") => {
                "time"
            }
            _ => listed(&SPELT_OUT, marker).or(listed(&MARKERS, marker)).unwrap_or("mod"),
        }
    }

    /// The first of `roles` that `source` has free.
    fn free(&self, source: usize, roles: &[&'static str]) -> &'static str {
        let mut free = roles.iter().filter(|role| self.draft.target(source, role).is_none());
        free.next().filter(|_| self.has_sense(source)).unwrap_or(&"mod")
    }

    /// Attaches the phrase of `token` to its nearest ancestor that has a node, if nothing has.
    pub(super) fn dependency(&mut self, token: usize) {
        let Some(target) = self.top[token].filter(|_| !self.done[token]) else { return };
        let holds = |node: &usize| !self.draft.nodes[*node].constant;
        let mut above = tree::ancestors(self.tokens, token).skip(1);
        let Some((head, source)) = above.find_map(|t| Some((t, self.own[t].filter(holds)?))) else {
            return;
        };
        // A light verb's subject is already an argument of its noun.
        if self.stands_for[head].is_some() && self.draft.joined(source, target) {
            return;
        }
        let concept = self.concept_of(source);
        let modal = among(concept, "possible-01 obligate-01");
        let role = match &*self.tokens[token].relation {
            "nsubj" if modal => {
                let verb = self.child(head, "xcomp").and_then(|verb| self.own[verb]);
                return verb.into_iter().for_each(|verb| self.draft.edge(verb, "ARG0", target));
            }
            "xcomp" if concept == "obligate-01" => "ARG2",
            "nsubj" | "csubj" | "nsubj:outer" if self.pos(head, "VERB") => {
                self.free(source, &["ARG0", "ARG1"])
            }
            "nsubj" | "csubj" if self.pos(head, "ADJ") && self.has_sense(source) => {
                self.bearer(source)
            }
            "nsubj" | "csubj" | "nsubj:outer" => "domain",
            "obj" | "nsubj:pass" | "ccomp" | "xcomp" | "parataxis" => {
                self.free(source, &["ARG1", "ARG2"])
            }
            "iobj" => self.free(source, &["ARG2"]),
            "obl:agent" => self.free(source, &["ARG0"]),
            "nummod" if concept == "percentage-entity" => "value",
            "nummod" if token < head || concept.ends_with("-quantity") => "quant",
            "nmod:poss" if self.lemma(head, BODY_PARTS) => "part-of",
            "nmod:poss" => {
                let tie = self
                    .draft
                    .nodes
                    .get(source + 1)
                    .filter(|node| node.concept == "have-rel-role-91");
                let (source, role) = tie.map_or((source, "poss"), |_| (source + 1, "ARG1"));
                return self.draft.edge(source, role, target);
            }
            "obl:unmarked" | "nmod:unmarked" if self.word(head, "ago") => {
                self.draft.child(source, "op1", "now", &[]);
                "quant"
            }
            "advmod"
                if self.lower[token].ends_with("ly")
                    && self.pos(head, "VERB")
                    && !self.word(token, "only") =>
            {
                self.quality(token, target, "manner")
            }
            "advmod" | "amod" | "det" | "det:predet" => self.quality(token, target, "mod"),
            "acl:relcl" | "advcl:relcl" | "acl" if self.marker(token).is_none() => {
                let clause = self.own[token].unwrap_or(target);
                match self.free(clause, &["ARG1", "ARG0", "ARG2"]) {
                    "mod" => "mod",
                    role => return self.draft.edge(source, &format!("{role}-of"), clause),
                }
            }
            "obl" | "nmod" | "advcl" | "acl" | "obl:unmarked" => self.oblique(token, target),
            _ => "mod",
        };
        self.modify(source, role, token, target, false);
    }
}
