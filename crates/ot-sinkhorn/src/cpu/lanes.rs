//! What the vector kernels are written with. A kernel picks AVX-512, AVX2, SSE or NEON when it is
//! called.

use fearless_simd::prelude::*;

use crate::real::Float;

/// Defines a function whose body is compiled once for each instruction set.
macro_rules! kernel {
    ($(#[$doc:meta])* fn $name:ident($simd:ident $(, $arg:ident: $type:ty)* $(,)?) $(-> $out:ty)? $body:block) => {
        $(#[$doc])*
        pub fn $name<T: Float>($($arg: $type),*) $(-> $out)? {
            #[inline(always)]
            fn body<T: Float, S: fearless_simd::Simd>($simd: S, $($arg: $type),*) $(-> $out)? $body
            fearless_simd::dispatch!(fearless_simd::Level::new(), simd => body::<T, _>(simd, $($arg),*))
        }
    };
}
pub(super) use kernel;

#[inline(always)]
pub fn splat<T: Float, S: Simd>(simd: S, value: T) -> T::Lanes<S> {
    T::Lanes::<S>::splat(simd, value)
}

/// The vector at `at`, which must lie inside `data`.
#[inline(always)]
pub fn load<T: Float, S: Simd>(simd: S, data: &[T], at: usize) -> T::Lanes<S> {
    T::Lanes::<S>::from_slice(simd, &data[at..at + T::LANES])
}

#[inline(always)]
pub fn store<T: Float, S: Simd>(value: T::Lanes<S>, data: &mut [T], at: usize) {
    value.store_slice(&mut data[at..at + T::LANES]);
}

/// The vector at `at`; lanes past the end of `data` repeat its last value.
#[inline(always)]
pub fn load_clipped<T: Float, S: Simd>(simd: S, data: &[T], at: usize) -> T::Lanes<S> {
    if at + T::LANES <= data.len() {
        return load(simd, data, at);
    }
    let mut lanes = [data[data.len() - 1]; 16];
    lanes[..data.len() - at].copy_from_slice(&data[at..]);
    load(simd, &lanes, 0)
}

#[inline(always)]
pub fn store_clipped<T: Float, S: Simd>(value: T::Lanes<S>, data: &mut [T], at: usize) {
    if at + T::LANES <= data.len() {
        return store::<T, S>(value, data, at);
    }
    let mut lanes = [T::zero(); 16];
    store::<T, S>(value, &mut lanes, 0);
    let rest = data.len() - at;
    data[at..].copy_from_slice(&lanes[..rest]);
}

/// Where the vectors of a row of `len` values start.
#[inline(always)]
pub fn starts<T: Float>(len: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(T::LANES)).map(|vector| vector * T::LANES)
}

/// `2^x`, and zero below the flush level or for NaN.
#[inline(always)]
pub fn exp2<T: Float, S: Simd>(simd: S, x: T::Lanes<S>) -> T::Lanes<S> {
    let rounded = x + T::ROUNDER;
    let fraction = x - (rounded - T::ROUNDER);
    let mut series = splat(simd, T::EXP2[0]);
    for &term in &T::EXP2[1..] {
        series = series.mul_add(fraction, term);
    }
    let power = T::Lanes::<S>::from_bits(rounded.to_bits() << T::MANTISSA_BITS);
    x.simd_gt(T::LOG2_FLUSH).select(series * power, splat(simd, T::zero()))
}

#[cfg(test)]
mod tests {
    use super::*;

    kernel! {
        fn power_of_two(simd, exponent: T) -> T {
            exp2::<T, S>(simd, splat(simd, exponent)).reduce_max()
        }
    }

    fn worst_error<T: Float>() -> f64 {
        let exponents = (-8000..2400).map(|k| T::of(f64::from(k) / 100.0));
        exponents
            .map(|x| (power_of_two(x).wide() / x.wide().exp2() - 1.0).abs())
            .fold(0.0, f64::max)
    }

    #[test]
    fn the_exponential_is_accurate_to_a_few_last_digits() {
        assert!(worst_error::<f32>() < 4e-7);
        assert!(worst_error::<f64>() < 1e-15);
        assert_eq!([-90.0, f32::NEG_INFINITY, f32::NAN].map(power_of_two), [0.0; 3]);
    }
}
