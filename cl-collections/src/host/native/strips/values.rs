//! Turns each value that varies into vectors, with lanes of whichever size its users want.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Stripped;
use super::steps::{Access, Cell, HEAD, Timed, Timing};
use crate::host::native::frame::Outputs;
use crate::host::native::vectors::{
    AND, GROUP, OR, SUM_OF_BYTES, Step, Steps, VECTOR_BYTES, Vector, extension, integer,
};
use crate::ir::{Function, Inst, Kernel, Op, Piece, Ty, Value};

/// A strip's lanes, in their order. Each holds as many of its value's low bytes as fit, or the value
/// extended. A flag counts as 0 or -1.
pub type Vectors = SmallVec<[Vector; 8]>;

pub struct Builder<'a> {
    pub stripped: &'a Stripped<'a>,
    pub function: &'a Function,
    pub kernel: &'a Kernel,
    pub outputs: &'a Outputs,
    pub width: usize,
    pub steps: Steps<Access>,
    timings: Vec<Timing>,
    now: Timing,
    loops: Vec<(usize, usize)>,
    /// Of each open block, its first step and stretch, and whether it is a loop.
    open: Vec<(usize, usize, bool)>,
    /// Each value's vectors by the size of a lane, and the first step that came after them.
    forms: FxHashMap<(Value, usize), (Vectors, usize)>,
    /// The size of the lanes that each value is computed in.
    sizes: Vec<usize>,
    /// Of the lanes of a flag in a variable: that of the narrowest comparison.
    size_of_kept_flags: usize,
    /// How many loops are around each variable.
    depths: FxHashMap<Value, usize>,
    /// What the variables are known to hold.
    held: FxHashMap<Cell, Vector>,
}

fn unsigned(size: usize) -> Ty {
    [Ty::U8, Ty::U16, Ty::U32, Ty::U64][size.ilog2() as usize]
}

pub fn is_signed(ty: Ty) -> bool {
    ty.is_signed_int() || ty == Ty::Bool
}

impl<'a> Builder<'a> {
    /// There are no steps if an operation has no instructions, or a value's lanes fill no vector.
    pub fn run(
        stripped: &'a Stripped,
        kernel: &'a Kernel,
        outputs: &'a Outputs,
        width: usize,
    ) -> Option<Timed> {
        let (function, now) = (stripped.function, Timing { stretch: HEAD, lane: 0, depth: 0 });
        let (steps, timings, loops, open, forms, depths, held) = Default::default();
        let sizes = function.body.iter().map(|(ty, _)| ty.size()).collect();
        let compared = function.insts().filter_map(|inst| match *inst {
            Inst::Apply(Op::Eq | Op::Ne | Op::Lt | Op::Le, [a, b, _])
                if (stripped.varies)(a) || (stripped.varies)(b) =>
            {
                Some(function.ty(a))
            }
            _ => None,
        });
        let size_of_kept_flags =
            compared.filter(|&ty| ty != Ty::Bool).map(Ty::size).min().unwrap_or(4);
        let mut this = Builder {
            size_of_kept_flags,
            stripped,
            function,
            kernel,
            outputs,
            width,
            steps,
            timings,
            now,
            loops,
            open,
            forms,
            sizes,
            depths,
            held,
        };
        let (mut at, end) = (stripped.start, function.body.len() - 1);
        while at < end {
            at += this.instruction(at)?;
        }
        this.store_results()?;
        this.scalar(end);
        this.store_totals()?;
        Some(Timed { steps: this.steps, timings: this.timings, loops: this.loops, width })
    }

    pub fn varies(&self, value: Value) -> bool {
        (self.stripped.varies)(value)
    }

    /// Times the new steps. One that is the same for every strip goes in the head.
    fn stamp(&mut self, lane: usize) {
        for step in &self.steps.all[self.timings.len()..] {
            let is_fixed = match *step {
                Step::Own(Access::Splat(value, _)) => value.index() < self.stripped.start,
                Step::Own(access) => matches!(access, Access::LastOffset(..)),
                _ => step.inputs().iter().all(|&input| self.timings[input].stretch == HEAD),
            };
            let head = Timing { stretch: HEAD, lane: 0, depth: 0 };
            self.timings.push(if is_fixed { head } else { Timing { lane, ..self.now } });
        }
    }

