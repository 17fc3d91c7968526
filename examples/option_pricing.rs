//! Prices an option by Monte Carlo, and checks it by the Black-Scholes formula. Drawing, pricing
//! and summing are one pass, so no path is stored, however many there are.

mod common;

use std::f32::consts::TAU;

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

#[cl_fn]
impl Call {
    /// Today's value of what the option pays, on the path that two uniform numbers choose.
    fn payoff(&self, (u, v): (f32, f32)) -> f32 {
        let normal = (-2.0 * (1.0 - u).ln()).sqrt() * (TAU * v).cos();
        let spread = self.volatility * self.years.sqrt();
        let share = self.spot * (spread * normal - 0.5 * spread * spread).exp();
        (share - self.discounted_strike()).max(0.0)
    }

    fn discounted_strike(&self) -> f32 {
        self.strike * (-self.rate * self.years).exp()
    }
}

fn black_scholes(call: Call) -> f64 {
    let (spot, strike) = (call.spot as f64, call.discounted_strike() as f64);
    let spread = (call.volatility * call.years.sqrt()) as f64;
    let d = (spot / strike).ln() / spread + 0.5 * spread;
    spot * normal_cdf(d) - strike * normal_cdf(d - spread)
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
    let standard_error = ((squares as f64 / paths as f64 - price * price) / paths as f64).sqrt();

    // The paths are the same, which leaves only the rounding of f32.
    let rounding = 2e-5 * price;
    let agrees = (price - expected).abs() < rounding;
    common::check(agrees, format!("the price is {price:.5}, and rayon's is {expected:.5}"))?;

    let exact = black_scholes(call);
    common::check(
        (price - exact).abs() < 4.0 * standard_error + rounding,
        format!("Black-Scholes gives {exact:.5}, within 4 standard errors of {standard_error:.5}"),
    )
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
