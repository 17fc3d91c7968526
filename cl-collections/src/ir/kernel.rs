//! A kernel: one primitive with a producer fused in front. It is the key of every cache.

use super::{ColumnType, Function, Inst, Layout, Site, Ty};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub buffers: Vec<BufferType>,
    pub params: Vec<Ty>,
    /// From an index, its one input, to the scalars of an element.
    pub producer: Function,
    pub primitive: Primitive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferType {
    pub column: ColumnType,
    pub writable: bool,
}

/// What becomes of the produced elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    /// Each is stored, in new columns of this layout.
    Map(Layout),
    /// All are combined into one.
    Reduce(Monoid),
    /// Each is combined with all before it, and stored.
    Scan(Monoid, Layout),
    /// Those are stored whose last scalar, which is not stored, is true.
    Select(Layout),
    /// Each scalar is a `U32` that names a bin to count in, or none if it is past the last.
    Count,
    /// The first scalar names a bin, or none. Each bin gets a `U64` for its count, and one for the
    /// wrapping sum of each further scalar, which is an integer.
    Tally,
    /// They are dealt out by one byte of an unsigned key, and each stretch is sorted by the lower
    /// ones. Only the host has this.
    SortStretches { key: Function, layout: Layout },
    /// They are stored in the order of an 8-bit digit, and otherwise in their own.
    Distribute {
        /// From the scalars of an element to a `U32`.
        digit: Function,
        layout: Layout,
        /// Whether there are 2^30 elements or more, which some forms cannot count.
        is_huge: bool,
    },
}

/// What a primitive needs at a launch, beyond the kernel's arguments.
#[derive(Clone, Default)]
pub struct Extra {
    /// The result's length. For a select it is an upper bound.
    pub output_len: usize,
    /// Where the elements with each digit start in the result.
    pub digit_starts: Vec<usize>,
    /// The bytes of a key to sort by, from the least significant.
    pub key_bytes: Vec<usize>,
}

/// An associative operator with an identity, which lets a back end pad as it likes.
///
/// If the operator can fault, the identity is all zeros: that is what a faulted lane hands on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Monoid {
    /// From the scalars of two elements to those of one.
    pub operator: Function,
    pub identity: Vec<u64>,
    /// Whether operands may change places.
    pub commutes: bool,
    /// Whether a scan must add the carries to an element one by one, from the nearest, where each
    /// carry is the last result of the part that it stands for. A running sum of floats then
    /// never falls where they are positive, since each rounding keeps the order.
    pub nests_carries: bool,
}

impl Primitive {
    pub fn name(&self) -> &'static str {
        match self {
            Primitive::Map(_) => "map",
            Primitive::Reduce(_) => "reduce",
            Primitive::Scan(..) => "scan",
            Primitive::Select(_) => "select",
            Primitive::Count => "count",
            Primitive::Tally => "tally",
            Primitive::SortStretches { .. } => "sort of stretches",
            Primitive::Distribute { .. } => "sort pass",
        }
    }

    /// The primitive's own function: an operator, or a digit.
    pub fn function(&self) -> Option<&Function> {
        match self {
            Primitive::Reduce(monoid) | Primitive::Scan(monoid, _) => Some(&monoid.operator),
            Primitive::Distribute { digit: key, .. } | Primitive::SortStretches { key, .. } => {
                Some(key)
            }
            Primitive::Map(_) | Primitive::Select(_) | Primitive::Count | Primitive::Tally => None,
        }
    }

    pub fn function_mut(&mut self) -> Option<&mut Function> {
        match self {
            Primitive::Reduce(monoid) | Primitive::Scan(monoid, _) => Some(&mut monoid.operator),
            Primitive::Distribute { digit: key, .. } | Primitive::SortStretches { key, .. } => {
                Some(key)
            }
            Primitive::Map(_) | Primitive::Select(_) | Primitive::Count | Primitive::Tally => None,
        }
    }

    /// The new columns that a launch fills with elements.
    pub fn output_columns(&self) -> &[ColumnType] {
        match self {
            Primitive::Map(layout)
            | Primitive::Scan(_, layout)
            | Primitive::Select(layout)
            | Primitive::SortStretches { layout, .. }
            | Primitive::Distribute { layout, .. } => &layout.columns,
            Primitive::Reduce(_) | Primitive::Count | Primitive::Tally => &[],
        }
    }
}

impl Kernel {
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        [&self.producer].into_iter().chain(self.primitive.function())
    }

    /// The distinct places that can fault.
    pub fn sites(&self) -> Vec<Site> {
        let mut sites = Vec::new();
        for inst in self.functions().flat_map(Function::insts) {
            if let Inst::Fault(site) = inst
                && !sites.contains(site)
            {
                sites.push(*site);
            }
        }
        sites
    }
}
