//! Fast math: swaps `f32` operations for looser ones.

use super::{Function, Inst, Op, Ty};

impl Function {
    pub fn relax(&mut self) {
        for index in 0..self.body.len() {
            let (Ty::F32, Inst::Apply(op, operands)) = self.body[index] else {
                continue;
            };
            let [a, b, _] = operands;
            let fused = |product, addend| match self.inst(product) {
                Inst::Apply(Op::Mul, [x, y, _]) => Some((Op::FastMulAdd, [x, y, addend])),
                _ => None,
            };
            let (op, operands) = match op {
                Op::Add => fused(a, b).or(fused(b, a)).unwrap_or((op, operands)),
                Op::Div => (Op::FastDiv, operands),
                Op::Sqrt => (Op::FastSqrt, operands),
                Op::Math(math) => (Op::FastMath(math), operands),
                _ => continue,
            };
            self.body[index].1 = Inst::Apply(op, operands);
        }
    }
}
