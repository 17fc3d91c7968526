//! The inputs, operators and checks that the families share.

use std::fmt::Debug;

use cl_collections::prelude::*;
use cl_collections::{Error, FaultKind, Result};

/// Fields of every width, and too large for a sort to move at each pass.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Record {
    pub tag: u8,
    pub weight: i64,
    pub corners: [u16; 5],
    pub is_odd: bool,
}

pub fn records(values: &[u32]) -> Vec<Record> {
    let record = |(index, &x): (usize, &u32)| Record {
        tag: x as u8,
        weight: i64::from(x as i32) << 20,
        corners: [index as u16, 1, x as u16, 3, (x >> 16) as u16],
        is_odd: x % 2 == 1,
    };
    values.iter().enumerate().map(record).collect()
}

/// Composes maps `x * a + b` of 16 bits, each packed as `b, a`. It does not commute, and as `a` is
/// taken to be odd, no operand is ever forgotten.
#[cl_fn]
pub fn compose(first: u32, second: u32) -> u32 {
    let scale = second & 0xffff | 1;
    ((first >> 16) * scale + (second >> 16)) << 16 | ((first | 1) * scale) & 0xffff
}

pub fn running<T: Copy>(values: &[T], op: impl Fn(T, T) -> T) -> Vec<T> {
    let mut totals = values.to_vec();
    for index in 1..totals.len() {
        totals[index] = op(totals[index - 1], totals[index]);
    }
    totals
}

pub fn noise(len: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.u32(..)).collect()
}

/// At and around every size of a tile.
pub fn lengths() -> impl Iterator<Item = usize> {
    let tiles = (5..=13).map(|power| 1 << power).chain([4864, 6144]);
    [0, 1, 2, 3].into_iter().chain(tiles.flat_map(|tile| tile - 1..=tile + 1))
}

/// Several tiles and a part of one, on every device.
pub const SEVERAL_TILES: usize = 20_011;

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    Uniform,
    Equal,
    Ascending,
    Descending,
    /// Nearly all are one value.
    Skewed,
    /// Runs of equal values, from one element to several tiles long.
    Runs,
}

pub struct Case {
    pub pattern: Pattern,
    pub values: Vec<u32>,
}

impl Case {
    pub fn new(pattern: Pattern, len: usize) -> Case {
        let mut values = noise(len);
        match pattern {
            Pattern::Uniform => {}
            Pattern::Equal => values.fill(0x9e37_79b9),
            Pattern::Ascending => values = (0..len as u32).map(|i| i * 1001).collect(),
            Pattern::Descending => values = (0..len as u32).map(|i| !(i * 1001)).collect(),
            Pattern::Skewed => values.iter_mut().filter(|x| **x % 50 != 0).for_each(|x| *x = 77),
            Pattern::Runs => {
                let mut start = 0;
                while let Some(&value) = values.get(start) {
                    let end = len.min(start + 1 + ((value as usize >> 18) >> (value % 24)));
                    values[start..end].fill(value);
                    start = end;
                }
            }
        }
        Case { pattern, values }
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("with {} {:?} values", self.values.len(), self.pattern);
        }
    }
}

/// Uniform values at every length, and the other patterns at a few.
pub fn for_each_case(test: impl Fn(&[u32])) {
    use Pattern::*;
    let patterned = [Uniform, Equal, Ascending, Descending, Skewed, Runs]
        .into_iter()
        .flat_map(|pattern| [33, 2048, SEVERAL_TILES].map(|len| (pattern, len)));
    for (pattern, len) in lengths().map(|len| (Uniform, len)).chain(patterned) {
        test(&Case::new(pattern, len).values);
    }
}

#[track_caller]
pub fn assert_holds<T>(actual: &CLVec<T>, expected: impl IntoIterator<Item = T>)
where
    T: Element + Debug + PartialEq,
{
    assert_equal(&actual.to_vec().unwrap(), &Vec::from_iter(expected));
}

/// Slices of integers compare as bytes, which is fast without optimization too.
#[track_caller]
pub fn assert_equal<T: Debug + PartialEq>(actual: &[T], expected: &[T]) {
    if actual != expected {
        crate::common::assert_same(actual, expected);
    }
}

#[track_caller]
pub fn assert_fault<T>(result: Result<T>, expected: FaultKind) {
    match result.err() {
        Some(Error::Fault { kind, .. }) => assert_eq!(kind, expected),
        other => panic!("expected a fault, got {other:?}"),
    }
}

#[track_caller]
pub fn assert_invalid<T>(result: Result<T>) {
    let error = result.err();
    assert!(matches!(error, Some(Error::InvalidArgument { .. })), "{error:?}");
}

#[track_caller]
pub fn assert_mismatch(result: Result<()>) {
    assert!(matches!(result, Err(Error::LengthMismatch { .. })), "{result:?}");
}
