//! The loss of one batch: a cross-entropy for each of the six decisions.

use candle_core::Tensor;
use train_kit::{Generator, dropout};

use super::Annotated;
use crate::Result;
use crate::parser::analyse::{Batch, RoleScores};
use crate::parser::model::Model;
use crate::parser::ops::{CrossEntropy, Kernel};
use crate::parser::sentence;

/// For `[rows, labels]`, and the right label of each row where it is known.
fn by_row(scores: &Tensor, right: impl Iterator<Item = Option<usize>>) -> Result<Tensor> {
    let width = scores.dim(1)?;
    by_run(scores, right.map(|right| (width, right)))
}

/// For runs of scores that follow each other, each with its length and its right place.
fn by_run(scores: &Tensor, runs: impl Iterator<Item = (usize, Option<usize>)>) -> Result<Tensor> {
    let mut end = 0;
    let choices = runs.filter_map(|(len, right)| {
        end += len;
        Some((end - len..end, right?))
    });
    Ok(CrossEntropy(choices.collect()).apply_to(scores)?)
}

/// The mean loss of a token, or `None` for a batch with no candidate arguments, which would leave
/// some weights with no gradient. The heads for predicates, senses and roles read the tree that the
/// model finds, not the right one, so they learn how far to trust it.
pub(super) fn loss(
    model: &Model,
    gold: &[&Annotated],
    vectors: &Tensor,
    rate: f64,
    rng: &mut Generator,
) -> Result<Option<Tensor>> {
    let Model { labels, network, .. } = model;
    let sentences: Vec<_> = gold.iter().map(|annotated| &annotated.sentence).collect();
    let rows = sentence::rows(&sentences);
    let inputs = dropout(&labels.standardise(vectors)?, rate, rng)?;
    let trunk = network.trunk(&inputs, &rows, &mut |hidden| Ok(dropout(&hidden, rate, rng)?))?;
    let (tags, arcs) = (network.tags(&trunk)?, network.arcs(&trunk, &rows)?);
    let batch = Batch { model, sentences: &sentences, rows, trunk };
    let found = batch.tokens(&tags, &arcs)?;

    let predicates = gold.iter().enumerate().flat_map(|(sentence, annotated)| {
        annotated.predicates.iter().map(move |predicate| ((sentence, predicate.token), predicate))
    });
    let (places, predicates): (Vec<_>, Vec<_>) = predicates.unzip();
    let senses: Vec<_> = places.iter().copied().zip(predicates.iter().map(|p| &*p.sense)).collect();
    let Some(RoleScores { candidates, scores: roles }) = batch.role_scores(&found, &senses)? else {
        return Ok(None);
    };
    let right_roles = predicates.iter().zip(&candidates).flat_map(|(predicate, candidates)| {
        candidates.iter().map(move |&token| {
            let mut all = predicate.arguments.iter().chain(&predicate.echoes);
            let role = all.find(|argument| argument.head == token).map_or("", |found| &found.role);
            labels.roles.iter().position(|label| label == role)
        })
    });
    let (choices, senses) = batch.sense_scores(&found, &places)?;
    let right_senses = choices.iter().zip(&predicates).map(|(choices, predicate)| {
        (choices.len(), choices.iter().position(|sense| sense.id == predicate.sense))
    });

    let tokens = || {
        gold.iter().enumerate().flat_map(|(sentence, annotated)| {
            annotated
                .tokens
                .iter()
                .enumerate()
                .map(move |(place, token)| ((sentence, place), token))
        })
    };
    let right_tags = tokens().map(|(_, token)| {
        labels.tags.iter().position(|(pos, tag)| *pos == token.pos && *tag == token.tag)
    });
    let heads =
        || tokens().map(|((s, place), token)| (&batch.rows[s], token.head.unwrap_or(place)));
    let head_rows: Vec<usize> = heads().map(|(rows, head)| rows.start + head).collect();
    let right_relations =
        tokens().map(|(_, token)| labels.relations.iter().position(|r| *r == token.relation));
    let right_predicates =
        tokens().map(|(place, _)| Some(places.binary_search(&place).is_ok().into()));

    let losses = [
        by_row(&tags, right_tags)?,
        by_run(&arcs, heads().map(|(rows, head)| (rows.len(), Some(head))))?,
        by_row(&network.relations(&batch.trunk, &head_rows)?, right_relations)?,
        by_row(&batch.predicate_scores(&found)?, right_predicates)?,
        by_run(&senses, right_senses)?,
        by_row(&roles, right_roles)?,
    ];
    Ok(Some((Tensor::cat(&losses, 0)?.sum_all()? / head_rows.len() as f64)?))
}
