//! Where a float histogram's bins start, by exact arithmetic.

use num_traits::float::FloatCore;
use rayon::prelude::*;

use crate::stage::{Float, Num};
use crate::threads;

/// An integer times a power of two. The integer has at most 85 bits.
#[derive(Clone, Copy)]
struct Dyadic(i128, i32);

impl Dyadic {
    fn of(value: f64, factor: i128) -> Dyadic {
        let (mantissa, exponent, sign) = FloatCore::integer_decode(value);
        Dyadic(i128::from(mantissa) * i128::from(sign) * factor, exponent.into())
    }

    /// The power of two that it is just below in magnitude.
    fn order(self) -> i32 {
        self.0.unsigned_abs().checked_ilog2().map_or(i32::MIN, |log| log as i32 + 1 + self.1)
    }
}

fn sum_is_negative(mut terms: [Dyadic; 3]) -> bool {
    loop {
        terms.sort_unstable_by_key(|term| std::cmp::Reverse(term.order()));
        let [a, b, c] = terms;
        // Else the two largest are alike enough in size for their sum to fit.
        if b.0 == 0 || a.order() > b.order() + 2 {
            return a.0 < 0;
        }
        let exponent = a.1.min(b.1);
        let sum = (a.0 << (a.1 - exponent)) + (b.0 << (b.1 - exponent));
        terms = [Dyadic(sum, exponent), c, Dyadic(0, 0)];
    }
}

/// The floats in their order, as integers.
fn rank<F: Float>(value: F) -> i128 {
    let magnitude = i128::from(value.abs().to_raw());
    if value < F::zero() { -magnitude } else { magnitude }
}

fn of_rank<F: Float>(rank: i128) -> F {
    let magnitude = F::from_raw(rank.unsigned_abs() as u64);
    if rank < 0 { -magnitude } else { magnitude }
}

/// For each `k` up to and including `bins`, the least float from `low + k * (high - low) / bins` on.
pub fn edges<F: Float>(low: F, high: F, bins: usize) -> Vec<F> {
    const EDGES_PER_JOB: usize = 1 << 12;
    let (ends, [low, high]) = ([low, high].map(rank), [low, high].map(F::cast::<f64>));
    let edge = |k: usize| {
        let [rest, k_parts, all] = [bins - k, k, bins].map(|count| count as i128);
        let is_before = |rank| {
            let value = Dyadic::of(of_rank::<F>(rank).cast(), all);
            sum_is_negative([value, Dyadic::of(low, -rest), Dyadic::of(high, -k_parts)])
        };
        let share = k as f64 / bins as f64;
        let guess = rank((low * (1.0 - share) + high * share).cast::<F>()).clamp(ends[0], ends[1]);
        // The guess is a float or two off, unless the edge is near zero.
        let (mut before, mut after) = ((guess - 2).max(ends[0] - 1), (guess + 2).min(ends[1]));
        if (before >= ends[0] && !is_before(before)) || is_before(after) {
            (before, after) = (ends[0] - 1, ends[1]);
        }
        while after - before > 1 {
            let middle = (before + after).div_euclid(2);
            *(if is_before(middle) { &mut before } else { &mut after }) = middle;
        }
        of_rank(after)
    };
    match bins < EDGES_PER_JOB {
        true => (0..=bins).map(edge).collect(),
        false => threads::run(|| {
            (0..bins + 1).into_par_iter().with_min_len(EDGES_PER_JOB).map(edge).collect()
        }),
    }
}
