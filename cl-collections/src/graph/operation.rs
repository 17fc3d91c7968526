//! What a recipe does with its inputs and its body.

use super::Query;
use crate::error::{Error, Result};
use crate::ir::{Arguments, Cost, Function, IndexMap, Op, Primitive};

#[derive(Clone, Hash)]
pub enum Operation {
    /// Each element is its own index. There are `times / per` for each element of the input, of
    /// which only the length is read, or in all if there is no input.
    Indices {
        times: u128,
        per: usize,
    },
    /// The scalars of all inputs, side by side.
    Zip {
        needs_equal: bool,
    },
    Alias,
    Map,
    /// The body gives a flag and an element, which is dropped unless the flag is set.
    Filter,
    View(View),
    /// A view of an array. If there is a body, it gives the element for where the map clamps.
    Reindex(Box<IndexMap>),
    /// A map of neighbours: the body takes the input's element at each tap.
    Stencil(Box<Taps>),
    /// The first input's elements, and then the second's.
    Concat,
    /// The second input's elements at the first's, which are indices in range.
    Gather,
    /// By the body. If the input has one more scalar than the result, that flag starts a segment.
    Scan {
        only_totals: bool,
        /// Whether zeros are an identity, where the body does not show that.
        starts_at_zero: bool,
    },
    /// By the body, into one element, with the flag that the grouping may add.
    Reduce(Grouping),
    /// As a reduce, of each segment.
    Segments(Segments, Grouping),
    /// By the body, along the middle axis of `[_, len, inner]`.
    AxisScan {
        len: usize,
        inner: usize,
    },
    /// Of complex numbers, along the middle axis of `[_, len, inner]`.
    #[cfg(feature = "num-complex-04")]
    Fourier {
        len: usize,
        inner: usize,
        is_inverse: bool,
    },
    /// The body gives the next sum, from a sum and an element of each input.
    Contraction(Box<Fold>),
    /// The body runs on the first input, and stores to its first tables. Those are placeholders,
    /// for the second input or for the destinations of a `for_each`.
    Write,
    /// The body is the primitive's own function, if it has one.
    Primitive(Box<(Primitive, Arguments)>),
    /// The first `limit` by the body, which is a `Key`'s with these floats.
    Sort {
        floats: Vec<usize>,
        limit: usize,
    },
    Query(Query),
}

#[derive(Clone, Hash)]
pub struct Taps {
    /// To the first corner of each window.
    pub corners: IndexMap,
    /// Each tap's coordinates in the window.
    pub shifts: Vec<Vec<usize>>,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Segments {
    /// The middle axis of `[_, len, inner]`. The last row may be short.
    Even { len: usize, inner: usize },
    /// Between the offsets in the second input, which are in order and in range.
    Uneven,
}

/// What is folded, as in `ir::Contraction`.
#[derive(Clone, Hash)]
pub struct Fold {
    pub sizes: [usize; 5],
    pub init: Vec<u64>,
    pub is_product: bool,
    pub are_transposed: [bool; 2],
}

impl Fold {
    /// The shape of the result.
    pub fn shape(&self) -> [usize; 3] {
        let [batches, rows, columns, depth, span] = self.sizes;
        [batches * depth.div_ceil(span), rows, columns]
    }
}

/// Which element of the input each index reads.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum View {
    Take(usize),
    Skip(usize),
    StepBy(usize),
    /// One item of each whole chunk.
    Item {
        at: usize,
        chunk: usize,
    },
    Reversed,
    /// The neighbour, or at that end the element itself.
    Previous,
    Next,
}

impl View {
    /// The one view that does both, if there is one.
    pub fn after(self, inner: View) -> Option<View> {
        match (inner, self) {
            (View::Skip(first), View::Skip(more)) => Some(View::Skip(first.saturating_add(more))),
            (View::Take(first), View::Take(fewer)) => Some(View::Take(first.min(fewer))),
            _ => None,
        }
    }
}

/// How a reduce may group its operands.
#[derive(Clone, Hash)]
pub struct Grouping {
    pub identity: Option<Vec<u64>>,
    /// Whether operands may change places.
    pub commutes: bool,
    /// Whether the result, or a fault, depends on the tree.
    pub is_fixed: bool,
    /// Whether a flag after the result says that there were any elements.
    pub has_flag: bool,
    /// Set where the input is one window of so many elements.
    pub tree_len: Option<usize>,
}

impl Grouping {
    /// Of an operator for which any tree and any order will do.
    pub fn free(identity: Option<Vec<u64>>) -> Grouping {
        Grouping {
            has_flag: identity.is_none(),
            identity,
            commutes: true,
            is_fixed: false,
            tree_len: None,
        }
    }

