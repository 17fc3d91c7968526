//! A function with what it has captured.

use smallvec::SmallVec;

use super::{BufferType, Function, Inst, Value};

/// The function names its captures by slot. A `Table` is a sequence that it reads or writes by index.
#[derive(Clone)]
pub struct Closure<Table> {
    pub function: Function,
    pub params: Vec<Param>,
    pub buffers: Vec<BufferSlot>,
    pub tables: Vec<Table>,
}

#[derive(Clone, Copy, Hash)]
pub enum Param {
    Bits(u64),
    LengthOf { table: usize },
}

/// One column of a table.
#[derive(Clone, Copy, Hash)]
pub struct BufferSlot {
    pub table: usize,
    pub column: usize,
    pub ty: BufferType,
}

impl<Table> Default for Closure<Table> {
    fn default() -> Self {
        Closure { function: Function::default(), params: vec![], buffers: vec![], tables: vec![] }
    }
}

impl<Table: Clone> Closure<Table> {
    /// Appends the instructions of `callee`, and gives its outputs.
    pub fn inline(&mut self, callee: &Self, inputs: &[Value]) -> SmallVec<[Value; 4]> {
        let (params, buffers) = (self.params.len() as u32, self.buffers.len() as u32);
        let tables = self.tables.len();
        self.tables.extend_from_slice(&callee.tables);
        self.params.extend(callee.params.iter().map(|&param| match param {
            Param::LengthOf { table } => Param::LengthOf { table: tables + table },
            bits => bits,
        }));
        let slots = callee.buffers.iter();
        self.buffers.extend(slots.map(|&slot| BufferSlot { table: tables + slot.table, ..slot }));

        let mut moved_to = SmallVec::<[Value; 128]>::with_capacity(callee.function.body.len());
        for &(ty, mut inst) in &callee.function.body {
            inst.for_each_operand_mut(|operand| *operand = moved_to[operand.index()]);
            inst.buffer_mut().into_iter().for_each(|buffer| *buffer += buffers);
            moved_to.push(match inst {
                Inst::Input(input) => inputs[input as usize],
                Inst::Param(slot) => self.function.push(ty, Inst::Param(params + slot)),
                _ => self.function.push(ty, inst),
            });
        }
        callee.function.outputs.iter().map(|output| moved_to[output.index()]).collect()
    }
}
