//! Inlines a graph of recipes into the producer of one kernel.

use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::indexing::Indexing;
use crate::error::{Error, Location, Result};
use crate::graph::{Body, Node, Operation, Overlay, Recipe, State, Subject, View};
use crate::ir::{
    BufferType, ColumnType, Cost, Function, Inst, Op, POSITION_NOTES, Param, Site, Ty, Value, Walk,
};
use crate::sync::lock;

/// The producer's one input.
pub const INDEX: Value = Value(0);

pub type Values = SmallVec<[Value; 4]>;

/// A column of a stored collection.
#[derive(Clone)]
pub struct Binding {
    pub node: Arc<Node>,
    pub column: usize,
}

/// A collection's element at one index.
#[derive(Clone)]
pub struct Produced {
    pub scalars: Values,
    /// Behind a filter, whether there is an element at the index at all.
    pub is_kept: Option<Value>,
    /// How many indices there are.
    pub extent: usize,
}

/// Where an element is asked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    index: Value,
    /// On one side of a concatenation, whether the element is wanted at all.
    guard: Option<Value>,
}

/// A node whose inputs are being produced. A list of these stands in for recursion, since a thread's
/// stack can be small.
struct Frame {
    node: Arc<Node>,
    recipe: Arc<Recipe>,
    at: Place,
    inputs: SmallVec<[Produced; 2]>,
}

type Frames = SmallVec<[Frame; 4]>;

pub struct Fuser<'a> {
    overlay: &'a Overlay,
    pub function: Function,
    /// Each with its origin, as in `Step`.
    pub params: Vec<(Ty, u64, usize)>,
    pub buffers: Vec<(Binding, BufferType)>,
    /// The line that made the last of the fused values.
    pub site: Option<Location>,
    /// Each node at each index that has been asked for.
    produced: FxHashMap<(usize, Place), Produced>,
    /// Where each index stands for one scalar of a wide element: the column, and the place in it.
    scalar: Option<(ColumnType, Value)>,
    pub(super) indexing: Indexing,
    pub(super) walks: Vec<Walk>,
    /// The nodes whose elements are inputs of the function.
    given: Vec<(usize, Values)>,
    /// The number of the `Subject` whose element the body at hand is given, and its index.
    subject: Option<(usize, Value)>,
}

impl<'a> Fuser<'a> {
    pub fn new(overlay: &'a Overlay) -> Self {
        let mut function = Function { body: Vec::with_capacity(24), outputs: Vec::new() };
        function.push(Ty::USIZE, Inst::Input(0));
        let (params, buffers, site, indexing, walks, given) = Default::default();
        let produced = FxHashMap::with_capacity_and_hasher(7, FxBuildHasher);
        Fuser {
            overlay,
            function,
            params,
            buffers,
            site,
            produced,
            scalar: None,
            indexing,
            walks,
            given,
            subject: None,
        }
    }

    /// Starts another function of an index, whose further inputs are the elements of `given`.
    pub fn begin(&mut self, given: &[&Arc<Node>]) {
        (self.function, self.produced, self.indexing, self.given) = Default::default();
        let types = given.iter().flat_map(|node| node.layout.scalar_types());
        let mut inputs =
            self.inputs(&Vec::from_iter([Ty::USIZE].into_iter().chain(types))).into_iter().skip(1);
        self.given
            .extend(given.iter().map(|it| (it.id(), inputs.by_ref().take(it.scalars()).collect())));
    }

    pub fn inputs(&mut self, types: &[Ty]) -> Values {
        self.function.body.reserve(2 * types.len());
        (0..).zip(types).map(|(input, &ty)| self.function.push(ty, Inst::Input(input))).collect()
    }

    pub fn apply(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.function.push(self.function.ty(left), Inst::Apply(op, [left, right, left]))
    }

