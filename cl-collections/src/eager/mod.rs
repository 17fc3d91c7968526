//! What takes several reads, with a decision between them. Like `algorithms`, it has no Rust types.

mod accumulating;
mod float_sum;
pub mod handwritten;
pub mod reading;
pub mod reducing;
pub mod searching;
mod wide;
pub mod writing;
