//! A kernel: one primitive with a producer fused in front. It is the key of every cache.

use super::{
    ColumnType, Contraction, Cost, Expansion, Function, Inst, Keyed, Layout, Merge, Segmented,
    Site, Tiled, Ty, Walk,
};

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
    /// All are combined into one, which goes to the host if the layout is empty. Otherwise it is
    /// stored in the first columns, and the others get each element's further scalars.
    Reduce(Monoid, Layout),
    /// Each is combined with all before it, and stored.
    Scan(Monoid, Layout),
    /// As a scan, along the middle one of the sizes `[outer, len, inner]`. The identity means nothing.
    AxisScan(Monoid, Layout),
    #[cfg(feature = "num-complex-04")]
    Fourier(super::FourierPass),
    Tiled(Tiled),
    Segmented(Box<Segmented>),
    Contraction(Box<Contraction>),
    Keyed(Box<Keyed>),
    Merge(Merge),
    Expansion(Expansion),
    /// Those are stored whose last scalar, which is not stored, is true.
    Select(Layout),
    /// As a select into the first half of the columns, with the others in the second half.
    Partition(Layout),
    /// Each scalar is a `U32` that names a bin to count in, or none if it is past the last.
    Histogram,
    /// The first scalar names a bin, or none. Each bin gets a `U64` for its count, and one for the
    /// wrapping sum of each further scalar, which is an integer.
    DenseSum,
    /// They are dealt into buckets by one byte of an unsigned key, and each bucket is sorted by the
    /// lower ones.
    BucketSort {
        key: Function,
        layout: Layout,
    },
    /// A few are stored in the order of an unsigned key, and otherwise in their own.
    SmallSort {
        key: Function,
        layout: Layout,
    },
    /// They are stored in the order of an 8-bit digit, and otherwise in their own.
    RadixPass {
        /// From the scalars of an element to a `U32`.
        digit: Function,
        layout: Layout,
        /// Whether there are 2^30 elements or more, which some forms cannot count.
        is_huge: bool,
        /// Whether there are too few to fill a GPU with long tiles.
        is_short: bool,
    },
}

/// One run of a kernel, as each back end is given it.
pub struct Launch<'a, Buffer> {
    pub kernel: &'a Kernel,
    /// The producer runs for each index below this.
    pub len: usize,
    pub arguments: &'a Arguments,
    pub params: &'a [u64],
    pub buffers: &'a [Buffer],
    /// The count of an `Outcome::Counted`, which a scan or a reduce takes in place of `len`.
    pub length: Option<&'a Buffer>,
    /// A histogram that has a radix pass's digits, from `Arguments::first_bin`, or segments' offsets.
    pub counts: Option<&'a Buffer>,
}

/// What each back end gives for a launch.
pub enum Outcome<Buffer> {
    Columns {
        len: usize,
        columns: Vec<Buffer>,
    },
    /// Columns with room for `Arguments::output_len` elements, and a buffer that says how many
    /// they have.
    Counted {
        count: Buffer,
        columns: Vec<Buffer>,
    },
    /// The scalars of a reduce's item, and then any `Launch::length`.
    Total(Vec<u64>),
}

/// What a primitive is told at a launch, beside the kernel's own parameters.
#[derive(Clone, Default, Hash)]
pub struct Arguments {
    /// The result's length. For a select it is an upper bound.
    pub output_len: usize,
    /// Whether a select leaves its count on the device, and so does not wait.
    pub leaves_count: bool,
    /// The length that shapes a reduce's tree: that of the whole, where a launch takes one window.
    pub tree_len: usize,
    pub first_bin: usize,
    /// Where each bucket starts in the result.
    pub digit_starts: Vec<usize>,
    /// The bytes of a key to sort by, from the least significant.
    pub key_bytes: Vec<usize>,
    /// The lengths of axes.
    pub sizes: Vec<usize>,
    pub walks: Vec<Walk>,
}

