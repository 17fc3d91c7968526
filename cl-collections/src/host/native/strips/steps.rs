//! The steps of a function of strips, each with when it can run.

use crate::host::native::assembler::Vex;
use crate::host::native::frame::Binding;
use crate::host::native::vectors::{Own, Step, Steps, Vector};
use crate::ir::{Ty, Value};

/// The stretch that runs once for a piece, before the strips.
pub const HEAD: usize = 0;

/// Bytes at an offset from those of the strip's first element.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    pub first: Binding,
    /// From one element to the next.
    pub stride: i32,
    pub offset: i32,
}

/// One vector of a variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell {
    pub variable: Value,
    pub number: usize,
    /// How many loops are around the variable.
    pub depth: usize,
}

/// A buffer's scalars at a fixed step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Run {
    pub pointer: usize,
    pub buffer: u32,
    pub ty: Ty,
    /// None for the elements at the producer's own index.
    pub offset: Option<Value>,
    pub step: i32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    /// One of the function's instructions that all elements share.
    Scalar(usize),
    /// Sets a run's pointer, or gives up if the piece does not lie in the buffer.
    Point(Run),
    Prefetch(Address),
    /// A scalar in each lane of so many bytes, as are the next two.
    Splat(Value, usize),
    /// The strip's place in its piece.
    Place(usize),
    /// A buffer's last offset, in 32 bits.
    LastOffset(u32, Ty),
    Read(Vex, Address),
    /// The upper half comes from so many bytes further on.
    ReadHalves(Address, i32),
    Gather {
        buffer: u32,
        ty: Ty,
        offsets: Vector,
    },
    Write(Address, Vector),
    WriteHalves(Address, i32, Vector),
    Get(Cell),
    Set(Cell, Vector),
    /// Sets the flags for the scalar code that follows.
    Test(Vector),
    GiveUpIf(Vector),
}

impl Own for Access {
    fn input(&self) -> Option<&Vector> {
        use Access::*;
        match self {
            Gather { offsets: it, .. }
            | Write(_, it)
            | WriteHalves(.., it)
            | Set(_, it)
            | Test(it)
            | GiveUpIf(it) => Some(it),
            _ => None,
        }
    }
}

impl Step<Access> {
    pub fn has_result(&self) -> bool {
        use Access::*;
        !matches!(
            self,
            Step::Own(
                Scalar(_)
                    | Point(_)
                    | Prefetch(_)
                    | Write(..)
                    | WriteHalves(..)
                    | Set(..)
                    | Test(_)
                    | GiveUpIf(_)
            )
        )
    }
}

#[derive(Clone, Copy)]
pub struct Timing {
    /// Steps can change places within a stretch. Each scalar instruction is one by itself.
    pub stretch: usize,
    /// The first of the elements that the step is for.
    pub lane: usize,
    /// How many loops are around it.
    pub depth: usize,
}

pub struct Timed {
    pub steps: Steps<Access>,
    pub timings: Vec<Timing>,
    /// The first and the last stretch of each loop, from the innermost.
    pub loops: Vec<(usize, usize)>,
    pub width: usize,
}
