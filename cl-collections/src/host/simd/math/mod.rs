//! Math functions over lanes. None uses a fused multiply-add, so every instruction set agrees.
//! The series are Taylor's.

mod exponential;
mod power;
mod real;
mod sine;

use fearless_simd::prelude::*;

use self::exponential::{exp, ln, tanh};
use self::real::{Real, Reals};
use super::loops::{One, Routine, serial, vectors};
use crate::ir::{Math, Ty};

pub fn routine<S: Simd>(simd: S, function: Math, ty: Ty) -> Routine {
    match (function, ty) {
        (Math::Sin, Ty::F32) => vectors!(simd, S::f32s, |x| sine::single::<S, false>(x)),
        (Math::Cos, Ty::F32) => vectors!(simd, S::f32s, |x| sine::single::<S, true>(x)),
        (Math::Pow, Ty::F32) => vectors!(simd, S::f32s, |x, y| power::single::<S>(x, y)),
        (Math::Exp, Ty::F32) => vectors!(simd, S::f32s, |x| exp::<S, _, 6>(x)),
        (Math::Ln, Ty::F32) => vectors!(simd, S::f32s, |x| ln::<S, _, 4>(x)),
        (Math::Tanh, Ty::F32) => vectors!(simd, S::f32s, |x| tanh::<S, _, 6>(x)),
        (Math::Sin, _) => vectors!(simd, S::f64s, |x| sine::double::<S, false>(x)),
        (Math::Cos, _) => vectors!(simd, S::f64s, |x| sine::double::<S, true>(x)),
        (Math::Pow, _) => vectors!(simd, S::f64s, |x, y| power::double::<S>(x, y)),
        (Math::Exp, _) => vectors!(simd, S::f64s, |x| exp::<S, _, 12>(x)),
        (Math::Ln, _) => vectors!(simd, S::f64s, |x| ln::<S, _, 10>(x)),
        (Math::Tanh, _) => vectors!(simd, S::f64s, |x| tanh::<S, _, 12>(x)),
        _ => one_by_one(function, ty),
    }
}

fn one_by_one(function: Math, ty: Ty) -> Routine {
    let exact = function.host_function();
    match ty {
        Ty::F32 => serial(move |a: f32, b| exact(a.into(), b.into()) as f32),
        _ => serial(exact),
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
