//! `clvec check`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cl_collections::kernel::{Kernel, Program, Severity, Source};
use cl_collections::{Device, Error};

use crate::diagnostics::{self, Format};
use crate::output::{BOLD, Output, complain, count, sides, size};
use crate::{Result, devices};

#[derive(clap::Args)]
pub struct Arguments {
    /// The files to build, each as a program of its own
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// `gpu`, `opencl`, an index from `clvec devices`, or part of a device's or platform's name
    #[arg(short, long)]
    device: Option<String>,
    /// Look for included files in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro, as 1 if it has no value
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    definitions: Vec<String>,
    /// How to write the place of an error
    #[arg(long, default_value = "gcc")]
    format: Format,
}

pub fn run(arguments: &Arguments, out: &mut Output) -> Result<ExitCode> {
    let device = choose_device(arguments.device.as_deref())?;
    let mut status = 0;
    for file in &arguments.files {
        match build(file, arguments, &device) {
            Ok(program) => {
                diagnostics::print(program.warnings(), arguments.format, out)?;
                print_kernels(file, &program.kernels(), &device, out)?;
            }
            Err(error) => status = status.max(print_failure(file, &error, arguments.format, out)?),
        }
    }
    Ok(status.into())
}

fn choose_device(wanted: Option<&str>) -> Result<Device> {
    if let Some(problem) = devices::why_none() {
        return Err(format!("`check` needs an OpenCL device. {problem}").into());
    }
    // The default device may be the host, which builds nothing.
    let variable = std::env::var("CLVEC_DEVICE").ok().filter(|value| !value.trim().is_empty());
    let device = Device::select(wanted.or(variable.as_deref()).unwrap_or("opencl"))?;
    if device.is_host() {
        return Err("the host cannot build OpenCL C; use `--device opencl`, or an index from \
                    `clvec devices`"
            .into());
    }
    Ok(device)
}

fn build(file: &Path, arguments: &Arguments, device: &Device) -> cl_collections::Result<Program> {
    let mut source = Source::from_file(file)?;
    for folder in &arguments.include_dirs {
        source = source.include_dir(folder);
    }
    for definition in &arguments.definitions {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        source = source.define(name, value);
    }
    source.build(device)
}

/// Gives the exit status.
fn print_failure(file: &Path, error: &Error, format: Format, out: &mut Output) -> Result<u8> {
    let Error::Build { device, diagnostics, log, .. } = error else {
        if let Error::File { .. } = error {
            complain(error);
            return Ok(1);
        }
        complain(format_args!("{}: {error}", file.display()));
        return Ok(2);
    };
    diagnostics::print(diagnostics, format, out)?;
    // A linker's errors have no line.
    if !diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error) {
        diagnostics::print_unplaced(file, &format!("the build failed on {device}"), format, out)?;
        log.trim_end().lines().try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    Ok(1)
}

fn print_kernels(file: &Path, kernels: &[Kernel], device: &Device, out: &mut Output) -> Result<()> {
    let (file, found) = (file.display(), count(kernels.len(), "kernel"));
    writeln!(out, "{BOLD}{file}{BOLD:#} builds on {}, with {found}", device.name())?;
    let unknown = || "unknown".to_owned();
    for kernel in kernels {
        writeln!(out, "  {BOLD}{}{BOLD:#}", kernel.name())?;
        let rows = [
            ("largest group", kernel.largest_group().to_string()),
            ("required group", kernel.required_group().map_or("none".into(), |all| sides(&all))),
            (
                "preferred multiple",
                kernel.preferred_multiple().map_or_else(unknown, |n| n.to_string()),
            ),
            ("local memory", size(kernel.local_memory())),
            ("private memory", kernel.private_memory().map_or_else(unknown, size)),
        ];
        out.table(4, &rows)?;
    }
    Ok(())
}
