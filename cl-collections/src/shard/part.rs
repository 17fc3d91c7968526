//! One rank's stretch of a sharded collection, and the passes over it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::device::Device;
use crate::element::layout_of;
use crate::error::{Error, Result};
use crate::exec::{self, Crew, Job, Jobs, Pass, Results};
use crate::plan::{Handle, Node, Windows};
use crate::stage::Element;
use crate::storage::Stored;
use crate::threads::on_large_stack;
use crate::vec::CLVec;

pub type Shard<'a, T> = Job<'a, CLVec<T>>;
pub type Shards<'a, T> = Jobs<'a, CLVec<T>>;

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
    pub fn of_source<T: Element>(len: Option<usize>) -> Shape {
        let (is_dense, is_repeatable, is_deep) = (true, true, false);
        Shape { extent: len, is_dense, is_repeatable, footprint: 0, shortest: 0, is_deep }
            .storing::<T>()
    }

    /// Adds two copies of an element: on the host and on a device, or a step's input and output.
    pub fn storing<T: Element>(self) -> Shape {
        let copies = 2 * layout_of::<T>().stride().max(size_of::<T>());
        Shape { footprint: self.footprint.saturating_add(copies), ..self }
    }

    pub fn len(self) -> Option<usize> {
        self.extent.filter(|_| self.is_dense)
    }
}

pub struct Part<'a, T> {
    pub shape: Shape,
    pub start: Arc<dyn Fn(Reading) -> Result<Shards<'a, T>> + Send + Sync + 'a>,
}

impl<T> Clone for Part<'_, T> {
    fn clone(&self) -> Self {
        Part { shape: self.shape, start: self.start.clone() }
    }
}

/// The `number`th of `count` even stretches.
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

/// What is left of a `CLVec` that is being cut into shards.
#[derive(Clone)]
pub struct Uncut {
    windows: Arc<Windows>,
    home: Option<Device>,
    pub range: Range<usize>,
}

impl Uncut {
    pub fn new<T: Element>(crew: &Crew, whole: &CLVec<T>) -> Result<Uncut> {
        let range = 0..whole.positions()?;
        let home = |node: &Node| exec::device_of(node).ok().filter(|at| crew.devices.contains(at));
        let stays = |node: &Node, stored: &Stored| {
            home(node).and_then(|home| home.backend.opencl()).is_some_and(|home| {
                stored.columns.iter().all(|column| column.device_copy(home.id()).is_some())
            })
        };
        let survey = || Windows::of(whole.handle.node(), false, stays);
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

    pub fn take<'a, T: Element>(&mut self, len: usize) -> Option<Shard<'a, T>> {
        let (range, windows) = (take_front(&mut self.range, len)?, self.windows.clone());
        let shard = Job::new(range.len(), move || Ok(CLVec::of(&windows.get(range)?)));
        Some(Job { home: self.home.clone(), ..shard })
    }
}

pub fn cut_each<'a, T: Element>(
    mut wholes: impl Iterator<Item = Result<Uncut>> + Send + 'a,
) -> Shards<'a, T> {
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

pub fn clvec_of<T: Element>(stored: Stored) -> CLVec<T> {
    CLVec::of(&Handle::stored(layout_of::<T>(), None, stored))
}

/// Computes the elements, and gives them with no copy on any device.
pub fn to_host<T: Element>(elements: &CLVec<T>) -> Result<Stored> {
    let stored = exec::store(elements.handle.node())?;
    stored.window(0..stored.len)
}

impl<'a, T: Element> Part<'a, T> {
    pub fn new(
        shape: Shape,
        start: impl Fn(Reading) -> Result<Shards<'a, T>> + Send + Sync + 'a,
    ) -> Self {
        Part { shape, start: Arc::new(start) }
    }

    pub fn of_uncut(wholes: Vec<Uncut>) -> Self {
        let len = wholes.iter().map(|whole| whole.range.len()).fold(0, usize::saturating_add);
        let read = wholes.iter().map(|whole| whole.windows.host_bytes()).max().unwrap_or(0);
        let shape = Shape::of_source::<T>(Some(len));
        let shape = Shape { footprint: shape.footprint.max(read), ..shape };
        Part::new(shape, move |_| Ok(cut_each(wholes.clone().into_iter().map(Ok))))
    }

    pub fn of(crew: &Crew, wholes: &[CLVec<T>]) -> Result<Self> {
        wholes
            .iter()
            .map(|whole| Uncut::new(crew, whole))
            .collect::<Result<_>>()
            .map(Part::of_uncut)
    }

