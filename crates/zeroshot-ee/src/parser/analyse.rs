//! From the heads' scores to tokens, predicates and arguments.

use std::ops::Range;

use candle_core::Tensor;

use super::features::{self, Sense};
use super::model::Model;
use super::ops::{Bags, Pairs, softmax};
use super::sentence::{self, Analysis, Sentence};
use super::tree::{self, best};
use super::{Argument, Predicate, Token};
use crate::Result;

/// Sentences that go through the heads together.
pub(super) struct Batch<'a> {
    pub model: &'a Model,
    pub sentences: &'a [&'a Sentence],
    pub rows: Vec<Range<usize>>,
    pub trunk: Tensor,
}

/// A token, as its sentence in the batch and its place in that sentence.
pub(super) type Place = (usize, usize);

/// The rows of scores for the role of each candidate of each predicate.
pub(super) struct RoleScores {
    /// The candidate tokens of each predicate.
    pub candidates: Vec<Vec<usize>>,
    pub scores: Tensor,
}

fn flat(scores: &Tensor) -> Result<Vec<f32>> {
    Ok(scores.flatten_all()?.to_vec1()?)
}

fn winners(scores: &Tensor) -> Result<Vec<usize>> {
    Ok(flat(scores)?.chunks(scores.dim(1)?).map(|row| best(row.iter().copied()).0).collect())
}

impl Batch<'_> {
    /// Each sentence's tokens, from the scores of the tags and of the arcs.
    pub fn tokens(&self, tags: &Tensor, arcs: &Tensor) -> Result<Vec<Vec<Token>>> {
        let Model { labels, network, lexicon } = self.model;
        let (tags, arcs, mut heads, mut used) = (winners(tags)?, flat(arcs)?, Vec::new(), 0);
        for rows in &self.rows {
            let found = tree::decode(&arcs[used..], rows.len());
            heads.extend(found.into_iter().map(|head| rows.start + head));
            used += rows.len().pow(2);
        }
        let relations = winners(&network.relations(&self.trunk, &heads)?)?;
        let tokens = |(sentence, rows): (&&Sentence, &Range<usize>)| {
            let token = |(token, row): (usize, usize)| {
                let (pos, tag) = labels.tags[tags[row]].clone();
                let head = (heads[row] != row).then(|| heads[row] - rows.start);
                let relation = match (head, &*labels.relations[relations[row]]) {
                    (None, _) => "root",
                    (Some(_), "root") => "dep",
                    (Some(_), relation) => relation,
                };
                Token {
                    span: sentence.spans[token],
                    lemma: labels.lemma(&sentence.forms[token], &tag, lexicon),
                    pos,
                    tag,
                    head,
                    relation: relation.to_owned(),
                    predicate_probability: 0.0,
                }
            };
            rows.clone().enumerate().map(token).collect()
        };
        Ok(self.sentences.iter().zip(&self.rows).map(tokens).collect())
    }

    pub fn predicate_scores(&self, tokens: &[Vec<Token>]) -> Result<Tensor> {
        let Model { labels, network, lexicon } = self.model;
        let bag = |token| labels.predicate_features.rows(&features::of_token(token, lexicon));
        Ok(network.predicates(&self.trunk, Bags(tokens.iter().flatten().map(bag).collect()))?)
    }

    /// The candidate senses of each predicate, and their scores one after another.
    pub fn sense_scores(
        &self,
        tokens: &[Vec<Token>],
        predicates: &[Place],
    ) -> Result<(Vec<Vec<Sense>>, Tensor)> {
        let Model { labels, network, lexicon } = self.model;
        let (mut all, mut rows, mut bags) = (Vec::new(), Vec::new(), Vec::new());
        for &(sentence, token) in predicates {
            let form = &self.sentences[sentence].forms[token];
            let senses = features::senses(&tokens[sentence], form, token, lexicon);
            bags.extend(senses.iter().map(|sense| labels.sense_features.rows(&sense.features)));
            rows.resize(bags.len(), self.rows[sentence].start + token);
            all.push(senses);
        }
        Ok((all, network.senses(&self.trunk, &rows, Bags(bags))?))
    }

    /// `None` if no predicate has a candidate.
    pub fn role_scores(
        &self,
        tokens: &[Vec<Token>],
        predicates: &[(Place, &str)],
    ) -> Result<Option<RoleScores>> {
        let Model { labels, network, lexicon } = self.model;
        let (mut candidates, mut rows, mut pairs, mut bags) = (vec![], vec![], vec![], vec![]);
        for &((sentence, token), sense) in predicates {
            let found = features::arguments(&tokens[sentence], token, sense, lexicon);
            let start = self.rows[sentence].start;
            pairs.extend(found.iter().map(|(token, _)| [rows.len(), start + token]));
            bags.extend(found.iter().map(|(_, features)| labels.role_features.rows(features)));
            candidates.push(found.into_iter().map(|(token, _)| token).collect());
            rows.push(start + token);
        }
        if pairs.is_empty() {
            return Ok(None);
        }
        let scores = network.roles(&self.trunk, &rows, Pairs(pairs), Bags(bags))?;
        Ok(Some(RoleScores { candidates, scores }))
    }

    fn predicates(&self, tokens: &[Vec<Token>], places: &[Place]) -> Result<Vec<Predicate>> {
        let (senses, scores) = self.sense_scores(tokens, places)?;
        let mut scores = flat(&scores)?.into_iter();
        let choose = |(mut senses, &(_, token)): (Vec<Sense>, &Place)| {
            let Sense { id, particle, .. } =
                senses.swap_remove(best(scores.by_ref().take(senses.len())).0);
            Predicate { token, particle, sense: id, arguments: Vec::new(), echoes: Vec::new() }
        };
        let mut predicates: Vec<Predicate> = senses.into_iter().zip(places).map(choose).collect();
        let senses: Vec<_> =
            places.iter().copied().zip(predicates.iter().map(|p| &*p.sense)).collect();
        if let Some(RoleScores { candidates, scores }) = self.role_scores(tokens, &senses)? {
            let (scores, roles) = (flat(&scores)?, &self.model.labels.roles);
            let mut rows = scores.chunks(roles.len()).map(softmax);
            for ((predicate, candidates), place) in
                predicates.iter_mut().zip(candidates).zip(places)
            {
                let chances = candidates.into_iter().zip(rows.by_ref()).collect();
                assign(predicate, &tokens[place.0], roles, chances);
            }
        }
        Ok(predicates)
    }
}

