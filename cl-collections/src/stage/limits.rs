//! How large a closure can be. Past these, a driver's compiler hangs or overflows its stack.

use crate::error::{Error, Result};
use crate::ir::{Function, Inst};

const MOST_OPERATIONS: usize = 50_000;
const DEEPEST_NESTING: usize = 200;
const MOST_VARIABLE_BYTES: usize = 64 << 10;

pub fn check(function: &Function) -> Result<()> {
    let (mut operations, mut depth, mut deepest) = (0, 0usize, 0);
    for inst in function.insts() {
        operations +=
            usize::from(!matches!(inst, Inst::Input(_) | Inst::Param(_) | Inst::Const(_)));
        depth = (depth + usize::from(inst.opens_block()))
            .saturating_sub(usize::from(*inst == Inst::End));
        deepest = deepest.max(depth);
    }
    let limits = [
        (
            operations,
            MOST_OPERATIONS,
            "operations, with its calls inlined",
            "use loops, or several steps",
        ),
        (deepest, DEEPEST_NESTING, "blocks inside each other", "use a loop or a table"),
        (
            function.variable_bytes(),
            MOST_VARIABLE_BYTES,
            "bytes of arrays and variables",
            "keep them in a `CLVec`",
        ),
    ];
    match limits.into_iter().find(|(has, most, ..)| has > most) {
        Some((has, most, what, cure)) => Err(Error::Closure {
            reason: format!("it has {has} {what}, and the most is {most}; {cure}"),
        }),
        None => Ok(()),
    }
}
