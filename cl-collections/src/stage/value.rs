//! Symbolic values, and how they are put together and taken apart.

use std::fmt;
use std::marker::PhantomData;

use smallvec::SmallVec;

use super::builder::{self, Builder, Leaf, Term};
use super::{Element, Staged};
use crate::element::{Describe, Plain, Scalar, described, from_bits};
use crate::ir::{Op, Ty, Value};

/// Most values are a scalar or two, and staging them should not allocate.
pub(super) type Few<T> = SmallVec<[T; 2]>;

type Sink<'a> = &'a mut dyn FnMut(Ty, u64);

const LEAKED: &str = "it uses a symbolic value from another closure; a `Val` is only good inside \
                      the closure that received it, so capture plain numbers instead";

/// A symbolic value: what a closure without `cl!` receives in place of a `T`.
///
/// The closure is not called for each element: the operators and methods that it applies are
/// recorded as a kernel. A `Val` has no value on the host, and means nothing outside its closure.
pub struct Val<T> {
    first_leaf: u32,
    leaves: u32,
    epoch: u32,
    element: PhantomData<fn() -> T>,
}

/// A value whose type the expansion states elsewhere.
pub type Untyped = Val<()>;

impl<T> Clone for Val<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Val<T> {}

impl<T> fmt::Debug for Val<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Val<{}>", std::any::type_name::<T>())
    }
}

/// The work is done here, once, where the typed methods would be compiled for each type.
impl Untyped {
    fn of_leaves(leaves: &[Leaf]) -> Untyped {
        builder::with(|builder| {
            let (first_leaf, epoch) = (builder.leaves.len() as u32, builder.epoch);
            builder.leaves.extend_from_slice(leaves);
            Val { first_leaf, leaves: leaves.len() as u32, epoch, element: PhantomData }
        })
    }

    fn of_terms(terms: &mut dyn Iterator<Item = Term>) -> Untyped {
        Val::of_leaves(&terms.map(Leaf::Term).collect::<Few<_>>())
    }

    fn of_parts(parts: &[Untyped]) -> Untyped {
        Val::of_leaves(&Few::from_iter(parts.iter().filter_map(|it| it.own_leaves()).flatten()))
    }

    fn of_scalars(write: &dyn Fn(Sink), term: fn(Ty, u64) -> Term) -> Untyped {
        let mut leaves = Few::new();
        write(&mut |ty, bits| leaves.push(Leaf::Term(term(ty, bits))));
        Val::of_leaves(&leaves)
    }

    fn zeros(ty: Describe) -> Untyped {
        Val::of_terms(&mut described(ty).scalar_types().map(|ty| Term::constant(ty, 0)))
    }

    fn leaves_in(self, builder: &Builder) -> Option<&[Leaf]> {
        let range = self.first_leaf as usize..(self.first_leaf + self.leaves) as usize;
        builder.leaves.get(range).filter(|_| self.epoch == builder.epoch)
    }

    /// The instructions that give its scalars, but for those that are still in memory.
    pub(super) fn values_in(self, builder: &Builder) -> impl Iterator<Item = Value> {
        self.leaves_in(builder).into_iter().flatten().filter_map(|leaf| match leaf {
            Leaf::Term(term) | Leaf::Mirrored(term, _) => Some(term.value),
            Leaf::Cell(_) => None,
        })
    }

    /// It gives nothing, and the closure is refused, if the value is another's.
    fn with_leaves<R>(self, look: impl FnOnce(&[Leaf]) -> Option<R>) -> Option<R> {
        builder::with(|builder| match self.leaves_in(builder) {
            Some(leaves) => look(leaves),
            None => (builder.refuse(LEAKED), None).1,
        })
    }

    pub(super) fn own_leaves(self) -> Option<Few<Leaf>> {
        self.with_leaves(|leaves| Some(Few::from_slice(leaves)))
    }

    /// Zeros stand in for those of a refused value.
    fn leaves_as(self, scalars: usize, ty: Describe) -> Few<Leaf> {
        let zero = |ty| Leaf::Term(Term::constant(ty, 0));
        (self.own_leaves().filter(|leaves| leaves.len() == scalars))
            .unwrap_or_else(|| described(ty).scalar_types().map(zero).collect())
    }

    fn first_term(self, ty: Ty) -> Term {
        let leaf = self.with_leaves(|leaves| leaves.first().copied());
        leaf.map_or_else(|| Term::constant(ty, 0), Leaf::term)
    }
}

fn terms_in(leaves: Few<Leaf>) -> Few<Term> {
    leaves.into_iter().map(Leaf::term).collect()
}

impl<T> Val<T> {
    pub(super) fn from_leaves(leaves: &[Leaf]) -> Self {
        Val::of_leaves(leaves).retype()
    }

    pub(super) fn from_terms(terms: impl IntoIterator<Item = Term>) -> Self {
        Val::of_terms(&mut terms.into_iter()).retype()
    }

    pub(crate) fn from_term(term: Term) -> Self {
        Val::from_leaves(&[Leaf::Term(term)])
    }

    #[doc(hidden)]
    pub fn concat(parts: &[Untyped]) -> Self {
        Val::of_parts(parts).retype()
    }

    #[doc(hidden)]
    pub fn untyped(self) -> Untyped {
        self.retype()
    }

