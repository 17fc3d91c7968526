//! Reads that stop early. They go through windows that grow, each of which is a read of its own.

use std::sync::Arc;

use super::journal;
use super::run::{Run, device_of};
use crate::algorithms::sources::repeated;
use crate::error::{Error, Result};
use crate::graph::{Handle, Node, RunId, View};
use crate::plan::{Need, Windows};
use crate::storage::Stored;

/// The first window, each one's growth, and the longest. A GPU goes through a million elements in
/// the time of its launch.
const ON_GPU: [usize; 3] = [1 << 20, 32, 1 << 30];
const ON_CPU: [usize; 3] = [1 << 14, 8, 1 << 26];

/// Calls `visit` with each window in turn, until it says that it is done. A window that faults is
/// halved, so only a fault that `visit` cannot do without is an error.
pub fn search(collection: &Handle, visit: &mut dyn FnMut(&Handle) -> Result<bool>) -> Result<()> {
    let device = device_of(collection)?;
    let (limits, opencl) = (device.backend.limits(), device.backend.opencl());
    let [mut len, mut growth, longest] = if limits.is_cpu { ON_CPU } else { ON_GPU };
    let stays = |node: &Node, stored: &Stored| {
        opencl.is_some() && (node.size() <= limits.max_kept_bytes as u128 || !stored.is_on_host())
    };
    let survey = || {
        journal::before_read(collection);
        Windows::of(collection.node(), true, stays)
    };
    let is_short = collection.length.is_static && collection.length.expected <= len;
    let is_worthwhile = |it: &Windows| it.extent > len && it.unmeasured().next().is_none();
    let windows = match (!is_short).then(survey).transpose()?.filter(is_worthwhile) {
        Some(windows) if keep_what_is_reused(collection, &windows)? => survey()?,
        Some(windows) => windows,
        None => match visit(collection) {
            Err(Error::Fault { .. }) => {
                survey()?
                    .unmeasured()
                    .try_for_each(|it| super::len(it, Need::Positions).map(drop))?;
                survey()?
            }
            visited => return visited.map(drop),
        },
    };
    let (mut start, mut first_fault) = (0, None);
    while start < windows.extent {
        let end = start + len.min(windows.extent - start);
        match device.install(|| visit(&windows.get(start..end)?)) {
            Ok(true) => return Ok(()),
            Ok(false) => (start, len) = (end, len.saturating_mul(growth).min(longest)),
            Err(fault @ Error::Fault { .. }) if end - start > 1 => {
                (len, growth, first_fault) = ((end - start).div_ceil(2), 1, Some(fault));
            }
            Err(error) => return Err(error),
        }
    }
    first_fault.map_or(Ok(()), Err)
}

/// Windows keep nothing, so a value that an earlier read has used is first stored as any read would.
fn keep_what_is_reused(collection: &Handle, windows: &Windows) -> Result<bool> {
    let run = RunId::next();
    let is_reused = |node: &Arc<Node>| node.usage.was_used_before(run);
    let has_reused = windows.nodes().any(is_reused) && collection.recipe().is_some();
    if !has_reused {
        windows.nodes().for_each(|node| node.usage.record_use(run));
        return Ok(false);
    }
    match Run::read(collection, &mut |run| run.prepare(collection.node(), Need::Reuse).map(drop)) {
        Ok(()) | Err(Error::Fault { .. }) => Ok(true),
        Err(error) => Err(error),
    }
}

/// The first `len` elements, from pieces that are stored.
pub(super) fn prefix(collection: &Handle, len: usize) -> Result<Handle> {
    let mut found = None::<Handle>;
    let mut take = |window: &Handle| {
        let wanted = len - found.as_ref().map_or(0, |it| it.len_or_expected());
        let piece = Arc::unwrap_or_clone(super::store(window.view(View::Take(wanted))?.node())?);
        let (count, piece) = (piece.len, Handle::stored(collection.layout.clone(), None, piece));
        if count > 0 {
            found =
                Some(found.as_ref().map_or(Ok(piece.clone()), |earlier| earlier.chain(&piece))?);
        }
        Ok(count == wanted)
    };
    if len > 0 {
        search(collection, &mut take)?;
    }
    found.map_or_else(|| repeated(&collection.layout, &vec![0; collection.scalars()], 0), Ok)
}
