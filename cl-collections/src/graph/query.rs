//! Operations that look at their data before they choose their kernels.

use crate::ir::Function;

#[derive(Clone, Hash)]
pub enum Query {
    /// Pairs' values, combined by the body for each key of so many scalars. Keys are equal exactly
    /// if their bits are, and `order` is their `Key`'s function.
    ByKey {
        key_scalars: usize,
        order: Function,
    },
    /// As that, of a 1 for each element.
    Counts {
        order: Function,
    },
    /// The first element with each identity, which the body gives as words.
    Unique,
    /// For each range of the second input, the first with equal contents.
    Intern,
    /// The entries of a `CLMap`, from pairs. The body gives their identity.
    Map {
        key_scalars: usize,
    },
    /// Of the first input with the second. The body gives their identity.
    Join {
        key_scalars: usize,
        kind: Join,
    },
    /// The second input has where each element's items end. From an element and a position, the
    /// body gives an item, after a flag if it `has_gaps`.
    FlatMap {
        has_gaps: bool,
    },
    /// As that, where the body stores all of an element's items, given where they start and end.
    FlatMapInOrder,
    /// So many of a filter's elements, which is run no further than they take.
    Prefix(usize),
    /// The element that a sort would put at a rank, if any. The body is a `Key`'s with these floats.
    Nth {
        rank: usize,
        floats: Vec<usize>,
    },
    /// Of two inputs. The body says whether an element comes before another, as in the next.
    Merge,
    SortBy,
    /// The second input has their offsets, and the body is a `Key`'s with these floats.
    SortSegments {
        floats: Vec<usize>,
    },
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Join {
    Inner,
    Left,
    Semi,
    Anti,
}

impl Query {
    /// Whether, once it has made its tables, the rest of it can be part of a consumer's producer.
    pub fn unfolds(&self) -> bool {
        matches!(self, Query::Join { .. } | Query::FlatMap { .. })
    }

    /// Whether its inputs' lengths give its own.
    pub fn keeps_count(&self) -> bool {
        matches!(self, Query::Intern | Query::Merge | Query::SortBy | Query::SortSegments { .. })
    }

    /// What `explain` says of it.
    pub fn description(&self) -> &'static str {
        match self {
            Query::ByKey { .. } | Query::Counts { .. } => {
                "a reduce by key, in a table if the keys are few"
            }
            Query::Unique | Query::Intern | Query::Map { .. } => "a hash table",
            Query::Join { .. } => "a join, through a table of its right side",
            Query::FlatMap { .. } => "a flat map, whose items are shared out evenly",
            Query::FlatMapInOrder => "a flat map, in which each element stores its own items",
            Query::Prefix(_) => "the start of a filter, in windows that grow until it is complete",
            Query::Nth { .. } => "a selection, between the keys of a sample",
            Query::Merge => "a merge",
            Query::SortBy => "a merge sort",
            Query::SortSegments { .. } => "a sort of each segment",
        }
    }
}
