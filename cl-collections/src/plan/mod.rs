//! Cuts the graph into tasks, and fuses each into a kernel. Nothing here runs one, and only
//! `rounds` marks nodes.

mod absorbing;
mod arrays;
mod fuse;
mod indexing;
mod monoid;
mod planner;
mod rounds;
mod script;
mod sharing;
mod step;
mod task;
#[cfg(test)]
mod tests;
mod weight;
mod window;

pub use fuse::Binding;
pub use planner::{Context, Need, inner_concat, plan, plan_ahead};
pub use rounds::{Review, Rhythm, Stretch, review};
pub use script::{Cue, Key, Launched, Outline};
pub use step::Step;
pub use task::{Action, Plan, Task};
pub use window::Windows;
