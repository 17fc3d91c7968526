//! Reduces the middle axis of `[outer, len, inner]`. A long one is cut into parts, whose totals are
//! the items of another pass.

use std::ops::Range;

use super::folding::{Columns, Folder, plain_operations};
use super::output::Output;
use super::{Work, cut};
use crate::error::Result;
use crate::host::machine::Machine;
use crate::host::rows::Rows;
use crate::host::simd::plain;
use crate::ir::{Layout, Monoid, Op, Segmented, Ty};
use crate::storage::HostData;

/// So many columns fill the lanes by themselves, and are added a row at a time.
const MIN_WIDE: usize = 256;
/// It bounds a float sum's error.
const ROWS_PER_PART: usize = 128;
/// Of a row's columns, so many are added at once.
const MAX_STRETCH: usize = 4096;
/// Elements that stay in the cache together.
const CACHED: usize = 2048;

#[derive(Clone, Copy)]
struct Pass<'a> {
    work: &'a Work<'a>,
    segmented: &'a Segmented,
    sizes: [usize; 3],
    /// How many items there are.
    count: usize,
    /// The length of a part.
    span: usize,
    /// The last pass's totals.
    partials: Option<&'a Output<'a>>,
    output: &'a Output<'a>,
}

pub fn run(work: &Work, segmented: &Segmented) -> Result<Vec<HostData>> {
    let item = Layout::of(segmented.monoids[0].operator.output_types());
    let ([outer, mut len, inner], mut count, mut partials) = (work.sizes(), work.launch.len, None);
    loop {
        let span = len.min(if inner < MIN_WIDE {
            Segmented::MAX_WHOLE_ROW / inner
        } else {
            ROWS_PER_PART
        });
        let parts = len.div_ceil(span);
        let output = match parts {
            1 => Output::new(&segmented.layout, work.launch.arguments.output_len)?,
            _ => Output::new(&item, outer * parts * inner)?,
        };
        let pass = Pass {
            work,
            segmented,
            sizes: [outer, len, inner],
            count,
            span,
            partials: partials.as_ref(),
            output: &output,
        };
        match plain_operations(pass.monoid()) {
            _ if inner >= MIN_WIDE => pass.wide(),
            Some(operations) if inner == 1 && !pass.holds_totals() => pass.plain_rows(&operations),
            _ => pass.narrow(),
        }?;
        if parts == 1 {
            // SAFETY: the jobs cover all results, and none failed.
            return Ok(unsafe { output.finish() });
        }
        (len, count, partials) = (parts, outer * parts * inner, Some(output));
    }
}

