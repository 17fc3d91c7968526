//! Stages typed closures as bodies. Past here nothing is generic, so nothing more is compiled in the
//! user's crate.

use super::builder::{self, Sequence, Staging, Term, Wanted};
use super::compare::Equal;
use super::flatten::Flatten;
use super::untyped::{are_equal, function, inputs};
use super::user::twice_if_bare;
use super::value::{Untyped, terms_of};
use super::{Element, Staged, Val};
use crate::element::{Describe, Plain, described};
use crate::error::Result;
use crate::graph::Body;
use crate::ir::{Layout, Ty};

/// Records what `body` does to one value of each type.
pub fn staged(types: &[Describe], body: &dyn Fn(&[Untyped]) -> Untyped) -> Result<Body> {
    let staging = Staging::begin();
    let input = |&describe: &Describe| Val::from_terms(inputs(&described(describe)));
    let values = smallvec::SmallVec::<[_; 2]>::from_iter(types.iter().map(input));
    staging.finish(&terms_of(body(&values)))
}

/// As `staged`, for code of the user's.
fn of_user(types: &[Describe], body: &dyn Fn(&[Untyped]) -> Untyped) -> Result<Body> {
    staged(types, &|values| twice_if_bare(&|| body(values)))
}

pub fn relaxed(body: Result<Body>, has_fast_math: bool) -> Result<Body> {
    let mut body = body?;
    if has_fast_math {
        body.function.relax();
    }
    Ok(body)
}

fn unpacked<T: Element>(value: Untyped) -> T::Sym {
    T::unpack(value.retype())
}

pub fn unary<T: Element, R: Staged>(f: impl Fn(T::Sym) -> R) -> Result<Body> {
    of_user(&[T::describe], &|values| f(unpacked::<T>(values[0])).pack().untyped())
}

pub fn binary<T: Element, R: Staged>(op: impl Fn(T::Sym, T::Sym) -> R) -> Result<Body> {
    of_user(&[T::describe, T::describe], &|values| {
        op(unpacked::<T>(values[0]), unpacked::<T>(values[1])).pack().untyped()
    })
}

pub fn ternary<A: Element, B: Element, C: Element, R: Staged>(
    f: impl Fn(A::Sym, B::Sym, C::Sym) -> R,
) -> Result<Body> {
    of_user(&[A::describe, B::describe, C::describe], &|values| {
        f(unpacked::<A>(values[0]), unpacked::<B>(values[1]), unpacked::<C>(values[2]))
            .pack()
            .untyped()
    })
}

/// A function of the library's on two elements.
pub fn of_pair<T: Element, R>(f: fn(Val<T>, Val<T>) -> Val<R>) -> Result<Body> {
    let types: [Describe; 2] = [T::describe, T::describe];
    staged(&types, &|values| f(values[0].retype(), values[1].retype()).untyped())
}

/// A closure of `flat_map`.
#[derive(Clone)]
pub struct Picker {
    /// From an element and a position among its items, to how many positions there are and an
    /// `Option` of that item.
    pub body: Body,
    /// Where each item depends on those before it, `body` only counts. From an element and where its
    /// items start and end, this stores them all.
    pub writer: Option<Body>,
}

impl Picker {
    pub fn of<T: Element, R: Staged<Elem: Flatten>>(
        f: impl Fn(T::Sym) -> R,
        has_fast_math: bool,
    ) -> Result<Picker> {
        let types = [T::describe, <R::Elem as Flatten>::Item::describe];
        Picker::staged(types, has_fast_math, &|element, position| {
            let whole = twice_if_bare(&|| f(unpacked::<T>(element)).pack().untyped());
            R::Elem::at(whole.retype(), position).untyped()
        })
    }

    fn staged(
        [element, item]: [Describe; 2],
        has_fast_math: bool,
        pick: &dyn Fn(Untyped, Val<usize>) -> Untyped,
    ) -> Result<Picker> {
        let is_in_order = std::cell::Cell::new(false);
        let with = |wanted: &dyn Fn(Term) -> Wanted, has_result: bool| {
            let body = staged(&[element, usize::describe], &|values| {
                let position = values[1].retype::<usize>();
                let wanted = wanted(position.term());
                builder::with(|builder| builder.wanted = Some(wanted));
                let result = pick(values[0], position);
                is_in_order.set(builder::with(|it| matches!(it.wanted, Some(Wanted::Count))));
                if has_result { result } else { ().pack() }
            });
            relaxed(body, has_fast_math)
        };
        let body = with(&Wanted::Item, true)?;
        let all = |start| {
            let end = Vec::from_iter(inputs(&Layout::of([Ty::USIZE])))[0];
            Wanted::All(Sequence::of_destination(&described(item)).part(start, end - start))
        };
        Ok(Picker { body, writer: is_in_order.get().then(|| with(&all, false)).transpose()? })
    }
}

/// For `for_each`: from an index and an element to nothing. `declare` gives the destinations.
pub fn writer<T: Element, D: Element, R: Staged>(
    declare: &dyn Fn(Val<usize>) -> Val<D>,
    f: impl Fn(T::Sym, D::Sym) -> R,
) -> Result<Body> {
    staged(&[usize::describe, T::describe], &|values| {
        let destinations = D::unpack(declare(values[0].retype()));
        twice_if_bare(&|| f(unpacked::<T>(values[1]), destinations).pack().untyped())
    })
}

/// A type's `==`.
#[derive(Clone)]
pub struct Equality {
    pub body: Body,
    pub scalars: usize,
    /// Whether two values are equal exactly if their bits are.
    pub is_bitwise: bool,
}

impl Equality {
    pub fn of<K: Equal>() -> Result<Equality> {
        Ok(Equality { body: of_pair(K::equal)?, scalars: K::SCALARS, is_bitwise: K::is_bitwise() })
    }

    /// Of integers.
    pub fn of_bits(layout: &Layout) -> Result<Equality> {
        let scalars = layout.scalars.len();
        let body = function(&[layout, layout], &|both| {
            vec![are_equal(&both[..scalars], &both[scalars..])]
        })?;
        Ok(Equality { body, scalars, is_bitwise: true })
    }
}
