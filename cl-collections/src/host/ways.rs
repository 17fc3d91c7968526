//! The ways to run one function. All give the same bits, so the choice is free.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use super::native::Serial;
use super::program::Program;
use super::simd::SimdLevel;
use super::{compile, walks};
use crate::ir::{Function, Inst, Kernel, Nesting, Op, Ty};

/// Lanes and scalar code are timed on two neighbouring blocks, in so many places.
pub const SAMPLES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Preference {
    Lanes,
    Faster,
    Serial,
}

pub struct Ways {
    pub whole: Program,
    straight: Function,
    /// Made when the function first runs as a producer, which an operator never does.
    in_pieces: OnceLock<Option<Program>>,
    pub preference: Preference,
    pub outputs: Vec<Ty>,
    /// The function, and its scalar code once that is wanted.
    serial: (Function, OnceLock<Option<Serial>>),
    /// For launches of different sizes, which may have different data too.
    races: [Race; 6],
}

#[derive(Default)]
pub struct Race {
    /// In each place, sixteenths of a nanosecond for an element in lanes and in scalar code, or 0.
    times: [[AtomicU32; 2]; SAMPLES],
    serial_leads: AtomicBool,
}

/// Scalar code is no match for lanes that all do the same. Elements that write in a loop differ too
/// much for a race, and lanes would write one by one anyway.
fn preference(function: &Function) -> Preference {
    let nesting = Nesting::of(function);
    let writes = |inst: &Inst| matches!(inst, Inst::Store { .. } | Inst::Atomic { .. });
    if function.insts().enumerate().any(|(at, it)| writes(it) && nesting.loops(at).next().is_some())
    {
        return Preference::Serial;
    }
    let is_irregular = |&(ty, inst): &(Ty, Inst)| match inst {
        Inst::Apply(Op::Div | Op::Rem | Op::MulHigh | Op::LeadingZeros, _) => !ty.is_float(),
        _ => inst.opens_block() || writes(&inst) || matches!(inst, Inst::Load { .. }),
    };
    if function.body.iter().any(is_irregular) { Preference::Faster } else { Preference::Lanes }
}

impl Ways {
    pub fn new(function: &Function, kernel: &Kernel, level: SimdLevel, takes_walks: bool) -> Ways {
        let straight = walks::resolved(function, takes_walks).straightened(kernel);
        let whole = compile::whole(&straight, kernel, level);
        let preference = if level.assembles() { preference(&straight) } else { Preference::Lanes };
        let serial = (function.clone(), OnceLock::new());
        Ways {
            whole,
            straight,
            in_pieces: OnceLock::new(),
            preference,
            outputs: function.output_types().collect(),
            serial,
            races: Default::default(),
        }
    }

    pub fn in_pieces(&self, kernel: &Kernel, level: SimdLevel) -> Option<&Program> {
        self.in_pieces.get_or_init(|| compile::in_pieces(&self.straight, kernel, level)).as_ref()
    }

    /// For a producer. Each piece has a fixed cost, and most of its registers only point into buffers.
    pub fn best_lanes(&self, kernel: &Kernel, level: SimdLevel) -> usize {
        const CACHE_BYTES: usize = 192 << 10;
        const MOST_LANES: usize = 4096;
        let of_pieces =
            self.in_pieces(kernel, level).map(|it| it.lanes_within(CACHE_BYTES, MOST_LANES));
        of_pieces.unwrap_or_else(|| self.whole.best_lanes())
    }

    pub fn serial(&self, kernel: &Kernel, level: SimdLevel) -> Option<&Serial> {
        let (function, code) = &self.serial;
        let compile = || {
            compile::serial(&walks::resolved(function, false).straightened(kernel), kernel, level)
        };
        code.get_or_init(compile).as_ref()
    }

    pub fn race(&self, len: usize) -> &Race {
        &self.races[(len.max(1).ilog2() as usize / 4).saturating_sub(2).min(self.races.len() - 1)]
    }
}

impl Race {
    pub fn serial_leads(&self) -> bool {
        self.serial_leads.load(Relaxed)
    }

    pub fn lacks(&self, sample: usize, is_serial: bool) -> bool {
        self.times[sample][usize::from(is_serial)].load(Relaxed) == 0
    }

    /// A place counts as much as its better time, so that a page fault or a pause cannot decide.
    pub fn record(&self, sample: usize, is_serial: bool, time: Duration, elements: usize) {
        let each = (16 * time.as_nanos() / elements as u128).clamp(1, u32::MAX.into());
        self.times[sample][usize::from(is_serial)].store(each as u32, Relaxed);
        let vote = |times: &[AtomicU32; 2]| {
            let [lanes, serial] = times.each_ref().map(|time| i64::from(time.load(Relaxed)));
            lanes.min(serial) * (lanes - serial).signum()
        };
        self.serial_leads.store(self.times.iter().map(vote).sum::<i64>() > 0, Relaxed);
    }
}
