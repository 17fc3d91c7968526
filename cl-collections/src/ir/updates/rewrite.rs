//! Writes a producer anew, with its stores treated as the analysis says.

use rustc_hash::FxHashMap;

use super::{Role, Store, Treatment};
use crate::error::{FaultKind, Location};
use crate::ir::{AtomicOp, BufferType, ColumnType, Function, Inst, Kernel, Op, Site, Ty, Value};

/// The fault of an element that finds a cell claimed by another. No user sees it.
pub const COLLISION: Site = Site::new(FaultKind::Assertion, Some(Location { file: "", line: 0 }));

struct Rewriter<'a> {
    old: &'a Function,
    new: Function,
    moved_to: Vec<Value>,
}

/// The state of a store that starts over.
#[derive(Clone, Copy)]
struct Attempt {
    repeat: Value,
    /// The scope that a failed swap leaves.
    round: Value,
    /// Variables: the offset that was read, and the bits that were last seen there.
    offset: Value,
    seen: Value,
}

impl<'a> Rewriter<'a> {
    fn new(old: &'a Function) -> Self {
        Rewriter { old, new: Function::default(), moved_to: Vec::new() }
    }

    fn moved(&self, mut inst: Inst) -> Inst {
        inst.for_each_operand_mut(|operand| *operand = self.moved_to[operand.index()]);
        inst
    }

    fn statement(&mut self, inst: Inst) -> Value {
        self.new.push(Ty::Bool, inst)
    }

    fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.new.push(ty, Inst::Const(bits & ty.mask()))
    }

    fn apply(&mut self, ty: Ty, op: Op, a: Value, b: Value) -> Value {
        self.new.push(ty, Inst::Apply(op, [a, b, a]))
    }

    fn variable(&mut self, initial: Value) -> Value {
        let variable = self.new.push(self.new.ty(initial), Inst::Variable { len: 1 });
        self.set(variable, initial);
        variable
    }

    fn get(&mut self, variable: Value) -> Value {
        let offset = self.constant(Ty::USIZE, 0);
        self.new.push(self.new.ty(variable), Inst::Get { variable, offset })
    }

    fn set(&mut self, variable: Value, value: Value) {
        let offset = self.constant(Ty::USIZE, 0);
        self.statement(Inst::Set { variable, offset, value });
    }

    fn when(&mut self, (a, op, b): (Value, Op, Value), then: impl FnOnce(&mut Self)) {
        let condition = self.apply(Ty::Bool, op, a, b);
        self.statement(Inst::If(condition));
        then(self);
        self.statement(Inst::End);
    }

    fn exit_if(&mut self, comparison: (Value, Op, Value), block: Value) {
        self.when(comparison, |this| _ = this.statement(Inst::Exit(block)));
    }

    /// The same bits as another type.
    fn converted(&mut self, value: Value, ty: Ty) -> Value {
        match self.new.ty(value) {
            from if from == ty => value,
            Ty::Bool => self.apply(ty, Op::Cast, value, value),
            from if ty == Ty::Bool => {
                let zero = self.constant(from, 0);
                self.apply(ty, Op::Ne, value, zero)
            }
            _ => self.apply(ty, Op::Bitcast, value, value),
        }
    }

    fn atomic(&mut self, op: AtomicOp, store: &Store, value: Value) -> Value {
        let (buffer, offset) = (store.buffer, self.moved_to[store.offset.index()]);
        self.new.push(self.new.ty(value), Inst::Atomic { op, buffer, offset, value })
    }

    /// The one instruction that makes an update, and its operand, if the hardware has it.
    fn single_update(
        &mut self,
        store: &Store,
        loads: &[usize],
        steps: &[usize],
    ) -> Option<(AtomicOp, Value)> {
        let (ty, Inst::Apply(op, [a, b, _])) = self.old.body[store.value.index()] else {
            return None;
        };
        if steps.contains(&a.index()) || steps.contains(&b.index()) {
            return None;
        }
        let operand = match [a, b].map(|operand| loads.contains(&operand.index())) {
            [true, false] => self.moved_to[b.index()],
            [false, true] if op != Op::Sub => self.moved_to[a.index()],
            _ => return None,
        };
        match op {
            _ if ty.size() < 4 => None,
            Op::Add => Some((AtomicOp::Add, operand)),
            Op::Sub => Some((AtomicOp::Add, self.apply(ty, Op::Neg, operand, operand))),
            Op::And => Some((AtomicOp::And, operand)),
            Op::Or => Some((AtomicOp::Or, operand)),
            Op::Xor => Some((AtomicOp::Xor, operand)),
            Op::Min if !ty.is_float() => Some((AtomicOp::Min, operand)),
            Op::Max if !ty.is_float() => Some((AtomicOp::Max, operand)),
            _ => None,
        }
    }

    /// Runs the steps again from `current`, and gives the value to store. Later instructions use
    /// these results.
    fn replay(&mut self, store: &Store, loads: &[usize], steps: &[usize], current: Value) -> Value {
        loads.iter().for_each(|&load| self.moved_to[load] = current);
        for &step in steps {
            let (ty, inst) = self.old.body[step];
            self.moved_to[step] = self.new.push(ty, self.moved(inst));
            if matches!(inst, Inst::If(_)) {
                self.new.body.extend(&self.old.body[step + 1..step + 3]);
            }
        }
        self.moved_to[store.value.index()]
    }

    /// Gives the value that it stored.
    fn update(&mut self, store: &Store, loads: &[usize], steps: &[usize]) -> Value {
        let old = match self.single_update(store, loads, steps) {
            Some((op, operand)) => self.atomic(op, store, operand),
            None => self.swap_until_done(store, loads, steps),
        };
        self.replay(store, loads, steps, old)
    }

    /// Gives the value that it replaced.
    fn swap_until_done(&mut self, store: &Store, loads: &[usize], steps: &[usize]) -> Value {
        let ty = self.old.ty(store.value);
        let first = self.converted(self.moved_to[loads[0]], ty.unsigned());
        let (seen, repeat) = (self.variable(first), self.statement(Inst::Loop));
        let expected = self.get(seen);
        let current = self.converted(expected, ty);
        let value = self.replay(store, loads, steps, current);
        let value = self.converted(value, ty.unsigned());
        self.exit_if((value, Op::Eq, expected), repeat);
        let found = self.atomic(AtomicOp::CompareExchange(expected), store, value);
        self.exit_if((found, Op::Eq, expected), repeat);
        self.set(seen, found);
        self.statement(Inst::End);
        let replaced = self.get(seen);
        self.converted(replaced, ty)
    }

    fn begin_attempt(&mut self, store: &Store, variables: &[Value]) -> Attempt {
        let variables = Vec::from_iter(variables.iter().map(|old| self.moved_to[old.index()]));
        let saved = Vec::from_iter(variables.iter().map(|&variable| self.get(variable)));
        let nowhere = self.constant(Ty::USIZE, u64::MAX);
        let nothing = self.constant(self.old.ty(store.value).unsigned(), 0);
        let (offset, seen) = (self.variable(nowhere), self.variable(nothing));
        let repeat = self.statement(Inst::Loop);
        variables.into_iter().zip(saved).for_each(|(variable, value)| self.set(variable, value));
        Attempt { repeat, round: self.statement(Inst::Scope), offset, seen }
    }

    /// All reads of the cell in one round see one value. After a failed swap that is the one which
    /// it found, since a plain load may go on giving a stale one.
    fn load_for(&mut self, attempt: Attempt, ty: Ty, load: Inst) -> Value {
        if let Inst::Load { offset, .. } = load {
            let read = self.get(attempt.offset);
            self.when((read, Op::Ne, offset), |this| {
                let value = this.new.push(ty, load);
                let bits = this.converted(value, ty.unsigned());
                this.set(attempt.seen, bits);
                this.set(attempt.offset, offset);
            });
        }
        let bits = self.get(attempt.seen);
        self.converted(bits, ty)
    }

    fn store_for(&mut self, attempt: Attempt, store: &Store) {
        let [offset, value] = [store.offset, store.value].map(|old| self.moved_to[old.index()]);
        let read = self.get(attempt.offset);
        self.when((read, Op::Eq, offset), |this| {
            let expected = this.get(attempt.seen);
            let bits = this.converted(value, this.new.ty(expected));
            let found = this.atomic(AtomicOp::CompareExchange(expected), store, bits);
            this.set(attempt.seen, found);
            this.exit_if((found, Op::Ne, expected), attempt.round);
            this.statement(Inst::Else);
            this.statement(Inst::Store { buffer: store.buffer, offset, value });
        });
    }

    fn end_attempt(&mut self, attempt: Attempt) {
        for inst in [Inst::Exit(attempt.repeat), Inst::End, Inst::End] {
            self.statement(inst);
        }
    }

    fn claim(&mut self, claims: u32, offset: Value) {
        let index = self.new.push(Ty::USIZE, Inst::Input(0));
        let [zero, top] = [0, 1 << 31].map(|bits| self.constant(Ty::U32, bits));
        let low = self.apply(Ty::U32, Op::Cast, index, index);
        let (op, value) = (AtomicOp::CompareExchange(zero), self.apply(Ty::U32, Op::Or, low, top));
        let owner = self.new.push(Ty::U32, Inst::Atomic { op, buffer: claims, offset, value });
        self.when((owner, Op::Ne, zero), |this| {
            this.when((owner, Op::Ne, value), |this| _ = this.statement(Inst::Fault(COLLISION)));
        });
    }

    fn finish(mut self) -> Function {
        self.new.prune();
        self.new
    }
}

