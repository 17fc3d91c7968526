//! `clvec devices`

use std::process::ExitCode;

use anstyle::AnsiColor;
use cl_collections::__private::tools;
use cl_collections::{Device, DeviceInfo, FloatSupport, Platform, VectorWidths};

use crate::output::{BOLD, Output, complain, sides, size};
use crate::{Result, json};

#[derive(clap::Args)]
pub struct Arguments {
    /// Also print the limits, vector widths, floating-point support and extensions
    #[arg(short, long)]
    all: bool,
    /// Print everything, as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, out: &mut Output) -> Result<ExitCode> {
    // The list is most needed when CLVEC_DEVICE is wrong.
    let default =
        Device::current().inspect_err(|error| complain(format_args!("CLVEC_DEVICE: {error}"))).ok();
    if arguments.json {
        writeln!(out, "{:#}", json::listing(default.as_ref(), why_none()))?;
        return Ok(ExitCode::SUCCESS);
    }

    for platform in Platform::all() {
        print_platform(&platform, arguments.all, out)?;
        for device in platform.devices() {
            print_device(&device, default.as_ref(), arguments.all, out)?;
        }
        writeln!(out)?;
    }
    writeln!(out, "{BOLD}Without OpenCL{BOLD:#}")?;
    print_device(&Device::host(), default.as_ref(), arguments.all, out)?;
    if let Some(problem) = why_none() {
        writeln!(out, "\n{problem}")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// What is missing and what to install, if there is no OpenCL device.
pub fn why_none() -> Option<String> {
    if !Device::all().iter().all(Device::is_host) {
        return None;
    }
    if !tools::CAN_LOAD {
        return Some("This program is linked statically, so it cannot load a driver. Build it for a target with shared libraries.".into());
    }
    let (problem, on_linux) = if !tools::has_loader() {
        (
            "The OpenCL loader is missing.",
            "Install ocl-icd-libopencl1 (Debian, Ubuntu) or ocl-icd (Fedora, Arch), and a driver.",
        )
    } else if Platform::all().is_empty() {
        (
            "The OpenCL loader finds no driver.",
            "It reads the files in /etc/OpenCL/vendors, or in OCL_ICD_VENDORS if that is set.",
        )
    } else {
        (
            "No OpenCL driver has a usable device.",
            "Check that this user can open the GPU's files in /dev, or install another driver.",
        )
    };
    Some(match std::env::consts::OS {
        "windows" => format!("{problem}\nInstall the GPU vendor's graphics driver."),
        "macos" => format!("{problem}\nOpenCL is part of macOS, so there is nothing to install."),
        _ if std::env::var_os("WSL_DISTRO_NAME").is_some() => {
            format!("{problem}\n{on_linux}\n{UNDER_WSL}")
        }
        _ => format!("{problem}\n{on_linux}\n{DRIVERS}"),
    })
}

const UNDER_WSL: &str =
    "NVIDIA has no OpenCL driver for WSL: build the program for Windows to use that GPU.
Intel's GPUs take intel-opencl-icd, and any CPU pocl-opencl-icd.";

const DRIVERS: &str = "Drivers, by their names on Debian:
  NVIDIA     nvidia-opencl-icd
  AMD        mesa-opencl-icd, or ROCm's OpenCL runtime
  Intel GPU  intel-opencl-icd
  Any CPU    pocl-opencl-icd";

/// The number that selects a device in `CLVEC_DEVICE` and `--device`.
pub fn index(device: &Device) -> usize {
    Device::all().iter().take_while(|other| *other != device).count()
}

fn print_platform(platform: &Platform, all: bool, out: &mut Output) -> Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}, OpenCL {}", platform.name(), platform.version())?;
    if all {
        let rows = [
            ("vendor", platform.vendor().into()),
            ("version", platform.version_text().into()),
            ("profile", platform.profile().into()),
            ("extensions", platform.extensions().join("\n")),
        ];
        out.table(2, &rows)?;
    }
    if platform.devices().is_empty() {
        writeln!(out, "  no usable devices")?;
    }
    Ok(())
}

fn print_device(
    device: &Device,
    default: Option<&Device>,
    all: bool,
    out: &mut Output,
) -> Result<()> {
    let green = AnsiColor::Green.on_default();
    let mark =
        if default == Some(device) { format!(" {green}(default){green:#}") } else { String::new() };
    let Some(info) = device.info() else {
        return writeln!(out, "  {}: {device}{mark}", index(device));
    };
    writeln!(out, "  {}: {BOLD}{}{BOLD:#}{mark}", index(device), info.name)?;

    let mut rows = summary(info);
    rows.push(("falls back", tools::fallbacks(device).join("\n")));
    if all {
        rows.extend(details(info));
    }
    out.table(5, &rows)
}

fn summary(info: &DeviceInfo) -> Vec<(&'static str, String)> {
    let DeviceInfo { kind, compute_units, clock_mhz, version, c_version, driver_version, .. } =
        info;
    let (memory, allocation) = (size(info.memory), size(info.largest_allocation));
    vec![
        ("kind", format!("{kind}, {compute_units} compute units at {clock_mhz} MHz")),
        ("version", format!("OpenCL {version}, OpenCL C {c_version}, driver {driver_version}")),
        ("memory", format!("{memory}, and at most {allocation} in one allocation")),
    ]
}

fn details(info: &DeviceInfo) -> Vec<(&'static str, String)> {
    let largest_sides = sides(&info.largest_group_sides);
    vec![
        ("vendor", info.vendor.clone()),
        ("profile", info.profile.clone()),
        ("address bits", info.address_bits.to_string()),
        ("unified memory", if info.has_unified_memory { "yes" } else { "no" }.into()),
        ("local memory", size(info.local_memory)),
        ("constant memory", size(info.constant_memory)),
        ("largest group", format!("{}, within {largest_sides}", info.largest_group)),
        ("arguments", size(info.argument_bytes as u64)),
        ("preferred widths", widths(&info.preferred_vector_widths)),
        ("native widths", widths(&info.native_vector_widths)),
        ("f16", floats(info.f16.as_ref())),
        ("f32", floats(info.f32.as_ref())),
        ("f64", floats(info.f64.as_ref())),
        ("extensions", info.extensions.join("\n")),
    ]
}

fn widths(VectorWidths { i8, i16, i32, i64, f16, f32, f64, .. }: &VectorWidths) -> String {
    format!("i8 {i8}, i16 {i16}, i32 {i32}, i64 {i64}, f16 {f16}, f32 {f32}, f64 {f64}")
}

fn floats(support: Option<&FloatSupport>) -> String {
    let Some(support) = support else { return "not supported".into() };
    let features = [
        (support.has_denormals, "denormals"),
        (support.has_infinity_and_nan, "infinity and NaN"),
        (support.has_fma, "fma"),
        (support.rounds_to_nearest, "rounding to nearest"),
        (support.rounds_to_zero, "rounding to zero"),
        (support.rounds_to_infinity, "rounding to infinity"),
        (support.rounds_division_correctly, "correctly rounded division"),
    ];
    features.iter().filter(|(has, _)| *has).map(|(_, name)| *name).collect::<Vec<_>>().join(", ")
}
