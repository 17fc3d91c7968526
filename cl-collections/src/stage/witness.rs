//! What makes rustc confirm that a name or a symbol means what the macros took it for.

use std::any::{Any, TypeId};

use super::Element;
use super::builder;
use super::value::Val;
use crate::element::{Scalar, for_each_tuple, from_bits, to_bits};

/// Compiles only if both paths name one function.
pub fn same_function<F>(_: F, called: F) -> F {
    called
}

/// `Some(..)`, `Ok(..)` or `Err(..)`, with the type that its path states.
pub fn variant<T, P>(value: Val<T>, _: impl FnOnce(P) -> T) -> Val<T> {
    value
}

pub fn are_one_function(a: &dyn Any, b: &dyn Any) -> bool {
    TypeId::eq(&a.type_id(), &b.type_id())
}

/// Any function that takes these arguments.
pub trait Takes<Arguments>: 'static {}

macro_rules! takes {
    ($($parameter:ident $_index:tt),*) => {
        impl<Function: Fn($($parameter),*) -> R + 'static, R, $($parameter),*> Takes<($($parameter,)*)> for Function {}
    };
}
takes!();
for_each_tuple!(takes);

/// The one parameter of a function that only kernels can call.
pub enum OnlyInKernels {}

/// An import finds a function's twin by its name, even where another function hides the first.
pub fn require_marked(name: &str, called: &dyn Any, marked: &dyn Any) {
    if !are_one_function(called, marked) {
        builder::refuse(&format!(
            "it calls a function that hides the marked `{name}`; put `#[cl_fn]` on that one too"
        ));
    }
}

/// What `default()` or its kin gives on the host.
pub fn named_value<T: Element>(call: impl Fn() -> T) -> Val<T> {
    let value = call();
    if to_bits(&value) != to_bits(&call()) {
        builder::refuse("a function in it gives another value at each call; capture its result");
    }
    Val::constant(&value)
}

/// `clone`, which `Copy` requires to be a plain copy.
pub fn cloned<T: Element>(value: Val<T>) -> Val<T> {
    let is_copied = |bits| {
        let sample: T = from_bits(&vec![bits; T::SCALARS]);
        to_bits(&sample) == to_bits(&Clone::clone(&sample))
    };
    if !(is_copied(0) && is_copied(1)) {
        builder::refuse(&format!(
            "`{}` is `Copy`, but its `clone` makes no copy; put `#[cl_fn]` on that `impl`, and call it",
            std::any::type_name::<T>()
        ));
    }
    value
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot apply an operator to a reference to `{Self}`",
    label = "a reference",
    note = "apply it to the value, with `*`"
)]
pub trait Referent {}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Referent for T {}

/// An operand behind a reference, whose operators are known to be those of the value.
pub fn referent<T: Referent>(value: Val<T>) -> Val<T> {
    value
}

/// A kernel erases references, so `*` does nothing. Lookup finds the first of these where it
/// might call `deref` instead.
pub mod star {
    use std::ops::Deref;

    use super::Element;

    #[diagnostic::on_unimplemented(
        message = "a kernel cannot follow the `Deref` of `{Self}`",
        label = "this may call `deref`",
        note = "name the field that it leads to; to copy from a reference, bind it with `&`"
    )]
    pub trait FollowedDeref {}

    pub trait WithDeref: Sized {
        fn __cl_star(self)
        where
            Self: FollowedDeref,
        {
        }
    }

    impl<T: Deref + Element> WithDeref for T {}

    pub trait WithoutDeref {
        fn __cl_star(&self) {}
    }

    impl<T: Element> WithoutDeref for T {}
}

/// Lookup finds the first of these for a type whose `Deref` is known to lead to its own numbers.
pub mod fields {
    use crate::stage::value::unreached;

    pub trait BehindDeref: Sized {
        type Fields;

        fn __cl_fields(self) -> Self::Fields {
            unreached()
        }
    }

    pub trait Own: Sized {
        fn __cl_fields(&self) -> Self {
            unreached()
        }
    }

    impl<T> Own for T {}
}

pub mod macros_of_std {
    pub use std::{assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne};
    pub use std::{matches, panic, todo, unimplemented, unreachable};
}

/// A marked trait has a macro of its own name. This one is found where it has none.
#[doc(hidden)]
#[macro_export]
macro_rules! __cl_unmarked_trait {
    ($head:tt $path:tt $marked:tt { $($unmarked:tt)* }) => { $($unmarked)* };
}
pub use __cl_unmarked_trait as unmarked_trait;
