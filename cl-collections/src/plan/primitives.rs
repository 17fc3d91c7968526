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

impl Step {
    /// Whether it is a reduce whose operands may change places.
    pub fn reorders(&self) -> bool {
        matches!(&self.kernel.primitive, Primitive::Reduce(monoid) if monoid.commutes)
    }

    pub fn keep_order(&mut self) {
        if let Primitive::Reduce(monoid) = &mut self.kernel.primitive {
            monoid.commutes = false;
        }
    }
}

impl Fuser<'_> {
    /// The step that stores `node`.
    pub fn store(mut self, node: &Arc<Node>) -> Result<Step> {
        let layout = node.layout.clone();
        if let State::Pending(recipe) = node.state()
            && let [input] = &recipe.inputs[..]
        {
            self.site = recipe.site;
            match &recipe.operation {
                Operation::Scan(operator)
                | Operation::SegmentedScan(operator)
                | Operation::SegmentTotals(operator) => {
                    let mut produced = self.produce_dense(input.node(), INDEX)?;
                    let (len, starts) =
                        (produced.extent, produced.scalars.split_off(layout.scalars.len()));
                    let (producer, mut monoid) =
                        self.monoid(produced, starts.first().copied(), operator);
                    monoid.commutes &= !operator.function.applies_to_floats(Op::Add);
                    monoid.nests_carries = operator.function.is_running_float_sum()
                        && !matches!(recipe.operation, Operation::SegmentTotals(_));
                    return Ok(self.finish(
                        len,
                        of_len(len),
                        producer,
                        Primitive::Scan(monoid, layout),
                    ));
                }
                Operation::Count => return self.count(input.node(), node, Primitive::Count),
                Operation::Tally => return self.count(input.node(), node, Primitive::Tally),
                Operation::Distribute { digit, starts } => {
                    return self.reorder(input.node(), digit, (starts, &[]), |digit, len| {
                        Primitive::Distribute { digit, layout, is_huge: len >= FEWEST_HUGE }
                    });
                }
                Operation::SortStretches { key, starts, bytes } => {
                    return self.reorder(input.node(), key, (starts, bytes), |key, _| {
                        Primitive::SortStretches { key, layout }
                    });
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
        let produced = self.produce(node, INDEX)?;
        let len = produced.extent;
        let (producer, monoid) = self.monoid(produced, None, operator);
        Ok(self.finish(len, Extra::default(), producer, Primitive::Reduce(monoid)))
    }

    fn count(mut self, input: &Arc<Node>, output: &Node, primitive: Primitive) -> Result<Step> {
        let Produced { mut scalars, is_kept, extent } = self.produce(input, INDEX)?;
        let no_bin = self.function.push(Ty::U32, Inst::Const(u32::MAX.into()));
        let bins = if primitive == Primitive::Tally { 1 } else { scalars.len() };
        for bin in &mut scalars[..bins] {
            *bin = is_kept.map_or(*bin, |is_kept| self.apply(Op::Select, [is_kept, *bin, no_bin]));
        }
        let producer = self.take_function(scalars);
        Ok(self.finish(extent, of_len(output.len_or_most()), producer, primitive))
    }

    /// A step that moves the elements by what `key` gives for each.
    fn reorder(
        mut self,
        input: &Arc<Node>,
        key: &Body,
        (starts, bytes): (&[usize], &[usize]),
        primitive: impl FnOnce(Function, usize) -> Primitive,
    ) -> Result<Step> {
        let Produced { scalars, extent, .. } = self.produce_dense(input, INDEX)?;
        let producer = self.take_function(scalars);
        let element = self.inputs(&Vec::from_iter(producer.output_types()));
        let key = self.inline(key, &element);
        let primitive = primitive(self.take_function(key), extent);
        let extra =
            Extra { output_len: extent, digit_starts: starts.into(), key_bytes: bytes.into() };
        Ok(self.finish(extent, extra, producer, primitive))
    }

    /// The producer, and the operator with an identity to match. An item is the element's scalars,
    /// then a flag that says it is there, where one is needed, then whether it `starts` a segment.
    fn monoid(
        &mut self,
        produced: Produced,
        starts: Option<Value>,
        operator: &Body,
    ) -> (Function, Monoid) {
        let Produced { mut scalars, is_kept, .. } = produced;
        let count = scalars.len();
        let known_identity = operator.function.commutative_identity();
        let is_lifted = known_identity.is_none();
        let mut identity = known_identity.unwrap_or_else(|| vec![0; count]);
        if let Some(is_kept) = is_kept.filter(|_| !is_lifted) {
            scalars = self.or_identity(is_kept, &scalars, &identity);
        }
        scalars.extend(
            is_kept.or_else(|| is_lifted.then(|| self.function.push(Ty::Bool, Inst::Const(1)))),
        );
        scalars.extend(starts);
        identity.resize(scalars.len(), 0);
        let producer = self.take_function(scalars);

        let item: Vec<_> = producer.output_types().collect();
        let mut left = self.inputs(&[&item[..], &item].concat());
        let right = left.split_off(item.len());
        let flags: Vec<_> = (count..item.len())
            .map(|flag| self.apply(Op::Or, [left[flag], right[flag], left[flag]]))
            .collect();
        if let Some(&restarts) = starts.and(right.last()) {
            let goes_on = self.apply(Op::Not, [restarts; 3]);
            left = self.or_identity(goes_on, &left, &identity);
        }
        let combined = match is_lifted {
            true => self.lift(operator, &left[..=count], &right[..=count]),
            false => self.inline(operator, &[&left[..count], &right[..count]].concat()),
        };
        // Out of order, a product of floats soon leaves their range.
        let commutes =
            !is_lifted && starts.is_none() && !operator.function.applies_to_floats(Op::Mul);
        let operator = self.take_function([combined, flags].concat());
        (producer, Monoid { operator, identity, commutes, nests_carries: false })
    }

    fn or_identity(&mut self, is_there: Value, scalars: &[Value], identity: &[u64]) -> Vec<Value> {
        let choose = |(&scalar, &bits): (&Value, &u64)| {
            let identity = self.function.push(self.function.ty(scalar), Inst::Const(bits));
            self.apply(Op::Select, [is_there, scalar, identity])
        };
        scalars.iter().zip(identity).map(choose).collect()
    }

    /// Applies an operator that has no identity. Each side ends in a flag that says it is there.
    fn lift(&mut self, operator: &Body, left: &[Value], right: &[Value]) -> Vec<Value> {
        let count = left.len() - 1;
        let (has_left, has_right) = (left[count], right[count]);
        let (left, right) = (&left[..count], &right[..count]);
        let has_both = self.apply(Op::And, [has_left, has_right, has_left]);
        let present: Vec<_> = (left.iter().zip(right))
            .map(|(&left, &right)| self.apply(Op::Select, [has_left, left, right]))
            .collect();
        self.only_if(has_both, operator, &[left, right].concat(), &present)
    }
}
