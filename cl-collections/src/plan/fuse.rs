//! Inlines a chain of recipes into the producer of one kernel.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::node::{Node, State};
use super::recipe::{Body, Operation, Recipe};
use crate::error::{Location, Result};
use crate::ir::{BufferType, Extra, Function, Inst, Kernel, Op, Primitive, Ty, Value};
use crate::stage::Param;

/// Recursion is quicker than a list of work, but a thread's stack can be small.
const DEEPEST_RECURSION: usize = 12;

/// A kernel with its arguments.
pub struct Step {
    pub kernel: Kernel,
    /// The producer runs for each index below this.
    pub len: usize,
    pub extra: Extra,
    pub params: Vec<u64>,
    pub buffers: Vec<Binding>,
    /// Each buffer's elements.
    pub lens: SmallVec<[usize; 4]>,
    /// The values that the step reads or fuses through.
    pub sources: Vec<Arc<Node>>,
    /// The line that made the last of them.
    pub site: Option<Location>,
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
    pub(super) function: Function,
    params: Vec<(Ty, u64)>,
    buffers: Vec<(Binding, BufferType)>,
    pub(super) sources: Vec<Arc<Node>>,
    pub(super) site: Option<Location>,
    /// The scalars of each node at each index that has been asked for.
    produced: FxHashMap<(usize, Value), Produced>,
    /// How many calls of `produce` are open.
    depth: usize,
}

/// A collection's element at one index.
#[derive(Clone)]
pub(super) struct Produced {
    pub scalars: Vec<Value>,
    /// Behind a filter, whether there is an element at the index at all.
    pub is_kept: Option<Value>,
    /// How many indices there are.
    pub extent: usize,
}

/// The producer's one input.
pub(super) const INDEX: Value = Value(0);

impl<'a> Fuser<'a> {
    pub fn new(assumed_stored: &'a [Arc<Node>]) -> Self {
        let mut function = Function { body: Vec::with_capacity(16), outputs: Vec::new() };
        function.push(Ty::USIZE, Inst::Input(0));
        Fuser {
            assumed_stored,
            function,
            params: Vec::new(),
            buffers: Vec::new(),
            sources: Vec::new(),
            site: None,
            produced: FxHashMap::default(),
            depth: 0,
        }
    }

    pub(super) fn inputs(&mut self, types: &[Ty]) -> Vec<Value> {
        (0..).zip(types).map(|(input, &ty)| self.function.push(ty, Inst::Input(input))).collect()
    }

    pub(super) fn apply(&mut self, op: Op, operands: [Value; 3]) -> Value {
        self.function.push(self.function.ty(operands[1]), Inst::Apply(op, operands))
    }

