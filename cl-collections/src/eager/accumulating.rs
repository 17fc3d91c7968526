//! `scatter_reduce` by atomics, where their order cannot show: on integers, and on `f32`s that can
//! be added exactly in fixed point.

use crate::algorithms::sample::Sample;
use crate::algorithms::{Operator, Reducer};
use crate::error::Result;
use crate::exec;
use crate::graph::Handle;
use crate::ir::{AtomicOp, Op, Ty};
use crate::stage::untyped::{Table, Term, scalar_wise, when};

const MIN_WRITES: usize = 1 << 16;
/// Clearing a total takes about a quarter of the time of a write.
const MAX_PLACES_PER_WRITE: usize = 4;
/// Atomics on one place take turns.
const MAX_SHARE_OF_ONE_PLACE: f64 = 0.005;
const SAMPLE: usize = 1 << 10;
/// An `f32` is its 24 digits times 2 to the power of its exponent less this.
const BIAS: i64 = 150;

/// What each place gets.
pub enum Increments {
    Integers {
        totals: Handle,
        op: Op,
    },
    /// Two limbs, of which the low one counts units of 2^`unit`, and the high one 2^`width` of those.
    Fixed {
        limbs: Handle,
        unit: i64,
        width: i64,
    },
}

impl Increments {
    /// `writes` are pairs of a checked index into `out` and a value. There are none where a sort is
    /// needed, or quicker.
    pub fn of(writes: &Handle, out: &Handle, operator: &Operator) -> Result<Option<Increments>> {
        let (function, limits) =
            (&operator.wrapping.function, exec::device_of(out)?.backend.limits());
        let (len, places) = (writes.len_or_expected(), out.len_or_expected());
        let is_suited = operator.checked.is_none()
            && limits.has_wide_atomics
            && writes.length.is_static
            && len >= MIN_WRITES
            && (limits.max_dense_totals..=len.saturating_mul(MAX_PLACES_PER_WRITE))
                .contains(&places);
        let (op, ty) = match Vec::from_iter(function.output_types())[..] {
            [ty] if is_suited && function.is_total() && ty.size() >= 4 => {
                (function.operation_on(0), ty)
            }
            _ => return Ok(None),
        };
        let (op, atomic) = match op {
            Some(op @ Op::Add) if ty != Ty::F64 => (op, AtomicOp::Add),
            Some(op @ Op::Min) if !ty.is_float() => (op, AtomicOp::Min),
            Some(op @ Op::Max) if !ty.is_float() => (op, AtomicOp::Max),
            _ => return Ok(None),
        };
        let sample = exec::evaluate(writes, &mut |evaluator| {
            Sample::of(evaluator, &writes.firsts(1)?, SAMPLE)
        })?;
        if sample.is_none_or(|it| it.commonest() > MAX_SHARE_OF_ONE_PLACE) {
            return Ok(None);
        }
        if ty.is_float() {
            return Increments::in_fixed_point(writes, out);
        }
        let start = writes
            .counting(places)?
            .map(&|_| vec![Term::constant(ty, op.identity(ty).unwrap_or(0))])?;
        let totals = writes
            .written_to(&start, &|write, totals| _ = totals.atomic(atomic, write[0], write[1]))?;
        exec::store(totals.node()).map(|_| Some(Increments::Integers { totals, op }))
    }

    fn in_fixed_point(writes: &Handle, out: &Handle) -> Result<Option<Increments>> {
        // The exponent past each value's highest digit, and the complement of that of its lowest.
        let spans = writes.map(&|write| {
            let (digits, exponent) = digits_of(write[1]);
            let lowest = exponent + digits.like(31) - (digits & -digits).unary(Op::LeadingZeros);
            vec![exponent + digits.like(24), digits.is(0).select(digits.like(0), !lowest)]
        })?;
        // A zero total leaves a place as it is, though zeros would have changed -0.0.
        let zeros = out.map(&|old| {
            [old[0]
                .unsigned()
                .is(1 << 31)
                .select(Term::constant(Ty::U32, u64::MAX), Term::constant(Ty::U32, 0));
                2]
                .into()
        })?;
        let greatest = |of: &Handle| {
            exec::reduce(&Reducer::new(scalar_wise(&of.layout, &|_| Op::Max)?).of(of)?)
        };
        let Some(&[highest, lowest]) = greatest(&spans)?.as_deref() else { return Ok(None) };
        let (highest, lowest) = (highest as i64, i64::from(!(lowest as u32)));
        let width = 62 - i64::from(writes.len_or_expected().ilog2());
        // Both units are then normal floats, and no sum overflows.
        let unit = highest - 2 * width;
        let fits = unit <= lowest && unit - BIAS >= -126 && highest - BIAS + 63 - width < 127;
        if !fits || greatest(&zeros)? != Some(vec![0; 2]) {
            return Ok(None);
        }
        let places = out.len_or_expected();
        let limbs = writes.written(Ty::U64, 2 * places, &|write, limbs| {
            let ((digits, exponent), [unit, width]) =
                (digits_of(write[1]), [unit, width].map(|it| Term::argument(Ty::I64, it as u64)));
            let scaled = |by: Term| {
                let (digits, down) = (digits.cast(Ty::U64), (-by).min(by.like(63)));
                by.is_below_zero().select(digits >> down, digits << by)
            };
            let shift = exponent.cast(Ty::I64) - unit;
            let mask = (Term::constant(Ty::U64, 1) << width) - Term::constant(Ty::U64, 1);
            let low = shift.lt(width).select(scaled(shift) & mask, mask.like(0));
            // Most values lie in the high limb alone, and those are kept together.
            for (limb, start) in [(scaled(shift - width), 0), (low, places)] {
                let signed = write[1].is_below_zero().select(-limb, limb);
                when(!limb.is(0), || {
                    _ = limbs.atomic(AtomicOp::Add, write[0] + Term::count(start), signed)
                });
            }
        })?;
        exec::store(limbs.node())
            .map(|_| Some(Increments::Fixed { limbs, unit: unit - BIAS, width }))
    }

    /// A place's new value.
    pub fn added(&self, place: Term, old: Term) -> Term {
        match *self {
            Increments::Integers { ref totals, op } => {
                old.binary(op, Table::of(totals).get(place)[0])
            }
            Increments::Fixed { ref limbs, unit, width } => {
                let limbs = Table::of(limbs);
                let value = |index: Term, unit: i64| {
                    limbs.get(index)[0].cast(Ty::I64).cast(Ty::F32)
                        * Term::argument(Ty::F32, ((unit + 127) as u64) << 23)
                };
                let total = value(place, unit + width)
                    + value(place + (limbs.len() >> Term::index(1)), unit);
                total.is(0).select(old, old + total)
            }
        }
    }
}

/// A float's digits and its exponent, as `U32`s.
fn digits_of(float: Term) -> (Term, Term) {
    let bits = float.unsigned();
    let (field, fraction) = ((bits >> bits.like(23)) & bits.like(255), bits & bits.like(0x7f_ffff));
    (
        field.is(0).select(fraction, fraction | bits.like(0x80_0000)),
        field.binary(Op::Max, bits.like(1)),
    )
}
