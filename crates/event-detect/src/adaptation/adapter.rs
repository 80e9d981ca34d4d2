//! What a detector learns from labeled passages, and how it changes the scores.

use candle_core::Tensor;
use event_corpus::ByteSpan;
use serde::{Deserialize, Serialize};
use train_kit::Checkpoint;
use type_names::math::add;

use super::Validation;
use super::calibration::{Calibration, LogitPair, MIN_LOGIT};
use super::span_network::{NetworkSizes, SpanNetwork, SpanScorer};
use super::spans::Vocabulary;
use crate::Result;
use crate::network::Network;
use crate::passage::Candidate;
use crate::support::EncodedType;
use crate::triggers::{Matcher, Scored};
use crate::weights::{Layout, convert_to_half};

/// The number of cross-validation folds. Their networks form the final ensemble.
pub const FOLD_COUNT: usize = 4;
/// A span that only the networks propose needs this logit.
const MIN_PROPOSAL_LOGIT: f32 = -6.0;

/// A candidate, and the index and both logits of each of its plausible types.
pub type PairedCandidate = (Candidate, Vec<(usize, LogitPair)>);

/// Span networks, and what their inputs and outputs mean.
#[derive(Clone, Copy)]
pub struct Ensemble<'a> {
    pub scorers: &'a [SpanScorer],
    pub vocabulary: &'a Vocabulary,
    pub max_unit_count: usize,
    /// For each type of the index, its output of the networks and its number of labeled mentions.
    pub columns: &'a [Option<(usize, usize)>],
}

impl Ensemble<'_> {
    /// Returns candidates with the logits of each plausible type. These are the `given` ones, or else
    /// those that the pretrained model or the networks propose.
    pub fn score_passage(
        self,
        matcher: &Matcher,
        pretrained: &Network,
        given: Option<Vec<Candidate>>,
    ) -> Result<Vec<PairedCandidate>> {
        let passage = matcher.passage;
        let proposed = match &given {
            Some(candidates) => candidates.iter().map(|candidate| candidate.span).collect(),
            None => matcher.propose_spans(),
        };
        let runs = passage.enumerate_runs(self.max_unit_count).map(|units| passage.to_span(&units));
        let is_new = |span: &ByteSpan| given.is_none() && proposed.binary_search(span).is_err();
        let inputs = self
            .vocabulary
            .build_inputs(passage, proposed.iter().copied().chain(runs.filter(is_new)));
        let mut logits = Vec::new();
        for scorer in self.scorers {
            let own_logits = scorer.score_spans(passage, &inputs)?;
            logits.resize(own_logits.len(), 0.0);
            add(&mut logits, &own_logits, (self.scorers.len() as f32).recip());
        }
        let rows = inputs
            .iter()
            .zip(logits.chunks((logits.len() / inputs.len().max(1)).max(1)))
            .enumerate();
        let is_kept = |position: usize, row: &[f32]| {
            position < proposed.len() || row.iter().any(|&logit| logit > MIN_PROPOSAL_LOGIT)
        };
        let (inputs, rows): (Vec<_>, Vec<_>) = rows
            .filter(|(position, (_, row))| is_kept(*position, row))
            .map(|(_, pair)| pair)
            .unzip();
        let candidates = given.unwrap_or_else(|| {
            inputs.iter().map(|input| passage.build_candidate(input.span)).collect()
        });

        let pair_logits = |(Scored { candidate, logits }, row): (Scored, &[f32])| {
            let pairs = self.columns.iter().enumerate().filter_map(|(type_index, column)| {
                let (network, mention_count) =
                    column.map_or((MIN_LOGIT, 0), |(column, count)| (row[column], count));
                let ranked = logits.iter().find(|entry| entry.0 == type_index).map(|entry| entry.1);
                let pretrained = ranked.or((network > MIN_PROPOSAL_LOGIT).then_some(MIN_LOGIT))?;
                Some((type_index, LogitPair { pretrained, network, mention_count }))
            });
            (candidate, pairs.collect())
        };
        Ok(matcher
            .score_candidates(pretrained, candidates)?
            .into_iter()
            .zip(rows)
            .map(pair_logits)
            .collect())
    }
}

