//! The phrases that take part in an event, and what the parser knows of each.

use std::ops::Range;

use event_corpus::ByteSpan;

use crate::english::among;
use crate::lexicon::{Lexicon, Role};
use crate::parser::{Parse, Token};
use crate::reader::Reading;

/// Modifiers that are no participants.
const NOT_PARTICIPANTS: &str = "ARGM-MOD ARGM-NEG ARGM-DIS ARGM-ADV ARGM-LVB ARGM-CXN ARGM-PRR";
/// AMR's relations, and PropBank's labels for them.
const RELATIONS: [(&str, &str); 12] = [
    ("time", "ARGM-TMP"),
    ("duration", "ARGM-TMP"),
    ("location", "ARGM-LOC"),
    ("manner", "ARGM-MNR"),
    ("instrument", "ARGM-MNR"),
    ("purpose", "ARGM-PRP"),
    ("cause", "ARGM-CAU"),
    ("direction", "ARGM-DIR"),
    ("source", "ARGM-DIR"),
    ("destination", "ARGM-GOL"),
    ("beneficiary", "ARGM-GOL"),
    ("accompanier", "ARGM-COM"),
];

/// A phrase that may get a role.
#[derive(Clone, Debug)]
pub(super) struct Participant {
    /// The whole phrase.
    pub span: ByteSpan,
    /// Its content word.
    pub head: ByteSpan,
    /// PropBank's label, such as `ARG0` or `ARGM-TMP`; empty if it has none.
    pub label: String,
    /// The preposition that it starts with, or else its syntactic relation; empty with no syntax.
    pub marker: String,
    /// What the trigger's roleset says of that label.
    pub role: Option<Role>,
    /// The roleset's descriptions of its other arguments.
    pub rivals: Vec<String>,
    /// The encoder's vector for its head.
    pub vector: Vec<f32>,
}

impl Participant {
    /// Whether it is a numbered argument of the trigger.
    pub fn is_core(&self) -> bool {
        self.label.strip_prefix("ARG").is_some_and(|rest| rest.parse::<u8>().is_ok())
    }

    fn new(reading: &Reading, span: ByteSpan, head: ByteSpan, label: &str) -> Self {
        let marker = reading.head(head).map(|head| marker(reading, head, span)).unwrap_or_default();
        Self {
            span,
            head,
            label: label.to_owned(),
            marker,
            role: None,
            rivals: Vec::new(),
            vector: reading.vector(head),
        }
    }
}

/// The participants of the trigger at `trigger`, in the order of the text.
pub(super) fn find(reading: &Reading, lexicon: &Lexicon, trigger: ByteSpan) -> Vec<Participant> {
    let mut found = match (&reading.parse, reading.head(trigger)) {
        (Some(parse), Some(head)) if !reading.foreign => of_parse(reading, parse, head),
        _ => of_graph(reading, trigger),
    };
    found.retain(|it| it.head.end <= trigger.start || it.head.start >= trigger.end);
    found.sort_by_key(|it| it.span);
    found.dedup_by_key(|it| it.span);
    let sense = reading.node(trigger).and_then(|node| reading.graph.nodes()[node].roleset());
    if let Some(roleset) = sense.and_then(|sense| lexicon.roleset(sense)) {
        for it in &mut found {
            it.role = roleset.role(&it.label).cloned();
            let others =
                roleset.roles.iter().filter(|role| it.role.is_some() && role.label != it.label);
            it.rivals = others.map(|role| role.description.clone()).collect();
        }
    }
    found
}

/// What is known of a given phrase: that of the participant in it, or else its syntax alone.
pub(super) fn given(reading: &Reading, found: &[Participant], span: ByteSpan) -> Participant {
    let word = reading.head(span).map_or(span, |head| reading.tokens[head]);
    let inside = |it: &&Participant| span.start <= it.head.start && it.head.end <= span.end;
    let same = found.iter().filter(inside).min_by_key(|it| it.head != word);
    let same = same.map(|it| Participant { span, ..it.clone() });
    same.unwrap_or_else(|| Participant::new(reading, span, word, ""))
}

fn of_graph(reading: &Reading, trigger: ByteSpan) -> Vec<Participant> {
    let (graph, node) = (&reading.graph, reading.node(trigger));
    let relations = node.into_iter().flat_map(|node| graph.relations(node));
    let participant = |relation: crate::amr::Relation| {
        let named = RELATIONS.iter().find(|(role, _)| *role == relation.role).map(|it| it.1);
        let label = named.or(relation.role.starts_with("ARG").then_some(relation.role))?;
        let span = graph.extent(relation.target, node)?;
        Some(Participant::new(reading, span, graph.span(relation.target).unwrap_or(span), label))
    };
    relations.filter_map(participant).collect()
}

fn of_parse(reading: &Reading, parse: &Parse, trigger: usize) -> Vec<Participant> {
    let participant = |head: usize, span, label: &str| {
        Participant::new(reading, span, reading.tokens[head], label)
    };
    if let Some(predicate) = parse.predicate(trigger) {
        let arguments = predicate.arguments.iter().filter(|it| !among(&it.role, NOT_PARTICIPANTS));
        return arguments.map(|it| participant(it.head, it.extent, &it.role)).collect();
    }
    let phrases = "nsubj obj iobj obl nmod compound ccomp xcomp acl";
    let takes_part = |token: &Token| {
        let relation = token.relation.split(':').next().unwrap_or_default();
        token.head == Some(trigger) && among(relation, phrases) && token.relation != "compound:prt"
    };
    let dependents = sentence(parse, trigger).filter(|&token| takes_part(&parse.tokens[token]));
    dependents.map(|head| participant(head, subtree(parse, head), "")).collect()
}

fn sentence(parse: &Parse, token: usize) -> Range<usize> {
    let place = parse.sentences.partition_point(|sentence| sentence.end <= token);
    parse.sentences.get(place).cloned().unwrap_or_default()
}

fn subtree(parse: &Parse, head: usize) -> ByteSpan {
    let (tokens, sentence) = (&parse.tokens, sentence(parse, head));
    let above = |token| std::iter::successors(Some(token), |&it: &usize| tokens[it].head);
    let under = |&token: &usize| above(token).take(sentence.len()).any(|it| it == head);
    let mut words = sentence.clone().filter(|&it| tokens[it].pos != "PUNCT").filter(under);
    let first = words.next().unwrap_or(head);
    (tokens[first].span.start..tokens[words.next_back().unwrap_or(first)].span.end).into()
}

fn marker(reading: &Reading, head: usize, span: ByteSpan) -> String {
    let Some(Parse { tokens, .. }) = &reading.parse else { return String::new() };
    let mut before = tokens[reading.touched(span).start.min(head)..head].iter();
    let marks = |it: &&Token| it.head == Some(head) && among(&it.relation, "case mark");
    match before.find(marks) {
        Some(word) if word.tag == "TO" => "xcomp".to_owned(),
        Some(word) => word.lemma.to_lowercase(),
        None => tokens[head].relation.clone(),
    }
}
