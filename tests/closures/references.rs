//! A kernel erases references, and still reads and writes what Rust does, when Rust does.
#![allow(unused_mut, clippy::all, reason = "the odd spellings are what is tested")]

use std::ops::{AddAssign, Deref};

use cl_collections::prelude::*;

#[cl_fn]
fn add_ten(mut target: &mut i32, mut items: &mut [i32]) {
    *target += 10;
    items[0] += 10;
}

#[cl_fn]
fn raise(slot: &mut Option<i32>, pair: &mut (i32, i32)) {
    if let Some(value) = slot {
        *value += 1;
    }
    let (first, _) = pair;
    let mut again = first;
    *again += 2;
}

#[test]
fn a_write_through_a_mut_binding_arrives() {
    like_rust!([1, 2], |x: i32| {
        let (mut a, mut b, mut c, mut slot, mut pair) = ([x, 5], [x; 3], x, Some(x), (x, x));
        for mut v in a.iter_mut() {
            *v += 10;
        }
        for (mut i, mut v) in b.iter_mut().enumerate() {
            i += 1;
            *v *= i as i32;
        }
        for (mut v, w) in a.iter_mut().zip(&mut b) {
            let mut moved = w;
            *moved += *v;
            *v += 1;
        }
        b.iter_mut().for_each(|mut v| *v += 100);
        let total = b.iter_mut().fold(0, |sum, mut v| {
            *v += 1;
            sum + *v
        });
        let doubled: i32 = (a.iter_mut())
            .map(|mut v| {
                *v *= 2;
                *v
            })
            .sum();
        add_ten(&mut c, &mut a);
        raise(&mut slot, &mut pair);
        (a, b, c, slot, pair, total, doubled)
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Big([u32; 17]);

#[cl_fn]
impl Big {
    fn first_plus(self, more: u32) -> u32 {
        self.0[0] + more
    }

    fn advance(&mut self) -> u32 {
        self.0[0] += 100;
        1
    }

    fn copy(&self) -> Self {
        *self
    }
}

#[cl_fn]
fn left_of(pair: &(u32, u32)) -> u32 {
    pair.0
}

#[test]
fn a_value_is_read_before_what_follows_changes_it() {
    like_rust!([1u32, 2], |x: u32| {
        let (mut b, mut pair, mut maybe) = (Big([x; 17]), (x, x), Some([x; 20]));
        let receiver = b.first_plus(b.advance());
        let (result, _) = (b.copy(), b.advance());
        b.copy().advance();
        let part = left_of(&pair) + {
            pair.0 += 50;
            0
        };
        let (payload, ()) = (maybe.unwrap(), maybe = Some([9; 20]));
        (receiver, result, b, part, pair, payload, maybe)
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Score(u32);

#[cl_fn]
impl AddAssign<u32> for Score {
    fn add_assign(&mut self, points: u32) {
        self.0 += points;
    }
}

#[test]
fn operands_are_computed_in_rusts_order() {
    like_rust!([1u32, 2], |x: u32| {
        let (mut numbers, mut scores, mut i, mut j, mut k) = ([0; 2], [Score(0); 2], 0, 0, 0);
        numbers[i] += {
            i += 1;
            x
        };
        scores[j] += {
            j += 1;
            x
        };
        let is_inside = (k..2).contains(&{
            k += 1;
            0
        });
        (numbers, scores, i + j + k, is_inside)
    });
}

#[derive(Clone, Copy, Element)]
struct Inner {
    id: u32,
}

#[derive(Clone, Copy, Element)]
struct Outer {
    id: u32,
    inner: Inner,
}

impl Deref for Outer {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.inner
    }
}

#[cl_fn]
fn own_id(outer: &Outer) -> u32 {
    (*outer).id
}

#[test]
fn a_star_on_a_capture_follows_deref_and_on_a_reference_does_not() {
    let (outer, boxed) = (Outer { id: 1, inner: Inner { id: 2 } }, Box::new(3u32));
    like_rust!([0u32], |x: u32| [x + (*outer).id, outer.id, own_id(&outer), *boxed]);
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Point {
    x: i32,
    y: i32,
}

#[test]
fn assignments_destructure() {
    like_rust!([(1, 2), (7, -7)], |(mut a, mut b): (i32, i32)| {
        let (mut c, mut d, mut score, mut row) = (0, 0, 0u32, [0; 2]);
        let before = (c, d, score);
        [a, b] = [b, a];
        Point { x: c, y: row[1] } = Point { x: a + 1, y: b + 1 };
        Point { y: d, .. } = Point { x: a, y: b };
        Score(score) = Score(5);
        (a, .., [_, row[0]]) = (b, 0, 0, [a, c]);
        [.., b] = row;
        (a, b, c, d, score, row, before)
    });
}
