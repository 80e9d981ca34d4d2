//! What the report shows of a model's answers.

use std::collections::{BTreeMap, HashMap};

use candle_core::Tensor;
use fsl_episodes::{EpisodeList, Example};
use fsl_heads::Model;

use super::charts::HeatMap;
use crate::evaluate::Answers;
use crate::held_out::HeldOut;
use crate::{Result, vectors};

/// The most rows, and the most columns, of a heat map.
pub const MAX_SIDE: usize = 64;
const NO_EVENT: &str = "no event";

#[derive(Default)]
pub struct Exhibits {
    /// By the name of each set.
    pub confusions: Vec<(String, HeatMap)>,
    /// Of the first episode of the first set.
    pub plan: Option<(String, HeatMap)>,
}

impl Exhibits {
    /// `vectors` and `answers` have an entry for each of `sets`.
    pub fn new(
        model: &Model,
        sets: &[&HeldOut],
        vectors: &[Tensor],
        answers: &[Answers],
    ) -> Result<Self> {
        let confusions = sets.iter().zip(answers);
        let confusions =
            confusions.map(|(set, answers)| (set.name.clone(), confusion(&set.list, answers)));
        let plan = match sets.first().zip(vectors.first()) {
            Some((set, vectors)) => Some((set.name.clone(), plan(model, set, vectors)?)),
            None => None,
        };
        Ok(Self { confusions: confusions.collect(), plan })
    }
}

/// The share of each type's queries that was given each type.
fn confusion(list: &EpisodeList, answers: &Answers) -> HeatMap {
    let (mut counts, mut totals) = (HashMap::new(), BTreeMap::new());
    for pair in answers.types(list).flatten() {
        *counts.entry(pair).or_insert(0.0) += 1.0;
        *totals.entry(pair[0]).or_insert(0u64) += 1;
    }
    let mut types: Vec<Option<&str>> = totals.keys().copied().collect();
    types.sort_by_key(|kind| std::cmp::Reverse(totals[kind]));
    types.truncate(MAX_SIDE);
    types.sort();
    let share = |gold, given| counts.get(&[gold, given]).unwrap_or(&0.0) / totals[&gold] as f64;
    let labels: Vec<_> =
        types.iter().map(|kind| kind.unwrap_or(NO_EVENT).to_owned()).zip(0..).collect();
    HeatMap {
        rows: labels.clone(),
        columns: labels,
        shares: types
            .iter()
            .map(|&gold| types.iter().map(|&given| share(gold, given)).collect())
            .collect(),
    }
}

/// The share of each query's mass that goes to each support word.
fn plan(
    model: &Model,
    HeldOut { corpus, list, .. }: &HeldOut,
    vectors: &Tensor,
) -> Result<HeatMap> {
    let mut episode = list.episodes()[0].clone();
    episode.queries.sort_by_key(|query| query.label);
    let plan = model.plan(&vectors::batch(vectors, std::slice::from_ref(&episode))?.0)?;
    let label = |example: &Example| {
        let word = list.mentions()[example.item].text(corpus)?;
        let kind = list.type_of(&episode, example.label).unwrap_or(NO_EVENT);
        // The isolate keeps a right-to-left word from drawing its neighbours along.
        Ok((format!("\u{2068}{word:.24}\u{2069} · {kind}"), example.label))
    };
    let labels = |side: &[Example]| side.iter().take(MAX_SIDE).map(label).collect::<Result<_>>();
    let shares = |row: Vec<f32>| {
        let total: f32 = row.iter().sum();
        row.iter().map(|mass| f64::from(mass / total)).collect()
    };
    Ok(HeatMap {
        rows: labels(&episode.queries)?,
        columns: labels(&episode.support)?,
        shares: plan.squeeze(0)?.to_vec2()?.into_iter().map(shares).collect(),
    })
}
