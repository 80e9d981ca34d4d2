//! The node of each content word.

use super::Rules;
use crate::english::{among, pronoun, stems};
use crate::lexicon::{Category, Roleset};
use crate::parser::tree;

const SILENT: &str =
    "punct case mark cc cc:preconj aux aux:pass cop expl fixed goeswith compound:prt reparandum";
pub(super) const NEGATIONS: &str = "not n't never no neither";
const QUESTION_WORDS: &str = "what who whom whose which where when why how";
const RELATIVES: &str =
    "friend father mother son daughter brother sister wife husband parent uncle aunt cousin";
/// The endings of nouns that keep their roleset even where they have no arguments.
const DERIVED: [&str; 3] = ["ment", "ness", "ation"];
/// Words whose concept is not their lemma.
const RENAMED: [(&str, &str); 9] = [
    ("people", "person"),
    ("these", "this"),
    ("those", "that"),
    ("never", "ever"),
    ("perhaps", "possible-01"),
    ("maybe", "possible-01"),
    ("able", "possible-01"),
    ("others", "other"),
    ("ago", "before"),
];

/// The adjectives that an adverb may be made from.
fn adjectives(adverb: &str) -> Vec<String> {
    let endings = [
        ("ily", "y"),
        ("ically", "ic"),
        ("bly", "ble"),
        ("tly", "tle"),
        ("uly", "ue"),
        ("ully", "ull"),
        ("ly", ""),
    ];
    endings
        .iter()
        .filter_map(|(end, new)| Some(format!("{}{new}", adverb.strip_suffix(end)?)))
        .collect()
}

impl<'a> Rules<'a> {
    /// The token whose concept takes the place of a light verb or of an existential "be".
    fn content_of(&self, token: usize) -> Option<usize> {
        let predicate = self.predicates[token];
        let filler =
            |role: &str| predicate?.arguments.iter().find(|a| a.role == role).map(|a| a.head);
        let lemma = &*self.tokens[token].lemma;
        let infinitive =
            self.child(token, "xcomp").filter(|&verb| self.child_word(verb, "to").is_some());
        let found = match predicate.map(|predicate| &*predicate.sense) {
            Some(sense) if sense.ends_with("-LV") => {
                filler("ARGM-PRR").or(self.child(token, "obj"))
            }
            _ if lemma == "be" && !self.relation(token, SILENT) => {
                self.child(token, "ccomp xcomp").or(self.child(token, "nsubj"))
            }
            _ if self.word(token, "going used") => infinitive,
            _ => None,
        };
        found.filter(|&content| self.tokens[content].head == Some(token))
    }

