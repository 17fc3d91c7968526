//! A function's body.

use super::substitutes::{atomic_substitute, substitute};
use super::{Emitter, expression, types};
use crate::error::FaultKind;
use crate::ir::{AtomicOp, Function, Inst, Op, Site, Ty, Value};

struct Body<'a> {
    emitter: &'a Emitter<'a>,
    function: &'a Function,
    input: &'a dyn Fn(usize) -> String,
    sites: Vec<Site>,
    /// The open blocks, each with whether a `goto` leaves it.
    blocks: Vec<(Value, bool)>,
    is_exited: Vec<bool>,
    /// Bounds checks that have not branched yet: the flag that says all passed so far, and the site.
    unreported: Vec<(String, usize)>,
    depth: usize,
    text: String,
}

impl Emitter<'_> {
    /// Adds the braces and statements of a function that returns a struct of its outputs.
    pub(super) fn function(
        &mut self,
        result: &str,
        function: &Function,
        input: &dyn Fn(usize) -> String,
    ) {
        let keeps_registers =
            self.device.is_gpu() && !self.device.is_mesa && self.preloaded.is_empty();
        let unrolled =
            keeps_registers.then(|| function.with_arrays_in_registers(self.kernel)).flatten();
        let function = unrolled.as_ref().unwrap_or(function);
        let mut body = Body {
            emitter: self,
            function,
            input,
            sites: self.kernel.sites(),
            blocks: Vec::new(),
            is_exited: function.exited_blocks(),
            unreported: Vec::new(),
            depth: 1,
            text: String::new(),
        };
        // A lane that faults returns these zeros, and goes on to the skeleton's barriers.
        body.line(&format!("{result} item = {{0}};"));
        body.statements();
        for (field, &output) in function.outputs.iter().enumerate() {
            body.line(&format!("item.f{field} = {};", body.operand(output)));
        }
        body.line("return item;");
        let statements = body.text;
        emit!(self.text, "{{\n{statements}}}\n");
    }
}

