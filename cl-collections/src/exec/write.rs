//! Steps that write to collections.
//!
//! A destination is written in place if nothing else can see it, and copied first if not. After a
//! failure every clone is as it was, and each element of the destination has its old value or one
//! that was stored.

use std::cell::{RefCell, RefMut};
use std::sync::Arc;

use super::fallback::dispatch;
use super::step::{column, host_launch, opencl_launch, timed, timed_on};
use super::{on_device, prepare, stored};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::host::{Host, Memory};
use crate::ir::updates::{self, COLLISION, Role};
use crate::ir::{ColumnType, Layout};
use crate::opencl::{DeviceBuffer, Obstacle, OpenCl};
use crate::plan::{Body, Fuser, Handle, Need, Operation, Recipe, Step};
use crate::site;
use crate::stage::Closure;
use crate::storage::{Column, HostData, Stored};

/// Elements that one launch runs in order, which is short enough for any watchdog.
const ELEMENTS_IN_ORDER: usize = 1 << 13;

/// Whether two elements can store to one place.
#[derive(Clone, Copy, PartialEq)]
pub enum Writers {
    KeepApart,
    MayCollide,
}

/// One of a step's buffers.
enum Operand {
    Read(Arc<Column>),
    /// A column of a destination.
    Written {
        destination: usize,
        column: usize,
    },
    /// Zeros, for each element of a destination.
    Scratch {
        destination: usize,
        ty: ColumnType,
    },
}

impl Operand {
    fn role(&self) -> Role {
        match *self {
            Operand::Read(_) => Role::Read,
            Operand::Written { destination, .. } => Role::Column(destination),
            Operand::Scratch { destination, .. } => Role::Owners(destination),
        }
    }
}

/// Runs a closure over `input` for the sake of its stores to `destinations`.
pub fn for_each(
    input: &Handle,
    closure: Closure,
    destinations: &mut [&mut Handle],
    writers: Writers,
) -> Result<()> {
    on_device(input, |device| {
        let (step, operands) = plan(device, input, closure, destinations)?;
        if step.len == 0 {
            return Ok(());
        }
        let mut contents = Vec::new();
        for destination in &*destinations {
            contents.push(Arc::unwrap_or_clone(stored(destination)?));
        }
        // With the old handles gone, a column has one owner unless a clone shares it.
        for (destination, contents) in destinations.iter_mut().zip(&contents) {
            let empty = Stored { columns: Vec::new(), ..contents.clone() };
            **destination =
                Handle::stored(destination.layout.clone(), destination.placement, empty);
        }

        let mut write = Write { step, operands, contents: RefCell::new(contents) };
        let result = match writers {
            Writers::KeepApart => write.run(device),
            Writers::MayCollide => write.run_losing_no_update(device),
        };
        for (destination, contents) in destinations.iter_mut().zip(write.contents.take()) {
            **destination =
                Handle::stored(destination.layout.clone(), destination.placement, contents);
        }
        result
    })
}

/// The step, which holds on to no destination, and what to pass it.
fn plan(
    device: &Device,
    input: &Handle,
    closure: Closure,
    destinations: &[&mut Handle],
) -> Result<(Step, Vec<Operand>)> {
    // Each gets a node of its own, so that two clones of one collection stay two destinations.
    let mut targets = Vec::new();
    for destination in destinations {
        destination.check()?;
        prepare(device, destination.node(), Need::Stored, None)?.confirm()?;
        targets.push(Handle::stored(
            destination.layout.clone(),
            None,
            Arc::unwrap_or_clone(stored(destination)?),
        ));
    }
    let recipe = Recipe::new(Operation::Map(Body::new(closure, &targets)?), &[input], None);
    let effects = Handle::pending(Layout::default(), input.placement, input.known_len(), recipe);
    prepare(device, effects.node(), Need::Fused, None)?.confirm()?;
    let mut step = Step { site: site::current(), ..Fuser::new(&[]).effects(effects.node())? };

    let operand = |binding: &crate::plan::Binding, ty: ColumnType| {
        Ok(match targets.iter().position(|target| target.id() == binding.node.id()) {
            None => Operand::Read(column(binding)?),
            Some(destination) if binding.column == binding.node.layout.columns.len() => {
                Operand::Scratch { destination, ty }
            }
            Some(destination) => Operand::Written { destination, column: binding.column },
        })
    };
    let buffers = step.buffers.drain(..).zip(&step.kernel.buffers);
    let operands =
        buffers.map(|(binding, buffer)| operand(&binding, buffer.column)).collect::<Result<_>>()?;
    step.sources.drain(..).for_each(|source| source.usage.record_use());
    Ok((step, operands))
}

struct Write {
    step: Step,
    operands: Vec<Operand>,
    contents: RefCell<Vec<Stored>>,
}

impl Write {
    fn run(&self, device: &Device) -> Result<()> {
        dispatch(device, |device| self.on_opencl(device), |host, _| self.on_host(host))
    }

