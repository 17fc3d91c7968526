//! Stencils, and their borders.

use cl_collections::FaultKind;
use cl_collections::prelude::*;

use crate::cases::assert_fault;
use crate::common::*;
use crate::model::*;

#[test]
fn each_border_at_the_edges_of_tiles() {
    everywhere(|| {
        for border in [Border::Wrap, Border::Clamp, Border::Reflect, Border::Value(9)] {
            for (ours, plain) in [[129, 131], [33, 640]].map(random) {
                let ours = ours.pad([1, 2], border).stencil(
                    [3, 5],
                    cl!(|w| w[[0, 2]] + 3 * w[[1, 0]] + 5 * w[[1, 4]] + 7 * w[[2, 1]]),
                );
                let plain = padded(&plain, &[1, 2], border);
                assert_matches(
                    &ours,
                    &windows(&plain, &[3, 5], |w| {
                        w[[0, 2]] + 3 * w[[1, 0]] + 5 * w[[1, 4]] + 7 * w[[2, 1]]
                    }),
                );
            }
        }
    });
}

#[test]
fn three_dimensions_and_one() {
    everywhere(|| {
        let (ours, plain) = random([17, 35, 33]);
        let ours = ours
            .pad([1; 3], Border::Wrap)
            .stencil([3; 3], cl!(|w| w[[0, 1, 1]] - w[[1, 2, 1]] + 2 * w[[1, 1, 0]]));
        let plain = padded(&plain, &[1; 3], Border::Wrap);
        assert_matches(
            &ours,
            &windows(&plain, &[3; 3], |w| w[[0, 1, 1]] - w[[1, 2, 1]] + 2 * w[[1, 1, 0]]),
        );

        let squares = CLVec::range(0..5).map(|x| x * x).reshape([5]);
        assert_eq!(squares.stencil([2], cl!(|w| w[[1]] - w[[0]])).to_vec().unwrap(), [1, 3, 5, 7]);
        assert_eq!(squares.stencil([6], cl!(|w| w[[0]])).to_vec().unwrap(), []);
    });
}

#[test]
fn a_loop_goes_over_a_window_of_any_size() {
    everywhere(|| {
        let (ours, plain) = random([40, 50]);
        for window in [[3, 4], [9, 11]] {
            let (weights, plain_weights) = random(window);
            let filtered = ours.stencil(
                window,
                cl!(|w| {
                    let ([rows, columns], mut sum) = (w.shape(), 0);
                    for i in 0..rows {
                        for j in 0..columns {
                            sum += w[[i, j]] * weights[[i, j]];
                        }
                    }
                    sum
                }),
            );
            assert_matches(&filtered, &windows(&plain, &window, |w| (&w * &plain_weights).sum()));
        }
    });
}

#[test]
fn a_window_is_checked_on_each_axis() {
    everywhere(|| {
        let past = random([4, 4]).0.stencil([2, 2], cl!(|w| w[[0, 2]]));
        assert_fault(past.to_vec(), FaultKind::IndexOutOfRange);
    });
}

#[test]
fn elements_of_several_scalars() {
    everywhere(|| {
        let plain = random([30, 300]).1.mapv(|x| ([x as u8, 1, (x >> 8) as u8], x));
        let ours = upload::<_, 2>(&plain).stencil([2, 2], cl!(|w| (w[[1, 0]].0[2], w[[0, 1]])));
        assert_matches(&ours, &windows(&plain, &[2, 2], |w| (w[[1, 0]].0[2], w[[0, 1]])));
    });
}

#[test]
fn a_border_can_be_wider_than_32_bits() {
    everywhere(|| {
        let padded = CLVec::from([5, 6, 7]).reshape([3]).pad([(1 << 32) + 1], Border::Clamp);
        assert_eq!(padded.slice_axis(0, ..4).to_vec(), Ok(vec![5; 4]));
    });
}
