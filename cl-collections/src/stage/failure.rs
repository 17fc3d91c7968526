//! `panic!` and its kin, with their messages.

use std::sync::Arc;

use super::builder::Term;
use super::control::{At, located};
use super::element::opaque_element;
use super::term::fault;
use super::value::{Untyped, terms_of};
use super::{Element, Val};
use crate::element::{Plain, from_bits, stored_as};
pub use crate::error::FaultKind;
use crate::ir::{Fragment, Message};

/// A message shows `?` for a value that would take it past this many scalars.
const MAX_NOTES: usize = 32;

/// A fault whose message is being put together.
#[derive(Default)]
pub struct Failure {
    fragments: Vec<Fragment>,
    addresses: Vec<usize>,
    notes: Vec<Term>,
}

pub fn failure() -> Failure {
    Failure::default()
}

impl Failure {
    pub fn text(mut self, text: &'static str) -> Failure {
        self.addresses.extend([text.as_ptr().addr(), text.len()]);
        self.fragments.push(Fragment::Text(text));
        self
    }

    pub fn value<T: Element>(self, value: Val<T>, show: fn(T) -> String) -> Failure {
        let read: fn(&[u64]) -> T = from_bits;
        let fragment = Fragment::Value(T::SCALARS, Arc::new(move |bits| show(read(bits))));
        self.noting(value.untyped(), fragment, [show as usize, read as usize])
    }

    fn noting(mut self, value: Untyped, fragment: Fragment, addresses: [usize; 2]) -> Failure {
        let terms = terms_of(value);
        if self.notes.len() + terms.len() > MAX_NOTES {
            return self.text("?");
        }
        self.notes.extend(terms);
        self.addresses.extend(addresses);
        self.fragments.push(fragment);
        self
    }

    pub fn raise(self, at: At, kind: FaultKind) {
        let Failure { fragments, addresses, notes } = self;
        let message =
            if fragments.is_empty() { Message::NONE } else { Message::of(addresses, fragments) };
        located(at, || fault(kind, message, &notes));
    }
}

/// Has a type print as `?`.
macro_rules! unprintable {
    ($generics:tt $ty:ty: $($format:ident)*) => {
        $($crate::stage::failure::unprintable!($generics $ty, $format);)*
    };
    ([$($generics:tt)*] $ty:ty, $format:ident) => {
        impl<$($generics)*> std::fmt::$format for $ty {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("?")
            }
        }
    };
}
pub(super) use unprintable;

/// A captured value that only a message names, and that is no element.
#[derive(Clone, Copy)]
pub struct Unknown;

stored_as!([] Unknown as (): |_| (), |()| Unknown);
opaque_element!([] Unknown);
unprintable!([] Unknown: Debug Display LowerHex UpperHex Octal Binary LowerExp UpperExp Pointer);

/// Method lookup on a reference to this finds the first of `mentions` that applies.
pub struct Mentioned<'a, T: ?Sized>(pub &'a T);

pub mod mentions {
    use super::{Element, Mentioned, Unknown, Val};

    pub trait OfElement<T> {
        fn __cl_mentioned(&self) -> Val<T>;
    }

    impl<T: Element> OfElement<T> for Mentioned<'_, T> {
        fn __cl_mentioned(&self) -> Val<T> {
            Val::argument(self.0)
        }
    }

    pub trait OfOther {
        fn __cl_mentioned(&self) -> Val<Unknown> {
            Val::concat(&[])
        }
    }

    impl<T: ?Sized> OfOther for &Mentioned<'_, T> {}
}
