//! Reduces over groups. Where their ends are not known, or where only a scan has the faults of
//! Rust's fold, each is a scan within segments that is read at their ends.

use super::prefixes::{run_starts, scan_segments};
use super::sort::sorted;
use super::{Operator, Reducer, invalid, zip};
use crate::error::{FaultKind, Result};
use crate::graph::{Handle, Keep, Operation, Recipe, Segments, View};
use crate::ir::{Cost, Layout, Ty};
use crate::stage::Key;
use crate::stage::erase::Equality;
use crate::stage::untyped::{Table, Term, arguments, branch, call, function, len_of, select, when};

pub fn by_key(
    pairs: &Handle,
    key: Key,
    equality: &Equality,
    operator: &Operator,
) -> Result<Handle> {
    let is_integer_sum = operator.checked.is_none() && operator.wrapping.function.is_integer_sum();
    if !is_integer_sum || !equality.is_bitwise {
        return runs(&sorted(pairs, key, usize::MAX)?, equality, operator);
    }
    let operation = Operation::SumByKey { key_scalars: equality.scalars };
    pairs.apply(operation, key.body, pairs.layout.clone(), Keep::Never)
}

pub fn runs(pairs: &Handle, equality: &Equality, operator: &Operator) -> Result<Handle> {
    let dense = pairs.dense()?;
    let (keys, values) = (dense.firsts(equality.scalars)?, dense.seconds(equality.scalars)?);
    let starts = run_starts(&keys, equality)?;
    let totals = scan_segments(&values, Some(&starts), operator, true)?;
    let mut first_keys = keys.clone();
    // Equal keys can still be told apart, as 0.0 and -0.0 can, and the first one stays.
    if !equality.is_bitwise {
        first_keys = scan_segments(&keys, Some(&starts), &Operator::first(&keys.layout)?, true)?;
    }
    let (index, next_keys) = (keys.indices(1, 1)?, keys.view(View::Next)?);
    let rows = zip(&[&index, &keys, &next_keys, &first_keys, &totals], true)?;
    rows.step(Operation::Filter, &pairs.layout, Keep::IfReused, &|row| {
        let (neighbours, pair) = row[1..].split_at(2 * keys.scalars());
        let is_last = (row[0] + Term::index(1)).eq(len_of(&keys));
        [&[is_last | !call(&equality.body, neighbours)[0]], pair].concat()
    })
}

pub fn chunks(input: &Handle, len: usize, operator: &Operator) -> Result<Handle> {
    if len == 0 {
        return invalid("`reduce_chunks` needs chunks of at least 1");
    }
    let len = len.min(isize::MAX as usize);
    if operator.checked.is_none() {
        return Reducer::new(operator.wrapping.clone()).along(input, len, 1);
    }
    let starts = input.indices(1, 1)?.map(&|index| vec![index[0].div_rem(len)[1].is(0)])?;
    let ends = input.view(View::StepBy(len))?.indices(1, 1)?.map(&|chunk| {
        let end = (chunk[0] + Term::index(1)) * Term::count(len);
        vec![end.min(len_of(input)) - Term::index(1)]
    })?;
    // The result is kept, and lets go of the whole scan.
    scan_segments(input, Some(&starts), operator, true)?.at(&ends, Keep::IfReused)
}

/// `init` has the scalars of an element.
pub fn segments(input: &Handle, offsets: &Handle, init: &[u64], op: &Operator) -> Result<Handle> {
    // A segmented reduce also combines elements across segments, and drops those results.
    let Cost { can_fault, has_loop, .. } = Cost::of([&op.as_written().function]);
    if can_fault || has_loop {
        return scanned_segments(input, offsets, init, op);
    }
    let offsets = input.beside(offsets)?.dense()?;
    let pairs = zip(&[&offsets.view(View::Previous)?, &offsets], true)?;
    let offsets = pairs.step(Operation::Map, &Layout::of([Ty::USIZE]), Keep::Always, &|pair| {
        pair[1].lt(pair[0]).fault_if(FaultKind::IndexOutOfRange);
        vec![pair[1].checked_index(len_of(input) + Term::index(1))]
    })?;
    let totals =
        Reducer::new(op.wrapping.clone()).of_segments(Segments::Uneven, &[input, &offsets])?;
    totals.step(Operation::Map, &input.layout, Keep::IfReused, &|total| {
        let ((total, has_any), init) =
            (total.split_at(input.scalars()), arguments(&input.layout, init));
        let with_init = call(&op.wrapping, &[&init, total].concat());
        has_any.first().map_or(with_init.clone(), |&has_any| select(has_any, &with_init, &init))
    })
}

fn scanned_segments(
    input: &Handle,
    offsets: &Handle,
    init: &[u64],
    op: &Operator,
) -> Result<Handle> {
    let (layout, one) = (&input.layout, || Term::index(1));
    let offsets = input.beside(offsets)?;
    let offsets = offsets.map(&|offset| vec![offset[0].checked_index(len_of(input) + one())])?;
    let bounds = zip(&[&offsets, &offsets.view(View::Skip(1))?], false)?;

    let zeros = input.indices(1, 1)?.map(&|_| vec![Term::constant(Ty::U32, 0)])?;
    let body = function(&[&bounds.layout], &|bounds| {
        let marks = Table::destination(&zeros.layout);
        bounds[1].lt(bounds[0]).fault_if(FaultKind::IndexOutOfRange);
        when(bounds[0].lt(bounds[1]), || marks.set(bounds[0], &[Term::constant(Ty::U32, 1)]));
        Vec::new()
    })?;
    let write = Recipe { body, ..Recipe::new(Operation::Write, &[&bounds, &zeros]) };
    let are_first = input.derive(zeros.layout.clone(), write)?.map(&|mark| vec![!mark[0].is(0)])?;

    // Each element outside all segments is one by itself, so that the operator never sees it.
    let starts = are_first.enumerate()?.map(&|row| {
        let offsets = Table::of(&offsets);
        let ends = || [offsets.get(Term::index(0)), offsets.get(offsets.len() - one())].concat();
        let ends = branch(!offsets.len().is(0), &ends, &[Term::index(0); 2]);
        vec![row[1] | row[0].lt(ends[0]) | ends[1].le(row[0])]
    })?;
    let opened = zip(&[&are_first, input], true)?.map_to(layout, &|row| {
        let with_init = || call(op.as_written(), &[&arguments(layout, init), &row[1..]].concat());
        branch(row[0], &with_init, &row[1..])
    })?;
    let scanned = scan_segments(&opened, Some(&starts), op, true)?;
    bounds.step(Operation::Map, layout, Keep::Always, &|bounds| {
        let total = || Table::of(&scanned).get(bounds[1] - one());
        branch(bounds[0].lt(bounds[1]), &total, &arguments(layout, init))
    })
}
