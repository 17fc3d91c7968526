//! The public traits: which types can be elements, and what a closure can return.

use std::fmt::{Debug, Display};

use half::f16;

use super::value::{self, Val};
use crate::element::{Plain, Scalar, for_each_tuple};
use crate::ir::Ty;

pub type Types = smallvec::SmallVec<[Ty; 4]>;

/// A type that a [`CLVec`](crate::CLVec) can hold.
///
/// These are the integers up to 64 bits, `f32`, `f64`, `half::f16`, `bool`, `char`, the
/// [vector types](crate::vector), and tuples, arrays, `Option`s and `Result`s of elements.
/// Structs and enums get it from [`#[derive(Element)]`](derive@crate::Element).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in a kernel",
    label = "not an element type",
    note = "use numbers, `bool`, tuples, arrays and `Option`, or put `#[derive(Element)]` on your own type"
)]
pub trait Element: Plain {
    /// What a closure without `cl!` receives: [`Val<Self>`] for a number, and a tuple, array or
    /// struct of those for a tuple, array or struct.
    type Sym: Staged<Elem = Self> + Copy;

    /// Itself, but with real slices for those of a kernel.
    #[doc(hidden)]
    type InRust: 'static;

    #[doc(hidden)]
    fn unpack(value: Val<Self>) -> Self::Sym;
}

/// What a closure can return: a [`Val`], a plain number, or a tuple or array of these.
#[diagnostic::on_unimplemented(
    message = "a kernel closure cannot return or compute with `{Self}`",
    note = "the result must be an element type, and building a struct or an `Option` takes `cl!`"
)]
pub trait Staged {
    /// The element type that it stands for.
    type Elem: Element;

    #[doc(hidden)]
    fn pack(self) -> Val<Self::Elem>;
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Element for T {
    type Sym = Val<T>;
    type InRust = T;

    fn unpack(value: Val<T>) -> Val<T> {
        value
    }
}

/// A bare closure cannot tell a literal from a capture, so both become kernel arguments.
#[diagnostic::do_not_recommend]
impl<T: Scalar> Staged for T {
    type Elem = T;

    fn pack(self) -> Val<T> {
        Val::argument(&self)
    }
}

impl<T: Element> Staged for Val<T> {
    type Elem = T;

    fn pack(self) -> Val<T> {
        self
    }
}

macro_rules! tuple {
    ($($field:ident $index:tt),*) => {
        impl<$($field: Element),*> Element for ($($field,)*) {
            type Sym = ($($field::Sym,)*);
            type InRust = ($($field::InRust,)*);

            fn unpack(value: Val<Self>) -> Self::Sym {
                ($($field::unpack(value.named_part(stringify!($index))),)*)
            }
        }

        impl<$($field: Staged),*> Staged for ($($field,)*) {
            type Elem = ($($field::Elem,)*);

            fn pack(self) -> Val<Self::Elem> {
                Val::concat(&[$(self.$index.pack().untyped()),*])
            }
        }

        impl<$($field: Arithmetic),*> Arithmetic for ($($field,)*) {
            const MULTIPLIES_BY_COMPONENT: bool = true $(&& $field::MULTIPLIES_BY_COMPONENT)*;

            fn computed_types(types: &mut Types) {
                $($field::computed_types(types);)*
            }
        }
    };
}
for_each_tuple!(tuple);

impl<T: Element, const N: usize> Element for [T; N] {
    type Sym = [T::Sym; N];
    type InRust = [T::InRust; N];

    fn unpack(value: Val<Self>) -> Self::Sym {
        std::array::from_fn(|index| T::unpack(value::item(value, index)))
    }
}

impl<S: Staged, const N: usize> Staged for [S; N] {
    type Elem = [S::Elem; N];

    fn pack(self) -> Val<Self::Elem> {
        value::array(self.map(S::pack))
    }
}

impl Staged for () {
    type Elem = ();

    fn pack(self) -> Val<()> {
        Val::concat(&[])
    }
}

/// Types that a bare closure can only pass along.
macro_rules! opaque_element {
    ([$($generics:tt)*] $ty:ty) => {
        $crate::stage::element::opaque_element!([$($generics)*] $ty => Self);
    };
    ([$($generics:tt)*] $ty:ty => $in_rust:ty) => {
        impl<$($generics)*> Element for $ty {
            type Sym = Val<Self>;
            type InRust = $in_rust;

            fn unpack(value: Val<Self>) -> Val<Self> {
                value
            }
        }
    };
}
pub(super) use opaque_element;
opaque_element!([]());
opaque_element!([] std::cmp::Ordering);
opaque_element!([] std::num::FpCategory);
opaque_element!([T: Element] Option<T> => Option<T::InRust>);
opaque_element!([T: Element, E: Element] Result<T, E> => Result<T::InRust, E::InRust>);

/// Numbers, and tuples, arrays and vectors of them, which add and multiply by component.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no sum or product",
    note = "use `reduce` with an operator of your own"
)]
pub trait Arithmetic: Element {
    /// Otherwise it only has a sum.
    const MULTIPLIES_BY_COMPONENT: bool = true;

