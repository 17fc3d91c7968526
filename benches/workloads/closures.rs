//! Closures with loops, lookups and helper functions. Their sizes follow the length; at 2^28 they
//! are those of the CUDA peers.

use cl_collections::Result;
use cl_collections::prelude::*;
use rayon::prelude::*;

use super::{Bench, Row, random, uniform};

pub const ROWS: &[Row] = &[
    ("mandelbrot", mandelbrot),
    ("black_scholes", black_scholes),
    ("stencil", stencil),
    ("nbody", nbody),
    ("hash_u32", hash_u32),
    ("hash_u64", hash_u64),
    ("collatz", collatz),
    ("binary_search", binary_search),
];

#[cl_fn]
fn escape_time(row: usize, column: usize, side: f32) -> u32 {
    let (real, imaginary) = (-2.0 + 3.0 * column as f32 / side, -1.5 + 3.0 * row as f32 / side);
    let (mut x, mut y, mut steps) = (0.0f32, 0.0f32, 0);
    while steps < 1000 && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + real, 2.0 * x * y + imaginary);
        steps += 1;
    }
    steps
}

fn mandelbrot(bench: &mut Bench) -> Result<()> {
    let side = (bench.len / 16).isqrt();
    bench.compare_maps(
        side * side,
        || CLVec::grid(side, side).map(cl!(|(row, column)| escape_time(row, column, side as f32))),
        |index| escape_time(index / side, index % side, side as f32),
        |a, b| a == b,
    )
}

#[cl_fn]
fn normal_cdf(d: f32) -> f32 {
    let k = 1.0 / (1.0 + 0.231_641_9 * d.abs());
    let series = k
        * (0.319_381_53
            + k * (-0.356_563_78 + k * (1.781_477_9 + k * (-1.821_256 + k * 1.330_274_5))));
    let tail = 0.398_942_3 * (-0.5 * d * d).exp() * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}

#[cl_fn]
fn call_and_put(spot: f32, strike: f32, years: f32, rate: f32, volatility: f32) -> (f32, f32) {
    let spread = volatility * years.sqrt();
    let d1 = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
    let (n1, n2) = (normal_cdf(d1), normal_cdf(d1 - spread));
    let discounted = strike * (-rate * years).exp();
    (spot * n1 - discounted * n2, discounted * (1.0 - n2) - spot * (1.0 - n1))
}

fn black_scholes(bench: &mut Bench) -> Result<()> {
    // The CUDA peer prices 2^26.
    let len = bench.len.min(1 << 26);
    let ((spots, spot), (strikes, strike)) =
        (uniform(1, len, 5.0..30.0)?, uniform(2, len, 1.0..100.0)?);
    let (terms, years) = uniform(3, len, 0.25..10.0)?;
    let (rate, volatility) = std::hint::black_box((0.02, 0.3));
    let price = |((&s, &k), &t): ((&f32, &f32), &f32)| call_and_put(s, k, t, rate, volatility);
    let is_close =
        |(a, b): ((f32, f32), (f32, f32))| (a.0 - b.0).abs().max((a.1 - b.1).abs()) < 1e-3;
    let options = || spot.zip(&strike).zip(&years);
    bench.compare(
        len,
        || options().map(cl!(|((s, k), t)| call_and_put(s, k, t, rate, volatility))).eval(),
        || spots.iter().zip(&strikes).zip(&terms).map(price).collect::<Vec<_>>(),
        || spots.par_iter().zip(&strikes).zip(&terms).map(price).collect(),
        |ours, plain| Ok(ours.into_vec()?.into_par_iter().zip_eq(plain).all(is_close)),
    )
}

#[cl_fn]
fn smoothed(cells: &[f32], row: usize, column: usize, side: usize) -> f32 {
    let i = row * side + column;
    if row == 0 || column == 0 || row == side - 1 || column == side - 1 {
        return cells[i];
    }
    0.2 * (cells[i] + cells[i - 1] + cells[i + 1] + cells[i - side] + cells[i + side])
}

fn stencil(bench: &mut Bench) -> Result<()> {
    let side = (bench.len / 4).isqrt();
    let (plain, cells) = uniform(1, side * side, 0.0..1000.0)?;
    bench.compare_maps(
        side * side,
        || CLVec::grid(side, side).map(cl!(|(row, column)| smoothed(&cells, row, column, side))),
        |index| smoothed(&plain, index / side, index % side, side),
        |a, b| a == b,
    )
}

#[derive(Clone, Copy, Element)]
struct Body {
    x: f32,
    y: f32,
    z: f32,
    mass: f32,
}

#[cl_fn]
fn acceleration(body: Body, bodies: &[Body]) -> (f32, f32, f32) {
    let mut total = (0.0, 0.0, 0.0);
    // Indexed, so that the bounds check is part of what is timed.
    #[allow(clippy::needless_range_loop)]
    for j in 0..bodies.len() {
        let other = bodies[j];
        let (dx, dy, dz) = (other.x - body.x, other.y - body.y, other.z - body.z);
        let squared = dx * dx + dy * dy + dz * dz + 0.01;
        let pull = other.mass / (squared * squared.sqrt());
        total = (total.0 + dx * pull, total.1 + dy * pull, total.2 + dz * pull);
    }
    total
}

fn nbody(bench: &mut Bench) -> Result<()> {
    let count = (bench.len * 16).isqrt();
    let (plain, bodies) = random(1, count, |random| Body {
        x: random.f32(),
        y: random.f32(),
        z: random.f32(),
        mass: random.f32(),
    })?;
    bench.compare_maps(
        count,
        || bodies.map(cl!(|body| acceleration(body, &bodies))),
        |i| acceleration(plain[i], &plain),
        |a, b| a == b,
    )
}

#[cl_fn]
fn mix_32(mut x: u32) -> u32 {
    x = (x ^ (x >> 16)).wrapping_mul(0x85EB_CA6B);
    x = (x ^ (x >> 13)).wrapping_mul(0xC2B2_AE35);
    x ^ (x >> 16)
}

fn hash_u32(bench: &mut Bench) -> Result<()> {
    let (plain, keys) = random(1, bench.len, |random| random.u32(..))?;
    bench.compare_exactly(&plain, || keys.map(cl!(|key| mix_32(key))), mix_32)
}

#[cl_fn]
fn mix_64(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}

fn hash_u64(bench: &mut Bench) -> Result<()> {
    let (plain, keys) = random(1, bench.len, |random| random.u64(..))?;
    bench.compare_exactly(&plain, || keys.map(cl!(|key| mix_64(key))), mix_64)
}

#[cl_fn]
fn collatz_length(mut n: u64) -> u32 {
    let mut steps = 0;
    while n != 1 {
        n = if n & 1 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

fn collatz(bench: &mut Bench) -> Result<()> {
    let len = bench.len;
    bench.compare_maps(
        len,
        || CLVec::range(1..=len as u64).map(cl!(|n| collatz_length(n))),
        |index| collatz_length(index as u64 + 1),
        |a, b| a == b,
    )
}

fn binary_search(bench: &mut Bench) -> Result<()> {
    let (mut sorted, _) = random(2, 1 << 16, |random| random.u32(..))?;
    sorted.sort_unstable();
    let (table, (plain, keys)) =
        (CLVec::from(&sorted), random(1, bench.len, |random| random.u32(..))?);
    bench.compare_exactly(
        &plain,
        || keys.map(cl!(|key| table.partition_point(|&entry| entry < key) as u32)),
        |key| sorted.partition_point(|&entry| entry < key) as u32,
    )
}
