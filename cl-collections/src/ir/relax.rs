//! Fast math: swaps `f32` operations for looser ones.

use super::{Function, Inst, Op, Ty, Value};

impl Function {
    /// What is the same for every element stays exact, so a `CLScalar` has one value everywhere.
    pub fn relax(&mut self) {
        let mut varies = vec![false; self.body.len()];
        for index in 0..self.body.len() {
            let inst = self.body[index].1;
            varies[index] = matches!(inst, Inst::Input(_) | Inst::Get { .. });
            inst.for_each_operand(|operand| varies[index] |= varies[operand.index()]);
            let ((Ty::F32, Inst::Apply(op, operands)), true) = (self.body[index], varies[index])
            else {
                continue;
            };
            let [a, b, _] = operands;
            let fused = |product: Value, addend| match self.inst(product) {
                Inst::Apply(Op::Mul, [x, y, _]) if varies[product.index()] => {
                    Some((Op::FastMulAdd, [x, y, addend]))
                }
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
