//! Labelling the queries of a list of episodes.

use candle_core::{D, Tensor};
use fsl_episodes::{Episode, EpisodeList, Example};
use fsl_heads::Model;
use train_kit::{Pass, Precision};

use crate::held_out::HeldOut;
use crate::parts::in_parts;
use crate::{Result, vectors};

/// What a method made of a list of episodes.
#[derive(Default)]
pub struct Answers {
    /// For each query of each episode.
    pub labels: Vec<Vec<u32>>,
    /// The model's probability of each label. The look-up baseline has none.
    pub probabilities: Vec<Vec<f32>>,
    pub unconverged: usize,
}

impl Answers {
    /// `vectors` has the encoder's vector for each of the list's mentions.
    pub fn of_model(
        model: &Model,
        list: &EpisodeList,
        vectors: &Tensor,
        precision: Precision,
    ) -> Result<Self> {
        let (pass, shape) = (&Pass::new(precision), list.shape());
        let projected = model.project(vectors, pass)?.detach();
        let values = shape.classes() * shape.per_class() * model.config().width;
        let batches = in_parts(list.episodes(), values, vectors.device(), |_, episodes| {
            let prediction =
                model.classify_projected(vectors::batch(&projected, episodes)?.0, pass)?;
            let probabilities = prediction.log_probabilities.max(D::Minus1)?.exp()?.to_vec2()?;
            Ok(Self {
                labels: prediction.labels()?,
                probabilities,
                unconverged: prediction.unconverged,
            })
        });
        let mut answers = Self::default();
        for batch in batches? {
            answers.labels.extend(batch.labels);
            answers.probabilities.extend(batch.probabilities);
            answers.unconverged += batch.unconverged;
        }
        Ok(answers)
    }

    /// Calls [`Self::of_model`] for each of `sets`, with its entry of `vectors`.
    pub fn classify_sets(
        model: &Model,
        sets: &[&HeldOut],
        vectors: &[Tensor],
        precision: Precision,
    ) -> Result<Vec<Self>> {
        let pairs = sets.iter().zip(vectors);
        pairs.map(|(set, vectors)| Self::of_model(model, &set.list, vectors, precision)).collect()
    }

    /// The baseline without a model: a query gets the commonest label of the support that is spelt
    /// like it, and is otherwise no event.
    pub fn of_look_up(HeldOut { corpus, list, .. }: &HeldOut) -> Result<Self> {
        let spellings = list.spellings(corpus)?;
        let label = |episode: &Episode, query: &Example| {
            let mut votes = vec![0; list.shape().classes()];
            for example in &episode.support {
                votes[example.label] +=
                    usize::from(spellings[example.item] == spellings[query.item]);
            }
            (0..votes.len()).rev().max_by_key(|&label| votes[label]).unwrap_or(0) as u32
        };
        let labels =
            |episode: &Episode| episode.queries.iter().map(|it| label(episode, it)).collect();
        Ok(Self { labels: list.episodes().iter().map(labels).collect(), ..Self::default() })
    }

    /// For each episode, the right type and the given one of each query. `None` is no event.
    pub fn types<'a>(
        &'a self,
        list: &'a EpisodeList,
    ) -> impl Iterator<Item = impl Iterator<Item = [Option<&'a str>; 2]>> {
        list.episodes().iter().zip(&self.labels).map(move |(episode, labels)| {
            episode.queries.iter().zip(labels).map(move |(query, &label)| {
                [query.label, label as usize].map(|label| list.type_of(episode, label))
            })
        })
    }
}
