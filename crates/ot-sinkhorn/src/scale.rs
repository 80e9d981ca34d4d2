//! The absolute epsilon of a problem, from the magnitudes of its costs.

use crate::Epsilon;
use crate::policy::{MASK_GAP, MAX_LEVEL_RATIO, MAX_MASK_LEVELS, MIN_MASK};

/// Statistics of `|cost|` over the pairs of positive weight whose magnitude is below a limit.
#[derive(Clone, Copy, Default)]
pub struct Magnitudes {
    pub sum: f64,
    pub count: f64,
    pub max: f64,
}

impl Magnitudes {
    pub fn merge(self, other: Self) -> Self {
        Self {
            sum: self.sum + other.sum,
            count: self.count + other.count,
            max: self.max.max(other.max),
        }
    }
}

/// An [`Epsilon`], resolved for one problem.
#[derive(Clone, Copy)]
pub struct Scale {
    /// The absolute epsilon.
    pub epsilon: f64,
    /// The unit of the options' epsilon and rho.
    pub unit: f64,
    /// Costs of at least this magnitude are excluded from `unit`.
    pub mask_limit: f64,
    /// The derivative of `ln(unit)` to the magnitude of an included cost. Zero if gradients treat
    /// `unit` as a constant.
    pub log_slope: f64,
}

impl Scale {
    /// A scale that does not depend on the costs.
    pub fn constant(epsilon: f64) -> Self {
        Self { epsilon, unit: 1.0, mask_limit: f64::INFINITY, log_slope: 0.0 }
    }

    /// Resolves `epsilon`. `measure_below(limit)` makes one pass over the costs.
    ///
    /// The search for masks descends through the narrow levels at the top of the magnitudes, such
    /// as `2e9` and `1e9` for two added masks. It excludes every level above a gap.
    pub fn resolve<E>(
        epsilon: Epsilon,
        mut measure_below: impl FnMut(f64) -> Result<Magnitudes, E>,
    ) -> Result<Self, E> {
        let mut scale = Self::constant(epsilon.value());
        if let Epsilon::Absolute(_) = epsilon {
            return Ok(scale);
        }
        let mut included = measure_below(f64::INFINITY)?;
        let mut level = included.max;
        for _ in 0..MAX_MASK_LEVELS {
            if !epsilon.is_adaptive() || level < MIN_MASK {
                break;
            }
            let limit = level * (1.0 - MASK_GAP.recip());
            let below = measure_below(limit)?;
            if below.max == 0.0 || below.max > MAX_LEVEL_RATIO * level {
                break;
            }
            if below.max <= level / MASK_GAP {
                (included, scale.mask_limit) = (below, limit);
            }
            level = below.max;
        }
        if included.sum > 0.0 {
            scale.unit = included.sum / included.count;
            scale.epsilon = (scale.epsilon * scale.unit).clamp(f64::MIN_POSITIVE, f64::MAX);
            scale.log_slope = if epsilon.is_adaptive() { included.sum.recip() } else { 0.0 };
        }
        Ok(scale)
    }
}
