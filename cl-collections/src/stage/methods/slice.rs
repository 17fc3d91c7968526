//! Methods of arrays and slices.

use cl_collections_macros::builtin;

use super::option::{none, some};
use crate::stage::compare::{Equal, eq};
use crate::stage::control::branch;
use crate::stage::iter::items;
use crate::stage::place::{Mut, swap};
use crate::stage::sequence::{Indexed, checked_item};
use crate::stage::term::partition_point;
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
    fn partition_point<F: Fn(Val<S::Item>) -> Val<bool>>(self, is_before: F) -> Val<usize> {
        let sequence = S::sequence(self);
        let is_before = |index| is_before(read(sequence.at(index))).term();
        Val::from_term(partition_point(sequence.len, &is_before))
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
