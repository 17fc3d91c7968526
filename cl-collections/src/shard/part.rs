//! One rank's part of a sharded collection, and the passes over it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::algorithms::invalid;
use crate::device::Device;
use crate::eager::reading::positions;
use crate::error::Result;
use crate::exec::{self, Combine, Crew, Job, Jobs, Pass, Results};
use crate::graph::{Handle, Node, Operation, Recipe};
use crate::ir::{Layout, Ty};
use crate::plan::{Need, Windows};
use crate::storage::Stored;
use crate::threads::on_large_stack;

pub type Shard<'a> = Job<'a, Handle>;
pub type Shards<'a> = Jobs<'a, Handle>;

#[derive(Clone, Copy)]
pub struct Shape {
    /// The shards' spans added up, if that is known.
    pub extent: Option<usize>,
    /// Whether each shard has as many elements as its span.
    pub is_dense: bool,
    pub is_repeatable: bool,
    /// The most bytes that an element of the source takes on its way.
    pub footprint: usize,
    /// A shorter shard is not worth what each costs.
    pub shortest: usize,
    /// As [`Pass::is_deep`].
    pub is_deep: bool,
}

/// What a pass does to a source that can be read only once.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Take,
    /// What it sees is kept for the next pass.
    Look,
}

impl Shape {
    pub fn of_source(layout: &Layout, len: Option<usize>) -> Shape {
        let (is_dense, is_repeatable, is_deep) = (true, true, false);
        Shape { extent: len, is_dense, is_repeatable, footprint: 0, shortest: 0, is_deep }
            .storing(layout)
    }

    /// Adds two copies of an element: on the host and on a device, or a step's input and output.
    pub fn storing(self, layout: &Layout) -> Shape {
        // In a `Vec` an element has padding.
        let alignment = layout.scalar_types().map(Ty::size).max().unwrap_or(1);
        let copies = 2 * layout.stride().next_multiple_of(alignment);
        Shape { footprint: self.footprint.saturating_add(copies), ..self }
    }

    pub fn len(self) -> Option<usize> {
        self.extent.filter(|_| self.is_dense)
    }
}

#[derive(Clone)]
pub struct Part<'a> {
    pub shape: Shape,
    pub layout: Layout,
    pub start: Arc<dyn Fn(Reading) -> Result<Shards<'a>> + Send + Sync + 'a>,
}

/// The `number`th of `count` even shares.
pub fn share(len: usize, number: usize, count: usize) -> Range<usize> {
    let edge = |number: usize| (len as u128 * number as u128 / count as u128) as usize;
    edge(number)..edge(number + 1)
}

/// Takes up to `len` positions off the front.
pub fn take_front(range: &mut Range<usize>, len: usize) -> Option<Range<usize>> {
    let front = range.start..range.start + len.min(range.len());
    range.start = front.end;
    (!front.is_empty()).then_some(front)
}

/// What is left of a collection that is being cut into shards.
#[derive(Clone)]
pub struct Uncut {
    windows: Arc<Windows>,
    home: Option<Device>,
    pub range: Range<usize>,
}

impl Uncut {
    pub fn new(crew: &Crew, whole: &Handle) -> Result<Uncut> {
        // What a filter leaves is cut alike, however much of it earlier reads have stored.
        let dense = || exec::store(whole.node()).map(Arc::unwrap_or_clone);
        let whole = &match whole.length.is_static {
            true => whole.clone(),
            false => dense().map(|it| Handle::stored(whole.layout.clone(), whole.placement, it))?,
        };
        let range = 0..positions(whole)?;
        let home = |node: &Node| exec::device_of(node).ok().filter(|at| crew.devices.contains(at));
        let stays = |node: &Node, stored: &Stored| {
            home(node).and_then(|home| home.backend.opencl()).is_some_and(|home| {
                stored.columns.iter().all(|column| column.device_copy(home.id()).is_some())
            })
        };
        let survey = || Windows::of(whole.node(), false, stays);
        // A sort or a scan is computed once, and not by each lane.
        for node in survey()?.unfused() {
            exec::store(node)?;
        }
        let windows = survey()?;
        Ok(Uncut {
            home: windows.resident.as_deref().and_then(home),
            windows: windows.into(),
            range,
        })
    }

    pub fn take<'a>(&mut self, len: usize) -> Option<Shard<'a>> {
        let (range, windows) = (take_front(&mut self.range, len)?, self.windows.clone());
        let shard = Job::new(range.len(), move || windows.get(range));
        Some(Job { home: self.home.clone(), ..shard })
    }
}

pub fn cut_each<'a>(mut wholes: impl Iterator<Item = Result<Uncut>> + Send + 'a) -> Shards<'a> {
    let mut current = None::<Uncut>;
    Box::new(move |wanted| {
        loop {
            if let Some(shard) = current.as_mut().and_then(|uncut| uncut.take(wanted)) {
                return Ok(Some(shard));
            }
            // The old one goes before the next is made.
            current = None;
            let Some(next) = wholes.next() else { return Ok(None) };
            current = Some(next?);
        }
    })
}

/// Computes the elements, and gives them with no copy on any device.
pub fn to_host(elements: &Handle) -> Result<Stored> {
    let stored = exec::store(elements.node())?;
    stored.window(0..stored.len)
}

fn counted(shard: Handle) -> Result<usize> {
    exec::len(shard.node(), Need::Length)
}

impl<'a> Part<'a> {
    pub fn new(
        shape: Shape,
        layout: Layout,
        start: impl Fn(Reading) -> Result<Shards<'a>> + Send + Sync + 'a,
    ) -> Self {
        Part { shape, layout, start: Arc::new(start) }
    }

