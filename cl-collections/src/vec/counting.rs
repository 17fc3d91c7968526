//! Counts by value.

use std::ops::Range;
use std::panic::Location;

use super::CLVec;
use super::edges::edges;
use crate::plan::{Len, Operation, Recipe};
use crate::stage::toolkit::{branch, checked_index, le, lt, select, unchecked, widening_mul};
use crate::stage::{Capture, Divisor, Element, Float, Int, Num, Source, Staged, Val};

const MOST_BINS: usize = i32::MAX as usize;
/// A bin that is past the last, and so not counted.
const NO_BIN: u32 = u32::MAX;

impl<T: Element> CLVec<T> {
    /// How often the `u32`s that `name` gives for the elements are each of `0..bins`.
    #[track_caller]
    pub(super) fn count_into<R: Staged>(
        &self,
        bins: usize,
        name: impl FnOnce(Val<T>) -> R,
    ) -> CLVec<usize> {
        if !(1..=MOST_BINS).contains(&bins) {
            return CLVec::invalid(&format!(
                "the number of bins is {bins}, but must be from 1 to {MOST_BINS}"
            ));
        }
        let named = self.map_from(None, name);
        self.derive(
            Len::Exactly(bins),
            Ok(Recipe::new(Operation::Count, &[&named.handle], Some(Location::caller()))),
        )
    }
}

impl<T: Int> CLVec<T> {
    /// How often each of `0..bins` occurs. Any other value is a fault.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([2, 0, 2]).bincount(4).to_vec()?, [1, 0, 2, 0]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn bincount(&self, bins: usize) -> CLVec<usize> {
        // No bins is right for no values, so the count still runs, for its faults.
        let counts = self.count_into(bins.max(1), |value| checked_index(value, bins).cast::<u32>());
        if bins == 0 { counts.filter(|_| false) } else { counts }
    }
}

impl<T: Num> CLVec<T> {
    /// How many values fall in each of `bins` equal parts of `range`. Others are left out.
    ///
    /// A value's bin is `(x - low) * bins / (high - low)`, computed exactly and rounded down. The
    /// range must be finite and not empty.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let values = CLVec::from([0.1, 0.2, 0.9, 1.0]);
    /// assert_eq!(values.histogram(0.0..1.0, 2).to_vec()?, [2, 1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn histogram(&self, range: Range<T>, bins: usize) -> CLVec<usize> {
        let Range { start: low, end: high } = range;
        if !(low < high && low.cast::<f64>().is_finite() && high.cast::<f64>().is_finite()) {
            return CLVec::invalid(&format!(
                "a histogram's range must be finite and not empty, but is {low}..{high}"
            ));
        }
        self.count_into(bins, |value| {
            let bin = match (T::TY.is_float() || T::IS_HALF, size_of::<T>()) {
                (true, 8) => float_bin::<f64>(value.cast(), low.cast(), high.cast(), bins),
                (true, _) => float_bin::<f32>(value.cast(), low.cast(), high.cast(), bins),
                (false, size) => {
                    let offset = value.cast::<u64>() - low.cast::<u64>();
                    let span = high.cast::<u64>().wrapping_sub(low.cast());
                    if size < size_of::<usize>() {
                        narrow_bin(offset, span, bins)
                    } else {
                        wide_bin(offset, span, bins as u64)
                    }
                }
            };
            select(
                le(Val::argument(&low), value) & lt(value, Val::argument(&high)),
                bin,
                Val::constant(&NO_BIN),
            )
        })
    }
}

/// The bin of a value that is in range. Where rounding could tip an estimate over an edge, a table of
/// the exact edges decides.
fn float_bin<F: Float>(value: Val<F>, low: F, high: F, bins: usize) -> Val<u32> {
    let (estimate, is_exact) = estimated_bin(value, low, high, bins);
    if is_exact {
        return estimate.cast();
    }
    let edges = Capture::<()>::capture(&edges(low, high, bins), Source::Variable);
    let error = bins.cast::<F>() * F::epsilon() * 4.cast();
    if error > 0.25.cast() {
        let after = edges.partition_point(|edge| le(edge, value));
        return after.cast::<u32>() - Val::constant(&1);
    }
    let nearest = (estimate + Val::constant(&0.5.cast::<F>())).cast::<u32>().min(bins as u32);
    let by_edge = || nearest - lt(value, unchecked(edges, nearest.cast())).cast::<u32>();
    branch(le((estimate - nearest.cast::<F>()).abs(), error.pack()), by_edge, || estimate.cast())
}

/// The bin with its fraction, after at most five roundings, and whether there were none.
fn estimated_bin<F: Float>(value: Val<F>, low: F, high: F, bins: usize) -> (Val<F>, bool) {
    // A power of two, which rounds nothing, keeps the factor in range for a huge or a tiny span.
    let span = high - low;
    let stretch: F = 2f64.powi(64).cast();
    let scale = match () {
        _ if span > stretch => stretch.recip(),
        _ if span < stretch.recip() => stretch,
        _ => F::one(),
    };
    let span = high * scale - low * scale;
    let factor = bins.cast::<F>() / span;
    let is_power_of_two = factor.integer_decode().0.is_power_of_two();
    let is_exact = low.is_zero() && is_power_of_two && (factor * span).cast::<f64>() == bins as f64;
    ((value * scale - low * scale) * factor, is_exact)
}

/// `offset * bins / span`, where the product fits.
fn narrow_bin(offset: Val<u64>, span: u64, bins: usize) -> Val<u32> {
    Divisor::new(span as usize).div_rem(offset.cast::<usize>() * bins).0.cast()
}

/// `offset * bins / span`, for an offset below the span.
fn wide_bin(offset: Val<u64>, span: u64, bins: u64) -> Val<u32> {
    let (whole, rest) = (bins / span, bins % span);
    let fraction = ((u128::from(rest) << 64) / u128::from(span)) as u64;
    // The rounded-down fraction makes the estimate one too low at worst.
    let estimate = widening_mul(offset, fraction.pack()).0;
    let next = widening_mul(estimate + Val::constant(&1), span.pack()).pack();
    let is_low = le(next, widening_mul(offset, rest.pack()).pack());
    (offset * whole + estimate + is_low.cast::<u64>()).cast()
}
