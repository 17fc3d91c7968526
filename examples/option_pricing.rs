//! Prices an option by Monte Carlo, and checks it by the Black-Scholes formula. Drawing, pricing
//! and summing are one pass, so no path is stored, however many there are. The same function, run on
//! dual numbers, gives the price's slopes: the Greeks.

mod common;

use std::f32::consts::TAU;
use std::ops::{Add, Mul};

use cl_collections::{prelude::*, random::philox};
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// How many paths
    #[arg(long, default_value_t = 10_000_000, value_parser = common::within(1000..=1usize << 36))]
    size: usize,
}

const SEED: u32 = 2024;

/// The right to buy a share for `strike` after `years`.
#[derive(Clone, Copy, Element)]
struct Call {
    spot: f32,
    strike: f32,
    years: f32,
    rate: f32,
    volatility: f32,
}

/// What the payoff needs of a number.
#[cl_fn]
trait Number: Element + Add<Output = Self> + Mul<Output = Self> {
    fn constant(value: f32) -> Self;
    fn exponential(self) -> Self;
    fn positive_part(self) -> Self;
}

#[cl_fn]
impl Number for f32 {
    fn constant(value: f32) -> f32 {
        value
    }

    fn exponential(self) -> f32 {
        self.exp()
    }

    fn positive_part(self) -> f32 {
        self.max(0.0)
    }
}

/// A value, and its slopes by two inputs.
#[derive(Clone, Copy, Element)]
struct Dual(f32, [f32; 2]);

#[cl_fn]
impl Add for Dual {
    type Output = Dual;

    fn add(self, other: Dual) -> Dual {
        Dual(self.0 + other.0, [0, 1].map(|by| self.1[by] + other.1[by]))
    }
}

#[cl_fn]
impl Mul for Dual {
    type Output = Dual;

    #[allow(clippy::suspicious_arithmetic_impl, reason = "the product rule adds")]
    fn mul(self, other: Dual) -> Dual {
        Dual(self.0 * other.0, [0, 1].map(|by| self.1[by] * other.0 + self.0 * other.1[by]))
    }
}

#[cl_fn]
impl Number for Dual {
    fn constant(value: f32) -> Dual {
        Dual(value, [0.0; 2])
    }

    fn exponential(self) -> Dual {
        Dual(self.0.exp(), self.1.map(|slope| slope * self.0.exp()))
    }

    fn positive_part(self) -> Dual {
        if self.0 > 0.0 { self } else { Dual::constant(0.0) }
    }
}

#[cl_fn]
impl Call {
    /// Today's value of what the option pays, on the path that two uniform numbers choose.
    fn payoff_at<N: Number>(&self, spot: N, volatility: N, (u, v): (f32, f32)) -> N {
        let normal = N::constant((-2.0 * (1.0 - u).ln()).sqrt() * (TAU * v).cos());
        let spread = volatility * N::constant(self.years.sqrt());
        let share = spot * (spread * (normal + N::constant(-0.5) * spread)).exponential();
        (share + N::constant(-self.discounted_strike())).positive_part()
    }

    fn payoff(&self, draws: (f32, f32)) -> f32 {
        self.payoff_at(self.spot, self.volatility, draws)
    }

    fn discounted_strike(&self) -> f32 {
        self.strike * (-self.rate * self.years).exp()
    }
}

/// The price, delta and vega.
fn black_scholes(call: Call) -> [f64; 3] {
    let (spot, strike) = (call.spot as f64, call.discounted_strike() as f64);
    let spread = (call.volatility * call.years.sqrt()) as f64;
    let d = (spot / strike).ln() / spread + 0.5 * spread;
    let vega = spot * (-0.5 * d * d).exp() * (call.years as f64 / std::f64::consts::TAU).sqrt();
    [spot * normal_cdf(d) - strike * normal_cdf(d - spread), normal_cdf(d), vega]
}

/// By its power series, which converges quickly near the mean.
fn normal_cdf(x: f64) -> f64 {
    let terms = (1..50)
        .scan(x, |term, n| Some(std::mem::replace(term, *term * x * x / (2 * n + 1) as f64)));
    0.5 + terms.sum::<f64>() * (-0.5 * x * x).exp() / std::f64::consts::TAU.sqrt()
}

/// The sum of the payoffs, and of their squares.
fn simulate(call: Call, paths: usize) -> cl_collections::Result<(f32, f32)> {
    CLVec::<(f32, f32)>::random(SEED.into(), paths)
        .map(cl!(|draws| call.payoff(draws)))
        .map(|payoff| (payoff, payoff * payoff))
        .sum()
}

/// The sums of the payoffs' slopes by the spot and by the volatility, each with that of their squares.
fn greeks(call: Call, paths: usize) -> cl_collections::Result<[(f32, f32); 2]> {
    let (spot, volatility) = (Dual(call.spot, [1.0, 0.0]), Dual(call.volatility, [0.0, 1.0]));
    CLVec::<(f32, f32)>::random(SEED.into(), paths)
        .map(cl!(|draws| call.payoff_at(spot, volatility, draws).1))
        .map(|slopes| slopes.map(|slope| (slope, slope * slope)))
        .sum()
}

/// Draws the numbers that `CLVec::random` does, so that the two take the same paths.
fn simulate_with_rayon(call: Call, paths: usize) -> (f64, f64) {
    let payoff = |path: usize| {
        let bits = philox([path as u32, (path as u64 >> 32) as u32, 0, 0], [SEED, 0]);
        let [u, v, ..] = bits.map(|word| (word >> 8) as f32 / (1 << 24) as f32);
        call.payoff((u, v)) as f64
    };
    let moments = (0..paths).into_par_iter().map(payoff).map(|payoff| (payoff, payoff * payoff));
    moments.reduce(|| (0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1))
}

fn run(Args { size: paths }: Args) -> common::Result {
    let call = Call { spot: 42.0, strike: 40.0, years: 0.5, rate: 0.1, volatility: 0.2 };
    let ((sum, squares), (expected, _)) = common::race(
        &format!("{paths} paths"),
        || simulate(call, paths),
        || simulate_with_rayon(call, paths),
    )?;
    let (price, expected) = (sum as f64 / paths as f64, expected / paths as f64);

    // The paths are the same, which leaves only the rounding of f32.
    let rounding = 2e-5 * price;
    let agrees = (price - expected).abs() < rounding;
    common::check(agrees, format!("the price is {price:.5}, and rayon's is {expected:.5}"))?;

    let [delta, vega] = greeks(call, paths)?;
    let estimates = [("the price", (sum, squares)), ("delta", delta), ("vega", vega)];
    for ((name, (sum, squares)), exact) in estimates.into_iter().zip(black_scholes(call)) {
        let mean = sum as f64 / paths as f64;
        let error = ((squares as f64 / paths as f64 - mean * mean) / paths as f64).sqrt();
        common::check(
            (mean - exact).abs() < 4.0 * error + 2e-5 * mean,
            format!("{name} is {mean:.5}, within 4 standard errors of Black-Scholes's {exact:.5}"),
        )?;
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
