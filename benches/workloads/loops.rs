//! Loops of small steps, and results that share a pass.

use cl_collections::Result;
use cl_collections::prelude::*;
use rayon::prelude::*;

use super::{Bench, Row, random, uniform};

pub const ROWS: &[Row] = &[
    ("solver_16k", |bench| solver(bench, 1 << 14)),
    ("solver_1m", |bench| solver(bench, 1 << 20)),
    ("sum_min_max", sum_min_max),
    ("partition", partition),
    ("argmax", argmax),
];

const ROUNDS: usize = 200;
const CHUNK: usize = 1 << 14;

/// Conjugate gradients on a Laplacian of one dimension.
fn solve(b: &CLVec<f32>) -> Result<CLVec<f32>> {
    let len = b.len()?;
    let (mut x, mut r, mut p) = (CLVec::repeat_n(0.0, len), b.clone(), b.clone());
    let mut rr = (&r * &r).lazy_sum();
    for _ in 0..ROUNDS {
        let ap = CLVec::range(0..len).map(cl!(|i| {
            let left = if i > 0 { p[i - 1] } else { 0.0 };
            let right = if i + 1 < len { p[i + 1] } else { 0.0 };
            2.0 * p[i] - left - right
        }));
        let alpha = &rr / (&p * &ap).lazy_sum();
        x += &p * &alpha;
        r -= &ap * &alpha;
        let next = (&r * &r).lazy_sum();
        p = &r + &p * (&next / &rr);
        rr = next;
    }
    x.eval()
}

/// Works in place, on chunks of so many. `p` has a zero at each end.
fn solve_in_chunks(b: &[f32], chunk: usize) -> Vec<f32> {
    let (mut x, mut ap, mut r) = (vec![0.0; b.len()], vec![0.0; b.len()], b.to_vec());
    let (mut p, mut rr) = ([&[0.0], b, &[0.0]].concat(), b.iter().map(|b| b * b).sum::<f32>());
    for _ in 0..ROUNDS {
        let products = ap.par_chunks_mut(chunk).enumerate().map(|(number, ap)| {
            let rows = ap.iter_mut().zip(p[number * chunk..].windows(3));
            rows.map(|(ap, p)| (*ap = 2.0 * p[1] - p[0] - p[2], *ap * p[1]).1).sum::<f32>()
        });
        let alpha = rr / products.sum::<f32>();
        let chunks = (
            x.par_chunks_mut(chunk),
            r.par_chunks_mut(chunk),
            p[1..].par_chunks(chunk),
            ap.par_chunks(chunk),
        );
        let squares = chunks.into_par_iter().map(|(x, r, p, ap)| {
            x.iter_mut().zip(p).for_each(|(x, p)| *x += p * alpha);
            r.iter_mut().zip(ap).map(|(r, ap)| (*r -= ap * alpha, *r * *r).1).sum::<f32>()
        });
        let previous = std::mem::replace(&mut rr, squares.sum());
        p[1..].par_chunks_mut(chunk).zip(r.par_chunks(chunk)).for_each(|(p, r)| {
            p.iter_mut().zip(r).for_each(|(p, r)| *p = r + *p * (rr / previous));
        });
    }
    x
}

/// Rounding steers each solver a little differently, so what they minimise is compared.
fn solver(bench: &mut Bench, len: usize) -> Result<()> {
    let (bs, b) = uniform(1, len, -1.0..1.0)?;
    let energy = |x: &[f32]| x.iter().zip(&bs).map(|(&x, &b)| f64::from(x * b)).sum::<f64>();
    bench.compare(
        len * ROUNDS,
        || solve(&b),
        || solve_in_chunks(&bs, len),
        || solve_in_chunks(&bs, CHUNK),
        |ours, plain| Ok((energy(&ours.into_vec()?) / energy(&plain) - 1.0).abs() < 0.01),
    )
}

fn sum_min_max(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len, 0.0..1000.0)?;
    let join = |a: (f64, f32, f32), b: (f64, f32, f32)| (a.0 + b.0, a.1.min(b.1), a.2.max(b.2));
    let of_one = |&x: &f32| (f64::from(x), x, x);
    bench.compare(
        xs.len(),
        || x.lazy_sum().zip(&x.lazy_min()).zip(&x.lazy_max()).get(),
        || xs.iter().map(of_one).reduce(join),
        || xs.par_iter().map(of_one).reduce_with(join),
        |((sum, min), max), plain| {
            Ok(plain.is_some_and(|it| {
                (f64::from(sum) / it.0 - 1.0).abs() < 1e-5 && (min, max) == (Some(it.1), Some(it.2))
            }))
        },
    )
}

fn partition(bench: &mut Bench) -> Result<()> {
    let (xs, x) = random(1, bench.len, |random| random.u32(..))?;
    bench.compare(
        xs.len(),
        || {
            let (low, high) = x.partition(cl!(|x| x < 1 << 31));
            Ok((low.eval()?, high.eval()?))
        },
        || xs.iter().partition::<Vec<u32>, _>(|&&x| x < 1 << 31),
        || xs.par_iter().partition(|&&x| x < 1 << 31),
        |(low, high), plain| Ok((low.into_vec()?, high.into_vec()?) == plain),
    )
}

fn argmax(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len, 0.0..1.0)?;
    let by_value = |a: &(usize, f32), b: &(usize, f32)| a.1.total_cmp(&b.1);
    bench.compare(
        xs.len(),
        || x.enumerate().max_by_key(|(_, x)| x),
        || xs.iter().copied().enumerate().max_by(by_value),
        || xs.par_iter().copied().enumerate().max_by(by_value),
        |ours, plain| Ok(ours == plain),
    )
}
