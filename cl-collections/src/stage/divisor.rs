//! Division of an index by a number that is known before the launch.

use super::Val;
use crate::ir::Op;

/// Divides by multiplying with a reciprocal, since a GPU takes about a hundred instructions to
/// divide 64-bit integers. The method is Granlund and Montgomery's, for dividends up to
/// `isize::MAX`.
pub struct Divisor {
    divisor: usize,
    multiplier: usize,
    shift: u32,
}

impl Divisor {
    /// A divisor of 0 is taken as 1.
    pub fn new(divisor: usize) -> Divisor {
        let divisor = divisor.clamp(1, isize::MAX as usize);
        let shift = divisor.next_power_of_two().ilog2();
        let multiplier = (1u128 << (usize::BITS - 1 + shift)).div_ceil(divisor as u128);
        Divisor { divisor, multiplier: multiplier as usize, shift }
    }

    pub fn div_rem(&self, index: Val<usize>) -> (Val<usize>, Val<usize>) {
        let high =
            (index + index).term().binary(Op::MulHigh, Val::argument(&self.multiplier).term());
        let quotient = Val::<usize>::from_term(high) >> self.shift;
        (quotient, index - quotient * self.divisor)
    }
}