    pub fn effect(&mut self, access: Access, lane: usize) -> Vector {
        let step = self.steps.push(Step::Own(access));
        self.stamp(lane);
        step
    }

    pub fn in_head<R>(&mut self, add: impl FnOnce(&mut Self) -> R) -> R {
        let now = std::mem::replace(&mut self.now, Timing { stretch: HEAD, lane: 0, depth: 0 });
        (add(self), self.now = now).0
    }

    pub fn is_in_every_strip(&self) -> bool {
        self.open.len() == 1
    }

    /// Makes each vector of lanes of `size` bytes, from its number.
    pub fn each(
        &mut self,
        size: usize,
        mut make: impl FnMut(&mut Steps<Access>, usize) -> Option<Vector>,
    ) -> Option<Vectors> {
        let count = self.width * size / VECTOR_BYTES;
        let vector =
            |number| (make(&mut self.steps, number), self.stamp(number * VECTOR_BYTES / size)).0;
        (0..count).map(vector).collect::<Option<Vectors>>().filter(|all| !all.is_empty())
    }

    fn scalar(&mut self, at: usize) {
        let inst = self.function.body[at].1;
        self.now.stretch += 1;
        let stretch = self.now.stretch;
        self.effect(Access::Scalar(at), 0);
        self.now.stretch += 1;
        if let Some((first, start, is_loop)) =
            self.open.pop_if(|_| matches!(inst, Inst::Else | Inst::End))
        {
            let timings = &self.timings;
            self.steps.known.retain(|_, step| *step < first || timings[*step].stretch == HEAD);
            self.forms.retain(|_, (_, made)| *made <= first);
            self.held.clear();
            self.loops.extend(is_loop.then_some((start, stretch)));
            self.now.depth -= usize::from(is_loop);
        }
        if (inst.opens_block() && !self.only_leaves(at)) || inst == Inst::Else {
            self.open.push((self.steps.len() - 1, stretch, inst == Inst::Loop));
        }
        if inst == Inst::Loop {
            self.held.clear();
            self.now.depth += 1;
        }
    }

    fn only_leaves(&self, at: usize) -> bool {
        matches!(
            self.function.body[at..],
            [(_, Inst::If(_)), (_, Inst::Exit(_) | Inst::Fault(_)), (_, Inst::End), ..]
        )
    }

    /// Gives how many instructions it took.
    fn instruction(&mut self, at: usize) -> Option<usize> {
        let (this, (ty, inst)) = (Value(at as u32), self.function.body[at]);
        let vectors = match inst {
            Inst::Piece(Piece::Any(flag)) => {
                let flags = self.form(flag, self.size_of_flags(&[flag]))?;
                let any = flags.into_iter().reduce(|a, b| self.steps.binary(OR, a, b))?;
                self.effect(Access::Test(any), self.width);
                return Some(1);
            }
            Inst::Set { variable, offset, value } if self.varies(variable) => {
                let size = self.size_of_variable(variable);
                let vectors = self.form(value, size)?;
                self.set(variable, self.function.constant(offset)? as usize, size, &vectors);
                return Some(1);
            }
            _ if !self.varies(this)
                || matches!(inst, Inst::Set { .. } | Inst::Piece(Piece::EndAt(_))) =>
            {
                self.scalar(at);
                return Some(if self.only_leaves(at) { 3 } else { 1 });
            }
            Inst::If(flag) => {
                let flags = self.form(flag, self.size_of_flags(&[flag]))?;
                self.give_up_if(&flags);
                return self.function.check_at(at).map(|_| 3);
            }
            Inst::Variable { .. } => {
                self.depths.insert(this, self.now.depth);
                return Some(1);
            }
            Inst::Get { variable, offset } => self.get(
                variable,
                self.function.constant(offset)? as usize,
                self.size_of_variable(variable),
            )?,
            Inst::Apply(Op::Cast | Op::Bitcast, [from, ..]) if !self.converts(this) => {
                self.sizes[at] = if ty == Ty::Bool { self.sizes[from.index()] } else { ty.size() };
                return Some(1);
            }
            Inst::Apply(Op::Cast, [from, ..]) => self.conversion(from, ty)?,
            Inst::Apply(op, operands) => self.apply(this, op, operands)?,
            Inst::Piece(Piece::Lane) => self.each(ty.size(), |steps, number| {
                let place = steps.pure(Step::Own(Access::Place(ty.size())));
                let lane = |byte| {
                    if byte % ty.size() == 0 {
                        (number * VECTOR_BYTES + byte) / ty.size()
                    } else {
                        0
                    }
                };
                let lanes = steps.bytes(std::array::from_fn(|byte| lane(byte) as u8));
                steps.each(Op::Add, ty, [place, lanes, place], None)
            })?,
            _ => match self.prepare_read(this)? {
                Some(vectors) => vectors,
                None => return Some(1),
            },
        };
        self.define(this, vectors);
        Some(1)
    }