    pub fn of_uncut(layout: &Layout, wholes: Vec<Uncut>) -> Self {
        let len = wholes.iter().map(|whole| whole.range.len()).fold(0, usize::saturating_add);
        let read = wholes.iter().map(|whole| whole.windows.host_bytes()).max().unwrap_or(0);
        let shape = Shape::of_source(layout, Some(len));
        let shape = Shape { footprint: shape.footprint.max(read), ..shape };
        Part::new(shape, layout.clone(), move |_| Ok(cut_each(wholes.clone().into_iter().map(Ok))))
    }

    pub fn of(crew: &Crew, layout: &Layout, wholes: &[Handle]) -> Result<Self> {
        let wholes = wholes.iter().map(|whole| Uncut::new(crew, whole));
        Ok(Part::of_uncut(layout, wholes.collect::<Result<_>>()?))
    }

    /// The same, where a pass leaves the source as it was.
    pub fn untouched(self) -> Self {
        Part::new(self.shape, self.layout, move |_| (self.start)(Reading::Look))
    }

    /// Applies `step` to each shard, for one of this layout.
    pub fn then(
        self,
        shape: Shape,
        layout: Layout,
        step: impl Fn(Handle, &Layout) -> Result<Handle> + Send + Sync + 'a,
    ) -> Self {
        let own = layout.clone();
        let step = Arc::new(move |shard| step(shard, &own));
        Part::new(shape, layout, move |reading| {
            let (mut shards, step) = ((self.start)(reading)?, step.clone());
            Ok(Box::new(move |wanted| {
                let step = step.clone();
                Ok(shards(wanted)?.map(|shard| shard.then(move |shard| step(shard))))
            }))
        })
    }

    fn jobs<'b, R: 'b>(
        &self,
        results: Results,
        each: &'b (dyn Fn(Handle) -> Result<R> + Sync),
    ) -> Result<(Pass, Jobs<'b, R>)>
    where
        'a: 'b,
    {
        let shape =
            if results == Results::Small { self.shape } else { self.shape.storing(&self.layout) };
        let Shape { footprint, extent, shortest, is_deep, .. } = shape;
        let start = || (self.start)(Reading::Take);
        let mut shards = if is_deep { on_large_stack(start) } else { start() }?;
        let jobs = Box::new(move |wanted| Ok(shards(wanted)?.map(|shard| Job::then(shard, each))));
        Ok((Pass { footprint, extent, shortest, results, is_deep }, jobs))
    }

    /// Runs `each` on the shards, on the devices, and `consume` on its results, in order and on
    /// this thread.
    pub fn pass<R: Send>(
        &self,
        crew: &Crew,
        results: Results,
        each: impl Fn(Handle) -> Result<R> + Sync,
        consume: impl FnMut(R) -> Result<()>,
    ) -> Result<()> {
        let (pass, jobs) = self.jobs(results, &each)?;
        crew.run(pass, jobs, consume)
    }

    /// The shards' results, as scalars, combined in order.
    pub fn fold(
        &self,
        crew: &Crew,
        each: &(dyn Fn(Handle) -> Result<Option<Vec<u64>>> + Sync),
        combine: Combine,
    ) -> Result<Option<Vec<u64>>> {
        let (pass, jobs) = self.jobs(Results::Small, each)?;
        crew.fold(pass, jobs, combine)
    }

    /// Computes the shards. They stay where they are while they fit half of the budget, and then
    /// go to the host.
    pub fn hold(&self, crew: &Crew) -> Result<Vec<Handle>> {
        let (room, mut held) = (AtomicUsize::new(crew.budget() / 2), Vec::new());
        let each = |shard: Handle| {
            let device = Device::current()?;
            let size = positions(&shard)?.saturating_mul(self.layout.stride());
            let reserve = |room: usize| room.checked_sub(size);
            if device.is_host() || room.fetch_update(Relaxed, Relaxed, reserve).is_err() {
                return Ok(Handle::stored(self.layout.clone(), None, to_host(&shard)?));
            }
            let alias = Recipe::new(Operation::Alias, &[&shard]);
            let resident = Handle::pending(self.layout.clone(), Some(device.placement()), alias)?;
            exec::eval(resident.node()).map(|()| resident)
        };
        self.pass(crew, Results::Resident, each, |shard| {
            held.extend((shard.len() != Some(0)).then_some(shard));
            Ok(())
        })?;
        Ok(held)
    }

    pub fn len(&self, crew: &Crew) -> Result<usize> {
        let mut len = 0;
        match self.shape.len() {
            Some(known) => Ok(known),
            None => self
                .pass(crew, Results::Small, counted, |more| {
                    len += more;
                    Ok(())
                })
                .map(|()| len),
        }
    }

    /// Goes only as far as the first element.
    pub fn is_empty(&self, crew: &Crew) -> Result<bool> {
        if let Some(len) = self.shape.len() {
            return Ok(len == 0);
        }
        let mut is_empty = true;
        let stop_at_any = |len| {
            is_empty = len == 0;
            if is_empty { Ok(()) } else { invalid("") }
        };
        // A second lane would wait for an iterator's next chunk, which may be long in coming.
        let one_lane = Crew { devices: crew.devices[..1].into(), ..*crew };
        let passed = match self.shape.is_repeatable {
            true => self.pass(crew, Results::Small, counted, stop_at_any),
            false => self.pass(&one_lane, Results::Resident, counted, stop_at_any),
        };
        if is_empty { passed.map(|()| true) } else { Ok(false) }
    }

    /// For a step that takes two passes. It may be on behalf of a look, so it only looks.
    pub fn repeatable(self, crew: &Crew) -> Result<Self> {
        if self.shape.is_repeatable {
            Ok(self)
        } else {
            Part::of(crew, &self.layout.clone(), &self.untouched().hold(crew)?)
        }
    }
}
