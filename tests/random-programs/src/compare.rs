//! Runs a program as plain Rust and on each device, and compares the results.

use std::cell::Cell;
use std::panic;
use std::sync::{LazyLock, Once};

use cl_collections::{CLVec, Device, Error, Result};

use super::inputs::{self, Input};
use crate::common;

/// Those of the macro that a program is written in, and those of its caller.
type Captures = [inputs::Captures; 2];

pub type Output = Option<u64>;

/// One closure, compiled both ways.
pub struct Program {
    pub seed: u64,
    pub source: &'static str,
    pub plain: fn(Input, &Captures) -> Output,
    pub staged: fn(&CLVec<Input>, &Captures) -> CLVec<Output>,
}

/// The host in each of its ways, and each OpenCL device once, since building is most of the time.
static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
    let mut devices: Vec<Device> = Vec::new();
    for device in common::devices() {
        if device.is_host() {
            devices.extend(common::hosts());
        } else if devices.iter().all(|known| known.name() != device.name()) {
            devices.push(device.clone());
        }
    }
    devices
});

/// Catches a panic without printing it.
fn quietly<R>(run: impl FnOnce() -> R + panic::UnwindSafe) -> Option<R> {
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_QUIET.get() {
                print(info);
            }
        }));
    });
    IS_QUIET.set(true);
    let result = panic::catch_unwind(run).ok();
    IS_QUIET.set(false);
    result
}

/// What plain Rust makes of a program's inputs.
pub struct Expected {
    captures: Captures,
    /// The inputs that give `outputs`.
    inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub panicking: Vec<Input>,
}

impl Program {
    pub fn expected(&self) -> Expected {
        let (all, captures) = inputs::generate(self.seed);
        let (mut inputs, mut outputs, mut panicking) = (Vec::new(), Vec::new(), Vec::new());
        for input in all {
            match quietly(|| (self.plain)(input, &captures)) {
                Some(output) => {
                    inputs.push(input);
                    outputs.push(output);
                }
                None => panicking.push(input),
            }
        }
        Expected { captures, inputs, outputs, panicking }
    }

    pub fn check(&self) {
        let expected = self.expected();
        // Shown only if the test fails, be it by a difference or by a panic in the library.
        println!("seed {}:\n{}\ngiven = {:?}", self.seed, self.source, expected.captures);
        let on = |device: &Device| {
            let difference = device.install(|| self.difference(&expected))?;
            Some(format!("seed {} on {}: {difference}", self.seed, device.name()))
        };
        let differences: Vec<_> = DEVICES.iter().filter_map(on).collect();
        assert!(differences.is_empty(), "{}", differences.join("\n"));
    }

    fn run(&self, inputs: Vec<Input>, captures: &Captures) -> Result<Vec<Output>> {
        (self.staged)(&CLVec::from(inputs), captures).to_vec()
    }

    fn difference(&self, expected: &Expected) -> Option<String> {
        let Expected { captures, inputs, outputs, panicking } = expected;
        // Each goes in alone among the others, so that no other lane's fault can stand in for it.
        for (position, &input) in panicking.iter().enumerate().take(8) {
            let mut mixed = inputs.clone();
            mixed.insert(position * 47 % (inputs.len() + 1), input);
            match self.run(mixed, captures) {
                Err(Error::Fault { .. }) => {}
                other => return Some(format!("{input:?} panics, but gave {:?}", other.map(drop))),
            }
        }
        let actual = match self.run(inputs.clone(), captures) {
            Ok(actual) => actual,
            Err(error) => return Some(format!("no input panics, but: {error}")),
        };
        assert_eq!(actual.len(), outputs.len());
        let wrong: Vec<_> = (0..outputs.len()).filter(|&at| actual[at] != outputs[at]).collect();
        let (&at, count) = (wrong.first()?, wrong.len());
        let (input, actual, output) = (inputs[at], actual[at], outputs[at]);
        Some(format!("{count} results differ; {input:?} gave {actual:?}, not {output:?}"))
    }
}
