//! Times sharded collections. The argument says what:
//!
//! - `stream`: `map(cos).sum()` over host data, beside the upload of 1 GiB.
//! - `devices`: a costly map and a sum, on the chosen device, with the host too, and on one and two
//!   halves of the host; and a `reduce_by_key` with and without the host.
//! - `ranks`: the same on the cluster of the environment, for running under `mpirun`.
//!
//! `CLVEC_BENCH_LOG2` sets the length.

use std::sync::Arc;
use std::time::Instant;

use cl_collections::prelude::*;
use cl_collections::shard::Cluster;
use cl_collections::{Fallback, Result};
use rayon::prelude::*;

const RUNS: usize = 7;
const GIB: f64 = (1 << 30) as f64;

/// After one run that compiles. Each must be right.
fn median_seconds(run: impl Fn() -> Result<bool>) -> Result<f64> {
    let timed = |_| {
        let start = Instant::now();
        assert!(run()?, "the result is wrong");
        Ok(start.elapsed().as_secs_f64())
    };
    let mut times = (0..=RUNS).map(timed).collect::<Result<Vec<_>>>()?;
    times[1..].sort_by(f64::total_cmp);
    Ok(times[1 + RUNS / 2])
}

fn random<C: FromParallelIterator<f32>>(len: usize) -> C {
    let draw = |index| fastrand::Rng::with_seed(index as u64).f32() * 100.0;
    (0..len).into_par_iter().map(draw).collect()
}

fn stream(device: &Device, len: usize) -> Result<()> {
    let speed = |len: usize, seconds: f64| len as f64 * 4.0 / GIB / seconds;
    let small: Arc<[f32]> = random(len.min(1 << 28));
    let upload =
        median_seconds(|| CLVec::from(small.clone()).to_device(device).eval().map(|_| true))?;
    let upload = speed(small.len(), upload);
    println!("upload to {device}: {upload:.1} GiB/s");

    let values: Vec<f32> = random(len);
    let exact: f64 = values.par_iter().map(|x| (x / 100.0).cos() as f64).sum();
    let is_right = |sum: f32| (sum as f64 / exact - 1.0).abs() < 1e-5;
    let (values, cluster) = (CLVec::from(values), Cluster::new([device.clone()]));
    let report = |what: &str, seconds: f64| {
        let (size, speed) = (len as f64 * 4.0 / GIB, speed(len, seconds));
        println!(
            "{size} GiB as a {what}: {speed:.1} GiB/s, {:.0}% of that",
            100.0 * speed / upload
        );
    };
    let sharded = || cluster.split(values.clone()).map(|x| (x / 100.0).cos()).sum().map(is_right);
    report("ShardedVec", median_seconds(sharded)?);
    // One that fits would stay on the device.
    if device.info().is_some_and(|info| 4 * len as u64 > info.largest_allocation) {
        let plain = || values.to_device(device).map(|x| (x / 100.0).cos()).sum().map(is_right);
        report("CLVec", median_seconds(plain)?);
    }
    Ok(())
}

const ROUNDS: u32 = 2000;

#[cl_fn]
fn scrambled(mut x: u32) -> u32 {
    for _ in 0..ROUNDS {
        x = (x ^ (x >> 15)).wrapping_mul(0x2c1b_3c6d).wrapping_add(1);
    }
    x
}

/// The inputs repeat, so that plain Rust can give the sum quickly.
fn costly(cluster: &Cluster, len: usize) -> Result<f64> {
    const DISTINCT: usize = 1 << 12;
    let once = (0..DISTINCT as u32).map(scrambled).fold(0, u32::wrapping_add);
    let expected = once.wrapping_mul((len / DISTINCT) as u32);
    let numbers = cluster.split(CLVec::range(0..len));
    median_seconds(|| Ok(numbers.map(cl!(|i| scrambled((i % DISTINCT) as u32))).sum()? == expected))
}

fn devices(device: &Device, len: usize) -> Result<(), Box<dyn std::error::Error>> {
    let alone = costly(&Cluster::new([device.clone()]), len)?;
    let helped = costly(&Cluster::new([device.clone(), Device::host()]), len)?;
    println!("{len} on {device}: {alone:.4} s; with the host too: {helped:.4} s");

    let grouped = |cluster: Cluster| {
        let pairs = cluster.split(CLVec::range(0..len)).map(|i| ((i % 1000).cast::<u32>(), 1usize));
        let total = |groups: Vec<(u32, usize)>| groups.iter().map(|it| it.1).sum::<usize>();
        median_seconds(
            || Ok(total(pairs.map(|it| it).reduce_by_key(|a, b| a + b).to_vec()?) == len),
        )
    };
    let alone = grouped(Cluster::new([device.clone()]))?;
    let helped = grouped(Cluster::new([device.clone(), Device::host()]))?;
    println!("reduce_by_key of {len}: {alone:.4} s; with the host too: {helped:.4} s");

    // Two threads of one core share its vector units, so half of the threads are tried too.
    let (len, all) = (len.min(1 << 24), rayon::current_num_threads());
    for threads in [all, all / 2].into_iter().filter(|&threads| threads >= 2) {
        let time = |threads, hosts| -> Result<f64, Box<dyn std::error::Error>> {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
            Ok(pool.install(|| costly(&Cluster::new(vec![Device::host(); hosts]), len))?)
        };
        let (half, halves, whole) = (time(threads / 2, 1)?, time(threads, 2)?, time(threads, 1)?);
        println!(
            "{len} on {threads} threads: half {half:.4} s, two halves {halves:.4} s, whole {whole:.4} s"
        );
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let log2: u32 = std::env::var("CLVEC_BENCH_LOG2").map_or(Ok(22), |text| text.parse())?;
    let (device, len) = (Device::current()?.with_fallback(Fallback::Deny), 1 << log2.max(12));
    match std::env::args().nth(1).as_deref() {
        Some("stream") => stream(&device, len)?,
        Some("devices") => devices(&device, len)?,
        Some("ranks") => {
            let cluster = Cluster::from_env()?;
            let seconds = costly(&cluster, len)?;
            if cluster.rank() == 0 {
                println!("{len} on {} ranks of {device}: {seconds:.4} s", cluster.ranks());
            }
        }
        _ => return Err("say what to time: stream, devices or ranks".into()),
    }
    Ok(())
}
