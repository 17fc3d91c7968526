//! Methods of integers that count and move bits.

use cl_collections_macros::builtin;

use super::option::option;
use crate::ir::{Op, Ty};
use crate::stage::element::{HasNoSign, HasSign};
use crate::stage::operator::check_overflow;
use crate::stage::term::Term;
use crate::stage::{Int, Num, Staged, Val};

const IS_BIG_ENDIAN: bool = cfg!(target_endian = "big");

/// Swaps neighbouring groups of bits, for each group size from `smallest` up.
fn swap_groups(x: Term, smallest: u32) -> Term {
    let sizes = [1, 2, 4, 8, 16, 32].into_iter();
    let swap = |bits: Term, size: u32| {
        let low_groups = Term::constant(bits.ty, u64::MAX / ((1 << size) + 1));
        let size = bits.like(size.into());
        ((bits & low_groups) << size) | ((bits >> size) & low_groups)
    };
    sizes.filter(|size| (smallest..x.ty.bits()).contains(size)).fold(x.unsigned(), swap)
}

/// It wraps to 0.
fn next_power_of_two(x: Term) -> Term {
    let next = (x.like(-1) >> (x - x.like(1)).unary(Op::LeadingZeros)) + x.like(1);
    x.le(x.like(1)).select(x.like(1), next)
}

/// The shift of each byte, lowest address first.
fn byte_shifts(ty: Ty, big_endian: bool) -> impl Iterator<Item = Term> {
    (0..ty.size()).map(move |byte| {
        let significance = if big_endian { ty.size() - 1 - byte } else { byte };
        Term::constant(ty, significance as u64 * 8)
    })
}

impl<T: Num> Val<T> {
    fn split_bytes(self, big_endian: bool) -> Val<T::Bytes> {
        let bits = self.term().unsigned();
        Val::from_terms(byte_shifts(bits.ty, big_endian).map(|shift| (bits >> shift).cast(Ty::U8)))
    }

    fn join_bytes(bytes: Val<T::Bytes>, big_endian: bool) -> Self {
        let ty = T::TY.unsigned();
        let shifted = bytes.terms().into_iter().zip(byte_shifts(ty, big_endian));
        let bits =
            shifted.fold(Term::constant(ty, 0), |all, (byte, by)| all | (byte.cast(ty) << by));
        Val::from_term(bits.bitcast(T::TY))
    }
}

macro_rules! byte_methods {
    ($($to:ident $from:ident: $big_endian:expr;)*) => {
        #[builtin(ByteTwins)]
        impl<T: Num> Val<T> {$(
            fn $to(self) -> Val<T::Bytes> {
                self.split_bytes($big_endian)
            }

            fn $from(bytes: Val<T::Bytes>) -> Self {
                Self::join_bytes(bytes, $big_endian)
            }
        )*}
    };
}

byte_methods! {
    to_be_bytes from_be_bytes: true;
    to_le_bytes from_le_bytes: false;
    to_ne_bytes from_ne_bytes: IS_BIG_ENDIAN;
}

#[builtin(BitTwins)]
impl<T: Int> Val<T> {
    pub fn count_ones(self) -> Val<u32> {
        Val::from_number(self.term().unsigned().unary(Op::CountOnes))
    }

    pub fn count_zeros(self) -> Val<u32> {
        Val::<T>::from_term(!self.term()).count_ones()
    }

    pub fn leading_zeros(self) -> Val<u32> {
        Val::from_number(self.term().unsigned().unary(Op::LeadingZeros))
    }

    pub fn leading_ones(self) -> Val<u32> {
        Val::<T>::from_term(!self.term()).leading_zeros()
    }

    pub fn trailing_zeros(self) -> Val<u32> {
        let x = self.term();
        Val::<T>::from_term(!x & (x - x.like(1))).count_ones()
    }

    pub fn trailing_ones(self) -> Val<u32> {
        Val::<T>::from_term(!self.term()).trailing_zeros()
    }

    pub fn rotate_left(self, n: impl Staged<Elem = u32>) -> Self {
        let (bits, n) = (self.term().unsigned(), n.pack().term());
        Val::from_number((bits << n) | (bits >> -n))
    }

    pub fn rotate_right(self, n: impl Staged<Elem = u32>) -> Self {
        let (bits, n) = (self.term().unsigned(), n.pack().term());
        Val::from_number((bits >> n) | (bits << -n))
    }

    pub fn unbounded_shl(self, n: impl Staged<Elem = u32>) -> Self {
        let (x, n) = (self.term(), n.pack().term());
        Val::from_term(n.lt(n.like(T::TY.bits().into())).select(x << n, x.like(0)))
    }

    pub fn unbounded_shr(self, n: impl Staged<Elem = u32>) -> Self {
        let (x, n) = (self.term(), n.pack().term());
        let sign = -x.is_below_zero().cast(x.ty);
        Val::from_term(n.lt(n.like(T::TY.bits().into())).select(x >> n, sign))
    }

    pub fn swap_bytes(self) -> Self {
        Val::from_number(swap_groups(self.term(), 8))
    }

    pub fn reverse_bits(self) -> Self {
        Val::from_number(swap_groups(self.term(), 1))
    }

    pub fn to_be(self) -> Self {
        if IS_BIG_ENDIAN { self } else { self.swap_bytes() }
    }

    pub fn to_le(self) -> Self {
        if IS_BIG_ENDIAN { self.swap_bytes() } else { self }
    }

    fn from_be(value: Val<T>) -> Self {
        value.to_be()
    }

    fn from_le(value: Val<T>) -> Self {
        value.to_le()
    }

    pub fn is_power_of_two(self) -> Val<bool>
    where
        T: HasNoSign,
    {
        Val::from_term(self.count_ones().term().is(1))
    }

    pub fn next_power_of_two(self) -> Self
    where
        T: HasNoSign,
    {
        let next = next_power_of_two(self.term());
        check_overflow(|| next.is(0));
        Val::from_term(next)
    }

    pub fn checked_next_power_of_two(self) -> Val<Option<T>>
    where
        T: HasNoSign,
    {
        let next = next_power_of_two(self.term());
        option(!next.is(0), Val::from_term(next))
    }

    pub fn cast_signed(self) -> Val<T::Signed>
    where
        T: HasNoSign,
    {
        self.cast()
    }

    pub fn cast_unsigned(self) -> Val<T::Unsigned>
    where
        T: HasSign,
    {
        self.cast()
    }
}
