//! Questions that the first match answers.

use super::reading::{get, positions};
use super::reducing::Reduction;
use crate::algorithms::zip;
use crate::error::Result;
use crate::exec::{self, search};
use crate::graph::{Body, Handle};
use crate::ir::Op;
use crate::plan::Need;
use crate::stage::erase::Equality;
use crate::stage::untyped::{call, function};

/// Whether `predicate` gives `wanted` for some element.
pub fn any(elements: &Handle, predicate: Body, wanted: bool) -> Result<bool> {
    let (flags, mut is_found) =
        (Reduction::of_flags(predicate, if wanted { Op::Max } else { Op::Min })?, false);
    search(elements, &mut |window| {
        is_found = flags.of(window)? == Some(vec![wanted.into()]);
        Ok(is_found)
    })?;
    Ok(is_found)
}

pub fn any_flag(flags: &Handle) -> Result<bool> {
    any(flags, function(&[&flags.layout], &<[_]>::to_vec)?, true)
}

/// What `found` makes of the first match, from its window, its index there and that in the whole.
fn first<R>(
    elements: &Handle,
    predicate: &Body,
    found: impl Fn(&Handle, usize, usize) -> Result<Option<R>>,
) -> Result<Option<R>> {
    let (least, mut before, mut result) =
        (Reduction::of_position(&elements.layout, predicate)?, 0, None);
    search(elements, &mut |window| {
        match least.of(&window.enumerate()?)? {
            Some(index) => result = found(window, index[0] as usize, before + index[0] as usize)?,
            None => before += positions(window)?,
        }
        Ok(result.is_some())
    })?;
    Ok(result)
}

pub fn position(elements: &Handle, predicate: &Body) -> Result<Option<usize>> {
    first(elements, predicate, |_, _, index| Ok(Some(index)))
}

pub fn find(elements: &Handle, predicate: &Body) -> Result<Option<Vec<u64>>> {
    first(elements, predicate, |window, index, _| get(window, index))
}

pub fn is_empty(elements: &Handle) -> Result<bool> {
    elements.check()?;
    let mut len = elements.len();
    if len.is_none() {
        search(elements, &mut |window| {
            Ok(*len.insert(exec::len(window.node(), Need::Length)?) > 0)
        })?;
    }
    Ok(len.unwrap_or(0) == 0)
}

pub fn are_equal(left: &Handle, right: &Handle, equality: &Equality) -> Result<bool> {
    if positions(left)? != positions(right)? {
        return Ok(false);
    }
    any_flag(&zip(&[left, right], true)?.map(&|both| vec![!call(&equality.body, both)[0]])?)
        .map(|differ| !differ)
}
