//! Tries a primitive against plain Rust before its first use on a GPU whose driver is not a tested one.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::fetch;
use crate::algorithms::counting::count_into;
use crate::algorithms::{Operator, Reducer, grouping, prefixes, sort, zip};
use crate::device::{Device, Fallback};
use crate::error::{Location, Result};
use crate::graph::Handle;
use crate::ir::{Kernel, Layout, Op, Ty};
use crate::opencl::{Checked, Obstacle, OpenCl, Program, Verdict};
use crate::stage::Key;
use crate::stage::erase::Equality;
use crate::stage::untyped::{function, scalar_wise};
use crate::storage::Stored;
use crate::threads;

/// Several levels of tiles, and no multiple of one.
const LEN: usize = 300_007;
const SHORT: usize = 301;
const KEYS: u64 = 200;

/// The built kernel, in a form that its device has passed.
pub fn program(
    device: &'static OpenCl,
    kernel: &Kernel,
    site: Option<Location>,
) -> Result<Arc<Program>, Obstacle> {
    // On a thread of its own it is no part of the read that waits for it.
    device.judge(&kernel.primitive, |checked| threads::apart(|| verdict(device, checked).ok())?);
    device.program(kernel, site)
}

fn verdict(device: &'static OpenCl, checked: Checked) -> Result<Verdict> {
    let passes = |has_teams| {
        let unchecked = Device::unchecked(device, has_teams).with_fallback(Fallback::Deny);
        (passes(&unchecked, checked), unchecked.trim_pool()).0
    };
    Ok(match passes(true)? {
        true => Verdict::Right,
        false if device.capabilities().teams.is_some() && passes(false) == Ok(true) => {
            Verdict::RightIfPortable
        }
        false => Verdict::Wrong,
    })
}

fn passes(device: &Device, checked: Checked) -> Result<bool> {
    let wrapped = |number: u64| number & u64::from(u32::MAX);
    let len = if let Checked::SmallSort = checked { SHORT } else { LEN };
    let pair = |at: u64| {
        let noise = at.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        vec![noise % KEYS, noise]
    };
    let (mut rows, layout) = (Vec::from_iter((0..len as u64).map(pair)), Layout::of([Ty::U32; 2]));
    let pairs = Handle::stored(
        layout.clone(),
        Some(device.placement()),
        Stored::of_scalars(&layout, &rows)?,
    );
    let [key, value] = layout.split_at(1);
    let sum = || scalar_wise(&value, &|_| Op::Add);
    // Affine maps do not commute.
    let compose = || function(&[&layout; 2], &|it| vec![it[0] * it[2], it[1] * it[2] + it[3]]);
    let odd = || pairs.map(&|it| vec![it[1] | it[1].like(1), it[0]]);
    let composed = rows.iter().scan(vec![1, 0], |total, row| {
        *total = vec![wrapped(total[0] * (row[1] | 1)), wrapped(total[1] * (row[1] | 1) + row[0])];
        Some(total.clone())
    });
    let by_key = |term: &dyn Fn(u64) -> u64| {
        let mut totals = BTreeMap::new();
        rows.iter().for_each(|row| *totals.entry(row[0]).or_insert(0) += term(row[1]));
        totals.into_iter()
    };
    let (result, expected): (Handle, Vec<Vec<u64>>) = match checked {
        Checked::Map => (odd()?, rows.iter().map(|row| vec![row[1] | 1, row[0]]).collect()),
        Checked::Reduce => {
            let total = super::reduce(&Reducer::new(sum()?).of(&pairs.seconds(1)?)?)?;
            let in_order = super::reduce(&Reducer::new(compose()?).of(&odd()?)?)?;
            return Ok(total == Some(vec![wrapped(rows.iter().map(|row| row[1]).sum())])
                && in_order == composed.last());
        }
        Checked::Scan => {
            let sums = rows
                .iter()
                .scan(0, |sum, row| Some(*sum + row[1]).inspect(|it| *sum = wrapped(*it)));
            let both = [(pairs.seconds(1)?, sum()?), (odd()?, compose()?)];
            let [a, b] =
                both.map(|(input, operator)| prefixes::scan(&input, &Operator::trusted(operator)));
            (
                zip(&[&a?, &b?], true)?,
                sums.zip(composed).map(|(sum, map)| [vec![wrapped(sum)], map].concat()).collect(),
            )
        }
        Checked::Select => {
            rows.retain(|row| row[0] < KEYS / 3);
            (
                pairs.filter_to(&layout, &|it| {
                    [&[it[0].lt(it[0].like(KEYS as i64 / 3))], it].concat()
                })?,
                rows,
            )
        }
        Checked::Histogram => (
            count_into(&pairs, KEYS as usize, &|it| vec![it[0]])?,
            by_key(&|_| 1).map(|it| vec![it.1]).collect(),
        ),
        Checked::DenseSum => {
            let (order, equality) = (Key::of_words(&key)?, Equality::of_bits(&key)?);
            let totals = grouping::by_key(&pairs, order, &equality, &Operator::trusted(sum()?))?;
            (totals, by_key(&|value| value).map(|(key, total)| vec![key, wrapped(total)]).collect())
        }
        Checked::SmallSort | Checked::RadixPass => {
            let order =
                Key { body: function(&[&layout], &|it| vec![it[0]])?, ..Key::of_words(&key)? };
            rows.sort_by_key(|row| row[0]);
            (sort::sorted(&pairs, order, usize::MAX)?, rows)
        }
    };
    Ok(fetch(result.node())?.to_scalars(&result.layout)? == expected.concat())
}
