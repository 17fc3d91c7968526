//! The loop for each operation on lanes. All are total, since inactive lanes hold anything.

use fearless_simd::prelude::*;
use half::f16;

use super::loops::{One, Routine, Two, by_one_count, serial, vectors};
use super::{SimdLevel, casts, math, with_simd};
use crate::ir::{Op, Ty};

/// An operation on lane types.
#[derive(Clone, Copy)]
pub struct Operation {
    pub op: Op,
    pub operand: Ty,
    pub result: Ty,
    /// Whether all lanes share the second operand.
    pub has_one_count: bool,
    /// An operation on the first two operands, whose result `op` combines with the third.
    pub pair: Option<Pair>,
}

#[derive(Clone, Copy)]
pub struct Pair {
    pub first: Op,
    /// Whether its result is the right operand of the second operation.
    pub is_on_the_right: bool,
}

impl Pair {
    /// Whether there is one loop for both. It saves a store and a load of every lane.
    pub fn exists(ty: Ty, first: Op, second: Op, has_one_count: bool) -> bool {
        use Op::*;
        match (ty.is_float(), first, second) {
            (true, Add | Sub | Mul, Add | Sub | Mul) | (false, Mul, Add) => true,
            (false, Shl | Shr, Add | And | Or | Xor) => {
                has_one_count && (first == Shl || !ty.is_signed_int())
            }
            _ => false,
        }
    }
}

