//! `for`, and iterator chains inside a closure.

use cl_collections::prelude::*;

use crate::compare::pairs;

/// Depends on every item and on their order.
#[cl_fn]
fn mix<T: Int>(hash: u64, item: T) -> u64 {
    hash * 31 + item.cast::<u64>() + 1
}

#[test]
fn ranges_reach_the_ends_of_their_type() {
    sweep!(pairs(&[i8::MIN, -127, -3, 0, 1, 10, 126, i8::MAX]), |(a, b)| [
        (a..b).fold(0, mix),
        (a..=b).fold(0, mix),
        (a..b).rev().fold(0, mix),
        (a..=b).rev().step_by(3).fold(0, mix),
        (a..b).step_by(7).rev().fold(0, mix),
        (a..=b).step_by(b as u8 as usize + 1).fold(0, mix),
        (a as u8..=b as u8).skip(2).take(200).fold(0, mix),
        (0..b).fold(0, mix),
        (u64::MAX - a as u8 as u64..=u64::MAX).fold(0, mix),
        (i64::MIN..=i64::MAX).rev().take(a as u8 as usize).fold(0, mix),
        (0..=u32::MAX).step_by(1 << 30).fold(0, mix),
        (a as i32..).take(3).fold(0, mix),
    ]);
}

#[test]
fn chains_end_in_every_consumer() {
    like_rust!(0..40u32, |n| {
        let squares: u32 = (0..n).map(|i| i * i).sum();
        let series = (1..=n).map(|i| 1.0 / i as f32).sum::<f32>();
        let factorial = (1..=n as u64).product::<u64>();
        let odd = (0..n).filter(|i| i % 2 == 1).count();
        let extremes = [(0..n).map(|i| i * 7 % 11).min(), (0..n).map(|i| i * 7 % 11).max()];
        let found = ((2..n).find(|&d| n % d == 0), (5..n).position(|i| i % 9 == 0));
        let tests = ((0..n).any(|i| i == 20), (0..n).all(|i| i < 30));
        let nested: u32 = (0..n).map(|i| (0..i).filter(|j| j & i == 0).sum::<u32>()).sum();
        let largest = (0..n).map(|i| (i % 7) as f32).fold(f32::MIN, f32::max);
        let folded = (0..n).reduce(|a, b| a * 3 + b);
        (squares, series, factorial, odd, extremes, found, tests, nested, largest, folded)
    });
}

#[test]
fn arrays_iterate_by_value_and_in_place() {
    like_rust!((0..20).map(|i| [i, 7 - i, i * i, 3]), |row: [i32; 4]| {
        let mut hash = 0;
        for x in row {
            hash = mix(hash, x);
        }
        for (i, &x) in row.iter().enumerate().rev() {
            hash = mix(hash, x * i as i32);
        }
        let mut scaled = row.map(|x| x as f32 / 2.0);
        for x in &mut scaled {
            *x += 1.0;
        }
        for (x, y) in scaled.iter_mut().zip(row) {
            *x *= y as f32;
        }
        scaled.iter_mut().skip(2).for_each(|x| *x = -*x);
        for (step, weight) in [(1, 2), (3, 4)] {
            hash += step * weight;
        }
        let dot: i32 = row.iter().zip(&row).map(|(a, b)| a * b).sum();
        (hash, scaled, dot, row.map(i32::abs), row.contains(&4), row.iter().copied().max())
    });
}

#[test]
#[allow(clippy::mut_range_bound, reason = "it is what is tested")]
fn a_loop_keeps_the_bounds_and_the_array_that_it_started_with() {
    like_rust!(0..10usize, |start| {
        let (mut end, mut values) = (start, [1, 2, 3]);
        for i in 0..end {
            end += i;
        }
        for x in values {
            values[2] += x * start;
        }
        (end, values)
    });
}

#[test]
fn an_inner_closure_returns_from_itself_and_changes_locals() {
    like_rust!(0..30u32, |n| {
        let mut calls = 0;
        let total: u32 = (0..n)
            .map(|i| {
                calls += 1;
                if i % 4 == 0 {
                    return 100;
                }
                i
            })
            .sum();
        let halves = [n, n + 5].map(|x: u32| Some(x.checked_sub(7)? / 2));
        let tenth = (0..n).map(|i| (i, i * i)).find(|pair| pair.1 > 10).map(|pair| pair.0);
        (calls, total, halves, tenth)
    });
}