/// Combines each type's two logits.
pub fn calibrate(
    calibration: Calibration,
    candidate: Candidate,
    pairs: &[(usize, LogitPair)],
) -> Scored {
    Scored::new(
        candidate,
        pairs.iter().map(|&(type_index, pair)| (type_index, calibration.combine(pair))).collect(),
    )
}

/// The part of an [`Adapter`] that is stored as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AdapterInfo {
    /// Its types are the networks' outputs, in order.
    pub validation: Validation,
    /// The outputs whose type has been removed since.
    pub removed_columns: Vec<usize>,
    pub calibration: Calibration,
    pub max_unit_count: usize,
    pub vocabulary: Vec<String>,
}

impl AdapterInfo {
    /// Returns whether its indices are in range, which a damaged file need not satisfy.
    pub fn is_consistent(&self) -> bool {
        let Validation { types, predictions } = &self.validation;
        self.max_unit_count > 0
            && !types.is_empty()
            && predictions.iter().all(|prediction| prediction.type_index < types.len())
    }
}

#[derive(Clone, Debug)]
pub struct Adapter {
    pub info: AdapterInfo,
    vocabulary: Vocabulary,
    networks: Vec<SpanNetwork>,
    scorers: Vec<SpanScorer>,
    /// As [`Ensemble::columns`].
    columns: Vec<Option<(usize, usize)>>,
}

impl Adapter {
    /// [`Self::align_types`] must follow.
    pub fn new(info: AdapterInfo, networks: Vec<SpanNetwork>) -> Result<Self> {
        let scorers = networks.iter().map(SpanNetwork::to_scorer).collect::<Result<_>>()?;
        Ok(Self {
            vocabulary: Vocabulary::from_keys(info.vocabulary.clone()),
            info,
            networks,
            scorers,
            columns: Vec::new(),
        })
    }

    pub fn from_checkpoint<I>(
        info: AdapterInfo,
        layout: Layout,
        checkpoint: &Checkpoint<I>,
    ) -> Result<Self> {
        let sizes = NetworkSizes {
            vector_size: layout.vector_size(),
            vocabulary_size: info.vocabulary.len(),
            type_count: info.validation.types.len(),
        };
        let read_network =
            |fold| SpanNetwork::from_checkpoint(&format!("spans.{fold}"), sizes, checkpoint);
        Self::new(info, (0..FOLD_COUNT).map(read_network).collect::<Result<_>>()?)
    }

    pub fn to_tensors(&self) -> Result<Vec<(String, Tensor)>> {
        let networks = self.networks.iter().enumerate();
        convert_to_half(
            networks.flat_map(|(fold, network)| network.to_tensors(&format!("spans.{fold}"))),
        )
    }

    /// Matches the networks' outputs to the detector's present `types`, which ascend by name.
    pub fn align_types(&mut self, types: &[EncodedType]) {
        self.columns = vec![None; types.len()];
        for (column, entry) in self.info.validation.types.iter().enumerate() {
            if !self.info.removed_columns.contains(&column) {
                match types.binary_search_by(|encoded| encoded.spec.name.cmp(&entry.name)) {
                    Ok(type_index) => {
                        self.columns[type_index] = Some((column, entry.mention_count))
                    }
                    Err(_) => self.info.removed_columns.push(column),
                }
            }
        }
    }

    /// As [`Ensemble::score_passage`], with one logit for each type.
    pub fn score_passage(
        &self,
        matcher: &Matcher,
        pretrained: &Network,
        given: Option<Vec<Candidate>>,
    ) -> Result<Vec<Scored>> {
        let Self { info, vocabulary, scorers, columns, .. } = self;
        let ensemble =
            Ensemble { scorers, vocabulary, max_unit_count: info.max_unit_count, columns };
        let scored = ensemble.score_passage(matcher, pretrained, given)?.into_iter();
        Ok(scored
            .map(|(candidate, pairs)| calibrate(info.calibration, candidate, &pairs))
            .collect())
    }
}
