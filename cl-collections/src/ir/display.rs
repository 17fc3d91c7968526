//! A function as text, which is what `explain` shows for the host.

use std::fmt;

use super::{Function, Inst, Ty, Value};

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

fn list(values: &[Value]) -> String {
    values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut depth = 0;
        for (this, &(ty, inst)) in (0..).map(Value).zip(&self.body) {
            let define = |value: String| format!("{this}: {ty:?} = {value}").to_lowercase();
            let line = match inst {
                Inst::Input(_) => define("index".into()),
                Inst::Param(slot) => define(format!("argument {slot}")),
                Inst::Const(bits) => define(match ty {
                    Ty::F32 => format!("{:?}", f32::from_bits(bits as u32)),
                    Ty::F64 => format!("{:?}", f64::from_bits(bits)),
                    _ => ty.integer(bits).to_string(),
                }),
                Inst::Apply(op, operands) => {
                    define(format!("{op:?} {}", list(&operands[..op.arity()])))
                }
                Inst::Variable { len } => define(format!("variable of {len}")),
                Inst::Get { variable, offset } => define(format!("{variable}[{offset}]")),
                Inst::Set { variable, offset, value } => format!("{variable}[{offset}] = {value}"),
                Inst::Stream { buffer, place } => define(format!("column{buffer}[index].{place}")),
                Inst::Walk { walk, buffer } => define(format!("walk {walk} in {buffer:?}")),
                Inst::Piece(piece) => define(format!("{piece:?}")),
                Inst::Load { buffer, offset } => define(format!("column{buffer}[{offset}]")),
                Inst::Store { buffer, offset, value } => {
                    format!("column{buffer}[{offset}] = {value}")
                }
                Inst::Atomic { op, buffer, offset, value } => {
                    define(format!("atomic {op:?} column{buffer}[{offset}], {value}"))
                }
                Inst::If(condition) => format!("if {condition} {{"),
                Inst::Else => "} else {".into(),
                Inst::Loop => format!("'{this}: loop {{"),
                Inst::Scope => format!("'{this}: {{"),
                Inst::End => "}".into(),
                Inst::Exit(block) => format!("break '{block}"),
                Inst::Note(value) => format!("note {value}"),
                Inst::Fault(site) => format!("fault: {}", site.kind),
            };
            depth -= usize::from(matches!(inst, Inst::Else | Inst::End));
            writeln!(f, "{:indent$}{line}", "", indent = 4 * depth)?;
            depth += usize::from(inst.opens_block() || inst == Inst::Else);
        }
        write!(f, "return {}", list(&self.outputs))
    }
}