    /// The body's outputs where `condition` holds, and `otherwise` elsewhere.
    pub(super) fn only_if(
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

    pub(super) fn produce(&mut self, node: &Arc<Node>, index: Value) -> Result<Produced> {
        if let Some(produced) = self.produced.get(&(node.id(), index)) {
            return Ok(produced.clone());
        }
        self.add_source(node);
        let produced = match node.state() {
            State::Failed(error) => return Err(error),
            State::Pending(recipe) if !self.is_assumed_stored(node) => {
                self.depth += 1;
                if self.depth == DEEPEST_RECURSION {
                    self.produce_inputs(node, index)?;
                }
                let produced = self.follow(node, &recipe, index)?;
                self.depth -= 1;
                produced
            }
            _ => Produced {
                scalars: self.read(node, index),
                is_kept: None,
                extent: node.len_or_most(),
            },
        };
        self.produced.insert((node.id(), index), produced.clone());
        Ok(produced)
    }

    fn is_assumed_stored(&self, node: &Node) -> bool {
        self.assumed_stored.iter().any(|stored| stored.id() == node.id())
    }

    /// Produces all that a node depends on, from the bottom up, so that nothing recurses further.
    fn produce_inputs(&mut self, node: &Arc<Node>, index: Value) -> Result<()> {
        let mut waiting = vec![(node.clone(), index)];
        while let Some((node, index)) = waiting.pop() {
            match self.missing_input(&node, index) {
                Some(input) => waiting.extend([(node, index), input]),
                None if waiting.is_empty() => {}
                None => drop(self.produce(&node, index)?),
            }
        }
        Ok(())
    }

    /// The next input that `follow` would have to produce, and at which index.
    fn missing_input(&self, node: &Node, mut index: Value) -> Option<(Arc<Node>, Value)> {
        let State::Pending(recipe) = node.state() else { return None };
        let is_followed = recipe.operation.fuses() && !self.is_assumed_stored(node);
        for input in recipe.inputs.iter().filter(|_| is_followed) {
            let Some(produced) = self.produced.get(&(input.id(), index)) else {
                return Some((input.node().clone(), index));
            };
            if let Operation::Gather = recipe.operation {
                index = *produced.scalars.first()?;
            }
        }
        None
    }

    /// For a step that goes by position.
    pub(super) fn produce_dense(&mut self, node: &Arc<Node>, index: Value) -> Result<Produced> {
        let produced = self.produce(node, index)?;
        if produced.is_kept.is_none() { Ok(produced) } else { Err(node.not_stored()) }
    }

    /// The schedule has stored each input that does not fuse, or whose gaps would be in the way.
    pub(super) fn follow(
        &mut self,
        node: &Node,
        recipe: &Recipe,
        index: Value,
    ) -> Result<Produced> {
        self.site = self.site.or(recipe.site);
        let dense = |scalars| Produced { scalars, is_kept: None, extent: node.len_or_most() };
        Ok(match (&recipe.operation, &recipe.inputs[..]) {
            (Operation::Indices, _) => dense(vec![index]),
            (Operation::Zip, inputs) => {
                let parts =
                    inputs.iter().map(|input| Ok(self.produce_dense(input.node(), index)?.scalars));
                dense(parts.collect::<Result<Vec<_>>>()?.concat())
            }
            (Operation::Gather, [positions, source]) => {
                let position = self.produce_dense(positions.node(), index)?.scalars[0];
                dense(self.produce_dense(source.node(), position)?.scalars)
            }
            (Operation::Alias, [input]) => self.produce(input.node(), index)?,
            (Operation::Map(body), [input]) => {
                let input = self.produce(input.node(), index)?;
                let scalars = match input.is_kept.filter(|_| !body.function.is_total()) {
                    None => self.inline(body, &input.scalars),
                    Some(is_kept) => {
                        let zero = |ty| self.function.push(ty, Inst::Const(0));
                        let zeros: Vec<_> = body.function.output_types().map(zero).collect();
                        self.only_if(is_kept, body, &input.scalars, &zeros)
                    }
                };
                Produced { scalars, ..input }
            }
            (Operation::Filter, [input]) => {
                let mut input = self.produce(input.node(), index)?;
                let flag = input.scalars.remove(0);
                let is_kept = input
                    .is_kept
                    .map_or(flag, |earlier| self.apply(Op::And, [earlier, flag, earlier]));
                Produced { is_kept: Some(is_kept), ..input }
            }
            _ => return Err(node.not_stored()),
        })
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

    pub(super) fn inline(&mut self, body: &Body, inputs: &[Value]) -> Vec<Value> {
        body.tables.iter().for_each(|table| self.add_source(table.node()));
        let mut moved_to = SmallVec::<[Value; 32]>::with_capacity(body.function.body.len());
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
                        Param::LengthOf { table } => (ty, body.tables[table].len_or_most() as u64),
                    });
                    self.function.push(ty, Inst::Param(self.params.len() as u32 - 1))
                }
                _ => self.function.push(ty, inst),
            });
        }
        body.function.outputs.iter().map(|output| moved_to[output.index()]).collect()
    }

    pub(super) fn take_function(&mut self, outputs: Vec<Value>) -> Function {
        let mut function = Function { outputs, ..std::mem::take(&mut self.function) };
        function.prune();
        function
    }

    /// Numbers the parameters and buffers that pruning left.
    pub(super) fn finish(
        self,
        len: usize,
        extra: Extra,
        mut producer: Function,
        mut primitive: Primitive,
    ) -> Step {
        let (mut params, mut buffers) = (Vec::new(), Vec::new());
        let operator = primitive.function_mut().map(|function| &mut function.body);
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
        let (buffers, buffer_types): (Vec<Binding>, _) =
            buffers.iter().map(|&old| self.buffers[old as usize].clone()).unzip();
        let kernel = Kernel { buffers: buffer_types, params: param_types, producer, primitive };
        let lens = buffers.iter().map(|binding| binding.node.len_or_most()).collect();
        Step { kernel, len, extra, params, buffers, lens, sources: self.sources, site: self.site }
    }
}
