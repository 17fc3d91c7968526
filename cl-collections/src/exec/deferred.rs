//! Plans the operations that had to wait for their inputs.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::kept;
use crate::device::with_installed;
use crate::error::Result;
use crate::plan::{Handle, Node, Operation, Placement, State};
use crate::site;

/// Leaves no deferred operation among what `roots` depend on. Inputs come first, so that a long
/// chain of them does not recurse.
pub fn resolve<'a>(roots: impl Iterator<Item = &'a Arc<Node>>, placement: Placement) -> Result<()> {
    let is_open = |node: &&Arc<Node>| node.has_deferred.load(Relaxed);
    let mut work: Vec<_> = roots.filter(is_open).map(|root| (root.clone(), placement)).collect();
    while let Some((node, consumer)) = work.pop() {
        if let State::Pending(recipe) = node.state() {
            let placement = node.placement.unwrap_or(consumer);
            let open: Vec<_> =
                recipe.dependencies().map(|edge| edge.node()).filter(is_open).collect();
            if !open.is_empty() {
                work.push((node, consumer));
                work.extend(open.into_iter().map(|input| (input.clone(), placement)));
                continue;
            }
            if let Operation::Deferred(deferred) = &recipe.operation {
                let inputs: Vec<_> =
                    recipe.inputs.iter().map(|input| Handle::of(input.node())).collect();
                let planned = with_installed(Some(placement), || {
                    site::at(recipe.site, || (deferred.plan)(&inputs))
                })?;
                planned.check()?;
                confirm(planned.node(), &inputs)?;
                node.become_alias_of(&planned);
                work.push((node, consumer));
                continue;
            }
        }
        node.has_deferred.store(false, Relaxed);
    }
    Ok(())
}

/// Waits for what planning has started. Once the plan has replaced the operation, nothing could
/// make that again.
fn confirm(planned: &Arc<Node>, inputs: &[Handle]) -> Result<()> {
    let mut seen = HashSet::<usize>::from_iter(inputs.iter().map(|input| input.id()));
    let mut work = vec![planned.clone()];
    while let Some(node) = work.pop() {
        match node.state() {
            _ if !seen.insert(node.id()) => {}
            State::Pending(recipe) => {
                work.extend(recipe.dependencies().map(|edge| edge.node().clone()))
            }
            _ => kept::wait(&node)?,
        }
    }
    Ok(())
}

/// The length, if planning has shown it: a map is as long as its input turned out to be.
pub fn planned_len(node: &Arc<Node>) -> Option<usize> {
    let mut source = node.clone();
    loop {
        if let Some(len) = source.len() {
            node.learn_len(len);
            return Some(len);
        }
        let State::Pending(recipe) = source.state() else { return source.len() };
        match (&recipe.operation, &recipe.inputs[..]) {
            (
                Operation::Map(_)
                | Operation::Alias
                | Operation::Scan(_)
                | Operation::SegmentedScan(_)
                | Operation::SegmentTotals(_),
                [input],
            ) => source = input.node().clone(),
            _ => return None,
        }
    }
}
