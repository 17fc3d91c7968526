//! Runs a bare closure and a `cl!` closure on ten million values, beside plain Rust.

use std::error::Error;
use std::time::{Duration, Instant};

use cl_collections::prelude::*;

const COUNT: usize = 10_000_000;

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

/// Times a pipeline, and checks it against the same closure in plain Rust.
fn compare(
    title: &str,
    pipeline: impl Fn() -> CLVec<f32>,
    input: &[f32],
    plain: impl Fn(f32) -> f32,
) -> Result<(), Box<dyn Error>> {
    let (first, cold) = timed(|| pipeline().eval());
    drop(first?);
    let (result, warm) = timed(|| pipeline().eval());
    let (actual, download) = timed(|| result?.into_vec());
    let (expected, baseline) = timed(|| input.iter().map(|&x| plain(x)).collect::<Vec<_>>());

    let actual = actual?;
    let agrees = |(a, b): (&f32, &f32)| (a - b).abs() <= 4.0 * f32::EPSILON * b.abs();
    if actual.len() != expected.len() || !actual.iter().zip(&expected).all(agrees) {
        return Err(format!("{title} differs from plain Rust").into());
    }
    println!("{title}: all {COUNT} values agree with plain Rust");
    println!(
        "  cl-collections {warm:>10.2?}  (first call {cold:.2?}, reading back {download:.2?})"
    );
    println!("  plain Rust     {baseline:>10.2?}");
    Ok(())
}

fn run() -> Result<(), Box<dyn Error>> {
    let input: Vec<f32> = (0..COUNT).map(|i| (i % 100_000) as f32).collect();
    let (clvec, upload) = timed(|| CLVec::from(&input).eval());
    let clvec = clvec?;

    #[rustfmt::skip]
    let cosines = || clvec.map(|x| (x/100.0).cos());
    println!("{}", cosines().explain());
    println!("device: {}  (start-up and upload {upload:.2?})", Device::current()?);
    compare("(x/100.0).cos()", cosines, &input, |x| (x / 100.0).cos())?;

    let limit = 50_000.0;
    compare(
        "cl!(|x| if x < limit { x.sqrt() } else { limit - x })",
        || clvec.map(cl!(|x| if x < limit { x.sqrt() } else { limit - x })),
        &input,
        |x| if x < limit { x.sqrt() } else { limit - x },
    )
}

fn main() -> std::process::ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            std::process::ExitCode::FAILURE
        },
        |()| std::process::ExitCode::SUCCESS,
    )
}
