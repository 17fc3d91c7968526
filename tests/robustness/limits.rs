//! Closures up to the stated limits run, and larger ones are refused.

use cl_collections::prelude::*;
use cl_collections::{Error, Result};

use crate::common::*;

#[track_caller]
fn assert_refused(result: Result<u32>, limit: &str) {
    assert!(
        matches!(&result, Err(Error::Closure { reason, .. }) if reason.contains(limit)),
        "{result:?}"
    );
}

#[test]
fn operations() {
    let mixed = |rounds| CLVec::from([3u32]).map(|x| (0..rounds).fold(x, |a, _| (a * a) ^ x)).sum();
    let expected = |rounds| (0..rounds).fold(3u32, |a, _| (a * a) ^ 3);
    everywhere(|| {
        assert_eq!(mixed(1000), Ok(expected(1000)));
        assert_refused(mixed(25_001), "the most is 50000");
        assert_refused(mixed(2_000_000), "over a million operations");
    });
    assert_eq!(Device::host().install(|| mixed(25_000)), Ok(expected(25_000)));
}

/// Each function nests the one before in ten more blocks.
macro_rules! nested {
    ($inner:ident $outer:ident $($rest:ident)*) => {
        #[cl_fn]
        #[rustfmt::skip]
        #[allow(clippy::collapsible_if)]
        fn $outer(x: u32) -> u32 {
            let mut y = 0;
            if x > 0 { if x > 1 { if x > 2 { if x > 3 { if x > 4 { if x > 5 { if x > 6 { if x > 7 { if x > 8 { if x > 9 {
                y = $inner(x - 1) + 1;
            }}}}}}}}}}
            y
        }
        nested!($outer $($rest)*);
    };
    ($last:ident) => {};
}

#[cl_fn]
fn n0(x: u32) -> u32 {
    x
}
nested!(n0 n1 n2 n3 n4 n5 n6 n7 n8 n9 n10 n11 n12 n13 n14 n15 n16 n17 n18 n19 n20 n21);

#[test]
fn nesting() {
    let values = || CLVec::range(0..40u32);
    everywhere(|| {
        assert_eq!(values().map(cl!(|x| n19(x))).sum(), Ok((0..40).map(n19).sum()));
        assert_refused(values().map(cl!(|x| n21(x))).sum(), "the most is 200");
    });
}

#[cl_fn]
fn marked<const N: usize>(step: usize) -> u32 {
    let mut marks = [0u32; N];
    for i in 1..N {
        marks[i * step % N] += 1;
    }
    marks[step] + marks[0]
}

#[test]
fn private_arrays() {
    let (steps, expected) = (|| CLVec::range(0..300usize), (0..300).map(marked::<16_000>).sum());
    everywhere(|| {
        assert_eq!(steps().map(cl!(|step| marked::<16_000>(step))).sum(), Ok(expected));
        assert_refused(steps().map(cl!(|step| marked::<17_000>(step))).sum(), "the most is 65536");
    });
}
