//! What is pending, as a list in the order in which it was made.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use crate::graph::{Node, Operation, Recipe};
use crate::ir::Inst;

/// In an ancestry, the bit for a state that has been stored.
pub const CARRIED: u128 = 1 << 127;
pub const NEVER: usize = usize::MAX;

pub struct Entry {
    pub node: Arc<Node>,
    pub recipe: Arc<Recipe>,
    pub signature: u64,
    /// The positions of the entries that it reads.
    pub reads: SmallVec<[usize; 4]>,
    /// A bit for its own signature, and for each of its ancestors'.
    pub ancestry: u128,
    /// Its share of the bytes that only recipes keep alive, or will once they have run.
    pub pins: u128,
    /// Whether it is one more link of a growing concatenation, which is best assembled once.
    pub appends: bool,
}

fn signature(recipe: &Recipe) -> u64 {
    let mut hasher = FxHasher::default();
    let Recipe { operation, site, body, .. } = recipe;
    (site.map(|site| site.line), discriminant(operation)).hash(&mut hasher);
    // One line can have several views.
    if let Operation::Reindex(map) = operation {
        map.axes
            .iter()
            .for_each(|axis| (axis.step.signum(), axis.beyond, axis.pitch == 1).hash(&mut hasher));
    }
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
pub fn entries(mut work: Vec<Arc<Node>>) -> Vec<Entry> {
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
