//! Views, which move no data: they only change which index a later step reads.

use std::panic::Location;

use super::CLVec;
use crate::stage::toolkit::{checked_index, lt, select, table, unchecked};
use crate::stage::{Element, Int, Val};

/// Each item of a shorter chunk fuses with the step before.
const LONGEST_FUSED_CHUNK: usize = 16;

impl<T: Element> CLVec<T> {
    /// The first `n` elements, or all if there are fewer.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..10).take(2).to_vec()?, [0, 1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn take(&self, n: usize) -> Self {
        self.once_sized("a view", move |source, len| {
            source.side_by_side(len.min(n), &[&source.handle])
        })
    }

    /// The elements after the first `n`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..10).skip(8).to_vec()?, [8, 9]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn skip(&self, n: usize) -> Self {
        self.once_sized("a view", move |source, len| {
            source.reindex(len.saturating_sub(n), |index| index + n)
        })
    }

    /// Every `step`th element, from the first. A step of 0 is an error.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..10).step_by(4).to_vec()?, [0, 4, 8]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn step_by(&self, step: usize) -> Self {
        match step {
            0 => CLVec::invalid("`step_by` needs a step of at least 1"),
            _ => self.once_sized("a view", move |source, len| {
                source.reindex(len.div_ceil(step), |index| index * step)
            }),
        }
    }

    /// The elements, last first.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..3).rev().to_vec()?, [2, 1, 0]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn rev(&self) -> Self {
        self.once_sized("a view", |source, len| {
            source.reindex(len, |index| len.saturating_sub(1) - index)
        })
    }

    /// These elements, and then `other`'s. A pending step on either side is computed for every
    /// element of the chain, so `eval` a costly one first.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([7]).chain(&CLVec::range(0..2)).to_vec()?, [7, 0, 1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn chain(&self, other: &Self) -> Self {
        self.once_both_sized(other, "a view", |(head, head_len), (tail, tail_len)| {
            if head_len == 0 || tail_len == 0 {
                let whole = if head_len == 0 { tail } else { head };
                return head.side_by_side(head_len + tail_len, &[&whole.handle]);
            }
            // Both sides are read at an index that they have, so neither needs a branch.
            let len = head_len.saturating_add(tail_len);
            let heads = head.reindex(len, |index| index.min(head_len - 1));
            let tails = tail.reindex(len, |index| index.max(head_len) - head_len);
            (heads.zip(&tails).enumerate()).map_from(None, |row| {
                select(
                    lt(row.left(), Val::argument(&head_len)),
                    row.right().left(),
                    row.right().right(),
                )
            })
        })
    }

    /// The elements at `indices`. One that is out of range is a fault.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let picked = CLVec::from([10, 20, 30]).gather(&CLVec::from([2u8, 0, 2]));
    /// assert_eq!(picked.to_vec()?, [30, 10, 30]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn gather<I: Int>(&self, indices: &CLVec<I>) -> Self {
        let gathered = self.once_both_sized(indices, "a gather", |(source, len), (indices, _)| {
            source.at(&indices.map_from(None, |index| checked_index(index, len)))
        });
        // Scattered reads are worth keeping, unlike the other views.
        gathered.map_from(Some(Location::caller()), |element| element)
    }

    /// The elements in arrays of `N`, without those left over. An `N` of 0 is an error.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..5).array_chunks::<2>().to_vec()?, [[0, 1], [2, 3]]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn array_chunks<const N: usize>(&self) -> CLVec<[T; N]> {
        let position =
            |chunk: Val<usize>, item: usize| chunk * Val::constant(&N) + Val::constant(&item);
        match N {
            0 => CLVec::invalid("`array_chunks` needs chunks of at least 1"),
            1..=LONGEST_FUSED_CHUNK => self.once_sized("a view", move |source, len| {
                let items: [_; N] = std::array::from_fn(|item| {
                    source.reindex(len / N, |chunk| position(chunk, item))
                });
                source.side_by_side(len / N, &items.each_ref().map(|item| &item.handle))
            }),
            _ => self.once_sized("a view", move |source, len| {
                CLVec::indices((len / N) as u128).map_from(None, |chunk| {
                    let source = table(source);
                    std::array::from_fn::<_, N, _>(|item| unchecked(source, position(chunk, item)))
                })
            }),
        }
    }
}
