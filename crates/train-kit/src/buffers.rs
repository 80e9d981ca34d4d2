//! Reused memory for activations. Fresh pages would cost a tenth of the time.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Buffers that are free. Threads can share it.
#[derive(Debug, Default)]
pub struct Pool(Mutex<Vec<Vec<f32>>>);

/// Values that go back to their pool when dropped.
#[derive(Debug)]
pub struct Buffer<'a> {
    storage: Vec<f32>,
    len: usize,
    pool: &'a Pool,
}

impl Pool {
    fn free(&self) -> MutexGuard<'_, Vec<Vec<f32>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `len` values, left over from an earlier use.
    pub fn take(&self, len: usize) -> Buffer<'_> {
        // Few sizes, so that batches of different lengths share buffers. The unused end of a buffer
        // is never touched, and so takes no memory.
        let (size, mut free) = (len.next_power_of_two(), self.free());
        let found = free
            .iter()
            .rposition(|storage| storage.len() == size)
            .map(|index| free.swap_remove(index));
        drop(free);
        Buffer { storage: found.unwrap_or_else(|| vec![0.0; size]), len, pool: self }
    }

    /// A buffer that holds `values`.
    pub fn copy(&self, values: &[f32]) -> Buffer<'_> {
        let mut buffer = self.take(values.len());
        buffer.copy_from_slice(values);
        buffer
    }
}

impl Clone for Buffer<'_> {
    fn clone(&self) -> Self {
        self.pool.copy(self)
    }
}

impl Deref for Buffer<'_> {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.storage[..self.len]
    }
}

impl DerefMut for Buffer<'_> {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[..self.len]
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        self.pool.free().push(std::mem::take(&mut self.storage));
    }
}
