//! The thesis's routing: seen types stand, `OTHER2` is dropped, and only `OTHER` is ranked.

use event_corpus::types::TypeSpec;
use event_corpus::{Detection, OTHER, Ranked};

use super::{Method, Ranker, Similarity, vocabulary};
use crate::candidates::Learned;
use crate::extractor::detection;
use crate::filter::{Filter, OTHER2, sparse};
use crate::maxent::MaxEnt;
use crate::vectors::{Source, plain};
use crate::{Candidate, Error, Input, Origin, Reader, Result};

/// How the thesis's pipeline ranks unseen types. The default is its first experiment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ranking {
    /// Structures, or names alone.
    pub method: Method,
    /// Cosine, or Euclidean distance.
    pub similarity: Similarity,
    /// A file is read through once in each call of [`extract`](crate::Extractor::extract).
    pub vectors: Source,
}

/// Where the filter sends a candidate.
pub(super) enum Route {
    /// It has the first of these seen types; with none, it is dropped.
    Settled(Vec<Ranked>),
    /// To the ranker.
    Unseen,
}

impl Route {
    /// The likeliest label that is not `barred` decides.
    pub fn of(filter: &MaxEnt, candidate: &Candidate, barred: &[&str]) -> Result<Self> {
        let shares = filter.probabilities(&sparse(candidate))?;
        let labels = || filter.labels().iter().map(String::as_str).zip(shares.iter().copied());
        let best = Ranked::best(labels().filter(|(label, _)| !barred.contains(label)));
        Ok(match best.first().map_or(OTHER, |best| best.kind.as_str()) {
            OTHER => Self::Unseen,
            OTHER2 => Self::Settled(Vec::new()),
            _ => Self::Settled(Ranked::best(
                labels().filter(|(it, _)| ![OTHER, OTHER2].contains(it)),
            )),
        })
    }

    pub fn ranking(self, candidate: &Candidate, ranker: &Ranker) -> Vec<Ranked> {
        match self {
            Self::Settled(ranking) => ranking,
            Self::Unseen => ranker.rank(candidate),
        }
    }
}

/// Without a filter, every candidate of the graph is ranked.
pub(crate) fn extract(
    reader: &Reader,
    types: &[TypeSpec],
    ranking: &Ranking,
    filter: Option<&Filter>,
    inputs: &[Input],
) -> Result<Vec<Vec<Detection>>> {
    let is_seen =
        |kind: &TypeSpec| filter.is_some_and(|it| it.seen().any(|name| name == kind.name));
    let unseen: Vec<&TypeSpec> = types.iter().filter(|kind| !is_seen(kind)).collect();
    let routed = reader.map(inputs, |index, reading| {
        let barred: &[&str] = match (inputs[index].triggers.is_some(), unseen.is_empty()) {
            (true, true) => &[OTHER2, OTHER],
            (true, false) => &[OTHER2],
            (false, _) => &[],
        };
        let route = |candidate: Candidate| {
            let route =
                filter.map_or(Ok(Route::Unseen), |it| Route::of(&it.model, &candidate, barred));
            Ok((route?, Candidate { vector: Vec::new(), ..candidate }))
        };
        let candidates = reader.candidates_in(index, &inputs[index], reading, &Learned::new())?;
        candidates
            .into_iter()
            .filter(|it| it.origin == Origin::Graph)
            .map(route)
            .collect::<Result<Vec<_>>>()
    })?;
    let to_rank = routed.iter().flatten().filter(|(route, _)| matches!(route, Route::Unseen));
    let words = vocabulary(unseen.iter().copied(), to_rank.map(|(_, candidate)| candidate));
    let vectors = ranking.vectors.load(reader.encoder(), &words)?;
    if let Some(kind) = unseen.first()
        && !unseen.iter().any(|kind| vectors.knows(&plain(&kind.name)))
    {
        return Err(Error::NoVectors { name: kind.name.clone() });
    }
    let ranker = Ranker::new(unseen, &vectors, ranking.method, ranking.similarity);
    let events = |(mut routed, input): (Vec<(Route, Candidate)>, &Input)| {
        // A word with no vector is equally far from every type, so any answer would be made up.
        routed.retain(|(route, it)| {
            input.triggers.is_some() || !matches!(route, Route::Unseen) || vectors.knows(&it.word)
        });
        routed
            .into_iter()
            .filter_map(|(route, it)| detection(it.span, route.ranking(&it, &ranker)))
            .collect()
    };
    Ok(routed.into_iter().zip(inputs).map(events).collect())
}
