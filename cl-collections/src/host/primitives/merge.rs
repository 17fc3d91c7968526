//! Merges and sorts by comparison. A job takes one tile of a merge, which a search on its diagonal
//! finds. Within it, each lane does the same for a few elements, and all lanes compare in step.

use std::ops::Range;

use bytemuck::cast_slice;

use super::output::Output;
use super::{Work, cut};
use crate::error::Result;
use crate::host::lanes::{CHUNK, Mask};
use crate::host::machine::Machine;
use crate::host::rows::Rows;
use crate::ir::{Merge, MergeForm};
use crate::storage::HostData;

const TILE: usize = 1 << 13;
const PER_LANE: usize = 32;

/// Two runs that lie side by side, and a stretch of their merge.
#[derive(Clone)]
struct Stretch {
    start: usize,
    middle: usize,
    end: usize,
    own: Range<usize>,
}

impl Stretch {
    /// Those of at most `len` elements that cover the pairs of runs in a range.
    fn all(
        range: Range<usize>,
        [first, both]: [usize; 2],
        len: usize,
    ) -> impl Iterator<Item = Stretch> {
        cut(range, both).flat_map(move |pair| {
            let (start, middle, end) = (pair.start, pair.end.min(pair.start + first), pair.end);
            cut(pair, len).map(move |own| Stretch { start, middle, end, own })
        })
    }

    /// Where the left run can have got to, when the merge is at `place`.
    fn candidates(&self, place: usize) -> Range<usize> {
        place.saturating_sub(self.end - self.middle).max(self.start)..place.min(self.middle)
    }

    /// Where the right run is then.
    fn right(&self, place: usize, left: usize) -> usize {
        self.middle + place - left
    }
}

pub fn run(work: &Work, merge @ Merge { layout, form, .. }: &Merge) -> Result<Vec<HostData>> {
    let whole = [0, work.launch.len];
    let offsets = if *form == MergeForm::Segments { work.counts() } else { &whole };
    let pass = |source: Option<&Output>, runs: [usize; 2]| {
        let output = Output::new(layout, work.launch.len)?;
        let tiles = Vec::from_iter(
            offsets.windows(2).flat_map(|it| Stretch::all(it[0]..it[1], runs, TILE)),
        );
        let job = |_, numbers: Range<usize>| {
            let mut merger = Merger::new(work, merge, source);
            for tile in &tiles[numbers] {
                if source.is_none() && *form != MergeForm::Pair {
                    merger.sort(tile.own.clone())
                } else {
                    merger.merge(tile)
                }?;
                // SAFETY: no two tiles overlap.
                unsafe { output.write_rows(tile.own.start, tile.own.len(), &merger.rows, 0) };
            }
            Ok(())
        };
        Work::jobs(tiles.len(), (4 * TILE * tiles.len()).div_ceil(work.launch.len), job)
            .map(|_| output)
    };
    let mut output = pass(
        None,
        if *form == MergeForm::Pair { [work.sizes::<1>()[0], work.launch.len] } else { [TILE; 2] },
    )?;
    let longest =
        offsets.windows(2).map(|it| it[1] - it[0]).max().filter(|_| *form != MergeForm::Pair);
    for run in std::iter::successors(Some(TILE), |run| run.checked_mul(2))
        .take_while(|&run| Some(run) < longest)
    {
        output = pass(Some(&output), [run, 2 * run])?;
    }
    // SAFETY: the tiles cover all elements, and none failed.
    Ok(unsafe { output.finish() })
}

struct Merger<'a> {
    work: &'a Work<'a>,
    /// The last pass's elements. Without them the producer's are read.
    source: Option<&'a Output<'a>>,
    producer: Machine<'a>,
    less: Machine<'a>,
    fault: Option<Machine<'a>>,
    rows: Rows,
    /// The operands of each lane, of which the first also takes the merged elements, and the answers.
    operands: [Rows; 2],
    answers: Rows,
    offsets: [Vec<usize>; 2],
}

impl<'a> Merger<'a> {
    fn new(work: &'a Work<'a>, merge: &Merge, source: Option<&'a Output<'a>>) -> Self {
        let len = TILE.min(work.launch.len) + CHUNK;
        let ([rows, operands @ ..], answers) =
            ([(); 3].map(|()| work.room(0, len)), work.room(1, len));
        let fault = (merge.functions.len() > 1).then(|| work.machine(2));
        let offsets = Default::default();
        Merger {
            work,
            source,
            producer: work.producer(),
            less: work.operator(),
            fault,
            rows,
            operands,
            answers,
            offsets,
        }
    }

    fn load(&mut self, indices: Range<usize>, at: usize) -> Result<()> {
        let Some(source) = self.source else {
            return self.work.produce(&mut self.producer, indices, &mut self.rows, at);
        };
        // SAFETY: the last pass has written all of them.
        (0..source.scalars()).for_each(|it| unsafe {
            source.read(it, indices.start, indices.len(), self.rows.lanes_mut(it, at))
        });
        Ok(())
    }