    /// It takes the place of all that the value was.
    pub fn define(&mut self, this: Value, vectors: Vectors) {
        let size = vectors.len() * VECTOR_BYTES / self.width;
        [1, 2, 4, 8].into_iter().for_each(|size| _ = self.forms.remove(&(this, size)));
        self.sizes[this.index()] = size;
        self.forms.insert((this, size), (vectors, self.steps.len()));
    }

    fn give_up_if(&mut self, flags: &[Vector]) {
        for (number, &flag) in flags.iter().enumerate() {
            self.effect(Access::GiveUpIf(flag), number * self.width / flags.len());
        }
    }

    pub fn size_of_variable(&self, variable: Value) -> usize {
        let ty = self.function.ty(variable);
        if ty == Ty::Bool { self.size_of_kept_flags } else { ty.size() }
    }

    /// The smallest that one of them is computed in.
    fn size_of_flags(&self, flags: &[Value]) -> usize {
        flags
            .iter()
            .filter(|&&it| self.varies(it))
            .map(|it| self.sizes[it.index()])
            .min()
            .unwrap_or(4)
    }

    fn cells(
        &self,
        variable: Value,
        offset: usize,
        size: usize,
    ) -> impl Iterator<Item = Cell> + use<> {
        let (count, depth) =
            (self.width * size / VECTOR_BYTES, self.depths.get(&variable).map_or(0, |&it| it));
        (offset * count..(offset + 1) * count).map(move |number| Cell { variable, number, depth })
    }

    pub fn get(&mut self, variable: Value, offset: usize, size: usize) -> Option<Vectors> {
        let cells = Vec::from_iter(self.cells(variable, offset, size));
        let known = Vec::from_iter(cells.iter().map(|cell| self.held.get(cell).copied()));
        let vectors = self.each(size, |steps, number| {
            known[number].or_else(|| Some(steps.push(Step::Own(Access::Get(cells[number])))))
        })?;
        self.held.extend(cells.into_iter().zip(vectors.clone()));
        Some(vectors)
    }

    pub fn set(&mut self, variable: Value, offset: usize, size: usize, vectors: &[Vector]) {
        for (number, (cell, &vector)) in self.cells(variable, offset, size).zip(vectors).enumerate()
        {
            if self.now.stretch == HEAD || self.held.insert(cell, vector) != Some(vector) {
                self.effect(Access::Set(cell, vector), number * VECTOR_BYTES / size);
            }
        }
    }

    /// Whether a cast changes more than the size of a lane.
    fn converts(&self, this: Value) -> bool {
        let Inst::Apply(Op::Cast, [from, ..]) = self.function.inst(this) else { return false };
        self.function.ty(this).is_float() || self.function.ty(from).is_float()
    }

