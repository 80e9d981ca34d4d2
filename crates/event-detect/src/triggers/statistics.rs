//! Summary statistics of examples.

use std::collections::HashMap;

use type_names::math::add;

use crate::passage::{Candidate, MAX_TRIGGER_UNITS};
use crate::support::Mention;

/// Statistics of a set of examples. All are 0 without any.
#[derive(Clone, Debug, Default)]
pub struct ExampleStatistics {
    pub count: usize,
    /// By the number of units.
    pub length_counts: [usize; MAX_TRIGGER_UNITS + 1],
    /// The mean log-probability of the boundaries, by convention.
    pub boundaries: [f32; 2],
    pub event_logit: f32,
    /// The fraction whose surface form another example has too.
    pub repeated_fraction: f32,
}

impl ExampleStatistics {
    pub fn new<'a>(mentions: impl Iterator<Item = &'a Mention>) -> Self {
        let (mut statistics, mut surface_counts) = (Self::default(), HashMap::<_, usize>::new());
        let candidates = Vec::from_iter(mentions.map(|mention| &mention.candidate));
        let weight = (candidates.len() as f32).recip();
        for Candidate { units, surface, boundaries, event_logits, .. } in &candidates {
            statistics.length_counts[units.len().min(MAX_TRIGGER_UNITS)] += 1;
            add(
                &mut statistics.boundaries,
                &boundaries.map(|boundaries| boundaries.total().max(-9.0)),
                weight,
            );
            statistics.event_logit += weight * event_logits[1];
            *surface_counts.entry(&surface.text).or_default() += 1;
        }
        let repeated_count: usize = surface_counts.into_values().filter(|&count| count > 1).sum();
        let repeated_fraction = repeated_count as f32 / candidates.len().max(1) as f32;
        Self { count: candidates.len(), repeated_fraction, ..statistics }
    }
}
