//! Structs, and enums with fields: building them, matching them, and comparing them field by field.
//!
//! An enum is its variant's number, and then the fields of all variants. `Plain::field_offset` knows
//! field `x` of variant 2 as `2.x`, and the end of that variant as `2.`.

use std::cmp::Reverse;

use super::builder::{self, Leaf, Term};
use super::value::{Few, Untyped, Val, never, terms_of};
use super::variants::Relation;
use super::{Element, Slice, Text};
use crate::element::{from_bits, to_bits};

type Offsets = fn(&str) -> Option<usize>;

#[diagnostic::on_unimplemented(
    message = "a kernel cannot build or match `{Self}` by its fields",
    note = "put `#[derive(Element)]` on your own type; write `Some`, `Ok` and `Err` by these names, and a variant with no fields without braces"
)]
pub trait Struct: Sized {
    type Elem: Element;
    /// It is 0 for a struct.
    const VARIANTS: u64 = 0;

    fn variant_of(_make: impl FnOnce() -> Self) -> Option<u64> {
        None
    }
}

impl<T: Element> Struct for Reverse<T> {
    type Elem = Self;
}

pub fn variant_number<T: Element>(value: T) -> Option<u64> {
    to_bits(&value).first().copied()
}

pub(super) fn is_unit_variant<T: Element>(value: T) -> bool {
    let Some(number) = variant_number(value) else { return true };
    let end = |number: u64| T::field_offset(&format!("{number}."));
    let start = number.checked_sub(1).map_or(Some(1), end);
    T::SCALARS > 1 && end(number).is_some_and(|end| Some(end) == start)
}

/// A field of type `F` holds a `T` in a kernel. It is no trait of either, so rustc infers each from the other.
#[diagnostic::on_unimplemented(message = "mismatched types", label = "expected `{F}`, found `{T}`")]
pub trait Field<T, F> {
    fn any() -> F;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Field<T, T> for () {
    fn any() -> T {
        from_bits(&[])
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T> Field<Slice<T>, &'a [T]> for () {
    fn any() -> &'a [T] {
        &[]
    }
}

#[diagnostic::do_not_recommend]
impl<'a> Field<Text, &'a str> for () {
    fn any() -> &'a str {
        ""
    }
}

pub fn as_field<T, F>(_: Val<T>) -> F
where
    (): Field<T, F>,
{
    <()>::any()
}

fn offset(offsets: Offsets, variant: Option<u64>, name: &str) -> usize {
    variant.map_or_else(|| offsets(name), |it| offsets(&format!("{it}.{name}"))).unwrap_or(0)
}

/// A value of the named fields, with the others taken from `base`.
pub fn build<S: Struct>(
    fields: &[(&str, Untyped)],
    base: Option<Val<S::Elem>>,
    make: impl FnOnce() -> S,
) -> Val<S::Elem> {
    let offsets = <S::Elem as crate::element::Plain>::field_offset;
    with_fields(base.unwrap_or_else(never).leaves(), fields, offsets, S::variant_of(make)).retype()
}

fn with_fields(
    mut leaves: Few<Leaf>,
    fields: &[(&str, Untyped)],
    offsets: Offsets,
    variant: Option<u64>,
) -> Untyped {
    if let (Some(number), Some(tag)) = (variant, leaves.first_mut()) {
        *tag = Leaf::Term(tag.term().like(number as i64));
    }
    for (name, field) in fields {
        let rest = leaves.iter_mut().skip(offset(offsets, variant, name));
        rest.zip(field.own_leaves().unwrap_or_default()).for_each(|(leaf, new)| *leaf = new);
    }
    Val::from_leaves(&leaves)
}

/// A value, as a pattern with fields sees it.
#[derive(Clone, Copy)]
pub struct Case<T>(Val<T>, Option<u64>);

pub fn case<T: Struct + Element>(value: Val<T>, is_it: fn(T) -> bool) -> Case<T> {
    Case(value, (0..T::VARIANTS).find(|&number| is_it(from_bits(&[number]))))
}

impl<T: Element> Case<T> {
    pub fn holds(self) -> Val<bool> {
        let is_variant = |number| terms_of(self.0.scalars(0, 1))[0].is(number as i64);
        Val::from_term(self.1.map_or_else(|| Term::flag(true), is_variant))
    }

    pub fn field<F: Element>(self, name: &str, _: fn(T) -> F) -> Val<F> {
        self.0.part(offset(T::field_offset, self.1, name))
    }

    /// The fields that follow a `..`, as a tuple.
    pub fn trailing<R: Element>(self, _: fn(T) -> R) -> Val<R> {
        let end = self.1.map_or(T::SCALARS, |_| offset(T::field_offset, self.1, ""));
        self.0.part(end.saturating_sub(R::SCALARS))
    }
}

/// A type with `#[element(eq)]` or `#[element(ord)]`.
pub trait Fieldwise: Struct + Element {
    /// Nested tuples with the same scalars.
    type Fields: Element;

    /// Whether its `==` and `<` in plain Rust, if it has them, are those of its fields.
    fn is_like_its_own() -> bool;
}

/// It compares as the type does, since the fields of absent variants are all alike.
pub fn fields_of<T: Fieldwise>(value: Val<T>) -> Val<T::Fields> {
    if !T::is_like_its_own() {
        builder::refuse(&format!(
            "`{}` does not compare field by field, as its `#[element(..)]` says; compare the fields \
             in the closure",
            std::any::type_name::<T>()
        ));
    }
    match T::VARIANTS {
        0 => value.retype(),
        variants => {
            let absent = Val::constant(&from_bits::<T>(&[])).terms();
            without_absent(value.terms(), &absent, variants, T::field_offset).retype()
        }
    }
}

fn without_absent(
    mut terms: Few<Term>,
    absent: &[Term],
    variants: u64,
    offsets: Offsets,
) -> Untyped {
    let mut start = 1;
    for variant in 0..variants {
        let (end, is_present) = (offset(offsets, Some(variant), ""), terms[0].is(variant as i64));
        (start..end).for_each(|at| terms[at] = is_present.select(terms[at], absent[at]));
        start = end;
    }
    Val::from_terms(terms)
}

/// Whether a type's own comparison is that of its fields, on values that differ in one or two scalars.
pub fn agree<T: Fieldwise>(
    own: Option<Relation<T>>,
    of_fields: Option<Relation<T::Fields>>,
) -> bool {
    const MAX_SAMPLES: usize = 24;
    let (Some(own), Some(of_fields)) = (own, of_fields) else { return true };
    let sample = |at: usize| {
        let value: T = from_bits(&[&vec![0; at][..], &[1]].concat());
        (value, from_bits(&to_bits(&value)))
    };
    let samples = Vec::from_iter((0..=T::SCALARS).take(MAX_SAMPLES).map(sample));
    samples.iter().all(|a| samples.iter().all(|b| own(&a.0, &b.0) == of_fields(&a.1, &b.1)))
}
