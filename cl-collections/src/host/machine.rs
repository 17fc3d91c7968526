//! Runs a function over one block at a time, in whichever of its ways suits.

use std::ops::Range;
use std::time::Duration;

use smallvec::SmallVec;

use super::Launch;
use super::assembled::{Assembled, Ends};
use super::interpreter::Interpreter;
use super::lanes::{CHUNK, lane_size};
use super::native::{Outputs, Strips};
use super::program::Program;
use super::race::Way;
use super::rows::Rows;
use super::simd::SimdLevel;
use super::ways::Ways;
use crate::clock::Instant;
use crate::error::Result;

/// A block can have so many pieces, and one more for each chunk that they have covered.
const FREE_PIECES: usize = 6;
/// After a block of too many pieces, so many are run without.
const PAUSE: usize = 32;
/// Fewer elements are not worth assembling strips for.
const MIN_FOR_STRIPS: usize = 64;

type Further<'f, 'b> = &'f dyn Fn(usize) -> &'b [u8];
type Destination<'f> = &'f mut dyn FnMut(usize) -> Option<*mut u8>;
/// Where each output's lanes start.
type Targets = SmallVec<[*mut u8; 4]>;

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
    assembled: Assembled<'a>,
    gathered: Option<Rows>,
    results: Results,
    /// For how many more blocks the interpreter takes no pieces.
    paused: usize,
    /// It falls with each block, and there are no strips until it is below `PAUSE`.
    strips_paused: usize,
}

