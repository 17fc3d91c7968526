//! Reads and writes a strip's lanes. Scalars that lie apart are shuffled, 16 bytes at a time.

use super::steps::{Access, Address, Run};
use super::values::{Builder, Vectors};
use crate::host::lanes::lane_size;
use crate::host::native::frame::{Binding, Outputs};
use crate::host::native::vectors::{
    AND, LOAD_VECTOR, OR, SHUFFLE_BYTES, Step, Steps, VECTOR_BYTES, Vector, extension,
};
use crate::ir::{ColumnType, Inst, Op, Piece, Ty, Value};

/// A shuffle works on each half of a vector by itself.
pub const HALF: i32 = 16;
const WIDEST_READ: usize = 256;
const WIDEST_WRITE: usize = 8;
const CACHE_LINE: usize = 64;
/// Far enough that memory stays busy while a later pass has the block.
const PREFETCHED_BYTES: i32 = 4096;

/// The bytes of `vector` that `source` names for each byte of a half, and otherwise zeros.
fn picked(
    steps: &mut Steps<Access>,
    vector: Vector,
    source: impl Fn(i32) -> Option<i32>,
) -> Option<Vector> {
    const ZERO: u8 = 0x80;
    let byte = |at: usize| {
        source(at as i32 % HALF).filter(|it| (0..HALF).contains(it)).map_or(ZERO, |it| it as u8)
    };
    let pattern: [u8; VECTOR_BYTES] = std::array::from_fn(byte);
    let pattern = (pattern != [ZERO; VECTOR_BYTES]).then(|| steps.bytes(pattern))?;
    Some(steps.binary(SHUFFLE_BYTES, vector, pattern))
}

fn joined(
    steps: &mut Steps<Access>,
    so_far: Option<Vector>,
    part: Option<Vector>,
) -> Option<Vector> {
    so_far.zip(part).map(|(a, b)| steps.binary(OR, a, b)).or(so_far).or(part)
}

