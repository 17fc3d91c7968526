//! Puts a primitive behind a fused producer, which makes a step.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::fuse::{Binding, Fuser, INDEX, Produced};
use crate::error::{Location, Result};
use crate::graph::{Grouping, Node, Operation, Overlay, Recipe, State};
use crate::ir::{Arguments, Function, Inst, Kernel, Layout, Op, Primitive, Ty};

/// A kernel with its arguments.
#[derive(Clone)]
pub struct Step {
    pub kernel: Kernel,
    /// The producer runs for each index below this.
    pub len: usize,
    pub arguments: Arguments,
    pub params: Vec<u64>,
    /// For each, the address of the `Param` that it was copied from, or 0.
    pub(super) origins: SmallVec<[usize; 8]>,
    pub buffers: Vec<Binding>,
    /// As `Launch::counts`.
    pub counts: Option<Binding>,
    /// The bytes of the buffers.
    pub size: usize,
    pub site: Option<Location>,
}

pub(super) fn of_len(output_len: usize) -> Arguments {
    Arguments { output_len, ..Arguments::default() }
}

/// Whether the node is one wide column, of which views, and nothing else, rearrange what is stored.
/// Its kernel then takes a scalar at a time, and need not repeat its code for each.
fn only_moves_wide_elements(root: &Arc<Node>, overlay: &Overlay) -> bool {
    // Each with whether it gives positions, which are computed whole.
    let mut work = Vec::from_iter(root.layout.is_long_array().then(|| (root.clone(), false)));
    let (mut seen, mut moves) = (FxHashSet::default(), false);
    while let Some((node, gives_positions)) = work.pop() {
        if gives_positions && node.layout.is_long_array() {
            return false;
        }
        let State::Pending(recipe) = overlay.state(&node) else { continue };
        let positions = match recipe.operation {
            _ if gives_positions => usize::MAX,
            Operation::Gather => 1,
            Operation::View(_) | Operation::Concat | Operation::Alias => 0,
            Operation::Reindex(_) if recipe.body.function.outputs.is_empty() => 0,
            _ => return false,
        };
        moves |= !matches!(recipe.operation, Operation::Alias);
        let inputs =
            recipe.inputs.iter().enumerate().map(|(at, it)| (it.node().clone(), at < positions));
        work.extend(inputs.filter(|(input, kind)| seen.insert((input.id(), *kind))));
    }
    moves
}

impl Step {
    /// The step that computes `node`, whose plan has been carried out up to here.
    pub fn of(node: &Arc<Node>, overlay: &Overlay) -> Result<Step> {
        if let State::Pending(recipe) = overlay.state(node)
            && !recipe.operation.fuses()
        {
            if recipe.operation.takes_maps() {
                return Step::absorbing(&[(node, recipe)], &[node], overlay);
            }
            return Step::of_primitive(node, &recipe, overlay);
        }
        let mut fuser = Fuser::new(overlay);
        if only_moves_wide_elements(node, overlay) {
            let (Produced { scalars, extent, .. }, column) =
                (fuser.produce_scalar(node)?, node.layout.columns[0]);
            let len = extent.checked_mul(column.width).ok_or_else(|| node.not_stored())?;
            let (producer, map) =
                (fuser.take_function(&scalars), Primitive::Map(Layout::of([column.ty])));
            return Ok(fuser.finish(len, of_len(len), producer, map));
        }
        let Produced { mut scalars, is_kept, extent } = fuser.produce(node)?;
        scalars.extend(is_kept);
        let (producer, layout) = (fuser.take_function(&scalars), node.layout.clone());
        if is_kept.is_none() {
            return Ok(fuser.map(extent, producer, layout));
        }
        Ok(fuser.finish(
            extent,
            of_len(node.len().unwrap_or(extent)),
            producer,
            Primitive::Select(layout),
        ))
    }

    /// As `of`, by a recipe that does not fuse, even if another thread has since stored the node.
    pub fn of_primitive(node: &Node, recipe: &Recipe, overlay: &Overlay) -> Result<Step> {
        let mut fuser = Fuser::new(overlay);
        fuser.site = recipe.site;
        fuser.primitive(node, recipe)
    }

    /// The step for a filter and for the rest of its input, unless that has gaps of its own.
    pub fn of_partition(node: &Node, overlay: &Overlay) -> Result<Option<Step>> {
        let (State::Pending(recipe), mut fuser) = (overlay.state(node), Fuser::new(overlay)) else {
            return Ok(None);
        };
        fuser.site = recipe.site;
        let input = fuser.produce(recipe.inputs[0].node())?;
        fuser.take_as_subject(&recipe, &input, INDEX);
        let mut scalars = fuser.mapped(&input, &recipe.body).scalars;
        scalars.rotate_left(1);
        let (producer, both) = (fuser.take_function(&scalars), Layout::joined([&node.layout; 2]));
        let step =
            fuser.finish(input.extent, of_len(input.extent), producer, Primitive::Partition(both));
        Ok(input.is_kept.is_none().then_some(step))
    }

    /// Another kernel with the same parameters, and these of the buffers.
    pub fn with_kernel(&self, kernel: Kernel, buffers: &[usize]) -> Step {
        let arguments = Arguments { walks: self.arguments.walks.clone(), ..of_len(0) };
        let buffers = buffers.iter().map(|&buffer| self.buffers[buffer].clone()).collect();
        Step { kernel, arguments, buffers, counts: None, ..self.clone() }
    }

