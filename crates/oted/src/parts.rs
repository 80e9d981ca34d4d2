//! Cutting episodes into the parts that are computed at a time.

use candle_core::Device;
use fsl_episodes::Episode;
use rayon::prelude::*;
use train_kit::SERIAL_VALUES;

use crate::Result;

/// Calls `job` for consecutive parts of `episodes`, each with the number of its first, and returns the
/// results in order. `values` is the size of the largest tensor that `job` makes for one episode.
///
/// On the CPU the parts stay in cache, and run side by side. On a GPU, whose work candle orders within
/// one thread only, and for large episodes, they are large and run in turn.
pub fn in_parts<T: Send>(
    episodes: &[Episode],
    values: usize,
    device: &Device,
    job: impl Fn(usize, &[Episode]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    const LARGE_PART: usize = 1 << 22;
    let small = SERIAL_VALUES / values;
    if small > 0 && device.is_cpu() {
        let parts = episodes.par_chunks(small).with_max_len(1).enumerate();
        return parts.map(|(index, part)| job(index * small, part)).collect();
    }
    let large = LARGE_PART.div_ceil(values);
    episodes.chunks(large).enumerate().map(|(index, part)| job(index * large, part)).collect()
}