    pub(crate) fn retype<U>(self) -> Val<U> {
        let Val { first_leaf, leaves, epoch, .. } = self;
        Val { first_leaf, leaves, epoch, element: PhantomData }
    }

    /// So many scalars, after `offset` of them.
    pub(super) fn scalars(self, offset: usize, count: usize) -> Untyped {
        Val { first_leaf: self.first_leaf + offset as u32, leaves: count as u32, ..self.retype() }
    }

    /// The part that starts after `offset` scalars.
    pub(super) fn part<U: Plain>(self, offset: usize) -> Val<U> {
        let first_leaf = self.first_leaf + offset as u32;
        Val { first_leaf, leaves: U::SCALARS as u32, ..self.retype() }
    }
}

impl<T: Plain> Val<T> {
    /// The value, written into the kernel's source.
    pub(crate) fn constant(value: &T) -> Self {
        Val::from_scalars(value, Term::constant)
    }

    /// The value, passed to the kernel at each launch.
    pub(crate) fn argument(value: &T) -> Self {
        Val::from_scalars(value, Term::argument)
    }

    fn from_scalars(value: &T, term: fn(Ty, u64) -> Term) -> Self {
        Val::of_scalars(&|mut sink| value.write(&mut sink), term).retype()
    }

    pub(super) fn leaves(self) -> Few<Leaf> {
        self.untyped().leaves_as(T::SCALARS, T::describe)
    }

    pub(super) fn terms(self) -> Few<Term> {
        terms_in(self.leaves())
    }

    #[doc(hidden)]
    pub fn named_part<U: Plain>(self, name: &str) -> Val<U> {
        self.part(T::field_offset(name).unwrap_or(0))
    }
}

impl<T: Scalar> Val<T> {
    /// The scalar as it is stored.
    pub(super) fn term(self) -> Term {
        self.untyped().first_term(T::TY)
    }

    /// The scalar as it is computed on.
    pub(super) fn number(self) -> Term {
        match T::IS_HALF {
            true => self.term().convert(Op::FromHalf, f32::TY),
            false => self.term(),
        }
    }

    /// As `cast`, for code that is generic over `bool` too.
    pub(crate) fn convert<U: Scalar>(self) -> Val<U> {
        Val::from_number(self.number())
    }

    /// Converts a number as `as` does.
    pub(super) fn from_number(number: Term) -> Self {
        Val::from_term(match T::IS_HALF {
            true => number.cast(f32::TY).convert(Op::ToHalf, T::TY),
            false => number.cast(T::TY),
        })
    }
}

/// The scalars of a value of any type.
pub(super) fn terms_of(value: Untyped) -> Few<Term> {
    terms_in(value.own_leaves().unwrap_or_default())
}

pub fn pack<S: Staged>(staged: S) -> Val<S::Elem> {
    staged.pack()
}

pub fn literal<T: Element>(value: T) -> Val<T> {
    Val::constant(&value)
}

/// Stands for the value of code that diverges.
pub fn never<T: Element>() -> Val<T> {
    Val::zeros(T::describe).retype()
}

/// Some value of the type that `Val` stands for, so that rustc can check plain Rust against it.
pub fn plain<T: Element>(_: Val<T>) -> T {
    from_bits(&[])
}

/// As `plain`, with real slices, for patterns.
pub fn in_rust<T: Element>(_: Val<T>) -> T::InRust {
    unreached()
}

pub fn unreached_as<T>() -> T {
    unreached()
}

pub fn unreached() -> ! {
    unreachable!("a witness never runs")
}

/// Checks a derived element's field.
pub fn require_element<T: Element>() {}

/// Checks a derived element.
pub fn require_copy<T: Copy>() {}

/// Takes code that is only there to be type-checked.
pub fn witness(_: impl FnOnce()) {}

/// The value as it is now, whatever is assigned later.
pub fn read<T>(value: Val<T>) -> Val<T> {
    snapshot(value.untyped()).retype()
}

fn snapshot(value: Untyped) -> Untyped {
    let has_cell = |leaves: &[Leaf]| leaves.iter().any(|leaf| matches!(leaf, Leaf::Cell(_)));
    let Some(leaves) = value.with_leaves(|it| has_cell(it).then(|| Few::from_slice(it))) else {
        return value;
    };
    let load = |leaf| if let Leaf::Cell(cell) = leaf { Leaf::Term(cell.load()) } else { leaf };
    Val::from_leaves(&leaves.into_iter().map(load).collect::<Few<_>>())
}

pub fn field<T: Element, F: Element>(whole: Val<T>, name: &str, _: impl FnOnce(T) -> F) -> Val<F> {
    whole.named_part(name)
}

/// The fields or items that follow a `..` in a pattern, as a tuple.
pub fn trailing<T: Element, R: Element>(whole: Val<T>, _: impl FnOnce(T) -> R) -> Val<R> {
    whole.part(T::SCALARS.saturating_sub(R::SCALARS))
}

pub fn item<T: Element, const N: usize>(array: Val<[T; N]>, index: usize) -> Val<T> {
    array.part(index * T::SCALARS)
}

pub fn array<T: Element, const N: usize>(items: [Val<T>; N]) -> Val<[T; N]> {
    Val::concat(&items.map(Val::untyped))
}

pub fn repeat<T: Element, const N: usize>(item: Val<T>, _: [(); N]) -> Val<[T; N]> {
    array([item; N])
}
