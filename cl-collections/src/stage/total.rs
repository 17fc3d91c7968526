//! Sums and products, scalar by scalar. As in `half` on x86-64, those of `f16`s are kept in `f32`.

use half::f16;

use super::builder::push;
use super::element::{Arithmetic, Types};
use super::methods::overflow::{add, mul};
use super::operator::checked;
use super::untyped::{Term, function};
use crate::element::layout_of;
use crate::error::{FaultKind, Result};
use crate::graph::Body;
use crate::ir::{Inst, Layout, Op, Ty};

#[derive(Clone)]
pub struct Total {
    op: Op,
    stored: Types,
    computed: Types,
    /// Whether each integer brings along what tells if its exact total fits. Unlike a check of
    /// each step, that does not depend on how the elements are grouped.
    is_exact: bool,
}

impl Total {
    /// `Op::Mul`, for a type whose `*` is that of its scalars.
    pub const fn product_of<T: Arithmetic>() -> Op {
        assert!(
            T::MULTIPLIES_BY_COMPONENT,
            "this type has no `product`; use `reduce(|a, b| a * b)`"
        );
        Op::Mul
    }

    /// `op` is `Add` or `Mul`.
    pub fn of<T: Arithmetic>(op: Op, checks_overflow: bool) -> Total {
        let mut computed = Types::new();
        T::computed_types(&mut computed);
        Total::new(op, &layout_of::<T>(), computed, checks_overflow)
    }

    fn new(op: Op, element: &Layout, computed: Types, checks_overflow: bool) -> Total {
        let is_exact = checks_overflow && !computed.iter().all(|ty| ty.is_float());
        Total { op, stored: element.scalar_types().collect(), computed, is_exact }
    }

    /// The scalars whose exact total is followed.
    fn followed(&self) -> impl Iterator<Item = usize> {
        (0..self.computed.len()).filter(|&at| self.is_exact && !self.computed[at].is_float())
    }

