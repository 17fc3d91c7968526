//! Runs a function over one block at a time, in whichever of its ways suits.

use std::ops::Range;
use std::time::Instant;

use smallvec::SmallVec;

use super::Launch;
use super::interpreter::Interpreter;
use super::lanes::{CHUNK, lane_size};
use super::native::Frame;
use super::program::Program;
use super::rows::Rows;
use super::simd::SimdLevel;
use super::ways::{Preference, SAMPLES, Ways};
use crate::error::Result;

/// A block can have so many pieces, and one more for each chunk that they have covered.
const FREE_PIECES: usize = 6;
/// After a block of too many pieces, so many are run whole.
const PAUSE: usize = 32;
/// Of so many blocks, at most one is run the slower way.
const BLOCKS_PER_SAMPLE: usize = 8;

type Further<'f, 'b> = &'f dyn Fn(usize) -> &'b [u8];
type Destination<'f> = &'f mut dyn FnMut(usize) -> Option<*mut u8>;
/// Where each output's lanes start, and the size of one.
type Targets = SmallVec<[(*mut u8, usize); 4]>;

/// Where the last block's outputs are.
#[derive(Clone, Copy)]
enum Results {
    /// In the interpreter of the whole, or of pieces.
    Interpreter(usize),
    /// In `gathered`, so many with their padding.
    Gathered(usize),
}

pub struct Machine<'a> {
    ways: &'a Ways,
    launch: &'a Launch<'a>,
    level: SimdLevel,
    lanes: usize,
    /// These are made when they are first needed.
    interpreters: [Option<Interpreter<'a>>; 2],
    frame: Option<Frame<'a>>,
    gathered: Option<Rows>,
    results: Results,
    paused: usize,
}

impl<'a> Machine<'a> {
    pub fn new(ways: &'a Ways, launch: &'a Launch, level: SimdLevel, lanes: usize) -> Self {
        let (interpreters, frame, gathered, paused) = Default::default();
        let results = Results::Interpreter(0);
        Machine { ways, launch, level, lanes, interpreters, frame, gathered, results, paused }
    }

    /// Runs a producer for one block of indices, and leaves the results to `output`.
    pub fn produce(&mut self, indices: Range<usize>) -> Result<()> {
        // SAFETY: there are no destinations.
        unsafe { self.run(indices, &|_| &[], &mut |_| None) }
    }

    /// Runs a producer for one block of indices, and stores the results in `rows` from `at`.
    pub fn produce_into(
        &mut self,
        indices: Range<usize>,
        rows: &mut Rows,
        at: usize,
    ) -> Result<()> {
        self.produce_from(indices, &|_| &[], rows, at)
    }

    /// As `produce_into`, for a function that also takes these lanes after the index.
    pub fn produce_from(
        &mut self,
        indices: Range<usize>,
        further: Further,
        rows: &mut Rows,
        at: usize,
    ) -> Result<()> {
        let lanes = indices.len().next_multiple_of(CHUNK);
        // SAFETY: the rows have the outputs' types, and `address` checks that there is room.
        unsafe { self.run(indices, further, &mut |scalar| Some(rows.address(scalar, at, lanes))) }
    }

