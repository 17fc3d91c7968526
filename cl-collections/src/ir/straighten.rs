//! Takes out the variables, branches and loops that cost more than they save.
//!
//! A variable's last value is remembered, and stored only where control flow needs it. A cheap
//! `if` becomes a select of what its arms assign, and a short loop of known length is unrolled.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Function, Inst, Kernel, Nesting, Numbered, Op, Ty, Value};

const LONGEST_REMEMBERED_ARRAY: u32 = 32;
const REMEMBERED_CHECKS: usize = 64;
const MAX_FLATTENED_OPERATIONS: usize = 24;
/// A longer array would not fit in a GPU's registers.
const LONGEST_ARRAY_IN_REGISTERS: u32 = 128;

/// The most that unrolling one loop may take.
#[derive(Clone, Copy)]
struct Unrolling {
    rounds: usize,
    instructions: usize,
}

/// A new variable's position, and an offset into it.
type Cell = (u32, u64);

#[derive(Clone, Copy, PartialEq)]
enum Held {
    Nothing,
    Stored(Value),
    Unstored(Value),
}

struct Straightener<'a> {
    old: &'a Function,
    kernel: &'a Kernel,
    unrolling: Unrolling,
    nesting: Nesting,
    exits: Vec<usize>,
    /// The variables whose cells are tracked: short ones with only constant offsets.
    is_remembered: Vec<bool>,
    out: Numbered,
    moved_to: Vec<Value>,
    cells: BTreeMap<Cell, Held>,
    /// The flags that are false here, since they would have faulted.
    checked: Vec<Value>,
}

impl Function {
    pub fn straightened(&self, kernel: &Kernel) -> Function {
        let unrolling = Unrolling { rounds: 16, instructions: 1024 };
        let once = pass(self, kernel, unrolling);
        // With constant offsets and fewer checks, a second pass can take out more.
        if self.has_loop()
            || once.insts().any(|inst| *inst == Inst::Else || matches!(inst, Inst::Set { .. }))
        {
            pass(&once, kernel, unrolling)
        } else {
            once
        }
    }

    /// The same with its short loops unrolled, if that leaves no short array with a computed index.
    /// One such index puts the whole array in a GPU's memory, and drivers stop unrolling early.
    pub fn with_arrays_in_registers(&self, kernel: &Kernel) -> Option<Function> {
        let unrolling = Unrolling { rounds: 128, instructions: 4096 };
        let unrolled =
            (self.has_loop() && self.indexes_short_array()).then(|| pass(self, kernel, unrolling));
        unrolled.filter(|unrolled| !unrolled.indexes_short_array())
    }

    fn indexes_short_array(&self) -> bool {
        self.insts().any(|inst| match *inst {
            Inst::Get { variable, offset } | Inst::Set { variable, offset, .. } => {
                self.constant(offset).is_none()
                    && matches!(
                        self.inst(variable),
                        Inst::Variable { len: ..=LONGEST_ARRAY_IN_REGISTERS }
                    )
            }
            _ => false,
        })
    }
}

fn pass(old: &Function, kernel: &Kernel, unrolling: Unrolling) -> Function {
    let count = old.body.len();
    let (mut exits, mut is_remembered) = (vec![0; count], vec![false; count]);
    for (index, inst) in old.insts().enumerate() {
        match *inst {
            Inst::Variable { len } => is_remembered[index] = len <= LONGEST_REMEMBERED_ARRAY,
            Inst::Get { variable, offset } | Inst::Set { variable, offset, .. } => {
                is_remembered[variable.index()] &= old.constant(offset).is_some();
            }
            Inst::Exit(block) => exits[block.index()] += 1,
            _ => {}
        }
    }
    let mut this = Straightener {
        old,
        kernel,
        unrolling,
        nesting: Nesting::of(old),
        exits,
        is_remembered,
        out: Numbered::default(),
        moved_to: vec![Value(0); count],
        cells: BTreeMap::new(),
        checked: Vec::new(),
    };
    // These are visible everywhere, even if their block is left out.
    for (index, &(ty, inst)) in old.body.iter().enumerate() {
        if inst.is_global() {
            this.moved_to[index] = this.out.pure(ty, inst);
        }
    }
    this.translate(0..count);
    let outputs = old.outputs.iter().map(|output| this.moved_to[output.index()]).collect();
    let mut function = Function { outputs, ..this.out.function };
    function.prune();
    function
}

