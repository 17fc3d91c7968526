//! Arrays that a closure captures or writes, and their operators.

use cl_collections::FaultKind;
use cl_collections::prelude::*;
use ndarray::s;

use crate::cases::assert_fault;
use crate::common::*;
use crate::model::*;

#[test]
fn a_captured_array_is_checked_on_each_axis() {
    everywhere(|| {
        let a = CLVec::range(0..6).reshape([2, 3]);
        let last_column = CLVec::range(0..2usize).map(cl!(|i| a[[i, a.shape()[1] - 1]]));
        assert_eq!(last_column.to_vec().unwrap(), [2, 5]);
        assert_fault(
            CLVec::range(0..4usize).map(cl!(|j| a[[0, j]])).to_vec(),
            FaultKind::IndexOutOfRange,
        );
    });
}

#[test]
fn for_each_writes_arrays_beside_vectors() {
    everywhere(|| {
        let (mut counts, mut seen) = (CLArray::from_elem([2, 3], 0u32), CLVec::repeat_n(0u32, 1));
        let before = counts.clone();
        let count = CLVec::range(0..600usize).for_each(
            &mut (&mut counts, &mut seen),
            cl!(|i, (counts, seen)| {
                counts[[i / 400, i % counts.shape()[1]]] += 1;
                counts[[1, 2]].fetch_add(10);
                seen[0] += 1;
            }),
        );
        count.unwrap();
        assert_eq!(counts.to_vec().unwrap(), [134, 133, 133, 66, 67, 6067]);
        assert_eq!((seen.sum().unwrap(), before.sum().unwrap()), (600, 0));
    });
}

#[test]
fn write_at_reads_its_source_first() {
    everywhere(|| {
        let (mut ours, mut plain) = random([40, 50]);
        ours.write_at([1, 2], &ours.slice_axis(0, ..30).slice_axis(1, ..45)).unwrap();
        let block = plain.slice(s![..30, ..45]).to_owned();
        plain.slice_mut(s![1..31, 2..47]).assign(&block);
        assert_says(
            ours.write_at([39, 0], &CLArray::from_elem([2, 2], 0)),
            &["[40, 50]", "[2, 2]", "axis 0"],
        );
        ours.write_at([40, 0], &CLArray::from_elem([0, 2], 0)).unwrap();
        assert_matches(&ours, &plain);
    });
}

#[test]
fn operators_take_arrays_values_and_scalars() {
    everywhere(|| {
        let (mut a, row) =
            (CLVec::from([1.0f32, 2.0]).reshape([2, 1]), CLVec::from([10.0, 20.0]).reshape([2]));
        let total = a.lazy_sum();
        a += &row;
        a *= 2.0;
        let b = &total - -(1.0 + &a) * &total;
        assert_eq!((b.shape(), b.to_vec().unwrap()), ([2, 2], vec![72.0, 132.0, 78.0, 138.0]));
    });
}
