//! The two working precisions.

use fearless_simd::{Simd, SimdFloat, SimdFloatElement, f32x16, f64x8};

use crate::cpu::{Cpu, Engine};

/// `f32` or `f64`.
pub trait Real: Float {}

/// What the solver needs to know about a precision. It cannot be named outside, which seals [`Real`].
pub trait Float: SimdFloatElement + num_traits::Float + Send + Sync + 'static {
    /// 64 bytes on every instruction set, so that all of them run the same logic.
    type Lanes<S: Simd>: SimdFloat<S, Element = Self>;
    const LANES: usize = 64 / size_of::<Self>();
    const MANTISSA_BITS: u32;
    /// Adding this rounds to an integer, and leaves it in the low bits as a biased exponent.
    const ROUNDER: Self;
    /// Taylor coefficients of `2^x` on [-0.5, 0.5], highest power first.
    const EXP2: &'static [Self];
    /// Kernel entries below two to this power are zero, which keeps subnormals out of the loops.
    const LOG2_FLUSH: Self;
    /// While solving, no point has less than this share of the mass. Zero and tiny weights then
    /// need no special case, and still get potentials and gradients.
    const MASS_FLOOR: Self;
    /// The least divisor.
    const TINY: Self;

    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
    /// The solver behind a non-generic call, so that it is compiled with this crate's optimisation
    /// level and not the caller's.
    fn engine() -> &'static dyn Engine<Self>;
}

macro_rules! real {
    ($t:ident, $lanes:ident, terms: $terms:literal, flush: $flush:literal, floor: $floor:literal, tiny: $tiny:literal) => {
        impl Real for $t {}

        impl Float for $t {
            type Lanes<S: Simd> = $lanes<S>;
            const MANTISSA_BITS: u32 = $t::MANTISSA_DIGITS - 1;
            const ROUNDER: Self =
                (3u64 << (Self::MANTISSA_BITS - 1)) as $t + ($t::MAX_EXP - 1) as $t;
            const EXP2: &'static [Self] = &{
                let mut terms = [0.0; $terms];
                let (mut power, mut term) = (0, 1.0);
                while power < $terms {
                    terms[$terms - 1 - power] = term as $t;
                    power += 1;
                    term *= std::f64::consts::LN_2 / power as f64;
                }
                terms
            };
            const LOG2_FLUSH: Self = $flush;
            const MASS_FLOOR: Self = $floor;
            const TINY: Self = $tiny;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $t
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }

            #[inline(never)]
            fn engine() -> &'static dyn Engine<Self> {
                &Cpu
            }
        }
    };
}

real!(f32, f32x16, terms: 7, flush: -86.0, floor: 1e-12, tiny: 1e-30);
real!(f64, f64x8, terms: 13, flush: -500.0, floor: 1e-60, tiny: 1e-200);
