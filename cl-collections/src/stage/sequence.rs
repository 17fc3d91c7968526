//! Indexing: arrays, slices and captured collections.

use std::marker::PhantomData;

use rustc_hash::FxHashMap;

use super::builder::{self, Cell, Claim, Leaf, Sequence, Target, Term};
use super::control::{At, located};
use super::element::{Element, opaque_element};
use super::place::{declare, place_of, spill};
use super::value::{Val, item};
use crate::element::{Plain, from_bits, layout_of, stored_as};
use crate::error::{FaultKind, Result};
use crate::graph::Handle;
use crate::ir::{BufferSlot, BufferType, Layout, Param, Ty};
use crate::storage::Stored;

/// A known array with more scalars than this is uploaded once, not copied by each work-item.
const MAX_SCALARS_IN_SOURCE: usize = 16;

/// Declares a handle: its one scalar is a constant that names a sequence.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<T>(PhantomData<T>);

        stored_as!([T: Element] $name<T> as u32: |_| u32::MAX, |_| $name(PhantomData));
        opaque_element!([T: Element] $name<T>);

        impl<T: Element> Indexed for $name<T> {
            type Item = T;
            type Owner = Vec<T>;

            fn sequence(handle: Val<Self>) -> Sequence {
                Sequence::registered::<T>(handle.retype())
            }
        }
    };
}

handle! {
    /// What a slice, a `Vec` or a `CLVec` is inside a closure.
    Slice
}
handle! {
    /// What a collection that `for_each` writes is inside its closure.
    Output
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be indexed or iterated in a kernel",
    note = "use an array, or capture a slice, a `Vec` or a `CLVec`"
)]
pub trait Indexed: Element {
    type Item: Element;
    /// What it may be in plain Rust.
    type Owner: 'static;

    fn sequence(value: Val<Self>) -> Sequence;

    /// The item at an index that is a constant, if that takes no check.
    fn known_item(_value: Val<Self>, _index: u64) -> Option<Val<Self::Item>> {
        None
    }

    fn length(value: Val<Self>) -> Term {
        Self::sequence(value).len
    }
}

impl<T: Element, const N: usize> Indexed for [T; N] {
    type Item = T;
    type Owner = Self;

    fn sequence(array: Val<Self>) -> Sequence {
        let leaves = array.leaves();
        let cell = |leaf: &Leaf| match *leaf {
            Leaf::Cell(cell) | Leaf::Mirrored(_, cell) => Some(cell),
            Leaf::Term(_) => None,
        };
        let layout = layout_of::<T>();
        let strides = layout.scalars.iter().map(|&(column, _)| layout.columns[column].width);
        // An array literal can gather cells from anywhere; those of one array are evenly spaced.
        let is_one_array = |cells: &Vec<Cell>| {
            let mut pairs = cells.iter().zip(cells.iter().skip(T::SCALARS));
            (strides.clone().cycle().zip(&mut pairs))
                .all(|(stride, (cell, next))| cell.precedes(*next, stride))
        };
        let in_memory = leaves.iter().map(cell).collect::<Option<_>>().filter(is_one_array);
        let cells = match in_memory {
            _ if N == 0 => return Sequence::empty::<T>(),
            Some(cells) => cells,
            None => {
                let terms = array.terms();
                let known: Option<Vec<_>> = terms.iter().map(|term| term.as_known()).collect();
                if let Some(bits) = known.filter(|bits| bits.len() > MAX_SCALARS_IN_SOURCE) {
                    let items: Vec<T> = bits.chunks(T::SCALARS).map(from_bits).collect();
                    return Sequence { len: Term::index(N), ..Sequence::copied(&items) };
                }
                spill(Self::describe, &terms)
            }
        };
        Sequence {
            len: Term::index(N),
            first: cells.into_iter().zip(strides).collect(),
            items: Vec::new(),
        }
    }

    fn known_item(array: Val<Self>, index: u64) -> Option<Val<T>> {
        (index < N as u64).then(|| item(array, index as usize))
    }

    fn length(_: Val<Self>) -> Term {
        Term::index(N)
    }
}

impl Cell {
    fn precedes(self, next: Cell, stride: usize) -> bool {
        let dynamic = |cell: Cell| cell.dynamic.map(|term| term.value);
        (self.target, self.offset + stride, dynamic(self))
            == (next.target, next.offset, dynamic(next))
    }
}

impl Sequence {
    fn empty<T: Element>() -> Sequence {
        let first = declare(T::describe).into_iter().map(|cell| (cell, 0)).collect();
        Sequence { len: Term::index(0), first, items: Vec::new() }
    }

