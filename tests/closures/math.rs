//! The functions whose error is bounded in ULP, and fast math.

use cl_collections::prelude::*;
use half::f16;

use crate::common::{assert_same, everywhere, ulps};
use crate::compare::{float_edges, pairs};

fn operands<T: Float>(from_bits: fn(u64) -> T) -> Vec<(T, T)> {
    let mut random = fastrand::Rng::with_seed(4);
    let mut inputs = pairs(&float_edges::<T>());
    for scale in [1.0, 4.0, 100.0, 1e5, 1e9, 1e30] {
        let mut any = || ((random.f64() * 2.0 - 1.0) * scale).cast();
        inputs.extend((0..300).map(|_| (any(), any())));
    }
    let mut any = || Some(from_bits(random.u64(..))).filter(|x| !x.is_nan()).unwrap_or(T::nan());
    inputs.extend((0..2000).map(|_| (any(), any())));
    inputs
}

/// How many `f64`s lie between two.
pub fn wide_ulps(actual: f64, expected: f64) -> u64 {
    let ordered = |x: f64| x.abs().to_bits() as i64 * if x < 0.0 { -1 } else { 1 };
    match (actual.is_nan(), expected.is_nan()) {
        (false, false) => ordered(actual).abs_diff(ordered(expected)),
        (true, true) => 0,
        _ => u64::MAX,
    }
}

// std's formulas for these three overflow or lose digits at the ends of their ranges.

fn asinh(x: f64) -> f64 {
    if x.abs() > 1e150 { (x.abs().ln() + 2f64.ln()).copysign(x) } else { x.asinh() }
}

fn acosh(x: f64) -> f64 {
    match x - 1.0 {
        ..0.0 => f64::NAN,
        1e150.. => x.ln() + 2f64.ln(),
        over => (over + (2.0 * over + over * over).sqrt()).ln_1p(),
    }
}

fn atanh(x: f64) -> f64 {
    x.abs().atanh().copysign(x)
}

/// A row has the method, OpenCL's bound for it, and the function that is taken as exact.
macro_rules! within_bounds {
    ($($method:ident($($other:ident)?): $bound:literal, $exact:path;)*) => {
        fn check<T: Float>(inputs: &[(T, T)], distance: impl Fn(T, f64) -> u64) {
            everywhere(|| {
                let results = CLVec::from(inputs).map(cl!(|(x, y)| [$({
                    $(let $other = y;)?
                    x.$method($($other)?)
                }),*]));
                let results = results.to_vec().unwrap();
                let mut columns = 0..;
                let mut misses = Vec::new();
                $(
                    let column = columns.next().unwrap();
                    misses.extend(inputs.iter().zip(&results).find_map(|(&(x, y), row)| {
                        $(let $other = y.cast::<f64>();)?
                        let (actual, exact) = (row[column], $exact(x.cast() $(, $other)?));
                        let name = stringify!($method);
                        (distance(actual, exact) > $bound)
                            .then(|| format!("{name} of {x:?}, {y:?} gave {actual:?}, not {exact:?}"))
                    }));
                )*
                assert!(misses.is_empty(), "{}", misses.join("\n"));
            });
        }
    };
}

within_bounds! {
    sin(): 4, f64::sin;
    cos(): 4, f64::cos;
    tan(): 5, f64::tan;
    asin(): 4, f64::asin;
    acos(): 4, f64::acos;
    atan(): 5, f64::atan;
    atan2(other): 6, f64::atan2;
    sinh(): 4, f64::sinh;
    cosh(): 4, f64::cosh;
    tanh(): 5, f64::tanh;
    asinh(): 4, asinh;
    acosh(): 4, acosh;
    atanh(): 5, atanh;
    exp(): 3, f64::exp;
    exp2(): 3, f64::exp2;
    exp_m1(): 3, f64::exp_m1;
    ln(): 3, f64::ln;
    ln_1p(): 2, f64::ln_1p;
    log2(): 3, f64::log2;
    log10(): 3, f64::log10;
    log(base): 7, f64::log;
    erf(): 16, libm::erf;
    erfc(): 16, libm::erfc;
    cbrt(): 2, f64::cbrt;
    hypot(other): 4, f64::hypot;
    powf(other): 16, f64::powf;
}

