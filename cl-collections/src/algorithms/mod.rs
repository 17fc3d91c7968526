//! Collections from collections, with no Rust types: handles, layouts and bodies in, handles out.
//!
//! They only add to the graph. A few of its operations choose their kernels by the data or the device, and
//! so are lowered when they are read, through an [`Evaluator`].

pub mod arrays;
mod basics;
pub mod counting;
mod edges;
pub mod extremes;
pub mod flattening;
mod formula;
pub mod grouping;
pub mod merging;
mod operator;
pub mod prefixes;
pub mod queries;
pub mod ranking;
pub mod sample;
pub mod segments;
pub mod selecting;
pub mod sort;
pub mod sources;
pub mod views;

pub use basics::{Evaluator, Purpose, invalid, zip};
pub use formula::Formula;
pub use operator::{Operator, Reducer};