impl Straightener<'_> {
    fn translate(&mut self, Range { start: mut index, end }: Range<usize>) {
        while index < end {
            let inst = self.old.body[index].1;
            let inside = index + 1..self.nesting.end(index);
            match inst {
                Inst::If(condition) => self.branch(index, self.moved_to[condition.index()]),
                Inst::Scope if self.exits[index] == 0 => self.translate(inside),
                Inst::Scope if self.skips_cheap_code(index) => {}
                Inst::Loop if self.unrolls(index) => {}
                Inst::Loop | Inst::Scope => self.block(index, inst, &[inside]),
                _ => self.instruction(index),
            }
            index = if inst.opens_block() { self.nesting.end(index) } else { index } + 1;
        }
    }

    fn cell(&self, variable: Value, offset: Value) -> Option<Cell> {
        let offset = self.old.constant(offset).filter(|_| self.is_remembered[variable.index()])?;
        Some((self.moved_to[variable.index()].0, offset))
    }

    fn instruction(&mut self, index: usize) {
        let (ty, old) = self.old.body[index];
        let mut inst = old;
        inst.for_each_operand_mut(|operand| *operand = self.moved_to[operand.index()]);
        self.moved_to[index] = match (old, inst) {
            (Inst::Input(_) | Inst::Param(_) | Inst::Const(_), _) => return,
            (_, Inst::Apply(op, operands)) => self.out.apply(ty, op, operands),
            (Inst::Stream { .. } | Inst::Walk { .. }, _) => self.out.pure(ty, inst),
            (Inst::Load { buffer, .. }, _) if !self.kernel.buffers[buffer as usize].writable => {
                self.out.pure(ty, inst)
            }
            (Inst::Variable { len }, _) => {
                let variable = self.out.function.push(ty, inst);
                let offsets = (0..len.into()).filter(|_| self.is_remembered[index]);
                self.cells.extend(offsets.map(|offset| ((variable.0, offset), Held::Nothing)));
                variable
            }
            (Inst::Get { variable, offset }, _) => match self.cell(variable, offset) {
                Some(cell) => self.read(cell),
                None => self.out.function.push(ty, inst),
            },
            (Inst::Set { variable, offset, .. }, Inst::Set { value, .. }) => {
                match self.cell(variable, offset) {
                    Some(cell) => {
                        self.cells.insert(cell, Held::Unstored(value));
                        return;
                    }
                    None => self.out.function.push(ty, inst),
                }
            }
            (Inst::Exit(_), _) => {
                self.store_cells(usize::MAX);
                self.out.function.push(ty, inst)
            }
            _ => self.out.function.push(ty, inst),
        };
    }

    fn read(&mut self, cell @ (variable, offset): Cell) -> Value {
        let (variable, ty) = (Value(variable), self.out.function.ty(Value(variable)));
        match self.cells.get(&cell) {
            Some(&(Held::Stored(value) | Held::Unstored(value))) => value,
            Some(Held::Nothing) => self.out.constant(ty, 0),
            None => {
                let offset = self.out.constant(Ty::USIZE, offset);
                let value = self.out.function.push(ty, Inst::Get { variable, offset });
                self.cells.insert(cell, Held::Stored(value));
                value
            }
        }
    }

    /// Stores what the variables declared before `position` were last assigned.
    fn store_cells(&mut self, position: usize) {
        for (&(variable, offset), held) in &mut self.cells {
            if let Held::Unstored(value) = *held
                && (variable as usize) < position
            {
                let (variable, offset) = (Value(variable), self.out.constant(Ty::USIZE, offset));
                self.out.function.push(Ty::Bool, Inst::Set { variable, offset, value });
                *held = Held::Stored(value);
            }
        }
    }

    /// Forgets the cells that the block assigns.
    fn forget_assigned(&mut self, block: usize) {
        for &(_, inst) in &self.old.body[block..self.nesting.end(block)] {
            if let Inst::Set { variable, offset, .. } = inst
                && variable.index() < block
                && let Some(cell) = self.cell(variable, offset)
            {
                self.cells.remove(&cell);
            }
        }
    }

    /// Keeps a block as it is, with one arm or two.
    fn block(&mut self, block: usize, opener: Inst, arms: &[Range<usize>]) {
        let only_faults = self.old.body[block + 1..self.nesting.end(block)]
            .iter()
            .all(|(_, inst)| matches!(inst, Inst::Fault(_)));
        if !only_faults {
            self.store_cells(usize::MAX);
        }
        if opener == Inst::Loop {
            self.forget_assigned(block);
        }
        let (before, checked) = (self.cells.clone(), self.checked.len());
        for (arm, marker) in arms.iter().zip([opener, Inst::Else]) {
            let start = self.out.function.push(Ty::Bool, marker);
            if marker == opener {
                self.moved_to[block] = start;
            }
            self.translate(arm.clone());
            if !only_faults {
                self.store_cells(start.index());
            }
            self.out.hide_from(start.index());
            self.cells.clone_from(&before);
            self.checked.truncate(checked);
        }
        if let (Inst::If(flag), [arm], true) = (opener, arms, only_faults) {
            self.checked.extend((!arm.is_empty()).then_some(flag));
        }
        self.out.function.push(Ty::Bool, Inst::End);
        self.forget_assigned(block);
    }

    fn branch(&mut self, block: usize, condition: Value) {
        let (middle, end) = (self.nesting.middle(block), self.nesting.end(block));
        let arms = [block + 1..middle, middle + 1..end];
        let is_checked =
            self.checked.iter().rev().take(REMEMBERED_CHECKS).any(|&it| it == condition);
        match self.out.function.constant(condition).or(is_checked.then_some(0)) {
            Some(holds) => self.translate(arms[1 - holds as usize].clone()),
            None if self.is_cheap(block + 1..end) => self.flatten(condition, arms),
            None => self.block(block, Inst::If(condition), &arms[..1 + usize::from(middle < end)]),
        }
    }

    /// Flattens a scope whose one exit only skips cheap code, as that of a `filter` often does.
    fn skips_cheap_code(&mut self, block: usize) -> bool {
        let (end, body) = (self.nesting.end(block), &self.old.body);
        let Some(exit) = (block..end).find(|&at| body[at].1 == Inst::Exit(Value(block as u32)))
        else {
            return false;
        };
        let [(_, Inst::If(condition)), _, (_, Inst::End), ..] = body[exit - 1..] else {
            return false;
        };
        let is_direct = self.exits[block] == 1 && self.nesting.parent(exit - 1) == Some(block);
        if !is_direct || !self.is_cheap(exit + 2..end) {
            return false;
        }
        self.translate(block + 1..exit - 1);
        self.flatten(self.moved_to[condition.index()], [end..end, exit + 2..end]);
        true
    }

    /// Whether the code can run in all lanes, for less than masks would cost.
    fn is_cheap(&self, code: Range<usize>) -> bool {
        let mut operations = 0;
        self.old.body[code].iter().all(|&(ty, inst)| {
            operations += usize::from(matches!(inst, Inst::Apply(..)));
            operations <= MAX_FLATTENED_OPERATIONS
                && match inst {
                    Inst::Apply(Op::Div | Op::Rem, [_, divisor, _]) if !ty.is_float() => {
                        self.old.constant(divisor).is_some()
                    }
                    Inst::Apply(op, _) => {
                        // A vector's division and root are one instruction each.
                        matches!(op, Op::Div | Op::Sqrt)
                            || !(op.is_slow() || matches!(op, Op::FastMath(_)))
                    }
                    Inst::Get { variable, .. } | Inst::Set { variable, .. } => {
                        self.is_remembered[variable.index()]
                    }
                    Inst::Variable { .. } | Inst::If(_) | Inst::Scope | Inst::Else | Inst::End => {
                        true
                    }
                    _ => inst.is_global(),
                }
        })
    }

    fn flatten(&mut self, condition: Value, arms: [Range<usize>; 2]) {
        let (before, start) = (self.cells.clone(), self.out.function.body.len() as u32);
        let [then, otherwise] = arms.map(|arm| {
            self.translate(arm);
            std::mem::replace(&mut self.cells, before.clone())
        });
        let is_assigned = |(cell, held): &(&Cell, &Held)| {
            cell.0 < start && matches!(held, Held::Unstored(_)) && before.get(cell) != Some(held)
        };
        let assigned: BTreeMap<_, _> = then.iter().chain(&otherwise).filter(is_assigned).collect();
        for &cell in assigned.into_keys() {
            let sides = [&then, &otherwise].map(|arm| match arm.get(&cell) {
                Some(&(Held::Stored(value) | Held::Unstored(value))) => value,
                _ => self.read(cell),
            });
            let ty = self.out.function.ty(Value(cell.0));
            let chosen = self.out.apply(ty, Op::Select, [condition, sides[0], sides[1]]);
            self.cells.insert(cell, Held::Unstored(chosen));
        }
    }

    /// Unrolls a loop whose one exit, at its start, is known in each round.
    fn unrolls(&mut self, block: usize) -> bool {
        let (end, body) = (self.nesting.end(block), &self.old.body);
        let test = (block + 1..end).find(|&index| body[index].1.opens_block()).unwrap_or(end);
        let [(_, Inst::If(condition)), (_, Inst::Exit(target)), (_, Inst::End), ..] = body[test..]
        else {
            return false;
        };
        let is_small = end - block <= self.unrolling.instructions / 2;
        if target.index() != block || self.exits[block] != 1 || !is_small {
            return false;
        }
        let (before, start, checked) =
            (self.cells.clone(), self.out.function.body.len(), self.checked.len());
        // Nested loops that fail would otherwise be tried again at every level.
        self.exits[block] = usize::MAX;
        for _ in 0..=self.unrolling.rounds {
            self.translate(block + 1..test);
            match self.out.function.constant(self.moved_to[condition.index()]) {
                Some(1) => {
                    self.exits[block] = 1;
                    return true;
                }
                Some(_) if self.out.function.body.len() < start + self.unrolling.instructions => {
                    self.translate(test + 3..end)
                }
                _ => break,
            }
        }
        self.out.hide_from(start);
        self.out.function.body.truncate(start);
        self.cells = before;
        self.checked.truncate(checked);
        false
    }
}
