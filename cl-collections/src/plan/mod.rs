//! The lazy graph of collections, and how it is cut and fused into steps.

mod fuse;
mod node;
mod reuse;
mod schedule;

pub use fuse::{Binding, Fuser, Step};
pub use node::{Body, Handle, Node, Operation, Placement, Recipe, State};
pub use reuse::Origin;
pub use schedule::{Limits, Need, Task, schedule};
