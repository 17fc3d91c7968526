//! Windows of a collection, each made from only that window of its sources.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::graph::{Handle, Keep, Node, Operation, Recipe, State, View};
use crate::storage::Stored;

/// Each window makes these steps anew.
const MAX_DEPTH: usize = 128;

enum Piece {
    /// A window shares the host's copy of it.
    OnHost(Arc<Stored>),
    /// A window is a view of it.
    Whole,
    /// An element-wise step or a filter, on these earlier pieces.
    Step(Arc<Recipe>, Vec<usize>),
}

/// A collection's element-wise steps as they were when this was made.
pub struct Windows {
    pieces: Vec<(Arc<Node>, Piece)>,
    /// The positions that windows are taken of. Behind a filter, they are those of its input.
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
                let passes_gaps = allows_gaps && !recipe.operation.needs_positions();
                let known = |id| self.known.get(&(id, passes_gaps)).copied();
                *positions = recipe.inputs.iter().map_while(|input| known(input.id())).collect();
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
            self.windows.extent = node.len_or_expected();
        }
        Ok(match node.state() {
            State::Failed(error) => return Err(error),
            State::Stored(stored) if (self.stays)(node, &stored) => {
                self.windows.resident = Some(node.clone());
                Piece::Whole
            }
            State::Stored(stored) => Piece::OnHost(stored),
            State::Pending(recipe) => match recipe.operation {
                _ if depth == MAX_DEPTH || !recipe.fuses() => Piece::Whole,
                Operation::Zip { .. }
                | Operation::View(View::Take(_))
                | Operation::Alias
                | Operation::Map => Piece::Step(recipe, vec![]),
                Operation::Filter if allows_gaps => Piece::Step(recipe, vec![]),
                _ => Piece::Whole,
            },
        })
    }
}

impl Windows {
    /// Without `allows_gaps` the length must be known, and a window has exactly its elements.
    /// `stays` says which stored sources are not to be read from the host.
    pub fn of(
        node: &Arc<Node>,
        allows_gaps: bool,
        stays: impl Fn(&Node, &Stored) -> bool,
    ) -> Result<Windows> {
        let windows =
            Windows { pieces: Vec::new(), extent: node.len_or_expected(), resident: None };
        let mut survey = Survey { windows, known: FxHashMap::default(), stays };
        survey.add(node, allows_gaps)?;
        Ok(survey.windows)
    }

    /// What an element takes in the sources that are on the host.
    pub fn host_bytes(&self) -> usize {
        let on_host = self.pieces.iter().filter(|(_, piece)| matches!(piece, Piece::OnHost(_)));
        on_host.map(|(node, _)| node.layout.stride()).sum()
    }

    /// The sources that are not computed, and that a window would compute whole.
    pub fn unfused(&self) -> impl Iterator<Item = &Arc<Node>> {
        let is_unfused =
            |node: &&Arc<Node>| matches!(node.state(), State::Pending(recipe) if !recipe.fuses());
        self.nodes().filter(is_unfused)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.pieces.iter().map(|(node, _)| node)
    }

    /// What goes by position and has no length yet. With any, `extent` is only a guess.
    pub fn unmeasured(&self) -> impl Iterator<Item = &Arc<Node>> {
        let passes_gaps = |piece: &Piece| matches!(piece, Piece::Step(recipe, _) if !recipe.operation.needs_positions());
        self.pieces
            .iter()
            .filter(move |(node, piece)| node.len().is_none() && !passes_gaps(piece))
            .map(|(node, _)| node)
    }

    /// Whether a window takes only its own part of this source.
    pub fn cuts(&self, source: &Node) -> bool {
        self.pieces
            .iter()
            .any(|(node, piece)| node.id() == source.id() && matches!(piece, Piece::OnHost(_)))
    }

    /// It runs wherever its consumer does, and nothing of it is kept.
    pub fn get(&self, range: Range<usize>) -> Result<Handle> {
        let mut made: Vec<Handle> = Vec::new();
        for (node, piece) in &self.pieces {
            let pending = |recipe| Handle::pending(node.layout.clone(), None, recipe);
            let view = |view, input: &Handle| pending(Recipe::new(Operation::View(view), &[input]));
            made.push(match piece {
                Piece::OnHost(stored) => {
                    Handle::stored(node.layout.clone(), None, stored.window(range.clone())?)
                }
                Piece::Whole => {
                    let mut rest = Handle::of(node);
                    // Skipping nothing spares the first of several windows a kernel of its own.
                    if node.len() != Some(range.len()) {
                        rest = view(View::Skip(range.start), &rest)?;
                    }
                    view(View::Take(range.len()), &rest)?
                }
                Piece::Step(recipe, inputs) => {
                    let is_dense = inputs.iter().all(|&input| made[input].length.is_static);
                    let first_position =
                        recipe.first_position.filter(|_| is_dense).map(|first| first + range.start);
                    let inputs = inputs.iter().map(|&input| made[input].edge()).collect();
                    pending(Recipe {
                        inputs,
                        first_position,
                        keep: Keep::Never,
                        ..Recipe::clone(recipe)
                    })?
                }
            });
        }
        Ok(made.swap_remove(made.len() - 1))
    }
}
