//! Functions: a flat list of instructions, in which markers open and close blocks.

use super::{Op, Piece, Site, Ty};

/// An instruction, by its position, and so its result. It is visible until its block ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Each gives the old value, and works on 32- and 64-bit integers. `Add` also works on floats, and
/// `CompareExchange` on narrower unsigned integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// As adding its operand, which is 0, but it may give an earlier value.
    Peek,
    /// Stores if the old value is this one.
    CompareExchange(Value),
}

/// Offsets count scalars, and the code before an access has checked them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inst {
    /// One of the function's arguments.
    Input(u32),
    /// A value that is the same for a whole launch.
    Param(u32),
    Const(u64),
    /// Operands past the operation's arity repeat the first.
    Apply(Op, [Value; 3]),

    /// `len` mutable scalars, private to one element's computation.
    Variable {
        len: u32,
    },
    Get {
        variable: Value,
        offset: Value,
    },
    Set {
        variable: Value,
        offset: Value,
        value: Value,
    },

    /// A scalar of the buffer's element at the producer's own index.
    Stream {
        buffer: u32,
        place: u32,
    },
    /// What a walk gives for the producer's own index, or the buffer's scalar there. The host
    /// makes these of `Op::Walked`.
    Walk {
        walk: u16,
        buffer: Option<u32>,
    },
    Piece(Piece),
    Load {
        buffer: u32,
        offset: Value,
    },
    Store {
        buffer: u32,
        offset: Value,
        value: Value,
    },
    Atomic {
        op: AtomicOp,
        buffer: u32,
        offset: Value,
        value: Value,
    },

    If(Value),
    Else,
    /// A block that repeats until an `Exit`.
    Loop,
    /// A block that an `Exit` can leave early.
    Scope,
    End,
    /// Jumps past the end of an enclosing `Loop` or `Scope`.
    Exit(Value),
    /// A number for the message of the `Fault` that follows. Only a kernel that looks for the
    /// cause of a fault keeps these.
    Note(Value),
    /// Abandons the function.
    Fault(Site),
}

