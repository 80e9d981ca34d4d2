//! Timing a call.

use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::Result;

/// Calls `job` `repeat` times. Returns the median seconds, and the last result.
pub fn median<T>(repeat: NonZeroUsize, mut job: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let mut times = Vec::new();
    let mut timed = || {
        let start = Instant::now();
        job().inspect(|_| times.push(start.elapsed().as_secs_f64()))
    };
    let mut last = timed()?;
    for _ in 1..repeat.get() {
        last = timed()?;
    }
    times.sort_by(f64::total_cmp);
    Ok((times[times.len() / 2], last))
}
