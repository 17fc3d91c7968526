//! What the examples share: arguments, timing, checks and exit codes.
#![allow(dead_code, reason = "no example uses all of it")]

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use cl_collections::prelude::*;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

pub type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Parses the arguments, starts the device, and runs an example. An error becomes one line.
pub fn main<Args: clap::Parser>(example: fn(Args) -> Result) -> ExitCode {
    let args = Args::parse();
    exit_code(start_device().and_then(|()| example(args)))
}

pub fn exit_code(outcome: Result) -> ExitCode {
    BAR.finish_and_clear();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn start_device() -> Result {
    // A driver does most of its setting up when it is first given data.
    let (device, time) = timed(|| CLVec::from([0u32]).eval().and_then(|_| Device::current()));
    println!("device: {}", device?);
    report("start-up", time, "");
    Ok(())
}

/// Parses an argument that must lie in `range`.
pub fn within<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: FromStr + PartialOrd + Display + Clone,
{
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
    }
}

/// Prints a claim that holds, and makes an error of one that does not.
pub fn check(holds: bool, claim: impl Display) -> Result {
    if !holds {
        return Err(format!("this check failed: {claim}").into());
    }
    println!("ok: {claim}");
    Ok(())
}

/// Copies values to the device now, so that the transfer is timed apart from the work.
pub fn upload<T: Element>(values: &[T]) -> Result<CLVec<T>> {
    let (uploaded, time) = timed(|| CLVec::from(values).eval());
    report("upload", time, &format!("{} elements", values.len()));
    Ok(uploaded?)
}

/// Reads a result back, and prints how long that took.
pub fn download<T: Element>(values: &CLVec<T>) -> Result<Vec<T>> {
    let (downloaded, time) = timed(|| values.to_vec());
    report("download", time, "");
    Ok(downloaded?)
}

/// Times the same work on the device and with rayon, and returns both results.
///
/// `on_device` must build its pipeline anew, as a kept result takes no time, and must wait for it.
pub fn race<A, B>(
    title: &str,
    on_device: impl Fn() -> cl_collections::Result<A>,
    with_rayon: impl Fn() -> B,
) -> Result<(A, B)> {
    println!("{title}");
    let first = with_spinner("first run", || {
        let (result, time) = timed(&on_device);
        result.map(|_| time)
    })?;
    let (actual, warm) = with_spinner("cl-collections", || best_of_several(&on_device))?;
    let (expected, rayon) = with_spinner("rayon", || best_of_several(|| Ok(with_rayon())))?;

    report_times(first, warm, rayon);
    Ok((actual, expected))
}

pub fn report_times(first: Duration, warm: Duration, rayon: Duration) {
    let ratio = rayon.div_duration_f64(warm);
    report("compilation", first.saturating_sub(warm), "the first run less a warm one");
    report("cl-collections", warm, &format!("{ratio:.2} times rayon's speed"));
    report("rayon", rayon, &format!("{} threads", rayon::current_num_threads()));
}

/// Runs `work` ten times if it is quick, twice if it is slow, and once if it is very slow.
fn best_of_several<T>(
    work: impl Fn() -> cl_collections::Result<T>,
) -> cl_collections::Result<(T, Duration)> {
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    loop {
        let (result, time) = timed(&work);
        let result = result?;
        (best, runs) = (best.min(time), runs + 1);
        let allowed = Duration::from_millis(if runs == 1 { 3000 } else { 300 });
        if runs == 10 || start.elapsed() > allowed {
            return Ok((result, best));
        }
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

fn report(label: &str, time: Duration, note: &str) {
    let line = format!("  {label:<15}{:>10.3} ms  {note}", time.as_secs_f64() * 1e3);
    println!("{}", line.trim_end());
}

/// It draws on standard error, and only if that is a terminal.
static BAR: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::no_length);

fn set_style(template: &str) {
    BAR.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
}

/// Shows `message` and the time so far while `work` runs.
pub fn with_spinner<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    set_style("{spinner} {msg} {elapsed}");
    BAR.set_message(message);
    BAR.reset();
    BAR.enable_steady_tick(Duration::from_millis(100));
    let result = work();
    BAR.disable_steady_tick();
    BAR.finish_and_clear();
    result
}

/// Counts through `0..steps`, and turns the spinner into a bar that follows the count.
pub fn progress(steps: usize) -> impl Iterator<Item = usize> {
    set_style("{spinner} {msg} {elapsed} {wide_bar} {pos}/{len}");
    BAR.set_length(steps as u64);
    (0..steps).inspect(|&step| BAR.set_position(step as u64))
}

/// Rayon's counterpart of `CLVec::grid(rows, columns).map(cell)`.
pub fn par_grid<T: Clone + Default + Send>(
    rows: usize,
    columns: usize,
    cell: impl Fn(usize, usize) -> T + Sync,
) -> Vec<T> {
    let mut cells = vec![T::default(); rows * columns];
    cells.par_chunks_mut(columns).enumerate().for_each(|(row, cells)| {
        for (column, value) in cells.iter_mut().enumerate() {
            *value = cell(row, column);
        }
    });
    cells
}