    /// Lists the type that each scalar's total is kept in.
    fn computed_types(types: &mut Types);
}

#[diagnostic::do_not_recommend]
impl<T: Num> Arithmetic for T {
    fn computed_types(types: &mut Types) {
        types.push(if T::IS_HALF { Ty::F32 } else { T::TY });
    }
}

impl<T: Arithmetic, const N: usize> Arithmetic for [T; N] {
    const MULTIPLIES_BY_COMPONENT: bool = T::MULTIPLIES_BY_COMPONENT;

    fn computed_types(types: &mut Types) {
        (0..N).for_each(|_| T::computed_types(types));
    }
}

/// An integer or a float, for generic code. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number that a kernel has",
    note = "use an integer of up to 64 bits, `f32`, `f64` or `half::f16`; bound a type parameter by `Num`"
)]
pub trait Num:
    Element<Sym = Val<Self>> + Primitive + num_traits::NumAssign + Default + Debug + Display
{
    /// Converts as `as` does, which generic code cannot write.
    fn cast<U: Num>(self) -> U;
}

/// A primitive integer of up to 64 bits, for generic code. It is sealed.
pub trait Int: Num + Integer + num_traits::PrimInt {}

/// `f32`, `f64` or `half::f16`, for generic code. It is sealed.
pub trait Float: Num + HasSign + num_traits::Float {
    /// The error function, which std does not have yet.
    fn erf(self) -> Self {
        libm::erf(self.cast()).cast()
    }

    /// `1 - erf(self)`, without the loss of digits.
    fn erfc(self) -> Self {
        libm::erfc(self.cast()).cast()
    }
}

pub trait Primitive: Scalar + bytemuck::Pod {
    /// The unsigned integer of the same size.
    type Unsigned: Int;
    /// As `to_ne_bytes` gives.
    type Bytes: Element;

    fn from_wide_int(value: i128) -> Self;
    fn from_wide_float(value: f64) -> Self;
}

pub trait Integer {
    type Signed: Int;
}

#[diagnostic::on_unimplemented(
    message = "std's `{Self}` has no such method, so a kernel has none either",
    label = "only for signed types",
    note = "a kernel cannot call a trait's method on a number; write a function with `#[cl_fn]`"
)]
pub trait HasSign {}

#[diagnostic::on_unimplemented(
    message = "std's `{Self}` has no such method, so a kernel has none either",
    label = "only for unsigned integers",
    note = "a kernel cannot call a trait's method on a number; write a function with `#[cl_fn]`"
)]
pub trait HasNoSign {}

#[diagnostic::do_not_recommend]
impl<T: num_traits::Signed> HasSign for T {}

#[diagnostic::do_not_recommend]
impl<T: num_traits::Unsigned> HasNoSign for T {}

/// The types that `&`, `|`, `^` and `!` work on.
pub trait Bits: Scalar {}
impl Bits for bool {}

macro_rules! primitive {
    ($ty:ty, $unsigned:ty, |$value:ident| $from_wide:expr, |$this:ident| $cast:expr) => {
        impl Primitive for $ty {
            type Unsigned = $unsigned;
            type Bytes = [u8; size_of::<$ty>()];

            fn from_wide_int($value: i128) -> Self {
                $from_wide
            }

            fn from_wide_float($value: f64) -> Self {
                $from_wide
            }
        }

        impl Num for $ty {
            #[inline]
            fn cast<U: Num>(self) -> U {
                let $this = self;
                $cast
            }
        }
    };
}

macro_rules! integers {
    ($($ty:ty: $unsigned:ty, $signed:ty;)*) => {$(
        primitive!($ty, $unsigned, |value| value as $ty, |x| U::from_wide_int(x as i128));
        impl Integer for $ty {
            type Signed = $signed;
        }
        impl Int for $ty {}
        impl Bits for $ty {}
    )*};
}

integers! {
    u8: u8, i8; u16: u16, i16; u32: u32, i32; u64: u64, i64; usize: usize, isize;
    i8: u8, i8; i16: u16, i16; i32: u32, i32; i64: u64, i64; isize: usize, isize;
}
primitive!(f16, u16, |value| f16::from_f32(value as f32), |x| U::from_wide_float(x.into()));
primitive!(f32, u32, |value| value as f32, |x| U::from_wide_float(x.into()));
primitive!(f64, u64, |value| value as f64, |x| U::from_wide_float(x));
impl Float for f16 {}
impl Float for f32 {}
impl Float for f64 {}
