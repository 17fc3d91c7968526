//! The closure language, against the same code run as plain Rust.

#[path = "../common/mod.rs"]
mod common;
#[macro_use]
mod compare;

mod captures;
mod casts;
mod control;
mod data;
mod faults;
mod floats;
mod functions;
mod integers;
mod iterators;
mod lanes;
mod lints;
mod math;
mod patterns;
mod simd_math;
mod translation;
mod vectors;
mod writes;
