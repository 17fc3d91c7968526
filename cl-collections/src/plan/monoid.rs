//! The items and the operator of a scan or a reduce, and reduces that share their pass.

use std::sync::Arc;

use smallvec::SmallVec;

use super::fuse::{Fuser, Produced, Values};
use super::step::{Step, of_len};
use crate::error::Result;
use crate::graph::{Body, Grouping, Node, Operation, Overlay, State};
use crate::ir::{Arguments, Function, Inst, Layout, Monoid, Op, Primitive, Ty, Value};

/// What one reduce or scan combines: the element's scalars, then any flag that says it is there,
/// then any that says it starts a segment.
struct Item<'a> {
    scalars: Values,
    types: SmallVec<[Ty; 8]>,
    identity: Vec<u64>,
    operator: &'a Body,
    grouping: &'a Grouping,
    has_segments: bool,
}

impl Item<'_> {
    /// Whether its operator serves as it was staged.
    fn is_plain(&self) -> bool {
        let Body { function, params, tables, .. } = self.operator;
        self.types.len() == function.outputs.len() && params.is_empty() && tables.is_empty()
    }
}

impl Step {
    /// One step that stores several nodes, with their columns in turn. The reduces come first.
    pub fn shared(nodes: &[&Arc<Node>], overlay: &Overlay) -> Result<Step> {
        let states = Vec::from_iter(nodes.iter().map(|node| overlay.state(node)));
        let (mut fuser, mut extent) = (Fuser::new(overlay), None);
        let (mut items, mut further) = (Vec::new(), Values::new());
        for (node, state) in nodes.iter().zip(&states) {
            let (len, fits) = if let State::Pending(recipe) = state
                && let Operation::Reduce(grouping) = &recipe.operation
            {
                fuser.site = fuser.site.or(recipe.site);
                let input = fuser.produce(recipe.inputs[0].node())?;
                let len = input.extent;
                items.push(fuser.item(input, None, &recipe.body, grouping));
                (len, further.is_empty())
            } else {
                let produced = fuser.produce(node)?;
                further.extend(produced.scalars);
                (produced.extent, produced.is_kept.is_none())
            };
            // Another thread has stored one, or one side of a filter has its gaps and one not.
            if !fits || *extent.get_or_insert(len) != len {
                return Err(node.not_stored());
            }
        }
        let (len, layout) =
            (extent.unwrap_or(0), Layout::joined(nodes.iter().map(|node| &node.layout)));
        let scalars =
            Values::from_iter(items.iter().flat_map(|item| &item.scalars).chain(&further).copied());
        let producer = fuser.take_function(&scalars);
        if items.is_empty() {
            return Ok(fuser.map(len, producer, layout));
        }
        let mut monoid = fuser.of_items(&items);
        if let Some(fixed) = items.iter().find(|item| item.grouping.is_fixed && items.len() > 1) {
            monoid.sole_operator = Some(fuser.of_items(std::slice::from_ref(fixed)).operator);
        }
        let arguments = Arguments { tree_len: len, ..of_len(len) };
        Ok(fuser.finish(len, arguments, producer, Primitive::Reduce(monoid, layout)))
    }
}

impl Fuser<'_> {
    /// The producer, and the operator with an identity to match.
    pub(super) fn monoid(
        &mut self,
        input: Produced,
        starts: Option<Value>,
        operator: &Body,
        grouping: &Grouping,
    ) -> (Function, Monoid) {
        let item = self.item(input, starts, operator, grouping);
        (self.take_function(&item.scalars), self.of_items(&[item]))
    }

    fn item<'a>(
        &mut self,
        Produced { mut scalars, is_kept, .. }: Produced,
        starts: Option<Value>,
        operator: &'a Body,
        grouping: &'a Grouping,
    ) -> Item<'a> {
        if let Some((is_kept, identity)) = is_kept.zip(grouping.identity.as_ref()) {
            scalars = self.or_identity(is_kept, &scalars, identity);
        }
        if grouping.has_flag {
            scalars.push(is_kept.unwrap_or_else(|| self.function.push(Ty::Bool, Inst::Const(1))));
        }
        scalars.extend(starts);
        let mut identity = grouping.identity.clone().unwrap_or_default();
        identity.resize(scalars.len(), 0);
        let types = scalars.iter().map(|&scalar| self.function.ty(scalar)).collect();
        Item { scalars, types, identity, operator, grouping, has_segments: starts.is_some() }
    }

    /// The monoid of the items side by side. The producer has been taken.
    fn of_items(&mut self, items: &[Item]) -> Monoid {
        let operator = match items {
            [item] if item.is_plain() => item.operator.function.clone(),
            _ => self.operator(items),
        };
        Monoid {
            operator,
            identity: items.iter().flat_map(|item| &item.identity).copied().collect(),
            commutes: items.iter().all(|item| item.grouping.commutes && !item.has_segments),
            has_fixed_tree: items.iter().any(|item| item.grouping.is_fixed),
            nests_carries: false,
            sole_operator: None,
        }
    }

    fn operator(&mut self, items: &[Item]) -> Function {
        let types = Vec::from_iter(items.iter().chain(items).flat_map(|item| &item.types).copied());
        let (inputs, mut combined) = (self.inputs(&types), Values::new());
        for item in items {
            let [left, right] = [0, types.len() / 2]
                .map(|side| &inputs[side + combined.len()..][..item.types.len()]);
            combined.extend(self.combine(item, left.into(), right));
        }
        self.take_function(&combined)
    }

    fn combine(&mut self, item: &Item, mut left: Values, right: &[Value]) -> Values {
        let count = item.operator.function.outputs.len();
        let either = |flag: usize| self.apply(Op::Or, left[flag], right[flag]);
        let flags = Values::from_iter((count..right.len()).map(either));
        if let Some(&restarts) = right.last().filter(|_| item.has_segments) {
            let goes_on = self.apply(Op::Not, restarts, restarts);
            left = self.or_identity(goes_on, &left, &item.identity);
        }
        let operands = [&left[..count], &right[..count]].concat();
        let mut combined = match item.grouping.identity {
            None => {
                let has_both = self.apply(Op::And, left[count], right[count]);
                let present = self.select(left[count], &left[..count], right);
                self.only_if(has_both, item.operator, &operands, &present)
            }
            Some(_) => self.inline(item.operator, &operands),
        };
        combined.extend(flags);
        combined
    }

    fn or_identity(&mut self, is_there: Value, scalars: &[Value], identity: &[u64]) -> Values {
        let constant =
            |(&scalar, &bits)| self.function.push(self.function.ty(scalar), Inst::Const(bits));
        let identity = Values::from_iter(scalars.iter().zip(identity).map(constant));
        self.select(is_there, scalars, &identity)
    }
}
