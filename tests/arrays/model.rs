//! An array on a device beside the same in ndarray.

use std::fmt::Debug;

use cl_collections::prelude::*;
use ndarray::{ArrayD, ArrayViewD, Axis, Dimension};

use crate::cases::{assert_equal, noise, running};

pub fn upload<T: Element, const D: usize>(plain: &ArrayD<T>) -> CLArray<T, D> {
    CLVec::from(Vec::from_iter(plain.iter().copied())).reshape(plain.shape().try_into().unwrap())
}

pub fn random<const D: usize>(shape: [usize; D]) -> (CLArray<u32, D>, ArrayD<u32>) {
    let plain = ArrayD::from_shape_vec(&shape[..], noise(shape.iter().product())).unwrap();
    (upload(&plain), plain)
}

/// Between -1 and 1.
pub fn floats<const D: usize>(shape: [usize; D]) -> (CLArray<f32, D>, ArrayD<f32>) {
    let plain = random(shape).1.mapv(|x| x as i32 as f32 / 2f32.powi(31));
    (upload(&plain), plain)
}

#[track_caller]
pub fn assert_matches<T, const D: usize>(actual: &CLArray<T, D>, expected: &ArrayD<T>)
where
    T: Element + Debug + PartialEq,
{
    let values = actual.to_vec().unwrap();
    assert_eq!(actual.shape(), expected.shape());
    assert_equal(&values, &Vec::from_iter(expected.iter().copied()));
}

#[track_caller]
pub fn assert_near<const D: usize>(actual: &CLArray<f32, D>, expected: &ArrayD<f64>, error: f64) {
    let values = actual.to_vec().unwrap();
    assert_eq!(actual.shape(), expected.shape());
    for (index, (&a, b)) in values.iter().zip(expected).enumerate() {
        assert!(
            (f64::from(a) - b).abs() <= error,
            "{a} for {b} at {index} of {:?}",
            expected.shape()
        );
    }
}

pub fn bits<const D: usize>(array: &CLArray<f32, D>) -> Vec<u32> {
    array.to_vec().unwrap().into_iter().map(f32::to_bits).collect()
}

pub fn reduced<T: Copy>(plain: &ArrayD<T>, axis: usize, op: fn(T, T) -> T) -> ArrayD<T> {
    plain.map_axis(Axis(axis), |line| line.iter().copied().reduce(op).unwrap())
}

pub fn by_lines<T: Copy>(
    plain: &ArrayD<T>,
    axis: usize,
    change: impl Fn(Vec<T>) -> Vec<T>,
) -> ArrayD<T> {
    let mut changed = plain.clone();
    for mut line in changed.lanes_mut(Axis(axis)) {
        let new = change(line.to_vec());
        line.iter_mut().zip(new).for_each(|(old, new)| *old = new);
    }
    changed
}

pub fn scanned<T: Copy>(plain: &ArrayD<T>, axis: usize, op: fn(T, T) -> T) -> ArrayD<T> {
    by_lines(plain, axis, |line| running(&line, op))
}

pub fn padded<T: Copy>(plain: &ArrayD<T>, widths: &[usize], border: Border<T>) -> ArrayD<T> {
    let shape =
        Vec::from_iter(plain.shape().iter().zip(widths).map(|(len, width)| len + 2 * width));
    ArrayD::from_shape_fn(shape, |mut index| {
        for (axis, at) in index.slice_mut().iter_mut().enumerate() {
            let (mut place, len) =
                (*at as isize - widths[axis] as isize, plain.shape()[axis] as isize);
            while !(0..len).contains(&place) {
                place = match border {
                    Border::Value(value) => return value,
                    Border::Wrap => place - len * place.signum(),
                    Border::Reflect if len > 1 && place < 0 => -place,
                    Border::Reflect if len > 1 => 2 * (len - 1) - place,
                    _ => place.clamp(0, len - 1),
                };
            }
            *at = place as usize;
        }
        plain[index]
    })
}

pub fn windows<T, U>(
    plain: &ArrayD<T>,
    window: &[usize],
    f: impl Fn(ArrayViewD<T>) -> U,
) -> ArrayD<U> {
    let shape =
        plain.shape().iter().zip(window).map(|(len, window)| (len + 1).saturating_sub(*window));
    ArrayD::from_shape_vec(
        Vec::from_iter(shape),
        plain.windows(window).into_iter().map(f).collect(),
    )
    .unwrap()
}
