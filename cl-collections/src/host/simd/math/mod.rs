//! Math functions over lanes. None uses a fused multiply-add, so every instruction set agrees.
//! The series are Taylor's, but for `erf`.

mod arcs;
mod derived;
mod error;
mod exponential;
mod power;
mod real;
mod sine;

use fearless_simd::prelude::*;

use self::exponential::{exp, ln, tanh};
use self::real::{Real, Reals};
use super::loops::{One, Routine, vectors};
use crate::ir::{Math, Ty};

/// The routines of one type. The numbers are the terms of the series of `exp`, `ln` and `atan`.
macro_rules! routines {
    ($simd:ident, $function:ident, $vector:ty, $form:ident, $log:ident, $exp:literal, $ln:literal, $atan:literal) => {{
        // std has another try at each NaN that did not come from one.
        macro_rules! mended {
            (|$x:ident, $y:ident| $value:expr) => {
                vectors!($simd, $vector, |$x, $y| {
                    let value = $value;
                    patched(value, value.is_nan() & !$x.is_nan(), $function, $x, $y)
                })
            };
        }
        use self::arcs::{atan2, other_side};
        match $function {
            Math::Sin => vectors!($simd, $vector, |x| sine::$form::<S, false>(x)),
            Math::Cos => vectors!($simd, $vector, |x| sine::$form::<S, true>(x)),
            Math::Tan => {
                vectors!($simd, $vector, |x| sine::$form::<S, false>(x) / sine::$form::<S, true>(x))
            }
            Math::Pow => vectors!($simd, $vector, |x, y| power::$form::<S>(x, y)),
            Math::Exp => vectors!($simd, $vector, |x| exp::<S, _, $exp>(x)),
            Math::Exp2 => vectors!($simd, $vector, |x| derived::exp2::<S, _, $exp>(x)),
            Math::Ln => vectors!($simd, $vector, |x| ln::<S, _, $ln>(x)),
            Math::Tanh => vectors!($simd, $vector, |x| tanh::<S, _, $exp>(x)),
            Math::Cbrt => vectors!($simd, $vector, |x| derived::cbrt::<
                S,
                _,
                { $exp * 2 / 3 },
                { $ln * 2 / 3 },
            >(x)),
            Math::Asin => vectors!($simd, $vector, |x| atan2::<S, _, $atan>(x, other_side(x))),
            Math::Acos => vectors!($simd, $vector, |x| atan2::<S, _, $atan>(other_side(x), x)),
            Math::Atan => vectors!($simd, $vector, |x| atan2::<S, _, $atan>(x, x.like(1.0))),
            Math::Atan2 => mended!(|y, x| atan2::<S, _, $atan>(y, x)),
            Math::ExpM1 => mended!(|x, same| derived::exp_m1::<S, _, $exp>(x)),
            Math::Sinh => mended!(|x, same| derived::sinh::<S, _, $exp>(x)),
            Math::Cosh => mended!(|x, same| derived::cosh::<S, _, $exp>(x)),
            Math::Ln1p => mended!(|x, same| derived::ln_1p::<S, _, $ln>(x)),
            Math::Asinh => mended!(|x, same| derived::asinh::<S, _, $ln>(x)),
            Math::Acosh => mended!(|x, same| derived::acosh::<S, _, $ln>(x)),
            Math::Atanh => mended!(|x, same| derived::atanh::<S, _, $ln>(x)),
            Math::Log2 | Math::Log10 => {
                let base = if $function == Math::Log2 { power::TWO } else { power::TEN };
                mended!(|x, same| power::$log::<S>(x, base))
            }
            // An infinite side outweighs NaN.
            Math::Hypot => vectors!($simd, $vector, |x, y| {
                let value = arcs::hypot(x, y);
                patched(value, value.is_nan(), Math::Hypot, x, y)
            }),
            Math::Erf => vectors!($simd, $vector, |x| error::erf::<S, _, $exp>(x)),
            Math::Erfc => vectors!($simd, $vector, |x| error::erfc::<S, _, $exp>(x)),
        }
    }};
}

pub fn routine<S: Simd>(simd: S, function: Math, ty: Ty) -> Routine {
    match ty {
        Ty::F32 => routines!(simd, function, S::f32s, single, log_of_single, 6, 4, 8),
        _ => routines!(simd, function, S::f64s, double, log_of_double, 12, 10, 19),
    }
}

/// `results`, but with std's in the lanes that the vector form cannot do.
#[inline(always)]
fn patched<S: Simd, V: Reals<S>>(results: V, is_hard: V::Mask, function: Math, x: V, y: V) -> V {
    #[cold]
    #[inline(never)]
    fn redo<T: Real>(results: &mut [T], is_hard: u64, function: Math, x: &[T], y: &[T]) {
        for lane in (0..results.len()).filter(|lane| is_hard >> lane & 1 != 0) {
            results[lane] = T::of(function.host_function()(x[lane].into(), y[lane].into()));
        }
    }
    if is_hard.all_false() {
        return results;
    }
    let [mut results, x, y] = [results, x, y];
    redo(results.as_mut_slice(), is_hard.to_bitmask(), function, x.as_slice(), y.as_slice());
    results
}
