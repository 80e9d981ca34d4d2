//! Scores against a treebank, on its own tokens.

use std::collections::HashSet;
use std::hash::Hash;

use event_corpus::Counts;
use serde::Serialize;

use super::Annotated;
use crate::parser::sentence::Analysis;
use crate::parser::{Argument, Predicate, Token};

/// Each is an F1 in percent, which for the labels of tokens is their accuracy. Predicates and senses
/// are the parser's own, and auxiliaries are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// Universal parts of speech.
    pub pos: f64,
    /// Lemmas.
    pub lemmas: f64,
    /// Dependency heads (UAS).
    pub heads: f64,
    /// Dependency heads with their relations (LAS).
    pub relations: f64,
    /// Which tokens are predicates.
    pub predicates: f64,
    /// Predicates with their senses.
    pub senses: f64,
    /// Arguments, as a predicate's token, a head and a role.
    pub arguments: f64,
    /// The same, without the arguments of the copula, `be-01`.
    pub arguments_without_copula: f64,
    /// Arguments, as a predicate's token, an exact extent and a role.
    pub extents: f64,
}

type View<'a> = (&'a [Token], &'a [Predicate]);

fn f1<'a, T: Eq + Hash>(pairs: &[[View<'a>; 2]], items: impl Fn(View<'a>) -> HashSet<T>) -> f64 {
    let count = |pair: &[View<'a>; 2]| {
        let [gold, predicted] = pair.map(&items);
        let correct = gold.intersection(&predicted).count() as u64;
        Counts { gold: gold.len() as u64, predicted: predicted.len() as u64, correct }
    };
    pairs.iter().map(count).fold(Counts::default(), |sum, next| sum + next).scores().f1
}

fn of_tokens<'a, T: Eq + Hash>(pairs: &[[View<'a>; 2]], label: impl Fn(&'a Token) -> T) -> f64 {
    f1(pairs, |(tokens, _)| tokens.iter().map(&label).enumerate().collect())
}

fn arguments(predicates: &[Predicate]) -> impl Iterator<Item = (&Predicate, &Argument)> {
    predicates.iter().flat_map(|p| p.arguments.iter().chain(&p.echoes).map(move |found| (p, found)))
}

pub(super) fn score(gold: &[Annotated], found: &[Analysis]) -> Evaluation {
    let pairs = gold.iter().zip(found);
    let pairs: Vec<[View; 2]> =
        pairs.map(|(a, b)| [(&*a.tokens, &*a.predicates), (&*b.tokens, &*b.predicates)]).collect();
    let heads = |without: &str| {
        f1(&pairs, |(_, all)| {
            let kept = arguments(all).filter(|(predicate, _)| predicate.sense != without);
            kept.map(|(p, found)| (p.token, found.head, &found.role)).collect()
        })
    };
    Evaluation {
        pos: of_tokens(&pairs, |token| &token.pos),
        lemmas: of_tokens(&pairs, |token| &token.lemma),
        heads: of_tokens(&pairs, |token| token.head),
        relations: of_tokens(&pairs, |token| (token.head, &token.relation)),
        predicates: f1(&pairs, |(_, all)| all.iter().map(|p| p.token).collect()),
        senses: f1(&pairs, |(_, all)| all.iter().map(|p| (p.token, &p.sense)).collect()),
        arguments: heads(""),
        arguments_without_copula: heads("be-01"),
        extents: f1(&pairs, |(_, all)| {
            arguments(all).map(|(p, found)| (p.token, found.extent, &found.role)).collect()
        }),
    }
}
