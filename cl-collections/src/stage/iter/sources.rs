//! What can be iterated.

use std::rc::Rc;

use super::positions::{End, Positions};
use super::stored::copyable;
use super::stream::{Items, Stream};
use super::{Iter, typed};
use crate::element::Plain;
use crate::error::FaultKind;
use crate::ir::Ty;
use crate::stage::builder::{Sequence, Term};
use crate::stage::control::{At, exit_unless, located};
use crate::stage::methods::option::{is_some, payload};
use crate::stage::operator::check_overflow;
use crate::stage::place::{assign, borrowed, declare, place_of, variable};
use crate::stage::sequence::Indexed;
use crate::stage::span::{CLOSED, HALF_OPEN, Span};
use crate::stage::term::{Var, for_each_below, forever, when};
use crate::stage::value::{Untyped, array, read, terms_of};
use crate::stage::{Element, Int, Output, Slice, Val};

fn offset(start: Term, position: Term) -> Untyped {
    Val::from_term(match start.as_constant() {
        Some(0) => position.cast(start.ty),
        _ => start + position,
    })
}

pub fn range<'a, T: Int>(start: Val<T>, end: Val<T>) -> Iter<'a, T> {
    typed(half_open(start.term(), end.term()))
}

fn half_open<'a>(start: Term, end: Term) -> Positions<'a> {
    let count = match start.as_constant() {
        Some(0) if !start.ty.is_signed_int() => end,
        _ => start.lt(end).select(end - start, start.like(0)).unsigned(),
    };
    let count = count.cast(if start.ty.bits() > 32 { Ty::U64 } else { Ty::U32 });
    Positions::counted(count, Rc::new(move |position| offset(start, position)))
}

pub fn range_inclusive<'a, T: Int>(start: Val<T>, end: Val<T>) -> Iter<'a, T> {
    typed(closed(start.term(), end.term()))
}

fn closed<'a>(start: Term, end: Term) -> Positions<'a> {
    let last = (end - start).unsigned().cast(if start.ty.bits() > 16 { Ty::U64 } else { Ty::U32 });
    Positions::through(start.le(end), last, Rc::new(move |position| offset(start, position)))
}

pub fn range_from<'a, T: Int>(at: At, start: Val<T>) -> Iter<'a, T> {
    typed(endless(Some(at), start.term()))
}

/// As in std, the next value is computed before one is given, so the largest overflows.
fn endless<'a>(at: Option<At>, start: Term) -> Positions<'a> {
    let room = move || (Term::constant(start.ty, start.ty.max_bits()) - start).unsigned();
    let get = move |position: Term| {
        let check = || check_overflow(|| room().cast(Ty::U64).le(position));
        at.map_or_else(check, |at| located(at, check));
        offset(start, position)
    };
    Positions::counted(Term::constant(Ty::U64, u64::MAX), Rc::new(get))
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be iterated in a kernel",
    note = "use a range of integers, an array, an `Option`, or a captured slice, `Vec` or `CLVec`"
)]
pub trait Iterable: Element {
    type Item: Element;

    fn items<'a>(whole: Val<Self>) -> Iter<'a, Self::Item>;

    /// An iterator that takes its items out of this one, which is a variable.
    fn by_ref<'a>(whole: Val<Self>) -> Iter<'a, Self::Item> {
        Self::items(whole)
    }

    /// One that leaves this one as it is.
    fn cloned<'a>(whole: Val<Self>) -> Iter<'a, Self::Item> {
        Self::items(whole)
    }
}

pub fn items<'a, I: Iterable>(whole: Val<I>) -> Iter<'a, I::Item> {
    I::items(whole)
}

pub fn items_by_ref<'a, I: Iterable>(whole: Val<I>) -> Iter<'a, I::Item> {
    I::by_ref(whole)
}

pub fn items_cloned<'a, I: Iterable>(whole: Val<I>) -> Iter<'a, I::Item> {
    I::cloned(whole)
}

fn places<'a>(sequence: Sequence) -> Positions<'a> {
    Positions::counted(sequence.len, Rc::new(move |position| sequence.at(position.cast(Ty::USIZE))))
}

pub fn items_mut<'a, S: Indexed>(whole: Val<S>) -> Iter<'a, S::Item> {
    typed(places(S::sequence(whole)))
}

pub(in crate::stage) fn values<'a, T>(sequence: Sequence) -> Iter<'a, T> {
    typed(places(sequence).adapt(Rc::new(|item, _, _| borrowed(item))))
}

macro_rules! sequences {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Element, $($generics)*> Iterable for $ty {
            type Item = T;

            fn items<'a>(whole: Val<Self>) -> Iter<'a, T> {
                values(Self::sequence(whole))
            }
        }
    )*};
}
sequences!([] Slice<T>, [] Output<T>, [const N: usize] [T; N]);

fn repeated<'a>(item: Untyped, count: Term) -> Positions<'a> {
    let item = read(item);
    Positions::counted(count, Rc::new(move |_| item))
}

#[diagnostic::do_not_recommend]
impl<T: Element> Iterable for Option<T> {
    type Item = T;

