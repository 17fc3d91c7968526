//! Reduces over groups. Where their ends are not known, or where only a scan has the faults of
//! Rust's fold, each is a scan within segments that is read at their ends.

use super::prefixes::{run_starts, scan_segments};
use super::sort::sorted;
use super::{Operator, Reducer, invalid, zip};
use crate::error::Result;
use crate::graph::{Body, Handle, Keep, Operation, Query, View};
use crate::ir::{Cost, Inst, Layout, Op, Ty};
use crate::stage::Key;
use crate::stage::erase::Equality;
use crate::stage::untyped::{Term, call, len_of};

pub fn by_key(
    pairs: &Handle,
    key: Key,
    equality: &Equality,
    operator: &Operator,
) -> Result<Handle> {
    let function = &operator.wrapping.function;
    let Cost { can_fault, has_loop, .. } = Cost::of([function]);
    // A table combines a key's values one by one, where a sum of `f16`s soon stops growing.
    let is_half = function.insts().any(|inst| matches!(inst, Inst::Apply(Op::ToHalf, _)));
    if operator.checked.is_some() || can_fault || has_loop || is_half || !equality.is_bitwise {
        return runs(&sorted(pairs, key, usize::MAX)?, equality, operator);
    }
    let query = Query::ByKey { key_scalars: equality.scalars, order: key.body.function };
    pairs.query(query, None, operator.wrapping.clone(), &pairs.layout)
}

fn with_count(element: &Layout) -> Layout {
    Layout::joined([element, &Layout::of([Ty::USIZE])])
}

pub fn counts(input: &Handle, key: Key, equality: &Equality) -> Result<Handle> {
    match equality.is_bitwise {
        true => input.query(
            Query::Counts { order: key.body.function },
            None,
            Body::default(),
            &with_count(&input.layout),
        ),
        false => run_lengths(&sorted(input, key, usize::MAX)?, equality),
    }
}

/// The first element of each run of equal ones, with the run's length.
pub fn run_lengths(input: &Handle, equality: &Equality) -> Result<Handle> {
    let (input, scalars) = (input.dense()?, input.scalars());
    let layout = with_count(&input.layout);
    let firsts = zip(&[&run_starts(&input, equality)?, &input, &input.indices(1, 1)?], true)?
        .filter_to(&layout, &<[_]>::to_vec)?
        .dense()?;
    zip(&[&firsts, &firsts.view(View::Next)?], true)?.step(
        Operation::Map,
        &layout,
        Keep::IfReused,
        &|both| {
            let (start, next) = (both[scalars], both[2 * scalars + 1]);
            [&both[..scalars], &[next.eq(start).select(len_of(&input), next) - start]].concat()
        },
    )
}

/// As `run_lengths`, with each length first.
pub fn counted_runs(input: &Handle, equality: &Equality) -> Result<Handle> {
    let (runs, scalars) = (run_lengths(input, equality)?, input.scalars());
    zip(&[&runs.seconds(scalars)?, &runs.firsts(scalars)?], true)
}

pub fn intern(text: &Handle, ranges: &Handle, identity: &Body, is_bitwise: bool) -> Result<Handle> {
    let identities = if is_bitwise { text.clone() } else { text.map(&|it| call(identity, it))? };
    text.beside(ranges)?.query(
        Query::Intern,
        Some(&identities),
        Body::default(),
        &Layout::of([Ty::USIZE]),
    )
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
