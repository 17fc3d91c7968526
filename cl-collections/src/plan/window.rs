//! Stretches of a collection, each made from only that stretch of its sources.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::node::{Edge, Handle, Len, Node, State};
use super::recipe::{Body, Operation, Recipe};
use crate::element::layout_of;
use crate::error::Result;
use crate::stage;
use crate::storage::Stored;

/// Each stretch makes these steps anew.
const DEEPEST: usize = 128;

enum Piece {
    Indices,
    /// A stretch shares the host's copy of it.
    OnHost(Arc<Stored>),
    /// A stretch is a view of it.
    Whole,
    /// An element-wise step or a filter, on these earlier pieces.
    Step(Arc<Recipe>, Vec<usize>),
}

/// A collection's element-wise steps as they were when this was made.
pub struct Windows {
    pieces: Vec<(Arc<Node>, Piece)>,
    /// The positions that stretches are taken of. Behind a filter, they are those of its input.
    pub extent: usize,
    /// A source that stays on its device.
    pub resident: Option<Arc<Node>>,
}

struct Survey<F> {
    windows: Windows,
    known: FxHashMap<(usize, bool), usize>,
    stays: F,
}

impl<F: Fn(&Node, &Stored) -> bool> Survey<F> {
    /// Adds the pieces of `root`, each after its inputs. A loop does it, since a chain can be long.
    fn add(&mut self, root: &Arc<Node>, allows_gaps: bool) -> Result<()> {
        let mut work = vec![(root.clone(), allows_gaps, 0, None)];
        while let Some((node, allows_gaps, depth, piece)) = work.pop() {
            if self.known.contains_key(&(node.id(), allows_gaps)) {
                continue;
            }
            let mut piece = piece.map_or_else(|| self.piece(&node, allows_gaps, depth), Ok)?;
            if let Piece::Step(recipe, positions) = &mut piece {
                let passes_gaps = allows_gaps && !matches!(recipe.operation, Operation::Zip);
                let known = |input: &Edge| self.known.get(&(input.id(), passes_gaps)).copied();
                *positions = recipe.inputs.iter().map_while(known).collect();
                if let Some(input) = recipe.inputs.get(positions.len()) {
                    let input = (input.node().clone(), passes_gaps, depth + 1, None);
                    work.extend([(node, allows_gaps, depth, Some(piece)), input]);
                    continue;
                }
            }
            self.known.insert((node.id(), allows_gaps), self.windows.pieces.len());
            self.windows.pieces.push((node, piece));
        }
        Ok(())
    }

    /// A step's inputs are left to be filled in.
    fn piece(&mut self, node: &Arc<Node>, allows_gaps: bool, depth: usize) -> Result<Piece> {
        if allows_gaps {
            self.windows.extent = node.len_or_most();
        }
        Ok(match node.state() {
            State::Failed(error) => return Err(error),
            State::Stored(stored) if (self.stays)(node, &stored) => {
                self.windows.resident = Some(node.clone());
                Piece::Whole
            }
            State::Stored(stored) => Piece::OnHost(stored),
            State::Pending(recipe) => match recipe.operation {
                Operation::Indices => Piece::Indices,
                _ if depth == DEEPEST => Piece::Whole,
                Operation::Zip | Operation::Alias | Operation::Map(_) => {
                    Piece::Step(recipe, vec![])
                }
                Operation::Filter if allows_gaps => Piece::Step(recipe, vec![]),
                _ => Piece::Whole,
            },
        })
    }
}

impl Windows {
    /// Without `allows_gaps` the length must be known, and a stretch has exactly its elements.
    /// `stays` says which stored sources are not to be read from the host.
    pub fn of(
        node: &Arc<Node>,
        allows_gaps: bool,
        stays: impl Fn(&Node, &Stored) -> bool,
    ) -> Result<Windows> {
        let windows = Windows { pieces: Vec::new(), extent: node.len_or_most(), resident: None };
        let mut survey = Survey { windows, known: FxHashMap::default(), stays };
        survey.add(node, allows_gaps)?;
        Ok(survey.windows)
    }

    /// What an element takes in the sources that are on the host.
    pub fn host_bytes(&self) -> usize {
        let on_host = self.pieces.iter().filter(|(_, piece)| matches!(piece, Piece::OnHost(_)));
        on_host.map(|(node, _)| node.layout.stride()).sum()
    }

    /// The sources that are not computed, and that a stretch would compute whole.
    pub fn unfused(&self) -> impl Iterator<Item = &Arc<Node>> {
        let is_unfused = |node: &&Arc<Node>| matches!(node.state(), State::Pending(recipe) if !recipe.operation.fuses());
        self.pieces.iter().map(|(node, _)| node).filter(is_unfused)
    }

    /// Whether a stretch takes only its own part of this source.
    pub fn cuts(&self, source: &Node) -> bool {
        self.pieces
            .iter()
            .any(|(node, piece)| node.id() == source.id() && matches!(piece, Piece::OnHost(_)))
    }

    /// It runs wherever its consumer does, and nothing of it is kept.
    pub fn get(&self, range: Range<usize>) -> Result<Handle> {
        let mut made: Vec<Handle> = Vec::new();
        for (node, piece) in &self.pieces {
            let (layout, len) = (node.layout.clone(), Len::Exactly(range.len()));
            made.push(match piece {
                Piece::Indices => indices(range.clone())?,
                Piece::OnHost(stored) => {
                    Handle::stored(layout, None, stored.window(range.clone())?)
                }
                Piece::Whole => {
                    let whole = Handle::of(node);
                    let recipe = match range.start == 0 && node.len() == Some(range.end) {
                        true => Recipe::new(Operation::Alias, &[&whole], None),
                        false => Recipe::new(
                            Operation::Gather,
                            &[&indices(range.clone())?, &whole],
                            None,
                        ),
                    };
                    Handle::pending(layout, None, len, recipe)
                }
                Piece::Step(recipe, inputs) => {
                    let inputs = Vec::from_iter(inputs.iter().map(|&input| &made[input]));
                    let at_most = Len::AtMost(range.len());
                    let (operation, len) = match &recipe.operation {
                        Operation::Map(body) => {
                            (Operation::Map(body.clone()), inputs[0].known_len())
                        }
                        Operation::Alias => (Operation::Alias, inputs[0].known_len()),
                        Operation::Filter => (Operation::Filter, at_most),
                        _ => (Operation::Zip, len),
                    };
                    let recipe =
                        Recipe { site: recipe.site, ..Recipe::new(operation, &inputs, None) };
                    Handle::pending(layout, None, len, recipe)
                }
            });
        }
        Ok(made.swap_remove(made.len() - 1))
    }
}

fn indices(range: Range<usize>) -> Result<Handle> {
    let pending =
        |recipe| Handle::pending(layout_of::<usize>(), None, Len::Exactly(range.len()), recipe);
    let shift = Body::new(stage::stage(|| stage::input::<usize>() + range.start)?, &[])?;
    let from_zero = pending(Recipe::new(Operation::Indices, &[], None));
    Ok(pending(Recipe::new(Operation::Map(shift), &[&from_zero], None)))
}
