//! The interpreter's operations and registers, as steps on groups of lanes.

use rustc_hash::FxHashMap;

use crate::host::native::vectors::{
    GROUP, Group, Own, Step, Steps, VECTOR_BYTES, Vector, extension,
};
use crate::host::program::{Register, Slot};
use crate::host::simd::{Operation, Pair};
use crate::ir::Op;

/// A vector of a register's lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    pub register: Register,
    /// The size of a lane, or 0 if the loop does not move on here.
    pub scale: usize,
    pub offset: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Transfer {
    /// Whether nothing in the run changes it, so that it can be loaded again.
    Load(Address, bool),
    Store(Address, Vector),
}

impl Own for Transfer {
    fn input(&self) -> Option<&Vector> {
        if let Transfer::Store(_, vector) = self { Some(vector) } else { None }
    }
}

#[derive(Default)]
pub struct Groups {
    pub steps: Steps<Transfer>,
    /// The masks of 64-bit lanes that each of these was packed from.
    unpacked: FxHashMap<Vector, Group>,
}

impl Groups {
    pub fn load(&mut self, register: Register, slot: Slot, group: usize, is_fixed: bool) -> Group {
        let scale = if slot.varies { slot.size } else { 0 };
        let mut at = |offset| {
            self.steps
                .push(Step::Own(Transfer::Load(Address { register, scale, offset }, is_fixed)))
        };
        let first = at(group * GROUP * scale);
        [first, if scale == 8 { at(group * GROUP * scale + VECTOR_BYTES) } else { first }]
    }

    pub fn store(&mut self, register: Register, scale: usize, group: usize, lanes: Group) {
        for (half, &vector) in lanes[..scale / 4].iter().enumerate() {
            let offset = group * GROUP * scale + VECTOR_BYTES * half;
            self.steps
                .push(Step::Own(Transfer::Store(Address { register, scale, offset }, vector)));
        }
    }

    /// `second` is the second operand, if that is a constant.
    pub fn operation(
        &mut self,
        Operation { op, operand, result, pair, .. }: Operation,
        [a, b, c]: [Group; 3],
        second: Option<u64>,
    ) -> Option<Group> {
        let steps = &mut self.steps;
        if op == Op::Cast {
            return steps.cast(operand, result, a);
        } else if op == Op::Select {
            let masks = match self.unpacked.get(&a[0]) {
                _ if result.size() == 4 => a,
                Some(&masks) => masks,
                None => steps.extended(extension(true, 4, 8), a[0]),
            };
            return Some(
                [0, 1].map(|half| steps.pure(Step::Blend([masks[half], b[half], c[half]]))),
            );
        }
        let [low, high] = [0, 1].map(|half| {
            let operands @ [.., c] = [a[half], b[half], c[half]];
            let Some(Pair { first, is_on_the_right }) = pair else {
                return steps.each(op, operand, operands, second);
            };
            let inner = steps.each(first, operand, operands, second)?;
            steps.each(
                op,
                operand,
                if is_on_the_right { [c, inner, c] } else { [inner, c, c] },
                None,
            )
        });
        let halves = [low?, high?];
        if operand.size() == result.size() {
            return Some(halves);
        }
        let mask = steps.packed(halves);
        self.unpacked.insert(mask, halves);
        Some([mask; 2])
    }
}
