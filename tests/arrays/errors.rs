//! Wrong shapes, empty axes and faults.

use cl_collections::FaultKind;
use cl_collections::prelude::*;

use crate::cases::assert_fault;
use crate::common::*;

#[test]
fn an_error_names_the_shapes() {
    let (a, b) = (CLArray::from_elem([2, 3], 1), CLArray::from_elem([4, 5], 1));
    assert_says((&a + &b).t().sum_axis(0).to_vec(), &["[2, 3]", "[4, 5]"]);
    assert_says(a.dot(&b).get([0, 0]), &["[2, 3]", "[4, 5]", "no product"]);
    assert_says(a.concatenate(0, &b).sum(), &["[2, 3]", "[4, 5]"]);
    assert_says(a.reshape([7]).to_vec(), &["[2, 3]", "[7]"]);
    assert_says(a.broadcast([2, 4]).to_vec(), &["[2, 3]", "[2, 4]"]);
    assert_says(a.broadcast([3]).to_vec(), &["[2, 3]", "[3]"]);
    assert_says(a.sum_axis(2).to_vec(), &["[2, 3]", "axis 2"]);
    assert_says(a.insert_axis(3).to_vec(), &["[2, 3]", "axis 3"]);
    assert_says(a.index_axis(1, 3).to_vec(), &["[2, 3]", "index 3"]);
    assert_says(a.slice_axis(0, 1..=2).to_vec(), &["[2, 3]", "1..3"]);
    assert_says(a.permuted_axes([1, 1]).to_vec(), &["[2, 3]", "[1, 1]"]);
    assert_says(a.step_axis(0, 0).to_vec(), &["at least 1"]);
    assert_says(a.stencil([0, 1], cl!(|_| 0)).to_vec(), &["[0, 1]"]);
    let failed = a.roll(5, 1);
    assert_says(CLVec::range(0..1usize).map(cl!(|i| failed[[i, i]])).to_vec(), &["axis 5"]);
}

#[test]
fn a_shape_that_overflows_is_an_error() {
    let (one, long) = (CLArray::from_elem([1, 1], 1u8), CLArray::from_elem([1 << 40, 1], 1u8));
    let overflowing = [
        CLArray::from_elem([1 << 40, 1 << 40], 1),
        one.broadcast([usize::MAX, 2]),
        one.pad([usize::MAX, 0], Border::Clamp),
        one.pad([1 << 62, 0], Border::Value(0)),
        long.dot(&long.t()),
        &long + &long.t(),
        CLVec::repeat_n(1, 0).reshape([1 << 32, 1 << 32]),
    ];
    overflowing.iter().for_each(|array| assert_says(array.to_vec(), &["too many elements"]));
}

#[test]
fn a_filters_length_is_checked_at_the_read() {
    everywhere(|| {
        let even = || CLVec::range(0..12).filter(cl!(|x| x % 2 == 0));
        assert_eq!(even().reshape([2, 3]).t().to_vec().unwrap(), [0, 6, 2, 8, 4, 10]);
        assert_says(even().reshape([3, 4]).t().to_vec(), &["[6]", "[3, 4]"]);
        assert_says(even().reshape([0, 4]).to_vec(), &["[6]", "[0, 4]"]);
        assert_eq!(CLVec::range(0..11).reshape([1, 11]).select(1, &even()).sum().unwrap(), 30);
    });
}

#[test]
fn empty_axes_work() {
    everywhere(|| {
        let none = CLArray::from_elem([0, 3], 1);
        assert_eq!(none.sum_axis(0).to_vec().unwrap(), [0; 3]);
        assert_eq!(none.t().dot(&none).to_vec().unwrap(), [0; 9]);
        assert_eq!(none.t().dot_with(&none, 7, |sum, _, _| sum).to_vec().unwrap(), [7; 9]);
        assert_eq!(none.pad([1, 0], Border::Value(4)).to_vec().unwrap(), [4; 6]);
        assert_eq!(none.concatenate(0, &CLArray::from_elem([1, 3], 2)).to_vec().unwrap(), [2; 3]);
        assert_eq!(
            none.t().concatenate(1, &CLArray::from_elem([3, 1], 2)).to_vec().unwrap(),
            [2; 3]
        );
        assert_eq!(none.indexed().to_vec().unwrap(), []);
        assert_eq!(none.argmin_axis(1).to_vec().unwrap(), []);
        let empties = [
            none.roll(0, 1).rev_axis(0).step_axis(0, 2),
            none.scan_axis(0, |a, b| a + b).sorted_axis(1),
            none.max_axis(1).insert_axis(1),
            none.select(1, &CLVec::from([2])),
            none.dot(&CLArray::from_elem([3, 2], 1)),
            &none + &CLArray::from_elem([3], 1),
        ];
        empties
            .iter()
            .for_each(|it| assert_eq!((it.shape()[0], it.to_vec().unwrap()), (0, vec![])));
        for reduced in [none.max_axis(0), none.mean_axis(0), none.reduce_axis(0, |a, _| a)] {
            assert_says(reduced.to_vec(), &["axis 0", "[0, 3]", "empty"]);
        }
        assert_says(none.pad([1, 0], Border::Wrap).to_vec(), &["[0, 3]", "Border::Value"]);
    });
}

#[test]
fn a_fault_comes_through_each_kernel_and_only_from_what_is_read() {
    everywhere(|| {
        let quotients = || CLVec::range(0..6).reshape([2, 3]).map(|x| 60 / (x - 5));
        assert_fault(quotients().sum_axis(1).to_vec(), FaultKind::DivisionByZero);
        assert_fault(
            quotients().dot(&CLArray::from_elem([3, 2], 1)).to_vec(),
            FaultKind::DivisionByZero,
        );
        assert_fault(
            quotients().submit().scan_axis(0, |a, b| a + b).to_vec(),
            FaultKind::DivisionByZero,
        );
        assert_eq!(quotients().slice_axis(1, ..2).sum_axis(0).to_vec().unwrap(), [-42, -75]);
        assert_fault(quotients().select(1, &CLVec::from([3])).to_vec(), FaultKind::IndexOutOfRange);

        // A tile is larger than these, and its spare sums must not divide by 0.
        let twos = CLArray::from_elem([3, 5], 2);
        assert_eq!(twos.dot_with(&twos.t(), 0, |sum, a, b| sum + a / b).to_vec().unwrap(), [5; 9]);
    });
}
