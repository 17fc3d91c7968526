//! Keeps `for_each` from losing an update, where two elements read and then store one cell.
//!
//! Each store gets the first of these that fits it:
//!
//! | The store | Becomes |
//! |---|---|
//! | No other element can reach its cell, or it reads nothing there | Itself |
//! | `out[j] = f(out[j])`, where what was read has no other effect before it | One atomic update |
//! | Nothing is written between the read and it, as in `if x > out[j] { out[j] = x }` | A compare-and-swap that starts over from the read |
//! | Any other | A claim on the cell. If two elements claim one, the caller runs all of them [`in_order`]. |

mod analysis;
mod offsets;
mod rewrite;

use std::ops::Range;

use self::analysis::Analysis;
pub use self::rewrite::{COLLISION, in_order};
use super::{Inst, Kernel, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Read,
    /// A column of this destination.
    Column(usize),
    /// Says which element may store a whole element of this destination.
    Owners(usize),
}

#[derive(Clone, PartialEq)]
enum Treatment {
    Plain,
    Atomic {
        loads: Vec<usize>,
        /// The instructions that lead from the loads to the value, or check it.
        steps: Vec<usize>,
        /// Later loads of the cell, which get the stored value.
        rereads: Vec<usize>,
        /// Whether later code uses the old value or the new one.
        is_observed: bool,
    },
    /// It starts over at the first of these instructions, with these variables as they were.
    Retried {
        loads: Vec<usize>,
        region: Range<usize>,
        variables: Vec<Value>,
    },
    Claimed,
}

impl Treatment {
    fn loads(&self) -> &[usize] {
        match self {
            Treatment::Atomic { loads, .. } | Treatment::Retried { loads, .. } => loads,
            Treatment::Plain | Treatment::Claimed => &[],
        }
    }
}

struct Store {
    at: usize,
    buffer: u32,
    offset: Value,
    value: Value,
    treatment: Treatment,
}

/// Rewrites the producer for a launch over `len` indices. Gives the buffers whose cells it claims:
/// for each, the kernel now takes one more, of zeros.
pub fn protect(kernel: &mut Kernel, roles: &[Role], params: &[u64], len: usize) -> Vec<usize> {
    let reads_a_destination = |inst: &Inst| matches!(*inst, Inst::Load { buffer, .. } if roles[buffer as usize] != Role::Read);
    if !kernel.producer.insts().any(reads_a_destination) {
        return Vec::new();
    }
    let stores = Analysis::of(kernel, params, len).stores(roles);
    rewrite::apply(kernel, roles, &stores)
}
