//! Collections as data: each is a node, with its elements or the recipe for them.

mod node;
mod operation;
mod overlay;
mod pins;
mod usage;

pub use node::{Body, Handle, Keep, Node, Recipe, State};
pub use operation::{Grouping, Operation, View};
pub use overlay::Overlay;
pub use usage::RunId;
