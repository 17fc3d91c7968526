//! Nodes that take several steps, which are chosen when they are read.

use std::sync::Arc;

use super::run::Run;
use super::search;
use super::write::{Write, Writers};
use crate::algorithms::sources::repeated;
use crate::algorithms::{Evaluator, Purpose, arrays, queries, sort};
use crate::device::{Device, Fallback, Limits};
use crate::error::Result;
use crate::graph::{Body, Handle, Keep, Node, Operation, Query, Recipe, View};
use crate::ir::Layout;
use crate::plan::{Task, inner_concat};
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

    /// A sort, a query, or a scan or a transform along an axis.
    pub(super) fn lowered(
        &mut self,
        device: &Device,
        node: &Node,
        recipe: &Recipe,
    ) -> Result<Stored> {
        let is_foreseeable = match recipe.operation {
            Operation::Sort { limit: usize::MAX, .. } => {
                recipe.body.function.outputs.len() == 1 && recipe.inputs[0].length.is_static
            }
            _ => recipe.operation.is_along_axis(),
        };
        if self.description.as_ref().is_some_and(|it| it.kernels.is_some()) && !is_foreseeable {
            return Ok(Stored::placeholder(node.len_or_expected()));
        }
        self.at(device, recipe, |run| {
            let lowered = run.lower(node, recipe, Purpose::Store)?;
            run.compute(lowered.node()).map(Arc::unwrap_or_clone)
        })
    }

    fn lower(&mut self, node: &Node, recipe: &Recipe, purpose: Purpose) -> Result<Handle> {
        let (input, body) = (Handle::of(recipe.inputs[0].node()), &recipe.body);
        let mut note = |text| self.description.iter_mut().for_each(|it| it.note(text));
        match &recipe.operation {
            &Operation::AxisScan { len, inner } => {
                arrays::lower_scan(&input, [len, inner], body, self.limits())
            }
            #[cfg(feature = "num-complex-04")]
            &Operation::Fourier { len, inner, is_inverse } => {
                arrays::lower_transform(&input, [len, inner], is_inverse, self.limits())
            }
            Operation::Sort { floats, limit } => {
                note(
                    "a radix sort, which may skip the digits that all keys share, unless one launch does",
                );
                sort::lower(
                    self,
                    &input,
                    Key { body: body.clone(), floats: floats.clone(), rounds: false },
                    *limit,
                )
            }
            Operation::Query(query) => {
                note(query.description());
                match *query {
                    Query::Prefix(len) if self.description.is_none() => {
                        // Each window is a read of its own, which sees only the graph.
                        self.commit()?;
                        self.device.install(|| search::prefix(&input, len))
                    }
                    _ => queries::lower(self, query, recipe, &node.layout, purpose),
                }
            }
            _ => Err(node.not_stored()),
        }
    }

    /// Makes a query's tables, so that for this read the rest of it fuses.
    pub(super) fn unfold(&mut self, Task { node, placement, .. }: &Task) -> Result<()> {
        let Some(recipe) = node.recipe() else { return Ok(()) };
        let rest = self
            .at(&Device::at(*placement), &recipe, |run| run.lower(node, &recipe, Purpose::Fuse))?;
        let (operation, body) = if rest.length.is_static && self.description.is_none() {
            node.length.learn(rest.length.expected);
            (Operation::View(View::Take(usize::MAX)), Body::default())
        } else {
            (
                Operation::Filter,
                function(&[&rest.layout], &|it| [&[Term::flag(true)], it].concat())?,
            )
        };
        let (keep, site) = (Keep::IfReused, recipe.site);
        self.overlay
            .unfold(node.clone(), Recipe { body, keep, site, ..Recipe::new(operation, &[&rest]) });
        Ok(())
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

    fn element(&mut self, collection: &Handle, index: usize) -> Result<Option<Vec<u64>>> {
        let stored = Run::compute(self, collection.node())?;
        self.description.is_none().then(|| stored.scalars(&collection.layout, index)).transpose()
    }

    fn reduce(&mut self, reduced: &Handle) -> Result<Option<Vec<u64>>> {
        self.reduced(reduced.node())
    }
}
