//! Cuts the graph into tasks, and fuses each into a kernel. Nothing here runs one, or changes a node.

mod fuse;
mod monoid;
mod planner;
mod rounds;
mod sharing;
mod step;
#[cfg(test)]
mod tests;
mod weight;
mod window;

pub use fuse::Binding;
pub use planner::{Action, Context, Need, Plan, Task, inner_concat, plan, plan_ahead};
pub use rounds::{Review, Rhythm, Stretch, review};
pub use step::Step;
pub use window::Windows;
