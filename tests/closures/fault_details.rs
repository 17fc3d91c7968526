//! A fault names the first element that has one, and its numbers.

use std::fmt::Debug;

use cl_collections::prelude::*;
use cl_collections::{Error, Result};

use crate::common::everywhere;

#[track_caller]
fn assert_fault<T: Debug>(result: Result<T>, at: impl Into<Option<usize>>, text: &str) {
    let Err(Error::Fault { position, message, .. }) = result else { panic!("{result:?}") };
    assert_eq!((position, message.as_deref().unwrap_or("")), (at.into(), text));
}

#[test]
fn an_index_comes_with_its_length() {
    everywhere(|| {
        let (table, indices) = (CLVec::from([1, 2, 3]), CLVec::from([0usize, 2, 7, 1, 5]));
        let (looked_up, line) = (indices.map(cl!(|at| table[at])), line!());
        let place = format!("{}:{line}, for element 2", file!());
        let expected = format!(
            "index out of range in a kernel closure at {place}: the length is 3 but the index is 7"
        );
        assert_eq!(looked_up.sum().unwrap_err().to_string(), expected);
        assert_fault(table.gather(&indices).to_vec(), 2, "the length is 3 but the index is 7");
        assert_fault(
            indices.map(cl!(|at| table[1..at].len())).to_vec(),
            0,
            "the length is 3 but the range is 1..0",
        );
        let matrix = table.reshape([1, 3]);
        assert_fault(
            indices.map(cl!(|at| matrix[[0, at]])).max(),
            2,
            "the shape is [1, 3] but the index is [0, 7]",
        );
        let mut out = table.clone();
        assert_fault(
            indices.for_each(&mut out, cl!(|at, out| out[at] += 1)),
            2,
            "the length is 3 but the index is 7",
        );
        assert_fault(out.set(4, 0), None, "the length is 3 but the index is 4");
    });
}

#[derive(Clone, Copy, Debug, Element)]
struct Point {
    x: i8,
    y: f32,
}

#[test]
fn a_message_is_formatted_as_in_rust() {
    let (limit, label) = (2.5f32, String::from("unknown"));
    everywhere(|| {
        let points = CLVec::from([Point { x: 1, y: 1.0 }, Point { x: -7, y: 3.125 }]);
        let checked = |case: u32| {
            let each = points.map(cl!(|point| {
                let (Point { x, y }, is_good) = (point, point.x > 0);
                match case {
                    0 => assert!(is_good, "{y:.1} is over {limit}, at {:>4} {{{0:#x}}}", x * 2),
                    1 => assert_eq!(x, 1),
                    2 => assert_ne!(x, -7, "in {point:?}, {name}", name = label),
                    3 => assert!(y < limit),
                    4 => _ = is_good.then_some(x).expect("a good point"),
                    _ if !is_good => panic!("{:?}", (Some(x).is_some(), x)),
                    _ => {}
                }
            }));
            each.to_vec()
        };
        assert_fault(checked(0), 1, "3.1 is over 2.5, at  -14 {0xf2}");
        assert_fault(checked(1), 1, "left: -7, right: 1");
        assert_fault(checked(2), 1, "in Point { x: -7, y: 3.125 }, ?; left: -7, right: -7");
        assert_fault(checked(3), 1, "y < limit");
        assert_fault(checked(4), 1, "a good point");
        assert_fault(checked(5), 1, "?");
    });
}

#[test]
fn of_many_faults_the_first_is_reported() {
    everywhere(|| {
        let numbers = CLVec::range(0..700_000u32);
        let checked = |numbers: &CLVec<u32>| {
            numbers.map(cl!(|x| {
                assert!(x < 600_001, "late {x}");
                assert!(x % 1000 != 999 || x < 500_000, "early {x}");
                x
            }))
        };
        assert_fault(checked(&numbers).sum(), 500_999, "early 500999");
        assert_fault(checked(&numbers).sorted().to_vec(), 500_999, "early 500999");
        assert_fault(checked(&numbers).skip(550_000).to_vec(), 550_999, "early 550999");
        assert_fault(checked(&numbers).any(cl!(|x| x == 650_000)), 500_999, "early 500999");
        let odd = numbers.filter(cl!(|x| x % 2 == 1));
        assert_fault(checked(&odd).sum(), 250_499, "early 500999");
        assert_fault(checked(&odd.eval().unwrap()).sum(), 250_499, "early 500999");
    });
}

#[test]
fn an_overflow_comes_before_a_later_fault_of_an_update() {
    everywhere(|| {
        let mut counts = CLVec::from([0u8; 4]);
        let written = CLVec::range(0..9u8)
            .for_each(&mut counts, cl!(|i, counts| counts[i as usize] += i + 254));
        match cfg!(debug_assertions) {
            true => assert_fault(written, 2, ""),
            false => assert_fault(written, 4, "the length is 4 but the index is 4"),
        }
    });
}

#[test]
fn an_operator_has_numbers_but_no_position() {
    everywhere(|| {
        let table = CLVec::from([1, 2]);
        let total =
            CLVec::from([1usize, 9]).reduce(cl!(|a, b| if table[a] < table[b] { b } else { a }));
        assert_fault(total, None, "the length is 2 but the index is 9");
    });
}

#[test]
fn a_message_costs_a_kernel_nothing() {
    everywhere(|| {
        let rows = CLVec::from([(1u32, 2.0f32)]);
        let with = rows.map(cl!(|(id, weight)| assert!(id > 0, "{}", weight * 3.0)));
        let without = rows.map(cl!(|(id, _)| assert!(id > 0)));
        assert_eq!(with.explain().lines().count(), without.explain().lines().count());
    });
}
