//! Products of matrices.

use cl_collections::prelude::*;
use half::f16;
use ndarray::{ArrayD, Ix2};

use crate::cases::compose;
use crate::common::*;
use crate::model::*;

/// Of two stacks of matrices.
fn folded<T: Copy, S: Copy>(
    a: &ArrayD<T>,
    b: &ArrayD<T>,
    init: S,
    f: fn(S, T, T) -> S,
) -> ArrayD<S> {
    let ([batches, rows, depth], columns) = (a.shape().try_into().unwrap(), b.shape()[2]);
    let [a, b] = [a, b].map(|side| Vec::from_iter(side.iter().copied()));
    ArrayD::from_shape_fn(&[batches, rows, columns][..], |at| {
        let (row, column) = ((at[0] * rows + at[1]) * depth, at[0] * depth * columns + at[2]);
        (0..depth).fold(init, |sum, k| f(sum, a[row + k], b[column + k * columns]))
    })
}

fn product(a: &ArrayD<f32>, b: &ArrayD<f32>) -> ArrayD<f64> {
    let [a, b] = [a, b].map(|side| side.mapv(f64::from).into_dimensionality::<Ix2>().unwrap());
    a.dot(&b).into_dyn()
}

/// `[batches, rows, depth, columns]`, for each tile, and around the depths of slabs.
const SIZES: [[usize; 4]; 10] = [
    [1, 1, 1, 1],
    [2, 33, 15, 31],
    [1, 32, 16, 32],
    [1, 5, 300, 70],
    [120, 63, 20, 64],
    [120, 127, 12, 124],
    [1, 15_001, 8, 13],
    [1, 13, 7, 15_001],
    [1100, 3, 3, 3],
    [1, 40, 33, 1],
];

#[test]
fn dot_with_folds_in_order() {
    everywhere(|| {
        for [batches, rows, depth, columns] in SIZES {
            let ((a, plain_a), (b, plain_b)) =
                (random([batches, rows, depth]), random([batches, depth, columns]));
            let ours = a.dot_with(&b, 5u32, |sum, a, b| sum * 3 + (a ^ b));
            assert_matches(&ours, &folded(&plain_a, &plain_b, 5, |sum, a, b| sum * 3 + (a ^ b)));
        }
    });
}

#[test]
fn dot_with_has_the_bits_of_a_loop() {
    everywhere(|| {
        let ((points, a), (centres, b)) = (floats([1, 90, 70]), floats([1, 20, 70]));
        let ours = points.dot_with(
            &centres.permuted_axes([0, 2, 1]),
            0.0,
            cl!(|sum, p, c| sum + (p - c) * (p - c)),
        );
        let b = b.permuted_axes(&[0, 2, 1][..]);
        assert_matches(&ours, &folded(&a, &b, 0.0, |sum, p, c| sum + (p - c) * (p - c)));
    });
}

#[test]
fn dot_with_takes_any_sum() {
    everywhere(|| {
        let ((a, plain_a), (b, plain_b)) = (random([1, 37, 21]), random([1, 21, 9]));
        let ours = a.dot_with(
            &b,
            (1u32, 0u32),
            cl!(|(hash, count), a, b| (compose(hash, a), if a < b { count + 1 } else { count })),
        );
        assert_matches(
            &ours,
            &folded(&plain_a, &plain_b, (1, 0), |(hash, count), a, b| {
                (compose(hash, a), count + u32::from(a < b))
            }),
        );
    });
}

#[test]
fn floats_with_either_side_transposed() {
    everywhere(|| {
        for [rows, depth, columns] in [[67, 300, 45], [68, 300, 44], [3, 5000, 7]] {
            let ((a, plain_a), (b, plain_b)) = (floats([rows, depth]), floats([depth, columns]));
            let ([a_t, b_t], expected) =
                ([&a, &b].map(|it| it.t().eval().unwrap().t()), product(&plain_a, &plain_b));
            for (a, b) in [(&a, &b), (&a_t, &b), (&a, &b_t)] {
                assert_near(&a.dot(b), &expected, 1e-4);
            }
        }
    });
}

