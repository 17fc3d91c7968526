use cl_collections::prelude::*;
use num_complex::{Complex, Complex32};

use crate::allocates_little;
use crate::common::{assert_same, everywhere};

fn pairs() -> Vec<(Complex32, Complex32)> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = || Complex32::new(4.0 * random.f32() - 2.0, 4.0 * random.f32() - 2.0);
    Vec::from_iter((0..300).map(|_| (draw(), draw())))
}

/// Gives a closure's results under `cl!`, bare, and in plain Rust.
macro_rules! three_ways {
    ($inputs:expr, |$pattern:pat_param| $body:expr) => {{
        let inputs = $inputs;
        let taken = CLVec::from(&inputs);
        let plain = Vec::from_iter(inputs.into_iter().map(|$pattern| $body));
        [
            taken.map(cl!(|$pattern| $body)).to_vec().unwrap(),
            taken.map(|$pattern| $body).to_vec().unwrap(),
            plain,
        ]
    }};
}
pub(crate) use three_ways;

#[test]
fn arithmetic_has_the_same_bits() {
    let shift = Complex32::new(0.25, -1.0);
    everywhere(|| {
        let [marked, bare, plain] = three_ways!(pairs(), |(a, b)| {
            let with_numbers =
                [a + 1.5, a - b.re, a * 2.0, a / b.im, 1.0 + a, 1.0 - a, 2.0 * a, 3.0 / a];
            let powers = [a.powu(0), a.powu(1), a.powu(6), a.powi(5), a.powi(-3), a.inv()];
            (
                [a + b, shift - a, a * b, a / b, -a, a.conj(), a.scale(b.norm_sqr())],
                with_numbers,
                powers,
            )
        });
        assert_same(&marked, &plain);
        assert_same(&bare, &plain);
    });
}

#[test]
fn functions_are_near() {
    let edges = [(0.0, 0.0), (-4.0, 0.0), (-4.0, -0.0), (9.0, 0.0), (0.0, -2.0)]
        .map(|(re, im)| (Complex32::new(re, im), Complex32::ZERO));
    everywhere(|| {
        let [marked, bare, plain] = three_ways!([pairs(), edges.into()].concat(), |(a, b)| {
            let circular = [a.sin(), a.cos(), a.tan(), a.sinh(), a.cosh(), a.tanh()];
            (
                [
                    a.exp(),
                    (a + 5.0).ln(),
                    a.sqrt(),
                    a.cbrt(),
                    a.powf(b.re),
                    a.powc(b),
                    b * a.norm() + a.arg() + a.l1_norm(),
                ],
                circular,
            )
        });
        let flat = |all: &[([Complex32; 7], [Complex32; 6])]| {
            Vec::from_iter(all.iter().flat_map(|it| it.0.into_iter().chain(it.1)))
        };
        for (at, (a, b)) in [marked, bare]
            .iter()
            .flat_map(|ours| flat(ours).into_iter().zip(flat(&plain)).enumerate())
        {
            assert!(
                (a - b).norm() <= 1e-4 * b.norm().max(1.0),
                "function {}: {a}, not {b}",
                at % 13
            );
        }
    });
}

#[test]
fn it_is_built_matched_and_summed() {
    everywhere(|| {
        let whole = CLVec::range(1..=4i32).map(cl!(|n| {
            let mut z = Complex { re: n, im: 0 };
            z += Complex::i() * Complex::new(2, 0);
            let Complex { re, im } = z;
            z.im = re * im;
            if z == Complex::new(1, 2) { Complex::default() } else { z }
        }));
        assert_eq!(whole.sum().unwrap(), Complex::new(9, 18));
        assert_eq!((&whole * &whole + Complex::I).last().unwrap(), Some(Complex::new(-48, 65)));
        assert_eq!(whole.skip(2).reduce(|a, b| a * b).unwrap(), Some(Complex::new(-36, 48)));
        let turn = CLVec::from([0.0f32])
            .map(cl!(|angle| Complex::from_polar(2.0, angle) + Complex::cis(angle)));
        assert_eq!(turn.to_vec().unwrap(), [Complex32::new(3.0, 0.0)]);
    });
    let many = vec![Complex32::ONE; 1 << 17];
    assert!(allocates_little(1 << 20, || CLVec::from(many)));
}

#[test]
fn infinities_on_the_real_axis_stay_there() {
    everywhere(|| {
        let ends = vec![Complex32::new(f32::INFINITY, 0.0), Complex32::new(0.0, 0.0)];
        let [marked, bare, plain] =
            three_ways!(ends, |z| [z.exp(), z.sqrt(), z.cbrt(), (-z).exp()]);
        assert_eq!([&marked, &bare], [&plain; 2]);
    });
}
