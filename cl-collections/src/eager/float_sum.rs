//! Sums of floats whose number depends on the data, correctly rounded.
//!
//! A filter is summed with its gaps, or without them once it is stored. No tree is the same for
//! both, but the exact sum is. One pass adds with more precision and bounds its own error. Only if
//! that leaves the rounding in doubt are the floats added again, as integers.

use crate::algorithms::Reducer;
use crate::error::Result;
use crate::exec;
use crate::graph::{Body, Grouping, Handle};
use crate::ir::{Op, Ty};
use crate::stage::untyped::{Term, function, scalar_wise};

/// A wider element is stored first, like that of any other operator that rounds.
const MAX_SCALARS: usize = 16;
/// More than the additions on any path through a reduce's tree.
const MAX_DEPTH: f64 = 128.0;
/// An `i64` has room for the sum of 2^39 such digits.
const DIGIT_BITS: i64 = 24;
const DIGITS_PER_PASS: i64 = 6;

fn rounded(ty: Ty, value: f64) -> u64 {
    if ty == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

pub fn applies(elements: &Handle, operator: &Body) -> bool {
    !elements.length.is_static
        && elements.scalars() <= MAX_SCALARS
        && operator.function.is_sum()
        && operator.function.rounds()
}

/// Any tree will do.
fn reduce(items: &Handle, operator: Body, identity: Option<Vec<u64>>) -> Result<Option<Vec<u64>>> {
    let identity = identity.or_else(|| operator.function.commutative_identity());
    let grouping = Grouping::free(identity);
    exec::reduce(&Reducer { operator, grouping }.of(items)?)
}

pub fn sum(elements: &Handle) -> Result<Option<Vec<u64>>> {
    let opencl = exec::device_of(elements)?.backend.opencl();
    let widens = |ty| ty == Ty::F32 && opencl.is_none_or(|it| it.capabilities().has("cl_khr_fp64"));
    // An integer stays. A float becomes its sum, the rounding errors of that unless it widens, and
    // its magnitude.
    let items = elements.map(&|element| {
        let item = |&x: &Term| match x.ty {
            ty if widens(ty) => vec![x.cast(Ty::F64), x.abs()],
            ty if ty.is_float() => vec![x, x.like(0), x.abs()],
            _ => vec![x],
        };
        element.iter().flat_map(item).collect()
    })?;
    let operator = function(&[&items.layout, &items.layout], &|both| {
        let (left, right) = both.split_at(both.len() / 2);
        let mut sums = Vec::from_iter(left.iter().zip(right).map(|(&a, &b)| a + b));
        let mut at = 0;
        for ty in elements.layout.scalar_types() {
            if ty.is_float() && !widens(ty) {
                // Knuth's two-sum.
                let (a, b, sum) = (left[at], right[at], sums[at]);
                let of_b = sum - a;
                sums[at + 1] = sums[at + 1] + ((a - (sum - of_b)) + (b - of_b));
                at += 1;
            }
            at += 1 + usize::from(ty.is_float());
        }
        sums
    })?;
    let identity = items.layout.scalar_types().map(|ty| Op::Add.identity(ty)).collect();
    let Some(totals) = reduce(&items, operator, identity)? else { return Ok(None) };

    let mut totals = items.layout.scalar_types().zip(totals);
    let finish = |(at, ty): (usize, Ty)| {
        if !ty.is_float() {
            return Ok(totals.next().map_or(0, |(_, bits)| bits));
        }
        let mut next = || totals.next().map_or(0.0, |(ty, bits)| ty.float(bits));
        let (high, low, magnitude) = (next(), if widens(ty) { 0.0 } else { next() }, next());
        let error = match ty {
            _ if widens(ty) => magnitude * MAX_DEPTH * f64::EPSILON / 2.0,
            // Such a device may also flush the errors to zero.
            Ty::F32 => {
                magnitude * (MAX_DEPTH * f64::from(f32::EPSILON) / 2.0).powi(2) + 2f64.powi(-80)
            }
            _ => magnitude * (MAX_DEPTH * f64::EPSILON / 2.0).powi(2),
        };
        match [low - error, low + error].map(|low| rounded(ty, high + low)) {
            _ if magnitude == 0.0 => Ok(rounded(ty, high)),
            [least, most] if least == most && ty.float(least).is_finite() => Ok(least),
            _ => exact(&elements.map(&|element| vec![element[at]])?, ty),
        }
    };
    elements.layout.scalar_types().enumerate().map(finish).collect::<Result<_>>().map(Some)
}

/// A float's magnitude is the first of these, in units of the least denormal, shifted by the second.
fn decoded(float: Term) -> [Term; 2] {
    let fraction_bits = float.unsigned().like(if float.ty == Ty::F32 { 23 } else { 52 });
    let bits = float.abs().unsigned();
    let exponent = bits >> fraction_bits;
    let shift = exponent - !exponent.is(0);
    [(bits - (shift << fraction_bits)).cast(Ty::U64), shift.cast(Ty::I32)]
}

fn exact(floats: &Handle, ty: Ty) -> Result<u64> {
    let (precision, least_exponent) = if ty == Ty::F32 { (24, -149) } else { (53, -1074) };
    let survey = floats.map(&|float| {
        let ([mantissa, shift], x) = (decoded(float[0]), float[0]);
        let is_finite = x.abs().lt(x.like_float(f64::INFINITY));
        vec![
            is_finite.select(x.like(0), x),
            mantissa.is(0).select(shift.like(1 << 12), shift),
            shift,
        ]
    })?;
    let operator = scalar_wise(&survey.layout, &|at| [Op::Add, Op::Min, Op::Max][at])?;
    let found = reduce(&survey, operator, None)?.unwrap_or_else(|| vec![0; 3]);
    let (infinities, first, last) = (ty.float(found[0]), found[1] as i64, found[2] as i64);
    if infinities != 0.0 {
        return Ok(rounded(ty, if infinities.is_nan() { f64::NAN } else { infinities }));
    }

    // llvmpipe takes minutes to compile several.
    let opencl = exec::device_of(floats)?.backend.opencl();
    let per_pass =
        if opencl.is_some_and(|it| it.capabilities().cuts_loops) { 1 } else { DIGITS_PER_PASS };
    let mut digits = Vec::new();
    for start in (first..last + precision).step_by((per_pass * DIGIT_BITS) as usize) {
        let parts = floats.map(&|float| {
            let [mantissa, shift] = decoded(float[0]);
            let digit = |number: i64| {
                let up = shift - Term::argument(Ty::I32, (start + number * DIGIT_BITS) as u64);
                let moved = up.is_below_zero().select(mantissa >> -up, mantissa << up);
                let digit = (moved & moved.like((1 << DIGIT_BITS) - 1)).cast(Ty::I64);
                let digit = up.abs().lt(up.like(64)).select(digit, digit.like(0));
                float[0]
                    .bitcast(if ty == Ty::F32 { Ty::I32 } else { Ty::I64 })
                    .is_below_zero()
                    .select(-digit, digit)
            };
            (0..per_pass).map(digit).collect()
        })?;
        let sums = reduce(&parts, scalar_wise(&parts.layout, &|_| Op::Add)?, None)?;
        digits.extend(sums.into_iter().flatten().map(|sum| i128::from(sum as i64)));
    }
    Ok(nearest(ty, digits, first + least_exponent))
}

/// The float that is nearest to these digits, of which the first is worth 2^`exponent`.
fn nearest(ty: Ty, mut digits: Vec<i128>, exponent: i64) -> u64 {
    let carry = |carry: i128, digit: &mut i128| {
        let sum = *digit + carry;
        *digit = sum & ((1 << DIGIT_BITS) - 1);
        sum >> DIGIT_BITS
    };
    digits.extend([0; 3]);
    let is_negative = digits.iter_mut().fold(0, carry) < 0;
    if is_negative {
        digits.iter_mut().for_each(|digit| *digit = -*digit);
        digits.iter_mut().fold(0, carry);
    }
    // Four digits have all the bits that count, and the others only break a tie.
    let skipped = digits.iter().rposition(|&digit| digit != 0).unwrap_or(0).saturating_sub(3);
    let top = digits[skipped..].iter().take(4).rfold(0, |top, digit| top << DIGIT_BITS | digit);
    let top = (top | i128::from(digits[..skipped].iter().any(|&digit| digit != 0)))
        * if is_negative { -1 } else { 1 };
    let exponent = (exponent + skipped as i64 * DIGIT_BITS) as i32;
    let top = if ty == Ty::F32 { f64::from(top as f32) } else { top as f64 };
    rounded(ty, top * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}
