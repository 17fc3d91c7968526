//! The closure language, against the same code run as plain Rust.

#[path = "../common/mod.rs"]
mod common;
#[macro_use]
mod compare;

mod abstraction;
mod adaptors;
mod captures;
mod casts;
mod control;
mod data;
mod effects;
mod enums;
mod fault_details;
mod faults;
mod floats;
mod functions;
mod integers;
mod iterators;
mod lanes;
mod lifetimes;
mod lints;
mod math;
mod names;
mod neighbours;
mod patterns;
mod references;
mod simd_math;
mod slices;
mod strips;
mod text;
mod translation;
mod updates;
mod vectors;
mod writes;