/// Gives the buffers whose cells are claimed, in the order of the buffers that it adds for that.
pub(super) fn apply(kernel: &mut Kernel, roles: &[Role], stores: &[Store]) -> Vec<usize> {
    let treated = || stores.iter().filter(|store| store.treatment != Treatment::Plain);
    let (mut by_position, mut starts, mut claimed) =
        (FxHashMap::default(), FxHashMap::default(), Vec::new());
    for store in treated() {
        by_position.insert(store.at, store);
        match &store.treatment {
            Treatment::Retried { region, .. } => drop(starts.insert(region.start, store)),
            Treatment::Claimed if !claimed.contains(&(store.buffer as usize)) => {
                claimed.push(store.buffer as usize);
            }
            _ => {}
        }
    }
    let is_bypassed = |buffer: u32| {
        let is_updated =
            |of| treated().any(|store| roles[store.buffer as usize] == Role::Column(of));
        matches!(roles[buffer as usize], Role::Owners(of) if is_updated(of))
    };

    let mut out = Rewriter::new(&kernel.producer);
    let mut forwarded = FxHashMap::default();
    // The attempts under way, each with its end and its loads.
    let mut open: Vec<(Attempt, usize, &[usize])> = Vec::new();
    for (at, &(ty, inst)) in kernel.producer.body.iter().enumerate() {
        while let Some((attempt, ..)) = open.pop_if(|(_, end, _)| *end == at) {
            out.end_attempt(attempt);
        }
        if let Some(
            store @ Store { treatment: Treatment::Retried { loads, region, variables }, .. },
        ) = starts.get(&at)
        {
            open.push((out.begin_attempt(store, variables), region.end, loads));
        }
        let (inst, mut value) = (out.moved(inst), Value::default());
        match (by_position.get(&at).map(|store| (store, &store.treatment)), open.last(), inst) {
            (Some((store, Treatment::Atomic { loads, steps, rereads, .. })), ..) => {
                let stored = out.update(store, loads, steps);
                forwarded.extend(rereads.iter().map(|&load| (load, stored)));
            }
            _ if forwarded.contains_key(&at) => value = forwarded[&at],
            (Some((store, Treatment::Retried { .. })), Some(&(attempt, ..)), _) => {
                out.store_for(attempt, store);
            }
            (Some(_), _, Inst::Store { buffer, offset, .. }) => {
                let number = claimed.iter().take_while(|&&other| other != buffer as usize).count();
                out.claim((roles.len() + number) as u32, offset);
                out.statement(inst);
            }
            (_, Some(&(attempt, _, loads)), _) if loads.contains(&at) => {
                value = out.load_for(attempt, ty, inst);
            }
            (.., Inst::Atomic { buffer, .. }) if is_bypassed(buffer) => value = out.constant(ty, 0),
            _ => value = out.new.push(ty, inst),
        }
        out.moved_to.push(value);
    }
    open.into_iter().rev().for_each(|(attempt, ..)| out.end_attempt(attempt));
    kernel.producer = out.finish();

    for &buffer in &claimed {
        let column = ColumnType { ty: Ty::U32, ..kernel.buffers[buffer].column };
        kernel.buffers.push(BufferType { column, writable: true });
    }
    claimed
}

/// The kernel as one element, which runs the indices between two more parameters in turn.
pub fn in_order(kernel: &Kernel, roles: &[Role]) -> Kernel {
    let mut out = Rewriter::new(&kernel.producer);
    let first_param = kernel.params.len() as u32;
    let [start, end] = [0, 1].map(|n| out.new.push(Ty::USIZE, Inst::Param(first_param + n)));
    let (next, repeat) = (out.variable(start), out.statement(Inst::Loop));
    let index = out.get(next);
    out.exit_if((index, Op::Eq, end), repeat);
    for &(ty, inst) in &kernel.producer.body {
        let value = match out.moved(inst) {
            Inst::Input(_) => index,
            Inst::Stream { buffer, place } => {
                let width = kernel.buffers[buffer as usize].column.width as u64;
                let [width, place] = [width, place.into()].map(|n| out.constant(Ty::USIZE, n));
                let row = out.apply(Ty::USIZE, Op::Mul, index, width);
                let offset = out.apply(Ty::USIZE, Op::Add, row, place);
                out.new.push(ty, Inst::Load { buffer, offset })
            }
            Inst::Atomic { buffer, .. } if matches!(roles[buffer as usize], Role::Owners(_)) => {
                out.constant(ty, 0)
            }
            inst => out.new.push(ty, inst),
        };
        out.moved_to.push(value);
    }
    let one = out.constant(Ty::USIZE, 1);
    let following = out.apply(Ty::USIZE, Op::Add, index, one);
    out.set(next, following);
    out.statement(Inst::End);
    let params = [&kernel.params[..], &[Ty::USIZE; 2]].concat();
    Kernel { producer: out.finish(), params, ..kernel.clone() }
}
