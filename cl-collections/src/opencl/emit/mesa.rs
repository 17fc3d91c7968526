//! Ways around Mesa's faults. Other drivers get the plain code.

use super::{Emitter, types};
use crate::ir::{Function, Inst, Ty};

/// A function that is not inlined has a count of rounds of its own, which no check would see.
const INLINE_ALL: &str =
    "#pragma clang attribute push (__attribute__((always_inline)), apply_to = function)\n";
const UNKNOWN_ZERO: &str = "(get_work_dim() - 1)";
const CHECK: &str = "check_loops(status, ticket);";

/// llvmpipe ignores the conditions of branches that are nested more than 80 deep, or crashes. The
/// rest is left for the skeleton's.
const MAX_NESTING: usize = 64;

/// Why llvmpipe cannot run a function, if so. Its compiler nests all that follows a jump out of a
/// block in a branch, until that block ends.
pub fn check_nesting(function: &Function) -> Result<(), String> {
    // Each open block with the jumps that leave it, from the function's own.
    let (mut open, mut deepest) = (vec![(usize::MAX, 0)], 0);
    for (at, inst) in function.insts().enumerate() {
        match *inst {
            Inst::If(_) | Inst::Loop => open.push((at, 1)),
            Inst::Scope => open.push((at, 0)),
            Inst::End => drop(open.pop()),
            Inst::Exit(block) => {
                open.iter_mut().filter(|it| it.0 == block.index()).for_each(|it| it.1 += 1)
            }
            Inst::Fault(_) => open[0].1 += 1,
            _ => continue,
        }
        deepest = deepest.max(open.iter().map(|it| it.1).sum());
    }
    match deepest {
        ..=MAX_NESTING => Ok(()),
        _ => Err(format!(
            "it nests at most {MAX_NESTING} branches and checks, and this step has {deepest}"
        )),
    }
}

impl Emitter<'_> {
    /// What qualifies a struct's fields. Mesa 25.0 does not see that copying a struct reads it, and
    /// so drops all but the last of an unrolled loop's stores to a field, unless that is volatile.
    pub(super) fn field_qualifier(&self) -> &'static str {
        if self.device.is_mesa { "volatile " } else { "" }
    }

    /// Hides some constants from Mesa. It folds `x + 0.0` and `x * 0.0` whatever the sign of `x`,
    /// llvmpipe can crash while it compiles a choice between a byte and a constant, and 22.3 compares
    /// a widened `i32` with a constant wrongly.
    pub(super) fn constant(&self, ty: Ty, bits: u64) -> String {
        let (constant, name) = (types::constant(ty, bits), types::name(ty));
        match ty {
            _ if !self.device.is_mesa => constant,
            Ty::F32 | Ty::F64 if bits << (65 - ty.bits()) == 0 => {
                format!("copysign(({name}){UNKNOWN_ZERO}, {constant})")
            }
            Ty::U8 | Ty::I8 | Ty::I64 => format!("(({name})({constant} + {UNKNOWN_ZERO}))"),
            _ => constant,
        }
    }

    /// Has the kernel function, which is the last in the text, check its loops wherever it ends.
    pub(super) fn report_cut_loops(&mut self) {
        let (helpers, kernel) = self.text.split_at(self.text.rfind("\nkernel ").unwrap_or(0));
        let kernel = kernel.trim_end().strip_suffix('}').unwrap_or(kernel);
        self.text = format!(
            "{INLINE_ALL}{helpers}\n{}#pragma clang attribute pop\n{}    {CHECK}\n}}\n",
            include_str!("../kernels/cut_loops.cl"),
            kernel.replace("return;", &format!("{{ {CHECK} return; }}"))
        );
    }
}
