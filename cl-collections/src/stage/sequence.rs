//! Indexing: arrays, slices and captured collections.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::builder::{self, Cell, Claim, Leaf, Sequence, Target, Term};
use super::control::{At, branch, located};
use super::element::Element;
use super::handles;
use super::methods::option::{none, some};
use super::place::{declare, place_of, spill};
use super::value::{Untyped, Val, item, read, terms_of};
use crate::element::{Describe, Plain, described, layout_of};
use crate::error::{FaultKind, Result};
use crate::graph::Handle;
use crate::ir::{BufferSlot, BufferType, Layout, Message, Param, Ty};
use crate::storage::Stored;

/// A known array with more scalars than this is uploaded once, not copied by each work-item.
const MAX_SCALARS_IN_SOURCE: usize = 16;

/// The handle of a whole sequence, and the start and the length of a part of it.
pub type Parts = (u32, usize, usize);

/// Declares a type that has a handle among these scalars, and no value on the host.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident<$($parameter:ident),*> as $parts:ty => $in_rust:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name<$($parameter),*>(std::marker::PhantomData<($($parameter,)*)>);

        $crate::element::stored_as!([$($parameter: Element),*] $name<$($parameter),*> as $parts:
            |_| Default::default(), |_| $name(std::marker::PhantomData));
        $crate::stage::element::opaque_element!([$($parameter: Element),*] $name<$($parameter),*> => $in_rust);
        $crate::stage::failure::unprintable!([$($parameter),*] $name<$($parameter),*>: Debug Display);
    };
}
pub(super) use handle;

handle! {
    /// What a slice, a `Vec` or a `CLVec` is inside a closure.
    Slice<T> as Parts => &'static [T::InRust]
}
handle! {
    /// What a collection that `for_each` writes is inside its closure.
    Output<T> as Parts => &'static [T::InRust]
}

macro_rules! indexed {
    ($($name:ident)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Element> Indexed for $name<T> {
            type Item = T;
            type Part = Self;
            type Owner = Vec<T>;

            fn sequence(slice: Val<Self>) -> Sequence {
                Sequence::registered(slice.untyped(), T::describe)
            }

            fn length(slice: Val<Self>) -> Term {
                slice.part::<usize>(2).term()
            }
        }
    )*};
}
indexed!(Slice Output);

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be indexed or iterated in a kernel",
    note = "use an array, or capture a slice, a `Vec` or a `CLVec`; lend an iterator with `.by_ref()`"
)]
pub trait Indexed: Element {
    type Item: Element;
    /// What a range of it is.
    type Part: Indexed<Item = Self::Item>;
    /// What it may be in plain Rust.
    type Owner: 'static;

    fn sequence(value: Val<Self>) -> Sequence;

    /// The item at an index that is a constant, if that takes no check.
    fn known_item(_value: Val<Self>, _index: u64) -> Option<Val<Self::Item>> {
        None
    }

    fn length(value: Val<Self>) -> Term;
}

#[diagnostic::do_not_recommend]
impl<T: Element, const N: usize> Indexed for [T; N] {
    type Item = T;
    type Part = Slice<T>;
    type Owner = Self;

