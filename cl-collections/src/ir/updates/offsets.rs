//! Offsets as linear forms, which tell whether two accesses are to one cell, and whether two
//! elements can store to one.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;

use crate::ir::number::Number;
use crate::ir::{Function, Inst, Kernel, Nesting, Op, Ty, Value};

/// A value that is not linear in others. Equal computations have one number.
type Atom = usize;
const INDEX: Atom = 0;

/// Modulo 2^64 for a 64-bit value, and exact for a narrower one.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    factors: BTreeMap<Atom, i64>,
    constant: i64,
}

impl Linear {
    fn known(&self) -> Option<i64> {
        self.factors.is_empty().then_some(self.constant)
    }

    /// `self + factor * other`.
    fn plus(&self, factor: i64, other: &Linear) -> Linear {
        let add = |sum: i64, term: i64| sum.wrapping_add(factor.wrapping_mul(term));
        let mut sum = self.clone();
        for (&atom, &term) in &other.factors {
            let entry = sum.factors.entry(atom).or_default();
            *entry = add(*entry, term);
        }
        sum.factors.retain(|_, factor| *factor != 0);
        Linear { constant: add(sum.constant, other.constant), ..sum }
    }

    pub fn surely_differs_from(&self, other: &Linear) -> bool {
        self.factors == other.factors && self.constant != other.constant
    }
}

/// What makes two computations equal.
#[derive(PartialEq, Eq, Hash)]
enum Computation {
    Pure(Ty, Inst, Vec<Linear>),
    /// A variable at an offset, since the last instruction that may have changed it.
    Get(Value, Linear, usize),
    Unique(usize),
}

pub struct Offsets {
    forms: Vec<Linear>,
    atoms: FxHashMap<Computation, Atom>,
    ranges: Vec<RangeInclusive<i128>>,
    /// Atoms that are below a bound throughout some instructions.
    bounds: FxHashMap<Atom, Vec<(Range<usize>, i128)>>,
    len: usize,
}

fn range_of(ty: Ty) -> RangeInclusive<i128> {
    ty.integer(ty.min_bits())..=ty.integer(ty.max_bits())
}

impl Offsets {
    /// For a launch over `len` indices.
    pub fn of(kernel: &Kernel, nesting: &Nesting, params: &[u64], len: usize) -> Offsets {
        let index = Computation::Pure(Ty::USIZE, Inst::Input(0), Vec::new());
        let mut this = Offsets {
            forms: Vec::new(),
            atoms: FxHashMap::from_iter([(index, INDEX)]),
            ranges: vec![0..=len as i128 - 1],
            bounds: FxHashMap::default(),
            len,
        };
        let (function, mut last_set, mut last_loop) = (&kernel.producer, FxHashMap::default(), 0);
        for (at, &(ty, inst)) in function.body.iter().enumerate() {
            let known = |bits| Linear { constant: ty.integer(bits) as i64, ..Linear::default() };
            let form = match inst {
                Inst::Const(bits) => known(bits),
                Inst::Param(slot) => known(params[slot as usize]),
                Inst::Apply(op, operands) => this.applied(function, at, op, operands),
                Inst::Input(_) | Inst::Stream { .. } => {
                    this.atom(ty, Computation::Pure(ty, inst, Vec::new()))
                }
                Inst::Load { buffer, offset } if !kernel.buffers[buffer as usize].writable => {
                    let inst = Inst::Load { buffer, offset: Value::default() };
                    this.atom(ty, Computation::Pure(ty, inst, vec![this.form(offset).clone()]))
                }
                Inst::Get { variable, offset } => {
                    let since =
                        last_set.get(&variable).map_or(last_loop, |&set| last_loop.max(set));
                    this.atom(ty, Computation::Get(variable, this.form(offset).clone(), since))
                }
                _ => this.atom(ty, Computation::Unique(at)),
            };
            this.forms.push(form);
            match inst {
                Inst::Set { variable, .. } => drop(last_set.insert(variable, at)),
                Inst::Loop => last_loop = at,
                Inst::If(condition) => this.note_guard(function, nesting, at, condition),
                _ => {}
            }
        }
        this
    }

    pub fn form(&self, value: Value) -> &Linear {
        &self.forms[value.index()]
    }

    fn atom(&mut self, ty: Ty, computation: Computation) -> Linear {
        let atom = *self.atoms.entry(computation).or_insert_with(|| {
            self.ranges.push(range_of(ty));
            self.ranges.len() - 1
        });
        Linear { factors: [(atom, 1)].into(), constant: 0 }
    }

