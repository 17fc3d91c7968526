//! The steps that all algorithms are made of.

use crate::device::{self, Limits};
use crate::error::{Error, Result};
use crate::graph::{Body, Handle, Keep, Operation, Query, Recipe, View};
use crate::ir::{Arguments, Layout, Primitive, Ty};
use crate::stage::untyped::{Function, Table, Term, function};

/// Computes for an operation that is being lowered. Where that is only being explained, it gives
/// no data, and lengths are guesses.
pub trait Evaluator {
    fn limits(&self) -> Limits;

    /// The elements, as a collection of their own whose length is static.
    fn compute(&mut self, collection: &Handle) -> Result<Handle>;

    /// The scalars of each element.
    fn read(&mut self, collection: &Handle) -> Result<Option<Vec<u64>>>;

    /// Those of one, in a collection that is computed.
    fn element(&mut self, collection: &Handle, index: usize) -> Result<Option<Vec<u64>>>;

    /// The scalars that an `Operation::Reduce` gives, if it has any elements.
    fn reduce(&mut self, reduced: &Handle) -> Result<Option<Vec<u64>>>;
}

/// What becomes of a lowered collection.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Store,
    Fuse,
}

pub fn invalid<T>(reason: &str) -> Result<T> {
    Err(Error::InvalidArgument { reason: reason.into() })
}

/// It runs where the first input does.
pub fn zip(inputs: &[&Handle], needs_equal: bool) -> Result<Handle> {
    let layout = Layout::joined(inputs.iter().map(|input| &input.layout));
    inputs[0].derive(layout, Recipe::new(Operation::Zip { needs_equal }, inputs))
}

impl Handle {
    /// A collection that runs where this one does.
    pub fn derive(&self, layout: Layout, recipe: Recipe) -> Result<Handle> {
        Handle::pending(layout, self.placement.or_else(device::installed), recipe)
    }

    /// An operation on this collection alone.
    pub fn apply(&self, op: Operation, body: Body, layout: Layout, keep: Keep) -> Result<Handle> {
        self.derive(layout, Recipe { body, keep, ..Recipe::new(op, &[self]) })
    }

    pub fn primitive(
        &self,
        it: (Primitive, Arguments),
        body: Body,
        layout: Layout,
    ) -> Result<Self> {
        self.apply(Operation::Primitive(Box::new(it)), body, layout, Keep::Never)
    }

    /// A primitive that is also given `counts`.
    pub fn primitive_with(
        &self,
        counts: &Handle,
        it: (Primitive, Arguments),
        body: Body,
        layout: Layout,
    ) -> Result<Self> {
        let recipe = Recipe::new(Operation::Primitive(Box::new(it)), &[self, counts]);
        self.derive(layout, Recipe { body, ..recipe })
    }

    /// A query whose first input this is.
    pub fn query(
        &self,
        query: Query,
        other: Option<&Handle>,
        body: Body,
        layout: &Layout,
    ) -> Result<Handle> {
        let inputs = Vec::from_iter([self].into_iter().chain(other));
        self.derive(
            layout.clone(),
            Recipe { body, ..Recipe::new(Operation::Query(query), &inputs) },
        )
    }

    /// `len` zeros, after `write` has run for each element. It must keep its stores apart, or make them atomic.
    pub fn written(&self, ty: Ty, len: usize, write: &dyn Fn(&[Term], &Table)) -> Result<Handle> {
        let zeros = self.counting(len)?.map(&|_| vec![Term::constant(ty, 0)])?;
        self.written_to(&zeros, write)
    }

    pub fn written_to(&self, start: &Handle, write: &dyn Fn(&[Term], &Table)) -> Result<Handle> {
        let body = function(&[&self.layout], &|element| {
            write(element, &Table::destination(&start.layout));
            Vec::new()
        })?;
        self.derive(
            start.layout.clone(),
            Recipe { body, ..Recipe::new(Operation::Write, &[self, start]) },
        )
    }

    /// The indices below `len`, on this collection's device.
    pub fn counting(&self, len: usize) -> Result<Handle> {
        self.derive(
            Layout::of([Ty::USIZE]),
            Recipe::new(Operation::Indices { times: len as u128, per: 1 }, &[]),
        )
    }

    /// The elements for which `f` gives a set flag, as what follows that.
    pub fn filter_to(&self, layout: &Layout, f: Function) -> Result<Handle> {
        self.step(Operation::Filter, layout, Keep::Never, f)
    }

    /// A map that is recomputed rather than kept, to elements that the user never sees.
    pub fn map(&self, f: Function) -> Result<Handle> {
        let body = function(&[&self.layout], f)?;
        let layout = Layout::of(body.function.output_types());
        self.apply(Operation::Map, body, layout, Keep::Never)
    }

    pub fn map_to(&self, layout: &Layout, f: Function) -> Result<Handle> {
        self.step(Operation::Map, layout, Keep::Never, f)
    }

    /// As `apply`, with the body that `f` stages.
    pub fn step(&self, op: Operation, layout: &Layout, keep: Keep, f: Function) -> Result<Handle> {
        self.apply(op, function(&[&self.layout], f)?, layout.clone(), keep)
    }

    pub fn view(&self, view: View) -> Result<Handle> {
        let (mut input, mut view) = (self.clone(), view);
        // A window that slides stays one view, and so one kernel.
        if let Some(recipe) = self.recipe()
            && let Operation::View(inner) = recipe.operation
            && let Some(both) = view.after(inner)
        {
            (input, view) = (Handle::of(recipe.inputs[0].node()), both);
        }
        self.derive(self.layout.clone(), Recipe::new(Operation::View(view), &[&input]))
    }

    /// The same elements. A filter is stored once here, where its parts would be stored each.
    pub fn dense(&self) -> Result<Handle> {
        if self.length.is_static { Ok(self.clone()) } else { self.view(View::Take(usize::MAX)) }
    }

    /// `times / per` indices for each element.
    pub fn indices(&self, times: usize, per: usize) -> Result<Handle> {
        self.check()?;
        let recipe = match self.length.is_static {
            true => {
                let times = self.length.expected as u128 * times as u128;
                Recipe::new(Operation::Indices { times, per }, &[])
            }
            false => Recipe::new(Operation::Indices { times: times as u128, per }, &[self]),
        };
        self.derive(Layout::of([Ty::USIZE]), recipe)
    }

    pub fn enumerate(&self) -> Result<Handle> {
        zip(&[&self.indices(1, 1)?, self], true)
    }

    /// The elements at `positions`, which are in range.
    pub fn at(&self, positions: &Handle, keep: Keep) -> Result<Handle> {
        let recipe = Recipe { keep, ..Recipe::new(Operation::Gather, &[positions, self]) };
        self.derive(self.layout.clone(), recipe)
    }

    /// `other`, with later steps running where this collection's do.
    pub fn beside(&self, other: &Handle) -> Result<Handle> {
        self.derive(other.layout.clone(), Recipe::new(Operation::Alias, &[other]))
    }

    pub fn chain(&self, other: &Handle) -> Result<Handle> {
        self.derive(self.layout.clone(), Recipe::new(Operation::Concat, &[self, other]))
    }

    /// The first halves of pairs, which have so many scalars.
    pub fn firsts(&self, scalars: usize) -> Result<Handle> {
        self.map_to(&self.layout.split_at(scalars)[0], &|pair| pair[..scalars].into())
    }

    /// The second halves, which follow so many scalars.
    pub fn seconds(&self, scalars: usize) -> Result<Handle> {
        self.map_to(&self.layout.split_at(scalars)[1], &|pair| pair[scalars..].into())
    }
}
