//! Nodes that take several steps, which are chosen when they are read.

use std::sync::Arc;

use super::run::Run;
use super::write::{Write, Writers};
use crate::algorithms::sources::repeated;
use crate::algorithms::{Evaluator, arrays, sort, sum_by_key};
use crate::device::{Device, Fallback, Limits};
use crate::error::Result;
use crate::graph::{Handle, Node, Operation, Recipe};
use crate::ir::Layout;
use crate::plan::inner_concat;
use crate::site;
use crate::stage::Key;
use crate::stage::untyped::{Table, Term, function};
use crate::storage::Stored;

impl Run {
    fn at<R>(&mut self, device: &Device, recipe: &Recipe, work: impl FnOnce(&mut Run) -> R) -> R {
        let outer = std::mem::replace(&mut self.device, device.clone());
        let result = site::at(recipe.site, || work(self));
        self.device = outer;
        result
    }

    /// A sort, a sum by key, or a scan along an axis.
    pub(super) fn lowered(
        &mut self,
        device: &Device,
        node: &Node,
        recipe: &Recipe,
    ) -> Result<Stored> {
        let input = Handle::of(recipe.inputs[0].node());
        if let Operation::AxisScan { len, inner } = recipe.operation {
            return self.at(device, recipe, |run| {
                let scanned = arrays::lower_scan(&input, [len, inner], &recipe.body, run.limits());
                run.compute(scanned?.node()).map(Arc::unwrap_or_clone)
            });
        }
        let mut key = Key { body: recipe.body.clone(), floats: Vec::new(), rounds: false };
        let name = match &recipe.operation {
            Operation::Sort { floats, .. } => {
                key.floats.clone_from(floats);
                "a radix sort, which may skip the digits that all keys share, unless one launch does"
            }
            _ => "a sum by key, in a table if the keys lie close together",
        };
        let is_foreseeable = key.body.function.outputs.len() == 1
            && input.length.is_static
            && matches!(recipe.operation, Operation::Sort { limit: usize::MAX, .. });
        match &mut self.description {
            Some(description) if description.kernels.is_some() && !is_foreseeable => {
                return Ok(Stored::placeholder(node.len_or_expected()));
            }
            description => description.iter_mut().for_each(|it| it.note(name)),
        }
        self.at(device, recipe, |run| {
            let lowered = match recipe.operation {
                Operation::SumByKey { key_scalars } => {
                    sum_by_key::lower(run, &input, key, key_scalars)
                }
                Operation::Sort { limit, .. } => sort::lower(run, &input, key, limit),
                _ => Err(node.not_stored()),
            };
            run.compute(lowered?.node()).map(Arc::unwrap_or_clone)
        })
    }

    /// An `Operation::Write` to its own second input.
    pub(super) fn written(
        &mut self,
        device: &Device,
        node: &Arc<Node>,
        recipe: &Recipe,
    ) -> Result<Stored> {
        // Only a dry run comes to a `for_each`, whose kernel is not settled yet.
        let Some(destination) = recipe.inputs.get(1) else { return Ok(Stored::placeholder(0)) };
        let mut contents = vec![self.fused(device, destination.node(), false)?];
        match self.description {
            Some(_) => drop(self.fused(device, node, false)?),
            None => Write::new(node, recipe, &self.overlay, 1)?.run(
                device,
                &mut contents,
                Writers::KeepApart,
            )?,
        }
        Ok(contents.remove(0))
    }

    /// A long concatenation, of which each piece is written to its place.
    pub(super) fn assembled(
        &mut self,
        device: &Device,
        node: &Node,
        recipe: Arc<Recipe>,
    ) -> Result<Stored> {
        let (mut pieces, mut start, mut link) = (Vec::new(), 0, recipe.clone());
        loop {
            let (inner, middle) =
                (inner_concat(&link, &self.overlay), start + link.inputs[0].len_or_expected());
            let sides = (0..2).filter(|&side| inner.as_ref().is_none_or(|it| it.0 != side));
            pieces.extend(
                sides.map(|side| ([start, middle][side], Handle::of(link.inputs[side].node()))),
            );
            let Some((side, inner)) = inner else { break };
            (start, link) = ([start, middle][side], inner);
        }
        if let Some(description) = &mut self.description {
            description.note(format!(
                "a concatenation, with a map for each of its {} pieces",
                pieces.len()
            ));
            return Ok(Stored::placeholder(node.len_or_expected()));
        }
        self.has_hurried = true;
        let (layout, device) = (&node.layout, &device.with_fallback(Fallback::Deny));
        self.at(device, &recipe, |run| {
            let zeros = repeated(layout, &vec![0; node.scalars()], node.len_or_expected())?;
            let mut contents = vec![Arc::unwrap_or_clone(run.compute(zeros.node())?)];
            for (start, piece) in pieces.into_iter().filter(|(_, piece)| piece.len() != Some(0)) {
                let rows = piece.enumerate()?;
                let body = function(&[&rows.layout], &|row| {
                    Table::destination(layout).set(row[0] + Term::count(start), &row[1..]);
                    Vec::new()
                })?;
                let recipe = Recipe { body, ..Recipe::new(Operation::Write, &[&rows]) };
                let write = Handle::pending(Layout::default(), Some(device.placement()), recipe)?;
                run.write(write.node(), 1)?.run(device, &mut contents, Writers::KeepApart)?;
            }
            Ok(contents.remove(0))
        })
    }
}

impl Evaluator for Run {
    fn limits(&self) -> Limits {
        Run::limits(self)
    }

    fn compute(&mut self, collection: &Handle) -> Result<Handle> {
        let stored = Arc::unwrap_or_clone(Run::compute(self, collection.node())?);
        Ok(Handle::stored(collection.layout.clone(), collection.placement, stored))
    }

    fn read(&mut self, collection: &Handle) -> Result<Option<Vec<u64>>> {
        let stored = Run::compute(self, collection.node())?;
        self.description.is_none().then(|| stored.to_scalars(&collection.layout)).transpose()
    }

    fn reduce(&mut self, reduced: &Handle) -> Result<Option<Vec<u64>>> {
        self.reduced(reduced.node())
    }
}