    fn sequence(array: Val<Self>) -> Sequence {
        Sequence::of_array(&array.leaves(), N, [T::describe, Self::describe])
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
    fn in_variables(len: usize, cells: Vec<Cell>, item: &Layout) -> Sequence {
        let strides = item.scalars.iter().map(|&(column, _)| item.columns[column].width);
        let first = cells.into_iter().zip(strides).collect();
        Sequence { len: Term::index(len), handle: None, start: None, first, items: Vec::new() }
    }

    pub(super) fn empty(item: Describe) -> Sequence {
        // No entry has this number, so it adds no choice to a variable that starts out empty.
        let handle = Some(Term::constant(Ty::U32, 0));
        Sequence { handle, ..Sequence::in_variables(0, declare(item), &described(item)) }
    }

    fn of_array(leaves: &[Leaf], len: usize, [item, array]: [Describe; 2]) -> Sequence {
        let cell = |leaf: &Leaf| match *leaf {
            Leaf::Cell(cell) | Leaf::Mirrored(_, cell) => Some(cell),
            Leaf::Term(_) => None,
        };
        let layout = described(item);
        let strides = layout.scalars.iter().map(|&(column, _)| layout.columns[column].width);
        // An array literal can gather cells from anywhere; those of one array are evenly spaced.
        let is_one_array = |cells: &Vec<Cell>| {
            let mut pairs = cells.iter().zip(cells.iter().skip(layout.scalars.len()));
            (strides.clone().cycle().zip(&mut pairs))
                .all(|(stride, (cell, next))| cell.precedes(*next, stride))
        };
        match leaves.iter().map(cell).collect::<Option<_>>().filter(is_one_array) {
            _ if len == 0 => Sequence::empty(item),
            Some(cells) => Sequence::in_variables(len, cells, &layout),
            None => {
                let items = Vec::from_iter(leaves.iter().map(|leaf| leaf.term()));
                Sequence::of_terms(items, len, &layout, &described(array))
            }
        }
    }

    pub(super) fn of_terms(
        items: Vec<Term>,
        len: usize,
        item: &Layout,
        array: &Layout,
    ) -> Sequence {
        let is_handle =
            |term: &&Term| builder::with(|it| it.handles.number_of(term.value).is_some());
        let known = |term| Some(term).filter(|term| !is_handle(term))?.as_known();
        let bits: Option<Vec<_>> = items.iter().map(known).collect();
        let sequence = match bits.filter(|bits| bits.len() > MAX_SCALARS_IN_SOURCE) {
            Some(bits) => {
                let rows = Vec::from_iter(bits.chunks(item.scalars.len()).map(<[_]>::to_vec));
                Sequence::of_copy(Stored::of_scalars(item, &rows), item)
            }
            None => Sequence::in_variables(len, spill(array, &items), item),
        };
        Sequence { len: Term::index(len), items, ..sequence }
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
            handle: None,
            start: None,
            first: layout.scalars.iter().map(cell).collect(),
            items: Vec::new(),
        }
    }

    /// Its elements from `start` on, which are known to be there.
    pub(super) fn part(&self, start: Term, len: Term) -> Sequence {
        if start.as_constant() == Some(0) {
            return Sequence { len, ..self.clone() };
        }
        let start = Some(self.start.map_or(start, |earlier| earlier + start));
        Sequence { len, handle: self.handle, start, first: self.first.clone(), items: Vec::new() }
    }

    /// An inner array becomes a part of its whole column, so that a variable can hold its start.
    fn with_plain_cells(mut self) -> Sequence {
        let Some(&(cell, stride)) = self.first.first() else { return self };
        let dynamic =
            cell.dynamic.map(|it| if stride == 1 { it } else { it / Term::index(stride) });
        let fixed = (cell.offset >= stride).then(|| Term::index(cell.offset / stride));
        self.start = [self.start, dynamic, fixed].into_iter().flatten().reduce(|a, b| a + b);
        for (cell, stride) in &mut self.first {
            (cell.offset, cell.dynamic) = (cell.offset % *stride, None);
        }
        self
    }

    pub(super) fn register<H>(self) -> Val<H> {
        let Sequence { handle, start, len, .. } = self.registered_once();
        Val::from_terms(handle.into_iter().chain([start.unwrap_or_else(|| Term::index(0)), len]))
    }

    /// The same with a handle, which all its parts then share.
    pub(super) fn registered_once(self) -> Sequence {
        if self.handle.is_some() {
            return self;
        }
        let whole = self.with_plain_cells();
        Sequence { handle: Some(whole.clone().into_handle()), ..whole }
    }

    fn into_handle(self) -> Term {
        let place = |&(cell, _): &(Cell, usize)| (cell.target, cell.offset);
        let is_same = |known: &Sequence| {
            known.items.is_empty() && known.first.iter().map(place).eq(self.first.iter().map(place))
        };
        handles::find(&is_same).unwrap_or_else(|| {
            let is_constant =
                !self.items.is_empty() && self.items.iter().all(|it| it.as_known().is_some());
            let target = self.first.first().filter(|_| !is_constant).map(|it| it.0.target);
            let handle = handles::register(Rc::new(self));
            if let Some(Target::Variable(variable)) = target {
                handles::renewed_by(handle, variable);
            }
            handle
        })
    }

