//! What panics in Rust is an error with a kind, a file and a line.

use std::fmt::Debug;

use cl_collections::FaultKind::{self, *};
use cl_collections::prelude::*;
use cl_collections::{Error, Result};

use crate::common::{assert_same, everywhere};

#[track_caller]
fn fault<T: Debug>(result: Result<T>) -> (FaultKind, Option<(&'static str, u32)>) {
    match result {
        Err(Error::Fault { kind, location, .. }) => (kind, location.map(|at| (at.file, at.line))),
        other => panic!("expected a fault, got {other:?}"),
    }
}

#[test]
fn each_fault_names_its_kind_and_line() {
    let kinds = [
        [IndexOutOfRange; 3].as_slice(),
        &[DivisionByZero; 4],
        &[DivisionOverflow; 2],
        &[Assertion; 2],
        &[Panic; 2],
        &[Unwrap; 2],
        &[InvalidArgument; 5],
    ];
    let table = Vec::from([1, 2]);
    everywhere(|| {
        let first_line = line!() + 4;
        let run = |case: usize| {
            let inputs = CLVec::from([(99, 0i32), (case, 0), (99, 0)]);
            inputs.map(cl!(|(case, zero)| match case {
                0 => table[zero as usize + 2],
                1 => [zero, 1][(zero - 1) as usize],
                2 => [[zero; 2]; 2][0][zero as usize + 2],
                3 => 1 / zero,
                4 => 1 % zero,
                5 => 1i32.rem_euclid(zero),
                6 => 1i32.wrapping_div(zero),
                7 => (i32::MIN + zero) / -1,
                8 => i32::MIN % (zero - 1),
                9 => (assert!(zero > 0, "not positive"), 0).1,
                10 => (assert_eq!(zero, 1), 0).1,
                11 => panic!("case {case}"),
                12 => unreachable!(),
                13 => 1i32.checked_div(zero).unwrap(),
                14 => table.get(5).copied().expect("a sixth item"),
                15 => zero.clamp(1, zero),
                16 => 1f32.clamp(f32::NAN, 2.0) as i32,
                17 => (0..3).step_by(zero as usize).sum(),
                18 => zero.ilog2() as i32,
                19 => (zero - 1).isqrt(),
                _ => 7,
            }))
        };
        for (case, &kind) in kinds.concat().iter().enumerate() {
            let at = (file!(), first_line + case as u32);
            assert_eq!(fault(run(case).to_vec()), (kind, Some(at)), "case {case}");
        }
        assert_eq!(run(99).to_vec().unwrap(), [7; 3]);
    });
}

#[test]
fn a_fault_in_a_function_names_the_functions_line() {
    everywhere(|| {
        let result = CLVec::from([0u32]).map(cl!(|n| shapes::sides_per_corner(3, n))).to_vec();
        let (file, line) = shapes::DIVISION;
        let message =
            format!("integer division by zero in a kernel closure at {file}:{line}, for element 0");
        assert_eq!(result.unwrap_err().to_string(), message);
    });
}

#[test]
fn a_bare_closure_faults_without_a_line() {
    everywhere(|| {
        assert_eq!(fault(CLVec::from([1, 0]).map(|x| 6 / x).to_vec()), (DivisionByZero, None));
    });
}

#[test]
fn a_fault_ends_the_loop_that_it_is_in() {
    everywhere(|| {
        let starts = CLVec::range(0..3000usize).eval().unwrap();
        let search = |table: &CLVec<u8>| {
            let ends = starts.map(cl!(|mut i| {
                while table[i] != 0 {
                    i += 1;
                }
                i
            }));
            ends.sum()
        };
        let mut table = vec![1; 3000];
        assert_eq!(fault(search(&CLVec::from(&table))).0, IndexOutOfRange);
        table[2999] = 0;
        assert_eq!(search(&CLVec::from(&table)), Ok(2999 * 3000));
    });
}

#[test]
fn a_fault_in_an_operator_reaches_every_barrier() {
    everywhere(|| {
        for len in [2, 300, 70_000] {
            let ones = CLVec::from(vec![1u32; len]);
            let sum_below = |limit: u32| {
                ones.reduce(cl!(|a, b| {
                    assert!(a + b < limit);
                    a + b
                }))
            };
            // The first limit stops every lane, and the second only the last addition.
            assert_eq!(fault(sum_below(2)).0, Assertion);
            assert_eq!(fault(sum_below(len as u32)).0, Assertion);
            assert_eq!(sum_below(len as u32 + 1), Ok(Some(len as u32)));
        }
    });
}

#[test]
fn launches_that_index_by_a_failed_step_report_its_fault() {
    everywhere(|| {
        let divisors = CLVec::from((0..5000).map(|i| i ^ 4321).collect::<Vec<usize>>());
        let table = CLVec::range(0..=5000usize);
        let (indices, line) = (divisors.map(cl!(|d| 5000 / d)), line!());
        for indices in [indices.clone(), indices.submit()] {
            let looked_up = CLVec::range(0..5000usize).map(cl!(|i| table[indices[i]]));
            let expected = (DivisionByZero, Some((file!(), line)));
            assert_eq!(fault(looked_up.submit().sum()), expected);
            let mut out = table.clone();
            assert_eq!(fault(indices.for_each(&mut out, cl!(|i, out| out[i] = 0))), expected);
        }
        assert_eq!(divisors.get(0), Ok(Some(4321)));
        assert_eq!(table.sum(), Ok(5000 * 5001 / 2));
    });
}

#[test]
fn a_fault_counts_even_if_its_value_is_unused() {
    everywhere(|| {
        let unused = CLVec::from([0]).map(cl!(|x| {
            let _ = 1 / x;
            x
        }));
        assert_eq!(fault(unused.to_vec()).0, DivisionByZero);
    });
}

#[test]
fn code_that_does_not_run_does_not_fault() {
    let (table, empty) = (Vec::from([4, 0, 2]), Vec::<i32>::new());
    like_rust!(-3..6i32, |x| {
        let i = x as usize;
        let mut total = if i < table.len() { table[i] } else { 0 };
        for k in 0..empty.len() {
            total += empty[k] / empty[0];
        }
        let guarded = match x {
            0 => 0,
            _ if 12 / x > 3 => 1,
            _ => i32::MIN / (x | 2).max(2),
        };
        let lazy = (x != 0).then(|| 60 / x).map(|quotient| quotient % x);
        let searched = (0..10).any(|k| table[k] == 0);
        (total, guarded, lazy, searched, i < 3 && table[i] != 0 && 8 / table[i] > 2)
    });
}

#[test]
fn padding_lanes_do_not_fault() {
    everywhere(|| {
        for len in [1, 3, 129, 1025] {
            let quotients = CLVec::from(vec![5u32; len]).map(|x| 10 / x);
            assert_same(&quotients.to_vec().unwrap(), &vec![2; len]);
            assert_eq!(quotients.reduce(|a, b| a * b / b), Ok(Some(2)));
        }
    });
}