/// Runs `$body` with `$f` as the closure that is listed for `$op`, the last one by default.
macro_rules! with_operator {
    ($op:expr, $f:ident($a:ident: $left:ty, $b:ident: $right:ty) => $body:expr;
        $($pattern:pat => $value:expr),*) => {
        match $op {
            $($pattern => {
                let $f = inlined(#[inline(always)] |$a: $left, $b: $right| $value);
                $body
            })*
        }
    };
}

/// An attribute is allowed on a closure only where it is an argument.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}

pub fn routine(level: SimdLevel, operation: Operation) -> Routine {
    let Operation { op, operand, result, .. } = operation;
    match (op, operand) {
        (Op::FromHalf, _) => serial(|bits: u32, _| f16::from_bits(bits as u16).to_f32()),
        (Op::ToHalf, _) => serial(|x: f32, _| u32::from(f16::from_f32(x).to_bits())),
        (Op::Rem, Ty::F32) => serial(|a: f32, b| a % b),
        (Op::Rem, _) => serial(|a: f64, b| a % b),
        (Op::LeadingZeros, Ty::U32 | Ty::I32) => serial(|x: u32, _| x.leading_zeros()),
        (Op::LeadingZeros, _) => serial(|x: u64, _| u64::from(x.leading_zeros())),
        (Op::MulHigh, Ty::I32) => serial(|a: i32, b| ((a as i64 * b as i64) >> 32) as i32),
        (Op::MulHigh, Ty::I64) => serial(|a: i64, b| ((a as i128 * b as i128) >> 64) as i64),
        (Op::MulHigh, Ty::U64) => serial(|a: u64, b| ((a as u128 * b as u128) >> 64) as u64),
        (Op::Math(function), _) => with_simd!(level, simd => math::routine(simd, function, result)),
        _ => with_simd!(level, simd => vectorised(simd, operation)),
    }
}

fn vectorised<S: Simd>(simd: S, operation: Operation) -> Routine {
    let Operation { op, operand, result, has_one_count, .. } = operation;
    match (op, operand) {
        (Op::Cast, _) => casts::cast(simd, operand, result),
        (Op::Select, _) if result.size() == 4 => {
            vectors!(simd, S::u32s, |flags, a, b| mask::<S>(flags).select(a, b))
        }
        (Op::Select, _) => {
            vectors!(simd, |One(flags): One<S::u32s>, a: Two<S::u64s>, b: Two<S::u64s>| {
                let (low, high) = mask::<S>(flags).widen();
                Two(low.select(a.0, b.0), high.select(a.1, b.1))
            })
        }
        (Op::Eq | Op::Ne | Op::Lt | Op::Le, _) => match operand {
            Ty::F32 => compare::<S, S::f32s>(simd, op),
            Ty::F64 => compare_wide::<S, S::f64s>(simd, op),
            Ty::I32 => compare::<S, S::i32s>(simd, op),
            Ty::I64 => compare_wide::<S, S::i64s>(simd, op),
            Ty::U32 => compare::<S, S::u32s>(simd, op),
            _ => compare_wide::<S, S::u64s>(simd, op),
        },
        (_, Ty::F32) => float::<S, S::f32s>(simd, operation),
        (_, Ty::F64) => float::<S, S::f64s>(simd, operation),
        (Op::Min | Op::Max | Op::Shr, _) => match operand {
            Ty::I32 => ordered::<S, S::i32s>(simd, op, has_one_count),
            Ty::I64 => ordered::<S, S::i64s>(simd, op, has_one_count),
            Ty::U32 => ordered::<S, S::u32s>(simd, op, has_one_count),
            _ => ordered::<S, S::u64s>(simd, op, has_one_count),
        },
        (Op::MulHigh, _) => vectors!(simd, S::u32s, |a, b| {
            // Even and odd lanes are multiplied where they lie, as halves of wide ones.
            let (a, b, low) = (a.bitcast::<S::u64s>(), b.bitcast::<S::u64s>(), u64::from(u32::MAX));
            let halves = (((a & low) * (b & low)) >> 32) | (((a >> 32) * (b >> 32)) & !low);
            halves.bitcast::<S::u32s>()
        }),
        (Op::Div, Ty::U32) => vectors!(simd, S::u32s, |a, b| {
            let (a, b) = (a.widen(), b.widen());
            divide::<S>(a.0, b.0).narrow(divide::<S>(a.1, b.1))
        }),
        (Op::Div, _) => vectors!(simd, S::u64s, |a, b| {
            let mut quotients = divide::<S>(a, b);
            if ((a | b) >> 52).simd_eq(0).any_false() {
                for lane in 0..S::u64s::LEN {
                    quotients[lane] = a[lane].checked_div(b[lane]).unwrap_or(0);
                }
            }
            quotients
        }),
        (_, Ty::U32 | Ty::I32) => wrapping::<S, S::u32s>(simd, operation),
        _ => wrapping::<S, S::u64s>(simd, operation),
    }
}

#[inline(always)]
pub fn mask<S: Simd>(flags: S::u32s) -> S::mask32s {
    S::mask32s::from_vector(flags.bitcast())
}

/// For integers below 2^52, whose rounded quotient never reaches the next integer.
#[inline(always)]
fn divide<S: Simd>(a: S::u64s, b: S::u64s) -> S::u64s {
    const OFFSET: f64 = (1u64 << 52) as f64;
    let (a, b) = (a | OFFSET.to_bits(), b | OFFSET.to_bits());
    let quotient = (S::f64s::from_bits(a) - OFFSET) / (S::f64s::from_bits(b) - OFFSET);
    (quotient.trunc() + OFFSET).to_bits() ^ OFFSET.to_bits()
}

macro_rules! with_comparison {
    ($op:expr, $f:ident => $body:expr) => {
        with_operator!($op, $f(a: V, b: V) => $body;
            Op::Eq => a.simd_eq(b), Op::Ne => a.simd_ne(b), Op::Lt => a.simd_lt(b), _ => a.simd_le(b))
    };
}

fn compare<S: Simd, V: SimdBase<S, Mask = S::mask32s>>(simd: S, op: Op) -> Routine {
    with_comparison!(op, holds => vectors!(simd, V, |a, b| holds(a, b).to_vector()))
}

fn compare_wide<S: Simd, V: SimdBase<S, Mask = S::mask64s>>(simd: S, op: Op) -> Routine {
    with_comparison!(op, holds => vectors!(simd, |a: Two<V>, b: Two<V>, (): ()| {
        One(holds(a.0, b.0).narrow(holds(a.1, b.1)).to_vector())
    }))
}

fn float<S: Simd, V: SimdFloat<S>>(simd: S, Operation { op, pair, .. }: Operation) -> Routine {
    if let Some(Pair { first, is_on_the_right }) = pair {
        return with_operator!(first, first(a: V, b: V) => {
            with_operator!((op, is_on_the_right), second(a: V, b: V) => {
                vectors!(simd, V, |a, b, c| second(first(a, b), c))
            }; (Op::Add, _) => a + b, (Op::Mul, _) => a * b, (_, false) => a - b, _ => b - a)
        }; Op::Add => a + b, Op::Sub => a - b, _ => a * b);
    }
    match op {
        Op::Neg => vectors!(simd, V, |x| -x),
        Op::Abs => vectors!(simd, V, |x| x.abs()),
        Op::Floor => vectors!(simd, V, |x| x.floor()),
        Op::Ceil => vectors!(simd, V, |x| x.ceil()),
        Op::Trunc => vectors!(simd, V, |x| x.trunc()),
        Op::Round => vectors!(simd, V, |x| x.round()),
        Op::RoundTiesEven => vectors!(simd, V, |x| x.round_ties_even()),
        Op::Sqrt => vectors!(simd, V, |x| x.sqrt()),
        Op::Add => vectors!(simd, V, |a, b| a + b),
        Op::Sub => vectors!(simd, V, |a, b| a - b),
        Op::Mul => vectors!(simd, V, |a, b| a * b),
        Op::Div => vectors!(simd, V, |a, b| a / b),
        // The instruction sets' own differ in which of two zeros they give.
        Op::Min => vectors!(simd, V, |a, b| (b.simd_lt(a) | a.is_nan()).select(b, a)),
        Op::Max => vectors!(simd, V, |a, b| (b.simd_gt(a) | a.is_nan()).select(b, a)),
        Op::CopySign => vectors!(simd, V, |a, b| a.copysign(b)),
        _ => vectors!(simd, V, |a, b, c| a.mul_add_precise(b, c)),
    }
}

/// Shift counts, as Rust takes them.
#[inline(always)]
fn masked<S: Simd, V: SimdInt<S>>(counts: V) -> V {
    let one = V::Element::from(true);
    counts & ((one << (8 * size_of::<V::Element>()).ilog2() as usize) - one)
}

/// The integer operations that depend on the sign.
fn ordered<S: Simd, V: SimdInt<S>>(simd: S, op: Op, has_one_count: bool) -> Routine {
    match op {
        Op::Min => vectors!(simd, V, |a, b| a.min(b)),
        Op::Max => vectors!(simd, V, |a, b| a.max(b)),
        _ if has_one_count => by_one_count(
            simd,
            #[inline(always)]
            |a: V, count, ()| a >> count,
        ),
        _ => vectors!(simd, V, |a, counts| a >> masked(counts)),
    }
}

fn wrapping<S: Simd, V: SimdInt<S>>(
    simd: S,
    Operation { op, pair, has_one_count, .. }: Operation,
) -> Routine {
    match (pair.map(|pair| pair.first), op) {
        (Some(Op::Mul), _) => vectors!(simd, V, |a, b, c| a * b + c),
        (Some(shift), _) => with_operator!(shift, shift(a: V, count: u32) => {
            with_operator!(op, second(a: V, b: V) => {
                by_one_count(simd, #[inline(always)] move |a, n, One(c)| second(shift(a, n), c))
            }; Op::Add => a + b, Op::And => a & b, Op::Or => a | b, _ => a ^ b)
        }; Op::Shl => a << count, _ => a >> count),
        (_, Op::Bitcast) => vectors!(simd, V, |x| x),
        (_, Op::Not) => vectors!(simd, V, |x| !x),
        (_, Op::CountOnes) => vectors!(simd, V, |x| x.count_ones()),
        (_, Op::Add) => vectors!(simd, V, |a, b| a + b),
        (_, Op::Sub) => vectors!(simd, V, |a, b| a - b),
        (_, Op::Mul) => vectors!(simd, V, |a, b| a * b),
        (_, Op::And) => vectors!(simd, V, |a, b| a & b),
        (_, Op::Or) => vectors!(simd, V, |a, b| a | b),
        (_, Op::Xor) => vectors!(simd, V, |a, b| a ^ b),
        _ if has_one_count => by_one_count(
            simd,
            #[inline(always)]
            |a: V, count, ()| a << count,
        ),
        _ => vectors!(simd, V, |a, counts| a << masked(counts)),
    }
}