    /// The commonest roleset of AMR's that `lemma` evokes as `category`.
    fn commonest(&self, lemma: &str, category: Category) -> Option<&'a Roleset> {
        let all = self.lexicon.lookup(&[lemma]).rolesets.into_iter().rev();
        let fitting = all.filter(|(roleset, c)| *c == category && roleset.in_amr);
        fitting.map(|(roleset, _)| roleset).max_by_key(|roleset| roleset.examples)
    }

    fn adverb(&self, adverb: &str) -> String {
        let mut choices = adjectives(adverb);
        let known = choices.iter().position(|c| self.lexicon.lookup(&[c]).has(Category::Adjective));
        let plain = among(adverb, "only early daily likely");
        match known {
            _ if plain || choices.is_empty() => adverb.to_owned(),
            Some(place) => choices.swap_remove(place),
            None if adverb.ends_with("tly") && adverb != "gently" || adverb.ends_with("ully") => {
                adverb[..adverb.len() - 2].to_owned()
            }
            None => choices.swap_remove(0),
        }
    }

    fn concept(&self, token: usize) -> String {
        let (own, word) = (&self.tokens[token], &*self.lower[token]);
        if let Some((_, concept)) = RENAMED.iter().find(|(renamed, _)| *renamed == word) {
            return (*concept).to_owned();
        }
        let lemma = if own.pos == "ADV" { self.adverb(&own.lemma) } else { own.lemma.clone() };
        let sense = self.predicates[token].map(|predicate| &*predicate.sense);
        let roleset = sense.and_then(|sense| self.lexicon.roleset(sense));
        let verbal =
            |roleset: &Roleset| roleset.aliases.iter().any(|a| a.category != Category::Noun);
        let listed = |category| self.commonest(&lemma, category).map(|roleset| &*roleset.id);
        let chosen = match (&*own.pos, sense) {
            (_, Some("have-02")) => Some("obligate-01"),
            ("VERB", Some(sense)) if !sense.ends_with("-LV") => Some(sense),
            ("VERB", _) => {
                return listed(Category::Verb).map_or(format!("{lemma}-01"), str::to_owned);
            }
            ("ADJ", None) if word.ends_with("ed") || word.ends_with("ing") => {
                let verb =
                    || stems(word).iter().find_map(|stem| self.commonest(stem, Category::Verb));
                listed(Category::Adjective).or_else(|| Some(&verb()?.id))
            }
            ("ADJ" | "ADV", None) => listed(Category::Adjective),
            ("NOUN", None) if DERIVED.iter().any(|end| lemma.ends_with(end)) => {
                listed(Category::Noun)
            }
            _ => roleset.filter(|roleset| roleset.in_amr && verbal(roleset)).map(|r| &*r.id),
        };
        chosen.map_or(lemma, str::to_owned)
    }

    /// Whether `token` opens a relative clause, and so only repeats the noun before it.
    fn is_relative(&self, token: usize) -> bool {
        let mut above = tree::ancestors(self.tokens, token).skip(1).take(3);
        self.tokens[token].tag.starts_with('W')
            && above.any(|t| self.relation(t, "acl:relcl advcl:relcl") && token < t)
    }

    fn noun(&mut self, token: usize) -> Option<usize> {
        let lemma = &self.tokens[token].lemma;
        if among(lemma, RELATIVES) {
            let person = self.draft.instance("person", &[token]);
            let tie = self.draft.child(person, "ARG0-of", "have-rel-role-91", &[]);
            self.draft.child(tie, "ARG2", lemma, &[token]);
            return Some(person);
        }
        let agentive = ["er", "or"].iter().any(|end| lemma.ends_with(end));
        let (roleset, role) = self.lexicon.participant(lemma).filter(|_| agentive)?;
        let person = self.draft.instance("person", &[token]);
        self.draft.child(person, &format!("{role}-of"), &roleset.id, &[token]);
        Some(person)
    }

    fn node(&mut self, token: usize) -> Option<usize> {
        let negates =
            self.word(token, NEGATIONS) && !self.word(token, "never") && !self.pos(token, "INTJ");
        let silent =
            self.relation(token, SILENT) || self.is_mark(token) || self.word(token, "a an the");
        let opens_clause = self.word(token, "whenever")
            || self.word(token, "so") && self.child(token, "fixed").is_some();
        if silent
            || opens_clause
            || negates && self.tokens[token].head.is_some()
            || self.is_relative(token)
        {
            return None;
        }
        if self.word(token, QUESTION_WORDS) {
            let subordinate =
                self.tokens[token].head.is_some_and(|head| self.relation(head, "advcl"));
            let free = self.word(token, "what") && !self.relation(token, "det det:predet");
            let asks = self.is_question() && !subordinate;
            let concept = asks.then_some("amr-unknown").or(free.then_some("thing"))?;
            return Some(self.draft.instance(concept, &[token]));
        }
        if let Some(concept) = pronoun(&self.lower[token]).filter(|_| self.pos(token, "PRON")) {
            // In one sentence, the same pronoun nearly always means the same person.
            let same = |other: &usize| {
                self.pos(*other, "PRON") && pronoun(&self.lower[*other]) == Some(concept)
            };
            let earlier = (0..token).filter(same).find_map(|other| self.own[other]);
            let node = earlier.unwrap_or_else(|| self.draft.instance(concept, &[]));
            self.draft.nodes[node].tokens.push(token);
            return Some(node);
        }
        let special = if self.pos(token, "NOUN") { self.noun(token) } else { None };
        special.or_else(|| {
            let particle = self.predicates[token].and_then(|predicate| predicate.particle);
            let tokens: Vec<usize> = [token].into_iter().chain(particle).collect();
            Some(self.draft.instance(&self.concept(token), &tokens))
        })
    }

    /// Makes one concept of the words around a hyphen: `grown-up`.
    fn hyphenated(&mut self, hyphen: usize) {
        let (Some(left), right) = (hyphen.checked_sub(1), hyphen + 1) else { return };
        let free = |t: usize| t < self.tokens.len() && !self.done[t] && self.own[t].is_none();
        if !free(left) || !free(right) {
            return;
        }
        let (head, other) = match (self.tokens[left].head, self.tokens[right].head) {
            (_, Some(head)) if head == left => (left, right),
            (Some(head), _) if head == right => (right, left),
            _ => return,
        };
        if self.predicates[head].is_none() || self.lemma(right, "up out off down in") {
            let concept = format!("{}-{}", self.lower[left], self.tokens[right].lemma);
            self.own[head] = Some(self.draft.instance(&concept, &[left, hyphen, right]));
            (self.done[other], self.stands_for[other]) = (true, Some(head));
        }
    }

    pub(super) fn concepts(&mut self) {
        for token in 0..self.tokens.len() {
            if self.word(token, "-") {
                self.hyphenated(token);
            }
            let particle = self.predicates[token].and_then(|predicate| predicate.particle);
            particle.into_iter().for_each(|particle| self.done[particle] = true);
        }
        for token in 0..self.tokens.len() {
            if self.done[token] || self.own[token].is_some() {
                continue;
            }
            self.stands_for[token] = self.content_of(token);
            if self.stands_for[token].is_none() {
                self.own[token] = self.node(token);
            }
        }
        // Light words come after their content, and the other words of a name after its head.
        for token in self.bottom_up().into_iter().chain(0..self.tokens.len()) {
            if let Some(content) = self.stands_for[token] {
                self.own[token] = self.own[content];
            }
        }
    }
}
