//! The lazy graph of collections, and how it is cut and fused into steps.

mod fuse;
mod node;
mod primitives;
mod recipe;
mod reuse;
mod schedule;
mod window;

pub use fuse::{Binding, Fuser, Step};
pub use node::{FusedReduce, Handle, Len, Node, Placement, State};
pub use recipe::{Body, Deferred, Operation, Recipe};
pub use reuse::Origin;
pub use schedule::{Limits, Need, Task, schedule};
pub use window::Windows;
