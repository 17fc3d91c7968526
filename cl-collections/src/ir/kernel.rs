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
}

/// An associative operator with an identity, which lets a back end pad as it likes.
///
/// If the operator can fault, the identity is all zeros: that is what a faulted lane hands on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Monoid {
    /// From the scalars of two elements to those of one.
    pub operator: Function,
    pub identity: Vec<u64>,
    pub commutes: bool,
}

impl Primitive {
    pub fn name(&self) -> &'static str {
        match self {
            Primitive::Map(_) => "map",
            Primitive::Reduce(_) => "reduce",
        }
    }

    pub fn monoid(&self) -> Option<&Monoid> {
        match self {
            Primitive::Map(_) => None,
            Primitive::Reduce(monoid) => Some(monoid),
        }
    }

    pub fn monoid_mut(&mut self) -> Option<&mut Monoid> {
        match self {
            Primitive::Map(_) => None,
            Primitive::Reduce(monoid) => Some(monoid),
        }
    }

    /// The new columns that a launch fills.
    pub fn output_columns(&self) -> &[ColumnType] {
        match self {
            Primitive::Map(layout) => &layout.columns,
            Primitive::Reduce(_) => &[],
        }
    }
}

impl Kernel {
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        let operator = self.primitive.monoid().map(|monoid| &monoid.operator);
        [&self.producer].into_iter().chain(operator)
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