    pub(super) fn copied<T: Element>(items: &[T]) -> Sequence {
        Sequence::of_copy(T::store_slice(items), &layout_of::<T>())
    }

    fn of_copy(copy: Result<Stored>, layout: &Layout) -> Sequence {
        let snapshot = Layout { columns: layout.columns.clone(), ..Layout::default() };
        let table = match copy {
            Ok(stored) => Handle::stored(snapshot, None, stored),
            Err(error) => Handle::failed(snapshot, error),
        };
        Sequence::of_table(&table, layout, false)
    }

    pub(super) fn of_destination(layout: &Layout) -> Sequence {
        let placeholder = Handle::stored(layout.clone(), None, Stored::placeholder(0));
        Sequence::of_table(&placeholder, layout, true)
    }

    pub(super) fn of_table(table: &Handle, layout: &Layout, writable: bool) -> Sequence {
        let (table, first_buffer) = builder::with(|builder| {
            let closure = &mut builder.closure;
            let (index, first_buffer) = (closure.tables.len(), closure.buffers.len());
            closure.tables.push(table.edge());
            closure.buffers.extend(layout.columns.iter().enumerate().map(|(column, &ty)| {
                BufferSlot { table: index, column, ty: BufferType { column: ty, writable } }
            }));
            (index, first_buffer)
        });
        let cell = |&(column, place): &(usize, usize)| {
            let target = Target::Buffer((first_buffer + column) as u32);
            (Cell::new(target, layout, (column, place)), layout.columns[column].width)
        };
        Sequence {
            len: Term::param(Ty::USIZE, Param::LengthOf { table }),
            first: layout.scalars.iter().map(cell).collect(),
            items: Vec::new(),
        }
    }

    pub(super) fn register<H>(self) -> Val<H> {
        let id = builder::with(|builder| {
            builder.sequences.push(self);
            builder.sequences.len() - 1
        });
        Val::from_term(Term::constant(Ty::U32, id as u64))
    }

    fn registered<T: Element>(handle: Val<u32>) -> Sequence {
        let id = handle.term().as_constant().unwrap_or(u64::MAX);
        builder::with(|builder| builder.sequences.get(id as usize).cloned()).unwrap_or_else(|| {
            builder::refuse(
                "it chooses between collections, or keeps one in a `let mut`; index each of them \
                 and choose between the elements",
            );
            Sequence::empty::<T>()
        })
    }

    /// The place at an index that is known to be in range.
    pub(super) fn at<T>(&self, index: Term) -> Val<T> {
        place_of(self.cells_at(index)).retype()
    }

    pub(super) fn cells_at(&self, index: Term) -> Vec<Cell> {
        // The cells of an inner array must share one offset, or indexing it would make a copy.
        let mut offsets = FxHashMap::default();
        let cell = |&(cell, stride): &(Cell, usize)| {
            let outer = cell.dynamic.map(|outer| outer.value);
            let offset = *offsets.entry((outer, stride)).or_insert_with(|| {
                let step = if stride == 1 { index } else { index * Term::index(stride) };
                cell.dynamic.map_or(step, |outer| outer + step)
            });
            // Only the index into the collection itself says which element is claimed.
            let claim = cell.claim.map(|claim| match cell.dynamic {
                None => Claim { index, ..claim },
                Some(_) => claim,
            });
            Cell { dynamic: Some(offset), claim, ..cell }
        };
        self.first.iter().map(cell).collect()
    }
}

pub(super) fn checked_item<S: Indexed>(whole: Val<S>, index: Val<usize>) -> Val<S::Item> {
    let index = index.term();
    if let Some(item) = index.as_constant().and_then(|index| S::known_item(whole, index)) {
        return item;
    }
    let sequence = S::sequence(whole);
    (!index.lt(sequence.len)).fault_if(FaultKind::IndexOutOfRange);
    sequence.at(index)
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be indexed in a kernel",
    note = "use an array, or capture a slice, a `Vec`, a `CLVec` or a `CLArray`"
)]
pub trait Lookup: Element {
    type Index: Element;
    type Found: Element;

    fn find(whole: Val<Self>, index: Val<Self::Index>) -> Val<Self::Found>;
}

#[diagnostic::do_not_recommend]
impl<S: Indexed> Lookup for S {
    type Index = usize;
    type Found = S::Item;

    fn find(whole: Val<S>, index: Val<usize>) -> Val<S::Item> {
        checked_item(whole, index)
    }
}

pub fn index<S: Lookup>(at: At, whole: Val<S>, index: Val<S::Index>) -> Val<S::Found> {
    located(at, || S::find(whole, index))
}
