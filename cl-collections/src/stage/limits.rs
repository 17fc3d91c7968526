//! How large a closure can be. Past these, a driver's compiler hangs or overflows its stack.

use crate::error::{Error, Result};
use crate::ir::{Function, Inst};

const MAX_OPERATIONS: usize = 50_000;
const DEEPEST_NESTING: usize = 200;
const MAX_VARIABLE_BYTES: usize = 64 << 10;

pub fn check(function: &Function) -> Result<()> {
    let (mut operations, mut depth, mut deepest) = (0, 0usize, 0);
    for inst in function.insts() {
        operations += usize::from(!inst.is_global());
        depth = (depth + usize::from(inst.opens_block()))
            .saturating_sub(usize::from(*inst == Inst::End));
        deepest = deepest.max(depth);
    }
    let (inlined, bytes) = ("operations, with its calls inlined", function.variable_bytes());
    at_most(operations, MAX_OPERATIONS, inlined, "use loops, or several steps")?;
    at_most(deepest, DEEPEST_NESTING, "blocks inside each other", "use a loop or a table")?;
    at_most(bytes, MAX_VARIABLE_BYTES, "bytes of arrays and variables", "keep them in a `CLVec`")
}

fn at_most(has: usize, most: usize, what: &str, cure: &str) -> Result<()> {
    let reason = || format!("it has {has} {what}, and the most is {most}; {cure}");
    if has <= most { Ok(()) } else { Err(Error::Closure { reason: reason() }) }
}
