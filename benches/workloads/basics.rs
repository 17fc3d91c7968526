//! Maps and reduces that memory's speed should limit.

use cl_collections::Result;
use rayon::prelude::*;

use super::{Bench, Row, random, uniform};

pub const ROWS: &[Row] = &[
    ("map_cos", map_cos),
    ("saxpy", saxpy),
    ("sum", sum),
    ("sum_u32", sum_u32),
    ("cos_sum", cos_sum),
    ("dot", dot),
    ("affine_reduce", affine_reduce),
    ("small_sum", small_sum),
];

fn map_cos(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len, 0.0..1000.0)?;
    bench.compare(
        xs.len(),
        || x.map(|x| (x / 100.0).cos()).eval(),
        || xs.iter().map(|x| (x / 100.0).cos()).collect::<Vec<_>>(),
        || xs.par_iter().map(|x| (x / 100.0).cos()).collect(),
        |ours, plain| {
            Ok(ours.into_vec()?.par_iter().zip_eq(plain).all(|(a, b)| (a - b).abs() < 5e-7))
        },
    )
}

fn saxpy(bench: &mut Bench) -> Result<()> {
    let ((xs, x), (ys, y), a) =
        (uniform(1, bench.len, 0.0..1000.0)?, uniform(2, bench.len, 0.0..1000.0)?, 2.5);
    bench.compare(
        xs.len(),
        || x.zip(&y).map(|(x, y)| x * a + y).eval(),
        || xs.iter().zip(&ys).map(|(x, y)| x * a + y).collect::<Vec<_>>(),
        || xs.par_iter().zip(&ys).map(|(x, y)| x * a + y).collect(),
        |ours, plain| Ok(ours.into_vec()? == plain),
    )
}

/// Plain `f32` sums drift, so ours is checked against its error bound around an `f64` sum.
pub fn compare_sums<I: ParallelIterator<Item = f32>>(
    bench: &mut Bench,
    len: usize,
    ours: impl Fn() -> Result<f32>,
    iterator: impl Fn() -> f32,
    terms: impl Fn() -> I,
) -> Result<()> {
    let exact: f64 = terms().map(f64::from).sum();
    let magnitudes: f64 = terms().map(|term| f64::from(term.abs())).sum();
    let bound = f64::from(len.max(1).ilog2() + 32) * f64::from(f32::EPSILON) * magnitudes;
    bench.compare(
        len,
        ours,
        iterator,
        || terms().sum(),
        |ours, _| Ok((f64::from(ours) - exact).abs() <= bound),
    )
}

fn sum(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len, 0.0..1000.0)?;
    compare_sums(bench, xs.len(), || x.sum(), || xs.iter().sum(), || xs.par_iter().copied())
}

/// Unlike a float sum, rayon's vectorises.
fn sum_u32(bench: &mut Bench) -> Result<()> {
    let (xs, x) = random(1, bench.len, |random| random.u32(..))?;
    let total = |values: &[u32]| values.iter().fold(0u32, |sum, &x| sum.wrapping_add(x));
    bench.compare(
        xs.len(),
        || x.sum(),
        || total(&xs),
        || xs.par_chunks(1 << 16).map(total).reduce(|| 0, u32::wrapping_add),
        |ours, plain| Ok(ours == plain),
    )
}

fn cos_sum(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len, 0.0..1000.0)?;
    let term = |x: &f32| (x / 100.0).cos();
    let ours = || x.map(|x| (x / 100.0).cos()).sum();
    compare_sums(bench, xs.len(), ours, || xs.iter().map(term).sum(), || xs.par_iter().map(term))
}

fn dot(bench: &mut Bench) -> Result<()> {
    let ((xs, x), (ys, y)) =
        (uniform(1, bench.len, 0.0..1000.0)?, uniform(2, bench.len, 0.0..1000.0)?);
    let term = |(x, y): (&f32, &f32)| x * y;
    let ours = || x.zip(&y).map(|(x, y)| x * y).sum();
    compare_sums(
        bench,
        xs.len(),
        ours,
        || xs.iter().zip(&ys).map(term).sum(),
        || xs.par_iter().zip(&ys).map(term),
    )
}

/// Half as many elements, to read the same bytes as `sum`.
fn affine_reduce(bench: &mut Bench) -> Result<()> {
    let (plain, maps) = random(3, bench.len / 2, |random| (random.u32(..) | 1, random.u32(..)))?;
    let compose = |(a, b): (u32, u32), (c, d): (u32, u32)| {
        (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
    };
    bench.compare(
        plain.len(),
        || maps.reduce(|(a, b), (c, d)| (a * c, b * c + d)),
        || plain.iter().copied().reduce(compose),
        || plain.par_iter().copied().reduce_with(compose),
        |ours, plain| Ok(ours == plain),
    )
}

fn small_sum(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, 1000, 0.0..1000.0)?;
    let term = |x: &f32| x * x;
    compare_sums(
        bench,
        xs.len(),
        || x.map(|x| x * x).sum(),
        || xs.iter().map(term).sum(),
        || xs.par_iter().map(term),
    )
}
