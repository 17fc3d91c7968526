//! `CLVec`'s methods, and how they are planned and run.

#[path = "../common/mod.rs"]
mod common;

mod elementwise;
mod fallback;
mod fusion;
mod loops;
mod operators;
mod processes;
mod reduce;
mod scalars;
mod sources;
