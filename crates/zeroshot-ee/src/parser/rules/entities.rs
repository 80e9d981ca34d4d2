//! Names, dates, numbers and quantities.

use super::Rules;
use super::draft::quoted;
use crate::english::{among, find_number, month, number};

const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const DAY_PERIODS: &str = "morning afternoon evening night";
/// Each kind of quantity, and its units.
const UNITS: [(&str, &str); 4] = [
    ("temporal-quantity", "second minute hour day week month year decade century"),
    ("distance-quantity", "inch yard mile metre meter kilometre kilometer km"),
    ("monetary-quantity", "$ £ € dollar euro yen yuan cent franc"),
    ("mass-quantity", "gram kilogram kg ton tonne pound"),
];
/// Each type of entity, and words that give it away in a name.
const TYPES: [(&str, &str); 6] = [
    ("company", "inc inc. corp corp. corporation co. ltd ltd. company airlines bank"),
    ("government-organization", "ministry department congress senate parliament court police"),
    ("university", "university college"),
    ("organization", "association council committee party union nations group institute agency"),
    ("city", "city london paris moscow beijing washington baghdad tokyo boston york"),
    (
        "country",
        "states kingdom u.s. us usa u.k. uk america afghanistan australia brazil britain canada \
         china egypt england france germany india iran iraq israel italy japan korea mexico \
         nigeria pakistan russia spain syria turkey ukraine",
    ),
];