    /// For each two positions in `rows`, whether the first element comes before the second.
    fn compare(&mut self, pairs: impl Iterator<Item = (usize, usize)>) -> Result<&[Mask]> {
        let [firsts, seconds] = &mut self.offsets;
        firsts.clear();
        seconds.clear();
        pairs.for_each(|(first, second)| (firsts.push(first), seconds.push(second)).0);
        let (count, scalars) = (firsts.len(), self.work.producer.types.len());
        for (operands, offsets) in self.operands.iter_mut().zip(&mut self.offsets) {
            offsets.resize(count.next_multiple_of(CHUNK), 0);
            operands.gather(self.work.level, &self.rows, 0, offsets);
        }
        for block in self.work.blocks(0..count) {
            let input = |it: usize| self.operands[it / scalars].lanes(it % scalars, block.start);
            self.less.combine(block.len(), input, &mut self.answers, block.start)?;
        }
        Ok(&cast_slice(self.answers.lanes(0, 0))[..count])
    }

    fn contradict(&mut self) -> Result<()> {
        self.fault.as_mut().map_or(Ok(()), |fault| fault.produce(0..1))
    }

    fn sort(&mut self, tile: Range<usize>) -> Result<()> {
        self.load(tile.clone(), 0)?;
        let mut runs =
            std::iter::successors(Some(1), |run| Some(2 * run)).take_while(|&run| run < tile.len());
        runs.try_for_each(|run| self.merge_rows(tile.len(), [run, 2 * run]))
    }

    /// Where the left run is when the merge is at `place`.
    fn split(&mut self, tile: &Stretch, place: usize) -> Result<usize> {
        let mut range = tile.candidates(place);
        while !range.is_empty() {
            let left = range.start.midpoint(range.end);
            let right = tile.right(place, left) - 1;
            self.load(right..right + 1, 0)?;
            self.load(left..left + 1, 1)?;
            range = if self.compare([(0, 1)].into_iter())?[0] != 0 {
                range.start..left
            } else {
                left + 1..range.end
            };
        }
        Ok(range.start)
    }

    fn merge(&mut self, tile: &Stretch) -> Result<()> {
        let (low, high, len) =
            (self.split(tile, tile.own.start)?, self.split(tile, tile.own.end)?, tile.own.len());
        let (left, right) = (high.saturating_sub(low).min(len), tile.right(tile.own.start, low));
        if low + left != high {
            self.contradict()?;
        }
        self.load(low..low + left, 0)?;
        self.load(right..right + len - left, left)?;
        self.merge_rows(len, [left, len])
    }

    fn merge_rows(&mut self, len: usize, runs: [usize; 2]) -> Result<()> {
        let mut order = Vec::from_iter(0..len);
        let lanes = Vec::from_iter(
            Stretch::all(0..len, runs, PER_LANE)
                .filter(|it| it.start < it.middle && it.middle < it.end),
        );
        let mut lefts = Vec::from_iter(lanes.iter().map(|it| it.candidates(it.own.start)));
        // A lane that has nothing to ask compares the ends of its runs, which do exist.
        let operands = |it: &Stretch, left: usize, right: usize| {
            (right.clamp(it.middle, it.end - 1), left.min(it.middle - 1))
        };
        while lefts.iter().any(|range| !range.is_empty()) {
            let middle = |range: &Range<usize>| range.start.midpoint(range.end);
            let pairs = lanes.iter().zip(&lefts).map(|(it, range)| {
                operands(it, middle(range), it.right(it.own.start, middle(range)) - 1)
            });
            let answers = self.compare(pairs)?;
            for (range, &is_less) in
                lefts.iter_mut().zip(answers).filter(|(range, _)| range.start < range.end)
            {
                *range = if is_less != 0 {
                    range.start..middle(range)
                } else {
                    middle(range) + 1..range.end
                };
            }
        }
        let mut heads = Vec::from_iter(
            lanes
                .iter()
                .zip(&lefts)
                .map(|(it, left)| (left.start, it.right(it.own.start, left.start))),
        );
        for step in 0..lanes.iter().map(|it| it.own.len()).max().unwrap_or(0) {
            let answers = self.compare(
                lanes.iter().zip(&heads).map(|(it, &(left, right))| operands(it, left, right)),
            )?;
            for ((it, (left, right)), &is_less) in
                lanes.iter().zip(&mut heads).zip(answers).filter(|((it, _), _)| step < it.own.len())
            {
                let takes_right = (*right < it.end) & ((*left >= it.middle) | (is_less != 0));
                order[it.own.start + step] =
                    std::hint::select_unpredictable(takes_right, *right, *left);
                (*left, *right) =
                    (*left + usize::from(!takes_right), *right + usize::from(takes_right));
            }
        }
        let mut neighbours = lanes.iter().zip(&heads).zip(lefts.iter().skip(1));
        if neighbours.any(|((it, head), next)| it.own.end < it.end && head.0 != next.start) {
            self.contradict()?;
        }
        order.resize(len.next_multiple_of(CHUNK), 0);
        self.operands[0].gather(self.work.level, &self.rows, 0, &order);
        std::mem::swap(&mut self.rows, &mut self.operands[0]);
        Ok(())
    }
}