    fn items<'a>(option: Val<Self>) -> Iter<'a, T> {
        typed(repeated(payload(option).untyped(), is_some(option).term().cast(Ty::U32)))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element, E: Element> Iterable for Result<T, E> {
    type Item = T;

    fn items<'a>(result: Val<Self>) -> Iter<'a, T> {
        Option::items(result.part(0))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Int, const KIND: u8> Iterable for Span<T, KIND> {
    type Item = T;

    fn items<'a>(span: Val<Self>) -> Iter<'a, T> {
        let [start, end] = span.ends().map(Val::term);
        typed(match KIND {
            HALF_OPEN => half_open(start, end),
            CLOSED => closed(start, end),
            _ => endless(None, start),
        })
    }

    fn by_ref<'a>(span: Val<Self>) -> Iter<'a, T> {
        shrinking(span.ends().map(Val::untyped), KIND).into()
    }
}

/// Moves the ends of a range that is in a variable.
fn shrinking<'a>(ends: [Untyped; 2], kind: u8) -> Stream<'a> {
    Stream::new(move |exits, from| {
        let [start, end] = ends.map(|place| terms_of(place)[0]);
        let (one, set) = (start.like(1), |side: usize, to| assign(ends[side], Val::from_term(to)));
        match kind {
            HALF_OPEN => exits.done.exit_if(end.le(start)),
            CLOSED => exits.done.exit_if(end.lt(start)),
            _ => check_overflow(|| start.eq(Term::constant(start.ty, start.ty.max_bits()))),
        }
        if from == End::Front {
            set(0, start + one)
        } else {
            set(1, end - one)
        }
        if kind == CLOSED {
            // The last step may have wrapped.
            when(start.eq(end), || _ = (set(0, one), set(1, one.like(0))));
        }
        Val::from_term(match from {
            End::Front => start,
            End::Back if kind == CLOSED => end,
            End::Back => end - one,
        })
    })
}

pub fn repeat_n<'a, T: Element>(item: Val<T>, count: Val<usize>) -> Iter<'a, T> {
    let (item, count) = (item.untyped(), count.term());
    let is_moved = count.as_constant().is_some_and(|count| count <= 1);
    typed(repeated(if is_moved { item } else { copyable(item) }, count))
}

pub fn from_fn<'a, T: Element>(next: impl Fn() -> Val<Option<T>> + 'a) -> Iter<'a, T> {
    Stream::forward(move |exits| {
        let item = next();
        exit_unless(is_some(item), exits.done);
        payload(item).untyped()
    })
    .into()
}

pub fn successors<'a, T: Element>(
    first: Val<Option<T>>,
    next: impl Fn(Val<T>) -> Val<Option<T>> + 'a,
) -> Iter<'a, T> {
    let coming = variable(first);
    from_fn(move || {
        let item = read(coming);
        when(is_some(item).term(), || assign(coming, next(payload(item))));
        item
    })
}

/// `array::from_fn`.
pub fn array_of<T: Element, const N: usize>(item: impl Fn(Val<usize>) -> Val<T>) -> Val<[T; N]> {
    const LONGEST_UNROLLED: usize = 32;
    if N <= LONGEST_UNROLLED {
        return array(std::array::from_fn(|index| item(Val::constant(&index))));
    }
    let whole = place_of(declare(<[T; N]>::describe)).retype::<[T; N]>();
    let places = Indexed::sequence(whole);
    for_each_below(places.len, &|index, _| assign(places.at(index), item(Val::from_term(index))));
    read(whole)
}

fn check_size(size: Term) {
    if size.as_constant().is_none_or(|size| size == 0) {
        size.is(0).fault_if(FaultKind::InvalidArgument);
    }
}

pub(in crate::stage) fn windows<'a>(whole: Sequence, size: Term) -> Items<'a> {
    check_size(size);
    let count = size.le(whole.len).select(whole.len - size + size.like(1), size.like(0));
    let whole = whole.registered_once();
    Items::Positions(Positions::counted(
        count,
        Rc::new(move |at| whole.part(at.cast(Ty::USIZE), size).register()),
    ))
}

pub(in crate::stage) fn chunks<'a>(whole: Sequence, size: Term, is_exact: bool) -> Items<'a> {
    check_size(size);
    let (len, whole) = (whole.len, whole.registered_once());
    let count = if is_exact { len / size } else { len / size + !(len % size).is(0) };
    let chunk = move |position: Term| {
        let start = position.cast(Ty::USIZE) * size;
        whole.part(start, if is_exact { size } else { size.min(len - start) }).register()
    };
    Items::Positions(Positions::counted(count, Rc::new(chunk)))
}

/// The parts between the items that `separates` accepts, and at most `most` of them.
pub(in crate::stage) fn split<'a>(
    whole: Sequence,
    most: Term,
    separates: Rc<dyn Fn(Untyped) -> Term + 'a>,
) -> Items<'a> {
    let whole = whole.registered_once();
    let (ends, left) = ([Term::index(0), whole.len].map(Var::new), Var::new(most));
    Items::Stream(Stream::new(move |exits, from| {
        let ([start, end], one, parts) = (ends.map(Var::get), Term::index(1), left.get());
        exits.done.exit_if(parts.is(0));
        let (len, is_front) = (end - start, from == End::Front);
        let taken = Var::new(parts.is(1).select(len, len.like(0)));
        forever(|found| {
            let count = taken.get();
            found.exit_if(count.eq(len));
            found.exit_if(separates(whole.get(if is_front {
                start + count
            } else {
                end - count - one
            })));
            taken.set(count + one);
        });
        let count = taken.get();
        left.set(count.eq(len).select(parts.like(0), parts - one));
        if is_front {
            ends[0].set(start + count + one)
        } else {
            ends[1].set(end - count - one)
        }
        whole.part(if is_front { start } else { end - count }, count).register()
    }))
}
