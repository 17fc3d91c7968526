use cl_collections::prelude::*;
use ndarray::{Array, Array2, Array3, Axis, ShapeBuilder, Slice, array};

use crate::allocates_little;
use crate::common::{devices, on};

fn scrambled(random: &mut fastrand::Rng) -> Array3<i32> {
    let shape = [(); 3].map(|()| random.usize(..7));
    let mut array = Array::from_shape_simple_fn(shape.set_f(random.bool()), || random.i32(-99..99));
    for axis in (0..3).map(Axis) {
        let (len, step) = (array.len_of(axis) as isize, [1, 1, -1, 2, -3][random.usize(..5)]);
        let start = if random.bool() { 0 } else { random.isize(0..=len / 2) };
        array.slice_axis_inplace(axis, Slice::new(start, None, step));
    }
    let mut order = [0, 1, 2];
    random.shuffle(&mut order);
    array.permuted_axes(order)
}

#[test]
fn any_strides_go_there_and_back() {
    for device in devices() {
        on(device, || {
            for seed in 0..if device.is_host() { 400 } else { 12 } {
                let array = scrambled(&mut fastrand::Rng::with_seed(seed));
                let (sums, expected) = (array.sum_axis(Axis(1)), array.clone());
                let shared = array.to_shared();
                for taken in [
                    (&array).into(),
                    array.view().into(),
                    (&*array).into(),
                    shared.into(),
                    CLArray::from(array),
                ] {
                    assert_eq!(taken.to_ndarray().unwrap(), expected, "seed {seed}");
                    assert_eq!(taken.sum_axis(1).to_ndarray().unwrap(), sums, "seed {seed}");
                }
            }
        });
    }
}

#[test]
fn a_broadcast_is_not_spelled_out() {
    let row = array![1u64, 2, 3];
    let huge = CLArray::from(row.broadcast([1 << 40, 3]).unwrap());
    assert_eq!(huge.slice_axis(0, 5..7).to_ndarray().unwrap(), array![[1, 2, 3], [1, 2, 3]]);
    assert_eq!(
        CLArray::from(array![(1, true), (2, false)]).flatten().to_ndarray().unwrap(),
        array![(1, true), (2, false)]
    );
}

#[test]
fn owned_and_shared_numbers_are_not_copied() {
    let mut reversed = Array2::<f32>::ones([512, 512].f());
    reversed.invert_axis(Axis(1));
    let (plain, shared) = (Array2::<f32>::ones([512, 512]), reversed.to_shared());
    assert!(allocates_little(1 << 20, || [plain, reversed].map(CLArray::from)));
    assert!(allocates_little(1 << 20, || CLArray::from(shared.clone())));
    assert!(!allocates_little(1 << 20, || CLArray::from(shared.view())));
}
