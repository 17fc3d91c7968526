//! Every operator and method of every integer type.

use cl_collections::prelude::*;

use crate::compare::{integer_edges, pairs, triples};

/// Shift counts and exponents. There are 17, a prime, so each meets every value.
const COUNTS: [u32; 17] = [0, 1, 2, 3, 5, 7, 8, 9, 15, 16, 31, 32, 33, 63, 64, 65, u32::MAX];

/// `d` is `b` where dividing by it does not panic, and `z` is `b` where that is not zero.
fn operands<T: Int>() -> Vec<(T, T, T, T, u32)> {
    let with_divisors = |(a, b, n): (T, T, u32)| {
        let three = 3.cast();
        let d = if a.checked_div(&b).is_some() { b } else { three };
        (a, b, d, if b.is_zero() { three } else { b }, n)
    };
    triples(&integer_edges::<T>(), &COUNTS).into_iter().map(with_divisors).collect()
}

macro_rules! shared {
    ($($ty:ident)*) => {$(
        #[test]
        fn $ty() {
            sweep!(operands::<$ty>(), |(a, b, d, z, n)| [
                a + b, a - b, a * b, a / d, a % d, a & b, a | b, a ^ b, !a, a << n, a >> n,
                a << b, a >> b, a << 3, a >> 3u8, a / 7, a % 8, (a + b) / 2, (a * b) >> 1,
                { let mut x = a; x += b; x *= a; x -= d; x ^= b; x <<= n; x |= 5; x },
                { let mut x = a; x /= d; x %= 100; x >>= 1; x &= b; x },
                a.min(b), $ty::max(a, b), std::cmp::min(a, b), a.clamp(b.min(d), b.max(d)),
                a.pow(n), a.pow(3), a.div_euclid(d), a.rem_euclid(d), a.midpoint(b),
                a.max(0).isqrt(), a.rotate_left(n), a.rotate_right(n), a.swap_bytes(),
                a.reverse_bits(), a.to_be(), a.to_le(), $ty::from_be(a), $ty::from_le(a),
                a.unbounded_shl(n), a.unbounded_shr(n), $ty::from_be_bytes(a.to_le_bytes()),
                $ty::from_le_bytes(a.to_ne_bytes()), $ty::from_ne_bytes(a.to_be_bytes()),
                a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_div(z),
                a.wrapping_rem(z), a.wrapping_div_euclid(z), a.wrapping_rem_euclid(z),
                a.wrapping_pow(n), a.wrapping_shl(n), a.wrapping_shr(n), a.wrapping_neg(),
                a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b),
                a.saturating_div(z), a.saturating_pow(n), $ty::MIN, $ty::MAX, $ty::from(a < b),
            ] [
                a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b),
                a.checked_rem(b), a.checked_div_euclid(b), a.checked_rem_euclid(b),
                a.checked_pow(n), a.checked_pow(2), a.checked_shl(n), a.checked_shr(n),
                a.checked_neg(),
            ] [
                a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b),
                a.overflowing_div(z), a.overflowing_rem(z), a.overflowing_div_euclid(z),
                a.overflowing_rem_euclid(z), a.overflowing_pow(n), a.overflowing_shl(n),
                a.overflowing_shr(n), a.overflowing_neg(),
            ] [
                a.count_ones(), a.count_zeros(), a.leading_zeros(), a.leading_ones(),
                a.trailing_zeros(), a.trailing_ones(), a.max(1).ilog2(), a.max(1).ilog10(),
                a.max(1).ilog(b.max(2)), $ty::BITS,
            ] [
                a.checked_ilog2(), a.checked_ilog10(), a.checked_ilog(b),
            ] [
                a == b, a != b, a < b, a <= b, a > b, a >= b, a.cmp(&b).is_lt(), a.cmp(&b).is_ge(),
                (a, b) < (b, d), (b..d).contains(&a), (b..=d).contains(&a),
            ] [
                a.abs_diff(b),
            ] [
                i8::try_from(a).ok().map(i64::from), u32::try_from(a).ok().map(i64::from),
                i64::try_from(a).ok(), u64::try_from(a).ok().map(|x| x as i64),
            ]);
        }
    )*};
}

