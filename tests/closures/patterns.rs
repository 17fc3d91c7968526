//! `match`, `if let` and destructuring.

use std::cmp::Ordering;

use cl_collections::prelude::*;

use crate::compare::{float_edges, pairs};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Cell {
    Dead,
    Alive,
    Wall,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Reading {
    cell: Cell,
    level: Option<i8>,
    history: [u8; 4],
}

#[test]
#[allow(clippy::match_overlapping_arm, reason = "the first arm that matches must win")]
fn literals_ranges_constants_and_guards() {
    const LUCKY: i8 = 77;
    like_rust!(i8::MIN..=i8::MAX, |x| {
        let class = match x {
            i8::MIN => 0,
            ..-100 => 1,
            -1 | 1 | 3..=5 => 2,
            LUCKY => 3,
            n @ (10..20 | 30..=40) if n % 2 == 0 => n,
            n if n < 0 => -n,
            100.. => 5,
            _ => 6,
        };
        (class, matches!(x as u8, b'a'..=b'z' | b'_'), matches!(x, n if n > 3))
    });
}

#[test]
fn floats_match_by_value() {
    like_rust!(float_edges::<f32>(), |x| match x {
        0.0 => 0,
        -1.5..=1.5 => 1,
        f32::INFINITY => 2,
        _ => 3,
    });
}

#[test]
fn tuples_enums_and_orderings() {
    let cells = [Cell::Dead, Cell::Alive, Cell::Wall];
    like_rust!((0..27).map(|i| (cells[i % 3], i as u8 / 3)), |(cell, neighbours)| {
        use Cell::*;
        let next = match (cell, neighbours) {
            (Wall, _) => Wall,
            (Alive, 2 | 3) | (Cell::Dead, 3) => Alive,
            _ => Dead,
        };
        let mut score = 0;
        match neighbours.cmp(&3) {
            Ordering::Less => score -= 1,
            Ordering::Equal => {}
            Ordering::Greater => score += 1,
        }
        (next, next == cell, score)
    });
}

#[test]
fn options_nest_and_alternatives_bind() {
    like_rust!(pairs(&[None, Some(0), Some(4), Some(-9i32)]), |(a, b)| {
        let merged = match (a, b) {
            (Some(0), _) => None,
            (Some(x), Some(y)) if x != y => Some(x + y),
            (Some(x), None) | (None, Some(x)) => Some(x * 2),
            _ => Some(-1),
        };
        let nested = match a.map(|x| 8i32.checked_div(x)) {
            Some(Some(quotient)) => quotient,
            Some(None) => 100,
            None => 200,
        };
        // A guard that fails is tried again on the next alternative.
        let negative = match (a, b) {
            (Some(x), _) | (_, Some(x)) if x < 0 => x,
            _ => 0,
        };
        let chained = if let Some(x) = a
            && x != 0
            && let Some(y) = b
        {
            y / x
        } else if let Some(y) = b {
            y + 1
        } else {
            7
        };
        (merged, nested, negative, chained)
    });
}

#[test]
fn structs_and_arrays_destructure() {
    let reading = |i: u8| Reading {
        cell: if i < 6 { Cell::Alive } else { Cell::Wall },
        level: (i % 3 < 2).then_some(i as i8 - 4),
        history: [i % 2, i, i + 1, 9 - i],
    };
    like_rust!((0..9).map(reading), |whole @ Reading { history: [first, second, ..], .. }| {
        let Reading { mut level, history: [.., last], .. } = whole;
        let (head, .., tail) = (first, 1.5, true, last);
        if let Reading { cell: Cell::Alive, level: Some(low @ ..0), .. } = whole {
            level = Some(-low);
        }
        let shape = match whole.history {
            [0, _, x, _] => x,
            [_, .., 2] => 50,
            _ => second,
        };
        (level, shape, head, tail)
    });
}
