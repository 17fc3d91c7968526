//! Finds the rounds of a user's loop in what is pending, and what is due to be stored.
//!
//! What later rounds read of earlier ones is the loop's state. Storing just that gives every round
//! the same kernels.

mod entries;
mod rhythm;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use self::entries::{CARRIED, Entry, NEVER, entries};
pub use self::rhythm::Rhythm;
use self::rhythm::recurrence;
use super::task::Action;
use super::weight::{MAX_NODES, moves_index};
use crate::graph::Node;

/// The bounds on a kernel for several rounds. Those that are left over take a kernel each.
const MAX_ROUNDS: usize = 32;
const MAX_INSTRUCTIONS: usize = 512;
/// So many rounds, or kept results, may each hold on to a value that the user has dropped.
const MAX_PINNING: usize = 4;
const SMALL_BYTES: u128 = 64 << 10;
/// A longer round is not recognised.
const MAX_REMEMBERED: usize = 2048;
/// Values to store together.
#[derive(Default)]
pub struct Stretch {
    pub stores: Vec<(Arc<Node>, Action)>,
    /// The ids of values that no later stretch reads, and nothing else.
    pub spent: Vec<usize>,
}

#[derive(Default)]
pub struct Review {
    pub stretches: Vec<Stretch>,
    pub rhythm: Option<Rhythm>,
    /// Whether any of it goes on from a loop's stored state.
    pub continues: bool,
    /// How many nodes were pending.
    pub pending: usize,
}

/// Where each stretch that is due ends.
fn ends(entries: &[Entry], rhythm: Rhythm, is_read: bool) -> Vec<usize> {
    let mut starts = rhythm.starts(entries);
    // Only a whole round later is it known what a round's state is. A read ends the last.
    starts.truncate(starts.len().saturating_sub(usize::from(!is_read)));
    let (last_start, last_end) = match starts[..] {
        [.., start, end] => (start, end),
        [end] if is_read && end > 0 => (0, end),
        _ => return Vec::new(),
    };
    let round = &entries[last_start..last_end];
    let fuses = |Entry { recipe, .. }: &Entry| {
        recipe.fuses()
            && !recipe.body.function.has_loop()
            && !moves_index(recipe, 1)
            && recipe.body.tables.iter().all(|table| table.recipe().is_none())
    };
    let stored = |entries: &[Entry], test: &dyn Fn(&Node) -> bool| -> u128 {
        let reads = entries.iter().flat_map(|entry| entry.recipe.dependencies());
        reads.filter(|it| test(it) && it.recipe().is_none()).map(|it| it.size().max(1)).sum()
    };
    let is_pinned = |node: &Node| !node.usage.has_handle() && node.usage.readers() <= MAX_PINNING;
    let (pinned, is_plain) = (stored(round, &is_pinned), round.iter().all(fuses));
    let is_fresh = stored(entries, &|node| node.usage.is_carried.load(Relaxed)) == 0;
    let is_due = last_end - starts[0] > MAX_NODES
        || (pinned > 0 && starts.len() > MAX_PINNING)
        || (is_read && (!is_fresh || (!is_plain && starts.len() > 2)));
    if !is_due {
        return Vec::new();
    }

    let instructions: usize = round.iter().map(|entry| entry.recipe.body.function.body.len()).sum();
    let most = match () {
        _ if !is_plain => 1,
        _ if pinned >= SMALL_BYTES => 2,
        _ if pinned > 0 => MAX_PINNING,
        _ => {
            MAX_ROUNDS.min(MAX_NODES / 2 / round.len()).min(MAX_INSTRUCTIONS / instructions.max(1))
        }
    };
    let (together, mut ends, mut done) = (1 << most.max(1).ilog2(), vec![starts[0]], 0);
    loop {
        // The first round often differs, and the second builds the kernel that a read will need.
        let is_single = (is_fresh && done < 2) || (is_read && done + together >= starts.len());
        done += if is_single { 1 } else { together };
        let Some(&end) = starts.get(done) else { return ends };
        ends.push(end);
    }
}

