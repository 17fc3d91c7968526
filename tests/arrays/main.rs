//! `CLArray`, against ndarray and plain loops.

#[path = "../common/mod.rs"]
mod common;

mod axes;
#[allow(dead_code, reason = "the other suite uses all of it")]
#[path = "../algorithms/cases.rs"]
mod cases;
mod chains;
mod closures;
mod costs;
mod errors;
mod model;
mod products;
mod stencils;
