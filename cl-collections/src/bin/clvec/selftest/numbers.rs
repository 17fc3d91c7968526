//! A check of each number type's operations, and of each math function.

use cl_collections::prelude::*;
use half::f16;

use super::{Check, Finding, difference, noise};

const LEN: usize = 4099;

/// Names the operation whose result is the first to differ, and its operands.
fn first_difference<T: Num, const N: usize>(
    names: [&str; N],
    inputs: &[(T, T)],
    [found, expected]: [Vec<[T; N]>; 2],
    agrees: impl Fn(usize, T, T) -> bool,
) -> Option<String> {
    let (found, expected) = (found.as_flattened(), expected.as_flattened());
    let wrong =
        (0..found.len().min(expected.len())).find(|&at| !agrees(at % N, found[at], expected[at]));
    let describe = |at: usize| {
        format!(
            "`{}` of {:?} is {:?}, not {:?}",
            names[at % N],
            inputs[at / N],
            found[at],
            expected[at]
        )
    };
    wrong.map(describe).or_else(|| difference(found, expected, |_, _, _| true))
}

/// A function that gives all these results, and their names.
macro_rules! operations {
    ($function:ident, $names:ident, $bound:ident, |$a:ident, $b:ident| $($result:expr),* $(,)?) => {
        const $names: [&str; [$(stringify!($result)),*].len()] = [$(stringify!($result)),*];

        #[cl_fn]
        fn $function<T: $bound>(($a, $b): (T, T)) -> [T; $names.len()] {
            [$($result),*]
        }
    };
}

macro_rules! integers {
    ($ty:ident) => {
        integers!($ty, |a, b| a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(), a.min(b),
            a.saturating_add(b), !a ^ b, a >> 3, a.wrapping_shl(b as u32), a.rotate_left(5), a.wrapping_div(b | 1), a % 7,
            a.count_ones() as $ty, a.leading_zeros() as $ty, a as f32 as $ty, (a < b) as $ty)
    };
    ($ty:ident, |$a:ident, $b:ident| $($result:expr),*) => {
        (stringify!($ty), || {
            // Often small, or next to an end of the type.
            let number = |bits: u64| match bits % 3 {
                0 => bits as $ty,
                1 => (bits as i64 >> 61) as $ty,
                _ => $ty::MAX.wrapping_add((bits as i64 >> 62) as $ty),
            };
            let inputs = Vec::from_iter(noise(LEN).map(|bits| (number(bits), number(bits.rotate_left(29)))));
            let found = CLVec::from(&inputs).map(cl!(|($a, $b)| [$($result),*])).to_vec()?;
            let expected = inputs.iter().map(|&($a, $b)| [$($result),*]).collect();
            Ok(first_difference([$(stringify!($result)),*], &inputs, [found, expected], |_, a, b| a == b))
        })
    };
}

operations!(
    of_floats,
    OF_FLOATS,
    Float,
    |a, b| a + b,
    a - b,
    a * b,
    a / b,
    a * b + a,
    a.abs().sqrt(),
    -a,
    a.floor(),
    a.round(),
    a.copysign(b),
    a.cast::<i32>().cast(),
    a.cast::<u8>().cast(),
    if a <= b { a } else { b },
    a * T::zero(),
    a + T::zero(),
);

/// Of sizes whose results are no denormals, which a device may flush.
fn float_pairs<T: Float>() -> Vec<(T, T)> {
    let edges = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let number = |bits: u64| match edges.get(bits as usize % 128) {
        Some(&edge) => edge.cast::<T>(),
        None => {
            (f64::from((bits >> 32) as i32) / f64::from(1 << (25 + (bits >> 8) % 6)) / 8.0).cast()
        }
    };
    noise(LEN).map(|bits| (number(bits), number(bits.rotate_left(29)))).collect()
}

fn floats<T: Float>() -> Finding {
    let inputs = float_pairs::<T>();
    let found = CLVec::from(&inputs).map(cl!(|pair| of_floats(pair))).to_vec()?;
    let expected = inputs.iter().map(|&pair| of_floats(pair)).collect();
    let bits = |it: T| (!it.is_nan()).then(|| it.cast::<f64>().to_bits());
    Ok(first_difference(OF_FLOATS, &inputs, [found, expected], |_, a, b| bits(a) == bits(b)))
}

/// With each one's bound, in units in the last place.
macro_rules! math {
    (|$a:ident, $b:ident| $($bound:literal $result:expr),*) => {
        operations!(of_math, OF_MATH, Float, |$a, $b| $($result),*);
        const BOUNDS: [u32; OF_MATH.len()] = [$($bound),*];
    };
}

math!(
    |a, b| 2 a.cbrt(), 2 a.ln_1p(), 3 a.exp(), 3 a.exp2(), 3 a.exp_m1(), 3 a.ln(), 3 a.log2(), 3 a.log10(),
    4 a.sin(), 4 a.cos(), 4 a.asin(), 4 a.acos(), 4 a.sinh(), 4 a.cosh(), 4 a.asinh(), 4 a.acosh(), 4 a.hypot(b),
    5 a.tan(), 5 a.atan(), 5 a.tanh(), 5 a.atanh(), 6 a.atan2(b), 16 a.powf(b), 16 a.erf(), 16 a.erfc()
);

fn math<T: Float>() -> Finding {
    let inputs = float_pairs::<T>();
    let found = CLVec::from(&inputs).map(cl!(|pair| of_math(pair))).to_vec()?;
    let exact = |&(a, b): &(T, T)| {
        let (a, mut results) = (a.cast::<f64>(), of_math((a.cast::<f64>(), b.cast())));
        // std's formulas for these lose digits.
        for (name, value) in [
            ("asinh", libm::asinh(a)),
            ("acosh", libm::acosh(a.max(1.0))),
            ("atanh", libm::atanh(a)),
        ] {
            let named =
                OF_MATH.iter().zip(&mut results).filter(|it| it.0.contains(name) && !it.1.is_nan());
            named.for_each(|it| *it.1 = value);
        }
        results.map(|it| it.cast::<T>())
    };
    // The expected value is rounded too.
    let is_near = |at: usize, a: T, b: T| {
        let unit = b.abs().cast::<f64>().log2().floor().exp2() * T::epsilon().cast::<f64>();
        let error = (a.cast::<f64>() - b.cast::<f64>()).abs();
        a == b
            || (a.is_nan() && b.is_nan())
            || error < T::min_positive_value().cast()
            || (b.is_finite() && error <= f64::from(BOUNDS[at] + 1) * unit)
    };
    Ok(first_difference(OF_MATH, &inputs, [found, inputs.iter().map(exact).collect()], is_near))
}

#[allow(clippy::unnecessary_cast, reason = "it is one for some of the types")]
pub const CHECKS: &[Check] = &[
    integers!(u8),
    integers!(i8),
    integers!(u16),
    integers!(i16),
    integers!(u32),
    integers!(i32),
    integers!(u64),
    integers!(i64),
    ("f16", floats::<f16>),
    ("f32", floats::<f32>),
    ("f64", floats::<f64>),
    ("f32 math functions", math::<f32>),
    ("f64 math functions", math::<f64>),
];