#[test]
fn f32_functions_are_within_opencls_bounds() {
    check(&operands(|bits| f32::from_bits(bits as u32)), |actual, exact| {
        ulps(actual, exact).into()
    });
}

#[test]
fn f64_functions_are_within_opencls_bounds() {
    // The reference is itself rounded, and may be one off.
    check(&operands(f64::from_bits), |actual, exact| wide_ulps(actual, exact).saturating_sub(1));
}

#[test]
fn f16_functions_are_within_one_ulp() {
    check(&operands(|bits| f16::from_bits(bits as u16)), |actual, exact| {
        let nearest = f16::from_f64(exact);
        let is_close = actual == nearest || actual.to_bits().abs_diff(nearest.to_bits()) <= 1;
        if is_close || (actual.is_nan() && exact.is_nan()) { 0 } else { u64::MAX }
    });
}

#[test]
fn sin_cos_gives_both_in_order() {
    everywhere(|| {
        let both = CLVec::from([1e30f32]).map(cl!(|x| x.sin_cos())).to_vec().unwrap()[0];
        let (sine, cosine) = f64::from(1e30f32).sin_cos();
        assert!(ulps(both.0, sine) <= 4 && ulps(both.1, cosine) <= 4, "{both:?}");
    });
}

#[test]
fn fast_math_is_close_on_moderate_arguments() {
    let inputs: Vec<_> = (10..=3000).map(|i| i as f32 / 1000.0).collect();
    macro_rules! relaxed {
        ($x:ident) => {
            [
                $x.sin(),
                $x.cos(),
                ($x / 3.0).tan(),
                $x.exp(),
                $x.exp2(),
                $x.ln(),
                $x.log2(),
                $x.log10(),
                $x.sqrt(),
                1.0 / $x,
                $x * $x + $x,
            ]
        };
    }
    everywhere(|| {
        // Intel's CPU runtime divides with the 12 bits of `rcpps`.
        let is_rough = crate::common::capabilities(&Device::current().unwrap())
            .is_some_and(|it| it.reorders_sums);
        let bound = if is_rough { 5e-4 } else { 1e-4 };
        let results = CLVec::from(&inputs).fast_math().map(|x| relaxed!(x)).to_vec().unwrap();
        for (x, actual) in inputs.iter().map(|&x| f64::from(x)).zip(results) {
            for (actual, exact) in actual.into_iter().zip(relaxed!(x)) {
                let error = (f64::from(actual) - exact).abs();
                assert!(error <= bound * exact.abs().max(1.0), "at {x}: {actual}, not {exact}");
            }
        }
    });
}

#[test]
fn fast_math_leaves_earlier_steps_and_f64_exact() {
    let inputs: Vec<_> = (1..2000).map(|i| i as f32 * 0.37).collect();
    let expected: Vec<_> =
        inputs.iter().map(|&x| ((x * x + 0.1) / x, (f64::from(x) / 3.0).sqrt())).collect();
    everywhere(|| {
        let exact = CLVec::from(&inputs).map(|x| (x, (x * x + 0.1) / x));
        let fast = exact.fast_math().map(|(x, y)| (y, (x.cast::<f64>() / 3.0).sqrt()));
        assert_same(&fast.to_vec().unwrap(), &expected);
    });
}

#[test]
fn the_error_function_has_its_tabulated_values() {
    // Abramowitz and Stegun, table 7.1.
    for (x, tabulated) in
        [(0.5f64, 0.520_499_877_8), (1.0, 0.842_700_792_9), (2.0, 0.995_322_265_0)]
    {
        assert!(
            (Float::erf(x) - tabulated).abs() < 1e-10
                && (Float::erfc(x) + tabulated - 1.0).abs() < 1e-10
        );
    }
}
