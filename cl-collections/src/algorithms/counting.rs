//! Counts by value.

use super::edges::edges;
use super::invalid;
use crate::error::Result;
use crate::graph::{Body, Handle, Keep, Operation};
use crate::ir::{Arguments, Layout, Op, Primitive, Ty};
use crate::stage::untyped::{Function, Table, Term, branch, partition_point};
use crate::stage::{Float, Num};

const MAX_BINS: usize = i32::MAX as usize;

/// How often the `U32`s that `name` gives for the elements are each of `0..bins`.
pub fn count_into(input: &Handle, bins: usize, name: Function) -> Result<Handle> {
    check_bins(bins)?;
    let histogram = (Primitive::Histogram, Arguments { output_len: bins, ..Arguments::default() });
    input.map(name)?.primitive(histogram, Body::default(), Layout::of([Ty::USIZE]))
}

fn check_bins(bins: usize) -> Result<()> {
    match bins {
        1..=MAX_BINS => Ok(()),
        _ => invalid(&format!("the number of bins is {bins}, but must be from 1 to {MAX_BINS}")),
    }
}

pub fn bincount(input: &Handle, bins: usize) -> Result<Handle> {
    let name = |value: &[Term]| vec![value[0].checked_index(Term::count(bins)).cast(Ty::U32)];
    // No bins is right for no values, so the count still runs, for its faults.
    let counts = count_into(input, bins.max(1), &name)?;
    if bins > 0 {
        return Ok(counts);
    }
    counts
        .step(Operation::Filter, &counts.layout, Keep::Never, &|it| vec![Term::flag(false), it[0]])
}

/// The ends of a histogram's range, which is finite and not empty.
#[derive(Clone, Copy)]
pub enum Ends {
    /// As `as u64` gives them.
    Integers(u64, u64),
    Floats(f64, f64),
}

impl Ends {
    pub fn of<T: Num>(low: T, high: T) -> Result<Ends> {
        let floats = [low.cast::<f64>(), high.cast()];
        if !(low < high && floats[0].is_finite() && floats[1].is_finite()) {
            let problem = "a histogram's range must be finite and not empty";
            return invalid(&format!("{problem}, but is {low}..{high}"));
        }
        Ok(match T::TY.is_float() || T::IS_HALF {
            true => Ends::Floats(floats[0], floats[1]),
            false => Ends::Integers(low.cast(), high.cast()),
        })
    }
}

pub fn histogram(input: &Handle, ends: Ends, bins: usize) -> Result<Handle> {
    check_bins(bins)?;
    let (low, high) = match ends {
        Ends::Floats(low, high) if input.layout.stride() == 8 => {
            return float_histogram(input, low, high, bins);
        }
        Ends::Floats(low, high) => return float_histogram(input, low as f32, high as f32, bins),
        Ends::Integers(low, high) => (low, high),
    };
    count_into(input, bins, &|value| {
        let (value, span) = (value[0], high.wrapping_sub(low));
        let offset = value.cast(Ty::U64) - Term::argument(Ty::U64, low);
        let bin = match value.ty.size() < size_of::<usize>() {
            // The product fits.
            true => (offset.cast(Ty::USIZE) * Term::count(bins)).div_rem(span as usize)[0],
            false => wide_bin(offset, span, bins as u64),
        };
        within(value, [low, high].map(|bits| Term::argument(value.ty, bits)), bin.cast(Ty::U32))
    })
}

/// The bin, or one past all bins for a value outside the range.
fn within(value: Term, [low, high]: [Term; 2], bin: Term) -> Vec<Term> {
    vec![(low.le(value) & value.lt(high)).select(bin, bin.like(-1))]
}

/// `offset * bins / span`, for an offset below the span.
fn wide_bin(offset: Term, span: u64, bins: u64) -> Term {
    let (whole, rest) = (bins / span, bins % span);
    let fraction = ((u128::from(rest) << 64) / u128::from(span)) as u64;
    let product = |factor: Term, known| {
        let known = Term::argument(Ty::U64, known);
        [factor.binary(Op::MulHigh, known), factor * known]
    };
    // The rounded-down fraction makes the estimate one too low at worst.
    let [estimate, _] = product(offset, fraction);
    let (next, exact) = (product(estimate + offset.like(1), span), product(offset, rest));
    let is_low = next[0].lt(exact[0]) | (next[0].eq(exact[0]) & next[1].le(exact[1]));
    product(offset, whole)[1] + estimate + is_low
}

/// Where rounding could tip an estimate of the bin over an edge, a table of the exact edges decides.
fn float_histogram<F: Float>(input: &Handle, low: F, high: F, bins: usize) -> Result<Handle> {
    // A power of two, which rounds nothing, keeps the factor in range for a huge or a tiny span.
    let huge: F = 2f64.powi(64).cast();
    let scale = match high - low {
        span if span > huge => huge.recip(),
        span if span < huge.recip() => huge,
        _ => F::one(),
    };
    let span = high * scale - low * scale;
    let factor = bins.cast::<F>() / span;
    let is_power_of_two = factor.integer_decode().0.is_power_of_two();
    let is_exact = low.is_zero() && is_power_of_two && (factor * span).cast::<f64>() == bins as f64;
    let edges = (!is_exact).then(|| F::store_vec(edges(low, high, bins))).transpose()?;
    let edges = edges.map(|edges| Handle::stored(Layout::of([F::TY]), None, edges));
    // The estimate has at most five roundings.
    let error = bins.cast::<F>() * F::epsilon() * 4.cast();

    count_into(input, bins, &|value| {
        let known = |number: F| Term::argument(F::TY, number.to_raw());
        let is_half = !value[0].ty.is_float();
        let value = if is_half { value[0].convert(Op::FromHalf, F::TY) } else { value[0] };
        let estimate = (value * known(scale) - known(low * scale)) * known(factor);
        let bin = match edges.as_ref().map(Table::of) {
            None => estimate.cast(Ty::U32),
            Some(edges) if error > 0.25.cast() => {
                let after = partition_point(edges.len(), &|at| edges.get(at)[0].le(value));
                (after - Term::index(1)).cast(Ty::U32)
            }
            Some(edges) => {
                let nearest = (estimate + value.like_float(0.5)).cast(Ty::U32);
                let nearest = nearest.min(Term::argument(Ty::U32, bins as u64));
                let by_edge = || vec![nearest - value.lt(edges.get(nearest.cast(Ty::USIZE))[0])];
                let is_close = (estimate - nearest).abs().le(known(error));
                branch(is_close, &by_edge, &[estimate.cast(Ty::U32)])[0]
            }
        };
        within(value, [low, high].map(known), bin)
    })
}