impl Inst {
    /// Visits every instruction that this one refers to.
    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        match self {
            Inst::Apply(_, operands) | Inst::Piece(Piece::Steady { operands, .. }) => {
                operands.iter_mut().for_each(visit)
            }
            Inst::Get { variable, offset } => [variable, offset].into_iter().for_each(visit),
            Inst::Set { variable, offset, value } => {
                [variable, offset, value].into_iter().for_each(visit)
            }
            Inst::Store { offset, value, .. } => [offset, value].into_iter().for_each(visit),
            Inst::Atomic { op, offset, value, .. } => {
                if let AtomicOp::CompareExchange(expected) = op {
                    visit(expected);
                }
                [offset, value].into_iter().for_each(visit)
            }
            Inst::Load { offset: value, .. }
            | Inst::Piece(
                Piece::Run { offset: value, .. } | Piece::EndAt(value) | Piece::Any(value),
            )
            | Inst::If(value)
            | Inst::Exit(value)
            | Inst::Note(value) => visit(value),
            Inst::Input(_)
            | Inst::Param(_)
            | Inst::Const(_)
            | Inst::Variable { .. }
            | Inst::Stream { .. }
            | Inst::Walk { .. }
            | Inst::Piece(Piece::First | Piece::Lane)
            | Inst::Else
            | Inst::Loop
            | Inst::Scope
            | Inst::End
            | Inst::Fault(_) => {}
        }
    }

    pub fn for_each_operand(mut self, mut visit: impl FnMut(Value)) {
        self.for_each_operand_mut(|operand| visit(*operand));
    }

    pub fn buffer_mut(&mut self) -> Option<&mut u32> {
        match self {
            Inst::Stream { buffer, .. }
            | Inst::Load { buffer, .. }
            | Inst::Store { buffer, .. }
            | Inst::Atomic { buffer, .. } => Some(buffer),
            _ => None,
        }
    }

    /// Whether it is visible everywhere, whichever block it is in.
    pub fn is_global(&self) -> bool {
        matches!(self, Inst::Input(_) | Inst::Param(_) | Inst::Const(_))
    }

    pub fn opens_block(&self) -> bool {
        matches!(self, Inst::If(_) | Inst::Loop | Inst::Scope)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Function {
    /// Each instruction with its result's type, which is `Bool` where it has no result.
    pub body: Vec<(Ty, Inst)>,
    pub outputs: Vec<Value>,
}

impl Function {
    pub fn push(&mut self, ty: Ty, inst: Inst) -> Value {
        self.body.push((ty, inst));
        Value(self.body.len() as u32 - 1)
    }

    /// Adds each instruction of `other` through `add`, which is given its position there and its new
    /// operands. It gives the new values of `other`'s outputs.
    pub fn append(
        &mut self,
        other: &Function,
        mut add: impl FnMut(&mut Function, usize, (Ty, Inst)) -> Value,
    ) -> Vec<Value> {
        let mut moved_to = Vec::<Value>::with_capacity(other.body.len());
        for (at, &(ty, mut inst)) in other.body.iter().enumerate() {
            inst.for_each_operand_mut(|operand| *operand = moved_to[operand.index()]);
            moved_to.push(add(self, at, (ty, inst)));
        }
        other.outputs.iter().map(|output| moved_to[output.index()]).collect()
    }

    /// The condition and the site, if an `If` that only faults starts here. It takes three instructions.
    pub fn check_at(&self, at: usize) -> Option<(Value, Site)> {
        match self.body[at..] {
            [(_, Inst::If(flag)), (_, Inst::Fault(site)), (_, Inst::End), ..] => Some((flag, site)),
            _ => None,
        }
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.body[value.index()].0
    }

    pub fn inst(&self, value: Value) -> Inst {
        self.body[value.index()].1
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.body.get(value.index()) {
            Some(&(_, Inst::Const(bits))) => Some(bits),
            _ => None,
        }
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.body.iter().map(|(_, inst)| inst)
    }

    pub fn output_types(&self) -> impl Iterator<Item = Ty> + '_ {
        self.outputs.iter().map(|&output| self.ty(output))
    }

    pub fn has_loop(&self) -> bool {
        self.insts().any(|inst| *inst == Inst::Loop)
    }

    /// What one element's variables take, with each scalar in at least 32 bits.
    pub fn variable_bytes(&self) -> usize {
        let bytes = |&(ty, inst): &(Ty, Inst)| match inst {
            Inst::Variable { len } => len as usize * ty.size().max(4),
            _ => 0,
        };
        self.body.iter().map(bytes).fold(0, usize::saturating_add)
    }

    /// Takes back the open `If` at `branch`, if all that follows is cheap and harmless to run anyway.
    pub fn cancel_branch(&mut self, branch: Value) -> bool {
        const MAX_INSTRUCTIONS: usize = 24;
        let Some(((_, opener), block)) =
            self.body.get(branch.index()..).and_then(<[_]>::split_first)
        else {
            return false;
        };
        let is_harmless = |(_, inst): &(Ty, Inst)| match *inst {
            Inst::Apply(op, _) => !op.is_slow(),
            Inst::Get { offset, .. } => self.constant(offset).is_some(),
            Inst::Const(_) | Inst::Param(_) => true,
            _ => false,
        };
        let cancels = matches!(opener, Inst::If(_))
            && block.len() <= MAX_INSTRUCTIONS
            && block.iter().all(is_harmless);
        if cancels {
            self.body[branch.index()].1 = Inst::Const(0);
        }
        cancels
    }

    /// For each instruction, whether an `Exit` leaves the block that it opens.
    pub fn exited_blocks(&self) -> Vec<bool> {
        let mut is_exited = vec![false; self.body.len()];
        for inst in self.insts() {
            if let Inst::Exit(block) = inst {
                is_exited[block.index()] = true;
            }
        }
        is_exited
    }

    /// Whether the function is arithmetic alone, and so safe to run on any values.
    pub fn is_total(&self) -> bool {
        self.insts().all(|inst| inst.is_global() || matches!(inst, Inst::Apply(..)))
    }
}
