//! Where each value of scalar code lives: in one register for all its life, or else in the frame.

use rustc_hash::FxHashMap;

use crate::host::lanes::lane_of;
use crate::host::native::assembler::{Operand, RBX, Reg};
use crate::host::native::frame::{Binding, FIRST_INDEX, FIXED_WORDS};
use crate::host::native::lives::{Lives, ROUNDS, by_need};
use crate::ir::{Function, Inst, Nesting, Op, Piece, Ty, Value};

const GENERAL: std::ops::Range<usize> = 6..16;
/// They are numbered after the general ones.
const VECTOR: std::ops::Range<usize> = 16..30;

/// Of a value in a function of strips, whether it is held in vectors and so has no place here.
type Varies<'a> = Option<&'a dyn Fn(Value) -> bool>;

pub struct Places {
    /// The value or the variable that each value is read from.
    owners: Vec<Value>,
    operands: Vec<Option<Operand>>,
    /// Whether it is a flag that is computed where it is tested.
    pub is_deferred: Vec<bool>,
    lives: Lives,
    pub bindings: FxHashMap<Binding, usize>,
    pub words: usize,
    /// The words that are loaded into a register at the start.
    pub resident: Vec<(Binding, Ty, Reg)>,
}

pub fn word(number: usize) -> Operand {
    Operand::At(RBX, 8 * number as i32)
}

fn deferred(function: &Function, varies: &dyn Fn(usize) -> bool) -> Vec<bool> {
    let (mut uses, mut tests) = (vec![0; function.body.len()], vec![false; function.body.len()]);
    function.outputs.iter().for_each(|output| uses[output.index()] += 1);
    for (at, &(_, inst)) in function.body.iter().enumerate().rev() {
        let is_flag = matches!(inst, Inst::Apply(Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Not, _));
        tests[at] &= is_flag && uses[at] == 1;
        match inst {
            Inst::Apply(op, operands) => {
                operands[..op.arity()].iter().for_each(|it| uses[it.index()] += 1)
            }
            _ => inst.for_each_operand(|operand| uses[operand.index()] += 1),
        }
        match inst {
            _ if varies(at) => {}
            Inst::If(flag) | Inst::Apply(Op::Select, [flag, ..]) => tests[flag.index()] = true,
            Inst::Apply(Op::Not, [flag, ..]) => tests[flag.index()] |= tests[at],
            _ => {}
        }
    }
    tests
}

impl Places {
    /// Beside vectors, floats stay in the frame.
    pub fn of(function: &Function, nesting: &Nesting, vectors: Varies) -> Places {
        let count = function.body.len();
        let varies = |at: usize| vectors.is_some_and(|varies| varies(Value(at as u32)));
        let mut this = Places {
            owners: Vec::with_capacity(count),
            operands: vec![None; count],
            is_deferred: deferred(function, &varies),
            lives: Default::default(),
            bindings: FxHashMap::from_iter([(Binding::First, FIRST_INDEX)]),
            resident: Vec::new(),
            words: FIXED_WORDS,
        };
        for (at, &(ty, inst)) in function.body.iter().enumerate() {
            this.owners.push(match inst {
                Inst::Apply(Op::Bitcast, [from, ..])
                    if function.ty(from).is_float() == ty.is_float() =>
                {
                    this.owners[from.index()]
                }
                _ => Value(at as u32),
            });
        }
        let (mut ends, mut weights) = this.uses(function, nesting);
        this.read_variables_in_place(function, &mut ends, &mut weights);

        let mut wanting = Vec::new();
        for (at, &(ty, inst)) in function.body.iter().enumerate() {
            this.operands[at] = match inst {
                Inst::Const(bits) => Some(this.bound(Binding::Bits(lane_of(ty, bits)))),
                Inst::Param(slot) => Some(this.bound(Binding::Param(slot, ty))),
                Inst::Piece(Piece::Any(_)) => None,
                _ if varies(at) => None,
                Inst::Variable { len } if len != 1 => Some(this.in_frame(len as usize)),
                Inst::Loop | Inst::Scope => None,
                _ => {
                    let has_place = this.owners[at].index() == at && !this.is_deferred[at];
                    wanting.extend((has_place && ends[at] > at).then_some(at));
                    None
                }
            };
        }
        by_need(&mut wanting, |at| (weights[at], ends[at] - at));
        for at in wanting {
            let regs = match function.body[at].0.is_float() {
                true if vectors.is_some() => 0..0,
                true => VECTOR,
                false => GENERAL,
            };
            let reg = this.lives.claim(regs, at..ends[at]);
            this.operands[at] =
                Some(reg.map_or_else(|| this.in_frame(1), |reg| Operand::Reg(reg as Reg % 16)));
        }
        if vectors.is_none() {
            this.fill_spare_registers(function, nesting, &weights);
        }
        this
    }

