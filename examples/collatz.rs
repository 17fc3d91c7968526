//! The longest Collatz chain, on whatever the program was started on: one device, those that
//! `CLVEC_DEVICES` lists, or all ranks under `mpirun`.

mod common;

use std::process::ExitCode;

use cl_collections::{prelude::*, shard::Cluster};
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// How many starting numbers
    #[arg(long, default_value_t = 3_000_000, value_parser = common::within(1..=1u64 << 32))]
    size: u64,
}

#[cl_fn]
fn steps(mut n: u64) -> u32 {
    let mut steps = 0;
    while n != 1 {
        n = if n & 1 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

/// Each length of chain, with how many numbers have it and the least of them.
fn chains(cluster: &Cluster, size: u64) -> cl_collections::Result<Vec<(u32, (u64, u64))>> {
    cluster
        .split(CLVec::range(1..=size))
        .map(cl!(|n| (steps(n), (1u64, n))))
        .reduce_by_key(|a, b| (a.0 + b.0, a.1.min(b.1)))
        .to_vec()
}

fn longest_with_rayon(size: u64) -> Option<(u32, u64)> {
    let chains = (1..size + 1).into_par_iter().map(|n| (steps(n), n));
    chains.max_by_key(|&(steps, n)| (steps, std::cmp::Reverse(n)))
}

fn run(Args { size }: Args) -> common::Result {
    let cluster = Cluster::from_env()?;
    println!("rank {} of {}: {:?}", cluster.rank(), cluster.ranks(), cluster.devices());
    // Every rank makes the same calls, so the number of runs cannot depend on the clock.
    let [(first, cold), (chains, warm)] =
        [(); 2].map(|()| common::timed(|| chains(&cluster, size)));
    let chains = first.and(chains)?;
    if cluster.rank() != 0 {
        return Ok(());
    }

    let (expected, rayon) = common::timed(|| longest_with_rayon(size));
    common::report_times(cold, warm, rayon);
    let counted: u64 = chains.iter().map(|(_, (count, _))| count).sum();
    let (steps, (_, start)) = chains[chains.len() - 1];
    common::check(
        counted == size && expected == Some((steps, start)),
        format!("up to {size}, {start} has the longest chain, of {steps} steps"),
    )
}

fn main() -> ExitCode {
    common::exit_code(run(clap::Parser::parse()))
}
