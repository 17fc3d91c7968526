//! Closures with loops, lookups and helper functions. Their sizes follow the length; at 2^28 they
//! are those of the CUDA peers.

use cl_collections::Result;
use cl_collections::prelude::*;

use super::{Bench, Row, random, uniform};

pub const ROWS: &[Row] = &[
    ("mandelbrot", mandelbrot),
    ("black_scholes", black_scholes),
    ("stencil", stencil),
    ("nbody", nbody),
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
    let len = bench.len / 4;
    let ((spots, spot), (strikes, strike)) =
        (uniform(1, len, 5.0..30.0)?, uniform(2, len, 1.0..100.0)?);
    let (terms, years) = uniform(3, len, 0.25..10.0)?;
    let (rate, volatility) = std::hint::black_box((0.02, 0.3));
    bench.compare_maps(
        len,
        || {
            spot.zip(&strike)
                .zip(&years)
                .map(cl!(|((s, k), t)| call_and_put(s, k, t, rate, volatility)))
        },
        |i| call_and_put(spots[i], strikes[i], terms[i], rate, volatility),
        |a, b| (a.0 - b.0).abs() < 1e-3 && (a.1 - b.1).abs() < 1e-3,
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
