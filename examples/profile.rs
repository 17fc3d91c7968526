//! Where a pipeline's time goes: a table by source line, and a trace for Perfetto.

mod common;

use std::path::PathBuf;

use cl_collections::{prelude::*, profile::Profile};
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// How many numbers
    #[arg(long, default_value_t = 4_000_000, value_parser = common::within(1..=1usize << 30))]
    size: usize,
    /// Where to write the trace
    #[arg(long, default_value = "profile.json")]
    output: PathBuf,
}

/// The running totals of the odd numbers, from the smallest up.
fn totals(numbers: &[u32]) -> cl_collections::Result<Vec<u64>> {
    CLVec::from(numbers)
        .filter(cl!(|x| x % 2 == 1))
        .sorted()
        .map(cl!(|x| x as u64))
        .inclusive_scan(|a, b| a + b)
        .to_vec()
}

fn totals_with_rayon(numbers: &[u32]) -> Vec<u64> {
    let mut odd: Vec<u32> = numbers.par_iter().copied().filter(|x| x % 2 == 1).collect();
    odd.par_sort_unstable();
    let mut total = 0;
    let add = |x: u32| {
        total += x as u64;
        total
    };
    odd.into_iter().map(add).collect()
}

fn run(Args { size, output }: Args) -> common::Result {
    let mut random = fastrand::Rng::with_seed(1);
    let numbers = Vec::from_iter((0..size).map(|_| random.u32(..)));
    let (_, expected) = common::race(
        &format!("{size} numbers, transfers included"),
        || totals(&numbers),
        || totals_with_rayon(&numbers),
    )?;

    let (result, profile) = Profile::record(|| totals(&numbers));
    println!("\n{profile}\n\n{:#?}", Device::current()?.counters());
    std::fs::write(&output, profile.to_trace())
        .map_err(|cause| format!("cannot write {}: {cause}", output.display()))?;
    println!("wrote {}, which Perfetto opens", output.display());
    common::check(result? == expected, "the totals equal rayon's")
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
