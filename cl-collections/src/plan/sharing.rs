//! Which stores can be outputs of one kernel: maps and reduces over the same indices.

use std::sync::Arc;

use super::weight::Weight;
use crate::device::{Limits, Placement};
use crate::graph::{Keep, Node, Operation, Recipe};

/// A kernel that may take more outputs.
#[derive(Clone)]
pub struct Pass {
    /// The number of its first task.
    pub first: usize,
    /// A node with the length that it runs over.
    over: Arc<Node>,
    placement: Placement,
    weight: Weight,
    /// Of all that it gives for an element.
    item_bytes: usize,
    has_loop: bool,
    has_reduce: bool,
    commutes: bool,
    /// A reduce whose result depends on its tree.
    fixed: Option<Arc<Recipe>>,
}

impl Pass {
    /// The pass of one store, if that can share it.
    pub fn of(
        (first, node): (usize, &Arc<Node>),
        recipe: &Arc<Recipe>,
        placement: Placement,
        (weight, has_loop): (Weight, bool),
    ) -> Option<Pass> {
        let (over, grouping) = match &recipe.operation {
            Operation::Map | Operation::Gather
                if recipe.keep != Keep::Never && node.length.is_static =>
            {
                (node, None)
            }
            Operation::Reduce(grouping)
                if grouping.tree_len.is_none()
                    && recipe.body.params.is_empty()
                    && recipe.body.tables.is_empty() =>
            {
                (recipe.inputs[0].node(), Some(grouping))
            }
            _ => return None,
        };
        (over.len() != Some(0)).then(|| Pass {
            first,
            over: over.clone(),
            placement,
            weight: [weight, Weight::of_columns(node)].into_iter().sum(),
            item_bytes: node.layout.item_bytes(),
            has_loop,
            has_reduce: grouping.is_some(),
            commutes: grouping.is_none_or(|it| it.commutes),
            fixed: grouping.filter(|it| it.is_fixed).map(|_| recipe.clone()),
        })
    }

    /// Whether its tree stays as it is beside `other`.
    fn keeps_tree_beside(&self, other: &Pass) -> bool {
        let Some(own) = &self.fixed else { return true };
        let is_alike = |theirs: &Arc<Recipe>| {
            own.body.function == theirs.body.function && self.commutes == other.commutes
        };
        other.fixed.as_ref().map_or(other.commutes || !self.commutes, is_alike)
    }

    pub fn joined(&self, next: &Pass, limits: Limits) -> Option<Pass> {
        let (left, right) = (&self.over.length, &next.over.length);
        let is_as_long = Arc::ptr_eq(left, right)
            || left.is_static && right.is_static && left.expected == right.expected;
        let both = Pass {
            weight: [self.weight, next.weight].into_iter().sum(),
            item_bytes: self.item_bytes + next.item_bytes,
            has_loop: self.has_loop || next.has_loop,
            has_reduce: self.has_reduce || next.has_reduce,
            commutes: self.commutes && next.commutes,
            fixed: self.fixed.clone().or(next.fixed.clone()),
            ..self.clone()
        };
        // A fixed tree does not make way for elements that differ in cost.
        let slows = both.has_loop && both.fixed.is_some();
        let joins = is_as_long
            && self.placement.is_same_device(next.placement)
            && both.weight.excess(Weight::limit(limits, 1)).is_none()
            && (!both.has_reduce || both.item_bytes <= limits.max_shared_bytes)
            && !slows
            && self.keeps_tree_beside(next)
            && next.keeps_tree_beside(self);
        joins.then_some(both)
    }
}
