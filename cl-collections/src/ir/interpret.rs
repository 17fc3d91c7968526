//! Runs a function on known numbers.

use rustc_hash::FxHashMap;

use super::number::Number;
use super::{Function, Inst, Nesting};

/// Instructions, after which it gives up.
const MAX_STEPS: usize = 1 << 12;

/// Scalars, each of which may be unknown.
pub type Numbers = Vec<Option<Number>>;

impl Function {
    /// It gives nothing if the function faults, or branches on what is unknown.
    pub(super) fn interpret(
        &self,
        nesting: &Nesting,
        inputs: &[Option<Number>],
        param: &dyn Fn(u32) -> Option<u64>,
    ) -> Option<Numbers> {
        // These are visible outside their blocks, so they come first.
        let mut values = Numbers::from_iter(self.body.iter().map(|&(ty, inst)| match inst {
            Inst::Input(input) => inputs[input as usize],
            Inst::Const(bits) => Some(Number::of(ty, bits)),
            Inst::Param(slot) => param(slot).map(|bits| Number::of(ty, bits)),
            _ => None,
        }));
        let (mut cells, mut at) = (FxHashMap::default(), 0);
        for _ in 0..MAX_STEPS {
            let Some(&(ty, inst)) = self.body.get(at) else {
                return Some(self.outputs.iter().map(|output| values[output.index()]).collect());
            };
            let known = |value: super::Value| values[value.index()];
            match inst {
                Inst::Apply(op, operands) => {
                    values[at] = match operands.map(known) {
                        [Some(a), Some(b), Some(c)] => {
                            Number::apply(op, (self.ty(operands[0]), ty), [a, b, c])
                        }
                        _ => None,
                    };
                }
                Inst::Get { variable, offset } => {
                    values[at] =
                        cells.get(&(variable, known(offset)?.real() as usize)).copied().flatten();
                }
                Inst::Set { variable, offset, value } => {
                    cells.insert((variable, known(offset)?.real() as usize), known(value));
                }
                Inst::If(condition) if known(condition)?.real() == 0.0 => at = nesting.middle(at),
                Inst::Else => at = nesting.end(nesting.parent(at)?),
                Inst::Exit(block) => at = nesting.end(block.index()),
                Inst::End if self.body[nesting.parent(at)?].1 == Inst::Loop => {
                    at = nesting.parent(at)?
                }
                Inst::Fault(_) => return None,
                _ => {}
            }
            at += 1;
        }
        None
    }
}
