//! From scored candidates to triggers that do not overlap.

use crate::passage::Candidate;

/// A candidate with the logits of its likeliest types.
#[derive(Clone, Debug)]
pub struct Scored {
    pub candidate: Candidate,
    /// Each type's index and logit, best first.
    pub logits: Vec<(usize, f32)>,
}

impl Scored {
    pub fn new(candidate: Candidate, mut logits: Vec<(usize, f32)>) -> Self {
        logits.sort_by(|left, right| right.1.total_cmp(&left.1).then(left.0.cmp(&right.0)));
        Self { candidate, logits }
    }

    fn best_logit(&self) -> f32 {
        self.logits.first().map_or(f32::MIN, |&(_, logit)| logit)
    }
}

/// Of overlapping candidates in one passage, keeps the one with the highest logit.
pub fn select_disjoint(mut candidates: Vec<Scored>) -> Vec<Scored> {
    candidates.sort_by(|left, right| right.best_logit().total_cmp(&left.best_logit()));
    let mut selected: Vec<Scored> = Vec::new();
    for scored in candidates {
        if !selected.iter().any(|other| other.candidate.span.overlaps(scored.candidate.span)) {
            selected.push(scored);
        }
    }
    selected.sort_by_key(|scored| scored.candidate.span);
    selected
}
