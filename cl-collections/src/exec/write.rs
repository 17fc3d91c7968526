//! Steps that write to collections.
//!
//! A destination is written in place if nothing else can see it, and copied first if not. So a
//! failure leaves every clone as it was, and the destination either as it was or failed.

use std::cell::Cell;
use std::sync::Arc;

use super::fallback::dispatch;
use super::step::{column, host_launch, opencl_launch, timed, timed_on};
use super::{on_device, prepare, stored};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::host::{Host, Memory};
use crate::ir::{ColumnType, Layout};
use crate::opencl::{DeviceBuffer, Obstacle, OpenCl};
use crate::plan::{Body, Fuser, Handle, Need, Operation, Recipe, Step};
use crate::site;
use crate::stage::Closure;
use crate::storage::{Column, HostData, Stored};

/// One of a step's buffers.
enum Operand {
    Read(Arc<Column>),
    /// A column of a destination.
    Written {
        destination: usize,
        column: usize,
    },
    /// Zeros, one for each element of a destination.
    Scratch(ColumnType, usize),
}

/// Runs a closure over `input` for the sake of its stores to `destinations`.
pub fn for_each(input: &Handle, closure: Closure, destinations: &mut [&mut Handle]) -> Result<()> {
    on_device(input, |device| {
        let (step, operands) = plan(device, input, closure, destinations).inspect_err(|error| {
            // A fault in the input fails the write, whether or not that step was fused with it.
            for destination in
                destinations.iter_mut().filter(|_| matches!(error, Error::Fault { .. }))
            {
                **destination = Handle::failed(destination.layout.clone(), error.clone());
            }
        })?;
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

        let write = Write {
            step: &step,
            operands: &operands,
            contents: Cell::new(contents),
            has_started: Cell::new(false),
        };
        let result =
            dispatch(device, |device| write.on_opencl(device), |host, _| write.on_host(host));
        for (destination, contents) in destinations.iter_mut().zip(write.contents.take()) {
            let (layout, placement) = (destination.layout.clone(), destination.placement);
            **destination = match &result {
                Err(error) if write.has_started.get() => Handle::failed(layout, error.clone()),
                _ => Handle::stored(layout, placement, contents),
            };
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
        prepare(device, destination.node(), Need::Stored, None)?;
        targets.push(Handle::stored(
            destination.layout.clone(),
            None,
            Arc::unwrap_or_clone(stored(destination)?),
        ));
    }
    let recipe = Recipe::new(Operation::Map(Body::new(closure, &targets)?), &[input], None);
    let effects = Handle::pending(Layout::default(), input.placement, input.known_len(), recipe);
    prepare(device, effects.node(), Need::Fused, None)?;
    let mut step = Step { site: site::current(), ..Fuser::new(&[]).effects(effects.node())? };

    let operand = |binding: &crate::plan::Binding, ty: ColumnType| {
        Ok(match targets.iter().position(|target| target.id() == binding.node.id()) {
            None => Operand::Read(column(binding)?),
            Some(_) if binding.column == binding.node.layout.columns.len() => {
                Operand::Scratch(ty, binding.node.len_or_most())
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

struct Write<'a> {
    step: &'a Step,
    operands: &'a [Operand],
    contents: Cell<Vec<Stored>>,
    /// From here on a failure may have left the destinations half written.
    has_started: Cell<bool>,
}

impl Write<'_> {
    fn with_column<R>(
        &self,
        destination: usize,
        column: usize,
        work: impl FnOnce(&mut Arc<Column>) -> R,
    ) -> R {
        let mut contents = self.contents.take();
        let result = work(&mut contents[destination].columns[column]);
        self.contents.set(contents);
        result
    }

    /// Puts what the step wrote in place of the old columns.
    fn commit<B>(&self, buffers: Vec<B>, to_column: impl Fn(ColumnType, usize, B) -> Column) {
        for (operand, buffer) in self.operands.iter().zip(buffers) {
            if let &Operand::Written { destination, column } = operand {
                self.with_column(destination, column, |old| {
                    *old = Arc::new(to_column(old.ty, old.len, buffer))
                });
            }
        }
    }

    fn on_opencl(&self, device: &'static OpenCl) -> Result<(), Obstacle> {
        let program = device.program(&self.step.kernel, self.step.site)?;
        let buffer = |operand: &Operand| match *operand {
            Operand::Read(ref column) => device.upload(column),
            Operand::Written { destination, column } => {
                self.with_column(destination, column, |column| {
                    device.writable(column, Arc::strong_count(column) == 1)
                })
            }
            Operand::Scratch(ty, len) => device.zeros(len * ty.stride()),
        };
        let written = device.guarded(|| {
            let buffers = self.operands.iter().map(buffer).collect::<Result<Vec<_>, _>>()?;
            self.has_started.set(true);
            let launch = opencl_launch(self.step, &program, &buffers);
            timed_on(device, self.step, || device.store(&launch, &self.step.extra))?;
            Ok(Vec::from_iter(buffers.into_iter().map(DeviceBuffer::stamped)))
        });
        // A write is never replayed, so a failure once it has started is no reason to fall back.
        let buffers = written.map_err(|obstacle| match self.has_started.get() {
            true => Obstacle::Fatal(device.fatal(obstacle)),
            false => obstacle,
        })?;
        self.commit(buffers, |ty, len, buffer| Column::on_device(ty, len, Arc::new(buffer)));
        Ok(())
    }

    fn on_host(&self, host: &Host) -> Result<()> {
        let mut buffers = Vec::new();
        for operand in self.operands {
            buffers.push(match *operand {
                Operand::Read(ref column) => column.host_bytes().map(|_| None)?,
                Operand::Written { destination, column } => {
                    self.has_started.set(true);
                    Some(self.with_column(destination, column, Column::take_host)?)
                }
                Operand::Scratch(ty, len) => Some(HostData::zeroed(ty, len)?),
            });
        }
        let mut memories = Vec::new();
        for (operand, buffer) in self.operands.iter().zip(&mut buffers) {
            memories.push(match (operand, buffer) {
                (Operand::Read(column), _) => Memory::shared(column.host_bytes()?),
                (_, buffer) => {
                    Memory::exclusive(buffer.as_mut().map_or(&mut [], HostData::bytes_mut))
                }
            });
        }
        timed(self.step, "host", || {
            host.store(&host_launch(self.step, &memories), &self.step.extra)
        })?;
        self.commit(buffers, |ty, len, data| {
            Column::on_host(ty, len, data.unwrap_or(HostData::Bytes1(Vec::new())))
        });
        Ok(())
    }
}
