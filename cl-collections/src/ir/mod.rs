//! The intermediate representation: scalar values and structured control flow, as plain
//! hashable data. Captured values appear only as slots, so a new value is the same kernel.

mod arrays;
mod associativity;
mod closure;
mod cost;
mod display;
mod fault;
mod flow;
#[cfg(feature = "num-complex-04")]
mod fourier;
mod function;
mod hoist;
mod index_map;
mod interpret;
mod kernel;
mod math;
mod narrow;
mod nesting;
mod number;
mod numbering;
mod op;
mod operator;
mod piece;
mod probe;
mod prune;
mod queries;
mod relax;
mod split;
mod straighten;
mod ty;
pub mod updates;
mod verify;

pub use arrays::{Contraction, SegmentForm, Segmented, Tiled};
pub use closure::{BufferSlot, Closure, Param};
pub use cost::Cost;
pub use fault::{Fragment, Message, POSITION_NOTES, Site};
pub use flow::Flow;
#[cfg(feature = "num-complex-04")]
pub use fourier::FourierPass;
pub use function::{AtomicOp, Function, Inst, Value};
pub use index_map::{Axis, Beyond, IndexMap, Strided, Walk};
pub use kernel::{Arguments, BufferType, Kernel, Launch, Monoid, Outcome, Primitive};
pub use math::Math;
pub(crate) use math::math_table;
pub use narrow::Narrowing;
pub use nesting::Nesting;
pub use number::fold_integers;
pub use numbering::Numbered;
pub use op::Op;
pub use piece::{Piece, Steady};
pub use probe::Found;
pub use queries::{Expansion, Keyed, Merge, MergeForm};
pub use ty::{ColumnType, Layout, Ty};
