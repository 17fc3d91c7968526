//! Instructions that the host makes for a piece of a block: a stretch of elements over which some
//! integers go up by a fixed step from each to the next. Such an integer is held as its first value.

use super::{Ty, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    /// The index of its first element.
    First,
    /// Each element's place in it.
    Lane,
    /// The buffer's scalars from an offset on.
    Run { buffer: u32, offset: Value, step: i8 },
    /// Gives this for the first element, and ends the piece before one for which it differs or an
    /// operand has wrapped. The steps are those of the first two operands.
    Steady { what: Steady, ty: Ty, operands: [Value; 3], steps: [i8; 2] },
    /// Ends the piece after the element at this place, unless it ends before.
    EndAt(Value),
    /// Whether the flag holds for any of the elements that are computed together.
    Any(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Steady {
    Less,
    Equal,
    Quotient,
    /// The upper half of the product of two operands, shifted right by the third.
    Scaled,
    /// The first operand, which keeps its step.
    Unwrapped,
    /// The flag that is the operand. Unless it is this one, the piece has a single element.
    AloneUnless(bool),
}