    /// On some systems a load waits for the address of each store before it, so even one from the frame is slow.
    fn fill_spare_registers(&mut self, function: &Function, nesting: &Nesting, weights: &[f32]) {
        let mut wanted = Vec::<(Binding, Ty, f32)>::new();
        let mut want = |binding, ty, weight| match wanted.iter_mut().find(|it| it.0 == binding) {
            Some(known) => known.2 += weight,
            None => wanted.push((binding, ty, weight)),
        };
        for (at, &(ty, mut inst)) in function.body.iter().enumerate() {
            let weight = ROUNDS.powi(nesting.loops(at).take(8).count() as i32);
            match inst {
                Inst::Param(slot) => want(Binding::Param(slot, ty), ty, weights[at]),
                Inst::Input(0) | Inst::Stream { .. } => want(Binding::First, Ty::U64, 2.0 * weight),
                _ => {}
            }
            inst.buffer_mut()
                .into_iter()
                .for_each(|&mut buffer| want(Binding::Start(buffer), Ty::U64, 2.0 * weight));
        }
        wanted.sort_by(|a, b| b.2.total_cmp(&a.2));
        for (binding, ty, _) in wanted {
            let regs = if ty.is_float() { VECTOR } else { GENERAL };
            let reg = self.lives.claim(regs, 0..usize::MAX);
            self.resident.extend(reg.map(|reg| (binding, ty, reg as Reg % 16)));
        }
        for (at, &(ty, inst)) in function.body.iter().enumerate() {
            if let Inst::Param(slot) = inst {
                self.operands[at] = Some(self.bound(Binding::Param(slot, ty)));
            }
        }
    }

    /// Until when each value is needed, and how often.
    fn uses(&self, function: &Function, nesting: &Nesting) -> (Vec<usize>, Vec<f32>) {
        let count = function.body.len();
        let (mut ends, mut weights, mut run_at) =
            (vec![0; count], vec![0.0; count], vec![0; count]);
        function
            .outputs
            .iter()
            .for_each(|output| ends[self.owners[output.index()].index()] = count);
        for (at, &(_, inst)) in function.body.iter().enumerate().rev() {
            let position = if self.is_deferred[at] { run_at[at] } else { at };
            let weight = ROUNDS.powi(nesting.loops(position).take(8).count() as i32);
            weights[at] += weight;
            inst.for_each_operand(|operand| {
                let defined = self.owners[operand.index()].index();
                ends[defined] = ends[defined].max(nesting.needed_until(defined, position));
                weights[defined] += weight;
                run_at[defined] = position;
            });
        }
        (ends, weights)
    }

    /// A `Get` needs no copy if its variable is not set while the value is in use.
    fn read_variables_in_place(
        &mut self,
        function: &Function,
        ends: &mut [usize],
        weights: &mut [f32],
    ) {
        let mut next_sets = vec![usize::MAX; function.body.len()];
        for (at, &(_, inst)) in function.body.iter().enumerate().rev() {
            match inst {
                Inst::Set { variable, .. } => next_sets[variable.index()] = at,
                Inst::Get { variable, .. }
                    if function.inst(variable) == (Inst::Variable { len: 1 })
                        && ends[at] <= next_sets[variable.index()] =>
                {
                    self.owners[at] = variable;
                    ends[variable.index()] = ends[variable.index()].max(ends[at]);
                    weights[variable.index()] += weights[at];
                }
                _ => {}
            }
        }
    }

    pub fn in_frame(&mut self, words: usize) -> Operand {
        self.words += words;
        word(self.words - words)
    }

    pub fn bound(&mut self, binding: Binding) -> Operand {
        let resident = self.resident.iter().find(|it| it.0 == binding).map(|it| Operand::Reg(it.2));
        resident.unwrap_or_else(|| self.word_of(binding))
    }

    pub fn word_of(&mut self, binding: Binding) -> Operand {
        let number = *self.bindings.entry(binding).or_insert(self.words);
        self.words = self.words.max(number + 1);
        word(number)
    }

    /// None for a result that nothing uses.
    pub fn of_value(&self, value: Value) -> Option<Operand> {
        let owner = self.owners[value.index()];
        self.operands[self.owners[owner.index()].index()]
    }

    /// The registers that hold something both before and after an instruction, and which are vectors.
    pub fn live_across(&self, at: usize) -> Vec<(Reg, bool)> {
        self.lives.across(at).map(|reg| (reg as Reg % 16, VECTOR.contains(&reg))).collect()
    }
}
