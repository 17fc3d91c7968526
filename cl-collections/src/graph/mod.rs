//! Collections as data: each is a node, with its elements or the recipe for them.

mod node;
mod operation;
mod overlay;
mod query;
mod usage;

pub use node::{Body, Handle, Keep, Loops, Node, Recipe, State};
pub use operation::{Fold, Grouping, Operation, Segments, Taps, View};
pub use overlay::{Overlay, Subject};
pub use query::{Join, Query};
pub use usage::RunId;