    pub fn form(&mut self, value: Value, size: usize) -> Option<Vectors> {
        if let Some((vectors, _)) = self.forms.get(&(value, size)) {
            return Some(vectors.clone());
        }
        let (ty, inst) = self.function.body[value.index()];
        let vectors = match inst {
            Inst::Const(bits) => {
                let bits =
                    if ty == Ty::Bool { bits.wrapping_neg() } else { ty.integer(bits) as u64 };
                self.each(size, |steps, _| Some(steps.constant(size, bits)))?
            }
            _ if !self.varies(value) && size <= ty.widened().size() => {
                self.each(size, |steps, _| Some(steps.pure(Step::Own(Access::Splat(value, size)))))?
            }
            _ if !self.varies(value) => self.extended(value, size)?,
            Inst::Apply(op @ (Op::Cast | Op::Bitcast), [from, ..]) if !self.converts(value) => {
                self.relabelled(value, op, from, size)?
            }
            _ => match self.read(value, size) {
                Some(vectors) => vectors,
                None if size > self.sizes[value.index()] => self.extended(value, size)?,
                None if size < self.sizes[value.index()] => self.truncated(value, size)?,
                None => return None,
            },
        };
        self.forms.insert((value, size), (vectors.clone(), self.steps.len()));
        Some(vectors)
    }

    /// A `Bitcast` to a narrow type is of a value that fits it.
    fn relabelled(&mut self, this: Value, op: Op, from: Value, size: usize) -> Option<Vectors> {
        let (ty, old) = (self.function.ty(this), self.function.ty(from));
        let is_wider = ty.size() > old.size() && (is_signed(ty) || !is_signed(old));
        let mask = match (op, old) {
            (Op::Cast, Ty::Bool) => 1,
            _ if size <= ty.size() || is_wider || (op == Op::Bitcast && size <= 4) => {
                return self.form(from, size);
            }
            _ if !is_signed(ty) && old.size() >= size => ty.mask(),
            _ => return self.extended(this, size),
        };
        let all = self.form(from, size)?;
        self.each(size, |steps, number| Some(steps.masked(AND, unsigned(size), all[number], mask)))
    }

    fn extended(&mut self, value: Value, size: usize) -> Option<Vectors> {
        let (halves, code) = (
            self.form(value, size / 2)?,
            extension(is_signed(self.function.ty(value)), size / 2, size),
        );
        self.each(size, |steps, number| {
            let whole = halves[number / 2];
            let half = if number % 2 == 0 { whole } else { steps.pure(Step::UpperHalf(whole)) };
            Some(steps.unary(code, half))
        })
    }

    /// The instructions saturate, so a number first loses its upper half.
    fn truncated(&mut self, value: Value, size: usize) -> Option<Vectors> {
        let (wide, is_flag) = (self.form(value, 2 * size)?, self.function.ty(value) == Ty::Bool);
        self.each(size, |steps, number| {
            let mut pair = [wide[2 * number], wide[2 * number + 1]];
            let code = match (size, is_flag) {
                (4, _) => return Some(steps.packed(pair)),
                (_, true) => integer(1, 0x63),
                (1, false) => integer(1, 0x67),
                (_, false) => integer(2, 0x2b),
            };
            if !is_flag {
                pair =
                    pair.map(|it| steps.masked(AND, unsigned(2 * size), it, unsigned(size).mask()));
            }
            let packed = steps.binary(code, pair[0], pair[1]);
            Some(steps.in_order(packed))
        })
    }

    fn conversion(&mut self, value: Value, to: Ty) -> Option<Vectors> {
        let from = self.function.ty(value);
        let from = if from.size() < 4 { Ty::I32 } else { from };
        let all = self.form(value, from.size())?;
        if from == Ty::F64 && !to.is_float() {
            return self.integers_of(&all, to);
        }
        self.each(to.size(), |steps, number| {
            let (group, half) =
                (number * VECTOR_BYTES / to.size() / GROUP, number % (to.size() / 4));
            let source = if from.size() == 8 {
                [all[2 * group], all[2 * group + 1]]
            } else {
                [all[group]; 2]
            };
            Some(steps.cast(from, to, source)?[half])
        })
    }

