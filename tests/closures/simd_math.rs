//! The host's own math functions, densely, at each SIMD level.

use cl_collections::prelude::*;

use crate::common::{hosts, on, ulps};
use crate::math::wide_ulps;

/// Each with its bound, which is no looser than OpenCL's. For `f64` that includes the reference's
/// own rounding.
macro_rules! functions {
    ($($bound:literal $name:ident($($y:ident)?)),*; $x:ident, $second:ident) => {
        const NAMES: &[&str] = &[$(stringify!($name)),*];
        const BOUNDS: &[u64] = &[$($bound),*];

        #[cl_fn]
        fn all<T: Float>(($x, $second): (T, T)) -> [T; NAMES.len()] {
            [$($x.$name($($y)?)),*]
        }
    };
}
functions!(2 sin(), 2 cos(), 1 exp(), 2 ln(), 3 tanh(), 1 powf(y), 5 tan(), 2 exp2(), 3 exp_m1(),
    2 ln_1p(), 1 log2(), 2 log10(), 4 sinh(), 3 cosh(), 4 asin(), 4 acos(), 3 atan(), 3 atan2(y),
    2 hypot(y), 2 cbrt(), 4 erf(), 8 erfc(); x, y);

fn check<T: Float>(inputs: &[(T, T)], distance: impl Fn(T, f64) -> u64) {
    let bits = |x: T| if x.is_nan() { u64::MAX } else { x.cast::<f64>().to_bits() };
    let mut levels = hosts().into_iter().map(|host| {
        host.install(|| CLVec::from(inputs).map(cl!(|pair| all(pair))).to_vec().unwrap())
    });
    let results = levels.next().unwrap();
    for (&(x, y), row) in inputs.iter().zip(&results) {
        for (n, exact) in all::<f64>((x.cast(), y.cast())).into_iter().enumerate() {
            let keeps_sign = exact != 0.0 || row[n].is_sign_negative() == exact.is_sign_negative();
            assert!(
                distance(row[n], exact) <= BOUNDS[n] && keeps_sign,
                "{} of {x:?}, {y:?} gave {:?}, not {exact:?}",
                NAMES[n],
                row[n]
            );
        }
    }
    for other in levels {
        for ((a, b), input) in results.iter().zip(other).zip(inputs) {
            assert_eq!(a.map(bits), b.map(bits), "the levels differ at {input:?}");
        }
    }
}

/// Every exponent, the neighbours of the sine's zeros and of 1, and powers that near the limits.
fn inputs<T: Float>(count: usize, from_bits: fn(u64) -> T) -> Vec<(T, T)> {
    let mut random = fastrand::Rng::with_seed(6);
    let widest = T::max_value().ln().cast::<f64>() * 1.1;
    let mut draw = |kind: usize| {
        let unit = random.f64() * 2.0 - 1.0;
        let x: T = match kind % 5 {
            0 => Some(from_bits(random.u64(..))).filter(|x| !x.is_nan()).unwrap_or(T::nan()),
            1 => (unit * widest).cast(),
            2 => (unit * 4.0).cast(),
            3 => (1.0 + unit * 0.5f64.powi(random.i32(0..40))).cast(),
            _ => {
                (f64::from(random.u32(..) >> random.u32(..32)) * std::f64::consts::FRAC_PI_2).cast()
            }
        };
        let y = (random.f64() * 2.0 - 1.0) * widest / x.cast::<f64>().abs().ln();
        (x, if random.bool() { y.round() } else { y }.cast())
    };
    let mut inputs: Vec<_> = (0..count).map(&mut draw).collect();
    inputs.extend(crate::compare::pairs(&crate::compare::float_edges()));
    inputs
}

#[test]
fn f32_functions_are_accurate_and_the_same_at_each_level() {
    check(&inputs(500_000, |bits| f32::from_bits(bits as u32)), |a, exact| ulps(a, exact).into());
}

#[test]
fn f64_functions_are_accurate_and_the_same_at_each_level() {
    check(&inputs(500_000, f64::from_bits), wide_ulps);
}

#[test]
#[ignore = "it takes minutes, even in a release build"]
fn every_f32_is_accurate() {
    for high in 0..1u32 << 10 {
        let floats = (0..1 << 22).map(|low| f32::from_bits(high << 22 | low));
        let inputs = Vec::from_iter(floats.filter(|x| !x.is_nan()).map(|x| (x, 2.2)));
        check(&inputs, |a, exact| ulps(a, exact).into());
    }
}

#[test]
fn results_that_people_know_are_exact() {
    fn check<T: Float>() {
        let whole = |n: u32| n.cast::<T>();
        let powers = Vec::from_iter((2..=10).flat_map(|x| (0..=7).map(move |y| (x, y))));
        let results = CLVec::from(&powers).map(|(x, y)| x.cast::<T>().powf(y.cast::<T>()));
        let expected = Vec::from_iter(powers.iter().map(|&(x, y)| whole(u32::pow(x, y))));
        assert_eq!(results.to_vec().unwrap(), expected);

        let numbers = CLVec::from([1, 10, 1000, 1_000_000, 8, 27, 1024].map(whole));
        let inverses = numbers.map(cl!(|x| [x.log10(), x.cbrt(), x.log2()])).to_vec().unwrap();
        assert_eq!([0, 1, 2, 3].map(|at| inverses[at][0]), [0, 1, 3, 6].map(whole));
        assert_eq!([0, 2, 3, 4, 5].map(|at| inverses[at][1]), [1, 10, 100, 2, 3].map(whole));
        assert_eq!([0, 4, 6].map(|at| inverses[at][2]), [0, 3, 10].map(whole));

        let at =
            |x| CLVec::from([(whole(x), whole(1))]).map(cl!(|pair| all(pair))).to_vec().unwrap()[0];
        assert_eq!(
            (&at(0)[..3], at(1)[3], at(100)[4]),
            (&[0, 1, 1].map(whole)[..], whole(0), whole(1))
        );
    }
    for host in hosts() {
        on(&host, || (check::<f32>(), check::<f64>()).0);
    }
}
