//! Finds the rounds of a user's loop in what is pending, and what is due to be stored.
//!
//! Steps from one line with one closure have one signature. A signature that is its own ancestor
//! belongs to a loop, and one of those, the head, marks where each round starts. What later rounds
//! read of earlier ones is the loop's state. Storing just that gives every round the same kernels.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::task::Action;
use super::weight::{MAX_NODES, moves_index};
use crate::graph::{Node, Operation, Recipe};
use crate::ir::Inst;

/// The bounds on a kernel for several rounds. Those that are left over take a kernel each.
const MAX_ROUNDS: usize = 32;
const MAX_INSTRUCTIONS: usize = 512;
const MAX_HEADS_PER_ROUND: usize = 16;
/// So many rounds, or kept results, may each hold on to a value that the user has dropped.
const MAX_PINNING: usize = 4;
const SMALL_BYTES: u128 = 64 << 10;
/// A longer round is not recognised.
const MAX_REMEMBERED: usize = 2048;
/// In an ancestry, the bit for a state that has been stored.
const CARRIED: u128 = 1 << 127;
const NEVER: usize = usize::MAX;

/// Values to store together.
#[derive(Default)]
pub struct Stretch {
    pub stores: Vec<(Arc<Node>, Action)>,
    /// The ids of values that no later stretch reads, and nothing else.
    pub spent: Vec<usize>,
}

/// How a loop's rounds are told apart.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Rhythm {
    head: u64,
    heads_per_round: usize,
    /// Where there are several, what tells the first from the others.
    first_part: u64,
    /// How many entries a round has, and how many of them come before its first head.
    len: usize,
    early: usize,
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

struct Entry {
    node: Arc<Node>,
    recipe: Arc<Recipe>,
    signature: u64,
    /// The positions of the entries that it reads.
    reads: SmallVec<[usize; 4]>,
    /// A bit for its own signature, and for each of its ancestors'.
    ancestry: u128,
    /// Its share of the bytes that only recipes keep alive, or will once they have run.
    pins: u128,
    /// Whether it is one more link of a growing concatenation, which is best assembled once.
    appends: bool,
}

fn signature(recipe: &Recipe) -> u64 {
    let mut hasher = FxHasher::default();
    let Recipe { operation, site, body, .. } = recipe;
    (site.map(|site| site.line), discriminant(operation)).hash(&mut hasher);
    for inst in body.function.insts() {
        if let Inst::Apply(op, _) = inst {
            op.hash(&mut hasher)
        } else {
            discriminant(inst).hash(&mut hasher)
        }
    }
    hasher.finish()
}

/// All that is pending behind `roots`, in the order in which it was made.
fn entries(mut work: Vec<Arc<Node>>) -> Vec<Entry> {
    let (mut found, mut positions) = (Vec::with_capacity(2 * work.len()), FxHashMap::default());
    positions.reserve(3 * work.len());
    while let Some(node) = work.pop() {
        if !node.usage.is_left_alone()
            && positions.insert(node.id(), NEVER).is_none()
            && let Some(recipe) = node.recipe()
        {
            work.extend(recipe.dependencies().map(|it| it.node().clone()));
            found.push((node, recipe));
        }
    }
    found.sort_unstable_by_key(|(node, _)| node.number);
    let mut entries: Vec<Entry> = Vec::with_capacity(found.len());
    for (node, recipe) in found {
        if recipe
            .dependencies()
            .any(|it| it.usage.is_abandoned.load(Relaxed) && it.recipe().is_some())
        {
            node.usage.is_abandoned.store(true, Relaxed);
            continue;
        }
        let (signature, mut reads, mut pins) = (signature(&recipe), SmallVec::new(), 0);
        for read in recipe.dependencies() {
            let position = positions.get(&read.id()).copied().filter(|&position| position != NEVER);
            let bytes = match position.map(|position| &entries[position]) {
                Some(entry) => entry.pins + if entry.recipe.fuses() { 0 } else { read.size() },
                None if read.recipe().is_none() => read.size(),
                None => 0,
            };
            pins += if read.usage.has_handle() {
                0
            } else {
                bytes / read.usage.readers().max(1) as u128
            };
            reads.extend(position);
        }
        let is_link = |it: &Node| it.recipe().is_some_and(|it| self::signature(&it) == signature);
        let appends = matches!(recipe.operation, Operation::Concat)
            && recipe.inputs.iter().any(|it| is_link(it));
        let is_carried = recipe.dependencies().any(|it| it.usage.is_carried.load(Relaxed));
        let ancestry = if is_carried { CARRIED } else { 0 };
        positions.insert(node.id(), entries.len());
        entries.push(Entry { node, recipe, signature, reads, ancestry, pins, appends });
    }
    // Links of which other steps read several are parts of a round.
    let mut read_links = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.appends) {
        read_links.extend(
            entry
                .reads
                .iter()
                .filter(|&&at| entries[at].appends)
                .map(|&at| (entries[at].signature, at)),
        );
    }
    read_links.sort_unstable();
    read_links.dedup();
    for links in read_links.chunk_by(|a, b| a.0 == b.0).filter(|links| links.len() > 1) {
        entries.iter_mut().for_each(|entry| entry.appends &= entry.signature != links[0].0);
    }
    entries
}

