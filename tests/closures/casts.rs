//! `as` between every pair of types.
#![allow(clippy::unnecessary_cast, reason = "each type is also cast to itself")]

use cl_collections::prelude::*;
use half::f16;

use crate::compare::{float_edges, integer_edges};

macro_rules! to_every_type {
    ($inputs:expr, $input:pat_param, $($x:ident)*) => {
        sweep!($inputs, |$input|
            [$(($x as u8, $x as i8)),*] [$(($x as u16, $x as i16)),*]
            [$(($x as u32, $x as i32)),*] [$(($x as u64, $x as i64)),*]
            [$(($x as usize, $x as isize)),*] [$(($x as f32, $x as f64)),*]
            [$($x.cast::<f16>()),*]
        )
    };
}

#[test]
fn integers_wrap_extend_and_round() {
    // The last two round differently if they pass through an `f64` on the way to an `f32`.
    let wide = [integer_edges::<i64>(), vec![(1 << 60) + (1 << 36) + 1, i64::MIN + (1 << 39) + 1]];
    let narrowed = |n: i64| {
        let signed = (n as i8, n as i16, n as i32, n, n as isize);
        (signed, (n as u8, n as u16, n as u32, n as u64, n as usize))
    };
    let inputs: Vec<_> = wide.concat().into_iter().map(narrowed).collect();
    to_every_type!(inputs, ((a, b, c, d, e), (f, g, h, i, j)), a b c d e f g h i j);
}

#[test]
fn floats_saturate_and_nan_gives_zero() {
    let limits = [7, 8, 15, 16, 31, 32, 63, 64].map(|bits| 2f64.powi(bits));
    let around = limits.into_iter().flat_map(|x| {
        let single = x as f32;
        let neighbours = [single.next_down().into(), single.next_up().into()];
        [x - 1.0, x - 0.5, x.next_down(), x, x.next_up(), x + 1.0].into_iter().chain(neighbours)
    });
    let singles = float_edges::<f32>().into_iter().map(f64::from);
    let all = around.flat_map(|x| [x, -x]).chain(singles).chain(float_edges::<f64>());
    let inputs: Vec<_> = all.map(|x| (x as f32, x)).collect();
    to_every_type!(inputs, (single, double), single double);
}

#[test]
fn halves_bools_and_lossless_conversions() {
    let inputs: Vec<_> = float_edges::<f16>().into_iter().zip(0u8..).collect();
    like_rust!(inputs, |(x, n)| {
        let is_odd = n % 2 == 1;
        let wide: i64 = n.into();
        let from_half = (x.cast::<u8>(), x.cast::<i16>(), x.cast::<i64>(), x.cast::<f64>());
        (from_half, is_odd as u8, is_odd as i64, wide, u32::from(n), f64::from(is_odd))
    });
}

#[test]
fn a_literal_takes_its_type_from_the_cast() {
    like_rust!([1u64], |x| {
        let unsigned = (0xFFFF_FFFF as u64 + x, -1i32 as u64, !0 as u8, 300i32 as u8, b'a' as u32);
        (unsigned, -128 as i8, 16_777_217 as f32, 0.1 as f32 as f64, -9_223_372_036_854_775_808i64)
    });
}
