//! `erf` and `erfc`. The polynomials interpolate at Chebyshev's nodes.

use std::f64::consts::FRAC_2_SQRT_PI;

use fearless_simd::prelude::*;

use super::exponential::{at_most, exp};
use super::real::{Real, Reals};

// `erf(x) / x` in the square of `x`, up to 1; and `(1 + 2 x) exp(x^2) erfc(x)` in `(x - 3) / (x + 3)`,
// until `erfc` underflows.
#[allow(clippy::approx_constant, reason = "the fit has moved it")]
const NEAR_OF_SINGLE: [f64; 7] = [
    1.1283791658483509,
    -0.37612626666720334,
    0.11283594715160218,
    -0.026854212010626412,
    0.005189087423433974,
    -0.000801686428716587,
    7.875875062685488e-05,
];
const NEAR_OF_DOUBLE: [f64; 13] = [
    FRAC_2_SQRT_PI,
    -0.3761263890318375,
    0.11283791670954879,
    -0.026866170645076792,
    0.0052239776248180145,
    -0.000854832698083379,
    0.0001205533111164271,
    -1.4925595266831182e-05,
    1.6461000484121368e-06,
    -1.6350312701054695e-07,
    1.4659775274047436e-08,
    -1.1372848856791674e-09,
    5.957176147748911e-11,
];
const FAR_OF_SINGLE: [f64; 11] = [
    1.2530080586227814,
    -0.13562115555162374,
    -0.04756237295495716,
    0.12964685753558736,
    -0.11927094404742608,
    0.0682927481142939,
    -0.023800059008716082,
    0.0025729044604020654,
    0.002009782326800982,
    -0.0007758974229633464,
    -0.00026900680224386126,
];
const FAR_OF_DOUBLE: [f64; 24] = [
    1.2530080582697296,
    -0.1356211061245811,
    -0.04756229435345306,
    0.12964515870275026,
    -0.11927366341516857,
    0.06830802734440604,
    -0.023770514921937647,
    0.002529391807900063,
    0.0018886903981696801,
    -0.000779832185525928,
    -0.00010516006241299548,
    0.0001250987929274765,
    4.950552349634667e-06,
    -2.0098253837625926e-05,
    -7.34163165466839e-07,
    3.4661596712796173e-06,
    3.6066863475424126e-07,
    -6.056586389337659e-07,
    -1.4410354379681688e-07,
    8.977480611608504e-08,
    4.1134756392158016e-08,
    -5.756503996147508e-09,
    -6.467844455782987e-09,
    -1.0672595214976916e-09,
];

#[inline(always)]
fn is_single<S: Simd, V: Reals<S>>() -> bool {
    V::Element::FRACTION_BITS < 32
}

/// Of a size.
#[inline(always)]
fn tail<S: Simd, V: Reals<S>, const EXP: usize>(size: V) -> V {
    let x = at_most(size, if is_single::<S, V>() { 11.0 } else { 28.0 });
    let (one, place) = (x.like(1.0), (x - x.like(3.0)) / (x + x.like(3.0)));
    let scaled =
        if is_single::<S, V>() { place.series(FAR_OF_SINGLE) } else { place.series(FAR_OF_DOUBLE) };
    // The leading digits have an exact square, and the rest is a small factor.
    let grain = if is_single::<S, V>() { 256.0 } else { f64::from(1 << 21) };
    let leading = (x * x.like(grain)).nearest() * x.like(1.0 / grain);
    let rest = (leading - x) * (leading + x);
    let factor = one + rest * rest.series([1.0, 1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0]);
    scaled * factor / (one + x + x) * exp::<S, V, EXP>(-leading * leading)
}

#[inline(always)]
pub fn erf<S: Simd, V: Reals<S>, const EXP: usize>(x: V) -> V {
    let (size, square, one) = (x.abs(), x * x, x.like(1.0));
    let near = size
        * if is_single::<S, V>() {
            square.series(NEAR_OF_SINGLE)
        } else {
            square.series(NEAR_OF_DOUBLE)
        };
    // A larger size would only be slowed by its denormal tail.
    size.simd_lt(one).select(near, one - tail::<S, V, EXP>(at_most(size, 7.0))).copysign(x)
}

#[inline(always)]
pub fn erfc<S: Simd, V: Reals<S>, const EXP: usize>(x: V) -> V {
    let tail = x.simd_eq(x.like(0.0)).select(x.like(1.0), tail::<S, V, EXP>(x.abs()));
    x.simd_lt(x.like(0.0)).select(x.like(2.0) - tail, tail)
}
