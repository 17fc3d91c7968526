//! Puts a primitive behind a fused producer, which makes a step.

use std::sync::Arc;

use super::fuse::{Fuser, INDEX, Produced, Step};
use super::node::{Node, State};
use super::recipe::{Body, Operation};
use crate::error::Result;
use crate::ir::{Extra, Function, Inst, Layout, Monoid, Op, Primitive, Ty, Value};

const FEWEST_HUGE: usize = 1 << 30;

fn of_len(output_len: usize) -> Extra {
    Extra { output_len, ..Extra::default() }
}

impl Fuser<'_> {
    /// The step that stores `node`.
    pub fn store(mut self, node: &Arc<Node>) -> Result<Step> {
        let layout = node.layout.clone();
        if let State::Pending(recipe) = node.state()
            && let [input] = &recipe.inputs[..]
        {
            match &recipe.operation {
                Operation::Scan(operator) => {
                    let (len, producer, monoid) = self.monoid(input.node(), operator)?;
                    return Ok(self.finish(
                        len,
                        of_len(len),
                        producer,
                        Primitive::Scan(monoid, layout),
                    ));
                }
                Operation::Count => return self.count(input.node(), node.len_or_most()),
                Operation::Distribute { digit, starts } => {
                    return self.distribute(input.node(), digit, starts);
                }
                _ => {}
            }
        }

        let Produced { mut scalars, is_kept, extent } = self.produce(node, INDEX)?;
        self.sources.retain(|source| source.id() != node.id());
        scalars.extend(is_kept);
        let producer = self.take_function(scalars);
        Ok(match is_kept {
            Some(_) => self.finish(
                extent,
                of_len(node.len().unwrap_or(extent)),
                producer,
                Primitive::Select(layout),
            ),
            None => self.finish(extent, of_len(extent), producer, Primitive::Map(layout)),
        })
    }

    /// The step that computes `node` for the sake of its stores.
    pub fn effects(mut self, node: &Arc<Node>) -> Result<Step> {
        let extent = self.produce(node, INDEX)?.extent;
        let producer = self.take_function(Vec::new());
        Ok(self.finish(extent, of_len(extent), producer, Primitive::Map(Layout::default())))
    }

    /// The step that combines the elements of `node`. Its result is their scalars, and then a flag
    /// that says whether there were any, unless there must have been.
    pub fn reduce(mut self, node: &Arc<Node>, operator: &Body) -> Result<Step> {
        let (len, producer, monoid) = self.monoid(node, operator)?;
        Ok(self.finish(len, Extra::default(), producer, Primitive::Reduce(monoid)))
    }

    fn count(mut self, input: &Arc<Node>, bins: usize) -> Result<Step> {
        let Produced { mut scalars, is_kept, extent } = self.produce(input, INDEX)?;
        let no_bin = self.function.push(Ty::U32, Inst::Const(u32::MAX.into()));
        for bin in &mut scalars {
            *bin = is_kept.map_or(*bin, |is_kept| self.apply(Op::Select, [is_kept, *bin, no_bin]));
        }
        let producer = self.take_function(scalars);
        Ok(self.finish(extent, of_len(bins), producer, Primitive::Count))
    }

    fn distribute(mut self, input: &Arc<Node>, digit: &Body, starts: &[usize]) -> Result<Step> {
        let Produced { scalars, extent, .. } = self.produce(input, INDEX)?;
        let producer = self.take_function(scalars);
        let element = self.inputs(&Vec::from_iter(producer.output_types()));
        let digit = self.inline(digit, &element);
        let (digit, layout) = (self.take_function(digit), input.layout.clone());
        let primitive = Primitive::Distribute { digit, layout, is_huge: extent >= FEWEST_HUGE };
        Ok(self.finish(
            extent,
            Extra { output_len: extent, digit_starts: starts.to_vec() },
            producer,
            primitive,
        ))
    }

    /// The extent and the producer of `node`, and the operator with an identity to match.
    fn monoid(&mut self, node: &Arc<Node>, operator: &Body) -> Result<(usize, Function, Monoid)> {
        let Produced { mut scalars, is_kept, extent } = self.produce(node, INDEX)?;
        let types: Vec<_> = node.layout.scalar_types().collect();
        let Some(mut identity) = operator.function.commutative_identity() else {
            scalars.push(is_kept.unwrap_or_else(|| self.function.push(Ty::Bool, Inst::Const(1))));
            let producer = self.take_function(scalars);
            let outputs = self.lift(operator, &types);
            let (operator, identity) = (self.take_function(outputs), vec![0; types.len() + 1]);
            return Ok((extent, producer, Monoid { operator, identity, commutes: false }));
        };

        if let Some(is_kept) = is_kept {
            for ((scalar, &ty), &bits) in scalars.iter_mut().zip(&types).zip(&identity) {
                let identity = self.function.push(ty, Inst::Const(bits));
                *scalar = self.apply(Op::Select, [is_kept, *scalar, identity]);
            }
            scalars.push(is_kept);
            identity.push(0);
        }
        let producer = self.take_function(scalars);
        let item: Vec<_> = producer.output_types().collect();
        let inputs = self.inputs(&[&item[..], &item].concat());
        let (left, right) = inputs.split_at(item.len());
        let mut outputs =
            self.inline(operator, &[&left[..types.len()], &right[..types.len()]].concat());
        if let (Some(&left), Some(&right)) = (left.get(types.len()), right.get(types.len())) {
            outputs.push(self.apply(Op::Or, [left, right, left]));
        }
        Ok((
            extent,
            producer,
            Monoid { operator: self.take_function(outputs), identity, commutes: true },
        ))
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
}
