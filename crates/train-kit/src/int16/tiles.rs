//! The inner loop of the 16-bit product, once, over the vectors of each instruction set.

#[cfg(target_arch = "x86_64")]
use std::{arch::x86_64::*, mem::transmute};

#[cfg(target_arch = "x86_64")]
use bytemuck::cast;

use super::Line;

/// One task's share of a product.
pub(super) struct Block<'a> {
    /// The pairs of values in a row.
    pub pairs: usize,
    pub input: &'a [i32],
    /// How many rows of `input` are interleaved pair by pair: a power of two.
    pub group: usize,
    pub row_steps: &'a [f32],
    /// From the block's first panel on.
    pub panels: &'a [Line],
    pub column_steps: &'a [f32],
    /// Without one, the products are added to the output.
    pub bias: Option<&'a [f32]>,
    /// The block's first output, and the distance between its rows.
    pub output: *mut f32,
    pub stride: usize,
}

/// `N` lanes of 32 bits, each a sum or a pair of 16-bit values.
///
/// Every method needs the CPU features of its type.
trait Lanes<const N: usize>: Copy {
    unsafe fn new(lanes: [i32; N]) -> Self;
    /// Adds to each lane the inner product of its pairs in `a` and `b`.
    unsafe fn add_products(self, a: Self, b: Self) -> Self;
    /// `offsets + sums * (step * factors)`, rounded after each operation.
    unsafe fn scaled(self, step: f32, factors: [f32; N], offsets: [f32; N]) -> [f32; N];
}

macro_rules! lanes {
    ($type:ty, $count:literal, |$sum:ident, $a:ident, $b:ident| $add:expr, $scaled:expr) => {
        #[allow(
            clippy::useless_transmute,
            unused_unsafe,
            reason = "the portable type is the array itself"
        )]
        impl Lanes<$count> for $type {
            #[inline(always)]
            unsafe fn new(lanes: [i32; $count]) -> Self {
                // SAFETY: both types are the same plain integers.
                unsafe { std::mem::transmute(lanes) }
            }

            #[inline(always)]
            unsafe fn add_products(self, $a: Self, $b: Self) -> Self {
                let $sum = self;
                $add
            }

            #[inline(always)]
            unsafe fn scaled(
                self,
                step: f32,
                factors: [f32; $count],
                offsets: [f32; $count],
            ) -> [f32; $count] {
                // SAFETY: the caller has the CPU's features, and the vectors are the arrays' floats.
                unsafe { $scaled(self, step, factors, offsets) }
            }
        }
    };
}

lanes!(
    [i32; 16],
    16,
    |sum, a, b| {
        let low = |pair: i32| i32::from(pair as i16);
        std::array::from_fn(|k| {
            sum[k].wrapping_add(low(a[k]) * low(b[k])).wrapping_add((a[k] >> 16) * (b[k] >> 16))
        })
    },
    scaled
);
#[cfg(target_arch = "x86_64")]
lanes!(
    __m256i,
    8,
    |sum, a, b| {
        // SAFETY: the caller has AVX2.
        unsafe { _mm256_add_epi32(sum, _mm256_madd_epi16(a, b)) }
    },
    scaled_avx2
);
#[cfg(target_arch = "x86_64")]
lanes!(
    __m512i,
    16,
    |sum, a, b| {
        // SAFETY: the caller has AVX-512 VNNI.
        unsafe { _mm512_dpwssd_epi32(sum, a, b) }
    },
    scaled_avx512
);

