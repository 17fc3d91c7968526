//! Methods of arrays and slices.

use cl_collections_macros::builtin;

use super::option::{none, some};
use crate::stage::compare::{Equal, eq};
use crate::stage::control::branch;
use crate::stage::iter::items;
use crate::stage::place::{Mut, swap};
use crate::stage::sequence::{Indexed, checked_item};
use crate::stage::term::{Var, forever};
use crate::stage::value::{array, item, read};
use crate::stage::{Element, Val};

#[builtin(IndexedTwins)]
impl<S: Indexed> Val<S> {
    #[receiver(Items)]
    fn len(self) -> Val<usize> {
        Val::from_term(S::length(self))
    }

    #[receiver(Items)]
    fn is_empty(self) -> Val<bool> {
        Val::from_term(S::length(self).is(0))
    }

    #[receiver(Items)]
    fn get(self, index: Val<usize>) -> Val<Option<S::Item>> {
        let (sequence, index) = (S::sequence(self), index.term());
        branch(Val::from_term(index.lt(sequence.len)), || some(sequence.at(index)), none)
    }

    #[receiver(Items)]
    fn first(self) -> Val<Option<S::Item>> {
        self.get(Val::constant(&0))
    }

    #[receiver(Items)]
    fn last(self) -> Val<Option<S::Item>> {
        self.get(self.len().wrapping_sub(Val::constant(&1)))
    }

    #[receiver(Items)]
    fn contains(self, wanted: Val<S::Item>) -> Val<bool>
    where
        S::Item: Equal,
    {
        items(self).any(|item| eq(item, wanted))
    }

    #[receiver(Items)]
    pub(crate) fn partition_point<F: Fn(Val<S::Item>) -> Val<bool>>(
        self,
        is_before: F,
    ) -> Val<usize> {
        let sequence = S::sequence(self);
        let one = sequence.len.like(1);
        let (start, remaining) = (Var::new(one.like(0)), Var::new(sequence.len));
        // Every lane takes the same number of rounds, whatever it finds.
        forever(|done| {
            let (first, count) = (start.get(), remaining.get());
            done.exit_if(count.is(0));
            let half = count >> one;
            let goes_right = is_before(read(sequence.at(first + half))).term();
            start.set(goes_right.select(first + (count - half), first));
            remaining.set(half);
        });
        Val::from_term(start.get())
    }

    fn swap(whole: Mut<S>, a: Val<usize>, b: Val<usize>) -> Val<()> {
        let [a, b] = [a, b].map(|index| checked_item(whole.0, index));
        swap(Mut(a), Mut(b))
    }
}

#[builtin(ArrayTwins)]
impl<T: Element, const N: usize> Val<[T; N]> {
    fn map<U: Element, F: Fn(Val<T>) -> Val<U>>(self, f: F) -> Val<[U; N]> {
        let whole = read(self);
        array(std::array::from_fn(|index| f(item(whole, index))))
    }
}
