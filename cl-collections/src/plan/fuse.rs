//! Inlines a chain of recipes into the producer of one kernel.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::node::{Body, Node, Operation, State};
use crate::error::Result;
use crate::ir::{BufferType, Function, Inst, Kernel, Monoid, Op, Primitive, Ty, Value};
use crate::stage::Param;

/// A kernel with its arguments.
pub struct Step {
    pub kernel: Kernel,
    /// The producer runs for each index below this.
    pub len: usize,
    pub params: Vec<u64>,
    pub buffers: Vec<Binding>,
    /// The values that the step reads or fuses through.
    pub sources: Vec<Arc<Node>>,
}

/// A column of a stored collection.
#[derive(Clone)]
pub struct Binding {
    pub node: Arc<Node>,
    pub column: usize,
}

pub struct Fuser<'a> {
    /// Pending values to take as stored, for a plan that is only being described.
    assumed_stored: &'a [Arc<Node>],
    function: Function,
    params: Vec<(Ty, u64)>,
    buffers: Vec<(Binding, BufferType)>,
    sources: Vec<Arc<Node>>,
    /// The scalars of each node at each index that has been asked for.
    produced: FxHashMap<(usize, Value), Vec<Value>>,
}

/// The producer's one input.
const INDEX: Value = Value(0);

impl<'a> Fuser<'a> {
    pub fn new(assumed_stored: &'a [Arc<Node>]) -> Self {
        let mut function = Function { body: Vec::with_capacity(32), outputs: Vec::new() };
        function.push(Ty::USIZE, Inst::Input(0));
        Fuser {
            assumed_stored,
            function,
            params: Vec::new(),
            buffers: Vec::new(),
            sources: Vec::new(),
            produced: FxHashMap::default(),
        }
    }

    /// The step that stores `node`.
    pub fn map(mut self, node: &Arc<Node>) -> Result<Step> {
        let scalars = self.produce(node, INDEX)?;
        self.sources.retain(|source| source.id() != node.id());
        let producer = self.take_function(scalars);
        Ok(self.finish(node.len, producer, Primitive::Map(node.layout.clone())))
    }

    /// The step that combines the elements of `node`. Its result starts with their scalars.
    pub fn reduce(mut self, node: &Arc<Node>, operator: &Body) -> Result<Step> {
        let mut scalars = self.produce(node, INDEX)?;
        let types: Vec<_> = node.layout.scalar_types().collect();
        let identity = operator.function.commutative_identity();
        if identity.is_none() {
            scalars.push(self.function.push(Ty::Bool, Inst::Const(1)));
        }
        let producer = self.take_function(scalars);
        let commutes = identity.is_some();
        let (outputs, identity) = match identity {
            Some(identity) => {
                let inputs = self.inputs(&[&types[..], &types].concat());
                (self.inline(operator, &inputs), identity)
            }
            None => (self.lift(operator, &types), vec![0; types.len() + 1]),
        };
        let operator = self.take_function(outputs);
        Ok(self.finish(
            node.len,
            producer,
            Primitive::Reduce(Monoid { operator, identity, commutes }),
        ))
    }

    fn inputs(&mut self, types: &[Ty]) -> Vec<Value> {
        (0..).zip(types).map(|(input, &ty)| self.function.push(ty, Inst::Input(input))).collect()
    }

    fn apply(&mut self, op: Op, operands: [Value; 3]) -> Value {
        self.function.push(self.function.ty(operands[1]), Inst::Apply(op, operands))
    }

    /// Gives an operator an identity, by ending each element in a flag that says it is there.
    fn lift(&mut self, operator: &Body, types: &[Ty]) -> Vec<Value> {
        let inputs = self.inputs(&[types, &[Ty::Bool], types, &[Ty::Bool]].concat());
        let count = types.len();
        let (left, has_left) = (&inputs[..count], inputs[count]);
        let (right, has_right) = (&inputs[count + 1..][..count], inputs[2 * count + 1]);
        let has_both = self.apply(Op::And, [has_left, has_right, has_left]);
        let present: Vec<_> = (left.iter().zip(right))
            .map(|(&left, &right)| self.apply(Op::Select, [has_left, left, right]))
            .collect();
        let mut outputs = self.only_if(has_both, operator, &[left, right].concat(), &present);
        outputs.push(self.apply(Op::Or, [has_left, has_right, has_left]));
        outputs
    }

    /// The body's outputs where `condition` holds, and `otherwise` elsewhere.
    fn only_if(
        &mut self,
        condition: Value,
        body: &Body,
        inputs: &[Value],
        otherwise: &[Value],
    ) -> Vec<Value> {
        if body.function.is_total() {
            let outputs = self.inline(body, inputs).into_iter().zip(otherwise);
            return outputs
                .map(|(then, &otherwise)| self.apply(Op::Select, [condition, then, otherwise]))
                .collect();
        }
        let offset = self.function.push(Ty::USIZE, Inst::Const(0));
        let declare = |&value: &Value| {
            let variable = self.function.push(self.function.ty(value), Inst::Variable { len: 1 });
            self.function.push(Ty::Bool, Inst::Set { variable, offset, value });
            variable
        };
        let variables: Vec<_> = otherwise.iter().map(declare).collect();
        self.function.push(Ty::Bool, Inst::If(condition));
        for (value, &variable) in self.inline(body, inputs).into_iter().zip(&variables) {
            self.function.push(Ty::Bool, Inst::Set { variable, offset, value });
        }
        self.function.push(Ty::Bool, Inst::End);
        let get = |variable| {
            self.function.push(self.function.ty(variable), Inst::Get { variable, offset })
        };
        variables.into_iter().map(get).collect()
    }