    pub fn of(operator: &Function) -> Grouping {
        let identity = operator.commutative_identity();
        // Out of order, a product of floats soon leaves their range.
        let commutes = identity.is_some() && !operator.applies_to_floats(Op::Mul);
        let is_fixed = operator.rounds() || Cost::of([operator]).can_fault;
        Grouping { has_flag: identity.is_none(), identity, commutes, is_fixed, tree_len: None }
    }
}

impl Operation {
    /// Whether it can be part of a consumer's producer.
    pub fn fuses(&self) -> bool {
        use Operation::*;
        matches!(self, Indices { .. } | Zip { .. } | View(_) | Concat | Gather)
            || matches!(self, Alias | Map | Filter | Reindex(_) | Stencil(_))
    }

    /// Whether the maps after it can be part of its kernel.
    pub fn takes_maps(&self) -> bool {
        matches!(self, Operation::Segments(..) | Operation::Contraction(_))
    }

    /// Whether it is a view that can leave elements out.
    pub fn may_skip(&self) -> bool {
        match self {
            Operation::Reindex(map) => !map.covers_source(),
            _ => matches!(self, Operation::View(_) | Operation::Gather),
        }
    }

    /// Whether it chooses its kernels when it is read.
    pub fn is_lowered(&self) -> bool {
        matches!(self, Operation::Sort { .. } | Operation::Query(_)) || self.is_along_axis()
    }

    /// Whether it is lowered by its shape and the device alone.
    pub fn is_along_axis(&self) -> bool {
        match self {
            #[cfg(feature = "num-complex-04")]
            Operation::Fourier { .. } => true,
            other => matches!(other, Operation::AxisScan { .. }),
        }
    }

    pub fn unfolds(&self) -> bool {
        matches!(self, Operation::Query(query) if query.unfolds())
    }

    /// Whether a filter before it has to close its gaps.
    pub fn needs_positions(&self) -> bool {
        use Operation::*;
        match self {
            Primitive(primitive) => primitive.0.bins_per_item(1) == 0,
            Query(query) => query.keeps_count(),
            _ => !matches!(self, Alias | Map | Filter | Reduce(_) | Write),
        }
    }

    /// Whether it has its last input's very length, whatever that turns out to be.
    pub fn keeps_length(&self) -> bool {
        matches!(
            self,
            Operation::Alias | Operation::Map | Operation::Scan { .. } | Operation::Write
        )
    }

    pub fn length_depends_on_data(&self) -> bool {
        match self {
            Operation::Query(query) => !query.keeps_count(),
            _ => matches!(self, Operation::Filter),
        }
    }

    /// The length, unless it depends on that of an input.
    pub fn own_length(&self) -> Option<usize> {
        match self {
            Operation::Reduce(_) => Some(1),
            Operation::Primitive(primitive) => Some(primitive.1.output_len),
            Operation::Reindex(map) => Some(map.len()),
            Operation::Stencil(taps) => Some(taps.corners.len()),
            Operation::Contraction(fold) => Some(fold.shape().iter().product()),
            _ => None,
        }
    }

    /// The length for inputs of these lengths, or a guess if it depends on the data.
    pub fn length(&self, inputs: &[usize]) -> Result<usize> {
        let first = inputs.first().copied().unwrap_or(1);
        let len = match *self {
            Operation::Indices { times, per } => {
                return checked(first as u128 * times / per as u128);
            }
            Operation::Zip { needs_equal } => match inputs.iter().find(|&&len| len != first) {
                Some(&right) if needs_equal => Err(Error::LengthMismatch { left: first, right })?,
                _ => inputs.iter().copied().fold(first, usize::min),
            },
            Operation::Concat | Operation::Query(Query::Merge) => {
                return checked(first as u128 + inputs[1] as u128);
            }
            Operation::View(View::Take(limit))
            | Operation::Sort { limit, .. }
            | Operation::Query(Query::Prefix(limit)) => first.min(limit),
            Operation::View(View::Skip(skipped)) => first.saturating_sub(skipped),
            Operation::View(View::StepBy(step)) => first.div_ceil(step),
            Operation::View(View::Item { chunk, .. }) => first / chunk,
            Operation::Segments(Segments::Even { len, inner }, _) => {
                first.div_ceil(len * inner) * inner
            }
            Operation::Segments(Segments::Uneven, _) => inputs[1].saturating_sub(1),
            _ => first,
        };
        Ok(len)
    }
}

/// Kernels add tile sizes to an index, so the top of the range is kept free.
fn checked(len: u128) -> Result<usize> {
    isize::try_from(len).map(|len| len as usize).map_err(|_| Error::InvalidArgument {
        reason: format!("a collection cannot have {len} elements; the most is {}", isize::MAX),
    })
}