/// Fills in the ancestries. It gives the bits of the signatures that recur, and the one of those
/// whose rounds are the longest, unless `last_head` is among them.
fn recurrence(entries: &mut [Entry], last_head: Option<u64>) -> (u128, Option<u64>) {
    struct Seen {
        number: usize,
        last: usize,
        least_gap: usize,
    }
    let (mut seen, mut recurring) = (FxHashMap::<u64, Seen>::default(), 0);
    let bit = |seen: &Seen| 1u128 << (seen.number % 127);
    for at in 0..entries.len() {
        let first = Seen { number: seen.len(), last: at, least_gap: NEVER };
        let own = seen.entry(entries[at].signature).or_insert(first);
        if own.last != at {
            (own.least_gap, own.last) = (own.least_gap.min(at - own.last), at);
        }
        let inherited = entries[at].reads.iter().fold(0, |all, &read| all | entries[read].ancestry);
        if !entries[at].appends && own.least_gap != NEVER {
            recurring |= inherited & bit(own);
        }
        entries[at].ancestry |= inherited | bit(own);
    }
    if let Some(last) = last_head.filter(|head| seen.contains_key(head)) {
        return (recurring | CARRIED, Some(last));
    }
    let heads = seen.iter().filter(|(_, it)| bit(it) & recurring != 0 && it.least_gap != NEVER);
    // The last round is not whole, and the first may differ, so gaps are compared roughly.
    let longest = heads.clone().map(|(_, it)| it.least_gap).max().unwrap_or(0);
    let heads = heads.filter(|(_, it)| it.least_gap * 3 > longest * 2);
    (recurring, heads.min_by_key(|(_, it)| it.number).map(|(&head, _)| head))
}

fn positions_of(entries: &[Entry], signature: u64) -> impl Iterator<Item = usize> {
    (0..entries.len()).filter(move |&at| entries[at].signature == signature)
}

fn part(entries: &[Entry]) -> u64 {
    entries.iter().fold(0, |all: u64, entry| all.rotate_left(7) ^ entry.signature)
}

impl Rhythm {
    /// It takes a few rounds to tell, and until then `last` holds.
    fn of(entries: &[Entry], head: u64, last: Option<Rhythm>) -> Option<Rhythm> {
        let heads = Vec::from_iter(positions_of(entries, head));
        let last = last.filter(|last| last.head == head);
        if last.is_some_and(|last| heads.len() < 5 * last.heads_per_round) {
            return last;
        }
        let part = |ends: &[usize]| part(&entries[ends[0]..ends[1]]);
        // The first and the last parts may be incomplete.
        let parts = Vec::from_iter(heads.windows(2).skip(1).rev().skip(1).map(part));
        let repeats = |&period: &usize| parts.iter().zip(&parts[period..]).all(|(a, b)| a == b);
        let period = (1..=MAX_HEADS_PER_ROUND.min(parts.len() / 2)).find(repeats).unwrap_or(1);
        if last.is_some_and(|last| last.heads_per_round % period == 0) {
            return last;
        }
        let is_unique =
            |at: &usize| (1..period).all(|other| part(&heads[at + other..]) != part(&heads[*at..]));
        let first = (period..2 * period)
            .filter(|_| period > 1)
            .find(|at| at + period < heads.len() && is_unique(at));
        let first_part = first.map_or(0, |first| part(&heads[first..]));
        let heads =
            Vec::from_iter(heads.into_iter().skip(first.unwrap_or(0) % period).step_by(period));
        let &[from, to] = heads.windows(2).nth(usize::from(heads.len() > 3))? else { return None };

        // A round starts where the fewest values are in use, and of such places at the one that came first.
        let (mut last_read, mut first_seen) =
            (Vec::from_iter(0..entries.len()), FxHashMap::default());
        for (at, entry) in entries.iter().enumerate() {
            entry.reads.iter().filter(|_| !entry.appends).for_each(|&read| last_read[read] = at);
            first_seen.entry(entry.signature).or_insert(at);
        }
        let mut changes = vec![0isize; entries.len() + 1];
        for (at, &last) in
            last_read.iter().enumerate().filter(|&(at, _)| entries[at].recipe.fuses())
        {
            changes[at + 1] += 1;
            changes[last + 1] -= 1;
        }
        let in_use = changes.iter().scan(0, |count, change| (*count += change, Some(*count)).1);
        let places = in_use.enumerate().take(to + 1).skip(from + 1);
        let (best, _) =
            places.min_by_key(|&(at, in_use)| (in_use, first_seen[&entries[at].signature]))?;
        Some(Rhythm { head, heads_per_round: period, first_part, len: to - from, early: to - best })
    }

    fn starts(self, entries: &[Entry]) -> Vec<usize> {
        let heads = Vec::from_iter(positions_of(entries, self.head));
        let first = heads.windows(2).position(|it| part(&entries[it[0]..it[1]]) == self.first_part);
        let heads = heads.into_iter().skip(first.unwrap_or(0) % self.heads_per_round);
        let mut heads = Vec::from_iter(heads.step_by(self.heads_per_round));
        heads.extend(heads.last().map(|last| last + self.len));
        let starts = heads.into_iter().filter_map(|head| head.checked_sub(self.early));
        starts.filter(|&start| start < entries.len()).collect()
    }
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
