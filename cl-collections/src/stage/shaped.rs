//! Arrays inside a closure: a captured one, one that `for_each` writes, and a stencil's window.

use std::marker::PhantomData;

use cl_collections_macros::builtin;

use super::builder::{Cell, Leaf, Sequence, Staging, Target, Term, push};
use super::element::opaque_element;
use super::sequence::{Indexed, Lookup, Parts};
use super::untyped::inputs;
use super::user::twice_if_bare;
use super::value::{Untyped, terms_of};
use super::{Element, Val};
use crate::element::{Plain, stored_as};
use crate::error::{FaultKind, Result};
use crate::graph::{Body, Handle};
use crate::ir::{ColumnType, Inst, Layout, Message, Ty};

/// The sequence `S` with a shape. Its scalars are the handle, the shape, and the lengths of the
/// axes of the array that it is a part of.
#[derive(Clone, Copy, Debug)]
pub struct Shaped<S, const D: usize>(PhantomData<S>);

stored_as!([S: Element, const D: usize] Shaped<S, D> as (Parts, [[usize; D]; 2]):
    |_| (Parts::default(), [[0; D]; 2]), |_| Shaped(PhantomData));
opaque_element!([S: Element, const D: usize] Shaped<S, D>);

fn of_parts(handle: Untyped, shape: &[Term], extents: &[Term]) -> Untyped {
    Val::concat(&[handle, Val::from_terms([shape, extents].concat())])
}

/// A whole array, whose shape is passed at each launch.
pub fn shaped(handle: Untyped, shape: &[usize]) -> Untyped {
    let shape = Vec::from_iter(shape.iter().copied().map(Term::count));
    of_parts(handle, &shape, &shape)
}

fn item(sequence: Sequence, shaped: &[Term], index: &[Term]) -> Untyped {
    let (shape, extents) = shaped[Parts::SCALARS..].split_at(index.len());
    let known = index.iter().zip(shape).try_fold(0, |offset, (at, len)| {
        let (at, len) = (at.as_constant()?, len.as_constant()?);
        (at < len).then(|| offset * len + at)
    });
    let scalars = sequence.first.len();
    if let Some(offset) = known.filter(|_| !sequence.items.is_empty()) {
        let terms = &sequence.items[offset as usize * scalars..][..scalars];
        return Val::from_leaves(&Vec::from_iter(terms.iter().copied().map(Leaf::Term)));
    }
    let checks = index.iter().zip(shape).map(|(at, &len)| at.lt(len));
    checks.reduce(|all, next| all & next).into_iter().for_each(|all| {
        (!all).fault_with(FaultKind::IndexOutOfRange, Message::INDEX, &[index, shape].concat())
    });
    let offset =
        index.iter().zip(extents).skip(1).fold(index[0], |offset, (&at, &len)| offset * len + at);
    sequence.at(offset)
}

#[diagnostic::do_not_recommend]
impl<S: Indexed, const D: usize> Lookup<[usize; D]> for Shaped<S, D> {
    type Found = S::Item;

    fn find(whole: Val<Self>, index: Val<[usize; D]>) -> Val<S::Item> {
        item(S::sequence(whole.part(0)), &whole.terms(), &index.terms()).retype()
    }
}

#[builtin(ShapedTwins)]
impl<S: Element, const D: usize> Val<Shaped<S, D>> {
    #[receiver(Ref)]
    fn shape(self) -> Val<[usize; D]> {
        self.part(Parts::SCALARS)
    }
}

/// Where a stencil's closure finds its window.
pub enum Window<'a> {
    /// In its inputs, an element at a time.
    Inputs { shape: &'a [usize], element: &'a Layout },
    /// In an array, from the index that is its one input.
    Stored { shape: &'a [usize], array: &'a Handle, extents: &'a [usize] },
}

/// The inputs, with a copy in variables. That is dropped unless an index is computed.
fn of_inputs(element: &Layout, len: usize) -> Sequence {
    let items = Vec::from_iter((0..len).flat_map(|_| inputs(element)));
    let declare = |column: &ColumnType| {
        push(column.ty, Inst::Variable { len: (column.width * len) as u32 }).value
    };
    let variables = Vec::from_iter(element.columns.iter().map(declare));
    let cell = |&scalar: &(usize, usize)| {
        (
            Cell::new(Target::Variable(variables[scalar.0]), element, scalar),
            element.columns[scalar.0].width,
        )
    };
    let first = Vec::from_iter(element.scalars.iter().map(cell));
    for (at, &term) in items.iter().enumerate() {
        let (cell, stride) = first[at % first.len()];
        Cell { offset: cell.offset + at / first.len() * stride, ..cell }.store(term);
    }
    Sequence { len: Term::index(len), handle: None, start: None, first, items }
}

/// Records what `body` does with a window.
pub fn of_window(window: Window, body: &dyn Fn(Untyped) -> Untyped) -> Result<Body> {
    let staging = Staging::begin();
    let constants = |shape: &[usize]| Vec::from_iter(shape.iter().copied().map(Term::index));
    let window = match window {
        Window::Inputs { shape, element } => of_parts(
            of_inputs(element, shape.iter().product()).register(),
            &constants(shape),
            &constants(shape),
        ),
        Window::Stored { shape, array, extents } => {
            let (corner, whole) = (
                Vec::from_iter(inputs(&Layout::of([Ty::USIZE]))),
                Sequence::of_table(array, &array.layout, false),
            );
            of_parts(
                whole.part(corner[0], whole.len).register(),
                &constants(shape),
                &Vec::from_iter(extents.iter().copied().map(Term::count)),
            )
        }
    };
    staging.finish(&terms_of(twice_if_bare(&|| body(window))))
}