impl Body<'_> {
    fn line(&mut self, line: &str) {
        emit!(self.text, "{:indent$}{line}", "", indent = 4 * self.depth);
    }

    fn operand(&self, value: Value) -> String {
        match self.function.body[value.index()] {
            (Ty::U64 | Ty::I64, Inst::Const(bits)) if !self.emitter.device.has_int64 => {
                bits.to_string()
            }
            (ty, Inst::Const(bits)) => self.emitter.constant(ty, bits),
            (ty, Inst::Param(slot)) if self.emitter.spills_params => {
                format!("(*(global const {} *)(params + {}))", types::in_memory(ty), 2 * slot)
            }
            (_, Inst::Param(slot)) => format!("p{slot}"),
            (_, Inst::Input(input)) => (self.input)(input as usize),
            (_, Inst::Stream { buffer, place }) => format!("x{buffer}_{place}"),
            _ => format!("v{}", value.0),
        }
    }

    fn offset(&self, offset: Value) -> String {
        self.function
            .constant(offset)
            .map_or_else(|| self.operand(offset), |offset| offset.to_string())
    }

    fn cell(&self, variable: Value, offset: Value) -> String {
        match self.function.inst(variable) {
            Inst::Variable { len: 1 } => format!("m{}", variable.0),
            _ => format!("m{}[{}]", variable.0, self.offset(offset)),
        }
    }

    /// A branch between two loads makes a GPU wait for them in turn. So in straight code a failed
    /// bounds check only turns off the loads after it, and faults where the code next branches.
    fn statements(&mut self) {
        let (body, mut index) = (&self.function.body, 0);
        while index < body.len() {
            if let [(_, Inst::If(fails)), (_, Inst::Fault(site)), (_, Inst::End), ..] =
                body[index..]
                && site.kind == FaultKind::IndexOutOfRange
                && self.emitter.device.is_gpu()
            {
                let earlier = self
                    .unreported
                    .last()
                    .map(|(passed, _)| format!("{passed} & "))
                    .unwrap_or_default();
                self.line(&format!(
                    "const bool in_range{index} = {earlier}!{};",
                    self.operand(fails)
                ));
                self.unreported.push((format!("in_range{index}"), self.site_number(site)));
                index += 3;
                continue;
            }
            let is_straight = match body[index].1 {
                Inst::Get { offset, .. } | Inst::Set { offset, .. } => {
                    self.function.constant(offset).is_some()
                }
                Inst::Input(_) | Inst::Param(_) | Inst::Const(_) | Inst::Stream { .. } => true,
                inst => matches!(inst, Inst::Apply(..) | Inst::Variable { .. } | Inst::Load { .. }),
            };
            if !is_straight {
                self.report_checks();
            }
            self.statement(Value(index as u32));
            index += 1;
        }
        self.report_checks();
    }

    fn report_checks(&mut self) {
        let checks = std::mem::take(&mut self.unreported);
        if let Some(((all_passed, last_site), earlier)) = checks.split_last() {
            let first_failed: String =
                earlier.iter().map(|(passed, site)| format!("!{passed} ? {site} : ")).collect();
            self.line(&format!("if (!{all_passed}) {{"));
            self.line(&format!(
                "    report_fault(status, ticket, first_site + ({first_failed}{last_site}));"
            ));
            self.line("    return item;");
            self.line("}");
        }
    }

    fn site_number(&self, site: Site) -> usize {
        self.sites.iter().position(|known| *known == site).unwrap_or(0)
    }

    fn statement(&mut self, this: Value) {
        let (ty, inst) = self.function.body[this.index()];
        let define = |value: String| format!("const {} v{} = {value};", types::name(ty), this.0);
        let line = match inst {
            Inst::Input(_)
            | Inst::Param(_)
            | Inst::Const(_)
            | Inst::Stream { .. }
            | Inst::Note(_)
            | Inst::Piece(_)
            | Inst::Walk { .. } => return,
            Inst::Apply(Op::Coordinate(axis), _) if usize::from(axis) < self.emitter.rank => {
                define(format!("c{axis}"))
            }
            Inst::Apply(op, operands) => {
                let spelled = operands.map(|operand| self.operand(operand));
                define(match substitute(self.function, (ty, op), operands, self.emitter.device) {
                    Some((helper, _)) => format!("{helper}({})", spelled[..op.arity()].join(", ")),
                    None => expression::apply(op, self.function.ty(operands[0]), ty, spelled),
                })
            }
            Inst::Variable { len: 1 } => format!("{} m{} = 0;", types::name(ty), this.0),
            Inst::Variable { len } => {
                format!("{} m{}[{len}];", types::name(ty.widened()), this.0)
            }
            Inst::Get { variable, offset } => define(self.cell(variable, offset)),
            Inst::Set { variable, offset, value } => {
                format!("{} = {};", self.cell(variable, offset), self.operand(value))
            }
            Inst::Load { .. } if self.emitter.preloaded.contains(&this) => return,
            Inst::Load { buffer, offset } => define(match self.unreported.last() {
                Some((passed, _)) => format!("{passed} ? b{buffer}[{}] : 0", self.offset(offset)),
                None => format!("b{buffer}[{}]", self.offset(offset)),
            }),
            Inst::Store { buffer, offset, value } => {
                format!("b{buffer}[{}] = {};", self.offset(offset), self.operand(value))
            }
            Inst::Atomic { op, buffer, offset, value } => {
                define(self.atomic(op, ty, buffer, offset, value))
            }
            Inst::If(condition) => {
                return self.open(this, &format!("if ({}) {{", self.operand(condition)));
            }
            Inst::Loop => return self.open(this, "for (;;) {"),
            Inst::Scope => return self.open(this, "{"),
            Inst::Else => {
                self.depth -= 1;
                self.line("} else {");
                return self.depth += 1;
            }
            Inst::End => return self.close(),
            Inst::Exit(target) => self.exit(target),
            Inst::Fault(site) => {
                let number = self.site_number(site);
                self.line(&format!(
                    "report_fault(status, ticket, first_site + {number}); // {}",
                    site.kind
                ));
                "return item;".into()
            }
        };
        self.line(&line);
    }

    fn atomic(&self, op: AtomicOp, ty: Ty, buffer: u32, offset: Value, value: Value) -> String {
        let is_core = ty.size() == 4 && self.emitter.device.version >= (1, 1);
        let (name, expected) = match op {
            // NVIDIA's loads are whole, and a cell that all read then stays in the cache.
            AtomicOp::Peek if self.emitter.device.has_warps() => {
                return format!("b{buffer}[{}]", self.offset(offset));
            }
            AtomicOp::Add | AtomicOp::Peek => ("add", String::new()),
            AtomicOp::And => ("and", String::new()),
            AtomicOp::Or => ("or", String::new()),
            AtomicOp::Xor => ("xor", String::new()),
            AtomicOp::Min => ("min", String::new()),
            AtomicOp::Max => ("max", String::new()),
            AtomicOp::CompareExchange(expected) => ("cmpxchg", self.operand(expected) + ", "),
        };
        let (offset, value, size) = (self.offset(offset), self.operand(value), ty.size());
        let cell = format!("(global {} *)b{buffer} + {offset}", types::name(ty));
        match atomic_substitute(ty, self.emitter.device) {
            Some((function, _)) if size < 4 => format!(
                "{function}((global uint *)b{buffer}, {offset} * {size}, {size}, {expected}{value})"
            ),
            Some((function, _)) => format!("{function}({cell}, {value})"),
            None if is_core => format!("atomic_{name}({cell}, {expected}{value})"),
            None => format!("atom_{name}({cell}, {expected}{value})"),
        }
    }

    fn needs_braces(&self, block: Value) -> bool {
        self.function.inst(block) != Inst::Scope || self.is_exited[block.index()]
    }

    fn open(&mut self, block: Value, line: &str) {
        self.blocks.push((block, false));
        if self.needs_braces(block) {
            self.line(line);
            self.depth += 1;
        }
    }

    fn close(&mut self) {
        if let Some((block, has_goto)) = self.blocks.pop()
            && self.needs_braces(block)
        {
            self.depth -= 1;
            self.line(&if has_goto { format!("}} after{}:;", block.0) } else { "}".into() });
        }
    }

    fn exit(&mut self, target: Value) -> String {
        let innermost_loop =
            self.blocks.iter().rfind(|(block, _)| self.function.inst(*block) == Inst::Loop);
        if innermost_loop.is_some_and(|(block, _)| *block == target) {
            return "break;".into();
        }
        self.blocks.iter_mut().for_each(|(block, has_goto)| *has_goto |= *block == target);
        format!("goto after{};", target.0)
    }
}