fn scaled(sums: [i32; 16], step: f32, factors: [f32; 16], offsets: [f32; 16]) -> [f32; 16] {
    std::array::from_fn(|k| offsets[k] + sums[k] as f32 * (step * factors[k]))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn scaled_avx2(sums: __m256i, step: f32, factors: [f32; 8], offsets: [f32; 8]) -> [f32; 8] {
    let factors = _mm256_mul_ps(_mm256_set1_ps(step), cast(factors));
    cast(_mm256_add_ps(cast(offsets), _mm256_mul_ps(_mm256_cvtepi32_ps(sums), factors)))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
#[inline]
fn scaled_avx512(sums: __m512i, step: f32, factors: [f32; 16], offsets: [f32; 16]) -> [f32; 16] {
    // SAFETY: both types are 16 floats.
    let [factors, offsets] =
        [factors, offsets].map(|it| unsafe { transmute::<[f32; 16], __m512>(it) });
    let factors = _mm512_mul_ps(_mm512_set1_ps(step), factors);
    let values = _mm512_add_ps(offsets, _mm512_mul_ps(_mm512_cvtepi32_ps(sums), factors));
    // SAFETY: as above.
    unsafe { transmute::<__m512, [f32; 16]>(values) }
}

/// Copies a rectangle between two matrices, each given with the distance between its rows.
///
/// # Safety
///
/// Both rectangles must be valid, and apart.
unsafe fn copy_rows(from: (*mut f32, usize), to: (*mut f32, usize), [rows, columns]: [usize; 2]) {
    for row in 0..rows {
        // SAFETY: passed on to the caller.
        unsafe { to.0.add(row * to.1).copy_from_nonoverlapping(from.0.add(row * from.1), columns) };
    }
}

/// Multiplies in tiles of `ROWS` rows and two vectors of columns, whose sums stay in registers.
///
/// # Safety
///
/// The CPU must have the features of `V`, and the block's outputs must be valid and unshared.
#[inline(always)]
unsafe fn multiply<V: Lanes<N>, const N: usize, const ROWS: usize>(block: &Block) {
    let (pairs, count, group) = (block.pairs, block.row_steps.len(), block.group);
    let input = block.input[..count.next_multiple_of(group) * pairs].as_ptr();
    let mut edge = [[[0f32; N]; 2]; ROWS];
    for (index, steps) in block.column_steps.chunks(2 * N).enumerate() {
        let panel =
            block.panels[index * pairs * N / 8..][..pairs * N / 8].as_ptr().cast::<[[i32; N]; 2]>();
        let (mut factors, mut offsets) = ([[0.0; N]; 2], [[0.0; N]; 2]);
        factors.as_flattened_mut()[..steps.len()].copy_from_slice(steps);
        if let Some(bias) = block.bias {
            let bias = &bias[index * 2 * N..][..steps.len()];
            offsets.as_flattened_mut()[..steps.len()].copy_from_slice(bias);
        }
        for first in (0..count).step_by(ROWS) {
            // The last row stands in for any past the end.
            let rows: [*const i32; ROWS] = std::array::from_fn(|k| {
                let row = (first + k).min(count - 1);
                input.wrapping_add((row & !(group - 1)) * pairs + (row & (group - 1)))
            });
            // SAFETY: the slicing above shows that the panel and each row have `pairs` entries. The
            // caller vouches for the CPU's features and for the outputs.
            unsafe {
                let mut sums = [[V::new([0; N]); 2]; ROWS];
                for pair in 0..pairs {
                    let [left, right] = *panel.add(pair);
                    let (left, right) = (V::new(left), V::new(right));
                    for k in 0..ROWS {
                        let value = V::new([*rows[k].add(pair * group); N]);
                        sums[k] = [
                            sums[k][0].add_products(value, left),
                            sums[k][1].add_products(value, right),
                        ];
                    }
                }
                let (out, height) = (
                    block.output.add(first * block.stride + index * 2 * N),
                    ROWS.min(count - first),
                );
                // A tile at an edge goes through `edge`, so that all are written in whole vectors.
                let (whole, spare) =
                    (height == ROWS && steps.len() == 2 * N, edge.as_mut_ptr().cast::<f32>());
                let (tile, stride) = if whole { (out, block.stride) } else { (spare, 2 * N) };
                if !whole && block.bias.is_none() {
                    copy_rows((out, block.stride), (spare, 2 * N), [height, steps.len()]);
                }
                for (k, sums) in sums.into_iter().enumerate() {
                    let step = block.row_steps[(first + k).min(count - 1)];
                    for half in 0..2 {
                        let place = tile.add(k * stride + half * N).cast::<[f32; N]>();
                        let offsets =
                            if block.bias.is_some() { offsets[half] } else { place.read() };
                        place.write(sums[half].scaled(step, factors[half], offsets));
                    }
                }
                if !whole {
                    copy_rows((spare, 2 * N), (out, block.stride), [height, steps.len()]);
                }
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn multiply_avx2(block: &Block) {
    // SAFETY: passed on to the caller.
    unsafe { multiply::<__m256i, 8, 6>(block) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512vnni")]
unsafe fn multiply_vnni(block: &Block) {
    // SAFETY: passed on to the caller.
    unsafe { multiply::<__m512i, 16, 8>(block) }
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy)]
pub struct Isa {
    kernel: unsafe fn(&Block),
    rows: usize,
    columns: usize,
    beats_f32: bool,
}

impl Isa {
    /// Plain Rust, with the tile of the AVX-512 kernel.
    pub fn portable() -> Self {
        Self { kernel: multiply::<[i32; 16], 16, 8>, rows: 8, columns: 32, beats_f32: false }
    }

    /// Fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let native = [
            is_x86_feature_detected!("avx512vnni").then_some(Self {
                kernel: multiply_vnni,
                beats_f32: true,
                ..Self::portable()
            }),
            // With AVX-512 but not VNNI, f32 has vectors twice as wide as this kernel's.
            is_x86_feature_detected!("avx2").then(|| Self {
                kernel: multiply_avx2,
                rows: 6,
                columns: 16,
                beats_f32: !is_x86_feature_detected!("avx512f"),
            }),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let native: [Option<Self>; 0] = [];
        native.into_iter().flatten().chain([Self::portable()])
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or_else(Self::portable)
    }

    pub fn beats_f32(self) -> bool {
        self.beats_f32
    }

    /// The height of a tile.
    pub(super) fn rows(self) -> usize {
        self.rows
    }

    /// The width of a tile, and of a panel.
    pub(super) fn columns(self) -> usize {
        self.columns
    }

    /// # Safety
    ///
    /// The block's outputs must be valid and unshared.
    pub(super) unsafe fn multiply(self, block: &Block) {
        // SAFETY: an `Isa` exists only if the CPU has its features.
        unsafe { (self.kernel)(block) }
    }
}
