//! Reduces, scans and sorts along an axis, in each of their forms.

use cl_collections::prelude::*;
use half::f16;
use ndarray::{ArrayD, Axis};

use crate::cases::compose;
use crate::common::*;
use crate::model::*;

/// `[outer, len, inner]`: short, middling and split rows; narrow, wide and split columns.
fn shapes() -> impl Iterator<Item = [usize; 3]> {
    let rows = [
        2, 3, 4, 5, 16, 17, 20, 64, 255, 256, 1023, 1024, 1028, 4096, 4100, 16_384, 16_385, 16_388,
        70_000,
    ];
    let columns = [
        [2, 9000],
        [3, 8192],
        [33, 255],
        [129, 256],
        [127, 257],
        [300, 2052],
        [40_000, 2],
        [20_001, 3],
        [9000, 4],
        [2000, 12],
        [700, 33],
    ];
    let rows = rows.into_iter().map(|len| [20_000 / len + 2, len, 1]);
    rows.chain(columns.map(|[len, inner]| [1 + len % 2, len, inner]))
        .chain([[3000, 3, 2], [1, 2, 1]])
}

#[test]
fn operands_keep_their_order() {
    everywhere(|| {
        for (ours, plain) in shapes().map(random) {
            assert_matches(
                &ours.reduce_axis(1, cl!(|a, b| compose(a, b))),
                &reduced(&plain, 1, compose),
            );
        }
    });
}

#[test]
fn sums_of_every_shape() {
    everywhere(|| {
        for (ours, plain) in shapes().map(random) {
            assert_matches(&ours.sum_axis(1), &reduced(&plain, 1, u32::wrapping_add));
        }
    });
}

#[test]
fn scans_of_every_shape() {
    everywhere(|| {
        for (ours, plain) in shapes().step_by(2).chain([[2, 40, 1030], [40, 150, 5]]).map(random) {
            assert_matches(
                &ours.scan_axis(1, cl!(|a, b| compose(a, b))),
                &scanned(&plain, 1, compose),
            );
        }
    });
}

#[test]
fn a_summed_area_table() {
    everywhere(|| {
        for shape in [[3, 5], [70, 1100], [513, 33]] {
            let plain = random(shape).1.mapv(|x| (x % 16) as f32);
            let table =
                upload::<_, 2>(&plain).scan_axis(0, |a, b| a + b).scan_axis(1, |a, b| a + b);
            assert_matches(&table, &scanned(&scanned(&plain, 0, |a, b| a + b), 1, |a, b| a + b));
        }
    });
}

#[test]
fn long_float_sums_stay_accurate() {
    everywhere(|| {
        for (shape, axis) in [([2, 1 << 20], 1), ([1 << 19, 4], 0)] {
            let expected = ArrayD::from_elem(&[shape[1 - axis]][..], f64::from(0.1f32));
            assert_near(&CLArray::from_elem(shape, 0.1f32).mean_axis(axis), &expected, 2e-7);
        }
    });
}

fn softmax(x: &CLArray<f32, 2>, settle: fn(CLArray<f32, 1>) -> CLArray<f32, 1>) -> CLArray<f32, 2> {
    let e = (x - &settle(x.max_axis(1)).insert_axis(1)).map(|v| v.exp());
    &e / &settle(e.sum_axis(1)).insert_axis(1)
}

#[test]
fn a_softmax_has_the_same_bits_fused_or_not() {
    everywhere(|| {
        for shape in [[3, 5], [70, 300], [5, 4096], [2, 8200], [2, 20_000]] {
            let (ours, plain) = floats(shape);
            let e = plain.mapv(|x| f64::from(x).exp());
            let fused = softmax(&ours, |it| it);
            assert_near(
                &fused,
                &(&e / &e.sum_axis(Axis(1)).insert_axis(Axis(1))),
                2e-6 / shape[1] as f64,
            );
            assert_eq!(bits(&fused), bits(&softmax(&ours, |it| it.eval().unwrap())));
        }
    });
}

