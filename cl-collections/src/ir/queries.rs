//! The primitives that groups, joins and merges need beyond a map and a sort.

use super::{Function, Layout, Monoid, Op};

/// Combines the items of each bin, in their order unless the operator commutes. An item's first
/// scalar is a `U32` that names its bin, or none. In the result it says whether the bin had any.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Keyed {
    /// Of the further scalars.
    pub monoid: Monoid,
    pub layout: Layout,
    /// A bound on the bins, from a few.
    pub capacity: usize,
    /// Where the operator only adds each scalar, or takes its minimum or maximum, which of those.
    pub operations: Vec<Op>,
}

/// Orders elements by comparing them. Of equals, the earlier comes first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Merge {
    /// Whether an element comes before another; then, in a sort, one that only faults. That is
    /// called where the order contradicts itself so that elements would be lost.
    pub functions: Vec<Function>,
    pub layout: Layout,
    pub form: MergeForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MergeForm {
    /// The elements are two runs that are in order. The size is the first one's length.
    Pair,
    Sort,
    /// Sorts each segment. The sizes are their number and the longest's length, and `Launch::counts`
    /// has their offsets, from 0 to the end.
    Segments,
}

/// Stores several items for each element. `Launch::counts` has where each element's items end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expansion {
    /// From an element and a position among its items.
    pub item: Function,
    pub layout: Layout,
}
