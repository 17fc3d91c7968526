//! Products of matrices.

use super::CLArray;
use crate::eager::reducing::Total;
use crate::element::{layout_of, to_bits};
use crate::ir::Op;
use crate::rank::{Product, Rank};
use crate::stage::{Element, Num, Staged, erase};

impl<T: Element, const D: usize> CLArray<T, D> {
    /// The product of a matrix with a matrix or a vector, or of a vector with a matrix. Leading axes
    /// make stacks of matrices, which stretch as in NumPy's `matmul`.
    ///
    /// Floats may be multiplied and added with one rounding, and in another order than a loop's. On one
    /// device they have the same bits in every run.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.dot(&a.t()).to_vec()?, [5, 14, 14, 50]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn dot<const E: usize, const F: usize>(&self, other: &CLArray<T, E>) -> CLArray<T, F>
    where
        T: Num,
        Rank<D>: Product<E, F>,
    {
        self.derive(|left| left.dot(&other.untyped()?, &Total::of::<T>(Op::Add).0))
    }

    /// As [`dot`](Self::dot), where each result starts as `init` and becomes `f(sum, a, b)` for each
    /// pair of a row and a column in turn. That is exactly what Rust's loop gives, so `f` can be anything.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let roads = CLVec::from([0, 9, 1, 9, 0, 9, 9, 2, 0]).reshape([3, 3]);
    /// let by_two = roads.dot_with(&roads, i32::MAX, |best, a, b| best.min(a + b));
    /// assert_eq!(by_two.get([0, 1])?, Some(3));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn dot_with<U: Element, S: Element, R: Staged<Elem = S>, const E: usize, const F: usize>(
        &self,
        other: &CLArray<U, E>,
        init: S,
        f: impl Fn(S::Sym, T::Sym, U::Sym) -> R,
    ) -> CLArray<S, F>
    where
        Rank<D>: Product<E, F>,
    {
        self.derive(|left| {
            let step = erase::relaxed(erase::ternary::<S, T, U, R>(f), self.flat.has_fast_math)?;
            left.fold_with(&other.untyped()?, (&to_bits(&init), &layout_of::<S>()), step)
        })
    }
}