    fn produce(&mut self, node: &Arc<Node>, index: Value) -> Result<Vec<Value>> {
        if let Some(scalars) = self.produced.get(&(node.id(), index)) {
            return Ok(scalars.clone());
        }
        self.add_source(node);
        let is_assumed_stored = self.assumed_stored.iter().any(|stored| stored.id() == node.id());
        let scalars = match node.state() {
            State::Failed(error) => return Err(error),
            State::Pending(recipe) if !is_assumed_stored => {
                let source_index = match &recipe.operation {
                    Operation::Reindex(body) => self.inline(body, &[index])[0],
                    _ => index,
                };
                let mut scalars = Vec::new();
                for input in &recipe.inputs {
                    scalars.extend(self.produce(input.node(), source_index)?);
                }
                match &recipe.operation {
                    Operation::Indices => vec![index],
                    Operation::Map(body) => self.inline(body, &scalars),
                    Operation::Zip | Operation::Reindex(_) => scalars,
                }
            }
            _ => self.read(node, index),
        };
        self.produced.insert((node.id(), index), scalars.clone());
        Ok(scalars)
    }

    fn add_source(&mut self, node: &Arc<Node>) {
        if self.sources.iter().all(|source| source.id() != node.id()) {
            self.sources.push(node.clone());
        }
    }

    fn read(&mut self, node: &Arc<Node>, index: Value) -> Vec<Value> {
        let read = |&(column, place): &(usize, usize)| {
            let ty = node.layout.columns[column];
            let buffer = self.bind(node, column, BufferType { column: ty, writable: false });
            if index == INDEX {
                return self.function.push(ty.ty, Inst::Stream { buffer, place: place as u32 });
            }
            let mut offset = index;
            if ty.width > 1 {
                for (op, operand) in [(Op::Mul, ty.width), (Op::Add, place)] {
                    let operand = self.function.push(Ty::USIZE, Inst::Const(operand as u64));
                    offset = self.apply(op, [offset, operand, offset]);
                }
            }
            self.function.push(ty.ty, Inst::Load { buffer, offset })
        };
        node.layout.scalars.iter().map(read).collect()
    }

    fn bind(&mut self, node: &Arc<Node>, column: usize, ty: BufferType) -> u32 {
        let is_same = |(binding, bound): &(Binding, BufferType)| {
            (binding.node.id(), binding.column, *bound) == (node.id(), column, ty)
        };
        self.buffers.iter().position(is_same).unwrap_or_else(|| {
            self.buffers.push((Binding { node: node.clone(), column }, ty));
            self.buffers.len() - 1
        }) as u32
    }

    fn inline(&mut self, body: &Body, inputs: &[Value]) -> Vec<Value> {
        body.tables.iter().for_each(|table| self.add_source(table.node()));
        let mut moved_to: Vec<Value> = Vec::with_capacity(body.function.body.len());
        for &(ty, mut inst) in &body.function.body {
            inst.for_each_operand_mut(|operand| *operand = moved_to[operand.index()]);
            if let Some(buffer) = inst.buffer_mut() {
                let slot = body.buffers[*buffer as usize];
                *buffer = self.bind(body.tables[slot.table].node(), slot.column, slot.ty);
            }
            moved_to.push(match inst {
                Inst::Input(input) => inputs[input as usize],
                Inst::Param(slot) => {
                    self.params.push(match body.params[slot as usize] {
                        Param::Bits(bits) => (ty, bits),
                        Param::LengthOf { table } => (ty, body.tables[table].len as u64),
                    });
                    self.function.push(ty, Inst::Param(self.params.len() as u32 - 1))
                }
                _ => self.function.push(ty, inst),
            });
        }
        body.function.outputs.iter().map(|output| moved_to[output.index()]).collect()
    }

    fn take_function(&mut self, outputs: Vec<Value>) -> Function {
        let mut function = Function { outputs, ..std::mem::take(&mut self.function) };
        function.prune();
        function
    }

    /// Numbers the parameters and buffers that pruning left.
    fn finish(self, len: usize, mut producer: Function, mut primitive: Primitive) -> Step {
        let (mut params, mut buffers) = (Vec::new(), Vec::new());
        let operator = primitive.monoid_mut().map(|monoid| &mut monoid.operator.body);
        for (_, inst) in producer.body.iter_mut().chain(operator.into_iter().flatten()) {
            if let Inst::Param(slot) = inst {
                params.push(self.params[*slot as usize]);
                *slot = params.len() as u32 - 1;
            } else if let Some(buffer) = inst.buffer_mut() {
                *buffer = buffers.iter().position(|old| old == buffer).unwrap_or_else(|| {
                    buffers.push(*buffer);
                    buffers.len() - 1
                }) as u32;
            }
        }
        let (param_types, params) = params.into_iter().unzip();
        let (buffers, buffer_types) =
            buffers.iter().map(|&old| self.buffers[old as usize].clone()).unzip();
        let kernel = Kernel { buffers: buffer_types, params: param_types, producer, primitive };
        Step { kernel, len, params, buffers, sources: self.sources }
    }
}
