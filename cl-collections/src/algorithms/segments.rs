//! Reduces, scans and sorts of the segments between offsets.

use super::merging::ordered;
use super::prefixes::scan_segments;
use super::sort::sorted;
use super::{Evaluator, Operator, Reducer, zip};
use crate::error::{FaultKind, Result};
use crate::graph::{Handle, Keep, Operation, Query, Segments, View};
use crate::ir::{Cost, Layout, MergeForm, Op, Ty};
use crate::stage::Key;
use crate::stage::untyped::{
    Table, Term, arguments, branch, call, function, len_of, scalar_wise, select, when,
};

/// Each segment of a merge sort gets the longest one's room. Past this waste, or past this length,
/// a radix sort of the whole is quicker.
const MAX_PADDING: usize = 8;
const MAX_MERGED: usize = 1 << 15;

/// As `usize`s, with a fault if they decrease or pass the end.
fn checked(input: &Handle, offsets: &Handle) -> Result<Handle> {
    let offsets = input.beside(offsets)?.dense()?;
    let pairs = zip(&[&offsets.view(View::Previous)?, &offsets], true)?;
    pairs.step(Operation::Map, &Layout::of([Ty::USIZE]), Keep::Always, &|pair| {
        pair[1].lt(pair[0]).fault_if(FaultKind::IndexOutOfRange);
        vec![pair[1].checked_index(len_of(input) + Term::index(1))]
    })
}

/// Each segment's start and end.
fn bounds(offsets: &Handle) -> Result<Handle> {
    zip(&[offsets, &offsets.view(View::Skip(1))?], false)
}

/// For each element, whether it is a segment's first, and whether it is that or outside all segments.
fn starts(input: &Handle, offsets: &Handle) -> Result<Handle> {
    let zeros = input.indices(1, 1)?.map(&|_| vec![Term::constant(Ty::U32, 0)])?;
    let marks = bounds(offsets)?.written_to(&zeros, &|bounds, marks| {
        when(bounds[0].lt(bounds[1]), || marks.set(bounds[0], &[Term::constant(Ty::U32, 1)]));
    })?;
    marks.enumerate()?.map(&|row| {
        let (offsets, is_first) = (Table::of(offsets), !row[1].is(0));
        let ends =
            || [offsets.get(Term::index(0)), offsets.get(offsets.len() - Term::index(1))].concat();
        let ends = branch(!offsets.len().is(0), &ends, &[Term::index(0); 2]);
        vec![is_first, is_first | row[0].lt(ends[0]) | ends[1].le(row[0])]
    })
}

/// `init` has the scalars of an element.
pub fn reduce(input: &Handle, offsets: &Handle, init: &[u64], op: &Operator) -> Result<Handle> {
    let offsets = checked(input, offsets)?;
    // A segmented reduce also combines elements across segments, and drops those results.
    let Cost { can_fault, has_loop, .. } = Cost::of([&op.as_written().function]);
    if can_fault || has_loop {
        return reduce_by_scan(input, &offsets, init, op);
    }
    let totals =
        Reducer::new(op.wrapping.clone()).of_segments(Segments::Uneven, &[input, &offsets])?;
    totals.step(Operation::Map, &input.layout, Keep::IfReused, &|total| {
        let ((total, has_any), init) =
            (total.split_at(input.scalars()), arguments(&input.layout, init));
        let with_init = call(&op.wrapping, &[&init, total].concat());
        has_any.first().map_or(with_init.clone(), |&has_any| select(has_any, &with_init, &init))
    })
}

fn reduce_by_scan(input: &Handle, offsets: &Handle, init: &[u64], op: &Operator) -> Result<Handle> {
    let (layout, starts) = (&input.layout, starts(input, offsets)?);
    let opened = zip(&[&starts.firsts(1)?, input], true)?.map_to(layout, &|row| {
        let with_init = || call(op.as_written(), &[&arguments(layout, init), &row[1..]].concat());
        branch(row[0], &with_init, &row[1..])
    })?;
    let scanned = scan_segments(&opened, Some(&starts.seconds(1)?), op, true)?;
    bounds(offsets)?.step(Operation::Map, layout, Keep::Always, &|bounds| {
        let total = || Table::of(&scanned).get(bounds[1] - Term::index(1));
        branch(bounds[0].lt(bounds[1]), &total, &arguments(layout, init))
    })
}

/// An element outside all segments is one by itself, here and in a sort.
pub fn scan(input: &Handle, offsets: &Handle, op: &Operator) -> Result<Handle> {
    scan_segments(input, Some(&starts(input, &checked(input, offsets)?)?.seconds(1)?), op, false)
}

pub fn sort(input: &Handle, offsets: &Handle, Key { body, floats, .. }: Key) -> Result<Handle> {
    input.query(
        Query::SortSegments { floats },
        Some(&checked(input, offsets)?),
        body,
        &input.layout,
    )
}

pub fn lower_sort(
    evaluator: &mut dyn Evaluator,
    input: &Handle,
    offsets: &Handle,
    key: Key,
) -> Result<Handle> {
    let (input, offsets) = (evaluator.compute(input)?, evaluator.compute(offsets)?);
    let (len, segments) = (input.len_or_expected(), offsets.len_or_expected().saturating_sub(1));
    let survey = bounds(&offsets)?.map(&|it| vec![it[0], it[1], it[1] - it[0]])?;
    let widen = scalar_wise(&survey.layout, &|at| if at == 0 { Op::Min } else { Op::Max })?;
    let survey = evaluator
        .reduce(&Reducer::new(widen).of(&survey)?)?
        .unwrap_or(vec![0, len as u64, len as u64]);
    let [start, end, longest] = [0, 1, 2].map(|at| survey[at] as usize);
    if segments == 0 || longest <= 1 {
        return Ok(input);
    }
    let inside = input.view(View::Take(end))?;
    let inside = if start > 0 { inside.view(View::Skip(start))? } else { inside };
    let offsets =
        if start > 0 { offsets.map(&|it| vec![it[0] - Term::count(start)])? } else { offsets };
    let is_even =
        longest <= MAX_MERGED && segments.saturating_mul(longest) / MAX_PADDING <= end - start;
    let in_order = match is_even && !evaluator.limits().is_cpu {
        true => ordered(
            &inside,
            &key.less(&input.layout)?,
            (MergeForm::Segments, vec![segments, longest]),
            Some(&evaluator.compute(&offsets)?),
        )?,
        false => by_number(&inside, &offsets, &key)?,
    };
    input.view(View::Take(start))?.chain(&in_order)?.chain(&input.view(View::Skip(end))?)
}

/// One sort, with each segment's number in the key.
fn by_number(input: &Handle, offsets: &Handle, key: &Key) -> Result<Handle> {
    let ty = if offsets.len_or_expected() <= u32::MAX as usize { Ty::U32 } else { Ty::USIZE };
    let firsts = starts(input, offsets)?.map(&|it| vec![it[0].cast(ty)])?;
    let add = Operator::trusted(scalar_wise(&firsts.layout, &|_| Op::Add)?);
    let pairs = zip(&[&scan_segments(&firsts, None, &add, false)?, input], true)?;
    let body =
        function(&[&pairs.layout], &|pair| [&pair[..1], &call(&key.body, &pair[1..])].concat())?;
    let key = Key { body, floats: key.floats.iter().map(|word| word + 1).collect(), rounds: false };
    sorted(&pairs, key, usize::MAX)?.seconds(1)
}