    /// A sum follows how often it has wrapped; a product its saturated magnitude, its sign, and
    /// whether it has saturated.
    fn extras(&self) -> &'static [Ty] {
        if self.op == Op::Add { &[Ty::I64] } else { &[Ty::U64, Ty::Bool, Ty::Bool] }
    }

    pub fn partial_layout(&self) -> Layout {
        let extras = self.followed().flat_map(|_| self.extras());
        Layout::of(self.computed.iter().chain(extras).copied())
    }

    /// The total of no elements. As in std, a float sum starts from -0.0.
    fn identity(&self) -> impl Iterator<Item = (Ty, u64)> {
        self.computed.iter().map(|&ty| (ty, self.op.identity(ty).unwrap_or(0)))
    }

    /// From an element to the partial total of it alone, unless they are the same.
    pub fn start(&self) -> Option<Result<Body>> {
        let body = |element: &[Term]| {
            let mut partial = converted(element, Op::FromHalf, &self.computed);
            for number in self.followed().map(|at| element[at]) {
                match self.op {
                    Op::Add => partial.push(Term::constant(Ty::I64, 0)),
                    _ => partial.extend([
                        number.abs().unsigned().cast(Ty::U64),
                        number.is_below_zero(),
                        Term::flag(false),
                    ]),
                }
            }
            partial
        };
        let differs = self.is_exact || self.stored != self.computed;
        differs.then(|| function(&[&Layout::of(self.stored.iter().copied())], &body))
    }

    /// Combines two partial totals.
    pub fn operator(&self) -> Result<Body> {
        let layout = self.partial_layout();
        function(&[&layout, &layout], &|both| {
            let (left, right) = both.split_at(both.len() / 2);
            let pairs = left.iter().zip(right).take(self.computed.len());
            let mut partial = Vec::from_iter(pairs.map(|(a, &b)| a.binary(self.op, b)));
            for at in self.followed() {
                let (a, b) = (&left[partial.len()..], &right[partial.len()..]);
                if self.op == Op::Add {
                    let wraps = add(left[at], right[at])[1].cast(Ty::I64);
                    partial.push(a[0] + b[0] + right[at].is_below_zero().select(-wraps, wraps));
                } else {
                    let [magnitude, saturates] = mul(a[0], b[0]);
                    let magnitude = saturates.select(magnitude.like(-1), magnitude);
                    partial.extend([magnitude, a[1] ^ b[1], saturates | a[2] | b[2]]);
                }
            }
            partial
        })
    }

    /// The element's scalars from the last partial total, if there were any elements. It gives
    /// nothing if the exact total overflows.
    pub fn finish(&self, partial: Option<Vec<u64>>) -> Option<Vec<u64>> {
        let mut scalars =
            partial.unwrap_or_else(|| self.identity().map(|(_, bits)| bits).collect());
        let extras = scalars[self.computed.len()..].chunks_exact(self.extras().len());
        let fits = self.followed().zip(extras).all(|(at, extras)| match *extras {
            [u64::MAX, _, 1] => false,
            [magnitude, is_negative, _] => {
                let sign = if is_negative == 0 { 1 } else { -1 };
                self.computed[at].integer(scalars[at]) == sign * i128::from(magnitude)
            }
            _ => extras == [0],
        });
        let types = self.stored.iter().zip(&self.computed);
        for (bits, _) in scalars.iter_mut().zip(types).filter(|(_, (a, b))| a != b) {
            *bits = f16::from_f32(f32::from_bits(*bits as u32)).to_bits().into();
        }
        fits.then_some(scalars)
    }

    /// As `finish`, in a kernel, for a sum.
    pub fn finished(&self, has_any: Term, partial: &[Term]) -> Vec<Term> {
        let (totals, wraps) = partial.split_at(self.computed.len());
        wraps.iter().for_each(|wraps| (!wraps.is(0)).fault_if(FaultKind::Overflow));
        let totals = totals.iter().zip(self.of_none());
        self.narrowed(&Vec::from_iter(totals.map(|(&total, none)| {
            if has_any.as_constant() == Some(1) { total } else { has_any.select(total, none) }
        })))
    }

    /// As `finished`, divided by a count. Integers round towards zero.
    pub fn mean(&self, partial: &[Term], count: usize) -> Vec<Term> {
        let (totals, wraps) = partial.split_at(self.computed.len());
        wraps.iter().for_each(|wraps| (!wraps.is(0)).fault_if(FaultKind::Overflow));
        let divided = |&total: &Term| match total.ty {
            Ty::F32 => total / Term::argument(Ty::F32, (count as f32).to_bits().into()),
            Ty::F64 => total / Term::argument(Ty::F64, (count as f64).to_bits()),
            ty if ty.is_signed_int() => (total.cast(Ty::I64) / Term::count(count)).cast(ty),
            ty => (total.cast(Ty::U64) / Term::count(count)).cast(ty),
        };
        self.narrowed(&Vec::from_iter(totals.iter().map(divided)))
    }

    /// The same in 64 bits, where a mean's sum has room.
    pub fn with_wide_integers(&self) -> Total {
        let wide = |&ty: &Ty| {
            if ty.is_float() {
                ty
            } else if ty.is_signed_int() {
                Ty::I64
            } else {
                Ty::U64
            }
        };
        Total { computed: self.computed.iter().map(wide).collect(), ..self.clone() }
    }

    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// The same for elements that have been widened.
    pub fn of_partials(&self) -> Total {
        Total { stored: self.computed.clone(), ..self.clone() }
    }

    pub fn widened(&self, element: &[Term]) -> Vec<Term> {
        converted(element, Op::FromHalf, &self.computed)
    }

    /// From a sum and two numbers to the sum with their product. It is checked as Rust's would be.
    pub fn with_product(&self) -> Result<Body> {
        function(&[&Layout::of(self.computed.iter().copied()); 3], &|operands| {
            let [sum, a, b] = [0, 1, 2].map(|at| operands[at]);
            if sum.ty.is_float() {
                return vec![push(
                    sum.ty,
                    Inst::Apply(Op::FastMulAdd, [a.value, b.value, sum.value]),
                )];
            }
            if self.is_exact {
                (mul(a, b)[1] | add(sum, a * b)[1]).fault_if(FaultKind::Overflow);
            }
            vec![sum + a * b]
        })
    }

    /// Inside a closure: the total of no items.
    pub(super) fn of_none(&self) -> impl Iterator<Item = Term> {
        self.identity().map(|(ty, bits)| Term::constant(ty, bits))
    }

    /// Inside a closure: the total after one more item, which is checked as Rust's `+` and `*` are.
    pub(super) fn with_item(&self, total: &[Term], item: &[Term]) -> Vec<Term> {
        let pairs = total.iter().zip(converted(item, Op::FromHalf, &self.computed));
        pairs.map(|(&total, item)| checked(self.op, total, item)).collect()
    }

    /// Inside a closure: the total as an element.
    pub fn narrowed(&self, total: &[Term]) -> Vec<Term> {
        converted(total, Op::ToHalf, &self.stored)
    }
}

/// Gives the scalars these types: an integer by a cast, and a half by `op`.
fn converted(terms: &[Term], op: Op, types: &[Ty]) -> Vec<Term> {
    let convert = |(&term, &ty): (&Term, &Ty)| {
        if term.ty.is_float() == ty.is_float() { term.cast(ty) } else { term.convert(op, ty) }
    };
    terms.iter().zip(types).map(convert).collect()
}