    /// Adding a large number leaves an integer in the low bits. It gives up on one that is too long for that.
    fn integers_of(&mut self, floats: &[Vector], to: Ty) -> Option<Vectors> {
        let apply = |steps: &mut Steps<Access>, op, ty, a, b: f64| {
            let b = steps.constant(8, b.to_bits());
            steps.each(op, ty, [a, b, a], None)
        };
        let misfits = self.each(8, |steps, number| {
            let size = steps.each(Op::Abs, Ty::F64, [floats[number]; 3], None)?;
            let fits = apply(steps, Op::Lt, Ty::F64, size, 2f64.powi(51))?;
            steps.each(Op::Not, Ty::U64, [fits; 3], None)
        })?;
        self.give_up_if(&misfits);
        let large = 1.5 * 2f64.powi(52);
        self.each(8, |steps, number| {
            let mut whole = steps.each(Op::Trunc, Ty::F64, [floats[number]; 3], None)?;
            if to == Ty::U64 {
                whole = apply(steps, Op::Max, Ty::F64, whole, 0.0)?;
            }
            let sum = apply(steps, Op::Add, Ty::F64, whole, large)?;
            apply(steps, Op::Sub, Ty::U64, sum, large).filter(|_| to.size() == 8)
        })
    }

    fn apply(&mut self, this: Value, op: Op, operands @ [a, b, _]: [Value; 3]) -> Option<Vectors> {
        let compares = matches!(op, Op::Eq | Op::Ne | Op::Lt | Op::Le);
        let ty = match self.function.ty(if compares { a } else { this }) {
            Ty::Bool => unsigned(self.size_of_flags(&operands)),
            ty => ty,
        };
        if let Some(sums) = self.sums_across(this, op, [a, b]) {
            return Some(sums);
        } else if matches!(op, Op::FromHalf | Op::ToHalf) {
            return None;
        }
        let [x, y, z] = operands.map(|operand| self.form(operand, ty.size()));
        let (x, y, z, count) = (x?, y?, z?, self.function.constant(b));
        self.each(ty.size(), |steps, at| match op {
            Op::Select => Some(steps.pure(Step::Blend([x[at], y[at], z[at]]))),
            _ => steps.each(op, ty, [x[at], y[at], z[at]], count),
        })
    }

    /// A sum takes narrow terms as they lie, since any of its lanes will do for them.
    fn sums_across(&mut self, this: Value, op: Op, [a, b]: [Value; 2]) -> Option<Vectors> {
        let (Outputs::Totals { sums }, Op::Add) = (self.outputs, op) else { return None };
        let number =
            self.function.outputs.iter().position(|&it| it == this).filter(|&it| sums[it])?;
        let is_total = |it| self.function.inst(it) == Inst::Input(number as u32 + 1);
        let [total, term] = [[a, b], [b, a]].into_iter().find(|it| is_total(it[0]))?;
        let (ty, mut narrow) = (self.function.ty(this), term);
        while let Inst::Apply(Op::Cast, [from, ..]) = self.function.inst(narrow)
            && let old = self.function.ty(from)
            && (old == Ty::Bool
                || (old.size() < self.function.ty(narrow).size() && old == old.unsigned()))
        {
            narrow = from;
        }
        let size = self.sizes[narrow.index()];
        if !self.varies(narrow) || ty.size() < 4 || ![1, 4].contains(&size) || size >= ty.size() {
            return None;
        }
        let (totals, terms) = (self.form(total, ty.size())?, self.form(term, size)?);
        let spread = ty.size() / size;
        self.each(ty.size(), |steps, at| {
            let terms = terms[at / spread];
            let term = match (size, at % spread) {
                (1, 0) => steps.masked(SUM_OF_BYTES, ty, terms, 0),
                (1, _) => return Some(totals[at]),
                (_, 0) => steps.masked(AND, ty, terms, u32::MAX.into()),
                _ => steps.shifted(Op::Shr, Ty::U64, terms, 32),
            };
            steps.each(Op::Add, ty, [totals[at], term, term], None)
        })
    }
}
