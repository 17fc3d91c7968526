//! Comparisons.

use std::cmp::Ordering;

use super::control::{and, branch, select};
use super::methods::option::{is_some, payload};
use super::sequence::Indexed;
use super::term::Term;
use super::value::{Val, item, read};
use super::{Element, Output, Slice};
use crate::element::{Scalar, for_each_tuple, layout_of};
use crate::ir::{Op, Ty};

/// What a kernel can compare with `==`, as a bound for generic code.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be compared with `==` in a kernel",
    note = "put `#[element(eq)]` on your own type, or `#[cl_fn]` on its `impl PartialEq`"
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

/// What a kernel can compare with `<`, as a bound for generic code.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no order in a kernel",
    note = "put `#[element(ord)]` on your own type, or compare its fields"
)]
pub trait Ordered: Equal {
    #[doc(hidden)]
    fn less(a: Val<Self>, b: Val<Self>, or_equal: bool) -> Val<bool>;

    #[doc(hidden)]
    fn compare(a: Val<Self>, b: Val<Self>) -> Val<Ordering> {
        Val::from_term(lt(b, a).term().cast(Ty::I8) - lt(a, b).term())
    }

    /// Whether it has a method of its own, which hides `Ord`'s of this name.
    #[doc(hidden)]
    fn hides(_method: &str) -> bool {
        false
    }

    /// Whether the value holds no NaN.
    #[doc(hidden)]
    fn is_comparable(value: Val<Self>) -> Val<bool> {
        Self::equal(value, value)
    }

    /// The first of equals. What holds a NaN loses.
    #[doc(hidden)]
    fn least(a: Val<Self>, b: Val<Self>) -> Val<Self> {
        select(Self::is_comparable(b) & (lt(b, a) | !Self::is_comparable(a)), b, a)
    }

    /// The last of equals. What holds a NaN loses.
    #[doc(hidden)]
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

/// The sides of `==`, which are of one type unless they are a slice and an array. It is no trait of either,
/// so rustc infers each from the other.
#[diagnostic::on_unimplemented(
    message = "can't compare `{A}` with `{B}`",
    label = "the types differ"
)]
pub trait Alike<A, B> {
    type Common;

    fn unified(a: Val<A>, b: Val<B>) -> [Val<Self::Common>; 2];
}

#[diagnostic::do_not_recommend]
impl<T> Alike<T, T> for () {
    type Common = T;

    fn unified(a: Val<T>, b: Val<T>) -> [Val<T>; 2] {
        [a, b]
    }
}

macro_rules! alike {
    ($([$($generics:tt)*] $a:ty, $b:ty;)*) => {$(
        alike!(@ [$($generics)*] $a, $b);
        alike!(@ [$($generics)*] $b, $a);
    )*};
    (@ [$($generics:tt)*] $a:ty, $b:ty) => {
        #[diagnostic::do_not_recommend]
        impl<T: Element, $($generics)*> Alike<$a, $b> for () {
            type Common = Slice<T>;

            fn unified(a: Val<$a>, b: Val<$b>) -> [Val<Slice<T>>; 2] {
                [Indexed::sequence(a).register(), Indexed::sequence(b).register()]
            }
        }
    };
}
alike! {
    [const N: usize] Slice<T>, [T; N];
    [const N: usize] Output<T>, [T; N];
    [] Slice<T>, Output<T>;
}

pub fn equals<A, B>(a: Val<A>, b: Val<B>) -> Val<bool>
where
    (): Alike<A, B, Common: Equal>,
{
    let [a, b] = <()>::unified(a, b);
    eq(a, b)
}

pub fn differs<A, B>(a: Val<A>, b: Val<B>) -> Val<bool>
where
    (): Alike<A, B, Common: Equal>,
{
    let [a, b] = <()>::unified(a, b);
    ne(a, b)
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

/// A value and a path in a pattern. Method lookup on a reference to this finds the first of `paths`
/// that applies.
pub struct Named<T>(pub Val<T>, pub T);

pub mod paths {
    use super::{Equal, Named, Val, is_constant, is_variant};
    use crate::stage::structure::is_unit_variant;
    use crate::stage::{Element, builder};

    pub trait OfEqual {
        fn __cl_matches(&self) -> Val<bool>;
    }

    impl<T: Equal> OfEqual for Named<T> {
        fn __cl_matches(&self) -> Val<bool> {
            if is_unit_variant(self.1) {
                is_variant(self.0, self.1)
            } else {
                is_constant(self.0, self.1)
            }
        }
    }

    pub trait OfOther {
        fn __cl_matches(&self) -> Val<bool>;
    }

    impl<T: Element> OfOther for &Named<T> {
        fn __cl_matches(&self) -> Val<bool> {
            if T::SCALARS > 1 && !is_unit_variant(self.1) {
                builder::refuse("it matches a constant of a type that has no `#[element(eq)]`");
            }
            is_variant(self.0, self.1)
        }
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
        Val::from_number(a.number().binary(Op::Min, b.number()))
    }

    fn greatest(a: Val<T>, b: Val<T>) -> Val<T> {
        Val::from_number(a.number().binary(Op::Max, b.number()))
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

impl<T: Ordered> Ordered for Option<T> {
    fn less(a: Val<Self>, b: Val<Self>, or_equal: bool) -> Val<bool> {
        let by_flags = || bool::less(is_some(a), is_some(b), or_equal);
        branch(is_some(a) & is_some(b), || T::less(payload(a), payload(b), or_equal), by_flags)
    }
}

impl<T: Equal, E: Equal> Equal for Result<T, E> {
    fn equal(a: Val<Self>, b: Val<Self>) -> Val<bool> {
        and(eq(a.ok(), b.ok()), || eq(a.err(), b.err()))
    }
}

impl Ordered for Ordering {
    fn less(a: Val<Self>, b: Val<Self>, or_equal: bool) -> Val<bool> {
        i8::less(a.retype(), b.retype(), or_equal)
    }
}

impl Equal for () {
    fn equal(_: Val<()>, _: Val<()>) -> Val<bool> {
        Val::constant(&true)
    }

    fn is_bitwise() -> bool {
        true
    }
}

impl Ordered for () {
    fn less(_: Val<()>, _: Val<()>, or_equal: bool) -> Val<bool> {
        Val::constant(&or_equal)
    }
}

/// From whether each part is less and whether it is equal, to whether the whole is less.
fn in_order(parts: &[(Val<bool>, Val<bool>)], or_equal: bool) -> Val<bool> {
    parts.iter().rfold(Val::constant(&or_equal), |rest, &(less, equal)| less | (equal & rest))
}

impl<T: Ordered, const N: usize> Ordered for [T; N] {
    fn less(a: Val<Self>, b: Val<Self>, or_equal: bool) -> Val<bool> {
        let pairs = (0..N).map(|index| (item(a, index), item(b, index)));
        in_order(&Vec::from_iter(pairs.map(|(a, b)| (lt(a, b), eq(a, b)))), or_equal)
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
                in_order(&fields, or_equal)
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
