//! How many passes and kernels the obvious programs take.

use cl_collections::prelude::*;

use crate::common::*;
use crate::model::*;

fn passes<T: Element, const D: usize>(device: &Device, array: CLArray<T, D>) -> u64 {
    let before = counters(device).passes.get();
    array.eval().unwrap();
    counters(device).passes.get() - before
}

#[test]
fn maps_and_views_fuse_into_each_kernel_and_out_of_it() {
    on_fresh_devices(|device| {
        let (x, row) = (floats([40, 50]).0, floats([50]).0);
        let y = || (&x + &row).rev_axis(0).map(|v| v * v);
        assert_eq!(
            passes(
                device,
                y().t().pad([1, 1], Border::Wrap).stencil([3, 3], cl!(|w| w[[0, 1]] + w[[2, 2]]))
                    * 2.0
            ),
            1
        );
        assert_eq!(passes(device, y().mean_axis(0).map(|v| v.sqrt()) + &row), 1);
        assert_eq!(passes(device, (y().t().dot(&y()) + &row).map(|v| v.max(0.0))), 1);

        let centred = &x - &x.mean_axis(1).insert_axis(1);
        let spread = (&centred * &centred).mean_axis(1).map(|v| (v + 1e-5).sqrt());
        assert_eq!(passes(device, &centred / &spread.insert_axis(1) * &row + &row), 1);
    });
}

#[test]
fn a_product_that_is_still_wanted_is_computed_once() {
    on_fresh_devices(|device| {
        let x = floats([100, 100]).0;
        let hidden = x.dot(&x) + 1.0;
        assert_eq!(passes(device, hidden.map(|v| v.max(0.0))), 1);
        assert!(!hidden.explain().contains("contraction"));
        assert_eq!(bits(&hidden), bits(&(x.dot(&x).eval().unwrap() + 1.0)));
    });
}

#[test]
fn a_new_shape_builds_nothing() {
    on_fresh_devices(|device| {
        let kernels_after = |shape| {
            let x = floats(shape).0;
            let smooth =
                x.pad([1, 1], Border::Clamp).stencil([3, 3], cl!(|w| w[[0, 1]] + w[[1, 0]]));
            (&smooth - &x.max_axis(1).insert_axis(1))
                .eval()
                .unwrap()
                .t()
                .dot(&x)
                .sum_axis(0)
                .eval()
                .unwrap();
            counters(device).kernels.get()
        };
        let first = kernels_after([20, 60]);
        assert_eq!([[61, 61], [64, 100], [100, 77]].map(kernels_after), [first; 3]);
    });
}

#[test]
fn a_loop_of_stencils_and_products_settles() {
    on_fresh_devices(|device| {
        let kernels_after = |rounds: u32| {
            let (mut grid, swap) =
                (CLArray::from_elem([8, 2], 1u32), CLVec::from([0, 1, 1, 0]).reshape([2, 2]));
            for round in 0..rounds {
                grid = grid
                    .pad([1, 0], Border::Wrap)
                    .stencil([3, 1], cl!(|w| w[[0, 0]] + w[[2, 0]] + round));
                grid = grid.dot(&swap) + 1;
                grid = &grid + &grid.max_axis(1).insert_axis(1);
            }
            let expected = (0..rounds).fold(1, |x: u32, round| 2 * (2 * x + round + 1));
            assert_eq!(grid.to_vec().unwrap(), [expected; 16]);
            counters(device).kernels.get()
        };
        assert_eq!(kernels_after(50), kernels_after(500));
        assert!(counters(device).kernels.get() <= 8);
    });
}
