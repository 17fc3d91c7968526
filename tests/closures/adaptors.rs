//! Iterators whose items come in turn, and iterators in variables.

use std::iter;

use cl_collections::prelude::*;

use crate::common::{assert_same, everywhere};
use crate::compare::pairs;

#[cl_fn]
fn mix(hash: u64, item: u32) -> u64 {
    hash * 31 + item as u64 + 1
}

#[cl_fn]
fn mix_pair(hash: u64, (position, item): (usize, u32)) -> u64 {
    mix(mix(hash, position as u32), item)
}

#[cl_fn]
fn multiples(of: u32, below: u32) -> impl Iterator<Item = u32> {
    (1..below).filter(move |x| x % of == 0)
}

#[cl_fn]
fn digest(items: impl Iterator<Item = u32>) -> u64 {
    items.fold(0, mix)
}

fn sizes() -> Vec<(u32, u32)> {
    pairs(&[0, 1, 2, 3, 7, 20])
}

#[test]
#[allow(
    clippy::filter_next,
    clippy::double_ended_iterator_last,
    clippy::iter_skip_next,
    reason = "it is what is tested"
)]
fn any_adaptor_can_follow_any_other() {
    sweep!(sizes(), |(n, k)| [
        (0..n).filter(|x| x % 3 != 1).enumerate().fold(0, mix_pair),
        (0..n).filter(|x| x % 3 != 1).rev().skip(1).take(k as usize).fold(0, mix),
        (0..n).filter(|x| x % 2 == 0).step_by(k as usize + 1).fold(0, mix),
        (0..k as usize).zip((0..n).filter(|x| x % 3 == 0)).fold(0, mix_pair),
        (0..n).filter(|x| x > &k).zip(0..).map(|(x, y)| x * y).fold(0, mix),
        (0..n).take_while(|x| x * x < k + 5).chain(k..n).fold(0, mix),
        (0..n).skip_while(|x| x % 4 != 3).fold(0, mix),
        (0..n).filter_map(|x| x.checked_sub(k)).rev().fold(0, mix),
        (0..n).map_while(|x| k.checked_sub(x)).fold(0, mix),
        (0..n).chain(0..k).rev().enumerate().fold(0, mix_pair),
        (0..n).flat_map(|x| (0..x % 4).map(move |y| x * y + k)).skip(2).fold(0, mix),
        (0..n).flat_map(|x| [x, k]).rev().take(5).fold(0, mix),
        (0..n).flat_map(|x| (0..x).flat_map(move |y| y..k.min(x))).zip(1..9).map(|(x, y)| x + y).fold(0, mix),
        [Some(n), None, k.checked_sub(2)].into_iter().flatten().fold(0, mix),
        (0..n).scan(k, |total, x| { *total += x; (*total < 50).then_some(*total) }).fold(0, mix),
        (0..k).cycle().take(n as usize).fold(0, mix),
        iter::repeat_n(k, n as usize).chain(iter::once(5)).chain(iter::empty()).fold(0, mix),
        iter::successors(Some(n), |&x| (x > 0).then_some(x / 2)).fold(0, mix),
        iter::zip(0..n as usize, iter::repeat(k)).fold(0, mix_pair),
    ][
        (0..n).filter(|x| x % 2 == 1).last(),
        (0..n).filter(|x| x % 2 == 1).nth(k as usize),
        (0..n).skip(2).next(),
        (0..n).find_map(|x| (x * 3).checked_sub(k + 4)),
        (0..n).rfind(|x| x % 5 == 1),
        (0..n).min_by_key(|x| x.abs_diff(k) / 2),
        (0..n).max_by_key(|x| (x % 3, x < &k)),
        (0..n).min_by(|x, y| (y % 3).cmp(&(x % 3))),
        (0..n).max_by(|x, y| ((x % 4) as f32).total_cmp(&((y % 4) as f32))),
        (0..n).try_fold(k, |total, x| total.checked_sub(x)),
    ][
        (0..n).filter(|x| x % 2 == 1).position(|x| x > k),
        (0..n).rposition(|x| x < k),
    ][(0..n).eq(0..k), (0..n).map(|x| x % 5).is_sorted()]);
}

#[test]
fn an_iterator_in_a_variable_remembers_where_it_is() {
    like_rust!(sizes(), |(n, k)| {
        let squares = (0..n).map(|x| x * x);
        let mut odd = squares.clone().filter(|x| x % 2 == 1);
        let first = (odd.next(), odd.next_back(), odd.any(|x| x > k * 3));
        let middle = odd.by_ref().take(2).fold(0, mix);
        let (mut range, mut closed, mut taken) = (k..n, 253..=u8::MAX, 0);
        while let Some(x) = range.next() {
            taken += x * range.len() as u32 + closed.next().unwrap_or(1) as u32;
            range.next_back();
        }
        let (mut digits, mut number) = ([n, k, 11, 3].into_iter().peekable(), 0);
        while let Some(digit) = digits.next_if(|&digit| digit < 10) {
            number = number * 10 + digit + digits.peek().copied().unwrap_or(0);
        }
        let mut pairs = [n, k, 1, 2];
        let slots = pairs.iter_mut().skip_while(|x| **x < 3);
        for (slot, x) in slots.zip(10..) {
            *slot += x;
        }
        (first, middle, odd.fold(0, mix), squares.len(), taken, (number, digits.count()), pairs)
    });
}

#[test]
fn functions_take_and_give_iterators() {
    like_rust!(sizes(), |(n, k)| {
        let mut total = multiples(k + 1, n).count() as u32 + multiples(2, n).sum::<u32>();
        for x in multiples(3, n) {
            total += x;
        }
        let mut rest = 0..n;
        let start = digest(rest.by_ref().take(2));
        (total, start, digest(rest), digest(multiples(2, n)), multiples(2, n).map(|x| x + k).max())
    });
}

#[test]
fn arrays_come_from_functions() {
    like_rust!(0..5usize, |n| {
        let (mut calls, grid) =
            (0, std::array::from_fn::<[usize; 2], 3, _>(|y| std::array::from_fn(|x| y * n + x)));
        let long: [usize; 40] = std::array::from_fn(|at| {
            calls += at * n;
            calls
        });
        (grid, long[n * 9], calls)
    });
}

macro_rules! flattens_like_rust {
    ($inputs:expr, $closure:expr) => {{
        let inputs = Vec::from_iter($inputs);
        let expected = Vec::from_iter(inputs.iter().copied().flat_map($closure));
        everywhere(|| {
            let items = CLVec::from(&inputs).flat_map(cl!($closure));
            assert_eq!(items.len(), Ok(expected.len()));
            assert_same(&items.to_vec().unwrap(), &expected);
        });
    }};
}

#[test]
fn a_collection_flattens_any_iterator() {
    let table = Vec::from_iter(0..50u32);
    flattens_like_rust!(0..300u32, |n| n.checked_sub(100));
    flattens_like_rust!(0..50usize, |n| table[n / 2..n].iter().copied());
    flattens_like_rust!(0..300u32, |n| multiples(7, n));
    flattens_like_rust!(0..300u32, |n| (0..)
        .take_while(move |x| x * x < n)
        .map(move |x| (n, x as u8)));
    flattens_like_rust!(0..3u32, |n| (0..n).skip_while(|_| true));
    flattens_like_rust!(0..300u32, |n| {
        let mut total = 0;
        (0..n % 9).map(move |x| {
            total += x;
            total
        })
    });
}
