//! Trains the tagger, which says whether a unit signals an event and whether it joins its neighbour.

use candle_core::{DType, Device, Tensor};
use rand::seq::IndexedRandom;
use train_kit::{Parameters, dropout, generator};

use super::corpora::Source;
use super::dataset::Dataset;
use crate::Result;
use crate::network::{Network, Schedule, compute_surrogate_loss, minimize_loss};
use crate::passage::{Convention, EVENT_TAG_COUNT, TAG_COUNT};
use crate::segmentation::Gap;
use crate::weights::UnitModel;

const SCHEDULE: Schedule = Schedule { step_count: 700, learning_rate: 2e-3, weight_decay: 0.1 };
const UNIT_BATCH_SIZE: usize = 192;
/// By [`Convention`].
const JOIN_BATCH_SIZES: [usize; 2] = [80, 16];

/// A unit's row, and the target of each event logit that its corpus defines.
type UnitTarget = (usize, [Option<bool>; EVENT_TAG_COUNT]);
/// The left unit's row, the two tags of the join, and whether one trigger holds both units.
type JoinTarget = (usize, [usize; 2], bool);

/// Joins are defined only in and beside triggers, as no corpus marks the boundaries of other words.
fn collect_targets(
    dataset: &Dataset,
    held_out_fold: Option<usize>,
) -> (Vec<UnitTarget>, [Vec<JoinTarget>; 2]) {
    let (mut units, mut joins) = (Vec::new(), [Vec::new(), Vec::new()]);
    for index in dataset.list_sentences(held_out_fold) {
        let (sentence, spans) =
            (&dataset.corpora.sentences[index], &dataset.sentences[index].spans);
        let mut owners = vec![None; spans.len()];
        for (number, (span, _)) in sentence.triggers.iter().enumerate() {
            owners[span.touched(spans)].fill(Some(number));
        }
        for (unit, row) in dataset.get_rows(index).enumerate() {
            let is_trigger = owners[unit].is_some();
            let targets = match sentence.source {
                // These leave few predicates unmarked, and are the only ones in most languages.
                Source::Everyday => Some([Some(is_trigger); 2]),
                Source::Events => Some([Some(is_trigger), is_trigger.then_some(true)]),
                Source::Senses => Some([(!is_trigger).then_some(false), Some(is_trigger)]),
                Source::Domains => (is_trigger && sentence.convention == Convention::Word)
                    .then_some([Some(true); 2]),
                Source::Partial => None,
            };
            units.extend(targets.map(|targets| (row, targets)));
            if let Some(&next) = spans.get(unit + 1)
                && let Some(gap) = Gap::between(&sentence.text, spans[unit], next)
                && (is_trigger || owners[unit + 1].is_some())
            {
                let tags = sentence.convention.join_tags(gap);
                joins[sentence.convention as usize].push((
                    row,
                    tags,
                    owners[unit] == owners[unit + 1],
                ));
            }
        }
    }
    (units, joins)
}

pub fn train_tagger(dataset: &Dataset, held_out_fold: Option<usize>) -> Result<Network> {
    let (units, joins) = collect_targets(dataset, held_out_fold);
    let mut parameters = Parameters::new(0, DType::F32, &Device::Cpu);
    let tagger =
        Network::new("tagger", &UnitModel::tagger_sizes(dataset.dimension()), &mut parameters)?;
    let mut rng = generator(0, "tagger", 0);
    minimize_loss(&parameters, SCHEDULE, |_| {
        let units = Vec::from_iter((0..UNIT_BATCH_SIZE).filter_map(|_| units.choose(&mut rng)));
        let pools = joins
            .iter()
            .zip(JOIN_BATCH_SIZES)
            .flat_map(|(pool, size)| std::iter::repeat_n(pool, size));
        let joins = Vec::from_iter(pools.filter_map(|pool| pool.choose(&mut rng)));
        let rows = units
            .iter()
            .map(|unit| unit.0)
            .chain(joins.iter().flat_map(|join| [join.0, join.0 + 1]));
        let tags = tagger.forward(&dropout(&dataset.gather_vectors(rows)?, 0.2, &mut rng)?)?;

        let event_logits = tags.narrow(0, 0, units.len())?.narrow(1, 0, EVENT_TAG_COUNT)?;
        let event_loss = compute_surrogate_loss(&event_logits, |index| {
            let target = units[index / EVENT_TAG_COUNT].1[index % EVENT_TAG_COUNT];
            (target == Some(true), target.is_some().into())
        })?;
        let halves = joins.iter().flat_map(|join| join.1).zip(units.len()..);
        let halves = Tensor::from_iter(
            halves.map(|(tag, row)| (row * TAG_COUNT + tag) as u32),
            &Device::Cpu,
        )?;
        let join_logits =
            tags.flatten_all()?.index_select(&halves, 0)?.reshape((joins.len(), 2))?.sum(1)?;
        Ok((event_loss + compute_surrogate_loss(&join_logits, |index| (joins[index].2, 2.0))?)?)
    })?;
    tagger.freeze()
}
