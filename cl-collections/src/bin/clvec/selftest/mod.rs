//! `clvec selftest`

mod numbers;
mod primitives;

use std::fmt::Debug;
use std::process::ExitCode;
use std::time::Instant;

use anstyle::AnsiColor;
use cl_collections::__private::tools;
use cl_collections::{Device, Error, Fallback};

use crate::Result;
use crate::output::{BOLD, Output, count};

#[derive(clap::Args)]
pub struct Arguments {
    /// `gpu`, `opencl`, `host`, an index from `clvec devices`, or part of a device's or platform's name
    #[arg(short, long)]
    device: Option<String>,
    /// Run only the checks whose names have one of these words
    #[arg(value_name = "WORD")]
    only: Vec<String>,
}

/// The first difference from plain Rust, if there is one.
type Finding = cl_collections::Result<Option<String>>;
type Check = (&'static str, fn() -> Finding);

fn difference<T: Debug>(
    found: &[T],
    expected: &[T],
    agrees: impl Fn(usize, &T, &T) -> bool,
) -> Option<String> {
    if found.len() != expected.len() {
        return Some(format!("it has {} elements, not {}", found.len(), expected.len()));
    }
    let at = (0..found.len()).find(|&at| !agrees(at, &found[at], &expected[at]))?;
    Some(format!("element {at} of {} is {:?}, not {:?}", found.len(), found[at], expected[at]))
}

fn compare<T: Debug + PartialEq>(found: Vec<T>, expected: impl IntoIterator<Item = T>) -> Finding {
    Ok(difference(&found, &Vec::from_iter(expected), |_, a, b| a == b))
}

/// The same bits in each run, by SplitMix64.
fn noise(len: usize) -> impl Iterator<Item = u64> {
    let mix = |z: u64, shift: u32, factor: u64| (z ^ (z >> shift)).wrapping_mul(factor);
    let draw = move |at: u64| {
        mix(
            mix(at.wrapping_mul(0x9e37_79b9_7f4a_7c15), 30, 0xbf58_476d_1ce4_e5b9),
            27,
            0x94d0_49bb_1331_11eb,
        )
    };
    (1..=len as u64).map(draw).map(|z| z ^ (z >> 31))
}

pub fn run(arguments: &Arguments, out: &mut Output) -> Result<ExitCode> {
    let device = match &arguments.device {
        Some(wanted) => Device::select(wanted)?,
        None => Device::current()?,
    };
    let (forms, mut checks) = (tools::forms(&device), Vec::new());
    for (number, (form, device)) in forms.iter().enumerate() {
        let own = match number {
            0 => [primitives::WITH_TEAMS, primitives::OTHERS, numbers::CHECKS].concat(),
            _ => primitives::WITH_TEAMS.into(),
        };
        let name = |name| {
            if number == 0 { String::from(name) } else { format!("{name}, in the {form} form") }
        };
        checks.extend(
            own.into_iter().map(|it| (name(it.0), it.1, device.with_fallback(Fallback::Deny))),
        );
    }
    checks.retain(|(name, ..)| {
        arguments.only.is_empty() || arguments.only.iter().any(|it| name.contains(it))
    });
    if checks.is_empty() {
        return Err(format!("no check has {} in its name", arguments.only.join(" or ")).into());
    }

    let (start, [green, red]) =
        (Instant::now(), [AnsiColor::Green, AnsiColor::Red].map(AnsiColor::on_default));
    let (mut failed, mut left) = (Vec::new(), Vec::new());
    writeln!(out, "Testing {device}")?;
    for (number, (name, check, device)) in (1..).zip(&checks) {
        // The name comes first, in case the driver ends the process.
        write!(out, "{number:2}/{} {name} ... ", checks.len())?;
        match device.install(check) {
            Ok(None) => writeln!(out, "{green}ok{green:#}")?,
            Err(Error::FallbackDenied { reason, .. }) if tools::is_a_lack(&reason) => {
                writeln!(out, "left to the host")?;
                left.push(format!("{name}: {reason}"));
            }
            finding => {
                writeln!(out, "{red}FAILED{red:#}")?;
                failed.push(format!(
                    "{name}: {}",
                    finding.unwrap_or_else(|it| Some(it.to_string())).unwrap_or_default()
                ));
            }
        }
    }

    let passed = checks.len() - failed.len() - left.len();
    let (system, version) = (
        format!("{} on {}", std::env::consts::OS, std::env::consts::ARCH),
        env!("CARGO_PKG_VERSION"),
    );
    let driver = device
        .info()
        .map(|it| format!("{}, {}, driver {}", it.kind, it.version_text, it.driver_version));
    let result = format!(
        "{} passed and {} failed, in {:.0?}",
        count(passed, "check"),
        failed.len(),
        start.elapsed()
    );
    let rows = [
        ("library", format!("cl-collections {version}, for {system}")),
        ("device", device.to_string()),
        ("driver", driver.unwrap_or_default()),
        ("kernels", forms[0].0.into()),
        ("result", result),
        ("on the host", left.join("\n")),
        ("failed", failed.join("\n")),
    ];
    writeln!(out, "\n{BOLD}Report{BOLD:#}")?;
    out.table(2, &rows)?;
    Ok(u8::from(!failed.is_empty()).into())
}
