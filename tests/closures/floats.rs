//! The operators and methods of floats that are bit-equal to Rust's.

use cl_collections::prelude::*;
use half::f16;

use crate::common::{assert_same, pretending};
use crate::compare::{float_edges, pairs, triples};

fn operands<T: Float>(from_bits: fn(u64) -> T) -> Vec<(T, T, T, i32)> {
    let edges = float_edges::<T>();
    let mut random = fastrand::Rng::with_seed(2);
    let mut inputs = triples(&edges, &edges[1..]);
    inputs.extend((0..600).map(|round| {
        let any = [(); 3].map(|()| match round % 2 {
            0 => from_bits(random.u64(..)),
            _ => (random.f64() * 20.0 - 10.0).cast(),
        });
        // What a signalling NaN does to `min` and `max` is not specified.
        let [a, b, c] = any.map(|x| if x.is_nan() { T::nan() } else { x });
        (a, b, c)
    }));
    let exponents = [0, 1, -1, 2, 3, -7, 10, 31, 200, i32::MAX, i32::MIN].into_iter().cycle();
    inputs.into_iter().zip(exponents).map(|((a, b, c), n)| (a, b, c, n)).collect()
}

macro_rules! exact {
    ($($ty:ident)*) => {$(
        #[test]
        fn $ty() {
            // Adding 0.0 hides which zero `min` and `max` choose, which Rust leaves open.
            sweep!(operands(|bits| $ty::from_bits(bits as _)), |(a, b, c, n)| [
                a + b, a - b, a * b, a / b, a % b, -a, a * b + c, a * b - c, a / 3.0, a + 0.0,
                a * 0.0, 0.0 - a, { let mut x = a; x += b; x *= c; x -= a; x /= b; x %= c; x },
                a.mul_add(b, c), a.sqrt(), a.recip(), a.abs(), a.signum(), a.copysign(b),
                a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract(),
                a.min(b) + 0.0, $ty::max(a, b) + 0.0, a.clamp(-1.0, 2.5), a.clamp(0.0, 0.0),
                if b <= c { a.clamp(b, c) } else { a }, a.div_euclid(b), a.rem_euclid(b),
                a.midpoint(b), a.powi(n), a.powi(2), a.powi(5), a.powi(-3), a.powi(0),
                a.to_degrees(), a.to_radians(), a.next_up(), a.next_down(),
                $ty::from_bits(a.to_bits() ^ 1 << 20), $ty::from_be_bytes(a.to_le_bytes()),
                $ty::MIN, $ty::MAX, $ty::EPSILON, $ty::MIN_POSITIVE, $ty::NEG_INFINITY, $ty::NAN,
                std::$ty::consts::PI, -0.0, 1e-45, $ty::from(n as i16),
            ] [
                a == b, a != b, a < b, a <= b, a > b, a >= b, a.is_nan(), a.is_infinite(),
                a.is_finite(), a.is_normal(), a.is_subnormal(), a.is_sign_positive(),
                a.is_sign_negative(), (a, b) <= (a, c), [a, b] == [a, c], (b..c).contains(&a),
            ] [
                a.partial_cmp(&b), Some(a.total_cmp(&b)),
            ] [
                a.to_bits(),
            ]);
        }
    )*};
}
exact!(f32 f64);

#[test]
fn f16() {
    use num_traits::Float as _;
    sweep!(operands(|bits| f16::from_bits(bits as u16)), |(a, b, c, n)| [
        a + b, a - b, a * b, a / b, a % b, -a, a * b + c, { let mut x = a; x += b; x /= c; x },
        a.mul_add(b, c), a.sqrt(), a.recip(), a.abs(), a.signum(), a.copysign(b), a.floor(),
        a.ceil(), a.trunc(), a.round(), a.fract(), a.powi(n), a.min(b) + f16::ZERO,
        a.max(b) + f16::ZERO, a.clamp(f16::NEG_ONE, f16::PI), f16::from_bits(a.to_bits() ^ 1),
        f16::from_f32(a.to_f32() * 1.001), f16::from_f64(a.to_f64() * 0.5), f16::MAX,
    ] [
        a == b, a != b, a < b, a <= b, a > b, a >= b, a.is_nan(), a.is_infinite(), a.is_finite(),
        a.is_normal(), a.is_sign_positive(), a.is_sign_negative(),
    ] [
        a.partial_cmp(&b), Some(a.total_cmp(&b)),
    ] [
        f32::from(a), a.to_f32(),
    ]);
}

#[test]
fn every_f16_converts_and_rounds_without_the_extension() {
    let halves: Vec<_> = (0..=u16::MAX).map(f16::from_bits).collect();
    // Halfway to the next `f16` is a tie, for all but the denormals.
    let tie = |x: f16| f16::from_f32(f32::from_bits(x.to_f32().to_bits() | 0x1000));
    let expected: Vec<_> = halves.iter().map(|&x| (x.to_f32(), tie(x), x * x)).collect();
    let check = || {
        let converted = CLVec::from(&halves).map(cl!(|x| {
            (x.to_f32(), f16::from_f32(f32::from_bits(x.to_f32().to_bits() | 0x1000)), x * x)
        }));
        assert_same(&converted.to_vec().unwrap(), &expected);
    };
    Device::host().install(check);
    pretending(|device| device.extensions.retain(|name| name != "cl_khr_fp16"), |_| check());
}

#[test]
fn division_and_roots_are_exact_where_the_driver_rounds_loosely() {
    let mut inputs = pairs(&float_edges::<f32>());
    let mut random = fastrand::Rng::with_seed(3);
    inputs.extend((0..2000).map(|_| (random.f32() * 1e6, random.f32())));
    let expected: Vec<_> = inputs.iter().map(|&(a, b)| (a / b, a.sqrt())).collect();
    pretending(
        |device| device.rounds_division_correctly = false,
        |_| {
            let actual = CLVec::from(&inputs).map(|(a, b)| (a / b, a.sqrt()));
            assert_same(&actual.to_vec().unwrap(), &expected);
        },
    );
}

#[test]
fn classify_tells_each_category() {
    like_rust!([0.0, -0.0, 1e-40, -1.5, f32::INFINITY, f32::NAN], |x: f32| {
        (x.classify(), x.classify() == std::num::FpCategory::Zero)
    });
}
