//! Variables, branches, loops and early exits.

use std::f32;

use cl_collections::prelude::*;

#[test]
fn bindings_shadow_and_assignments_happen_in_order() {
    like_rust!(-20..20i32, |mut x: i32| {
        let before = x;
        x += 3;
        let x = x as f32 * f32::consts::PI;
        let (mut a, mut b): (i32, i32) = (before, 2);
        (a, b) = (b, a + b);
        std::mem::swap(&mut a, &mut b);
        let stale = a + {
            a *= 2;
            a
        };
        let late;
        if before > 0 {
            late = 1u8;
            b += 1;
        } else {
            late = 2;
        }
        const STEP: i32 = 7;
        (before, x, a, b, stale, late, STEP + const { 1 << 4 })
    });
}

#[test]
fn branches_give_values_and_short_circuit() {
    like_rust!(-20..20i32, |x| {
        let mut calls = 0;
        let size = if x < -5 {
            -1.0
        } else if x < 5 {
            0.0
        } else {
            x as f32
        };
        let both = x > 0 && {
            calls += 1;
            100 / x > 9
        };
        let either = x == 0 || {
            calls += 10;
            100 % x == 0
        };
        (size, both, either, calls)
    });
}

#[test]
fn loops_break_continue_and_give_values() {
    like_rust!(1..300u32, |start| {
        let (mut n, mut steps) = (start, 0);
        while n != 1 {
            n = if n & 1 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        let mut k = 0;
        let root = loop {
            k += 1;
            if k % 3 == 0 {
                continue;
            }
            if k * k >= start {
                break k as f32 + 0.5;
            }
        };
        let mut rest = start;
        while let Some(less) = rest.checked_sub(7) {
            if less == 20 {
                break;
            }
            rest = less;
        }
        (steps, root, rest)
    });
}

#[test]
fn labels_leave_outer_loops_and_blocks() {
    like_rust!(0..200u32, |n| {
        let mut visited = 0;
        'rows: for row in 0..n % 13 {
            for column in 0..10 {
                if column > row {
                    continue 'rows;
                }
                if row * column == n / 4 + 5 {
                    break 'rows;
                }
                visited += column;
            }
            visited += 1000;
        }
        let mut a = 0;
        let squares = 'search: loop {
            a += 1;
            for b in 1..=a {
                if a * a + b * b >= n {
                    break 'search (a, b);
                }
            }
        };
        let class = 'class: {
            if n < 10 {
                break 'class 0;
            }
            if n % 2 == 1 {
                break 'class 1;
            }
            2
        };
        (visited, squares, class)
    });
}

#[test]
fn return_leaves_from_any_depth() {
    like_rust!(0..400u32, |n| -> Option<u32> {
        if n < 2 {
            return None;
        }
        let odd = if n % 2 == 1 { n } else { return Some(2) };
        let mut divisor = 3;
        loop {
            match odd % divisor {
                0 => return Some(divisor),
                _ if divisor * divisor > odd => return None,
                _ => divisor += 2,
            }
        }
    });
}

#[test]
fn question_mark_and_the_methods_of_option() {
    like_rust!(0..=255u8, |x| {
        let doubled = x.checked_mul(2)?;
        let mut total = 0u8;
        for step in 0..doubled % 5 {
            total = total.checked_add(doubled.checked_sub(step * 9)?)?;
        }
        let maybe = x.checked_sub(20);
        let mapped = maybe.map(|n| n / 2).filter(|&n| n != 7).and_then(|n| 100u8.checked_div(n));
        let defaults = [
            maybe.unwrap_or(3),
            maybe.unwrap_or_default(),
            maybe.unwrap_or_else(|| x.pow(2)),
            maybe.map_or(9, |n| n + x),
            maybe.map_or_else(|| x.pow(3), |n| n + 1),
        ];
        let others = [
            maybe.or(mapped),
            maybe.or_else(|| x.checked_sub(3)),
            maybe.and(mapped),
            maybe.xor(mapped),
        ];
        let tests = [maybe.is_some_and(|n| n > 5), maybe.is_none_or(|n| n > 5), maybe == Some(1)];
        Some((total, mapped, defaults, others, tests, maybe.is_none(), maybe.zip(mapped)))
    });
}

#[test]
fn a_diverging_branch_fits_any_type() {
    like_rust!(1..50i32, |x| {
        assert!(x > 0, "{x} is not positive");
        assert_ne!(x, 0);
        debug_assert!(x < 50);
        let half = if x < 100 { x / 2 } else { panic!("too large") };
        let pair = match x % 2 {
            0 => (half, true),
            1 => (x, false),
            _ => unreachable!(),
        };
        let Some(less) = (x as u32).checked_sub(10) else { return (pair, 0) };
        (pair, less)
    });
}

#[test]
fn unsuffixed_variables_infer_as_in_rust() {
    like_rust!([0.5f32, 2.0, -3.25], |x| {
        let (mut total, mut count) = (0.0, 0);
        for i in 0..4 {
            total += x * i as f32;
            count += i;
        }
        let scaled = 2.0 * x;
        (total.abs().sqrt(), scaled.abs(), (1.0 - x * x).max(0.0), count, (-x).floor())
    });
}

#[test]
fn mandelbrot() {
    like_rust!((0..40).flat_map(|row| (0..40).map(move |column| (row, column))), |(
        row,
        column,
    )| {
        let (cx, cy) = (column as f32 / 16.0 - 2.0, row as f32 / 16.0 - 1.25);
        let (mut x, mut y, mut rounds) = (0.0f32, 0.0f32, 0u32);
        while rounds < 200 && x * x + y * y <= 4.0 {
            (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
            rounds += 1;
        }
        rounds
    });
}