impl<'a> Machine<'a> {
    pub fn new(ways: &'a Ways, launch: &'a Launch, level: SimdLevel, lanes: usize) -> Self {
        let (interpreters, gathered, paused, strips_paused) = Default::default();
        let (assembled, results) = (Assembled::new(ways, launch, level), Results::Interpreter(0));
        Machine {
            ways,
            launch,
            level,
            lanes,
            interpreters,
            assembled,
            gathered,
            results,
            paused,
            strips_paused,
        }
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

    /// Runs a map's producer for one block, and gives whether that has filled the `columns`. If not, it
    /// has stored each output that has a destination for its lanes.
    ///
    /// # Safety
    /// `columns` are where the first element's scalars go, with room for the block. A destination has
    /// room for the lanes with their padding. Nothing else uses either.
    pub unsafe fn store(
        &mut self,
        indices: Range<usize>,
        columns: &[*mut u8],
        mut destination: impl FnMut(usize) -> Option<*mut u8>,
    ) -> Result<bool> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.run_into(indices, &|_| &[], Some(columns), &mut destination) }
    }

    /// Runs a map's producer for any number of indices, if strips are sure to be the best way for it.
    /// It gives how many it has done.
    ///
    /// # Safety
    /// As for `store`.
    pub unsafe fn store_in_strips(
        &mut self,
        indices: Range<usize>,
        columns: &[*mut u8],
    ) -> Result<usize> {
        let ends = Ends { further: &|_| std::ptr::null(), results: columns };
        if !self.prefers_strips() {
            return Ok(0);
        }
        // SAFETY: the caller's promise, and a map has no further inputs.
        unsafe { self.assembled.in_strips(indices, ends) }
    }

    /// The same for a reduce whose results are `Outputs::Totals`. It adds to the first of `totals`.
    pub fn add_in_strips(&mut self, indices: Range<usize>, totals: &mut Rows) -> Result<usize> {
        if !self.adds_in_strips() {
            return Ok(0);
        }
        let results = (0..self.ways.types.len()).map(|it| totals.address(it, 0, Strips::WIDEST));
        let results = SmallVec::<[_; 4]>::from_iter(results);
        // SAFETY: `address` has checked that there is room.
        unsafe {
            self.assembled
                .in_strips(indices, Ends { further: &|it| results[it], results: &results })
        }
    }

    pub fn adds_in_strips(&mut self) -> bool {
        matches!(self.ways.outputs, Outputs::Totals { .. }) && self.prefers_strips()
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
                let len = lanes * lane_size(self.ways.types[number]);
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

    fn len(&self) -> usize {
        self.launch.len.max(self.launch.arguments.output_len)
    }

    fn prefers_strips(&mut self) -> bool {
        match self.ways.only {
            Some(way) => way == Way::Strips && self.assembled.strips().is_some(),
            None => {
                self.len() >= MIN_FOR_STRIPS
                    && self.assembled.strips().is_some_and(|it| it.is_regular)
            }
        }
    }

    /// With its turn, if the block is to be timed.
    fn choose(&mut self, block: &Range<usize>) -> (Way, Option<(usize, Way)>) {
        self.strips_paused = self.strips_paused.saturating_sub(1);
        let may_strip =
            self.strips_paused < PAUSE && !matches!(self.ways.outputs, Outputs::Totals { .. });
        let (len, race) = (self.len(), self.ways.race(self.len()));
        let only = self.ways.only;
        let (way, turn) = match only {
            _ if block.is_empty() => (Way::Lanes, None),
            _ if may_strip && self.prefers_strips() => (Way::Strips, None),
            Some(way) => (way, None),
            None if !self.ways.is_irregular => (Way::Lanes, None),
            None if len <= CHUNK / 4 && self.ways.whole.has_loop => (Way::Serial, None),
            None => {
                let turn = race.turn(block.start >> self.lanes.ilog2(), len >> self.lanes.ilog2());
                (turn.map_or(race.leader(), |it| it.1), turn)
            }
        };
        let exists = match way {
            Way::Lanes => true,
            Way::Serial => self.assembled.has_serial(),
            Way::Strips => may_strip && self.assembled.strips().is_some(),
        };
        if !exists {
            turn.into_iter().for_each(|turn| race.record(turn, Duration::MAX, 1));
        }
        if exists { (way, turn) } else { (Way::Lanes, None) }
    }

    /// # Safety
    /// As for `store`, as for the next two.
    unsafe fn run(
        &mut self,
        indices: Range<usize>,
        further: Further,
        destination: Destination,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run_into(indices, further, None, destination) }.map(drop)
    }

    unsafe fn run_into(
        &mut self,
        indices: Range<usize>,
        further: Further,
        columns: Option<&[*mut u8]>,
        destination: Destination,
    ) -> Result<bool> {
        let (ways, count) = (self.ways, indices.len());
        assert_eq!(columns.is_some(), matches!(ways.outputs, Outputs::Columns(_)));
        let (way, turn) = self.choose(&indices);
        let start = turn.map(|_| {
            self.interpreter(usize::from(self.in_pieces().is_some()));
            // No way is to pay for fresh pages.
            for (target, &ty) in self.gather(count, destination).into_iter().zip(&ways.types) {
                // SAFETY: these lanes are about to be written.
                unsafe { target.write_bytes(0, count * lane_size(ty)) };
            }
            Instant::now()
        });
        let mut is_done = false;
        if way != Way::Lanes {
            let lanes =
                if columns.is_none() { self.gather(count, destination) } else { Targets::new() };
            let further = |it| further(it)[..count * ways.whole.size_of_input(it)].as_ptr();
            let ends = Ends { further: &further, results: columns.unwrap_or(&lanes) };
            // SAFETY: the inputs are long enough, and the caller's promise covers the rest.
            is_done = unsafe {
                match way {
                    Way::Serial => self.assembled.serially(indices.clone(), ends)?,
                    _ => self.assembled.in_strips(indices.clone(), ends)? == count,
                }
            };
            // One failure may be the end of a buffer, so only a second one starts the pause.
            self.strips_paused += if is_done { 0 } else { PAUSE };
        }
        if !is_done {
            // SAFETY: the caller's promise.
            unsafe { self.in_lanes(indices, further, destination) }?;
        }
        if let Some((turn, start)) = turn.zip(start) {
            ways.race(self.len()).record(turn, start.elapsed(), count);
        }
        Ok(is_done)
    }

    /// Where each output of this block goes, if it is not left in an interpreter.
    fn gather(&mut self, count: usize, destination: Destination) -> Targets {
        let (types, lanes) = (&self.ways.types, count.next_multiple_of(CHUNK));
        let rows =
            self.gathered.get_or_insert_with(|| Rows::new(types.iter().copied(), self.lanes));
        self.results = Results::Gathered(lanes);
        let mut targets = Targets::new();
        for number in 0..types.len() {
            targets.push(destination(number).unwrap_or_else(|| rows.address(number, 0, lanes)));
        }
        targets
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
        let (targets, Ways { whole, types, .. }, mut done) =
            (self.gather(indices.len(), destination), self.ways, 0);
        let size = |number: usize| lane_size(types[number]);
        for pieces in 1.. {
            for (number, &target) in targets.iter().enumerate() {
                let size = size(number);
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
                (done % CHUNK == 0).then(|| targets[number].wrapping_add(done * size(number)))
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