impl Rules<'_> {
    /// Gives `head` the node, and marks the other `tokens` as dealt with.
    fn claim(&mut self, head: usize, tokens: &[usize], node: usize) {
        for &token in tokens.iter().filter(|&&token| token != head) {
            (self.done[token], self.stands_for[token]) = (true, Some(head));
        }
        self.own[head] = Some(node);
    }

    /// `head` and the tokens that hang from it by `relations` alone, and that `fit`.
    fn cluster(&self, head: usize, relations: &str, fit: impl Fn(usize) -> bool) -> Vec<usize> {
        let (mut all, mut open) = (Vec::new(), vec![head]);
        while let Some(token) = open.pop() {
            all.push(token);
            let free = |&child: &usize| !self.done[child] && fit(child);
            open.extend(self.children(token, relations).into_iter().filter(free));
        }
        all.sort_unstable();
        all
    }

    fn name(&mut self, head: usize) {
        let capital = |token: usize| self.forms[token].starts_with(char::is_uppercase);
        let named = |token: usize| {
            self.tokens[token].tag.starts_with("NNP")
                || self.relation(token, "flat") && capital(token)
        };
        let words = self.cluster(head, "flat compound amod", |t| named(t) && !self.is_mark(t));
        let cued = TYPES.iter().find(|(_, cues)| words.iter().any(|&word| self.word(word, cues)));
        let kind = match cued {
            Some((kind, _)) => kind,
            None if self.child(head, "flat nmod:desc").is_some() => "person",
            None if self.child_word(head, "in near at from to into").is_some() => "location",
            None if self.relation(head, "nsubj nsubj:pass nmod:poss vocative") => "person",
            None => "thing",
        };
        let entity = self.draft.instance(kind, &words);
        let name = self.draft.child(entity, "name", "name", &[]);
        for (op, &word) in (1..).zip(&words) {
            self.draft.attribute(name, &format!("op{op}"), quoted(self.forms[word]), &[word]);
        }
        self.claim(head, &words, entity);
    }

    fn year(&self, token: usize) -> Option<u16> {
        self.lower[token].parse().ok().filter(|year| (1500..2200).contains(year))
    }

    /// The field of a date that `token` gives by itself.
    fn date_field(&self, token: usize) -> Option<(&'static str, String)> {
        let Some(month) = month(&self.lower[token]).filter(|_| self.pos(token, "PROPN")) else {
            let counts = self.relation(token, "nummod")
                && self.tokens[token].head.is_some_and(|h| self.tokens[h].tag == "NNS");
            return self.year(token).filter(|_| !counts).map(|year| ("year", year.to_string()));
        };
        Some(("month", month.to_string()))
    }

    fn date(&mut self, head: usize) -> bool {
        let named = |token: usize| match token {
            _ if self.word(token, WEEKDAYS) => Some("weekday"),
            _ => self.word(token, DAY_PERIODS).then_some("dayperiod"),
        };
        let day = |token: usize| {
            let beside =
                [token.wrapping_sub(1), token + 1].into_iter().filter(|&t| t < self.tokens.len());
            let dated =
                beside.filter_map(|t| self.date_field(t)).any(|(field, _)| field == "month");
            number(&self.lower[token]).filter(|day| dated && (1.0..=31.0).contains(day))
        };
        let field =
            |token| self.date_field(token).or_else(|| Some(("day", day(token)?.to_string())));
        let dated = |token| named(token).is_some() || field(token).is_some();
        if !dated(head) {
            return false;
        }
        let words = self.cluster(head, "nummod compound flat appos nmod nmod:unmarked", dated);
        let parts: Vec<_> = words.iter().map(|&word| (word, named(word), field(word))).collect();
        let date = self.draft.instance("date-entity", &words);
        for (word, role, field) in parts {
            match (role, field) {
                (Some(role), _) => drop(self.draft.child(date, role, &self.lower[word], &[word])),
                (_, Some((role, value))) => self.draft.attribute(date, role, value, &[word]),
                _ => {}
            }
        }
        self.claim(head, &words, date);
        true
    }

    /// Returns the tokens and the value of the number around `head`. They are found by position, as
    /// a number's internal syntax is often parsed wrongly.
    fn read_number(&self, head: usize) -> Option<(Vec<usize>, f64)> {
        let (tokens, value) = find_number(&self.lower, head).filter(|(_, value)| *value < 1e15)?;
        if tokens.clone().any(|token| self.done[token] || self.own[token].is_some()) {
            return Some((vec![head], number(&self.lower[head])?));
        }
        Some((tokens.collect(), value))
    }

    fn ordinal(&mut self, head: usize) {
        let Some((words, rank)) = self.read_number(head) else { return };
        let ordinal = self.draft.instance("ordinal-entity", &words);
        self.draft.attribute(ordinal, "value", rank, &words);
        self.claim(head, &words, ordinal);
    }

    fn number(&mut self, head: usize) {
        let Some((words, value)) = self.read_number(head) else { return };
        // Rounding keeps 1.1 million from ending in a stray digit.
        let constant = self.draft.constant((value * 1e6).round() / 1e6, &words);
        let bounds = "about almost nearly over around approximately";
        let node = match self.child_word(head, bounds).filter(|&word| self.relation(word, "advmod"))
        {
            Some(bound) => {
                self.done[bound] = true;
                self.draft.parent(&self.lower[bound], &[bound], "op1", constant)
            }
            None if self.relation(head, "nummod flat compound appos nmod:unmarked") => constant,
            None if words.len() == 1 && self.word(head, "one") => return,
            None => self.draft.parent("thing", &words, "quant", constant),
        };
        self.claim(head, &words, node);
    }

    fn quantity(&mut self, head: usize) {
        let lemma = &self.tokens[head].lemma;
        let counted = self.child(head, "nummod").is_some();
        let one = self.child_word(head, "a an").filter(|_| !counted);
        let kind = UNITS.iter().find(|(_, units)| among(lemma, units)).map(|(kind, _)| kind);
        if let Some(kind) = kind.filter(|_| counted || one.is_some()) {
            let unit =
                [("$", "dollar"), ("£", "pound"), ("€", "euro")].into_iter().find(|u| u.0 == lemma);
            let quantity = self.draft.instance(kind, &[head]);
            one.into_iter().for_each(|one| self.draft.attribute(quantity, "quant", 1, &[one]));
            self.draft.child(quantity, "unit", unit.map_or(lemma, |unit| unit.1), &[head]);
            self.own[head] = Some(quantity);
        } else if counted && among(lemma, "% percent") {
            self.own[head] = Some(self.draft.instance("percentage-entity", &[head]));
        }
    }

    pub(super) fn entities(&mut self) {
        for token in self.bottom_up().into_iter().rev() {
            if self.done[token] || self.is_mark(token) || self.date(token) {
                continue;
            }
            match (&*self.tokens[token].pos, number(&self.lower[token])) {
                ("PROPN", _) => self.name(token),
                ("NUM", Some(_)) => self.number(token),
                ("ADJ" | "ADV", Some(_)) => self.ordinal(token),
                ("NOUN" | "SYM", _) => self.quantity(token),
                _ => {}
            }
        }
    }
}
