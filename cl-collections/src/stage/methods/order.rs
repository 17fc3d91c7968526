//! The methods of `Ord`, and of `Ordering`.

use std::borrow::Borrow;
use std::cmp::Ordering;

use cl_collections_macros::builtin;

use super::option::option;
use crate::stage::compare::{Ordered, le, lt};
use crate::stage::control::{branch, select};
use crate::stage::value::read;
use crate::stage::{Staged, Val, builder};

fn refuse_if(is_hidden: bool, method: &str) {
    if is_hidden {
        builder::refuse(&format!(
            "it calls a type's own `{method}`; put `#[cl_fn]` on that `impl`"
        ));
    }
}

#[builtin(OrderedTwins)]
impl<T: Ordered> Val<T> {
    pub fn min(self, other: impl Staged<Elem = T>) -> Self {
        refuse_if(T::hides("min"), "min");
        T::least(self, other.pack())
    }

    pub fn max(self, other: impl Staged<Elem = T>) -> Self {
        refuse_if(T::hides("max"), "max");
        T::greatest(self, other.pack())
    }

    #[receiver(Ref)]
    #[allow(clippy::should_implement_trait, reason = "it gives a `Val`")]
    pub fn cmp(self, other: impl Borrow<Val<T>>) -> Val<Ordering>
    where
        T: Ord,
    {
        refuse_if(T::hides("cmp"), "cmp");
        T::compare(self, *other.borrow())
    }

    #[receiver(Ref)]
    fn partial_cmp(self, other: Val<T>) -> Val<Option<Ordering>> {
        refuse_if(T::hides("partial_cmp"), "partial_cmp");
        option((le(self, other) | lt(other, self)).term(), T::compare(self, other))
    }
}

#[builtin(OrderingTwins)]
impl Val<Ordering> {
    pub fn reverse(self) -> Val<Ordering> {
        Val::from_term(-self.retype::<i8>().term())
    }

    pub fn then(self, other: Val<Ordering>) -> Val<Ordering> {
        select(self.is_eq(), other, self)
    }

    fn then_with<F: Fn() -> Val<Ordering>>(self, other: F) -> Val<Ordering> {
        let own = read(self);
        branch(own.is_eq(), other, || own)
    }

    pub fn is_eq(self) -> Val<bool> {
        Val::from_term(self.retype::<i8>().term().is(0))
    }

    pub fn is_ne(self) -> Val<bool> {
        !self.is_eq()
    }

    pub fn is_lt(self) -> Val<bool> {
        Val::from_term(self.retype::<i8>().term().is(-1))
    }

    pub fn is_gt(self) -> Val<bool> {
        Val::from_term(self.retype::<i8>().term().is(1))
    }

    pub fn is_le(self) -> Val<bool> {
        !self.is_gt()
    }

    pub fn is_ge(self) -> Val<bool> {
        !self.is_lt()
    }
}