#[test]
fn several_reduces_of_a_row_make_one_result() {
    everywhere(|| {
        let (ours, plain) = floats([50, 400]);
        let mean = ours.mean_axis(1);
        let spread = (&ours - &mean.insert_axis(1)).map(|d| d * d).mean_axis(1).map(|v| v.sqrt());
        let plain = plain.mapv(f64::from);
        assert_near(
            &(&spread + &mean),
            &(plain.std_axis(Axis(1), 0.0) + plain.mean_axis(Axis(1)).unwrap()),
            1e-6,
        );
    });
}

#[test]
fn the_first_extreme_wins_and_a_nan_loses() {
    everywhere(|| {
        let nan = f32::NAN;
        let rows = CLVec::from([nan, 2.0, 2.0, 0.0, -0.0, 0.0, nan, nan, nan, -0.0, 0.0, -1.0])
            .reshape([4, 3]);
        assert_eq!(rows.argmin_axis(1).to_vec().unwrap(), [1, 0, 0, 2]);
        assert_eq!(rows.argmax_axis(1).to_vec().unwrap(), [1, 0, 0, 0]);
        for (shape, axis) in [([3, 20_000], 1), ([300, 260], 0)] {
            let plain = random(shape).1.mapv(|x| (x % 200) as i32 - 100);
            let first = plain.map_axis(Axis(axis), |line| {
                line.iter().enumerate().min_by_key(|it| it.1).unwrap().0
            });
            assert_matches(&upload::<_, 2>(&plain).argmin_axis(axis), &first);
        }
    });
}

#[test]
fn totals_of_other_types() {
    everywhere(|| {
        let halves = CLArray::from_elem([2, 4096], f16::ONE);
        assert_eq!(halves.sum_axis(1).to_vec().unwrap(), [f16::from_f32(4096.0); 2]);
        let pairs = CLVec::from([(-7i32, 1.0f32), (2, 2.0)]).reshape([2, 1]);
        assert_eq!(pairs.mean_axis(0).to_vec().unwrap(), [(-2, 1.5)]);

        let plain = random([40, 500]).1.mapv(|x| [x; 20]);
        let last = upload::<_, 2>(&plain).reduce_axis(1, |_, last| last);
        assert_matches(&last, &plain.index_axis(Axis(1), 499).to_owned());
    });
}

#[test]
fn each_line_is_sorted() {
    everywhere(|| {
        let (ours, plain) = random([3, 50, 20]);
        for axis in [1, 2] {
            assert_matches(
                &ours.sorted_axis(axis),
                &by_lines(&plain, axis, |mut line| (line.sort(), line).1),
            );
        }
    });
}

#[test]
fn chunks_and_segments_of_every_length() {
    everywhere(|| {
        let values = crate::cases::noise(300_000);
        let (ours, fold) =
            (CLVec::from(&values), |part: &[u32]| part.iter().copied().fold(9, compose));
        for len in [7, 1000, 40_000, usize::MAX] {
            let expected =
                values.chunks(len).map(|chunk| chunk.iter().copied().reduce(compose).unwrap());
            crate::cases::assert_holds(
                &ours.reduce_chunks(len, cl!(|a, b| compose(a, b))),
                expected,
            );
        }
        let short =
            (5000..20_000).step_by(3).chain([20_000; 9000]).chain((20_001..60_000).step_by(2047));
        let offsets = Vec::from_iter(short.chain([299_000u32, 299_000]));
        let expected =
            offsets.windows(2).map(|ends| fold(&values[ends[0] as usize..ends[1] as usize]));
        crate::cases::assert_holds(
            &ours.reduce_segments(&CLVec::from(&offsets), 9, cl!(|a, b| compose(a, b))),
            expected,
        );
    });
}

#[test]
fn a_mean_of_narrow_integers_does_not_overflow() {
    everywhere(|| {
        assert_eq!(
            CLArray::from_elem([300, 2], (200u8, -100i8)).mean_axis(0).to_vec(),
            Ok(vec![(200, -100); 2])
        );
    });
}

#[test]
fn a_scan_of_a_few_long_columns_stays_accurate() {
    everywhere(|| {
        let sums = CLArray::from_elem([1 << 19, 2], 0.1f32).scan_axis(0, |a, b| a + b);
        let last = sums.get([(1 << 19) - 1, 1]).unwrap().unwrap();
        assert!((last - 52428.8).abs() < 0.5, "{last}");
    });
}