/// An associative operator with an identity, which lets a back end pad as it likes.
///
/// If the operator can fault, the identity is all zeros: that is what a faulted lane hands on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Monoid {
    /// From the scalars of two elements to those of one.
    pub operator: Function,
    pub identity: Vec<u64>,
    /// Whether operands may change places.
    pub commutes: bool,
    /// Whether the result depends on the grouping, as a rounded one does. The tree may then depend
    /// on the length, the operator and the device, but not on the producer.
    pub has_fixed_tree: bool,
    /// Whether a scan must add the carries to an element one by one, from the nearest, where each
    /// carry is the last result of the part that it stands for. A running sum of floats then
    /// never falls where they are positive, since each rounding keeps the order.
    pub nests_carries: bool,
    /// Where a fixed tree serves several results, the operator that it would have alone.
    pub sole_operator: Option<Function>,
}

impl Monoid {
    /// A producer that takes a total after its index, and gives it with its element added. That is
    /// for an operator that commutes, and a producer that gives nothing else.
    pub fn after(&self, producer: &Function) -> Option<Function> {
        let scalars = self.identity.len();
        if !self.commutes || producer.outputs.len() != scalars {
            return None;
        }
        let mut both = producer.clone();
        both.outputs = both.append(&self.operator, |both, _, (ty, inst)| match inst {
            Inst::Input(number) => match (number as usize).checked_sub(scalars) {
                Some(scalar) => producer.outputs[scalar],
                None => both.push(ty, Inst::Input(number + 1)),
            },
            _ => both.push(ty, inst),
        });
        Some(both)
    }
}

