//! Changing a collection.

use super::accumulating::Increments;
use super::reading::positions;
use crate::algorithms::sources::indices;
use crate::algorithms::views::checked_indices;
use crate::algorithms::{Operator, grouping, zip};
use crate::error::{FaultKind, Result};
use crate::exec::{self, Writers};
use crate::graph::{Body, Handle, Keep};
use crate::ir::{AtomicOp, Layout, Message, Site, Ty};
use crate::stage::Key;
use crate::stage::erase::Equality;
use crate::stage::untyped::{Table, Term, arguments, call, function, when};

const PLACES_PER_SORTED_WRITE: usize = 64;
const MIN_PLACES_TO_SPARE: usize = 1 << 16;

/// Runs `write` for each of `input`. No two of them store to one place, unless atomically.
fn write_each(input: &Handle, out: &mut Handle, write: &dyn Fn(&[Term], &Table)) -> Result<()> {
    let body = function(&[&input.layout], &|element| {
        write(element, &Table::destination(&out.layout));
        Vec::new()
    })?;
    exec::for_each(input, body, &mut [out], Writers::KeepApart)
}

pub fn set(out: &mut Handle, index: usize, value: &[u64]) -> Result<()> {
    let len = positions(out)?;
    if index >= len {
        let site = Site { message: Message::INDEX, ..Site::new(FaultKind::IndexOutOfRange, None) };
        return Err(site.error(&[index as u64, len as u64]));
    }
    let (once, layout) = (out.beside(&indices(1)?)?, out.layout.clone());
    write_each(&once, out, &|_, out| out.set(Term::count(index), &arguments(&layout, value)))
}

pub fn map_in_place(out: &mut Handle, f: &Body) -> Result<()> {
    let all = out.beside(&indices(positions(out)? as u128)?)?;
    write_each(&all, out, &|index, out| out.set(index[0], &call(f, &out.get(index[0]))))
}

/// Stores each of `values` at its place. No two places are equal.
pub fn write_all(out: &mut Handle, places: &Handle, values: &Handle) -> Result<()> {
    write_each(&zip(&[places, values], true)?, out, &|write, out| out.set(write[0], &write[1..]))
}

/// Pairs of a checked index into `out` and a value, which do not hold on to `out`. Also as many
/// elements as `out` has.
fn addressed(out: &Handle, at: &Handle, values: &Handle) -> Result<(Handle, Handle)> {
    let places = out.beside(&indices(positions(out)? as u128)?)?;
    Ok((zip(&[&checked_indices(&places, at)?, values], true)?, places))
}

/// Pairs of an index below `places` and a value, with the values of each index combined.
fn by_index(writes: &Handle, places: usize, op: &Operator) -> Result<Handle> {
    // Narrow indices make the sort lighter.
    let ty = if places <= u32::MAX as usize { Ty::U32 } else { Ty::USIZE };
    let (index, [_, value]) = (Layout::of([ty]), writes.layout.split_at(1));
    let narrow = writes
        .map_to(&Layout::joined([&index, &value]), &|it| [&[it[0].cast(ty)], &it[1..]].concat())?;
    let totals =
        grouping::by_key(&narrow, Key::of_words(&index)?, &Equality::of_bits(&index)?, op)?;
    exec::eval(totals.node())?;
    totals.map(&|total| [&[total[0].cast(Ty::USIZE)], &total[1..]].concat())
}

/// A first pass finds the last write to each index, and any bad index; a second makes them.
pub fn scatter(out: &mut Handle, at: &Handle, values: &Handle) -> Result<()> {
    let (writes, places) = addressed(out, at, values)?;
    // Finding the last by sorting costs more for each write, and nothing for each place.
    if positions(&writes)?.saturating_mul(PLACES_PER_SORTED_WRITE).max(MIN_PLACES_TO_SPARE)
        < places.len_or_expected()
    {
        let layout = &values.layout;
        let last = function(&[layout, layout], &|both| both[both.len() / 2..].into())?;
        let writes = by_index(&writes, places.len_or_expected(), &Operator::trusted(last))?;
        return write_each(&writes, out, &|write, out| out.set(write[0], &write[1..]));
    }
    let ty = if positions(&writes)? < u32::MAX as usize { Ty::U32 } else { Ty::U64 };
    let number = |row: &[Term]| row[0].cast(ty) + Term::constant(ty, 1);
    let (mut last, writes) = (places.map(&|_| vec![Term::constant(ty, 0)])?, writes.enumerate()?);
    write_each(&writes, &mut last, &|row, last| {
        _ = last.atomic(AtomicOp::Max, row[1], number(row))
    })?;
    write_each(&writes, out, &|row, out| {
        when(Table::of(&last).get(row[1])[0].eq(number(row)), || out.set(row[1], &row[2..]));
    })
}

pub fn scatter_reduce(out: &mut Handle, at: &Handle, values: &Handle, op: &Operator) -> Result<()> {
    let (writes, places) = addressed(out, at, values)?;
    if let Some(increments) = Increments::of(&writes, out, op)? {
        return write_each(&places, out, &|place, out| {
            out.set(place[0], &[increments.added(place[0], out.get(place[0])[0])])
        });
    }
    let by_index = |writes: &Handle, op: &Operator| by_index(writes, places.len_or_expected(), op);
    if op.checked.is_none() {
        return write_each(&by_index(&writes, op)?, out, &|total, out| {
            out.set(total[0], &call(&op.wrapping, &[&out.get(total[0]), &total[1..]].concat()));
        });
    }
    // The new values could overflow by themselves, so the old one has to come first.
    let touched = by_index(&writes, &Operator::first(&values.layout)?)?.map(&|it| vec![it[0]])?;
    let totals =
        by_index(&zip(&[&touched, &out.at(&touched, Keep::Never)?], true)?.chain(&writes)?, op)?;
    write_each(&totals, out, &|total, out| out.set(total[0], &total[1..]))
}
