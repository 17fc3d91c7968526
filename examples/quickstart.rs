//! A first pipeline: two maps, a filter and a sum, which run as one pass on a GPU or the host.

mod common;

use cl_collections::prelude::*;
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// How many values
    #[arg(long, default_value_t = 10_000_000, value_parser = common::within(1..=1usize << 28))]
    size: usize,
}

fn energy(clvec: &CLVec<f32>) -> cl_collections::Result<f32> {
    clvec
        .map(|x| (x / 100.0).cos()) // an ordinary closure
        .filter(cl!(|x| x > 0.0)) // cl! for comparisons and control flow
        .map(|x| x * x)
        .sum() // nothing runs until here
}

fn energy_with_rayon(values: &[f32]) -> f64 {
    values.par_iter().map(|x| (x / 100.0).cos()).filter(|&x| x > 0.0).map(|x| (x * x) as f64).sum()
}

fn run(Args { size }: Args) -> common::Result {
    let values: Vec<f32> = (0..size).map(|i| (i % 100_000) as f32).collect();
    let clvec = common::upload(&values)?;

    let title = format!("map, filter, map and sum over {size} values");
    let (actual, expected) =
        common::race(&title, || energy(&clvec), || energy_with_rayon(&values))?;

    // An f32 sum is good to about five digits.
    let agrees = (actual as f64 - expected).abs() <= 1e-5 * expected;
    common::check(agrees, format!("the sum is {actual:.1}, and rayon's is {expected:.1}"))
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
