//! Scans.

use super::{Operator, zip};
use crate::error::{FaultKind, Result};
use crate::graph::{Body, Handle, Keep, Operation, View};
use crate::stage::erase::Equality;
use crate::stage::untyped::{arguments, call, select, when};

pub fn scan(input: &Handle, operator: &Operator) -> Result<Handle> {
    scan_segments(input, None, operator, false)
}

/// Scans afresh wherever `starts` says so. With `only_totals`, only the last result of each
/// segment will be read.
pub fn scan_segments(
    input: &Handle,
    starts: Option<&Handle>,
    operator: &Operator,
    only_totals: bool,
) -> Result<Handle> {
    let items = starts.map_or_else(|| Ok(input.clone()), |starts| zip(&[input, starts], true))?;
    let (scan, body) =
        (Operation::Scan { only_totals, starts_at_zero: false }, operator.wrapping.clone());
    let scanned = items.apply(scan, body, input.layout.clone(), Keep::Never)?;
    let Some(checked) = &operator.checked else { return Ok(scanned) };
    let is_first = || input.indices(1, 1)?.map(&|index| vec![index[0].is(0)]);
    verified(&scanned, input, &starts.map_or_else(is_first, |starts| Ok(starts.clone()))?, checked)
}

/// `scanned`, with the faults on overflow that Rust's fold over `input` has.
fn verified(scanned: &Handle, input: &Handle, starts: &Handle, checked: &Body) -> Result<Handle> {
    let steps = zip(&[&scanned.view(View::Previous)?, input, scanned, starts], true)?;
    steps.step(Operation::Map, &scanned.layout, Keep::Always, &|step| {
        let (operands, rest) = step.split_at(2 * scanned.scalars());
        let (given, starts) = rest.split_at(scanned.scalars());
        when(!starts[0], || {
            // A part of the tree that wrapped can make the scan differ from the fold.
            let results = call(checked, operands).into_iter().zip(given);
            for (result, &given) in results.filter(|_| checked.function.is_exact()) {
                result.ne(given).fault_if(FaultKind::Overflow);
            }
        });
        given.into()
    })
}

/// The element with these scalars, and then all of the input's but the last.
pub fn shifted(input: &Handle, first: &[u64]) -> Result<Handle> {
    input.view(View::Previous)?.enumerate()?.map_to(&input.layout, &|row| {
        select(row[0].is(0), &arguments(&input.layout, first), &row[1..])
    })
}

/// Whether each key is the first, or differs from the one before.
pub fn run_starts(keys: &Handle, equality: &Equality) -> Result<Handle> {
    let rows = zip(&[&keys.indices(1, 1)?, &keys.view(View::Previous)?, keys], true)?;
    rows.map(&|row| vec![row[0].is(0) | !call(&equality.body, &row[1..])[0]])
}

pub fn scan_runs(pairs: &Handle, equality: &Equality, operator: &Operator) -> Result<Handle> {
    let pairs = pairs.dense()?;
    let (keys, values) = (pairs.firsts(equality.scalars)?, pairs.seconds(equality.scalars)?);
    let starts = run_starts(&keys, equality)?;
    zip(&[&keys, &scan_segments(&values, Some(&starts), operator, false)?], true)
}
