//! Assembles the steps, between the scalar code of what the elements share.
//!
//! `RBP` is the strip's place in its piece. A piece that turns out shorter starts over.

use super::Stripped;
use super::memory::HALF;
use super::placement::{Place, Placement, REGISTERS};
use super::steps::{Access, Address, Run};
use crate::error::FaultKind;
use crate::host::native::assembler::opcodes::{ADD, ADDRESS_OF, COMPARE, LOAD, STORE, SUBTRACT};
use crate::host::native::assembler::{Condition, Label, Operand, RAX, RBP, RCX, RDX, Reg, Vex};
use crate::host::native::frame::{Binding, FIRST_INDEX, Framed, LAST, Outputs};
use crate::host::native::serial::{Compiler, FROM_BITS, Places, word};
use crate::host::native::vectors::{
    LOAD_VECTOR, STORE_VECTOR, Step, UPPER_HALF, VECTOR_BYTES, Vector, WITH_UPPER_HALF, integer,
};
use crate::host::simd::SimdLevel;
use crate::ir::{Inst, Kernel, Nesting, Piece, Site, Ty, Value};

const SPARE: [Reg; 3] = [REGISTERS as Reg, REGISTERS as Reg + 1, REGISTERS as Reg + 2];
const TEST: Vex = integer(2, 0x17);
const WORDS_PER_VECTOR: usize = VECTOR_BYTES / 8;

struct Assembly<'a> {
    scalar: Compiler<'a>,
    placement: &'a Placement,
    nesting: Nesting,
    first_slot: usize,
    gives_up: Label,
    /// Where each `EndAt` in the loop goes when it shortens the piece, with its operand.
    shortenings: Vec<(Label, Reg)>,
    /// What `RDX` leads to.
    pointed_at: Option<(Binding, i32)>,
}

pub fn assemble(
    &Stripped { function, start, varies, .. }: &Stripped,
    placement: &Placement,
    kernel: &Kernel,
    level: SimdLevel,
    outputs: &Outputs,
) -> Option<Framed> {
    let nesting = Nesting::of(function);
    let mut places = Places::of(function, &nesting, Some(varies));
    let (last_strip, first_slot) =
        (places.in_frame(1), places.words.next_multiple_of(WORDS_PER_VECTOR));
    places.words = first_slot + placement.slots * WORDS_PER_VECTOR;
    let mut scalar = Compiler::new(function, kernel, level, places);
    let gives_up = scalar.fault(Site::new(FaultKind::IndexOutOfRange, None));
    let (shortenings, pointed_at) = Default::default();
    let mut this =
        Assembly { scalar, placement, nesting, first_slot, gives_up, shortenings, pointed_at };

    let mut at = 0;
    while at < start {
        at += this.shared(at, false)?;
    }
    let (code, width, routines) =
        (&mut this.scalar.code, placement.width as i32, this.scalar.routines.len());
    let (piece, [strip, strips_end, done]) = (code.here(), [(); 3].map(|()| code.label()));
    code.general(true, LOAD, RAX, word(LAST));
    code.with_immediate(true, SUBTRACT, Operand::Reg(RAX), width - 1);
    code.jump_if(Condition::BELOW, done);
    code.general(true, STORE, RAX, last_strip);
    code.set(RBP, 0);

    for &(made, step) in &placement.steps {
        let code = &mut this.scalar.code;
        match step {
            Step::Own(Access::Scalar(at)) if at == start => code.place(strip),
            Step::Own(Access::Scalar(at)) if at + 1 == function.body.len() => {
                code.with_immediate(true, ADD, Operand::Reg(RBP), width);
                code.combine(COMPARE, RBP, last_strip);
                code.jump_if(Condition::NOT_ABOVE, strip);
                if !matches!(outputs, Outputs::Totals { .. }) {
                    // The last strip overlaps the one before.
                    code.combine(COMPARE, RBP, word(LAST));
                    code.jump_if(Condition::ABOVE, strips_end);
                    code.general(true, LOAD, RBP, last_strip);
                    code.jump(strip);
                }
                code.place(strips_end);
            }
            Step::Own(Access::Scalar(at)) => drop(this.shared(at, true)?),
            _ => this.step(made, step)?,
        }
        this.pointed_at.take_if(|_| {
            matches!(step, Step::Own(Access::Scalar(_) | Access::Point(_) | Access::Gather { .. }))
        });
    }
    let code = &mut this.scalar.code;
    code.jump(done);
    for (label, reg) in this.shortenings {
        code.place(label);
        code.general(true, STORE, reg, word(LAST));
        code.jump(piece);
    }
    code.place(done);
    // A routine would not keep the vectors.
    (this.scalar.routines.len() == routines).then(|| this.scalar.finish())?.map(|it| it.0)
}

