//! Closures whose elements part ways, over enough of them that the host regroups its lanes.

use cl_collections::prelude::*;

use crate::common::{assert_same, everywhere};

macro_rules! check {
    ($inputs:expr, |$x:ident| $body:expr) => {{
        let inputs = Vec::from_iter($inputs);
        let expected = Vec::from_iter(inputs.iter().map(|&$x| $body));
        everywhere(|| {
            assert_same(&CLVec::from(&inputs).map(cl!(|$x| $body)).to_vec().unwrap(), &expected)
        });
    }};
}

#[cl_fn]
fn flight(start: u64) -> (u32, u64, [u16; 4]) {
    let (mut n, mut steps, mut peak, mut residues) = (start, 0, start, [0; 4]);
    while n != 1 {
        if peak > start * 500 {
            return (steps, 0, residues);
        }
        residues[n as usize % 4] += 1;
        n = 3 * n + 1;
        while n.is_multiple_of(2) {
            peak = peak.max(n);
            n /= 2;
            steps += 1;
        }
    }
    (steps, peak, residues)
}

#[test]
fn nested_loops_that_end_at_different_times() {
    check!(1..70_001u64, |n| (n, flight(n), n * 3));
}

#[test]
fn a_counter_is_each_elements_own_after_a_break() {
    check!(0..40_000u32, |x| {
        let (mut shared, mut total) = (0, 0);
        while shared < 100 {
            if shared * shared > x % 12_000 {
                break;
            }
            for inner in 0..shared {
                if (inner + x) % 3 == 0 {
                    continue;
                }
                total += inner;
            }
            shared += 1;
        }
        (shared, total)
    });
}

#[test]
fn variables_that_trade_places_in_a_loop() {
    check!(0..3000u32, |x| {
        let (mut a, mut b, mut window) = (x, 1u32, [x, 2, 3]);
        for round in 0..40 + x % 2 {
            (a, b) = (b, a.wrapping_add(b));
            window.swap(round as usize % 3, (round as usize + 1) % 3);
            for item in 0..3 {
                window[item] = window[item].wrapping_add(window[(item + 1) % 3] ^ a);
            }
        }
        (a, b, window)
    });
}

#[test]
fn division_by_constants_and_by_values() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut any = move || random.u64(..) >> random.u32(..64);
    let edges = [0, 1, (1 << 52) - 1, 1 << 52, 1 << 63, u64::MAX];
    let values = (0..5000).map(|_| (any(), any() | 1)).chain(edges.map(|x| (x, 3)));
    check!(values, |pair| {
        let (x, y) = pair;
        let wide = [x / 7, x % 1000, x / 0xFFFF_FFFF_FFFF_FFF1, x / y, x % y];
        let signed = [x as i64 / -8, x as i64 % 10, x as i64 / i64::MIN, (x as i32 % -4) as i64];
        (wide, signed, x as u32 / 3, x as u32 % y as u32, x as i8 / 5, x as u16 % 641)
    });
}

#[test]
fn lookups_of_neighbours_and_of_strangers() {
    let table = Vec::from_iter((0..5000).map(|i| i as i16 * -3));
    check!(0..4000usize, |i| {
        // The ends of each run of 32 are in order, and two between them are not.
        let swapped = if i % 32 == 5 { i + 1 } else { i };
        (table[i + 7], table[swapped], table[i * i % 5000], table[i.saturating_sub(1)])
    });
}
