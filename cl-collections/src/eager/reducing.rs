//! Combining all elements into one, as scalars.

use std::sync::atomic::Ordering::Relaxed;

use super::reading::{last, only};
use super::{float_sum, wide};
use crate::algorithms::prefixes::scan;
use crate::algorithms::{Operator, Reducer, extremes};
use crate::device::Device;
use crate::error::{Error, FaultKind, Result};
use crate::graph::{Body, Handle, Keep, Operation};
use crate::ir::{Layout, Op, Ty};
use crate::stage::untyped::{call, function, scalar_wise, select};
use crate::stage::{self, Arithmetic, Key, LIBRARY_CHECKS_OVERFLOW};
use crate::storage::Stored;
use crate::{exec, site};

/// An element, unless there were none to combine.
pub type Reduced = Result<Option<Vec<u64>>>;

pub fn reduce(elements: &Handle, operator: &Body) -> Reduced {
    if float_sum::applies(elements, operator) {
        return float_sum::sum(elements);
    }
    if wide::applies(elements, operator) {
        return wide::reduce(elements, operator);
    }
    let mut reducer = Reducer::new(operator.clone());
    let reorders = reducer.grouping.commutes && operator.function.applies_to_floats(Op::Add);
    let total = exec::reduce(&reducer.of(elements)?)?;
    // Floats are summed fastest out of order, where large ones may miss the neighbours that cancel them.
    let is_finite = |(ty, &bits): (Ty, &u64)| !ty.is_float() || ty.float(bits).is_finite();
    if !reorders || elements.layout.scalar_types().zip(total.iter().flatten()).all(is_finite) {
        return Ok(total);
    }
    reducer = Reducer::new(operator.clone());
    reducer.grouping.commutes = false;
    exec::reduce(&reducer.of(elements)?)
}

/// A few elements, on the host.
pub fn on_host(layout: &Layout, elements: &[Vec<u64>]) -> Result<Handle> {
    let stored = Stored::of_scalars(layout, elements)?;
    Ok(Handle::stored(layout.clone(), Some(Device::host().placement()), stored))
}

/// As `reduce`, with the overflows of Rust's fold.
pub fn fold(elements: &Handle, operator: &Operator) -> Reduced {
    // Only an overflow is worth the memory of a scan, which tells whether Rust has it too.
    let overflow = match (reduce(elements, operator.as_written()), &operator.checked) {
        (Err(overflow @ Error::Fault { kind: FaultKind::Overflow, .. }), Some(_)) => overflow,
        (result, _) => return result,
    };
    match last(&scan(elements, operator)?) {
        Err(Error::OutOfMemory { .. }) => Err(overflow),
        result => result,
    }
}

/// As `Reduction::of_extreme`. Many elements are ranked first, and then the best one is fetched.
pub fn extreme(elements: &Handle, key: &Key, is_largest: bool) -> Reduced {
    const MIN_RANKED: usize = 1 << 16;
    let is_ranked = elements.length.is_static && elements.length.expected >= MIN_RANKED;
    match is_ranked
        && elements.size() <= exec::device_of(elements)?.backend.limits().max_kept_bytes as u128
    {
        true => only(&extremes::extreme(elements, key, is_largest)?).map(Some),
        false => Reduction::of_extreme(&elements.layout, key, is_largest)?.of(elements),
    }
}

/// The first of the smallest or the last of the largest, where `compare` gives an `Ordering`.
pub fn extreme_by(elements: &Handle, compare: &Body, is_largest: bool) -> Reduced {
    let operator = function(&[&elements.layout; 2], &|both| {
        let ((earlier, later), order) = (both.split_at(both.len() / 2), call(compare, both)[0]);
        let is_greater = order.like(0).lt(order);
        select(if is_largest { !is_greater } else { is_greater }, later, earlier)
    })?;
    reduce(elements, &operator)
}

/// A reduce of what a map gives. Shards can each take a part of it.
pub struct Reduction {
    /// With the layout of its results.
    pub start: Option<(Operation, Body, Layout)>,
    pub operator: Body,
}

impl Reduction {
    pub fn by(operator: Body) -> Reduction {
        Reduction { start: None, operator }
    }

    fn after(operation: Operation, start: Body, layout: Layout, operator: Body) -> Reduction {
        Reduction { start: Some((operation, start, layout)), operator }
    }

    /// With `Op::Max` whether a predicate holds for any element, and with `Op::Min` for all.
    pub fn of_flags(predicate: Body, op: Op) -> Result<Reduction> {
        let layout = Layout::of([Ty::Bool]);
        Ok(Reduction::after(
            Operation::Map,
            predicate,
            layout.clone(),
            scalar_wise(&layout, &|_| op)?,
        ))
    }

    /// Of elements that follow their indices, the least index at which a predicate holds.
    pub fn of_position(element: &Layout, predicate: &Body) -> Result<Reduction> {
        let index = Layout::of([Ty::USIZE]);
        let start =
            function(&[&index, element], &|row| vec![call(predicate, &row[1..])[0], row[0]])?;
        Ok(Reduction::after(
            Operation::Filter,
            start,
            index.clone(),
            scalar_wise(&index, &|_| Op::Min)?,
        ))
    }

    /// The last element with the largest key, or the first with the smallest. A key with a NaN
    /// loses. The result's last scalars are the element's.
    pub fn of_extreme(element: &Layout, key: &Key, is_largest: bool) -> Result<Reduction> {
        let start = function(&[element], &|element| [&key.words(element), element].concat())?;
        let (layout, words) = (Layout::of(start.function.output_types()), key.word_types().count());
        let operator = function(&[&layout, &layout], &|both| {
            let (earlier, later) = both.split_at(both.len() / 2);
            let is_less = Key::is_less(&later[..words], &earlier[..words]);
            let wins = key.has_nan(earlier) | if is_largest { !is_less } else { is_less };
            select(!key.has_nan(later) & wins, later, earlier)
        })?;
        Ok(Reduction::after(Operation::Map, start, layout, operator))
    }

    pub fn of(&self, elements: &Handle) -> Reduced {
        let Some((operation, start, layout)) = self.start.clone() else {
            return reduce(elements, &self.operator);
        };
        reduce(&elements.apply(operation, start, layout, Keep::Never)?, &self.operator)
    }

    pub fn of_partials(&self, partials: &[Vec<u64>]) -> Reduced {
        let layout = Layout::of(self.operator.function.output_types());
        reduce(&on_host(&layout, partials)?, &self.operator)
    }
}

/// `sum` or `product`.
pub struct Total(pub stage::Total);

impl Total {
    /// `op` is `Add` or `Mul`.
    pub fn of<T: Arithmetic>(op: Op) -> Total {
        Total(stage::Total::of::<T>(op, LIBRARY_CHECKS_OVERFLOW.load(Relaxed)))
    }

    /// `reduce` carries a reduction out.
    pub fn compute(&self, reduce: &dyn Fn(&Reduction) -> Reduced) -> Result<Vec<u64>> {
        let start =
            self.0.start().transpose()?.map(|it| (Operation::Map, it, self.0.partial_layout()));
        let total = self.0.finish(reduce(&Reduction { start, operator: self.0.operator()? })?);
        total.ok_or_else(|| Error::fault(FaultKind::Overflow, site::current()))
    }
}