macro_rules! signed {
    ($($ty:ident)*) => {$(
        #[test]
        fn $ty() {
            let inputs = pairs(&integer_edges::<$ty>());
            let inputs: Vec<_> = inputs.iter().map(|&(a, b)| (a, b.cast_unsigned())).collect();
            sweep!(inputs, |(a, u)| [
                -a, a.abs(), a.signum(), a.wrapping_abs(), a.saturating_abs(), a.saturating_neg(),
                a.wrapping_add_unsigned(u), a.wrapping_sub_unsigned(u),
                a.saturating_add_unsigned(u), a.saturating_sub_unsigned(u), a / -2, a % -3,
            ] [
                a.checked_abs(), a.checked_isqrt(), a.checked_add_unsigned(u),
                a.checked_sub_unsigned(u),
            ] [
                a.overflowing_abs(), a.overflowing_add_unsigned(u), a.overflowing_sub_unsigned(u),
            ] [
                a.unsigned_abs(), a.cast_unsigned(),
            ] [
                a.is_positive(), a.is_negative(),
            ]);
        }
    )*};
}

macro_rules! unsigned {
    ($($ty:ident)*) => {$(
        #[test]
        fn $ty() {
            sweep!(operands::<$ty>(), |(a, b, d, _, _)| [
                a.div_ceil(d), a.next_multiple_of(d), a.next_power_of_two(),
                a.wrapping_add_signed(b.cast_signed()), a.saturating_add_signed(b.cast_signed()),
            ] [
                a.checked_next_multiple_of(b), a.checked_next_power_of_two(),
                a.checked_add_signed(b.cast_signed()),
            ] [
                a.overflowing_add_signed(b.cast_signed()),
            ] [
                a.is_power_of_two(), a.is_multiple_of(b),
            ] [
                a.carrying_add(b, a < d), a.borrowing_sub(b, a > d),
            ] [
                a.carrying_mul(b, d), a.carrying_mul_add(b, d, a),
            ]);
        }
    )*};
}

shared!(u8 i8 u16 i16 u32 i32 u64 i64 usize isize);

mod signed {
    use super::*;
    signed!(i8 i16 i32 i64 isize);
}

mod unsigned {
    use super::*;
    unsigned!(u8 u16 u32 u64 usize);
}

#[test]
#[allow(clippy::bool_comparison, reason = "the operators are what is tested")]
fn bool() {
    sweep!(pairs(&[false, true]), |(a, b)| [
        a & b, a | b, a ^ b, !a, a && b, a || b, a == b, a != b, a < b, a <= b, a > b, a >= b,
        a.min(b), a.max(b), { let mut x = a; x ^= b; x |= a; x &= b; x },
    ] [
        a.then_some(b), a.then(|| a.max(b)),
    ] [
        a.cmp(&b),
    ]);
}

#[test]
fn bare_closures_have_the_same_operators() {
    let inputs = operands::<i16>();
    macro_rules! operations {
        () => {
            |(a, b, d, _, n)| {
                [a + b, 3 - a, a * b, a / d, a % 5, -a, !a & b, (a << n) ^ (b >> 2), a.pow(n)]
            }
        };
    }
    let expected: Vec<_> = inputs.iter().copied().map(operations!()).collect();
    crate::common::everywhere(|| {
        assert_eq!(CLVec::from(&inputs).map(operations!()).to_vec().unwrap(), expected);
    });
}

#[test]
fn strict_methods_fault_where_they_would_panic() {
    use cl_collections::{Error, FaultKind};
    like_rust!([(3i8, 2i8), (-60, 2)], |(a, b): (i8, i8)| {
        [
            a.strict_add(b),
            a.strict_sub(b),
            a.strict_mul(b),
            a.strict_div(b),
            a.strict_rem(b),
            a.strict_neg(),
        ]
    });
    crate::common::everywhere(|| {
        let overflow = CLVec::from([1u8, 200]).map(cl!(|x| x.strict_mul(2))).to_vec();
        assert!(matches!(overflow, Err(Error::Fault { kind: FaultKind::Overflow, .. })));
    });
}
