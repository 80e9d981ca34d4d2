//! From the affinities of participants and roles to one role for each participant.

use ot_sinkhorn::slices::Problem;
use ot_sinkhorn::{Epsilon, Marginal, Sinkhorn};
use type_names::math::largest;

use crate::Result;

/// The temperature of the plan, in the units of an affinity.
const EPSILON: f64 = 1.0;
/// What it costs to give a role more or less than its share.
const CROWDING: f64 = 3.0;

/// How participants get their roles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Matching {
    /// Together, by optimal transport, so that two of them seldom take one role.
    #[default]
    Transport,
    /// Each takes the role that suits it best, whatever the others take.
    Independent,
}

impl Matching {
    /// The role of each row of `affinities`, which is `[participants, roles]` and not empty.
    pub(super) fn assign(self, affinities: &[f32], roles: usize) -> Result<Vec<usize>> {
        let best = |row: &[f32]| largest(row.iter().copied()).map_or(0, |(role, _)| role);
        if self == Self::Independent {
            return Ok(affinities.chunks(roles).map(best).collect());
        }
        let cost: Vec<f32> = affinities.iter().map(|affinity| -affinity).collect();
        let problem = Problem::new(&cost, [1, cost.len() / roles, roles])?;
        let solver = Sinkhorn::new(Epsilon::Absolute(EPSILON))
            .marginals(Marginal::Exact, Marginal::Relaxed(CROWDING));
        Ok(solver.solve_slices(&problem)?.plan()?.chunks(roles).map(best).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weaker_claim_gives_way_unless_nothing_else_suits_it() -> Result<()> {
        let close = [3.0, 0.0, 2.0, 1.7];
        assert_eq!(Matching::Independent.assign(&close, 2)?, [0, 0]);
        assert_eq!(Matching::Transport.assign(&close, 2)?, [0, 1]);
        assert_eq!(Matching::Transport.assign(&[30.0, 0.0, 29.0, 0.0], 2)?, [0, 0]);
        assert_eq!(Matching::Transport.assign(&[0.0, 1.0, 0.5], 3)?, [1]);
        Ok(())
    }
}
