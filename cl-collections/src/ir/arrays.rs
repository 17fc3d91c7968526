//! The primitives that know of rows and columns. Their sizes are in `Arguments::sizes`.

use super::{Function, Layout, Monoid};

/// A map over an array, whose lengths are the sizes, in tiles of its last axis and one other.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tiled {
    pub layout: Layout,
    pub rank: usize,
    pub across: usize,
    /// Whether a source is contiguous along `across`. If not, neighbours there share their reads.
    pub transposes: bool,
    /// Elements that are stored at once. It divides the last axis.
    pub run: usize,
}

/// Reduces each segment, in one or more stages, and stores what a last function makes of that.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Segmented {
    /// Of each stage. The first one's producer is the kernel's.
    pub monoids: Vec<Monoid>,
    /// The later stages' producers, and then the last function. Each takes an index, and then the
    /// scalars of the earlier stages' totals.
    pub later: Vec<Function>,
    pub layout: Layout,
    pub form: SegmentForm,
}

/// A `run` of elements is loaded at once. It shapes the tree, so only the sizes and the type decide it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SegmentForm {
    /// The sizes are `[outer, len, 1]`, and the last row may be short.
    Rows {
        run: usize,
        /// Where rows are gone through more than once, a bound on the runs of one. Otherwise 0.
        held_runs: usize,
        /// Whether the last function is for each element, and not for each row.
        stores_elements: bool,
    },
    /// The sizes are `[outer, len, inner]`, and the middle axis is reduced.
    Columns { run: usize },
    /// The size is the number of elements, and `Launch::counts` has the segments' offsets.
    Uneven,
}

impl Segmented {
    /// A longer row may be split among groups, and so has one stage.
    pub const MAX_WHOLE_ROW: usize = 1 << 14;

    pub fn finish(&self) -> &Function {
        &self.later[self.later.len() - 1]
    }

    pub fn stores_elements(&self) -> bool {
        matches!(self.form, SegmentForm::Rows { stores_elements: true, .. })
    }
}

/// For each row of the left matrices and each column of the right ones, a fold over their pairs in
/// order. The kernel's producer gives the left elements.
///
/// The sizes are `[batches, rows, columns, depth, span]`. Each `span` of the depth has a matrix of
/// results to itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Contraction {
    /// The producer of the right elements; the first sum; the next sum, from a sum and two elements;
    /// and what is stored, from an index and the last sum.
    pub functions: [Function; 4],
    pub layout: Layout,
    /// Whether it is a product of floats, which may round as the back end likes.
    pub is_product: bool,
    /// The rows and the columns that suit a group.
    pub tile: [usize; 2],
    /// For each side, whether its producer gives the transposes of its matrices.
    pub are_transposed: [bool; 2],
    /// Elements that are loaded or stored at once. It divides the last axis of each side, and the columns.
    pub run: usize,
    /// Whether an index takes more than 32 bits.
    pub is_huge: bool,
}
