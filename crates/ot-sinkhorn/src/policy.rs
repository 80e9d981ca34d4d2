//! The constants that steer the iteration, on every device: the GPU's kernels get them from here.
//! They were tuned for the fewest passes on the stress test and the benchmarks.

use crate::real::Float;

macro_rules! policy {
    (
        counts { $($(#[$count_doc:meta])* $count:ident = $count_value:literal;)* }
        numbers { $($(#[$number_doc:meta])* $number:ident = $number_value:literal;)* }
    ) => {
        $($(#[$count_doc])* pub const $count: usize = $count_value;)*
        $($(#[$number_doc])* pub const $number: f64 = $number_value;)*
        pub const COUNTS: &[(&str, usize)] = &[$((stringify!($count), $count)),*];
        pub const NUMBERS: &[(&str, f64)] = &[$((stringify!($number), $number)),*];
    };
}

policy! {
    counts {
        /// The passes after which a warm start is given up for a cold one.
        WARM_PASSES = 200;
        /// The most passes for one Newton system.
        NEWTON_PASSES = 100;
        /// How often a Newton step is shortened before a plain one replaces it.
        NEWTON_ATTEMPTS = 4;
        /// The steps without progress, at an error within [`NOISE`], that end a solve. A tolerance
        /// below the rounding error would otherwise spend the whole budget.
        MAX_STALLS = 8;
        /// The most distinct mask values that an adaptive epsilon excludes.
        MAX_MASK_LEVELS = 8;
    }
    numbers {
        /// Costs that span at most this many epsilons are solved without stages.
        DIRECT_SPAN = 50.0;
        /// The costs span this many of the first stage's epsilons.
        FIRST_SPAN = 32.0;
        /// The most by which epsilon falls from one stage to the next.
        STAGE_RATIO = 4.0;
        /// Offsets reach the size of the first epsilon, and must still resolve the last. Costs
        /// beyond this, such as 1e30 for "never", do not lengthen the schedule.
        MAX_FIRST_STAGE = 1e9;
        /// The error at which a stage hands over to the next.
        STAGE_TOLERANCE = 0.005;
        /// Newton steps take over from a plain step that leaves more than this share of the error.
        SLOW_RATE = 0.4;
        /// The share of its residual that a Newton system is solved to.
        NEWTON_ACCURACY = 0.35;
        /// Near the end, it is solved to this share of what the tolerance needs.
        NEWTON_MARGIN = 0.5;
        /// The first bound on a Newton step.
        FIRST_RADIUS = 3.0;
        MIN_RADIUS = 1.0;
        MAX_RADIUS = 16.0;
        /// The bound grows by this after a step that keeps [`UNDERSHOOT`] of its first slope.
        RADIUS_GROWTH = 2.0;
        UNDERSHOOT = 0.25;
        /// A step is shortened if its slope ends below minus this share of the first.
        MAX_OVERSHOOT = 0.7;
        /// The share of such a step that is kept.
        MIN_SHRINK = 0.2;
        MAX_SHRINK = 0.6;
        /// A scaling that strays this factor from its reference moves into the offsets.
        MAX_DRIFT = 3e4;
        /// The rounding error of a pass, in units of the type's epsilon.
        NOISE = 16.0;
        /// Rounding blurs the Hessian's null directions; this many of the type's epsilons on its
        /// diagonal keep it positive.
        RIDGE = 2.0;
        /// The least magnitude of a mask. Without it, costs of 0 and 1 with rounding noise on the
        /// zeros would look masked.
        MIN_MASK = 1e3;
        /// A mask is at least this many times the costs below it. The costs of one mask level are
        /// within the reciprocal of this of each other.
        MASK_GAP = 100.0;
        /// Magnitudes closer than this ratio are ordinary costs, not two mask levels.
        MAX_LEVEL_RATIO = 0.8;
        /// The shift of a row or column is a multiple of about this many epsilons: a power of two.
        SHIFT_QUANTUM = 1024.0;
        /// A relative rounding error of the kernel above this counts in the reported error.
        MAX_KERNEL_ROUNDING = 1e-6;
    }
}

/// The part of an error that is added for the rounding of the plan's entries and of their sums.
pub fn rounding_allowance<T: Float>() -> f64 {
    2.0 * T::epsilon().wide()
}

/// The share by which two totals of `count` weights in all may differ, given the weights' own
/// relative `rounding`.
pub fn mass_slack(count: usize, rounding: f64) -> f64 {
    (3e-7 * (count as f64).sqrt()).max(1e-5).max(rounding)
}

/// The share of its residual that a gradient's system is solved to.
pub fn gradient_accuracy<T: Float>(tolerance: f64) -> f64 {
    tolerance.clamp(NOISE * T::epsilon().wide(), 1e-2)
}
