//! What lets one function serve vectors of `f32` and of `f64`.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;

pub trait Real: SimdFloatElement + Into<f64> {
    const FRACTION_BITS: u32;
    const BIAS: f64;
    const MIN_POSITIVE: f64;
    /// Adding this rounds to an integer, and leaves it in the lowest bits.
    const ROUNDER: f64 = (3u64 << (Self::FRACTION_BITS - 1)) as f64;
    /// So short that its product with any exponent is exact.
    const LN_2_HIGH: f64 = leading_bits(LN_2, Self::FRACTION_BITS * 2 / 3);
    const LN_2_LOW: f64 = (LN_2 - Self::LN_2_HIGH) + 2.319_046_813_846_299_6e-17;

    fn of(value: f64) -> Self;
}

macro_rules! real {
    ($($float:ty),*) => {$(
        impl Real for $float {
            const FRACTION_BITS: u32 = <$float>::MANTISSA_DIGITS - 1;
            const BIAS: f64 = (<$float>::MAX_EXP - 1) as f64;
            const MIN_POSITIVE: f64 = <$float>::MIN_POSITIVE as f64;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $float
            }
        }
    )*};
}
real!(f32, f64);

pub const fn leading_bits(value: f64, bits: u32) -> f64 {
    f64::from_bits(value.to_bits() & !0 << (f64::MANTISSA_DIGITS - bits))
}

pub trait Reals<S: Simd>: SimdFloat<S, Element: Real> {
    /// A constant of this type.
    #[inline(always)]
    fn like(self, value: f64) -> Self {
        Self::splat(self.token(), Real::of(value))
    }

    /// The nearest integer, for values far inside the mantissa's range.
    #[inline(always)]
    fn nearest(self) -> Self {
        let rounder = self.like(Self::Element::ROUNDER);
        (self + rounder) - rounder
    }

    /// 2 to the power of an integer that is a normal number's exponent.
    #[inline(always)]
    fn power_of_two(self) -> Self {
        let biased = self + self.like(Self::Element::ROUNDER + Self::Element::BIAS);
        Self::from_bits(biased.to_bits() << Self::Element::FRACTION_BITS)
    }

    /// The polynomial with these coefficients, the constant first. Even and odd powers are summed
    /// apart, which halves the wait for the result.
    #[inline(always)]
    fn series<const N: usize>(self, coefficients: [f64; N]) -> Self {
        let square = self * self;
        let mut sums = [self.like(coefficients[N - 2]), self.like(coefficients[N - 1])];
        for done in 2..N {
            let side = 1 - done % 2;
            sums[side] = sums[side] * square + self.like(coefficients[N - 1 - done]);
        }
        sums[N % 2] + self * sums[1 - N % 2]
    }
}

impl<S: Simd, V: SimdFloat<S, Element: Real>> Reals<S> for V {}

/// `1 / n!` for every `step`th `n` from `first`, each times `sign` once more than the last.
pub const fn reciprocal_factorials<const N: usize>(
    first: usize,
    step: usize,
    sign: f64,
) -> [f64; N] {
    let (mut terms, mut n, mut factorial, mut signed) = ([0.0; N], 1, 1.0, 1.0);
    while n <= first + (N - 1) * step {
        factorial *= n as f64;
        if n >= first && (n - first).is_multiple_of(step) {
            signed *= sign;
            terms[(n - first) / step] = signed / factorial;
        }
        n += 1;
    }
    terms
}

/// `2 / n` for the odd `n` from `first`, as in the series of `2 atanh`.
pub const fn odd_fractions<const N: usize>(first: usize) -> [f64; N] {
    let (mut terms, mut term) = ([0.0; N], 0);
    while term < N {
        terms[term] = 2.0 / (first + 2 * term) as f64;
        term += 1;
    }
    terms
}
