//! Large buffers.

use std::mem::MaybeUninit;

use crate::real::Float;

/// `len` zeros.
pub fn zeros<T: Float>(len: usize) -> Vec<T> {
    let mut values = vec![T::zero(); len];
    prefault(&mut values);
    values
}

/// The `len` values that `job` writes, and its result. Clearing them first would be one more pass
/// through main memory.
///
/// # Safety
///
/// Unless it fails, `job` must [`clear`] every value.
pub unsafe fn written<T, R, E>(
    len: usize,
    job: impl FnOnce(&mut [MaybeUninit<T>]) -> Result<R, E>,
) -> Result<(Vec<T>, R), E> {
    let mut values = Vec::with_capacity(len);
    let blank = &mut values.spare_capacity_mut()[..len];
    prefault(blank);
    let result = job(blank)?;
    // SAFETY: the caller promises that `job` wrote them all.
    unsafe { values.set_len(len) };
    Ok((values, result))
}

/// Zeroes a part of [`written`]'s values. Done a tile at a time, this stays in the cache.
pub fn clear<T: Float>(blank: &mut [MaybeUninit<T>]) -> &mut [T] {
    blank.fill(MaybeUninit::new(T::zero()));
    // SAFETY: every value has just been written.
    unsafe { blank.assume_init_mut() }
}

#[cfg(not(target_os = "linux"))]
fn prefault<T>(_: &mut [T]) {}

/// Touching fresh memory one small page at a time can take longer than the solve. This asks for huge
/// pages where they fit, and for the small ones at both ends in a call each.
#[cfg(target_os = "linux")]
fn prefault<T>(values: &mut [T]) {
    const PAGE: usize = 4 << 10;
    const HUGE_PAGE: usize = 2 << 20;
    if size_of_val(values) < 32 * PAGE {
        return;
    }
    let base = values.as_mut_ptr().cast::<libc::c_void>();
    let (start, end) =
        (base.addr().next_multiple_of(PAGE), (base.addr() + size_of_val(values)) / PAGE * PAGE);
    let first = start.next_multiple_of(HUGE_PAGE).min(end);
    let last = (end / HUGE_PAGE * HUGE_PAGE).max(first);
    let small = libc::MADV_POPULATE_WRITE;
    for (range, advice) in
        [(start..first, small), (first..last, libc::MADV_HUGEPAGE), (last..end, small)]
    {
        if !range.is_empty() {
            // SAFETY: the range lies inside `values`, and neither advice changes any contents. Where
            // one is refused, pages arrive as they are touched.
            unsafe { libc::madvise(base.with_addr(range.start), range.len(), advice) };
        }
    }
}

/// Reusable storage that starts on a cache line.
#[derive(Default)]
pub struct Aligned<T>(Vec<T>);

impl<T: Float> Aligned<T> {
    /// `len` values, left over from the last use.
    pub fn get(&mut self, len: usize) -> &mut [T] {
        if self.0.len() < len + T::LANES {
            self.0 = zeros(len + T::LANES);
        }
        let start = self.0.as_ptr().align_offset(64).min(T::LANES);
        &mut self.0[start..start + len]
    }
}