    /// Runs a producer, and stores each output that has a destination.
    ///
    /// # Safety
    /// A destination has room for the block's lanes with their padding, and nothing else uses it.
    pub unsafe fn produce_to(
        &mut self,
        indices: Range<usize>,
        mut destination: impl FnMut(usize) -> Option<*mut u8>,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.run(indices, &|_| &[], &mut destination) }
    }

    /// As `produce`, for a function that also takes these lanes after the index. `read` is called
    /// while they are still there.
    pub fn produce_with<'b>(
        &mut self,
        indices: Range<usize>,
        further: impl Fn(usize) -> &'b [u8],
        read: impl FnOnce(&Machine),
    ) -> Result<()> {
        // SAFETY: there are no destinations.
        unsafe { self.run(indices, &further, &mut |_| None) }.map(|()| read(self))
    }

    /// Runs an operator on `count` lanes of each of its inputs, and stores the results in `rows`
    /// from `at`.
    pub fn combine<'b>(
        &mut self,
        count: usize,
        input: impl Fn(usize) -> &'b [u8],
        rows: &mut Rows,
        at: usize,
    ) -> Result<()> {
        self.interpreter(0).combine(count, input, rows, at)
    }

    /// The lanes of an output, with their padding, after a producer ran without its destination.
    pub fn output(&self, number: usize) -> &[u8] {
        let lanes = match self.results {
            Results::Interpreter(way) => {
                self.interpreters[way].as_ref().map(|it| it.output(number))
            }
            Results::Gathered(lanes) => {
                let len = lanes * lane_size(self.ways.outputs[number]);
                self.gathered.as_ref().map(|rows| &rows.lanes(number, 0)[..len])
            }
        };
        lanes.unwrap_or_default()
    }

    fn in_pieces(&self) -> Option<&'a Program> {
        self.ways.in_pieces(self.launch.kernel, self.level)
    }

    fn interpreter(&mut self, way: usize) -> &mut Interpreter<'a> {
        let program = (way == 1).then(|| self.in_pieces()).flatten().unwrap_or(&self.ways.whole);
        let Machine { launch, level, lanes, .. } = *self;
        self.interpreters[way]
            .get_or_insert_with(|| Interpreter::new(program, launch, level, lanes))
    }

    /// Whether there is scalar code.
    fn prepare_serial(&mut self) -> bool {
        if self.frame.is_none() {
            let serial = self.ways.serial(self.launch.kernel, self.level);
            self.frame = serial.map(|serial| Frame::new(serial, self.launch));
        }
        self.frame.is_some()
    }

    /// # Safety
    /// As for `produce_to`, as for the next two.
    unsafe fn run(
        &mut self,
        indices: Range<usize>,
        further: Further,
        destination: Destination,
    ) -> Result<()> {
        let (len, count) = (self.launch.len.max(self.launch.arguments.output_len), indices.len());
        if self.ways.preference == Preference::Lanes {
            // SAFETY: the caller's promise.
            return unsafe { self.in_lanes(indices, further, destination) };
        }
        let race = self.ways.race(len);
        let (wants_serial, sample) = match self.ways.preference {
            _ if count == 0 => (false, None),
            Preference::Faster if len <= CHUNK / 4 => (self.ways.whole.has_loop, None),
            Preference::Faster => {
                let period =
                    (len >> self.lanes.ilog2() >> SAMPLES.ilog2()).max(BLOCKS_PER_SAMPLE).ilog2();
                let block = indices.start >> self.lanes.ilog2();
                // A job's first block finds the caches cold.
                let turn = (block & ((1 << period) - 1)).wrapping_sub((1 << period) / 2 + 1);
                let sample = (block >> period) % SAMPLES;
                match turn < 2 && race.lacks(sample, turn == 1) && self.prepare_serial() {
                    true => (turn == 1, Some(sample)),
                    false => (race.serial_leads(), None),
                }
            }
            _ => (true, None),
        };
        let is_serial = wants_serial && self.prepare_serial();
        let start = sample.map(|_| {
            self.interpreter(usize::from(self.in_pieces().is_some()));
            // Neither way is to pay for fresh pages.
            // SAFETY: these lanes are about to be written.
            self.gather(count, destination)
                .iter()
                .for_each(|it| unsafe { it.0.write_bytes(0, count * it.1) });
            Instant::now()
        });
        // SAFETY: the caller's promise.
        unsafe {
            match is_serial {
                true => self.serially(indices, further, destination),
                false => self.in_lanes(indices, further, destination),
            }
        }?;
        sample
            .zip(start)
            .into_iter()
            .for_each(|(at, start)| race.record(at, is_serial, start.elapsed(), count));
        Ok(())
    }

    /// Where each output of this block goes, if it is not left in an interpreter.
    fn gather(&mut self, count: usize, destination: Destination) -> Targets {
        let (types, lanes) = (&self.ways.outputs, count.next_multiple_of(CHUNK));
        let rows =
            self.gathered.get_or_insert_with(|| Rows::new(types.iter().copied(), self.lanes));
        self.results = Results::Gathered(lanes);
        let target = |number| {
            (
                destination(number).unwrap_or_else(|| rows.address(number, 0, lanes)),
                lane_size(types[number]),
            )
        };
        (0..types.len()).map(target).collect()
    }

    unsafe fn serially(
        &mut self,
        indices: Range<usize>,
        further: Further,
        destination: Destination,
    ) -> Result<()> {
        let (count, whole) = (indices.len(), &self.ways.whole);
        let targets = self.gather(count, destination);
        let input = |number| further(number)[..count * whole.size_of_input(number)].as_ptr();
        // SAFETY: the inputs are long enough, and the caller's promise covers the rest.
        self.frame.iter_mut().try_for_each(|it| unsafe {
            it.run(indices.clone(), &input, &mut |number| targets[number].0)
        })
    }

    unsafe fn in_lanes(
        &mut self,
        indices: Range<usize>,
        further: Further,
        destination: Destination,
    ) -> Result<()> {
        self.paused = self.paused.saturating_sub(1);
        let mut way =
            usize::from(self.in_pieces().is_some() && self.paused == 0 && !indices.is_empty());
        // SAFETY: the caller's promise.
        let mut len =
            unsafe { self.interpreter(way).produce(indices.clone(), further, destination) }?;
        self.results = Results::Interpreter(way);
        if len == indices.len() {
            return Ok(());
        }
        let (targets, whole, mut done) =
            (self.gather(indices.len(), destination), &self.ways.whole, 0);
        for pieces in 1.. {
            for (number, &(target, size)) in targets.iter().enumerate() {
                if done % CHUNK != 0 || (done == 0 && destination(number).is_none()) {
                    let lanes = &self.interpreter(way).output(number)[..len * size];
                    // SAFETY: these lanes are in the block.
                    unsafe {
                        target
                            .add(done * size)
                            .copy_from_nonoverlapping(lanes.as_ptr(), lanes.len())
                    };
                }
            }
            done += len;
            if done == indices.len() {
                break;
            } else if pieces > FREE_PIECES + done / CHUNK {
                (way, self.paused) = (0, PAUSE);
            }
            let rest = |number| &further(number)[done * whole.size_of_input(number)..];
            // From any other lane, the padding would run past the block's.
            let mut in_place = |number: usize| {
                (done % CHUNK == 0)
                    .then(|| targets[number].0.wrapping_add(done * targets[number].1))
            };
            // SAFETY: as just said, these have room.
            len = unsafe {
                self.interpreter(way).produce(
                    indices.start + done..indices.end,
                    &rest,
                    &mut in_place,
                )
            }?;
        }
        Ok(())
    }
}
