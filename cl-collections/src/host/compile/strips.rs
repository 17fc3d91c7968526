//! Gives a function the shape that `native::strips` takes: what a whole piece shares, and then one
//! loop, each round of which is a strip of elements.

use super::divergence::Divergence;
use super::{limits, lower, masks, pieces, schedule};
use crate::host::native::{Outputs, Stripped, Strips};
use crate::host::simd::SimdLevel;
use crate::ir::{Function, Inst, Kernel, Nesting, Piece, Ty, Value};

/// A longer function gains little over its runs, and would take milliseconds to assemble.
const LONGEST: usize = 1500;

pub fn strips(
    function: &Function,
    kernel: &Kernel,
    level: SimdLevel,
    outputs: &Outputs,
) -> Option<Strips> {
    let has_effect =
        |inst: &Inst| matches!(inst, Inst::Note(_) | Inst::Store { .. } | Inst::Atomic { .. });
    if function.body.len() > LONGEST || function.insts().any(has_effect) {
        return None;
    }
    let divergence = |function: &Function| Divergence::of(function, &Nesting::of(function), kernel);
    let function = limits::with_limits(pieces::in_pieces(function).as_ref().unwrap_or(function));
    let masked = masks::masked(&function, &Nesting::of(&function), &divergence(&function))?;
    let parts = |inst: &Inst| matches!(inst, Inst::Piece(Piece::Any(_)));
    let (is_masked, varying) = (masked.insts().any(parts), divergence(&masked));
    let mut function = lower::lower_beside_packed(&masked, &|value| varying.varies(value));
    // Folding can make a value shared after all, and scalar code takes no packed operation.
    let varying = divergence(&function);
    if (0..function.body.len() as u32)
        .map(Value)
        .any(|it| !varying.varies(it) && lower::is_packed(&function, it))
    {
        function = lower::lower(&masked);
    }
    let function = schedule::scheduled(&function, &divergence(&function), &|_| false);
    let (function, start) = in_one_loop(function);
    let divergence = divergence(&function);
    let stripped =
        Stripped { function: &function, start, varies: &|it| divergence.varies(it), is_masked };
    Strips::new(&stripped, kernel, level, outputs).filter(|_| function.body.len() <= 2 * LONGEST)
}

/// With where the loop starts.
fn in_one_loop(mut function: Function) -> (Function, usize) {
    let (count, nesting) = (function.body.len(), Nesting::of(&function));
    let mut is_before = vec![false; count];
    for (at, &inst) in function.insts().enumerate() {
        let mut is_shared = true;
        inst.for_each_operand(|operand| is_shared &= is_before[operand.index()]);
        let is_certain = is_shared && nesting.parent(at).is_none();
        match inst {
            Inst::Const(_) | Inst::Param(_) | Inst::Piece(Piece::First) => is_before[at] = true,
            Inst::Apply(..) | Inst::Load { .. } => is_before[at] = is_shared,
            Inst::Piece(Piece::EndAt(_)) => is_before[at] = is_certain,
            _ if function.check_at(at).is_some() => is_before[at..at + 3].fill(is_certain),
            _ => {}
        }
    }
    let (before, inside): (Vec<_>, Vec<_>) = (0..count).partition(|&at| is_before[at]);
    let [opener, end] =
        [Inst::Loop, Inst::End].map(|inst| function.push(Ty::Bool, inst)).map(Value::index);
    (
        schedule::reordered(&function, [&before[..], &[opener], &inside, &[end]].concat()),
        before.len(),
    )
}