/// The least probability of a role that is kept.
const ROLE_THRESHOLD: f32 = 0.35;

/// Gives out the likeliest roles first: one to a token, and each numbered role once.
fn assign(
    predicate: &mut Predicate,
    tokens: &[Token],
    roles: &[String],
    chances: Vec<(usize, Vec<f32>)>,
) {
    let offers = chances.iter().flat_map(|(token, chances)| {
        roles.iter().zip(chances).skip(1).map(move |(role, &chance)| (*token, role, chance))
    });
    let mut offers: Vec<_> = offers.filter(|offer| offer.2 >= ROLE_THRESHOLD).collect();
    offers.sort_by(|a, b| b.2.total_cmp(&a.2));
    let mut taken: Vec<(usize, &String, f32)> = Vec::new();
    for (token, role, chance) in offers {
        let numbered = role.ends_with(|c: char| c.is_ascii_digit());
        if !taken.iter().any(|other| other.0 == token || numbered && other.1 == role) {
            taken.push((token, role, chance));
        }
    }
    taken.sort_by_key(|offer| offer.0);
    let heads: Vec<usize> = taken.iter().map(|offer| offer.0).collect();
    let arguments = taken.into_iter().map(|(head, role, probability)| {
        let phrase = tree::extent(tokens, head, predicate.token, &heads);
        let extent = (tokens[phrase.start].span.start..tokens[phrase.end - 1].span.end).into();
        Argument { role: role.clone(), head, extent, probability }
    });
    let (arguments, echoes) = arguments.partition(|argument| argument.role.starts_with("ARG"));
    (predicate.arguments, predicate.echoes) = (arguments, echoes);
}

impl Model {
    /// `vectors` are the encoder's, with a row for each token of `sentences`.
    pub fn analyse(&self, sentences: &[&Sentence], vectors: &Tensor) -> Result<Vec<Analysis>> {
        let (rows, network) = (sentence::rows(sentences), &self.network);
        let trunk = network.trunk(&self.labels.standardise(vectors)?, &rows, &mut Ok)?;
        let (tags, arcs) = (network.tags(&trunk)?, network.arcs(&trunk, &rows)?);
        let batch = Batch { model: self, sentences, rows, trunk };
        let mut tokens = batch.tokens(&tags, &arcs)?;

        let (scores, mut places) = (flat(&batch.predicate_scores(&tokens)?)?, Vec::new());
        let mut chances = scores.chunks(2).map(|scores| softmax(scores)[1]);
        for (sentence, tokens) in tokens.iter_mut().enumerate() {
            for ((place, token), chance) in tokens.iter_mut().enumerate().zip(chances.by_ref()) {
                token.predicate_probability = chance;
                places.extend((chance >= 0.5).then_some((sentence, place)));
            }
        }
        let found =
            if places.is_empty() { Vec::new() } else { batch.predicates(&tokens, &places)? };
        let empty = |tokens| Analysis { tokens, predicates: Vec::new(), vectors: None };
        let mut analyses: Vec<Analysis> = tokens.into_iter().map(empty).collect();
        for ((sentence, _), predicate) in places.into_iter().zip(found) {
            analyses[sentence].predicates.push(predicate);
        }
        Ok(analyses)
    }
}
