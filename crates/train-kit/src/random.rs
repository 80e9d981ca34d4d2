//! Seeded randomness. candle's CPU generator cannot be seeded.

use candle_core::Tensor;
use rand::{Rng, RngExt, SeedableRng};

use crate::simd::widest;
use crate::{Error, Result};

/// A generator that gives the same numbers on every platform.
pub type Generator = rand_chacha::ChaCha8Rng;

/// The generator for one `purpose` at one `step` of the run with `seed`.
///
/// Each triple has a stream of its own, so a resumed run needs no saved generator, and drawing more
/// for one purpose leaves the others as they were.
pub fn generator(seed: u64, purpose: &str, step: u64) -> Generator {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&seed.to_le_bytes()).update(&step.to_le_bytes()).update(purpose.as_bytes());
    Generator::from_seed(hasher.finalize().into())
}

/// `len` factors that are zero with `probability`, and otherwise such that their mean is 1.
pub fn dropout_mask(len: usize, probability: f64, rng: &mut impl Rng) -> Result<Vec<f32>> {
    let mut mask = vec![1.0; len];
    drop_values(&mut mask, probability, rng)?;
    Ok(mask)
}

/// `input` times a [`dropout_mask`].
pub fn dropout(input: &Tensor, probability: f64, rng: &mut impl Rng) -> Result<Tensor> {
    let mask = dropout_mask(input.elem_count(), probability, rng)?;
    Ok((input * Tensor::from_vec(mask, input.shape(), input.device())?.to_dtype(input.dtype())?)?)
}

/// Multiplies `values` by a [`dropout_mask`], in place.
pub fn drop_values(values: &mut [f32], probability: f64, rng: &mut impl Rng) -> Result<()> {
    if !(0.0..1.0).contains(&probability) {
        return Err(Error::InvalidDropout { value: probability });
    }
    let threshold = (probability * 65536.0) as u16;
    let (scale, mut draws) = (65536.0 / (65536.0 - f32::from(threshold)), [0u16; 2048]);
    for values in values.chunks_mut(draws.len()) {
        rng.fill(&mut draws[..values.len()]);
        widest(
            #[inline(always)]
            || {
                for (value, &draw) in values.iter_mut().zip(&draws) {
                    *value *= if draw < threshold { 0.0 } else { scale };
                }
            },
        );
    }
    Ok(())
}
