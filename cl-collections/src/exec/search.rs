//! Reads that stop early. They go through windows that grow, each of which is a read of its own.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::journal;
use super::run::{Run, device_of};
use crate::algorithms::sources::repeated;
use crate::error::{Error, Result};
use crate::graph::{Handle, Node, Operation, Query, RunId, View};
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
    let measured = || {
        let windows = survey()?;
        let is_cheap = |node: &Arc<Node>| {
            node.recipe().is_some_and(|it| {
                matches!(it.operation, Operation::Query(Query::FlatMap { has_gaps: false }))
            })
        };
        if windows.unmeasured().next().is_none() || !windows.unmeasured().all(is_cheap) {
            return Ok(windows);
        }
        windows.unmeasured().try_for_each(|it| super::len(it, Need::Positions).map(drop))?;
        survey()
    };
    let is_worthwhile = |it: &Windows| it.extent > len && it.unmeasured().next().is_none();
    let mut windows = match (!is_short).then(measured).transpose()?.filter(is_worthwhile) {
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
    let (mut start, mut first_fault, mut reuse) = (0, None, Reuse::of(&windows));
    while start < windows.extent {
        if reuse == Reuse::OfState
            || (reuse == Reuse::OfValue && start > 0 && first_fault.is_none())
        {
            keep_what_is_reused(collection, &windows)?;
            reuse = Reuse::None;
            // A filter that is stored now has other positions.
            windows = Some(survey()?)
                .filter(|it| start == 0 || it.extent == windows.extent)
                .unwrap_or(windows);
        }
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

/// Windows keep nothing, so what an earlier read has used is stored as any read would store it.
#[derive(PartialEq)]
enum Reuse {
    None,
    /// Only once the first window has no answer.
    OfValue,
    /// At once: it goes on from a value that was read and then dropped, as a loop's state does.
    OfState,
}

impl Reuse {
    /// It counts as a use.
    fn of(windows: &Windows) -> Reuse {
        let run = RunId::next();
        let used = || windows.nodes().filter(|node| node.usage.was_used_before(run));
        let is_held = |node: &Arc<Node>| node.usage.has_handle() && node.recipe().is_some();
        let reuse = match () {
            _ if used().any(is_held) => Reuse::OfValue,
            _ if used().any(|node| !node.usage.has_handle()) => Reuse::OfState,
            _ => Reuse::None,
        };
        windows.nodes().for_each(|node| node.usage.record_use(run));
        reuse
    }
}

fn keep_what_is_reused(collection: &Handle, windows: &Windows) -> Result<()> {
    match Run::read(collection, &mut |run| run.prepare(collection.node(), Need::Reuse).map(drop)) {
        Err(Error::Fault { .. }) => {
            let pending = windows.nodes().filter(|node| node.recipe().is_some());
            pending.for_each(|node| node.usage.is_unkeepable.store(true, Relaxed));
            Ok(())
        }
        result => result,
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
