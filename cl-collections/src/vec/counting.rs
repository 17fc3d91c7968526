//! Counts by value.

use std::ops::Range;
use std::panic::Location;

use super::CLVec;
use crate::plan::{Len, Operation, Recipe};
use crate::stage::toolkit::{checked_index, le, lt, select, widening_mul};
use crate::stage::{Divisor, Element, Float, Int, Num, Staged, Val};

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
    /// A value's bin is `(x - low) * bins / (high - low)`, rounded down: exactly for integers, and
    /// within rounding for floats. The range must be finite and not empty.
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

fn float_bin<F: Float>(value: Val<F>, low: F, high: F, bins: usize) -> Val<u32> {
    // A power of two, which rounds nothing, keeps the factor in range for a huge or a tiny span.
    let span = high - low;
    let stretch: F = 2f64.powi(64).cast();
    let scale = match () {
        _ if span > stretch => stretch.recip(),
        _ if span < stretch.recip() => stretch,
        _ => F::one(),
    };
    let (bins_as_float, span) = (bins.cast::<F>(), high * scale - low * scale);
    // Rounded up, so that a value on a bin's lower edge is in that bin.
    let factor = bins_as_float / span;
    let is_low = factor.mul_add(span, -bins_as_float) < F::zero();
    let factor = if is_low { F::from_raw(factor.to_raw() + 1) } else { factor };
    ((value * scale - low * scale) * factor).cast::<u32>().min((bins as u32).wrapping_sub(1))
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
