//! Finds how far a piece goes.

use std::cmp::Ordering;

use super::Interpreter;
use crate::host::lanes::splat;
use crate::host::program::Cut;
use crate::ir::Steady;

impl Interpreter<'_> {
    /// Gives whether the piece has become shorter.
    pub(super) fn cut(
        &mut self,
        &Cut { what, types: [ty, result], operands, steps, out, .. }: &Cut,
    ) -> bool {
        let [a, b, shift] =
            [self.shared(operands[0]), self.shared(operands[1]), self.shared(operands[2])];
        let (a, b) = (ty.integer(a & ty.mask()), ty.integer(b & ty.mask()));
        let (least, most) = (ty.integer(ty.min_bits()), i128::from(ty.max_bits()));
        // Once it has changed it never changes back, so the end can be searched for.
        let key = |lane: usize| {
            let at = |first: i128, step: i8| first + i128::from(lane as i64 * i64::from(step));
            let (a, b) = (at(a, steps[0]), at(b, steps[1]));
            Some(match what {
                Steady::AloneUnless(flag) => (lane as u64) * u64::from((a != 0) != flag),
                _ if a.min(b) < least || a.max(b) > most => return None,
                Steady::Less => (a < b).into(),
                Steady::Equal => a.cmp(&b) as u64,
                Steady::Quotient if ty.is_signed_int() => {
                    (a as i64).checked_div(b as i64).unwrap_or(0) as u64
                }
                Steady::Quotient => (a as u64).checked_div(b as u64).unwrap_or(0),
                Steady::Scaled => {
                    (((a as u64 as u128) * (b as u64 as u128)) >> 64) as u64 >> (shift & 63)
                }
                Steady::Unwrapped => 0,
            })
        };
        let first = key(0);
        let bits = match what {
            Steady::Equal => (first == Some(Ordering::Equal as u64)).into(),
            Steady::Unwrapped | Steady::AloneUnless(_) => a as u64,
            _ => first.unwrap_or(0),
        };
        let (mut same, mut other) = (0, self.count - 1);
        let is_cut = key(other) != first;
        while is_cut && same + 1 < other {
            let middle = same.midpoint(other);
            *if key(middle) == first { &mut same } else { &mut other } = middle;
        }
        // SAFETY: the register is in the arena, and the operands are not read again.
        splat(result, bits & result.mask(), unsafe { self.write(out) });
        if is_cut {
            self.begin(self.first, other);
        }
        is_cut
    }
}