    fn applied(&mut self, function: &Function, at: usize, op: Op, operands: [Value; 3]) -> Linear {
        let (from, ty) = (function.ty(operands[0]), function.body[at].0);
        let forms = operands.map(|operand| self.form(operand).clone());
        let computation =
            |op| Computation::Pure(ty, Inst::Apply(op, Default::default()), forms.to_vec());
        let number =
            |n: usize| Some(Number::of(function.ty(operands[n]), forms[n].known()? as u64));
        let ([a, b, _], zero) = (&forms, Linear::default());
        let linear = match (op, a.known(), b.known()) {
            _ if ty.is_float() || from.is_float() => None,
            _ if forms.iter().all(|form| form.known().is_some()) => {
                let known = number(0).zip(number(1)).zip(number(2));
                match known.and_then(|((a, b), c)| Number::apply(op, (from, ty), [a, b, c])) {
                    Some(Number::Int(int)) => return Linear { constant: int as i64, ..zero },
                    _ => None,
                }
            }
            (Op::Cast | Op::Bitcast | Op::Coordinate(_) | Op::Walked(_), ..) => Some(a.clone()),
            (Op::Add, ..) => Some(a.plus(1, b)),
            (Op::Sub, ..) => Some(a.plus(-1, b)),
            (Op::Mul, Some(factor), _) => Some(zero.plus(factor, b)),
            (Op::Mul, _, Some(factor)) => Some(zero.plus(factor, a)),
            (Op::Shl, _, Some(shift)) => Some(zero.plus(1 << (shift as u32 % ty.bits()), a)),
            (Op::Rem, _, Some(divisor)) if ty.size() == 8 => {
                Some(a.plus(divisor.wrapping_neg(), &self.atom(ty, computation(Op::Div))))
            }
            _ => None,
        };
        let cannot_wrap = |form: &Linear| {
            let (values, fitting) = (self.range(form, at), range_of(ty));
            fitting.contains(values.start()) && fitting.contains(values.end())
        };
        match linear.filter(|form| ty.size() == 8 || cannot_wrap(form)) {
            Some(linear) => linear,
            None => self.atom(ty, computation(op)),
        }
    }

    /// Learns from `if !(a < b) { leave }`, which is how both a loop and an index are checked.
    fn note_guard(&mut self, function: &Function, nesting: &Nesting, at: usize, condition: Value) {
        if let [_, (_, Inst::Exit(_) | Inst::Fault(_)), (_, Inst::End), ..] = function.body[at..]
            && let Inst::Apply(Op::Not, [holds, ..]) = function.inst(condition)
            && let Inst::Apply(Op::Lt, [a, b, _]) = function.inst(holds)
            && let Some(bound @ 0..) = self.form(b).known()
            && let Linear { factors, constant: 0 } = self.form(a)
            && let [(&atom, 1)] = Vec::from_iter(factors)[..]
            && !function.ty(a).is_float()
            && range_of(function.ty(a)).contains(self.ranges[atom].start())
            && range_of(function.ty(a)).contains(self.ranges[atom].end())
        {
            let rest = at + 3..nesting.end_around(at);
            self.bounds.entry(atom).or_default().push((rest, bound.into()));
        }
    }

    /// The values that a form can have at an instruction.
    fn range(&self, form: &Linear, at: usize) -> RangeInclusive<i128> {
        let (mut least, mut greatest) = (i128::from(form.constant), i128::from(form.constant));
        for (atom, &factor) in &form.factors {
            let bounds = self.bounds.get(atom).into_iter().flatten();
            let below = bounds.filter(|(rest, _)| rest.contains(&at)).map(|&(_, bound)| bound - 1);
            let ends =
                [*self.ranges[*atom].start(), below.fold(*self.ranges[*atom].end(), i128::min)];
            let [a, b] = ends.map(|end| end.saturating_mul(factor.into()));
            (least, greatest) = (least.saturating_add(a.min(b)), greatest.saturating_add(a.max(b)));
        }
        least..=greatest
    }

    /// Whether no two elements can reach one cell through these offsets, each at an instruction.
    /// An element may own a row, or a column of rows that are at least as long as the launch.
    pub fn are_private(&self, offsets: &[(usize, Value)]) -> bool {
        const LARGEST: i128 = 1 << 60;
        let Some(&(_, first)) = offsets.first().filter(|_| self.len > 1) else { return true };
        let first = self.form(first);
        let Some(&step) = first.factors.get(&INDEX) else { return false };
        let (mut least, mut greatest, mut row) = (i128::MAX, i128::MIN, 0);
        for &(at, offset) in offsets {
            let mut rest = self.form(offset).clone();
            if rest.factors.remove(&INDEX) != Some(step) {
                return false;
            }
            let range = self.range(&rest, at);
            (least, greatest) = (least.min(*range.start()), greatest.max(*range.end()));
            let steps =
                rest.factors.values().copied().chain([rest.constant.wrapping_sub(first.constant)]);
            row = steps.map(i64::unsigned_abs).fold(row, greatest_common_divisor);
        }
        let step = i128::from(step.unsigned_abs());
        let span = step * (self.len as i128 - 1);
        let cannot_wrap = -LARGEST < least && greatest < LARGEST && span < LARGEST;
        cannot_wrap && (greatest - least < step || span < row.into())
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