impl Assembly<'_> {
    /// Gives how many instructions it took.
    fn shared(&mut self, at: usize, is_in_loop: bool) -> Option<usize> {
        let Inst::Piece(Piece::EndAt(place)) = self.scalar.function.body[at].1 else {
            return self.scalar.instruction(at, self.nesting.parent(at));
        };
        let reg = self.scalar.in_register(place, RAX)?;
        let code = &mut self.scalar.code;
        let label = code.label();
        code.combine(COMPARE, reg, word(LAST));
        if is_in_loop {
            code.jump_if(Condition::BELOW, label);
            self.shortenings.push((label, reg));
        } else {
            code.jump_if(Condition::NOT_BELOW, label);
            code.general(true, STORE, reg, word(LAST));
            code.place(label);
        }
        Some(1)
    }

    fn vex(&mut self, code: Vex, regs: [Reg; 2], operand: Operand) {
        self.scalar.code.vex(code, true, regs, operand);
    }

    fn operand(&mut self, vector: Vector) -> Option<Operand> {
        Some(match self.placement.places[vector]? {
            Place::Register(reg) => Operand::Reg(reg),
            Place::Slot(slot) => word(self.first_slot + slot * WORDS_PER_VECTOR),
            Place::Constant(bits) => self.scalar.code.constant(bits),
        })
    }

    fn in_register(&mut self, vector: Vector, spare: Reg) -> Option<Reg> {
        match self.operand(vector)? {
            Operand::Reg(reg) => Some(reg),
            place => Some((self.vex(LOAD_VECTOR, [spare, 0], place), spare).1),
        }
    }

    fn address(&mut self, Address { first, stride, offset }: Address) -> Operand {
        match self.pointed_at.replace((first, stride)) == Some((first, stride)) {
            true => Compiler::past_element(stride, offset),
            false => self.scalar.element_of(first, stride, offset),
        }
    }

    fn step(&mut self, made: Vector, step: Step<Access>) -> Option<()> {
        let place = self.placement.places[made];
        let (mut regs, mut second) = (SPARE, Operand::Reg(0));
        let mut out = if let Some(Place::Register(reg)) = place { reg } else { SPARE[0] };
        match (step, place) {
            (_, Some(Place::Constant(_))) => return Some(()),
            (Step::Own(Access::Set(_, from)), _) if self.placement.places[from] == place => {
                return Some(());
            }
            (Step::Own(Access::Set(_, from)), _) => regs[0] = self.in_register(from, out)?,
            _ => {
                let has_immediate = matches!(step, Step::Blend(_) | Step::Binary(.., Some(_)));
                for (number, &input) in step.inputs().iter().enumerate() {
                    let is_near = matches!(self.placement.places[input], Some(Place::Constant(_)));
                    if number == 1 && !(is_near && has_immediate) {
                        second = self.operand(input)?;
                        continue;
                    }
                    regs[number] = self.in_register(input, SPARE[number])?;
                    second = if number == 1 { Operand::Reg(regs[1]) } else { second };
                }
            }
        }
        match step {
            Step::Own(Access::Set(..)) => out = regs[0],
            Step::Own(access @ Access::Gather { .. }) => {
                out = SPARE[2];
                self.access(access, out, regs[0])?;
            }
            Step::Own(access) => self.access(access, out, regs[0])?,
            _ => {
                out = if let Step::MulAdd(..) = step { SPARE[2] } else { out };
                step.assemble(&mut self.scalar.code, out, regs, second);
            }
        }
        match place.and_then(|_| self.operand(made)) {
            Some(place) if place != Operand::Reg(out) => self.vex(STORE_VECTOR, [out, 0], place),
            _ => {}
        }
        Some(())
    }

    fn splat(&mut self, out: Reg, size: usize, mut scalar: Operand) {
        if let Operand::Reg(_) = scalar {
            self.scalar.code.vex(FROM_BITS.wide(true), false, [out, 0], scalar);
            scalar = Operand::Reg(out);
        }
        self.vex(integer(2, [0x78, 0x79, 0x58, 0x59][size.ilog2() as usize]), [out, 0], scalar);
    }

    fn len(&mut self, buffer: u32, ty: Ty) -> Operand {
        self.scalar.places.bound(Binding::Len { buffer, ty, writes: false })
    }

    fn access(&mut self, access: Access, out: Reg, input: Reg) -> Option<()> {
        let further = |address: Address, by| Address { offset: address.offset + by, ..address };
        match access {
            Access::Point(run) => self.point(run)?,
            Access::Prefetch(address) => {
                const INTO_SECOND_LEVEL: Reg = 2;
                let place = self.address(address);
                self.scalar.code.general(false, &[0x0f, 0x18], INTO_SECOND_LEVEL, place);
            }
            Access::Splat(value, size) => {
                self.splat(out, size, self.scalar.places.of_value(value)?)
            }
            Access::Place(size) => self.splat(out, size, Operand::Reg(RBP)),
            Access::LastOffset(buffer, ty) => {
                let (len, code) = (self.len(buffer, ty), &mut self.scalar.code);
                code.general(true, LOAD, RAX, len);
                code.with_immediate(true, SUBTRACT, Operand::Reg(RAX), 1);
                code.with_immediate(true, COMPARE, Operand::Reg(RAX), i32::MAX);
                code.jump_if(Condition::ABOVE, self.gives_up);
                self.splat(out, 4, Operand::Reg(RAX));
            }
            Access::Read(code, address) => {
                let place = self.address(address);
                self.vex(code, [out, 0], place);
            }
            Access::ReadHalves(address, by) => {
                let [low, high] = [0, by].map(|by| self.address(further(address, by)));
                self.scalar.code.vex(LOAD_VECTOR, by == HALF, [out, 0], low);
                if by != HALF {
                    self.vex(WITH_UPPER_HALF, [out, out], high);
                    self.scalar.code.put(&[1]);
                }
            }
            Access::Gather { buffer, ty, .. } => {
                let (start, mask) = (self.scalar.places.bound(Binding::Start(buffer)), SPARE[1]);
                self.scalar.code.general(true, LOAD, RDX, start);
                self.vex(integer(1, 0x76), [mask, mask], Operand::Reg(mask));
                // Clearing it ends the wait for what it held.
                self.vex(integer(1, 0xef), [out, out], Operand::Reg(out));
                let place = Operand::Indexed(RDX, input, ty.size(), 0);
                self.vex(integer(2, 0x90).wide(ty.size() == 8), [out, mask], place);
            }
            Access::Write(address, _) => {
                let place = self.address(address);
                self.vex(STORE_VECTOR, [input, 0], place);
            }
            Access::WriteHalves(address, by, _) => {
                let [low, high] = [0, by].map(|by| self.address(further(address, by)));
                self.scalar.code.vex(STORE_VECTOR, false, [input, 0], low);
                self.vex(UPPER_HALF, [input, 0], high);
                self.scalar.code.put(&[1]);
            }
            Access::Test(_) => self.vex(TEST, [input, 0], Operand::Reg(input)),
            Access::GiveUpIf(_) => {
                self.vex(TEST, [input, 0], Operand::Reg(input));
                self.scalar.code.jump_if(Condition::NOT_EQUAL, self.gives_up);
            }
            Access::Scalar(_) | Access::Get(_) | Access::Set(..) => return None,
        }
        Some(())
    }

    /// Shuffles read whole halves, and so up to one past the last element's step.
    fn point(&mut self, Run { pointer, buffer, ty, offset, step }: Run) -> Option<()> {
        let first = |this: &mut Self, offset: Option<Value>| match offset {
            Some(offset) => this.scalar.in_register(offset, RCX),
            None => Some((this.scalar.code.scale(RCX, word(FIRST_INDEX), step), RCX).1),
        };
        let (offset, len) = (first(self, offset)?, self.len(buffer, ty));
        let [start, pointer] = [Binding::Start(buffer), Binding::Pointer(pointer)]
            .map(|it| self.scalar.places.bound(it));
        let (code, stride) = (&mut self.scalar.code, step * ty.size() as i32);
        let is_exact = step == 1 || (step > 0 && stride % 8 == 0);
        let beyond = (step - 1).max(0) + if is_exact { 0 } else { HALF / ty.size() as i32 };
        code.scale(RAX, word(LAST), step.abs());
        if step < 0 {
            code.combine(COMPARE, RAX, Operand::Reg(offset));
            code.jump_if(Condition::ABOVE, self.gives_up);
            code.set(RAX, 0);
        }
        if beyond > 0 {
            code.with_immediate(true, ADD, Operand::Reg(RAX), beyond);
        }
        code.combine(ADD, RAX, Operand::Reg(offset));
        code.jump_if(Condition::BELOW, self.gives_up);
        code.combine(COMPARE, RAX, len);
        code.jump_if(Condition::NOT_BELOW, self.gives_up);
        code.general(true, LOAD, RAX, start);
        code.general(true, ADDRESS_OF, RAX, Operand::Indexed(RAX, offset, ty.size(), 0));
        code.general(true, STORE, RAX, pointer);
        Some(())
    }
}