    fn run_losing_no_update(&mut self, device: &Device) -> Result<()> {
        let roles = Vec::from_iter(self.operands.iter().map(Operand::role));
        let (as_written, Step { kernel, params, len, .. }) =
            (self.step.kernel.clone(), &mut self.step);
        let claimed = updates::protect(kernel, &roles, params, *len);
        if claimed.is_empty() {
            return self.run(device);
        }
        for (buffer, claims) in claimed.into_iter().zip(&kernel.buffers[roles.len()..]) {
            if let Role::Column(destination) = roles[buffer] {
                self.operands.push(Operand::Scratch { destination, ty: claims.column });
            }
        }
        // Holding the columns makes the step write to copies of them.
        let before = self.contents.borrow().clone();
        match self.run(device) {
            Err(error) if error == COLLISION.into() => self.contents.replace(before),
            other => return other,
        };
        log::warn!("a `for_each` runs on one lane, since its updates collide and cannot be atomic");

        let (len, params) = (std::mem::replace(&mut self.step.len, 1), self.step.params.clone());
        self.step.kernel = updates::in_order(&as_written, &roles);
        self.operands.truncate(roles.len());
        // No element asks for an owner any more.
        for operand in &mut self.operands {
            if let Operand::Scratch { ty, .. } = operand {
                ty.width = 0;
            }
        }
        for start in (0..len).step_by(ELEMENTS_IN_ORDER) {
            let ends = [start, len.min(start + ELEMENTS_IN_ORDER)].map(|index| index as u64);
            self.step.params = [&params[..], &ends].concat();
            self.run(device)?;
        }
        Ok(())
    }

    fn len_of(&self, destination: usize) -> usize {
        self.contents.borrow()[destination].len
    }

    fn column(&self, destination: usize, column: usize) -> RefMut<'_, Arc<Column>> {
        RefMut::map(self.contents.borrow_mut(), |all| &mut all[destination].columns[column])
    }

    /// The written columns, each with what `buffers` has for it.
    fn written<B>(
        &self,
        buffers: impl IntoIterator<Item = B>,
    ) -> impl Iterator<Item = (RefMut<'_, Arc<Column>>, B)> {
        self.operands.iter().zip(buffers).filter_map(|(operand, buffer)| match *operand {
            Operand::Written { destination, column } => {
                Some((self.column(destination, column), buffer))
            }
            _ => None,
        })
    }

    fn on_opencl(&self, device: &'static OpenCl) -> Result<(), Obstacle> {
        let program = device.program(&self.step.kernel, self.step.site)?;
        let buffer = |operand: &Operand| match *operand {
            Operand::Read(ref column) => device.upload(column),
            Operand::Written { destination, column } => {
                let column = self.column(destination, column);
                let buffer = device.writable(&column, Arc::strong_count(&column) == 1)?;
                // The column's own keeps its stamp, since the last command may be one that failed.
                Ok(if buffer.is_copy_in(&column) { buffer } else { buffer.stamped() })
            }
            Operand::Scratch { destination, ty } => {
                device.zeros(self.len_of(destination) * ty.stride())
            }
        };
        let buffers =
            device.guarded(|| self.operands.iter().map(buffer).collect::<Result<Vec<_>, _>>())?;
        let launch = opencl_launch(&self.step, &program, &buffers);
        let result = device.guarded(|| {
            timed_on(device, &self.step, || device.store(&launch, &self.step.extra))?;
            device.finish_unless_failures_stick()
        });
        // A write is never replayed, so a failure once it has started is no reason to fall back.
        let result = result.map_err(|obstacle| device.fatal(obstacle));
        let has_run = matches!(result, Ok(()) | Err(Error::Fault { .. }));
        // A driver that failed may have lost its buffers, so the old columns stay if they can.
        let is_changed = |(old, buffer): (RefMut<Arc<Column>>, &DeviceBuffer)| {
            buffer.is_copy_in(&old) && !old.is_on_host()
        };
        let commits = has_run || self.written(&buffers).any(is_changed);
        for (mut old, buffer) in self.written(buffers) {
            if commits {
                let buffer = if has_run { buffer.stamped() } else { buffer };
                *old = Arc::new(Column::on_device(old.ty, old.len, Arc::new(buffer)));
            } else if buffer.is_copy_in(&old) {
                old.forget_device_copies();
            }
        }
        result.map_err(Obstacle::Fatal)
    }

    fn on_host(&self, host: &Host) -> Result<()> {
        let mut buffers = Vec::new();
        let result = self.take_buffers(&mut buffers).and_then(|()| self.launch(host, &mut buffers));
        for (mut old, data) in self.written(buffers) {
            if let Some(data) = data {
                *old = Arc::new(Column::on_host(old.ty, old.len, data));
            }
        }
        result
    }

    /// Adds the bytes of each operand that is written, and nothing for one that is read.
    fn take_buffers(&self, buffers: &mut Vec<Option<HostData>>) -> Result<()> {
        for operand in &self.operands {
            buffers.push(match *operand {
                Operand::Read(_) => None,
                Operand::Written { destination, column } => {
                    Some(self.column(destination, column).take_host()?)
                }
                Operand::Scratch { destination, ty } => {
                    Some(HostData::zeroed(ty, self.len_of(destination))?)
                }
            });
        }
        Ok(())
    }

    fn launch(&self, host: &Host, buffers: &mut [Option<HostData>]) -> Result<()> {
        let mut memories = Vec::new();
        for (operand, buffer) in self.operands.iter().zip(buffers) {
            memories.push(match (operand, buffer) {
                (Operand::Read(column), _) => Memory::shared(column.host_bytes()?),
                (_, buffer) => {
                    Memory::exclusive(buffer.as_mut().map_or(&mut [], HostData::bytes_mut))
                }
            });
        }
        let launch = host_launch(&self.step, &memories);
        timed(&self.step, "host", || host.store(&launch, &self.step.extra)).map(drop)
    }
}
