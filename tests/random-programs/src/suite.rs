//! A test for each generated program.

mod compare;
pub mod inputs;
#[allow(dead_code, reason = "a few programs use only some")]
pub mod items;

use std::collections::HashSet;

pub use compare::Program;

/// Hands the same tokens to rustc and to `cl!`. `$given` and `$theirs` name their captures.
macro_rules! program {
    ($name:ident, $seed:literal, $source:literal, $given:ident, $theirs:ident, $($closure:tt)*) => {
        mod $name {
            use cl_collections::cl;

            #[allow(unused_imports)]
            use crate::random_programs::{Program, inputs::Input, items::*};

            pub const PROGRAM: Program = Program {
                seed: $seed,
                source: $source,
                plain: |input, [$given, $theirs]| ($($closure)*)(input),
                staged: |inputs, [$given, $theirs]| inputs.map(cl!($($closure)*)),
            };

            #[test]
            fn agrees_with_rustc() {
                PROGRAM.check();
            }
        }
    };
}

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