impl<'a> Pass<'a> {
    fn monoid(&self) -> &'a Monoid {
        &self.segmented.monoids[0]
    }

    fn parts(&self) -> usize {
        self.sizes[1].div_ceil(self.span)
    }

    /// Whether a later stage needs the elements again, with their row's totals.
    fn holds_totals(&self) -> bool {
        self.segmented.monoids.len() > 1 || self.segmented.stores_elements()
    }

    /// The items of these parts, which are cut short at the end of a row.
    fn items(&self, slots: &Range<usize>) -> Range<usize> {
        let ([_, len, inner], parts) = (self.sizes, self.parts());
        let start = (slots.start / parts * len + slots.start % parts * self.span) * inner;
        let end = (start + slots.len() * self.span * inner)
            .min(((slots.end - 1) / parts + 1) * len * inner);
        start.min(self.count)..end.min(self.count)
    }

    /// The machine for one of the later functions.
    fn later(&self, number: usize) -> Machine<'a> {
        self.work.machine(1 + self.segmented.monoids.len() + number)
    }

    fn load(&self, producer: &mut Machine, indices: Range<usize>, rows: &mut Rows) -> Result<()> {
        let Some(partials) = self.partials else {
            return self.work.produce(producer, indices, rows, 0);
        };
        // SAFETY: the last pass has written all of them.
        (0..partials.scalars()).for_each(|it| unsafe {
            partials.read(it, indices.start, indices.len(), rows.lanes_mut(it, 0))
        });
        Ok(())
    }

    /// # Safety
    /// No other job has these indices.
    unsafe fn emit(
        &self,
        finish: &mut Machine,
        indices: Range<usize>,
        totals: &Rows,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            if self.parts() == 1 {
                return self.work.finish(finish, indices, (totals, 0), self.output);
            }
            self.output.write_rows(indices.start, indices.len(), totals, 0);
        }
        Ok(())
    }

    fn wide(&self) -> Result<()> {
        let (Pass { work, span, .. }, [outer, len, inner], parts) =
            (*self, self.sizes, self.parts());
        let stretches = inner.div_ceil(MAX_STRETCH);
        let width = inner.div_ceil(stretches).next_multiple_of(work.lanes);
        let job = |_, units: Range<usize>| {
            let (mut producer, mut finish) = (work.producer(), self.later(0));
            let (mut columns, mut row) = (
                Columns::new(work, self.monoid(), width),
                work.room(0, self.partials.map_or(0, |_| width)),
            );
            for unit in units {
                let (slot, left) = (unit / stretches, unit % stretches * width);
                let (count, top) = (width.min(inner - left), slot % parts * span);
                let start = |row: usize| (slot / parts * len + row) * inner + left;
                self.load(&mut producer, start(top)..start(top) + count, &mut columns.totals)?;
                for first in (top + 1..len.min(top + span)).map(start) {
                    if self.partials.is_some() {
                        self.load(&mut producer, first..first + count, &mut row)?;
                        columns.add_row(&row, count)?;
                    } else {
                        columns.add_produced(&mut producer, first..first + count)?;
                    }
                }
                // SAFETY: each unit has its own results.
                unsafe {
                    self.emit(
                        &mut finish,
                        slot * inner + left..slot * inner + left + count,
                        &columns.totals,
                    )
                }?;
            }
            Ok(())
        };
        Work::jobs(outer * parts * stretches, work.per_job.div_ceil(span * width), job).map(drop)
    }

    /// Reduces whole blocks where the producer leaves them, and finishes many rows at once.
    fn plain_rows(&self, operations: &[(Op, Ty, u64)]) -> Result<()> {
        const FINISHED_TOGETHER: usize = 256;
        let (Pass { work, span, .. }, outer, parts) = (*self, self.sizes[0], self.parts());
        let together = if parts == 1 { (work.lanes / span).clamp(1, outer) } else { 1 };
        let batch = FINISHED_TOGETHER.next_multiple_of(together);
        let job = |_, slots: Range<usize>| {
            let (mut producer, mut finish) = (work.producer(), self.later(0));
            let (mut totals, mut copied) = (work.room(1, batch), None);
            let segments = Vec::from_iter((0..together).map(|it| (it * span, (it + 1) * span)));
            for batch in cut(slots, batch) {
                for slots in cut(batch.clone(), together) {
                    let (indices, len) = (self.items(&slots), slots.len() * span);
                    let is_in_place =
                        self.partials.is_none() && indices.len() == len && len <= work.lanes;
                    let copy = if is_in_place {
                        producer.produce(indices)?;
                        None
                    } else {
                        let items = copied.get_or_insert_with(|| work.room(1, together * span));
                        self.load(&mut producer, indices.clone(), items)?;
                        items.fill(indices.len(), len - indices.len(), &self.monoid().identity);
                        Some(&*items)
                    };
                    for (scalar, &operation) in operations.iter().enumerate() {
                        let items =
                            copy.map_or_else(|| producer.output(scalar), |it| it.lanes(scalar, 0));
                        let totals = totals.lanes_mut(scalar, slots.start - batch.start);
                        plain::reduce_segments(
                            work.level,
                            operation,
                            items,
                            &segments[..slots.len()],
                            totals,
                        );
                    }
                }
                // SAFETY: each slot has its own results.
                unsafe { self.emit(&mut finish, batch, &totals) }?;
            }
            Ok(())
        };
        Work::jobs(outer * parts, work.per_job.div_ceil(span).next_multiple_of(together), job)
            .map(drop)
    }

    fn narrow(&self) -> Result<()> {
        let (Pass { work, segmented, span, .. }, [outer, len, inner], parts) =
            (*self, self.sizes, self.parts());
        let (size, monoids) = (span * inner, &segmented.monoids);
        let together = if parts == 1 { (CACHED / size).clamp(1, outer) } else { 1 };
        let types = || monoids.iter().flat_map(|monoid| monoid.operator.output_types());
        let is_held = self.holds_totals();
        let job = |_, slots: Range<usize>| {
            let folder = |(stage, monoid)| Folder::new(work, monoid, 1 + stage, together * size);
            let mut folders = Vec::from_iter(monoids.iter().enumerate().map(folder));
            let (mut producer, mut later) =
                (work.producer(), Vec::from_iter((0..monoids.len()).map(|it| self.later(it))));
            // The earlier stages' totals, for each row and for each element.
            let mut held =
                is_held.then(|| [together, together * size].map(|len| Rows::new(types(), len)));
            for slots in cut(slots, together) {
                let (indices, sizes) = (self.items(&slots), [slots.len(), span, inner]);
                let start = indices.start;
                let Folder { items, .. } = &mut folders[0];
                self.load(&mut producer, indices.clone(), items)?;
                items.fill(
                    indices.len(),
                    slots.len() * size - indices.len(),
                    &self.monoid().identity,
                );
                folders[0].fold(sizes)?;
                let results = slots.start * inner..slots.end * inner;
                let Some([totals, spread]) = &mut held else {
                    // SAFETY: each slot has its own results.
                    unsafe { self.emit(&mut later[0], results, &folders[0].items) }?;
                    continue;
                };
                let mut scalars = 0..;
                for (stage, next) in later.iter_mut().enumerate() {
                    for (own, scalar) in (0..monoids[stage].identity.len()).zip(&mut scalars) {
                        let lanes = folders[stage].items.lanes(own, 0);
                        totals.set(scalar, 0, slots.len(), lanes);
                        spread.spread(scalar, lanes, (slots.len(), 1), len);
                    }
                    let Some(folder) = folders.get_mut(stage + 1) else {
                        let (indices, given) = if segmented.stores_elements() {
                            (indices, spread)
                        } else {
                            (results, totals)
                        };
                        // SAFETY: each row has its own results.
                        unsafe { self.emit(next, indices, given) }?;
                        break;
                    };
                    for block in work.blocks(indices.clone()) {
                        let (at, count) = (block.start - start, block.len());
                        next.produce_with(
                            block,
                            |scalar| spread.lanes(scalar, at),
                            |producer| {
                                (0..monoids[stage + 1].identity.len()).for_each(|it| {
                                    folder.items.set(it, at, count, producer.output(it))
                                });
                            },
                        )?;
                    }
                    folder.fold(sizes)?;
                }
            }
            Ok(())
        };
        Work::jobs(outer * parts, work.per_job.div_ceil(size).next_multiple_of(together), job)
            .map(drop)
    }
}