#[test]
fn views_and_maps_fuse_into_a_product_and_out_of_it() {
    everywhere(|| {
        let ((a, plain_a), (b, plain_b), (bias, plain_bias)) =
            (floats([40, 90]), floats([45, 30]), floats([30]));
        let layer =
            (a.step_axis(1, 2).rev_axis(0).dot(&b.map(|x| x * 2.0)) + &bias).map(|x| x.max(0.0));
        let plain_a = plain_a.slice(ndarray::s![..;-1, ..;2]).to_owned().into_dyn();
        let expected = product(&plain_a, &plain_b) * 2.0 + plain_bias.mapv(f64::from);
        assert_near(&layer, &expected.mapv(|x| x.max(0.0)), 1e-4);
    });
}

#[test]
fn matrices_with_vectors() {
    everywhere(|| {
        let ((a, plain), (v, plain_v)) = (floats([130, 132]), floats([132, 1]));
        let (v, expected) =
            (v.reshape([132]), product(&plain, &plain_v).remove_axis(ndarray::Axis(1)));
        let stored = a.t().eval().unwrap();
        for ours in [a.dot(&v), stored.t().dot(&v), v.dot(&stored), v.dot(&a.t())] {
            assert_near(&ours, &expected, 1e-4);
        }
    });
}

#[test]
fn stacks_stretch() {
    everywhere(|| {
        let ((a, plain_a), (b, plain_b)) = (random([4, 6, 5]), random([1, 5, 3]));
        let expected = folded(
            &plain_a,
            &plain_b.broadcast(&[4, 5, 3][..]).unwrap().to_owned(),
            0,
            |sum, a, b| sum + a * b,
        );
        assert_matches(&a.dot(&b), &expected);
        assert_matches(&a.dot(&b.index_axis(0, 0)), &expected);
        let swapped = b.index_axis(0, 0).t().dot(&a.permuted_axes([0, 2, 1]));
        assert_matches(&swapped.permuted_axes([0, 2, 1]), &expected);
    });
}

#[test]
fn halves_are_added_as_f32s_and_doubles_as_doubles() {
    everywhere(|| {
        let ones = CLArray::from_elem([2, 4096], f16::ONE);
        assert_eq!(ones.dot(&ones.t()).to_vec().unwrap(), [f16::from_f32(4096.0); 4]);
        let large = CLArray::from_elem([2, 3], (1 << 25) as f64 + 1.0);
        assert_eq!(
            large.dot(&large.t()).to_vec().unwrap(),
            [3.0 * ((1 << 25) as f64 + 1.0).powi(2); 4]
        );
    });
}

#[test]
fn the_hosts_bits_do_not_depend_on_its_threads() {
    let ((a, _), (b, _)) = (floats([301, 700]), floats([700, 515]));
    let with = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            Device::host().install(|| {
                [bits(&a.dot(&b)), bits(&b.sum_axis(0)), bits(&b.scan_axis(0, |a, b| a + b))]
            })
        })
    };
    assert!([2, 3, 16].into_iter().all(|threads| with(threads) == with(1)));
}

#[test]
fn a_reshaped_view_with_a_dropped_axis() {
    everywhere(|| {
        let all = CLVec::from_iter((0..198).map(|n| n as f32)).reshape([6, 11, 3]);
        let left = all.slice_axis(1, ..10).index_axis(2, 0).reshape([5, 3, 4]);
        let kept = Vec::from_iter((0..60).map(|n| (n / 10 * 33 + n % 10 * 3) as f32));
        let sums = Vec::from_iter(kept.chunks(4).flat_map(|row| [row.iter().sum::<f32>(); 2]));
        assert_eq!(
            left.dot(&CLArray::from_elem([5, 4, 2], 1.0).eval().unwrap()).to_vec(),
            Ok(sums)
        );
    });
}
