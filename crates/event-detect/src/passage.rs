//! An encoded passage, and the spans of it that may be triggers.

use std::ops::Range;

use event_corpus::ByteSpan;
use type_names::math::blend;

use crate::network::log_sigmoid;
use crate::segmentation::Gap;
use crate::surface::Surface;
use crate::weights::Layout;

/// The number of event logits among a unit's tags: one for newsworthy events, one for any predicate.
pub const EVENT_TAG_COUNT: usize = 2;
/// The tagger's outputs: the event logits, then the halves of [`Convention::join_tags`].
pub const TAG_COUNT: usize = EVENT_TAG_COUNT + 4 * Gap::COUNT;
/// The most units in a trigger, unless it has the surface form of an example or a keyword.
pub const MAX_TRIGGER_UNITS: usize = 6;
/// The log-probability of a join across a gap that no trigger crosses, such as a comma.
const BLOCKED_LOG_PROBABILITY: f32 = -7.0;
/// A run of units is a word if the log-probability of its boundaries is above this.
const MIN_WORD_LOG_PROBABILITY: f32 = -1.5;

/// How much of an expression a corpus marks as the trigger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// The head word, with at most a particle.
    Word,
    /// Also auxiliaries, modifiers and objects.
    Phrase,
}

impl Convention {
    pub const ALL: [Self; 2] = [Self::Word, Self::Phrase];

    /// The tags of the left and the right unit whose sum is the logit that one trigger holds both.
    pub fn join_tags(self, gap: Gap) -> [usize; 2] {
        let first = EVENT_TAG_COUNT + 2 * (self as usize * Gap::COUNT + gap as usize);
        [first, first + 1]
    }
}

/// The log-probabilities of a span's boundaries under one [`Convention`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Boundaries {
    /// That its first and last unit are not joined to their neighbours.
    pub outer: f32,
    /// That its units are joined to each other.
    pub inner: f32,
}

impl Boundaries {
    pub fn total(self) -> f32 {
        self.outer + self.inner
    }
}

/// A span of a passage, with all that does not depend on the event types.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub span: ByteSpan,
    /// The indices of the units that it touches.
    pub units: Range<usize>,
    pub surface: Surface,
    /// By [`Convention`].
    pub boundaries: [Boundaries; 2],
    /// The mean of its units' event logits.
    pub event_logits: [f32; EVENT_TAG_COUNT],
    /// The L2-normalized mean of its units' semantic vectors.
    pub vector: Vec<f32>,
}

/// A sentence, or a few short ones, with a row of [`Layout`] for each unit.
#[derive(Debug)]
pub struct Passage {
    /// After normalization.
    pub text: String,
    pub units: Vec<ByteSpan>,
    pub rows: Vec<f32>,
    pub layout: Layout,
    /// For each unit and [`Convention`], the log-probabilities of a split and of a join after it.
    /// `None` if no trigger crosses that gap.
    joins: Vec<Option<[[f32; 2]; 2]>>,
}

impl Passage {
    pub fn new(text: String, units: Vec<ByteSpan>, rows: Vec<f32>, layout: Layout) -> Self {
        let mut passage = Self { text, units, rows, layout, joins: Vec::new() };
        let compute_join = |unit: usize| {
            let gap =
                Gap::between(&passage.text, passage.units[unit], *passage.units.get(unit + 1)?)?;
            Some(Convention::ALL.map(|convention| {
                let [left, right] = convention.join_tags(gap);
                let logit = passage.tags(unit)[left] + passage.tags(unit + 1)[right];
                [log_sigmoid(-logit), log_sigmoid(logit)]
            }))
        };
        passage.joins = (0..passage.units.len()).map(compute_join).collect();
        passage
    }

    fn row(&self, unit: usize) -> &[f32] {
        &self.rows[unit * self.layout.row_size()..][..self.layout.row_size()]
    }

    pub fn semantic_vector(&self, unit: usize) -> &[f32] {
        &self.row(unit)[..self.layout.semantic_size]
    }

    pub fn general_vector(&self, unit: usize) -> &[f32] {
        &self.row(unit)[self.layout.general_columns()]
    }

    /// The semantic and the general vector together.
    pub fn full_vector(&self, unit: usize) -> &[f32] {
        &self.row(unit)[..self.layout.vector_size()]
    }

    pub fn tags(&self, unit: usize) -> &[f32] {
        &self.row(unit)[self.layout.vector_size()..]
    }

    /// The L2-normalized mean of the semantic vectors of `units`; zero for none.
    pub fn pool_units(&self, units: impl Iterator<Item = usize>) -> Vec<f32> {
        let mut vector = blend(units.map(|unit| (1.0, self.semantic_vector(unit))));
        vector.resize(self.layout.semantic_size, 0.0);
        vector
    }

    /// The units before and after `units`, each only if a trigger could extend to it.
    pub fn find_neighbours(&self, units: &Range<usize>) -> [Option<usize>; 2] {
        let left = units.start.checked_sub(1).filter(|&left| self.joins[left].is_some());
        [left, self.joins[units.end - 1].map(|_| units.end)]
    }

    pub fn compute_boundaries(&self, units: &Range<usize>) -> [Boundaries; 2] {
        Convention::ALL.map(|convention| {
            let get_join = |unit: usize| Some(self.joins[unit]?[convention as usize]);
            let edges = units.start.checked_sub(1).into_iter().chain([units.end - 1]);
            let inner = (units.start..units.end - 1).map(get_join);
            Boundaries {
                outer: edges.filter_map(get_join).map(|[split, _]| split).sum(),
                inner: inner
                    .map(|join| join.map_or(BLOCKED_LOG_PROBABILITY, |[_, join]| join))
                    .sum(),
            }
        })
    }

    /// Every run of at most `max_unit_count` units that crosses no punctuation.
    pub fn enumerate_runs(&self, max_unit_count: usize) -> impl Iterator<Item = Range<usize>> {
        (0..self.units.len()).flat_map(move |start| {
            let join_count =
                self.joins[start..].iter().take(max_unit_count - 1).map_while(|join| *join).count();
            (0..=join_count).map(move |extra| start..start + extra + 1)
        })
    }

    /// The spans that the tagger takes for words.
    pub fn enumerate_words(&self) -> impl Iterator<Item = ByteSpan> {
        let is_word = |units: &Range<usize>| {
            self.compute_boundaries(units)[Convention::Word as usize].total()
                > MIN_WORD_LOG_PROBABILITY
        };
        self.enumerate_runs(MAX_TRIGGER_UNITS).filter(is_word).map(|units| self.to_span(&units))
    }

    pub fn to_span(&self, units: &Range<usize>) -> ByteSpan {
        (self.units[units.start].start..self.units[units.end - 1].end).into()
    }

    /// Builds the candidate for `span`, which must touch a unit.
    pub fn build_candidate(&self, span: ByteSpan) -> Candidate {
        let units = span.touched(&self.units);
        let average_tag =
            |tag| units.clone().map(|unit| self.tags(unit)[tag]).sum::<f32>() / units.len() as f32;
        Candidate {
            span,
            surface: Surface::new(&self.text[span.range()]),
            boundaries: self.compute_boundaries(&units),
            event_logits: std::array::from_fn(average_tag),
            vector: self.pool_units(units.clone()),
            units,
        }
    }
}