    /// The sequence of a value whose scalars are `Parts`.
    pub(super) fn registered(slice: Untyped, item: Describe) -> Sequence {
        let [handle, start, len] = terms_of(slice)[..] else { return Sequence::empty(item) };
        let layout = described(item);
        let is_of_items = |other: &Sequence| {
            let shape = |&(column, place): &(usize, usize)| {
                (layout.columns[column].ty, place, layout.columns[column].width)
            };
            let own = other.first.iter().map(|&(cell, stride)| (cell.ty, cell.offset, stride));
            own.eq(layout.scalars.iter().map(shape))
        };
        let wholes = handles::entries(handle, &is_of_items);
        let Some((_, whole)) = wholes.first() else { return Sequence::empty(item) };
        let mut first = whole.first.clone();
        for (at, (cell, _)) in first.iter_mut().enumerate().filter(|_| wholes.len() > 1) {
            let targets =
                wholes.iter().map(|(number, it)| (*number, it.first[at].0.target)).collect();
            cell.target = builder::with(|builder| {
                builder.handles.choices.push((handle, targets));
                Target::Chosen(builder.handles.choices.len() as u32 - 1)
            });
        }
        let is_at_start = start.as_constant() == Some(0) && whole.start.is_none();
        let is_whole = wholes.len() == 1 && is_at_start && len.value == whole.len.value;
        let items = if is_whole { whole.items.clone() } else { Vec::new() };
        Sequence {
            len,
            handle: Some(handle),
            start: Some(start).filter(|it| it.as_constant() != Some(0)),
            first,
            items,
        }
    }

    /// The value at an index that is known to be in range.
    pub(super) fn get(&self, index: Term) -> Untyped {
        let scalars = self.first.len();
        let known = index
            .as_constant()
            .and_then(|at| self.items.get(at as usize * scalars..)?.get(..scalars));
        known.map_or_else(|| read(self.at(index)), |terms| Val::from_terms(terms.iter().copied()))
    }

    /// The place at an index that is known to be in range.
    pub(super) fn at<T>(&self, index: Term) -> Val<T> {
        place_of(self.cells_at(index)).retype()
    }

    pub(super) fn cells_at(&self, index: Term) -> Vec<Cell> {
        let index = self.start.map_or(index, |start| start + index);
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

pub(super) fn check_index(index: Term, len: Term) {
    if index.as_constant().zip(len.as_constant()).is_none_or(|(index, len)| index >= len) {
        (!index.lt(len)).fault_with(FaultKind::IndexOutOfRange, Message::INDEX, &[index, len]);
    }
}

pub(super) fn checked_item<S: Indexed>(whole: Val<S>, index: Val<usize>) -> Val<S::Item> {
    let index = index.term();
    if let Some(item) = index.as_constant().and_then(|index| S::known_item(whole, index)) {
        return item;
    }
    let sequence = S::sequence(whole);
    check_index(index, sequence.len);
    sequence.at(index)
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be indexed by `{I}` in a kernel",
    note = "an array, a slice, a `Vec` or a `CLVec` takes a `usize` or a range of them, and a `CLArray` an array of them"
)]
pub trait Lookup<I>: Element {
    type Found: Element;

    /// It faults if nothing is there.
    fn find(whole: Val<Self>, index: Val<I>) -> Val<Self::Found>;
}

#[diagnostic::on_unimplemented(
    message = "`get` of `{Self}` takes a `usize` or a range of them, not `{I}`"
)]
pub trait Get<I>: Lookup<I> {
    fn get(whole: Val<Self>, index: Val<I>) -> Val<Option<Self::Found>>;

    /// What it finds is still a place.
    fn get_mut(whole: Val<Self>, index: Val<I>) -> Val<Option<Self::Found>> {
        Self::get(whole, index)
    }
}

#[diagnostic::do_not_recommend]
impl<S: Indexed> Lookup<usize> for S {
    type Found = S::Item;

    fn find(whole: Val<S>, index: Val<usize>) -> Val<S::Item> {
        checked_item(whole, index)
    }
}

#[diagnostic::do_not_recommend]
impl<S: Indexed> Get<usize> for S {
    fn get(whole: Val<S>, index: Val<usize>) -> Val<Option<S::Item>> {
        let (sequence, index) = (S::sequence(whole), index.term());
        branch(Val::from_term(index.lt(sequence.len)), || some(sequence.at(index)), none)
    }

    fn get_mut(whole: Val<S>, index: Val<usize>) -> Val<Option<S::Item>> {
        super::methods::slice_mut::lending::item_if_any(S::sequence(whole), index.term())
    }
}

pub fn index<S: Lookup<I>, I>(at: At, whole: Val<S>, index: Val<I>) -> Val<S::Found> {
    located(at, || S::find(whole, index))
}
