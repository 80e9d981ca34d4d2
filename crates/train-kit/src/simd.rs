//! Plain loops, compiled for the widest vectors of the CPU that runs them.

use rten_simd::{Isa, SimdOp};

/// Calls `job`, which must be marked `#[inline(always)]` to gain anything.
#[inline(always)]
pub fn widest<R>(job: impl FnOnce() -> R) -> R {
    Job(job).dispatch()
}

struct Job<F>(F);

impl<R, F: FnOnce() -> R> SimdOp for Job<F> {
    type Output = R;

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> R {
        self.0()
    }
}