impl Primitive {
    pub fn name(&self) -> &'static str {
        match self {
            Primitive::Map(_) => "map",
            Primitive::Reduce(..) => "reduce",
            Primitive::Scan(..) => "scan",
            Primitive::AxisScan(..) => "axis scan",
            #[cfg(feature = "num-complex-04")]
            Primitive::Fourier(_) => "Fourier pass",
            Primitive::Tiled(_) => "tiled map",
            Primitive::Segmented(_) => "segmented reduce",
            Primitive::Contraction(_) => "contraction",
            Primitive::Keyed(_) => "keyed reduce",
            Primitive::Merge(_) => "merge",
            Primitive::Expansion(_) => "expansion",
            Primitive::Select(_) => "select",
            Primitive::Partition(_) => "partition",
            Primitive::SmallSort { .. } => "small sort",
            Primitive::Histogram => "histogram",
            Primitive::DenseSum => "dense sum",
            Primitive::BucketSort { .. } => "bucket sort",
            Primitive::RadixPass { .. } => "radix pass",
        }
    }

    /// The primitive's own function: an operator, or a digit.
    pub fn function(&self) -> Option<&Function> {
        match self {
            Primitive::Reduce(monoid, _)
            | Primitive::Scan(monoid, _)
            | Primitive::AxisScan(monoid, _) => Some(&monoid.operator),
            Primitive::Keyed(it) => Some(&it.monoid.operator),
            Primitive::Expansion(it) => Some(&it.item),
            Primitive::RadixPass { digit: key, .. }
            | Primitive::BucketSort { key, .. }
            | Primitive::SmallSort { key, .. } => Some(key),
            _ => None,
        }
    }

    /// That, or all of its functions where it has several.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        let (monoids, others): (&[Monoid], &[Function]) = match self {
            Primitive::Segmented(it) => (&it.monoids, &it.later),
            Primitive::Contraction(it) => (&[], &it.functions),
            Primitive::Merge(it) => (&[], &it.functions),
            _ => (&[], self.function().map_or(&[], std::slice::from_ref)),
        };
        monoids.iter().map(|monoid| &monoid.operator).chain(others)
    }

    pub fn functions_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        use std::slice::from_mut;
        let (monoids, others): (&mut [Monoid], &mut [Function]) = match self {
            Primitive::Segmented(it) => (&mut it.monoids, &mut it.later),
            Primitive::Contraction(it) => (&mut [], &mut it.functions),
            Primitive::Merge(it) => (&mut [], &mut it.functions),
            Primitive::Keyed(it) => (from_mut(&mut it.monoid), &mut []),
            Primitive::Expansion(it) => (&mut [], from_mut(&mut it.item)),
            Primitive::Reduce(monoid, _)
            | Primitive::Scan(monoid, _)
            | Primitive::AxisScan(monoid, _) => (from_mut(monoid), &mut []),
            Primitive::RadixPass { digit: key, .. }
            | Primitive::BucketSort { key, .. }
            | Primitive::SmallSort { key, .. } => (&mut [], from_mut(key)),
            _ => (&mut [], &mut []),
        };
        monoids.iter_mut().map(|monoid| &mut monoid.operator).chain(others)
    }

    /// The inputs of its first function, where the producer gives these scalars.
    pub fn operands(&self, item: &[Ty]) -> Vec<Ty> {
        match self {
            Primitive::AxisScan(..) | Primitive::Merge(_) => item.repeat(2),
            Primitive::Keyed(_) => item[1..].repeat(2),
            Primitive::Expansion(_) => [item, &[Ty::USIZE]].concat(),
            _ => item.into(),
        }
    }

    /// How many of an item's first scalars name a bin. An element that a filter drops names none,
    /// so such a primitive needs no positions.
    pub fn bins_per_item(&self, scalars: usize) -> usize {
        match self {
            Primitive::Histogram => scalars,
            Primitive::DenseSum | Primitive::Keyed(_) => 1,
            _ => 0,
        }
    }

    pub fn has_fixed_tree(&self) -> bool {
        self.fixed_operator().is_some()
    }

    /// The operator that shapes a fixed tree.
    pub fn fixed_operator(&self) -> Option<&Function> {
        let (Primitive::Reduce(monoid, _) | Primitive::Scan(monoid, _)) = self else { return None };
        monoid.has_fixed_tree.then(|| monoid.sole_operator.as_ref().unwrap_or(&monoid.operator))
    }

    /// The new columns that a launch fills.
    pub fn output_columns(&self) -> &[ColumnType] {
        match self {
            Primitive::Map(layout)
            | Primitive::Reduce(_, layout)
            | Primitive::Scan(_, layout)
            | Primitive::AxisScan(_, layout)
            | Primitive::Tiled(Tiled { layout, .. })
            | Primitive::Merge(Merge { layout, .. })
            | Primitive::Expansion(Expansion { layout, .. })
            | Primitive::Select(layout)
            | Primitive::Partition(layout)
            | Primitive::BucketSort { layout, .. }
            | Primitive::SmallSort { layout, .. }
            | Primitive::RadixPass { layout, .. } => &layout.columns,
            #[cfg(feature = "num-complex-04")]
            Primitive::Fourier(it) => &it.layout.columns,
            Primitive::Segmented(it) => &it.layout.columns,
            Primitive::Contraction(it) => &it.layout.columns,
            Primitive::Keyed(it) => &it.layout.columns,
            Primitive::Histogram | Primitive::DenseSum => &[],
        }
    }

    /// How many of those hold a reduce's one result.
    pub fn total_columns(&self) -> usize {
        let Primitive::Reduce(monoid, layout) = self else { return 0 };
        layout
            .scalars
            .get(monoid.identity.len())
            .map_or(layout.columns.len(), |&(column, _)| column)
    }

    /// The bytes of each, for a result of so many elements.
    pub fn output_sizes(&self, len: usize) -> impl Iterator<Item = usize> {
        let (columns, totals) = (self.output_columns().iter().enumerate(), self.total_columns());
        columns.map(move |(at, it)| it.stride().saturating_mul(if at < totals { 1 } else { len }))
    }
}

impl Kernel {
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        [&self.producer].into_iter().chain(self.primitive.functions())
    }

    pub fn cost(&self) -> Cost {
        Cost::of(self.functions())
    }

    /// The functions that may decide how elements are dealt out.
    pub fn shaping_functions(&self) -> impl Iterator<Item = &Function> {
        let fixed = self.primitive.fixed_operator();
        fixed.into_iter().chain(self.functions().filter(move |_| fixed.is_none()))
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