    /// The same, where a pass leaves the source as it was.
    pub fn untouched(self) -> Self {
        Part::new(self.shape, move |_| (self.start)(Reading::Look))
    }

    /// Applies `step` to each shard.
    pub fn then<U: Element>(
        self,
        shape: Shape,
        step: impl Fn(CLVec<T>) -> CLVec<U> + Clone + Send + Sync + 'a,
    ) -> Part<'a, U> {
        Part::new(shape, move |reading| {
            let (mut shards, step) = ((self.start)(reading)?, step.clone());
            Ok(Box::new(move |wanted| {
                let step = step.clone();
                Ok(shards(wanted)?.map(|shard| shard.then(move |shard| Ok(step(shard)))))
            }))
        })
    }

    /// Runs `each` on the shards, on the devices, and `consume` on its results, in order and on
    /// this thread.
    pub fn pass<R: Send>(
        &self,
        crew: &Crew,
        results: Results,
        each: impl Fn(CLVec<T>) -> Result<R> + Sync,
        consume: impl FnMut(R) -> Result<()>,
    ) -> Result<()> {
        let shape = if results == Results::Small { self.shape } else { self.shape.storing::<T>() };
        let start = || (self.start)(Reading::Take);
        let (mut shards, each) =
            (if shape.is_deep { on_large_stack(start) } else { start() }?, &each);
        let jobs = Box::new(move |wanted| Ok(shards(wanted)?.map(|shard| Job::then(shard, each))));
        let Shape { footprint, extent, shortest, is_deep, .. } = shape;
        crew.run(Pass { footprint, extent, shortest, results, is_deep }, jobs, consume)
    }

    /// The shards' results, combined in order.
    pub fn fold<R: Send + Sync>(
        &self,
        crew: &Crew,
        each: impl Fn(CLVec<T>) -> Result<Option<R>> + Sync,
        combine: impl Fn(&[R]) -> Result<Option<R>>,
    ) -> Result<Option<R>> {
        const MOST_PARTIALS: usize = 1 << 12;
        let mut partials = Vec::new();
        self.pass(crew, Results::Small, each, |partial| {
            partials.extend(partial);
            if partials.len() == MOST_PARTIALS {
                partials = Vec::from_iter(combine(&partials)?);
            }
            Ok(())
        })?;
        combine(&partials)
    }

    /// Computes the shards. They stay where they are while they fit half of the budget, and then
    /// go to the host.
    pub fn hold(&self, crew: &Crew) -> Result<Vec<CLVec<T>>> {
        let (room, mut held) = (AtomicUsize::new(crew.budget() / 2), Vec::new());
        let each = |shard: CLVec<T>| {
            let device = Device::current()?;
            let size = shard.positions()?.saturating_mul(shard.handle.layout.stride());
            let reserve = |room: usize| room.checked_sub(size);
            if device.is_host() || room.fetch_update(Relaxed, Relaxed, reserve).is_err() {
                return to_host(&shard).map(clvec_of);
            }
            shard.to_device(&device).eval()
        };
        self.pass(crew, Results::Resident, each, |shard| {
            held.extend((shard.positions()? > 0).then_some(shard));
            Ok(())
        })?;
        Ok(held)
    }

    pub fn len(&self, crew: &Crew) -> Result<usize> {
        let count =
            || self.fold(crew, |shard| shard.len().map(Some), |lens| Ok(Some(lens.iter().sum())));
        self.shape.len().map_or_else(|| Ok(count()?.unwrap_or(0)), Ok)
    }

    /// Goes only as far as the first element.
    pub fn is_empty(&self, crew: &Crew) -> Result<bool> {
        if let Some(len) = self.shape.len() {
            return Ok(len == 0);
        }
        let mut is_empty = true;
        let stop_at_any = |len| {
            is_empty = len == 0;
            if is_empty { Ok(()) } else { Err(Error::InvalidArgument { reason: String::new() }) }
        };
        // A second lane would wait for an iterator's next chunk, which may be long in coming.
        let one_lane = Crew { devices: crew.devices[..1].into(), ..*crew };
        let passed = match self.shape.is_repeatable {
            true => self.pass(crew, Results::Small, |shard| shard.len(), stop_at_any),
            false => self.pass(&one_lane, Results::Resident, |shard| shard.len(), stop_at_any),
        };
        if is_empty { passed.map(|()| true) } else { Ok(false) }
    }

    /// For a step that takes two passes. It may be on behalf of a look, so it only looks.
    pub fn repeatable(self, crew: &Crew) -> Result<Self> {
        if self.shape.is_repeatable {
            Ok(self)
        } else {
            Part::of(crew, &self.untouched().hold(crew)?)
        }
    }
}