    pub fn select(&mut self, condition: Value, then: &[Value], otherwise: &[Value]) -> Values {
        let select = |(&then, &otherwise)| {
            let inst = Inst::Apply(Op::Select, [condition, then, otherwise]);
            self.function.push(self.function.ty(then), inst)
        };
        then.iter().zip(otherwise).map(select).collect()
    }

    pub(super) fn param(&mut self, ty: Ty, bits: u64) -> Value {
        self.param_from(ty, bits, 0)
    }

    fn param_from(&mut self, ty: Ty, bits: u64, origin: usize) -> Value {
        self.params.push((ty, bits, origin));
        self.function.push(ty, Inst::Param(self.params.len() as u32 - 1))
    }

    /// An index with a number that is passed at the launch.
    fn with(&mut self, index: Value, op: Op, number: usize) -> Value {
        let number = self.param(Ty::USIZE, number as u64);
        self.apply(op, index, number)
    }

    fn with_constant(&mut self, index: Value, op: Op, number: usize) -> Value {
        let number = self.function.push(Ty::USIZE, Inst::Const(number as u64));
        self.apply(op, index, number)
    }

    /// The body's outputs where `condition` holds, and `otherwise` elsewhere.
    pub fn only_if(
        &mut self,
        condition: Value,
        body: &Body,
        inputs: &[Value],
        otherwise: &[Value],
    ) -> Values {
        if body.function.is_total() {
            let outputs = self.inline(body, inputs);
            return self.select(condition, &outputs, otherwise);
        }
        let offset = self.function.push(Ty::USIZE, Inst::Const(0));
        let declare = |&value: &Value| {
            let variable = self.function.push(self.function.ty(value), Inst::Variable { len: 1 });
            self.function.push(Ty::Bool, Inst::Set { variable, offset, value });
            variable
        };
        let variables = Values::from_iter(otherwise.iter().map(declare));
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

    /// The node's element at the producer's own index.
    pub fn produce(&mut self, root: &Arc<Node>) -> Result<Produced> {
        self.produce_at(root, INDEX)
    }

    /// One scalar of a node that only moves the elements of one wide column, for each index.
    pub fn produce_scalar(&mut self, root: &Arc<Node>) -> Result<Produced> {
        let column = root.layout.columns[0];
        let index = self.with_constant(INDEX, Op::Div, column.width);
        self.scalar = Some((column, self.with_constant(INDEX, Op::Rem, column.width)));
        self.produce_at(root, index)
    }

    fn produce_at(&mut self, root: &Arc<Node>, index: Value) -> Result<Produced> {
        let mut frames = Frames::new();
        let mut produced = self.open(root, Place { index, guard: None }, &mut frames)?;
        while let Some(mut frame) = frames.pop() {
            frame.inputs.extend(produced);
            produced = match self.next_input(&frame) {
                Some((input, at)) => {
                    frames.push(frame);
                    self.open(&input, at, &mut frames)?
                }
                None => Some(self.close(frame)?),
            };
        }
        produced.ok_or_else(|| root.not_stored())
    }

    /// Gives the element, or adds the frame that will.
    fn open(
        &mut self,
        node: &Arc<Node>,
        at: Place,
        frames: &mut Frames,
    ) -> Result<Option<Produced>> {
        if let Some(produced) = self.produced.get(&(node.id(), at)) {
            return Ok(Some(produced.clone()));
        }
        if let Some((_, scalars)) = self.given.iter().find(|(id, _)| *id == node.id()) {
            return Ok(Some(Produced {
                scalars: scalars.clone(),
                is_kept: None,
                extent: node.len_or_expected(),
            }));
        }
        match self.overlay.state(node) {
            State::Failed(error) => Err(error),
            State::Pending(recipe) if !recipe.operation.fuses() => Err(node.not_stored()),
            State::Pending(recipe) => {
                self.site = self.site.or(recipe.site);
                frames.push(Frame { node: node.clone(), recipe, at, inputs: SmallVec::new() });
                Ok(None)
            }
            State::Stored(stored) => {
                let read = Produced {
                    scalars: self.read(node, at.index),
                    is_kept: None,
                    extent: stored.len,
                };
                self.produced.insert((node.id(), at), read.clone());
                Ok(Some(read))
            }
        }
    }

    /// The next input to produce, and where.
    fn next_input(
        &mut self,
        Frame { recipe, at, inputs, .. }: &Frame,
    ) -> Option<(Arc<Node>, Place)> {
        if let Operation::Stencil(taps) = &recipe.operation {
            let index = self.locate(&taps.corners, Some(taps.shifts.get(inputs.len())?), at.index);
            return Some((recipe.inputs[0].node().clone(), Place { index, ..*at }));
        }
        let (mut input, Place { index, mut guard }) = (recipe.inputs.get(inputs.len())?, *at);
        let len = |input: usize| recipe.inputs[input].len_or_expected();
        let index = match (&recipe.operation, &inputs[..]) {
            (Operation::Indices { .. }, _) => return None,
            (Operation::View(view), _) => self.map_index(*view, index, len(0)),
            (Operation::Reindex(map), _) if !map.is_identity() => self.locate(map, None, index),
            (Operation::Gather, [_]) if len(1) == 0 => return None,
            (Operation::Gather, [positions]) => positions.scalars[0],
            (Operation::Concat, [_]) if len(0) == 0 || len(1) == 0 => return None,
            (Operation::Concat, []) if len(0) == 0 || len(1) == 0 => {
                input = &recipe.inputs[usize::from(len(0) == 0)];
                index
            }
            // Both sides are read at an index that they have, so only what can fault needs a branch.
            (Operation::Concat, earlier) => {
                let mut is_wanted = self.is_below(index, len(0));
                if !earlier.is_empty() {
                    is_wanted = self.apply(Op::Not, is_wanted, is_wanted);
                }
                guard = self.both(guard, Some(is_wanted));
                match earlier {
                    [] => self.with(index, Op::Min, len(0) - 1),
                    _ => {
                        let in_tail = self.with(index, Op::Max, len(0));
                        self.with(in_tail, Op::Sub, len(0))
                    }
                }
            }
            _ => index,
        };
        Some((input.node().clone(), Place { index, guard }))
    }

    fn is_below(&mut self, index: Value, end: usize) -> Value {
        let end = self.param(Ty::USIZE, end as u64);
        self.function.push(Ty::Bool, Inst::Apply(Op::Lt, [index, end, index]))
    }

    fn both(&mut self, first: Option<Value>, second: Option<Value>) -> Option<Value> {
        first
            .zip(second)
            .map(|(first, second)| self.apply(Op::And, first, second))
            .or(first)
            .or(second)
    }

    fn zeros(&mut self, types: impl Iterator<Item = Ty>) -> Values {
        types.map(|ty| self.function.push(ty, Inst::Const(0))).collect()
    }

    fn map_index(&mut self, view: View, index: Value, len: usize) -> Value {
        match view {
            View::Take(_) => index,
            View::Skip(skipped) => self.with(index, Op::Add, skipped),
            View::StepBy(step) => self.with(index, Op::Mul, step),
            View::Item { at, chunk } => {
                let first = self.with_constant(index, Op::Mul, chunk);
                self.with_constant(first, Op::Add, at)
            }
            View::Reversed => {
                let last = self.param(Ty::USIZE, len.saturating_sub(1) as u64);
                self.apply(Op::Sub, last, index)
            }
            View::Previous => {
                let later = self.with_constant(index, Op::Max, 1);
                self.with_constant(later, Op::Sub, 1)
            }
            View::Next => {
                let next = self.with_constant(index, Op::Add, 1);
                self.with(next, Op::Min, len.saturating_sub(1))
            }
        }
    }

    fn close(&mut self, Frame { node, recipe, at, mut inputs }: Frame) -> Result<Produced> {
        // The planner has stored each filter whose gaps would be in the way, if it had room.
        if recipe.operation.needs_positions() && inputs.iter().any(|input| input.is_kept.is_some())
        {
            return Err(node.not_stored());
        }
        let dense = |scalars| Produced { scalars, is_kept: None, extent: node.len_or_expected() };
        if let Operation::Stencil(_) = recipe.operation {
            inputs =
                smallvec![dense(inputs.iter().flat_map(|tap| &tap.scalars).copied().collect())];
        }
        if let (Operation::Map | Operation::Filter, [input]) = (&recipe.operation, &inputs[..]) {
            self.take_as_subject(&recipe, input, at.index);
        }
        let produced = match (&recipe.operation, &mut inputs[..]) {
            (_, []) => dense(smallvec![at.index]),
            (Operation::Alias, [input]) => input.clone(),
            (Operation::Map | Operation::Stencil(_), [input]) if at.guard.is_none() => {
                self.mapped(input, &recipe.body)
            }
            (Operation::Map | Operation::Stencil(_), [input]) => {
                let cost = Cost::of([&recipe.body.function]);
                let guard = at.guard.filter(|_| cost.can_fault || cost.has_loop);
                let guarded =
                    Produced { is_kept: self.both(input.is_kept, guard), ..input.clone() };
                Produced { is_kept: input.is_kept, ..self.mapped(&guarded, &recipe.body) }
            }
            (Operation::Filter, [input]) => {
                let mut judged = self.mapped(input, &recipe.body);
                let flag = judged.scalars.remove(0);
                Produced { is_kept: self.both(input.is_kept, Some(flag)), ..judged }
            }
            (Operation::Concat, [head, tail]) => {
                let in_head = self.is_below(at.index, head.extent);
                dense(self.select(in_head, &head.scalars, &tail.scalars))
            }
            (Operation::Reindex(map), [input]) => match recipe.inputs[0].len() {
                Some(len) if len != map.source_len() => {
                    let shape = Vec::from_iter(map.axes.iter().map(|axis| axis.len));
                    return Err(Error::wrong_length(&[len], &shape));
                }
                _ if recipe.body.function.outputs.is_empty() => {
                    dense(std::mem::take(&mut input.scalars))
                }
                _ => {
                    let (is_inside, border) =
                        (self.is_inside(map, at.index), self.inline(&recipe.body, &[]));
                    dense(self.select(is_inside, &input.scalars, &border))
                }
            },
            // Each position has faulted, or is not wanted.
            (Operation::Gather, [_]) => {
                let scalars = if self.is_by_scalar(&node) { 1 } else { usize::MAX };
                dense(self.zeros(node.layout.scalar_types().take(scalars)))
            }
            (Operation::Gather, [_, source]) => dense(std::mem::take(&mut source.scalars)),
            (_, inputs) => dense(inputs.iter().flat_map(|input| &input.scalars).copied().collect()),
        };
        self.produced.insert((node.id(), at), produced.clone());
        Ok(produced)
    }

    /// Has the faults of the next body note that it was given the recipe's input at this index.
    pub(super) fn take_as_subject(&mut self, recipe: &Recipe, input: &Produced, index: Value) {
        if let (Some(subjects), Some(first_position)) =
            (&self.overlay.subjects, recipe.first_position)
        {
            let (node, mut subjects) = (recipe.inputs[0].node().clone(), lock(subjects));
            self.subject = Some((subjects.len(), index));
            subjects.push(Subject { node, first_position, has_gaps: input.is_kept.is_some() });
        }
    }

    /// A fault after its notes, which become `U64`s behind those of its position.
    fn noted_fault(
        &mut self,
        site: Site,
        subject: Option<(usize, Value)>,
        notes: &[Value],
    ) -> Value {
        let number = subject.map_or(u64::MAX, |(number, _)| number as u64);
        let number = self.function.push(Ty::U64, Inst::Const(number));
        let position: [_; POSITION_NOTES] = [number, subject.map_or(number, |(_, index)| index)];
        let widened = |&note: &Value| {
            let (ty, mut bits) = (self.function.ty(note), note);
            if ty.is_float() || ty.is_signed_int() {
                bits = self.function.push(ty.unsigned(), Inst::Apply(Op::Bitcast, [note; 3]));
            }
            self.function.push(Ty::U64, Inst::Apply(Op::Cast, [bits; 3]))
        };
        let notes = Values::from_iter(position.iter().chain(notes).map(widened));
        notes.into_iter().for_each(|note| _ = self.function.push(Ty::Bool, Inst::Note(note)));
        self.function.push(Ty::Bool, Inst::Fault(site))
    }

    /// A body never faults on, or stores for, an element that a filter has dropped.
    pub fn mapped(&mut self, input: &Produced, body: &Body) -> Produced {
        let scalars = match input.is_kept.filter(|_| !body.function.is_total()) {
            None => self.inline(body, &input.scalars),
            Some(is_kept) => {
                let zeros = self.zeros(body.function.output_types());
                self.only_if(is_kept, body, &input.scalars, &zeros)
            }
        };
        Produced { scalars, ..*input }
    }

    fn is_by_scalar(&self, node: &Node) -> bool {
        self.scalar.is_some_and(|(column, _)| node.layout.columns[..] == [column])
    }

    fn read(&mut self, node: &Arc<Node>, index: Value) -> Values {
        if let Some((column, place)) = self.scalar.filter(|_| self.is_by_scalar(node)) {
            let buffer = self.bind(node, 0, BufferType { column, writable: false });
            let first = self.with_constant(index, Op::Mul, column.width);
            let offset = self.apply(Op::Add, first, place);
            return smallvec![self.function.push(column.ty, Inst::Load { buffer, offset })];
        }
        let read = |&(column, place): &(usize, usize)| {
            let ty = node.layout.columns[column];
            let buffer = self.bind(node, column, BufferType { column: ty, writable: false });
            if index == INDEX {
                return self.function.push(ty.ty, Inst::Stream { buffer, place: place as u32 });
            }
            let mut offset = index;
            if ty.width > 1 {
                let first = self.with_constant(index, Op::Mul, ty.width);
                offset = self.with_constant(first, Op::Add, place);
            }
            let offset = self.read_at(index, offset, (ty.width, place));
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

    pub fn inline(&mut self, body: &Body, inputs: &[Value]) -> Values {
        let mut moved_to = SmallVec::<[Value; 128]>::with_capacity(body.function.body.len());
        self.function.body.reserve(body.function.body.len());
        let (subject, mut notes) = (self.subject.take(), Values::new());
        for &(ty, mut inst) in &body.function.body {
            inst.for_each_operand_mut(|operand| *operand = moved_to[operand.index()]);
            if let Some(buffer) = inst.buffer_mut() {
                let slot = body.buffers[*buffer as usize];
                *buffer = self.bind(body.tables[slot.table].node(), slot.column, slot.ty);
            }
            moved_to.push(match inst {
                Inst::Input(input) => inputs[input as usize],
                Inst::Param(slot) => match &body.params[slot as usize] {
                    origin @ &Param::Bits(bits) => {
                        self.param_from(ty, bits, std::ptr::from_ref(origin).addr())
                    }
                    &Param::LengthOf { table } => {
                        self.param(ty, body.tables[table].len_or_expected() as u64)
                    }
                },
                Inst::Note(note) => (notes.push(note), note).1,
                Inst::Fault(site) if self.overlay.subjects.is_some() => {
                    self.noted_fault(site, subject, &std::mem::take(&mut notes))
                }
                _ => self.function.push(ty, inst),
            });
        }
        body.function.outputs.iter().map(|output| moved_to[output.index()]).collect()
    }

    pub fn take_function(&mut self, outputs: &[Value]) -> Function {
        let mut function =
            Function { outputs: outputs.into(), ..std::mem::take(&mut self.function) };
        function.prune();
        function
    }
}