/// What is due behind `roots`.
pub fn review(
    roots: Vec<Arc<Node>>,
    last: Option<Rhythm>,
    is_read: bool,
    max_bytes: &dyn Fn(&Node) -> usize,
) -> Review {
    let mut entries = entries(roots);
    let continues = entries.iter().any(|entry| entry.ancestry == CARRIED);
    let last = last.filter(|_| continues);
    let (recurring, head) = recurrence(&mut entries, last.map(|it| it.head));
    let rhythm = head.and_then(|head| Rhythm::of(&entries, head, last));
    let ends = rhythm.map_or(Vec::new(), |rhythm| ends(&entries, rhythm, is_read));
    let stretch_of =
        |at: usize| Some(ends.partition_point(|&end| end <= at)).filter(|&it| it < ends.len());

    // For each entry: the last stretch that reads it, and whether the user keeps it in some way.
    let (mut last_read, mut readers) = (vec![0; entries.len()], vec![0; entries.len()]);
    let mut is_retained = Vec::from_iter(entries.iter().map(|entry| entry.node.usage.has_handle()));
    let (mut crosses, mut is_state) = (vec![false; entries.len()], vec![false; entries.len()]);
    let mut pinning = Vec::new();
    for (at, entry) in entries.iter().enumerate().rev() {
        let (node, stretch) = (&entry.node, stretch_of(at));
        if is_retained[at] || readers[at] < node.usage.readers() {
            last_read[at] = NEVER;
        }
        let own_bytes = if node.len().is_some() { node.size() } else { 0 };
        if (crosses[at] || is_retained[at]) && stretch.is_some() && entry.ancestry & recurring != 0
        {
            is_state[at] = true;
        } else if is_retained[at] && !entry.appends && entry.pins >= SMALL_BYTES.max(2 * own_bytes)
        {
            pinning.push(at);
        }
        let needs_until = stretch.filter(|_| is_state[at]).unwrap_or(last_read[at]);
        for &read in &entry.reads {
            (last_read[read], readers[read]) =
                (last_read[read].max(needs_until), readers[read] + 1);
            is_retained[read] |= entry.appends && entries[read].signature != entry.signature;
            crosses[read] |= !entry.appends && stretch_of(read) != stretch;
        }
    }

    let mut stretches = Vec::from_iter(ends.iter().map(|_| Stretch::default()));
    for (at, Entry { node, pins, .. }) in entries.iter().enumerate() {
        if let Some(stretch) = stretch_of(at).filter(|_| is_state[at]) {
            // What is too large to keep, and comes from nothing stored, stays lazy.
            if *pins == 0 && node.size() > max_bytes(node) as u128 {
                node.usage.is_abandoned.store(true, Relaxed);
                return Review::default();
            }
            node.usage.is_carried.store(true, Relaxed);
            stretches[stretch].stores.push((node.clone(), Action::Store));
        }
        stretches.get_mut(last_read[at]).into_iter().for_each(|it| it.spent.push(node.id()));
    }
    // The newest may be about to be read, and those that a loop's rounds still make are its state.
    pinning.retain(|&at| entries[at].ancestry & recurring == 0);
    let unpins = pinning.len() > MAX_PINNING && !is_read;
    if unpins {
        let alone = |&at: &usize| Stretch {
            stores: vec![(entries[at].node.clone(), Action::Keep)],
            spent: Vec::new(),
        };
        stretches.extend(pinning[1..].iter().rev().map(alone));
    }
    // A growing concatenation stays pending, and need not be gone through again.
    let is_settled =
        rhythm.is_none() && (unpins || pinning.is_empty()) && entries.iter().any(|it| it.appends);
    let forgotten =
        entries.len().saturating_sub(if is_settled { MAX_NODES / 4 } else { MAX_REMEMBERED });
    let links = entries[..ends.last().copied().unwrap_or(0)].iter().filter(|entry| entry.appends);
    entries[..forgotten]
        .iter()
        .chain(links)
        .for_each(|entry| entry.node.usage.is_forgotten.store(true, Relaxed));
    stretches.retain(|stretch| !stretch.stores.is_empty());
    Review { stretches, rhythm, continues, pending: entries.len() }
}
