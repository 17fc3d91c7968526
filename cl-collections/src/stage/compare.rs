//! Comparisons.

use std::cmp::Ordering;

use super::Element;
use super::control::{and, branch, select};
use super::methods::option::{is_some, payload};
use super::term::Term;
use super::value::{Val, item, read};
use crate::element::{Scalar, for_each_tuple, layout_of};

/// What a kernel can compare with `==`, as a bound for generic code.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be compared with `==` in a kernel",
    note = "compare its fields, or write `impl PartialEq` yourself and put `#[cl_fn]` on it"
)]
pub trait Equal: Element {
    #[doc(hidden)]
    fn equal(a: Val<Self>, b: Val<Self>) -> Val<bool>;

    #[doc(hidden)]
    fn not_equal(a: Val<Self>, b: Val<Self>) -> Val<bool> {
        !Self::equal(a, b)
    }

    /// Whether two values are equal exactly if their bits are.
    #[doc(hidden)]
    fn is_bitwise() -> bool {
        false
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no order in a kernel",
    note = "compare numbers or tuples of them; cast an enum with `as` first"
)]
pub trait Ordered: Equal {
    fn less(a: Val<Self>, b: Val<Self>, or_equal: bool) -> Val<bool>;

    /// Whether the value holds no NaN.
    fn is_comparable(value: Val<Self>) -> Val<bool> {
        Self::equal(value, value)
    }

    /// The first of equals. What holds a NaN loses.
    fn least(a: Val<Self>, b: Val<Self>) -> Val<Self> {
        select(Self::is_comparable(b) & (lt(b, a) | !Self::is_comparable(a)), b, a)
    }

    /// The last of equals. What holds a NaN loses.
    fn greatest(a: Val<Self>, b: Val<Self>) -> Val<Self> {
        select(Self::is_comparable(b) & (le(a, b) | !Self::is_comparable(a)), b, a)
    }
}

pub fn eq<T: Equal>(a: Val<T>, b: Val<T>) -> Val<bool> {
    T::equal(a, b)
}

pub fn ne<T: Equal>(a: Val<T>, b: Val<T>) -> Val<bool> {
    T::not_equal(a, b)
}

pub fn lt<T: Ordered>(a: Val<T>, b: Val<T>) -> Val<bool> {
    T::less(a, b, false)
}

pub fn le<T: Ordered>(a: Val<T>, b: Val<T>) -> Val<bool> {
    T::less(a, b, true)
}

pub fn gt<T: Ordered>(a: Val<T>, b: Val<T>) -> Val<bool> {
    T::less(b, a, false)
}

pub fn ge<T: Ordered>(a: Val<T>, b: Val<T>) -> Val<bool> {
    T::less(b, a, true)
}

/// Whether a value matches the pattern of a fieldless variant. An enum's tag is its first scalar.
pub fn is_variant<T: Element>(value: Val<T>, variant: T) -> Val<bool> {
    let tags = value.terms().into_iter().zip(Val::constant(&variant).terms()).next();
    Val::from_term(tags.map_or_else(|| Term::flag(true), |(a, b)| a.eq(b)))
}

/// Whether a value matches a constant in a pattern, which an enum's own `==` has no say in.
pub fn is_constant<T: Equal>(value: Val<T>, constant: T) -> Val<bool> {
    match T::SCALARS == 1 && !layout_of::<T>().columns[0].ty.is_float() {
        true => is_variant(value, constant),
        false => eq(value, Val::constant(&constant)),
    }
}

/// `all && a == b`. A user's `==` can fault, so it is not reached after a difference.
fn and_equal<T: Equal>(all: Option<Val<bool>>, a: Val<T>, b: Val<T>) -> Option<Val<bool>> {
    let (a, b) = (read(a), read(b));
    Some(match all {
        None => eq(a, b),
        Some(all) if T::is_bitwise() => all & eq(a, b),
        Some(all) => and(all, || eq(a, b)),
    })
}

fn or_true(all: Option<Val<bool>>) -> Val<bool> {
    all.unwrap_or_else(|| Val::constant(&true))
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Equal for T {
    fn equal(a: Val<T>, b: Val<T>) -> Val<bool> {
        Val::from_term(a.number().eq(b.number()))
    }

    fn is_bitwise() -> bool {
        !T::TY.is_float() && !T::IS_HALF
    }
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Ordered for T {
    fn less(a: Val<T>, b: Val<T>, or_equal: bool) -> Val<bool> {
        let compare = if or_equal { Term::le } else { Term::lt };
        Val::from_term(compare(a.number(), b.number()))
    }

    fn least(a: Val<T>, b: Val<T>) -> Val<T> {
        a.min(b)
    }

    fn greatest(a: Val<T>, b: Val<T>) -> Val<T> {
        a.max(b)
    }
}

impl Equal for Ordering {
    fn equal(a: Val<Self>, b: Val<Self>) -> Val<bool> {
        eq::<i8>(a.retype(), b.retype())
    }
}

impl Equal for std::num::FpCategory {
    fn equal(a: Val<Self>, b: Val<Self>) -> Val<bool> {
        eq::<i32>(a.retype(), b.retype())
    }
}

impl<T: Equal, const N: usize> Equal for [T; N] {
    fn equal(a: Val<Self>, b: Val<Self>) -> Val<bool> {
        or_true((0..N).fold(None, |all, index| and_equal(all, item(a, index), item(b, index))))
    }

    fn is_bitwise() -> bool {
        T::is_bitwise()
    }
}

impl<T: Equal> Equal for Option<T> {
    fn equal(a: Val<Self>, b: Val<Self>) -> Val<bool> {
        let both = is_some(a) & is_some(b);
        branch(both, || eq(payload(a), payload(b)), || eq(is_some(a), is_some(b)))
    }
}

macro_rules! tuple {
    ($($field:ident $index:tt),*) => {
        impl<$($field: Equal),*> Equal for ($($field,)*) {
            fn equal(a: Val<Self>, b: Val<Self>) -> Val<bool> {
                let all = None;
                $(let [x, y] = [a, b].map(|whole| whole.named_part::<$field>(stringify!($index)));
                let all = and_equal(all, x, y);)*
                or_true(all)
            }

            fn is_bitwise() -> bool {
                $($field::is_bitwise())&&*
            }
        }

        impl<$($field: Ordered),*> Ordered for ($($field,)*) {
            fn less(a: Val<Self>, b: Val<Self>, or_equal: bool) -> Val<bool> {
                let fields = [$({
                    let [a, b] = [a, b].map(|whole| whole.named_part::<$field>(stringify!($index)));
                    (lt(a, b), eq(a, b))
                }),*];
                let on_a_tie = Val::constant(&or_equal);
                fields.iter().rfold(on_a_tie, |rest, &(less, equal)| less | (equal & rest))
            }
        }
    };
}
for_each_tuple!(tuple);

/// Nothing implements this: it only words the error for a comparison in a bare closure.
#[diagnostic::on_unimplemented(
    message = "a comparison in a kernel closure needs `cl!`",
    label = "this compares symbolic values",
    note = "write `cl!(|x| ...)` in place of `|x| ...`"
)]
pub trait NeedsClMacro {}

impl<T, R: NeedsClMacro> PartialEq<R> for Val<T> {
    fn eq(&self, _: &R) -> bool {
        false
    }
}

impl<T, R: NeedsClMacro> PartialOrd<R> for Val<T> {
    fn partial_cmp(&self, _: &R) -> Option<Ordering> {
        None
    }
}