impl Builder<'_> {
    /// The run that a value is read from, and its place among each element's scalars there.
    fn run_of(&self, value: Value) -> Option<(Run, u32)> {
        let (ty, inst) = self.function.body[value.index()];
        match inst {
            Inst::Stream { buffer, place } => {
                let step = i32::try_from(self.kernel.buffers[buffer as usize].column.width).ok()?;
                Some((Run { pointer: buffer as usize, buffer, ty, offset: None, step }, place))
            }
            Inst::Piece(Piece::Run { buffer, offset, step }) => {
                let pointer = self.kernel.buffers.len() + value.index();
                Some((Run { pointer, buffer, ty, offset: Some(offset), step: step.into() }, 0))
            }
            _ => None,
        }
    }

    /// Gives a value's vectors, unless they are read when they are wanted.
    pub fn prepare_read(&mut self, this: Value) -> Option<Option<Vectors>> {
        let (ty, inst) = self.function.body[this.index()];
        match (inst, self.outputs) {
            (Inst::Load { buffer, offset }, _) => return self.gather(buffer, ty, offset).map(Some),
            (Inst::Input(number @ 1..), outputs) => {
                let (first, size) = (Binding::Input(number as usize - 1), lane_size(ty));
                if !matches!(outputs, Outputs::Totals { .. }) {
                    return self
                        .whole(Address { first, stride: size as i32, offset: 0 }, size)
                        .map(Some);
                }
                let kept = self.size_of_variable(this);
                self.in_head(|builder| {
                    let lanes = builder.whole(Address { first, stride: 0, offset: 0 }, size)?;
                    builder.define(this, lanes);
                    builder.form(this, kept).map(|totals| builder.set(this, 0, kept, &totals))
                })?;
                return self.get(this, 0, kept).map(Some);
            }
            _ => {}
        }
        let (run, _) = self.run_of(this)?;
        let stride = run.step.unsigned_abs() as usize * ty.size();
        let point = Step::Own(Access::Point(run));
        if stride > WIDEST_READ {
            return None;
        } else if run
            .offset
            .is_some_and(|it| it.index() > self.stripped.start || !self.is_in_every_strip())
        {
            self.effect(Access::Point(run), 0);
        } else if !self.steps.all.contains(&point) {
            self.in_head(|builder| builder.effect(Access::Point(run), 0));
            for line in
                (0..self.width * stride).step_by(CACHE_LINE).filter(|_| run.offset.is_none())
            {
                let (first, offset) =
                    (Binding::Pointer(run.pointer), line as i32 + PREFETCHED_BYTES);
                self.effect(
                    Access::Prefetch(Address { first, stride: stride as i32, offset }),
                    line / stride,
                );
            }
        }
        Some(None)
    }

    fn whole(&mut self, start: Address, size: usize) -> Option<Vectors> {
        self.each(size, |steps, number| {
            let address = Address { offset: (number * VECTOR_BYTES) as i32, ..start };
            Some(steps.push(Step::Own(Access::Read(LOAD_VECTOR, address))))
        })
    }

    /// None if the value is in no run, or is better made from lanes of another size.
    pub fn read(&mut self, value: Value, size: usize) -> Option<Vectors> {
        let (Run { pointer, ty, step, .. }, place) = self.run_of(value)?;
        let (own, lanes) = (ty.size() as i32, HALF / size as i32);
        let (first, stride) = (Binding::Pointer(pointer), step * own);
        if size < ty.size() || (step != 1 && size > ty.size() && ty.is_signed_int()) {
            return None;
        }
        self.each(size, |steps, number| {
            let at = |offset| Address {
                first,
                stride,
                offset: 2 * lanes * stride * number as i32 + offset,
            };
            let vector = if step == 1 {
                let code = if size == ty.size() {
                    LOAD_VECTOR
                } else {
                    extension(ty.is_signed_int(), ty.size(), size)
                };
                steps.pure(Step::Own(Access::Read(code, at(0))))
            } else {
                let lowest = (lanes - 1) * stride.min(0);
                let parts = (lowest..lowest + lanes * stride.abs()).step_by(HALF as usize);
                parts.fold(None, |so_far, start| {
                    let bytes =
                        steps.pure(Step::Own(Access::ReadHalves(at(start), lanes * stride)));
                    let part = picked(steps, bytes, |byte| {
                        let (lane, byte) = (byte / size as i32, byte % size as i32);
                        (byte < own).then_some(lane * stride + place as i32 * own + byte - start)
                    });
                    joined(steps, so_far, part)
                })?
            };
            if ty != Ty::Bool {
                return Some(vector);
            }
            let (zero, ty) =
                (steps.constant(8, 0), [Ty::I8, Ty::I16, Ty::I32, Ty::I64][size.ilog2() as usize]);
            steps.each(Op::Ne, ty, [vector, zero, zero], None)
        })
    }

    /// An element that is not meant may have any offset, so each is kept inside the buffer.
    fn gather(&mut self, buffer: u32, ty: Ty, offset: Value) -> Option<Vectors> {
        let offsets = self.form(offset, 4).filter(|_| ty.size() >= 4)?;
        self.each(ty.size(), |steps, number| {
            let (last, all) = (
                steps.pure(Step::Own(Access::LastOffset(buffer, ty))),
                offsets[number * 4 / ty.size()],
            );
            let mut offsets = steps.each(Op::Min, Ty::U32, [all, last, all], None)?;
            if ty.size() == 8 && number % 2 == 1 {
                offsets = steps.pure(Step::UpperHalf(offsets));
            }
            Some(steps.pure(Step::Own(Access::Gather { buffer, ty, offsets })))
        })
    }

    /// Each result that replaces an input, with that input.
    fn totals(&self) -> Option<Vec<(Value, Value)>> {
        let input = |number| {
            self.function
                .insts()
                .position(|it| *it == Inst::Input(number))
                .map(|at| Value(at as u32))
        };
        self.function
            .outputs
            .iter()
            .zip(1..)
            .map(|(&output, number)| Some((output, input(number)?)))
            .collect()
    }

    pub fn store_results(&mut self) -> Option<()> {
        let outputs = &self.function.outputs;
        if let Outputs::Totals { .. } = self.outputs {
            for (output, input) in self.totals()? {
                let size = self.size_of_variable(input);
                let vectors = self.form(output, size)?;
                self.set(input, 0, size, &vectors);
            }
            return Some(());
        }
        for (number, &output) in outputs.iter().enumerate() {
            let column = self.outputs.column(number, self.function.ty(output));
            let scalars = match self.outputs {
                Outputs::Columns(layout) if layout.scalars[number].1 > 0 => continue,
                Outputs::Columns(layout) => {
                    let at = |place| {
                        layout
                            .scalars
                            .iter()
                            .position(|&it| it == (layout.scalars[number].0, place))
                    };
                    (0..column.width)
                        .map(|place| Some(outputs[at(place)?]))
                        .collect::<Option<_>>()?
                }
                _ => vec![output],
            };
            self.write(Binding::Output(number), column, &scalars)?;
        }
        Some(())
    }

    pub fn store_totals(&mut self) -> Option<()> {
        let Outputs::Totals { .. } = self.outputs else { return Some(()) };
        for (number, (_, input)) in self.totals()?.into_iter().enumerate() {
            let totals = self.get(input, 0, self.size_of_variable(input))?;
            self.define(input, totals);
            let vectors = self.form(input, lane_size(self.function.ty(input)))?;
            for (offset, vector) in (0..).step_by(VECTOR_BYTES).zip(vectors) {
                self.effect(
                    Access::Write(
                        Address { first: Binding::Output(number), stride: 0, offset },
                        vector,
                    ),
                    0,
                );
            }
        }
        Some(())
    }

    fn write(
        &mut self,
        first: Binding,
        column @ ColumnType { ty, width }: ColumnType,
        scalars: &[Value],
    ) -> Option<()> {
        let stored = |&scalar: &Value| {
            let all = self.form(scalar, ty.size()).filter(|_| width <= WIDEST_WRITE)?;
            self.each(ty.size(), |steps, at| {
                Some(if ty == Ty::Bool { steps.masked(AND, ty, all[at], 1) } else { all[at] })
            })
        };
        let scalars: Vec<Vectors> = scalars.iter().map(stored).collect::<Option<_>>()?;
        let (size, stride, count) = (ty.size() as i32, column.stride() as i32, width as i32);
        let write = |steps: &mut Steps<Access>, number: usize| {
            let at =
                |part| Address { first, stride, offset: (2 * count * number as i32 + part) * HALF };
            if let [only] = &scalars[..] {
                return Some(steps.push(Step::Own(Access::Write(at(0), only[number]))));
            }
            (0..count).try_fold(0, |_, part| {
                let bytes = (0..).zip(&scalars).fold(None, |so_far, (place, vectors)| {
                    let own = picked(steps, vectors[number], |byte| {
                        let (lane, byte) =
                            ((part * HALF + byte) / stride, (part * HALF + byte) % stride);
                        (byte / size == place).then_some(lane * size + byte % size)
                    });
                    joined(steps, so_far, own)
                })?;
                Some(steps.push(Step::Own(Access::WriteHalves(at(part), count * HALF, bytes))))
            })
        };
        self.each(ty.size(), write).map(drop)
    }
}
