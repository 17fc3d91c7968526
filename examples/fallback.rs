//! One `f64` pipeline on devices with and without double precision, and what `explain` says.

mod common;

use std::f64::consts::PI;

use cl_collections::{Error, Fallback, prelude::*};
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// How many strips to integrate over
    #[arg(long, default_value_t = 10_000_000, value_parser = common::within(1..=1u32 << 30))]
    size: u32,
}

/// One strip of the area under 4 / (1 + x²) from 0 to 1, which is π.
#[cl_fn]
fn strip(index: u32, width: f64) -> f64 {
    let x = (index as f64 + 0.5) * width;
    4.0 / (1.0 + x * x) * width
}

fn strips(count: u32, device: &Device) -> CLVec<f64> {
    let width = 1.0 / count as f64;
    CLVec::range(0..count).to_device(device).map(cl!(|index| strip(index, width)))
}

fn integrate(title: &str, count: u32, device: &Device) -> common::Result {
    let width = 1.0 / count as f64;
    let (area, with_rayon) = common::race(
        &format!("\n{title}"),
        || strips(count, device).sum(),
        || (0..count).into_par_iter().map(|index| strip(index, width)).sum::<f64>(),
    )?;

    // The plan comes first, and the kernel's source after it.
    let explanation = strips(count, device).explain();
    for line in explanation.lines().take_while(|line| !line.ends_with(':')) {
        println!("  explain | {line}");
    }

    // The midpoint rule is off by width² / 12 here. The rest allows for rounding.
    let is_pi = |area: f64| (area - PI).abs() < width * width / 10.0 + 1e-10;
    common::check(is_pi(area) && is_pi(with_rayon), format!("the area, {area:.10}, is near π"))
}

fn run(Args { size }: Args) -> common::Result {
    let device = Device::current()?.with_fallback(Fallback::Allow);
    integrate("On the device as it is", size, &device)?;
    if device.is_host() {
        println!("\nThe host runs everything. Choose an OpenCL device to see a step fall back.");
        return Ok(());
    }

    // Many integrated GPUs have no f64. This device now acts like one of them.
    let limited = device.without_extension("cl_khr_fp64");
    integrate("Without f64, the step moves to the host", size, &limited)?;

    println!("\nWithout f64, and with fallback denied");
    match strips(size, &limited.with_fallback(Fallback::Deny)).sum() {
        Err(error @ Error::FallbackDenied { .. }) => common::check(true, error),
        other => common::check(false, format!("the step is refused, but it gave {other:?}")),
    }
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
