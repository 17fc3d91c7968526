//! Puts a primitive behind a fused producer, which makes a step.

use std::sync::Arc;

use smallvec::SmallVec;

use super::fuse::{Binding, Fuser, Produced, Values};
use crate::error::{Location, Result};
use crate::graph::{Body, Grouping, Node, Operation, Overlay, Recipe, State};
use crate::ir::{Arguments, Function, Inst, Kernel, Layout, Monoid, Op, Primitive, Ty, Value};

/// A kernel with its arguments.
pub struct Step {
    pub kernel: Kernel,
    /// The producer runs for each index below this.
    pub len: usize,
    pub arguments: Arguments,
    pub params: Vec<u64>,
    pub buffers: Vec<Binding>,
    /// The bytes of the buffers.
    pub size: usize,
    pub site: Option<Location>,
}

fn of_len(output_len: usize) -> Arguments {
    Arguments { output_len, ..Arguments::default() }
}

impl Step {
    /// The step that computes `node`, whose plan has been carried out up to here.
    ///
    /// A reduce gives the element's scalars, and then a flag that says whether there were any,
    /// unless there must have been.
    pub fn of(node: &Arc<Node>, overlay: &Overlay) -> Result<Step> {
        if let State::Pending(recipe) = overlay.state(node)
            && !recipe.operation.fuses()
        {
            return Step::of_primitive(node, &recipe, overlay);
        }
        let mut fuser = Fuser::new(overlay);
        let Produced { mut scalars, is_kept, extent } = fuser.produce(node)?;
        scalars.extend(is_kept);
        let (producer, layout) = (fuser.take_function(&scalars), node.layout.clone());
        let (primitive, output_len) = match is_kept {
            Some(_) => (Primitive::Select(layout), node.len().unwrap_or(extent)),
            None => (Primitive::Map(layout), extent),
        };
        Ok(fuser.finish(extent, of_len(output_len), producer, primitive))
    }

    /// As `of`, by a recipe that does not fuse, even if another thread has since stored the node.
    pub fn of_primitive(node: &Node, recipe: &Recipe, overlay: &Overlay) -> Result<Step> {
        let mut fuser = Fuser::new(overlay);
        fuser.site = recipe.site;
        fuser.primitive(node, recipe)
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
                (producer, Primitive::Reduce(monoid), Arguments { tree_len, ..of_len(0) })
            }
            Operation::Scan { only_totals } => {
                let starts = input.scalars.drain(node.scalars()..).next();
                let grouping = Grouping::of(&body.function);
                let (producer, mut monoid) = self.monoid(input, starts, body, &grouping);
                monoid.commutes &= !body.function.applies_to_floats(Op::Add);
                monoid.nests_carries = body.function.is_running_float_sum() && !only_totals;
                (producer, Primitive::Scan(monoid, node.layout.clone()), of_len(len))
            }
            Operation::Write => {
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
                if let Some(function) = primitive.function_mut() {
                    let element = self.inputs(&Vec::from_iter(producer.output_types()));
                    let outputs = self.inline(body, &element);
                    *function = self.take_function(&outputs);
                }
                (producer, primitive, arguments)
            }
            _ => return Err(node.not_stored()),
        };
        Ok(self.finish(len, arguments, producer, primitive))
    }

    /// The producer, and the operator with an identity to match. An item is the element's scalars,
    /// then a flag that says it is there, where one is needed, then whether it `starts` a segment.
    fn monoid(
        &mut self,
        Produced { mut scalars, is_kept, .. }: Produced,
        starts: Option<Value>,
        operator: &Body,
        grouping: &Grouping,
    ) -> (Function, Monoid) {
        let (count, is_lifted) = (scalars.len(), grouping.identity.is_none());
        let mut identity = grouping.identity.clone().unwrap_or_else(|| vec![0; count]);
        if let Some(is_kept) = is_kept.filter(|_| !is_lifted) {
            scalars = self.or_identity(is_kept, &scalars, &identity);
        }
        scalars.extend(
            is_kept.or_else(|| is_lifted.then(|| self.function.push(Ty::Bool, Inst::Const(1)))),
        );
        scalars.extend(starts);
        identity.resize(scalars.len(), 0);
        let producer = self.take_function(&scalars);

        let item = Vec::from_iter(producer.output_types());
        let mut left = self.inputs(&[&item[..], &item].concat());
        let right = Values::from_iter(left.drain(item.len()..));
        let either = |flag: usize| self.apply(Op::Or, left[flag], right[flag]);
        let flags = Values::from_iter((count..item.len()).map(either));
        if let Some(&restarts) = starts.and(right.last()) {
            let goes_on = self.apply(Op::Not, restarts, restarts);
            left = self.or_identity(goes_on, &left, &identity);
        }
        let operands = [&left[..count], &right[..count]].concat();
        let mut combined = match is_lifted {
            true => {
                let has_both = self.apply(Op::And, left[count], right[count]);
                let present = self.select(left[count], &left[..count], &right);
                self.only_if(has_both, operator, &operands, &present)
            }
            false => self.inline(operator, &operands),
        };
        combined.extend(flags);
        let monoid = Monoid {
            operator: self.take_function(&combined),
            identity,
            commutes: grouping.commutes && starts.is_none(),
            has_fixed_tree: grouping.is_fixed,
            nests_carries: false,
        };
        (producer, monoid)
    }

    fn or_identity(&mut self, is_there: Value, scalars: &[Value], identity: &[u64]) -> Values {
        let constant =
            |(&scalar, &bits)| self.function.push(self.function.ty(scalar), Inst::Const(bits));
        let identity = Values::from_iter(scalars.iter().zip(identity).map(constant));
        self.select(is_there, scalars, &identity)
    }

    /// Numbers the parameters and buffers that pruning left.
    fn finish(
        self,
        len: usize,
        arguments: Arguments,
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
        let buffers = buffers.iter().map(|&old| &self.buffers[old as usize]);
        let sizes = buffers
            .clone()
            .map(|(it, ty)| it.node.len_or_expected().saturating_mul(ty.column.stride()));
        let (size, (buffers, buffer_types)) =
            (sizes.fold(0, usize::saturating_add), buffers.cloned().unzip());
        let (param_types, params) = params.into_iter().unzip();
        let kernel = Kernel { buffers: buffer_types, params: param_types, producer, primitive };
        Step { kernel, len, arguments, params, buffers, size, site: self.site }
    }
}
