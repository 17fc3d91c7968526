//! The `clvec` command: lists devices, checks and shows OpenCL C, and manages the kernel cache.

mod cache;
mod check;
mod devices;
mod diagnostics;
mod highlight;
mod json;
mod output;
mod show;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::output::{Color, Output, complain};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Lists OpenCL devices, checks and shows OpenCL C, and manages the kernel cache of cl-collections.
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
        Command::Check(arguments) => check::run(&arguments, out),
        Command::Show(arguments) => show::run(&arguments, out),
        Command::Cache(action) => cache::run(action, out),
    };
    result.unwrap_or_else(|error| {
        complain(error);
        // As for a wrong argument, so that 1 always means a fault in a file.
        ExitCode::from(2)
    })
}
