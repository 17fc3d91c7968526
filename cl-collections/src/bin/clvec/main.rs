//! The `clvec` command: lists and tests devices, checks and shows OpenCL C, and manages the kernel cache.

mod cache;
mod check;
mod devices;
mod diagnostics;
mod highlight;
mod json;
mod output;
mod selftest;
mod show;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::output::{Color, Output, complain};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Lists and tests OpenCL devices, checks and shows OpenCL C, and manages the kernel cache of cl-collections.
#[derive(Parser)]
#[command(name = "clvec", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: Color,
}

#[derive(Subcommand)]
enum Command {
    /// List the platforms and devices, and what would fall back to the host on each
    Devices(devices::Arguments),
    /// Check each primitive, number type and math function on a device against plain Rust
    Selftest(selftest::Arguments),
    /// Build OpenCL C with a device's driver, and print its errors or its kernels' limits
    Check(check::Arguments),
    /// Print OpenCL C, highlighted
    Show(show::Arguments),
    /// Show or empty the cache of compiled kernels
    #[command(subcommand)]
    Cache(cache::Action),
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let out = &mut Output::new(arguments.color);
    let result = match arguments.command {
        Command::Devices(arguments) => devices::run(&arguments, out),
        Command::Selftest(arguments) => selftest::run(&arguments, out),
        Command::Check(arguments) => check::run(&arguments, out),
        Command::Show(arguments) => show::run(&arguments, out),
        Command::Cache(action) => cache::run(action, out),
    };
    result.unwrap_or_else(|error| {
        complain(error);
        // As for a wrong argument, so that 1 always means a fault in a file or a device.
        ExitCode::from(2)
    })
}
