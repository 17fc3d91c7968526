use std::f64::consts::TAU;

use cl_collections::prelude::*;
use num_complex::{Complex, Complex32, Complex64};

use crate::common::{assert_says, capabilities, devices, no_teams, on, pretending};

trait Transformed: Float {
    fn both_ways(array: &CLArray<Complex<Self>, 3>) -> [CLArray<Complex<Self>, 3>; 2];
}

macro_rules! transformed {
    ($($real:ty)*) => {$(impl Transformed for $real {
        fn both_ways(array: &CLArray<Complex<Self>, 3>) -> [CLArray<Complex<Self>, 3>; 2] {
            [array.fft_axis(1), array.ifft_axis(1)]
        }
    })*};
}
transformed!(f32 f64);

/// Checks both directions against the definition, at every result of a small array and some of a large one.
fn check<T: Transformed>(shape @ [_, len, inner]: [usize; 3]) {
    let (mut random, all) = (fastrand::Rng::with_seed(len as u64), shape.iter().product());
    let values = Vec::from_iter(
        (0..all)
            .map(|_| Complex::<T>::new((random.f64() - 0.5).cast(), (random.f64() - 0.5).cast())),
    );
    let wide = |z: Complex<T>| Complex64::new(z.re.cast(), z.im.cast());
    let turns = Vec::from_iter((0..len).map(|at| Complex64::cis(-TAU * at as f64 / len as f64)));
    let array = CLVec::from(&values).reshape(shape);
    let [forward, back] = T::both_ways(&array).map(|it| it.to_vec().unwrap());
    // The plain sum's own error grows with its length.
    let error =
        12.0 * T::epsilon().cast::<f64>() * (len as f64).sqrt() + 2.0 * f64::EPSILON * len as f64;
    let count = all.min((1 << 19) / len + 8);
    for at in (0..count).map(|it| if count == all { it } else { random.usize(..all) }) {
        let (frequency, start) = (at / inner % len, at / inner / len * len * inner + at % inner);
        let terms =
            || (0..len).map(|n| (wide(values[start + n * inner]), turns[n * frequency % len]));
        let sums: [Complex64; 2] =
            [terms().map(|(x, w)| x * w).sum(), terms().map(|(x, w)| x * w.conj()).sum()];
        for (actual, expected) in
            [wide(forward[at]), wide(back[at]) * len as f64].into_iter().zip(sums)
        {
            assert!(
                (actual - expected).norm() <= error,
                "{shape:?} at {at}: {actual}, not {expected}"
            );
        }
    }
}

/// One pass and several, each butterfly, columns that share a tile, and primes.
const SHAPES: [[usize; 3]; 9] = [
    [3, 2, 1],
    [700, 13, 2],
    [5, 1024, 1],
    [2, 2310, 1],
    [1, 1 << 16, 1],
    [2, 1000, 37],
    [3, 17, 5],
    [1, 40_009, 1],
    [1, 34_816, 3],
];

#[test]
fn it_is_the_plain_transform() {
    for device in devices() {
        on(device, || {
            SHAPES.into_iter().for_each(check::<f32>);
            [[2, 4096, 1], [3, 45, 20], [2, 101, 1]].into_iter().for_each(check::<f64>);
        });
    }
}

#[test]
fn so_it_is_for_random_shapes() {
    for device in devices() {
        let is_gpu = capabilities(device).is_some_and(|it| it.is_gpu());
        let mut random = fastrand::Rng::with_seed(1);
        on(device, || {
            for len in (1..if device.is_host() {
                200
            } else if is_gpu {
                30
            } else {
                1
            })
                .chain([random.usize(200..9000)])
            {
                let shape =
                    [random.usize(1..5), len, [1, 3, random.usize(1..80)][random.usize(..3)]];
                check::<f32>(shape);
                check::<f64>(shape);
            }
            if is_gpu || device.is_host() {
                [[1, 1 << 21, 1], [1, 4096, 300], [1, 3 * 5 * 7 * 9 * 1024, 1]]
                    .into_iter()
                    .for_each(check::<f32>);
            }
        });
    }
}

#[test]
fn and_in_the_form_of_gpus() {
    pretending(no_teams, |_| [[3, 4096, 1], [1, 1200, 19]].into_iter().for_each(check::<f32>));
}

#[test]
fn views_go_in_and_errors_come_out() {
    for device in devices() {
        on(device, || {
            let ramp =
                CLArray::from_shape_fn([4, 2], cl!(|[i, j]| Complex32::new(i as f32, j as f32)));
            // numpy.fft.fft([0, 1, 2, 3])
            let expected = [(6.0, 0.0), (-2.0, 2.0), (-2.0, 0.0), (-2.0, -2.0)]
                .map(|(re, im)| Complex32::new(re, im));
            assert_eq!(ramp.t().fft_axis(1).index_axis(0, 0).to_vec().unwrap(), expected);
            assert_eq!(ramp.slice_axis(0, ..0).ifft_axis(0).to_vec().unwrap(), []);
            assert_says(ramp.fft_axis(2).to_vec(), &["no axis 2"]);
            let faulty =
                CLArray::from_shape_fn([8], cl!(|[i]| Complex32::new((1 / i) as f32, 0.0)));
            assert_says(faulty.fft_axis(0).to_vec(), &["by zero"]);
        });
    }
}
