//! Tells a loop's rounds apart.
//!
//! Steps from one line with one closure have one signature. A signature that is its own ancestor
//! belongs to a loop, and one of those, the head, marks where each round starts.

use rustc_hash::FxHashMap;

use super::entries::{CARRIED, Entry, NEVER};
use crate::graph::Operation;

const MAX_HEADS_PER_ROUND: usize = 16;

/// How a loop's rounds are told apart.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Rhythm {
    pub(super) head: u64,
    heads_per_round: usize,
    /// Where there are several, what tells the first from the others.
    first_part: u64,
    /// How many entries a round has, and how many of them come before its first head.
    len: usize,
    early: usize,
}

/// Fills in the ancestries. It gives the bits of the signatures that recur, and the one of those
/// whose rounds are the longest, unless `last_head` is among them.
pub fn recurrence(entries: &mut [Entry], last_head: Option<u64>) -> (u128, Option<u64>) {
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
        // Each operator of a formula has a zip, and those are all alike.
        let is_zip = matches!(entries[at].recipe.operation, Operation::Zip { .. });
        if !entries[at].appends && !is_zip && own.least_gap != NEVER {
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
    pub(super) fn of(entries: &[Entry], head: u64, last: Option<Rhythm>) -> Option<Rhythm> {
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

    pub(super) fn starts(self, entries: &[Entry]) -> Vec<usize> {
        let heads = Vec::from_iter(positions_of(entries, self.head));
        let first = heads.windows(2).position(|it| part(&entries[it[0]..it[1]]) == self.first_part);
        let heads = heads.into_iter().skip(first.unwrap_or(0) % self.heads_per_round);
        let mut heads = Vec::from_iter(heads.step_by(self.heads_per_round));
        heads.extend(heads.last().map(|last| last + self.len));
        let starts = heads.into_iter().filter_map(|head| head.checked_sub(self.early));
        starts.filter(|&start| start < entries.len()).collect()
    }
}
