//! Random closures give the same results on every device as when rustc compiles them for a release.
//! The package `debug-build` runs the same generator's with debug assertions.
//!
//! The build script writes them, one test for each seed. For others than the quick set:
//!
//! ```sh
//! CLVEC_TEST_SEEDS=100..400 cargo test -p random-programs -p debug-build
//! ```

#[path = "../../common/mod.rs"]
mod common;
#[macro_use]
#[path = "suite.rs"]
mod random_programs;

mod regressions;