    pub fn launches(&self) -> bool {
        self.len > 0 && self.copied_buffers().is_none()
    }

    /// For each output column, the buffer that it would be a copy of, if that is all the step does.
    pub fn copied_buffers(&self) -> Option<SmallVec<[usize; 2]>> {
        let Kernel { producer, primitive: Primitive::Map(layout), .. } = &self.kernel else {
            return None;
        };
        producer.insts().all(|inst| matches!(inst, Inst::Stream { .. })).then_some(())?;
        let mut buffers = vec![None; layout.columns.len()];
        for (&output, &(column, place)) in producer.outputs.iter().zip(&layout.scalars) {
            let Inst::Stream { buffer, place: source_place } = producer.inst(output) else {
                return None;
            };
            let buffer = buffer as usize;
            let is_copy = *buffers[column].get_or_insert(buffer) == buffer
                && source_place as usize == place
                && self.kernel.buffers[buffer].column == layout.columns[column]
                && self.buffers[buffer].node.len_or_expected() == self.len;
            is_copy.then_some(())?;
        }
        buffers.into_iter().collect()
    }
}

impl Fuser<'_> {
    fn primitive(mut self, node: &Node, recipe: &Recipe) -> Result<Step> {
        let Recipe { operation, inputs, body, .. } = recipe;
        let mut input = self.produce(inputs[0].node())?;
        let len = input.extent;
        if operation.needs_positions() && input.is_kept.is_some() {
            return Err(inputs[0].not_stored());
        }
        let (producer, primitive, arguments) = match operation {
            Operation::Reduce(grouping) => {
                let (producer, monoid) = self.monoid(input, None, body, grouping);
                let tree_len = grouping.tree_len.unwrap_or(len);
                (
                    producer,
                    Primitive::Reduce(monoid, Layout::default()),
                    Arguments { tree_len, ..of_len(0) },
                )
            }
            Operation::Scan { only_totals, starts_at_zero } => {
                let starts = input.scalars.drain(node.scalars()..).next();
                let grouping = if *starts_at_zero {
                    Grouping::free(Some(vec![0; node.scalars()]))
                } else {
                    Grouping::of(&body.function)
                };
                let (producer, mut monoid) = self.monoid(input, starts, body, &grouping);
                monoid.commutes &= !body.function.applies_to_floats(Op::Add);
                monoid.nests_carries = body.function.is_running_float_sum() && !only_totals;
                (producer, Primitive::Scan(monoid, node.layout.clone()), of_len(len))
            }
            Operation::Write => {
                self.take_as_subject(recipe, &input, INDEX);
                self.mapped(&input, body);
                (self.take_function(&[]), Primitive::Map(Layout::default()), of_len(len))
            }
            Operation::Primitive(primitive) => {
                let (mut primitive, arguments) = (**primitive).clone();
                if let Some(is_kept) = input.is_kept {
                    let bins = primitive.bins_per_item(input.scalars.len());
                    let none =
                        vec![self.function.push(Ty::U32, Inst::Const(u32::MAX.into())); bins];
                    let kept = self.select(is_kept, &input.scalars, &none);
                    input.scalars[..bins].copy_from_slice(&kept);
                }
                let producer = self.take_function(&input.scalars);
                let operands = primitive.operands(&Vec::from_iter(producer.output_types()));
                if let Some(function) = primitive.functions_mut().next() {
                    let operands = self.inputs(&operands);
                    let outputs = self.inline(body, &operands);
                    *function = self.take_function(&outputs);
                }
                (producer, primitive, arguments)
            }
            _ => return Err(node.not_stored()),
        };
        let counts = inputs.get(1).filter(|_| matches!(operation, Operation::Primitive(_)));
        let counts = counts.map(|counts| Binding { node: counts.node().clone(), column: 0 });
        Ok(Step { counts, ..self.finish(len, arguments, producer, primitive) })
    }

    /// Numbers the parameters and buffers that pruning left.
    pub(super) fn finish(
        self,
        len: usize,
        mut arguments: Arguments,
        mut producer: Function,
        mut primitive: Primitive,
    ) -> Step {
        let (mut params, mut buffers) = (Vec::new(), Vec::new());
        let others = primitive.functions_mut().flat_map(|function| &mut function.body);
        for (_, inst) in producer.body.iter_mut().chain(others) {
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
        let buffers = buffers.iter().map(|&old| &self.buffers[old as usize]);
        let sizes = buffers
            .clone()
            .map(|(it, ty)| it.node.len_or_expected().saturating_mul(ty.column.stride()));
        let (size, (buffers, buffer_types)) =
            (sizes.fold(0, usize::saturating_add), buffers.cloned().unzip());
        arguments.walks = self.walks;
        arguments
            .walks
            .iter_mut()
            .flat_map(|walk| &mut walk.maps)
            .for_each(|map| *map = map.merged());
        let origins = params.iter().map(|&(.., origin)| origin).collect();
        let (param_types, params) = params.into_iter().map(|(ty, bits, _)| (ty, bits)).unzip();
        let kernel = Kernel { buffers: buffer_types, params: param_types, producer, primitive };
        Step {
            kernel,
            len,
            arguments,
            params,
            origins,
            buffers,
            counts: None,
            size,
            site: self.site,
        }
    }
}
