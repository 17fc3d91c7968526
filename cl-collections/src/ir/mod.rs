//! The intermediate representation: scalar values and structured control flow, as plain
//! hashable data. Captured values appear only as slots, so a new value is the same kernel.

mod display;
mod function;
mod kernel;
mod math;
mod narrow;
mod op;
mod prune;
mod relax;
mod ty;

pub use function::{AtomicOp, Function, Inst, Site, Value};
pub use kernel::{BufferType, Extra, Kernel, Monoid, Primitive};
pub use math::Math;
pub(crate) use math::math_table;
pub use narrow::Narrowing;
pub use op::Op;
pub use ty::{ColumnType, Layout, Ty};
