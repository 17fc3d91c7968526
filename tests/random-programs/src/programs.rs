//! Random closures give the same results on every device as when rustc compiles them.
//!
//! The build script writes them, one test for each seed. For others than the quick set:
//!
//! ```sh
//! CLVEC_TEST_SEEDS=100..400 cargo test -p random-programs
//! ```

#[path = "../../common/mod.rs"]
mod common;
mod compare;
mod inputs;

use std::collections::HashSet;

use compare::Program;

/// Hands the same tokens to rustc and to `cl!`. `$given` is the name of their captures.
macro_rules! program {
    ($name:ident, $seed:literal, $source:literal, $given:ident, $($closure:tt)*) => {
        mod $name {
            use cl_collections::cl;

            use crate::inputs::Input;

            pub const PROGRAM: crate::Program = crate::Program {
                seed: $seed,
                source: $source,
                plain: |input, $given| ($($closure)*)(input),
                staged: |inputs, $given| inputs.map(cl!($($closure)*)),
            };

            #[test]
            fn agrees_with_rustc() {
                PROGRAM.check();
            }
        }
    };
}

mod regressions;

#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all, reason = "random code")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}

/// A generator whose programs all return early, or all panic, would pass and prove nothing.
#[test]
fn programs_depend_on_their_inputs() {
    let (mut varied, mut faulting) = (0, 0);
    for expected in generated::ALL.iter().map(Program::expected) {
        varied += usize::from(expected.outputs.iter().collect::<HashSet<_>>().len() >= 50);
        faulting += usize::from(!expected.panicking.is_empty() && !expected.outputs.is_empty());
    }
    let count = generated::ALL.len();
    println!("of {count} programs, {varied} vary widely and {faulting} panic for some inputs");
    // A few seeds, chosen to repeat a failure, are no sample.
    assert!(count < 40 || (varied >= count * 3 / 4 && faulting > 0));
}
